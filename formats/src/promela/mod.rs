//! Promela: preprocessor, parser and syntax tree.

pub mod ast;
mod sources;

pub use sources::{Sources, Span};
