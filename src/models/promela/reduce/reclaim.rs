//! Whether a finished process may be removed at once, as if the others had waited for it.
//!
//! A `run` that comes first gives the new process another pid, and its channels other ids. So nothing may be able to tell
//! pids or ids, and no channel may be used after its owner has gone. Left in place, finished processes also count towards
//! the limit. So the removals are counted, and a `run` fails where the sum would pass the limit.

use crate::core::lts::{Halt, Run, State, Successors, System};
use crate::models::promela::ir::*;
use crate::models::promela::{Layout, PromelaSystem};
use crate::{Limits, Stop};

/// Whether a place may hold a channel.
fn is_channel(place: &Place) -> bool {
    place.scalar == Scalar::WORD
}

/// Whether channels pass only from a process to those that it starts, which are removed before it.
fn passes_channels_down(program: &Program, id: ProctypeId) -> bool {
    let is_plain = |expr: &Expr| matches!(expr, Expr::Load(place) if is_channel(place));
    let (mut other_reads, mut is_safe) = (0isize, true);
    program.operations_of(id, &mut |part| {
        other_reads -= isize::from(part.channel().is_some_and(is_plain));
        is_safe &= part.channel().is_none_or(is_plain);
        match part {
            Operation::Read(Expr::Run { proctype, arguments, .. }) => {
                for (parameter, argument) in program.proctypes[*proctype].parameters.iter().zip(arguments) {
                    let takes_channel = parameter.scalar == Scalar::WORD;
                    other_reads -= isize::from(takes_channel && is_plain(argument));
                    is_safe &= !takes_channel || is_plain(argument) || *argument == Expr::Const(0);
                }
            }
            Operation::Read(expr) => other_reads += isize::from(is_plain(expr)),
            Operation::Write(place, _) => is_safe &= !is_channel(place),
            Operation::Action(_) => {}
        }
    });
    let regions = [&program.globals, &program.proctypes[id].locals];
    is_safe && other_reads == 0 && regions.iter().flat_map(|region| &region.initial).all(|set| !is_channel(&set.place))
}

fn tells_pids(program: &Program, id: ProctypeId) -> bool {
    let (mut reads, mut harmless) = (0, 0);
    let is_pid = |expr: &Expr| {
        matches!(expr, Expr::Pid | Expr::Run { .. } | Expr::FirstPid(_) | Expr::Load(Place { var: Var::Header, .. }))
    };
    program.operations_of(id, &mut |part| match part {
        Operation::Read(expr) => reads += usize::from(is_pid(expr)),
        Operation::Action(Action::Evaluate(Expr::Run { .. })) => harmless += 1,
        Operation::Action(Action::Print(print)) => {
            harmless += print.values.iter().filter(|it| it.0 == Expr::Pid).count()
        }
        Operation::Action(Action::SetPriority { .. }) => reads += 1,
        _ => {}
    });
    reads > harmless
}

pub fn is_unobservable(program: &Program) -> bool {
    let Uses { run, priorities, last, .. } = program.uses;
    let has_own_channels = program.process_types().any(|id| !program.proctypes[id].locals.channels.is_empty());
    let is_blind = |id| !tells_pids(program, id) && (!has_own_channels || passes_channels_down(program, id));
    // A finished process that stays still evaluates its `provided` clause.
    let may_fail_when_finished =
        |id| program.can_exit(id) && program.proctypes[id].provided.as_ref().is_some_and(Expr::may_fail);
    let started_ends = |id| !program.initial_processes.contains(&id) && program.can_exit(id);
    run && !priorities
        && !last
        && program.trace.is_none()
        && !program.has_inspection()
        && program.process_types().any(started_ends)
        && program.process_types().all(is_blind)
        && !program.process_types().any(may_fail_when_finished)
}

/// A run of the literal `system` that fails, for one whose end fails where removals are counted.
///
/// If `run` itself does not, its removals are left out. A removal is the last step of its state, and the other processes
/// keep their order, so each other step keeps its number. Where that gives no failure, as when a `timeout` must wait for a
/// removal, the result is [`Stop::Outgrown`], and the search goes on without this reduction.
pub fn failing_run(system: &PromelaSystem<'_>, run: Run, limits: &Limits) -> Result<Run, Stop> {
    let mut successors = Successors::new(system);
    let count = |state: &[u64]| Layout::process_count(bytemuck::cast_slice(state));
    // The choices up to a failure, or else all that are no removals.
    let mut follow = |choices: &[usize]| {
        let (mut state, mut kept) = (system.initial(), Vec::new());
        for taken in 0..=choices.len() {
            limits.check()?;
            match (successors.enter(state), choices.get(taken)) {
                (Err(Halt::Fault), _) => return Ok(Ok(Run { choices: choices[..taken].to_vec(), loop_start: None })),
                (Ok(()), Some(&choice)) if choice < successors.count() => {
                    state = State::from(successors.get(choice).1);
                    kept.extend((count(&state) >= count(successors.source())).then_some(choice));
                }
                _ => break,
            }
        }
        Ok::<_, Stop>(Err(kept))
    };
    follow(&run.choices)?.or_else(|kept| follow(&kept)?.map_err(|_| Stop::Outgrown))
}

/// What a removal does to the count of removals.
pub fn count_removal() -> Assignment {
    let place = Place::fixed(Var::Header, REMOVALS, Scalar::WORD);
    let value = Expr::binary(formats::promela::ast::BinaryOp::Add, Expr::Load(place.clone()), Expr::Const(1));
    Assignment { place, value, count: 1 }
}
