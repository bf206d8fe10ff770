//! Removes the cycles of hidden steps, and numbers the states so that hidden steps lead downwards.

use std::borrow::Cow;

use fixedbitset::FixedBitSet;
use mucalc::scc::{CLOSED, UNVISITED, strongly_connected_components};

use super::Divergence;
use super::rows::move_rows;
use crate::core::lts::{Edge, LabelId, Labels, Lts, StateId};
use crate::{Limits, Stop};

const UNSET: u32 = u32::MAX;
/// Sweeps go on while each finishes at least one in this many of the states that are left.
const SWEEP_SHARE: usize = 16;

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
    original: Cow<'_, Lts>,
    blocks: Option<&[u32]>,
    divergence: Divergence,
    limits: &Limits,
) -> Result<Collapsed, Stop> {
    let lts = &*original;
    limits.reserve(8 * lts.transition_count() + 16 * lts.state_count())?;
    let mut builder = Builder {
        lts,
        blocks,
        divergence,
        nodes: vec![UNSET; lts.state_count()],
        offsets: Vec::with_capacity(lts.state_count() + 1),
        keeps_row: FixedBitSet::with_capacity(lts.state_count()),
        merged: Vec::new(),
        edges: Vec::new(),
    };
    builder.offsets.push(0);
    let mut ticker = limits.ticker();
    // Most steps of a generated LTS lead to a later state, so sweeps from the end finish most states, and read
    // memory in order.
    let mut pending = Vec::from_iter(lts.states().rev());
    loop {
        let before = pending.len();
        ticker.tick(before)?;
        pending.retain(|&state| !builder.add_if_ready(state));
        if (before - pending.len()) * SWEEP_SHARE <= before {
            break;
        }
    }
    if !pending.is_empty() {
        let mut marks =
            Vec::from_iter(builder.nodes.iter().map(|&node| if node == UNSET { UNVISITED } else { CLOSED }));
        let successors = |state: StateId| {
            ticker.tick(1)?;
            let is_inner =
                move |&target: &StateId| blocks.is_none_or(|blocks| blocks[state as usize] == blocks[target as usize]);
            Ok(lts.split_edges(state).0.iter().map(|edge| edge.target).filter(is_inner))
        };
        strongly_connected_components(pending, &mut marks, successors, |members, _| {
            builder.add_component(members);
            Ok::<_, Stop>(())
        })?;
    }
    let Builder { nodes, offsets, keeps_row, merged, edges: merged_edges, .. } = builder;
    let (mut edges, mut rest) = (bytemuck::zeroed_vec(offsets[offsets.len() - 1] as usize), &merged_edges[..]);
    for node in merged {
        let row = &mut edges[offsets[node as usize] as usize..offsets[node as usize + 1] as usize];
        row.copy_from_slice(rest.split_off(..row.len()).expect("the rows lie end to end"));
    }
    drop(merged_edges);
    let initial = nodes[lts.initial() as usize];
    move_rows(original, &mut edges, |state| {
        keeps_row.contains(state as usize).then(|| offsets[nodes[state as usize] as usize])
    });
    let to_node = |edge: &mut Edge| edge.target = nodes[edge.target as usize];
    let lts = Lts::from_unsorted_rows(Labels::default(), initial, offsets, edges, to_node);
    Ok(Collapsed { lts, nodes })
}

struct Builder<'a> {
    lts: &'a Lts,
    blocks: Option<&'a [u32]>,
    divergence: Divergence,
    nodes: Vec<StateId>,
    offsets: Vec<u32>,
    /// The states whose rows are those of their nodes.
    keeps_row: FixedBitSet,
    /// The other nodes, and their rows end to end. The targets are still states of the original.
    merged: Vec<StateId>,
    edges: Vec<Edge>,
}

impl Builder<'_> {
    fn share_block(&self, a: StateId, b: StateId) -> bool {
        self.blocks.is_none_or(|blocks| blocks[a as usize] == blocks[b as usize])
    }

    /// Adds `state` as a component of its own if all its hidden steps lead to finished ones.
    #[inline(always)]
    fn add_if_ready(&mut self, state: StateId) -> bool {
        let (row, nodes) = (self.lts.edges(state), &self.nodes);
        let mut hidden = row.iter().take_while(|edge| edge.label.is_tau());
        if hidden.any(|edge| nodes[edge.target as usize] == UNSET) {
            return false;
        }
        match self.only_successor(state, row) {
            Some(next) => self.nodes[state as usize] = next,
            None => {
                self.keeps_row.insert(state as usize);
                self.nodes[state as usize] = self.add_node(row.len());
            }
        }
        true
    }

    #[inline(always)]
    fn add_node(&mut self, edges: usize) -> StateId {
        let node = self.offsets.len() - 1;
        self.offsets.push(self.offsets[node] + edges as u32);
        node as StateId
    }

    /// The node that all the steps of `row` lead to, if they are hidden and stay in the block of `state`.
    #[inline(always)]
    fn only_successor(&self, state: StateId, row: &[Edge]) -> Option<StateId> {
        let last = row.last().filter(|last| last.label.is_tau() && self.share_block(state, last.target))?;
        let next = self.nodes[last.target as usize];
        row.iter().all(|edge| edge.label.is_tau() && self.nodes[edge.target as usize] == next).then_some(next)
    }

    fn add_component(&mut self, members: &[StateId]) {
        if let &[state] = members
            && self.add_if_ready(state)
        {
            return;
        }
        let (node, start) = (self.offsets.len() as u32 - 1, self.edges.len());
        members.iter().for_each(|&state| self.nodes[state as usize] = node);
        let mut has_cycle = false;
        for &state in members {
            for &edge in self.lts.edges(state) {
                if edge.label.is_tau() && self.nodes[edge.target as usize] == node {
                    has_cycle = true;
                } else {
                    self.edges.push(edge);
                }
            }
        }
        if has_cycle && self.divergence == Divergence::Kept {
            self.edges.push(Edge { label: LabelId::TAU, target: members[0] });
        } else if let Some(next) = self.only_successor(members[0], &self.edges[start..]) {
            members.iter().for_each(|&state| self.nodes[state as usize] = next);
            self.edges.truncate(start);
            return;
        }
        self.merged.push(node);
        self.add_node(self.edges.len() - start);
    }
}
