//! The syntax tree of an FC2 file. Files can be huge, so it lives in flat arrays and borrows its strings.

use std::borrow::Cow;
use std::ops::Range;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Diagnostic;

/// A name's place in [`File::name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(pub u32);

/// A run of items in one of the file's arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// `?`
    Input,
    /// `!`
    Output,
    Minus,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// `<`, which also puts a result before a vector, and a name before components.
    Less,
    /// `>`, which also makes a string point at a net or a vertex.
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    Different,
    Or,
    And,
    Times,
    Div,
    Mod,
    /// `$`
    On,
    /// `&`
    Index,
}

/// Operands are numbers for [`File::operand`] and [`File::pair`], or spans for [`File::list`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int(u32),
    /// `@3`
    Global(u32),
    /// A string, by the length of what is between its quotes. See [`File::string`].
    String(u32),
    Name(Symbol),
    Tau,
    /// `_`
    Nil,
    /// This many `*` in a row.
    Idle(u32),
    Unary(Unary, u32),
    Binary(Binary, u32),
    /// `a + b - c`, where `- c` is a [`Unary::Minus`].
    Sum(Span),
    /// `a, b, c`
    List(Span),
    /// A prefix operator, or one that the file declares, with its one operand or a list of them.
    Call(Symbol, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exp {
    /// The offset of its first byte.
    pub at: u32,
    pub kind: Kind,
}

/// The four kinds of field, each with its own tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Struct,
    Behav,
    Logic,
    Hook,
}

impl Sort {
    pub fn keyword(self) -> &'static str {
        ["struct", "behav", "logic", "hook"][self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub sort: Sort,
    pub exp: Exp,
}

#[derive(Clone, Debug, Default)]
pub struct Tables(pub(super) [FxHashMap<u32, Exp>; 4]);

impl Tables {
    pub fn of(&self, sort: Sort) -> &FxHashMap<u32, Exp> {
        &self.0[sort as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub at: u32,
    pub fields: Span,
    pub target: Exp,
}

#[derive(Clone, Copy, Debug)]
pub struct Vertex {
    pub at: u32,
    pub number: u32,
    pub fields: Span,
    pub edges: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Net {
    pub at: u32,
    pub number: u32,
    pub tables: Tables,
    pub label: Vec<Field>,
    /// By number, with none missing.
    pub vertices: Vec<Vertex>,
    /// The names that occur in it, each once.
    pub names: Vec<Symbol>,
}

#[derive(Debug, Default)]
pub struct File<'a> {
    /// What messages call it.
    pub path: &'a str,
    pub text: &'a [u8],
    pub tables: Tables,
    pub label: Vec<Field>,
    /// In the file's order. Their numbers are distinct.
    pub nets: Vec<Net>,
    /// The names that occur in the global tables and the file's label.
    pub global_names: Vec<Symbol>,
    /// The names declared as `constant`.
    pub constants: Vec<&'a [u8]>,
    pub(super) names: IndexSet<&'a str, FxBuildHasher>,
    pub(super) operands: Vec<Exp>,
    pub(super) fields: Vec<Field>,
    pub(super) edges: Vec<Edge>,
}

impl<'a> File<'a> {
    pub fn name(&self, symbol: Symbol) -> &'a str {
        self.names[symbol.0 as usize]
    }

    pub fn operand(&self, operand: u32) -> Exp {
        self.operands[operand as usize]
    }

    pub fn pair(&self, operands: u32) -> (Exp, Exp) {
        (self.operand(operands), self.operand(operands + 1))
    }

    pub fn list(&self, span: Span) -> &[Exp] {
        &self.operands[span.range()]
    }

    /// The items of a list, or else the expression alone.
    pub fn items<'e>(&'e self, exp: &'e Exp) -> &'e [Exp] {
        match exp.kind {
            Kind::List(span) => self.list(span),
            _ => std::slice::from_ref(exp),
        }
    }

    /// The two sides of `exp`, if it applies `operator`.
    pub fn binary(&self, exp: Exp, operator: Binary) -> Option<(Exp, Exp)> {
        match exp.kind {
            Kind::Binary(found, operands) if found == operator => Some(self.pair(operands)),
            _ => None,
        }
    }

    /// The name and the arguments of `exp`, if it is a call.
    pub fn call(&self, exp: Exp) -> Option<(&'a str, &[Exp])> {
        let Kind::Call(name, operand) = exp.kind else { return None };
        Some((self.name(name), self.items(&self.operands[operand as usize])))
    }

    /// The name that `exp` is, if it is one.
    pub fn as_name(&self, exp: Exp) -> Option<&'a str> {
        if let Kind::Name(symbol) = exp.kind { Some(self.name(symbol)) } else { None }
    }

    /// The direct subexpressions of `exp`.
    pub fn children(&self, exp: Exp) -> &[Exp] {
        match exp.kind {
            Kind::Unary(_, at) | Kind::Call(_, at) => &self.operands[at as usize..][..1],
            Kind::Binary(_, at) => &self.operands[at as usize..][..2],
            Kind::Sum(span) | Kind::List(span) => self.list(span),
            _ => &[],
        }
    }

    /// The content of `exp` without its escapes, if it is a string.
    pub fn string(&self, exp: Exp) -> Option<Cow<'a, [u8]>> {
        let Kind::String(length) = exp.kind else { return None };
        let raw = &self.text[exp.at as usize + 1..][..length as usize];
        if !raw.contains(&b'\\') {
            return Some(raw.into());
        }
        let (mut bytes, mut text) = (raw.iter().copied().peekable(), Vec::new());
        while let Some(byte) = bytes.next() {
            text.push(bytes.next_if(|next| byte == b'\\' && b"\\\"".contains(next)).unwrap_or(byte));
        }
        Some(text.into())
    }

    pub fn fields(&self, span: Span) -> &[Field] {
        &self.fields[span.range()]
    }

    pub fn edges(&self, vertex: &Vertex) -> &[Edge] {
        &self.edges[vertex.edges.range()]
    }

    /// A message about the word at the offset `at`.
    pub fn error(&self, at: u32, message: impl Into<String>) -> Diagnostic {
        let word = self.text[at as usize..].iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        Diagnostic::at(self.path, self.text, at as usize..at as usize + word.count().max(1), message)
    }
}
