//! A smaller system with the same deadlocks, failed assertions, run-time errors and reached statements.
//!
//! Three reductions make it. Variables whose values no longer matter are set to zero (`liveness`). Where
//! the steps of one process are independent of all that the others can still do (`independence`), only
//! they are taken. And where that leaves a process one step, it is merged with the step before.

mod independence;
mod liveness;
mod stepper;
#[cfg(test)]
mod tests;

use super::machine::Mode;
use super::{Coverage, Promela, PromelaSystem};
use crate::Stop;
use crate::lts::{Batch, Halt, LabelTable, Path, Run, State, Stepper, System};
use independence::Independence;
use liveness::Liveness;
use stepper::ReducedStepper;

/// The analyses of one model, and its code with the resets.
pub struct Reduction<'a> {
    literal: &'a Promela,
    liveness: Liveness,
    /// Absent if no variable is ever reset.
    resetting: Option<Promela>,
}

impl<'a> Reduction<'a> {
    pub fn new(literal: &'a Promela) -> Self {
        let liveness = Liveness::new(&literal.program);
        let resetting = liveness.with_resets(&literal.program).map(|program| literal.with_program(program));
        Self { literal, liveness, resetting }
    }

    /// Every label of the system is `tau`.
    pub fn system<'s>(&'s self, assertions: bool, coverage: &'s Coverage) -> Reduced<'s> {
        let mode = Mode { assertions, unlabelled: true };
        let inner = self.resetting.as_ref().unwrap_or(self.literal).system().with_mode(mode);
        let independence = Independence::new(&inner, &self.liveness);
        Reduced { reduction: self, inner: inner.with_coverage(coverage), independence }
    }
}

pub struct Reduced<'a> {
    reduction: &'a Reduction<'a>,
    inner: PromelaSystem<'a>,
    /// Absent if no step is ever independent.
    independence: Option<Independence<'a>>,
}

impl Reduced<'_> {
    pub fn is_valid_end(&self, state: &[u64]) -> bool {
        self.inner.flags(state).end
    }

    /// The run of the literal system that a path of this one stands for. It ends early at a state
    /// where another process fails, which this system has put off.
    pub fn lift(&self, path: &Path) -> Result<Run, Stop> {
        let literal = self.reduction.literal.system().with_mode(self.inner.mode);
        let forget = |state: &[u64]| self.reduction.liveness.forget(literal.program(), literal.layout(), state);
        let (mut stepper, mut batch) = (literal.stepper(), Batch::new(literal.width()));
        let (mut state, mut choices) = (literal.initial(), Vec::new());
        for target in self.unmerged(path) {
            batch.clear();
            match stepper.successors(&state, &mut batch) {
                Ok(()) => {}
                Err(Halt::Fault) => break,
                Err(halt) => return Err(halt.into_stop(|| Ok(Path::default()))),
            }
            let wanted = forget(&target);
            let choice = batch.iter().position(|(_, next)| forget(next) == wanted).expect("resets change no step");
            state = batch.state(choice).into();
            choices.push(choice);
        }
        Ok(Run { choices, loop_start: None })
    }

    /// The states of `path`, and those inside its merged steps.
    fn unmerged(&self, path: &Path) -> Vec<State> {
        let targets = path.steps.iter().map(|(_, state)| state.clone());
        let Some(independence) = &self.independence else { return targets.collect() };
        let mut stepper = ReducedStepper::new(&self.inner, independence);
        let sources = std::iter::once(self.initial()).chain(targets.clone());
        sources.zip(targets).flat_map(|(source, target)| stepper.way(&source, &target)).collect()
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
        match &self.independence {
            Some(independence) => Box::new(ReducedStepper::new(&self.inner, independence)),
            None => self.inner.stepper(),
        }
    }

    fn labels(&self) -> &LabelTable {
        self.inner.labels()
    }
}
