//! Families of models with a parameter n, and what their text shows of all instances at once.
//!
//! The members of a family sit at *sites*, which are their indices. The sites of an instance are a head, a middle and
//! a tail. Only the middle grows with n. `docs/every-n.md` has the argument.

mod forms;

use std::collections::BTreeSet;

pub use forms::{Form, Irregularity, Margins};

use super::components::Components;
use super::model::{Model, Source};
use super::network::fc2;
use super::promela;
use crate::Diagnostic;

/// What the text of a model shows. From the n of its margins on, each step of an instance involves a few sites and
/// treats all the other sites of the middle alike. So one of those can be added or taken away.
pub struct Uniformity {
    pub margins: Margins,
    /// The most sites that one step singles out.
    pub width: usize,
    /// The most indices that one step ranges over.
    pub indices: usize,
    /// The names in the labels that may show an index, or n.
    pub indexed_names: BTreeSet<String>,
    /// The parameters whose values depend on n, and n itself.
    pub dependents: BTreeSet<String>,
    pub seating: Box<dyn Seating>,
}

/// Knows which member of the family each leaf of an instance is.
pub trait Seating {
    /// One for each leaf of `components`, which are those of `model`, the instance for `n`.
    fn seats(&self, model: &Model, components: &Components, n: i64) -> Result<Vec<Seat>, Diagnostic>;
}

/// A leaf of an instance.
pub struct Seat {
    /// Its name, with `*` for its site. No two leaves have the same role and site.
    pub role: String,
    /// `None` for a leaf that is no member of a row.
    pub site: Option<i64>,
    /// What each of its states is, in terms that are the same at each site and for each n.
    pub states: Vec<Content>,
}

/// A state of a leaf.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Content {
    pub data: Vec<u8>,
    /// The values of the variables that remember a member by its index.
    pub indices: Vec<i64>,
}

/// An LTL formula that is read with the model's macros, and so is part of its text.
#[derive(Clone, Copy)]
pub enum Ltl<'a> {
    Block(&'a str),
    Formula(&'a str),
}

/// Reads the text of `model`, which is any one instance, with `parameter` as an unknown. The error says what in it is
/// not uniform.
pub fn uniformity(model: &Model, parameter: &str, ltl: Option<Ltl<'_>>) -> Result<Uniformity, Diagnostic> {
    match model.source() {
        Source::Promela(own) => promela::uniformity(own, parameter, ltl),
        Source::Network(_) if model.format() == crate::Format::Fc2 => fc2::uniformity(model, parameter),
        Source::LazyNetwork(_) => Err(Diagnostic::new("one of its automata is too large to be unfolded by itself")),
        _ => Err(Diagnostic::new("only Promela and FC2 have parameters")),
    }
}
