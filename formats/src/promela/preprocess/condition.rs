//! The value of the expression after `#if`.

use nom::combinator::opt;
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use crate::promela::ast::BinaryOp;
use crate::promela::lexer::{Kind, Token, character_value};
use crate::promela::parser::binary_operator;
use crate::promela::{MAX_NESTING, Span};

type Tokens<'a> = &'a [Token<'a>];
/// Where the expression breaks off.
type Parsed<'a, T> = IResult<Tokens<'a>, T>;
/// `None` after a division by zero, which is an error only if the result depends on it.
type Value = Option<i64>;

/// Whether `tokens`, which have no macro left and a last [`Kind::End`], are other than 0.
pub fn holds(tokens: Tokens) -> Result<bool, (Span, String)> {
    let at = match conditional(tokens, 0) {
        Ok(([_], Some(value))) => return Ok(value != 0),
        Ok(([_], None)) => return Err((tokens[0].span, "division by zero".to_owned())),
        Ok((rest, _)) => rest[0],
        Err(nom::Err::Error(error) | nom::Err::Failure(error)) if error.code != TOO_DEEP => error.input[0],
        Err(_) => return Err((tokens[0].span, format!("the nesting is deeper than the limit of {MAX_NESTING}"))),
    };
    Err((
        at.span,
        if at.kind == Kind::End { "the line ends early".to_owned() } else { format!("unexpected `{}`", at.text) },
    ))
}

const TOO_DEEP: nom::error::ErrorKind = nom::error::ErrorKind::TooLarge;
const UNEXPECTED: nom::error::ErrorKind = nom::error::ErrorKind::Tag;

fn symbol<'a>(text: &'static str) -> impl Fn(Tokens<'a>) -> Parsed<'a, ()> {
    move |input| match input {
        [first, rest @ ..] if first.text == text => Ok((rest, ())),
        _ => Err(nom::Err::Error(nom::error::Error::new(input, UNEXPECTED))),
    }
}

fn conditional(input: Tokens, depth: u32) -> Parsed<Value> {
    let branch = |input| conditional(input, depth + 1);
    let branches = preceded(symbol("?"), nom::combinator::cut((terminated(branch, symbol(":")), branch)));
    let choose = |(test, branches): (Value, Option<(Value, Value)>)| match branches {
        Some((then, otherwise)) => test.and_then(|test| if test != 0 { then } else { otherwise }),
        None => test,
    };
    (|input| binary(input, 0, depth), opt(branches)).map(choose).parse(input)
}

fn binary(input: Tokens, lowest: u8, depth: u32) -> Parsed<Value> {
    let (mut input, mut left) = unary(input, depth)?;
    while let Some((level, operator)) = binary_operator(input[0].text).filter(|&(level, _)| level >= lowest) {
        let right;
        (input, right) = binary(&input[1..], level + 1, depth)?;
        left = left.and_then(|left| apply(operator, left, right));
    }
    Ok((input, left))
}

fn unary(input: Tokens, depth: u32) -> Parsed<Value> {
    let fail = |kind| nom::Err::Failure(nom::error::Error::new(input, kind));
    if depth > MAX_NESTING {
        return Err(fail(TOO_DEEP));
    }
    let (Token { kind, text, .. }, rest) = (input[0], &input[1..]);
    let applied = |operator: fn(i64) -> i64| unary(rest, depth + 1).map(|(rest, value)| (rest, value.map(operator)));
    match (kind, text) {
        // A name that is no macro counts as 0.
        (Kind::Word, _) => Ok((rest, Some(0))),
        (Kind::Number, _) => Ok((rest, Some(number(text).ok_or_else(|| fail(UNEXPECTED))?))),
        (Kind::Character, _) => Ok((rest, Some(character_value(text).into()))),
        (_, "(") => terminated(|input| conditional(input, depth + 1), nom::combinator::cut(symbol(")"))).parse(rest),
        (_, "!") => applied(|value| (value == 0).into()),
        (_, "!!") => applied(|value| (value != 0).into()),
        (_, "-") => applied(i64::wrapping_neg),
        (_, "~") => applied(|value| !value),
        (_, "+") => applied(|value| value),
        _ => Err(fail(UNEXPECTED)),
    }
}

fn number(text: &str) -> Option<i64> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&digits[2..], 16),
        [b'0', b'b' | b'B', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    i64::from_str_radix(digits, radix).ok()
}

fn apply(operator: BinaryOp, left: i64, right: Value) -> Value {
    Some(match operator {
        BinaryOp::Or => (left != 0 || right? != 0).into(),
        BinaryOp::And => (left != 0 && right? != 0).into(),
        BinaryOp::BitOr => left | right?,
        BinaryOp::BitXor => left ^ right?,
        BinaryOp::BitAnd => left & right?,
        BinaryOp::Equal => (left == right?).into(),
        BinaryOp::NotEqual => (left != right?).into(),
        BinaryOp::Less => (left < right?).into(),
        BinaryOp::LessOrEqual => (left <= right?).into(),
        BinaryOp::Greater => (left > right?).into(),
        BinaryOp::GreaterOrEqual => (left >= right?).into(),
        BinaryOp::ShiftLeft => left.wrapping_shl(right? as u32),
        BinaryOp::ShiftRight => left.wrapping_shr(right? as u32),
        BinaryOp::Add => left.wrapping_add(right?),
        BinaryOp::Subtract => left.wrapping_sub(right?),
        BinaryOp::Multiply => left.wrapping_mul(right?),
        BinaryOp::Divide => left.checked_div(right?)?,
        BinaryOp::Remainder => left.checked_rem(right?)?,
    })
}
