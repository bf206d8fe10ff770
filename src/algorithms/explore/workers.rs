//! The threads' means of expanding chunks: each has a stepper, and in a long search, a memo.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::Goal;
use super::block::Block;
use super::chunk::{Chunk, Pause};
use super::memo::Memo;
use super::queue::Queue;
use super::router::Router;
use super::sieve::Sieve;
use super::store::Codec;
use crate::Limits;
use crate::core::lts::{Batch, Stepper, System};

/// Successors are packed when they fill this many words, while they are still in the first cache.
const BATCH_WORDS: usize = 1536;
/// A shorter search does not earn back what it costs to set up a memo.
const MIN_MEMO_STATES: u64 = if cfg!(test) { 16 } else { 1 << 14 };

/// What a search needs of its chunks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeps {
    /// Every successor, with its label.
    Edges,
    /// At least the first occurrence of each key. The search must expand its queue in order, and store every key.
    States,
}

pub struct WorkerPool<'a> {
    system: &'a dyn System,
    /// By thread, each made when it is first needed.
    workers: Vec<Mutex<Option<Worker<'a>>>>,
    /// Unknown until the search is long.
    has_parts: Option<bool>,
    keeps: Keeps,
}

impl<'a> WorkerPool<'a> {
    pub fn new(system: &'a dyn System, keeps: Keeps) -> Self {
        let workers = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { system, workers, has_parts: None, keeps }
    }

    /// Goes on with each chunk until its range is done or its [`Chunk::pause`] is set.
    pub fn expand(
        &mut self,
        chunks: &mut [Chunk],
        parallel: bool,
        queue: &Queue,
        codec: &Codec,
        goal: Option<Goal<'_>>,
        limits: &Limits,
    ) {
        if self.has_parts.is_none() && queue.len() >= MIN_MEMO_STATES {
            // What the part steppers share is prepared here, once.
            self.has_parts = Some(Memo::suits(codec) && self.system.part_stepper().is_some());
        }
        let expand = |chunk: &mut Chunk, thread: usize| {
            let mut worker = self.workers[thread % self.workers.len()].lock().unwrap_or_else(PoisonError::into_inner);
            let worker = worker.get_or_insert_with(|| Worker::new(self.system));
            if self.has_parts == Some(true) && worker.memo.is_none() {
                worker.memo = self.system.part_stepper().map(|stepper| Memo::new(stepper, codec.state_words(), limits));
            }
            if chunk.next == chunk.states.start {
                chunk.is_sifted =
                    self.keeps == Keeps::States && worker.memo.as_ref().is_some_and(|memo| memo.serves(codec));
            }
            worker.expand(chunk, queue, codec, goal);
        };
        if parallel {
            chunks
                .par_iter_mut()
                .with_max_len(1)
                .for_each(|chunk| expand(chunk, rayon::current_thread_index().unwrap_or(0)));
        } else {
            chunks.iter_mut().for_each(|chunk| expand(chunk, 0));
        }
    }
}

struct Worker<'a> {
    stepping: Stepping<'a>,
    memo: Option<Memo<'a>>,
    /// Made when it is first needed.
    sieve: Option<Sieve>,
    router: Router,
}

impl<'a> Worker<'a> {
    fn new(system: &'a dyn System) -> Self {
        let (stepper, batch) = (system.stepper(), Batch::new(system.width()));
        let stepping = Stepping { stepper, batch, parents: Vec::new(), states: 8 };
        Self { stepping, memo: None, sieve: None, router: Router::default() }
    }

    fn expand(&mut self, chunk: &mut Chunk, queue: &Queue, codec: &Codec, goal: Option<Goal<'_>>) {
        chunk.pause = None;
        while chunk.next < chunk.states.end && chunk.pause.is_none() {
            let (keys, before) = (queue.keys(chunk.next..chunk.states.end), chunk.next);
            let some = |states: usize| &keys[..keys.len().min(states * codec.key_words())];
            match self.memo.as_mut().and_then(|memo| memo.expand(keys, before, codec)) {
                Some(Block { ends: [], .. }) => self.step(some(1), chunk, codec, goal),
                Some(mut block) => {
                    if cfg!(debug_assertions) {
                        self.stepping.check_first(block, codec);
                    }
                    if let Some(index) = goal.and_then(|goal| self.stepping.first_goal(goal, block, codec)) {
                        block.truncate(index);
                        chunk.pause = Some(Pause::Goal);
                    }
                    if chunk.is_sifted {
                        self.sieve.get_or_insert_with(Sieve::new).sift(block, codec, chunk);
                    } else {
                        let first = chunk.ends.len();
                        chunk.extend(block);
                        self.router.route(chunk, first, codec.key_words());
                    }
                }
                None => {
                    self.step(some(self.stepping.states), chunk, codec, goal);
                    self.memo.iter_mut().for_each(|memo| memo.rest((chunk.next - before) as usize));
                }
            }
        }
    }

    fn step(&mut self, keys: &[u64], chunk: &mut Chunk, codec: &Codec, goal: Option<Goal<'_>>) {
        let first = chunk.ends.len();
        self.stepping.step(keys, chunk, codec, goal);
        match chunk.is_sifted {
            true => chunk.keep_only_keys(codec.key_words()),
            false => self.router.route(chunk, first, codec.key_words()),
        }
    }
}

/// Unpacks keys, steps their states, and packs the successors.
struct Stepping<'a> {
    stepper: Box<dyn Stepper + 'a>,
    batch: Batch,
    parents: Vec<u64>,
    /// So many states fill the batch, going by the last ones.
    states: usize,
}

impl Stepping<'_> {
    /// Checks that the stepper gives the first state of `block` the successors that it has there.
    fn check_first(&mut self, mut block: Block<'_>, codec: &Codec) {
        codec.unpack(&block.parents[..codec.key_words()], &mut self.parents);
        self.batch.clear();
        self.stepper.successors(&self.parents, &mut self.batch).expect("the memo covers no state that halts");
        let (mut keys, mut recalled) = (Vec::new(), Chunk::default());
        assert!(codec.pack(self.batch.words(), &mut keys, &mut vec![0; codec.state_words()]));
        block.truncate(1);
        recalled.extend(block);
        assert_eq!((recalled.keys, &recalled.labels[..]), (keys, self.batch.labels()), "the memo is wrong");
    }

    fn first_goal(&mut self, goal: Goal<'_>, block: Block<'_>, codec: &Codec) -> Option<usize> {
        (0..block.ends.len()).zip(block.parents.chunks_exact(codec.key_words())).position(|(index, key)| {
            block.ends[index] as usize == block.start(index) && {
                codec.unpack(key, &mut self.parents);
                goal(&self.parents)
            }
        })
    }

    fn step(&mut self, keys: &[u64], chunk: &mut Chunk, codec: &Codec, goal: Option<Goal<'_>>) {
        let (width, first_state, first_successor) = (codec.state_words(), chunk.ends.len(), chunk.labels.len());
        codec.unpack(keys, &mut self.parents);
        self.batch.clear();
        for state in self.parents.chunks_exact(width) {
            let before = self.batch.len();
            chunk.pause = match self.stepper.successors(state, &mut self.batch) {
                Ok(()) => goal.is_some_and(|goal| self.batch.len() == before && goal(state)).then_some(Pause::Goal),
                Err(halt) => Some(Pause::Halt(halt)),
            };
            if chunk.pause.is_some() {
                self.batch.truncate(before);
                break;
            }
            chunk.ends.push((first_successor + self.batch.len()) as u32);
        }
        let expanded = chunk.ends.len() - first_state;
        self.states = (expanded * BATCH_WORDS.max(32 * width) / (width * self.batch.len().max(expanded).max(1))).max(1);
        chunk.changed.resize(width, 0);
        if codec.pack(self.batch.words(), &mut chunk.keys, &mut chunk.changed) {
            chunk.labels.extend_from_slice(self.batch.labels());
        } else {
            chunk.ends.truncate(first_state);
            chunk.pause = Some(Pause::NewBits);
        }
    }
}
