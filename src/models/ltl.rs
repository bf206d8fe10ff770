//! From the syntax tree of an LTL formula to a property, for every kind of model.

use std::sync::{Arc, OnceLock};

use formats::Position;
use formats::promela::ast::{self, Ltl, LtlOp, Quote};
use formats::promela::{Sources, Span};
use indexmap::{IndexMap, IndexSet};
use mucalc::ltl::{ActionPattern, Formula, Operator};
use mucalc::{Alphabet, Context, Message, Place, Source, TAU, Value};

use super::formulas::alphabet;
use super::frontend::{Frontend, Predicate, Proposition, Reading};
use super::temporal::{Atom, Temporal};
use crate::Diagnostic;
use crate::core::lts::Labels;

/// What a property keeps of the formula that it came from.
#[derive(Clone, Default)]
pub struct Written {
    /// `None` for a property that is no formula.
    pub formula: Option<Formula>,
    /// As the user wrote it, on one line.
    pub text: String,
    pub position: Option<Box<Position>>,
    /// The texts of the premises of implications inside its atoms.
    pub premises: Vec<String>,
    /// In the order of their atoms.
    pub actions: Vec<Arc<Action>>,
    /// None, or properties that all hold just if this one does: the instances of a `forall`.
    pub conjuncts: Vec<Temporal>,
}

/// An action of a formula, with its place.
pub struct Action {
    pub pattern: ActionPattern,
    sources: Arc<Sources>,
    span: Span,
    /// Such as `, i=3`.
    values: String,
    /// The first failure to match a label. No verdict stands after it.
    failure: OnceLock<Message>,
}

impl Action {
    fn matches(&self, label: &[u8]) -> bool {
        let mut alphabet = alphabet(&Labels::default());
        if label != alphabet.text(TAU) {
            alphabet.push(label);
        }
        let matches = self.pattern.matches(&alphabet, alphabet.labels().end - 1);
        matches.map_err(|failure| self.failure.set(failure)).unwrap_or(false)
    }

    /// Fails if it could not be decided of a label that a search has met.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.failure.get().map_or(Ok(()), |failure| Err(located(&self.sources, self.span, failure.clone())))
    }

    /// See [`mucalc::analysis::greatest_number`].
    pub fn greatest_number(&self, names: &std::collections::BTreeSet<String>) -> Result<Option<i64>, Diagnostic> {
        let greatest = mucalc::analysis::greatest_number(self.pattern.as_property(), names);
        greatest.map_err(|message| located(&self.sources, self.span, message))
    }

    /// The warning that it matches no label.
    pub fn warning(&self, alphabet: &Alphabet, is_complete: bool) -> Option<Diagnostic> {
        let mut warning = self.pattern.warning(alphabet, is_complete)?;
        warning.text += &self.values;
        Some(located(&self.sources, self.span, warning))
    }
}

fn located(sources: &Sources, span: Span, message: Message) -> Diagnostic {
    Diagnostic { help: message.help, ..sources.diagnostic(span, message.text) }
}

/// An atom of the syntax tree, once its front end has read it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Leaf {
    Constant(bool),
    /// With its text.
    State(Proposition, String),
    Action(Quote),
}

impl Leaf {
    /// The same for leaves that mean the same, wherever they stand.
    fn key(&self) -> Self {
        match self {
            Self::Constant(_) => self.clone(),
            Self::State(proposition, _) => Self::State(*proposition, String::new()),
            Self::Action(quote) => Self::Action(Quote { span: Span::default(), ..quote.clone() }),
        }
    }
}

/// The violations of `tree`, which is at `span`.
pub fn property(tree: &Ltl<Leaf>, sources: &Sources, span: Span, context: &Context) -> Result<Temporal, Diagnostic> {
    let (mut atoms, mut actions, mut shared) = (IndexMap::new(), IndexMap::new(), None);
    for leaf in tree.atoms() {
        let indexmap::map::Entry::Vacant(entry) = atoms.entry(leaf.key()) else { continue };
        match leaf {
            Leaf::Constant(_) => {}
            Leaf::State(proposition, text) => _ = entry.insert((Atom::State(*proposition), text.clone())),
            Leaf::Action(quote) => {
                let mut context = context.clone();
                context.constants.extend(values(quote));
                let pattern = ActionPattern::parse(&quote.text, &context);
                let pattern = pattern.map_err(|message| located(sources, quote.span, message))?;
                let sources = shared.get_or_insert_with(|| Arc::new(sources.clone())).clone();
                let values = quote.to_string().split_off(quote.text.len());
                let action = Arc::new(Action { pattern, sources, span: quote.span, values, failure: OnceLock::new() });
                actions.insert(leaf.key(), action.clone());
                entry.insert((Atom::Action(Arc::new(move |label| action.matches(label))), quote.to_string()));
            }
        }
    }
    let translate = |tree: &Ltl<Leaf>| {
        let mut used = IndexSet::new();
        let formula = formula(tree, &mut |leaf| match leaf {
            Leaf::Constant(value) => Formula::Constant(*value),
            _ => Formula::Atom(used.insert_full(leaf.key()).0),
        });
        let property = Temporal::of_ltl(formula.clone(), used.iter().map(|key| atoms[key].clone()).collect());
        let actions = used.iter().filter_map(|key| actions.get(key).cloned()).collect();
        let written = Written { formula: Some(formula), actions, ..Written::default() };
        property.map(|property| Temporal { written, ..property })
    };
    let mut whole = translate(tree).map_err(|too_large| sources.diagnostic(span, too_large.to_string()))?;
    (whole.written.text, whole.written.position) =
        (sources.text_on_one_line(span), sources.diagnostic(span, "").position);
    whole.written.conjuncts =
        instances(tree).iter().flatten().map(translate).collect::<Result<_, _>>().unwrap_or_default();
    Ok(whole)
}

/// `tree` as a conjunction, if it has a `forall` that only `[]` and `&&` enclose.
fn instances(tree: &Ltl<Leaf>) -> Option<Vec<Ltl<Leaf>>> {
    match tree {
        Ltl::Always(operand) => Some(instances(operand)?.into_iter().map(|each| Ltl::Always(Box::new(each))).collect()),
        Ltl::Binary(junction @ (LtlOp::And | LtlOp::ForAll), left, right) => {
            let sides = [left, right].map(|side| instances(side).ok_or(side));
            let splits = *junction == LtlOp::ForAll || sides.iter().any(Result::is_ok);
            splits.then(|| {
                sides.into_iter().flat_map(|side| side.unwrap_or_else(|whole| vec![Ltl::clone(whole)])).collect()
            })
        }
        _ => None,
    }
}

fn values(quote: &Quote) -> impl Iterator<Item = (String, Value)> {
    quote.values.iter().map(|(name, value)| (name.clone(), Value::Number((*value).into())))
}

/// `tree` with each atom as `atom` says.
pub fn formula<'a, A>(tree: &'a Ltl<A>, atom: &mut impl FnMut(&'a A) -> Formula) -> Formula {
    let mut inner = |tree| Box::new(formula(tree, atom));
    match tree {
        Ltl::Atom(leaf) => atom(leaf),
        Ltl::Not(operand) => Formula::Not(inner(operand)),
        Ltl::Next(operand) => Formula::Next(inner(operand)),
        Ltl::Always(operand) => Formula::Always(inner(operand)),
        Ltl::Eventually(operand) => Formula::Eventually(inner(operand)),
        Ltl::Binary(op, left, right) => {
            let operator = match op {
                LtlOp::And | LtlOp::ForAll => Operator::And,
                LtlOp::Or => Operator::Or,
                LtlOp::Implies => Operator::Implies,
                LtlOp::Equivalent => Operator::Equivalent,
                LtlOp::Until => Operator::Until,
                LtlOp::WeakUntil => Operator::WeakUntil,
                LtlOp::Release => Operator::Release,
            };
            Formula::Binary(operator, inner(left), inner(right))
        }
    }
}

/// Reads a formula about a model that has no expressions of its own, so that its predicates are all in backquotes.
pub fn read<M: Frontend + ?Sized>(model: &M, text: &str, context: &Context) -> Result<Reading, Diagnostic> {
    let number = |(name, value): (&String, &Value)| match value {
        Value::Number(number) => Some((name.clone(), i32::try_from(*number).ok()?)),
        Value::Bool(truth) => Some((name.clone(), (*truth).into())),
        _ => None,
    };
    let numbers = Vec::from_iter(context.constants.iter().filter_map(number));
    let ast::Formula { tree, sources, span, words } = formats::promela::parse_formula(text, &numbers)?;
    let (name, text) = sources.files().next().expect("the formula has a source");
    let (source, mut predicates) = (Source::new(name, text), Vec::new());
    let predicate = |quote: &Quote| Predicate {
        place: Place { source: source.clone(), span: quote.span.start as usize + 1..quote.span.end as usize - 1 },
        values: values(quote).collect(),
    };
    for atom in tree.atoms() {
        predicates.extend(if let ast::Atom::Predicate(quote) = atom { Some(predicate(quote)) } else { None });
    }
    let read = (!predicates.is_empty()).then(|| model.read_predicates(&predicates, context)).transpose()?;
    let (model, propositions) = read.map(|read| (read.model, read.propositions)).unzip();
    let mut propositions = propositions.into_iter().flatten();
    let tree = tree.try_map(&mut |atom| match atom {
        ast::Atom::Action(quote) => Ok(Leaf::Action(quote.clone())),
        ast::Atom::Predicate(quote) => Ok(Leaf::State(propositions.next().expect("each has one"), quote.to_string())),
        ast::Atom::Expression(value) => value.constant().map(|value| Leaf::Constant(value != 0)).ok_or_else(|| {
            let help = "write an action as \"a(1)\" or { a !1 }, and a state of a network as `Fork(1)@held`";
            sources.diagnostic(value.span, "this is no action, no predicate and no constant").with_help(help)
        }),
    })?;
    Ok(Reading { model, property: property(&tree, &sources, span, context)?, used_defines: words })
}
