//! A network as a model. Its actors are its leaves.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;

use super::stubborn::Stubborn;
use super::symmetry::{Families, Symmetry};
use super::{Cause, ComponentAction, Flat, Markers, Product, Vectors};
use crate::core::counts::{Count, Counts};
use crate::core::digest;
use crate::core::lts::explain::Explain;
use crate::core::lts::{
    Actor, Edge, Label, LabelId, LabelTable, Labels, Lts, Marker, PartStepper, Path, Relabelling, State, StateId,
    Stepper, System,
};
use crate::models::components::{Components, Hierarchy, Indivisible, Legend};
use crate::models::frontend::{
    Actors, Frontend, Lifted, PathEnd, Predicate, Predicates, Preserve, Proposition, Purpose, StandIn, Valuator, Watch,
};
use crate::models::symmetry::{Automorphism, Quotient, Request};
use crate::{Diagnostic, Limits, Stop};

/// Some states of each of some leaves, which are in ascending order. It holds where all those leaves are in such states.
pub type Conjunction = Vec<(usize, FixedBitSet)>;

#[derive(Clone)]
pub struct NetworkModel {
    /// The hierarchy in it is the file's. The results of its flat vectors are relabelled.
    pub flat: Arc<Flat>,
    pub relabelling: Relabelling,
    /// By its number, each proposition as a disjunction.
    pub propositions: Vec<Vec<Conjunction>>,
    /// The leaves that their texts name, even where a proposition turns out to be constant.
    pub named_leaves: Vec<usize>,
    /// Of `flat`.
    pub families: Families,
}

impl NetworkModel {
    pub fn new(mut flat: Flat, relabelling: Relabelling) -> Self {
        if !relabelling.is_identity() {
            flat.relabel(|label| relabelling.apply(label));
        }
        Self {
            flat: Arc::new(flat),
            relabelling,
            propositions: Vec::new(),
            named_leaves: Vec::new(),
            families: Families::default(),
        }
    }

    /// A leaf is enabled where some step that it takes part in is.
    pub(super) fn label_of(&self, cause: Cause, actors: &Actors) -> Label {
        let (result, mut movers) = match cause {
            Cause::Tau(leaf) => (LabelId::TAU, vec![leaf]),
            Cause::Vector(number) => {
                let vector = self.flat.vectors.get(number as usize);
                (vector.result, vector.parts.iter().map(|part| part.component).collect())
            }
        };
        movers.retain(|&leaf| actors.contains(leaf));
        Label::of_step(self.flat.labels.text(result).into(), movers.clone(), movers, false)
    }

    /// The network in which watched leaves take their hidden steps by vectors, and loops mark the propositions. Its
    /// leaves have the same states.
    fn watched(&self, watch: &Watch) -> Arc<Flat> {
        if watch.actors == Actors::None && watch.propositions.is_empty() {
            return self.flat.clone();
        }
        let (mut flat, mut vectors) = (Flat::clone(&self.flat), Vectors::default());
        for (number, vector) in (0..).zip(self.flat.vectors.iter()) {
            let result = flat.labels.add(self.label_of(Cause::Vector(number), &watch.actors));
            vectors.push(result, vector.parts.iter().copied());
        }
        // By leaf, the sets of states that are marked. Their labels follow the leaf's own.
        let mut marked = vec![IndexSet::new(); flat.leaves.len()];
        let fresh = |leaf: usize, number: usize| {
            LabelId((self.flat.leaves[leaf].automaton.lts.labels().count() + number) as u32)
        };
        let mut markers = Vec::new();
        for (number, proposition) in (0..).zip(&watch.propositions) {
            for conjunction in &self.propositions[proposition.0 as usize] {
                let parts = conjunction.iter().map(|(leaf, states)| ComponentAction {
                    component: *leaf as u32,
                    label: fresh(*leaf, marked[*leaf].insert_full(states).0),
                });
                markers.push((number, Vec::from_iter(parts)));
            }
        }
        for (leaf, marked) in marked.iter().enumerate() {
            let (component, lts) = (leaf as u32, &mut flat.leaves[leaf].automaton.lts);
            let shows_steps = watch.actors.contains(component) && lts.has_hidden_step();
            if shows_steps {
                let result = flat.labels.add(self.label_of(Cause::Tau(component), &watch.actors));
                vectors.push(result, [ComponentAction { component, label: fresh(leaf, marked.len()) }]);
            }
            if shows_steps || !marked.is_empty() {
                *lts = Arc::new(extended(lts, marked, shows_steps));
            }
        }
        for (number, parts) in markers {
            vectors.push(flat.labels.add(Label::Marker(Marker::Proposition(number))), parts);
        }
        Arc::new(Flat { vectors, ..flat })
    }
}

/// Gives `lts` a fresh label for each of `marked`, which loops on those states, and then one for its hidden steps if it
/// `shows_steps`.
fn extended(lts: &Lts, marked: &IndexSet<&FixedBitSet>, shows_steps: bool) -> Lts {
    let (mut labels, mut triples) = (lts.labels().clone(), Vec::new());
    // No text can be this label, and each call takes another.
    let mut fresh = || labels.add(Label::Marker(Marker::Proposition(labels.count() as u32)));
    for states in marked {
        let label = fresh();
        triples.extend(states.ones().map(|state| (state as StateId, label, state as StateId)));
    }
    let hidden = if shows_steps { fresh() } else { LabelId::TAU };
    for state in lts.states() {
        let triple = |&Edge { label, target }: &Edge| (state, if label.is_tau() { hidden } else { label }, target);
        triples.extend(lts.edges(state).iter().map(triple));
    }
    Lts::from_triples(labels, lts.initial(), lts.state_count(), triples)
}

impl Frontend for NetworkModel {
    fn system(&self) -> Box<dyn Explain + '_> {
        Box::new(self.flat.system())
    }

    fn lend_stand_in(&self, &Purpose { watch, preserve, .. }: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn)) {
        let mut product = self.flat.product();
        if watch.actors != Actors::None {
            product = product.relabelled(self.flat.labels.clone(), |cause| self.label_of(cause, &watch.actors));
        }
        let marked = (!watch.propositions.is_empty()).then(|| {
            let flat = self.watched(&Watch { propositions: watch.propositions.clone(), ..Watch::default() });
            (
                Markers::separate(&flat.vectors, &flat.labels).0,
                Product::new(flat.automata(), &Vectors::default(), LabelTable::default()),
            )
        });
        let stubborn = (preserve == Preserve::Errors).then(|| Stubborn::new(&self.flat)).flatten();
        search(&Whole { product, stubborn, marked });
    }

    fn has_symmetry(&self) -> bool {
        Symmetry(self, &[]).exists()
    }

    fn lend_quotient(&self, purpose: &Purpose<'_>, request: Request<'_>, search: &mut dyn FnMut(&Quotient<'_>)) {
        Symmetry(self, &[]).lend(self, purpose, request, search);
    }

    fn automorphisms(&self, _: &Watch, _: bool) -> Vec<Automorphism<'_>> {
        Symmetry(self, &[]).automorphisms()
    }

    fn count_by_symmetry(&self, limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
        Symmetry(self, &[]).count(self, limits)
    }

    fn symmetries(&self) -> Vec<String> {
        Symmetry(self, &[]).describe()
    }

    fn components(&self, watch: &Watch, _: &Limits) -> Result<Result<Components, Indivisible>, Stop> {
        let legend = Box::new(Product::new(self.flat.automata(), &Vectors::default(), LabelTable::default()));
        Ok(Ok(Components {
            flat: self.watched(watch),
            merges: Vec::new(),
            is_bounded: false,
            legend,
            ranking: Vec::new(),
        }))
    }

    fn hierarchy(&self, _: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        let mut network = self.flat.written.clone();
        if !self.relabelling.is_identity() {
            network = Arc::new(Arc::unwrap_or_clone(network).relabelled(&self.relabelling));
        }
        Ok(Ok(Hierarchy { network, merges: Vec::new(), may_fail: false, has_priorities: false, is_bounded: false }))
    }

    fn actor_count(&self) -> usize {
        self.flat.leaves.len()
    }

    fn actors_named(&self, names: &[&str], _: &Limits) -> Result<Vec<Result<Actor, Diagnostic>>, Stop> {
        Ok(super::predicates::leaves_named(&self.flat, names))
    }

    fn refuse_fairness(&self) -> Result<(), Diagnostic> {
        self.flat.leaves.iter().find(|leaf| leaf.automaton.is_product).map_or(Ok(()), |leaf| {
            let name = self.flat.path(leaf.node);
            Err(Diagnostic::new(format!(
                "the leaves of `{name}` cannot be told apart: it has become one leaf, being under `prio` or having too many vectors"
            )))
        })
    }

    fn read_predicates(&self, predicates: &[Predicate], context: &mucalc::Context) -> Result<Predicates, Diagnostic> {
        let (mut distinct, mut used_defines, mut named_leaves) = (IndexSet::new(), Vec::new(), Vec::new());
        let read = super::predicates::read(&self.flat, predicates, context, (&mut used_defines, &mut named_leaves))?;
        let propositions = read.into_iter().map(|each| Proposition(distinct.insert_full(each).0 as u32)).collect();
        let model = Box::new(Self { propositions: distinct.into_iter().collect(), named_leaves, ..self.clone() });
        Ok(Predicates { model, propositions, used_defines })
    }

    fn named_leaves(&self) -> &[usize] {
        &self.named_leaves
    }

    fn labels(&self) -> Labels {
        self.flat.labels.clone()
    }

    fn digest(&self) -> u64 {
        let leaves = Vec::from_iter(self.flat.leaves.iter().map(|leaf| leaf.automaton.lts.digest()));
        digest((leaves, &self.flat.vectors, Vec::from_iter(self.flat.labels.iter())))
    }
}

impl Legend for Product {
    fn state(&self, locals: &[StateId]) -> State {
        Self::state(self, locals.iter().copied())
    }
}

/// The product of all the leaves, perhaps with a partial-order reduction.
struct Whole<'a> {
    product: Product,
    stubborn: Option<Stubborn<'a>>,
    /// The propositions, and the leaves that have their loops.
    marked: Option<(Markers, Product)>,
}

impl Whole<'_> {
    fn searched(&self) -> &dyn System {
        self.stubborn.as_ref().map_or(&self.product, |stubborn| stubborn)
    }
}

impl System for Whole<'_> {
    fn width(&self) -> usize {
        self.product.width()
    }

    fn initial(&self) -> State {
        self.product.initial()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        self.searched().stepper()
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        self.searched().part_stepper()
    }

    fn labels(&self) -> &LabelTable {
        self.product.labels()
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl StandIn for Whole<'_> {
    fn valuator(&self, _: bool) -> Option<Box<dyn Valuator + '_>> {
        Some(match &self.marked {
            Some((markers, leaves)) => markers.valuator(leaves),
            None => Box::new(crate::models::frontend::NoPropositions),
        })
    }

    fn lift(&self, path: &Path, end: PathEnd, _: &Limits) -> Result<Lifted, Stop> {
        Lifted::literally(&self.product, path, end)
    }
}
