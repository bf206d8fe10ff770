//! Drops the successors that a thread has just seen, in a search that keeps no edges.
//!
//! Most steps commute, so about half of all successors were generated a moment before. A key is dropped only if it is
//! the initial one, or a successor of this state or an earlier one of the queue. So its first occurrence in the order
//! of the search is always kept, and states get the same numbers as without the sieve.

use super::block::{Block, flip_of, state_of};
use super::chunk::{Chunk, quick_hash, repeats};
use super::store::{BitMover, Codec, HotLoop, extend_where, for_key_words, run_fastest};

/// The table of recent keys takes at most so many words, a part of the second cache.
const RECENT_WORDS: usize = 1 << 14;
const STAMPS: usize = 1 << 12;

/// What the sieve notes of a successor: that its key was not recent, and that it may repeat a step of its state.
const UNSEEN: u8 = 1;
const SUSPECT: u8 = 2;

pub struct Sieve {
    /// By hash, the latest key with that hash. An empty place holds zeros, which are the key of the initial state.
    recent: Box<[u64; RECENT_WORDS]>,
    /// The recent keys are of this edition of the codec, and successors of states below this number.
    edition: u64,
    until: u64,
    /// By hash, the low bits of the number of the latest state that had a successor with that hash.
    stamps: Box<[u16; STAMPS]>,
    /// Scratch space, for each successor of a block.
    keys: Vec<u64>,
    notes: Vec<u8>,
}

impl Sieve {
    pub fn new() -> Self {
        let recent = vec![0; RECENT_WORDS].try_into().expect("it is so long");
        Self { recent, edition: 0, until: 0, stamps: Box::new([0; _]), keys: Vec::new(), notes: Vec::new() }
    }

    /// Takes in `block` as the next states of `chunk`: counts their distinct steps, and adds the keys that pass.
    pub fn sift(&mut self, block: Block<'_>, codec: &Codec, chunk: &mut Chunk) {
        // A thread may go back in the queue, and the keys of later states must not hide those of earlier ones.
        if self.edition != codec.edition() || chunk.next < self.until {
            self.recent.fill(0);
        }
        (self.edition, self.until) = (codec.edition(), chunk.next + block.ends.len() as u64);
        let (count, words) = (block.picks.len(), codec.key_words());
        self.notes.resize(self.notes.len().max(count), 0);
        self.keys.resize(self.keys.len().max(count * words), 0);
        for_key_words!(words, self.sift_keys(block, chunk));
        let (mut next, mut repeated) = (0, 0);
        while let Some(found) = memchr::memchr2(SUSPECT, SUSPECT | UNSEEN, &self.notes[next..count]) {
            let state = state_of(block.picks[next + found]);
            let step = |at: usize| (block.labels[flip_of(block.picks[at])], &self.keys[at * words..][..words]);
            next = block.ends[state] as usize;
            repeated += repeats(block.start(state)..next, step);
        }
        chunk.successors += count as u64;
        chunk.transitions += count as u64 - repeated;
        chunk.deadlocks += block.stuck_states() as u64;
        chunk.next = self.until;
    }

    fn sift_keys<const WORDS: usize>(&mut self, block: Block<'_>, chunk: &mut Chunk) {
        run_fastest(Note::<WORDS> { sieve: self, block, first: chunk.next as u32 });
        let (first, keys) = (chunk.keys.len() / WORDS, &self.keys.as_chunks::<WORDS>().0[..block.picks.len()]);
        extend_where(&mut chunk.keys, keys.iter().zip(&self.notes).map(|(&key, note)| (key, note & UNSEEN != 0)));
        chunk.add_probes::<WORDS>(first);
    }
}

/// Fills in the scratch space of the sieve.
struct Note<'a, const WORDS: usize> {
    sieve: &'a mut Sieve,
    block: Block<'a>,
    /// The low bits of the number of the block's first state.
    first: u32,
}

impl<const WORDS: usize> HotLoop for Note<'_, WORDS> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl BitMover) {
        let Self { sieve: Sieve { recent, stamps, keys, notes, .. }, block, first } = self;
        let (recent, stamps, bits) = (recent.as_chunks_mut::<WORDS>().0, &mut **stamps, (RECENT_WORDS / WORDS).ilog2());
        let (picks, key_of) = (block.picks, block.key_of::<WORDS>());
        let (keys, notes) = (&mut keys.as_chunks_mut::<WORDS>().0[..picks.len()], &mut notes[..picks.len()]);
        for (at, &pick) in picks.iter().enumerate() {
            let (key, stamp) = (key_of(pick), first.wrapping_add(state_of(pick) as u32) as u16);
            let place = (quick_hash(&key) >> (64 - bits)) as usize;
            let earlier = std::mem::replace(&mut recent[place], key);
            let is_unseen = (0..WORDS).fold(0, |all, word| all | key[word] ^ earlier[word]) != 0;
            let is_suspect = std::mem::replace(&mut stamps[place % STAMPS], stamp) == stamp;
            (keys[at], notes[at]) = (key, u8::from(is_unseen) * UNSEEN + u8::from(is_suspect) * SUSPECT);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::block::{BLOCK_STATES, FLIP_SHIFT};
    use super::*;
    use crate::core::lts::LabelId;

    #[test]
    fn a_key_is_dropped_only_after_an_earlier_state_gave_it() {
        let (mut codec, mut sieve) = (Codec::new([0].into()), Sieve::new());
        codec.learn(&[0xff]);
        let (parents, picks, labels) = (&[0; BLOCK_STATES], &[0, 1 << FLIP_SHIFT, 0], &[LabelId::TAU; 2]);
        let mut sift = |state: u64, flips: [u64; 2]| {
            let mut chunk = Chunk::default();
            chunk.assign(state..state + 1, 1);
            sieve.sift(Block { parents, ends: &[3], picks, flips: &flips, labels }, &codec, &mut chunk);
            assert_eq!((chunk.successors, chunk.transitions), (3, 2));
            chunk.keys
        };
        assert_eq!(sift(10, [5, 6]), [5, 6]);
        assert_eq!(sift(20, [6, 7]), [7]);
        assert_eq!(sift(15, [7, 0]), [7]);
    }
}
