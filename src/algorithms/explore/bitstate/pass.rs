//! One breadth-first search with filters in place of the store. The same sizes give the same states the same numbers.

use super::filter::Filter;
use crate::algorithms::explore::Goal;
use crate::algorithms::explore::chunk::{Chunk, Pause};
use crate::algorithms::explore::engine::each;
use crate::algorithms::explore::queue::Queue;
use crate::algorithms::explore::store::{Codec, Probe, hash, owner};
use crate::algorithms::explore::workers::{Keeps, WorkerPool};
use crate::core::lts::{Batch, System};
use crate::{Limits, Stop};

/// The parent of a state is known up to its group of so many consecutive states.
pub const GROUP: u64 = 512;
const CHUNKS_PER_THREAD: u64 = 6;
/// Fewer successors than this are not worth waking another thread for.
const MIN_PARALLEL_SUCCESSORS: u64 = 1 << 10;
/// The random walks that sample the states: the steps of each, and the steps and words of all.
const WALK_STEPS: usize = 5000;
const SAMPLE: (usize, usize) = (40_000, 1 << 24);

#[derive(Clone, Copy)]
pub struct Sizes {
    pub threads: usize,
    pub filter_bytes: usize,
    /// While more states than this wait, successors are dropped. They are not marked, so another path may find them.
    pub max_waiting: u64,
    pub chunk_successors: u64,
}

pub struct Pass<'a> {
    system: &'a dyn System,
    sizes: Sizes,
    pub codec: Codec,
    pub queue: Queue,
    /// Each with the positions that it has found to be new, by chunk.
    filters: Vec<(Filter, Vec<Vec<u32>>)>,
    pool: WorkerPool<'a>,
    chunks: Vec<Chunk>,
    /// States below this number are expanded.
    pub expanded: u64,
    pub transitions: u64,
    successors_per_state: u64,
    /// For each group, the number of the first state that it or a later one has found.
    pub first_children: Vec<u64>,
}

impl<'a> Pass<'a> {
    pub fn new(system: &'a dyn System, codec: Codec, sizes: Sizes) -> Self {
        let filter = |_| (Filter::new(sizes.filter_bytes / sizes.threads), Vec::new());
        let (mut filters, mut queue) = (Vec::from_iter((0..sizes.threads).map(filter)), Queue::new(codec.key_words()));
        let initial = vec![0; codec.key_words()];
        queue.extend(&initial);
        filters[owner(hash(&initial), sizes.threads)].0.insert(
            &initial,
            initial.len(),
            &[Probe::default()],
            &mut Vec::new(),
        );
        let (pool, (chunks, expanded, transitions, first_children)) =
            (WorkerPool::new(system, Keeps::Edges), Default::default());
        let successors_per_state = sizes.chunk_successors;
        Self {
            system,
            sizes,
            codec,
            queue,
            filters,
            pool,
            chunks,
            expanded,
            transitions,
            successors_per_state,
            first_children,
        }
    }

    pub fn is_done(&self) -> bool {
        self.expanded == self.queue.len()
    }

    /// The share of the bits that are set.
    pub fn fill(&self) -> f64 {
        self.filters[0].0.fill()
    }

    /// Expands some more states, which the queue holds until the next round. If that pauses at a goal or a halt, it is at
    /// state [`Self::expanded`].
    pub fn round(&mut self, goal: Option<Goal<'_>>, limits: &Limits) -> Result<Option<Pause>, Stop> {
        limits.check_states(self.expanded)?;
        self.queue.forget_before(self.expanded);
        let (first, waiting, threads) = (self.expanded, self.queue.len() - self.expanded, self.sizes.threads);
        let parallel = threads > 1 && waiting * self.successors_per_state >= MIN_PARALLEL_SUCCESSORS;
        let most = if parallel { threads as u64 * CHUNKS_PER_THREAD } else { 1 };
        let share = (self.sizes.chunk_successors / self.successors_per_state).clamp(1, waiting.div_ceil(most));
        let mut count = waiting.div_ceil(share).min(most) as usize;
        self.chunks.resize_with(self.chunks.len().max(count), Chunk::default);
        for (start, chunk) in (first..).step_by(share as usize).zip(&mut self.chunks[..count]) {
            chunk.assign(start..self.queue.len().min(start + share), threads);
        }
        let pause = loop {
            self.pool.expand(&mut self.chunks[..count], parallel, &self.queue, &self.codec, goal, limits);
            match self.chunks[..count].iter().enumerate().find_map(|(index, chunk)| Some((index, chunk.pause?))) {
                Some((_, Pause::NewBits)) => self.learn_new_bits(count),
                Some((index, pause)) => {
                    count = index + 1;
                    break Some(pause);
                }
                None => break None,
            }
        };
        let (chunks, key_words, has_room) =
            (&mut self.chunks[..count], self.codec.key_words(), waiting <= self.sizes.max_waiting);
        each(&mut Vec::from_iter(self.filters.iter_mut().enumerate()), parallel, |(owner, (filter, fresh))| {
            fresh.resize_with(fresh.len().max(count), Vec::new);
            for (chunk, fresh) in chunks.iter().zip(fresh) {
                filter.insert(&chunk.keys, key_words, if has_room { &chunk.probes[*owner] } else { &[] }, fresh);
            }
            Ok(())
        })?;
        each(&mut Vec::from_iter(chunks.iter_mut().enumerate()), parallel, |(index, chunk)| {
            chunk.gather(self.filters.iter().map(|(_, fresh)| &fresh[*index][..]), key_words);
            Ok(())
        })?;
        let mut successors = 0;
        for chunk in &*chunks {
            for parent in (chunk.states.start.next_multiple_of(GROUP)..chunk.next).step_by(GROUP as usize) {
                let position = chunk.start((parent - chunk.states.start) as usize);
                let is_last = position == chunk.labels.len();
                let earlier =
                    if is_last { chunk.fresh_keys.len() / key_words } else { chunk.rank(position as u32) as usize };
                self.first_children.push(self.queue.len() + earlier as u64);
            }
            self.queue.note_parent(chunk.states.start);
            self.queue.extend(&chunk.fresh_keys);
            (self.expanded, self.transitions) = (chunk.next, self.transitions + chunk.transitions);
            successors += chunk.labels.len() as u64;
        }
        self.successors_per_state = successors.div_ceil((self.expanded - first).max(1)).max(1);
        Ok(pause)
    }

    /// New bits go on top of the keys, so the filters stay valid.
    fn learn_new_bits(&mut self, active_chunks: usize) {
        let old_words = self.codec.key_words();
        self.chunks.iter().for_each(|chunk| self.codec.learn(&chunk.changed));
        if self.codec.key_words() > old_words {
            for chunk in &mut self.chunks[..active_chunks] {
                chunk.assign(chunk.states.clone(), self.sizes.threads);
            }
            self.queue.widen(self.codec.key_words());
        }
    }

    /// Estimates the share of the reachable states that were expanded. It is the lesser of two shares: among the states
    /// that the search is expected to have met, and among those of some random walks.
    pub fn coverage(&self) -> f64 {
        let omitted: f64 = self.filters.iter().map(|(filter, _)| filter.omitted).sum();
        let (system, mut random) = (self.system, fastrand::Rng::with_seed(0));
        let (mut stepper, mut batch, initial) = (system.stepper(), Batch::new(system.width()), system.initial());
        let (mut state, mut key, mut changed) = (initial.clone(), Vec::new(), vec![0; system.width()]);
        let (mut steps, mut words, mut hits) = (0, 0, 0);
        while steps < SAMPLE.0 && words < SAMPLE.1 {
            batch.clear();
            key.clear();
            steps += 1;
            let goes_on =
                stepper.successors(&state, &mut batch).is_ok() && !batch.is_empty() && steps % WALK_STEPS != 0;
            state.copy_from_slice(if goes_on { batch.state(random.usize(..batch.len())) } else { &initial });
            words += batch.words().len();
            let is_marked = self.codec.pack(&state, &mut key, &mut changed)
                && self.filters[owner(hash(&key), self.sizes.threads)].0.contains(&key);
            hits += usize::from(is_marked);
        }
        let error_rate = self.filters[0].0.error_rate().min(0.999);
        let sampled = (hits as f64 / steps as f64 - error_rate) / (1.0 - error_rate);
        sampled.min(self.expanded as f64 / (self.queue.len() as f64 + omitted)).max(0.0)
    }
}
