//! A first partition, from signatures that are only hashed.
//!
//! A sweep gives each state a new *colour*: a hash of its old one, and of the set of (label, colour of the target) over its
//! edges and those that inert steps lead to. The set is hashed as a Bloom filter, which takes items in any order and with
//! repeats. So a sweep reads the edges in order, and sorts and looks up nothing.
//!
//! While bisimilar states share a colour they have equal sets, and so they get one colour again, whatever collides. The exact
//! rounds can therefore start from these classes, and have only to mend the collisions.
//!
//! See Bloom, "Space/Time Trade-offs in Hash Coding with Allowable Errors" (CACM 13, 1970).

use rayon::prelude::*;
use wide::u32x4;

use super::{Hidden, Partition};
use crate::algorithms::explore::prefetch;
use crate::core::lts::{Edge, Lts, StateId};
use crate::{Limits, Stop};

/// A smaller LTS is left to the exact rounds.
pub(super) const MIN_STATES: usize = if cfg!(test) { 8 } else { 1 << 13 };
/// The states that one thread takes at a time.
const CHUNK: usize = if cfg!(test) { 4 } else { 1 << 12 };
/// Bounds the work where the sample misleads.
const MAX_SWEEPS: usize = 64;
/// An exact round reads only the sources of edges into states that moved, but pays this many times as much for each.
const ROUND_COST: usize = 8;
/// Two colours, and then a filter or a place in the table that numbers them.
const BYTES_PER_STATE: usize = 28;
/// The multiplier of Fibonacci hashing.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

type Colour = u32;
type Filter = u32x4;

const PATTERN_BITS: u32 = 10;
/// What an item adds to a filter, by its hash: a bit in each word.
static PATTERNS: [[u32; 4]; 1 << PATTERN_BITS] = {
    let (mut patterns, mut at, mut random) = ([[0; 4]; _], 0, GOLDEN);
    while at < 4 << PATTERN_BITS {
        random = (random ^ random >> 29).wrapping_mul(GOLDEN);
        patterns[at / 4][at % 4] = 1 << (random >> 59);
        at += 1;
    }
    patterns
};

/// The `filter`, or an empty one, chosen without a branch.
#[inline(always)]
fn unless(is_dropped: bool, filter: Filter) -> Filter {
    filter & Filter::splat(u32::from(is_dropped).wrapping_sub(1))
}

#[inline(always)]
fn pattern(edge: Edge, target: Colour) -> Filter {
    let item = u64::from(edge.label.0) << 32 | u64::from(target);
    Filter::from_array(PATTERNS[(item.wrapping_mul(GOLDEN) >> (64 - PATTERN_BITS)) as usize])
}

#[inline(always)]
fn recoloured(colour: Colour, filter: Filter) -> Colour {
    let mix = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * u128::from(GOLDEN);
        (product >> 64) as u64 ^ product as u64
    };
    let [low, high]: [u64; 2] = bytemuck::cast(filter);
    mix(mix(u64::from(colour).wrapping_mul(GOLDEN) ^ GOLDEN, low), high) as Colour
}

/// A partition that parts no two bisimilar states. If steps can be inert, each hidden one must lead to a lower state, or be
/// a loop.
pub(super) fn partition(lts: &Lts, hidden: Hidden, limits: &Limits) -> Result<Partition, Stop> {
    let states = lts.state_count();
    limits.reserve(BYTES_PER_STATE * states)?;
    let (mut colours, mut next) = (vec![0; states], vec![0; states]);
    let mut filters = bytemuck::zeroed_vec(if hidden == Hidden::Inert { states } else { 0 });
    let mut sample = Sample::new(states);
    for _ in 0..MAX_SWEEPS {
        limits.check()?;
        match hidden {
            Hidden::Letter => sweep(lts, &colours, &mut next),
            Hidden::Inert => sweep_with_inert_steps(lts, &colours, &mut next, &mut filters),
        }
        let progress = sample.progress(&colours, &next);
        std::mem::swap(&mut colours, &mut next);
        // An estimate of the states of the sample that an exact round would read. Once those cost less than a sweep of all
        // that can still split, the rounds take over.
        let dirty = progress.moved * lts.transition_count() / states;
        if ROUND_COST * dirty <= progress.shared || progress.classes == sample.states.len() {
            break;
        }
    }
    drop(filters);
    Ok(numbered(colours, &next))
}

/// Numbers the classes in the order of their lowest states. Among many classes some colours collide, but seldom together
/// with those `before`.
fn numbered(mut colours: Vec<Colour>, before: &[Colour]) -> Partition {
    const LOOKAHEAD: usize = 24;
    // Open addressing. A slot is 0, or the place of its pair of colours in `known`, from 1.
    let (mut slots, mut known) = (vec![0u32; 2 * colours.len()], Vec::with_capacity(colours.len()));
    let home = |colour: Colour, slots: usize| ((u128::from(colour) * slots as u128) >> 32) as usize;
    for state in 0..colours.len() {
        colours.get(state + LOOKAHEAD).inspect(|&&ahead| prefetch(&slots[home(ahead, slots.len())]));
        let (pair, mut slot) = ([colours[state], before[state]], home(colours[state], slots.len()));
        while slots[slot] != 0 && known[slots[slot] as usize - 1] != pair {
            slot = if slot + 1 == slots.len() { 0 } else { slot + 1 };
        }
        if slots[slot] == 0 {
            known.push(pair);
            slots[slot] = known.len() as u32;
        }
        colours[state] = slots[slot] - 1;
    }
    Partition { blocks: colours, count: known.len() }
}

fn sweep(lts: &Lts, colours: &[Colour], next: &mut [Colour]) {
    next.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, next)| {
        for (state, next) in (chunk * CHUNK..).zip(next) {
            let patterns = lts.edges(state as StateId).iter().map(|&edge| pattern(edge, colours[edge.target as usize]));
            *next = recoloured(colours[state], patterns.fold(Filter::default(), |all, one| all | one));
        }
    });
}

/// The edges that are not inert are read in parallel. The filters then pass along the inert ones, from the lowest state
/// up. A hidden loop stands for divergence, so it is not inert.
fn sweep_with_inert_steps(lts: &Lts, colours: &[Colour], next: &mut [Colour], filters: &mut [Filter]) {
    let of_chunk = |(chunk, (next, filters)): (usize, (&mut [Colour], &mut [Filter]))| {
        let (mut waiting, mut count) = (vec![0; next.len()], 0);
        for ((state, next), filter) in ((chunk * CHUNK) as StateId..).zip(next).zip(filters) {
            let (colour, mut own, mut has_inert) = (colours[state as usize], Filter::default(), false);
            for &edge in lts.edges(state) {
                let target = colours[edge.target as usize];
                let is_inert = edge.label.is_tau() & (target == colour) & (edge.target != state);
                (own, has_inert) = (own | unless(is_inert, pattern(edge, target)), has_inert | is_inert);
            }
            (*next, *filter, waiting[count]) = (recoloured(colour, own), own, state);
            count += usize::from(has_inert);
        }
        waiting.truncate(count);
        waiting
    };
    let waiting: Vec<_> =
        next.par_chunks_mut(CHUNK).zip(filters.par_chunks_mut(CHUNK)).enumerate().map(of_chunk).collect();
    for state in waiting.into_iter().flatten() {
        let (colour, mut all) = (colours[state as usize], filters[state as usize]);
        for edge in lts.edges(state).iter().take_while(|edge| edge.label.is_tau()) {
            all |= unless(colours[edge.target as usize] != colour, filters[edge.target as usize]);
        }
        (next[state as usize], filters[state as usize]) = (recoloured(colour, all), all);
    }
}

/// Some 8√n of the n states. By the birthday bound it has both states of some classes, even if most classes have only two.
struct Sample {
    states: Vec<usize>,
    pairs: Vec<u64>,
}

/// What a sweep did to a sample.
#[derive(Default)]
struct Progress {
    /// The states that shared their colour before it, and those of them that are now outside the largest part of their class.
    shared: usize,
    moved: usize,
    classes: usize,
}

impl Sample {
    fn new(states: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(0);
        let mut chosen = Vec::from_iter((0..8 * states.isqrt()).map(|_| random.usize(..states)));
        chosen.sort_unstable();
        chosen.dedup();
        Self { states: chosen, pairs: Vec::new() }
    }

    fn progress(&mut self, before: &[Colour], after: &[Colour]) -> Progress {
        self.pairs.clear();
        self.pairs.extend(self.states.iter().map(|&state| u64::from(before[state]) << 32 | u64::from(after[state])));
        self.pairs.sort_unstable();
        let mut progress = Progress::default();
        for class in self.pairs.chunk_by(|one, next| one >> 32 == next >> 32) {
            let parts = || class.chunk_by(|one, next| one == next).map(<[_]>::len);
            progress.shared += if class.len() > 1 { class.len() } else { 0 };
            progress.moved += class.len() - parts().max().unwrap_or(0);
            progress.classes += parts().count();
        }
        progress
    }
}
