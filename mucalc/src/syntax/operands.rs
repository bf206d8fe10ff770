//! Prefix operators, modalities, names, literals and action patterns.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::opt;
use nom::multi::{many0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};

use super::Syntax::{Mcf, Mcl};
use super::input::{Parsed, Tokens, expect, fail, of_kind, required, symbol};
use super::operators::Level::{Regular, State};
use super::operators::{Binding, Grammar, Level};
use super::token::{Kind, Token};
use super::tree::{Declaration, Form, Node};
use crate::Player;
use crate::action::{Offer, Pattern};
use crate::alphabet::Direction;
use crate::data::{Operator, Value};
use crate::posix::Regexp;

pub(super) const OTHER_SYNTAX: &str = "this looks like mCRL2's syntax: use a .mcf file, or `--syntax mcf`";
const NO_TIME: &str = "timed formulas are not supported";

impl<'a> Grammar<'a> {
    pub fn operand(&self, start: Tokens<'a>, level: Level) -> Parsed<'a, Node> {
        let (token, input) = (start.next(), start.skip(1));
        let prefixed = self.tighter_than(level, Binding::Prefix);
        let (rest, form) = match (self.syntax, level, token.text()) {
            _ if token.kind == Kind::End => return fail(token.unexpected(wanted(level))),
            (_, _, b"(") => {
                let (rest, node) = terminated(self.whole(level), expect(")")).parse(input)?;
                // A message about a name points at it, even if a macro supplies the parentheses.
                let span = if matches!(node.form, Form::Name(..)) { node.span } else { start.span_to(rest) };
                return Ok((rest, Node { span, parenthesised: true, ..node }));
            }
            (_, _, b"true" | b"false") => (input, Form::Value(Value::Bool(token.is("true")))),
            (_, Regular, b"tau") => (input, Form::Tau),
            (_, Regular, b"nil") => (input, Form::Nil),
            (Mcl, _, b"not") | (Mcf, _, b"!") => prefixed.map(|operand| Form::Not(operand.into())).parse(input)?,
            (_, State, b"<") => self.modality(input, Player::Verifier)?,
            (_, State, b"[") => self.modality(input, Player::Refuter)?,
            (Mcl, State, b"@") => {
                let (rest, regular) = delimited(expect("("), self.whole(Regular), expect(")")).parse(input)?;
                (rest, Form::Looping(Player::Verifier, regular.into()))
            }
            (_, State, b"nu") => self.fixpoint(input, Player::Verifier)?,
            (_, State, b"mu") => self.fixpoint(input, Player::Refuter)?,
            (_, State, b"exists") | (Mcf, _, b"exists") => self.quantifier(input, Player::Verifier, level)?,
            (_, State, b"forall") | (Mcf, _, b"forall") => self.quantifier(input, Player::Refuter, level)?,
            (Mcf, _, b"val") => {
                let (rest, condition) = delimited(expect("("), self.whole(State), expect(")")).parse(input)?;
                (rest, Form::Condition(condition.into()))
            }
            (_, State, b"-") => {
                let (rest, operand) = self.tighter_than(State, Binding::Sign)(input)?;
                let zero = Node::new(Form::Value(Value::Number(0)), start.span_to(input));
                (rest, Form::Binary(Operator::Subtract, Box::new([zero, operand])))
            }
            (Mcl, Regular, b"{") => terminated(|input| self.pattern(input), expect("}")).parse(input)?,
            (Mcl, _, b"!") => return fail(token.unexpected(wanted(level)).with_help(OTHER_SYNTAX)),
            (Mcl, _, b"%") => return fail(token.unexpected(wanted(level)).with_help(OTHER_SYNTAX)),
            (Mcl, _, b"and" | b"or" | b"implies" | b"equ" | b"xor") => return fail(token.unexpected(wanted(level))),
            (Mcf, State, b"delay" | b"yaled") => return fail(token.message(NO_TIME)),
            (Mcl, State, b"let" | b"if" | b"case")
            | (Mcf, State, b"if" | b"sort" | b"form" | b"sup" | b"inf" | b"sum") => {
                return fail(token.message(format!("`{}` is not supported in a formula", token.name())));
            }
            (Mcl, Regular, b"let" | b"if" | b"case" | b"while" | b"repeat" | b"for" | b"loop") => {
                let message = token.message(format!("`{}` is not supported in a regular formula", token.name()));
                return fail(message.with_help("an action of this name is written in quotes"));
            }
            _ => match token.kind {
                Kind::Name if self.syntax == Mcf && level == Regular => self.multi_action(start)?,
                Kind::Name => self.call(start).map(|(rest, node)| (rest, node.form))?,
                Kind::Number if level == State => match token.name().parse() {
                    Ok(number) => (input, Form::Value(Value::Number(number))),
                    Err(_) => return fail(token.message("this number does not fit in 64 bits")),
                },
                Kind::String | Kind::Regexp => literal(start)?,
                _ => return fail(token.unexpected(wanted(level))),
            },
        };
        if self.syntax == Mcf && rest.next().is("@") {
            return fail(rest.next().message(NO_TIME));
        }
        Ok((rest, Node::new(form, start.span_to(rest))))
    }

    fn modality(&self, input: Tokens<'a>, player: Player) -> Parsed<'a, Form> {
        let (close, looping) = if player == Player::Verifier { (">", "@") } else { ("]", "-|") };
        let (input, regular) = self.whole(Regular)(input)?;
        if self.syntax == Mcl && (input.next().is("&&") || input.next().is("||")) {
            return fail(input.next().unexpected("`and` or `or`").with_help(OTHER_SYNTAX));
        }
        let (input, _) = expect(close)(input)?;
        if self.syntax == Mcl && input.next().is(looping) && !input.skip(1).next().is("(") {
            return Ok((input.skip(1), Form::Looping(player, regular.into())));
        }
        let (rest, body) = self.tighter_than(State, Binding::Prefix)(input)?;
        Ok((rest, Form::Modality(player, Box::new([regular, body]))))
    }

    fn call(&self, start: Tokens<'a>) -> Parsed<'a, Node> {
        let arguments = delimited(symbol("("), separated_list1(symbol(","), self.whole(State)), expect(")"));
        let (rest, name) = required("a name", of_kind(Kind::Name))(start)?;
        if self.syntax == Mcl
            && let Some(library) = super::library_of(&name.name()).filter(|_| rest.next().is("("))
        {
            let help = format!("add `library {library} end_library` before the formula");
            return fail(name.message(format!("the macro `{}` is not defined", name.name())).with_help(help));
        }
        let (rest, arguments) = opt(arguments).parse(rest)?;
        Ok((rest, Node::new(Form::Name(name.name(), arguments.unwrap_or_default()), start.span_to(rest))))
    }

    fn multi_action(&self, input: Tokens<'a>) -> Parsed<'a, Form> {
        separated_list1(symbol("|"), |input| self.call(input)).map(Form::MultiAction).parse(input)
    }

    /// What stands between the braces.
    fn pattern(&self, start: Tokens<'a>) -> Parsed<'a, Form> {
        // `send` and `receive` are gates too, unless a gate follows.
        let second = start.skip(1).next();
        let gate_follows =
            second.kind == Kind::String || (second.kind == Kind::Name && !second.is("where") && !second.is("any"));
        let direction = match start.next().text() {
            b"send" if gate_follows => Some(Direction::Send),
            b"receive" if gate_follows => Some(Direction::Receive),
            _ => None,
        };
        let input = start.skip(direction.is_some().into());
        let offer = |input| self.offer(input);
        let indices = || many0(delimited(symbol("["), alt((offer, self.sum().map(Offer::Equal))), expect("]")));
        let (rest, (gate, indices)) = match input.next() {
            name if name.kind == Kind::Name || name.kind == Kind::String => {
                let mut gate = if name.kind == Kind::Name { name.text().to_vec() } else { content(name) };
                let field = preceded(symbol("."), required("the name of a field", of_kind(Kind::Name)));
                let (rest, (mut all, fields)) = (indices(), many0((field, indices()))).parse(input.skip(1))?;
                for (field, more) in fields {
                    gate.extend([b".", field.text()].concat());
                    all.extend(more);
                }
                (rest, (Offer::Equal(Node::new(Form::Value(Value::Symbol(gate.into())), input.span_to(rest))), all))
            }
            dots if dots.is("...") => (input, (Offer::Any, Vec::new())),
            _ => (required("a gate", offer), indices()).parse(input)?,
        };
        let more = opt(preceded(symbol("..."), many0(offer)));
        let condition = opt(preceded(symbol("where"), self.whole(State)));
        let (rest, (mut offers, more, condition)) = (many0(offer), more, condition).parse(rest)?;
        let ellipsis = more.is_some().then_some(offers.len());
        offers.extend(more.into_iter().flatten());
        Ok((rest, Form::Pattern(Box::new((Pattern { direction, gate, indices, offers, ellipsis }, condition)))))
    }

    fn offer(&self, input: Tokens<'a>) -> Parsed<'a, Offer<Node, Declaration>> {
        let capture = |start: Tokens<'a>| {
            let (input, name) = required("a variable or `any`", of_kind(Kind::Name))(start)?;
            let (rest, (of, sort)) = self.typed(input)?;
            Ok((rest, Offer::Capture(Declaration { name: name.name(), of, sort, span: start.span_to(rest) })))
        };
        let any = || symbol("any").map(|_| Offer::Any);
        alt((preceded(symbol("!"), self.sum()).map(Offer::Equal), preceded(symbol("?"), alt((any(), capture))), any()))
            .parse(input)
    }
}

fn wanted(level: Level) -> &'static str {
    match level {
        State => "a formula",
        Regular => "an action",
    }
}

/// Strings and regexps, joined by `#`.
fn literal(input: Tokens<'_>) -> Parsed<'_, Form> {
    let piece = required("a string or a regexp", alt((of_kind(Kind::String), of_kind(Kind::Regexp))));
    let (rest, pieces) = separated_list1(symbol("#"), piece).parse(input)?;
    if pieces.iter().all(|piece| piece.kind == Kind::String) {
        return Ok((rest, Form::Text(pieces.into_iter().flat_map(content).collect())));
    }
    let as_regexp =
        |piece: &Token| if piece.kind == Kind::String { Regexp::escape(&content(piece)) } else { content(piece) };
    Ok((rest, Form::Regexp(pieces.into_iter().flat_map(as_regexp).collect())))
}

/// What stands between the quotes. In a string, a backslash protects a quote or a backslash.
fn content(token: &Token) -> Vec<u8> {
    let mut rest = &token.text()[1..token.text().len() - 1];
    let mut content = Vec::new();
    loop {
        match rest {
            [b'\\', byte @ (b'"' | b'\\'), tail @ ..] if token.kind == Kind::String => {
                content.push(*byte);
                rest = tail;
            }
            [byte, tail @ ..] => {
                content.push(*byte);
                rest = tail;
            }
            [] => return content,
        }
    }
}
