//! Solves a property's equations, with one set of states for each variable, by nested iteration (Emerson and Lei,
//! "Efficient model checking in fragments of the propositional mu-calculus", LICS 1986).

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use mucalc::Player;
use mucalc::unfolded::Rule;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::Domain;
use crate::Stop;
use crate::algorithms::diagram::Direction;
use crate::core::lts::LabelId;

/// How many equations may lie between a step and the variable that it leads back to.
const GUARD_DEPTH: u32 = 3;

/// The equations, with their labels as relations.
pub struct Game<'a, D: Domain> {
    pub space: D,
    pub rules: &'a [Option<Rule>],
    /// By variable: its operands after a step.
    pub steps: Vec<Vec<(usize, D::Steps)>>,
    /// By proposition, where it holds.
    pub truth: &'a [D::Set],
}

/// Who wins each variable in each reachable state.
pub struct Solution<'a, D: Domain> {
    game: &'a Game<'a, D>,
    /// A player, and the states that it wins. The other wins the rest.
    won: Vec<(Player, D::Set)>,
}

impl<'a, D: Domain> Game<'a, D> {
    pub fn new(space: D, rules: &'a [Option<Rule>], truth: &'a [D::Set]) -> Result<Self, Stop> {
        let relation = |(target, labels): &(usize, Vec<u32>)| {
            Ok((*target, space.steps(&Vec::from_iter(labels.iter().copied().map(LabelId)))?))
        };
        let steps = rules.iter().map(|rule| rule.iter().flat_map(|rule| &rule.steps).map(relation).collect());
        Ok(Self { space, rules, truth, steps: steps.collect::<Result<_, Stop>>()? })
    }

    /// The solution in which `favoured` wins each variable that has no equation.
    pub fn solve(&self, favoured: Player) -> Result<Solution<'_, D>, Stop> {
        let mut solution = Solution::new(self, favoured);
        solution.solve(&Vec::from_iter((0..self.rules.len()).filter(|&var| self.rules[var].is_some())))?;
        Ok(solution)
    }

    pub fn rule(&self, var: usize) -> &Rule {
        self.rules[var].as_ref().expect("only variables with equations are solved")
    }

    /// The dependencies among `vars`.
    fn graph(&self, vars: &[usize]) -> DiGraph<usize, ()> {
        let mut graph = DiGraph::new();
        let nodes = FxHashMap::from_iter(vars.iter().map(|&var| (var, graph.add_node(var))));
        for &var in vars {
            graph
                .extend_with_edges(self.operands(var).filter_map(|operand| Some((nodes[&var], *nodes.get(&operand)?))));
        }
        graph
    }

    pub fn operands(&self, var: usize) -> impl Iterator<Item = usize> {
        self.rule(var).here.iter().copied().chain(self.steps[var].iter().map(|(target, _)| *target))
    }

    /// The operands of `var` that are `wanted`, each with its steps, in the order of their `costs`.
    pub fn cheapest_operands(
        &self,
        var: usize,
        costs: &[usize],
        wanted: impl Fn(usize) -> bool,
    ) -> Vec<(usize, Option<&D::Steps>)> {
        let here = self.rule(var).here.iter().map(|&operand| (operand, None));
        let all = here.chain(self.steps[var].iter().map(|(operand, steps)| (*operand, Some(steps))));
        let mut operands = Vec::from_iter(all.filter(|operand| wanted(operand.0)));
        operands.sort_by_key(|operand| costs[operand.0]);
        operands
    }

    /// By variable, the number of its block, and about how many fixpoints it depends on. Each must have an equation.
    pub fn blocks_and_costs(&self) -> (Vec<usize>, Vec<usize>) {
        let count = self.rules.len();
        let (mut blocks, mut costs) = (vec![usize::MAX; count], vec![0usize; count]);
        for (number, block) in self.blocks(&Vec::from_iter(0..count)).into_iter().enumerate() {
            block.iter().for_each(|&var| blocks[var] = number);
            let cost = |operand: usize| if blocks[operand] == number { 1 } else { costs[operand] };
            let cost = block.iter().flat_map(|&var| self.operands(var)).map(cost).fold(0, usize::saturating_add);
            block.iter().for_each(|&var| costs[var] = cost);
        }
        (blocks, costs)
    }

    /// `var` and the variables that it depends on, but for those that are `known`. They are known afterwards.
    pub fn cone(&self, var: usize, known: &mut FixedBitSet) -> Vec<usize> {
        let (mut open, mut cone) = (vec![var], Vec::new());
        while let Some(var) = open.pop() {
            if !known.put(var) {
                cone.push(var);
                open.extend(self.operands(var));
            }
        }
        cone
    }

    /// The strongly connected parts of `vars`, each sorted, and each after those that it reads.
    pub fn blocks(&self, vars: &[usize]) -> Vec<Vec<usize>> {
        let graph = self.graph(vars);
        let sorted = |nodes: Vec<_>| Vec::from_iter(BTreeSet::from_iter(nodes.into_iter().map(|node| graph[node])));
        petgraph::algo::kosaraju_scc(&graph).into_iter().map(sorted).collect()
    }
}

impl<'a, D: Domain> Solution<'a, D> {
    /// Nothing is solved yet, and `favoured` wins everything.
    pub fn new(game: &'a Game<'a, D>, favoured: Player) -> Self {
        Self { game, won: vec![(!favoured, game.space.empty()); game.rules.len()] }
    }

    /// Lets `player` win `var` everywhere.
    pub fn concede(&mut self, var: usize, player: Player) {
        self.won[var] = (!player, self.game.space.empty());
    }

    pub fn won(&self, var: usize, player: Player) -> Result<D::Set, Stop> {
        let (space, (winner, states)) = (self.game.space, &self.won[var]);
        if *winner == player { Ok(states.clone()) } else { space.complement(states) }
    }

    /// Solves `vars` for the present values of all others. It recurses only as deep as fixpoints alternate.
    pub fn solve(&mut self, vars: &[usize]) -> Result<(), Stop> {
        self.game.blocks(vars).iter().try_for_each(|block| self.solve_block(block))
    }

    /// As [`Self::solve`], but where a block takes more than so much `work`, `player` gets only some of its states: those
    /// in which it wins by leaving the block, if as much work again finds them.
    pub fn solve_for(&mut self, vars: &[usize], player: Player, work: u64) -> Result<(), Stop> {
        let (game, space) = (self.game, self.game.space);
        for block in &game.blocks(vars) {
            if space.within(work, || self.solve_block(block))?.is_none() {
                block.iter().for_each(|&var| self.concede(var, !player));
                // Halfway, a variable may have states that its operands still lack, and a play needs those.
                if space.within(work, || self.stabilise(&game.graph(block), block, player))?.is_none() {
                    block.iter().for_each(|&var| self.concede(var, !player));
                }
            }
        }
        Ok(())
    }

    /// Whether `player` wins `var` in a reachable `state`.
    pub fn wins(&self, player: Player, var: usize, state: &D::State) -> bool {
        let (winner, states) = &self.won[var];
        self.game.space.contains(states, state) == (*winner == player)
    }

    fn solve_block(&mut self, block: &[usize]) -> Result<(), Stop> {
        let game = self.game;
        let rank = |var: usize| game.rule(var).rank;
        let top = block.iter().map(|&var| rank(var)).min().expect("a block has a variable");
        // The seeker loses by passing the outermost fixpoints for ever, so its states grow from none.
        let seeker = top.winner().map_or(game.rule(block[0]).owner, |winner| !winner);
        block.iter().for_each(|&var| self.won[var] = (seeker, game.space.empty()));
        if block.iter().all(|&var| rank(var).winner() != Some(seeker)) {
            if self.solve_cycle(block, !seeker)? {
                return Ok(());
            }
            return self.stabilise(&game.graph(block), block, seeker).map(drop);
        }
        // The seeker's states only grow, so an inner fixpoint may lag behind while the equations around it settle.
        let inner = game.blocks(&Vec::from_iter(block.iter().copied().filter(|&var| rank(var) != top)));
        let is_fixpoint = |part: &&Vec<usize>| part.iter().any(|&var| rank(var).winner().is_some());
        let fixpoints = Vec::from_iter(inner.iter().filter(is_fixpoint));
        let nested = FxHashSet::from_iter(fixpoints.iter().copied().flatten());
        let around = Vec::from_iter(block.iter().copied().filter(|var| !nested.contains(var)));
        let (graph, mut has_changed) = (game.graph(&around), true);
        self.stabilise(&graph, &around, seeker)?;
        while std::mem::take(&mut has_changed) {
            for part in &fixpoints {
                self.solve_block(part)?;
                let reads_it = |&var: &usize| game.operands(var).any(|operand| part.binary_search(&operand).is_ok());
                let stale = Vec::from_iter(around.iter().copied().filter(reads_it));
                has_changed |= self.stabilise(&graph, &stale, seeker)?;
            }
        }
        Ok(())
    }

    /// Solves a block that is one cycle with one step, if `stayer` chooses that step and wins by going round for ever, as in
    /// `EG` and `AF`. Tells whether it is such a block.
    fn solve_cycle(&mut self, block: &[usize], stayer: Player) -> Result<bool, Stop> {
        let (game, space) = (self.game, self.game.space);
        let is_own = |var: &usize| block.binary_search(var).is_ok();
        let own_steps =
            |&var: &usize| game.steps[var].iter().filter(move |step| is_own(&step.0)).map(move |step| (var, step));
        let [(last, (first, steps))] = Vec::from_iter(block.iter().flat_map(own_steps))[..] else { return Ok(false) };
        if game.rule(last).owner != stayer || block.iter().any(|&var| game.operands(var).filter(is_own).count() != 1) {
            return Ok(false);
        }
        let next = |&var: &usize| game.operands(var).find(is_own).filter(|_| var != last);
        let cycle = Vec::from_iter(std::iter::successors(Some(*first), next));
        // By equation, where its owner wins by an operand outside the block.
        let exits = cycle.iter().map(|&var| {
            let owner = game.rule(var).owner;
            block.iter().for_each(|&own| self.won[own] = (owner, space.empty()));
            self.operands_won(var, &space.reachable(), None)
        });
        let exits = exits.collect::<Result<Vec<_>, _>>()?;
        // The stayer's states of each equation from the last back to the first, if the step wins it in `stepping`.
        let round = |stepping: D::Set| {
            let mut values = vec![stepping];
            for (&var, exit) in cycle.iter().zip(&exits).rev() {
                let later = &values[values.len() - 1];
                values.push(if game.rule(var).owner == stayer {
                    space.or(later, exit)?
                } else {
                    space.minus(later, exit)?
                });
            }
            Ok::<_, Stop>(values.split_off(1))
        };
        let [surely, at_most] =
            [round(space.empty())?, round(space.reachable())?].map(|values| values[cycle.len() - 1].clone());
        let stepping =
            space.step(Direction::Backward, &space.staying(steps, &at_most, &surely)?, steps, &space.reachable())?;
        cycle.iter().rev().zip(round(stepping)?).for_each(|(&var, states)| self.won[var] = (stayer, states));
        Ok(true)
    }

    /// The states in which the owner of `var` wins some operand, but for the steps to `skipped`. It may leave out states that
    /// are not in `care`.
    fn operands_won(&self, var: usize, care: &D::Set, skipped: Option<usize>) -> Result<D::Set, Stop> {
        let (space, Rule { owner, here, test, .. }) = (self.game.space, self.game.rule(var));
        let mut parts = here.iter().map(|&operand| self.won(operand, *owner)).collect::<Result<Vec<_>, _>>()?;
        if let Some(test) = test {
            let truth = &self.game.truth[test.proposition];
            parts.push(if test.holds { truth.clone() } else { space.complement(truth)? });
        }
        for step in self.game.steps[var].iter().filter(|step| Some(step.0) != skipped) {
            parts.push(self.step_won(step, *owner, care)?);
        }
        space.any(parts)
    }

    /// The states from which one of `steps` leads to where `player` wins `target`. It may leave out those not in `care`.
    fn step_won(&self, (target, steps): &(usize, D::Steps), player: Player, care: &D::Set) -> Result<D::Set, Stop> {
        let (space, after) = (self.game.space, self.won(*target, player)?);
        if after == space.reachable() {
            space.enabling(steps)
        } else {
            space.step(Direction::Backward, &after, steps, care)
        }
    }

    /// Evaluates the `stale` equations of `graph`, and those that read one that changes. Tells whether one has changed.
    fn stabilise(&mut self, graph: &DiGraph<usize, ()>, stale: &[usize], seeker: Player) -> Result<bool, Stop> {
        let mut stale =
            BTreeSet::from_iter(graph.node_indices().filter(|&node| stale.binary_search(&graph[node]).is_ok()));
        let (own, mut has_changed) = (Vec::from_iter(graph.node_weights().copied()), false);
        while let Some(node) = stale.pop_last() {
            if self.update(graph[node], seeker, &own)? {
                has_changed = true;
                stale.extend(graph.neighbors_directed(node, petgraph::Incoming));
            }
        }
        Ok(has_changed)
    }

    /// The states in which `seeker` wins `from` if it wins `to`, by at most `depth` equations of `own` and no step. It is
    /// `None` if those do not lead to `to`.
    fn guard(&self, from: usize, to: usize, seeker: Player, own: &[usize], depth: u32) -> Result<Option<D::Set>, Stop> {
        let space = self.game.space;
        if from == to || depth == 0 || own.binary_search(&from).is_err() {
            return Ok((from == to).then(|| space.reachable()));
        }
        let Rule { owner, here, steps, .. } = self.game.rule(from);
        let leaves = |step: &(usize, _)| own.binary_search(&step.0).is_err();
        for &next in here.iter().filter(|_| *owner == seeker || steps.iter().all(leaves)) {
            if let Some(guard) = self.guard(next, to, seeker, own, depth - 1)? {
                let others = here.iter().filter(|&&other| other != next && *owner != seeker);
                let mut others = others.map(|&other| self.won(other, seeker)).collect::<Result<Vec<_>, _>>()?;
                for step in self.game.steps[from].iter().filter(|_| *owner != seeker) {
                    others.push(space.complement(&self.step_won(step, *owner, &space.reachable())?)?);
                }
                return space.and(&guard, &space.all(others)?).map(Some);
            }
        }
        Ok(None)
    }

    /// Evaluates one of the equations `own`, and tells whether its value has changed. Where `seeker` can come back to it
    /// by a step, saturation takes any number of such steps at once.
    fn update(&mut self, var: usize, seeker: Player, own: &[usize]) -> Result<bool, Stop> {
        let (space, Rule { owner, .. }) = (self.game.space, self.game.rule(var));
        let old = self.won(var, *owner)?;
        let mut loops = Vec::new();
        for (target, steps) in self.game.steps[var].iter().filter(|_| *owner == seeker) {
            loops.extend(self.guard(*target, var, seeker, own, GUARD_DEPTH)?.map(|guard| (guard, steps)));
        }
        // The seeker's states only grow, and its opponent's only shrink.
        let mut new = if *owner == seeker {
            // The old states are closed under the steps to `var` itself only if no other loop has added to them since.
            space.or(&old, &self.operands_won(var, &space.reachable(), (loops.len() == 1).then_some(var))?)?
        } else {
            self.operands_won(var, &old, None)?
        };
        loops.retain(|_| new != old);
        for (guard, steps) in loops {
            let inside = space.leading_to(&space.and(&new, &guard)?, steps, &guard)?;
            new = space.or(&new, &inside)?;
        }
        let has_changed = new != old;
        self.won[var] = (*owner, new);
        Ok(has_changed)
    }
}
