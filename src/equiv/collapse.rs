//! Removes the cycles of hidden steps, and numbers the states so that hidden steps lead downwards.

use super::Divergence;
use crate::lts::{Edge, LabelId, Labels, Lts, StateId};
use crate::{Limits, Stop};

const UNSET: u32 = u32::MAX;

/// An LTS in which each hidden step within a block leads to a lower state, or is the loop that stands for a
/// divergence. It has the label ids of the original, but not their texts.
pub(super) struct Collapsed {
    pub lts: Lts,
    /// What each state of the original has become.
    pub nodes: Vec<StateId>,
}

/// Merges each strongly connected component of the hidden steps that stay in one of `blocks`. A component whose
/// only choice is such a step joins its target, so a plain chain of hidden steps vanishes too.
pub(super) fn collapse(
    lts: &Lts,
    blocks: Option<&[u32]>,
    divergence: Divergence,
    limits: &Limits,
) -> Result<Collapsed, Stop> {
    limits.reserve(8 * lts.transition_count() + 12 * lts.state_count())?;
    let mut builder = Builder {
        lts,
        blocks,
        divergence,
        nodes: vec![UNSET; lts.state_count()],
        offsets: vec![0],
        edges: Vec::with_capacity(lts.transition_count()),
    };
    // Tarjan's algorithm. A state's rank is its place on the stack of open states.
    let mut ranks = vec![UNSET; lts.state_count()];
    let mut open = Vec::new();
    let mut calls = Vec::<Call>::new();
    let mut ticker = limits.ticker();
    for root in lts.states() {
        let mut entering = (ranks[root as usize] == UNSET).then_some(root);
        loop {
            if let Some(state) = entering.take() {
                ticker.tick(1)?;
                ranks[state as usize] = open.len() as u32;
                calls.push(Call { state, next_edge: 0, lowest: open.len() as u32 });
                open.push(state);
            }
            let Some(call) = calls.last_mut() else { break };
            if let Some(edge) = lts.edges(call.state).get(call.next_edge as usize).filter(|edge| edge.label.is_tau()) {
                call.next_edge += 1;
                if builder.nodes[edge.target as usize] == UNSET && builder.share_block(call.state, edge.target) {
                    call.lowest = call.lowest.min(ranks[edge.target as usize]);
                    entering = (ranks[edge.target as usize] == UNSET).then_some(edge.target);
                }
                continue;
            }
            let Call { state, lowest, .. } = *call;
            calls.pop();
            if lowest == ranks[state as usize] {
                builder.add_component(&open[lowest as usize..]);
                open.truncate(lowest as usize);
            } else if let Some(caller) = calls.last_mut() {
                caller.lowest = caller.lowest.min(lowest);
            }
        }
    }
    let Builder { nodes, offsets, edges, .. } = builder;
    let to_node = |edge: &mut Edge| edge.target = nodes[edge.target as usize];
    let lts = Lts::from_unsorted_rows(Labels::default(), nodes[lts.initial() as usize], offsets, edges, to_node);
    Ok(Collapsed { lts, nodes })
}

#[derive(Clone, Copy)]
struct Call {
    state: StateId,
    next_edge: u32,
    lowest: u32,
}

struct Builder<'a> {
    lts: &'a Lts,
    blocks: Option<&'a [u32]>,
    divergence: Divergence,
    nodes: Vec<StateId>,
    offsets: Vec<u32>,
    /// Their targets are still states of the original.
    edges: Vec<Edge>,
}

impl Builder<'_> {
    fn share_block(&self, a: StateId, b: StateId) -> bool {
        self.blocks.is_none_or(|blocks| blocks[a as usize] == blocks[b as usize])
    }

    fn add_component(&mut self, members: &[StateId]) {
        let (node, start) = (self.offsets.len() as u32 - 1, self.edges.len());
        members.iter().for_each(|&state| self.nodes[state as usize] = node);
        let mut has_cycle = false;
        for &state in members {
            let (hidden, visible) = self.lts.split_edges(state);
            for &edge in hidden {
                if self.nodes[edge.target as usize] == node { has_cycle = true } else { self.edges.push(edge) }
            }
            self.edges.extend_from_slice(visible);
        }
        if has_cycle && self.divergence == Divergence::Kept {
            self.edges.push(Edge { label: LabelId::TAU, target: members[0] });
        } else if let row @ [first, ..] = &self.edges[start..]
            && first.label.is_tau()
            && self.share_block(members[0], first.target)
            && let next = self.nodes[first.target as usize]
            && row.iter().all(|edge| edge.label.is_tau() && self.nodes[edge.target as usize] == next)
        {
            members.iter().for_each(|&state| self.nodes[state as usize] = next);
            self.edges.truncate(start);
            return;
        }
        self.offsets.push(self.edges.len() as u32);
    }
}
