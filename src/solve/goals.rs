//! The properties of a query, each by itself, for work that is no search of one model.

use std::collections::BTreeSet;

use super::verify::selection::{Selected, Watched};
use super::{formulas, references};
use crate::engines::Question;
use crate::models::coverage::Coverage;
use crate::models::frontend::Frontend;
use crate::{Check, Diagnostic, Kind, Limits, Model, Query, Result, Verify};

/// One property, as one model has read it.
pub struct Goal {
    pub name: String,
    pub demand: Demand,
    /// The query that asks for it alone.
    pub alone: Query<'static>,
    /// The free names of its formula, which may be parameters, and perhaps more.
    pub names: BTreeSet<String>,
}

pub enum Demand {
    NoDeadlock,
    Assertions,
    /// With the model that knows its predicates, if it has any.
    Formula(Box<mucalc::Property>, Option<Box<dyn Frontend>>),
    Temporal(Box<Watched>),
}

impl Goal {
    /// The model that its question is about.
    pub fn model<'a>(&'a self, model: &'a Model) -> &'a dyn Frontend {
        match &self.demand {
            Demand::Formula(_, Some(own)) => &**own,
            Demand::Temporal(watched) => watched.model(model),
            _ => model.frontend(),
        }
    }

    /// Its question, without fairness.
    pub fn question<'a>(&'a self, coverage: &'a Coverage) -> Question<'a> {
        match &self.demand {
            Demand::NoDeadlock => Question::Errors { deadlock: true, assertions: false, coverage },
            Demand::Assertions => Question::Errors { deadlock: false, assertions: true, coverage },
            Demand::Formula(property, _) => Question::Formula { property, wanted: Default::default() },
            Demand::Temporal(watched) => watched.question(None),
        }
    }
}

/// The properties that `query` asks of `model`, in order.
pub fn goals(model: &Model, query: &Query<'_>, limits: &Limits) -> Result<Vec<Goal>> {
    match query {
        Query::Verify(verify) => Ok(of_verify(model, verify)?),
        Query::Check(check) => of_check(model, check, limits),
        _ => Err(Diagnostic::new("only `check` and `verify` have properties").into()),
    }
}

fn of_verify(model: &Model, query: &Verify) -> Result<Vec<Goal>, Diagnostic> {
    let Selected { deadlock, assertions, temporal, .. } = Selected::new(model, query)?;
    let none = Verify { only: Vec::new(), blocks: Vec::new(), formulas: Vec::new(), ..query.clone() };
    let only = |kind| Query::Verify(Verify { only: vec![kind], ..none.clone() });
    let error =
        |name: &str, demand, kind| Goal { name: name.into(), demand, alone: only(kind), names: BTreeSet::new() };
    let mut goals = Vec::from_iter(deadlock.then(|| error("no deadlock", Demand::NoDeadlock, Kind::Deadlock)));
    goals.extend(assertions.then(|| error("assertions", Demand::Assertions, Kind::Assertions)));
    // Those that the model states come first.
    let texts = std::iter::repeat_n(None, temporal.len() - query.formulas.len()).chain(query.formulas.iter().map(Some));
    for (watched, text) in temporal.into_iter().zip(texts) {
        let alone = match (text, watched.name.strip_prefix("ltl ")) {
            (Some(text), _) => Query::Verify(Verify { formulas: vec![text.clone()], ..none.clone() }),
            (_, Some(block)) => Query::Verify(Verify { blocks: vec![block.to_owned()], ..none.clone() }),
            _ if watched.property.stutters => only(Kind::Acceptance),
            _ => only(if watched.option.ends_with("progress") { Kind::Progress } else { Kind::Acceptance }),
        };
        let words = text.into_iter().flat_map(|text| text.split(|sign: char| !sign.is_alphanumeric() && sign != '_'));
        let names = words.map(str::to_owned).collect();
        goals.push(Goal { name: watched.name.clone(), demand: Demand::Temporal(Box::new(watched)), alone, names });
    }
    Ok(goals)
}

fn of_check(model: &Model, query: &Check, limits: &Limits) -> Result<Vec<Goal>> {
    let (context, mut goals) = (formulas::context(model), Vec::new());
    for text in &query.formulas {
        let (properties, parsed) = formulas::parse(text, &context)?;
        for (name, mut property) in properties {
            if !formulas::is_selected(query, &name) {
                continue;
            }
            let is_spelled = |name: &&String| {
                let words = |token: &&[u8]| {
                    token
                        .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                        .any(|word| word == name.as_bytes())
                };
                property.spelling().iter().any(words)
            };
            let mut names = BTreeSet::from_iter(parsed.used_constants.iter().filter(is_spelled).cloned());
            let read = references::bind(model.frontend(), &mut property, &context, limits)?;
            names.extend(read.iter().flat_map(|read| read.used_defines.iter().cloned()));
            let alone = Query::Check(Check { selected: vec![name.clone()], ..query.clone() });
            let demand = Demand::Formula(Box::new(property), read.map(|read| read.model));
            goals.push(Goal { name, demand, alone, names });
        }
    }
    Ok(goals)
}
