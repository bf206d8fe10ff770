//! One thread's share of a round: it expands a range of the queue into keys, sorted by their owners.

use std::ops::Range;

use super::Goal;
use super::queue::Queue;
use super::store::{Codec, Probe, hash, owner};
use crate::lts::{Batch, Halt, LabelId, Stepper, System};

/// Successors are packed when they fill this many words, while they are still in the first cache.
const BATCH_WORDS: usize = 1536;
const RECENT_SLOTS: usize = 2048;

/// Why a lane stopped at the first state of what is left of its range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The codec must learn [`Lane::changed`].
    NewBits,
    Goal,
    Halt(Halt),
}

pub struct Lane<'a> {
    stepper: Box<dyn Stepper + 'a>,
    batch: Batch,
    parents: Vec<u64>,
    /// By hash, one more than the latest position with that hash.
    recent: Box<[u32; RECENT_SLOTS]>,
    starts: Vec<u32>,
    /// The states of this round, and the first of them that is not expanded.
    pub states: Range<u64>,
    pub next: u64,
    pub pause: Option<Pause>,
    pub changed: Vec<u64>,
    /// One entry for each successor.
    pub keys: Vec<u64>,
    pub labels: Vec<LabelId>,
    /// For each expanded state, where its successors end.
    pub ends: Vec<u32>,
    /// By owner.
    pub probes: Vec<Vec<Probe>>,
    pub transitions: u64,
    pub deadlocks: u64,
}

impl<'a> Lane<'a> {
    pub fn new(system: &'a dyn System) -> Self {
        Self {
            stepper: system.stepper(),
            batch: Batch::new(system.width()),
            parents: Vec::new(),
            recent: Box::new([0; RECENT_SLOTS]),
            starts: Vec::new(),
            states: 0..0,
            next: 0,
            pause: None,
            changed: vec![0; system.width()],
            keys: Vec::new(),
            labels: Vec::new(),
            ends: Vec::new(),
            probes: Vec::new(),
            transitions: 0,
            deadlocks: 0,
        }
    }

    pub fn assign(&mut self, states: Range<u64>, owners: usize) {
        self.next = states.start;
        self.states = states;
        for &Probe { hash, .. } in self.probes.iter().flatten().take(RECENT_SLOTS / 16) {
            self.recent[hash as usize % RECENT_SLOTS] = 0;
        }
        if self.labels.len() > RECENT_SLOTS / 16 {
            self.recent.fill(0);
        }
        self.keys.clear();
        self.labels.clear();
        self.ends.clear();
        self.probes.resize_with(owners, Vec::new);
        self.probes.iter_mut().for_each(Vec::clear);
        (self.transitions, self.deadlocks) = (0, 0);
    }

    /// Goes on until the range is done or [`Self::pause`] is set.
    pub fn expand(&mut self, queue: &Queue, codec: &Codec, goal: Option<Goal<'_>>) {
        let width = codec.state_words();
        let mut block = 8;
        self.pause = None;
        while self.next < self.states.end && self.pause.is_none() {
            codec.unpack(queue.keys(self.next..self.states.end.min(self.next + block)), &mut self.parents);
            let (first_state, first_successor) = (self.ends.len(), self.labels.len());
            self.batch.clear();
            for state in self.parents.chunks_exact(width) {
                let before = self.batch.len();
                self.pause = match self.stepper.successors(state, &mut self.batch) {
                    Ok(()) => goal.is_some_and(|goal| goal(state, self.batch.len() - before)).then_some(Pause::Goal),
                    Err(halt) => Some(Pause::Halt(halt)),
                };
                if self.pause.is_some() {
                    self.batch.truncate(before);
                    break;
                }
                self.ends.push((first_successor + self.batch.len()) as u32);
            }
            if !codec.pack(self.batch.words(), &mut self.keys, &mut self.changed) {
                self.ends.truncate(first_state);
                self.pause = Some(Pause::NewBits);
                return;
            }
            self.labels.extend_from_slice(self.batch.labels());
            match codec.key_words() {
                1 => self.route(1, first_state, first_successor),
                2 => self.route(2, first_state, first_successor),
                key_words => self.route(key_words, first_state, first_successor),
            }
            let expanded = self.ends.len() - first_state;
            self.next += expanded as u64;
            block = (expanded * BATCH_WORDS.max(32 * width) / (width * self.batch.len().max(expanded).max(1))).max(1)
                as u64;
        }
    }

    /// Hashes the latest successors, gives each to its owner, and counts the distinct transitions.
    #[inline(always)]
    fn route(&mut self, key_words: usize, first_state: usize, first_successor: usize) {
        let owners = self.probes.len();
        // Each successor learns where those of its state start from a running maximum, which needs no branch.
        self.starts.clear();
        self.starts.resize(self.labels.len() - first_successor + 1, 0);
        let mut start = first_successor as u32;
        for &end in &self.ends[first_state..] {
            self.deadlocks += u64::from(start == end);
            self.starts[start as usize - first_successor] = start;
            start = end;
        }
        self.transitions += (self.labels.len() - first_successor) as u64;
        let (mut start, mut checked_until) = (0, 0);
        let (keys, recent) = (self.keys[first_successor * key_words..].chunks_exact(key_words), &mut *self.recent);
        let probes = &mut self.probes[..];
        for ((position, key), &mark) in (first_successor as u32..).zip(keys).zip(&self.starts) {
            let hash = hash(key);
            start = start.max(mark);
            probes[owner(hash, owners)].push(Probe { hash, position });
            let earlier = std::mem::replace(&mut recent[hash as usize % RECENT_SLOTS], position + 1);
            if earlier > start && position >= checked_until {
                checked_until = self.ends[self.ends.partition_point(|&end| end <= position)];
                self.transitions -= repeats(&self.keys, &self.labels, start as usize..checked_until as usize);
            }
        }
    }
}

/// How many of the successors at `positions` repeat another one of them.
fn repeats(keys: &[u64], labels: &[LabelId], positions: Range<usize>) -> u64 {
    let key_words = keys.len() / labels.len();
    let successor =
        |position: usize| (keys[position * key_words], labels[position], &keys[position * key_words..][..key_words]);
    if positions.len() <= 16 {
        let is_repeat = |&later: &usize| (positions.start..later).any(|earlier| successor(earlier) == successor(later));
        return positions.clone().filter(is_repeat).count() as u64;
    }
    let mut sorted: Vec<_> = positions.map(successor).collect();
    sorted.sort_unstable();
    sorted.windows(2).filter(|pair| pair[0] == pair[1]).count() as u64
}
