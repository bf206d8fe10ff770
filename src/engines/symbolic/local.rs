//! Decides a formula state by state from the initial one, and asks the diagrams only about its inner fixpoints.
//!
//! Where a player picks the steps of an outermost fixpoint, as in `EF`, `EU` or `EG`, one path is a proof. It is sought depth
//! first. The other fixpoints are sets, of which a part will do if the whole takes long. Every win that is found is a true
//! one, and a failure shows nothing.

use std::hash::BuildHasher;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use mucalc::Player;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::arena::Visit;
use super::domain::Domain;
use super::fixpoint::{Game, Solution};
use super::play::{self, Play};
use crate::{Limits, Stop};

/// So many equations from the root, apart from those of a path, are taken state by state.
const MAX_DEPTH: usize = 24;
/// The searches for each player, each with other priorities of the steps.
const SEARCHES: u64 = 3;
/// A turn has this many times the work that each block of the diagrams gets.
const BLOCKS_PER_TURN: u64 = 2;
/// The work of a pair on a path, beside that of listing its successors.
const KEEPING_WORK: u64 = 4;
/// The most work of one search, which bounds the states that it keeps.
const MAX_WORK: u64 = 1 << 21;

type Pair<D> = (usize, <D as Domain>::State);

/// An operand of a pair, with a rank among the others.
type Move<D> = (u64, Visit<D>);

pub struct Local<'a, D: Domain> {
    pub player: Player,
    game: &'a Game<'a, D>,
    /// For the variables that are `solved`, some of the states that the player wins.
    solution: Solution<'a, D>,
    solved: FixedBitSet,
    blocks: Vec<usize>,
    costs: Vec<usize>,
    /// By block, whether it has a cycle, whether the player picks all its moves, and whether it wins each endless play in it.
    is_cyclic: FixedBitSet,
    is_chosen: FixedBitSet,
    is_safe: FixedBitSet,
    /// The pairs that have been won by a move, each with that move.
    wins: FxHashMap<Pair<D>, Visit<D>>,
    block_work: u64,
    /// What is left for the search under way.
    work: u64,
    salt: u64,
    /// Only the last search solves a fixpoint that no path asks about, since its variables then take no more paths.
    is_last: bool,
    limits: &'a Limits,
}

impl<'a, D: Domain> Local<'a, D> {
    /// A player's proof of `root` in the initial state, if some multiple of `work` finds one. Each variable must have an
    /// equation.
    pub fn prove(game: &'a Game<'a, D>, root: usize, work: u64, limits: &'a Limits) -> Result<Option<Self>, Stop> {
        let new = |player| Self::new(game, player, work / BLOCKS_PER_TURN, limits);
        let mut locals = Vec::from([Player::Refuter, Player::Verifier].map(new));
        for search in 0..SEARCHES {
            for (at, local) in locals.iter_mut().enumerate() {
                (local.work, local.salt) = (work.min(MAX_WORK), work.wrapping_add(search));
                local.is_last = search + 1 == SEARCHES;
                if local.wins(root, &game.space.initial(), 0, false)? {
                    return Ok(Some(locals.swap_remove(at)));
                }
            }
        }
        Ok(None)
    }

    fn new(game: &'a Game<'a, D>, player: Player, block_work: u64, limits: &'a Limits) -> Self {
        let ((blocks, costs), none) = (game.blocks_and_costs(), FixedBitSet::with_capacity(game.rules.len()));
        let (mut is_cyclic, mut is_chosen, mut is_safe) = (none.clone(), none.clone(), none.clone());
        is_chosen.insert_range(..);
        is_safe.insert_range(..);
        for (var, &block) in blocks.iter().enumerate() {
            let (rule, is_own) = (game.rule(var), |operand: &usize| blocks[*operand] == block);
            let own = game.operands(var).filter(is_own).count();
            if own > 0 {
                is_cyclic.insert(block);
            }
            // For one path to do, the opponent may have only one operand in the block, and that one takes no step.
            if rule.owner != player && own > rule.here.iter().copied().filter(is_own).count().min(1) {
                is_chosen.remove(block);
            }
            if rule.rank.winner() == Some(!player) {
                is_safe.remove(block);
            }
        }
        let (solution, wins) = (Solution::new(game, !player), FxHashMap::default());
        Self {
            player,
            game,
            solution,
            solved: none,
            blocks,
            costs,
            is_cyclic,
            is_chosen,
            is_safe,
            wins,
            block_work,
            work: 0,
            salt: 0,
            is_last: false,
            limits,
        }
    }

    /// Whether the player is found to win. Only a pair that is not `nested` in a path starts a path of its own.
    fn wins(&mut self, var: usize, state: &D::State, depth: usize, nested: bool) -> Result<bool, Stop> {
        let (block, game) = (self.blocks[var], self.game);
        if !self.solved[var] && depth < MAX_DEPTH {
            if !self.is_cyclic[block] {
                return self.wins_outside(var, state, depth, nested);
            } else if self.is_chosen[block] && !nested {
                // Half the work is kept for the other operands.
                let kept = self.work / 2;
                self.work -= kept;
                let is_won = self.find_path(var, state, depth)?;
                self.work += kept;
                return Ok(is_won);
            } else if !nested && game.rule(var).owner == self.player && self.wins_outside(var, state, depth, nested)? {
                return Ok(true);
            } else if !nested && !self.is_last {
                return Ok(false);
            }
        }
        if !self.solved[var] {
            self.solution.solve_for(&game.cone(var, &mut self.solved), self.player, self.block_work)?;
        }
        self.work = self.work.saturating_sub(1);
        Ok(self.solution.wins(self.player, var, state))
    }

    /// The operands of `var` within its block or outside it, the cheapest first, each with its steps.
    fn operands(&self, var: usize, is_inside: bool) -> Vec<(usize, Option<&'a D::Steps>)> {
        self.game.cheapest_operands(var, &self.costs, |operand| (self.blocks[operand] == self.blocks[var]) == is_inside)
    }

    /// The moves to one operand, unless the work has run out.
    fn moves(&mut self, (place, steps): (usize, Option<&D::Steps>), state: &D::State) -> Option<Vec<Move<D>>> {
        let Some(steps) = steps else { return Some(vec![(0, Visit { place, state: state.clone(), by: None })]) };
        let successors = self.game.space.successors(state, steps, &mut self.work)?;
        // Fixed priorities soon close a cycle, and those that change from state to state get everywhere.
        let salt = FxBuildHasher.hash_one((self.salt, self.salt.is_multiple_of(2).then_some(state)));
        let rank = |kind: usize| fastrand::Rng::with_seed(salt ^ FxBuildHasher.hash_one(kind)).u64(..);
        let visit = |(kind, state)| (rank(kind), Visit { place, state, by: Some(steps.clone()) });
        Some(successors.into_iter().map(visit).collect())
    }

    /// Whether the player wins some operand outside the block of a variable of its own, or all those of its opponent's.
    fn wins_outside(&mut self, var: usize, state: &D::State, depth: usize, nested: bool) -> Result<bool, Stop> {
        let rule = self.game.rule(var);
        let is_owner = rule.owner == self.player;
        self.work = self.work.saturating_sub(1);
        if self.work == 0 {
            return Ok(false);
        } else if let Some(test) = &rule.test {
            return Ok((self.game.space.contains(&self.game.truth[test.proposition], state) == test.holds) == is_owner);
        }
        for operand in self.operands(var, false) {
            let Some(moves) = self.moves(operand, state) else { return Ok(false) };
            for (_, next) in moves {
                if self.wins(next.place, &next.state, depth + 1, nested)? == is_owner {
                    if is_owner {
                        self.wins.entry((var, state.clone())).or_insert(next);
                    }
                    return Ok(is_owner);
                }
            }
        }
        Ok(!is_owner)
    }

    /// Seeks a path within a block of which the player picks the moves, to a pair that it wins or round a cycle that it wins.
    fn find_path(&mut self, var: usize, state: &D::State, depth: usize) -> Result<bool, Stop> {
        // The pairs of the path, each with the move that has led there and those that it has yet to try.
        let (mut pairs, mut frames) =
            (IndexSet::<Pair<D>, FxBuildHasher>::default(), Vec::<(Visit<D>, Vec<Move<D>>)>::new());
        let (mut failed, mut next) = (FxHashSet::default(), Visit::<D> { place: var, state: state.clone(), by: None });
        loop {
            let Some(work) = self.work.checked_sub(KEEPING_WORK) else { return Ok(false) };
            self.work = work;
            self.limits.check()?;
            let pair = (next.place, next.state.clone());
            let is_owner = self.game.rule(next.place).owner == self.player;
            let is_known = self.wins.contains_key(&pair) || self.is_safe[self.blocks[var]] && pairs.contains(&pair);
            let is_new = !is_known && !pairs.contains(&pair) && !failed.contains(&pair);
            let wins_outside = is_new && self.wins_outside(next.place, &next.state, depth, true)?;
            if is_known || wins_outside && is_owner {
                let moves = frames.into_iter().map(|frame| frame.0).chain([next]).skip(1);
                self.wins.extend(pairs.into_iter().zip(moves));
                return Ok(true);
            } else if is_new {
                let mut moves = Vec::new();
                for operand in self.operands(next.place, true).into_iter().filter(|_| is_owner || wins_outside) {
                    moves.extend(self.moves(operand, &next.state).into_iter().flatten());
                }
                moves.sort_by_key(|it| it.0);
                pairs.insert(pair);
                frames.push((next, moves));
            }
            next = loop {
                let Some((_, moves)) = frames.last_mut() else { return Ok(false) };
                if let Some((_, next)) = moves.pop() {
                    break next;
                }
                frames.pop();
                failed.extend(pairs.pop());
            };
        }
    }

    /// The player's play from `root`, by the rules of [`play::play`].
    pub fn play(self, root: usize) -> Result<Play<D>, Stop> {
        let mut visits = vec![Visit { place: root, state: self.game.space.initial(), by: None }];
        let mut seen = IndexSet::<Pair<D>, FxBuildHasher>::default();
        loop {
            let Visit { place: var, state, .. } = visits[visits.len() - 1].clone();
            let (rule, pair) = (self.game.rule(var), (var, state));
            if self.solved[var] && self.solution.wins(self.player, var, &pair.1) {
                return play::play_on(self.game, &self.solution, visits, self.player, false);
            } else if let (earlier, false) = seen.insert_full(pair.clone()) {
                return Ok(Play { visits, returns_to: Some(earlier) });
            }
            visits.push(match (rule.principal, self.wins.get(&pair)) {
                (Some(place), _) if rule.owner != self.player => Visit { place, state: pair.1, by: None },
                _ if rule.owner != self.player || rule.test.is_some() => return Ok(Play { visits, returns_to: None }),
                (_, next) => next.expect("the player has won by a move").clone(),
            });
        }
    }
}
