//! Hands a job to the symbolic engine, with each component minimised first unless the job is literal.

use super::neighbours::Layout;
use super::planner::{Means, Planner};
use super::pool::Pool;
use super::shape::Meter;
use super::{Answers, Cache, Job, Plan, Reduced, Solved, View, or_limit, search};
use crate::components::{Components, Parts};
use crate::model::Model;
use crate::symbolic::Engine;
use crate::{Limits, Result};

pub fn solve<J: Job>(
    model: &Model,
    job: &J,
    is_literal: bool,
    cache: &Cache,
    limits: &Limits,
) -> Result<Answers<J::Answer>> {
    let parts = match model.components(job.watch(), limits)? {
        Components::Parts(parts) => *parts,
        Components::Whole { .. } if let Some(parts) = model.as_one_component(limits)? => parts,
        // To list the states of the one component is to answer the question.
        Components::Whole { .. } => return search(job, &Vec::from_iter(0..job.questions()), limits),
    };
    let means = Means { cache, meter: &Meter::new(u64::MAX), limits };
    let answer = |question| Leaves::new(job, question, &parts, is_literal, means)?.answer(u64::MAX, limits);
    (0..job.questions()).map(|question| or_limit(answer(question))).collect()
}

/// A network's own components, as one question sees them.
pub struct Leaves<'a, J> {
    job: &'a J,
    question: usize,
    parts: &'a Parts<'a>,
    is_literal: bool,
    view: View,
    pool: Pool,
}

impl<'a, J: Job> Leaves<'a, J> {
    pub fn new(job: &'a J, question: usize, parts: &'a Parts<'a>, is_literal: bool, means: Means<'_>) -> Result<Self> {
        let flat = &*parts.flat;
        let mut view = if is_literal { job.literal_view(&flat.labels) } else { job.view(question, &flat.labels) };
        [parts.fault, parts.valid_end].into_iter().flatten().for_each(|label| view.single_out(label));
        let layout = Layout::new(&flat.nodes, flat.leaves.iter().map(|leaf| leaf.node));
        let mut planner = Planner::new(Pool::of_network(flat, &view, parts.valid_end), layout);
        if !is_literal {
            planner.start(means)?;
        }
        Ok(Self { job, question, parts, is_literal, view, pool: planner.pool })
    }

    /// Gives up with [`Stop::Budget`](crate::Stop::Budget) after about `work` steps in the diagrams.
    pub fn answer(&self, work: u64, limits: &Limits) -> Result<Solved<J::Answer>> {
        let reduced = Reduced::new(self.parts, &self.view, &self.pool, self.job.system());
        let engine = Engine::new(&reduced, self.is_literal, work, limits);
        let answer = self.job.answer_symbolically(self.question, &engine, limits)?;
        let plan = Plan { symbolic: engine.summary().cloned(), ..Plan::new(self.parts, &self.view, &self.pool) };
        Ok(Solved { answer, plan: Some(plan) })
    }
}
