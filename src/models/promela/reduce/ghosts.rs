//! Ghost variables: those that only assertions read, in a search that passes over assertions.
//!
//! States that differ only in ghosts are bisimilar. So a set of steps that is persistent without them is as good as
//! persistent with them, although they stay in the state and the assertions are still evaluated.

use super::Kept;
use super::liveness::Liveness;
use crate::models::promela::ir::*;

/// Among fewer processes all orders are kept, so that the warning about a failed assertion is not lost for little gain.
pub const MIN_PROCESSES: usize = if cfg!(test) { 1 } else { 6 };

/// What the analysis of independence reads in place of a program.
pub struct Unchecked {
    /// It has the same locations and edges. Of an assertion, only its run-time errors are left.
    pub program: Program,
    pub liveness: Liveness,
}

/// Returns whether `action` had an assertion.
fn disarm(action: &mut Action) -> bool {
    match action {
        Action::Assert(test) if test.may_fail() => {
            *action = Action::Print(Print { format: String::new(), values: vec![(test.clone(), Meaning::Number)] });
        }
        Action::Assert(_) => *action = Action::Skip,
        Action::DStep(step) => {
            return step.locations.iter_mut().flatten().fold(false, |found, edge| disarm(&mut edge.action) | found);
        }
        _ => return false,
    }
    true
}

impl Unchecked {
    /// Gives `None` if no process has an assertion. Those of a claim always count.
    pub(super) fn new(checked: &Program, mut kept: Kept, reclaims: bool) -> Option<Self> {
        let mut program = checked.clone();
        let edges = program.edges.iter_mut().filter(|edge| checked.proctype_at(edge.source).role == Role::Process);
        edges.fold(false, |found, edge| disarm(&mut edge.action) | found).then_some(())?;
        // Nothing is reset by this analysis, so loops close as they did.
        if let Kept::Runs { has_loops, .. } = &mut kept {
            *has_loops = false;
        }
        let mut liveness = Liveness::new(&program, kept);
        liveness.reclaims = reclaims;
        Some(Self { program, liveness })
    }
}
