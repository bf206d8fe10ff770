//! Loops of the form `v = LOW; do :: v < HIGH -> v++ :: break od`, which most uses of `select` stand for.
//!
//! Inside an `atomic`, such a loop is a free choice. Elsewhere it becomes one if the process waits at its head and then takes
//! all its rounds in one step. The rounds touch only a local, so no run can tell, though a branching property can.

use std::ops::RangeInclusive;

use formats::promela::ast::BinaryOp;

use super::families::Observer;
use crate::core::lts::{Batch, Run, State, System};
use crate::models::promela::PromelaSystem;
use crate::models::promela::ir::*;
use crate::models::promela::machine::{Machine, Move};

const MAX_VALUES: u32 = 1 << 12;

pub struct Select {
    /// The edges that set the counter to its first value.
    pub entries: Vec<EdgeId>,
    pub test: EdgeId,
    pub increment: EdgeId,
    pub exit: EdgeId,
    pub place: Place,
    pub values: RangeInclusive<i32>,
    /// Outside an `atomic`: the head of the loop, and the local. That has no chosen value there yet.
    pub waits: Option<(LocationId, u32)>,
}

/// Those that are a free choice to `observer`.
pub fn find(program: &Program, observer: &Observer<'_>) -> Vec<Select> {
    let mut into = vec![Vec::new(); program.locations.len()];
    program.edges.iter().enumerate().for_each(|(id, edge)| into[usize::from(edge.target)].push(id));
    let may_wait = observer.ignores_stuttering && observer.is_linear;
    let heads = program.process_types().flat_map(|id| program.proctypes[id].locations.clone());
    let selects = heads.filter_map(|head| with_head(program, &into, head as LocationId));
    let mut selects = Vec::from_iter(selects.filter(|select| may_wait || select.waits.is_none()));
    if !selects.is_empty() && program.anything_reads(|expr| matches!(expr, Expr::Remote { .. })) {
        selects.retain(|select| select.waits.is_none());
    }
    selects
}

/// `into` has the edges that lead to each location.
fn with_head(program: &Program, into: &[Vec<EdgeId>], head: LocationId) -> Option<Select> {
    let (proctype, test) = (program.proctype_at(head), program.location(head).edges.start);
    let [testing @ Edge { action: Action::Test(Expr::Binary(BinaryOp::Less, operands)), target: body, .. }, leaving] =
        program.edges_at(head)
    else {
        return None;
    };
    let ([load @ Expr::Load(place), Expr::Const(high)], [counting]) = (&**operands, program.edges_at(*body)) else {
        return None;
    };
    let increment = program.location(*body).edges.start;
    let entries = Vec::from_iter(into[usize::from(head)].iter().copied().filter(|&edge| edge != increment));
    let first = &program.edges[*entries.first()?];
    let Action::Assign(sets) = &first.action else { return None };
    let Expr::Const(low) = sets.first()?.value else { return None };
    let is_unseen = |at: LocationId| {
        at != proctype.start && program.location(at).flags == Flags::default() && !program.remote_labels.contains(&at)
    };
    let (sets_low, next) =
        (Action::assign(place.clone(), Expr::Const(low)), Expr::binary(BinaryOp::Add, load.clone(), Expr::Const(1)));
    let is_atomic = first.keeps_control;
    let is_loop = place.subscripts.is_empty()
        && proctype.provided.is_none()
        && (low < *high && high.abs_diff(low) < MAX_VALUES)
        && (low..=*high).all(|value| place.scalar.truncate(value) == value)
        && (leaving.action == Action::Skip && leaving.rank == testing.rank && (is_atomic || !leaving.keeps_control))
        && (counting.action == Action::assign(place.clone(), next) && counting.target == head)
        && [testing, counting].iter().all(|edge| edge.marks.is_empty() && edge.keeps_control == is_atomic)
        && entries
            .iter()
            .map(|&id| &program.edges[id])
            .all(|it| it.action == sets_low && it.keeps_control == is_atomic)
        && (into[usize::from(*body)] == [test] && is_unseen(head) && is_unseen(*body));
    let waits = match place.var {
        Var::Global(_) | Var::Local(_) if is_atomic => None,
        Var::Local(local) if matches!(proctype.locals.variables[local as usize].shape, Shape::Scalar(..)) => {
            Some((head, local))
        }
        _ => return None,
    };
    let (place, values) = (place.clone(), low..=*high);
    is_loop.then_some(Select { entries, test, increment, exit: test + 1, place, values, waits })
}

/// Makes the rounds of each of `selects` one step.
pub fn join_rounds(program: &mut Program, selects: &[Select]) {
    selects.iter().flat_map(|it| [it.test, it.increment]).for_each(|edge| program.edges[edge].keeps_control = true);
}

/// The successors of one state, each with its first move.
struct Steps<'a> {
    machine: Box<Machine<'a>>,
    batch: Batch,
    firsts: Vec<Move>,
}

impl<'a> Steps<'a> {
    fn new(system: &'a PromelaSystem<'a>) -> Self {
        Self { machine: system.machine(), batch: Batch::new(system.width()), firsts: Vec::new() }
    }

    fn enter(&mut self, state: &[u64]) -> Option<()> {
        let Self { machine, batch, firsts } = self;
        batch.clear();
        firsts.clear();
        let count = machine.moves(state).ok()?.len();
        machine.take_steps(state, count, batch, |first, end| firsts.resize(end, first)).ok()
    }

    fn position(&self, first: Move) -> Option<usize> {
        self.firsts.iter().position(|&own| own == first)
    }
}

/// The run of the `literal` system that `run` stands for, which is one of the system with the rounds `joined`.
pub fn part_rounds(selects: &[Select], [joined, literal]: [&PromelaSystem<'_>; 2], run: &Run) -> Option<Run> {
    let (mut state, mut choices, mut lengths) = (literal.initial(), Vec::new(), vec![0]);
    let (mut whole, mut parted) = (Steps::new(joined), Steps::new(literal));
    for &choice in &run.choices {
        whole.enter(&state)?;
        let first = *whole.firsts.get(choice)?;
        let (moves, way) = match selects.iter().find(|select| select.test == first.edge()) {
            Some(Select { test, increment, exit, place, values, .. }) => {
                let at = literal.layout().frame(first.pid()) + place.offset as usize;
                let rounds = place.scalar.read(bytemuck::cast_slice(whole.batch.state(choice)), at) - values.start();
                let edges = (0..rounds).flat_map(|_| [test, increment]).chain([exit]);
                (edges.map(|&edge| Move::new(first.pid(), edge)).collect(), 0)
            }
            None => (vec![first], choice - whole.position(first)?),
        };
        for each in moves {
            parted.enter(&state)?;
            let own = parted.position(each)? + way;
            choices.push(own);
            state = State::from(parted.batch.state(own));
        }
        lengths.push(choices.len());
    }
    Some(Run { choices, loop_start: run.loop_start.map(|start| lengths[start]) })
}
