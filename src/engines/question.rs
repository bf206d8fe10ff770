//! What an engine is asked, and what it answers.

use std::sync::Arc;
use std::time::Duration;

use mucalc::analysis;
use mucalc::evidence::{Culprit, Moment};
use mucalc::solver::Wanted;

use super::EngineKind;
use super::compositional::Plan;
use crate::algorithms::equiv::{Difference, Preorder, Relation};
use crate::core::counts::{Count, Counts};
use crate::core::lts::{Lts, Path, Run};
use crate::models::coverage::Coverage;
use crate::models::frontend::{Actors, Lifted, PathEnd, Preserve, Proposition, StandIn, Watch};
use crate::models::temporal::Temporal;
use crate::{Diagnostic, Error, Fairness, Limits, Stop};

/// Any question may also be answered by a run-time error of the model.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// Whether a deadlock or a failed assertion can be reached. A plain search tells `coverage` what it reaches.
    Errors { deadlock: bool, assertions: bool, coverage: &'a Coverage },
    /// Whether a formula of the mu-calculus holds.
    Formula { property: &'a mucalc::Property, wanted: Wanted },
    /// Whether no run, or no fair one, violates a property.
    Temporal { property: &'a Temporal, fairness: Option<Fairness> },
    /// The size of the literal system.
    Count,
    /// An LTS that the relation cannot tell from the model, or with none, the literal one.
    Lts(Option<Relation>),
    /// Whether the model refines `specification`. The preorder is an inclusion.
    Refinement { specification: &'a Lts, preorder: Preorder },
}

impl<'a> Question<'a> {
    pub fn formula(&self) -> Option<&'a mucalc::Property> {
        if let Self::Formula { property, .. } = self { Some(property) } else { None }
    }

    /// The fairness that can change its answer.
    pub fn fairness(&self) -> Option<Fairness> {
        if let Self::Temporal { property, fairness } = self { fairness.filter(|_| property.has_cycles()) } else { None }
    }

    pub fn watch(&self) -> Watch {
        match *self {
            Self::Errors { deadlock, assertions, .. } => Watch { assertions, end_states: deadlock, ..Watch::default() },
            Self::Temporal { property, .. } => property.watch(self.fairness().map_or(Actors::None, |_| Actors::All)),
            Self::Formula { property, wanted } => Watch {
                events: wanted.proof || !analysis::is_about_deadlock(property),
                propositions: property.propositions().iter().copied().map(Proposition).collect(),
                actors: if property.actors().is_empty() {
                    Actors::None
                } else {
                    Actors::Some(property.actors().into())
                },
                ..Watch::default()
            },
            Self::Count | Self::Lts(_) | Self::Refinement { .. } => Watch::of_events(),
        }
    }

    /// What a front end's reductions must keep for it.
    pub fn preserve(&self) -> Preserve {
        match self {
            Self::Errors { .. } => Preserve::Errors,
            Self::Temporal { property, .. } => property.preserve(),
            // A proof is a part of the literal LTS.
            Self::Formula { wanted, .. } if wanted.proof => Preserve::Everything,
            Self::Formula { property, .. } if analysis::is_about_deadlock(property) => Preserve::Errors,
            Self::Formula { property, wanted } => Preserve::Branching {
                ignores_hidden_steps: analysis::ignores_hidden_steps(property),
                has_cycles: analysis::has_lassos(property, wanted.witness),
            },
            Self::Count | Self::Lts(_) | Self::Refinement { .. } => Preserve::Everything,
        }
    }

    /// Whether a search can end in a pass before it has seen every state, and so without meeting a run-time error that
    /// other engines meet. The search then has the say.
    pub fn can_pass_early(&self) -> bool {
        match self {
            Self::Formula { property, .. } => !analysis::needs_every_state(property),
            Self::Temporal { property, .. } => !property.needs_every_state(),
            // After a divergence of the specification anything is allowed.
            Self::Refinement { preorder, .. } => *preorder == Preorder::FailuresDivergence,
            Self::Errors { .. } | Self::Count | Self::Lts(_) => false,
        }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub outcome: Outcome,
    /// What was visited. Deadlocks are counted only for [`Question::Count`] and [`Question::Lts`].
    pub counts: Counts<Count>,
    pub engine: EngineKind,
    /// What was composed, or held as diagrams.
    pub plan: Option<Plan>,
    /// The actors that the search took to be interchangeable, in words.
    pub symmetry: Option<String>,
    /// What the engine has spent on minimising the LTS that it gives.
    pub reduce_time: Duration,
}

impl Answer {
    pub fn new(engine: EngineKind, outcome: Outcome, counts: impl Into<Counts<Count>>) -> Self {
        Self { outcome, counts: counts.into(), engine, plan: None, symmetry: None, reduce_time: Duration::ZERO }
    }

    /// Says that it also rests on the `symmetry` of the model.
    pub fn add_symmetry(&mut self, symmetry: &str) {
        self.symmetry = Some(self.symmetry.take().map_or(symmetry.to_owned(), |own| format!("{symmetry}; {own}")));
    }

    /// Whether the engine took the model's own steps, and so has told the coverage what it reached.
    pub fn has_run_the_model(&self) -> bool {
        self.engine == EngineKind::OnTheFly || self.plan.as_ref().is_some_and(Plan::is_learnt)
    }
}

/// `R` is a run of the literal system, or before lifting, a [`Path`] of the system that was searched.
#[derive(Debug)]
pub enum Outcome<R = Run> {
    Decided(Finding<R>),
    /// A step from the last state of the run fails.
    Fault(R),
    /// The counts are all there is to say.
    Counted,
    Lts(Arc<Lts>),
    /// `None` if the preorder holds.
    Compared(Option<Difference>),
}

#[derive(Debug)]
pub struct Finding<R = Run> {
    pub holds: bool,
    /// A violation always has some, and a property that holds if a witness was wanted.
    pub evidence: Option<Evidence<R>>,
}

#[derive(Debug, Default)]
pub struct Evidence<R = Run> {
    pub path: R,
    /// The part of a formula that the run shows to fail, or to hold.
    pub culprit: Option<Culprit>,
    /// What has failed in a claim or a proposition, in words.
    pub cause: Option<String>,
    /// A shortest path was wanted, and a limit ended the search for one.
    pub may_be_too_long: bool,
    /// The part of the system that proves the verdict, if it was wanted. Its states are numbered anew.
    pub proof: Option<Lts>,
}

impl Outcome<Path> {
    /// For a property that holds unless there is a `counterexample`.
    pub fn refuted_by(counterexample: Option<Path>) -> Self {
        let evidence = counterexample.map(|path| Evidence { path, ..Evidence::default() });
        Self::Decided(Finding { holds: evidence.is_none(), evidence })
    }

    /// The result of a search of `system`, in terms of the literal system. A [`Stop::Fault`] is an outcome too.
    pub fn lift(
        found: Result<Self, impl Into<Failure>>,
        system: &dyn StandIn,
        limits: &Limits,
    ) -> Result<Outcome, Failure> {
        Ok(match found.map_err(Into::into) {
            Ok(Self::Fault(path)) => Outcome::Fault(system.lift(&path, PathEnd::Fault, limits)?.run),
            Err(Failure::Stopped(Stop::Fault(path))) => Outcome::Fault(system.lift(&path, PathEnd::Fault, limits)?.run),
            Err(failure) => return Err(failure),
            Ok(Self::Decided(Finding { holds, evidence: None })) => Outcome::Decided(Finding { holds, evidence: None }),
            Ok(Self::Decided(Finding {
                holds,
                evidence: Some(Evidence { path, culprit, cause, may_be_too_long, proof }),
            })) => {
                let ends_in_state = culprit.as_ref().is_none_or(|culprit| culprit.moment == Moment::State);
                match system.lift(&path, if ends_in_state { PathEnd::Stable } else { PathEnd::Open }, limits)? {
                    Lifted { run, fails: true } => Outcome::Fault(run),
                    Lifted { run: path, .. } => Outcome::Decided(Finding {
                        holds,
                        evidence: Some(Evidence { path, culprit, cause, may_be_too_long, proof }),
                    }),
                }
            }
            Ok(Self::Counted) => Outcome::Counted,
            Ok(Self::Lts(lts)) => Outcome::Lts(lts),
            Ok(Self::Compared(difference)) => Outcome::Compared(difference),
        })
    }
}

/// Why an engine has no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Input(#[from] Diagnostic),
    #[error(transparent)]
    Stopped(#[from] Stop),
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(diagnostic) => Self::Input(diagnostic),
            Error::Stopped(stop) => Self::Stopped(stop),
        }
    }
}

/// Why an engine cannot answer a question at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("the model is one component: {0}")]
    Indivisible(String),
    #[error("the model is a flat LTS")]
    Flat,
    #[error("it needs each of the model's own states")]
    LiteralStates,
    #[error("the never claim has variables")]
    ClaimVariables,
    #[error("the formula's data takes too many values")]
    FormulaData,
    #[error("the model has a run-time error, which a search need not meet before it passes")]
    RunTimeError,
    #[error("it does not look for cycles")]
    Cycles,
    #[error("it checks only safety and reachability properties whose monitor has at most {0} states")]
    Monitor(u16),
    #[error("it saves --evidence only for a safety property, and without --witness")]
    Proof,
    #[error("it needs all states of each leaf, and one has too many")]
    LazyLeaves,
    #[error("it looks only for deadlocks and short proofs of formulas, in networks")]
    Guidance,
    #[error("it does not compare")]
    Comparison,
}
