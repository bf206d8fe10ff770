//! Puts the quotient for one purpose together.

use super::super::independence::Dependence;
use super::super::{Reduced, Reduction};
use super::choices::Choices;
use super::events::Events;
use super::families::{self, Observer, Symmetry};
use super::group::{Group, Members};
use super::labels::OrbitLabels;
use super::quotient::{Changes, Permutations, Sorted};
use super::ring::Ring;
use super::rotations::Rotations;
use super::start::Start;
use super::values::Domains;
use super::{atomic_loops, counted, pilot, selects};
use crate::core::lts::{Actor, Relabelling};
use crate::models::frontend::{Actors, Preserve, Purpose, StandIn};
use crate::models::promela::Promela;
use crate::models::promela::propositions::Test;
use crate::models::symmetry::{Quotient, Request};

/// By what factor a ring or symmetric values must cut the states: where that ends the use of the memo, and where
/// interchangeable processes have ended it.
const MIN_GAINS: [usize; 2] = if cfg!(test) { [1; 2] } else { [5, 2] };

/// Runs `search` on the quotient of `model`, if `purpose` has one. `tests` are its propositions.
pub fn lend(
    model: (&Promela, usize),
    question: (&Purpose<'_>, &[Test], Request<'_>),
    relabelling: &Relabelling,
    search: &mut dyn FnMut(&Quotient<'_>),
) {
    with_sorted(model, question, relabelling, |system, summary| {
        let (orbits, adds_runs) = (&system.labels.orbits, system.scan.is_some());
        let adds_failures = system.changes.is_some_and(|changes| changes.adds_failures);
        let others = Vec::from_iter(system.others().map(|pid| pid as Actor));
        let mut search = |system: &dyn StandIn| {
            search(&Quotient {
                system,
                orbits,
                others: others.clone(),
                adds_runs,
                adds_failures,
                summary: summary.clone(),
            });
        };
        if question.2.is_distributed || !counted::lend(system, &mut |counted| search(counted)) {
            search(system);
        }
    });
}

pub(super) fn with_sorted<T>(
    (model, slots): (&Promela, usize),
    (purpose, tests, request): (&Purpose<'_>, &[Test], Request<'_>),
    relabelling: &Relabelling,
    search: impl FnOnce(&Sorted<'_>, String) -> T,
) -> Option<T> {
    let (program, start) = (model.program(), Start::find(model).ok().filter(|start| start.processes.len() <= slots)?);
    let (ignores_stuttering, is_linear) = match purpose.preserve {
        Preserve::Errors => (true, true),
        Preserve::Runs { ignores_hidden_steps, .. } => (ignores_hidden_steps, true),
        Preserve::Branching { ignores_hidden_steps, .. } => (ignores_hidden_steps, false),
        Preserve::Everything => return None,
    };
    let (watch, apart) = (purpose.watch, request.fixed(purpose, model.max_slots));
    let observer = Observer {
        tests,
        claim: purpose.claim.map(|claim| claim.id),
        apart: &apart,
        ignores_stuttering,
        is_linear,
        sees_events: watch.events,
        sees_start: false,
        allows_scan: request.may_add_runs,
        assumes_room: request.may_add_failures,
    };
    let symmetry = Some(Symmetry::find(program, &start, &observer)).filter(Symmetry::is_worthwhile);
    let scan = symmetry.as_ref().and_then(|symmetry| symmetry.scan.as_ref());
    // Only interchangeable processes rename labels.
    let may_be_ring = symmetry.is_none() && !watch.events && watch.actors == Actors::None;
    let ring = may_be_ring.then(|| Ring::for_quotient(program, &start, &observer)).flatten();
    let may_have_domains = ring.is_none() && scan.is_none() && !watch.events;
    let domains = may_have_domains.then(|| Domains::find(program, &start, &observer)).flatten();
    (symmetry.is_some() || ring.is_some() || domains.is_some()).then_some(())?;

    let mut joined = Choices::find(program, &Observer { allows_scan: scan.is_some(), ..observer }).selects;
    joined.retain(|select| select.waits.is_some());
    let (has_exits, assumed) =
        (families::has_exits(program, &start), symmetry.as_ref().map_or(&[][..], Symmetry::assumed));
    let changes = Changes { literal: model, has_exits, selects: &joined, adds_failures: !assumed.is_empty() };
    let changed = (scan.is_some() || has_exits || changes.adds_failures || !joined.is_empty()).then(|| {
        let mut changed = scan.map_or(program, |scan| &scan.program).clone();
        if has_exits {
            families::remove_exits(&mut changed);
        }
        selects::join_rounds(&mut changed, &joined);
        atomic_loops::fail_if_full(&mut changed, assumed);
        model.with_program(changed)
    });

    // Labels are renamed and hidden only once their orbits are known.
    let (labels, identity) = (OrbitLabels::new(relabelling, purpose.sight, &model.labels), Relabelling::default());
    let purpose = Purpose { sight: Some(&labels), ..*purpose };
    let reduction = Reduction::new(changed.as_ref().unwrap_or(model), &purpose, tests, &identity);
    let ((_, liveness), mut reduced) = (reduction.liveness.as_ref()?, reduction.system(slots));
    give_up_lasting_conflicts(&mut reduced, &start);
    let (layout, mut groups) = (reduced.inner.layout(), Vec::new());
    if let Some(symmetry) = &symmetry {
        let sorts = symmetry.sorts.as_ref()?;
        let group = |(id, pids)| Group::new((layout, Some(liveness)), sorts, (Members::Processes(id), pids));
        groups.extend(symmetry.members().map(group));
        if watch.events || watch.actors != Actors::None {
            labels.events.set(Events::new(sorts, &groups, watch.events)?).ok()?;
        }
    }
    let (start, groups, labels) = (&start, &groups[..], &labels);
    let sorted = Sorted { reduced: &reduced, start, groups, further: &[], labels, scan, changes: Some(changes) };

    let rotations = ring.as_ref().and_then(|ring| Rotations::new(ring, (program, start), (layout, liveness)));
    let values = Vec::from_iter(domains.iter().flat_map(|domains| domains.permutations((layout, liveness), groups)));
    let further = rotations.iter().map(|it| it as &dyn Permutations).chain(values.iter().map(|it| it as _));
    let further = Vec::from_iter(further);
    let coarser = Sorted { further: &further, ..sorted };
    let gains = !further.is_empty()
        && !counted::suits(&sorted)
        && pilot::gain(&sorted, &coarser) >= MIN_GAINS[usize::from(symmetry.is_some())];
    let used = if gains { &coarser } else { symmetry.is_some().then_some(&sorted)? };
    let summaries = symmetry.iter().map(Symmetry::summary).chain(used.further.iter().map(|it| it.summary().to_owned()));
    Some(search(used, Vec::from_iter(summaries).join("; ")))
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
