//! The memo for keys of one width: each part's successors, as the bits that they flip.

use super::Teacher;
use super::part::{Answer, Part};
use crate::explore::lane::Lane;
use crate::explore::store::{BitJob, BitMover, Codec, move_bits};
use crate::lts::{LabelId, Parts};

/// So many states are looked up in one part after the other.
const BLOCK_STATES: usize = 128;
/// So many successors are copied at once, whether or not there are as many, which saves a branch.
const RUN: usize = 4;
/// Past so many entries and flips, everything is forgotten: a look-up would miss the caches.
const MAX_SIZE: usize = 1 << 18;
/// An answer is where its flips start, and in its low bits how many they are.
const COUNT_BITS: u32 = u8::BITS;
const COUNT_MASK: u32 = (1 << COUNT_BITS) - 1;

pub trait Recall: Send {
    fn expand(&mut self, keys: &[u64], codec: &Codec, teacher: &mut Teacher<'_>, lane: &mut Lane) -> usize;
}

pub struct Steps<const WORDS: usize> {
    parts: Vec<Part<WORDS>>,
    decide_deadlock: bool,
    flips: Flips<WORDS>,
    /// By part, and then by state of the block.
    answers: Vec<[u32; BLOCK_STATES]>,
    /// The answers that have successors, in order, each with its state.
    fertile: Vec<(u32, u32)>,
}

/// The first is unused, so that no answer is 0, and so are the last [`RUN`].
struct Flips<const WORDS: usize> {
    bits: Vec<[u64; WORDS]>,
    labels: Vec<LabelId>,
    answers: usize,
}

impl<const WORDS: usize> Flips<WORDS> {
    fn new() -> Self {
        Self { bits: vec![[0; WORDS]; 1 + RUN], labels: vec![LabelId::TAU; 1 + RUN], answers: 0 }
    }

    fn add(&mut self, key: &[u64; WORDS], successors: &[u64], labels: &[LabelId]) -> Option<Answer> {
        let (start, count) = (self.labels.len() - RUN, u8::try_from(labels.len()).ok()?);
        let answer = Answer::new(u32::try_from(start << COUNT_BITS).ok()? | u32::from(count));
        self.bits.splice(start..start, successors.as_chunks().0.iter().map(|next| flipped(key, next)));
        self.labels.splice(start..start, labels.iter().copied());
        self.answers += 1;
        answer
    }
}

#[inline(always)]
fn flipped<const WORDS: usize>(key: &[u64; WORDS], flips: &[u64; WORDS]) -> [u64; WORDS] {
    std::array::from_fn(|word| key[word] ^ flips[word])
}

impl<const WORDS: usize> Steps<WORDS> {
    pub fn new(parts: &Parts, codec: &Codec) -> Self {
        Self {
            parts: parts.selectors.iter().map(|fields| Part::new(fields, codec)).collect(),
            decide_deadlock: parts.decide_deadlock,
            flips: Flips::new(),
            answers: vec![[0; BLOCK_STATES]; parts.selectors.len()],
            fertile: vec![(0, 0); BLOCK_STATES * parts.selectors.len()],
        }
    }

    /// Fills in the answers for a first part of `keys`, and returns how long that is.
    fn look_up(&mut self, mut keys: &[[u64; WORDS]], codec: &Codec, teacher: &mut Teacher<'_>) -> usize {
        for (index, (part, answers)) in self.parts.iter_mut().zip(&mut self.answers).enumerate() {
            let mut known = part.recall(keys, answers);
            while let Some(key) = keys.get(known) {
                let lesson = teacher.teach(key, index, codec);
                match lesson.and_then(|lesson| Some((lesson, self.flips.add(key, &lesson.keys, &lesson.labels)?))) {
                    Some((lesson, answer)) => part.remember(key, &lesson.footprint, answer),
                    None => keys = &keys[..known],
                }
                known += part.recall(&keys[known..], &mut answers[known..]);
            }
        }
        keys.len()
    }

    /// Adds the ends of the states to `lane`, and returns how many answers are fertile.
    fn tally(&mut self, states: usize, lane: &mut Lane) -> usize {
        let (answers, fertile) = (&self.answers[..], &mut self.fertile[..]);
        let (mut count, mut end) = (0, lane.labels.len() as u32);
        for state in 0..states.min(BLOCK_STATES) {
            let start = end;
            for answer in answers.iter().map(|answers| answers[state]) {
                fertile[count] = (answer, state as u32);
                count += usize::from(answer & COUNT_MASK != 0);
                end += answer & COUNT_MASK;
            }
            if !self.decide_deadlock && end == start {
                break;
            }
            lane.ends.push(end);
        }
        count
    }
}

impl<const WORDS: usize> Recall for Steps<WORDS> {
    fn expand(&mut self, keys: &[u64], codec: &Codec, teacher: &mut Teacher<'_>, lane: &mut Lane) -> usize {
        if self.flips.answers + self.flips.labels.len() > MAX_SIZE {
            self.parts.iter_mut().for_each(Part::forget);
            self.flips = Flips::new();
        }
        let (keys, first) = (keys[..keys.len().min(BLOCK_STATES * WORDS)].as_chunks::<WORDS>().0, lane.ends.len());
        let known = self.look_up(keys, codec, teacher);
        let count = self.tally(known, lane);
        let (start, end) = (lane.labels.len(), lane.start(lane.ends.len()));
        lane.keys.resize((end + RUN) * WORDS, 0);
        lane.labels.resize(end + RUN, LabelId::TAU);
        let (rows, labels) = (&mut lane.keys.as_chunks_mut().0[start..], &mut lane.labels[start..]);
        move_bits(Flip { keys, fertile: &self.fertile[..count], flips: &self.flips, rows, labels });
        lane.keys.truncate(end * WORDS);
        lane.labels.truncate(end);
        lane.ends.len() - first
    }
}

/// Writes out the successors. It moves no bits, but gains from the wide registers of a [`BitJob`].
struct Flip<'a, const WORDS: usize> {
    keys: &'a [[u64; WORDS]],
    fertile: &'a [(u32, u32)],
    flips: &'a Flips<WORDS>,
    rows: &'a mut [[u64; WORDS]],
    labels: &'a mut [LabelId],
}

impl<const WORDS: usize> BitJob for Flip<'_, WORDS> {
    type Output = ();

    #[inline(always)]
    fn run(self, _: impl BitMover) {
        let Self { keys, fertile, flips, rows, labels } = self;
        let (bits, known_labels, labels) = (&flips.bits[..], &flips.labels[..flips.bits.len()], &mut labels[..rows.len()]);
        let mut end = 0;
        for &(answer, state) in fertile {
            let (key, mut from, mut to) = (keys[state as usize], (answer >> COUNT_BITS) as usize, end);
            end += (answer & COUNT_MASK) as usize;
            loop {
                let run: [_; RUN] = bits[from..from + RUN].try_into().expect("the range is so long");
                rows[to..to + RUN].copy_from_slice(&run.map(|bits| flipped(&key, &bits)));
                labels[to..to + RUN].copy_from_slice(&known_labels[from..from + RUN]);
                (from, to) = (from + RUN, to + RUN);
                if to >= end {
                    break;
                }
            }
        }
    }
}
