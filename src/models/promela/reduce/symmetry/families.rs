//! Which processes of a program are interchangeable, as shown by its text.

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::group::Members;
use super::scalarset::alike;
use super::scan::{Scan, Unrolled, Walk};
use super::sorts::{SortedCell, Sorts};
use super::start::Start;
use super::{Obstacle, counters, overtaking};
use crate::core::lts::Actor;
use crate::models::promela::ir::*;
use crate::models::promela::propositions::Test;
use crate::models::symmetry::{self, is_worthwhile};

/// A scan splits its family at the cursor, so with fewer members than this it gains too little.
const MIN_SCANNED: usize = if cfg!(test) { 3 } else { 5 };

/// The processes of one proctype.
pub struct Family {
    pub proctype: ProctypeId,
    pub pids: Vec<usize>,
    /// The two or more of them that are interchangeable.
    pub members: Result<Vec<usize>, Obstacle>,
}

pub struct Symmetry<'a> {
    program: &'a Program,
    /// Absent if no family has members.
    pub(super) sorts: Option<Sorts<'a>>,
    /// The one that is scanned comes first.
    families: Vec<Family>,
    pub(super) scan: Option<Scan>,
}

/// What a property can tell of a run.
#[derive(Clone, Copy)]
pub struct Observer<'a> {
    pub tests: &'a [Test],
    pub claim: Option<ProctypeId>,
    /// The pids that it knows from others.
    pub apart: &'a [Actor],
    /// It cannot tell a step that changes nothing that it reads from no step.
    pub ignores_stuttering: bool,
    /// It sees runs, and not where they part.
    pub is_linear: bool,
    pub sees_events: bool,
    /// It needs the start to be symmetric too.
    pub sees_start: bool,
    /// It holds of the model if it holds of a system with more runs.
    pub allows_scan: bool,
    /// It is asked of a program that fails where a send in an atomic loop would block.
    pub assumes_room: bool,
}

impl Observer<'_> {
    pub const BLIND: Self = Self {
        tests: &[],
        claim: None,
        apart: &[],
        ignores_stuttering: true,
        is_linear: true,
        sees_events: false,
        sees_start: false,
        allows_scan: true,
        assumes_room: false,
    };

    /// The claim, or the atoms of a formula.
    pub fn watchers(&self, program: &Program) -> IndexSet<ProctypeId> {
        self.tests.iter().filter_map(|test| test.watcher(program)).chain(self.claim).collect()
    }
}

impl<'a> Symmetry<'a> {
    /// It has no families if they are too small to be of use. It has members by a scan, or else by
    /// [assuming](Self::assumed) that sends find room, only if that gives it more of them.
    pub fn find(program: &'a Program, start: &'a Start, observer: &Observer<'_>) -> Self {
        let with =
            |allows_scan, assumes_room| Self::of(program, start, &Observer { allows_scan, assumes_room, ..*observer });
        let size = |it: &Self| it.members().map(|(_, pids)| pids.len()).sum::<usize>();
        let is_complete = |it: &Self| it.families.iter().all(|family| family.members.is_ok());
        let obstacles = |it: &Self| Vec::from_iter(it.families.iter().map(|it| it.members.as_ref().err().copied()));
        let mut best = with(false, false);
        let first_obstacles = obstacles(&best);
        if observer.allows_scan && !is_complete(&best) {
            best = std::cmp::max_by_key(best, with(true, false), size);
        }
        if observer.assumes_room && !is_complete(&best) {
            let assuming = with(false, true);
            // With no members either way, the obstacle to tell is the one that the assumption leaves.
            if size(&assuming) > size(&best) || size(&best) == 0 && obstacles(&assuming) != first_obstacles {
                best = assuming;
            }
        }
        best
    }

    /// The sends that must never block.
    pub(super) fn assumed(&self) -> &[EdgeId] {
        self.sorts.as_ref().map_or(&[], |sorts| &sorts.assumed)
    }

    fn of(program: &'a Program, start: &'a Start, observer: &Observer<'_>) -> Self {
        let pids = start.families();
        let mut this = Self { program, sorts: None, families: Vec::new(), scan: None };
        if !is_worthwhile(pids.values().map(Vec::len)) {
            return this;
        }
        let sorts =
            Sorts::infer(program, start, observer).and_then(|it| check_program(program, start, observer).map(|()| it));
        for (proctype, pids) in pids {
            let mut place = this.families.len();
            let members = sorts.as_ref().map_err(|&it| it).and_then(|sorts| {
                let Some(walk) = walk_over(sorts, proctype)? else {
                    return members(sorts, (proctype, &pids), observer, &[]);
                };
                let span = Some(program.statements[program.edges[walk.as_id[0].1].statement].span);
                let unrolled = Unrolled::new(program, walk)?;
                let members = members(sorts, (proctype, &pids), observer, &Vec::from_iter(unrolled.cursors()))?;
                if this.scan.is_some() || members.len() < MIN_SCANNED {
                    return Err(Obstacle { what: "a loop takes their ids in order", span });
                }
                (this.scan, place) = (Some(unrolled.into_scan(&members)?), 0);
                Ok(members)
            });
            this.families.insert(place, Family { proctype, pids, members });
        }
        Self { sorts: sorts.ok(), ..this }
    }

    /// Each proctype that has interchangeable processes, with those.
    pub(super) fn members(&self) -> impl Iterator<Item = (ProctypeId, &[usize])> {
        self.families.iter().filter_map(|family| Some((family.proctype, &family.members.as_ref().ok()?[..])))
    }

    pub fn is_worthwhile(&self) -> bool {
        is_worthwhile(self.members().map(|(_, members)| members.len()))
    }

    /// A line for each family.
    pub fn describe(&self) -> Vec<String> {
        self.families.iter().map(|family| self.describe_family(family)).collect()
    }

    /// The families that have interchangeable processes.
    pub fn summary(&self) -> String {
        let used = self.families.iter().filter(|family| family.members.is_ok());
        Vec::from_iter(used.map(|family| self.describe_family(family))).join("; ")
    }

    fn describe_family(&self, Family { proctype, pids, members }: &Family) -> String {
        let name = &self.program.proctypes[*proctype].name;
        let family = format!("{} processes {name}", pids.len());
        let members = match members {
            Ok(members) => members,
            Err(obstacle) => return format!("{family}, {}", obstacle.describe(self.program)),
        };
        let apart = pids.iter().filter(|pid| members.binary_search(pid).is_err());
        let described = symmetry::describe(&family, apart.map(|pid| format!("{name}[{pid}]")));
        match (&self.scan, &self.sorts) {
            (Some(scan), Some(sorts)) if self.families[0].proctype == *proctype => {
                let scanner = &self.program.proctypes[sorts.start.processes[scan.pid]].name;
                format!("{described} if {scanner} may take them in any order")
            }
            _ if !self.assumed().is_empty() => format!("{described} if no send in an atomic loop blocks"),
            _ => described,
        }
    }
}

/// The process that reads its counters as ids of the family of type `id`, if one does.
fn walk_over(sorts: &Sorts<'_>, id: ProctypeId) -> Result<Option<Walk>, Obstacle> {
    let program = sorts.program;
    let reader = |(term, _, edge): (_, u32, EdgeId)| {
        Some((program.location(program.edges[edge].source).proctype, sorts.distance(sorts.pid(id), term)?))
    };
    let Some(first @ (scanner, distance)) = sorts.counter_reads().find_map(reader) else { return Ok(None) };
    let (mut as_id, mut as_number) = (IndexSet::new(), IndexSet::new());
    for read @ (_, counter, edge) in sorts.counter_reads() {
        if reader(read).is_some_and(|own| own != first) {
            let span = Some(program.statements[program.edges[edge].statement].span);
            return Err(Obstacle { what: "loops are at several of their ids at once", span });
        }
        if reader(read).is_some() { &mut as_id } else { &mut as_number }.insert((counter, edge));
    }
    let pid = sorts.start.only_process(scanner).expect("only such a process has counters");
    Ok(Some(Walk { id: scanner, pid, counters: counters::of(program, scanner), distance, as_id, as_number }))
}

/// Fails if something else than their ids can tell processes apart.
pub fn check_program(program: &Program, start: &Start, observer: &Observer<'_>) -> Result<(), Obstacle> {
    check_features(program).and(overtaking::check(program, start, observer)).and(check_exits(program, start, observer))
}

fn check_features(program: &Program) -> Result<(), Obstacle> {
    let Uses { priorities, last, .. } = program.uses;
    let features = [(priorities, "a priority"), (last, "`_last`"), (program.trace.is_some(), "a `trace` block")];
    features.into_iter().find(|&(is_used, _)| is_used).map_or(Ok(()), |(_, what)| Err(Obstacle { what, span: None }))
}

/// Whether any process is ever removed. The youngest goes first.
pub fn has_exits(program: &Program, start: &Start) -> bool {
    start.processes.last().is_some_and(|&id| program.can_exit(id))
}

/// Whether a process can be removed from this location.
pub fn is_closing(program: &Program, at: LocationId) -> bool {
    program.edges_at(at).iter().any(|edge| edge.action == Action::Exit)
}

/// Lets a process that has ended stay at its closing brace.
pub fn remove_exits(program: &mut Program) {
    for id in 0..program.edges.len() {
        let edge = &program.edges[id];
        if edge.action == Action::Exit && program.proctype_at(edge.source).role == Role::Process {
            program.edges[id].action = Action::Test(Expr::Const(0));
        }
    }
}

/// Processes are removed in the order of their pids, which is not symmetric. So the search is of the program after
/// [`remove_exits`], and nothing may tell a process that has ended from one that is gone.
fn check_exits(program: &Program, start: &Start, observer: &Observer<'_>) -> Result<(), Obstacle> {
    if !has_exits(program, start) {
        return Ok(());
    }
    let refuse = |span| Err(Obstacle { what: "the order in which processes die can be seen", span });
    if !observer.ignores_stuttering {
        return refuse(None);
    }
    let sees_exits = |part: Operation<'_>| match part {
        Operation::Read(Expr::Timeout | Expr::Remote { .. } | Expr::Load(Place { var: Var::Header, .. })) => true,
        Operation::Read(Expr::At { label, .. }) => is_closing(program, program.remote_labels[*label]),
        _ => false,
    };
    for id in program.process_types().chain(observer.watchers(program)) {
        let proctype = &program.proctypes[id];
        if let Some(edge) = program.edges_of(id).find(|edge| edge.action.any_operation(sees_exits)) {
            return refuse(Some(program.statements[edge.statement].span));
        }
        // A removal must be a step of its own, and the only one that is left to its process.
        let is_entangled = |edge: &Edge| {
            let Location { edges, flags, .. } = program.location(edge.source);
            (edge.keeps_control && is_closing(program, edge.target))
                || (edge.action == Action::Exit && observer.sees_events && !edge.marks.is_empty())
                || (edge.action == Action::Exit && (edges.len() > 1 || !flags.end || flags.progress || flags.accept))
        };
        let takes_more_along = !proctype.locals.channels.is_empty() || !proctype.exclusive.is_empty();
        if proctype.provided.is_some()
            || (proctype.role == Role::Process
                && program.can_exit(id)
                && (takes_more_along || program.edges_of(id).any(is_entangled)))
        {
            return refuse(Some(proctype.span));
        }
    }
    Ok(())
}

/// Those of `pids` whose ids no step can tell from each other. A scan has the `cursors`.
fn members(
    sorts: &Sorts<'_>,
    (id, pids): (ProctypeId, &[usize]),
    observer: &Observer<'_>,
    cursors: &[i32],
) -> Result<Vec<usize>, Obstacle> {
    with_commonest_constants(sorts, id, &alike(sorts, (Members::Processes(id), pids), observer, cursors)?)
}

/// The most of `pids` that have the same constants, where their own ids and channels count as the same. Sorting the
/// others would be sound, but would seldom join two states.
fn with_commonest_constants(sorts: &Sorts<'_>, id: ProctypeId, pids: &[usize]) -> Result<Vec<usize>, Obstacle> {
    let is_own =
        |pid: usize, term, value: i32| sorts.distance(sorts.pid(id), term) == Some(value.wrapping_sub(pid as i32));
    let constant = |pid, cell: &SortedCell| {
        let value = sorts.first_value(Some(pid), cell);
        let holder = sorts.holder_of(value).filter(|_| cell.meaning == Meaning::Channel);
        let owns = |(holder, owner): (&SortedCell, _)| {
            owner == Some(pid) || holder.axes.iter().any(|axis| is_own(pid, axis.term, axis.index as i32))
        };
        (!is_own(pid, cell.term, value) && !holder.is_some_and(owns)).then_some(value)
    };
    let mut members = pids.to_vec();
    for cell in sorts.constant_cells(id) {
        let mut classes = BTreeMap::<_, Vec<_>>::new();
        members.iter().for_each(|&pid| classes.entry(constant(pid, cell)).or_default().push(pid));
        members = classes.into_values().max_by_key(Vec::len).unwrap_or_default();
        if members.len() < 2 {
            let span = Some(sorts.region(Some(id)).variables[cell.variable as usize].span);
            return Err(Obstacle { what: "they start with different constants", span });
        }
    }
    Ok(members)
}
