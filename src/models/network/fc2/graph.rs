//! A net's vertices and edges, unfolded over their variables. Automata and networks differ only in
//! what an edge's `behav` means.

use std::cell::Cell;
use std::sync::Arc;

use bstr::BString;
use formats::Diagnostic;
use formats::fc2::{self, Binary, Exp, Field, File, Kind, Sort, Unary, Vertex};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Checked;
use super::action::Action;
use super::estimate::has_more_states;
use super::labels::Context;
use super::lazy::LazyLeaf;
use super::scope::{Definition, Scope, locate};
use super::value::{Fault, Term, Value};
use super::variables::{Enumeration, MAX_BINDINGS, Plan, Variables};
use crate::core::lts::{Edge, LabelId, Labels, Lts, StateId};
use crate::models::network::{Automaton, StateVariables};

/// The most states that the state variables of one net may give.
pub const MAX_STATES: usize = 1 << 22;
/// Once it has so many, they are estimated.
const ESTIMATED_AT: usize = 1 << 17;
/// The most transitions that the edges with variables of one net may give.
const MAX_TRANSITIONS: usize = 1 << 26;

pub trait Meaning<'a> {
    type Behaviour;

    /// The label of a `behav` that needs no variables, if there is a quick way to it.
    fn shortcut(&mut self, _exp: Exp) -> Option<LabelId> {
        None
    }

    fn compile(
        &mut self,
        context: Context<'a>,
        exp: Exp,
        variables: &mut Variables<'_, 'a>,
    ) -> Checked<Self::Behaviour>;

    /// The label of one instance, or `None` if it can never be taken.
    fn label(&mut self, behaviour: &Self::Behaviour, values: &mut [Value]) -> Checked<Option<LabelId>>;
}

/// One edge, compiled.
pub struct Rule<B> {
    pub at: u32,
    pub plan: Plan,
    pub behaviours: Vec<B>,
    pub targets: Vec<u32>,
    /// State variables by slot, with their next values.
    pub updates: Vec<(usize, Term)>,
}

impl<B> Rule<B> {
    /// The next values of the state variables, which are the first `count` of `values`.
    pub fn next(&self, values: &[Value], count: usize) -> Result<Box<[Value]>, Fault> {
        let mut next: Box<[Value]> = values[..count].into();
        for (slot, term) in &self.updates {
            next[*slot] = term.value(values)?;
        }
        Ok(next)
    }
}

/// A vertex, and the values of the state variables.
pub type Valuation = (u32, Box<[Value]>);

/// What the states of a net are called.
pub struct StateNames {
    variables: Vec<String>,
    vertices: Vec<Option<String>>,
}

impl StateNames {
    /// Such as `busy`, `busy(count=2)` or `count=2`.
    pub fn of(&self, vertex: u32, values: &[Value]) -> String {
        let values = Vec::from_iter(self.variables.iter().zip(values).map(|(name, value)| format!("{name}={value}")));
        match self.vertices.get(vertex as usize).cloned().flatten() {
            name if values.is_empty() => name.unwrap_or_default(),
            None if self.vertices.len() == 1 => values.join(","),
            name => format!("{}({})", name.unwrap_or_else(|| vertex.to_string()), values.join(",")),
        }
    }
}

pub struct Graph<'s, 'a> {
    context: Context<'a>,
    scope: &'s Scope<'a>,
    spent: &'s Cell<usize>,
    vertices: &'a [Vertex],
    initial: StateId,
    /// The state variables, each with its offset in the file.
    variables: Vec<(&'a str, u32)>,
    /// With state variables, the vertex and the values of each state. Without, states are vertices.
    states: IndexSet<Valuation, FxBuildHasher>,
    offsets: Vec<u32>,
    edges: Vec<Edge>,
    pub max_states: usize,
    /// Whether it may give up on an estimate, and whether it has.
    pub may_estimate: bool,
    is_estimated: bool,
}

impl<'s, 'a> Graph<'s, 'a> {
    pub fn new(context: Context<'a>, scope: &'s Scope<'a>, spent: &'s Cell<usize>) -> Checked<Self> {
        let (file, vertices) = (context.file, context.net.map_or(&[][..], |net| &net.vertices));
        let (variables, states, edges) = Default::default();
        let mut graph = Self {
            context,
            scope,
            spent,
            vertices,
            initial: 0,
            variables,
            states,
            offsets: vec![0],
            edges,
            max_states: MAX_STATES,
            may_estimate: false,
            is_estimated: false,
        };
        graph.initial = graph.initial_vertex()?;
        let mut values = Vec::new();
        for hook in context.own(Sort::Hook)? {
            let Some(("var", declarations)) = file.call(hook) else { continue };
            for &declaration in declarations {
                let (name, exp) = assignment(file, declaration)?;
                if graph.variables.iter().any(|variable| variable.0 == name) {
                    return Err(file.error(declaration.at, format!("there is already a state variable `{name}`")));
                }
                graph.variables.push((name, declaration.at));
                values.push(scope.value(file, exp)?);
                if let Some(set @ Value::Set(_)) = values.last() {
                    return Err(file.error(exp.at, format!("a state variable starts with one value, not with {set}")));
                }
            }
        }
        if !values.is_empty() {
            graph.states.insert((std::mem::take(&mut graph.initial), values.into()));
        }
        Ok(graph)
    }

    /// Whether it may have more than one state.
    pub fn has_control(&self) -> bool {
        self.vertices.len() > 1 || !self.variables.is_empty()
    }

    fn initial_vertex(&self) -> Checked<u32> {
        if let Some(exp) = self.context.keyed(Sort::Logic, "initial", Binary::Greater)? {
            return self.vertex_number(exp);
        }
        let is_initial =
            |field: &Field| field.sort == Sort::Logic && self.context.is_string(Sort::Logic, field.exp, "initial");
        let marked = self.vertices.iter().find(|vertex| self.context.file.fields(vertex.fields).iter().any(is_initial));
        Ok(marked.map_or(0, |vertex| vertex.number))
    }

    fn vertex_number(&self, exp: Exp) -> Checked<u32> {
        match exp.kind {
            Kind::Int(number) if (number as usize) < self.vertices.len() => Ok(number),
            Kind::Int(number) => {
                let (name, count) = (self.context.name(), self.vertices.len());
                Err(self
                    .context
                    .file
                    .error(exp.at, format!("there is no vertex {number}: `{name}` has {count}, counted from 0")))
            }
            _ => Err(self.context.file.error(exp.at, "expected the number of one vertex")),
        }
    }

    pub fn unfold<M: Meaning<'a>>(&mut self, meaning: &mut M) -> Checked<()> {
        let (file, mut row) = (self.context.file, Vec::new());
        if self.variables.is_empty() {
            for vertex in self.vertices {
                for edge in file.edges(vertex) {
                    if let ([Field { sort: Sort::Behav, exp }], Kind::Int(_)) =
                        (file.fields(edge.fields), edge.target.kind)
                        && let Some(label) = meaning.shortcut(*exp)
                    {
                        row.push(Edge { label, target: self.vertex_number(edge.target)? });
                    } else {
                        let rule = self.compile(edge, meaning)?;
                        self.fire(&rule, &[], meaning, &mut row)?;
                    }
                }
                self.end_row(&mut row);
            }
            return Ok(());
        }
        let rules = self.rules(meaning)?;
        while let Some((vertex, values)) = self.states.get_index(self.offsets.len() - 1).cloned() {
            for rule in rules.get(vertex as usize).into_iter().flatten() {
                self.fire(rule, &values, meaning, &mut row)?;
            }
            self.end_row(&mut row);
            let frontier = self.offsets.len() - 1;
            if self.states.len() > ESTIMATED_AT.max(frontier)
                && std::mem::take(&mut self.may_estimate)
                && has_more_states(self.max_states, &rules, &self.states, frontier)
            {
                self.is_estimated = true;
                return Err(self.too_many_states(self.variables[0].1, self.states.len() - 1));
            }
        }
        Ok(())
    }

    /// By vertex.
    fn rules<M: Meaning<'a>>(&self, meaning: &mut M) -> Checked<Vec<Vec<Rule<M::Behaviour>>>> {
        let edges = |vertex| self.context.file.edges(vertex).iter();
        self.vertices.iter().map(|vertex| edges(vertex).map(|edge| self.compile(edge, meaning)).collect()).collect()
    }

    /// An automaton whose unfolding has passed a limit, to be unfolded as far as its context lets it go. Gives `None` if
    /// the unfolding failed for another cause, or if the automaton's table does not bound its labels.
    pub fn into_lazy_leaf(mut self) -> Option<LazyLeaf> {
        let is_too_large = self.is_estimated
            || self.states.len() > self.max_states
            || self.edges.len() > MAX_TRANSITIONS / 2
            || self.spent.get() > MAX_BINDINGS;
        let (file, initial) = (self.context.file, self.states.swap_remove_index(0).filter(|_| is_too_large)?);
        LazyLeaf::new(file, self.rules(&mut Actions::new(file)).ok()?, initial, self.state_names())
    }

    fn end_row(&mut self, row: &mut Vec<Edge>) {
        row.sort_unstable();
        row.dedup();
        self.edges.append(row);
        self.offsets.push(self.edges.len() as u32);
    }

    fn state_variables(&self) -> Checked<Variables<'s, 'a>> {
        let mut variables = Variables::new(self.context.file, self.scope);
        self.variables.iter().try_for_each(|&(name, at)| variables.declare(name, at).map(drop))?;
        Ok(variables)
    }

    fn compile<M: Meaning<'a>>(&self, edge: &fc2::Edge, meaning: &mut M) -> Checked<Rule<M::Behaviour>> {
        let (file, mut variables) = (self.context.file, self.state_variables()?);
        let mut hooks = self.context.items(file.fields(edge.fields), Sort::Hook)?;
        hooks.sort_by_key(|&hook| Definition::of(file, hook).is_none());
        let mut updates = Vec::new();
        for hook in hooks {
            match (Definition::of(file, hook), file.call(hook)) {
                (Some((name, definition)), _) => variables.define(name, hook.at, definition)?,
                (_, Some(("when", conditions))) => conditions.iter().try_for_each(|&exp| variables.guard(exp))?,
                (_, Some(("next", assignments))) => {
                    for &update in assignments {
                        let (name, exp) = assignment(file, update)?;
                        let slot = self.variables.iter().position(|variable| variable.0 == name).ok_or_else(|| {
                            let error = file.error(update.at, format!("`{name}` is not a state variable"));
                            error.with_help(format!("declare it on the net, with `hook var({name}=VALUE)`"))
                        })?;
                        updates.push((slot, variables.compile(exp)?));
                    }
                }
                // Other tools keep notes in hooks. Anything else is more likely a mistyped guard.
                _ if file.text[hook.at as usize] == b'"' => {}
                _ => {
                    return Err(
                        file.error(hook.at, "a hook on an edge is `x=value`, `when(...)`, `next(...)` or a string")
                    );
                }
            }
        }
        let mut behaviours = Vec::new();
        for field in file.fields(edge.fields).iter().filter(|field| field.sort == Sort::Behav) {
            let (context, exp) = match self.context.resolve(Sort::Behav, field.exp)? {
                entry @ (_, Exp { kind: Kind::Sum(_) | Kind::Binary(Binary::Less, _), .. }) => entry,
                _ => (self.context, field.exp),
            };
            let terms = if let Kind::Sum(terms) = exp.kind { file.list(terms) } else { std::slice::from_ref(&exp) };
            for &term in terms {
                behaviours.push(meaning.compile(context, term, &mut variables)?);
            }
        }
        if behaviours.is_empty() {
            return Err(file.error(edge.at, "this edge has no `behav`").with_help("a hidden step is `behav tau`"));
        }
        let targets =
            file.items(&edge.target).iter().map(|&target| self.vertex_number(target)).collect::<Checked<_>>()?;
        Ok(Rule { at: edge.at, plan: variables.finish()?, behaviours, targets, updates })
    }

    fn fire<M: Meaning<'a>>(
        &mut self,
        rule: &Rule<M::Behaviour>,
        state: &[Value],
        meaning: &mut M,
        row: &mut Vec<Edge>,
    ) -> Checked<()> {
        let (file, spent) = (self.context.file, self.spent);
        let found = |values: &mut [Value]| {
            for behaviour in &rule.behaviours {
                let Some(label) = meaning.label(behaviour, values)? else { continue };
                for &vertex in &rule.targets {
                    row.push(Edge { label, target: self.target(rule, vertex, values)? });
                }
            }
            if self.edges.len() + row.len() > MAX_TRANSITIONS {
                return Err(file.error(rule.at, format!("this net passes the limit of {MAX_TRANSITIONS} transitions")));
            }
            Ok(())
        };
        Enumeration { locate: &locate(file), spent, found }.run(&rule.plan, &mut state.to_vec())
    }

    fn target<B>(&mut self, rule: &Rule<B>, vertex: u32, values: &[Value]) -> Checked<StateId> {
        if self.variables.is_empty() {
            return Ok(vertex);
        }
        let next = rule.next(values, self.variables.len()).map_err(locate(self.context.file))?;
        let (state, _) = self.states.insert_full((vertex, next));
        if state == self.max_states {
            return Err(self.too_many_states(rule.at, state));
        }
        Ok(state as StateId)
    }

    fn too_many_states(&self, at: u32, last: usize) -> Diagnostic {
        let ((vertex, values), name, limit) = (&self.states[last], self.context.name(), self.max_states);
        let (last, relation) =
            (self.state_names().of(*vertex, values), if self.is_estimated { "beyond" } else { "at" });
        let message = format!("`{name}` passes the limit of {limit} states, {relation} {last}");
        self.context.file.error(at, message).with_help("a state variable may lack a guard that bounds it")
    }

    /// The vertex of a state, and the values of its variables.
    fn place(&self, state: usize) -> (&'a Vertex, &[Value]) {
        let (vertex, values) =
            self.states.get_index(state).map_or((state, &[][..]), |found| (found.0 as usize, &found.1));
        (&self.vertices[vertex], values)
    }

    fn state_names(&self) -> StateNames {
        let name = |vertex: &Vertex| self.context.name_in(self.context.file.fields(vertex.fields));
        let variables = self.variables.iter().map(|variable| variable.0.to_owned()).collect();
        StateNames { variables, vertices: self.vertices.iter().map(name).collect() }
    }

    /// The label that each state has as the `behav` of its vertex, if any.
    pub fn state_labels(&self, actions: &mut Actions<'a>) -> Checked<Vec<(StateId, LabelId)>> {
        let (file, mut labelled) = (self.context.file, Vec::new());
        for state in 0..self.offsets.len() - 1 {
            let (vertex, values) = self.place(state);
            for field in file.fields(vertex.fields).iter().filter(|field| field.sort == Sort::Behav) {
                let mut variables = self.state_variables()?;
                let action = actions.compile(self.context, field.exp, &mut variables)?;
                let found = |values: &mut [Value]| {
                    labelled.extend(actions.label(&action, values)?.map(|label| (state as StateId, label)));
                    Ok(())
                };
                Enumeration { locate: &locate(file), spent: self.spent, found }
                    .run(&variables.finish()?, &mut values.to_vec())?;
            }
        }
        Ok(labelled)
    }

    pub fn into_automaton(self, labels: Labels) -> Automaton {
        let is_named =
            !self.variables.is_empty() || self.vertices.iter().any(|vertex| !vertex.fields.range().is_empty());
        let names = self.state_names();
        let name = |state| {
            let (vertex, values) = self.place(state);
            names.of(vertex.number, values)
        };
        let state_names = is_named.then(|| (0..self.offsets.len() - 1).map(name).collect());
        let variables = (!self.variables.is_empty()).then(|| {
            let vertices = (0..).zip(names.vertices).map(|(number, name)| name.unwrap_or_else(|| format!("{number}")));
            let states = self.states.into_iter().collect();
            Arc::new(StateVariables { names: names.variables, vertices: vertices.collect(), states })
        });
        Automaton {
            lts: Arc::new(Lts::from_rows(labels, self.initial, self.offsets, self.edges)),
            state_names,
            variables,
            is_product: false,
        }
    }
}

/// The two sides of `name=value`.
pub fn assignment<'a>(file: &'a File<'a>, exp: Exp) -> Checked<(&'a str, Exp)> {
    let sides = file.binary(exp, Binary::Equal).and_then(|(name, value)| Some((file.as_name(name)?, value)));
    sides.ok_or_else(|| file.error(exp.at, "expected `name=value`"))
}

/// The meaning of an automaton's edges.
pub struct Actions<'a> {
    file: &'a File<'a>,
    pub labels: Labels,
    text: BString,
    /// The labels of the references without indices that have been met, by mark and entry.
    known: FxHashMap<(Option<Unary>, u32), LabelId>,
}

impl<'a> Actions<'a> {
    pub fn new(file: &'a File<'a>) -> Self {
        Self { file, labels: Labels::default(), text: BString::default(), known: FxHashMap::default() }
    }

    fn reference(&self, exp: Exp) -> Option<(Option<Unary>, u32)> {
        let (mark, inner) = match exp.kind {
            Kind::Unary(mark, operand) => (Some(mark), self.file.operand(operand)),
            _ => (None, exp),
        };
        if let Kind::Int(entry) = inner.kind { Some((mark, entry)) } else { None }
    }
}

impl<'a> Meaning<'a> for Actions<'a> {
    type Behaviour = Action;

    fn shortcut(&mut self, exp: Exp) -> Option<LabelId> {
        match exp.kind {
            Kind::Tau => Some(LabelId::TAU),
            Kind::String(_) => Some(self.labels.intern(self.file.string(exp)?)),
            _ => self.known.get(&self.reference(exp)?).copied(),
        }
    }

    fn compile(&mut self, context: Context<'a>, exp: Exp, variables: &mut Variables<'_, 'a>) -> Checked<Action> {
        if self.file.binary(exp, Binary::Less).is_some() {
            let error =
                self.file.error(exp.at, format!("this is a vector, but `{}` has no components", context.name()));
            return Err(error.with_help("a network lists them, as in `struct _< 1,2`"));
        }
        let action = Action::compile(context, exp, variables, true)?;
        if let (Some(reference), Some(text), Some(_)) = (self.reference(exp), action.plain_text(), context.net) {
            self.known.insert(reference, self.labels.intern(text));
        }
        Ok(action)
    }

    fn label(&mut self, action: &Action, values: &mut [Value]) -> Checked<Option<LabelId>> {
        action.write(values, &mut self.text).map_err(locate(self.file))?;
        Ok(Some(self.labels.intern(&self.text)))
    }
}
