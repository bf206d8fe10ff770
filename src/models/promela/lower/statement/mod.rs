//! Statements to the nodes of a graph.

mod counting;

use formats::promela::Span;
use formats::promela::ast::{self, ExprKind, StatementKind as Stmt};
use rustc_hash::FxHashMap;

use super::expression::bare_name;
use super::graph::{Kind, NodeId};
use super::{Lowered, Lowerer};
use crate::models::promela::ir::*;

/// Some nodes in a row: where they are entered, and the one that what follows is linked to.
#[derive(Clone, Copy)]
struct Chain {
    first: NodeId,
    last: NodeId,
}

impl From<NodeId> for Chain {
    fn from(node: NodeId) -> Self {
        Self { first: node, last: node }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn body(&mut self, body: &'a ast::Body) -> Lowered<()> {
        let entry = self.graph.add(Kind::Join, body.closing_brace);
        let is_preamble =
            |statement: &&ast::Statement| matches!(statement.kind, Stmt::Declare(_) | Stmt::Exclusive { .. });
        let (preamble, rest) = body.statements.split_at(body.statements.iter().take_while(is_preamble).count());
        for statement in preamble {
            let Stmt::Declare(declarations) = &statement.kind else {
                self.statement(statement)?;
                continue;
            };
            for declaration in declarations {
                let initial = self.declare(declaration)?;
                self.initialise_at_creation(initial);
            }
        }
        let statements = self.sequence(rest, false)?;
        let exit = self.step(Action::Exit, body.closing_brace);
        self.join([Some(entry.into()), statements, Some(exit)].into_iter().flatten());
        self.resolve_jumps()?;
        self.graphs.push(std::mem::take(&mut self.graph));
        Ok(())
    }

    fn resolve_jumps(&mut self) -> Lowered<()> {
        for (jump, label) in std::mem::take(&mut self.graph.gotos) {
            let node = &self.graph.nodes[jump];
            let Some(target) = self.graph.find_label(&label, &node.context) else {
                return self.error(node.span, format!("there is no label `{label}`"));
            };
            self.graph.nodes[jump].next = Some(target);
        }
        for jump in 0..self.graph.nodes.len() {
            let node = &self.graph.nodes[jump];
            let (Kind::Jump, Some(target)) = (&node.kind, node.next) else { continue };
            let arrival = &self.graph.nodes[target].context;
            if node.context.d_step != arrival.d_step {
                return self.error(node.span, "a jump cannot enter or leave a `d_step`");
            }
            let has_meaning = node.flags() != Flags::default();
            self.graph.nodes[jump].keeps_control = node.context.atomic && arrival.atomic;
            if has_meaning {
                self.graph.pin(jump);
            }
        }
        Ok(())
    }

    fn step(&mut self, action: Action, span: Span) -> Chain {
        let node = self.graph.add(Kind::Step(action), span);
        self.graph.number(&[node]);
        node.into()
    }

    fn jump(&mut self, target: Option<NodeId>, span: Span) -> Chain {
        let node = self.graph.add(Kind::Jump, span);
        self.graph.number(&[node]);
        self.graph.nodes[node].next = target;
        node.into()
    }

    fn join(&mut self, chains: impl IntoIterator<Item = Chain>) -> Option<Chain> {
        chains.into_iter().reduce(|before, after| {
            self.graph.link(before.last, after.first);
            Chain { first: before.first, last: after.last }
        })
    }

    fn then(&mut self, before: Chain, after: Chain) -> Chain {
        self.join([before, after]).expect("there are two chains")
    }

    /// In an option, Spin drops a `skip` that follows another or a `printf`, unless it is the last.
    fn sequence(&mut self, statements: &'a [ast::Statement], is_option: bool) -> Lowered<Option<Chain>> {
        let (mut chains, mut after_idle) = (Vec::new(), false);
        for (index, statement) in statements.iter().enumerate() {
            let is_skip = matches!(&statement.kind, Stmt::Condition(test) if *test.kind == ExprKind::Number(1));
            let is_idle = statement.labels.is_empty()
                && (is_skip || matches!(statement.kind, Stmt::Printf { .. } | Stmt::Printm(_)));
            if !(is_option && is_skip && is_idle && after_idle && index + 1 < statements.len()) {
                chains.extend(self.labelled(statement)?);
            }
            after_idle = is_idle;
        }
        Ok(self.join(chains))
    }

    fn nonempty(&mut self, statements: &'a [ast::Statement], is_option: bool, span: Span) -> Lowered<Chain> {
        Ok(self.sequence(statements, is_option)?.unwrap_or_else(|| self.step(Action::Skip, span)))
    }

    fn labelled(&mut self, statement: &'a ast::Statement) -> Lowered<Option<Chain>> {
        let chain = self.statement(statement)?;
        if statement.labels.is_empty() {
            return Ok(chain);
        }
        let chain = chain.unwrap_or_else(|| self.step(Action::Skip, statement.span));
        let mut node = chain.first;
        while let (Kind::Join, Some(next)) = (&self.graph.nodes[node].kind, self.graph.nodes[node].next) {
            node = next;
        }
        for label in &statement.labels {
            let twin = self.graph.find_label(&label.text, &self.graph.context);
            if twin.is_some_and(|twin| self.graph.nodes[twin].context.blocks == self.graph.context.blocks) {
                return self.error(label.span, format!("the label `{}` is declared twice", label.text));
            }
            self.graph.add_label(node, &label.text);
        }
        Ok(Some(chain))
    }

    fn statement(&mut self, statement: &'a ast::Statement) -> Lowered<Option<Chain>> {
        let span = statement.span;
        Ok(Some(match &statement.kind {
            Stmt::Declare(declarations) => return self.late_declarations(declarations),
            Stmt::Exclusive { sends, channels } => {
                self.program.uses.exclusive = true;
                for channel in channels {
                    let claim = (*sends, self.channel_of(channel)?, channel.span);
                    self.program.proctypes[self.current.expect("a body is open")].exclusive.push(claim);
                }
                return Ok(None);
            }
            Stmt::Break => match self.graph.context.loop_exit {
                Some(exit) => self.jump(Some(exit), span),
                None => return self.error(span, "`break` is not inside a loop"),
            },
            Stmt::Goto(label) => {
                let jump = self.jump(None, span);
                self.graph.gotos.push((jump.first, label.text.clone()));
                jump
            }
            Stmt::If(options) => self.choice(span, false, |this| this.options(options, span))?,
            Stmt::Do(options) => self.choice(span, true, |this| this.options(options, span))?,
            Stmt::Block(body) | Stmt::Atomic(body) | Stmt::DStep(body) => self.block(statement, body)?,
            Stmt::Unless { body, escape } => self.unless(body, escape, span)?,
            Stmt::For { variable, over, header, body } => self.for_loop(variable, over, *header, body)?,
            Stmt::Select { variable, low, high } => self.select_value(variable, low, high, span)?,
            _ => {
                let action = self.action(statement)?;
                let step = self.step(action, span);
                self.graph.nodes[step.first].written = true;
                step
            }
        }))
    }

    fn action(&mut self, statement: &'a ast::Statement) -> Lowered<Action> {
        let action = match &statement.kind {
            Stmt::Else => Action::Else,
            Stmt::Condition(test) if matches!(*test.kind, ExprKind::Run { .. }) => {
                Action::Evaluate(self.typed(test, true)?.0)
            }
            Stmt::Condition(test) => match self.pure(test)? {
                Expr::Const(value) if value != 0 => Action::Skip,
                test => Action::Test(test),
            },
            Stmt::Assign(target, value) if bare_name(target) == Some("_") => {
                Action::Evaluate(self.typed(value, true)?.0)
            }
            Stmt::Assign(target, value) => {
                let set = Assignment { place: self.target(target)?, value: self.typed(value, true)?.0, count: 1 };
                self.warn_of_cut(&set, &target.segments[0].name.text, statement.span);
                Action::Assign(vec![set])
            }
            Stmt::Send { channel, sorted, values } => {
                Action::Send(Send { channel: self.channel_of(channel)?, sorted: *sorted, values: self.sent(values)? })
            }
            Stmt::Receive { receive, keep } => Action::Receive { receive: self.receive(receive)?, keep: *keep },
            Stmt::Assert(test) => Action::Assert(self.typed(test, matches!(*test.kind, ExprKind::Run { .. }))?.0),
            Stmt::Printf { values, .. } if values.len() > MAX_FIELDS => {
                return self.error(statement.span, format!("`printf` takes at most {MAX_FIELDS} values"));
            }
            Stmt::Printf { format, values } => {
                let values = values.iter().map(|value| self.typed(value, true)).collect::<Lowered<_>>()?;
                Action::Print(Print { format: format.clone(), values })
            }
            Stmt::Printm(value) => {
                Action::Print(Print { format: "%e".to_owned(), values: vec![self.typed(value, false)?] })
            }
            Stmt::SetPriority { process, priority } => {
                self.program.uses.priorities = true;
                Action::SetPriority { process: self.pure(process)?, priority: self.pure(priority)? }
            }
            _ => unreachable!("compound statements are not actions"),
        };
        self.check_role(action, statement.span)
    }

    fn role(&self) -> Role {
        self.program.proctypes[self.current.expect("a body is open")].role
    }

    /// In a `trace` block, a send is a pattern too, and `_` stands for any value.
    fn sent(&mut self, values: &'a [ast::Expr]) -> Lowered<Vec<Expr>> {
        if self.role() != Role::Trace {
            return self.values(values);
        }
        let value = |value: &'a ast::Expr| match &*value.kind {
            ExprKind::Reference(name) if bare_name(name) == Some("_") => Ok(Expr::Pid),
            _ => self.pure(value),
        };
        values.iter().map(value).collect()
    }

    fn check_role(&self, action: Action, span: Span) -> Lowered<Action> {
        let is_fixed = |channel: &Expr| matches!(channel, Expr::Load(place) if place.subscripts.is_empty() && !place.var.is_in_frame());
        let is_event = match &action {
            Action::Send(send) => is_fixed(&send.channel),
            Action::Receive { receive, .. } => is_fixed(&receive.channel),
            _ => false,
        };
        let affects_processes = |operation: Operation<'_>| {
            matches!(
                operation,
                Operation::Read(Expr::Run { .. })
                    | Operation::Action(Action::Send(_) | Action::Receive { .. } | Action::SetPriority { .. })
            )
        };
        match self.role() {
            Role::Trace if !is_event => {
                self.error(span, "a `trace` block holds only sends and receives on global channels")
            }
            Role::Never if action.any_operation(affects_processes) => {
                self.error(span, "a never claim cannot send, receive or run")
            }
            _ => Ok(action),
        }
    }

    /// After the first statement, each declaration is a step that sets the variable.
    fn late_declarations(&mut self, declarations: &'a [ast::Declaration]) -> Lowered<Option<Chain>> {
        let mut steps = Vec::new();
        for declaration in declarations {
            let sets = self.declare(declaration)?;
            let is_filled_array =
                declaration.length.is_some() && matches!(declaration.initial, Some(ast::Initial::Value(_)));
            let is_constant = sets.iter().all(|set| matches!(set.value, Expr::Const(_)));
            if sets.is_empty() || (is_filled_array && is_constant && self.graph.context.loop_exit.is_none()) {
                self.initialise_at_creation(sets);
            } else {
                steps.push(self.step(Action::Assign(sets), declaration.span));
            }
        }
        Ok(self.join(steps))
    }

    fn options(&mut self, options: &'a [Vec<ast::Statement>], span: Span) -> Lowered<Vec<Chain>> {
        let mut chains = options.iter().map(|option| self.nonempty(option, true, span)).collect::<Lowered<Vec<_>>>()?;
        let is_else = |chain: &Chain| matches!(self.graph.nodes[chain.first].kind, Kind::Step(Action::Else));
        if let Some(second) = chains.iter().filter(|chain| is_else(chain)).nth(1) {
            return self.error(self.graph.nodes[second.first].span, "this choice already has an `else`");
        }
        chains.sort_by_key(is_else);
        Ok(chains)
    }

    /// An `if`, or a `do` if it `repeats`.
    fn choice(
        &mut self,
        span: Span,
        repeats: bool,
        options: impl FnOnce(&mut Self) -> Lowered<Vec<Chain>>,
    ) -> Lowered<Chain> {
        let (choice, join) = (self.graph.add(Kind::Choice(Vec::new()), span), self.graph.add(Kind::Join, span));
        let exit = repeats.then(|| self.graph.add(Kind::Join, span));
        let outer_exit = self.graph.context.loop_exit;
        self.graph.context.loop_exit = exit.or(outer_exit);
        let options = options(self)?;
        self.graph.context.loop_exit = outer_exit;
        options.iter().for_each(|option| self.graph.link(option.last, join));
        self.graph.nodes[choice].kind = Kind::Choice(options.iter().map(|option| option.first).collect());
        self.graph.number(&[choice, join]);
        let Some(exit) = exit else { return Ok(Chain { first: choice, last: join }) };
        self.graph.number(&[exit]);
        self.graph.link(join, choice);
        Ok(Chain { first: join, last: exit })
    }

    fn scoped(&mut self, block: NodeId, body: &'a [ast::Statement], span: Span) -> Lowered<Chain> {
        self.scopes.push(FxHashMap::default());
        self.graph.context.blocks.push(block);
        let inner = self.nonempty(body, false, span);
        self.graph.context.blocks.pop();
        self.scopes.pop();
        inner
    }

    fn block(&mut self, statement: &ast::Statement, body: &'a [ast::Statement]) -> Lowered<Chain> {
        let (node, outer) = (self.graph.add(Kind::Join, statement.span), self.graph.context.clone());
        let is_d_step = matches!(statement.kind, Stmt::DStep(_)) && outer.d_step.is_none();
        if is_d_step {
            self.graph.context =
                super::graph::Context { atomic: false, d_step: Some(node), escapes: Vec::new(), ..outer.clone() };
        } else if matches!(statement.kind, Stmt::Atomic(_)) && outer.d_step.is_none() {
            self.graph.context.atomic = true;
        }
        let inner = self.scoped(node, body, statement.span)?;
        self.graph.number(&[node]);
        self.graph.nodes[node].kind = if is_d_step { Kind::DStep(inner.first) } else { Kind::Block(inner.first) };
        if !is_d_step {
            self.graph.nodes[inner.last].keeps_control = outer.atomic;
        }
        self.graph.context = outer;
        Ok(if is_d_step { node.into() } else { Chain { first: node, last: inner.last } })
    }

    fn unless(&mut self, body: &'a ast::Statement, escape: &'a ast::Statement, span: Span) -> Lowered<Chain> {
        let [start, escape_start, end] = [(); 3].map(|()| self.graph.add(Kind::Join, span));
        if self.graph.context.d_step.is_some() {
            return self.error(span, "`unless` cannot be used inside a `d_step`");
        }
        let side = |this: &mut Self, entry: NodeId, side: &'a ast::Statement| {
            // Plain braces around a side are part of the `unless`, and not a place to rest.
            let chain = match &side.kind {
                Stmt::Block(inner) if side.labels.is_empty() => this.scoped(entry, inner, side.span)?,
                _ => this.nonempty(std::slice::from_ref(side), false, side.span)?,
            };
            this.join([entry.into(), chain, end.into()]);
            Lowered::Ok(())
        };
        self.graph.context.escapes.push(escape_start);
        side(self, start, body)?;
        self.graph.context.escapes.pop();
        side(self, escape_start, escape)?;
        self.graph.number(&[start, end]);
        Ok(Chain { first: start, last: end })
    }
}
