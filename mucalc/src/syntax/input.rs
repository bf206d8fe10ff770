//! Tokens as an input for `nom`, and the parsers of one token.

use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Input, Needed, Parser};

use super::Span;
use super::token::{Kind, Token};
use crate::Message;

/// The tokens `at..` of a list whose last token is never consumed.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    all: &'a [Token],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(all: &'a [Token]) -> Self {
        Self { all, at: 0 }
    }

    pub fn next(self) -> &'a Token {
        &self.all[self.at]
    }

    pub fn rest(self) -> &'a [Token] {
        &self.all[self.at..]
    }

    pub fn skip(self, count: usize) -> Self {
        Self { at: (self.at + count).min(self.all.len() - 1), ..self }
    }

    pub fn position(self) -> u32 {
        self.at as u32
    }

    pub fn span_to(self, rest: Self) -> Span {
        Span { start: self.position(), end: rest.position() }
    }
}

impl<'a> Input for Tokens<'a> {
    type Item = &'a Token;
    type Iter = std::slice::Iter<'a, Token>;
    type IterIndices = std::iter::Enumerate<Self::Iter>;

    fn input_len(&self) -> usize {
        self.rest().len()
    }

    fn take(&self, count: usize) -> Self {
        Self { all: &self.all[..self.at + count], at: self.at }
    }

    fn take_from(&self, index: usize) -> Self {
        self.skip(index)
    }

    fn take_split(&self, index: usize) -> (Self, Self) {
        (self.take_from(index), self.take(index))
    }

    fn position<P: Fn(Self::Item) -> bool>(&self, predicate: P) -> Option<usize> {
        self.rest().iter().position(predicate)
    }

    fn iter_elements(&self) -> Self::Iter {
        self.rest().iter()
    }

    fn iter_indices(&self) -> Self::IterIndices {
        self.rest().iter().enumerate()
    }

    fn slice_index(&self, count: usize) -> Result<usize, Needed> {
        if count <= self.input_len() { Ok(count) } else { Err(Needed::Unknown) }
    }
}

pub(super) enum Fault<'a> {
    /// Another alternative may take this token.
    Mismatch(&'a Token),
    Fatal(Box<Message>),
}

impl<'a> ParseError<Tokens<'a>> for Fault<'a> {
    fn from_error_kind(input: Tokens<'a>, _: ErrorKind) -> Self {
        Self::Mismatch(input.next())
    }

    fn append(_: Tokens<'a>, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub(super) type Parsed<'a, T> = IResult<Tokens<'a>, T, Fault<'a>>;

pub(super) fn fail<'a, T>(message: Message) -> Parsed<'a, T> {
    Err(nom::Err::Failure(Fault::Fatal(Box::new(message))))
}

pub(super) fn finish<T>(parsed: Parsed<'_, T>) -> Result<(Tokens<'_>, T), Message> {
    nom::Finish::finish(parsed).map_err(|fault| match fault {
        Fault::Mismatch(token) => token.unexpected("something else"),
        Fault::Fatal(message) => *message,
    })
}

fn token_if(input: Tokens<'_>, wanted: bool) -> Parsed<'_, &Token> {
    if wanted { Ok((input.skip(1), input.next())) } else { Err(nom::Err::Error(Fault::Mismatch(input.next()))) }
}

pub(super) fn symbol<'a>(text: &'static str) -> impl Fn(Tokens<'a>) -> Parsed<'a, &'a Token> {
    move |input| token_if(input, input.next().is(text))
}

pub(super) fn of_kind<'a>(kind: Kind) -> impl Fn(Tokens<'a>) -> Parsed<'a, &'a Token> {
    move |input| token_if(input, input.next().kind == kind)
}

/// As [`symbol`], where nothing else can follow.
pub(super) fn expect<'a>(text: &'static str) -> impl Fn(Tokens<'a>) -> Parsed<'a, &'a Token> {
    move |input| symbol(text)(input).or_else(|_| fail(input.next().unexpected(&format!("`{text}`"))))
}

pub(super) fn required<'a, T>(
    wanted: &'static str,
    mut parser: impl Parser<Tokens<'a>, Output = T, Error = Fault<'a>>,
) -> impl FnMut(Tokens<'a>) -> Parsed<'a, T> {
    move |input| match parser.parse(input) {
        Err(nom::Err::Error(_)) => fail(input.next().unexpected(wanted)),
        other => other,
    }
}
