//! The bisimulations that refinement decides directly, and their quotients.

use std::borrow::Cow;

use super::collapse::{Collapsed, collapse};
use super::refine::{Hidden, Partition, refine};
use super::rows::{Rows, move_rows};
use super::{ClassMap, Divergence, Minimized};
use crate::core::lts::{Edge, LabelId, Labels, Lts, StateId};
use crate::{Limits, Stop};

/// An LTS with its states sorted into the classes of a bisimulation.
pub(super) struct Classes<'a> {
    /// The lowest state of each block has all the edges of its class in the quotient.
    graph: Cow<'a, Lts>,
    partition: Partition,
    /// What each state of the original is in `graph`, unless that is the original.
    nodes: Option<Vec<StateId>>,
}

impl<'a> Classes<'a> {
    pub fn strong(lts: Cow<'a, Lts>, limits: &Limits) -> Result<Self, Stop> {
        let partition = refine(&lts, Hidden::Letter, Partition::whole(lts.state_count()), limits)?;
        Ok(Self { graph: lts, partition, nodes: None })
    }

    pub fn branching(lts: Cow<'a, Lts>, divergence: Divergence, limits: &Limits) -> Result<Self, Stop> {
        if !lts.has_hidden_step() {
            return Self::strong(lts, limits);
        }
        let collapsed = collapse(lts, None, divergence, limits)?;
        let start = Partition::whole(collapsed.lts.state_count());
        Self::of_collapsed(collapsed, start, limits)
    }

    /// A sharp bisimulation is a branching bisimulation that is also a strong one on the strong steps alone. So this
    /// refines by each in turn. Hidden cycles are found anew within the blocks each time, since states on one cycle
    /// may differ in their strong steps. The relation is due to Lang, Mateescu and Mazzanti; `docs/reductions.md` has
    /// the definition that is used here.
    pub fn sharp(
        lts: Cow<'a, Lts>,
        is_strong: impl Fn(LabelId) -> bool,
        divergence: Divergence,
        limits: &Limits,
    ) -> Result<Self, Stop> {
        let mut strong_steps = Rows::default();
        for state in lts.states() {
            strong_steps.extend(lts.edges(state).iter().copied().filter(|edge| is_strong(edge.label)));
            strong_steps.end_row()?;
        }
        let strong_steps = strong_steps.finish(Labels::default(), 0);
        // Where tau is strong, a class with a hidden step inside has one from each state, and so diverges.
        let divergence = if is_strong(LabelId::TAU) { Divergence::Kept } else { divergence };
        if strong_steps.transition_count() == 0 {
            return Self::branching(lts, divergence, limits);
        }
        if strong_steps.transition_count() == lts.transition_count() || !lts.has_hidden_step() {
            return Self::strong(lts, limits);
        }
        let mut partition = refine(&strong_steps, Hidden::Letter, Partition::whole(lts.state_count()), limits)?;
        loop {
            let collapsed = collapse(Cow::Borrowed(&lts), Some(&partition.blocks), divergence, limits)?;
            let mut start = Partition { blocks: vec![0; collapsed.lts.state_count()], count: partition.count };
            for (&node, &block) in collapsed.nodes.iter().zip(&partition.blocks) {
                start.blocks[node as usize] = block;
            }
            let classes = Self::of_collapsed(collapsed, start, limits)?;
            let count = classes.partition.count;
            if count > partition.count {
                let blocks = lts.states().map(|state| classes.block(state)).collect();
                partition = refine(&strong_steps, Hidden::Letter, Partition { blocks, count }, limits)?;
            }
            if count == partition.count {
                return Ok(classes);
            }
        }
    }

    fn of_collapsed(Collapsed { lts, nodes }: Collapsed, start: Partition, limits: &Limits) -> Result<Self, Stop> {
        let partition = refine(&lts, Hidden::Inert, start, limits)?;
        Ok(Self { graph: Cow::Owned(lts), partition, nodes: Some(nodes) })
    }

    /// Two states of the original are equivalent if they have the same block.
    pub fn block(&self, state: StateId) -> u32 {
        self.partition.blocks[self.nodes.as_ref().map_or(state, |nodes| nodes[state as usize]) as usize]
    }

    /// The classes that the `roots` of the original reach, numbered breadth first. The first root is the initial
    /// state. The numbers of the blocks have no effect, so neither has the order in which they were split.
    pub fn quotient(self, roots: &[StateId], labels: Labels, limits: &Limits) -> Result<Minimized, Stop> {
        const NONE: StateId = ClassMap::NO_CLASS;
        let (blocks, count) = (&self.partition.blocks, self.partition.count);
        let mut lowest = vec![0; count];
        self.graph.states().rev().for_each(|state| lowest[blocks[state as usize] as usize] = state);
        // The queue has one more place than classes, since each block that is met is written to its end.
        let (mut numbers, mut queue, mut end) = (vec![NONE; count], vec![0; count + 1], 0);
        let mut meet = |queue: &mut [u32], end: &mut usize, block: u32| {
            let number = &mut numbers[block as usize];
            let is_new = *number == NONE;
            // `NONE` is the largest number, and each one given so far is below `end`, so only a new block is numbered.
            (*number, queue[*end]) = ((*number).min(*end as StateId), block);
            *end += usize::from(is_new);
        };
        roots.iter().for_each(|&root| meet(&mut queue, &mut end, self.block(root)));
        let (mut offsets, mut ticker) = (Vec::with_capacity(count + 1), limits.ticker());
        offsets.push(0);
        while offsets.len() <= end {
            let row = self.graph.edges(lowest[queue[offsets.len() - 1] as usize]);
            ticker.tick(row.len())?;
            row.iter().for_each(|edge| meet(&mut queue, &mut end, blocks[edge.target as usize]));
            offsets.push(offsets[offsets.len() - 1] + row.len() as u32);
        }
        drop(queue);
        let mut edges = bytemuck::zeroed_vec(offsets[end] as usize);
        move_rows(self.graph, &mut edges, |state| {
            let block = blocks[state as usize] as usize;
            (lowest[block] == state && numbers[block] != NONE).then(|| offsets[numbers[block] as usize])
        });
        drop(lowest);
        let classes = ClassMap(self.partition.blocks).then(&ClassMap(numbers));
        offsets.shrink_to_fit();
        let to_class = |edge: &mut Edge| edge.target = classes.0[edge.target as usize];
        let lts = Lts::from_unsorted_rows(labels, 0, offsets, edges, to_class);
        let classes = match self.nodes {
            Some(nodes) => ClassMap(nodes).then(&classes),
            None => classes,
        };
        Ok(Minimized { lts, classes })
    }
}
