//! Parallel breadth-first search, in rounds.
//!
//! In a round, chunks expand consecutive ranges of the queue; then each shard looks up the successors
//! that it owns; then the new ones join the queue in the order in which they were generated. So states
//! get the numbers that one thread would give them, and no memory is written by two threads.

use rayon::prelude::*;

use super::chunk::{Chunk, Pause};
use super::queue::Queue;
use super::sample::changing_bits;
use super::store::{Codec, Findings, Probe, Shard, hash, owner};
use super::workers::{Keeps, WorkerPool};
use super::{Counts, Goal};
use crate::core::lts::{State, StateId, System};
use crate::{Limits, Stop};

/// A chunk's keys should fit the second cache several times over.
const CHUNK_WORDS: u64 = 12 << 10;
const CHUNKS_PER_THREAD: usize = 6;
/// Less work than this is not worth waking another thread for.
const MIN_PARALLEL_WORDS: u64 = 1 << 10;
/// Until this many states, one shard holds them all, and no random walk samples the bits of later states.
const MIN_SHARDED_STATES: u64 = 1 << 11;
/// Building the store anew costs time and memory, so a larger one is not tidied.
const MAX_TIDIED_STATES: u64 = 1 << 19;

/// A shard, and what it found in the last round.
pub struct Owner {
    shard: Shard,
    /// By chunk.
    pub findings: Vec<Findings>,
    /// From the shard's numbers to the search's, if states are numbered.
    pub ids: Vec<StateId>,
}

pub struct Engine<'a> {
    pub system: &'a dyn System,
    pub codec: Codec,
    pub queue: Queue,
    pub owners: Vec<Owner>,
    pool: WorkerPool<'a>,
    chunks: Vec<Chunk>,
    active_chunks: usize,
    numbered: bool,
    /// States below this number are expanded.
    pub expanded: u64,
    transitions: u64,
    deadlocks: u64,
    /// Words of keys that a state gave in the last round.
    words_per_state: u64,
    /// Operations that an untidy codec has cost since it was last tidied.
    wasted: u64,
    has_sampled: bool,
}

impl<'a> Engine<'a> {
    /// A `numbered` search can tell the number of each successor, for four more bytes a state.
    pub fn new(system: &'a dyn System, numbered: bool) -> Self {
        let mut queue = Queue::new(1);
        queue.extend(&[0]);
        Self {
            system,
            codec: Codec::new(system.initial()),
            queue,
            owners: Vec::new(),
            pool: WorkerPool::new(system, if numbered { Keeps::Edges } else { Keeps::States }),
            chunks: Vec::new(),
            active_chunks: 0,
            numbered,
            expanded: 0,
            transitions: 0,
            deadlocks: 0,
            words_per_state: CHUNK_WORDS,
            wasted: 0,
            has_sampled: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.expanded == self.queue.len()
    }

    pub fn counts(&self) -> Counts {
        Counts { states: self.queue.len(), transitions: self.transitions, deadlocks: self.deadlocks }
    }

    /// The chunks of the last round, in order.
    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks[..self.active_chunks]
    }

    /// The queue must still hold the state.
    pub fn state(&self, number: u64) -> State {
        self.queue.state(number, &self.codec)
    }

    /// Expands some more states. If that pauses at a goal or a halt, it is at state [`Self::expanded`].
    /// After [`Stop::Budget`] the search can go on.
    pub fn round(&mut self, goal: Option<Goal<'_>>, limits: &Limits) -> Result<Option<Pause>, Stop> {
        let _phase = limits.phase("exploring");
        limits.check_states(self.queue.len())?;
        self.maintain(limits)?;
        let parallel = self.assign_chunks();
        let pause = loop {
            let chunks = &mut self.chunks[..self.active_chunks];
            self.pool.expand(chunks, parallel, &self.queue, &self.codec, goal, limits);
            match chunks.iter().enumerate().find_map(|(index, chunk)| Some((index, chunk.pause?))) {
                Some((_, Pause::NewBits)) => self.learn_new_bits(limits)?,
                Some((index, pause)) => {
                    self.active_chunks = index + 1;
                    break Some(pause);
                }
                None => break None,
            }
        };
        let chunks = &self.chunks[..self.active_chunks];
        let inputs: Vec<_> = chunks.iter().map(|chunk| (&chunk.keys, &chunk.probes)).collect();
        each(&mut self.owners.iter_mut().enumerate().collect::<Vec<_>>(), parallel, |(index, owner)| {
            if owner.findings.len() < inputs.len() {
                owner.findings.resize_with(inputs.len(), Findings::default);
            }
            let mut work = inputs.iter().zip(&mut owner.findings);
            work.try_for_each(|((keys, probes), found)| owner.shard.insert(keys, &probes[*index], found, limits))
        })?;
        self.enqueue_fresh(parallel)?;
        Ok(pause)
    }

    /// Returns whether the round is worth running in parallel.
    fn assign_chunks(&mut self) -> bool {
        let waiting = self.queue.len() - self.expanded;
        let work = waiting * (self.words_per_state + self.codec.state_words() as u64 / 4);
        let threads = self.owners.len();
        let parallel = threads > 1 && work >= MIN_PARALLEL_WORDS;
        let most = if parallel { threads * CHUNKS_PER_THREAD } else { 1 } as u64;
        let share = (CHUNK_WORDS / self.words_per_state).clamp(1, waiting.div_ceil(most));
        self.active_chunks = waiting.div_ceil(share).min(most) as usize;
        while self.chunks.len() < self.active_chunks {
            self.chunks.push(Chunk::default());
        }
        for (index, chunk) in (0..).zip(&mut self.chunks[..self.active_chunks]) {
            let start = self.expanded + index * share;
            chunk.assign(start..self.queue.len().min(start + share), threads);
        }
        parallel
    }

    fn enqueue_fresh(&mut self, parallel: bool) -> Result<(), Stop> {
        let (key_words, first, chunks) =
            (self.codec.key_words(), self.expanded, &mut self.chunks[..self.active_chunks]);
        let findings: Vec<_> = self.owners.iter().map(|owner| &owner.findings).collect();
        each(&mut chunks.iter_mut().enumerate().collect::<Vec<_>>(), parallel, |(index, chunk)| {
            chunk.gather(findings.iter().map(|findings| &findings[*index].fresh[..]), key_words);
            Ok(())
        })?;
        if self.numbered {
            let fresh = |chunk: &Chunk| (chunk.fresh_keys.len() / key_words) as u64;
            StateId::try_from(self.queue.len() + chunks.iter().map(fresh).sum::<u64>() + 1)
                .map_err(|_| Stop::Capacity(crate::Capacity::LtsSize))?;
            each(&mut self.owners, parallel, |owner| {
                let mut first = self.queue.len() as StateId;
                for (chunk, found) in chunks.iter().zip(&owner.findings) {
                    owner.ids.extend(found.fresh.iter().map(|&position| first + chunk.rank(position)));
                    first += fresh(chunk) as StateId;
                }
                Ok(())
            })?;
        }
        let mut successors = 0;
        for chunk in &*chunks {
            self.queue.note_parent(chunk.states.start);
            self.queue.extend(&chunk.fresh_keys);
            self.expanded = chunk.next;
            self.transitions += chunk.transitions;
            self.deadlocks += chunk.deadlocks;
            successors += chunk.successors;
        }
        self.words_per_state = (successors * key_words as u64).div_ceil((self.expanded - first).max(1)).max(1);
        self.wasted += (successors + 2 * (self.expanded - first)) * self.codec.spare_segments() as u64;
        Ok(())
    }

    fn learn_new_bits(&mut self, limits: &Limits) -> Result<(), Stop> {
        let old = self.codec.clone();
        self.chunks.iter().for_each(|chunk| self.codec.learn(&chunk.changed));
        let codec = &self.codec;
        if codec.key_words() > old.key_words() {
            for chunk in &mut self.chunks[..self.active_chunks] {
                chunk.assign(chunk.states.clone(), self.owners.len());
            }
            if !self.owners[0].shard.can_widen(codec) {
                self.codec = codec.tidied();
                return self.rebuild(&old, self.owners.len(), limits);
            }
            self.queue.widen(codec.key_words());
        }
        each(&mut self.owners, self.queue.len() > 16 * MIN_SHARDED_STATES, |owner| owner.shard.widen(codec, limits))
    }

    /// Spreads the store over the threads once it is large enough, and tidies the codec once its
    /// disorder has cost a good part of what tidying does.
    fn maintain(&mut self, limits: &Limits) -> Result<(), Stop> {
        if self.owners.is_empty() {
            self.owners = self.new_owners(1, limits)?;
            return self.insert_known(&[0], &[0], limits);
        }
        let states = self.queue.len();
        let owners = if states < MIN_SHARDED_STATES { 1 } else { rayon::current_num_threads() };
        let tidying_cost = (states + 1000) * (40 + self.codec.segment_count() as u64 / 2);
        let is_sampling = !self.has_sampled && states >= MIN_SHARDED_STATES;
        if is_sampling || owners > self.owners.len() || (self.wasted > tidying_cost && states <= MAX_TIDIED_STATES) {
            let old = self.codec.clone();
            if is_sampling {
                self.has_sampled = true;
                self.codec.learn(&changing_bits(self.system, &self.state(self.expanded)));
            }
            self.codec = self.codec.tidied();
            self.rebuild(&old, owners, limits)?;
        }
        Ok(())
    }

    fn new_owners(&self, count: usize, limits: &Limits) -> Result<Vec<Owner>, Stop> {
        let shard = |_| Shard::new(&self.codec, self.numbered, limits);
        (0..count).map(shard).map(|shard| Ok(Owner { shard: shard?, findings: Vec::new(), ids: Vec::new() })).collect()
    }

    /// Moves every key from the codec `old` to the current one.
    fn rebuild(&mut self, old: &Codec, owners: usize, limits: &Limits) -> Result<(), Stop> {
        self.wasted = 0;
        self.queue.rewrite(self.codec.key_words(), |keys| self.codec.translate(old, keys));
        let new_owners = self.new_owners(owners, limits)?;
        for Owner { shard, ids, .. } in std::mem::replace(&mut self.owners, new_owners) {
            shard.drain(&mut |keys, numbers| {
                let ids: Vec<_> = numbers.iter().filter_map(|&number| ids.get(number as usize).copied()).collect();
                self.insert_known(&self.codec.translate(old, keys), &ids, limits)
            })?;
        }
        Ok(())
    }

    /// Stores distinct keys that are in the queue already, or were.
    fn insert_known(&mut self, keys: &[u64], ids: &[StateId], limits: &Limits) -> Result<(), Stop> {
        let mut probes = vec![Vec::new(); self.owners.len()];
        for (position, hash) in (0..).zip(keys.chunks(self.codec.key_words()).map(hash)) {
            probes[owner(hash, self.owners.len())].push(Probe { hash, position });
        }
        for (owner, probes) in self.owners.iter_mut().zip(probes) {
            owner.shard.insert(keys, &probes, &mut Findings::default(), limits)?;
            if self.numbered {
                owner.ids.extend(probes.iter().map(|probe| ids[probe.position as usize]));
                debug_assert_eq!(owner.ids.len(), owner.shard.len());
            }
        }
        Ok(())
    }
}

/// Does `work` on each item, on all threads if `parallel`.
pub fn each<T: Send>(
    items: &mut [T],
    parallel: bool,
    work: impl Fn(&mut T) -> Result<(), Stop> + Sync,
) -> Result<(), Stop> {
    if parallel {
        items.par_iter_mut().with_max_len(1).try_for_each(&work)
    } else {
        items.iter_mut().try_for_each(work)
    }
}
