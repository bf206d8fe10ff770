//! Values, their types, and expressions over them.

use std::fmt;
use std::sync::Arc;

use bstr::ByteSlice;

use crate::syntax::Span;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Bool(bool),
    Number(i64),
    /// A string, an enumerated constant or a structured term.
    Symbol(Arc<[u8]>),
}

impl Value {
    /// Reads a value as labels and `-D` write it. Blanks count only between quotes.
    pub fn read(text: &[u8]) -> Self {
        let text = text.trim_ascii();
        match text {
            b"true" | b"TRUE" => Self::Bool(true),
            b"false" | b"FALSE" => Self::Bool(false),
            [b'"', inner @ .., b'"'] => Self::Symbol(inner.into()),
            _ => text.to_str().ok().and_then(|text| text.parse().ok()).map(Self::Number).unwrap_or_else(|| {
                let mut quoted = false;
                let kept = text.iter().copied().filter(|&byte| {
                    quoted ^= byte == b'"';
                    quoted || !byte.is_ascii_whitespace()
                });
                Self::Symbol(kept.collect())
            }),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Symbol(text) => text.as_bstr().fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Bool,
    Pos,
    Nat,
    Int,
    Symbol,
    /// A sort that an mCRL2 model declares, and that we know only by its values.
    Any,
}

impl Type {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Bool(_) => Self::Bool,
            Value::Number(_) => Self::Int,
            Value::Symbol(_) => Self::Symbol,
        }
    }

    pub fn admits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Pos, Value::Number(number)) => *number > 0,
            (Self::Nat, Value::Number(number)) => *number >= 0,
            _ => self == Self::Any || self == Self::of(value),
        }
    }

    /// Whether a value can have both types.
    pub fn overlaps(self, other: Self) -> bool {
        let is_number = |of| matches!(of, Self::Pos | Self::Nat | Self::Int);
        self == other || self == Self::Any || other == Self::Any || (is_number(self) && is_number(other))
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Bool => "a Boolean",
            Self::Pos => "a positive number",
            Self::Nat => "a natural number",
            Self::Int => "a number",
            Self::Symbol => "a string",
            Self::Any => "a value",
        }
    }
}

/// A data variable's place in a [`Valuation`]. Each declaration has its own.
pub(crate) type Slot = usize;
pub(crate) type Valuation = Vec<Option<Value>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Minimum,
    Maximum,
}

#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Constant(Value),
    Variable(Slot),
    Not(Box<Expr>),
    /// Has the given value if an operand does, so `true` makes it a disjunction. Stops at that operand.
    Junction(bool, Vec<Expr>),
    Binary(Operator, Box<[Expr; 2]>, Span),
    /// Fails unless the value has the type.
    Checked(Type, Box<Expr>, Span),
    /// A structured term, such as `frame(d, 1)`.
    Apply(String, Vec<Expr>),
}

/// An expression that has no value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fault {
    pub cause: String,
    pub span: Span,
}

impl Expr {
    pub fn binary(operator: Operator, left: Self, right: Self, span: Span) -> Self {
        Self::Binary(operator, Box::new([left, right]), span)
    }

    pub fn number(value: i64) -> Self {
        Self::Constant(Value::Number(value))
    }

    pub fn holds(&self, values: &[Option<Value>]) -> Result<bool, Fault> {
        Ok(self.value(values)? == Value::Bool(true))
    }

    /// The value of an expression without variables.
    pub fn constant(&self) -> Option<Value> {
        let mut slots = Vec::new();
        self.reads(&mut slots);
        slots.is_empty().then(|| self.value(&[]).ok())?
    }

    pub fn value(&self, values: &[Option<Value>]) -> Result<Value, Fault> {
        Ok(match self {
            Self::Constant(value) => value.clone(),
            Self::Variable(slot) => values[*slot].clone().expect("a variable that is read is live"),
            Self::Not(operand) => Value::Bool(!operand.holds(values)?),
            Self::Junction(decisive, operands) => {
                for operand in operands {
                    if operand.holds(values)? == *decisive {
                        return Ok(Value::Bool(*decisive));
                    }
                }
                Value::Bool(!decisive)
            }
            Self::Binary(operator, operands, span) => operator
                .apply(operands[0].value(values)?, operands[1].value(values)?)
                .map_err(|cause| Fault { cause: cause.into(), span: *span })?,
            Self::Checked(wanted, operand, span) => match operand.value(values)? {
                value if wanted.admits(&value) => value,
                value => return Err(Fault { cause: format!("{value} is not {}", wanted.noun()), span: *span }),
            },
            Self::Apply(name, arguments) => {
                let arguments: Result<Vec<_>, _> = arguments.iter().map(|e| Ok(e.value(values)?.to_string())).collect();
                Value::Symbol(format!("{name}({})", arguments?.join(",")).as_bytes().into())
            }
        })
    }

    /// Adds the variables that the expression reads.
    pub fn reads(&self, slots: &mut Vec<Slot>) {
        match self {
            Self::Constant(_) => {}
            Self::Variable(slot) => slots.push(*slot),
            Self::Not(operand) | Self::Checked(_, operand, _) => operand.reads(slots),
            Self::Binary(_, operands, _) => operands.iter().for_each(|operand| operand.reads(slots)),
            Self::Junction(_, operands) | Self::Apply(_, operands) => operands.iter().for_each(|e| e.reads(slots)),
        }
    }
}

impl Operator {
    fn apply(self, left: Value, right: Value) -> Result<Value, &'static str> {
        let numbers = || match (&left, &right) {
            (Value::Number(left), Value::Number(right)) => Ok((*left, *right)),
            _ => Err("this operator takes numbers"),
        };
        let compare = |test: fn(&i64, &i64) -> bool| numbers().map(|(left, right)| Value::Bool(test(&left, &right)));
        let compute = |operation: fn(i64, i64) -> Option<i64>| {
            let (left, right) = numbers()?;
            let cause = if right == 0 { "division by zero" } else { "the result does not fit in 64 bits" };
            operation(left, right).map(Value::Number).ok_or(cause)
        };
        match self {
            Self::Equal => Ok(Value::Bool(left == right)),
            Self::Unequal => Ok(Value::Bool(left != right)),
            Self::Less => compare(i64::lt),
            Self::AtMost => compare(i64::le),
            Self::Greater => compare(i64::gt),
            Self::AtLeast => compare(i64::ge),
            Self::Add => compute(i64::checked_add),
            Self::Subtract => compute(i64::checked_sub),
            Self::Multiply => compute(i64::checked_mul),
            Self::Divide => compute(i64::checked_div_euclid),
            Self::Remainder => compute(i64::checked_rem_euclid),
            Self::Minimum => compute(|left, right| Some(left.min(right))),
            Self::Maximum => compute(|left, right| Some(left.max(right))),
        }
    }
}
