//! The memo's tables, for keys of one width.
//!
//! A few bits of a key, such as a process's location, select a *case* of each part. A case has a mask: all the
//! footprints that were met in it. The case and the key's bits under that mask find the bits that each successor
//! flips. A mask only grows, so a key that matches an entry agrees with that entry's state on its footprint.

use super::Teacher;
use crate::explore::lane::Lane;
use crate::explore::store::{BitJob, BitMover, Codec, move_bits};
use crate::lts::{LabelId, Mask, Parts};

const MAX_SELECTOR_BITS: u32 = 11;
/// So many successors are copied at once, whether or not there are as many, which saves a branch.
const RUN: usize = 4;
const FIRST_ENTRIES: usize = 1 << 10;
/// Past either size everything is forgotten: a look-up would miss the caches.
const MAX_ENTRIES: usize = 1 << 18;
const MAX_FLIPS: usize = 1 << 18;
const ENTRIES_PER_USED: usize = 4;
/// An expansion ends after so many successors, while they are still in the first cache.
const BLOCK_SUCCESSORS: usize = 1024;

pub trait Recall: Send {
    fn expand(&mut self, keys: &[u64], codec: &Codec, teacher: &mut Teacher<'_>, out: &mut Lane) -> usize;
}

#[derive(Clone, Copy)]
struct Selector<const WORDS: usize> {
    /// For each word of the key, the bits, and where they go in the number of the case.
    masks: [u64; WORDS],
    shifts: [u32; WORDS],
    first_case: u32,
}

impl<const WORDS: usize> Selector<WORDS> {
    /// Takes as many of `fields` as there is room for.
    fn new(fields: &[Mask], codec: &Codec, first_case: u32) -> Self {
        let (mut chosen, mut packed) = (Self { masks: [0; WORDS], shifts: [0; WORDS], first_case }, Vec::new());
        for field in fields {
            codec.pack_mask(field, &mut packed);
            let wider = Self { masks: std::array::from_fn(|word| chosen.masks[word] | packed[word]), ..chosen };
            if wider.bits() <= MAX_SELECTOR_BITS {
                chosen = wider;
            }
        }
        (1..WORDS).for_each(|word| chosen.shifts[word] = chosen.shifts[word - 1] + chosen.masks[word - 1].count_ones());
        chosen
    }

    fn bits(&self) -> u32 {
        self.masks.iter().map(|mask| mask.count_ones()).sum()
    }

    #[inline(always)]
    fn case(&self, key: &[u64; WORDS], mover: impl BitMover) -> u32 {
        let bits = |word: usize| (mover.extract(key[word], self.masks[word]) as u32) << self.shifts[word];
        self.first_case + (1..WORDS).fold(mover.extract(key[0], self.masks[0]) as u32, |all, word| all | bits(word))
    }
}

#[derive(Clone, Copy)]
struct Entry<const WORDS: usize> {
    seen: [u64; WORDS],
    /// 0 in a free entry.
    case: u32,
    /// Where its flips start, times 256, plus their number.
    flips: u32,
}

impl<const WORDS: usize> Entry<WORDS> {
    const FREE: Self = Self { seen: [0; WORDS], case: 0, flips: 0 };
}

/// Keys or flips, with labels. Past those in use there are always [`RUN`] more.
struct Rows<const WORDS: usize> {
    words: Vec<[u64; WORDS]>,
    labels: Vec<LabelId>,
}

impl<const WORDS: usize> Rows<WORDS> {
    fn new(rows: usize) -> Self {
        Self { words: vec![[0; WORDS]; rows + RUN], labels: vec![LabelId::TAU; rows + RUN] }
    }
}

pub struct Steps<const WORDS: usize> {
    selectors: Vec<Selector<WORDS>>,
    decide_deadlock: bool,
    /// By case, from 1.
    masks: Vec<[u64; WORDS]>,
    /// Open-addressed, and a power of two long.
    entries: Vec<Entry<WORDS>>,
    used: usize,
    flips: Rows<WORDS>,
    block: Rows<WORDS>,
}

impl<const WORDS: usize> Steps<WORDS> {
    pub fn new(parts: &Parts, codec: &Codec) -> Self {
        let (mut selectors, mut cases) = (Vec::new(), 1);
        for fields in &parts.selectors {
            let selector = Selector::new(fields, codec, cases);
            cases += 1 << selector.bits();
            selectors.push(selector);
        }
        Self {
            block: Rows::new(BLOCK_SUCCESSORS + selectors.len() * usize::from(u8::MAX)),
            selectors,
            decide_deadlock: parts.decide_deadlock,
            masks: vec![[0; WORDS]; cases as usize],
            entries: vec![Entry::FREE; FIRST_ENTRIES],
            used: 0,
            flips: Rows::new(0),
        }
    }

    /// Steps one part, and remembers the result if it can.
    #[cold]
    fn learn(&mut self, key: &[u64; WORDS], miss: Miss, codec: &Codec, teacher: &mut Teacher<'_>) -> Option<()> {
        let lesson = teacher.teach(key, miss.part, codec)?;
        let count = u8::try_from(lesson.labels.len()).ok()?;
        self.make_room();
        let mask = &mut self.masks[miss.case as usize];
        mask.iter_mut().zip(&lesson.footprint).for_each(|(mask, footprint)| *mask |= footprint);
        let (seen, start) = (under(key, mask), self.flips.labels.len() - RUN);
        let flips = lesson.keys.as_chunks::<WORDS>().0.iter().map(|next| flipped(key, next));
        self.flips.words.splice(start..start, flips);
        self.flips.labels.splice(start..start, lesson.labels.iter().copied());
        let place = place(&self.entries, miss.case, &seen);
        self.entries[place] = Entry { seen, case: miss.case, flips: (start as u32) << 8 | u32::from(count) };
        self.used += 1;
        Some(())
    }

    fn make_room(&mut self) {
        if self.used * ENTRIES_PER_USED >= MAX_ENTRIES || self.flips.labels.len() >= MAX_FLIPS {
            self.entries.fill(Entry::FREE);
            (self.used, self.flips) = (0, Rows::new(0));
        } else if self.used * ENTRIES_PER_USED >= self.entries.len() {
            let larger = vec![Entry::FREE; 2 * self.entries.len()];
            for entry in std::mem::replace(&mut self.entries, larger).into_iter().filter(|entry| entry.case != 0) {
                let place = place(&self.entries, entry.case, &entry.seen);
                self.entries[place] = entry;
            }
        }
    }
}

#[inline(always)]
fn under<const WORDS: usize>(key: &[u64; WORDS], mask: &[u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| key[word] & mask[word])
}

#[inline(always)]
fn flipped<const WORDS: usize>(key: &[u64; WORDS], flips: &[u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| key[word] ^ flips[word])
}

/// The index of this entry, or of the free one where it belongs.
#[inline(always)]
fn place<const WORDS: usize>(entries: &[Entry<WORDS>], case: u32, seen: &[u64; WORDS]) -> usize {
    const ODD: [u64; 4] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0xa076_1d64_78bd_642f];
    let start = u64::from(case).wrapping_mul(0xe703_7ed1_a0b4_28db);
    let sum = seen.iter().zip(ODD).fold(start, |sum, (word, odd)| sum.wrapping_add(word.wrapping_mul(odd)));
    let mut index = (sum >> (entries.len().leading_zeros() + 1)) as usize;
    loop {
        let entry = &entries[index];
        let difference = flipped(&entry.seen, seen).iter().fold(u64::from(entry.case ^ case), |all, bits| all | bits);
        if difference == 0 || entry.case == 0 {
            return index;
        }
        index = (index + 1) & (entries.len() - 1);
    }
}

#[derive(Clone, Copy)]
struct Miss {
    part: usize,
    case: u32,
}

/// Expands states into [`Steps::block`] until one is not known.
struct Lookup<'a, const WORDS: usize> {
    steps: &'a mut Steps<WORDS>,
    keys: &'a [[u64; WORDS]],
    /// Counted from `base` in the block.
    ends: &'a mut Vec<u32>,
    base: usize,
    filled: &'a mut usize,
}

impl<const WORDS: usize> BitJob for Lookup<'_, WORDS> {
    type Output = Option<Miss>;

    #[inline(always)]
    fn run(self, mover: impl BitMover) -> Option<Miss> {
        let Steps { selectors, masks, entries, flips, block, decide_deadlock, .. } = self.steps;
        let (selectors, masks, entries) = (&selectors[..], &masks[..], &entries[..]);
        let (flips, flip_labels) = (&flips.words[..], &flips.labels[..flips.words.len()]);
        let (rows, labels) = (&mut block.words[..], &mut block.labels[..]);
        let labels = &mut labels[..rows.len()];
        for key in self.keys {
            let mut end = *self.filled;
            for (part, selector) in selectors.iter().enumerate() {
                let case = selector.case(key, mover);
                let entry = &entries[place(entries, case, &under(key, &masks[case as usize]))];
                if entry.case == 0 {
                    return Some(Miss { part, case });
                }
                let (mut from, mut to) = ((entry.flips >> 8) as usize, end);
                end += (entry.flips & 0xff) as usize;
                loop {
                    let run: &[_; RUN] = flips[from..from + RUN].try_into().expect("the range is so long");
                    rows[to..to + RUN].copy_from_slice(&run.map(|flips| flipped(key, &flips)));
                    labels[to..to + RUN].copy_from_slice(&flip_labels[from..from + RUN]);
                    (from, to) = (from + RUN, to + RUN);
                    if to >= end {
                        break;
                    }
                }
            }
            if !*decide_deadlock && end == *self.filled {
                break;
            }
            *self.filled = end;
            self.ends.push((self.base + end) as u32);
            if end >= BLOCK_SUCCESSORS {
                break;
            }
        }
        None
    }
}

impl<const WORDS: usize> Recall for Steps<WORDS> {
    fn expand(&mut self, keys: &[u64], codec: &Codec, teacher: &mut Teacher<'_>, out: &mut Lane) -> usize {
        let (keys, first, base, mut filled) = (keys.as_chunks::<WORDS>().0, out.ends.len(), out.labels.len(), 0);
        loop {
            let rest = &keys[out.ends.len() - first..];
            let miss = move_bits(Lookup { steps: self, keys: rest, ends: &mut out.ends, base, filled: &mut filled });
            if miss.and_then(|miss| self.learn(&keys[out.ends.len() - first], miss, codec, teacher)).is_none() {
                break;
            }
        }
        out.keys.extend_from_slice(self.block.words[..filled].as_flattened());
        out.labels.extend_from_slice(&self.block.labels[..filled]);
        out.ends.len() - first
    }
}
