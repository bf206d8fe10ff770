//! The compositional engine: it minimises a model's components, composes some, and repeats (Graf and Steffen,
//! "Compositional minimization of finite state systems", 1990). What remains is searched by the explicit engine.
//!
//! `docs/strategies.md` has the arguments for each step.

mod attempt;
mod interface;
mod lift;
mod neighbours;
mod piece;
mod plan;
mod planner;
mod pool;
mod priority;
mod reduced;
mod shape;
mod sparse;
#[cfg(test)]
pub(crate) mod tests;
mod unfolded;
mod view;

use std::time::Duration;

pub use attempt::Attempt;
pub use piece::Size;
pub use plan::{Diagrams, Plan, Step};
pub use reduced::Reduced;
pub use shape::Cache;
pub use view::Congruence;

use super::{Answer, Engine, EngineKind, Failure, Finding, Outcome, Question, Task, Unsupported, lazy_fairness};
use crate::Stop;
use crate::models::frontend::{Frontend, Purpose, Watch};
use planner::Means;
use shape::Meter;

/// The most cases of one formula.
const MAX_CASES: usize = 1 << 10;
/// The work of a head start for each component, beyond what it is given.
const WORK_PER_COMPONENT: u64 = 800;

#[derive(Default)]
pub struct Compositional {
    /// With one, it gives way with [`Stop::Budget`] where the model proves hard.
    pub head_start: Option<HeadStart>,
}

/// A bound on work, which unlike time is the same in every run.
#[derive(Clone, Copy)]
pub struct HeadStart {
    /// In about states and transitions built.
    pub work: u64,
    /// The steps that the split of the model may try, and the time that it may take if they are slow.
    pub split_steps: u64,
    pub split_time: Duration,
    /// If some component has become smaller by then, search what remains without a bound.
    pub searches_remainder: bool,
}

impl Engine for Compositional {
    fn kind(&self) -> EngineKind {
        EngineKind::Compositional
    }

    fn supports(&self, model: &dyn Frontend, question: &Question<'_>) -> Result<(), Unsupported> {
        match question {
            _ if model.as_lts().is_some() => Err(Unsupported::Flat),
            Question::Count | Question::Lts(None) => Err(Unsupported::LiteralStates),
            Question::Temporal { property, .. } if property.automaton.is_none() => Err(Unsupported::ClaimVariables),
            _ => Ok(()),
        }
    }

    /// A `forall` is taken one value at a time, since each case hides more than the whole.
    fn answer(&self, question: &Question<'_>, task: &Task<'_>) -> Result<Answer, Failure> {
        let work = |start: HeadStart| start.work + WORK_PER_COMPONENT * task.model.actor_count() as u64;
        let meter = &Meter::new(self.head_start.map_or(u64::MAX, work));
        let (cases, wanted) = match *question {
            // A witness for one case would be none for the whole.
            Question::Formula { property, wanted } if !wanted.witness => {
                (mucalc::analysis::cases(property, MAX_CASES), wanted)
            }
            _ => Default::default(),
        };
        let mut largest = None::<Answer>;
        for property in &cases {
            let case = Question::Formula { property, wanted };
            let answer = self.compose(&case, &case.watch(), meter, task, false)?;
            if !matches!(answer.outcome, Outcome::Decided(Finding { holds: true, .. })) {
                return Ok(answer);
            }
            largest = largest.filter(|largest| largest.counts >= answer.counts).or(Some(answer));
            meter.extend(WORK_PER_COMPONENT * task.model.actor_count() as u64);
        }
        let compose = |asked: &Question<'_>, watch: &Watch| {
            self.compose(asked, watch, meter, task, std::ptr::addr_eq(asked, question) && question.fairness().is_none())
        };
        largest.map_or_else(|| lazy_fairness::decide(question, task, usize::MAX, compose), Ok)
    }
}

impl Compositional {
    /// `is_whole` says that this composition settles the question, and is not one of several.
    fn compose(
        &self,
        question: &Question<'_>,
        watch: &Watch,
        meter: &Meter,
        task: &Task<'_>,
        is_whole: bool,
    ) -> Result<Answer, Failure> {
        let bounded =
            |start: HeadStart| task.limits.with_max_preparation(start.split_steps).with_time_slice(start.split_time);
        let limits = &self.head_start.map_or_else(|| task.limits.clone(), bounded);
        let components = Task { limits, ..*task }.ranked_components(watch)?;
        meter.charge(components.flat.vectors.part_count() as u64)?;
        task.model.with_stand_in(&Purpose::literal(watch), |literal| {
            let mut attempt = Attempt::new(question, watch, &components, literal, task)?;
            match attempt.run(Means { cache: &task.options.cache, meter, limits: task.limits }) {
                // What remains never has more states than the whole, and unless that is symmetric, is searched by the same means.
                Err(Failure::Stopped(Stop::Budget))
                    if is_whole
                        && self.head_start.is_some_and(|start| start.searches_remainder)
                        && attempt.has_gained()
                        && !task.model.has_symmetry() =>
                {
                    (task.hint)(super::Hint::Stalled);
                    attempt.search(task.limits)
                }
                result => result,
            }
        })
    }
}
