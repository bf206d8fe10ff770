//! The size of the literal system, from one state of each orbit and the number of states in that.

use dashu_int::UBig;

use super::super::Reduction;
use super::families::{Observer, Symmetry};
use super::group::{Group, Members};
use super::labels::OrbitLabels;
use super::quotient::Sorted;
use super::start::Start;
use crate::core::counts::{Count, Counts};
use crate::core::lts::{Relabelling, System};
use crate::models::frontend::{Purpose, Watch};
use crate::models::promela::Promela;
use crate::models::symmetry::count_by_orbits;
use crate::{Limits, Stop};

/// Gives `None` if the model has no symmetry that keeps every state, if a step fails, or if sorting leaves a tie open.
pub fn count(model: &Promela, slots: usize, limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
    let Some(start) = Start::find(model).ok().filter(|start| start.processes.len() <= slots) else { return Ok(None) };
    let observer = Observer { ignores_stuttering: false, allows_scan: false, sees_start: true, ..Observer::BLIND };
    let symmetry = Symmetry::find(model.program(), &start, &observer);
    let Some(sorts) = symmetry.sorts.as_ref().filter(|_| symmetry.is_worthwhile()) else { return Ok(None) };
    let (watch, identity, literal) = (Watch::default(), Relabelling::default(), model.system_of(slots));
    let (purpose, labels) = (Purpose::literal(&watch), OrbitLabels::new(&identity, None, &model.labels));
    let mut groups = Vec::from_iter(
        symmetry
            .members()
            .map(|(id, pids)| Group::new((literal.layout(), None), sorts, (Members::Processes(id), pids))),
    );
    // The keys of one group must not depend on the order of another.
    groups.sort_by_key(|group| std::cmp::Reverse(group.pids.len()));
    let is_owned_twice = |byte: usize| groups.iter().filter(|group| group.owners[byte].is_some()).count() > 1;
    if groups.iter().any(|group| !group.references.is_empty()) || (0..8 * literal.width()).any(is_owned_twice) {
        groups.truncate(1);
    }
    let reduction = Reduction::new(model, &purpose, &[], &identity);
    let sorted = Sorted {
        reduced: &reduction.system(slots),
        start: &start,
        groups: &groups,
        labels: &labels,
        scan: None,
        further: &[],
        changes: None,
    };
    // Otherwise a state's images need not be reachable.
    if sorted.sorting_stepper().orbit_size(&start.state_in(&literal)) != Some(UBig::ONE) {
        return Ok(None);
    }
    let orbit_size = || {
        let mut sorting = sorted.sorting_stepper();
        move |state: &[u64]| sorting.orbit_size(state)
    };
    count_by_orbits((&sorted, &literal), orbit_size, limits)
}
