//! Breadth-first search across the ranks, in rounds.
//!
//! In a round, each rank expands some of its states and sends the key of each successor to its owner. No rank starts
//! on a level until all have finished the one before. All ranks have one codec, since they learn new bits only
//! between rounds, and in the order of the ranks. Labels never leave their rank.
//!
//! States are shared out by their hashes, as in Stern and Dill, "Parallelizing the Murφ Verifier" (CAV 1997).

use std::collections::VecDeque;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Cluster;
use super::graph::{Recorder, edge_tag};
use super::message::Message;
use super::share::{OwnedStates, for_width, rank_of};
use crate::algorithms::explore::chunk::{Chunk, Pause};
use crate::algorithms::explore::sample::changing_bits;
use crate::algorithms::explore::store::Codec;
use crate::algorithms::explore::workers::{Keeps, WorkerPool};
use crate::algorithms::explore::{Counts, Goal};
use crate::core::digest;
use crate::core::lts::{State, System};
use crate::{Limits, Stop};

/// A chunk with less than this part of a thread's round is not worth waking another thread for.
const LEAST_SHARE: u64 = 64;

/// What a rank tells all the others in a round.
#[derive(Serialize, Deserialize)]
struct Status {
    /// Its states before the round, and its transitions and deadlocks after it.
    counts: [u64; 3],
    /// Whether it has more of this level to expand.
    in_level: bool,
    /// Whether it has no state to expand, and sends none.
    idle: bool,
    news: Option<News>,
}

/// Why a rank has paused.
#[derive(Serialize, Deserialize)]
enum News {
    Bits(Vec<u64>),
    Goal(Sighting),
    Halt(Sighting),
}

/// A state, and the round that stored it if its owner still knows that.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sighting {
    pub state: State,
    pub round: Option<u64>,
}

/// How a round has ended, which is the same on every rank.
pub enum Progress {
    Going,
    Done,
    /// The state is not expanded, and the search can go on with it.
    Goal(Sighting),
    Halt(Sighting),
}

/// How far one rank's queue was expanded and filled when a round began.
#[derive(Clone, Copy)]
pub struct Mark {
    pub expanded: u64,
    pub stored: u64,
}

pub struct Engine<'a> {
    pub cluster: &'a Cluster,
    pub system: &'a dyn System,
    pub codec: Codec,
    pub share: OwnedStates,
    /// Present if the transitions are kept.
    pub recorder: Option<Recorder>,
    /// What all ranks together have found.
    pub counts: Counts,
    /// States below this number are expanded.
    pub expanded: u64,
    /// One for each of the latest rounds, from [`Self::first_round`] on.
    pub marks: VecDeque<Mark>,
    pub first_round: u64,
    /// The codec is tidied at most once.
    pub may_tidy: bool,
    pool: WorkerPool<'a>,
    chunks: Vec<Chunk>,
    level_end: u64,
    transitions: u64,
    deadlocks: u64,
    words_per_state: u64,
}

impl<'a> Engine<'a> {
    pub fn new(cluster: &'a Cluster, system: &'a dyn System, records: bool, limits: &Limits) -> Result<Self, Stop> {
        let (initial, mut codec) = (system.initial(), Codec::new(system.initial()));
        let bits = changing_bits(system, &initial);
        // Two builds of one version may still lay out states differently.
        let layouts = cluster.gather(&digest((&initial, &bits)), limits)?;
        if let Some(rank) = layouts.iter().position(|&layout| layout != layouts[0]) {
            return Err(Stop::Cluster(format!("rank {rank} and rank 0 build different states from the model")));
        }
        codec.learn(&bits);
        Self::with_codec(cluster, system, codec, records, limits)
    }

    pub fn with_codec(
        cluster: &'a Cluster,
        system: &'a dyn System,
        codec: Codec,
        records: bool,
        limits: &Limits,
    ) -> Result<Self, Stop> {
        let mut share = OwnedStates::new(&codec, records, limits)?;
        if cluster.rank() == 0 {
            let initial = Message { words: vec![0; codec.key_words()], ..Message::default() };
            share.insert(&[initial], codec.key_words(), limits)?;
        }
        Ok(Self {
            cluster,
            system,
            codec,
            level_end: share.queue.len(),
            share,
            recorder: records.then(Recorder::new),
            counts: Counts::default(),
            expanded: 0,
            marks: VecDeque::new(),
            first_round: 0,
            may_tidy: true,
            pool: WorkerPool::new(system, if records { Keeps::Edges } else { Keeps::States }),
            chunks: Vec::new(),
            transitions: 0,
            deadlocks: 0,
            words_per_state: cluster.round_words as u64,
        })
    }

    /// The queue must still hold the state.
    pub fn state(&self, number: u64) -> State {
        self.share.queue.state(number, &self.codec)
    }

    pub fn round(&mut self, goal: Option<Goal<'_>>, limits: &Limits) -> Result<Progress, Stop> {
        let _phase = limits.phase("exploring");
        limits.check_states(self.counts.states)?;
        let mark = Mark { expanded: self.expanded, stored: self.share.queue.len() };
        self.marks.push_back(mark);
        let (routed, mut outbox, mut words) = (self.expand(goal, limits), self.cluster.outbox(), 0);
        let mut news = None;
        for (chunk, messages) in self.chunks.iter().zip(routed) {
            let add_rows = |recorder: &mut Recorder| recorder.add_rows(chunk.labels.iter().copied(), &chunk.ends);
            let first_edge = self.recorder.as_mut().map_or(Ok(0), add_rows)?;
            for (message, mut part) in outbox.messages.iter_mut().zip(messages) {
                part.numbers.iter_mut().for_each(|tag| *tag += first_edge);
                message.append(part);
            }
            words += chunk.successors * self.codec.key_words() as u64;
            self.expanded = chunk.next;
            self.transitions += chunk.transitions;
            self.deadlocks += chunk.deadlocks;
            news = chunk.pause.map(|pause| match pause {
                Pause::NewBits => News::Bits(chunk.changed.clone()),
                Pause::Goal => News::Goal(self.sighting(chunk.next)),
                Pause::Halt(_) => News::Halt(self.sighting(chunk.next)),
            });
        }
        if self.expanded > mark.expanded {
            self.words_per_state = words.div_ceil(self.expanded - mark.expanded).max(1);
        }
        let status = Status {
            counts: [mark.stored, self.transitions, self.deadlocks],
            in_level: self.expanded < self.level_end,
            idle: self.expanded == mark.stored && words == 0,
            news,
        };
        let (statuses, messages) = self.cluster.exchange(&status, outbox, limits)?;
        self.share.queue.note_parent(mark.expanded);
        self.share.insert(&messages, self.codec.key_words(), limits)?;
        if let Some(recorder) = &mut self.recorder {
            self.share
                .for_each_arrival(|rank, at, state| recorder.add_arrival(rank, messages[rank].numbers[at], state));
        }
        self.conclude(statuses, limits)
    }

    /// Fills chunks from the queue. For each up to the first that has paused, returns a message for each rank.
    fn expand(&mut self, goal: Option<Goal<'_>>, limits: &Limits) -> Vec<Vec<Message>> {
        let (threads, round_words) = (rayon::current_num_threads() as u64, self.cluster.round_words as u64);
        let states = (self.level_end - self.expanded).min((threads * round_words).div_ceil(self.words_per_state));
        // A long chunk finds more keys that it need not send twice, and several short ones keep all threads busy.
        let worthwhile = states * self.words_per_state / (round_words / LEAST_SHARE).max(1);
        let each_chunk = states.div_ceil(worthwhile.clamp(1, if threads == 1 { 1 } else { 2 * threads })).max(1);
        let count = states.div_ceil(each_chunk) as usize;
        self.chunks.resize_with(self.chunks.len().max(count), Chunk::default);
        let chunks = &mut self.chunks[..count];
        for (first, chunk) in (0..).step_by(each_chunk as usize).zip(&mut *chunks) {
            chunk.assign(self.expanded + first..self.expanded + states.min(first + each_chunk), 1);
        }
        self.pool.expand(chunks, count > 1, &self.share.queue, &self.codec, goal, limits);
        let used = chunks.iter().position(|chunk| chunk.pause.is_some()).map_or(count, |paused| paused + 1);
        let (key_words, records, ranks) = (self.codec.key_words(), self.recorder.is_some(), self.cluster.size());
        let routed =
            chunks[..used].par_iter().map(|chunk| for_width!(key_words, |words| route(chunk, words, records, ranks)));
        routed.collect()
    }

    /// Draws from the ranks' statuses the conclusions that every rank draws.
    fn conclude(&mut self, statuses: Vec<Status>, limits: &Limits) -> Result<Progress, Stop> {
        let [states, transitions, deadlocks] = [0, 1, 2].map(|at| statuses.iter().map(|each| each.counts[at]).sum());
        self.counts = Counts { states, transitions, deadlocks };
        if statuses.iter().all(|status| status.idle) {
            return Ok(Progress::Done);
        }
        if statuses.iter().all(|status| !status.in_level) {
            self.level_end = self.share.queue.len();
        }
        let (mut progress, edition) = (Progress::Going, self.codec.edition());
        for news in statuses.into_iter().filter_map(|status| status.news) {
            match (news, &progress) {
                (News::Bits(bits), _) => self.codec.learn(&bits),
                (News::Halt(at), Progress::Going | Progress::Goal(_)) => progress = Progress::Halt(at),
                (News::Goal(at), Progress::Going) => progress = Progress::Goal(at),
                _ => {}
            }
        }
        // Another layout gives the states other owners. That is rare or early, so the search just starts again.
        let tidies = states >= self.cluster.round_words as u64 / 4 && std::mem::take(&mut self.may_tidy);
        if !self.share.can_widen(&self.codec) || tidies && self.codec.spare_segments() > 0 {
            let fresh =
                Self::with_codec(self.cluster, self.system, self.codec.tidied(), self.recorder.is_some(), limits)?;
            *self = Self { may_tidy: self.may_tidy, ..fresh };
            return Ok(Progress::Going);
        }
        if self.codec.edition() != edition {
            self.share.widen(&self.codec, limits)?;
        }
        Ok(progress)
    }
}

/// Sorts the chunk's successors by their owners. A key that it has twice is sent once, unless each edge is recorded.
#[inline(always)]
fn route(chunk: &Chunk, key_words: usize, records: bool, ranks: usize) -> Vec<Message> {
    let expected = if records { chunk.labels.len() } else { chunk.probes[0].len() } * key_words / ranks;
    let message = |_| Message { words: Vec::with_capacity(expected + expected / 8), numbers: Vec::new() };
    let mut messages = Vec::from_iter((0..ranks).map(message));
    let key = |position: u32| &chunk.keys[position as usize * key_words..][..key_words];
    if records {
        for (position, &label) in (0..).zip(&chunk.labels) {
            let message = &mut messages[rank_of(key(position), ranks)];
            message.words.extend_from_slice(key(position));
            message.numbers.push(edge_tag(position, label));
        }
    } else {
        for key in chunk.probes[0].iter().map(|probe| key(probe.position)) {
            messages[rank_of(key, ranks)].words.extend_from_slice(key);
        }
    }
    messages
}
