//! The variables of one edge, and the enumeration of the values that pass its guards.

use std::cell::Cell;

use formats::fc2::{Binary, Exp, File};

use super::Checked;
use super::scope::{Definition, Locate, Names, Scope, Want, compile};
use super::value::{Operator, Term, Value};

/// The most variables on one edge, state variables included. A set of them is the bits of a `u64`.
const MAX_VARIABLES: usize = 64;
/// The most values that the variables of all the edges may be given while a model is instantiated.
pub const MAX_BINDINGS: usize = 1 << 26;

struct Variable<'a> {
    /// Empty once it is out of scope.
    name: &'a str,
    at: u32,
    /// Its set or its one value. `None` for a variable that something else sets.
    range: Option<Term>,
}

/// Resolves the names of an edge. A parameter that is a set becomes a variable that ranges over it.
pub struct Variables<'s, 'a> {
    pub file: &'a File<'a>,
    pub scope: &'s Scope<'a>,
    variables: Vec<Variable<'a>>,
    /// The variable whose own definition is being compiled: in `x=x`, the second is the parameter.
    defining: Option<usize>,
    definitions: Vec<(usize, Definition<'a>)>,
    guards: Vec<(Term, u32)>,
}

impl<'a> Names<'a> for Variables<'_, 'a> {
    fn term(&mut self, file: &'a File<'a>, name: &'a str, at: u32, want: Want) -> Checked<Term> {
        if let Some(slot) = self.slot(name) {
            return Ok(Term::Variable(slot));
        }
        match self.scope.term(file, name, at, want)? {
            set @ Term::Constant(Value::Set(_)) if want == Want::Each => {
                let hidden = self.defining.is_some_and(|slot| self.variables[slot].name == name);
                let slot = self.declare(if hidden { "" } else { name }, at)?;
                self.variables[slot].range = Some(set);
                Ok(Term::Variable(slot))
            }
            term => Ok(term),
        }
    }
}

impl<'s, 'a> Variables<'s, 'a> {
    pub fn new(file: &'a File<'a>, scope: &'s Scope<'a>) -> Self {
        Self { file, scope, variables: Vec::new(), defining: None, definitions: Vec::new(), guards: Vec::new() }
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        (0..self.variables.len()).rfind(|&slot| self.variables[slot].name == name && self.defining != Some(slot))
    }

    /// Adds a variable that the caller will set, and returns its slot.
    pub fn declare(&mut self, name: &'a str, at: u32) -> Checked<usize> {
        if self.variables.len() == MAX_VARIABLES {
            return Err(self.file.error(at, format!("this edge passes the limit of {MAX_VARIABLES} variables")));
        }
        self.variables.push(Variable { name, at, range: None });
        Ok(self.variables.len() - 1)
    }

    pub fn forget(&mut self, slot: usize) {
        self.variables[slot].name = "";
    }

    /// Adds the variable of a hook `name=value`. Hooks come in any order, so it is compiled last.
    pub fn define(&mut self, name: &'a str, at: u32, definition: Definition<'a>) -> Checked<()> {
        if self.slot(name).is_some() {
            let error = self.file.error(at, format!("`{name}` already has a value on this edge"));
            return Err(error.with_help(format!("a state variable is changed with `hook next({name}=VALUE)`")));
        }
        let slot = self.declare(name, at)?;
        self.definitions.push((slot, definition));
        Ok(())
    }

    pub fn compile(&mut self, exp: Exp) -> Checked<Term> {
        compile(self.file, exp, Want::Each, self)
    }

    /// Adds each side of an `and` apart, so that each is tested as early as it can be.
    pub fn guard(&mut self, condition: Exp) -> Checked<()> {
        if let Some((left, right)) = self.file.binary(condition, Binary::And) {
            return self.guard(left).and_then(|()| self.guard(right));
        }
        let term = self.compile(condition)?;
        self.guards.push((term, condition.at));
        Ok(())
    }

    pub fn finish(mut self) -> Checked<Plan> {
        // `m=k` ranges over the set k only if nothing else on the edge has made k a variable.
        let mut definitions = std::mem::take(&mut self.definitions);
        definitions.sort_by_key(|(_, definition)| self.file.as_name(definition.exp).is_some());
        for (slot, definition) in definitions {
            self.defining = Some(slot);
            self.variables[slot].range = Some(definition.compile(&mut self)?);
        }
        let slots = self.variables.len();
        let mut known =
            (0..slots).filter(|&slot| self.variables[slot].range.is_none()).fold(0, |all, slot| all | 1 << slot);
        let (first_guards, mut steps) = (self.ready_guards(known), Vec::new());
        while let Some(open) = self.variables.iter().find(|variable| variable.range.is_some()) {
            let circular = || self.file.error(open.at, format!("`{}` is defined by itself", open.name));
            let (slot, equal) = self.next_variable(known).ok_or_else(circular)?;
            known |= 1 << slot;
            let (range, at) = (self.variables[slot].range.take().expect("it is open"), self.variables[slot].at);
            steps.push(Step { slot, at, range, equal, guards: self.ready_guards(known) });
        }
        Ok(Plan { slots, guards: first_guards, steps })
    }

    fn ready_guards(&mut self, known: u64) -> Vec<(Term, u32)> {
        self.guards.extract_if(.., |(guard, _)| guard.slots() & !known == 0).collect()
    }

    /// Prefers a variable that a guard `x = value` solves, and then one that no such guard could
    /// solve later. So `when(j = k+1)` costs one step for each k, and not one for each pair.
    fn next_variable(&self, known: u64) -> Option<(usize, Option<Term>)> {
        let is_ready = |term: &Term| term.slots() & !known == 0;
        let ready = (0..self.variables.len()).filter(|&slot| self.variables[slot].range.as_ref().is_some_and(is_ready));
        let options = ready.map(|slot| {
            let mut equal = self.guards.iter().filter_map(|(guard, _)| solution(guard, slot)).peekable();
            let rank = usize::from(equal.peek().is_some()) + 1;
            equal.find(|term| is_ready(term)).map_or((rank, slot, None), |term| (0, slot, Some(term.clone())))
        });
        options.min_by_key(|option| option.0).map(|(_, slot, equal)| (slot, equal))
    }
}

/// The other side, if `guard` equates the variable to something that does not read it.
fn solution(guard: &Term, slot: usize) -> Option<&Term> {
    let Term::Apply(Operator::Binary(Binary::Equal), sides, _) = guard else { return None };
    let side = sides.iter().position(|side| matches!(side, Term::Variable(found) if *found == slot))?;
    Some(&sides[1 - side]).filter(|other| other.slots() & 1 << slot == 0)
}

struct Step {
    slot: usize,
    at: u32,
    range: Term,
    /// The only value that can pass the guards.
    equal: Option<Term>,
    guards: Vec<(Term, u32)>,
}

/// Nested loops over the variables, with each guard as far out as it can be.
pub struct Plan {
    slots: usize,
    guards: Vec<(Term, u32)>,
    steps: Vec<Step>,
}

impl Plan {
    pub fn guards(&self) -> impl Iterator<Item = &Term> {
        self.guards.iter().chain(self.steps.iter().flat_map(|step| &step.guards)).map(|(guard, _)| guard)
    }

    /// Gives each variable one of its values at random, after the state variables in `values`. Tells whether the guards
    /// hold of them, and nothing fails.
    pub fn draw(&self, values: &mut Vec<Value>, random: &mut fastrand::Rng) -> bool {
        values.resize(self.slots, Value::Int(0));
        let hold = |guards: &[(Term, u32)], values: &mut [Value]| {
            guards.iter().all(|(guard, at)| guard.holds(values, *at).unwrap_or(false))
        };
        hold(&self.guards, values)
            && self.steps.iter().all(|step| {
                let drawn = match (step.range.value(values), &step.equal) {
                    (Ok(range), Some(term)) => term.value(values).ok().filter(|value| range.contains(value)),
                    (Ok(Value::Set(set)), None) => (set.len() > 0).then(|| set.get(random.usize(..set.len()))),
                    (range, _) => range.ok(),
                };
                drawn.map(|value| values[step.slot] = value).is_some() && hold(&step.guards, values)
            })
    }

    /// Each variable, by its slot, with each term that gives or bounds its value.
    pub fn bindings(&self) -> impl Iterator<Item = (usize, &Term)> {
        self.steps.iter().flat_map(|step| step.equal.iter().chain([&step.range]).map(|term| (step.slot, term)))
    }
}

/// One run of a [`Plan`].
pub struct Enumeration<'a, F> {
    pub locate: Locate<'a>,
    /// The bindings made so far for the whole model.
    pub spent: &'a Cell<usize>,
    pub found: F,
}

impl<F: FnMut(&mut [Value]) -> Checked<()>> Enumeration<'_, F> {
    /// `values` holds the state variables.
    pub fn run(&mut self, plan: &Plan, values: &mut Vec<Value>) -> Checked<()> {
        values.resize(plan.slots, Value::Int(0));
        self.descend(&plan.guards, &plan.steps, values)
    }

    fn descend(&mut self, guards: &[(Term, u32)], steps: &[Step], values: &mut [Value]) -> Checked<()> {
        let locate = self.locate;
        for (guard, at) in guards {
            if !guard.holds(values, *at).map_err(locate)? {
                return Ok(());
            }
        }
        let Some((step, inner)) = steps.split_first() else { return (self.found)(values) };
        let range = step.range.value(values).map_err(locate)?;
        let equal = step.equal.as_ref().map(|term| term.value(values)).transpose().map_err(locate)?;
        let spent = self.spent;
        let mut bind = |value| {
            values[step.slot] = value;
            self.descend(&step.guards, inner, values)
        };
        match (range, equal) {
            (range, Some(value)) if range.contains(&value) => bind(value),
            (_, Some(_)) => Ok(()),
            (Value::Set(set), None) => {
                spent.set(spent.get().saturating_add(set.len()));
                if spent.get() > MAX_BINDINGS {
                    let message =
                        format!("with this variable, the model passes the limit of {MAX_BINDINGS} values to try");
                    return Err(locate((step.at, message)));
                }
                set.iter().try_for_each(bind)
            }
            (value, None) => bind(value),
        }
    }
}
