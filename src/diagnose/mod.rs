//! Runs told in the user's own terms: components, source lines and variables.

mod adapters;
mod counterexample;
mod cursor;
mod explain;
mod saved;
mod text;

pub use counterexample::{Claim, Counterexample, End, TracedStep};
pub use explain::{Action, Ending, Explain, Failure, FailureKind, Location, Participant, Snapshot, Step, Valuation};
pub use saved::SavedTrace;
pub use text::{Columns, counted, printable};
