//! `inline`: a call is its body, with the tokens of each argument in place of the parameter.

use nom::Parser;
use nom::combinator::cond;

use super::expression::{expression, reference};
use super::input::{Error, Input, Meaning, Parsed, expect, failure, list, name, parenthesized};
use super::statement::block;
use crate::promela::MAX_EXPANSION;
use crate::promela::ast::StatementKind;
use crate::promela::lexer::{Gap, Kind, Token};

/// A fault inside nested calls names this many of them.
const CALLS_SHOWN: usize = 4;

pub struct Inline<'a> {
    name: &'a Token<'a>,
    parameters: &'a [&'a str],
    /// With its braces.
    body: &'a [Token<'a>],
}

pub struct Call<'a> {
    called: &'a Inline<'a>,
    /// Where the variable is written that `return` sets.
    result: Option<Input<'a>>,
    caller: Option<&'a Call<'a>>,
}

/// The tokens that `parser` reads.
fn tokens_of<'a, T>(
    mut parser: impl Parser<Input<'a>, Output = T, Error = Error>,
) -> impl FnMut(Input<'a>) -> Parsed<'a, &'a [Token<'a>]> {
    move |input| parser.parse(input).map(|(rest, _)| (rest, &input.tokens[..input.tokens.len() - rest.tokens.len()]))
}

/// `( item, ... )`, which may be empty, as the tokens of each item.
fn token_lists<'a, T>(input: Input<'a>, item: fn(Input<'a>) -> Parsed<'a, T>) -> Parsed<'a, Vec<&'a [Token<'a>]>> {
    parenthesized(cond(input.text(1) != ")", list(tokens_of(item)))).map(Option::unwrap_or_default).parse(input)
}

/// From `{` to the `}` that matches it, unparsed.
pub fn braced(input: Input<'_>) -> Parsed<'_, &[Token<'_>]> {
    expect("{")(input)?;
    let mut depth = 0_usize;
    let close = input.tokens.iter().position(|token| {
        depth = depth + usize::from(token.text == "{") - usize::from(token.text == "}");
        depth == 0
    });
    let close = close.ok_or_else(|| input.error(input.peek().span, "this `{` is never closed"))?;
    Ok((input.skip(close + 1), &input.tokens[..=close]))
}

/// Reads what follows the keyword `inline`, and records it.
pub fn definition(input: Input) -> Parsed<()> {
    let (rest, (_, parameters, body)) = (name, |input| token_lists(input, name), braced).parse(input)?;
    let (arena, name) = (input.shared.arena, input.peek());
    if let Some(Meaning::Inline(first)) = input.meaning() {
        let again = input.diagnostic(name.span, format!("the inline `{}` is defined twice", name.text));
        return Err(failure(again.with_note(input.diagnostic(first.name.span, "this is the first"))));
    }
    let parameters = arena.alloc_slice_fill_iter(parameters.iter().map(|tokens| tokens[0].text));
    input
        .shared
        .meanings
        .borrow_mut()
        .insert(name.text, Meaning::Inline(arena.alloc(Inline { name, parameters, body })));
    Ok((rest, ()))
}

/// Reads a call from its name on, and gives the block that it stands for.
pub fn call<'a>(input: Input<'a>, called: &'a Inline<'a>, result: Option<Input<'a>>) -> Parsed<'a, StatementKind> {
    let (rest, arguments) = token_lists(input.skip(1), expression)?;
    let (span, name, shared) = (input.span_to(&rest), called.name.text, input.shared);
    if arguments.len() != called.parameters.len() {
        let message =
            format!("the inline `{name}` takes {} argument(s), not {}", called.parameters.len(), arguments.len());
        return Err(failure(
            input.diagnostic(span, message).with_note(input.diagnostic(called.name.span, "it is defined here")),
        ));
    }
    if std::iter::successors(input.call, |call| call.caller).any(|call| std::ptr::eq(call.called, called)) {
        return Err(input.error(span, format!("the inline `{name}` calls itself, so its expansion would never end")));
    }
    let mut tokens = Vec::with_capacity(called.body.len() + 1);
    for token in called.body {
        match called.parameters.iter().position(|&parameter| token.kind == Kind::Word && parameter == token.text) {
            Some(index) => tokens.extend(arguments[index].iter().enumerate().map(|(at, argument)| Token {
                span: token.span,
                gap: if at == 0 { token.gap } else { Gap::Space },
                ..*argument
            })),
            None => tokens.push(*token),
        }
        if shared.expansion.get() + tokens.len() > MAX_EXPANSION {
            return Err(input.error(span, format!("inlines yield more than the limit of {MAX_EXPANSION} tokens")));
        }
    }
    shared.expansion.set(shared.expansion.get() + tokens.len());
    tokens.push(called.body[called.body.len() - 1].end());
    let call = Some(&*shared.arena.alloc(Call { called, result, caller: input.call }));
    match block(Input { tokens: shared.arena.alloc_slice_copy(&tokens), call, ..input }) {
        Ok((_, statements)) => Ok((rest, StatementKind::Block(statements))),
        Err(nom::Err::Failure(Error(Some(fault)))) if fault.notes.len() < CALLS_SHOWN => {
            Err(failure(fault.with_note(input.diagnostic(span, format!("in this call of `{name}`")))))
        }
        Err(other) => Err(other),
    }
}

/// `return value` sets the variable to which the call is assigned. As in Spin, it does not jump.
pub fn return_statement(input: Input) -> Parsed<StatementKind> {
    let Some(result) = input.call.and_then(|call| call.result) else {
        return Err(input.error(input.peek().span, "`return` needs an inline whose call is assigned, as in `x = f()`"));
    };
    let ((_, target), (rest, value)) = (reference(result)?, expression(input.skip(1))?);
    Ok((rest, StatementKind::Assign(target, value)))
}
