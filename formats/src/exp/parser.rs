//! EXP's grammar, and the inclusion of one file in another.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::tokens::{Kind, Token, reversed_tokens};
use super::{Behaviour, Branch, Interface, Matching, Node, Place, Rule, Script, Source, Word};
use crate::Diagnostic;

/// The most operators, parentheses and files around one leaf.
const MAX_DEPTH: usize = 10_000;
/// The most tokens that inclusion may copy.
const MAX_COPIED_TOKENS: usize = 1 << 22;

type Parsed<T> = Result<T, Diagnostic>;

/// How the parser gets at other files.
pub trait Includes {
    /// The one path of the file that `name` in `from` stands for, if that is an EXP file.
    fn locate(&self, from: &Source, name: &[u8]) -> Parsed<Option<PathBuf>>;

    fn read(&self, from: &Source, name: &[u8]) -> Parsed<Source>;
}

/// Parses `main` and the EXP files that it names. It recurses once for each level of nesting.
pub fn parse(main: Source, includes: &dyn Includes) -> Parsed<Script> {
    let (script, tokens, files) = Default::default();
    let mut parser = Parser { script, includes, tokens, files, depth: 0, copied: 0, is_open: false };
    let own = includes.locate(&main, main.path.file_name().unwrap_or_default().as_encoded_bytes()).ok().flatten();
    parser.files.extend(own.map(|path| (path, None)));
    parser.file(main)?;
    Ok(parser.script)
}

#[derive(Clone, Copy)]
struct Included {
    source: usize,
    node: usize,
    /// Whether an operator after its text, or a `par` around it, could take it apart.
    is_open: bool,
}

struct Parser<'a> {
    script: Script,
    includes: &'a dyn Includes,
    /// The next is last.
    tokens: Vec<Token>,
    /// `None` while the file is being parsed.
    files: FxHashMap<PathBuf, Option<Included>>,
    depth: usize,
    copied: usize,
    /// Whether the behaviour just parsed has an infix operator outside all brackets, or a `hide` without an end.
    is_open: bool,
}

impl Parser<'_> {
    fn peek(&self) -> Token {
        self.tokens[self.tokens.len() - 1]
    }

    fn ahead(&self) -> impl Iterator<Item = Token> + Clone {
        self.tokens.iter().rev().copied()
    }

    fn text(&self, Place { source, start, end, .. }: Place) -> &[u8] {
        self.script.sources[source as usize].text.get(start..end).unwrap_or_default()
    }

    fn take(&mut self, text: &'static str) -> bool {
        self.tokens.pop_if(|token| token.kind == Kind::Fixed(text)).is_some()
    }

    fn expect(&mut self, text: &'static str) -> Parsed<()> {
        if self.take(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let Token { kind, place } = self.peek();
        let found = if kind == Kind::End {
            "the end of the file".to_owned()
        } else {
            format!("`{}`", self.text(place).as_bstr())
        };
        self.script.error(place, format!("expected {what}, found {found}"))
    }

    fn word(&mut self, what: &str) -> Parsed<Word> {
        let Token { kind, place } = self.tokens.pop_if(|token| token.is_word()).ok_or_else(|| self.expected(what))?;
        let (text, is_quoted) = (self.text(place), kind == Kind::Quoted);
        Ok(Word { place, raw: if is_quoted { &text[1..text.len() - 1] } else { text }.into(), is_quoted })
    }

    fn label(&mut self) -> Parsed<Word> {
        self.word("a gate or a label (a keyword goes in quotes)")
    }

    /// Items with commas between them, and then `end`.
    fn list<T>(&mut self, end: &'static str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            if !items.is_empty() && !self.take(",") {
                return Err(self.expected(&format!("`,` or `{end}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn add(&mut self, place: Place, behaviour: Behaviour) -> usize {
        self.script.nodes.push(Node { place, behaviour });
        self.script.nodes.len() - 1
    }

    fn file(&mut self, mut source: Source) -> Parsed<Included> {
        if source.text.starts_with(b"\xef\xbb\xbf") {
            source.text.drain(..3);
        }
        self.script.sources.push(source);
        let source = self.script.sources.len() - 1;
        let outer = std::mem::replace(&mut self.tokens, reversed_tokens(&self.script, source)?);
        let (place, operand) = (self.peek().place, self.behaviour(false)?);
        if self.peek().kind != Kind::End {
            return Err(self.expected("a parallel operator or the end of the file"));
        }
        self.tokens = outer;
        Ok(Included { source, node: self.add(place, Behaviour::Included { source, operand }), is_open: self.is_open })
    }

    /// In a branch of `par`, `||` ends the behaviour.
    fn behaviour(&mut self, in_branch: bool) -> Parsed<usize> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(self
                .script
                .error(self.peek().place, format!("the nesting passes the limit of {MAX_DEPTH} levels")));
        }
        let (mut operands, mut operators) = (vec![self.operand(in_branch)?], Vec::new());
        while let (place, Some(interface)) = (self.peek().place, self.infix(in_branch)?) {
            operators.push((place, interface));
            operands.push(self.operand(in_branch)?);
        }
        self.is_open |= !operators.is_empty();
        // They group to the right. One operator is associative, so a run of it makes one level.
        while let Some((mut place, interface)) = operators.pop() {
            while let Some((earlier, _)) = operators.pop_if(|(_, earlier)| is_same(earlier, &interface)) {
                place = earlier;
            }
            let branches =
                operands.drain(operators.len()..).map(|node| Branch { interface: Vec::new(), node }).collect();
            operands.push(self.add(place, Behaviour::Parallel { matching: Matching::Gate, interface, branches }));
        }
        self.depth -= 1;
        Ok(operands[0])
    }

    fn infix(&mut self, in_branch: bool) -> Parsed<Option<Interface>> {
        Ok(if self.take("|||") {
            Some(Interface::Listed(Vec::new()))
        } else if self.take("|[") {
            Some(Interface::Listed(self.list("]|", |parser| Ok((parser.label()?, None)))?))
        } else {
            (!in_branch && self.take("||")).then_some(Interface::All)
        })
    }

    fn operand(&mut self, in_branch: bool) -> Parsed<usize> {
        loop {
            let (place, mode) = (self.peek().place, self.mode());
            let Kind::Fixed(keyword @ ("(" | "par" | "hide" | "cut" | "rename")) = self.peek().kind else {
                match self.leaf(in_branch)? {
                    Some(node) => return Ok(node),
                    None => continue,
                }
            };
            self.take(keyword);
            if keyword == "(" {
                let inner = self.behaviour(false)?;
                self.is_open = false;
                return self.expect(")").map(|()| inner);
            }
            let matching = match (mode.as_ref().map_or(&b"gate"[..], |mode| &mode.raw), keyword) {
                (b"gate", _) => Matching::Gate,
                (b"label", "par") | (b"total", "hide" | "cut" | "rename") => Matching::Total,
                (b"partial", "hide" | "cut") | (b"single", "rename") => Matching::Partial,
                (b"multiple", "rename") => Matching::Multiple,
                (mode, _) => {
                    return Err(self.script.error(place, format!("`{keyword}` has no mode `{}`", mode.as_bstr())));
                }
            };
            let behaviour = match keyword {
                "par" => self.parallel(matching)?,
                "rename" => {
                    let rules = self.list("in", |parser| {
                        Ok((parser.label()?, parser.expect("->").and_then(|()| parser.label())?))
                    })?;
                    Behaviour::Rename { matching, rules, operand: self.behaviour(false)? }
                }
                _ => {
                    let all_but = self.take("all");
                    if all_but {
                        self.expect("but")?;
                    }
                    let patterns = self.list("in", Self::label)?;
                    Behaviour::Hide {
                        cuts: keyword == "cut",
                        matching,
                        all_but,
                        patterns,
                        operand: self.behaviour(false)?,
                    }
                }
            };
            let has_end = self.ahead().take(2).map(|token| token.kind).eq([Kind::Fixed("end"), Kind::Fixed(keyword)]);
            if has_end {
                self.tokens.truncate(self.tokens.len() - 2);
            } else if keyword != "hide" {
                return Err(self.expected(&format!("`end {keyword}`")));
            }
            self.is_open = !has_end;
            return Ok(self.add(place, behaviour));
        }
    }

    /// The word before an operator's keyword.
    fn mode(&mut self) -> Option<Word> {
        let next = self.ahead().nth(1)?.kind;
        let is_mode = self.peek().kind == Kind::Bare && matches!(next, Kind::Fixed("par" | "hide" | "cut" | "rename"));
        if is_mode { self.word("a mode").ok() } else { None }
    }

    /// Gives `None` if it has put the tokens of an included file in the place of its name.
    fn leaf(&mut self, in_branch: bool) -> Parsed<Option<usize>> {
        let word = self.word("a file name, `par`, `hide`, `cut`, `rename` or `(`")?;
        if !word.is_quoted && self.peek().is_word() {
            let error = self.script.error(word.place, format!("`{}` is not an operator that can be read", word.raw));
            return Err(error.with_help("there are par, hide, cut, rename, ||, ||| and |[ ]|"));
        }
        self.is_open = false;
        let Some(file) = self.included(&word)? else { return Ok(Some(self.add(word.place, Behaviour::Leaf(word)))) };
        // Inclusion is textual. Where that cannot matter, every use shares one tree.
        if !(file.is_open && (in_branch || matches!(self.peek().kind, Kind::Fixed("||" | "|||" | "|[")))) {
            self.is_open = file.is_open;
            return Ok(Some(file.node));
        }
        let tokens = reversed_tokens(&self.script, file.source)?;
        self.copied += tokens.len();
        if self.copied > MAX_COPIED_TOKENS {
            let error =
                self.script.error(word.place, format!("inclusion passes the limit of {MAX_COPIED_TOKENS} tokens"));
            return Err(error.with_help("a file whose name is in parentheses is shared, and not copied"));
        }
        self.tokens.extend(&tokens[1..]);
        Ok(None)
    }

    fn included(&mut self, word: &Word) -> Parsed<Option<Included>> {
        let (from, name) = (&self.script.sources[word.place.source as usize], word.text());
        let here = |error: Diagnostic| self.script.error(word.place, error.message);
        let Some(path) = self.includes.locate(from, &name).map_err(here)? else { return Ok(None) };
        match self.files.get::<Path>(&path) {
            Some(None) => Err(self.script.error(word.place, format!("{name} includes itself"))),
            Some(&known) => Ok(known),
            None => {
                let source = self.includes.read(from, &name).map_err(here)?;
                self.files.insert(path.clone(), None);
                let file = Some(self.file(source)?);
                self.files.insert(path, file);
                Ok(file)
            }
        }
    }

    fn parallel(&mut self, matching: Matching) -> Parsed<Behaviour> {
        let is_in_header =
            |token: &Token| token.is_word() || matches!(token.kind, Kind::Fixed("_" | "*" | "," | "->" | "#"));
        let has_header =
            self.ahead().find(|token| !is_in_header(token)).is_some_and(|token| token.kind == Kind::Fixed("in"));
        let has_arrow = self.ahead().take_while(is_in_header).any(|token| token.kind == Kind::Fixed("->"));
        let interface = if self.take("using") || has_header && has_arrow {
            Interface::Vectors(self.list("in", Self::rule)?)
        } else if self.take("all") {
            self.expect("in").map(|()| Interface::All)?
        } else {
            Interface::Listed(if has_header { self.list("in", Self::shared_label)? } else { Vec::new() })
        };
        let mut branches = Vec::new();
        while branches.is_empty() || self.take("||") {
            let has_own = self.ahead().nth(1).is_some_and(|token| matches!(token.kind, Kind::Fixed("," | "->")));
            if has_own && matches!(interface, Interface::Vectors(_)) {
                return Err(self.script.error(self.peek().place, "with vectors, a branch has no list of its own"));
            }
            let interface = if has_own { self.list("->", Self::label)? } else { Vec::new() };
            branches.push(Branch { interface, node: self.behaviour(true)? });
        }
        Ok(Behaviour::Parallel { matching, interface, branches })
    }

    /// `L` or `L#n`.
    fn shared_label(&mut self) -> Parsed<(Word, Option<usize>)> {
        let label = self.label()?;
        if !self.take("#") {
            return Ok((label, None));
        }
        let count = self.text(self.peek().place).to_str().ok().and_then(|digits| digits.parse().ok());
        let count = count.ok_or_else(|| self.expected("a number"))?;
        self.tokens.pop();
        Ok((label, Some(count)))
    }

    fn rule(&mut self) -> Parsed<Rule> {
        let (place, mut length, mut slots) = (self.peek().place, 0, Vec::new());
        while length == 0 || self.take("*") {
            if !self.take("_") {
                slots.push((length as u32, self.label()?));
            }
            length += 1;
        }
        self.expect("->")?;
        Ok(Rule { place, length, slots, result: self.label()? })
    }
}

fn is_same(left: &Interface, right: &Interface) -> bool {
    match (left, right) {
        (Interface::All, Interface::All) => true,
        (Interface::Listed(left), Interface::Listed(right)) => {
            left.iter().map(|gate| &gate.0.raw).eq(right.iter().map(|gate| &gate.0.raw))
        }
        _ => false,
    }
}
