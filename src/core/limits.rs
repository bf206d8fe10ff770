//! Bounds on time, memory and states, which long loops poll.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::Stop;

/// Reading the resident size is a system call, so it is done at most this often.
const MEMORY_POLL: Duration = Duration::from_millis(2);
/// Allocations below this size are left to the periodic poll.
const SMALL_ALLOCATION: usize = 1 << 20;

/// A pool whose stacks suit the passes that recurse over syntax trees. A stack costs only the pages that it touches.
pub(crate) fn thread_pool(threads: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(256 << 20)
}

/// What a job may spend. Clones share one clock. The default is no limit.
///
/// Work runs on the current `rayon` pool, which decides the number of threads.
#[derive(Clone, Debug)]
pub struct Limits {
    shared: Arc<Shared>,
    max_states: u64,
    max_preparation: u64,
    /// When the innermost attempt must give way.
    attempt_deadline: Option<Instant>,
    gates: Vec<Gate>,
    tally: Option<Arc<AtomicU64>>,
}

/// Tells whether an attempt may go on. It may make the attempt wait first.
#[derive(Clone)]
struct Gate(Arc<dyn Fn() -> bool + Send + Sync>);

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Gate")
    }
}

#[derive(Debug)]
struct Shared {
    start: Instant,
    timeout: Option<Duration>,
    max_memory: Option<usize>,
    interrupted: AtomicBool,
    /// Microseconds after `start`.
    next_memory_poll: AtomicU64,
    visited_states: AtomicU64,
    is_uncounted: AtomicBool,
    peak_memory: AtomicUsize,
    /// The kinds of work that are under way, the outermost first.
    phases: Mutex<Vec<&'static str>>,
    /// The part of the job that was started last.
    part: Mutex<Option<Limits>>,
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl Limits {
    /// `max_memory` bounds the resident size of the whole process, in bytes.
    pub fn new(timeout: Option<Duration>, max_memory: Option<usize>) -> Self {
        let shared = Shared {
            start: Instant::now(),
            timeout,
            max_memory,
            interrupted: AtomicBool::new(false),
            next_memory_poll: AtomicU64::new(0),
            visited_states: AtomicU64::new(0),
            is_uncounted: AtomicBool::new(false),
            peak_memory: AtomicUsize::new(0),
            phases: Mutex::default(),
            part: Mutex::default(),
        };
        Self::of(Arc::new(shared))
    }

    fn of(shared: Arc<Shared>) -> Self {
        let (max_states, max_preparation) = (u64::MAX, u64::MAX);
        Self { shared, max_states, max_preparation, attempt_deadline: None, gates: Vec::new(), tally: None }
    }

    /// The same limits for an attempt in which no search may pass `states` states.
    #[must_use]
    pub fn with_max_states(&self, states: u64) -> Self {
        Self { max_states: self.max_states.min(states), ..self.clone() }
    }

    /// The same limits for an attempt that may try only so many `steps` of the model before its search.
    #[must_use]
    pub(crate) fn with_max_preparation(&self, steps: u64) -> Self {
        Self { max_preparation: steps, ..self.clone() }
    }

    pub(crate) fn max_preparation(&self) -> u64 {
        self.max_preparation
    }

    /// The same limits for an attempt that gives way after `time`.
    #[must_use]
    pub fn with_time_slice(&self, time: Duration) -> Self {
        let deadlines = [self.attempt_deadline, Instant::now().checked_add(time)];
        Self { attempt_deadline: deadlines.into_iter().flatten().min(), ..self.clone() }
    }

    /// The same limits for an attempt whose searches also raise `tally` to the states that they have found.
    #[must_use]
    pub(crate) fn with_tally(&self, tally: Arc<AtomicU64>) -> Self {
        Self { tally: Some(tally), ..self.clone() }
    }

    /// The same limits for an attempt that asks `may_go_on` at each poll, and gives way at its first no.
    #[must_use]
    pub fn with_gate(&self, may_go_on: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        let mut limits = self.clone();
        limits.gates.push(Gate(Arc::new(may_go_on)));
        limits
    }

    /// The same limits, with no bound on the states of a search.
    #[must_use]
    pub fn without_max_states(&self) -> Self {
        Self { max_states: u64::MAX, ..self.clone() }
    }

    /// The user's own limits, without those of any attempt.
    #[must_use]
    pub fn without_budget(&self) -> Self {
        Self::of(self.shared.clone())
    }

    /// Ends every job under these limits with [`Stop::Interrupted`].
    pub fn interrupt(&self) {
        self.shared.interrupted.store(true, Relaxed);
        self.part().iter().for_each(Self::interrupt);
    }

    /// Limits for the next part of a job, with their own clock and figures. An interruption reaches them too.
    pub fn start_part(&self, timeout: Option<Duration>) -> Self {
        let part = Self::new(timeout, self.max_memory());
        *self.shared.part.lock().unwrap_or_else(PoisonError::into_inner) = Some(part.clone());
        part.shared.interrupted.fetch_or(self.shared.interrupted.load(Relaxed), Relaxed);
        part
    }

    /// What [`Self::start_part`] gave last.
    pub fn part(&self) -> Option<Self> {
        self.shared.part.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// The time since these limits were made.
    pub fn elapsed(&self) -> Duration {
        self.shared.start.elapsed()
    }

    /// The time that the job may take in all.
    pub fn timeout(&self) -> Option<Duration> {
        self.shared.timeout
    }

    /// The resident size that the process may have, in bytes.
    pub fn max_memory(&self) -> Option<usize> {
        self.shared.max_memory
    }

    /// How many states one search may find.
    pub fn max_states(&self) -> u64 {
        self.max_states
    }

    /// The largest resident size that a poll has seen, this one included, in bytes.
    pub fn peak_memory(&self) -> usize {
        self.resident().max(self.shared.peak_memory.load(Relaxed))
    }

    /// The most states that one search has reported to [`Self::check_states`].
    pub fn visited_states(&self) -> u64 {
        self.shared.visited_states.load(Relaxed)
    }

    /// How far a job has come: as [`Self::visited_states`], unless that says nothing of it.
    pub fn progress(&self) -> Option<u64> {
        Some(self.visited_states()).filter(|&states| states > 0 && !self.shared.is_uncounted.load(Relaxed))
    }

    /// Says whether the job is in work that has no count of states until it ends.
    pub(crate) fn set_uncounted(&self, is_uncounted: bool) {
        self.shared.is_uncounted.store(is_uncounted, Relaxed);
    }

    /// Reads the clock, so call it once for some thousands of cheap steps.
    pub fn check(&self) -> Result<(), Stop> {
        let shared = &*self.shared;
        let now = Instant::now();
        let elapsed = now - shared.start;
        if shared.interrupted.load(Relaxed) {
            return Err(Stop::Interrupted);
        }
        if shared.timeout.is_some_and(|timeout| elapsed >= timeout) {
            return Err(Stop::Timeout);
        }
        let cancelled = !self.gates.iter().all(|gate| gate.0());
        if cancelled || self.attempt_deadline.is_some_and(|deadline| now >= deadline) {
            return Err(Stop::Budget);
        }
        if elapsed.as_micros() as u64 >= shared.next_memory_poll.load(Relaxed) {
            self.check_memory(0)?;
            shared.next_memory_poll.store((elapsed + MEMORY_POLL).as_micros() as u64, Relaxed);
        }
        Ok(())
    }

    /// As [`Self::check`], for a search that has found `states` states so far.
    pub fn check_states(&self, states: u64) -> Result<(), Stop> {
        self.shared.visited_states.fetch_max(states, Relaxed);
        self.tally.iter().for_each(|tally| _ = tally.fetch_max(states, Relaxed));
        self.check()?;
        if states > self.max_states { Err(Stop::Budget) } else { Ok(()) }
    }

    /// Polls these limits on behalf of a loop that has many cheap steps.
    pub(crate) fn ticker(&self) -> Ticker<'_> {
        Ticker { limits: self, work: 0 }
    }

    /// Fails if `bytes` more would pass the memory limit. Call it before a large allocation.
    pub fn reserve(&self, bytes: usize) -> Result<(), Stop> {
        if bytes < SMALL_ALLOCATION { Ok(()) } else { self.check_memory(bytes) }
    }

    /// Whether more than half of the memory allowed is in use.
    pub(crate) fn is_memory_tight(&self) -> bool {
        self.max_memory().is_some_and(|max| self.resident() > max / 2)
    }

    /// Counts `name`, such as "exploring", among the [`Self::phases`] until the result is dropped.
    #[must_use]
    pub(crate) fn phase(&self, name: &'static str) -> Phase<'_> {
        self.active_phases().push(name);
        Phase { limits: self, name }
    }

    /// The kinds of work that are under way, each once.
    pub fn phases(&self) -> Vec<&'static str> {
        indexmap::IndexSet::<_>::from_iter(self.active_phases().iter().copied()).into_iter().collect()
    }

    fn active_phases(&self) -> MutexGuard<'_, Vec<&'static str>> {
        self.shared.phases.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The resident size of the process, in bytes.
    pub fn resident(&self) -> usize {
        let bytes = memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem);
        self.shared.peak_memory.fetch_max(bytes, Relaxed);
        bytes
    }

    fn check_memory(&self, more: usize) -> Result<(), Stop> {
        match self.shared.max_memory {
            Some(max) if self.resident().saturating_add(more) > max => Err(Stop::Memory),
            _ => Ok(()),
        }
    }
}

pub(crate) struct Phase<'a> {
    limits: &'a Limits,
    name: &'static str,
}

impl Drop for Phase<'_> {
    fn drop(&mut self) {
        let mut phases = self.limits.active_phases();
        if let Some(at) = phases.iter().rposition(|&name| name == self.name) {
            phases.remove(at);
        }
    }
}

/// Counts work, and checks the limits once for each [`Self::PERIOD`] of it. A small job never reads the clock.
pub(crate) struct Ticker<'a> {
    limits: &'a Limits,
    work: usize,
}

impl Ticker<'_> {
    const PERIOD: usize = 1 << 14;

    /// Notes one step that has read about `items` states or edges.
    #[inline]
    pub fn tick(&mut self, items: usize) -> Result<(), Stop> {
        self.work += 1 + items;
        if self.work < Self::PERIOD {
            return Ok(());
        }
        self.work = 0;
        self.limits.check()
    }
}
