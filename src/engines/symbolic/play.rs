//! The prover's play, by the same rules as the explicit solver's: it follows the prover's choices, and the operand
//! that carries the formula on where the opponent's others are side conditions.

use std::collections::BTreeSet;

use mucalc::Player;

use super::arena::{Arena, Family, Link, Visit};
use super::domain::Domain;
use super::fixpoint::{Game, Solution};
use crate::Stop;

pub struct Play<D: Domain> {
    /// The first is the root, in the initial state.
    pub visits: Vec<Visit<D>>,
    /// The earlier visit that the last one repeats.
    pub returns_to: Option<usize>,
}

impl<D: Domain> Play<D> {
    /// The number of steps, unless they go on for ever.
    pub fn length(&self) -> Option<usize> {
        let steps = |visits: &[Visit<D>]| visits.iter().filter(|visit| visit.by.is_some()).count();
        self.returns_to.is_none_or(|start| steps(&self.visits[start + 1..]) == 0).then(|| steps(&self.visits))
    }
}

/// A play from `root`, which `prover` must win. It is finite if it can be.
pub fn play<D: Domain>(
    game: &Game<'_, D>,
    solution: &Solution<'_, D>,
    root: usize,
    prover: Player,
    shortest: bool,
) -> Result<Play<D>, Stop> {
    play_on(game, solution, vec![Visit { place: root, state: game.space.initial(), by: None }], prover, shortest)
}

/// The same from the last of `visits`.
pub fn play_on<D: Domain>(
    game: &Game<'_, D>,
    solution: &Solution<'_, D>,
    mut visits: Vec<Visit<D>>,
    prover: Player,
    shortest: bool,
) -> Result<Play<D>, Stop> {
    let (space, vars) = (game.space, 0..game.rules.len());
    let within = vars.map(|var| solution.won(var, prover)).collect::<Result<_, _>>()?;
    let mut arena = Arena { space, within, links: Vec::new() };
    let mut ends = arena.nothing();
    for (from, rule) in game.rules.iter().enumerate() {
        let here = |&to: &usize| Link { from, to, steps: None };
        match rule {
            Some(rule) if rule.owner == prover && rule.test.is_none() => {
                arena.links.extend(rule.here.iter().map(here));
                let steps = game.steps[from].iter().cloned();
                arena.links.extend(steps.map(|(to, steps)| Link { from, to, steps: Some(steps) }));
            }
            Some(rule) if let Some(principal) = &rule.principal => arena.links.push(here(principal)),
            _ => ends[from] = arena.within[from].clone(),
        }
    }
    // An unguarded fixpoint loops without a step. That is a finite trace, so it competes with the other ends.
    let mut still = arena.clone();
    still.links.retain(|link| link.steps.is_none());
    for is_finite in [true, false] {
        let (looping, mut goal) = if is_finite { (&still, ends.clone()) } else { (&arena, arena.nothing()) };
        let loops = loops(game, looping, prover)?;
        for (_, anchors) in &loops {
            goal = goal.iter().zip(anchors).map(|(a, b)| space.or(a, b)).collect::<Result<_, _>>()?;
        }
        let leading = arena.leading_to(goal.clone())?;
        if arena.has(&leading, &visits[visits.len() - 1]) {
            arena.extend(&mut visits, &goal, shortest && is_finite)?;
            let last = visits.last().expect("a play has a start");
            let reached = loops.iter().find(|(_, anchors)| arena.has(anchors, last));
            let returns_to = reached.map(|(inner, anchors)| inner.close(&mut visits, anchors)).transpose()?;
            return Ok(Play { visits, returns_to });
        }
        // No play from the root comes to these pairs, and without them every pair has a successor.
        arena.within = arena.within.iter().zip(&leading).map(|(a, b)| space.minus(a, b)).collect::<Result<_, _>>()?;
    }
    unreachable!("a winning strategy has a play")
}

/// An arena, and the pairs that can recur in it.
type Anchored<D> = (Arena<D>, Family<D>);

/// For each rank that `prover` wins by, the arena inside it, and the pairs of that rank which can recur there.
fn loops<D: Domain>(game: &Game<'_, D>, arena: &Arena<D>, prover: Player) -> Result<Vec<Anchored<D>>, Stop> {
    let ranks = game.rules.iter().flatten().map(|rule| rule.rank);
    let tops = BTreeSet::from_iter(ranks.filter(|rank| rank.winner() == Some(prover)));
    let of_rank = |top| {
        let (mut inner, mut anchors) = (arena.clone(), arena.nothing());
        for (var, rule) in game.rules.iter().enumerate() {
            match rule {
                Some(rule) if rule.rank == top => anchors[var] = arena.within[var].clone(),
                Some(rule) if rule.rank > top => {}
                _ => inner.within[var] = arena.space.empty(),
            }
        }
        let anchors = inner.recurring(anchors)?;
        Ok((inner, anchors))
    };
    tops.into_iter().map(of_rank).collect()
}
