//! Which values of two variables may occur together.
//!
//! The least relation that holds the pairs of the initial state, and the pairs after each step whose own pairs it holds.
//! Every pair of a reachable state is in it. Planning knows its complement as the mutexes of the h² heuristic.

use fixedbitset::FixedBitSet;

use super::{Event, Net, is_test};
use crate::{Limits, Stop};

/// Implied tests are sought only in events with no more parts than this.
const MAX_PARTS: usize = 16;

/// A variable with one of its values, by number.
pub type Fact = usize;

pub struct Pairs {
    /// By variable, its first fact. The last entry is the number of facts.
    firsts: Vec<Fact>,
    /// By fact, those that may hold with it. A fact that may hold at all is in its own row, and no other of its variable is.
    rows: Vec<FixedBitSet>,
}

/// A move of one variable, from a fact to a fact.
type Move = (usize, Fact, Fact);

impl Pairs {
    /// Gives `None` if that takes more than about so much `work`.
    pub fn new(net: &Net, work: usize, limits: &Limits) -> Result<Option<Self>, Stop> {
        let mut firsts = vec![0];
        net.sizes.iter().for_each(|size| firsts.push(firsts[firsts.len() - 1] + size));
        let count = firsts[net.sizes.len()];
        // Entering the pairs is a part of the work.
        let Some(mut work) = work.checked_sub(count.saturating_mul(count)) else { return Ok(None) };
        let mut initial = FixedBitSet::with_capacity(count);
        let mut pairs = Self { firsts, rows: vec![initial.clone(); count] };
        initial.extend(net.initial.iter().enumerate().map(|(variable, &value)| pairs.fact(variable, value)));
        initial.ones().for_each(|fact| pairs.rows[fact].clone_from(&initial));
        // By fact, the last pass in which its row has grown.
        let mut grown = vec![0; count];
        for pass in 1.. {
            limits.check()?;
            // Passes alternate in direction, since a chain of events may be listed either way.
            for at in 0..net.events.len() {
                let event = &net.events[if pass % 2 == 1 { at } else { net.events.len() - 1 - at }];
                let sources = || event.iter().flat_map(|(variable, moves)| moves.iter().map(|it| (*variable, it.0)));
                let is_stale = sources().any(|(variable, value)| grown[pairs.fact(variable, value)] + 1 >= pass);
                let (moves, choices) =
                    (sources().count(), event.iter().map(|it| it.1.len().saturating_sub(1)).sum::<usize>());
                let spent = moves.saturating_mul(if is_stale { 16 + count / 64 + choices } else { 1 });
                let Some(left) = work.checked_sub(spent) else { return Ok(None) };
                work = left;
                if is_stale {
                    pairs.fire(event, |fact| grown[fact] = pass);
                }
            }
            if !grown.contains(&pass) {
                break;
            }
        }
        Ok(Some(pairs))
    }

    /// Adds the pairs that may hold after `event`, and tells `grown` of each row that gains one.
    fn fire(&mut self, event: &Event, mut grown: impl FnMut(Fact)) {
        let Some(mut context) = self.context(event) else { return };
        // The targets of the parts that have one move left, and the moves of the others.
        let (mut certain, mut choices) = (FixedBitSet::with_capacity(context.len()), Vec::<Move>::new());
        let mut all = Vec::<Move>::new();
        for &(variable, ref moves) in event {
            let start = all.len();
            let facts = moves.iter().map(|it| (variable, self.fact(variable, it.0), self.fact(variable, it.1)));
            all.extend(facts.filter(|it| context[it.1]));
            context.remove_range(self.facts(variable));
            match all[start..] {
                [(_, _, target)] => certain.insert(target),
                _ => choices.extend(&all[start..]),
            }
        }
        let mut new = context.clone();
        for (variable, source, target) in all {
            new.clone_from(&context);
            new.intersect_with(&self.rows[source]);
            new.union_with(&certain);
            new.extend(choices.iter().filter(|it| it.0 != variable && self.rows[source][it.1]).map(|it| it.2));
            new.insert(target);
            new.difference_with(&self.rows[target]);
            if !new.is_clear() {
                self.rows[target].union_with(&new);
                grown(target);
                for other in new.ones() {
                    self.rows[other].insert(target);
                    grown(other);
                }
            }
        }
    }

    /// The facts that may hold at all.
    pub fn possible(&self) -> FixedBitSet {
        let mut possible = FixedBitSet::with_capacity(self.rows.len());
        possible.extend((0..self.rows.len()).filter(|&fact| self.rows[fact][fact]));
        possible
    }

    pub fn fact(&self, variable: usize, value: u32) -> Fact {
        self.firsts[variable] + value as usize
    }

    pub fn facts(&self, variable: usize) -> std::ops::Range<Fact> {
        self.firsts[variable]..self.firsts[variable + 1]
    }

    /// The facts that may hold together with `fact`.
    pub fn row(&self, fact: Fact) -> &FixedBitSet {
        &self.rows[fact]
    }

    /// The facts that may hold where `event` is enabled, or `None` if it never is.
    pub fn context(&self, event: &Event) -> Option<FixedBitSet> {
        let [mut context, mut scratch] = [(); 2].map(|()| FixedBitSet::with_capacity(self.rows.len()));
        context.insert_range(..);
        for (variable, moves) in event {
            scratch.clear();
            let sources = moves.chunk_by(|a, b| a.0 == b.0).map(|same| self.fact(*variable, same[0].0));
            sources
                .filter(|&source| context.contains(source))
                .for_each(|source| scratch.union_with(&self.rows[source]));
            context.intersect_with(&scratch);
        }
        event.iter().all(|part| context.contains_any_in_range(self.facts(part.0))).then_some(context)
    }

    /// Drops the events and moves that no reachable state can take.
    pub fn prune(&self, net: &mut Net) {
        for event in &mut net.events {
            let context = self.context(event).unwrap_or_default();
            for (variable, moves) in event.iter_mut() {
                let is_live = |pair: &(u32, u32)| context.contains(self.fact(*variable, pair.0));
                if !moves.iter().all(is_live) {
                    *moves = moves.iter().copied().filter(is_live).collect();
                }
            }
        }
        net.prune();
    }

    /// Drops the tests that the rest of `event` implies in each reachable state.
    pub fn drop_implied_tests(&self, event: &mut Event) {
        if event.len() > MAX_PARTS {
            return;
        }
        for place in (0..event.len()).rev() {
            if is_test(&event[place].1) {
                let (variable, moves) = event.remove(place);
                let is_implied = self.context(event).is_some_and(|mut context| {
                    moves.iter().for_each(|pair| context.remove(self.fact(variable, pair.0)));
                    !context.contains_any_in_range(self.facts(variable))
                });
                if !is_implied {
                    event.insert(place, (variable, moves));
                }
            }
        }
    }
}
