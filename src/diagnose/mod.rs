//! Runs told in the user's own terms: components, source lines and variables.

mod explain;

pub use explain::{Action, Ending, Explain, Failure, FailureKind, Location, Participant, Snapshot, Step, Valuation};
