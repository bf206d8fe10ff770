//! What fixpoints and traces need of a kind of diagram.

use crate::Stop;
use crate::algorithms::diagram::{Direction, combine};
use crate::core::lts::LabelId;

/// A system whose reachable states are known. Every set lies within those.
pub trait Domain: Copy {
    /// Equal sets compare as equal.
    type Set: Clone + PartialEq;
    type State: Clone + Eq + std::hash::Hash;
    /// The steps that have one of some labels.
    type Steps: Clone;

    fn initial(self) -> Self::State;
    fn reachable(self) -> Self::Set;
    fn empty(self) -> Self::Set;
    fn singleton(self, state: &Self::State) -> Result<Self::Set, Stop>;

    fn is_empty(self, set: &Self::Set) -> bool;
    fn contains(self, set: &Self::Set, state: &Self::State) -> bool;
    /// A member of a set that has one.
    fn pick(self, set: &Self::Set) -> Self::State;

    fn and(self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;
    fn or(self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;
    fn minus(self, a: &Self::Set, b: &Self::Set) -> Result<Self::Set, Stop>;

    fn steps(self, labels: &[LabelId]) -> Result<Self::Steps, Stop>;
    fn all_steps(self) -> Result<Self::Steps, Stop>;
    fn has_label(steps: &Self::Steps, label: LabelId) -> bool;
    /// The same steps in small parts, from the top of the diagrams down.
    fn parts(self, steps: &Self::Steps) -> Result<Vec<Self::Steps>, Stop>;

    /// The states of `care` that are one step away from `set`.
    fn step(
        self,
        direction: Direction,
        set: &Self::Set,
        steps: &Self::Steps,
        care: &Self::Set,
    ) -> Result<Self::Set, Stop>;
    /// The states from which any number of steps within `care` lead into `set`, which must lie within it.
    fn leading_to(self, set: &Self::Set, steps: &Self::Steps, care: &Self::Set) -> Result<Self::Set, Stop>;

    /// The states that one of `steps` leads to from `state`, each with a number for the kind of its step. It is `None` if they
    /// cannot be listed for the `work` that is left.
    fn successors(
        self,
        _state: &Self::State,
        _steps: &Self::Steps,
        _work: &mut u64,
    ) -> Option<Vec<(usize, Self::State)>> {
        None
    }

    /// The steps of recursion so far.
    fn work(self) -> u64;
    /// The work of a turn, if the job under way has just used one up and is to be tried again with more.
    fn ended_turn(self) -> Option<u64> {
        None
    }
    /// The result of `job`, or `None` if it has given up after so much `work`.
    fn within<T>(self, _work: u64, job: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>, Stop> {
        job().map(Some)
    }
    /// Says that the fixpoints are solved, so that it would be a waste to start again in another order of the variables.
    fn keep_order(self) {}

    /// The states from which `steps` stay in `within` for ever, or lead within it into `goal`, which must lie within it.
    fn staying(self, steps: &Self::Steps, within: &Self::Set, goal: &Self::Set) -> Result<Self::Set, Stop> {
        let mut states = within.clone();
        while let kept = self.or(goal, &self.step(Direction::Backward, &states, steps, &states)?)?
            && kept != states
        {
            states = kept;
        }
        Ok(states)
    }

    /// The states that have none of `steps`.
    fn disabling(self, steps: &Self::Steps) -> Result<Self::Set, Stop> {
        self.complement(&self.step(Direction::Backward, &self.reachable(), steps, &self.reachable())?)
    }

    fn enabling(self, steps: &Self::Steps) -> Result<Self::Set, Stop> {
        self.complement(&self.disabling(steps)?)
    }

    fn deadlocks(self) -> Result<Self::Set, Stop> {
        self.disabling(&self.all_steps()?)
    }

    fn complement(self, set: &Self::Set) -> Result<Self::Set, Stop> {
        self.minus(&self.reachable(), set)
    }

    fn any(self, sets: Vec<Self::Set>) -> Result<Self::Set, Stop> {
        Ok(combine(sets, |a, b| self.or(a, b))?.unwrap_or_else(|| self.empty()))
    }

    fn all(self, sets: Vec<Self::Set>) -> Result<Self::Set, Stop> {
        Ok(combine(sets, |a, b| self.and(a, b))?.unwrap_or_else(|| self.reachable()))
    }
}
