//! The explicit LTS: every transition, in flat arrays.

use std::borrow::Cow;
use std::ops::Range;

use super::{Batch, Halt, LabelId, LabelTable, Labels, State, Stepper, System, sort_distinct};

/// The number of a state in an [`Lts`], from 0.
pub type StateId = u32;

/// Rows are sorted in pieces of about this many edges, in parallel where there are several.
const SORT_PIECE: usize = 1 << 15;

/// A transition without its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Zeroable)]
pub struct Edge {
    /// Its place in [`Lts::labels`].
    pub label: LabelId,
    /// The state that it leads to.
    pub target: StateId,
}

impl Edge {
    /// The same label, to another target.
    #[inline]
    #[must_use]
    pub fn to(self, target: StateId) -> Self {
        Self { target, ..self }
    }
}

/// An LTS with fewer than 2^32 states and transitions. Each state's edges are sorted and distinct,
/// so the hidden ones come first.
#[derive(Clone, Debug)]
pub struct Lts {
    labels: Labels,
    initial: StateId,
    /// State `s` has the edges `offsets[s]..offsets[s + 1]`.
    offsets: Vec<u32>,
    edges: Vec<Edge>,
}

impl Lts {
    /// Takes rows that are already sorted and distinct.
    pub fn from_rows(labels: Labels, initial: StateId, offsets: Vec<u32>, edges: Vec<Edge>) -> Self {
        assert!((initial as usize) + 1 < offsets.len() && offsets.last() == Some(&(edges.len() as u32)));
        let lts = Self { labels, initial, offsets, edges };
        debug_assert!(lts.states().all(|state| lts.edges(state).is_sorted_by(|a, b| a < b)));
        lts
    }

    /// Takes rows in any order and with repeats, and passes each edge through `adjust` first.
    pub fn from_unsorted_rows(
        labels: Labels,
        initial: StateId,
        mut offsets: Vec<u32>,
        mut edges: Vec<Edge>,
        adjust: impl Fn(&mut Edge) + Sync,
    ) -> Self {
        if sort_rows(&offsets, &mut edges, &adjust) {
            let (mut start, mut kept) = (0, 0);
            for end in &mut offsets[1..] {
                let mut previous = None;
                for at in start..*end as usize {
                    let edge = edges[at];
                    edges[kept] = edge;
                    kept += usize::from(previous.replace(edge) != Some(edge));
                }
                start = std::mem::replace(end, kept as u32) as usize;
            }
            edges.truncate(kept);
        }
        edges.shrink_to_fit();
        Self::from_rows(labels, initial, offsets, edges)
    }

    /// Takes `(source, label, target)` in any order, with repeats.
    pub fn from_triples(
        labels: Labels,
        initial: StateId,
        states: usize,
        mut triples: Vec<(StateId, LabelId, StateId)>,
    ) -> Self {
        triples.sort_unstable();
        triples.dedup();
        let mut offsets = vec![0; states + 1];
        for &(source, ..) in &triples {
            offsets[source as usize + 1] += 1;
        }
        for state in 0..states {
            offsets[state + 1] += offsets[state];
        }
        let edges = triples.into_iter().map(|(_, label, target)| Edge { label, target }).collect();
        Self::from_rows(labels, initial, offsets, edges)
    }

    /// The texts of its labels.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// The state in which it starts.
    pub fn initial(&self) -> StateId {
        self.initial
    }

    /// How many states it has, reachable or not.
    pub fn state_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// How many transitions it has.
    pub fn transition_count(&self) -> usize {
        self.edges.len()
    }

    /// Its size, with the states that cannot be reached.
    pub fn counts(&self) -> crate::Counts {
        let deadlocks = self.states().filter(|&state| self.edges(state).is_empty()).count() as u64;
        crate::Counts { deadlocks, ..crate::Counts::visited(self.state_count(), self.transition_count()) }
    }

    /// The number of each state.
    pub fn states(&self) -> Range<StateId> {
        0..self.state_count() as StateId
    }

    /// The transitions from a state, sorted by label.
    #[inline]
    pub fn edges(&self, state: StateId) -> &[Edge] {
        &self.edges[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }

    /// The hidden edges of a state, and the visible ones.
    #[inline]
    pub fn split_edges(&self, state: StateId) -> (&[Edge], &[Edge]) {
        let edges = self.edges(state);
        edges.split_at(edges.iter().take_while(|edge| edge.label.is_tau()).count())
    }

    /// The transitions from a state that have this label.
    pub fn edges_with(&self, state: StateId, label: LabelId) -> &[Edge] {
        let edges = self.edges(state);
        &edges[edges.partition_point(|edge| edge.label < label)..edges.partition_point(|edge| edge.label <= label)]
    }

    /// Where the edges of a state are among [all of them](Self::rows).
    #[inline]
    pub fn edge_indices(&self, state: StateId) -> Range<u32> {
        self.offsets[state as usize]..self.offsets[state as usize + 1]
    }

    /// Whether any transition is `tau`.
    pub fn has_hidden_step(&self) -> bool {
        self.edges.iter().any(|edge| edge.label.is_tau())
    }

    /// Whether a hidden step leads from `state` to itself.
    pub fn has_hidden_loop(&self, state: StateId) -> bool {
        self.edges(state).binary_search(&Edge { label: LabelId::TAU, target: state }).is_ok()
    }

    /// The offsets and all the edges: state `s` has `edges[offsets[s]..offsets[s + 1]]`.
    #[inline]
    pub fn rows(&self) -> (&[u32], &[Edge]) {
        (&self.offsets, &self.edges)
    }

    /// As [`Self::rows`].
    pub(crate) fn into_rows(self) -> (Vec<u32>, Vec<Edge>) {
        (self.offsets, self.edges)
    }

    /// This LTS as an implicit system, whose state is one word: the id.
    pub fn as_system(&self) -> LtsSystem<'_> {
        LtsSystem { lts: self, labels: self.labels.clone().into() }
    }
}

impl From<Lts> for Cow<'_, Lts> {
    fn from(lts: Lts) -> Self {
        Cow::Owned(lts)
    }
}

impl<'a> From<&'a Lts> for Cow<'a, Lts> {
    fn from(lts: &'a Lts) -> Self {
        Cow::Borrowed(lts)
    }
}

/// Adjusts and sorts the rows that `offsets` bounds, which start at `edges[0]`. Tells whether any has a repeat.
fn sort_rows(offsets: &[u32], edges: &mut [Edge], adjust: &(impl Fn(&mut Edge) + Sync)) -> bool {
    let base = offsets[0];
    if edges.len() > SORT_PIECE && offsets.len() > 2 {
        let middle = offsets.len() / 2;
        let (low, high) = edges.split_at_mut((offsets[middle] - base) as usize);
        let (low, high) =
            rayon::join(|| sort_rows(&offsets[..=middle], low, adjust), || sort_rows(&offsets[middle..], high, adjust));
        return low || high;
    }
    edges.iter_mut().for_each(adjust);
    let mut has_repeat = false;
    for bounds in offsets.windows(2) {
        let row = &mut edges[(bounds[0] - base) as usize..(bounds[1] - base) as usize];
        let count = sort_distinct(row);
        if count < row.len() {
            let last = row[count - 1];
            row[count..].fill(last);
            has_repeat = true;
        }
    }
    has_repeat
}

pub struct LtsSystem<'a> {
    lts: &'a Lts,
    labels: LabelTable,
}

impl System for LtsSystem<'_> {
    fn width(&self) -> usize {
        1
    }

    fn initial(&self) -> State {
        Box::new([self.lts.initial.into()])
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self.lts)
    }

    fn labels(&self) -> &LabelTable {
        &self.labels
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl Stepper for &Lts {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        for edge in self.edges(state[0] as StateId) {
            out.push(edge.label, &[edge.target.into()]);
        }
        Ok(())
    }
}
