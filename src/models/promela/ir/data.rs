//! Types, variables, channels, and their places in a state.

use formats::promela::Span;

use super::{Assignment, Expr};

/// An integer type. A value is cut to it when stored. A signed one is stored with its sign in the lowest
/// bit, as 0, -1, 1, -2 and so on, so that small values of either sign use few bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub bits: u8,
    pub signed: bool,
}

impl Scalar {
    pub const BIT: Self = Self::unsigned(1);
    pub const BYTE: Self = Self::unsigned(8);
    /// Channel ids, locations and counts.
    pub const WORD: Self = Self::unsigned(16);
    pub const SHORT: Self = Self { bits: 16, signed: true };
    pub const INT: Self = Self { bits: 32, signed: true };

    pub const fn unsigned(bits: u8) -> Self {
        Self { bits, signed: false }
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        u32::from(self.bits).div_ceil(8).next_power_of_two()
    }

    #[inline]
    pub fn truncate(self, value: i32) -> i32 {
        let spare = 32 - self.bits;
        if self.signed { value << spare >> spare } else { ((value as u32) << spare >> spare) as i32 }
    }

    #[inline]
    pub fn read(self, state: &[u8], at: usize) -> i32 {
        let stored: u32 = match self.bits {
            ..=8 => state[at].into(),
            9..=16 => bytemuck::pod_read_unaligned::<u16>(&state[at..at + 2]).into(),
            _ => bytemuck::pod_read_unaligned(&state[at..at + 4]),
        };
        (if self.signed { (stored >> 1) ^ (stored & 1).wrapping_neg() } else { stored }) as i32
    }

    #[inline]
    pub fn write(self, state: &mut [u8], at: usize, value: i32) {
        let value = self.truncate(value);
        let value = if self.signed { (value << 1) ^ (value >> 31) } else { value };
        match self.bits {
            ..=8 => state[at] = value as u8,
            9..=16 => state[at..at + 2].copy_from_slice(&(value as u16).to_ne_bytes()),
            _ => state[at..at + 4].copy_from_slice(&value.to_ne_bytes()),
        }
    }
}

/// How a scalar is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    Number,
    Channel,
    /// A value of this set.
    Mtype(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar(Scalar, Meaning),
    Array(Box<Shape>, u32),
    /// An index into the program's records.
    Record(usize),
}

#[derive(Clone, Debug)]
pub struct Record {
    /// Their offsets count from the start of the record.
    pub fields: Vec<Variable>,
    pub bytes: u32,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub shape: Shape,
    pub offset: u32,
    pub bytes: u32,
    pub span: Span,
}

/// One scalar of a variable, such as `grid[1].cell[4]`.
#[derive(Clone, Debug)]
pub struct Cell {
    pub name: String,
    pub offset: u32,
    pub scalar: Scalar,
    pub meaning: Meaning,
}

impl Shape {
    pub fn bytes(&self, records: &[Record]) -> u32 {
        match self {
            Self::Scalar(scalar, _) => scalar.bytes(),
            Self::Array(element, length) => element.bytes(records).saturating_mul(*length),
            Self::Record(record) => records[*record].bytes,
        }
    }

    /// The scalars of a value of this shape that is called `name` and lies at `offset`, in order.
    pub fn cells(&self, records: &[Record], name: &str, offset: u32) -> Vec<Cell> {
        self.cells_where(records, name, offset, &|_, _| true)
    }

    /// Leaves out each element of an array that is not `wanted`, by its offset and its size, and spells no name in it.
    pub fn cells_where(
        &self,
        records: &[Record],
        name: &str,
        offset: u32,
        wanted: &impl Fn(u32, u32) -> bool,
    ) -> Vec<Cell> {
        match self {
            &Self::Scalar(scalar, meaning) => vec![Cell { name: name.to_owned(), offset, scalar, meaning }],
            Self::Array(element, length) => {
                let stride = element.bytes(records);
                let start = |index| offset + index * stride;
                let cells = |index| element.cells_where(records, &format!("{name}[{index}]"), start(index), wanted);
                (0..*length).filter(|&index| wanted(start(index), stride)).flat_map(cells).collect()
            }
            Self::Record(record) => {
                let cells = |field: &Variable| {
                    field.shape.cells_where(records, &format!("{name}.{}", field.name), offset + field.offset, wanted)
                };
                records[*record].fields.iter().flat_map(cells).collect()
            }
        }
    }
}

impl Variable {
    pub fn cells(&self, records: &[Record]) -> Vec<Cell> {
        self.shape.cells(records, &self.name, self.offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// From the start of the message.
    pub offset: u32,
    pub scalar: Scalar,
    pub meaning: Meaning,
}

/// A buffered channel is stored as its length, a [`Scalar::WORD`], and its messages, oldest first.
/// Free places hold zeros. A rendezvous channel stores nothing.
#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub capacity: u32,
    pub fields: Vec<Field>,
    pub message_bytes: u32,
    pub offset: u32,
    /// The offset of the cell that starts with this channel's id.
    pub holder: u32,
}

impl Channel {
    pub fn is_rendezvous(&self) -> bool {
        self.capacity == 0
    }

    pub fn bytes(&self) -> u32 {
        if self.is_rendezvous() { 0 } else { self.message_offset(self.capacity) - self.offset }
    }

    #[inline]
    pub fn message_offset(&self, index: u32) -> u32 {
        (self.offset + Scalar::WORD.bytes()).saturating_add(index.saturating_mul(self.message_bytes))
    }
}

/// The globals, or the frame of a proctype. Offsets count from the start of the state or frame.
#[derive(Clone, Debug, Default)]
pub struct Region {
    pub variables: Vec<Variable>,
    /// Ordered by holder.
    pub channels: Vec<Channel>,
    /// What is done to a region of zeros when it is created.
    pub initial: Vec<Assignment>,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Var {
    /// An index into the variables of the globals.
    Global(u32),
    /// An index into the variables of the process's frame.
    Local(u32),
    /// `_nr_pr` or `_last`.
    Header,
    /// The process's own `_priority`.
    Priority,
}

impl Var {
    pub fn is_in_frame(self) -> bool {
        matches!(self, Self::Local(_) | Self::Priority)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subscript {
    pub index: Expr,
    pub length: u32,
    pub stride: u32,
}

/// A scalar in the state: at `offset`, plus each subscript times its stride.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub var: Var,
    pub offset: u32,
    /// Constant ones that are in range are part of `offset`.
    pub subscripts: Vec<Subscript>,
    pub scalar: Scalar,
}

impl Place {
    pub fn fixed(var: Var, offset: u32, scalar: Scalar) -> Self {
        Self { var, offset, subscripts: Vec::new(), scalar }
    }

    /// The whole offset, if `value` knows every subscript and each is in range.
    pub fn offset_by(&self, value: &dyn Fn(&Expr) -> Option<i32>) -> Option<u32> {
        self.subscripts.iter().try_fold(self.offset, |offset, subscript| {
            let index = u32::try_from(value(&subscript.index)?).ok().filter(|&index| index < subscript.length)?;
            Some(offset + index * subscript.stride)
        })
    }
}
