//! Many short, deep searches, each in another order and with a lossy memory, as in Spin's swarm.
//! They find errors that lie too deep for breadth-first search, and never prove anything.
//!
//! See Holzmann, Joshi and Groce, "Swarm Verification Techniques" (IEEE TSE 2011).

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::Goal;
use super::shorten::shorten;
use crate::core::lts::{Batch, Halt, LabelId, Path, Stepper, System};
use crate::{Limits, Stop};

/// The first searches end after so many states. Each round of orders doubles that, while memory allows.
const FIRST_RUN_STATES: usize = 1 << 11;
const BITS_PER_STATE: usize = 16;
/// For the path of one thread, and as much again for its filter.
const MAX_BYTES: usize = 32 << 20;
/// About the longest time between two polls of the limits.
const POLL: Duration = Duration::from_micros(100);

/// Which unseen successor a search takes next.
#[derive(Clone, Copy)]
enum Order {
    First,
    Last,
    Random,
    /// The first from a point that is fixed for the search, which favours the processes there.
    Rotated,
    /// The one with the fewest successors of its own, which leads toward deadlocks.
    Narrowest,
}

const ORDERS: [Order; 5] = [Order::Random, Order::Last, Order::Narrowest, Order::First, Order::Rotated];

struct DepthFirst<'a> {
    system: &'a dyn System,
    stepper: Box<dyn Stepper + 'a>,
    random: fastrand::Rng,
    /// The number of the search. Threads take turns in the sequence.
    number: usize,
    rotation: usize,
    states_left: usize,
    seen: FixedBitSet,
    /// The current path. Its first row is the initial state.
    path: Batch,
    successors: Batch,
    lookahead: Batch,
    visited: u64,
}

/// Why the last state of a thread's path ends the search: it is a goal, or it halts.
type Ending = Option<Halt>;

impl DepthFirst<'_> {
    fn restart(&mut self, threads: usize, max_bytes: usize) {
        self.number += if self.seen.is_empty() { 0 } else { threads };
        let doublings = (self.number / ORDERS.len()).min(20);
        let bits = ((FIRST_RUN_STATES * BITS_PER_STATE) << doublings).min(1 << (8 * max_bytes).ilog2());
        (self.seen, self.states_left) = (FixedBitSet::with_capacity(bits), bits / BITS_PER_STATE);
        self.rotation = self.random.usize(..1 << 16);
        self.path.clear();
        self.path.push(LabelId::TAU, &self.system.initial());
    }

    /// Each search has its own hash, so it loses other states.
    fn bit(&self, state: &[u64]) -> usize {
        FxBuildHasher.hash_one((self.number, state)) as usize & (self.seen.len() - 1)
    }

    fn choose(&mut self) -> Option<usize> {
        let (count, order) = (self.successors.len(), ORDERS[self.number % ORDERS.len()]);
        let start = match order {
            Order::First | Order::Last => 0,
            Order::Rotated => (self.rotation * count) >> 16,
            Order::Random | Order::Narrowest => self.random.usize(..count.max(1)),
        };
        let mut best = None;
        for turn in 0..count {
            let index = if let Order::Last = order { count - 1 - turn } else { (start + turn) % count };
            if self.seen.contains(self.bit(self.successors.state(index))) {
                continue;
            }
            let Order::Narrowest = order else { return Some(index) };
            self.lookahead.clear();
            let halts = self.stepper.successors(self.successors.state(index), &mut self.lookahead).is_err();
            let breadth = if halts { 0 } else { self.lookahead.len() };
            best = best.filter(|&(least, _)| least <= breadth).or(Some((breadth, index)));
            self.states_left = self.states_left.saturating_sub(1);
        }
        best.map(|(_, index)| index)
    }

    fn search(&mut self, goal: Goal<'_>, threads: usize, limits: &Limits) -> Result<Ending, Stop> {
        let max_bytes = limits.max_memory().map_or(MAX_BYTES, |max| (max / 32 / threads).clamp(1 << 12, MAX_BYTES));
        let max_depth = max_bytes / (16 * self.system.width());
        let (start, first) = (Instant::now(), self.visited);
        let mut next_poll = first;
        loop {
            if self.visited == next_poll {
                limits.check()?;
                // A state with a long `atomic` can take as long as a whole turn.
                let per_poll = u128::from(self.visited - first) * POLL.as_nanos() / start.elapsed().as_nanos().max(1);
                next_poll += per_poll.clamp(1, 64) as u64;
            }
            if self.states_left == 0 || self.path.is_empty() {
                self.restart(threads, max_bytes);
            }
            (self.visited, self.states_left) = (self.visited + 1, self.states_left - 1);
            let depth = self.path.len() - 1;
            self.successors.clear();
            match self.stepper.successors(self.path.state(depth), &mut self.successors) {
                Err(halt) => return Ok(Some(halt)),
                Ok(()) if self.successors.is_empty() && goal(self.path.state(depth)) => return Ok(None),
                Ok(()) => {}
            }
            match self.choose().filter(|_| depth < max_depth) {
                Some(index) => {
                    self.seen.insert(self.bit(self.successors.state(index)));
                    self.path.push(self.successors.labels()[index], self.successors.state(index));
                }
                None => self.path.truncate(depth),
            }
        }
    }
}

pub struct Swarm<'a> {
    system: &'a dyn System,
    goal: Goal<'a>,
    threads: Vec<DepthFirst<'a>>,
}

impl<'a> Swarm<'a> {
    pub fn new(system: &'a dyn System, goal: Goal<'a>) -> Self {
        Self { system, goal, threads: Vec::new() }
    }

    /// How many states were expanded, with repeats.
    pub fn visited(&self) -> u64 {
        self.threads.iter().map(|thread| thread.visited).sum()
    }

    /// Searches on all threads until it has a path to a goal, which it shortens. Only a limit ends it otherwise,
    /// and it can then go on.
    pub fn advance(&mut self, limits: &Limits) -> Result<Path, Stop> {
        let (system, goal, count) = (self.system, self.goal, rayon::current_num_threads());
        let batch = || Batch::new(system.width());
        self.threads.extend((self.threads.len()..count).map(|number| DepthFirst {
            system,
            stepper: system.stepper(),
            random: fastrand::Rng::with_seed(number as u64),
            number,
            rotation: 0,
            states_left: 0,
            seen: FixedBitSet::new(),
            path: batch(),
            successors: batch(),
            lookahead: batch(),
            visited: 0,
        }));
        let has_ended = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
        let seen = std::sync::Arc::clone(&has_ended);
        let shared = limits.with_gate(move || !seen.load(std::sync::atomic::Ordering::Relaxed));
        let search = |thread: &mut DepthFirst<'_>| {
            let ending = thread.search(goal, count, &shared)?;
            has_ended.store(true, std::sync::atomic::Ordering::Relaxed);
            let steps = thread.path.iter().skip(1).map(|(label, state)| (label, state.into())).collect();
            Ok((ending, Path { steps, loop_start: None }))
        };
        let results: Vec<Result<_, Stop>> = self.threads.par_iter_mut().with_max_len(1).map(search).collect();
        let (ending, path) = results.into_iter().min_by_key(Result::is_err).expect("there is a thread")?;
        let short = || shorten(system, path);
        match ending {
            None => Ok(short()),
            Some(halt) => Err(halt.into_stop(|| Ok(short()))),
        }
    }
}
