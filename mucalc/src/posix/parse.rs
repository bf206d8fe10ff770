//! From the text of a basic regexp to its program.

use std::ops::RangeInclusive;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_until};
use nom::character::complete::{char, one_of, usize as count};
use nom::combinator::{eof, not, opt, peek, value};
use nom::error::{ErrorKind, ParseError};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::{Instruction, Regexp, RegexpError};

const MAX_PROGRAM: usize = 1 << 16;
const MAX_NESTING: usize = 100;

/// Each class as pairs of bounds.
const CLASSES: [(&str, &[u8]); 12] = [
    ("alnum", b"09AZaz"),
    ("alpha", b"AZaz"),
    ("blank", b"\t\t  "),
    ("cntrl", b"\0\x1f\x7f\x7f"),
    ("digit", b"09"),
    ("graph", b"!~"),
    ("lower", b"az"),
    ("print", b" ~"),
    ("punct", b"!/:@[`{~"),
    ("space", b"\t\r  "),
    ("upper", b"AZ"),
    ("xdigit", b"09AFaf"),
];

struct Fault<'a>(&'a [u8], &'static str);

impl<'a> ParseError<&'a [u8]> for Fault<'a> {
    fn from_error_kind(input: &'a [u8], _: ErrorKind) -> Self {
        Self(input, "the regexp ends too early")
    }

    fn append(_: &'a [u8], _: ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = IResult<&'a [u8], T, Fault<'a>>;
type Program = Vec<Instruction>;

fn fail<'a, T>(at: &'a [u8], message: &'static str) -> Parsed<'a, T> {
    Err(nom::Err::Failure(Fault(at, message)))
}

#[derive(Default)]
struct Groups {
    opened: usize,
    closed: Vec<usize>,
    recalled: Vec<usize>,
}

pub(super) fn regexp(pattern: &[u8]) -> Result<Regexp, RegexpError> {
    let mut groups = Groups::default();
    let Fault(rest, message) = match sequence(pattern, &mut groups, 0) {
        Ok(([], program)) => return Ok(Regexp { program, groups: groups.opened, recalled: groups.recalled }),
        Ok((rest, _)) => Fault(rest, r"this `\)` closes no `\(`; a parenthesis of a label is written `)`"),
        Err(nom::Err::Error(fault) | nom::Err::Failure(fault)) => fault,
        Err(nom::Err::Incomplete(_)) => unreachable!("the parsers are complete"),
    };
    Err(RegexpError { message: message.into(), offset: pattern.len() - rest.len() })
}

fn end(input: &[u8]) -> Parsed<'_, &[u8]> {
    peek(alt((eof, tag(r"\)")))).parse(input)
}

fn sequence<'a>(input: &'a [u8], groups: &mut Groups, depth: usize) -> Parsed<'a, Program> {
    // The whole label must match, so the anchors of the whole regexp add nothing.
    let mut input = input.strip_prefix(b"^").unwrap_or(input);
    let mut program = Vec::new();
    loop {
        if let Ok((rest, _)) = preceded(opt(char('$')), end).parse(input) {
            return Ok((rest, program));
        }
        let (mut rest, mut piece) = atom(input, groups, depth)?;
        while let (after, Some((least, most))) = opt(repetition).parse(rest)? {
            if (piece.len() + 2).saturating_mul(most.unwrap_or(least)) > MAX_PROGRAM {
                return fail(rest, "this count makes the regexp too large");
            }
            (rest, piece) = (after, repeated(&piece, least, most));
        }
        program.extend(piece);
        if program.len() > MAX_PROGRAM {
            return fail(input, "the regexp is too large");
        }
        input = rest;
    }
}

fn repeated(piece: &[Instruction], least: usize, most: Option<usize>) -> Program {
    let len = piece.len() as isize;
    let mut program: Program = std::iter::repeat_n(piece, least).flatten().cloned().collect();
    match most {
        None => program.extend([&[Instruction::Fork(len + 2)], piece, &[Instruction::Jump(-len - 1)]].concat()),
        Some(most) => (least..most).for_each(|_| program.extend([&[Instruction::Fork(len + 1)], piece].concat())),
    }
    program
}

fn repetition(input: &[u8]) -> Parsed<'_, (usize, Option<usize>)> {
    alt((value((0, None), char('*')), preceded(tag(r"\{"), interval))).parse(input)
}

fn interval(input: &[u8]) -> Parsed<'_, (usize, Option<usize>)> {
    let bounds: Parsed<_> = terminated((count, opt(preceded(char(','), opt(count)))), tag(r"\}")).parse(input);
    match bounds {
        Ok((rest, (least, None))) => Ok((rest, (least, Some(least)))),
        Ok((rest, (least, Some(most)))) if most.is_none_or(|most| least <= most) => Ok((rest, (least, most))),
        _ => fail(input, r"a count is `\{m\}`, `\{m,\}` or `\{m,n\}` with m at most n"),
    }
}

fn atom<'a>(input: &'a [u8], groups: &mut Groups, depth: usize) -> Parsed<'a, Program> {
    let (rest, instruction) = match input {
        [b'\\', b'(', ..] if depth == MAX_NESTING => return fail(input, "groups are nested more than 100 deep"),
        [b'\\', b'(', rest @ ..] => {
            groups.opened += 1;
            let group = groups.opened;
            let (rest, mut body) = sequence(rest, groups, depth + 1)?;
            let Some(rest) = rest.strip_prefix(br"\)") else {
                return fail(input, r"this `\(` has no `\)`; a parenthesis of a label is written `(`");
            };
            if group <= 9 {
                groups.closed.push(group);
                body = [vec![Instruction::Save(2 * group)], body, vec![Instruction::Save(2 * group + 1)]].concat();
            }
            return Ok((rest, body));
        }
        [b'\\', digit @ b'1'..=b'9', rest @ ..] => {
            let group = usize::from(digit - b'0');
            if !groups.closed.contains(&group) {
                return fail(input, "no group with this number ends before the back-reference");
            }
            groups.recalled.extend([2 * group, 2 * group + 1]);
            (rest, Instruction::BackReference(group))
        }
        // Tools disagree on these, so either reading could give a verdict that its author did not mean.
        [b'\\', b'|' | b'+' | b'?', ..] => {
            return fail(input, "a basic regexp has no such operator; for the character itself, drop the backslash");
        }
        [b'\\', b'{' | b'}', ..] => return fail(input, "this count has nothing to repeat"),
        [b'\\', next, ..] if next.is_ascii_alphanumeric() => {
            return fail(input, "a basic regexp has no such escape; use a set such as `[0-9]` or `[[:alpha:]]`");
        }
        [b'\\', rest @ ..] => character.map(Instruction::Character).parse(rest)?,
        [b'.', rest @ ..] => (rest, Instruction::Set { negated: true, ranges: Vec::new() }),
        [b'[', rest @ ..] => match set(rest) {
            Err(nom::Err::Error(_)) => {
                return fail(input, r"this `[` has no `]`; a bracket of a label is written `\[`");
            }
            other => other?,
        },
        _ => character.map(Instruction::Character).parse(input)?,
    };
    Ok((rest, vec![instruction]))
}

fn character(input: &[u8]) -> Parsed<'_, u32> {
    let (character, len) =
        super::character(input).ok_or(nom::Err::Error(Fault::from_error_kind(input, ErrorKind::Eof)))?;
    Ok((&input[len..], character))
}

/// What follows a `[`. The first member may be `]`.
fn set(input: &[u8]) -> Parsed<'_, Instruction> {
    let (mut input, negated) = opt(char('^')).parse(input)?;
    let mut ranges = Vec::new();
    loop {
        let (rest, members) = alt((class, range)).parse(input)?;
        ranges.extend(members);
        match rest.strip_prefix(b"]") {
            Some(rest) => return Ok((rest, Instruction::Set { negated: negated.is_some(), ranges })),
            None => input = rest,
        }
    }
}

fn class(input: &[u8]) -> Parsed<'_, Vec<RangeInclusive<u32>>> {
    let (rest, name) = delimited(tag("[:"), take_until(":]"), tag(":]")).parse(input)?;
    match CLASSES.iter().find(|(known, _)| known.as_bytes() == name) {
        Some((_, bounds)) => Ok((rest, bounds.chunks(2).map(|pair| pair[0].into()..=pair[1].into()).collect())),
        None => fail(input, "there is no such character class"),
    }
}

fn range(input: &[u8]) -> Parsed<'_, Vec<RangeInclusive<u32>>> {
    let element = || alt((delimited((char('['), one_of(".=")), character, (one_of(".="), char(']'))), character));
    match (element(), opt(preceded((char('-'), not(char(']'))), element()))).parse(input)? {
        (_, (first, Some(last))) if last < first => fail(input, "this range ends before it starts"),
        (rest, (first, last)) => Ok((rest, vec![first..=last.unwrap_or(first)])),
    }
}
