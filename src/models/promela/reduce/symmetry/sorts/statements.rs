//! What the statements and expressions of a proctype tell about the sorts.

use formats::promela::ast::{BinaryOp, UnaryOp};

use super::{Axis, Fact, Inferred, Scope, SortedCell, Sorts, Term};
use crate::models::promela::ir::*;
use crate::models::promela::reduce::symmetry::atomic_loops::{self, Arc};
use crate::models::promela::reduce::symmetry::choices::Part;
use crate::models::promela::reduce::symmetry::counters;

impl<'a> Sorts<'a> {
    pub(super) fn proctype(&mut self, id: ProctypeId, is_wanted: impl Fn(EdgeId) -> bool) -> Inferred {
        let (program, proctype) = (self.program, &self.program.proctypes[id]);
        (self.scope, self.span) = (Some(id), proctype.span);
        if proctype.role != Role::Process && !proctype.locals.variables.is_empty() {
            return self.refuse("a claim with variables");
        }
        let counters = std::mem::take(&mut self.counters);
        proctype.provided.iter().try_for_each(|test| self.test(test))?;
        proctype.exclusive.iter().try_for_each(|(_, channel, _)| self.channel(channel).map(drop))?;
        let is_inspected = |expr: &Expr| matches!(expr, Expr::Remote { proctype, .. } if *proctype == id);
        // What these read of a counter would be missed.
        if !counters.is_empty()
            && proctype.provided.is_none()
            && proctype.exclusive.is_empty()
            && !program.anything_reads(is_inspected)
        {
            self.counters = counters;
        }
        let edges = Vec::from_iter(self.start.edges_of(program, id).filter(|&(edge, _)| is_wanted(edge)));
        let arc = |&(_, edge): &(_, &'a Edge)| Arc {
            source: edge.source.into(),
            target: Some(edge.target.into()),
            action: &edge.action,
            is_inner: edge.keeps_control && edge.marks.is_empty() && edge.rank == 0 && proctype.provided.is_none(),
            is_in_d_step: false,
        };
        let arcs = Vec::from_iter(edges.iter().map(arc));
        self.automaton(&arcs, proctype.start.into(), |this, arc| {
            this.edge = edges[arc].0;
            edges[arc].1.statement
        })
    }

    /// Reads `arcs`. Before each, `enter` gets its place in the list, and gives its statement.
    fn automaton(&mut self, arcs: &[Arc<'_>], start: usize, enter: impl Fn(&mut Self, usize) -> usize) -> Inferred {
        let (mut rounds, mut is_control) = (vec![None; arcs.len()], vec![false; arcs.len()]);
        for found in atomic_loops::find((self.program, self.region(self.scope)), arcs, start, &self.observer) {
            for &arc in &found.assumed {
                enter(self, arc);
                self.assumed.push(self.edge);
            }
            let statement = enter(self, found.control[0]);
            self.span = self.program.statements[statement].span;
            let (low, high, term) = (*found.range.start(), *found.range.end(), self.fresh());
            self.note(term.plus(low.wrapping_neg()), Fact::Index(high.abs_diff(low) + 1));
            self.note(term, Fact::Counted(low, high));
            let own = self.cells(self.scope).iter().find(|cell| cell.variable == found.counter).expect("it is a local");
            self.note(own.term, Fact::Named(high + 1));
            found.control.iter().for_each(|&arc| is_control[arc] = true);
            found.body.iter().for_each(|&arc| rounds[arc] = Some((found.counter, term)));
        }
        for (number, arc) in arcs.iter().enumerate().filter(|&(number, _)| !is_control[number]) {
            let statement = enter(self, number);
            self.round = rounds[number];
            if counters::update(arc.action).is_none_or(|(counter, _)| !self.counters.contains(&counter)) {
                self.action(arc.action, statement)?;
            }
        }
        self.round = None;
        Ok(())
    }

    fn action(&mut self, action: &Action, statement: usize) -> Inferred {
        self.span = self.program.statements.get(statement).map_or(self.span, |statement| statement.span);
        match self.choices.parts.get(&self.edge).cloned() {
            Some(Part::Entry(choice, place, values)) => {
                let term = self.place(self.scope, &place, 1)?;
                values.for_each(|value| self.note(term, Fact::Offered { choice, value, is_rendezvous: false }));
                return Ok(());
            }
            Some(Part::Control) => return Ok(()),
            Some(Part::Option(_)) | None => {}
        }
        match action {
            Action::Skip | Action::Else | Action::Exit => Ok(()),
            Action::Test(expr) | Action::Assert(expr) => self.test(expr),
            Action::Evaluate(expr) => self.term(expr).map(drop),
            Action::Print(print) => print.values.iter().try_for_each(|(value, _)| self.term(value).map(drop)),
            Action::Assign(sets) => sets.iter().try_for_each(|set| {
                let target = self.place(self.scope, &set.place, set.count)?;
                self.give(target, (0, &set.value), false)
            }),
            Action::Send(send) => {
                let channel = self.channel(&send.channel)?;
                send.values.iter().enumerate().try_for_each(|(number, value)| {
                    let field = self.field(channel, number);
                    if send.sorted {
                        self.note(field, Fact::Number);
                    }
                    self.give(field, (number, value), self.program.may_be_rendezvous(&send.channel))
                })
            }
            Action::Receive { receive, .. } => self.receive(receive),
            Action::DStep(step) => {
                let edges = Vec::from_iter(
                    step.locations.iter().enumerate().flat_map(|(at, edges)| edges.iter().map(move |edge| (at, edge))),
                );
                let arcs = edges.iter().map(|&(source, edge)| Arc {
                    source,
                    target: edge.target,
                    action: &edge.action,
                    is_inner: edge.marks.is_empty(),
                    is_in_d_step: true,
                });
                self.automaton(&Vec::from_iter(arcs), 0, |_, arc| statement + edges[arc].1.statement as usize)
            }
            Action::SetPriority { .. } => self.refuse("a priority"),
        }
    }

    fn receive(&mut self, receive: &Receive) -> Inferred {
        let channel = self.channel(&receive.channel)?;
        for (number, pattern) in receive.patterns.iter().enumerate() {
            let field = self.field(channel, number);
            match pattern {
                Pattern::Equal(value) => {
                    self.facts.extend((!matches!(value, Expr::Const(_))).then_some((field, Fact::Matched, self.span)));
                    self.equate(field, value)?;
                }
                Pattern::Store(place) => {
                    let target = self.place(self.scope, place, 1)?;
                    self.unify(field, target);
                }
                Pattern::Ignore => {}
            }
        }
        Ok(())
    }

    pub(super) fn use_as_channel(&mut self, term: Term) {
        self.note(term, Fact::Channel);
        self.field(term, 0);
    }

    fn channel(&mut self, expr: &Expr) -> Inferred<Term> {
        self.term(expr).inspect(|&term| self.use_as_channel(term))
    }

    fn equate(&mut self, term: Term, expr: &Expr) -> Inferred {
        self.term(expr).map(|other| self.unify(term, other))
    }

    /// For the value at `position` among those that the edge stores or sends.
    fn give(&mut self, term: Term, (position, expr): (usize, &Expr), is_rendezvous: bool) -> Inferred {
        match (self.choices.of_option(self.edge, position), expr) {
            (Some(choice), &Expr::Const(value)) => self.note(term, Fact::Offered { choice, value, is_rendezvous }),
            _ => self.equate(term, expr)?,
        }
        Ok(())
    }

    /// A condition is compared with 0.
    fn test(&mut self, expr: &Expr) -> Inferred {
        self.term(expr).map(|term| self.note(term, Fact::Named(0)))
    }

    fn number(&mut self, expr: &Expr) -> Inferred {
        self.term(expr).map(|term| self.note(term, Fact::Number))
    }

    /// The term of `count` cells in a row from `place`. If that is a local, it is one of `frame`.
    fn place(&mut self, frame: Scope, place: &Place, count: u32) -> Inferred<Term> {
        let scope = match place.var {
            Var::Global(_) => None,
            Var::Local(_) => frame,
            Var::Header if place.offset == PROCESS_COUNT => return Ok(self.fresh_with(Fact::Number)),
            Var::Header => return self.refuse("`_last`"),
            Var::Priority => return self.refuse("a priority"),
        };
        let fits = |cell: &&SortedCell| {
            let is_in_row = |axis: &Axis| axis.stride == cell.scalar.bytes() && axis.index + count <= axis.length;
            cell.scalar == place.scalar && (count == 1 || cell.axes.last().is_some_and(is_in_row))
        };
        let Some(cell) = self.cell_at(scope, place.offset).filter(fits).cloned() else {
            return self.refuse("an access of an unknown form");
        };
        let mut subscripts = place.subscripts.iter().peekable();
        for (depth, axis) in (1..).zip(&cell.axes) {
            let count = if depth == cell.axes.len() { count } else { 1 };
            match subscripts.next_if(|it| (it.length, it.stride, 0, 1) == (axis.length, axis.stride, axis.index, count))
            {
                Some(subscript) => self.equate(axis.term, &subscript.index)?,
                None if count == axis.length => {}
                None => (axis.index..axis.index + count).for_each(|at| self.note(axis.term, Fact::Named(at as i32))),
            }
        }
        if subscripts.next().is_some() { self.refuse("an access of an unknown form") } else { Ok(cell.term) }
    }

    fn term(&mut self, expr: &Expr) -> Inferred<Term> {
        match expr {
            Expr::Const(value) => return Ok(self.fresh_with(Fact::Named(*value))),
            _ if let Some((_, term)) = self.round.filter(|round| counters::is_load(expr, round.0)) => return Ok(term),
            &Expr::Load(Place { var: Var::Local(local), .. }) if self.counters.contains(&local) => {
                return Ok(self.fresh_with(Fact::Counter(local, self.edge)));
            }
            Expr::Load(place) => return self.place(self.scope, place, 1),
            Expr::Pid => return self.scope.map_or_else(|| self.refuse("`_pid` in no process"), |id| Ok(self.pids[id])),
            Expr::Timeout | Expr::NonProgress => {}
            Expr::Unary(UnaryOp::Not, inner) | Expr::Nondeterminism(inner) => self.test(inner)?,
            Expr::Unary(_, inner) => self.number(inner)?,
            Expr::Binary(op, operands) => match (op, &**operands) {
                (BinaryOp::Add, [inner, Expr::Const(shift)] | [Expr::Const(shift), inner]) => {
                    return Ok(self.term(inner)?.plus(*shift));
                }
                (BinaryOp::Subtract, [inner, Expr::Const(shift)]) => {
                    return Ok(self.term(inner)?.plus(shift.wrapping_neg()));
                }
                (BinaryOp::Equal | BinaryOp::NotEqual, [left, right]) => {
                    let left = self.term(left)?;
                    self.equate(left, right)?;
                }
                (BinaryOp::And | BinaryOp::Or, both) => both.iter().try_for_each(|operand| self.test(operand))?,
                (_, both) => both.iter().try_for_each(|operand| self.number(operand))?,
            },
            Expr::Conditional(operands) => {
                self.test(&operands[0])?;
                let term = self.term(&operands[1])?;
                // Once its loop is unrolled, this is a constant for some ids, and not for others.
                if self.counters.iter().any(|&counter| operands[0].any(|part| counters::is_load(part, counter))) {
                    self.note(term, Fact::Number);
                }
                return self.equate(term, &operands[2]).map(|()| term);
            }
            Expr::Channel(_, channel) => _ = self.channel(channel)?,
            Expr::Poll(poll) => self.receive(poll)?,
            Expr::Run { .. } => return self.refuse("`run`"),
            Expr::Process(..) => return self.refuse("a question about another process"),
            Expr::FirstPid(id) => {
                let first = self.start.processes.iter().position(|own| own == id);
                let term = self.fresh_with(Fact::Named(-1));
                self.note(term, Fact::Named(first.map_or(-1, |pid| pid as i32)));
                return Ok(term);
            }
            Expr::At { process, label } => {
                let id = self.program.location(self.program.remote_labels[*label]).proctype;
                self.equate(self.pids[id], process)?;
            }
            Expr::Remote { proctype, process, place } => {
                self.equate(self.pids[*proctype], process)?;
                // It is 0 for a process of another type.
                return self.place(Some(*proctype), place, 1).inspect(|&term| self.note(term, Fact::Named(0)));
            }
        }
        Ok(self.fresh_with(Fact::Number))
    }
}
