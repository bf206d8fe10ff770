//! The symbolic engine: it holds sets of states as decision diagrams, and never lists them. Each component of a network
//! is minimised first, unless the model's own states are wanted. The relations of another model are learnt.
//! `docs/strategies.md` has the methods.

mod arena;
mod census;
mod domain;
mod fixpoint;
mod forest;
mod learnt;
mod local;
mod order;
mod parts;
mod play;
mod quotient;
mod solver;
mod space;
mod subject;
mod temporal;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use super::compositional::{Attempt, Congruence, Diagrams, Plan, Reduced};
use super::{Answer, Engine, EngineKind, Failure, Outcome, Question, Task, Unsupported, explicit, lazy_fairness};
use crate::Stop;
use crate::algorithms::diagram;
use crate::algorithms::equiv::Relation;
use crate::algorithms::mdd::{self, Race, Reached};
use crate::algorithms::net::{Fused, Pairs};
use crate::algorithms::stack::with_stack;
use crate::core::counts::{Count, Counts};
use crate::core::lts::{Marker, Path};
use crate::models::frontend::{Frontend, Purpose, Watch};
use crate::models::network::as_net;
use domain::Domain;
use forest::NetSpace;
use solver::Solver;
use space::{Encoding, Space};
use subject::Subject;

/// After so many rounds with fairness to few actors, it is fair to all. Each round starts afresh.
const LAZY_ROUNDS: usize = 3;
/// A search of more states than this takes minutes at the least.
const MOST_SEARCHED: u64 = 1 << 31;
/// A leaf with more states than this is likely to hold counters or other data, which binary diagrams can take apart.
const MOST_VALUES: usize = 1 << 11;
/// A model with so many processes gets so long for each to split. Below the second number, it must split without a merge
/// or a guessed range.
const MANY_ACTORS: [usize; 2] = [24, 160];
const SPLIT_TIME_PER_ACTOR: Duration = Duration::from_millis(2);

/// The work of finding the pairs of values of a net, and of showing from those that it has no deadlock.
const PAIRS_WORK: usize = 1 << 25;
const DEADLOCK_WORK: usize = 1 << 26;
/// A net that is known to have no deadlock gets this much work to count its states all the same.
const CENSUS_WORK: u64 = 1 << 19;

pub struct Symbolic {
    /// It gives way with [`Stop::Budget`] after about so many steps in the diagrams.
    pub work: u64,
}

impl Symbolic {
    pub const UNBOUNDED: Self = Self { work: u64::MAX };

    fn solve(&self, question: &Question<'_>, watch: &Watch, task: &Task<'_>) -> Result<Answer, Failure> {
        if !splits_at_once(watch, task)?
            && let Some(answer) = self.learn(question, watch, task)
        {
            return answer;
        }
        let components = task.components(watch)?;
        task.model.with_stand_in(&Purpose::literal(watch), |literal| {
            let attempt = Attempt::of_leaves(question, watch, &components, literal, task)?;
            let (reduced, mut size) = (attempt.reduced(), None);
            let found = self.search(question, &reduced, attempt.is_literal(), task, &mut size);
            let outcome = Outcome::lift(found, &reduced, task.limits)?;
            let (counts, diagrams) = size.expect("every outcome comes after the reachable states");
            Ok(Answer {
                plan: Some(Plan { symbolic: diagrams, by_invariants: diagrams.is_none(), ..attempt.plan() }),
                ..Answer::new(self.kind(), outcome, counts)
            })
        })
    }

    /// Sets `size` once the reachable states are known.
    fn search(
        &self,
        question: &Question<'_>,
        reduced: &Reduced<'_>,
        is_literal: bool,
        task: &Task<'_>,
        size: &mut Option<Size>,
    ) -> Result<Outcome<Path>, Failure> {
        let (leaves, vectors) = (reduced.product().leaves(), &reduced.all_vectors());
        if task.model.is_network()
            && !matches!(question, Question::Lts(_) | Question::Refinement { .. })
            && leaves.iter().all(|leaf| leaf.state_count() <= MOST_VALUES)
            && let Some(net) = as_net(leaves, vectors)
        {
            let pairs = Pairs::new(&net, PAIRS_WORK, task.limits)?;
            let is_proven = match (question, &pairs) {
                (Question::Errors { deadlock: true, .. }, Some(pairs)) if !is_literal && !reduced.may_fail() => {
                    pairs.exclude_deadlocks(&net, DEADLOCK_WORK, task.limits)?
                }
                _ => false,
            };
            let fused = Fused::new(net, pairs.as_ref(), task.limits)?;
            let race = Race {
                net: &fused.net,
                orders: vec![order::of_net(&fused.net), (0..fused.net.sizes.len()).collect()],
                work: if is_proven { self.work.min(CENSUS_WORK) } else { self.work },
                // Which order wins on several threads is a matter of chance, and a trace would show it.
                threads: if let Question::Count = question { rayon::current_num_threads() } else { 1 },
                limits: task.limits,
                progress: &|states| tell_size(&Count(states.clone()), task),
            };
            return with_stack(leaves.len() * mdd::STACK_PER_LEVEL, || match race.run() {
                // Only the count is missing.
                Err(_) if is_proven => {
                    *size = Some((Counts::default(), None));
                    Ok(Outcome::refuted_by(None))
                }
                reached => Self::search_net(question, reduced, (&fused, reached?), is_literal, task, size),
            });
        }
        let encoding = Encoding::new(leaves, vectors);
        let levels = 2 * encoding.bits as usize + quotient::EXTRA_LEVELS;
        diagram::with_diagrams(levels, self.work, task.limits, |dd| {
            let space = &Space::new(dd, &encoding, leaves, vectors)?;
            decide(question, reduced, space, is_literal, task, size)
        })
    }

    /// As [`Self::search`], with multi-valued diagrams.
    fn search_net(
        question: &Question<'_>,
        reduced: &Reduced<'_>,
        (fused @ Fused { net, .. }, reached): (&Fused, Reached<'_>),
        is_literal: bool,
        task @ &Task { limits, .. }: &Task<'_>,
        size: &mut Option<Size>,
    ) -> Result<Outcome<Path>, Failure> {
        let states = Count(reached.forest.count(&reached.states)?);
        tell_size(&states, task);
        let live = forest::live_events(net, &reached)?;
        let occurring = Vec::from_iter(live.keys().copied().filter(|&label| !reduced.is_marker(label)));
        let transitions = Count(NetSpace::new(net, &live, &reached).count_transitions(&occurring, is_literal)?);
        let bits = reduced.product().leaves().iter().map(|leaf| space::width(leaf.state_count())).sum();
        let job = |reached: &Reached<'_>| {
            let space = &NetSpace::new(net, &live, reached);
            let mut counts =
                Counts { states: states.clone(), transitions: transitions.clone(), deadlocks: Count::default() };
            let outcome = if let Question::Count = question {
                counts.deadlocks = Count(reached.forest.count(&space.deadlocks()?)?);
                Ok(Outcome::Counted)
            } else {
                let state = &|values: &Vec<u32>| reduced.product().state(fused.original(values));
                let marked = &|marker| space.enabling(&space.steps(reduced.components().marker(marker).as_slice())?);
                let (system, occurring) = (reduced.product(), occurring.clone());
                verdict(question, &Solver { space, system, state, marked, occurring, is_literal, limits })
            };
            *size = Some((counts, Some(Diagrams { bits, peak_nodes: reached.forest.peak_nodes() })));
            outcome
        };
        reached.solve(net, job)
    }

    /// Gives `None` if the model has no parts to learn from.
    fn learn(&self, question: &Question<'_>, watch: &Watch, task: &Task<'_>) -> Option<Result<Answer, Failure>> {
        let mut answer = None;
        task.model.lend_partitioned(&explicit::purpose(question, watch, task), &mut |system, parts| {
            let mut size = None;
            let found = learnt::search(question, (system, parts), self.work, task, &mut size);
            answer = Some(Outcome::lift(found, system, task.limits).map(|outcome| {
                let (counts, diagrams) = size.expect("every outcome comes after the reachable states");
                Answer { plan: diagrams.map(Plan::of_diagrams), ..Answer::new(self.kind(), outcome, counts) }
            }));
        });
        answer
    }
}

/// Whether the model is a network, or has many processes and soon splits into one. Its components can then be minimised
/// first, and no step has to be learnt from a state that is as wide as all of them.
fn splits_at_once(watch: &Watch, task: &Task<'_>) -> Result<bool, Failure> {
    let (model, actors) = (task.model, task.model.actor_count());
    if model.is_network() || actors < MANY_ACTORS[0] {
        return Ok(model.is_network());
    }
    let limits = &task.limits.with_time_slice(SPLIT_TIME_PER_ACTOR * actors as u32);
    match (Task { limits, ..*task }).components(watch) {
        Ok(split) => Ok(actors >= MANY_ACTORS[1] || (split.merges.is_empty() && !split.is_bounded)),
        Err(Failure::Unsupported(_) | Failure::Stopped(Stop::Budget)) => Ok(task.limits.check().map(|()| false)?),
        Err(failure) => Err(failure),
    }
}

/// What was reached, and what it took to hold it. Invariants need neither states nor diagrams.
type Size = (Counts<Count>, Option<Diagrams>);

/// Tells the portfolio if so many reachable `states` are too many for a search.
fn tell_size(states: &Count, task: &Task<'_>) {
    if states.saturated() > MOST_SEARCHED {
        (task.hint)(super::Hint::BeyondSearch);
    }
}

/// Sets `size` even if it ends in a fault.
fn decide(
    question: &Question<'_>,
    subject: &dyn Subject,
    space: &Space<'_>,
    is_literal: bool,
    task @ &Task { limits, .. }: &Task<'_>,
    size: &mut Option<Size>,
) -> Result<Outcome<Path>, Failure> {
    let mut transitions = space.count_transitions()?;
    transitions.retain(|&label, _| !subject.is_marker(label));
    let (system, occurring) = (subject.system(), transitions.keys().copied().collect());
    let (state, marked) = (&|point: &_| subject.state(space.encoding, point), &|marker| subject.marked(space, marker));
    let solver = Solver { space, system, state, marked, occurring, is_literal, limits };
    let aliases = is_literal.then(|| subject.aliases()).flatten();
    let count = |states: &_| space.count(states, aliases.as_ref()).map(Count);
    let (states, transitions) = (count(&space.reachable)?, Count(transitions.into_values().sum()));
    tell_size(&states, task);
    let mut counts = Counts { states, transitions, deadlocks: Count::default() };
    let quotient = |relation| {
        solver.refuse_faults()?;
        quotient::quotient(space, Congruence::keeping(relation), &system.labels().read(), limits)
    };
    let mut outcome = || {
        Ok(match *question {
            Question::Count => {
                solver.refuse_faults()?;
                counts.deadlocks = count(&space.deadlocks()?)?;
                Outcome::Counted
            }
            Question::Lts(relation) => Outcome::Lts(Arc::new(quotient(relation.ok_or(Unsupported::LiteralStates)?)?)),
            Question::Refinement { specification, preorder } => {
                let quotient = quotient(Relation::Preorder(preorder))?;
                Outcome::Compared(explicit::refines(&quotient.as_system(), specification, preorder, limits)?)
            }
            _ => verdict(question, &solver)?,
        })
    };
    let outcome = outcome();
    *size = Some((counts, Some(Diagrams { bits: space.encoding.bits, peak_nodes: space.dd.peak_nodes() })));
    outcome
}

/// For a question about errors, a formula or a property of runs.
fn verdict<D: Domain>(question: &Question<'_>, solver: &Solver<'_, D>) -> Result<Outcome<Path>, Failure> {
    let space = solver.space;
    if !matches!(question, Question::Errors { .. }) {
        solver.refuse_faults()?;
    }
    Ok(match *question {
        Question::Errors { deadlock: false, .. } => Outcome::refuted_by(solver.search(&space.empty())?),
        Question::Errors { deadlock: true, .. } => {
            let valid = (solver.marked)(Marker::ValidEnd)?;
            Outcome::refuted_by(solver.search(&space.minus(&space.deadlocks()?, &valid)?)?)
        }
        Question::Formula { property, wanted } => {
            Outcome::Decided(solver.decide(property, wanted)?.ok_or(Unsupported::FormulaData)?)
        }
        Question::Temporal { property, .. } => {
            Outcome::refuted_by(temporal::find_violation(solver, property, question.fairness())?)
        }
        Question::Count | Question::Lts(_) | Question::Refinement { .. } => unreachable!("it has no verdict"),
    })
}

impl Engine for Symbolic {
    fn kind(&self) -> EngineKind {
        EngineKind::Symbolic
    }

    fn supports(&self, _: &dyn Frontend, question: &Question<'_>) -> Result<(), Unsupported> {
        match question {
            Question::Lts(None) => Err(Unsupported::LiteralStates),
            Question::Temporal { property, .. } if property.automaton.is_none() => Err(Unsupported::ClaimVariables),
            _ => Ok(()),
        }
    }

    fn answer(&self, question: &Question<'_>, task: &Task<'_>) -> Result<Answer, Failure> {
        lazy_fairness::decide(question, task, LAZY_ROUNDS, |question, watch| self.solve(question, watch, task))
    }
}
