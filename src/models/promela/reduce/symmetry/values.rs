//! Symmetric data: constants that are chosen freely, and then only stored, sent, compared for equality, or used as indices.
//!
//! These are scalarsets whose members own no process (Ip and Dill, "Better Verification Through Symmetry", 1996).

use std::collections::{BTreeMap, BTreeSet};

use super::super::liveness::Liveness;
use super::choices::Choices;
use super::families::{Observer, check_program};
use super::group::{Group, Member, Members};
use super::quotient::{Canonizer, Permutations};
use super::scalarset::alike;
use super::sorter::Sorter;
use super::sorts::{Fact, Sorts, Term};
use super::start::Start;
use crate::models::promela::Layout;
use crate::models::promela::ir::Program;

const MIN_VALUES: usize = 3;
/// The most by which two constants of one domain may differ.
const MAX_SPREAD: u32 = 1 << 12;

pub struct Domains<'a> {
    sorts: Sorts<'a>,
    /// A term, and those of its values that are interchangeable.
    domains: Vec<(Term, Vec<usize>)>,
}

impl<'a> Domains<'a> {
    /// Whether the text has a choice that is wide enough. This is quick.
    pub fn may_exist(program: &Program) -> bool {
        Choices::find(program, &Observer { allows_scan: false, ..Observer::BLIND }).widest >= MIN_VALUES
    }

    /// The `observer` must see no events.
    pub fn find(program: &'a Program, start: &'a Start, observer: &Observer<'_>) -> Option<Self> {
        let observer = &Observer { allows_scan: false, assumes_room: false, apart: &[], ..*observer };
        (Self::may_exist(program) && check_program(program, start, observer).is_ok()).then_some(())?;
        let (sorts, mut offered) = (Sorts::infer(program, start, observer).ok()?, BTreeMap::<_, BTreeSet<_>>::new());
        for (Term { sort, shift }, value) in sorts.offered() {
            offered.entry(sort).or_default().insert(value.wrapping_sub(shift));
        }
        let domain = |(sort, values): (usize, BTreeSet<i32>)| {
            let (&low, &high) = values.first().zip(values.last())?;
            let base = Term { sort, shift: low.wrapping_neg() };
            let has_pids = sorts.facts_of(base).any(|(_, fact, _)| matches!(fact, Fact::Pid(_)));
            (values.len() >= MIN_VALUES && high.abs_diff(low) < MAX_SPREAD && !has_pids).then_some(())?;
            let values = Vec::from_iter(values.iter().map(|value| value.abs_diff(low) as usize));
            let members = alike(&sorts, (Members::Values(base), &values), observer, &[]).ok()?;
            (members.len() >= MIN_VALUES).then_some((base, members))
        };
        let domains = Vec::from_iter(offered.into_iter().filter_map(domain));
        (!domains.is_empty()).then_some(Self { sorts, domains })
    }

    /// A line for each domain.
    pub fn describe(&self) -> Vec<String> {
        self.domains.iter().map(|(base, members)| self.describe_one(*base, members.len())).collect()
    }

    fn describe_one(&self, base: Term, count: usize) -> String {
        let sorts = &self.sorts;
        let holds = |term: &Term| sorts.distance(base, *term).is_some();
        let holder = sorts.running_scopes().into_iter().find_map(|scope| {
            let cell =
                sorts.cells(scope).iter().find(|it| holds(&it.term) || sorts.fields(it.term).iter().any(holds))?;
            Some(format!(" in {}", sorts.region(scope).variables[cell.variable as usize].name))
        });
        format!("{count} values{}, symmetric", holder.unwrap_or_default())
    }

    /// The permutations of each domain that can be sorted independently of the `processes`.
    pub fn permutations<'l>(&self, states: (&Layout, &'l Liveness), processes: &[Group<'_>]) -> Vec<Values<'l>> {
        let of_domain = |(base, members): &(Term, Vec<usize>)| {
            let mut group = Group::new((states.0, Some(states.1)), &self.sorts, (Members::Values(*base), members));
            for process in processes {
                group.owners.iter().zip(&process.owners).all(|(own, other)| own.and(*other).is_none()).then_some(())?;
                // A value's key must not depend on which of some interchangeable processes holds it.
                for reference in group.references.iter_mut().filter(|reference| reference.owner.is_none()) {
                    reference.role = process.first_copy(reference.offset).map_or(reference.role, u64::from);
                }
            }
            Some(Values { group, summary: self.describe_one(*base, members.len()) })
        };
        self.domains.iter().filter_map(of_domain).collect()
    }
}

/// All permutations of one domain.
pub struct Values<'a> {
    group: Group<'a>,
    summary: String,
}

impl Permutations for Values<'_> {
    fn degree(&self) -> usize {
        self.group.pids.len()
    }

    fn moves_processes(&self) -> bool {
        false
    }

    fn rename(&self, state: &mut [u64], places: &[Member]) {
        self.group.rename(state, places);
    }

    fn canonizer(&self) -> Box<dyn Canonizer + '_> {
        Box::new(Sorter::new(&self.group, None))
    }

    fn summary(&self) -> &str {
        &self.summary
    }
}

impl Canonizer for Sorter<'_> {
    fn canonize(&mut self, state: &mut [u64]) -> &[Member] {
        self.sort(state)
    }
}
