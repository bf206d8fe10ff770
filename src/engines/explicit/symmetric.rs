//! Answers a question on a quotient by symmetry, and refines the quotient until its answer is the model's.
//!
//! The first quotient keeps apart only the actors that the model and the propositions name, and is fair to none. An
//! answer can fail to stand in four ways, each with its remedy:
//!
//! - The property tells the labels of an orbit apart. The members in the odd labels are kept apart.
//! - The counterexample starves an actor. The next search is fair to more of them.
//! - The quotient has more runs than the model. Only a proof counts then, and the next quotient adds none.
//! - The quotient fails where the model need not. The next one adds no failures.

use mucalc::Property;
use mucalc::analysis::{self, Preservation};

use super::purpose;
use crate::core::counts::{Count, Counts};
use crate::core::lts::{Actor, LabelId, Path};
use crate::engines::{Answer, Failure, Finding, Outcome, Question, Task, lazy_fairness};
use crate::models::coverage::Coverage;
use crate::models::formulas::alphabet;
use crate::models::frontend::{Actors, Preserve, Purpose, StandIn, Watch};
use crate::models::symmetry::{Orbits, Quotient, Request};
use crate::{Capacity, Stop};

/// So many quotients are tried. Each actor that is kept apart multiplies the states, so only so many are added at once.
const ROUNDS: usize = 6;
const MAX_TOLD_APART: usize = 3;
const MAX_STARVED: usize = 2;
const MAX_CASES: usize = 1 << 12;

/// Why the search of a quotient gives no answer.
enum Doubt {
    /// The property tells labels of one orbit apart. If the list is not empty, it is by these members.
    Labels(Vec<Actor>),
    AddedRuns,
    AddedFailure,
}

/// A search of a quotient: what it has found, and what it has visited.
pub type Search<'a> =
    &'a dyn Fn(&Question<'_>, &Watch, &dyn StandIn) -> (Result<Outcome<Path>, Failure>, Counts<Count>);

/// Gives `None` if no quotient answers `question`.
pub fn answer(question: &Question<'_>, search: Search<'_>, task: &Task<'_>) -> Option<Result<Answer, Failure>> {
    if task.options.literal || question.preserve() == Preserve::Everything || !task.model.may_have_quotient() {
        return None;
    }
    let &Question::Formula { property, wanted } = question else { return refine(question, search, task) };
    if property.needs_all_labels() {
        return None;
    }
    let ask = |property: &Property| refine(&Question::Formula { property, wanted }, search, task);
    if wanted.witness {
        return ask(property);
    }
    // A case of a `forall` over the members names only one of them.
    ask(property).or_else(|| {
        let mut last = None;
        for case in analysis::cases(property, MAX_CASES) {
            if !last.insert(ask(&case)?).as_ref().is_ok_and(super::holds) {
                break;
            }
        }
        last
    })
}

fn refine(question: &Question<'_>, search: Search<'_>, task: &Task<'_>) -> Option<Result<Answer, Failure>> {
    let (mut apart, mut fair_to, mut has_fair_members) = (Vec::new(), Vec::new(), false);
    let mut may_add_runs = match *question {
        Question::Formula { property, wanted } => analysis::is_universal(property) && !wanted.witness,
        _ => !task.options.swarm && !task.options.approximate,
    };
    let mut may_add_failures = true;
    for _ in 0..ROUNDS {
        let mut watch = question.watch();
        if question.fairness().is_some() {
            watch.actors = if fair_to.is_empty() { Actors::None } else { Actors::Some(fair_to.clone()) };
        }
        let request =
            Request { apart: &apart, may_add_runs, may_add_failures, is_distributed: task.options.cluster.is_some() };
        let (result, others) = attempt(question, (&watch, request), search, task)?;
        // Those that the property names are the likeliest to matter, and cost no symmetry.
        let tries_others = question.fairness().is_some() && fair_to.is_empty() && !others.is_empty();
        match result {
            Err(Doubt::Labels(told)) if told.is_empty() => return None,
            Err(Doubt::Labels(told)) => apart.extend(told),
            Err(Doubt::AddedRuns) if tries_others => fair_to = others,
            Err(Doubt::AddedRuns) => may_add_runs = false,
            Err(Doubt::AddedFailure) => may_add_failures = false,
            Ok(Err(failure)) => return Some(Err(failure)),
            Ok(Ok(mut answer)) => {
                match lazy_fairness::starved_despite_detours(question, &mut answer, task) {
                    Err(stop) => return Some(Err(stop.into())),
                    Ok(starved) if starved.is_empty() => return Some(Ok(answer)),
                    Ok(_) if tries_others => fair_to = others,
                    Ok(mut starved) => {
                        starved.retain(|actor| !fair_to.contains(actor));
                        if starved.is_empty() || std::mem::replace(&mut has_fair_members, true) {
                            return None;
                        }
                        fair_to.extend(starved.into_iter().take(MAX_STARVED));
                        fair_to.sort_unstable();
                    }
                };
            }
        }
    }
    None
}

type Attempt = Result<Result<Answer, Failure>, Doubt>;

/// Searches one quotient, if there is one. Also gives the actors that it does not permute.
fn attempt(
    question: &Question<'_>,
    (watch, request): (&Watch, Request<'_>),
    search: Search<'_>,
    task: &Task<'_>,
) -> Option<(Attempt, Vec<Actor>)> {
    let (purpose, reached, mut attempt) = (purpose(question, watch, task), Coverage::default(), None);
    let own = Purpose { coverage: purpose.coverage.map(|_| &reached), ..purpose };
    task.model.lend_quotient(&own, request, &mut |quotient| {
        attempt = Some((judge(question, watch, quotient, search, task), quotient.others.clone()));
    });
    if let (Some(coverage), Some((Ok(_), _))) = (purpose.coverage, &attempt) {
        coverage.add(reached.covered().clone());
    }
    attempt
}

fn judge(
    question: &Question<'_>,
    watch: &Watch,
    quotient: &Quotient<'_>,
    search: Search<'_>,
    task: &Task<'_>,
) -> Attempt {
    let (found, counts) = search(question, watch, quotient.system);
    let holds = match &found {
        Err(Failure::Stopped(Stop::Capacity(Capacity::Orbit))) => return Err(Doubt::Labels(Vec::new())),
        Ok(Outcome::Fault(_)) | Err(Failure::Stopped(Stop::Fault(_))) if quotient.adds_failures => {
            return Err(Doubt::AddedFailure);
        }
        Err(Failure::Stopped(stop)) if !matches!(stop, Stop::Fault(_)) => return Ok(Err(stop.clone().into())),
        found => matches!(found, Ok(Outcome::Decided(Finding { holds: true, .. }))),
    };
    // On an orbit, the equations of a formula favour the refuter, so a proof stands whatever they tell apart.
    if !(holds && question.formula().is_some()) {
        check_labels(question, quotient.orbits)?;
    }
    if quotient.adds_runs && !holds {
        return Err(Doubt::AddedRuns);
    }
    let answer =
        |outcome| Answer { symmetry: Some(quotient.summary.clone()), ..Answer::new(super::KIND, outcome, counts) };
    Ok(Outcome::lift(found, quotient.system, task.limits).map(answer))
}

/// Fails if the property can tell two labels of one of the `orbits` apart.
fn check_labels(question: &Question<'_>, orbits: &Orbits) -> Result<(), Doubt> {
    let labels = orbits.labels.read().clone();
    let told = match *question {
        _ if !orbits.is_split_by(|label| label) => return Ok(()),
        Question::Formula { property, .. } => {
            let alphabet = alphabet(&labels);
            let classes = Preservation::new(property, &alphabet).representatives;
            let class = |label: LabelId| classes[label.index()];
            if !orbits.is_split_by(class) {
                return Ok(());
            }
            let matches = analysis::matches_of_constants(property, &alphabet);
            let named = orbits.told_apart(|label| &matches[label.index()], MAX_TOLD_APART);
            orbits.told_apart(class, MAX_TOLD_APART).or(named)
        }
        Question::Temporal { property, .. } => {
            let class = |label| property.actions_of(labels.text(label));
            if !orbits.is_split_by(class) {
                return Ok(());
            }
            orbits.told_apart(class, MAX_TOLD_APART)
        }
        _ => return Ok(()),
    };
    Err(Doubt::Labels(told.unwrap_or_default()))
}
