//! The signatures of one rank's states: the pairs of a label and a block that each can step to.
//!
//! Only *dirty* states get one: those whose signature may have changed since the last split. Under branching
//! bisimulation a state also has the pairs of the states that it reaches by inert steps, the hidden ones within its
//! block. These spread backwards until nothing changes, so cycles of hidden steps need no treatment, and each pair
//! crosses each edge at most once.
//!
//! The pairs of the clean states that a dirty one reaches are left out. That parts no equivalent states: a dirty state
//! can reach a new block and a clean one cannot, so the two are never equivalent. Nor does it join any for good, since
//! the dirty states then move to new blocks, and get their signatures again.

use std::collections::VecDeque;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Cluster;
use super::graph::Graph;
use super::message::Message;
use crate::core::lts::{Edge, StateId};
use crate::{Limits, Stop};

/// In place of the number of a set.
const CLEAN: u32 = u32::MAX;
/// The number of the empty set.
const EMPTY: u32 = 0;
/// The most pairs in a set that is copied for each piece of news. The tests have sets of both kinds.
const SMALL_SET: usize = if cfg!(test) { 1 } else { 8 };

/// Sorted sets of pairs, each stored once.
struct Sets {
    all: IndexSet<Box<[u64]>, FxBuildHasher>,
    words: usize,
}

impl Sets {
    fn new() -> Self {
        Self { all: IndexSet::from_iter([Box::default()]), words: 0 }
    }

    fn intern(&mut self, set: &[u64]) -> u32 {
        self.all.get_index_of(set).unwrap_or_else(|| {
            self.words += set.len() + 4;
            self.all.insert_full(set.into()).0
        }) as u32
    }

    fn get(&self, number: u32) -> &[u64] {
        &self.all[number as usize]
    }
}

pub struct Signatures {
    is_branching: bool,
    pub dirty: Vec<StateId>,
    sets: Sets,
    /// How many words of sets were in use at the last count.
    live_words: usize,
    /// By state, its set so far.
    known: Vec<u32>,
    /// By state, the set that its hidden predecessors have been sent.
    told: Vec<u32>,
    /// The states of which those two differ.
    untold: VecDeque<StateId>,
    scratch: Vec<u64>,
}

fn is_inert(edge: Edge, block: u32) -> bool {
    edge.label.is_tau() && edge.target == block
}

impl Signatures {
    /// All states are clean at first.
    pub fn new(graph: &Graph, is_branching: bool) -> Self {
        Self {
            is_branching,
            dirty: Vec::new(),
            sets: Sets::new(),
            live_words: 0,
            known: vec![CLEAN; graph.blocks.len()],
            told: vec![EMPTY; if is_branching { graph.blocks.len() } else { 0 }],
            untold: VecDeque::new(),
            scratch: Vec::new(),
        }
    }

    /// Makes a state dirty. Returns whether it was clean.
    #[inline]
    pub fn soil(&mut self, state: StateId) -> bool {
        let was_clean = self.known[state as usize] == CLEAN;
        if was_clean {
            self.known[state as usize] = EMPTY;
            self.dirty.push(state);
        }
        was_clean
    }

    /// Makes all states clean.
    pub fn clear(&mut self) {
        for state in self.dirty.drain(..) {
            self.known[state as usize] = CLEAN;
            if self.is_branching {
                self.told[state as usize] = EMPTY;
            }
        }
        (self.sets, self.live_words) = (Sets::new(), 0);
    }

    /// Two dirty states of this rank have the same number if they have the same signature.
    pub fn number(&self, state: StateId) -> u32 {
        self.known[state as usize]
    }

    pub fn pairs(&self, number: u32) -> &[u64] {
        self.sets.get(number)
    }

    /// Gives each dirty state its signature. A state that reaches one by inert steps becomes dirty too.
    pub fn compute(&mut self, cluster: &Cluster, graph: &Graph, limits: &Limits) -> Result<(), Stop> {
        let mut ticker = limits.ticker();
        self.dirty.sort_unstable();
        for at in 0..self.dirty.len() {
            self.start(graph, self.dirty[at]);
            ticker.tick(self.scratch.len())?;
        }
        if self.is_branching { self.spread(cluster, graph, limits) } else { Ok(()) }
    }

    /// Gives a state the pairs of its own edges.
    fn start(&mut self, graph: &Graph, state: StateId) {
        let block = graph.blocks[state as usize];
        let counted = graph.outgoing.of(state).iter().filter(|&&edge| !(self.is_branching && is_inert(edge, block)));
        self.scratch.clear();
        self.scratch.extend(counted.map(|edge| u64::from(edge.label.0) << 32 | u64::from(edge.target)));
        self.known[state as usize] = self.intern_scratch();
        self.untold.extend((self.is_branching && !self.scratch.is_empty()).then_some(state));
    }

    fn intern_scratch(&mut self) -> u32 {
        self.scratch.sort();
        self.scratch.dedup();
        self.sets.intern(&self.scratch)
    }

    /// The number of a set with these further `pairs`.
    fn union(&mut self, set: u32, pairs: impl IntoIterator<Item = u64>) -> u32 {
        self.scratch.clear();
        self.scratch.extend_from_slice(self.sets.get(set));
        self.scratch.extend(pairs);
        self.intern_scratch()
    }

    /// `set` must include the one that the state has.
    #[inline]
    fn grow(&mut self, state: StateId, set: u32) {
        let before = std::mem::replace(&mut self.known[state as usize], set);
        if set != before && self.told[state as usize] == before {
            self.untold.push_back(state);
        }
    }

    /// Sends new pairs backwards along hidden edges, until no rank has any.
    ///
    /// Many states have the same news. So the words of a message have each list of pairs once, after its length and
    /// the senders' block, and the numbers have each edge with the place of its list.
    fn spread(&mut self, cluster: &Cluster, graph: &Graph, limits: &Limits) -> Result<(), Stop> {
        let mut places = vec![FxHashMap::default(); cluster.size()];
        loop {
            let mut outbox = cluster.outbox();
            places.iter_mut().for_each(FxHashMap::clear);
            while let Some(state) = self.untold.pop_front_if(|_| !outbox.is_full()) {
                let (known, block) = (self.known[state as usize], graph.blocks[state as usize]);
                let told = std::mem::replace(&mut self.told[state as usize], known);
                for (rank, edge, _) in graph.incoming.of(state).filter(|&(.., is_hidden)| is_hidden) {
                    let place = *places[rank].entry((known, told, block)).or_insert_with(|| {
                        let (known, told) = (self.sets.get(known), self.sets.get(told));
                        let count = known.len() - told.len();
                        let words = &mut outbox.to(rank, 1 + count).words;
                        words.push(u64::from(block) << 32 | count as u64);
                        words.extend(known.iter().filter(|pair| told.binary_search(pair).is_err()));
                        (words.len() - 1 - count) as u32
                    });
                    outbox.to(rank, 1).numbers.extend_from_slice(&[edge, place]);
                }
            }
            let (have_sent, messages) = cluster.exchange(&!outbox.is_empty(), outbox, limits)?;
            if !have_sent.contains(&true) {
                return Ok(());
            }
            self.receive(graph, &messages);
            self.collect_garbage(cluster.round_words);
            limits.check()?;
        }
    }

    /// A small set grows at once, and the result is remembered for other states. A large one takes all its news together.
    fn receive(&mut self, graph: &Graph, messages: &[Message]) {
        let (mut news, mut unions) = (Vec::new(), FxHashMap::default());
        for Message { words, numbers } in messages {
            unions.clear();
            for &[edge, place] in numbers.as_chunks().0 {
                let (source, head) = (graph.outgoing.source(edge), words[place as usize]);
                if graph.blocks[source as usize] != (head >> 32) as u32 {
                    continue;
                }
                if self.soil(source) {
                    self.start(graph, source);
                }
                let known = self.known[source as usize];
                if let Some(&union) = unions.get(&(known, place)) {
                    self.grow(source, union);
                    continue;
                }
                let (own, pairs) = (self.sets.get(known), &words[place as usize + 1..][..head as u32 as usize]);
                let mut new = pairs.iter().filter(|pair| own.binary_search(pair).is_err()).peekable();
                let union = match new.peek() {
                    None => known,
                    Some(_) if own.len() <= SMALL_SET => self.union(known, pairs.iter().copied()),
                    Some(_) => {
                        news.extend(new.map(|&pair| (source, pair)));
                        continue;
                    }
                };
                unions.insert((known, place), union);
                self.grow(source, union);
            }
        }
        news.sort_unstable();
        for same in news.chunk_by(|a, b| a.0 == b.0) {
            let union = self.union(self.known[same[0].0 as usize], same.iter().map(|&(_, pair)| pair));
            self.grow(same[0].0, union);
        }
    }

    /// Drops the sets that states have outgrown, once they may be more than the rest.
    fn collect_garbage(&mut self, tolerated: usize) {
        if self.sets.words < 2 * self.live_words + self.dirty.len() + tolerated {
            return;
        }
        let old = std::mem::replace(&mut self.sets, Sets::new());
        let mut renumbered = vec![None; old.all.len()];
        for &state in &self.dirty {
            for number in [&mut self.known[state as usize], &mut self.told[state as usize]] {
                *number = *renumbered[*number as usize].get_or_insert_with(|| self.sets.intern(old.get(*number)));
            }
        }
        self.live_words = self.sets.words;
    }
}
