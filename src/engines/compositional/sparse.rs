//! The product of very many members, few of which are away from their initial states at a time.
//!
//! A server with a crowd of clients is such a group. A state lists only the members that have moved, so a step costs what
//! it touches, where a packed state would cost a bit for each client.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Stop;
use crate::core::lts::{Edge, LabelId, Lts, StateId};
use crate::models::network::{Cause, ComponentAction, Vectors};

/// The members that are not in their initial states, in ascending order, each with its state.
type Moved = Vec<(u32, StateId)>;
type Step = (Cause, LabelId, Moved);

pub struct Sparse {
    members: Vec<Arc<Lts>>,
    vectors: Vectors,
    /// Each vector, under the part that is enabled most rarely.
    driven: FxHashMap<(u32, LabelId), Vec<u32>>,
    /// The vectors without parts.
    idle: Vec<u32>,
    /// The members whose initial states have a hidden step, or one that drives a vector.
    eager: Vec<u32>,
    states: IndexSet<Moved, FxBuildHasher>,
}

impl Sparse {
    /// It knows the initial state, as number 0.
    pub fn new(members: Vec<Arc<Lts>>, vectors: Vectors) -> Self {
        let mut counts = FxHashMap::default();
        for lts in &members {
            counts.entry(Arc::as_ptr(lts)).or_insert_with(|| {
                let mut counts = vec![0_u32; lts.labels().count()];
                lts.rows().1.iter().for_each(|edge| counts[edge.label.index()] += 1);
                counts
            });
        }
        let frequency = |part: &ComponentAction| {
            let lts = &members[part.component as usize];
            f64::from(counts[&Arc::as_ptr(lts)][part.label.index()]) / lts.state_count() as f64
        };
        let (mut driven, mut idle) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (number, vector) in (0..).zip(vectors.iter()) {
            match vector.parts.iter().min_by(|a, b| frequency(a).total_cmp(&frequency(b))) {
                Some(part) => driven.entry((part.component, part.label)).or_default().push(number),
                None => idle.push(number),
            }
        }
        let is_eager = |&member: &u32| {
            let lts = &members[member as usize];
            lts.edges(lts.initial())
                .iter()
                .any(|edge| edge.label.is_tau() || driven.contains_key(&(member, edge.label)))
        };
        let eager = (0..members.len() as u32).filter(is_eager).collect();
        Self { members, vectors, driven, idle, eager, states: IndexSet::from_iter([Moved::new()]) }
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    pub fn local(&self, state: StateId, member: u32) -> StateId {
        let moved = &self.states[state as usize];
        let place = moved.binary_search_by_key(&member, |entry| entry.0);
        place.map_or_else(|_| self.members[member as usize].initial(), |place| moved[place].1)
    }

    /// The number of the state that its members have in a `state` of `larger`, which has further members after them.
    pub fn restrict(&mut self, larger: &Self, state: StateId) -> StateId {
        let own = larger.states[state as usize].iter().filter(|entry| (entry.0 as usize) < self.members.len());
        self.states.insert_full(own.copied().collect()).0 as StateId
    }

    /// Appends the edges of `state`, and numbers their targets. Gives the work that it took.
    pub fn expand(&mut self, state: StateId, edges: &mut Vec<Edge>) -> Result<usize, Stop> {
        let (steps, work) = self.steps(state)?;
        let edge = |(_, label, target)| Edge { label, target: self.states.insert_full(target).0 as StateId };
        edges.extend(steps.into_iter().map(edge));
        Ok(work)
    }

    pub fn cause(&self, source: StateId, edge: Edge) -> Option<Cause> {
        let (steps, target) = (self.steps(source).ok()?.0, &self.states[edge.target as usize]);
        steps.into_iter().find(|step| (step.1, &step.2) == (edge.label, target)).map(|step| step.0)
    }

    fn with(&self, moved: &Moved, member: u32, local: StateId) -> Moved {
        let (before, after) = moved.split_at(moved.partition_point(|entry| entry.0 < member));
        let own = (local != self.members[member as usize].initial()).then_some((member, local));
        before.iter().copied().chain(own).chain(after.iter().copied().filter(|entry| entry.0 != member)).collect()
    }

    fn steps(&self, state: StateId) -> Result<(Vec<Step>, usize), Stop> {
        /// The most successors that one vector may give a state.
        const MAX_WAYS: usize = 1 << 20;
        let (moved, result) = (&self.states[state as usize], |number| self.vectors.get(number as usize).result);
        let mut steps = Vec::from_iter(self.idle.iter().map(|&it| (Cause::Vector(it), result(it), moved.clone())));
        let mut active = Vec::from_iter(self.eager.iter().copied().chain(moved.iter().map(|entry| entry.0)));
        active.sort();
        active.dedup();
        let mut work = active.len();
        for member in active {
            for edge in self.members[member as usize].edges(self.local(state, member)) {
                let first = || self.with(moved, member, edge.target);
                steps.extend(edge.label.is_tau().then(|| (Cause::Tau(member), LabelId::TAU, first())));
                for &number in self.driven.get(&(member, edge.label)).into_iter().flatten() {
                    let (parts, mut ways) = (self.vectors.get(number as usize).parts, vec![first()]);
                    for &ComponentAction { component, label } in parts.iter().filter(|part| part.component != member) {
                        let own = self.members[component as usize].edges_with(self.local(state, component), label);
                        if ways.len().saturating_mul(own.len()) > MAX_WAYS {
                            return Err(Stop::Capacity(crate::Capacity::Successors));
                        }
                        let each = ways.iter().flat_map(|way| own.iter().map(move |edge| (way, edge.target)));
                        ways = each.map(|(way, target)| self.with(way, component, target)).collect();
                    }
                    work += parts.len() + moved.len();
                    steps.extend(ways.into_iter().map(|way| (Cause::Vector(number), result(number), way)));
                }
            }
        }
        Ok((steps, work))
    }
}
