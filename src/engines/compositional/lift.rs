//! Brings a path of a reduced network back to the model.
//!
//! Each group is in some state of its product, whose class is the state that the level above sees. A step of its
//! minimal LTS becomes hidden steps within that class, and then one that matches. Each of those is a step of some
//! members, and so on down to the leaves. Every step that comes out is looked up in the model itself.

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pool::ComponentId;
use super::reduced::Reduced;
use super::shape::{Built, Meter};
use super::unfolded::Unfolded;
use crate::algorithms::equiv::ClassMap;
use crate::core::lts::{Batch, Edge, LabelId, Path, Run, State, StateId, Successors, System};
use crate::models::frontend::{Lifted, PathEnd};
use crate::models::network::{Cause, Vectors};
use crate::{Limits, Stop};

/// This is never a verdict.
const LOST: Stop = Stop::Internal("a run of the reduced system is no run of the model");

pub fn lift(reduced: &Reduced<'_>, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
    let limits = &limits.without_max_states();
    let mut lifter = Lifter::new(reduced, limits);
    match lifter.lift(path, end) {
        Ok(()) => Ok(Lifted { run: lifter.run, fails: false }),
        Err(Stop::Fault(_)) => Ok(Lifted { run: lifter.run, fails: true }),
        Err(stop) => Err(stop),
    }
}

/// A group's product, built once more, and the class of each of its states.
struct Opened {
    unfolded: Unfolded,
    classes: ClassMap,
}

impl Opened {
    /// The fewest hidden steps within the class of `from` to a state for which `exit` gives something, and that.
    fn walk<T>(&self, from: StateId, exit: impl Fn(StateId) -> Option<T>) -> Option<(Vec<Edge>, T)> {
        let class = self.classes.class_of(from);
        let mut parents = IndexMap::<StateId, usize, FxBuildHasher>::default();
        let (mut place, mut state) = (0, from);
        let found = loop {
            if let Some(found) = exit(state) {
                break found;
            }
            parents.entry(state).or_insert(0);
            for edge in self.unfolded.lts.split_edges(state).0 {
                if self.classes.class_of(edge.target) == class {
                    parents.entry(edge.target).or_insert(place);
                }
            }
            place += 1;
            state = *parents.get_index(place)?.0;
        };
        let back = std::iter::successors(Some(place), |&place| parents.get_index(place).map(|entry| *entry.1));
        let step = |place| Some(Edge { label: LabelId::TAU, target: *parents.get_index(place)?.0 });
        let mut steps = Vec::from_iter(back.take_while(|&place| place != 0).filter_map(step));
        steps.reverse();
        Some((steps, found))
    }

    /// The steps from `from` that stand for an edge of the minimal LTS.
    fn route(&self, from: StateId, edge: Edge) -> Option<Vec<Edge>> {
        let (mut steps, last) = self.walk(from, |state| {
            let matching = self.unfolded.lts.edges_with(state, edge.label).iter();
            // States are numbered breadth first, so this choice soon closes the cycle of a divergence.
            let matching = matching.filter(|own| self.classes.class_of(own.target) == Some(edge.target));
            matching.min_by_key(|own| own.target != state).copied()
        })?;
        steps.push(last);
        Some(steps)
    }
}

enum Task {
    /// The component takes this edge of its own LTS.
    Move(ComponentId, Edge),
    /// The group takes this edge of its product.
    Step(ComponentId, Edge),
    /// The leaves' moves from this place in the list on are one step of the model, which looks like this label.
    Emit(usize, LabelId),
    /// The component takes hidden steps until it has none.
    Settle(ComponentId),
}

struct Lifter<'a> {
    reduced: &'a Reduced<'a>,
    limits: &'a Limits,
    opened: FxHashMap<*const Built, Rc<Opened>>,
    /// The state of each leaf, and then that of each group's product.
    current: Vec<StateId>,
    /// The last is done first.
    tasks: Vec<Task>,
    /// Moves of leaves that wait for their partners.
    pending: Vec<(ComponentId, StateId)>,
    successors: Successors<'a>,
    state: State,
    run: Run,
}

impl<'a> Lifter<'a> {
    fn new(reduced: &'a Reduced<'a>, limits: &'a Limits) -> Self {
        Self {
            reduced,
            limits,
            opened: FxHashMap::default(),
            current: reduced.pool.components.iter().map(|component| component.piece.lts.initial()).collect(),
            tasks: Vec::new(),
            pending: Vec::new(),
            successors: Successors::new(reduced.literal),
            state: reduced.literal.initial(),
            run: Run::default(),
        }
    }

    /// Ends in [`Stop::Fault`] where the run so far leads to a step that fails.
    fn lift(&mut self, path: &Path, end: PathEnd) -> Result<(), Stop> {
        let reduced = self.reduced;
        let (stem, cycle) = path.steps.split_at(path.loop_start.unwrap_or(path.steps.len()));
        let last = self.follow(reduced.initial(), stem)?;
        if !cycle.is_empty() {
            // The model may need several rounds of the loop to come back to a state.
            let mut starts = FxHashMap::default();
            self.run.loop_start = loop {
                match starts.insert(self.state.clone(), self.run.choices.len()) {
                    None => self.follow(last.clone(), cycle)?,
                    start => break start,
                };
            };
            return Ok(());
        }
        let successors = self.unbeaten(&last)?;
        if end == PathEnd::Fault {
            let mut steps = successors.iter().map(|(label, target)| (reduced.step_of(label), target));
            let (label, target) = steps.find(|&(label, _)| Some(label) == reduced.fault).ok_or(LOST)?;
            self.follow(last, &[(label, target.into())])?;
            return Err(LOST);
        }
        let outranks_tau = |label| reduced.priorities.as_ref().is_some_and(|priorities| priorities.rank(label) > 0);
        if end == PathEnd::Stable && !successors.labels().iter().any(|&label| label.is_tau() || outranks_tau(label)) {
            self.settle()?;
        }
        self.run.loop_start = path.loop_start.map(|_| self.run.choices.len());
        Ok(())
    }

    fn unbeaten(&self, state: &[u64]) -> Result<Batch, Stop> {
        let mut successors = Batch::new(self.reduced.width());
        self.reduced.unbeaten(state, &mut successors).map_err(|_| LOST)?;
        Ok(successors)
    }

    /// Lets each component take hidden steps until it has none.
    fn settle(&mut self) -> Result<(), Stop> {
        self.tasks.extend(self.reduced.live.iter().rev().map(|&id| Task::Settle(id)));
        self.work()
    }

    /// Takes steps of the reduced system from `state`, and gives the state that they end in.
    fn follow(&mut self, mut state: State, steps: &[(LabelId, State)]) -> Result<State, Stop> {
        let Reduced { product, vectors, live, priorities, .. } = self.reduced;
        for (label, target) in steps {
            let (mut label, target) = (*label, &target[..product.width()]);
            if let Some(priorities) = priorities {
                let is_step = |&(own, to): &(LabelId, &[u64])| priorities.step_of(own) == label && to == target;
                label = self.unbeaten(&state)?.iter().find(is_step).ok_or(LOST)?.0;
                // A `timeout` waits for every hidden step.
                if priorities.rank(label) < 0 {
                    self.settle()?;
                }
            }
            let cause = product.cause(&state, label, target).ok_or(LOST)?;
            self.share_out((vectors, live), cause, |member| product.local(target, member as usize), true);
            self.work()?;
            state = target.into();
        }
        Ok(state)
    }

    /// Gives each member its part in a step of their product. The step is whole if no one outside takes part.
    fn share_out(
        &mut self,
        (vectors, members): (&Vectors, &[ComponentId]),
        cause: Cause,
        target_of: impl Fn(u32) -> StateId,
        is_whole: bool,
    ) {
        let task = |member: u32, label| Task::Move(members[member as usize], Edge { label, target: target_of(member) });
        match cause {
            Cause::Tau(member) => self.tasks.push(task(member, LabelId::TAU)),
            Cause::Vector(number) => {
                let vector = vectors.get(number as usize);
                self.tasks.extend(is_whole.then_some(Task::Emit(self.pending.len(), vector.result)));
                self.tasks.extend(vector.parts.iter().map(|part| task(part.component, part.label)));
            }
        }
    }

    fn work(&mut self) -> Result<(), Stop> {
        let mut ticker = self.limits.ticker();
        while let Some(task) = self.tasks.pop() {
            ticker.tick(16)?;
            let (Task::Move(id, _) | Task::Step(id, _) | Task::Settle(id)) = task else {
                let Task::Emit(first, label) = task else { unreachable!() };
                self.emit(first, self.reduced.step_of(label))?;
                continue;
            };
            let (component, from) = (self.reduced.pool.component(id), self.current[id as usize]);
            let Some(built) = &component.built else {
                if let Task::Move(_, edge) = task {
                    self.tasks.extend(edge.label.is_tau().then_some(Task::Emit(self.pending.len(), LabelId::TAU)));
                    self.pending.push((id, edge.target));
                }
                continue;
            };
            let opened = self.open(built)?;
            let unfolded @ Unfolded { lts, .. } = &opened.unfolded;
            let steps = match task {
                Task::Step(_, edge) => {
                    self.current[id as usize] = edge.target;
                    let (cause, group) =
                        (unfolded.cause(from, edge).ok_or(LOST)?, (&built.shape.vectors, &component.members[..]));
                    self.share_out(group, cause, |member| unfolded.local(edge.target, member), edge.label.is_tau());
                    continue;
                }
                Task::Move(_, edge) => opened.route(from, edge).ok_or(LOST)?,
                // Where divergence is not kept there may be no state to rest in, and none is needed.
                _ => match opened.walk(from, |state| lts.split_edges(state).0.is_empty().then_some(())) {
                    Some((steps, ())) => {
                        self.tasks.extend(component.members.iter().rev().map(|&member| Task::Settle(member)));
                        steps
                    }
                    None => continue,
                },
            };
            self.tasks.extend(steps.into_iter().rev().map(|edge| Task::Step(id, edge)));
        }
        Ok(())
    }

    fn open(&mut self, built: &Arc<Built>) -> Result<Rc<Opened>, Stop> {
        Ok(match self.opened.entry(Arc::as_ptr(built)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let unfolded = Unfolded::new(&built.shape, u64::MAX, &Meter::new(u64::MAX), self.limits)?;
                let classes = built.shape.minimize(&unfolded.lts, self.limits)?.classes;
                entry.insert(Rc::new(Opened { unfolded, classes })).clone()
            }
        })
    }

    fn emit(&mut self, first: usize, class: LabelId) -> Result<(), Stop> {
        let Reduced { components, view, literal, .. } = self.reduced;
        self.limits.check()?;
        self.pending.drain(first..).for_each(|(leaf, target)| self.current[leaf as usize] = target);
        if let Err(halt) = self.successors.enter(self.state.clone()) {
            return Err(halt.into_stop(|| Ok(Path::default())));
        }
        if components.is_bounded && Some(class) == self.reduced.fault {
            return Err(Stop::Outgrown);
        }
        self.state = components.legend.state(&self.current[..components.flat.leaves.len()]);
        let own = |label| components.flat.labels.position(literal.labels().read().get(label));
        let choice =
            self.successors.position(&self.state, |label| own(label).map(|own| view.class_of(own)) == Some(class));
        self.run.choices.push(choice.ok_or(LOST)?);
        Ok(())
    }
}
