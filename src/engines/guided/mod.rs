//! The guided engine: short, restarting searches of a network for a small proof or refutation of a formula.
//!
//! The searches only propose some states. The verdict and its trace are those of the exact solver on that part of the
//! system. `docs/strategies.md` has the method.

mod cursor;
mod part;
mod policy;
mod prover;
#[cfg(test)]
mod tests;

use fixedbitset::FixedBitSet;
use mucalc::solver::{self, Wanted};
use mucalc::{Equations, Player, Property};

use super::{Answer, Engine, EngineKind, Failure, Finding, Outcome, Question, Task, Unsupported};
use crate::Stop;
use crate::algorithms::explore::shorten;
use crate::algorithms::stack::with_stack;
use crate::core::counts::Counts;
use crate::core::lts::{LabelId, Marker, Path};
use crate::models::components::Components;
use crate::models::formulas;
use crate::models::frontend::{Frontend, Purpose, StandIn};
use crate::models::network::as_net;
use part::Part;
use prover::{Equation, Prover};

/// The equations that it looks at. A strategy that needs others is not found.
const MAX_EQUATIONS: usize = 1 << 10;
/// The work of the shortest search, and what each variable adds to that.
const LEAST_WORK: [u64; 2] = [1 << 16, 1 << 8];
/// No search gets more than 2 to this power times that work.
const MAX_DOUBLINGS: u32 = 9;
/// The most values in all the states of a strategy.
const MAX_VALUES: usize = 1 << 24;

pub struct Guided {
    /// It gives way with [`Stop::Budget`] after so many searches for each player.
    pub searches: u64,
}

impl Guided {
    pub const UNBOUNDED: Self = Self { searches: u64::MAX };

    /// A verdict in favour of one of `players`, and the number of steps that it took.
    fn decide(
        &self,
        (property, wanted): (&Property, Wanted),
        players: &[Player],
        components: &Components,
        system: &dyn StandIn,
        &Task { limits, .. }: &Task<'_>,
    ) -> Result<(Finding<Path>, u64), Stop> {
        let flat = &components.flat;
        let mut net = as_net(&flat.automata(), &flat.vectors).ok_or(Stop::Budget)?;
        net.prune();
        let mut by_label = vec![Vec::new(); flat.labels.count()];
        net.labels.iter().enumerate().for_each(|(event, &label)| by_label[label as usize].push(event));
        let events = |labels: &[u32]| {
            let mut events = FixedBitSet::with_capacity(net.events.len());
            events.extend(labels.iter().flat_map(|&label| &by_label[label as usize]).copied());
            events
        };
        let marks = |number: usize| {
            events(components.marker(Marker::Proposition(number as u32)).map(|label| label.0).as_slice())
        };
        let is_step = |&label: &u32| !by_label[label as usize].is_empty() && !components.is_marker(LabelId(label));
        let labels = Vec::from_iter((0..by_label.len() as u32).filter(is_step));
        let alphabet = formulas::alphabet(&flat.labels);
        let unfolded =
            Equations::new(property, &alphabet).unfold(&alphabet, &labels, MAX_EQUATIONS, || limits.check())?;
        let equations =
            Vec::from_iter((0..unfolded.rules.len()).map(|var| Equation::new(&unfolded.rules, var, events, marks)));
        let mut provers =
            Vec::from_iter(players.iter().map(|&player| Prover::new(&net, equations.clone(), player, limits)));
        let own_alphabet = formulas::alphabet(&system.labels().read());
        let least_work = LEAST_WORK[0] + LEAST_WORK[1] * net.sizes.len() as u64;
        for number in 1..=self.searches {
            for at in 0..provers.len() {
                let prover = &mut provers[at];
                // Each length gets about the same share of the work.
                if !prover.search(unfolded.root, least_work << number.trailing_zeros().min(MAX_DOUBLINGS))? {
                    continue;
                }
                let states = prover.strategy(unfolded.root, MAX_VALUES / net.sizes.len().max(1))?.unwrap_or_default();
                prover.forget();
                let states = states.iter().map(|values| components.legend.state(values));
                let mut part = Part::new((system, property.propositions().len()), states, &own_alphabet, limits);
                match solver::Solver::default().finish(&mut Equations::new(property, &own_alphabet), &mut part, wanted)
                {
                    Ok(Some(solution)) => {
                        return Ok((part.finding(solution)?, provers.iter().map(Prover::steps_taken).sum()));
                    }
                    Ok(None) => {}
                    Err(solver::Error::Stopped(stop)) => return Err(stop),
                    Err(solver::Error::Formula(_) | solver::Error::Capacity(_)) => return Err(Stop::Budget),
                }
            }
        }
        Err(Stop::Budget)
    }
}

impl Engine for Guided {
    fn kind(&self) -> EngineKind {
        EngineKind::OnTheFly
    }

    fn supports(&self, model: &dyn Frontend, question: &Question<'_>) -> Result<(), Unsupported> {
        match question {
            _ if !model.is_network() || model.as_lts().is_some() => Err(Unsupported::Guidance),
            Question::Errors { deadlock: true, .. } => Ok(()),
            Question::Formula { property, wanted }
                if !wanted.proof && !wanted.shortest && !property.needs_all_labels() =>
            {
                Ok(())
            }
            _ => Err(Unsupported::Guidance),
        }
    }

    fn answer(&self, question: &Question<'_>, task: &Task<'_>) -> Result<Answer, Failure> {
        let watch = &question.watch();
        let components = &task.components(watch)?;
        task.model.with_stand_in(&Purpose::literal(watch), |system| {
            let (outcome, steps) = with_stack(prover::STACK_BYTES, || {
                Ok::<_, Stop>(if let Question::Formula { property, wanted } = *question {
                    let players = &[Player::Refuter, Player::Verifier];
                    let (finding, steps) = self.decide((property, wanted), players, components, system, task)?;
                    (Outcome::Decided(finding), steps)
                } else {
                    let asked = (&formulas::deadlock_freedom(), Wanted::default());
                    let (finding, steps) = self.decide(asked, &[Player::Refuter], components, system, task)?;
                    (Outcome::refuted_by(finding.evidence.map(|evidence| shorten(system, evidence.path))), steps)
                })
            })?;
            let outcome = Outcome::lift(Ok::<_, Stop>(outcome), system, task.limits)?;
            Ok(Answer::new(self.kind(), outcome, Counts { states: steps + 1, transitions: steps, deadlocks: 0 }))
        })
    }
}
