//! One share of a round: a range of the queue, expanded into keys that are sorted by their owners.

use std::ops::Range;

use super::block::{Block, flip_of};
use super::store::{BitMover, HotLoop, Probe, extend_where, for_key_words, hash, owner, run_fastest};
use crate::core::lts::{Halt, LabelId};

/// So many keys are hashed at a time.
const BATCH: usize = 128;

/// Why a chunk stopped at the first state of what is left of its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The codec must learn [`Chunk::changed`].
    NewBits,
    Goal,
    Halt(Halt),
}

#[derive(Default)]
pub struct Chunk {
    /// The states of this round, and the first of them that is not expanded.
    pub states: Range<u64>,
    pub next: u64,
    pub pause: Option<Pause>,
    pub changed: Vec<u64>,
    /// Whether a [`Sieve`](super::sieve::Sieve) fills it. Then it has only the keys that passed, and no labels, origins
    /// or ends.
    pub is_sifted: bool,
    /// One entry for each successor.
    pub keys: Vec<u64>,
    pub labels: Vec<LabelId>,
    /// For each successor, the position of an earlier one with the same key, or else its own. Most steps commute,
    /// so about half of all successors are found here, without a look into the store.
    pub origins: Vec<u32>,
    /// For each expanded state, where its successors end.
    pub ends: Vec<u32>,
    /// By owner: the successors that are their own origin, and only those.
    pub probes: Vec<Vec<Probe>>,
    /// All that were generated, and the distinct steps among them.
    pub successors: u64,
    pub transitions: u64,
    pub deadlocks: u64,
    /// The keys that were new to the store, in order.
    pub fresh_keys: Vec<u64>,
    /// For each 64 positions: which of them were new, and how many were before them.
    fresh: Vec<(u64, u32)>,
}

impl Chunk {
    pub fn assign(&mut self, states: Range<u64>, owners: usize) {
        self.next = states.start;
        self.states = states;
        self.keys.clear();
        self.labels.clear();
        self.ends.clear();
        self.origins.clear();
        self.probes.resize_with(owners, Vec::new);
        self.probes.iter_mut().for_each(Vec::clear);
        (self.successors, self.transitions, self.deadlocks) = (0, 0, 0);
    }

    /// Fills [`Self::fresh_keys`] from the positions that the owners found to be new.
    pub fn gather<'f>(&mut self, fresh: impl Iterator<Item = &'f [u32]>, key_words: usize) {
        self.fresh.clear();
        self.fresh.resize((self.keys.len() / key_words).div_ceil(64), (0, 0));
        let mut count = 0;
        for positions in fresh {
            positions.iter().for_each(|&position| self.fresh[position as usize / 64].0 |= 1 << (position % 64));
            count += positions.len();
        }
        self.fresh_keys.resize(count * key_words, 0);
        let (keys, fresh_keys, mut rank) = (&self.keys[..], &mut self.fresh_keys[..], 0);
        for (first, (bits, before)) in (0..).step_by(64).zip(&mut self.fresh) {
            *before = rank as u32;
            let mut bits = *bits;
            while bits != 0 {
                let (from, to) = ((first + bits.trailing_zeros() as usize) * key_words, rank * key_words);
                match key_words {
                    1 => fresh_keys[to] = keys[from],
                    2 => fresh_keys[to..to + 2].copy_from_slice(&keys[from..from + 2]),
                    _ => fresh_keys[to..to + key_words].copy_from_slice(&keys[from..from + key_words]),
                }
                (bits, rank) = (bits & (bits - 1), rank + 1);
            }
        }
    }

    /// The place among [`Self::fresh_keys`] of the new successor at `position`.
    #[inline]
    pub fn rank(&self, position: u32) -> u32 {
        let (bits, before) = self.fresh[position as usize / 64];
        before + (bits & ((1 << (position % 64)) - 1)).count_ones()
    }

    /// Where the successors of the expanded state with this index start.
    pub(super) fn start(&self, state: usize) -> usize {
        state.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }

    /// Adds all the successors of `block`. They are not routed yet.
    pub(super) fn extend(&mut self, block: Block<'_>) {
        let first = self.labels.len() as u32;
        self.ends.extend(block.ends.iter().map(|end| first + end));
        self.labels.extend(block.picks.iter().map(|&pick| block.labels[flip_of(pick)]));
        for_key_words!(block.key_words(), self.extend_keys(block));
    }

    fn extend_keys<const WORDS: usize>(&mut self, block: Block<'_>) {
        let key_of = block.key_of::<WORDS>();
        extend_where(&mut self.keys, block.picks.iter().map(|&pick| (key_of(pick), true)));
    }

    /// Takes in the states that were stepped for a chunk that is sifted. They are mostly few, so all their keys pass.
    pub(super) fn keep_only_keys(&mut self, key_words: usize) {
        let first = self.keys.len() / key_words - self.labels.len();
        for state in 0..self.ends.len() {
            let steps = self.start(state)..self.ends[state] as usize;
            let step = |at: usize| (self.labels[at], &self.keys[(first + at) * key_words..][..key_words]);
            self.deadlocks += u64::from(steps.is_empty());
            self.transitions += steps.len() as u64 - repeats(steps, step);
        }
        (self.next, self.successors) = (self.next + self.ends.len() as u64, self.successors + self.labels.len() as u64);
        self.labels.clear();
        self.ends.clear();
        for_key_words!(key_words, self.add_probes(first));
    }

    /// Makes a probe of each key from the position `first`.
    pub(super) fn add_probes<const WORDS: usize>(&mut self, first: usize) {
        let keys = &self.keys.as_chunks::<WORDS>().0[first..];
        for (first, keys) in (first as u32..).step_by(BATCH).zip(keys.chunks(BATCH)) {
            distribute(&run_fastest(Hash { keys, first })[..keys.len()], &mut self.probes);
        }
    }
}

/// Makes probes of a batch of keys.
struct Hash<'a, const WORDS: usize> {
    keys: &'a [[u64; WORDS]],
    first: u32,
}

impl<const WORDS: usize> HotLoop for Hash<'_, WORDS> {
    type Output = [Probe; BATCH];

    #[inline(always)]
    fn run(self, _: impl BitMover) -> Self::Output {
        let mut probes = [Probe::default(); BATCH];
        for (at, (probe, key)) in probes.iter_mut().zip(self.keys).enumerate() {
            *probe = Probe { hash: hash(key), position: self.first + at as u32 };
        }
        probes
    }
}

/// Gives each probe to its owner.
#[inline(always)]
pub(super) fn distribute(probes: &[Probe], by_owner: &mut [Vec<Probe>]) {
    match by_owner {
        [only] => only.extend_from_slice(probes),
        // A pass for each is quicker than a push that waits for the one before.
        [first, second] => {
            extend_where(first, probes.iter().map(|&probe| ([probe], owner(probe.hash, 2) == 0)));
            extend_where(second, probes.iter().map(|&probe| ([probe], owner(probe.hash, 2) == 1)));
        }
        _ => probes.iter().for_each(|&probe| by_owner[owner(probe.hash, by_owner.len())].push(probe)),
    }
}

/// Its high bits are good enough to find a recent key.
#[inline(always)]
pub(super) fn quick_hash(key: &[u64]) -> u64 {
    key.iter().fold(0, |sum: u64, word| (sum.rotate_left(32) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// How many of the steps at `positions` repeat another one of them.
#[inline(never)]
pub(super) fn repeats<'k>(positions: Range<usize>, step: impl Fn(usize) -> (LabelId, &'k [u64])) -> u64 {
    // Most keys differ in their first word.
    let step = |position: usize| (step(position).1[0], step(position));
    if positions.len() <= 16 {
        let is_repeat = |&later: &usize| (positions.start..later).any(|earlier| step(earlier) == step(later));
        return positions.clone().filter(is_repeat).count() as u64;
    }
    let mut sorted: Vec<_> = positions.map(step).collect();
    sorted.sort_unstable();
    sorted.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64
}
