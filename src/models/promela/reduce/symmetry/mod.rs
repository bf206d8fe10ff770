//! Symmetry reduction: a search keeps one state for all that differ only in which of some processes is which.
//!
//! `start`, `sorts` and `families` show from the text that each permutation of those processes maps steps to steps.
//! `atomic_loops` and `scan` deal with loops over ids. `group` and `events` apply a permutation to a state and to a
//! label, and `sorter` picks the one that gives the representative. `counted` is the same
//! quotient in a shorter form. `automorphism` gives rotations, also those of a `ring`, by which one case of a `forall` stands
//! for all. `docs/reductions.md` has the argument.
//!
//! See Clarke, Emerson, Jha and Sistla, "Symmetry Reductions in Model Checking" (CAV 1998).

mod atomic_loops;
mod automorphism;
mod correspondence;
mod count;
mod counted;
mod counters;
mod events;
mod families;
mod group;
mod labels;
mod overtaking;
mod quotient;
mod ring;
mod scan;
mod scanner;
mod sorter;
mod sorts;
mod start;
#[cfg(test)]
mod tests;

use formats::promela::Span;

use super::independence::Dependence;
use super::{Reduced, Reduction};
use crate::core::lts::{Actor, Relabelling};
use crate::models::frontend::{Actors, Preserve, Purpose, StandIn};
use crate::models::promela::Promela;
use crate::models::promela::ir::Program;
use crate::models::promela::propositions::Test;
use crate::models::symmetry::{Quotient, Request, is_worthwhile};
pub use automorphism::automorphisms;
pub use count::count;
use events::Events;
use families::{Observer, Symmetry};
use group::Group;
use labels::OrbitLabels;
use quotient::Sorted;
use start::Start;

/// Why some processes are not known to be interchangeable.
#[derive(Clone, Copy, Debug)]
struct Obstacle {
    what: &'static str,
    span: Option<Span>,
}

impl Obstacle {
    fn describe(self, program: &Program) -> String {
        let place = self.span.and_then(|span| program.quote(String::new(), span).location);
        format!("not shown symmetric: {}{}", self.what, place.map(|place| format!(" at {place}")).unwrap_or_default())
    }
}

/// Whether there may be enough processes of one type.
fn has_families(program: &Program) -> bool {
    is_worthwhile(program.proctypes.iter().map(|proctype| proctype.instances.unwrap_or(u8::MAX.into())))
}

/// A line for each large family of processes: which of them are interchangeable in a search for errors, or why none are.
pub fn describe(model: &Promela) -> Vec<String> {
    let (program, start) = match has_families(model.program()).then(|| Start::find(model)) {
        None => return Vec::new(),
        Some(Err(obstacle)) => return vec![format!("the processes are {}", obstacle.describe(model.program()))],
        Some(Ok(start)) => (model.program(), start),
    };
    let symmetry = Symmetry::find(program, &start, &Observer::BLIND);
    let mut lines = symmetry.describe();
    if !lines.is_empty() && symmetry.members().next().is_none() {
        lines.extend(ring::find(program, &start, &Observer::BLIND).into_iter().map(|(_, summary)| summary));
    }
    lines
}

/// The processes that a quotient needs room for. A search with less would outgrow it, but perhaps only after very long.
pub fn processes_needed(model: &Promela) -> usize {
    let may_need_more = model.expected_slots < model.max_slots && has_families(model.program());
    may_need_more.then(|| Start::find(model).ok()).flatten().map_or(0, |start| start.processes.len())
}

/// Whether a search for errors has a quotient. No other search has one without that.
pub fn exists(model: &Promela) -> bool {
    has_families(model.program())
        && Start::find(model)
            .is_ok_and(|start| Symmetry::find(model.program(), &start, &Observer::BLIND).is_worthwhile())
}

/// Runs `search` on the quotient of `model`, if `purpose` has one. `tests` are its propositions.
pub fn lend(
    model: (&Promela, usize),
    question: (&Purpose<'_>, &[Test], Request<'_>),
    relabelling: &Relabelling,
    search: &mut dyn FnMut(&Quotient<'_>),
) {
    with_sorted(model, question, relabelling, |system, summary| {
        let (orbits, adds_runs) = (&system.labels.orbits, system.scan.is_some());
        let others = Vec::from_iter(system.others().map(|pid| pid as Actor));
        let mut search = |system: &dyn StandIn| {
            search(&Quotient { system, orbits, others: others.clone(), adds_runs, summary: summary.clone() });
        };
        if question.2.is_distributed || !counted::lend(system, &mut |counted| search(counted)) {
            search(system);
        }
    });
}

fn with_sorted<T>(
    (model, slots): (&Promela, usize),
    (purpose, tests, request): (&Purpose<'_>, &[Test], Request<'_>),
    relabelling: &Relabelling,
    search: impl FnOnce(&Sorted<'_>, String) -> T,
) -> Option<T> {
    let (program, start) = (model.program(), Start::find(model).ok().filter(|start| start.processes.len() <= slots)?);
    let ignores_stuttering = match purpose.preserve {
        Preserve::Errors => true,
        Preserve::Runs { ignores_hidden_steps, .. } | Preserve::Branching { ignores_hidden_steps, .. } => {
            ignores_hidden_steps
        }
        Preserve::Everything => return None,
    };
    let (watch, apart) = (purpose.watch, request.fixed(purpose, model.max_slots));
    let claim = purpose.claim.map(|claim| claim.id);
    let observer = Observer {
        tests,
        claim,
        apart: &apart,
        ignores_stuttering,
        sees_events: watch.events,
        sees_start: false,
        allows_scan: request.may_add_runs,
    };
    let symmetry = Some(Symmetry::find(program, &start, &observer)).filter(Symmetry::is_worthwhile)?;
    let (sorts, scan, has_exits) =
        (symmetry.sorts.as_ref()?, symmetry.scan.as_ref(), families::has_exits(program, &start));
    let unrolled = scan.map_or(program, |scan| &scan.program);
    let changed = if has_exits { Some(families::without_exits(unrolled)) } else { scan.map(|_| unrolled.clone()) };
    let changed = changed.map(|program| model.with_program(program));

    // Labels are renamed and hidden only once their orbits are known.
    let (labels, identity) = (OrbitLabels::new(relabelling, purpose.sight, &model.labels), Relabelling::default());
    let purpose = Purpose { sight: Some(&labels), ..*purpose };
    let reduction = Reduction::new(changed.as_ref().unwrap_or(model), &purpose, tests, &identity);
    let ((_, liveness), mut reduced) = (reduction.liveness.as_ref()?, reduction.system(slots));
    give_up_lasting_conflicts(&mut reduced, &start);
    let group = |family| Group::new((reduced.inner.layout(), Some(liveness)), sorts, family);
    let groups = Vec::from_iter(symmetry.members().map(group));
    if watch.events || watch.actors != Actors::None {
        labels.events.set(Events::new(sorts, &groups, watch.events)?).ok()?;
    }
    let exiting = has_exits.then_some(model);
    Some(search(
        &Sorted { reduced: &reduced, start: &start, groups: &groups, labels: &labels, scan, exiting },
        symmetry.summary(),
    ))
}

/// Stops the partial-order reduction from testing the steps that conflict with some other process wherever that stands.
/// Among many processes each test is slow, and its own random walk is too short to see that they all fail.
fn give_up_lasting_conflicts(Reduced { inner, independence, .. }: &mut Reduced<'_>, start: &Start) {
    let Some(independence) = independence else { return };
    let (program, layout, state) = (inner.program(), inner.layout(), bytemuck::cast_slice(&inner.initial));
    let differs = |pid: usize, other: usize| start.processes.get(other) != Some(&start.processes[pid]);
    // The first and the last process of each type that has one profile for life.
    let samples = layout.processes(state).filter(|&(pid, at)| {
        let selectors = &independence.selectors;
        (differs(pid, pid.wrapping_sub(1)) || differs(pid, pid + 1))
            && !selectors.has_phases(start.processes[pid])
            && selectors.bytes(selectors.phase(at)).is_empty()
    });
    let profiles = Vec::from_iter(
        samples.map(|(pid, _)| (pid, independence.profile(start.processes[pid], (pid, layout, state), &[]))),
    );
    for (pid, own) in profiles.iter().filter(|&&(pid, _)| differs(pid, pid + 1)) {
        for (location, access) in program.proctypes[start.processes[*pid]].locations.clone().zip(&own[..]) {
            let mut others = profiles.iter().filter(|(other, _)| other != pid);
            if others.any(|(_, other)| other.iter().all(|at| at.future.conflicts_with(&access.step))) {
                independence.dependences[location] = Dependence::Dependent;
            }
        }
    }
}
