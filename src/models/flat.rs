//! An explicit LTS as a model.

use std::sync::Arc;

use super::components::{Components, Hierarchy, Indivisible, Legend};
use super::frontend::{Frontend, Lifted, NoPropositions, PathEnd, Purpose, StandIn, Valuator, Watch};
use super::network::{Network, name_of_file};
use crate::core::digest;
use crate::core::lts::explain::Explain;
use crate::core::lts::{Labels, Lts, LtsSystem, Path, State, StateId};
use crate::{Limits, Stop};

/// It is one actor, which moves in every step. So each run is fair, and no actor need be watched.
pub struct FlatModel {
    /// What messages call its file.
    pub name: String,
    /// It may have states that cannot be reached.
    pub lts: Arc<Lts>,
}

impl FlatModel {
    fn network(&self) -> Network {
        Network::new(name_of_file(&self.name), self.lts.clone())
    }
}

impl Frontend for FlatModel {
    fn system(&self) -> Box<dyn Explain + '_> {
        Box::new(self.lts.as_system())
    }

    fn as_lts(&self) -> Option<&Arc<Lts>> {
        Some(&self.lts)
    }

    fn lend_stand_in(&self, _: &Purpose<'_>, search: &mut dyn FnMut(&dyn StandIn)) {
        search(&self.lts.as_system());
    }

    fn components(&self, _: &Watch, _: &Limits) -> Result<Result<Components, Indivisible>, Stop> {
        let flat = self.network().flatten().map_err(|too_large| Indivisible(too_large.message));
        Ok(flat.map(|flat| Components {
            ranking: Vec::new(),
            flat: Arc::new(flat),
            merges: Vec::new(),
            is_bounded: false,
            legend: Box::new(OneLeaf),
        }))
    }

    fn hierarchy(&self, _: &Limits) -> Result<Result<Hierarchy, Indivisible>, Stop> {
        Ok(Ok(Hierarchy {
            network: Arc::new(self.network()),
            merges: Vec::new(),
            may_fail: false,
            has_priorities: false,
            is_bounded: false,
        }))
    }

    fn actor_count(&self) -> usize {
        0
    }

    fn labels(&self) -> Labels {
        self.lts.labels().clone()
    }

    fn digest(&self) -> u64 {
        self.lts.digest()
    }
}

impl Lts {
    /// A hash of its states, steps and labels.
    pub(crate) fn digest(&self) -> u64 {
        digest((self.initial(), self.rows(), Vec::from_iter(self.labels().iter())))
    }
}

struct OneLeaf;

impl Legend for OneLeaf {
    fn state(&self, locals: &[StateId]) -> State {
        Box::new([locals[0].into()])
    }
}

impl StandIn for LtsSystem<'_> {
    fn valuator(&self, _: bool) -> Option<Box<dyn Valuator + '_>> {
        Some(Box::new(NoPropositions))
    }

    fn lift(&self, path: &Path, end: PathEnd, _: &Limits) -> Result<Lifted, Stop> {
        Lifted::literally(self, path, end)
    }
}
