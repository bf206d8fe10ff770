//! Shows that no state is a deadlock, without a search of the states.
//!
//! A reachable deadlock gives each variable a value, such that all [pairs](Pairs) of those may occur and each event has a
//! part that cannot move. That is a problem of constraints, which is searched by backtracking.

use fixedbitset::FixedBitSet;

use super::pairs::Fact;
use super::{Event, Net, Pairs, merged, targets};
use crate::{Limits, Stop};

/// The search starts again after so many conflicts, and then after more each time.
const FIRST_PATIENCE: usize = 8;

struct Search<'a> {
    sizes: &'a [usize],
    events: Vec<Event>,
    pairs: &'a Pairs,
    /// By variable, one more than the conflicts that it has had a part in. The most troubled is chosen first.
    conflicts: Vec<usize>,
    work: usize,
}

impl Pairs {
    /// Whether about so much `work` shows that each state whose pairs may occur has a step of `net`.
    pub fn exclude_deadlocks(&self, net: &Net, work: usize, limits: &Limits) -> Result<bool, Stop> {
        let (events, conflicts) = (merged(net.events.clone()), vec![1; net.sizes.len()]);
        let mut search = Search { sizes: &net.sizes, events, pairs: self, conflicts, work: 0 };
        // The facts that are left in each branch.
        let (mut open, mut failures, mut patience) = (vec![self.possible()], 0, FIRST_PATIENCE);
        while let Some(left) = open.last_mut() {
            limits.check()?;
            let before = left.count_ones(..);
            let is_consistent = search.narrow(left);
            if search.work > work {
                return Ok(false);
            } else if !is_consistent {
                open.pop();
                failures += 1;
                if failures == patience && !open.is_empty() {
                    // The union holds every branch, and the conflicts so far lead to better first choices.
                    let union = open.iter().fold(FixedBitSet::new(), |union, left| &union | left);
                    (open, failures, patience) = (vec![union], 0, patience + patience / 2);
                }
            } else if left.count_ones(..) == before {
                let Some(fact) = search.choice(left) else { return Ok(false) };
                let taken = &*left & self.row(fact);
                left.remove(fact);
                open.push(taken);
            }
        }
        Ok(true)
    }
}

impl Search<'_> {
    /// Removes some facts that no deadlock of the facts `left` has. Tells whether there can still be one.
    fn narrow(&mut self, left: &mut FixedBitSet) -> bool {
        let (sizes, pairs, mut supported) = (self.sizes, self.pairs, FixedBitSet::with_capacity(left.len()));
        for variable in 0..sizes.len() {
            supported.clear();
            for fact in pairs.facts(variable).filter(|&fact| left[fact]) {
                supported.union_with(pairs.row(fact));
                self.work += 4 + left.len() / 128;
            }
            left.intersect_with(&supported);
            if left.is_clear() {
                self.conflicts[variable] += 1;
                return false;
            }
        }
        for event in &self.events {
            self.work += event.iter().map(|part| sizes[part.0]).sum::<usize>();
            let mut blockers = event.iter().filter(|(variable, moves)| {
                let blocks = |value| left[pairs.fact(*variable, value)] && targets(moves, value).next().is_none();
                (0..sizes[*variable] as u32).any(blocks)
            });
            match (blockers.next(), blockers.next()) {
                (None, _) => {
                    event.iter().for_each(|part| self.conflicts[part.0] += 1);
                    return false;
                }
                (Some((variable, moves)), None) => moves.iter().for_each(|it| left.remove(pairs.fact(*variable, it.0))),
                _ => {}
            }
        }
        true
    }

    /// A fact to branch on, unless each variable has only one.
    fn choice(&self, left: &FixedBitSet) -> Option<Fact> {
        let counts = (0..self.sizes.len()).map(|variable| (variable, left.count_ones(self.pairs.facts(variable))));
        let open = counts.filter(|&(_, count)| count > 1);
        let (variable, _) = open.max_by_key(|&(variable, count)| 1024 * self.conflicts[variable] / count)?;
        self.pairs.facts(variable).find(|&fact| left[fact])
    }
}
