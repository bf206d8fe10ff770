//! The grammar of a file: declarations, tables, nets, vertices and edges.

use bstr::ByteSlice;
use nom::Parser as _;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till};
use nom::character::complete::{char, u32 as decimal};
use nom::sequence::delimited;
use rustc_hash::FxHashSet;

use super::tokens::{self, Keyword, Lexed, skip_blanks};
use super::{Edge, Exp, Field, File, Net, Sort, Span, Symbol, Tables, Vertex};
use crate::Diagnostic;

const MAX_DECLARATIONS: usize = 10_000;

/// Boxed, to keep the results of the hot parsers small.
pub(super) type Parsed<T> = Result<T, Box<Diagnostic>>;

/// Parses `text`, which messages call `path`.
pub fn parse<'a>(path: &'a str, text: &'a [u8]) -> Result<File<'a>, Diagnostic> {
    let mut parser = Parser::new(path, text)?;
    parser.file().map_err(|error| *error)?;
    Ok(parser.file)
}

/// Parses one expression, and gives it with the file that holds its parts.
pub fn parse_value<'a>(path: &'a str, text: &'a [u8]) -> Result<(File<'a>, Exp), Diagnostic> {
    let mut parser = Parser::new(path, text)?;
    let exp = parser.expression().map_err(|error| *error)?;
    if parser.rest.is_empty() { Ok((parser.file, exp)) } else { Err(*parser.expected("the end of the value")) }
}

/// What a file has declared a name to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Constant,
    Prefix,
    Infix,
    Unary,
}

pub(super) struct Parser<'a> {
    pub file: File<'a>,
    /// Never starts with a blank or a comment.
    pub rest: &'a [u8],
    pub declared: Vec<(&'a [u8], Role)>,
    /// The names met since the start of the current net.
    pub met: FxHashSet<Symbol>,
    /// The items of the lists and sums that are still open.
    pub open_items: Vec<Exp>,
    /// The depth of the deepest part of the expression being read.
    pub deepest: u32,
}

impl<'a> Parser<'a> {
    fn new(path: &'a str, text: &'a [u8]) -> Result<Self, Diagnostic> {
        if u32::try_from(text.len()).is_err() {
            return Err(Diagnostic::new(format!("{path} passes the limit of 4 GiB for an FC2 file")));
        }
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text);
        let (declared, met, open_items, deepest) = Default::default();
        Ok(Self {
            file: File { path, text, ..File::default() },
            rest: skip_blanks(text),
            declared,
            met,
            open_items,
            deepest,
        })
    }

    pub fn at(&self) -> u32 {
        (self.file.text.len() - self.rest.len()) as u32
    }

    /// Takes a token if it is there.
    #[inline]
    pub fn take<T>(&mut self, mut token: impl nom::Parser<&'a [u8], Output = T, Error = ()>) -> Option<T> {
        let (rest, value) = token.parse(self.rest).ok()?;
        self.rest = skip_blanks(rest);
        Some(value)
    }

    pub fn fail(&self, at: u32, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(self.file.error(at, message))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Diagnostic> {
        let word = tokens::word(self.rest).map(|(_, word)| format!("`{}`", word.as_bstr())).ok();
        let found = word.or_else(|| self.rest.chars().next().map(|sign| format!("`{}`", sign.escape_debug())));
        self.fail(self.at(), format!("expected {what}, found {}", found.as_deref().unwrap_or("the end of the file")))
    }

    #[inline]
    pub fn number(&mut self) -> Parsed<u32> {
        self.take(decimal).ok_or_else(|| self.expected(&format!("a number up to {}", u32::MAX)))
    }

    /// Takes the next keyword if `wanted` makes something of it.
    #[inline]
    fn keyword_if<T>(&mut self, wanted: impl Fn(Keyword) -> Option<T>) -> Option<T> {
        self.take(tokens::keyword.map_opt(wanted))
    }

    #[inline]
    fn keyword(&mut self, wanted: Keyword) -> bool {
        self.keyword_if(|found| (found == wanted).then_some(())).is_some()
    }

    /// Fails unless as many items were found as the count at `at` announced.
    fn check_count(&self, at: u32, announced: u32, found: usize, what: &str) -> Parsed<()> {
        if announced as usize == found {
            Ok(())
        } else if found < announced as usize && !self.rest.is_empty() && tokens::keyword(self.rest).is_err() {
            Err(self.expected("a keyword"))
        } else {
            Err(self.fail(at, format!("the number of {what} is given as {announced}, but there are {found}")))
        }
    }

    fn file(&mut self) -> Parsed<()> {
        if self.keyword(Keyword::Version) {
            self.take(tokens::string).ok_or_else(|| self.expected("the version, in quotes"))?;
        }
        if self.keyword(Keyword::Declarations) {
            while self.declaration()? {}
        }
        let at = self.at();
        if !self.keyword(Keyword::Nets) {
            return Err(self.expected("`nets` and the number of nets"));
        }
        let announced = self.number()?;
        (self.file.tables, self.file.label) = self.tables_and_label()?;
        self.file.global_names = self.met.drain().collect();
        let mut numbers = FxHashSet::default();
        while let Some(net) = self.net()? {
            if !numbers.insert(net.number) {
                return Err(self.fail(net.at, format!("there is already a net {}", net.number)));
            }
            self.file.nets.push(net);
        }
        if !self.rest.is_empty() {
            return Err(self.expected("a field, an edge, a vertex or a net"));
        }
        self.check_count(at, announced, self.file.nets.len(), "nets")
    }

    fn declaration(&mut self) -> Parsed<bool> {
        let role = |text: &'static str, role| tag(text).map(move |_| role);
        let roles = (role("constant", Role::Constant), role("prefix", Role::Prefix), role("infix", Role::Infix));
        let Some(role) = self.take(alt(roles).or(role("unary", Role::Unary))) else { return Ok(false) };
        let name = self.take(tokens::operator_name).ok_or_else(|| self.expected("the name to declare"))?;
        let types = delimited(char('('), take_till(|byte| byte == b'(' || byte == b')'), char(')'));
        self.take(types).ok_or_else(|| self.expected("the types of the operands, in parentheses"))?;
        self.take(tag("->")).ok_or_else(|| self.expected("`->`"))?;
        self.take(result_type).ok_or_else(|| self.expected("a type"))?;
        if self.take(tag("priority")).is_some() {
            self.number()?;
        }
        if self.declared.len() == MAX_DECLARATIONS {
            return Err(self.fail(self.at(), format!("the file passes the limit of {MAX_DECLARATIONS} declarations")));
        }
        self.declared.push((name, role));
        if role == Role::Constant {
            self.file.constants.push(name);
        }
        Ok(true)
    }

    fn tables_and_label(&mut self) -> Parsed<(Tables, Vec<Field>)> {
        let (mut tables, mut label) = (Tables::default(), Vec::new());
        loop {
            let at = self.at();
            if let Some(sort) =
                self.keyword_if(|found| if let Keyword::Table(sort) = found { Some(sort) } else { None })
            {
                self.table(at, sort, &mut tables)?;
            } else if let Some(field) = self.field()? {
                label.push(field);
            } else {
                return Ok((tables, label));
            }
        }
    }

    fn table(&mut self, at: u32, sort: Sort, tables: &mut Tables) -> Parsed<()> {
        let (announced, table) = (self.number()?, &mut tables.0[sort as usize]);
        let before = table.len();
        while self.take(char(':')).is_some() {
            let (entry_at, number) = (self.at(), self.number()?);
            if table.insert(number, self.expression()?).is_some() {
                return Err(self.fail(entry_at, format!("this table already has an entry {number}")));
            }
        }
        self.check_count(at, announced, table.len() - before, "entries")
    }

    #[inline]
    fn field(&mut self) -> Parsed<Option<Field>> {
        match self.keyword_if(|found| if let Keyword::Field(sort) = found { Some(sort) } else { None }) {
            Some(sort) => Ok(Some(Field { sort, exp: self.expression()? })),
            None => Ok(None),
        }
    }

    #[inline]
    fn label(&mut self) -> Parsed<Span> {
        let start = self.file.fields.len() as u32;
        while let Some(field) = self.field()? {
            self.file.fields.push(field);
        }
        Ok(Span { start, end: self.file.fields.len() as u32 })
    }

    fn net(&mut self) -> Parsed<Option<Net>> {
        let at = self.at();
        if !self.keyword(Keyword::Net) {
            return Ok(None);
        }
        self.met = FxHashSet::default();
        let number = self.take(decimal).unwrap_or(self.file.nets.len() as u32);
        let (tables, label) = self.tables_and_label()?;
        let vertices = self.vertices()?;
        Ok(Some(Net { at, number, tables, label, vertices, names: self.met.drain().collect() }))
    }

    fn vertices(&mut self) -> Parsed<Vec<Vertex>> {
        let (list_at, mut vertices) = (self.at(), Vec::<Vertex>::new());
        if !self.keyword(Keyword::Vertices) {
            return Ok(vertices);
        }
        let announced = self.number()?;
        while let (at, true) = (self.at(), self.keyword(Keyword::Vertex)) {
            let number = self.take(decimal).unwrap_or(vertices.last().map_or(0, |last| last.number + 1));
            if number >= announced {
                let message =
                    format!("vertex {number} is out of range: the net has {announced} vertices, counted from 0");
                return Err(self.fail(at, message));
            }
            vertices.push(Vertex { at, number, fields: self.label()?, edges: self.edges()? });
        }
        self.check_count(list_at, announced, vertices.len(), "vertices")?;
        vertices.sort_by_key(|vertex| vertex.number);
        match vertices.windows(2).find(|pair| pair[0].number == pair[1].number) {
            Some(pair) => Err(self.fail(pair[1].at, format!("there is already a vertex {}", pair[1].number))),
            None => Ok(vertices),
        }
    }

    fn edges(&mut self) -> Parsed<Span> {
        let (list_at, start) = (self.at(), self.file.edges.len() as u32);
        if !self.keyword(Keyword::Edges) {
            return Ok(Span::default());
        }
        let announced = self.number()?;
        loop {
            let at = self.at();
            if self.keyword(Keyword::Edge) {
                self.take(decimal);
            }
            let fields = self.label()?;
            if self.keyword(Keyword::Arrow) {
                let target = self.expression()?;
                self.file.edges.push(Edge { at, fields, target });
            } else if self.at() == at {
                break;
            } else {
                return Err(self.expected("`->` and the edge's target"));
            }
        }
        let edges = Span { start, end: self.file.edges.len() as u32 };
        self.check_count(list_at, announced, edges.range().len(), "edges")?;
        Ok(edges)
    }
}

/// A type, which the next keyword may follow without a space.
fn result_type(input: &[u8]) -> Lexed<'_, &[u8]> {
    let (_, word) = tokens::word(input)?;
    let starts_keyword = |rest: &[u8]| {
        let keywords = ["constant", "prefix", "infix", "unary", "priority", "nets", "N"];
        let rest = rest.trim_end_with(|sign| sign.is_ascii_digit());
        keywords.iter().any(|keyword| rest == keyword.as_bytes())
    };
    let end = (1..word.len().min(32)).find(|&end| starts_keyword(&word[end..])).unwrap_or(word.len());
    Ok((&input[end..], &word[..end]))
}
