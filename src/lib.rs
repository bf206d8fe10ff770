//! A compositional toolbox for labelled transition systems.

mod error;
mod limits;

pub mod diagnose;
pub mod lts;

pub use error::{Error, Result, Stop};
pub use formats::Diagnostic;
pub use limits::Limits;
