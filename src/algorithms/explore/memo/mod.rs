//! Remembers what each part of a system does to a key, so that most states are never unpacked or stepped.
//!
//! A process sees little of the state, so it meets the same situation in many states. Where that is not so, the
//! memo spends a few hundredths of the search's time on finding out.

mod part;
mod steps;
#[cfg(test)]
pub mod tests;

use super::block::Block;
use super::store::{Codec, MAX_KEY_WORDS};
use crate::Limits;
use crate::core::lts::{Batch, Contribution, LabelId, Mask, PartStepper};
use steps::{Recall, Steps};

/// More parts than this take longer to look up than to step.
const MAX_PARTS: usize = 256;
const MAX_BYTES: usize = 32 << 20;
/// The memos of all threads take at most one part in so many of the memory allowed.
const MEMORY_SHARE: usize = 16;
/// Credit is counted so that a state that is stepped in the plain way earns 1.
const RECALLED_CREDIT: i64 = 16;
const MISS_COST: i64 = 3 * RECALLED_CREDIT;
const FIRST_CREDIT: i64 = 4096 * MISS_COST;
const MAX_CREDIT: i64 = 8 * FIRST_CREDIT;
/// The memo sleeps when its credit is spent, and for at least so many states.
const NAP_STATES: i64 = 1 << 12;

pub struct Memo<'a> {
    filler: Filler<'a>,
    selectors: Vec<Vec<Mask>>,
    /// For the keys of this edition of the codec, unless they are too wide.
    steps: Option<Box<dyn Recall>>,
    edition: Option<u64>,
    max_bytes: usize,
    credit: i64,
}

impl<'a> Memo<'a> {
    pub fn new(stepper: Box<dyn PartStepper + 'a>, width: usize, limits: &Limits) -> Self {
        let share = |max: usize| max / MEMORY_SHARE / rayon::current_num_threads();
        let max_bytes = limits.max_memory().map_or(MAX_BYTES, share).min(MAX_BYTES);
        let (state, footprint, fill) = Default::default();
        let selectors = stepper.selectors();
        let filler = Filler { stepper, state, batch: Batch::new(width), footprint, fill, fills: 0 };
        Self { filler, selectors, steps: None, edition: None, max_bytes, credit: FIRST_CREDIT }
    }

    /// Keys only grow, so a codec that does not suit never will.
    pub fn suits(codec: &Codec) -> bool {
        codec.key_words() <= MAX_KEY_WORDS
    }

    /// Whether it is likely to expand the next states.
    pub fn serves(&self, codec: &Codec) -> bool {
        self.credit >= 0 && Self::suits(codec) && self.selectors.len() <= MAX_PARTS
    }

    /// Notes that so many states were stepped while it slept.
    pub fn rest(&mut self, states: usize) {
        self.credit += states as i64;
    }

    /// The successors of a first part of the states `keys`, before which the search has `expanded` so many.
    /// If the block is empty, the first one needs the stepper. If `None`, the memo sleeps.
    pub fn expand(&mut self, keys: &[u64], expanded: u64, codec: &Codec) -> Option<Block<'_>> {
        if self.credit < 0 {
            return None;
        }
        if self.edition.replace(codec.edition()) != Some(codec.edition()) {
            self.steps = steps_for(&self.selectors, codec, self.max_bytes);
        }
        let block = self.steps.as_mut()?.expand(keys, expanded, codec, &mut self.filler);
        let expanded = block.ends.len();
        let misses = std::mem::take(&mut self.filler.fills) + i64::from(expanded == 0);
        self.credit = MAX_CREDIT.min(self.credit + expanded as i64 * RECALLED_CREDIT - misses * MISS_COST);
        if self.credit < 0 {
            self.credit -= NAP_STATES;
        }
        Some(block)
    }
}

fn steps_for(selectors: &[Vec<Mask>], codec: &Codec, max_bytes: usize) -> Option<Box<dyn Recall>> {
    Some(match codec.key_words() {
        _ if selectors.len() > MAX_PARTS => return None,
        1 => Box::new(Steps::<1>::new(selectors, codec, max_bytes)),
        2 => Box::new(Steps::<2>::new(selectors, codec, max_bytes)),
        3 => Box::new(Steps::<3>::new(selectors, codec, max_bytes)),
        MAX_KEY_WORDS => Box::new(Steps::<MAX_KEY_WORDS>::new(selectors, codec, max_bytes)),
        _ => return None,
    })
}

/// What one part does in one state, in terms of keys.
#[derive(Default)]
struct Fill {
    footprint: Vec<u64>,
    keys: Vec<u64>,
    labels: Vec<LabelId>,
}

/// Steps a part that the memo has not seen in such a state.
struct Filler<'a> {
    stepper: Box<dyn PartStepper + 'a>,
    state: Vec<u64>,
    batch: Batch,
    footprint: Vec<u64>,
    fill: Fill,
    fills: i64,
}

impl Filler<'_> {
    /// `None` if the state must be stepped in the plain way.
    fn step(&mut self, key: &[u64], part: usize, codec: &Codec) -> Option<(&Fill, Contribution)> {
        self.fills += 1;
        codec.unpack(key, &mut self.state);
        self.batch.clear();
        self.footprint.clear();
        self.footprint.resize(self.state.len(), 0);
        let share = self.stepper.step_part(&self.state, part, &mut self.batch, &mut self.footprint)?;
        // A bit that the key does not hold is the same in every state that has a key.
        codec.pack_mask(&self.footprint, &mut self.fill.footprint);
        self.fill.keys.clear();
        codec.pack(self.batch.words(), &mut self.fill.keys, &mut self.footprint).then_some(())?;
        self.batch.labels().clone_into(&mut self.fill.labels);
        Some((&self.fill, share))
    }
}
