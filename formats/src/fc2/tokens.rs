//! FC2's tokens. Spaces between them are optional, so each parser takes the longest one that fits.

use nom::branch::alt;
use nom::bytes::complete::{is_a, tag, take, take_till, take_while};
use nom::character::complete::{char, satisfy};
use nom::combinator::{recognize, value};
use nom::multi::many0_count;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use super::Sort;

pub type Lexed<'a, T> = IResult<&'a [u8], T, ()>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    Version,
    Declarations,
    Nets,
    Net,
    Table(Sort),
    Field(Sort),
    Vertices,
    Vertex,
    Edges,
    Edge,
    Arrow,
}

/// What follows the blanks and comments at the start of `input`.
#[inline]
pub fn skip_blanks(mut input: &[u8]) -> &[u8] {
    loop {
        input = input.trim_ascii_start();
        let comment: Lexed<'_, _> = preceded(tag("%"), take_till(|byte| byte == b'\n' || byte == b'\r')).parse(input);
        let Ok((rest, _)) = comment else { return input };
        input = rest;
    }
}

#[inline]
pub fn keyword(input: &[u8]) -> Lexed<'_, Keyword> {
    use Keyword::*;
    let word = |text: &'static str, keyword| value(keyword, tag(text));
    let sorted =
        |table, field, short, sort| alt((word(table, Table(sort)), word(field, Field(sort)), word(short, Field(sort))));
    let letter = |keyword| value(keyword, take(1usize)).parse(input);
    match input.first() {
        Some(b'e') => alt((word("edges", Edges), word("edge", Edge), word("e", Edge))).parse(input),
        Some(b'b') => sorted("behavs", "behav", "b", Sort::Behav).parse(input),
        Some(b's') => sorted("structs", "struct", "s", Sort::Struct).parse(input),
        Some(b'l') => sorted("logics", "logic", "l", Sort::Logic).parse(input),
        Some(b'h') => sorted("hooks", "hook", "h", Sort::Hook).parse(input),
        Some(b'v') => {
            let vertices = alt((word("vertices", Vertices), word("vertice", Vertices)));
            alt((word("vertex", Vertex), vertices, word("version", Version), word("v", Vertex))).parse(input)
        }
        Some(b'n') => alt((word("nets", Nets), word("net", Net), word("n", Net))).parse(input),
        Some(b'-') => word("->", Arrow).parse(input),
        Some(b'd') => word("declarations", Declarations).parse(input),
        Some(b'r') => letter(Arrow),
        Some(b'D') => letter(Declarations),
        Some(b'N') => letter(Nets),
        Some(b'V') => letter(Vertices),
        Some(b'E') => letter(Edges),
        Some(b'S') => letter(Table(Sort::Struct)),
        Some(b'B') => letter(Table(Sort::Behav)),
        Some(b'L') => letter(Table(Sort::Logic)),
        Some(b'H') => letter(Table(Sort::Hook)),
        _ => Err(nom::Err::Error(())),
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn word(input: &[u8]) -> Lexed<'_, &[u8]> {
    recognize((satisfy(|first| first.is_ascii_alphabetic()), take_while(is_word_byte))).parse(input)
}

/// The name in a declaration: a word, or a run of signs.
pub fn operator_name(input: &[u8]) -> Lexed<'_, &[u8]> {
    alt((word, is_a("!#$&*+,-./;<=>?@\\^_|~'`"))).parse(input)
}

/// What is between the quotes, with its escapes. A string ends on its own line.
pub fn string(input: &[u8]) -> Lexed<'_, &[u8]> {
    let plain = || take_till(|byte| matches!(byte, b'"' | b'\\' | b'\n'));
    delimited(char('"'), recognize((plain(), many0_count((char('\\'), take(1usize), plain())))), char('"')).parse(input)
}
