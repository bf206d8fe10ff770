//! Narrows down the states that may simulate a state, by one rare trace of it. Each of them must have that trace too.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::core::lts::{LabelId, Lts, StateId};

/// So many edges near a state are looked at for a rare label.
const NEAR_EDGES: usize = 256;

/// A trace, and all the states that have it, in ascending order.
pub(super) struct Shortlist {
    pub trace: Vec<LabelId>,
    pub states: Vec<StateId>,
}

pub(super) struct Shortlists<'a> {
    lts: &'a Lts,
    /// By label, the sources of its edges.
    sources: Vec<Vec<StateId>>,
    /// Each edge as its target, label and source, in ascending order.
    reversed: Vec<(StateId, LabelId, StateId)>,
    known: FxHashMap<StateId, Option<Shortlist>>,
}

impl<'a> Shortlists<'a> {
    pub fn new(lts: &'a Lts) -> Self {
        let (mut sources, mut reversed) = (vec![Vec::new(); lts.labels().count()], Vec::new());
        for (source, edge) in lts.states().flat_map(|state| lts.edges(state).iter().map(move |edge| (state, edge))) {
            sources[edge.label.index()].push(source);
            reversed.push((edge.target, edge.label, source));
        }
        reversed.sort_unstable();
        Self { lts, sources, reversed, known: FxHashMap::default() }
    }

    /// The first call for a state settles whether it has one, which may take about `effort` steps to find.
    pub fn of(&mut self, state: StateId, effort: usize) -> Option<&Shortlist> {
        if !self.known.contains_key(&state) {
            let found = self.rare_trace(state, effort.min(NEAR_EDGES)).and_then(|trace| self.having(trace, effort));
            self.known.insert(state, found);
        }
        self.known(state)
    }

    pub fn known(&self, state: StateId) -> Option<&Shortlist> {
        self.known.get(&state)?.as_ref()
    }

    /// A shortest trace from `start` that ends in the rarest label of the nearest `edges`.
    fn rare_trace(&self, start: StateId, mut edges: usize) -> Option<Vec<LabelId>> {
        // Each state that was reached, with the place of its parent and the label from there.
        let mut reached = IndexMap::<_, _, FxBuildHasher>::from_iter([(start, (0, LabelId::TAU))]);
        let (mut place, mut rarest) = (0, None::<(usize, LabelId)>);
        let count = |label: LabelId| self.sources[label.index()].len();
        while let Some((&state, _)) = reached.get_index(place).filter(|_| edges > 0) {
            for edge in self.lts.edges(state).iter().take(edges) {
                reached.entry(edge.target).or_insert((place, edge.label));
                rarest = rarest.filter(|best| count(best.1) <= count(edge.label)).or(Some((place, edge.label)));
                edges -= 1;
            }
            place += 1;
        }
        let back = std::iter::successors(Some(rarest?), |&(place, _)| (place > 0).then(|| reached[place]));
        let mut trace = Vec::from_iter(back.map(|(_, label)| label));
        trace.reverse();
        Some(trace)
    }

    /// Gives `None` if that would read more than `effort` edges.
    fn having(&self, trace: Vec<LabelId>, mut effort: usize) -> Option<Shortlist> {
        let (last, earlier) = trace.split_last()?;
        effort = effort.checked_sub(self.sources[last.index()].len())?;
        let mut states = self.sources[last.index()].clone();
        states.dedup();
        for &label in earlier.iter().rev() {
            for target in std::mem::take(&mut states) {
                let rest = &self.reversed[self.reversed.partition_point(|it| (it.0, it.1) < (target, label))..];
                let own = &rest[..rest.partition_point(|it| (it.0, it.1) == (target, label))];
                effort = effort.checked_sub(own.len())?;
                states.extend(own.iter().map(|it| it.2));
            }
            states.sort_unstable();
            states.dedup();
        }
        Some(Shortlist { trace, states })
    }
}
