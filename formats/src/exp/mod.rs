//! The syntax of EXP, the network language of CADP.

mod ast;
mod parser;
mod tokens;

pub use ast::{Behaviour, Branch, Interface, Matching, Node, Place, Rule, Script, Source, Word};
pub use parser::{Includes, parse};
