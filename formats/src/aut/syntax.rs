//! The grammar of one line.

use bstr::ByteSlice;
use nom::Parser;
use nom::bytes::complete::{tag, tag_no_case};
use nom::character::complete::{digit1, multispace0};
use nom::combinator::{eof, recognize};
use nom::sequence::delimited;

use super::{Header, digits};

/// What is wrong with a line, and the part of it that is to blame.
pub(super) struct Fault<'a> {
    pub at: &'a [u8],
    pub message: String,
}

pub(super) struct Transition<'a> {
    pub source: u32,
    /// With its quotes, if it has any.
    pub label: &'a [u8],
    pub target: u32,
}

/// The rest of a line, from which tokens are taken.
struct Tokens<'a>(&'a [u8]);

impl<'a> Tokens<'a> {
    fn expect(
        &mut self,
        what: &str,
        token: impl Parser<&'a [u8], Output = &'a [u8], Error = ()>,
    ) -> Result<&'a [u8], Fault<'a>> {
        let (rest, text) = delimited(multispace0, token, multispace0)
            .parse(self.0)
            .map_err(|_| Fault { at: self.0.trim_ascii(), message: format!("expected {what}") })?;
        self.0 = rest;
        Ok(text)
    }

    fn count(&mut self, what: &str) -> Result<u32, Fault<'a>> {
        let at = self.expect(what, digit1)?;
        let message = || format!("{what} is {}, past the limit of {}", at.as_bstr(), u32::MAX - 1);
        value(at).filter(|&count| count < u32::MAX).ok_or_else(|| Fault { at, message: message() })
    }

    /// mCRL2 writes a distribution over states as `0 1/3 1`. This looks at what follows its first state.
    fn refuse_distribution(&self) -> Result<(), Fault<'a>> {
        let probability: nom::IResult<_, _, ()> =
            recognize((digit1, multispace0, tag("/"), multispace0, digit1)).parse(self.0);
        let message = || "this is a probabilistic LTS, and probabilities are not supported".to_owned();
        probability.map_or(Ok(()), |(_, at)| Err(Fault { at, message: message() }))
    }

    fn state(&mut self, what: &str, states: u32) -> Result<u32, Fault<'a>> {
        state_below(self.expect(what, digit1)?, states)
    }
}

fn value(digits: &[u8]) -> Option<u32> {
    digits.to_str().ok()?.parse().ok()
}

fn state_below(at: &[u8], states: u32) -> Result<u32, Fault<'_>> {
    let message =
        || format!("state {} is out of range: the header gives {states} states, counted from 0", at.as_bstr());
    value(at).filter(|&state| state < states).ok_or_else(|| Fault { at, message: message() })
}

pub(super) fn header(line: &[u8]) -> Result<Header, Fault<'_>> {
    let mut tokens = Tokens(line);
    tokens.expect("the header of an AUT file, `des (initial, transitions, states)`", tag_no_case("des"))?;
    tokens.expect("`(` after `des`", tag("("))?;
    let initial = tokens.expect("the initial state", digit1)?;
    tokens.refuse_distribution()?;
    tokens.expect("`,` after the initial state", tag(","))?;
    let transitions = tokens.count("the number of transitions")?;
    tokens.expect("`,` after the number of transitions", tag(","))?;
    let states = tokens.count("the number of states")?;
    tokens.expect("`)` after the number of states", tag(")"))?;
    tokens.expect("a line feed after the header", eof)?;
    Ok(Header { initial: state_below(initial, states)?, transitions, states })
}

pub(super) fn transition(line: &[u8], states: u32) -> Result<Transition<'_>, Fault<'_>> {
    let mut tokens = Tokens(line);
    tokens.expect("a transition, `(from, \"label\", to)`", tag("("))?;
    let source = tokens.state("the source state", states)?;
    tokens.expect("`,` after the source state", tag(","))?;
    let rest = tokens.0;
    let fault = |message: &str| Fault { at: rest.trim_ascii_end(), message: message.to_owned() };
    let length = match rest {
        [b'"', quoted @ ..] => quoted.rfind_byte(b'"').ok_or_else(|| fault("this label has no closing quote"))? + 2,
        _ => rest
            .rfind_byte(b',')
            .filter(|&at| !rest[..at].trim_ascii().is_empty())
            .ok_or_else(|| fault("expected a label, `,` and a state"))?,
    };
    tokens.0 = &rest[length..];
    tokens.expect("`,` after the label", tag(","))?;
    let target = tokens.state("the target state", states)?;
    tokens.refuse_distribution()?;
    tokens.expect("`)` after the target state", tag(")"))?;
    tokens.expect("the end of the line after a transition", eof)?;
    Ok(Transition { source, label: rest[..length].trim_ascii_end(), target })
}

/// The same as [`transition`] for a line as tools print it, several times as fast. Any other line gives `None`.
#[inline(always)]
pub(super) fn plain_transition(line: &[u8], states: u32) -> Option<Transition<'_>> {
    let ([b'(', inner @ .., b')'] | [b'(', inner @ .., b')', b'\r']) = line else { return None };
    let ([source, target], [before, after]) =
        digits::at_ends(*line[1..].first_chunk()?, *line[..=inner.len()].last_chunk()?)?;
    let middle = inner.get(before..inner.len() - after)?;
    let ([b',', b' ', label @ .., b',', b' '] | [b',', label @ .., b',']) = middle else { return None };
    (matches!(label, [b'"', .., b'"']) && source.max(target) < states).then_some(Transition { source, label, target })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_fast_path_agrees_with_the_grammar(
            line in r#"\([0-9]{0,2}(0{11})?, ?"[a", 1)]{0,4}"?, ?(0{11})?[0-9]{0,2}\)\r?"#
        ) {
            if let Some(fast) = plain_transition(line.as_bytes(), 60) {
                let slow = transition(line.as_bytes(), 60).ok().unwrap();
                prop_assert_eq!((fast.source, fast.label, fast.target), (slow.source, slow.label, slow.target));
            }
        }
    }
}
