//! Proofs for every n. `docs/every-n.md` has the argument for each step.
//!
//! The text shows that the family is uniform. The members and their steps are then read off a few instances
//! (`sample`), as a row or a tree. A method makes finite systems that stand for all large instances, and the ordinary
//! engines check those (`subject`).

mod assembly;
mod assumption;
mod counters;
mod growth;
mod pointers;
mod ports;
mod refinement;
mod row;
mod sample;
mod subject;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;

use crate::models::family::{self, Ltl, Margins, Uniformity};
use crate::models::network::Automaton;
use crate::report::{Argument, Obstacle};
use crate::solve::{Demand, Goal, goals};
use crate::{Diagnostic, Error, Format, LoadOptions, Lts, Model, Options, Query, Stop};
use row::{Row, Shape};
use sample::Samples;
use subject::Subject;

/// How often the margins are widened for the members to become alike.
const WIDER_MARGINS: i64 = 3;

type Proven<T> = Result<T, Obstacle>;

impl From<Stop> for Obstacle {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        match error {
            Error::Input(diagnostic) => Self::Instance(diagnostic),
            Error::Stopped(stop) => stop.into(),
        }
    }
}

/// A model with one parameter left open, and what is asked of it.
pub struct Family<'a> {
    pub path: &'a Path,
    pub load: &'a LoadOptions,
    pub parameter: &'a str,
    /// Its least value, whose instance is known to be well formed.
    pub first: i64,
    pub query: &'a Query<'a>,
    pub options: &'a Options,
    /// A network invariant to try in place of those that would be found.
    pub invariant: Option<&'a Lts>,
}

impl Family<'_> {
    fn instance(&self, n: i64) -> crate::Result<Model> {
        Model::load(self.path, &self.load.with_values(&[(self.parameter.to_owned(), n)].into()))
    }

    /// For each property, its name and why it holds of every n from some value on.
    pub fn prove(&self) -> crate::Result<Vec<(String, Proven<Vec<Argument>>)>> {
        let model = self.instance(self.first)?;
        let goals = goals(&model, self.query, &self.options.limits)?.into_iter().enumerate();
        Ok(goals.map(|(number, goal)| (goal.name.clone(), self.prove_one(&model, number, &goal))).collect())
    }

    fn prove_one(&self, model: &Model, number: usize, goal: &Goal) -> Proven<Vec<Argument>> {
        let uniformity = self.uniformity(model, goal)?;
        let Margins { head, tail, stride, doubling, .. } = uniformity.margins;
        if let Some(reach) = doubling {
            let (from, sizes) = tree::sizes(&uniformity, reach);
            let samples = Samples::read(self, &uniformity, number, &sizes, 0)?;
            let subject = Subject::new(&samples, self);
            return Ok(vec![tree::prove(&samples, &uniformity, &subject, from, self.invariant)?]);
        }
        // A proof is of all runs, and so of the fair ones. But an unfair run is no violation.
        let is_fair = matches!(self.query, Query::Verify(verify) if verify.fairness.is_some());
        let unfair =
            || Obstacle::Property(Diagnostic::new("it does not hold without fairness, and a proof assumes none"));
        let prove = |tail| match self.prove_shape(&uniformity, number, Shape { head, tail, stride }) {
            Err(Obstacle::Violated(_)) if is_fair && matches!(goal.demand, Demand::Temporal(_)) => Err(unfair()),
            proven => proven,
        };
        // The middle has whole cells, so each remainder of n has a tail of its own.
        (tail..tail + stride).map(prove).collect()
    }

    /// What the texts of the model and of the property show together.
    fn uniformity(&self, model: &Model, goal: &Goal) -> Proven<Uniformity> {
        let refuse = |text: &str| Err(Obstacle::Property(Diagnostic::new(text)));
        let ltl = match (&goal.demand, &goal.alone) {
            (Demand::Temporal(_), Query::Verify(verify)) => match (&verify.blocks[..], &verify.formulas[..]) {
                ([block], _) => Some(Ltl::Block(block)),
                (_, [text]) => Some(Ltl::Formula(text)),
                _ => return refuse("a proof does not cover never claims, or `progress` and `accept` labels"),
            },
            _ => None,
        };
        let mut uniformity = family::uniformity(model, self.parameter, ltl).map_err(Obstacle::Text)?;
        let Uniformity { margins, indexed_names, dependents, .. } = &mut uniformity;
        let is_promela = model.format() == Format::Promela;
        let depends = |name: &&String| {
            dependents.contains(*name) || *name == self.parameter || *name == crate::solve::ACTOR_COUNT
        };
        if let Some(name) = goal.names.iter().find(depends).filter(|_| !(is_promela && ltl.is_some())) {
            return refuse(&format!("the formula uses `{name}`, so it is another for each size"));
        }
        let greatest = match &goal.demand {
            Demand::Formula(property, _) if !property.actors().is_empty() => {
                return refuse("a proof does not cover a formula that names processes or leaves as actors");
            }
            Demand::Formula(property, _) if property.needs_all_labels() => {
                return refuse("a quantifier of the formula ranges over more values as the family grows");
            }
            Demand::Formula(_, Some(_)) if is_promela => {
                return refuse("a proof covers the variables of a Promela model in LTL, and not in backquotes");
            }
            Demand::Formula(property, _) => mucalc::analysis::greatest_number(property, indexed_names)
                .map_err(|message| Obstacle::Property(crate::models::formulas::diagnostic(&message)))?,
            Demand::Temporal(watched) => {
                let each = watched.property.written.actions.iter().map(|action| action.greatest_number(indexed_names));
                each.collect::<Result<Vec<_>, _>>().map_err(Obstacle::Property)?.into_iter().flatten().max()
            }
            Demand::NoDeadlock | Demand::Assertions => None,
        };
        let watch = goal.question(&Default::default()).watch();
        if watch.events && !indexed_names.is_empty() && !relabels_uniformly(self.load) {
            return refuse("--rename, or a pattern of --hide or --keep, may treat some members in a way of their own");
        }
        let too_many =
            |_| Obstacle::Property(Diagnostic::new("the formula names a member that is too far from the first"));
        greatest.map_or(Ok(()), |greatest| margins.tell_apart(greatest)).map_err(too_many)?;
        if !is_promela && !watch.propositions.is_empty() {
            // The formula does not depend on n, so it names the same leaves in each instance.
            let components = sample::components(goal.model(model), &watch, &self.options.limits)?;
            let seats = uniformity.seating.seats(model, &components, self.first).map_err(Obstacle::Text)?;
            // A predicate that is constant in this instance need not be so in a larger one.
            for seat in goal.model(model).named_leaves().iter().map(|&leaf| &seats[leaf]) {
                if seat.states.iter().any(|state| !state.indices.is_empty()) {
                    return refuse("a proof does not cover a predicate on an automaton that remembers members");
                }
                seat.site.map_or(Ok(()), |site| uniformity.margins.extend_head(site)).map_err(too_many)?;
            }
        }
        Ok(uniformity)
    }

    fn prove_shape(&self, uniformity: &Uniformity, number: usize, shape: Shape) -> Proven<Argument> {
        let attempt = |widenings| {
            let (row, samples) = self.read_row(uniformity, number, shape, widenings)?;
            Proven::Ok((self.prove_row(&row, &Subject::new(&samples, self)), samples.is_bounded))
        };
        // The ranges that were guessed for the variables may be too narrow, or differ from one member to the next.
        match attempt(0) {
            Ok((Err(Obstacle::NoInvariant), true)) => attempt(1)?.0,
            Err(unlike @ Obstacle::Unlike(_)) => attempt(usize::MAX).map_err(|_| unlike)?.0,
            first => first?.0,
        }
    }

    /// Near an end, the members may reach other states than the rest. So the ends are widened until the rest are alike.
    fn read_row(
        &self,
        uniformity: &Uniformity,
        number: usize,
        narrowest: Shape,
        widenings: usize,
    ) -> Proven<(Row, Samples)> {
        let mut shape = narrowest;
        loop {
            let mut samples = Samples::read(self, uniformity, number, &shape.samples(uniformity), widenings)?;
            match Row::read(&mut samples, uniformity, shape, &self.options.limits) {
                Err(Obstacle::Unlike(_)) if shape.head < narrowest.head + WIDER_MARGINS * shape.stride => {}
                row => return Ok((row?, samples)),
            }
            shape = Shape { head: shape.head + shape.stride, tail: shape.tail + shape.stride, ..shape };
        }
    }

    /// Tries each method with little room, and then with more.
    fn prove_row(&self, row: &Row, subject: &Subject<'_>) -> Proven<Argument> {
        let mut invariants = growth::Search::new(row, subject, self.invariant);
        let mut counters = counters::Clique::of(row, subject).filter(|_| self.invariant.is_none());
        let mut rooms = Vec::from(subject::ROOMS.map(|room| room.min(self.options.limits.max_states())));
        rooms.dedup();
        for (round, &room) in rooms.iter().enumerate() {
            let limits = self.options.limits.with_max_states(room);
            if let Some(argument) = invariants.run(false, &limits)? {
                return Ok(argument);
            }
            // This is one attempt and the others are many, so it gets the room of the next round.
            let wider = self.options.limits.with_max_states(rooms.get(round + 1).copied().unwrap_or(room));
            match counters.as_ref().map(|clique| clique.prove(subject, &wider)) {
                Some(Ok(Some(argument))) => return Ok(argument),
                None | Some(Err(Obstacle::Stopped(Stop::Budget))) => {}
                Some(Ok(None)) => counters = None,
                Some(Err(obstacle)) => return Err(obstacle),
            }
            if let Some(argument) = invariants.run(true, &limits)? {
                return Ok(argument);
            }
        }
        Err(if self.invariant.is_some() { Obstacle::NotInvariant } else { Obstacle::NoInvariant })
    }
}

/// Such as `(Fork(k), Philosopher(k))`. A subnet is named in place of its leaves.
fn names(leaves: &[(String, Automaton)]) -> String {
    let mut names = Vec::from_iter(leaves.iter().filter_map(|leaf| leaf.0.split('/').next()));
    names.retain(|name| !name.starts_with(pointers::FLAG));
    names.dedup();
    if let [only] = names[..] { only.to_owned() } else { format!("({})", names.join(", ")) }
}

/// Whether hiding treats all numbers alike. That is so if nothing in its patterns but `.*` can match a digit.
fn relabels_uniformly(load: &LoadOptions) -> bool {
    let plain = regex::Regex::new(r"^(?:\.\*|\\[()\[\]?!.]|[A-Za-z_ !,=|()])*$").expect("it is well formed");
    load.rename.is_empty() && load.hide.iter().chain(&load.keep).all(|pattern| plain.is_match(pattern))
}
