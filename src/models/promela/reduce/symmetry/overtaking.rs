//! When a process that starts others outside an `atomic` may be taken to start them all before anyone else moves.
//!
//! Its steps up to the last `run` must touch only its locals and constants, and nothing may see whether a process exists
//! yet. They are then hidden, commute with all other steps, and disable none. So each alone is a persistent set, and as they
//! form no cycle, no other step is put off for ever.

use super::super::independence::has_rendezvous;
use super::Obstacle;
use super::families::{Observer, has_exits};
use super::start::{Overtaker, Start};
use crate::models::promela::ir::*;

/// Whether `action` reads and writes nothing that another process can change or read.
fn is_private(program: &Program, action: &Action) -> bool {
    let is_shared = |expr: &Expr| match expr {
        Expr::Load(Place { var: Var::Global(index), .. }) => program.written[*index as usize],
        Expr::Load(Place { var, .. }) => !matches!(var, Var::Local(_)),
        Expr::Const(_) | Expr::Pid | Expr::Unary(..) | Expr::Binary(..) | Expr::Conditional(_) | Expr::Run { .. } => {
            false
        }
        _ => true,
    };
    !action.any_operation(|part| match part {
        Operation::Read(Expr::Run { proctype, .. }) => {
            program.proctypes[*proctype].locals.initial.iter().any(|set| set.value.any(is_shared))
        }
        Operation::Read(expr) => is_shared(expr),
        Operation::Write(place, _) => !matches!(place.var, Var::Local(_)),
        Operation::Action(Action::DStep(step)) => step.locations.iter().flatten().any(|edge| !edge.marks.is_empty()),
        Operation::Action(action) => matches!(action, Action::Send(_) | Action::Receive { .. } | Action::Exit),
    })
}

/// Fails unless the `observer` cannot tell the runs in which the overtaker of `start` goes first from all runs.
pub fn check(program: &Program, start: &Start, observer: &Observer<'_>) -> Result<(), Obstacle> {
    let Some(Overtaker { pid, edges, span }) = &start.overtaker else { return Ok(()) };
    let (parent, edges) = (start.processes[*pid], || edges.iter().map(|&edge| &program.edges[edge]));
    // A process that has just been started stands at its first location.
    let passed = Vec::from_iter(
        edges()
            .flat_map(|edge| [edge.source, edge.target])
            .chain(start.processes[pid + 1..].iter().map(|&id| program.proctypes[id].start)),
    );
    let sees_labels = observer.tests.iter().any(|test| test.watcher(program).is_none());
    let is_marked = |&at: &LocationId| program.location(at).flags.progress || program.location(at).flags.accept;
    // A process that is removed before the last `run` gives its pid to another.
    let reuses_pids = start.processes[pid + 1..].iter().any(|&id| program.can_exit(id));
    let tells = |part: Operation<'_>, is_process: bool| match part {
        Operation::Read(Expr::At { label, .. }) => reuses_pids || passed.contains(&program.remote_labels[*label]),
        Operation::Read(Expr::Pid) => reuses_pids,
        Operation::Read(Expr::Timeout) => !is_process,
        Operation::Read(Expr::FirstPid(id)) => reuses_pids || start.processes[pid + 1..].contains(id),
        Operation::Read(Expr::Load(place)) => place.var == Var::Header,
        Operation::Read(Expr::Remote { .. } | Expr::Process(..) | Expr::NonProgress) => true,
        _ => false,
    };
    let mut is_told = false;
    for id in program.process_types().chain(observer.watchers(program)) {
        program.operations_of(id, &mut |part| is_told |= tells(part, program.proctypes[id].role == Role::Process));
    }
    let uses_pid = |edge: &Edge| {
        let has_run = |expr: &Expr| expr.any(|part| matches!(part, Expr::Run { .. }));
        match &edge.action {
            Action::Evaluate(Expr::Run { arguments, .. }) => arguments.iter().any(has_run),
            action => action.has_run(),
        }
    };
    // A new listener can disable an `else` or an escape, or let an `atomic` go on.
    let may_listen =
        passed.iter().flat_map(|&at| program.edges_at(at)).any(|edge| has_rendezvous(program, &edge.action));
    let offers = |edge: &Edge| edge.action.sends_on(|channel| program.may_be_rendezvous(channel));
    let probes = |edge: &Edge| {
        let has_offer = |at| program.edges_at(at).iter().any(offers);
        (edge.keeps_control && has_offer(edge.target))
            || ((edge.rank > 0 || edge.action.guard() == Guard::Else) && has_offer(edge.source))
            || (matches!(edge.action, Action::DStep(_)) && offers(edge))
    };
    let is_unseen = observer.ignores_stuttering
        && program.proctypes[parent].provided.is_none()
        && edges().all(|edge| edge.marks.is_empty() && is_private(program, &edge.action))
        && !(is_told
            || (sees_labels && passed.iter().any(is_marked))
            || (may_listen && program.edges.iter().any(probes)))
        && !(reuses_pids && (!has_exits(program, start) || observer.sees_events || edges().any(uses_pid)));
    is_unseen.then_some(()).ok_or(Obstacle { what: Overtaker::OBSTACLE, span: *span })
}
