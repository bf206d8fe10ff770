//! What remains of a network, as a system that can stand in for the model.

use super::lift;
use super::pool::{ComponentId, Pool};
use super::priority::Priorities;
use super::view::View;
use crate::core::lts::{Batch, Halt, LabelId, LabelTable, Marker, PartStepper, Path, State, Stepper, System};
use crate::models::components::Components;
use crate::models::frontend::{Lifted, PathEnd, StandIn, Valuator};
use crate::models::network::{Markers, Product, Vectors};
use crate::{Limits, Stop};

/// How many steps are taken to learn how many successors a state has.
const SAMPLE_STEPS: usize = 8;
/// So many words of successors count as much memory.
const MANY_WORDS: u64 = 1 << 23;

/// Equivalent to the model, as far as a [`View`] can tell. It halts with a fault where the model can.
pub struct Reduced<'a> {
    pub(super) components: &'a Components,
    pub(super) view: &'a View,
    pub(super) pool: &'a Pool,
    /// The leaves of the product.
    pub(super) live: Vec<ComponentId>,
    /// The vectors of the product, and apart from them the loops of the propositions.
    pub(super) vectors: Vectors,
    markers: Markers,
    pub(super) product: Product,
    /// The label of a failing step, if a vector still has it.
    pub(super) fault: Option<LabelId>,
    pub(super) priorities: Option<Priorities>,
    pub(super) literal: &'a dyn System,
}

impl<'a> Reduced<'a> {
    pub(super) fn new(components: &'a Components, view: &'a View, pool: &'a Pool, literal: &'a dyn System) -> Self {
        let (live, vectors) = pool.remainder();
        let (markers, vectors) = Markers::separate(&vectors, &components.flat.labels);
        let priorities = Priorities::new(components, view);
        let step_of = |label| priorities.as_ref().map_or(label, |priorities| priorities.step_of(label));
        let fault = components.marker(Marker::Fault);
        let fault = fault.filter(|&fault| vectors.iter().any(|vector| step_of(vector.result) == fault));
        let leaves = live.iter().map(|&id| pool.component(id).piece.lts.clone()).collect();
        let product = Product::new(leaves, &vectors, LabelTable::from(components.flat.labels.clone()));
        Self { components, view, pool, live, vectors, markers, product, fault, priorities, literal }
    }

    /// The label of the step that a label of the product stands for.
    pub(super) fn step_of(&self, label: LabelId) -> LabelId {
        self.priorities.as_ref().map_or(label, |priorities| priorities.step_of(label))
    }

    /// Appends the steps of the product that no other outranks.
    pub(super) fn unbeaten(&self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let start = out.len();
        (&self.product).successors(state, out)?;
        self.priorities.iter().for_each(|priorities| priorities.apply(out, start));
        Ok(())
    }

    /// Whether its steps are just those of the product.
    fn is_plain(&self) -> bool {
        self.fault.is_none() && self.priorities.is_none()
    }

    pub fn components(&self) -> &Components {
        self.components
    }

    /// Its steps include the loops that mark faults and valid end states.
    pub fn product(&self) -> &Product {
        &self.product
    }

    /// The vectors of the product, and the loops of the propositions.
    pub fn all_vectors(&self) -> Vectors {
        self.pool.remainder().1
    }

    /// Whether it takes a search to tell that no step of the model fails.
    pub fn may_fail(&self) -> bool {
        self.fault.is_some()
    }

    /// About how many states a search can visit for `work`, or `None` if that is too few to be of use.
    pub(super) fn states_for(&self, work: u64) -> Option<u64> {
        let (components, width) = (self.live.len() as u64, self.width() as u64);
        // Each component may give a successor. Where those would take much memory, every step of the sample counts.
        let words = components * width;
        if words > work || (words > MANY_WORDS && words * SAMPLE_STEPS as u64 > work) {
            return None;
        }
        let (mut state, mut batch, mut fan_outs) = (self.initial(), Batch::new(self.width()), [0; SAMPLE_STEPS]);
        for (step, fan_out) in fan_outs.iter_mut().enumerate() {
            batch.clear();
            (&self.product).successors(&state, &mut batch).ok()?;
            *fan_out = batch.len() as u64;
            if !batch.is_empty() {
                state = batch.state(step % batch.len()).into();
            }
        }
        // The median, since a walk passes far more often than a search through a state in which all compete for a lock.
        let fan_out = *fan_outs.select_nth_unstable(SAMPLE_STEPS / 2).1;
        Some(work / (1 + components / 8 + fan_out * width.div_ceil(4))).filter(|&states| states > 4 * fan_out)
    }
}

impl StandIn for Reduced<'_> {
    fn valuator(&self, _: bool) -> Option<Box<dyn Valuator + '_>> {
        Some(self.markers.valuator(&self.product))
    }

    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
        lift::lift(self, path, end, limits)
    }
}

impl System for Reduced<'_> {
    fn width(&self) -> usize {
        self.product.width()
    }

    fn initial(&self) -> State {
        self.product.initial()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        if self.is_plain() { self.product.stepper() } else { Box::new(self) }
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        self.is_plain().then(|| self.product.part_stepper())?
    }

    fn labels(&self) -> &LabelTable {
        self.product.labels()
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl Stepper for &Reduced<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let start = out.len();
        self.unbeaten(state, out)?;
        out.labels_mut()[start..].iter_mut().for_each(|label| *label = self.step_of(*label));
        if self.fault.is_some_and(|fault| out.labels()[start..].contains(&fault)) {
            out.truncate(start);
            return Err(Halt::Fault);
        }
        Ok(())
    }
}
