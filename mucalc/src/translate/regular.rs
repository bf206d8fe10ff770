//! Regular formulas and actions.
//!
//! Captures flow from left to right, and terms are built from right to left, so there are two passes.

use std::sync::Arc;

use super::data::MAX_EVALUATION_DEPTH;
use super::{Meaning, Result, Translator, won};
use crate::Player;
use crate::action::{Action, Atom, AtomKind, Offer, Pattern};
use crate::data::{Expr, Operator, Slot, Type, Value};
use crate::posix::Regexp;
use crate::property::{Kind, Origin, Rank, TermId};
use crate::syntax::MAX_DEPTH;
use crate::syntax::tree::{Count, Declaration, Form, Node};

pub(super) enum Regular {
    Action(Arc<Action>),
    Sequence(Vec<Regular>),
    Choice(Vec<Regular>),
    Star(Box<Regular>),
    Plus(Box<Regular>),
    /// So many times, and then so many more at most, if there is a most.
    Count(Box<Regular>, Expr, Option<Expr>),
}

impl Translator<'_> {
    /// Leaves in scope the variables that every match captures.
    pub(super) fn regular(&mut self, node: &Node) -> Result<Regular> {
        self.nested(node, MAX_DEPTH, |this| {
            Ok(match &node.form {
                Form::Nil => Regular::Sequence(Vec::new()),
                Form::Sequence(parts) => {
                    Regular::Sequence(parts.iter().map(|p| this.regular(p)).collect::<Result<_>>()?)
                }
                Form::Choice(branches) => Regular::Choice(this.branches(branches, Self::regular)?),
                Form::Repeat(body, count) => this.repeat(body, count)?,
                _ => Regular::Action(this.evaluated(|this| this.action(node))?.into()),
            })
        })
    }

    fn repeat(&mut self, body: &Node, count: &Count<Box<Node>>) -> Result<Regular> {
        let body = Box::new(self.scoped(|this| this.regular(body))?);
        Ok(match count {
            Count::Optional => Regular::Choice(vec![Regular::Sequence(Vec::new()), *body]),
            Count::Star => Regular::Star(body),
            Count::Plus => Regular::Plus(body),
            Count::Exactly(times) => Regular::Count(body, self.value_of(times, Type::Nat)?, Some(Expr::number(0))),
            Count::AtLeast(least) => Regular::Count(body, self.value_of(least, Type::Nat)?, None),
            Count::Between(least, most) => {
                let least = self.value_of(least, Type::Nat)?;
                let more = Expr::binary(Operator::Subtract, self.value_of(most, Type::Nat)?, least.clone(), most.span);
                Regular::Count(body, least, Some(Expr::Checked(Type::Nat, more.into(), most.span)))
            }
        })
    }

    /// Translates alternatives, and leaves in scope the variables that each of them captures.
    fn branches<T>(&mut self, branches: &[Node], translate: fn(&mut Self, &Node) -> Result<T>) -> Result<Vec<T>> {
        let (names, rivals) = (self.scope.len(), self.rival_captures.len());
        let mut common: Option<Vec<Slot>> = None;
        let mut translated = Vec::new();
        for branch in branches {
            translated.push(translate(self, branch)?);
            let visible = |(name, _): &(String, Meaning)| match self.lookup(name) {
                Some((_, Meaning::Data(slot))) => Some(slot),
                _ => None,
            };
            let mut captured: Vec<_> = self.scope[names..].iter().filter_map(visible).collect();
            captured.retain(|slot| common.as_ref().is_none_or(|common| common.contains(slot)));
            self.scope.truncate(names);
            self.rival_captures.truncate(rivals);
            self.rival_captures.extend(&captured);
            common = Some(captured);
        }
        self.rival_captures.truncate(rivals);
        for slot in common.unwrap_or_default() {
            self.declare(&self.slots[slot].name.clone(), Meaning::Data(slot));
        }
        Ok(translated)
    }

    fn action(&mut self, node: &Node) -> Result<Action> {
        self.nested(node, MAX_EVALUATION_DEPTH, |this| this.action_form(node))
    }

    /// An action whose captures are not seen outside it.
    fn closed_action(&mut self, node: &Node) -> Result<Action> {
        self.scoped(|this| this.action(node))
    }

    fn action_form(&mut self, node: &Node) -> Result<Action> {
        let not = |action| Action::Not(Box::new(action));
        let kind = match &node.form {
            Form::Tau => return Ok(self.tau()),
            Form::Text(text) if text == b"i" && !self.context.visible_i => return Ok(self.tau()),
            Form::Value(_) | Form::Condition(_) => return Ok(Action::Test(self.value_of(node, Type::Bool)?)),
            Form::Not(operand) => return Ok(not(self.closed_action(operand)?)),
            Form::Junction(Player::Verifier, operands) => {
                return Ok(Action::Or(self.branches(operands, Self::action)?));
            }
            Form::Junction(Player::Refuter, operands) => {
                return Ok(Action::And(operands.iter().map(|operand| self.action(operand)).collect::<Result<_>>()?));
            }
            Form::Implies(operands) => {
                return Ok(Action::Or(vec![not(self.closed_action(&operands[0])?), self.closed_action(&operands[1])?]));
            }
            Form::Equ(operands) => {
                return Ok(Action::Equ(Box::new([
                    self.closed_action(&operands[0])?,
                    self.closed_action(&operands[1])?,
                ])));
            }
            Form::Quantifier { player, variables, body } => {
                let (bound, body) = self.scoped(|this| {
                    this.depth += variables.len();
                    let translated = (this.quantified(variables)?, this.action(body)?);
                    this.depth -= variables.len();
                    Ok(translated)
                })?;
                let flip = |action| if *player == Player::Refuter { not(action) } else { action };
                let exists = |body, (slot, domain)| Action::Exists(slot, domain, Box::new(body));
                return Ok(flip(bound.into_iter().rev().fold(flip(body), exists)));
            }
            Form::Text(text) => AtomKind::Text(text.clone()),
            Form::Regexp(pattern) => AtomKind::Regexp(self.regexp(pattern, node)?),
            Form::Name(..) => AtomKind::Patterns(vec![self.bare_action(node)?], None),
            Form::MultiAction(parts) => {
                AtomKind::Patterns(parts.iter().map(|part| self.bare_action(part)).collect::<Result<_>>()?, None)
            }
            Form::Pattern(written) => {
                let pattern = self.pattern(&written.0)?;
                let condition = written.1.as_ref().map(|condition| self.value_of(condition, Type::Bool));
                AtomKind::Patterns(vec![pattern], condition.transpose()?)
            }
            _ => {
                let help =
                    "`not`, `and` and `or` combine single actions; a choice between sequences is `|` (`+` in mCRL2)";
                return Err(self.error(node.span, "expected an action, found a regular formula").with_help(help));
            }
        };
        self.property.atoms.push(Atom { kind, span: node.span });
        Ok(Action::Atom(self.property.atoms.len() - 1))
    }

    fn tau(&mut self) -> Action {
        self.property.mentions_tau = true;
        Action::Tau
    }

    fn regexp(&self, pattern: &[u8], node: &Node) -> Result<Regexp> {
        Regexp::new(pattern).map_err(|error| {
            let mut message = self.error(node.span, error.message);
            if message.place.text().get(1..=pattern.len()) == Some(pattern) {
                message.place.span.start += 1 + error.offset;
            }
            message
        })
    }

    /// An action that is written as the label is, such as `send(d, 2)`.
    fn bare_action(&mut self, node: &Node) -> Result<Pattern> {
        let Form::Name(name, arguments) = &node.form else { unreachable!("the parser gives names here") };
        let arguments: Vec<_> = arguments.iter().map(|value| self.value_of(value, Type::Any)).collect::<Result<_>>()?;
        self.note_sorts(name, &arguments);
        Ok(Pattern {
            direction: None,
            gate: Offer::Equal(Expr::Constant(Value::Symbol(name.as_bytes().into()))),
            indices: Vec::new(),
            offers: arguments.into_iter().map(Offer::Equal).collect(),
            ellipsis: None,
        })
    }

    fn pattern(&mut self, written: &Pattern<Node, Declaration>) -> Result<Pattern> {
        let mut offer = |offer: &Offer<Node, Declaration>| {
            Ok(match offer {
                Offer::Equal(value) => Offer::Equal(self.value_of(value, Type::Any)?),
                Offer::Capture(declaration) => Offer::Capture((self.capture(declaration), declaration.of)),
                Offer::Any => Offer::Any,
            })
        };
        Ok(Pattern {
            direction: written.direction,
            gate: offer(&written.gate)?,
            indices: written.indices.iter().map(&mut offer).collect::<Result<_>>()?,
            offers: written.offers.iter().map(&mut offer).collect::<Result<_>>()?,
            ellipsis: written.ellipsis,
        })
    }

    fn capture(&mut self, declaration: &Declaration) -> Slot {
        let is_in_scope =
            |slot| self.scope.iter().any(|(_, meaning)| matches!(meaning, Meaning::Data(s) if *s == slot));
        let is_twin = |slot: Slot| self.slots[slot].name == declaration.name && self.slots[slot].of == declaration.of;
        match self.rival_captures.iter().copied().rfind(|&slot| is_twin(slot) && !is_in_scope(slot)) {
            Some(slot) => {
                self.declare(&declaration.name, Meaning::Data(slot));
                slot
            }
            None => self.variable(declaration),
        }
    }

    /// The term in which `player` picks a path that matches `regular`, and play goes on with `next`.
    pub(super) fn unroll(&mut self, regular: &Regular, player: Player, origin: Origin, next: TermId) -> TermId {
        let rank = self.rank.inner(!player);
        match regular {
            _ if next == won(!player) => next,
            Regular::Action(action) => self.push(Kind::Step(player, action.clone(), next), origin),
            Regular::Sequence(parts) => parts.iter().rfold(next, |next, part| self.unroll(part, player, origin, next)),
            Regular::Choice(branches) => {
                let terms = branches.iter().map(|branch| self.unroll(branch, player, origin, next)).collect();
                self.junction(player, terms, origin)
            }
            Regular::Star(body) => {
                let fixpoint = self.open(rank, origin);
                let again = self.unroll(body, player, origin, fixpoint);
                let body = self.junction(player, vec![next, again], origin);
                self.close(fixpoint, body)
            }
            Regular::Plus(body) => {
                let fixpoint = self.open(rank, origin);
                let after = self.junction(player, vec![next, fixpoint], origin);
                let body = self.unroll(body, player, origin, after);
                self.close(fixpoint, body)
            }
            Regular::Count(body, least, more) => {
                let counter =
                    Declaration { name: String::new(), of: Type::Nat, sort: String::new(), span: origin.span };
                let (needed, allowed) = (self.slot(&counter), self.slot(&counter));
                let with =
                    |operator, slot, n| Expr::binary(operator, Expr::Variable(slot), Expr::number(n), origin.span);
                let is_left = |slot| with(Operator::Greater, slot, 0);
                // A counter falls on each turn, so a bounded repetition closes no cycle.
                let fixpoint = self.open(if more.is_some() { Rank::NONE } else { rank }, origin);
                let mut spend = |slot| self.assign(vec![(slot, with(Operator::Subtract, slot, 1))], fixpoint, origin);
                let turns = [spend(needed), if more.is_some() { spend(allowed) } else { fixpoint }];
                let turn = self.push(Kind::If(is_left(needed), turns), origin);
                let mut again = self.unroll(body, player, origin, turn);
                let mut start = vec![(needed, least.clone())];
                if let Some(more) = more {
                    let may_turn = Expr::Junction(true, vec![is_left(needed), is_left(allowed)]);
                    again = self.push(Kind::If(may_turn, [again, won(!player)]), origin);
                    start.push((allowed, more.clone()));
                }
                let done = self.push(Kind::If(is_left(needed), [won(!player), next]), origin);
                let body = self.junction(player, vec![done, again], origin);
                let fixpoint = self.close(fixpoint, body);
                self.assign(start, fixpoint, origin)
            }
        }
    }
}
