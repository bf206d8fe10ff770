//! Decides a formula by parts: a fixpoint is solved only if the cheaper operands around it leave the verdict open.

use fixedbitset::FixedBitSet;
use mucalc::Player;

use super::domain::Domain;
use super::fixpoint::{Game, Solution};
use crate::Stop;
use crate::algorithms::diagram::Direction;

/// Below so many equations from the root, all are solved.
const MAX_DEPTH: usize = 16;

/// Each variable of its game must have an equation.
pub struct ByParts<'a, D: Domain> {
    game: &'a Game<'a, D>,
    solution: Solution<'a, D>,
    /// By variable, the number of its block, and about how many fixpoints it depends on.
    blocks: Vec<usize>,
    costs: Vec<usize>,
    /// The variables that are known in every state, and those that have been asked about in some.
    solved: FixedBitSet,
    asked: FixedBitSet,
}

impl<'a, D: Domain> ByParts<'a, D> {
    pub fn new(game: &'a Game<'a, D>) -> Self {
        let ((blocks, costs), none) = (game.blocks_and_costs(), FixedBitSet::with_capacity(game.rules.len()));
        Self { game, solution: Solution::new(game, Player::Refuter), blocks, costs, solved: none.clone(), asked: none }
    }

    /// Who wins `root` in the initial state.
    pub fn winner(&mut self, root: usize) -> Result<Player, Stop> {
        let space = self.game.space;
        let won = self.won(root, Player::Verifier, &space.singleton(&space.initial())?, 0)?;
        Ok(if space.is_empty(&won) { Player::Refuter } else { Player::Verifier })
    }

    /// Pairs that the [winner](Self::winner) wins without leaving them. They include the root in the initial state.
    pub fn into_solution(mut self, winner: Player) -> Result<Solution<'a, D>, Stop> {
        self.solved.zeroes().for_each(|var| self.solution.concede(var, !winner));
        self.solution.solve(&Vec::from_iter(self.asked.difference(&self.solved)))?;
        Ok(self.solution)
    }

    /// The states of `care` in which `player` wins `var`.
    fn won(&mut self, var: usize, player: Player, care: &D::Set, depth: usize) -> Result<D::Set, Stop> {
        let (game, space, owner) = (self.game, self.game.space, self.game.rule(var).owner);
        if self.costs[var] > 0 && depth < MAX_DEPTH && !self.solved.contains(var) && !self.asked.put(var) {
            let is_inside = |operand: usize| self.blocks[operand] == self.blocks[var];
            let operands = game.cheapest_operands(var, &self.costs, |operand| !is_inside(operand));
            let recurs = game.operands(var).any(is_inside);
            // The states of `care` in which the owner has won no operand so far.
            let mut open = care.clone();
            for (operand, steps) in operands {
                if space.is_empty(&open) {
                    break;
                }
                let won = match steps {
                    None => self.won(operand, owner, &open, depth + 1)?,
                    Some(steps) => {
                        let after = space.step(Direction::Forward, &open, steps, &space.reachable())?;
                        space.step(Direction::Backward, &self.won(operand, owner, &after, depth + 1)?, steps, &open)?
                    }
                };
                open = space.minus(&open, &won)?;
            }
            if !recurs || space.is_empty(&open) {
                return if owner == player { space.minus(care, &open) } else { Ok(open) };
            }
        }
        self.solution.solve(&game.cone(var, &mut self.solved))?;
        space.and(care, &self.solution.won(var, player)?)
    }
}
