//! Builds an LTS one state at a time.

use std::borrow::Cow;

use super::{ClassMap, Minimized};
use crate::core::lts::{Edge, Labels, Lts, StateId, sort_distinct};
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

    #[inline(always)]
    pub fn end_row(&mut self) -> Result<(), Stop> {
        let start = self.offsets[self.count()] as usize;
        let count = sort_distinct(&mut self.edges[start..]);
        self.edges.truncate(start + count);
        if self.edges.len().max(self.offsets.len()) >= u32::MAX as usize {
            return Err(Stop::Capacity(crate::Capacity::LtsSize));
        }
        self.offsets.push(self.edges.len() as u32);
        Ok(())
    }

    pub fn finish(mut self, labels: Labels, initial: StateId) -> Lts {
        self.offsets.shrink_to_fit();
        self.edges.shrink_to_fit();
        Lts::from_rows(labels, initial, self.offsets, self.edges)
    }
}

/// The part that `roots` reach of a graph on the nodes `0..nodes`, numbered breadth first from the roots.
/// `row` appends the edges of a node to a list, which has room for `edges` in all before it grows.
pub(super) fn unfold(
    (nodes, edges): (usize, usize),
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
    let mut queue = Vec::with_capacity(nodes);
    for root in roots {
        number(&mut queue, root);
    }
    let (mut rows, mut ticker) = (Rows::default(), limits.ticker());
    rows.offsets.reserve_exact(nodes);
    rows.edges.reserve_exact(edges);
    while let Some(&node) = queue.get(rows.count()) {
        let start = rows.edges.len();
        row(node, &mut rows.edges)?;
        ticker.tick(rows.edges.len() - start)?;
        for edge in &mut rows.edges[start..] {
            edge.target = number(&mut queue, edge.target);
        }
        rows.end_row()?;
    }
    Ok(Minimized { lts: rows.finish(labels, 0), classes: ClassMap(numbers) })
}

/// Copies the row of each state that has a `place` to there in `edges`. An owned `lts` is freed from its end meanwhile, so
/// if `edges` are untouched zeros and the places follow the order of the states, the two take little more memory than one.
pub(super) fn move_rows(lts: Cow<'_, Lts>, edges: &mut [Edge], place: impl Fn(StateId) -> Option<u32>) {
    const SLABS: usize = 16;
    let (count, (offsets, mut rows)) = match lts {
        Cow::Borrowed(lts) => (lts.state_count(), (Cow::from(lts.rows().0), Cow::from(lts.rows().1))),
        Cow::Owned(lts) => (lts.state_count(), {
            let (offsets, edges) = lts.into_rows();
            (offsets.into(), edges.into())
        }),
    };
    let slab = count.div_ceil(SLABS);
    for first in (0..count).step_by(slab).rev() {
        for (state, bounds) in (first as StateId..).zip(offsets[first..=count.min(first + slab)].windows(2)) {
            if let Some(place) = place(state) {
                let row = &rows[bounds[0] as usize..bounds[1] as usize];
                edges[place as usize..][..row.len()].copy_from_slice(row);
            }
        }
        if let Cow::Owned(rows) = &mut rows {
            rows.truncate(offsets[first] as usize);
            rows.shrink_to_fit();
        }
    }
}
