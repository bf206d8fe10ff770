//! The syntax tree of an EXP file and of those that it includes.

use std::path::PathBuf;

use bstr::BString;

use crate::Diagnostic;

#[derive(Clone, Debug)]
pub struct Source {
    /// What messages call it.
    pub name: String,
    pub path: PathBuf,
    pub text: Vec<u8>,
}

/// Some bytes of one of [`Script::sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub source: u32,
    pub line: u32,
    pub start: usize,
    pub end: usize,
}

/// A gate, a label, a pattern or the name of a file.
#[derive(Clone, Debug)]
pub struct Word {
    pub place: Place,
    /// With its escapes, but without its quotes.
    pub raw: BString,
    pub is_quoted: bool,
}

impl Word {
    /// As a name, in which `\"` and `\\` are the escapes.
    pub fn text(&self) -> BString {
        self.unescape(b"\\")
    }

    /// As a regexp or a replacement, where `\\` has a meaning of its own.
    pub fn pattern(&self) -> BString {
        self.unescape(b"\\\\")
    }

    fn unescape(&self, backslash: &[u8]) -> BString {
        let (mut rest, mut text) = (&self.raw[..], BString::default());
        loop {
            let (part, after) = match rest {
                [] => return text,
                [b'\\', b'"', after @ ..] => (&b"\""[..], after),
                [b'\\', b'\\', after @ ..] => (backslash, after),
                _ => rest.split_at(1),
            };
            text.extend_from_slice(part);
            rest = after;
        }
    }
}

/// Which part of a label an operator looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matching {
    Gate,
    /// `total`, and `label` before `par`.
    Total,
    /// `partial`, and `single` before `rename`: the first part that matches.
    Partial,
    /// Every part that matches.
    Multiple,
}

/// `a * _ * b -> c`
#[derive(Clone, Debug)]
pub struct Rule {
    pub place: Place,
    pub length: usize,
    /// The slots that are not `_`, by position.
    pub slots: Vec<(u32, Word)>,
    pub result: Word,
}

/// What all the branches of a parallel composition synchronise on.
#[derive(Clone, Debug)]
pub enum Interface {
    All,
    /// Each with the number after its `#`.
    Listed(Vec<(Word, Option<usize>)>),
    Vectors(Vec<Rule>),
}

#[derive(Clone, Debug)]
pub struct Branch {
    /// What stands before its `->`.
    pub interface: Vec<Word>,
    pub node: usize,
}

/// Operands are places in [`Script::nodes`]. The infix operators are forms of `Parallel`.
#[derive(Clone, Debug)]
pub enum Behaviour {
    /// A file that is not EXP.
    Leaf(Word),
    /// An EXP file, by its place in [`Script::sources`].
    Included {
        source: usize,
        operand: usize,
    },
    Parallel {
        matching: Matching,
        interface: Interface,
        branches: Vec<Branch>,
    },
    /// `hide`, or with `cuts` set, `cut`.
    Hide {
        cuts: bool,
        matching: Matching,
        all_but: bool,
        patterns: Vec<Word>,
        operand: usize,
    },
    Rename {
        matching: Matching,
        rules: Vec<(Word, Word)>,
        operand: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Node {
    pub place: Place,
    pub behaviour: Behaviour,
}

impl Node {
    pub fn operands(&self) -> Vec<usize> {
        match self.behaviour {
            Behaviour::Leaf(_) => Vec::new(),
            Behaviour::Parallel { ref branches, .. } => branches.iter().map(|branch| branch.node).collect(),
            Behaviour::Included { operand, .. }
            | Behaviour::Hide { operand, .. }
            | Behaviour::Rename { operand, .. } => vec![operand],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub sources: Vec<Source>,
    /// Each after its operands, which several may share. The last is the whole.
    pub nodes: Vec<Node>,
}

impl Script {
    pub fn error(&self, place: Place, message: impl Into<String>) -> Diagnostic {
        let source = &self.sources[place.source as usize];
        Diagnostic::at(&source.name, &source.text, place.start..place.end, message)
    }
}
