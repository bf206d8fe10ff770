//! Tokens to the syntax tree. This file reads the items of a model.
//!
//! The grammar is that of Spin 6.5 (`spin.y`), with the separators that its lexer inserts (`spinlex.c`).

mod declaration;
mod expression;
mod formula;
mod inline;
mod input;
mod statement;

use bumpalo::Bump;
use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::{many0, many0_count};
use nom::sequence::{preceded, terminated};

use super::ast::{Atom, Binding, ExprKind, Item, Ltl, LtlOp, Name, Process};
use super::lexer::{Kind, Token};
use super::{MAX_WARNINGS, Sources, Span};
use crate::Diagnostic;
use declaration::{at_declaration, at_mtype_names, declaration_list, declarations};
pub use expression::binary_operator;
use expression::{expression, index, ltl, node, priority};
use formula::Variable;
use input::{
    BRACES, Error, Failure, Input, Meaning, Mode, Parsed, Shared, eat, enclosed, name, optional_name, parenthesized,
};
pub use input::{is_keyword, is_name};
use statement::body;

/// The tokens of what is read after a model, as one more `ltl` block.
pub enum Extra<'a> {
    Formula(Vec<Token<'a>>),
    Predicates(Vec<Predicate<'a>>),
}

/// The tokens of a predicate, and the values of its variables.
type Predicate<'a> = (Vec<Token<'a>>, &'a [(String, Binding)]);

/// Reads `model`, and then `extra`. Each list of tokens ends in a [`Kind::End`].
pub fn parse(
    arena: &Bump,
    sources: &mut Sources,
    model: &[Token],
    extra: Option<&Extra>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Item>, Diagnostic> {
    let shared = Shared::new(arena, sources);
    let items = program(shared.input(model), extra);
    let found = shared.warnings.take().into_iter().take(MAX_WARNINGS);
    warnings.extend(found.map(|(span, message)| sources.diagnostic(span, message)));
    let expansions = shared.expansions.take();
    sources.expansions = expansions;
    items.map_err(diagnostic)
}

/// Reads a formula about a model that is not Promela, and that has these `parameters`.
pub fn parse_formula(
    arena: &Bump,
    sources: &Sources,
    tokens: &[Token],
    parameters: &[(String, i32)],
) -> Result<(Ltl, Span), Diagnostic> {
    let shared = Shared::new(arena, sources);
    shared.is_promela.set(false);
    for (name, value) in parameters {
        shared.variables.borrow_mut().push(Variable { name, value: Binding::Number(*value), is_from_macro: false });
    }
    whole(Input { mode: Mode::Ltl, ..shared.input(tokens) }, ltl).map_err(diagnostic)
}

fn whole<'a, T>(input: Input<'a>, parser: fn(Input<'a>) -> Parsed<'a, T>) -> Result<T, Failure> {
    let (rest, parsed) = parser(input)?;
    if rest.peek().kind == Kind::End {
        Ok(parsed)
    } else {
        Err(rest.unexpected("an operator or the end of the formula"))
    }
}

fn diagnostic(failure: Failure) -> Diagnostic {
    match failure {
        nom::Err::Failure(Error(Some(diagnostic))) => *diagnostic,
        _ => unreachable!("every soft failure has an alternative"),
    }
}

/// The value of `tokens`, which end in a [`Kind::End`], if they are one expression over literals.
pub fn constant(arena: &Bump, sources: &Sources, tokens: &[Token]) -> Option<i32> {
    let shared = Shared::new(arena, sources);
    let (rest, value) = expression(shared.input(tokens)).ok()?;
    value.constant().filter(|_| rest.peek().kind == Kind::End)
}

fn program<'a>(mut input: Input<'a>, extra: Option<&'a Extra<'a>>) -> Result<Vec<Item>, Failure> {
    let (mut items, mut formulas) = (Vec::new(), Vec::new());
    loop {
        (input, _) = many0_count(alt((eat(";"), eat("->")))).parse(input)?;
        input = match input.peek().text {
            "" => break,
            "inline" => inline::definition(input.skip(1))?.0,
            // A formula may name the processes below it, so it is read last.
            "ltl" => {
                formulas.push(input.skip(1));
                (optional_name, inline::braced).parse(input.skip(1))?.0
            }
            _ => {
                let (rest, item) = item(input)?;
                items.push(item);
                rest
            }
        };
    }
    for input in formulas {
        let block = enclosed(BRACES, Mode::Ltl, terminated(ltl, many0_count(eat(";"))));
        let (_, (name, (formula, span))) = (optional_name, block).parse(input)?;
        items.push(Item::Ltl { name, formula, span });
    }
    let last = match extra {
        None => None,
        Some(Extra::Formula(tokens)) => Some(whole(Input { tokens, mode: Mode::Ltl, ..input }, ltl)?),
        Some(Extra::Predicates(predicates)) => {
            let mut atoms = Vec::new();
            for (tokens, values) in predicates {
                let variables =
                    values.iter().map(|(name, value)| Variable { name, value: value.clone(), is_from_macro: false });
                input.shared.variables.replace(variables.collect());
                atoms.push(Ltl::Atom(Atom::Expression(whole(Input { tokens, ..input }, formula::predicate)?)));
            }
            Ltl::join(LtlOp::And, atoms).map(|all| (all, predicates[0].0[0].span))
        }
    };
    items.extend(last.map(|(formula, span)| Item::Ltl {
        name: Some(Name { text: String::new(), span }),
        formula,
        span,
    }));
    Ok(items)
}

/// Whether the next token can only start an item.
fn at_item_keyword(input: &Input) -> bool {
    let text = input.peek().text;
    matches!(text, "active" | "proctype" | "D_proctype" | "init" | "never" | "ltl" | "inline" | "typedef")
}

fn item(input: Input) -> Parsed<Item> {
    let keyword = input.peek();
    match keyword.text {
        "active" | "proctype" | "D_proctype" => proctype.map(|process| Item::Process(Box::new(process))).parse(input),
        "init" => {
            let (rest, (priority, body)) = (priority, body).parse(input.skip(1))?;
            let name = Name { text: keyword.text.to_owned(), span: keyword.span };
            let active = Some(node(ExprKind::Number(1), keyword.span));
            let (deterministic, parameters, provided) = Default::default();
            Ok((
                rest,
                Item::Process(Box::new(Process { name, active, deterministic, parameters, priority, provided, body })),
            ))
        }
        "never" => (optional_name, body).map(|(name, body)| Item::Never { name, body }).parse(input.skip(1)),
        "trace" | "notrace" => {
            body.map(|body| Item::Trace { negated: keyword.text == "notrace", body }).parse(input.skip(1))
        }
        "typedef" => {
            let (rest, (name, fields)) =
                (name, enclosed(BRACES, Mode::Lines, declaration_list)).parse(input.skip(1))?;
            if fields.is_empty() {
                return Err(input.error(name.span, format!("the typedef `{}` has no field", name.text)));
            }
            input.shared.meanings.borrow_mut().insert(input.text(1), Meaning::Record);
            Ok((rest, Item::Typedef { name, fields }))
        }
        _ if at_mtype_names(&input) => {
            let set = terminated(opt(preceded(eat(":"), name)), opt(eat("=")));
            (set, enclosed(BRACES, Mode::Free, mtype_names))
                .map(|(set, names)| Item::Mtype { set, names })
                .parse(input.skip(1))
        }
        _ if at_declaration(&input) => declarations.map(Item::Variables).parse(input),
        _ => {
            if is_name(keyword) && input.text(1) != "(" {
                statement::refuse_unknown_name(&input)?;
            }
            Err(input.unexpected("a declaration, `proctype`, `init`, `inline`, `never` or `ltl`"))
        }
    }
}

/// Commas between the names are optional.
fn mtype_names(input: Input) -> Parsed<Vec<Name>> {
    let entry = || terminated(name, many0_count(eat(",")));
    let later = many0(preceded(nom::combinator::not(eat("}")), entry()));
    (entry(), later).map(|(first, later)| std::iter::once(first).chain(later).collect()).parse(input)
}

fn proctype(start: Input) -> Parsed<Process> {
    let one = || node(ExprKind::Number(1), start.peek().span);
    let (input, active) = opt(preceded(eat("active"), index.map(|count| count.unwrap_or_else(one)))).parse(start)?;
    let deterministic = input.peek().text == "D_proctype";
    let (input, ()) = alt((eat("D_proctype"), input::expect("proctype"))).parse(input)?;
    input.shared.meanings.borrow_mut().insert(input.peek().text, Meaning::Proctype);
    let provided = opt(preceded(eat("provided"), parenthesized(expression)));
    let (rest, (name, parameters, priority, provided, body)) =
        (name, parenthesized(declaration_list), priority, provided, body).parse(input)?;
    if let Some(parameter) = parameters.iter().find(|parameter| parameter.initial.is_some()) {
        return Err(input.error(parameter.span, "a parameter cannot have an initial value"));
    }
    Ok((rest, Process { name, active, deterministic, parameters, priority, provided, body }))
}
