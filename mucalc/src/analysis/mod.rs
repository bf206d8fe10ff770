//! What can be said of a property from the model's labels alone.

mod automaton;
mod cases;
mod families;
mod preservation;
mod reach;
mod renaming;
mod stuttering;
mod symmetry;
mod vacuity;

pub use automaton::{Automaton, RegularFormula};
pub use cases::{cases, has_cases};
pub use families::{greatest_number, is_about_traces, is_universal};
pub use preservation::{Equivalence, Preservation};
pub use reach::needs_every_state;
pub use renaming::Renaming;
pub use stuttering::{has_lassos, ignores_hidden_steps, is_about_deadlock, sees};
pub use symmetry::{matches_of_constants, stronger_ignoring_hidden_steps};
pub use vacuity::{ordered_events, unmatched_patterns};
