//! Any model as leaves and vectors, with the way back to its own states.

use std::sync::Arc;

use super::network::{Flat, Network};
use crate::core::lts::{Label, LabelId, Marker, State, StateId};

/// Why a model is one component.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indivisible(pub String);

/// A network whose product has the model's steps, and a loop for each [`Marker`] that holds in a state. A leaf may have
/// states that the product never reaches.
pub struct Components {
    /// The labels of its vectors are those of the literal stand-in for the same watch.
    pub flat: Arc<Flat>,
    /// Each merge of parts of the model, and its cause.
    pub merges: Vec<String>,
    /// The leaves stop at bounds that were guessed, and a step past one is marked as a fault. Where the model's own step
    /// does not fail, the search ends in [`Stop::Outgrown`](crate::Stop::Outgrown).
    pub is_bounded: bool,
    pub legend: Box<dyn Legend>,
    /// Unless it is empty, the model has only those steps of the product that no other outranks.
    pub ranking: Vec<Ranked>,
}

/// The priority of a step. It is 0 for those whose labels are their own, and below 0 for those that need `timeout`.
pub type Rank = i16;

/// A label that vectors have in place of that of their `step`.
#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    pub label: LabelId,
    pub rank: Rank,
    pub step: LabelId,
}

impl Components {
    /// Fails if the product alone does not give the model's steps.
    pub fn refuse_ranking(&self) -> Result<(), Indivisible> {
        let reason = || Indivisible("`timeout` or a priority makes some steps depend on every process".to_owned());
        self.ranking.is_empty().then_some(()).ok_or_else(reason)
    }

    /// The label of a marker, if some vector may have it.
    pub fn marker(&self, marker: Marker) -> Option<LabelId> {
        self.flat.labels.position(&Label::Marker(marker))
    }

    pub fn is_marker(&self, label: LabelId) -> bool {
        self.flat.labels.get(label).marker().is_some()
    }
}

/// A part of a model, and its bytes in each state of a leaf.
pub type NamedValues<'a> = (String, Vec<&'a [u8]>);

/// What the states of the leaves stand for.
pub trait Legend: Send + Sync {
    /// The state of the literal stand-in in which the leaves have these states.
    fn state(&self, locals: &[StateId]) -> State;

    /// The processes, cells and channels that a leaf is made of.
    fn contents(&self, _leaf: usize) -> Option<Vec<NamedValues<'_>>> {
        None
    }

    /// The states of the product that stand for one state of the model, if there can be any.
    fn aliases(&self) -> Option<Aliases> {
        None
    }
}

/// The buffers of a Promela model's first process outlive it in a network, though not in the model.
pub struct Aliases {
    /// The component of the first process, and its states in which that has been removed.
    pub leaf: usize,
    pub ended: Vec<StateId>,
    /// For each component with a buffer, and each of its states, the first that is then the same to the model.
    pub representatives: Vec<(usize, Vec<StateId>)>,
}

/// A model as a network without markers.
pub struct Hierarchy {
    pub network: Arc<Network>,
    /// Each merge of parts of the model, and its cause.
    pub merges: Vec<String>,
    /// Steps that fail were left out. The network has the model's LTS only if no run reaches one.
    pub may_fail: bool,
    /// Some steps give way to others, which the network does not show. So it has more steps than the model.
    pub has_priorities: bool,
    /// The components end at guessed bounds, so the network may have fewer steps than the model.
    pub is_bounded: bool,
}
