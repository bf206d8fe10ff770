//! The syntax of FC2, plain and parameterized, in its long and compact forms.

mod ast;
mod expression;
mod parser;
mod tokens;
mod write;

pub use ast::{Binary, Edge, Exp, Field, File, Kind, Net, Sort, Span, Symbol, Tables, Unary, Vertex};
pub use parser::{parse, parse_value};
pub use write::write_string;
