//! A smaller system with the same deadlocks, failed assertions, run-time errors and reached statements,
//! and on request the same verdict for a property of endless runs, or for a formula of the mu-calculus.
//!
//! Three reductions make it. Variables whose values no longer matter are set to zero (`liveness`). Where
//! the steps of one process are independent of all that the others can still do (`independence`), only
//! they are taken. And where that leaves a process one step, it is merged with the step before.

mod access;
mod flow;
mod ghosts;
mod independence;
mod liveness;
mod partitioned;
mod reclaim;
mod scratch;
mod selectors;
mod stepper;
pub mod symmetry;
#[cfg(test)]
mod tests;
mod visibility;

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::claim::Claim;
use super::ir::ProctypeId;
use super::labeller::Labelling;
use super::machine::Mode;
use super::propositions::{Evaluator, Test};
use super::{Promela, PromelaSystem};
use crate::core::lts::{
    Batch, Halt, Label, LabelId, LabelTable, PartStepper, Path, Relabelling, Run, Scheduled, State, Stepper, System,
};
use crate::models::frontend::{Actors, Lifted, PathEnd, Preserve, Purpose, StandIn, Valuator};
use crate::models::temporal::Watcher;
use crate::{Limits, Stop};
use ghosts::Unchecked;
use independence::Independence;
use liveness::Liveness;
pub use partitioned::Processes;
use stepper::ReducedStepper;
use visibility::Visibility;

/// What a reduced system must have in common with the literal one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kept {
    Errors,
    /// Also the endless runs, as `progress` and `accept` labels and the claim or atoms `watcher` see them.
    Runs {
        watcher: Option<ProctypeId>,
        /// Steps may be reordered.
        ignores_stuttering: bool,
        /// A counterexample may be a lasso.
        has_loops: bool,
        /// The events of the steps are seen.
        has_events: bool,
        /// It is seen who moves, and who is enabled.
        is_fair: bool,
        /// It is seen where runs part, so only a single step may be taken alone.
        is_branching: bool,
    },
}

impl Kept {
    fn watcher(self) -> Option<ProctypeId> {
        if let Self::Runs { watcher, .. } = self { watcher } else { None }
    }

    fn has_events(self) -> bool {
        matches!(self, Self::Runs { has_events: true, .. })
    }

    fn is_fair(self) -> bool {
        matches!(self, Self::Runs { is_fair: true, .. })
    }
}

/// The analyses of one model for one purpose, and its code with the resets.
pub struct Reduction<'a> {
    literal: &'a Promela,
    purpose: &'a Purpose<'a>,
    tests: &'a [Test],
    claim: Option<Claim>,
    relabelling: &'a Relabelling,
    labelling: Labelling<'a>,
    /// Absent if nothing may be reduced.
    liveness: Option<(Kept, Liveness)>,
    /// Absent if no variable is ever reset.
    resetting: Option<Promela>,
    /// Present once it is asked for, if assertions are passed over.
    unchecked: OnceLock<Option<Unchecked>>,
}

impl<'a> Reduction<'a> {
    /// `tests` are the propositions of the purpose.
    pub fn new(
        literal: &'a Promela,
        purpose: &'a Purpose<'a>,
        tests: &'a [Test],
        relabelling: &'a Relabelling,
    ) -> Self {
        Self::reclaiming(literal, purpose, tests, relabelling, false)
    }

    /// If it `may_reclaim` finished processes, a search can outgrow it however many slots it has.
    pub fn reclaiming(
        literal: &'a Promela,
        purpose: &'a Purpose<'a>,
        tests: &'a [Test],
        relabelling: &'a Relabelling,
        may_reclaim: bool,
    ) -> Self {
        let (program, watch) = (&literal.program, purpose.watch);
        let claim = purpose.claim.map(|claim| Claim::new(program, claim.id).expect("it was read as a property"));
        let is_branching = matches!(purpose.preserve, Preserve::Branching { .. });
        let kept = match purpose.preserve {
            Preserve::Everything => None,
            Preserve::Errors => Some(Kept::Errors),
            // A path on which the claim writes globals is none of the system's, so it could not be lifted.
            Preserve::Runs { .. } if claim.as_ref().is_some_and(|claim| claim.writes_globals) => None,
            Preserve::Runs { ignores_hidden_steps, has_cycles }
            | Preserve::Branching { ignores_hidden_steps, has_cycles } => Some(Kept::Runs {
                watcher: claim
                    .as_ref()
                    .map(|claim| claim.id)
                    .or_else(|| tests.iter().find_map(|test| test.watcher(program))),
                // A formula asks of each state who is enabled. Fairness to some actors only stands in for fairness to all.
                ignores_stuttering: ignores_hidden_steps && !(is_branching && watch.actors != Actors::None),
                has_loops: has_cycles,
                has_events: watch.events,
                is_fair: watch.actors != Actors::None,
                is_branching,
            }),
        };
        let mut liveness = kept.map(|kept| (kept, Liveness::new(program, kept)));
        if let Some((Kept::Errors, liveness)) = &mut liveness {
            liveness.reclaims = may_reclaim && reclaim::is_unobservable(program);
        }
        let resetting = liveness.as_ref().and_then(|(_, liveness)| liveness.with_resets(program));
        let resetting = resetting.map(|program| literal.with_program(program));
        let labelling = Labelling::new(program, &literal.labels, relabelling, &watch.actors);
        Self { literal, purpose, tests, claim, relabelling, labelling, liveness, resetting, unchecked: OnceLock::new() }
    }

    /// The reduced system, with room for so many processes.
    pub fn system(&self, slots: usize) -> Reduced<'_> {
        self.system_with(slots, true)
    }

    /// The same with only the resets.
    pub fn system_of_all_steps(&self, slots: usize) -> Reduced<'_> {
        self.system_with(slots, false)
    }

    fn system_with(&self, slots: usize, may_reorder: bool) -> Reduced<'_> {
        let (model, watch) = (self.resetting.as_ref().unwrap_or(self.literal), self.purpose.watch);
        let inner = model.system_of(slots).with_mode(Mode { assertions: watch.assertions, unlabelled: !watch.events });
        let liveness = self.liveness.as_ref().filter(|_| may_reorder);
        let independence = liveness.and_then(|&(kept, ref liveness)| {
            let has_ghosts = !watch.assertions && slots >= ghosts::MIN_PROCESSES;
            let unchecked = || self.unchecked.get_or_init(|| Unchecked::new(&model.program, kept, liveness.reclaims));
            let analysed = match has_ghosts.then(unchecked) {
                Some(Some(Unchecked { program, liveness })) => (program, liveness),
                _ => (model.program(), liveness),
            };
            Independence::new(&inner, analysed, kept)
        });
        let checked = model.system_of(slots).with_mode(Mode { assertions: true, unlabelled: true });
        Reduced {
            reduction: self,
            inner: PromelaSystem { coverage: self.purpose.coverage, ..inner },
            checked,
            independence,
        }
    }

    /// Whether the property can tell a step with this label from a hidden one.
    fn sees(&self, label: &[u8]) -> bool {
        self.purpose.watch.events && visibility::is_seen(label, self.purpose.sight)
    }

    /// `None` where any steps of an independent process may be taken alone.
    fn visibility(&self) -> Option<Visibility<'_>> {
        let &(Kept::Runs { has_events: true, is_branching, .. }, _) = self.liveness.as_ref()? else { return None };
        Some(Visibility::new(&self.literal.labels, self.relabelling, self.purpose.sight, is_branching))
    }

    /// `None` where the machine's labels will do.
    fn labelling(&self) -> Option<&Labelling<'_>> {
        let is_seen = self.purpose.watch.events || self.purpose.watch.actors != Actors::None;
        Some(&self.labelling).filter(|labelling| is_seen && !labelling.is_identity())
    }
}

pub struct Reduced<'a> {
    reduction: &'a Reduction<'a>,
    inner: PromelaSystem<'a>,
    /// The same for a claim, whose assertions always count.
    checked: PromelaSystem<'a>,
    /// Absent if no step is ever independent.
    independence: Option<Independence<'a>>,
}

/// A step of the literal system: its label unless any hidden one will do, and its target.
type LiteralStep = (Option<Label>, State);

impl Reduced<'_> {
    /// The literal steps that were merged into a `step` of `stepper` from `source`.
    fn unmerge(&self, stepper: &mut ReducedStepper<'_>, source: &[u64], step: (LabelId, &[u64])) -> Vec<LiteralStep> {
        let way = stepper.way(source, step);
        let label = self.labels().read().get(step.0).clone();
        let unreduced =
            |step: &Scheduled| Label::of_step(step.text.clone(), step.movers.to_vec(), step.enabled.to_vec(), false);
        let mut label = label.scheduled().map(unreduced).or(Some(label));
        way.into_iter().map(|state| (label.take(), state)).collect()
    }

    /// The literal run along `path`. `literal_steps` is asked for those of each step of the path, in the order of the run.
    fn retrace(
        &self,
        path: &Path,
        end: PathEnd,
        limits: &Limits,
        literal_steps: &mut dyn FnMut(usize) -> Vec<LiteralStep>,
    ) -> Result<Lifted, Stop> {
        let Reduction { literal, liveness: Some((_, liveness)), .. } = self.reduction else {
            return Lifted::literally(self, path, end);
        };
        let literal = literal.system_of(self.inner.layout.slots()).with_mode(self.inner.mode);
        let forget = |state: &[u64]| liveness.forget(literal.program(), literal.layout(), state);
        let mut stepper = ReducedStepper::new(literal.machine(), &literal, None, self.reduction.labelling());
        let (mut batch, mut state, mut choices) = (Batch::new(literal.width()), literal.initial(), Vec::new());
        let mut follow = |steps: Range<usize>| {
            let merged = |index| {
                let mut steps = literal_steps(index);
                // A run that is evidence by its last step ends with that, and not with the hidden steps after it.
                if index + 1 == path.steps.len() && end == PathEnd::Open && path.loop_start.is_none() {
                    steps.truncate(1);
                }
                steps
            };
            for (label, target) in steps.flat_map(merged) {
                batch.clear();
                stepper.successors(&state, &mut batch)?;
                let (wanted, labels) = (forget(&target), self.labels().read().clone());
                let is_alike = |own| match &label {
                    Some(label) => labels.get(own) == label,
                    None => !self.reduction.sees(labels.text(own)),
                };
                let is_wanted = |(own, next)| is_alike(own) && forget(next) == wanted;
                let choice = batch.iter().position(is_wanted).expect("resets change no step");
                state = batch.state(choice).into();
                choices.push(choice);
            }
            Ok((state.clone(), choices.len()))
        };
        let start = path.loop_start.unwrap_or(path.steps.len());
        let (mut arrival, mut laps) = (follow(0..start), FxHashMap::default());
        // Dead variables take their values from live ones, so they repeat after a lap or two. A lap that permutes
        // processes is repeated until they are back in their places.
        while let Ok((state, length)) = &arrival
            && path.loop_start.is_some()
            && !laps.contains_key(state)
        {
            laps.insert(state.clone(), *length);
            limits.check()?;
            arrival = follow(start..path.steps.len());
        }
        let (loop_start, fails) = match arrival {
            Ok((state, _)) => (laps.get(&state).copied(), end == PathEnd::Fault),
            Err(Halt::Fault) => (None, true),
            Err(halt) => return Err(halt.into_stop(|| unreachable!("a fault was matched above"))),
        };
        let mut run = Run { choices, loop_start };
        if liveness.reclaims && end == PathEnd::Fault {
            run = reclaim::failing_run(&self.reduction.literal.system().with_mode(self.inner.mode), run, limits)?;
        }
        Ok(Lifted { run, fails })
    }

    fn reduced_stepper<'s>(&'s self, machine: Box<super::machine::Machine<'s>>) -> ReducedStepper<'s> {
        ReducedStepper::new(machine, &self.inner, self.independence.as_ref(), self.reduction.labelling())
            .with_visibility(self.reduction.visibility())
    }

    fn is_plain(&self) -> bool {
        self.independence.is_none() && self.reduction.labelling().is_none()
    }
}

impl StandIn for Reduced<'_> {
    fn is_valid_end(&self, state: &[u64]) -> bool {
        self.inner.flags(state).end
    }

    fn way_to_be_stuck(&self, state: &[u64]) -> Vec<u64> {
        let locations = self.inner.layout.processes(bytemuck::cast_slice(state)).map(|(_, at)| at);
        let waiting = locations.filter(|&at| !self.inner.program().location(at).flags.end).map(u64::from);
        std::collections::BTreeSet::from_iter(waiting).into_iter().collect()
    }

    fn valuator(&self, touching: bool) -> Option<Box<dyn Valuator + '_>> {
        Some(Box::new(Evaluator::new(&self.checked, self.reduction.tests, touching)?))
    }

    fn claim(&self, touching: bool) -> Option<Box<dyn Watcher + '_>> {
        Some(Box::new(self.reduction.claim.as_ref()?.watcher(&self.checked, touching)?))
    }

    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
        let (mut stepper, initial) = (self.reduced_stepper(self.inner.machine()), self.initial());
        self.retrace(path, end, limits, &mut |index| {
            let source = index.checked_sub(1).map_or(&initial, |before| &path.steps[before].1);
            let (label, target) = &path.steps[index];
            self.unmerge(&mut stepper, &source[..self.width()], (*label, &target[..self.width()]))
        })
    }
}

impl System for Reduced<'_> {
    fn width(&self) -> usize {
        self.inner.width()
    }

    fn initial(&self) -> State {
        self.inner.initial()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        if self.is_plain() { self.inner.stepper() } else { Box::new(self.reduced_stepper(self.inner.machine())) }
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        let machine = self.inner.touching_machine()?;
        Some(if self.is_plain() { machine } else { Box::new(self.reduced_stepper(machine)) })
    }

    fn labels(&self) -> &LabelTable {
        self.reduction.labelling().map_or(self.inner.labels(), |labelling| &labelling.labels)
    }
}
