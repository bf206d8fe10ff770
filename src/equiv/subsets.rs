//! The subset construction, on demand.

use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::closure::{Closure, by_label, targets};
use super::rows::Rows;
use crate::lts::{Edge, LabelId, Lts, StateId};
use crate::{Limits, Stop};

/// Numbers a set of states.
pub(super) type SetId = u32;

/// The sets of states that an LTS can be in after a trace.
pub(super) struct Subsets<'a> {
    lts: &'a Lts,
    /// Present if traces leave out hidden steps.
    closure: Option<Closure<'a>>,
    sets: IndexSet<Box<[StateId]>, FxBuildHasher>,
    /// Where the edges of each set are, once they are known.
    rows: Vec<Option<Range<usize>>>,
    edges: Vec<Edge>,
    /// States and edges read so far.
    pub work: usize,
}

impl<'a> Subsets<'a> {
    pub fn new(lts: &'a Lts, is_weak: bool) -> Self {
        let closure = is_weak.then(|| Closure::new(lts));
        Self { lts, closure, sets: IndexSet::default(), rows: Vec::new(), edges: Vec::new(), work: 0 }
    }

    /// The set of the distinct `states`, and of what they reach unseen.
    pub fn intern(&mut self, states: impl IntoIterator<Item = StateId>) -> SetId {
        let mut members: Box<[StateId]> = match &mut self.closure {
            Some(closure) => closure.of(states).into(),
            None => states.into_iter().collect(),
        };
        members.sort_unstable();
        self.work += members.len();
        let (set, _) = self.sets.insert_full(members);
        self.rows.resize(self.sets.len(), None);
        set as SetId
    }

    /// In ascending order.
    pub fn members(&self, set: SetId) -> &[StateId] {
        &self.sets[set as usize]
    }

    /// The set that follows by `label`, unless it is empty.
    pub fn after(&mut self, set: SetId, label: LabelId) -> Option<SetId> {
        let row = self.rows[set as usize].clone().unwrap_or_else(|| {
            let (start, row) = (self.edges.len(), self.row(set));
            self.edges.extend(row);
            self.rows[set as usize].insert(start..self.edges.len()).clone()
        });
        let row = &self.edges[row];
        row.binary_search_by_key(&label, |edge| edge.label).ok().map(|at| row[at].target)
    }

    fn row(&mut self, set: SetId) -> Vec<Edge> {
        let (lts, is_weak) = (self.lts, self.closure.is_some());
        let steps = |&state: &StateId| if is_weak { lts.split_edges(state).1 } else { lts.edges(state) };
        let mut steps = Vec::from_iter(self.members(set).iter().flat_map(steps).copied());
        self.work += steps.len();
        steps.sort_unstable();
        steps.dedup();
        by_label(&steps).map(|same| same[0].to(self.intern(targets(same)))).collect()
    }
}

pub(super) fn is_deterministic(lts: &Lts, is_weak: bool) -> bool {
    let is_function = |state| by_label(lts.edges(state)).all(|same| same.len() == 1);
    !(is_weak && lts.has_hidden_step()) && lts.states().all(is_function)
}

pub(super) fn determinize(lts: &Lts, is_weak: bool, limits: &Limits) -> Result<Lts, Stop> {
    let (mut subsets, mut rows, mut ticker) = (Subsets::new(lts, is_weak), Rows::default(), limits.ticker());
    subsets.intern([lts.initial()]);
    while rows.count() < subsets.sets.len() {
        rows.extend(subsets.row(rows.count() as SetId));
        rows.end_row()?;
        ticker.tick(std::mem::take(&mut subsets.work))?;
        if subsets.sets.len() as u64 > limits.max_states() {
            return Err(Stop::Budget);
        }
    }
    Ok(rows.finish(lts.labels().clone(), 0))
}
