//! What is remembered of one part.
//!
//! A few bits of a key, such as a process's location, select a *case*. A case has a mask: those bits, and all the
//! footprints that were met in it. The key's bits under that mask find its entry. A mask only grows, so a key that
//! matches an entry agrees with that entry's state on its footprint. Where a mask has few bits, they are an index,
//! and otherwise they are hashed.

use std::num::NonZeroU32;

use crate::algorithms::explore::block::BLOCK_STATES;
use crate::algorithms::explore::store::{BitMover, Codec, HotLoop, run_fastest};
use crate::core::lts::Mask;

const MAX_SELECTOR_BITS: u32 = 11;
/// A case is indexed if its mask has at most so many bits beside the selector's, and the part has room for it.
const MAX_INDEX_BITS: u32 = 14;
const FIRST_ENTRIES: usize = 1 << 6;
const ENTRIES_PER_USED: usize = 4;

/// A bit for each state of a block.
pub type StateSet = [u64; BLOCK_STATES / 64];

/// Stands for the successors of a part in some state.
pub type Answer = NonZeroU32;

#[derive(Clone, Copy)]
struct Entry<const WORDS: usize> {
    seen: [u64; WORDS],
    answer: Option<Answer>,
}

impl<const WORDS: usize> Entry<WORDS> {
    const FREE: Self = Self { seen: [0; WORDS], answer: None };
}

/// Where the answers of a case are. One that is hashed has no bits, and starts at 0.
#[derive(Clone, Copy)]
struct Index<const WORDS: usize> {
    bits: [u64; WORDS],
    start: usize,
}

impl<const WORDS: usize> Index<WORDS> {
    const NONE: Self = Self { bits: [0; WORDS], start: 0 };
}

pub struct PartCache<const WORDS: usize> {
    selector: [u64; WORDS],
    /// By case.
    masks: Vec<[u64; WORDS]>,
    indexes: Vec<Index<WORDS>>,
    /// The answers of the indexed cases, or 0 where there is none. Hashed cases point to the first, which stays 0.
    indexed: Vec<u32>,
    max_indexed: usize,
    /// Open-addressed, and a power of two long.
    entries: Vec<Entry<WORDS>>,
    used: usize,
}

impl<const WORDS: usize> PartCache<WORDS> {
    /// What an answer takes just after the table has doubled.
    pub const MAX_ANSWER_BYTES: usize = 2 * ENTRIES_PER_USED * size_of::<Entry<WORDS>>();

    /// Selects by as many of `fields` as there is room for. The cases take at most `index_bytes`, and so do the indexed
    /// answers.
    pub fn new(fields: &[Mask], codec: &Codec, index_bytes: usize) -> Self {
        let (mut selector, mut packed) = ([0; WORDS], Vec::new());
        let cases = index_bytes / size_of::<([u64; WORDS], Index<WORDS>)>();
        let max_bits = cases.max(1).ilog2().min(MAX_SELECTOR_BITS);
        for field in fields {
            codec.pack_mask(field, &mut packed);
            let wider = std::array::from_fn(|word| selector[word] | packed[word]);
            if bits(&wider) <= max_bits {
                selector = wider;
            }
        }
        Self {
            selector,
            masks: vec![selector; 1 << bits(&selector)],
            indexes: vec![Index::NONE; 1 << bits(&selector)],
            indexed: vec![0],
            max_indexed: index_bytes / size_of::<u32>(),
            entries: vec![Entry::FREE; FIRST_ENTRIES],
            used: 0,
        }
    }

    /// Sets the answers of `keys` that an index has, and returns the others.
    pub fn recall_indexed(&self, keys: &[[u64; WORDS]], answers: &mut [u32; BLOCK_STATES]) -> StateSet {
        run_fastest(RecallIndexed { part: self, keys, answers })
    }

    /// Looks up the keys that are `open`, and takes them out, up to the first that is not known. Returns that one.
    pub fn recall(&self, keys: &[[u64; WORDS]], answers: &mut [u32], open: &mut StateSet) -> Option<usize> {
        run_fastest(RecallHashed { part: self, keys, answers, open })
    }

    pub fn remember(&mut self, key: &[u64; WORDS], footprint: &[u64], answer: Answer) {
        let case = run_fastest(Extract(&self.selector, key));
        let (mask, index) = (&mut self.masks[case], &mut self.indexes[case]);
        mask.iter_mut().zip(footprint).for_each(|(mask, footprint)| *mask |= footprint);
        let beside = under(mask, &self.selector.map(|word| !word));
        if index.start == 0 || index.bits != beside {
            let (start, length) = (self.indexed.len(), 1 << bits(&beside).min(MAX_INDEX_BITS));
            *index = Index::NONE;
            if bits(&beside) <= MAX_INDEX_BITS && start + length <= self.max_indexed {
                *index = Index { bits: beside, start };
                self.indexed.resize(start + length, 0);
            }
        }
        if index.start != 0 {
            self.indexed[index.start + run_fastest(Extract(&beside, key))] = answer.get();
            return;
        }
        let seen = under(key, mask);
        if self.used * ENTRIES_PER_USED >= self.entries.len() {
            let larger = vec![Entry::FREE; 2 * self.entries.len()];
            let old = std::mem::replace(&mut self.entries, larger);
            old.into_iter().filter(|entry| entry.answer.is_some()).for_each(|entry| self.insert(entry));
        }
        self.insert(Entry { seen, answer: Some(answer) });
        self.used += 1;
    }

    fn insert(&mut self, entry: Entry<WORDS>) {
        let place = place(&self.entries, &entry.seen);
        self.entries[place] = entry;
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + size_of_val(&self.indexed[..])
    }

    /// The masks stay.
    pub fn forget(&mut self) {
        (self.entries, self.used) = (vec![Entry::FREE; FIRST_ENTRIES], 0);
        self.indexes.fill(Index::NONE);
        self.indexed = vec![0];
    }
}

fn bits<const WORDS: usize>(mask: &[u64; WORDS]) -> u32 {
    mask.iter().map(|word| word.count_ones()).sum()
}

#[inline(always)]
fn under<const WORDS: usize>(key: &[u64; WORDS], mask: &[u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| key[word] & mask[word])
}

/// The index of the entry for `seen`, or of the free one where it belongs.
#[inline(always)]
fn place<const WORDS: usize>(entries: &[Entry<WORDS>], seen: &[u64; WORDS]) -> usize {
    const ODD: [u64; 4] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0xa076_1d64_78bd_642f];
    let sum = seen.iter().zip(ODD).fold(0u64, |sum, (word, odd)| sum.wrapping_add(word.wrapping_mul(odd)));
    let mut index = (sum >> (entries.len().leading_zeros() + 1)) as usize;
    loop {
        let entry = &entries[index];
        let difference = entry.seen.iter().zip(seen).fold(0, |all, (known, seen)| all | (known ^ seen));
        if difference == 0 || entry.answer.is_none() {
            return index;
        }
        std::hint::cold_path();
        index = (index + 1) & (entries.len() - 1);
    }
}

/// The bits of a key under a mask, as a number.
struct Extract<'a, const WORDS: usize>(&'a [u64; WORDS], &'a [u64; WORDS]);

impl<const WORDS: usize> HotLoop for Extract<'_, WORDS> {
    type Output = usize;

    #[inline(always)]
    fn run(self, mover: impl BitMover) -> usize {
        self.0.iter().zip(self.1).fold(0, |case, (&mask, &word)| case << mask.count_ones() | mover.extract(word, mask))
            as usize
    }
}

struct RecallHashed<'a, const WORDS: usize> {
    part: &'a PartCache<WORDS>,
    keys: &'a [[u64; WORDS]],
    answers: &'a mut [u32],
    open: &'a mut StateSet,
}

impl<const WORDS: usize> HotLoop for RecallHashed<'_, WORDS> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run(self, mover: impl BitMover) -> Option<usize> {
        let Self { part, keys, answers, open } = self;
        let (selector, masks, entries) = (part.selector, &part.masks[..], &part.entries[..]);
        for (first, open) in (0..).step_by(64).zip(open) {
            let mut left = std::mem::take(open);
            while left != 0 {
                let state = first + left.trailing_zeros() as usize;
                let (key, case) = (&keys[state], Extract(&selector, &keys[state]).run(mover));
                left &= left - 1;
                answers[state] = match entries[place(entries, &under(key, &masks[case]))].answer {
                    Some(answer) => answer.get(),
                    // It may have been indexed since the block began.
                    None => indexed_answer(&part.indexes, &part.indexed, key, case, mover),
                };
                if answers[state] == 0 {
                    *open = left;
                    return Some(state);
                }
            }
        }
        None
    }
}

#[inline(always)]
fn indexed_answer<const WORDS: usize>(
    indexes: &[Index<WORDS>],
    indexed: &[u32],
    key: &[u64; WORDS],
    case: usize,
    mover: impl BitMover,
) -> u32 {
    indexed[indexes[case].start + Extract(&indexes[case].bits, key).run(mover)]
}

struct RecallIndexed<'a, const WORDS: usize> {
    part: &'a PartCache<WORDS>,
    keys: &'a [[u64; WORDS]],
    answers: &'a mut [u32; BLOCK_STATES],
}

impl<const WORDS: usize> HotLoop for RecallIndexed<'_, WORDS> {
    type Output = StateSet;

    #[inline(always)]
    fn run(self, mover: impl BitMover) -> StateSet {
        let Self { part, keys, answers } = self;
        let (selector, indexes, indexed) = (part.selector, &part.indexes[..], &part.indexed[..]);
        for (key, answer) in keys.iter().zip(&mut *answers) {
            *answer = indexed_answer(indexes, indexed, key, Extract(&selector, key).run(mover), mover);
        }
        let (mut open, answers) = (StateSet::default(), &answers[..keys.len()]);
        if answers.iter().fold(u32::MAX, |least, &answer| least.min(answer)) == 0 {
            for (open, answers) in open.iter_mut().zip(answers.chunks(64)) {
                *open =
                    answers.iter().enumerate().fold(0, |set, (state, &answer)| set | u64::from(answer == 0) << state);
            }
        }
        open
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_outgrows_its_index_recalls_only_right_answers() {
        const WIDE: u64 = 0xff_ffff;
        let (mut codec, mut random) = (Codec::new([0].into()), fastrand::Rng::with_seed(1));
        codec.learn(&[WIDE]);
        let (mut part, mut hits) = (PartCache::<1>::new(&[vec![3]], &codec, 1 << 20), [0; 2]);
        // Only a key with the third bit has the wide footprint, and none comes in the first phase.
        for (phase, bits) in [(0, 0x80_003b), (1, 0x80_003f)] {
            for key in (0..2000).map(|_| [random.u64(..) & bits]) {
                let footprint = if key[0] & 4 == 0 { 0xff } else { WIDE };
                let (right, mut answers) = (1 + (key[0] & footprint) as u32, [0; BLOCK_STATES]);
                let mut open = part.recall_indexed(&[key], &mut answers);
                if part.recall(&[key], &mut answers, &mut open).is_some() {
                    part.remember(&key, &[footprint], Answer::new(right).unwrap());
                } else {
                    assert_eq!(answers[0], right);
                    hits[phase] += 1;
                }
            }
            assert_eq!(part.used > 0, phase == 1);
        }
        assert!(hits.iter().all(|&hits| hits > 1800), "{hits:?}");
    }
}
