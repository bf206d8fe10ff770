//! A network with leaves that are unfolded on demand.
//!
//! The *outline* has in the place of each such leaf one state that offers all its labels. A step of the outline becomes one
//! step for each choice of the lazy leaves' own edges. A state is that of the outline, and a word for each lazy leaf.

use std::sync::Arc;

use super::fc2::{LazyLeaf, LazyLeaves, Valuation};
use super::symmetry::Symmetry;
use super::{Cause, ComponentAction, NetworkModel, Product};
use crate::core::counts::{Count, Counts};
use crate::core::digest;
use crate::core::lts::explain::{Action, Explain, Failure, FailureKind, Snapshot, Step};
use crate::core::lts::{
    Actor, Batch, Halt, LabelId, LabelTable, Labels, Path, State, StateId, Stepper, System, spelled,
};
use crate::models::components::{Components, Hierarchy, Indivisible};
use crate::models::frontend::{
    Actors, Frontend, Lifted, NoPropositions, PathEnd, Predicate, Predicates, Purpose, StandIn, Valuator, Watch,
};
use crate::models::symmetry::{Quotient, Request};
use crate::{Capacity, Diagnostic, Limits, Stop};

pub struct LazyNetwork {
    pub(super) outline: NetworkModel,
    /// Each with its number among all leaves, in ascending order.
    pub(super) leaves: Vec<(usize, Arc<LazyLeaf>)>,
    /// Why the first cannot be unfolded by itself.
    limit: Diagnostic,
}

impl LazyNetwork {
    /// `lazy` must not be empty.
    pub fn new(outline: NetworkModel, lazy: LazyLeaves) -> Result<Self, Diagnostic> {
        let (all, limit) = (&outline.flat.leaves, lazy[0].1.clone());
        // Such a leaf may have swallowed an outline.
        if all.iter().any(|leaf| leaf.automaton.is_product) {
            return Err(limit);
        }
        let own = |(number, leaf): (usize, &super::Leaf)| {
            let found = lazy.iter().find(|(lazy, _)| Arc::ptr_eq(&lazy.outline, &leaf.automaton.lts))?;
            Some((number, found.0.clone()))
        };
        Ok(Self { leaves: all.iter().enumerate().filter_map(own).collect(), outline, limit })
    }

    pub(super) fn system_of(&self, actors: &Actors) -> LazySystem<'_> {
        let (flat, mut product) = (&self.outline.flat, self.outline.flat.product());
        if *actors != Actors::None {
            product = product.relabelled(flat.labels.clone(), |cause| self.outline.label_of(cause, actors));
        }
        LazySystem { network: self, product }
    }

    fn indivisible<T>(&self) -> Result<Result<T, Indivisible>, Stop> {
        Ok(Err(Indivisible(format!("by itself, {}", self.limit.message))))
    }
}

impl Frontend for LazyNetwork {
    fn system(&self) -> Box<dyn Explain + '_> {
        Box::new(self.system_of(&Actors::None))
    }

    fn lend_stand_in(&self, purpose: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn)) {
        search(&self.system_of(&purpose.watch.actors));
    }

    fn has_symmetry(&self) -> bool {
        Symmetry(&self.outline, &self.leaves).exists()
    }

    fn lend_quotient(&self, purpose: &Purpose<'_>, request: Request<'_>, search: &mut dyn FnMut(&Quotient<'_>)) {
        Symmetry(&self.outline, &self.leaves).lend(self, purpose, request, search);
    }

    fn count_by_symmetry(&self, limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
        Symmetry(&self.outline, &self.leaves).count(self, limits)
    }

    fn symmetries(&self) -> Vec<String> {
        Symmetry(&self.outline, &self.leaves).describe()
    }

    fn components(&self, _: &Watch, _: &Limits) -> Result<Result<Components, Indivisible>, Stop> {
        self.indivisible()
    }

    fn hierarchy(&self, _: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        self.indivisible()
    }

    fn numbers_states_on_demand(&self) -> bool {
        true
    }

    fn actor_count(&self) -> usize {
        self.outline.actor_count()
    }

    fn actors_named(&self, names: &[&str], limits: &Limits) -> Result<Vec<Result<Actor, Diagnostic>>, Stop> {
        self.outline.actors_named(names, limits)
    }

    fn read_predicates(&self, predicates: &[Predicate], _: &mucalc::Context) -> Result<Predicates, Diagnostic> {
        let refusal =
            predicates[0].error(format!("a predicate needs all states of the leaves, and {}", self.limit.message));
        Err(refusal.with_help("speak of actions here"))
    }

    fn labels(&self) -> Labels {
        self.outline.labels()
    }

    fn digest(&self) -> u64 {
        digest((self.outline.digest(), Vec::from_iter(self.leaves.iter().map(|(_, leaf)| leaf.text()))))
    }
}

pub struct LazySystem<'a> {
    network: &'a LazyNetwork,
    pub(super) product: Product,
}

/// A step of the outline, by its place among the successors, and where it takes some lazy leaves.
pub(super) type Choice = (usize, Vec<(usize, Valuation)>);

enum Setback {
    Halt(Halt),
    /// The edges of this lazy leaf have an error.
    Error(usize, Box<Diagnostic>),
}

impl LazySystem<'_> {
    pub(super) fn valuations(&self, state: &[u64]) -> Vec<Valuation> {
        let words = self.network.leaves.iter().zip(&state[self.product.width()..]);
        words.map(|((_, leaf), &word)| leaf.valuation(word as StateId)).collect()
    }

    /// The actions of the lazy leaves in a step, by their places in the list of those leaves.
    fn lazy_parts(&self, cause: Cause) -> impl Iterator<Item = (usize, LabelId)> {
        let (own, parts) = match cause {
            Cause::Tau(component) => (Some(ComponentAction { component, label: LabelId::TAU }), &[][..]),
            Cause::Vector(number) => (None, self.network.outline.flat.vectors.get(number as usize).parts),
        };
        own.into_iter()
            .chain(parts.iter().copied())
            .filter_map(|part| Some((self.place(part.component as usize)?, part.label)))
    }

    fn place(&self, leaf: usize) -> Option<usize> {
        self.network.leaves.binary_search_by_key(&leaf, |&(number, _)| number).ok()
    }

    /// The successors of the outline, and the steps that they become.
    fn choices(&self, state: &[u64]) -> Result<(Batch, Vec<Choice>), Setback> {
        let (successors, causes) = self.product.explained_successors(state).map_err(Setback::Halt)?;
        let mut wanted = Vec::from_iter(causes.iter().flat_map(|&cause| self.lazy_parts(cause)));
        wanted.sort_unstable();
        let mut edges = Vec::new();
        for (place, ((_, leaf), valuation)) in self.network.leaves.iter().zip(self.valuations(state)).enumerate() {
            let own = leaf.edges(&valuation, |label| wanted.binary_search(&(place, label)).is_ok());
            let mut own = own.map_err(|error| Setback::Error(place, Box::new(error)))?;
            own.sort_by_key(|&(label, _)| label);
            edges.push(own);
        }
        let mut choices = Vec::new();
        for (row, &cause) in causes.iter().enumerate() {
            let mut ways = vec![Vec::new()];
            for (place, label) in self.lazy_parts(cause) {
                let rest = &edges[place][edges[place].partition_point(|edge| edge.0 < label)..];
                let targets = || rest.iter().take_while(|edge| edge.0 == label).map(|edge| (place, edge.1.clone()));
                ways = ways.iter().flat_map(|way| targets().map(|last| [&way[..], &[last]].concat())).collect();
            }
            choices.extend(ways.into_iter().map(|way| (row, way)));
        }
        Ok((successors, choices))
    }

    /// Gives `each` the label of each step, the state of the outline after it, and where it takes lazy leaves.
    pub(super) fn steps(
        &self,
        state: &[u64],
        mut each: impl FnMut(LabelId, &[u64], Vec<(usize, Valuation)>) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let (successors, choices) = self.choices(state).map_err(|setback| match setback {
            Setback::Halt(halt) => halt,
            Setback::Error(..) => Halt::Fault,
        })?;
        choices.into_iter().try_for_each(|(row, way)| each(successors.labels()[row], successors.state(row), way))
    }

    pub(super) fn set(&self, state: &mut [u64], place: usize, valuation: Valuation) -> Result<(), Halt> {
        let number = self.network.leaves[place].1.number(valuation).ok_or(Halt::Capacity(Capacity::LeafStates))?;
        state[self.product.width() + place] = number.into();
        Ok(())
    }
}

impl Stepper for &LazySystem<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        self.steps(state, |label, outline, way| {
            let next = out.push(label, &state[..self.width()]);
            next[..outline.len()].copy_from_slice(outline);
            way.into_iter().try_for_each(|(place, valuation)| self.set(next, place, valuation))
        })
    }
}

impl System for LazySystem<'_> {
    fn width(&self) -> usize {
        self.product.width() + self.network.leaves.len()
    }

    fn initial(&self) -> State {
        self.product.initial().iter().copied().chain(self.network.leaves.iter().map(|_| 0)).collect()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self)
    }

    fn labels(&self) -> &LabelTable {
        self.product.labels()
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl StandIn for LazySystem<'_> {
    fn valuator(&self, _: bool) -> Option<Box<dyn Valuator + '_>> {
        Some(Box::new(NoPropositions))
    }

    fn lift(&self, path: &Path, end: PathEnd, _: &Limits) -> Result<Lifted, Stop> {
        Lifted::literally(self, path, end)
    }
}

impl Explain for LazySystem<'_> {
    fn step(&self, state: &[u64], choice: usize) -> Step {
        let (flat, before) = (&self.network.outline.flat, self.valuations(state));
        let (row, way) = self.choices(state).ok().expect("the step exists").1.swap_remove(choice);
        let mut step = flat.explain_step(&self.product, state, row);
        for (place, after) in way {
            let (number, leaf) = &self.network.leaves[place];
            let own = step.actions.iter_mut().find(|action| action.actor == flat.leaf_path(*number));
            own.expect("the leaf takes part").states = Some((leaf.name(&before[place]), leaf.name(&after)));
        }
        step
    }

    fn snapshot(&self, state: &[u64]) -> Snapshot {
        let mut snapshot = self.network.outline.flat.snapshot(&self.product, state);
        for ((number, leaf), valuation) in self.network.leaves.iter().zip(self.valuations(state)) {
            let (own, name) = (&mut snapshot.participants[*number], leaf.name(&valuation));
            let offer = |(label, after): (LabelId, Valuation)| Action {
                actor: own.name.clone(),
                text: spelled(leaf.outline.labels().text(label)),
                states: Some((name.clone(), leaf.name(&after))),
                ..Action::default()
            };
            own.offers = leaf.edges(&valuation, |_| true).into_iter().flatten().map(offer).collect();
            own.state = Some(name);
        }
        snapshot
    }

    fn failure(&self, state: &[u64]) -> Option<Failure> {
        let Err(Setback::Error(place, error)) = self.choices(state) else { return None };
        let (number, leaf) = &self.network.leaves[place];
        let (actor, text) = (self.network.outline.flat.leaf_path(*number), leaf.name(&self.valuations(state)[place]));
        let step =
            Step { label: "tau".into(), actions: vec![Action { actor, text, ..Action::default() }], ..Step::default() };
        Some(Failure { kind: FailureKind::RunTimeError, cause: error.to_string(), step })
    }
}
