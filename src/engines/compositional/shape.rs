//! A group of components without its names and its place, and the minimal LTS that it comes to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::piece::{Piece, Size};
use super::unfolded::Unfolded;
use super::view::Congruence;
use crate::algorithms::equiv::{self, Divergence, Equivalence, Minimized};
use crate::core::lts::{LabelId, Lts};
use crate::models::network::Vectors;
use crate::{Limits, Stop};

/// All that the minimal LTS of a group depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub members: Vec<Piece>,
    /// Over the members. A result is `tau`, or a label by which the group meets the rest.
    pub vectors: Vectors,
    /// For each result, whether it must be matched at once.
    pub strong: Vec<bool>,
    pub congruence: Congruence,
    /// Has at least the sequences of results that the rest of the network can take part in.
    pub interface: Option<Piece>,
}

impl Shape {
    /// The states and transitions of all the members.
    pub fn weight(&self) -> u64 {
        self.members.iter().map(|piece| piece.size().total()).sum()
    }

    pub fn minimize(&self, lts: &Lts, limits: &Limits) -> Result<Minimized, Stop> {
        let equivalence = match self.congruence {
            Congruence::Divsharp if self.strong.contains(&true) => {
                let is_strong = |label: LabelId| self.strong[label.index()];
                return equiv::minimize_sharp(lts, is_strong, Divergence::Kept, limits);
            }
            Congruence::Strong => Equivalence::Strong,
            Congruence::Divsharp | Congruence::Divbranching => Equivalence::Divbranching,
            Congruence::Branching => Equivalence::Branching,
            Congruence::WeakTrace => Equivalence::WeakTrace,
        };
        equiv::minimize(lts, equivalence, limits)
    }
}

/// A shape with its minimal LTS.
#[derive(Debug)]
pub struct Built {
    pub shape: Arc<Shape>,
    /// Its size before minimisation.
    pub before: Size,
    pub piece: Piece,
}

/// Counts an attempt's work, in about states and transitions built. Unlike time, this is the same in every run.
#[derive(Debug)]
pub struct Meter {
    spent: AtomicU64,
    allowed: AtomicU64,
}

impl Meter {
    /// What it costs to build and minimise a group of no size.
    pub const SETUP: u64 = 100;

    pub fn new(allowed: u64) -> Self {
        Self { spent: AtomicU64::new(0), allowed: allowed.into() }
    }

    /// Allows more.
    pub fn extend(&self, work: u64) {
        self.allowed.store(self.allowed.load(Relaxed).saturating_add(work), Relaxed);
    }

    pub fn charge(&self, work: u64) -> Result<(), Stop> {
        self.spent.fetch_add(work, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<(), Stop> {
        if self.spent() > self.allowed.load(Relaxed) { Err(Stop::Budget) } else { Ok(()) }
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    pub fn left(&self) -> u64 {
        self.allowed.load(Relaxed).saturating_sub(self.spent())
    }
}

#[derive(Clone, Debug)]
enum Known {
    Built(Arc<Built>),
    /// It did not fit this budget.
    Exceeds(u64),
}

/// The groups that have been tried. It may be kept from one model to the next.
#[derive(Debug, Default)]
pub struct Cache(Mutex<Entries>);

#[derive(Debug, Default)]
struct Entries {
    known: FxHashMap<Arc<Shape>, Known>,
    /// The size of what has been added since the groups that are in no plan were last dropped.
    added: u64,
}

impl Entries {
    const MAX_ADDED: u64 = 1 << 22;

    fn insert(&mut self, shape: Arc<Shape>, known: Known) {
        if self.added > Self::MAX_ADDED.max(self.known.len() as u64) {
            self.known.retain(|_, known| matches!(known, Known::Built(built) if Arc::strong_count(built) > 1));
            self.added = 0;
        }
        self.added += 2 * shape.vectors.part_count() as u64;
        if let Known::Built(built) = &known {
            self.added += built.piece.size().total().min(Self::MAX_ADDED / 16);
        }
        self.known.insert(shape, known);
    }
}

impl Cache {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets all groups, to free their memory.
    pub fn clear(&self) {
        *self.entries() = Entries::default();
    }

    /// The answer of [`Self::build`], if it takes no work.
    pub(super) fn find(&self, shape: &Shape, budget: u64) -> Option<Option<Arc<Built>>> {
        match self.entries().known.get(shape)? {
            Known::Built(built) => Some(Some(built.clone())),
            Known::Exceeds(tried) => (*tried >= budget).then_some(None),
        }
    }

    /// Gives `None` for a group that has more than `budget` states and transitions.
    pub(super) fn build(
        &self,
        shape: &Arc<Shape>,
        budget: u64,
        meter: &Meter,
        limits: &Limits,
    ) -> Result<Option<Arc<Built>>, Stop> {
        if let Some(known) = self.find(shape, budget) {
            return Ok(known);
        }
        meter.check()?;
        let built =
            Unfolded::new(shape, budget.min(meter.left()), meter, limits).and_then(|Unfolded { lts, .. }| {
                // Determinising can make an LTS grow.
                let is_traces = shape.congruence == Congruence::WeakTrace;
                let limits = limits.with_max_states(if is_traces { budget } else { u64::MAX });
                let piece = Piece::new(shape.minimize(&lts, &limits)?.lts);
                Ok(Arc::new(Built { shape: shape.clone(), before: Size::of(&lts), piece }))
            });
        let built = match built {
            Ok(built) => Some(built),
            Err(Stop::Budget | Stop::Capacity(_)) => meter.check().and(limits.check()).map(|()| None)?,
            Err(stop) => return Err(stop),
        };
        self.entries().insert(shape.clone(), built.clone().map_or(Known::Exceeds(budget), Known::Built));
        Ok(built)
    }
}
