//! The simulation preorder, solved only for the pairs of states that a question depends on.
//!
//! A pair is assumed to be in the preorder until it is refuted. Each step of its first state is a *challenge*, which
//! depends on one answer at a time, and tries the next only when that one is refuted. This is the local algorithm of Liu
//! and Smolka, "Simple Linear-Time Algorithms for Minimal Fixed Points" (ICALP 1998), on the refuted pairs.

use std::cmp::Reverse;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Minimized;
use super::closure::{by_label, targets};
use super::formula::{Modality, Stage};
use super::rows::unfold;
use super::shortlist::Shortlists;
use crate::core::limits::Ticker;
use crate::core::lts::{Edge, Lts, StateId};
use crate::{Limits, Stop};

/// A challenge with at least so many answers tries so many in turn, and then only those on its target's shortlist.
const MANY_ANSWERS: usize = if cfg!(test) { 2 } else { 32 };
const BLIND_TRIES: usize = if cfg!(test) { 1 } else { 2 };

/// What is known of whether one state is simulated by another.
#[derive(Default)]
struct Pair {
    /// A step of the first state, all of whose answers were refuted before, or are not on its target's shortlist.
    refutation: Option<Edge>,
    /// The last of the challenges that depend on this pair.
    dependants: Option<u32>,
}

/// A step of a pair's first state, and the answer of the second state that is being tried.
#[derive(Clone, Copy)]
struct Challenge {
    pair: u32,
    step: Edge,
    /// The step's place among those with its label. Similar systems list their steps alike, so the answers are tried
    /// from the same place on, cyclically.
    place: u32,
    tried: u32,
    /// The challenge before it that depends on the same pair.
    next_dependant: Option<u32>,
}

pub(super) struct Simulation<'a> {
    lts: &'a Lts,
    ticker: Ticker<'a>,
    pairs: IndexMap<(StateId, StateId), Pair, FxBuildHasher>,
    /// The pairs before this one have their challenges.
    opened: usize,
    challenges: Vec<Challenge>,
    unanswered: Vec<u32>,
    /// Made when they are first needed.
    shortlists: Option<Shortlists<'a>>,
    /// How many more states and edges it may read. After that, no further pair is found to hold.
    effort: usize,
}

impl<'a> Simulation<'a> {
    pub fn new(lts: &'a Lts, limits: &'a Limits) -> Self {
        let (pairs, challenges, unanswered, shortlists) = Default::default();
        Self { lts, ticker: limits.ticker(), pairs, opened: 0, challenges, unanswered, shortlists, effort: usize::MAX }
    }

    /// Whether `high` simulates `low`. Later questions build on earlier ones.
    pub fn holds(&mut self, low: StateId, high: StateId) -> Result<bool, Stop> {
        let question = self.pair(low, high);
        self.effort = self.effort.saturating_sub(1);
        while self.pairs[question].refutation.is_none() {
            self.ticker.tick(1)?;
            let Some(effort) = self.effort.checked_sub(1) else { break };
            self.effort = effort;
            if self.pairs.len().max(self.challenges.len() + self.lts.transition_count()) >= u32::MAX as usize {
                return Err(Stop::Capacity(crate::Capacity::Comparison));
            }
            match self.unanswered.pop() {
                Some(challenge) => self.answer(challenge),
                None if self.opened < self.pairs.len() => self.open_next(),
                None => return Ok(true),
            }
        }
        Ok(false)
    }

    /// How to make a formula for a pair that has been refuted.
    pub fn stages_for(&self, low: StateId, high: StateId) -> Vec<Stage> {
        let shortlist = self.shortlists.as_ref().and_then(|shortlists| shortlists.known(low));
        if let Some(shortlist) = shortlist.filter(|shortlist| shortlist.states.binary_search(&high).is_err()) {
            let stage = |&label| Stage { witness: low, excluded: Vec::new(), modality: Modality::Step(label) };
            return shortlist.trace.iter().rev().map(stage).collect();
        }
        let step = self.pairs[&(low, high)].refutation.expect("only refuted pairs are explained");
        let excluded = targets(self.lts.edges_with(high, step.label)).collect();
        vec![Stage { witness: step.target, excluded, modality: Modality::Step(step.label) }]
    }

    fn pair(&mut self, low: StateId, high: StateId) -> usize {
        let entry = self.pairs.entry((low, high));
        let index = entry.index();
        entry.or_default();
        index
    }

    fn states(&self, pair: usize) -> (StateId, StateId) {
        *self.pairs.get_index(pair).expect("pairs are never removed").0
    }

    fn open_next(&mut self) {
        let (lts, pair) = (self.lts, self.opened);
        let (low, high) = self.states(pair);
        self.opened += 1;
        self.effort = self.effort.saturating_sub(lts.edges(low).len());
        if let Some(&step) = lts.edges(low).iter().find(|step| lts.edges_with(high, step.label).is_empty()) {
            return self.refute(pair, step);
        }
        // A step that both states have answers itself.
        let steps = by_label(lts.edges(low)).flat_map(|same| (0..).zip(same));
        for (place, &step) in steps.filter(|(_, step)| lts.edges(high).binary_search(step).is_err()) {
            self.unanswered.push(self.challenges.len() as u32);
            self.challenges.push(Challenge { pair: pair as u32, step, place, tried: 0, next_dependant: None });
        }
    }

    /// Makes a challenge depend on its next answer, or leaves it to be tried again if that one is refuted.
    fn answer(&mut self, index: u32) {
        let Challenge { pair, step, place, tried, .. } = self.challenges[index as usize];
        if self.pairs[pair as usize].refutation.is_some() {
            return;
        }
        let answers = self.lts.edges_with(self.states(pair as usize).1, step.label);
        let (lts, tried) = (self.lts, tried as usize);
        let shortlist = (answers.len() >= MANY_ANSWERS && tried >= BLIND_TRIES)
            .then(|| self.shortlists.get_or_insert_with(|| Shortlists::new(lts)).of(step.target, 2 * answers.len()));
        let next = match shortlist.flatten().filter(|shortlist| shortlist.states.len() <= 2 * answers.len()) {
            Some(shortlist) => shortlist.states.get(tried - BLIND_TRIES).copied(),
            None => (tried < answers.len()).then(|| answers[(place as usize + tried) % answers.len()].target),
        };
        let Some(target) = next else { return self.refute(pair as usize, step) };
        self.challenges[index as usize].tried += 1;
        if answers.binary_search(&Edge { target, ..step }).is_err() {
            return self.unanswered.push(index);
        }
        let support = self.pair(step.target, target);
        let (support, challenge) = (&mut self.pairs[support], &mut self.challenges[index as usize]);
        match support.refutation {
            None => challenge.next_dependant = support.dependants.replace(index),
            Some(_) => self.unanswered.push(index),
        }
    }

    fn refute(&mut self, pair: usize, step: Edge) {
        let pair = &mut self.pairs[pair];
        pair.refutation = Some(step);
        self.unanswered.extend(std::iter::successors(pair.dependants, |&challenge| {
            self.challenges[challenge as usize].next_dependant
        }));
    }
}

/// Drops each step whose target is simulated by that of another step with the same source and label. In the
/// result, states that simulate each other are bisimilar, unless it would read more than `effort` states and edges.
/// The steps that it has not decided by then stay.
///
/// These are the steps to "little brothers" of Bustan and Grumberg, "Simulation-Based Minimization" (TOCL 2003).
pub(super) fn drop_simulated_steps(lts: &Lts, effort: usize, limits: &Limits) -> Result<Minimized, Stop> {
    let mut simulation = Simulation { effort, ..Simulation::new(lts, limits) };
    let size = (lts.state_count(), lts.transition_count());
    let (finished, mut same) = (finishing_order(lts, limits)?, Vec::new());
    unfold(size, [lts.initial()], lts.labels().clone(), limits, |state, row| {
        for siblings in by_label(lts.edges(state)) {
            siblings.clone_into(&mut same);
            same.sort_unstable_by_key(|step| Reverse(finished[step.target as usize]));
            let start = row.len();
            'steps: for (index, &step) in same.iter().enumerate() {
                // Each earlier step is simulated by one in the row. Neighbours are often alike, and where they lie
                // on one path, the answer for one pair of them gives that for the next.
                if index > 0 && simulation.effort > 0 && simulation.holds(step.target, same[index - 1].target)? {
                    continue;
                }
                for at in (start..row.len()).rev() {
                    if simulation.effort == 0 {
                        break;
                    } else if simulation.holds(step.target, row[at].target)? {
                        continue 'steps;
                    } else if simulation.holds(row[at].target, step.target)? {
                        row.swap_remove(at);
                    }
                }
                row.push(step);
            }
        }
        Ok(())
    })
}

/// For each reachable state, when a depth-first search leaves it. The states of a chain come in its order, however
/// the file has numbered them.
fn finishing_order(lts: &Lts, limits: &Limits) -> Result<Vec<u32>, Stop> {
    let (mut finished, mut count, mut ticker) = (vec![0; lts.state_count()], 0, limits.ticker());
    let mut path = vec![(lts.initial(), lts.edges(lts.initial()).iter())];
    finished[lts.initial() as usize] = u32::MAX;
    while let Some((state, edges)) = path.last_mut() {
        ticker.tick(0)?;
        match edges.find(|edge| finished[edge.target as usize] == 0) {
            Some(&Edge { target, .. }) => {
                finished[target as usize] = u32::MAX;
                path.push((target, lts.edges(target).iter()));
            }
            None => {
                count += 1;
                finished[*state as usize] = count;
                path.pop();
            }
        }
    }
    Ok(finished)
}
