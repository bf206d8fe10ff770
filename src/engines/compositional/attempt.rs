//! Answers one question by composition.

use super::neighbours::Layout;
use super::planner::{Means, Planner};
use super::pool::Pool;
use super::shape::Meter;
use super::view::View;
use super::{Plan, Reduced};
use crate::algorithms::explore::{self, Tactic};
use crate::core::lts::{Marker, Path};
use crate::engines::{Answer, EngineKind, Failure, Outcome, Question, Task, explicit};
use crate::models::components::Components;
use crate::models::frontend::{StandIn, Watch};
use crate::{Limits, Stop};

/// A search takes this many transitions in the time in which one is built and minimised.
const SEARCH_ADVANTAGE: u64 = 4;
/// Under one budget, interfaces may cost this many times the budget for each group that they let through.
const INTERFACE_SHARE: u64 = 4;
/// Each round in which nothing is composed doubles the search's share, up to so many times.
const MAX_IDLE_ROUNDS: u32 = 3;

pub struct Attempt<'a> {
    question: &'a Question<'a>,
    watch: &'a Watch,
    components: &'a Components,
    /// The literal system, with the labels of the components.
    literal: &'a dyn StandIn,
    task: &'a Task<'a>,
    view: View,
    planner: Planner<'a>,
}

impl<'a> Attempt<'a> {
    pub fn new(
        question: &'a Question<'a>,
        watch: &'a Watch,
        components: &'a Components,
        literal: &'a dyn StandIn,
        task: &'a Task<'a>,
    ) -> Result<Self, Stop> {
        Self::seeing(&[Marker::Fault], question, watch, components, literal, task)
    }

    /// The same with each leaf minimised by itself, and nothing composed. Valid end states stay visible. Where the
    /// model's own states are wanted, the leaves stay as they are.
    pub fn of_leaves(
        question: &'a Question<'a>,
        watch: &'a Watch,
        components: &'a Components,
        literal: &'a dyn StandIn,
        task: &'a Task<'a>,
    ) -> Result<Self, Stop> {
        let mut attempt = Self::seeing(&[Marker::Fault, Marker::ValidEnd], question, watch, components, literal, task)?;
        if !attempt.is_literal() {
            let means = Means { cache: &task.options.cache, meter: &Meter::new(u64::MAX), limits: task.limits };
            attempt.planner.start(u64::MAX, means)?;
        }
        Ok(attempt)
    }

    fn seeing(
        markers: &[Marker],
        question: &'a Question<'a>,
        watch: &'a Watch,
        components: &'a Components,
        literal: &'a dyn StandIn,
        task: &'a Task<'a>,
    ) -> Result<Self, Stop> {
        let flat = &*components.flat;
        let mut view = if is_literal(question, task) {
            View::of_all(&flat.labels, super::Congruence::Strong)
        } else {
            View::of(question, &flat.labels)
        };
        markers.iter().filter_map(|&marker| components.marker(marker)).for_each(|label| view.single_out(label));
        view.add_ranking(components);
        let layout = Layout::new(&flat.nodes, flat.leaves.iter().map(|leaf| leaf.node));
        let pool = Pool::of_network(flat, &view, components.marker(Marker::ValidEnd), task.limits)?;
        Ok(Self { question, watch, components, literal, task, view, planner: Planner::new(pool, layout) })
    }

    /// Whether nothing is hidden or minimised.
    pub fn is_literal(&self) -> bool {
        is_literal(self.question, self.task)
    }

    pub fn plan(&self) -> Plan {
        Plan::new(self.components, &self.view, &self.planner.pool)
    }

    /// Composes and searches in turn, with about the same work for each, until a search ends.
    pub(super) fn run(&mut self, means: Means<'_>) -> Result<Answer, Failure> {
        self.planner.start(u64::MAX, means)?;
        let mut idle_rounds = 0;
        loop {
            let before = self.planner.pool.live_count;
            self.planner.advance(means)?;
            idle_rounds = if self.planner.pool.live_count < before { 0 } else { MAX_IDLE_ROUNDS.min(idle_rounds + 1) };
            if let Some(answer) = self.try_search(1 << idle_rounds, means)? {
                return Ok(answer);
            }
            let (start, mut allowed) = (means.meter.spent(), self.planner.budget * INTERFACE_SHARE);
            let before = self.planner.pool.live_count;
            while means.meter.spent() - start < allowed && self.planner.restrict(means)? {
                self.planner.advance(means)?;
                allowed += self.planner.budget * INTERFACE_SHARE;
            }
            if self.planner.pool.live_count * 2 > before {
                self.planner.raise_budget();
            }
        }
    }

    /// Searches what remains of the network, as far as `limits` allow.
    pub fn search(&self, limits: &Limits) -> Result<Answer, Failure> {
        self.answer(&self.reduced(), Tactic::Mixed, limits)
    }

    /// Whether some component has become smaller.
    pub fn has_gained(&self) -> bool {
        let mut built = self.planner.pool.components.iter().filter_map(|component| component.built.as_ref());
        built.any(|built| built.piece.size().states < built.before.states)
    }

    /// What remains of the network.
    pub fn reduced(&self) -> Reduced<'_> {
        Reduced::new(self.components, &self.view, &self.planner.pool, self.literal)
    }

    fn answer(&self, reduced: &Reduced<'_>, tactic: Tactic, limits: &Limits) -> Result<Answer, Failure> {
        let task = Task { limits, ..*self.task };
        let is_faultless = || {
            if self.question.can_pass_early() && reduced.may_fail() {
                explore::count(reduced, limits).map(drop)
            } else {
                Ok(())
            }
        };
        let (outcome, counts) = match is_faultless() {
            Ok(()) => explicit::search(self.question, self.watch, reduced, tactic, &task)?,
            Err(stop) => (Outcome::<Path>::lift(Err(stop), reduced, limits)?, Default::default()),
        };
        Ok(Answer { plan: Some(self.plan()), ..Answer::new(EngineKind::Compositional, outcome, counts) })
    }

    fn try_search(&self, share: u64, means: Means<'_>) -> Result<Option<Answer>, Failure> {
        let (reduced, is_last) = (self.reduced(), self.planner.is_finished());
        let due = if is_last { u64::MAX } else { means.meter.spent().max(self.planner.budget) / 2 };
        let work = due.min(means.meter.left());
        let states = if is_last && work > u64::MAX / 2 {
            u64::MAX
        } else {
            match reduced.states_for(work.saturating_mul(SEARCH_ADVANTAGE * share)) {
                Some(states) => states,
                None if is_last => return Err(Stop::Budget.into()),
                None => return Ok(None),
            }
        };
        match self.answer(
            &reduced,
            if states == u64::MAX { Tactic::Mixed } else { Tactic::SwarmLast },
            &means.limits.with_max_states(states),
        ) {
            Err(Failure::Stopped(Stop::Budget)) if !is_last => {
                means.limits.check()?;
                means.meter.charge(work)?;
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

fn is_literal(question: &Question<'_>, task: &Task<'_>) -> bool {
    task.options.literal || matches!(question, Question::Count)
}
