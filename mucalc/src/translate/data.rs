//! Data expressions, variables and their ranges.

use super::{Meaning, Result, Translator};
use crate::Player;
use crate::action::Domain;
use crate::analysis::Sort;
use crate::data::{Expr, Operator, Slot, Type, Value};
use crate::syntax::tree::{Declaration, Form, Node};

/// Expressions and actions are evaluated by recursion on any thread, so they nest only this deep.
pub(super) const MAX_EVALUATION_DEPTH: usize = 200;

impl Translator<'_> {
    /// A slot that is not in scope.
    pub(super) fn slot(&mut self, declaration: &Declaration) -> Slot {
        self.property.variables.push(Some(declaration.name.clone()).filter(|name| !name.is_empty()));
        self.slots.push(declaration.clone());
        self.slots.len() - 1
    }

    pub(super) fn variable(&mut self, declaration: &Declaration) -> Slot {
        let slot = self.slot(declaration);
        self.declare(&declaration.name, Meaning::Data(slot));
        slot
    }

    /// Brings the variables of a quantifier into scope.
    pub(super) fn quantified(&mut self, variables: &[(Declaration, Option<[Node; 2]>)]) -> Result<Vec<(Slot, Domain)>> {
        let quantify = |(declaration, bounds): &(Declaration, Option<[Node; 2]>)| {
            let domain = match bounds {
                Some(_) if !declaration.of.overlaps(Type::Int) => {
                    return Err(self.error(declaration.span, "only numbers can have a range"));
                }
                Some([low, high]) => {
                    let bounds = [self.value_of(low, declaration.of)?, self.value_of(high, Type::Int)?];
                    Domain::Range(Box::new(bounds), declaration.span)
                }
                None if declaration.of == Type::Bool => Domain::Bool,
                None => Domain::Sort(self.sort(declaration)),
            };
            Ok((self.variable(declaration), domain))
        };
        variables.iter().map(quantify).collect()
    }

    fn sort(&mut self, declaration: &Declaration) -> usize {
        let sorts = &mut self.property.sorts;
        sorts.iter().position(|sort| sort.declaration.sort == declaration.sort).unwrap_or_else(|| {
            sorts.push(Sort { declaration: declaration.clone(), positions: Vec::new() });
            sorts.len() - 1
        })
    }

    /// Notes which sorts the arguments of an action or a constructor have.
    pub(super) fn note_sorts(&mut self, name: &str, arguments: &[Expr]) {
        for (index, argument) in arguments.iter().enumerate() {
            let Expr::Variable(slot) = argument else { continue };
            let name_of_sort = &self.slots[*slot].sort;
            if let Some(sort) = self.property.sorts.iter_mut().find(|sort| sort.declaration.sort == *name_of_sort) {
                sort.positions.push((Value::Symbol(name.as_bytes().into()), index));
            }
        }
    }

    pub(super) fn check_sorts(&self) -> Result<()> {
        match self.property.sorts.iter().find(|sort| sort.declaration.of == Type::Any && sort.positions.is_empty()) {
            Some(Sort { declaration, .. }) => Err(self
                .error(declaration.span, format!("the values of the sort `{}` are not known", declaration.sort))
                .with_help(
                    "they are read from the labels, so a variable of this sort must be an argument of an action",
                )),
            None => Ok(()),
        }
    }

    /// Runs `inner` with the depth counted from here.
    pub(super) fn evaluated<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = std::mem::take(&mut self.depth);
        let result = inner(self);
        self.depth = depth;
        result
    }

    /// A whole expression, whose value must have the type `wanted`.
    pub(super) fn value_of(&mut self, node: &Node, wanted: Type) -> Result<Expr> {
        self.evaluated(|this| this.operand(node, wanted))
    }

    fn operand(&mut self, node: &Node, wanted: Type) -> Result<Expr> {
        let (expr, found) = self.expression(node)?;
        self.check_type(node, found, wanted)?;
        let is_sure = wanted == found || wanted == Type::Any || (wanted == Type::Int && found != Type::Any);
        Ok(if is_sure { expr } else { Expr::Checked(wanted, expr.into(), node.span) })
    }

    fn check_type(&self, node: &Node, found: Type, wanted: Type) -> Result<()> {
        match &node.form {
            _ if found.overlaps(wanted) => Ok(()),
            Form::Name(name, arguments) if !arguments.is_empty() => {
                Err(self.error(node.span, format!("the function `{name}` is not supported")))
            }
            Form::Name(name, _) if self.is_free(name) => {
                Err(self.unbound(name, node.span, &format!("give it a value with `-D {name}=VALUE`")))
            }
            _ => Err(self.error(node.span, format!("expected {}, found {}", wanted.noun(), found.noun()))),
        }
    }

    fn is_free(&self, name: &str) -> bool {
        self.lookup(name).is_none() && !self.context.constants.contains_key(name)
    }

    fn expression(&mut self, node: &Node) -> Result<(Expr, Type)> {
        self.nested(node, MAX_EVALUATION_DEPTH, |this| this.expression_form(node))
    }

    fn expression_form(&mut self, node: &Node) -> Result<(Expr, Type)> {
        let constant = |value: Value| (Expr::Constant(value.clone()), Type::of(&value));
        let condition = match &node.form {
            Form::Value(value) => return Ok(constant(value.clone())),
            Form::Text(text) if text.contains(&b'(') => return Ok(constant(Value::read(text))),
            Form::Text(text) => return Ok(constant(Value::Symbol(text[..].into()))),
            Form::Name(name, arguments) if arguments.is_empty() => {
                return match (self.lookup(name), self.context.constants.get(name)) {
                    (Some((_, Meaning::Data(slot))), _) => Ok((Expr::Variable(slot), self.slots[slot].of)),
                    (Some(_), _) => Err(self.error(node.span, format!("`{name}` is a fixpoint, and not data"))),
                    (None, Some(value)) => {
                        self.used_constants.insert(name.clone());
                        Ok(constant(value.clone()))
                    }
                    (None, None) if self.declared.contains(name) => Err(self.unbound(name, node.span, "")),
                    // An enumerated constant of the model.
                    (None, None) => Ok(constant(Value::read(name.as_bytes()))),
                };
            }
            Form::Name(name, arguments) => {
                if let Some(number) = self.function(name, arguments, node)? {
                    return Ok((number, Type::Int));
                }
                let arguments: Vec<_> = arguments.iter().map(|a| self.operand(a, Type::Any)).collect::<Result<_>>()?;
                self.note_sorts(name, &arguments);
                return Ok((Expr::Apply(name.clone(), arguments), Type::Symbol));
            }
            Form::Binary(operator @ (Operator::Equal | Operator::Unequal), operands) => {
                let ((left, left_type), (right, right_type)) =
                    (self.expression(&operands[0])?, self.expression(&operands[1])?);
                if matches!(&operands[0].form, Form::Name(name, _) if self.is_free(name)) {
                    self.check_type(&operands[0], left_type, right_type)?;
                }
                self.check_type(&operands[1], right_type, left_type)?;
                Expr::binary(*operator, left, right, node.span)
            }
            Form::Binary(operator, operands) => {
                let (left, right) = (self.operand(&operands[0], Type::Int)?, self.operand(&operands[1], Type::Int)?);
                let compares =
                    matches!(operator, Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast);
                return Ok((
                    Expr::binary(*operator, left, right, node.span),
                    if compares { Type::Bool } else { Type::Int },
                ));
            }
            Form::Condition(operand) => self.operand(operand, Type::Bool)?,
            Form::Not(operand) => Expr::Not(self.operand(operand, Type::Bool)?.into()),
            Form::Junction(player, operands) => Expr::Junction(*player == Player::Verifier, self.conditions(operands)?),
            Form::Implies(operands) => {
                let premise = Expr::Not(self.operand(&operands[0], Type::Bool)?.into());
                Expr::Junction(true, vec![premise, self.operand(&operands[1], Type::Bool)?])
            }
            Form::Equ(operands) => {
                let (left, right) = (self.operand(&operands[0], Type::Bool)?, self.operand(&operands[1], Type::Bool)?);
                Expr::binary(Operator::Equal, left, right, node.span)
            }
            _ => return Err(self.error(node.span, "expected a data expression")),
        };
        Ok((condition, Type::Bool))
    }

    /// A function on numbers. Any other name with arguments is a constructor, and is compared as text.
    fn function(&mut self, name: &str, arguments: &[Node], call: &Node) -> Result<Option<Expr>> {
        let binary = |operator, left, right| Expr::binary(operator, left, right, call.span);
        Ok(Some(match (name, arguments) {
            ("min" | "max", [left, right]) => {
                let operator = if name == "min" { Operator::Minimum } else { Operator::Maximum };
                binary(operator, self.operand(left, Type::Int)?, self.operand(right, Type::Int)?)
            }
            ("succ", [number]) => binary(Operator::Add, self.operand(number, Type::Int)?, Expr::number(1)),
            ("pred", [number]) => binary(Operator::Subtract, self.operand(number, Type::Int)?, Expr::number(1)),
            ("Nat2Int" | "Pos2Int", [number]) => self.operand(number, Type::Int)?,
            ("Int2Nat" | "Pos2Nat", [number]) => self.operand(number, Type::Nat)?,
            ("Int2Pos" | "Nat2Pos", [number]) => self.operand(number, Type::Pos)?,
            ("abs" | "exp" | "sqrt", _) => {
                return Err(self.error(call.span, format!("the function `{name}` is not supported")));
            }
            _ => return Ok(None),
        }))
    }

    fn conditions(&mut self, operands: &[Node]) -> Result<Vec<Expr>> {
        operands.iter().map(|operand| self.operand(operand, Type::Bool)).collect()
    }
}
