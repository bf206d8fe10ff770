//! A model's labels, as formulas see them.

use std::sync::OnceLock;

use nom::branch::alt;
use nom::bytes::complete::{is_not, take_until};
use nom::character::complete::{char, space0};
use nom::combinator::{opt, recognize, rest, value};
use nom::multi::many0;
use nom::sequence::delimited;
use nom::{IResult, Parser};

use crate::data::{Cause, Type, Value};

/// A label's place in its [`Alphabet`].
pub type Label = u32;

/// The hidden action, in every alphabet.
pub const TAU: Label = 0;

/// The labels of a model, by number. It may grow while the model is explored.
#[derive(Debug)]
pub struct Alphabet {
    labels: Vec<Entry>,
    split: fn(&[u8]) -> Vec<&[u8]>,
    /// A label that every action but `tau` matches, and so stands for any visible one.
    pub(crate) wildcard: Option<Label>,
}

#[derive(Debug)]
struct Entry {
    text: Box<[u8]>,
    /// Each event as the parts of a multi-action, most often one.
    readings: OnceLock<Vec<Vec<Reading>>>,
    /// By [`Part`], of the actors that are watched.
    actors: [Box<[u32]>; 2],
    /// Unless it is empty, the step has one of these labels, and it is not known which.
    variants: Box<[Label]>,
}

/// What an actor has to do with a step.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Part {
    Moves,
    /// It counts as enabled where the step is possible.
    IsEnabled,
}

impl Alphabet {
    /// An alphabet of the hidden action alone. `split` gives the events of a label.
    pub fn new(split: fn(&[u8]) -> Vec<&[u8]>) -> Self {
        let mut alphabet = Self { labels: Vec::new(), split, wildcard: None };
        alphabet.push(b"tau");
        alphabet
    }

    pub(crate) fn with_wildcard() -> Self {
        let mut alphabet = Self::new(|label| vec![label]);
        alphabet.push(b"");
        Self { wildcard: Some(1), ..alphabet }
    }

    /// Adds the next visible label.
    pub fn push(&mut self, text: &[u8]) {
        self.push_scheduled(text, &[], &[]);
    }

    /// Adds the next label, with who moves in its steps and who is enabled by them. With the text `tau`, it is hidden.
    pub fn push_scheduled(&mut self, text: &[u8], movers: &[u32], enabled: &[u32]) {
        let readings = if text == b"tau" { vec![vec![Reading::new(b"i")]].into() } else { OnceLock::new() };
        let actors = [movers.into(), enabled.into()];
        self.labels.push(Entry { text: text.into(), readings, actors, variants: Box::default() });
    }

    /// Adds the next label, which stands for an unknown one of some earlier `variants`. The refuter may take its steps as
    /// any of them, and the verifier only as all. So a property that holds then holds whichever each step has.
    pub fn push_one_of(&mut self, variants: Box<[Label]>) {
        let Entry { text, actors, .. } = &self.labels[variants[0] as usize];
        self.labels.push(Entry { text: text.clone(), readings: OnceLock::new(), actors: actors.clone(), variants });
    }

    pub(crate) fn variants(&self, label: Label) -> &[Label] {
        &self.labels[label as usize].variants
    }

    pub(crate) fn is_hidden(&self, label: Label) -> bool {
        self.text(label) == b"tau"
    }

    /// By [`Part`].
    pub(crate) fn actors(&self, label: Label) -> &[Box<[u32]>; 2] {
        &self.labels[label as usize].actors
    }

    /// Every label, the hidden one first.
    pub fn labels(&self) -> std::ops::Range<Label> {
        0..self.labels.len() as Label
    }

    /// The label as the model spells it.
    pub fn text(&self, label: Label) -> &[u8] {
        &self.labels[label as usize].text
    }

    /// What a string or regexp is tried on: the whole label, and each event of one that has several.
    pub(crate) fn spellings(&self, label: Label) -> impl Iterator<Item = &[u8]> {
        let text = self.text(label);
        std::iter::once(text).chain((self.split)(text).into_iter().filter(move |event| *event != text))
    }

    /// Is false only if no spelling of `label` is [alike](Self::are_alike) to `text`. Each spelling is a part of the label.
    pub(crate) fn may_spell(&self, label: Label, text: &[u8]) -> bool {
        text.is_empty() || self.text(label).windows(text.len()).any(|part| part == text) || text.contains(&b'|')
    }

    /// Whether two labels are the same, up to the order of the actions in each multi-action.
    pub(crate) fn are_alike(&self, left: &[u8], right: &[u8]) -> bool {
        let sorted = |label| (self.split)(label).into_iter().map(sorted_actions);
        left == right || (left.contains(&b'|') && sorted(left).eq(sorted(right)))
    }

    /// Whether the model has a visible `i`, which then is what `"i"` means.
    pub fn has_visible_i(&self) -> bool {
        self.labels().any(|label| self.spellings(label).any(|event| event == b"i"))
    }

    /// The actions of each event. The hidden action reads as the gate `i`.
    pub(crate) fn readings(&self, label: Label) -> &[Vec<Reading>] {
        let entry = &self.labels[label as usize];
        let read = |event| sorted_actions(event).into_iter().map(Reading::new).collect();
        entry.readings.get_or_init(|| (self.split)(&entry.text).into_iter().map(read).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Send,
    Receive,
}

/// An event taken apart. It may be written `G !1 !2`, `g(1, 2)`, `g[0]!1,2`, `g?1,2`, `!g(1)` or `g=1`.
/// The gate of `a[1].b!2` is `a.b`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Reading {
    pub gate: Value,
    pub indices: Vec<Value>,
    pub direction: Option<Direction>,
    pub values: Vec<Value>,
    /// It is written as Promela's events are, where 0 and 1 are the Booleans too.
    is_promela: bool,
}

impl Reading {
    /// An event of another shape is all gate.
    pub fn new(event: &[u8]) -> Self {
        let event = event.trim_ascii();
        Self::read(event).unwrap_or_else(|| Self {
            gate: Value::Symbol(event.into()),
            indices: Vec::new(),
            direction: None,
            values: Vec::new(),
            is_promela: false,
        })
    }

    /// One of the event's values as the type `wanted`, if it has that type.
    pub fn value_as(&self, value: &Value, wanted: Type) -> Option<Value> {
        match value {
            Value::Number(bit @ 0..=1) if self.is_promela && wanted == Type::Bool => Some(Value::Bool(*bit == 1)),
            _ => wanted.admits(value).then(|| value.clone()),
        }
    }

    /// Whether one of the event's values stands for `wanted`.
    pub fn shows(&self, value: &Value, wanted: &Value) -> Result<bool, Cause> {
        match (value, wanted) {
            (Value::Number(bit @ 0..=1), Value::Bool(wanted)) if self.is_promela => Ok((*bit == 1) == *wanted),
            // A Promela channel may carry both numbers and the names of an `mtype`.
            (Value::Number(_), _) if self.is_promela && wanted.unshown_name().is_some() => Ok(false),
            _ => wanted.equals(value),
        }
    }

    fn read(event: &[u8]) -> Option<Self> {
        let direction = || alt((value(Direction::Send, char('!')), value(Direction::Receive, char('?'))));
        let index = delimited(char('['), take_until("]"), char(']')).map(Value::read);
        let name = || is_not(" \t([!?=");
        let elements = many0((index, opt(recognize((char('.'), name())))));
        let parsed: IResult<_, _, ()> =
            (opt(direction()), name(), elements, space0, opt(direction()), rest).parse(event);
        let (_, (before, name, elements, blanks, after, tail)) = parsed.ok()?;
        let (indices, fields): (Vec<_>, Vec<_>) = elements.into_iter().unzip();
        let gate = bstr::concat(std::iter::once(name).chain(fields.into_iter().flatten()));
        let is_promela = before.is_none() && blanks.is_empty() && (after.is_some() || tail.starts_with(b"="));
        let values = match tail {
            [] | b"()" => Vec::new(),
            _ if after.is_some() => split_outside_brackets(tail, b",!?"),
            [b'=', new @ ..] => vec![new],
            [b'(', inner @ .., b')'] if is_balanced(inner) => split_outside_brackets(inner, b","),
            _ => return None,
        };
        let values = values.into_iter().map(Value::read).collect();
        Some(Self { gate: Value::Symbol(gate.into()), indices, direction: after.or(before), values, is_promela })
    }
}

/// How many brackets and quotes are open after each byte.
fn depths(text: &[u8]) -> impl Iterator<Item = isize> {
    text.iter().scan((0, false), |(depth, quoted), byte| {
        match byte {
            b'"' => *quoted = !*quoted,
            b'(' | b'[' | b'{' if !*quoted => *depth += 1,
            b')' | b']' | b'}' if !*quoted => *depth -= 1,
            _ => {}
        }
        Some(*depth + isize::from(*quoted))
    })
}

/// Whether no bracket closes that has not been opened.
pub(crate) fn is_balanced(text: &[u8]) -> bool {
    depths(text).all(|depth| depth >= 0)
}

/// The actions of the multi-action `a|b`, in one order whichever the event has.
pub(crate) fn sorted_actions(event: &[u8]) -> Vec<&[u8]> {
    let mut actions = Vec::from_iter(split_outside_brackets(event, b"|").into_iter().map(<[u8]>::trim_ascii));
    actions.sort_unstable();
    // `x || y` is no multi-action.
    if actions[0].is_empty() { vec![event] } else { actions }
}

pub(crate) fn split_outside_brackets<'a>(text: &'a [u8], separators: &[u8]) -> Vec<&'a [u8]> {
    let mut depths = depths(text);
    text.split(|byte| depths.next() == Some(0) && separators.contains(byte)).collect()
}
