//! Successors in parts that each depend on little of the state, so that a search can remember them.

use super::Batch;

/// Some bits of a state, as a mask for each word.
pub type Mask = Vec<u64>;

/// How a system's successors come apart.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    /// For each part, the fields that do most to decide its footprint, the best first. They affect only speed.
    pub selectors: Vec<Vec<Mask>>,
    /// Whether a state has no successors if none of its parts has any. If not, only the
    /// [`Stepper`](super::Stepper) knows those of such a state.
    pub decide_deadlock: bool,
}

/// Gives the successors of a state a part at a time: those of one process, say. In the order of the parts, they are
/// what the system's [`Stepper`](super::Stepper) gives.
pub trait PartStepper: Send {
    fn parts(&self) -> Parts;

    /// Appends the successors of one part, and sets in `footprint` each bit that they depend on or change.
    ///
    /// Call a state *covered* if, for each part, it agrees on the footprint with a state that was stepped. A covered
    /// state must have the successors of those parts: the same labels, with the same bits flipped.
    ///
    /// Returns false, with anything in `out`, where it cannot promise that, as for a state that halts.
    fn successors(&mut self, state: &[u64], part: usize, out: &mut Batch, footprint: &mut [u64]) -> bool;
}
