//! Globals that no step reads before it has written them, as is usual for those declared `hidden`. Between steps their
//! values do not matter.

use fixedbitset::FixedBitSet;

use super::flow::solve_backwards;
use crate::models::promela::ir::*;

pub struct Scratch {
    globals: FixedBitSet,
    /// By location, the globals that the rest of a step may read before it writes them.
    exposed: Vec<FixedBitSet>,
}

fn read(part: Operation<'_>, exposed: &mut FixedBitSet) {
    if let Operation::Read(Expr::Load(Place { var: Var::Global(index), .. })) = part {
        exposed.insert(*index as usize);
    }
}

/// Turns what is exposed after `action` into what is exposed before it.
fn undo(program: &Program, action: &Action, exposed: &mut FixedBitSet) {
    if let Action::DStep(step) = action {
        let edges = |at: usize| step.locations[at].iter().map(|edge| (&edge.action, edge.target));
        *exposed = solve(program, step.locations.len(), edges, exposed).swap_remove(0);
        return;
    }
    action.operations(&mut |part| {
        if let Operation::Write(&Place { var: Var::Global(index), scalar, .. }, count) = part
            && count * scalar.bytes() == program.globals.variables[index as usize].bytes
        {
            exposed.remove(index as usize);
        }
    });
    action.operations(&mut |part| read(part, exposed));
}

/// What is exposed at each location of an automaton. An edge without a target leads to `at_exit`.
fn solve<'e, Edges: Iterator<Item = (&'e Action, Option<usize>)>>(
    program: &Program,
    locations: usize,
    edges: impl Fn(usize) -> Edges,
    at_exit: &FixedBitSet,
) -> Vec<FixedBitSet> {
    let none = FixedBitSet::with_capacity(at_exit.len());
    solve_backwards((locations, edges), &none, at_exit, &mut |action, exposed| undo(program, action, exposed))
}

impl Scratch {
    /// `watchers` are the proctypes that read states without being processes.
    pub fn new(program: &Program, watchers: impl Iterator<Item = ProctypeId>) -> Self {
        let none = FixedBitSet::with_capacity(program.globals.variables.len());
        let edges = |at: usize| {
            let edges = program.edges_at(at as LocationId).iter();
            edges.map(|edge| (&edge.action, edge.keeps_control.then_some(edge.target.into())))
        };
        let (exposed, mut held) = (solve(program, program.locations.len(), edges, &none), none);
        watchers.for_each(|id| program.operations_of(id, &mut |part| read(part, &mut held)));
        for id in program.process_types() {
            let Proctype { provided, locals, start, .. } = &program.proctypes[id];
            let others = provided.iter().chain(locals.initial.iter().map(|set| &set.value));
            others.for_each(|expr| expr.walk(&mut |expr| read(Operation::Read(expr), &mut held)));
            let never_blocks = |at: LocationId| {
                let is_free = |edge: &Edge| matches!(edge.action.guard(), Guard::Always | Guard::Else);
                !program.uses.priorities && provided.is_none() && program.edges_at(at).iter().any(is_free)
            };
            let may_end = |edge: &&Edge| {
                !edge.keeps_control || matches!(edge.action, Action::Send(_)) || !never_blocks(edge.target)
            };
            let resting = program.edges_of(id).filter(may_end).map(|edge| edge.target).chain([*start]);
            resting.for_each(|at| held.union_with(&exposed[usize::from(at)]));
        }
        held.extend(
            program
                .observed
                .iter()
                .filter_map(|var| if let Var::Global(index) = var { Some(*index as usize) } else { None }),
        );
        held.toggle_range(..);
        Self { globals: held, exposed }
    }

    pub fn contains(&self, global: u32) -> bool {
        self.globals.contains(global as usize)
    }

    /// Those that may have a value when `edge` is taken.
    pub fn before(&self, edge: &Edge) -> impl Iterator<Item = Var> {
        self.exposed[usize::from(edge.source)].intersection(&self.globals).map(|index| Var::Global(index as u32))
    }

    /// Whether `global` is one whose value does not matter after `edge`.
    pub fn is_dead_after(&self, edge: &Edge, global: u32) -> bool {
        self.contains(global)
            && !(edge.keeps_control && self.exposed[usize::from(edge.target)].contains(global as usize))
    }
}
