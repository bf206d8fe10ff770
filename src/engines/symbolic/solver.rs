//! The questions that diagrams can answer about what remains of a network. Paths are those of that network.

use mucalc::unfolded::Turn;
use mucalc::{Alphabet, Equations, Player, Property};

use super::arena::{Arena, Visit};
use super::domain::Domain;
use super::fixpoint::Game;
use super::local::Local;
use super::parts::ByParts;
use super::play::{self, Play};
use crate::core::lts::{Batch, LabelId, Labels, Marker, Path, State, System};
use crate::engines::Evidence;
use crate::engines::explicit::formulas::{Finding, Wanted};
use crate::models::formulas;
use crate::{Limits, Stop};

/// The data of a formula may take endless values, so more and more of its equations are tried.
const EQUATIONS: [usize; 4] = [1 << 7, 1 << 10, 1 << 13, 1 << 16];

pub struct Solver<'a, D: Domain> {
    pub space: D,
    /// The system of which paths are given, and its state for each one of the diagrams.
    pub system: &'a dyn System,
    pub state: &'a dyn Fn(&D::State) -> State,
    /// The states that have a marker.
    pub marked: &'a dyn Fn(Marker) -> Result<D::Set, Stop>,
    /// The labels of the reachable steps of the model, in order.
    pub occurring: Vec<LabelId>,
    /// Nothing has been minimised, and finite paths must be shortest.
    pub is_literal: bool,
    pub limits: &'a Limits,
}

impl<D: Domain> Solver<'_, D> {
    /// Ends in [`Stop::Fault`] if a step from a reachable state fails.
    pub fn refuse_faults(&self) -> Result<(), Stop> {
        self.search(&self.space.empty()).map(drop)
    }

    /// A path into `goal`, or a fault at a state from which a step fails.
    pub fn search(&self, goal: &D::Set) -> Result<Option<Path>, Stop> {
        let space = self.space;
        let failing = (self.marked)(Marker::Fault)?;
        let goal = space.or(goal, &failing)?;
        if space.is_empty(&goal) {
            return Ok(None);
        }
        let mut visits = vec![Visit { place: 0, state: space.initial(), by: None }];
        Arena::of_system(space)?.extend(&mut visits, &vec![goal], self.is_literal)?;
        let path = self.path(&visits)?;
        let fails = visits.last().is_some_and(|last| space.contains(&failing, &last.state));
        if fails { Err(Stop::Fault(Box::new(path))) } else { Ok(Some(path)) }
    }

    /// The steps of the network behind `visits`.
    pub fn path(&self, visits: &[Visit<D>]) -> Result<Path, Stop> {
        let product = self.system;
        let (mut stepper, mut batch) = (product.stepper(), Batch::new(product.width()));
        let (mut path, mut state) = (Path::default(), product.initial());
        for (visit, steps) in visits.iter().filter_map(|visit| Some((visit, visit.by.as_ref()?))) {
            self.limits.check()?;
            batch.clear();
            stepper.successors(&state, &mut batch).map_err(|halt| halt.into_stop(|| Ok(path.clone())))?;
            state = (self.state)(&visit.state);
            let step = batch.iter().find(|&(label, to)| D::has_label(steps, label) && *to == *state);
            path.steps.push((step.expect("the diagrams have the steps of the product").0, state.clone()));
        }
        Ok(path)
    }

    /// Gives `None` if the verdict rests on data that has no value, or too many.
    ///
    /// A player that wins even if it loses every variable without an equation has the verdict.
    pub fn decide(&self, property: &Property, wanted: Wanted) -> Result<Option<Finding>, Stop> {
        let (space, texts, mut occurring) = (self.space, self.system.labels().read().clone(), Labels::default());
        self.occurring.iter().for_each(|&label| _ = occurring.intern(texts.text(label)));
        let (alphabet, labels) =
            (formulas::alphabet(&texts), Vec::from_iter(self.occurring.iter().map(|label| label.0)));
        let mut equations = Equations::new(property, &formulas::alphabet(&occurring));
        let truth = (0..property.propositions().len()).map(|place| (self.marked)(Marker::Proposition(place as u32)));
        let truth = truth.collect::<Result<Vec<_>, _>>()?;
        for most in EQUATIONS {
            let unfolded = equations.unfold(&alphabet, &labels, most, || self.limits.check())?;
            let (game, root) = (Game::new(space, &unfolded.rules, &truth)?, unfolded.root);
            let has_all_rules = unfolded.rules.iter().all(Option::is_some);
            // A shortest trace may lead through any part of the formula.
            let (prover, solution) = if has_all_rules && !self.is_literal {
                let mut parts = ByParts::new(&game);
                let prover = match parts.winner(root) {
                    Err(Stop::Budget) if let Some(turn) = space.ended_turn() => {
                        let found = Local::prove(&game, root, turn, self.limits)?.ok_or(Stop::Budget)?;
                        space.keep_order();
                        let (prover, holds) = (found.player, found.player == Player::Verifier);
                        let play = (!holds || wanted.witness).then(|| found.play(root)).transpose()?;
                        let evidence = play.map(|play| self.evidence(&play, prover, &mut equations, &alphabet));
                        return Ok(Some(Finding { holds, evidence: evidence.transpose()? }));
                    }
                    prover => prover?,
                };
                let is_explained = prover == Player::Refuter || wanted.witness;
                (prover, is_explained.then(|| parts.into_solution(prover)).transpose()?)
            } else {
                let solution = game.solve(Player::Refuter)?;
                if space.contains(&solution.won(root, Player::Verifier)?, &space.initial()) {
                    (Player::Verifier, wanted.witness.then_some(solution))
                } else {
                    (Player::Refuter, Some(if has_all_rules { solution } else { game.solve(Player::Verifier)? }))
                }
            };
            let holds = prover == Player::Verifier;
            let Some(solution) = solution else { return Ok(Some(Finding { holds, evidence: None })) };
            if space.contains(&solution.won(root, prover)?, &space.initial()) {
                space.keep_order();
                let play = play::play(&game, &solution, root, prover, self.is_literal)?;
                // The equations that are missing may hide a shorter trace.
                let is_final = !self.is_literal || unfolded.is_complete || play.length().is_none() || {
                    play::play(&game, &game.solve(prover)?, root, prover, true)?.length() == play.length()
                };
                if is_final {
                    let evidence = self.evidence(&play, prover, &mut equations, &alphabet)?;
                    return Ok(Some(Finding { holds, evidence: Some(evidence) }));
                }
            }
            if unfolded.is_complete {
                break;
            }
        }
        Ok(None)
    }

    /// A play of `prover` as a run of the network, with the part of the formula that it decides.
    fn evidence(
        &self,
        play: &Play<D>,
        prover: Player,
        equations: &mut Equations<'_>,
        alphabet: &Alphabet,
    ) -> Result<Evidence<Path>, Stop> {
        let mut path = self.path(&play.visits)?;
        let stem = |start: usize| play.visits[..=start].iter().filter(|visit| visit.by.is_some()).count();
        path.loop_start = play.returns_to.filter(|_| play.length().is_none()).map(stem);
        let mut labels = path.steps.iter().map(|(label, _)| label.0);
        let turn = |visit: &Visit<D>| Turn { label: visit.by.as_ref().and_then(|_| labels.next()), var: visit.place };
        let turns = Vec::from_iter(play.visits.iter().map(turn));
        let culprit = equations.culprit(alphabet, &turns, play.returns_to, prover);
        Ok(Evidence { path, culprit: Some(culprit), ..Evidence::default() })
    }
}
