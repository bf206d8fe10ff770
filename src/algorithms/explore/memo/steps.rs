//! The memo for keys of one width: each part's successors, as the bits that they flip.

use super::part::{Answer, PartCache};
use super::{Fill, Filler};
use crate::algorithms::explore::block::{BLOCK_STATES, Block, FLIP_SHIFT, Pick, flipped};
use crate::algorithms::explore::store::{BitMover, Codec, HotLoop, add_to_each, run_fastest};
use crate::core::lts::{Contribution, LabelId, Mask};

/// So many picks are written at once, whether or not there are as many, which saves a branch.
const RUN: usize = 4;
/// Past so many entries and flips, or its share of memory, everything is forgotten: a look-up would miss the caches.
const MAX_SIZE: usize = 1 << 18;
/// That share starts at this and grows by a byte for each state expanded, so that it stays small beside the store.
const FIRST_BYTES: usize = 4 << 20;
/// An answer has, from its low end: the number of its flips, where they start, and its [`Contribution`].
const COUNT_MASK: u32 = u8::MAX as u32;
const START_MASK: u32 = IS_ALONE - (1 << FLIP_SHIFT);
const IS_ALONE: u32 = 1 << 30;
const SUFFICES: u32 = 1 << 31;

pub trait Recall: Send {
    /// The successors of a first part of the states `keys`. The search has `expanded` so many before them.
    fn expand(&mut self, keys: &[u64], expanded: u64, codec: &Codec, filler: &mut Filler<'_>) -> Block<'_>;
}

pub struct Steps<const WORDS: usize> {
    parts: Vec<PartCache<WORDS>>,
    /// Whether any answer ever was alone.
    has_alone: bool,
    /// What follows a state that is not covered was looked up in vain, so blocks shrink where that is common.
    block: usize,
    max_bytes: usize,
    flips: Flips<WORDS>,
    /// By part, and then by state of the block.
    answers: Vec<[u32; BLOCK_STATES]>,
    parents: [[u64; WORDS]; BLOCK_STATES],
    ends: [u32; BLOCK_STATES],
    picks: Vec<Pick>,
}

/// The first is unused, so that no answer is 0.
struct Flips<const WORDS: usize> {
    bits: Vec<[u64; WORDS]>,
    labels: Vec<LabelId>,
    answers: usize,
}

impl<const WORDS: usize> Flips<WORDS> {
    fn new() -> Self {
        Self { bits: vec![[0; WORDS]; 1], labels: vec![LabelId::TAU; 1], answers: 0 }
    }

    fn is_full(&self, max_bytes: usize) -> bool {
        let flip_bytes = size_of_val(&self.bits[..]) + size_of_val(&self.labels[..]);
        self.answers + self.labels.len() > MAX_SIZE
            || self.answers * PartCache::<WORDS>::MAX_ANSWER_BYTES + flip_bytes > max_bytes
    }

    fn add(&mut self, key: &[u64; WORDS], fill: &Fill, share: Contribution) -> Option<Answer> {
        let (start, count) = (self.labels.len(), u8::try_from(fill.labels.len()).ok()?);
        let start = u32::try_from(start << FLIP_SHIFT).ok().filter(|&start| start < START_MASK / 2)?;
        let flags = u32::from(share.is_alone) * IS_ALONE + u32::from(share.suffices) * SUFFICES;
        self.bits.extend(fill.keys.as_chunks().0.iter().map(|next| flipped(key, next)));
        self.labels.extend(&fill.labels);
        self.answers += 1;
        Answer::new(flags | start | u32::from(count))
    }
}

impl<const WORDS: usize> Steps<WORDS> {
    pub fn new(selectors: &[Vec<Mask>], codec: &Codec, max_bytes: usize) -> Self {
        Self {
            parts: selectors
                .iter()
                .map(|fields| PartCache::new(fields, codec, max_bytes / 4 / selectors.len()))
                .collect(),
            has_alone: false,
            block: 1,
            // The indexes may take the other half.
            max_bytes: max_bytes / 2,
            flips: Flips::new(),
            answers: vec![[0; BLOCK_STATES]; selectors.len()],
            parents: [[0; WORDS]; _],
            ends: [0; _],
            picks: Vec::new(),
        }
    }

    #[cfg(test)]
    pub fn table_bytes(&self) -> usize {
        self.parts.iter().map(PartCache::bytes).sum()
    }

    /// Fills in the answers for a first part of `keys`, and returns how long that is.
    fn look_up(&mut self, mut keys: &[[u64; WORDS]], codec: &Codec, filler: &mut Filler<'_>) -> usize {
        for (index, (part, answers)) in self.parts.iter_mut().zip(&mut self.answers).enumerate() {
            let mut open = part.recall_indexed(keys, answers);
            while let Some(state) = part.recall(keys, answers, &mut open) {
                if let Some((fill, share)) = filler.step(&keys[state], index, codec)
                    && let Some(answer) = self.flips.add(&keys[state], fill, share)
                {
                    part.remember(&keys[state], &fill.footprint, answer);
                    self.has_alone |= share.is_alone;
                    answers[state] = answer.get();
                } else {
                    keys = &keys[..state];
                    break;
                }
            }
        }
        keys.len()
    }

    /// Where an answer is alone, leaves only that one.
    fn keep_alone(&mut self) {
        let mut alone = [0; BLOCK_STATES];
        for answers in self.answers.iter().rev() {
            for (alone, &answer) in alone.iter_mut().zip(answers) {
                *alone = if answer & IS_ALONE != 0 { answer } else { *alone };
            }
        }
        for (part, answers) in self.answers.iter_mut().enumerate() {
            let kept = if part == 0 { !0 } else { 0 };
            for (answer, alone) in answers.iter_mut().zip(alone) {
                *answer = if alone != 0 { alone & kept } else { *answer };
            }
        }
    }
}

impl<const WORDS: usize> Recall for Steps<WORDS> {
    fn expand(&mut self, keys: &[u64], expanded: u64, codec: &Codec, filler: &mut Filler<'_>) -> Block<'_> {
        if self.flips.is_full(self.max_bytes.min(FIRST_BYTES + expanded as usize)) {
            self.parts.iter_mut().for_each(PartCache::forget);
            self.flips = Flips::new();
        }
        let keys = keys[..keys.len().min(self.block * WORDS)].as_chunks::<WORDS>().0;
        let known = self.look_up(keys, codec, filler);
        if self.has_alone {
            self.keep_alone();
        }
        let Self { answers, ends, picks, parents, flips, .. } = self;
        let states = run_fastest(PickFlips { answers, known, ends, picks });
        parents[..states].copy_from_slice(&keys[..states]);
        self.block = BLOCK_STATES.min(if states < keys.len() { 2 * states + 4 } else { 2 * self.block });
        let (parents, Flips { bits, labels, .. }) = (parents.as_flattened(), flips);
        let mut block = Block { parents, ends, picks, flips: bits.as_flattened(), labels };
        block.truncate(states);
        block
    }
}

/// Lists the successors of the first states, as far as their answers suffice, and returns how many states that is.
struct PickFlips<'a> {
    answers: &'a [[u32; BLOCK_STATES]],
    known: usize,
    ends: &'a mut [u32; BLOCK_STATES],
    picks: &'a mut Vec<Pick>,
}

impl HotLoop for PickFlips<'_> {
    type Output = usize;

    #[inline(always)]
    fn run(self, _: impl BitMover) -> usize {
        let Self { answers, known, ends, picks } = self;
        let (mut flags, mut counts) = ([0; BLOCK_STATES], [0; BLOCK_STATES]);
        for answers in answers {
            for ((flags, count), answer) in flags.iter_mut().zip(&mut counts).zip(&answers[..known]) {
                (*flags, *count) = (*flags | answer, *count + (answer & COUNT_MASK));
            }
        }
        let states = flags[..known].iter().position(|flags| flags & SUFFICES == 0).unwrap_or(known);
        let room = counts.iter().sum::<u32>() as usize + RUN;
        if picks.len() < room {
            picks.resize(room, 0);
        }
        let (picks, mut end) = (&mut picks[..], 0);
        for (state, state_end) in ends[..states].iter_mut().enumerate() {
            let offsets = add_to_each(state as u32, std::array::from_fn(|flip| (flip as u32) << FLIP_SHIFT));
            for answer in answers.iter().map(|answers| answers[state % BLOCK_STATES]) {
                let (start, count) = (end as usize, answer & COUNT_MASK);
                picks[start..start + RUN].copy_from_slice(&add_to_each(answer & START_MASK, offsets));
                if count > RUN as u32 {
                    count_on(&mut picks[start..][..count as usize]);
                }
                end += count;
            }
            *state_end = end;
        }
        states
    }
}

/// Makes each pick after the first that of the next flip.
#[cold]
#[inline(always)]
fn count_on(picks: &mut [Pick]) {
    let first = picks[0];
    (0..).zip(picks).for_each(|(flip, pick)| *pick = first + (flip << FLIP_SHIFT));
}
