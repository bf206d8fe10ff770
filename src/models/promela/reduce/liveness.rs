//! Which variables can still decide a guard, an assertion, a message or a run-time error.
//!
//! A variable that is read only by `printf`, or only to compute variables that do not matter, does not
//! matter either. Locals are judged at each location, and globals once for the whole model.
//! Where a counterexample may be a lasso, every assignment counts as a use of what it reads. Otherwise a counter that
//! nothing tests would be dropped, and the loop of a counterexample would not close until it wraps around.
//!
//! See Bozga, Fernandez and Ghirvu, "State Space Reduction Based on Live Variables Analysis" (SAS 1999).

use fixedbitset::FixedBitSet;
use formats::promela::ast::BinaryOp;

use super::flow::solve_backwards;
use super::scratch::Scratch;
use super::{Kept, reclaim};
use crate::core::lts::State;
use crate::models::promela::Layout;
use crate::models::promela::ir::*;

pub struct Liveness {
    /// By location, the locals that matter there.
    locals: Vec<FixedBitSet>,
    globals: FixedBitSet,
    scratch: Scratch,
    kept: Kept,
    /// A finished process is removed as soon as it is the youngest.
    pub reclaims: bool,
}

/// The analysis of one proctype.
struct Flow<'a> {
    variables: &'a [Variable],
    globals: &'a mut FixedBitSet,
    kept: Kept,
}

impl Flow<'_> {
    fn read(&mut self, expr: &Expr, live: &mut FixedBitSet) {
        expr.walk(&mut |part| match part {
            Expr::Load(Place { var: Var::Local(index), .. }) => live.insert(*index as usize),
            Expr::Load(Place { var: Var::Global(index), .. }) => self.globals.insert(*index as usize),
            _ => {}
        });
    }

    /// Returns whether the value that is written matters.
    fn write(&mut self, place: &Place, count: u32, live: &mut FixedBitSet) -> bool {
        let matters = match place.var {
            Var::Local(index) => {
                let overwrites = count * place.scalar.bytes() == self.variables[index as usize].bytes;
                let was_live = live.contains(index as usize);
                live.set(index as usize, was_live && !overwrites);
                was_live
            }
            Var::Global(index) => self.globals.contains(index as usize),
            Var::Header | Var::Priority => true,
        };
        place.subscripts.iter().for_each(|subscript| self.read(&subscript.index, live));
        matters
    }

    fn assign(&mut self, set: &Assignment, live: &mut FixedBitSet) -> bool {
        let matters = self.write(&set.place, set.count, live);
        if matters || matches!(self.kept, Kept::Runs { has_loops: true, .. }) {
            self.read(&set.value, live);
        } else {
            self.risk(&set.value, live);
        }
        matters || set.value.may_fail()
    }

    /// For an expression whose value does not matter: reads what decides whether it fails.
    fn risk(&mut self, expr: &Expr, live: &mut FixedBitSet) {
        match expr {
            Expr::Load(place) => place.subscripts.iter().for_each(|subscript| self.read(&subscript.index, live)),
            Expr::Unary(_, inner) => self.risk(inner, live),
            Expr::Binary(BinaryOp::Divide | BinaryOp::Remainder, both) => {
                self.risk(&both[0], live);
                self.read(&both[1], live);
            }
            // These evaluate both operands whatever their values, and never fail themselves.
            Expr::Binary(op, both) if !matches!(op, BinaryOp::And | BinaryOp::Or) => {
                both.iter().for_each(|operand| self.risk(operand, live));
            }
            _ if expr.may_fail() => self.read(expr, live),
            _ => {}
        }
    }

    /// Turns what is live after `action` into what is live before it.
    fn undo(&mut self, action: &Action, live: &mut FixedBitSet) {
        match action {
            Action::Assign(sets) => sets.iter().rev().for_each(|set| _ = self.assign(set, live)),
            Action::Print(print) => print.values.iter().for_each(|(value, _)| self.risk(value, live)),
            Action::Receive { receive, .. } => {
                for (_, place) in receive.stores().collect::<Vec<_>>().into_iter().rev() {
                    self.write(place, 1, live);
                }
                receive
                    .tests()
                    .map(|(_, value)| value)
                    .chain([&receive.channel])
                    .for_each(|expr| self.read(expr, live));
            }
            Action::DStep(step) => {
                let edges = |at: usize| step.locations[at].iter().map(|edge| (&edge.action, edge.target));
                *live = self.solve(step.locations.len(), edges, live, &FixedBitSet::new()).swap_remove(0);
            }
            _ => action.operations(&mut |part| {
                if let Operation::Read(load @ Expr::Load(_)) = part {
                    self.read(load, live);
                }
            }),
        }
    }

    /// What is live at each location of an automaton. An edge without a target leads to `at_exit`.
    fn solve<'e, Edges: Iterator<Item = (&'e Action, Option<usize>)>>(
        &mut self,
        locations: usize,
        edges: impl Fn(usize) -> Edges,
        at_exit: &FixedBitSet,
        always: &FixedBitSet,
    ) -> Vec<FixedBitSet> {
        let mut least = FixedBitSet::with_capacity(self.variables.len());
        least.union_with(always);
        solve_backwards((locations, edges), &least, at_exit, &mut |action, live| self.undo(action, live))
    }

    /// Keeps the initialisers that matter to `live`.
    fn needed(&mut self, initial: &[Assignment], mut live: FixedBitSet) -> Vec<Assignment> {
        let mut needed: Vec<_> = initial.iter().rev().filter(|set| self.assign(set, &mut live)).cloned().collect();
        needed.reverse();
        needed
    }
}

fn zeros(var: Var, variable: &Variable) -> Assignment {
    let scalar = if variable.bytes.is_multiple_of(4) { Scalar::INT } else { Scalar::BYTE };
    let (place, count) = (Place::fixed(var, variable.offset, scalar), variable.bytes / scalar.bytes());
    Assignment { place, value: Expr::Const(0), count }
}

impl Liveness {
    pub(super) fn new(program: &Program, kept: Kept) -> Self {
        let mut globals = FixedBitSet::with_capacity(program.globals.variables.len());
        for var in program.observed.iter().filter(|_| kept.has_events()) {
            globals.extend(if let Var::Global(index) = var { Some(*index as usize) } else { None });
        }
        let mut locals = vec![FixedBitSet::new(); program.locations.len()];
        let watched =
            || program.process_types().chain(program.trace.as_ref().map(|trace| trace.proctype)).chain(kept.watcher());
        let mut is_inspected = false;
        watched().for_each(|id| {
            program.operations_of(id, &mut |part| is_inspected |= matches!(part, Operation::Read(Expr::Remote { .. })))
        });
        loop {
            let known = globals.count_ones(..);
            for proctype in watched().map(|id| &program.proctypes[id]) {
                let (variables, first) = (&proctype.locals.variables, proctype.locations.start);
                let (mut flow, mut always) =
                    (Flow { variables, globals: &mut globals, kept }, FixedBitSet::with_capacity(variables.len()));
                always.set_range(.., is_inspected);
                let claimed = proctype.exclusive.iter().map(|(_, channel, _)| channel);
                proctype.provided.iter().chain(claimed).for_each(|expr| flow.read(expr, &mut always));
                let edges = |at: usize| {
                    let edges = program.edges_at((first + at) as LocationId).iter();
                    edges.map(|edge| (&edge.action, Some(usize::from(edge.target) - first)))
                };
                let solved = flow.solve(proctype.locations.len(), edges, &always, &always);
                flow.needed(&proctype.locals.initial, solved[usize::from(proctype.start) - first].clone());
                locals.splice(proctype.locations.clone(), solved);
            }
            Flow { variables: &[], globals: &mut globals, kept }.needed(&program.globals.initial, FixedBitSet::new());
            if globals.count_ones(..) == known {
                let watchers = watched().filter(|&id| program.proctypes[id].role != Role::Process);
                return Self { locals, globals, scratch: Scratch::new(program, watchers), kept, reclaims: false };
            }
        }
    }

    pub fn matters(&self, global: u32) -> bool {
        self.globals.contains(global as usize)
    }

    pub fn is_live(&self, location: LocationId, local: u32) -> bool {
        self.locals[usize::from(location)].contains(local as usize)
    }

    /// Whether the value of a global may matter from one step to another.
    pub fn outlasts_steps(&self, global: u32) -> bool {
        self.matters(global) && !self.scratch.contains(global)
    }

    /// Zeros for the parameters that are dead once a process has started. Copies that differ only there are then alike.
    fn parameter_resets(&self, proctype: &Proctype) -> Vec<Assignment> {
        let end = proctype.parameters.last().map_or(0, |last| last.offset + 1);
        let given = (0..).zip(&proctype.locals.variables).take_while(|(_, variable)| variable.offset < end);
        given
            .filter(|&(index, _)| !self.is_live(proctype.start, index))
            .map(|(index, it)| zeros(Var::Local(index), it))
            .collect()
    }

    /// Zeros for the globals that steps reset, and that the `initial` assignments set all the same. Such a global is then
    /// zero between all steps, so that a reset of an array changes no cell that its step has not written.
    fn initial_resets(&self, program: &Program, initial: &[Assignment]) -> Vec<Assignment> {
        let is_set = |index| initial.iter().any(|set| set.place.var == Var::Global(index));
        (0..)
            .zip(&program.globals.variables)
            .filter(|&(index, _)| program.written[index as usize] && !self.outlasts_steps(index) && is_set(index))
            .map(|(index, it)| zeros(Var::Global(index), it))
            .collect()
    }

    /// The program in which each edge, and each start of a process, sets to zero what it leaves dead, unless none has to.
    pub fn with_resets(&self, program: &Program) -> Option<Program> {
        let resets = |edge: &Edge| {
            let proctype = program.proctype_at(edge.source);
            if proctype.role != Role::Process || edge.action == Action::Exit {
                let is_counted = self.reclaims && proctype.role == Role::Process;
                return Vec::from_iter(is_counted.then(reclaim::count_removal));
            }
            let mut dirty: Vec<_> =
                self.locals[usize::from(edge.source)].ones().map(|index| Var::Local(index as u32)).collect();
            edge.action.operations(&mut |part| {
                if let Operation::Write(place, _) = part {
                    dirty.push(place.var);
                }
            });
            dirty.extend(self.scratch.before(edge));
            dirty.sort_unstable();
            dirty.dedup();
            let reset = |var| {
                let variable = match var {
                    Var::Local(index) if !self.locals[usize::from(edge.target)].contains(index as usize) => {
                        &proctype.locals.variables[index as usize]
                    }
                    Var::Global(index) if !self.matters(index) || self.scratch.is_dead_after(edge, index) => {
                        &program.globals.variables[index as usize]
                    }
                    _ => return None,
                };
                Some(zeros(var, variable))
            };
            dirty.into_iter().filter_map(reset).collect()
        };
        let resets: Vec<Vec<_>> = program.edges.iter().map(resets).collect();
        let has_dead_parameter = |id: ProctypeId| !self.parameter_resets(&program.proctypes[id]).is_empty();
        if resets.iter().all(Vec::is_empty) && !program.process_types().any(has_dead_parameter) {
            return None;
        }
        let (mut reduced, globals) = (program.clone(), &mut self.globals.clone());
        reduced.observed.retain(|_| self.kept.has_events());
        reduced.edges.iter_mut().zip(resets).for_each(|(edge, resets)| edge.resets = resets);
        let initial =
            Flow { variables: &[], globals, kept: self.kept }.needed(&program.globals.initial, FixedBitSet::new());
        reduced.globals.initial = [&initial[..], &self.initial_resets(program, &initial)].concat();
        for id in program.process_types() {
            let Proctype { locals, start, .. } = &program.proctypes[id];
            let mut flow = Flow { variables: &locals.variables, globals, kept: self.kept };
            reduced.proctypes[id].locals.initial =
                flow.needed(&locals.initial, self.locals[usize::from(*start)].clone());
            reduced.proctypes[id].locals.initial.extend(self.parameter_resets(&program.proctypes[id]));
        }
        Some(reduced)
    }

    /// `state` with zeros in all that does not matter. States that agree here behave alike.
    pub fn forget(&self, program: &Program, layout: &Layout, state: &[u64]) -> State {
        let mut forgotten = State::from(state);
        let mut clear = |region: &Region, base: usize, live: &FixedBitSet| {
            for (_, dead) in region.variables.iter().enumerate().filter(|&(index, _)| !live.contains(index)) {
                bytemuck::cast_slice_mut::<_, u8>(&mut forgotten)[base + dead.offset as usize..][..dead.bytes as usize]
                    .fill(0);
            }
        };
        clear(&program.globals, 0, &self.globals.ones().filter(|&index| self.outlasts_steps(index as u32)).collect());
        for (pid, location) in layout.processes(bytemuck::cast_slice(state)) {
            clear(&program.proctype_at(location).locals, layout.frame(pid), &self.locals[usize::from(location)]);
        }
        if self.reclaims {
            Scalar::WORD.write(bytemuck::cast_slice_mut(&mut forgotten), REMOVALS as usize, 0);
        }
        forgotten
    }
}
