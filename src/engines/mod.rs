//! The engines that answer questions about a model, and the portfolio that shares time and memory among them.

pub mod cluster;
pub mod compositional;
pub mod explicit;
mod guided;
mod lazy_fairness;
mod options;
pub mod portfolio;
mod question;
mod splits;
pub mod symbolic;

use std::sync::Arc;

use serde::Serialize;

pub use options::{Options, Strategy};
pub use question::{Answer, Evidence, Failure, Finding, Outcome, Question, Unsupported};

use crate::Limits;
use crate::models::components::{Components, Indivisible};
use crate::models::frontend::{Frontend, Watch};
use splits::Splits;

/// What gave an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EngineKind {
    /// A search of the whole system, state by state, in one process or in a cluster.
    OnTheFly,
    /// A search of what is left once components have been minimised and composed.
    Compositional,
    /// Decision diagrams.
    Symbolic,
}

/// A method of answering questions.
///
/// An engine is written as one computation that polls the limits of its task. The portfolio suspends it at a poll when
/// its time slice is over, and resumes it there.
pub trait Engine: Send + Sync {
    fn kind(&self) -> EngineKind;

    /// Says why it cannot answer, as far as that is known before any work. [`Self::answer`] may find further reasons.
    fn supports(&self, model: &dyn Frontend, question: &Question<'_>) -> Result<(), Unsupported>;

    fn answer(&self, question: &Question<'_>, task: &Task<'_>) -> Result<Answer, Failure>;

    /// Whether two questions that are asked together are to be given to it together. They then share their turns.
    fn groups(&self, _model: &dyn Frontend, _questions: [&Question<'_>; 2]) -> bool {
        false
    }

    /// Gives `reply` the index and the result of each question, as soon as it has one.
    fn answer_group(
        &self,
        questions: &[&Question<'_>],
        task: &Task<'_>,
        reply: &mut dyn FnMut(usize, Result<Answer, Failure>),
    ) {
        (0..questions.len()).for_each(|index| reply(index, self.answer(questions[index], task)));
    }
}

/// What an engine works on.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub model: &'a dyn Frontend,
    pub options: &'a Options,
    pub limits: &'a Limits,
    splits: &'a Splits,
    hint: &'a (dyn Fn(Hint) + Sync),
}

/// What an engine can tell the portfolio before it has an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// The question has proved hard, so other engines may try it too.
    Stalled,
    /// The engine holds more states than a search could ever visit, so it deserves more time.
    BeyondSearch,
}

impl Task<'_> {
    /// The components of the model, if their product alone gives its steps. Engines that watch the same share them.
    fn components(&self, watch: &Watch) -> Result<Arc<Components>, Failure> {
        let components = self.ranked_components(watch)?;
        components.refuse_ranking().map_err(|Indivisible(reason)| Unsupported::Indivisible(reason))?;
        Ok(components)
    }

    /// The same for an engine that applies their ranking.
    fn ranked_components(&self, watch: &Watch) -> Result<Arc<Components>, Failure> {
        let split = self.splits.of(self.model, watch, self.limits)?;
        Ok(split.map_err(|Indivisible(reason)| Unsupported::Indivisible(reason))?)
    }
}
