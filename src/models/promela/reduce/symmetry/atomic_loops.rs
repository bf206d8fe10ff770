//! Loops over ids that are a part of one step, and whose rounds can be taken in any order.
//!
//! No one sees a state inside such a loop, so its counter is an id like any other, though it is counted up. Ip and Dill
//! ask the same of a loop over a scalarset: no round may change what another one uses. Sums and their like are allowed too.
//!
//! In an `atomic`, a send on a full buffer would end the step in mid-loop. The text cannot tell whether that happens, so a
//! loop may be taken on the assumption that it does not, in a program that fails there: see [`fail_if_full`].

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use formats::promela::ast::{BinaryOp, ChannelQuery, UnaryOp};

use super::counters::{self, Update};
use super::families::Observer;
use crate::models::promela::ir::*;

/// An edge of a process, or one inside a `d_step`.
pub struct Arc<'a> {
    pub source: usize,
    pub target: Option<usize>,
    pub action: &'a Action,
    /// Its process goes on at once, and it has no label that is an event, and no priority over other edges.
    pub is_inner: bool,
    /// To block at its source is a run-time error.
    pub is_in_d_step: bool,
}

pub struct AtomicLoop {
    pub counter: u32,
    pub range: RangeInclusive<i32>,
    /// The arcs that set, test and count on the counter, and the others, by their places in the list.
    pub control: Vec<usize>,
    pub body: Vec<usize>,
    /// The arcs of the body that send, and are assumed to find room.
    pub assumed: Vec<usize>,
}

/// The loops of the form `i = LOW; do :: i <= HIGH -> BODY; i++ :: else -> break od` among `arcs`, which start at the
/// location `start`. `locals` are those of their process.
pub fn find(
    (program, locals): (&Program, &Region),
    arcs: &[Arc<'_>],
    start: usize,
    observer: &Observer<'_>,
) -> Vec<AtomicLoop> {
    let counted = |last: usize| {
        let (counter, Update::Add(1)) = counters::update(arcs[last].action)? else { return None };
        let Shape::Scalar(scalar, _) = locals.variables[counter as usize].shape else { return None };
        let found = with_last(arcs, start, last, counter)?;
        let end = found.range.end().checked_add(1)?;
        // The events of a step are in the order of its rounds.
        let is_silent = found.body.iter().all(|&arc| transfer(arcs[arc].action).is_none());
        (scalar.truncate(end) == end
            && (is_silent || !observer.sees_events)
            && (found.assumed.is_empty() || observer.assumes_room)
            && commutes(program, arcs, &found))
        .then_some(found)
    };
    (0..arcs.len()).filter_map(counted).collect()
}

/// Makes it a run-time error for each of these sends to find its buffer full, as it is inside a `d_step`.
pub fn fail_if_full(program: &mut Program, sends: &[EdgeId]) {
    for &edge in sends {
        let inner = |action, target| vec![InnerEdge { action, marks: Vec::new(), target, statement: 0 }];
        let locations = vec![inner(Action::Skip, Some(1)), inner(program.edges[edge].action.clone(), None)];
        program.edges[edge].action = Action::DStep(DStep { locations, is_else: false });
    }
}

/// The channel of a send or a receive.
fn transfer(action: &Action) -> Option<&Expr> {
    Operation::Action(action).channel()
}

fn with_last(arcs: &[Arc<'_>], start: usize, last: usize, counter: u32) -> Option<AtomicLoop> {
    let from = |at: usize| (0..arcs.len()).filter(move |&arc| arcs[arc].source == at);
    let into = |at: usize| (0..arcs.len()).filter(move |&arc| arcs[arc].target == Some(at));
    let head = arcs[last].target?;
    let ([test, exit], [entry]) = (
        Vec::from_iter(from(head)).try_into().ok()?,
        Vec::from_iter(into(head).filter(|&arc| arc != last)).try_into().ok()?,
    );
    let (Action::Test(Expr::Binary(op, operands)), Action::Else) = (arcs[test].action, arcs[exit].action) else {
        return None;
    };
    let range = match (counters::update(arcs[entry].action)?, op, &**operands) {
        (_, _, [load, _]) if !counters::is_load(load, counter) => return None,
        ((own, Update::Set(low)), BinaryOp::LessOrEqual, [_, Expr::Const(high)]) if own == counter => low..=*high,
        ((own, Update::Set(low)), BinaryOp::Less, [_, Expr::Const(end)]) if own == counter => {
            low..=end.checked_sub(1)?
        }
        _ => return None,
    };
    // A location is passed once all the arcs into it are, so the body has no other entrance, and no cycle.
    let (mut taken, mut passed, mut next) = (vec![test], BTreeSet::new(), 0);
    while let Some(&arc) = taken.get(next) {
        let at = arcs[arc].target?;
        if arc != last && into(at).all(|arc| taken.contains(&arc)) && passed.insert(at) {
            taken.extend(from(at));
        }
        next += 1;
    }
    let can_wait = |&at: &usize| {
        let guards = Vec::from_iter(from(at).map(|arc| arcs[arc].action.guard()));
        !from(at).any(|arc| arcs[arc].is_in_d_step) && !is_exhaustive(&guards)
    };
    let assumed = Vec::from_iter(passed.iter().copied().filter(can_wait).flat_map(from));
    let is_closed = taken.iter().all(|&arc| arc == last || arcs[arc].target.is_some_and(|at| passed.contains(&at)));
    let is_atomic = taken.iter().chain([&entry]).all(|&arc| arcs[arc].is_inner)
        && passed.iter().all(|&at| at != start && from(at).next().is_some())
        && assumed.iter().all(|&arc| matches!(arcs[arc].action, Action::Send(_)));
    let body = Vec::from_iter(taken.iter().copied().filter(|arc| ![test, last].contains(arc)));
    (head != start && !range.is_empty() && taken.contains(&last) && is_closed && is_atomic).then(|| AtomicLoop {
        counter,
        range,
        control: vec![entry, test, last],
        body,
        assumed,
    })
}

/// Whether one of `guards` plainly holds in every state, if their sends are on buffers.
fn is_exhaustive(guards: &[Guard<'_>]) -> bool {
    use BinaryOp::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    use ChannelQuery::{Empty, Full, NotEmpty, NotFull};
    let negates = |one: &Guard<'_>, other: &Guard<'_>| match (one, other) {
        (Guard::Test(Expr::Unary(UnaryOp::Not, negated)), Guard::Test(test)) => **negated == **test,
        (Guard::Test(Expr::Binary(op, operands)), Guard::Test(Expr::Binary(opposite, same))) => {
            operands == same
                && matches!((op, opposite), (Equal, NotEqual) | (Less, GreaterOrEqual) | (Greater, LessOrEqual))
        }
        (Guard::Test(Expr::Channel(query, channel)), Guard::Test(Expr::Channel(opposite, same))) => {
            channel == same && matches!((query, opposite), (Full, NotFull) | (Empty, NotEmpty))
        }
        (Guard::Test(Expr::Channel(Full, channel)), Guard::Send(send)) => **channel == send.channel,
        _ => false,
    };
    guards
        .iter()
        .any(|one| matches!(one, Guard::Always | Guard::Else) || guards.iter().any(|other| negates(one, other)))
}

/// How an assignment adds to a variable. Those of one kind commute.
#[derive(Clone, Copy, PartialEq)]
enum Accumulation {
    Constant(i32),
    By(BinaryOp),
}

fn commutes(program: &Program, arcs: &[Arc<'_>], AtomicLoop { counter, range, body, .. }: &AtomicLoop) -> bool {
    // Whether an operand is evaluated at all may depend on the order, so it must not fail.
    let is_safe = |expr: &Expr| {
        let fits = |it: &Subscript| {
            counters::is_load(&it.index, *counter) && *range.start() >= 0 && (*range.end() as u32) < it.length
        };
        !expr.any(|part| match part {
            Expr::Load(place) => !place.subscripts.iter().all(fits),
            Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, _) => true,
            Expr::Unary(..) | Expr::Binary(..) | Expr::Conditional(_) => false,
            _ => part.may_fail(),
        })
    };
    let (mut sums, mut places) = (Vec::new(), Vec::new());
    // A buffer counts as a part of the cell that holds its channel, so no other cell may name that channel.
    let is_unknown = |channel: &Expr| program.possible_channels(channel).is_none();
    let changed_buffers = Vec::from_iter(body.iter().filter_map(|&arc| transfer(arcs[arc].action)));
    for &channel in &changed_buffers {
        match channel {
            Expr::Load(holder) if !program.may_be_rendezvous(channel) => places.push((holder.clone(), true)),
            _ => return false,
        }
    }
    let uses_unknown = |&arc: &usize| arcs[arc].action.any_operation(|part| part.channel().is_some_and(is_unknown));
    if !changed_buffers.is_empty() && body.iter().any(uses_unknown) {
        return false;
    }
    for &arc in body {
        match arcs[arc].action {
            Action::Skip
            | Action::Else
            | Action::Test(_)
            | Action::Assert(_)
            | Action::Print(_)
            | Action::Assign(_)
            | Action::Send(_)
            | Action::Receive { .. } => {}
            _ => return false,
        }
        let mut action = arcs[arc].action.clone();
        if let Action::Assign(sets) = arcs[arc].action
            && let [Assignment { place, value, count: 1 }] = &sets[..]
            && place.subscripts.is_empty()
        {
            let (kind, operand) = match value {
                Expr::Const(constant) => (Accumulation::Constant(*constant), value),
                Expr::Binary(op, operands) if operands[0] == Expr::Load(place.clone()) => match op {
                    BinaryOp::Add | BinaryOp::Subtract => (Accumulation::By(BinaryOp::Add), &operands[1]),
                    BinaryOp::And | BinaryOp::Or if is_safe(&operands[1]) => (Accumulation::By(*op), &operands[1]),
                    _ => return false,
                },
                _ => return false,
            };
            sums.push((place.var, kind));
            action = Action::Evaluate(operand.clone());
        }
        action.operations(&mut |part| match part {
            Operation::Read(Expr::Load(place)) => places.push((place.clone(), false)),
            Operation::Write(place, _) => places.push((place.clone(), true)),
            _ => {}
        });
        if action.any_operation(|part| matches!(part, Operation::Read(Expr::Remote { .. } | Expr::At { .. }))) {
            return false;
        }
    }
    let is_apart = |(written, _): &(Place, bool)| {
        let mut same = places.iter().filter(|(place, _)| place.var == written.var);
        counters::is_indexed_by(written, *counter) && same.all(|(place, _)| place.subscripts == written.subscripts)
    };
    let is_summed = |&(var, kind): &(Var, Accumulation)| {
        sums.iter().all(|&(other, own)| other != var || own == kind) && places.iter().all(|(place, _)| place.var != var)
    };
    let written = || places.iter().filter(|(_, is_written)| *is_written);
    let mut changed = written().map(|(place, _)| place.var).chain(sums.iter().map(|&(var, _)| var));
    written().all(is_apart)
        && sums.iter().all(is_summed)
        && changed.all(|var| var != Var::Local(*counter) && !program.observed.contains(&var))
}
