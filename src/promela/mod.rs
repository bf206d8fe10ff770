//! Promela, from its syntax tree to a system.

pub mod ltl;
