//! The regular mu-calculus: formulas, equations, verdicts and evidence.

pub mod posix;
