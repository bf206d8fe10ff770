//! Builds an LTS one state at a time.

use super::{ClassMap, Minimized};
use crate::lts::{Edge, Labels, Lts, StateId};
use crate::{Limits, Stop};

pub(super) struct Rows {
    offsets: Vec<u32>,
    edges: Vec<Edge>,
}

impl Default for Rows {
    fn default() -> Self {
        Self { offsets: vec![0], edges: Vec::new() }
    }
}

impl Rows {
    /// The number of complete rows, which is the state whose row is open.
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Adds to the open row, in any order and with repeats.
    #[inline]
    pub fn extend(&mut self, edges: impl IntoIterator<Item = Edge>) {
        self.edges.extend(edges);
    }

    #[inline]
    pub fn end_row(&mut self) -> Result<(), Stop> {
        let start = self.offsets[self.count()] as usize;
        if !self.edges[start..].is_sorted_by(|a, b| a < b) {
            self.edges[start..].sort_unstable();
            let mut last = start;
            for at in start + 1..self.edges.len() {
                last += usize::from(self.edges[at] != self.edges[last]);
                self.edges[last] = self.edges[at];
            }
            self.edges.truncate(last + 1);
        }
        if self.edges.len().max(self.offsets.len()) >= u32::MAX as usize {
            return Err(Stop::Capacity("an LTS holds fewer than 2^32 states and transitions"));
        }
        self.offsets.push(self.edges.len() as u32);
        Ok(())
    }

    pub fn finish(self, labels: Labels, initial: StateId) -> Lts {
        Lts::from_rows(labels, initial, self.offsets, self.edges)
    }
}

/// The part that `roots` reach of a graph on the nodes `0..nodes`, numbered breadth first from the roots.
/// `row` adds the edges of a node to an empty list.
pub(super) fn unfold(
    nodes: usize,
    roots: impl IntoIterator<Item = u32>,
    labels: Labels,
    limits: &Limits,
    mut row: impl FnMut(u32, &mut Vec<Edge>) -> Result<(), Stop>,
) -> Result<Minimized, Stop> {
    let mut numbers = vec![ClassMap::NO_CLASS; nodes];
    let mut number = |queue: &mut Vec<u32>, node: u32| {
        if numbers[node as usize] == ClassMap::NO_CLASS {
            numbers[node as usize] = queue.len() as StateId;
            queue.push(node);
        }
        numbers[node as usize]
    };
    let (mut queue, mut edges) = (Vec::new(), Vec::new());
    for root in roots {
        number(&mut queue, root);
    }
    let (mut rows, mut ticker) = (Rows::default(), limits.ticker());
    while let Some(&node) = queue.get(rows.count()) {
        row(node, &mut edges)?;
        ticker.tick(edges.len())?;
        rows.extend(edges.drain(..).map(|edge| edge.to(number(&mut queue, edge.target))));
        rows.end_row()?;
    }
    Ok(Minimized { lts: rows.finish(labels, 0), classes: ClassMap(numbers) })
}
