//! The two types that carry everything, the implicit [`System`] and the explicit [`Lts`], and their labels.

mod explicit;
mod label;
mod path;
mod system;

pub use explicit::{Edge, Lts, LtsSystem, StateId};
pub use label::{LabelId, LabelTable, Labels};
pub use path::{Path, Run};
pub use system::{Batch, Halt, State, Stepper, System};
