//! Decides what to compose next, by trying.
//!
//! Each component proposes a few groups, which are built and minimised under a budget. The one with the best
//! result takes the place of its members, and proposes groups in turn. When no group is good enough for the
//! budget, the planner stalls, and its caller may try to search what remains before it raises the budget.
//!
//! Choosing the order of composition in a network of vectors is the problem of Crouzen and Lang, "Smart Reduction"
//! (FASE 2011). Here the size of a group is measured, and not estimated.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::interface;
use super::neighbours::{Group, Layout};
use super::pool::{ComponentId, Pool, Projection};
use super::shape::{Built, Cache, Meter, Shape};
use crate::{Limits, Stop};

/// The states and transitions that a group may have at first.
const FIRST_BUDGET: u64 = 1 << 11;
const BUDGET_GROWTH: u64 = 4;
/// A group that grows must leave this much room in the budget. So a better one that needs more room is seen first.
const HEADROOM: u64 = 8;
/// How many groups that are tried together may have one member in common.
const MAX_RIVALS: usize = 6;
/// How much worse a group counts for taking a subnet apart.
const CROSSING_PENALTY: u64 = 8;
/// Projections are made for so many groups at a time.
const BATCH: usize = 1 << 12;

/// What the steps of an attempt share.
#[derive(Clone, Copy)]
pub struct Means<'a> {
    pub cache: &'a Cache,
    pub meter: &'a Meter,
    pub limits: &'a Limits,
}

impl Means<'_> {
    pub fn build(self, shape: &Arc<Shape>, budget: u64) -> Result<Option<Arc<Built>>, Stop> {
        self.cache.build(shape, budget, self.meter, self.limits)
    }

    /// As [`Pool::project`], which reads every rule of each member.
    fn project(self, pool: &Pool, group: &[ComponentId]) -> Result<Projection, Stop> {
        self.limits.check()?;
        self.meter.charge(group.iter().map(|&id| pool.degree(id) as u64).sum())?;
        Ok(pool.project(group))
    }

    /// Builds each distinct shape once, and several at a time.
    fn build_all(self, shapes: &[Arc<Shape>], budget: u64) -> Result<Vec<Option<Arc<Built>>>, Stop> {
        let mut known = IndexMap::<&Arc<Shape>, _, FxBuildHasher>::default();
        let place = |shape| {
            let entry = known.entry(shape);
            let place = entry.index();
            entry.or_insert_with(|| self.cache.find(shape, budget));
            place
        };
        let places = Vec::from_iter(shapes.iter().map(place));
        let mut unknown = Vec::from_iter(known.iter_mut().filter(|(_, built)| built.is_none()));
        let is_light = budget.saturating_mul(unknown.len() as u64) <= 8 * FIRST_BUDGET;
        let share = if is_light { usize::MAX } else { 1 };
        unknown.par_iter_mut().with_min_len(share).try_for_each(|(shape, built)| {
            **built = Some(self.build(shape, budget)?);
            Ok(())
        })?;
        Ok(places.into_iter().map(|place| known[place].clone().flatten()).collect())
    }
}

/// A group that has been built.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// Lower is better. Small results go first, which balances the tree, and most of all those that shrink.
    score: u64,
    /// The least budget under which it may be taken.
    needs: u64,
    group: Group,
}

pub struct Planner<'a> {
    pub pool: Pool,
    layout: Layout<'a>,
    pub budget: u64,
    /// The groups that are yet to be built under this budget.
    untried: Vec<Group>,
    ready: BinaryHeap<Reverse<Candidate>>,
    /// The groups that wait for a larger budget, or for an interface.
    postponed: Vec<Group>,
}

impl<'a> Planner<'a> {
    pub fn new(pool: Pool, layout: Layout<'a>) -> Self {
        let (untried, ready, postponed) = Default::default();
        Self { pool, layout, budget: FIRST_BUDGET, untried, ready, postponed }
    }

    /// Minimises each leaf that fits `budget`, and has it propose groups.
    pub fn start(&mut self, budget: u64, means: Means<'_>) -> Result<(), Stop> {
        for leaves in Vec::from_iter(self.pool.live()).chunks(BATCH) {
            let shapes = leaves.iter().map(|&leaf| Ok(means.project(&self.pool, &[leaf])?.shape));
            let shapes = shapes.collect::<Result<Vec<_>, Stop>>()?;
            means.build_all(&shapes, budget)?;
            for &leaf in leaves {
                self.take(&[leaf], budget, means)?;
            }
        }
        self.propose(Vec::from_iter(self.pool.live()));
        Ok(())
    }

    /// Composes groups until none is good enough for the budget. The last composition is left to the caller.
    pub fn advance(&mut self, means: Means<'_>) -> Result<(), Stop> {
        let _phase = means.limits.phase("composing");
        loop {
            self.try_groups(means)?;
            let Some(Reverse(Candidate { needs, group, .. })) = self.ready.pop() else { return Ok(()) };
            if !self.is_open(&group) {
                continue;
            }
            match if needs <= self.budget { self.take(&group, self.budget, means)? } else { None } {
                Some(id) => self.propose(vec![id]),
                None => self.postponed.push(group),
            }
        }
    }

    /// Tries the latest of the postponed groups within an interface. Tells whether one was composed.
    pub fn restrict(&mut self, means: Means<'_>) -> Result<bool, Stop> {
        let mut open = Vec::from_iter(self.postponed.iter().filter(|group| self.is_open(group)).cloned());
        open.sort_by_key(|group| Reverse(group.last().copied()));
        for group in open.into_iter().take(2) {
            let projection = means.project(&self.pool, &group)?;
            let Some(interface) = interface::around(&self.pool, &projection, self.budget, means)? else { continue };
            let shape = Arc::new(Shape { interface: Some(interface), ..Shape::clone(&projection.shape) });
            if let Some(built) = means.build(&shape, self.budget)?
                && self.rate(group, &built).needs <= self.budget
            {
                let id = self.replace(projection, built);
                self.propose(vec![id]);
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn raise_budget(&mut self) {
        self.budget = self.budget.saturating_mul(BUDGET_GROWTH);
        self.postponed.clear();
        self.propose(Vec::from_iter(self.pool.live()));
    }

    /// Whether no group is left but the whole.
    pub fn is_finished(&self) -> bool {
        !self.postponed.iter().any(|group| self.is_open(group))
    }

    fn is_open(&self, group: &[ComponentId]) -> bool {
        group.len() < self.pool.live_count && group.iter().all(|&id| self.pool.component(id).is_live)
    }

    /// A server with many clients is in only a few of the groups, since each costs as much as the server is large.
    fn propose(&mut self, ids: Vec<ComponentId>) {
        let (mut groups, mut rivals) = (IndexSet::<Group, FxBuildHasher>::default(), FxHashMap::default());
        for group in ids.into_iter().flat_map(|id| self.layout.proposals(&self.pool, id)) {
            if self.is_open(&group)
                && group.iter().all(|id| rivals.get(id).is_none_or(|&count: &usize| count < MAX_RIVALS))
                && let (place, true) = groups.insert_full(group)
            {
                groups[place].iter().for_each(|&id| *rivals.entry(id).or_default() += 1);
            }
        }
        self.untried.extend(groups);
    }

    fn try_groups(&mut self, means: Means<'_>) -> Result<(), Stop> {
        for groups in std::mem::take(&mut self.untried).chunks(BATCH) {
            let shapes = groups.iter().map(|group| Ok(means.project(&self.pool, group)?.shape));
            let shapes = shapes.collect::<Result<Vec<_>, Stop>>()?;
            for (group, built) in groups.iter().zip(means.build_all(&shapes, self.budget)?) {
                match built {
                    Some(built) => self.ready.push(Reverse(self.rate(group.clone(), &built))),
                    None => self.postponed.push(group.clone()),
                }
            }
        }
        Ok(())
    }

    fn rate(&self, group: Group, built: &Built) -> Candidate {
        let before = built.shape.weight();
        let after = built.piece.size().total();
        let penalty = if self.layout.crosses_subnets(&group) { CROSSING_PENALTY } else { 1 };
        let needs = if after <= before { 0 } else { after * HEADROOM };
        Candidate { score: (after * 256 / before).saturating_mul(after * penalty), needs, group }
    }

    /// Composes a group, unless its surroundings have changed so that it no longer fits.
    fn take(&mut self, group: &[ComponentId], budget: u64, means: Means<'_>) -> Result<Option<ComponentId>, Stop> {
        let projection = means.project(&self.pool, group)?;
        Ok(means.build(&projection.shape, budget)?.map(|built| self.replace(projection, built)))
    }

    fn replace(&mut self, projection: Projection, built: Arc<Built>) -> ComponentId {
        self.layout.merge(&projection.members);
        self.pool.replace(projection, built)
    }
}
