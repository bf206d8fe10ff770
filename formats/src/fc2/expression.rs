//! The grammar of expressions, by precedence climbing.

use bstr::ByteSlice;
use nom::bytes::complete::{tag, take};
use nom::character::complete::char;

use super::parser::{Parsed, Parser, Role};
use super::tokens::{self, is_word_byte, skip_blanks};
use super::{Binary, Exp, Kind, Span, Symbol, Unary};

/// The most levels in an expression's tree. Lists and sums are one level, however long.
const MAX_DEPTH: u32 = 100;

/// The words that need no declaration.
const PREDEFINED: [&[u8]; 2] = [b"tau", b"not"];

/// From loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Pair,
    List,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    On,
    Index,
    Operand,
}

impl Level {
    fn next(self) -> Self {
        use Level::*;
        [List, Or, And, Comparison, Sum, Product, On, Index, Operand, Operand][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Infix {
    Binary(Binary),
    Comma,
    Plus,
    Minus,
    Declared,
}

#[derive(Clone, Copy)]
struct Context {
    /// Inside `when( )`, `<` and `>` compare.
    in_guard: bool,
    depth: u32,
}

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn expression(&mut self) -> Parsed<Exp> {
        self.deepest = 0;
        self.climb(Level::Pair, Context { in_guard: false, depth: 0 })
    }

    #[inline]
    fn climb(&mut self, loosest: Level, context: Context) -> Parsed<Exp> {
        let (at, outer) = (self.at(), std::mem::replace(&mut self.deepest, context.depth));
        let left = match self.rest.first() {
            Some(b'0'..=b'9') => Exp { at, kind: Kind::Int(self.number()?) },
            _ => self.operand(context)?,
        };
        let whole = match self.infix(context) {
            Some((level, ..)) if level >= loosest => self.climb_from(left, loosest, context)?,
            _ => left,
        };
        self.deepest = self.deepest.max(outer);
        Ok(whole)
    }

    fn climb_from(&mut self, mut left: Exp, loosest: Level, context: Context) -> Parsed<Exp> {
        let context = self.deeper(context)?;
        while let Some((level, infix, length)) = self.infix(context).filter(|found| found.0 >= loosest) {
            // All that is on the left sinks by one level.
            self.deepest = self.deeper(Context { depth: self.deepest, ..context })?.depth;
            let kind = match infix {
                Infix::Comma => Kind::List(self.chain(left, level, context)?),
                Infix::Plus | Infix::Minus => Kind::Sum(self.chain(left, level, context)?),
                Infix::Binary(operator) => {
                    self.take(take(length));
                    let right = self.climb(level.next(), context)?;
                    Kind::Binary(operator, self.store(&[left, right]))
                }
                Infix::Declared => {
                    let name = self.name(length);
                    let right = self.climb(level.next(), context)?;
                    let start = self.store(&[left, right]);
                    Kind::Call(
                        name,
                        self.store(&[Exp { at: left.at, kind: Kind::List(Span { start, end: start + 2 }) }]),
                    )
                }
            };
            left = Exp { at: left.at, kind };
        }
        Ok(left)
    }

    /// The items of a list or a sum that starts with `first`.
    fn chain(&mut self, first: Exp, level: Level, context: Context) -> Parsed<Span> {
        let base = self.open_items.len();
        self.open_items.push(first);
        while let Some((_, infix, length)) = self.infix(context).filter(|found| found.0 == level) {
            self.take(take(length));
            let mut item = self.climb(level.next(), context)?;
            if infix == Infix::Minus {
                item.kind = Kind::Unary(Unary::Minus, self.store(&[item]));
            }
            match (self.open_items.last_mut(), item.kind) {
                (Some(Exp { kind: Kind::Idle(count), .. }), Kind::Idle(more)) if infix == Infix::Comma => {
                    *count += more
                }
                _ => self.open_items.push(item),
            }
        }
        let start = self.file.operands.len() as u32;
        self.file.operands.extend(self.open_items.drain(base..));
        Ok(Span { start, end: self.file.operands.len() as u32 })
    }

    /// The operator that comes next, with its level and its length.
    #[inline]
    fn infix(&self, context: Context) -> Option<(Level, Infix, usize)> {
        let binary = |level, operator, length| Some((level, Infix::Binary(operator), length));
        let angle = if context.in_guard { Level::Comparison } else { Level::Pair };
        match self.rest {
            [b',', ..] => Some((Level::List, Infix::Comma, 1)),
            [b'-', b'>', ..] => None,
            [b'-', ..] => Some((Level::Sum, Infix::Minus, 1)),
            [b'+', ..] => Some((Level::Sum, Infix::Plus, 1)),
            [b'<', b'>', ..] => binary(Level::Comparison, Binary::Different, 2),
            [b'<', b'=', ..] => binary(Level::Comparison, Binary::LessOrEqual, 2),
            [b'>', b'=', ..] => binary(Level::Comparison, Binary::GreaterOrEqual, 2),
            [b'<', ..] => binary(angle, Binary::Less, 1),
            [b'>', ..] => binary(angle, Binary::Greater, 1),
            [b'=', ..] => binary(Level::Comparison, Binary::Equal, 1),
            [b'*', ..] => binary(Level::Product, Binary::Times, 1),
            [b'$', ..] => binary(Level::On, Binary::On, 1),
            [b'&', ..] => binary(Level::Index, Binary::Index, 1),
            [b'm', b'o', b'd', ..] => binary(Level::Product, Binary::Mod, 3),
            [b'd', b'i', b'v', ..] => binary(Level::Product, Binary::Div, 3),
            [b'a', b'n', b'd', ..] => binary(Level::And, Binary::And, 3),
            [b'o', b'r', ..] => binary(Level::Or, Binary::Or, 2),
            _ => self.declared_here(Role::Infix).map(|length| (Level::Product, Infix::Declared, length)),
        }
    }

    /// The length of the operator with this role that comes next, if the file has declared one.
    fn declared_here(&self, role: Role) -> Option<usize> {
        let is_here = |name: &[u8]| {
            let is_cut = |rest: &[u8]| is_word_byte(name[0]) && rest.first().is_some_and(u8::is_ascii_alphabetic);
            name.first() == self.rest.first() && self.rest.strip_prefix(name).is_some_and(|rest| !is_cut(rest))
        };
        self.declared.iter().filter(|&&(name, found)| found == role && is_here(name)).map(|(name, _)| name.len()).max()
    }

    fn operand(&mut self, context: Context) -> Parsed<Exp> {
        let at = self.at();
        let kind = match self.rest.first() {
            Some(b'*') => self.sign(Kind::Idle(1)),
            Some(b'_') => self.sign(Kind::Nil),
            Some(b'#') => {
                self.sign(());
                return self.climb(Level::Operand, self.deeper(context)?);
            }
            Some(b'@') => {
                self.sign(());
                Kind::Global(self.number()?)
            }
            Some(b'"') => {
                let text =
                    self.take(tokens::string).ok_or_else(|| self.fail(at, "this string does not end on its line"))?;
                Kind::String(text.len() as u32)
            }
            Some(b'(') => return self.parenthesised(context),
            Some(b'?') => self.unary(Unary::Input, 1, Level::Operand, context)?,
            Some(b'!') => self.unary(Unary::Output, 1, Level::Operand, context)?,
            Some(b'-') if !self.rest.starts_with(b"->") => self.unary(Unary::Minus, 1, Level::Operand, context)?,
            _ => self.named(context)?,
        };
        Ok(Exp { at, kind })
    }

    fn sign<T>(&mut self, meaning: T) -> T {
        self.take(take(1usize));
        meaning
    }

    fn unary(&mut self, operator: Unary, length: usize, level: Level, context: Context) -> Parsed<Kind> {
        self.take(take(length));
        let operand = self.climb(level, self.deeper(context)?)?;
        Ok(Kind::Unary(operator, self.store(&[operand])))
    }

    fn parenthesised(&mut self, context: Context) -> Parsed<Exp> {
        self.take(char('('));
        let inner = self.climb(Level::Pair, self.deeper(context)?)?;
        self.take(char(')')).map(|_| inner).ok_or_else(|| self.expected("`)`"))
    }

    fn named(&mut self, context: Context) -> Parsed<Kind> {
        if let Some(length) = self.declared_here(Role::Unary) {
            let name = self.name(length);
            let operand = self.climb(Level::Operand, self.deeper(context)?)?;
            return Ok(Kind::Call(name, self.store(&[operand])));
        }
        let word = self.word().ok_or_else(|| self.expected("an expression"))?;
        match word {
            b"tau" => {
                self.take(tag("tau"));
                Ok(Kind::Tau)
            }
            b"not" => self.unary(Unary::Not, word.len(), Level::Comparison, context),
            _ => {
                let name = self.name(word.len());
                if !self.rest.starts_with(b"(") {
                    self.met.insert(name);
                    return Ok(Kind::Name(name));
                }
                let arguments =
                    self.parenthesised(Context { in_guard: context.in_guard || word == b"when", ..context })?;
                Ok(Kind::Call(name, self.store(&[arguments])))
            }
        }
    }

    /// The name that comes next. In `taur1` or `kr0`, a known name is followed by other tokens.
    fn word(&self) -> Option<&'a [u8]> {
        // A compact file may have no blank for megabytes, so no more is looked at than a name can take.
        let (_, word) = tokens::word(&self.rest[..self.rest.len().min(256)]).ok()?;
        let known = || PREDEFINED.into_iter().chain(self.declared.iter().map(|declared| declared.0));
        if known().any(|name| name == word) {
            return Some(word);
        }
        let is_defined_or_called = matches!(skip_blanks(&self.rest[word.len()..]), [b'=' | b'(', ..]);
        let splits = |name: &&[u8]| {
            let tail = word.strip_prefix(*name);
            tail.is_some_and(|tail| self.is_tokens(tail) && (!is_defined_or_called || self.ends_in_declared(tail)))
        };
        Some(&word[..known().filter(splits).map(<[u8]>::len).max().unwrap_or(word.len())])
    }

    fn ends_in_declared(&self, text: &[u8]) -> bool {
        self.declared.iter().any(|(name, _)| text.len() > name.len() && text.ends_with(name))
    }

    /// Whether `text` starts as the tokens after an operand do, and not as the rest of a longer name.
    fn is_tokens(&self, text: &[u8]) -> bool {
        let after_operator = ["mod", "div", "and", "or"].iter().find_map(|word| text.strip_prefix(word.as_bytes()));
        let Some(rest) = after_operator.or_else(|| tokens::keyword(text).ok().map(|(rest, _)| rest)) else {
            return false;
        };
        let mut known = PREDEFINED.into_iter().chain(self.declared.iter().map(|declared| declared.0));
        rest.first().is_none_or(|&next| !next.is_ascii_alphabetic())
            || known.any(|name| rest.starts_with(name))
            || self.is_tokens(rest)
    }

    fn name(&mut self, length: usize) -> Symbol {
        let text = self.take(take(length)).and_then(|text| text.to_str().ok()).expect("a name is ASCII");
        Symbol(self.file.names.insert_full(text).0 as u32)
    }

    fn store(&mut self, operands: &[Exp]) -> u32 {
        self.file.operands.extend_from_slice(operands);
        (self.file.operands.len() - operands.len()) as u32
    }

    fn deeper(&self, context: Context) -> Parsed<Context> {
        if context.depth >= MAX_DEPTH {
            return Err(self.fail(self.at(), format!("this expression passes the limit of {MAX_DEPTH} levels")));
        }
        Ok(Context { depth: context.depth + 1, ..context })
    }
}
