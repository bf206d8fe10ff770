//! Sorts the dirty states of each block into classes, by their signatures.
//!
//! A signature is the set of (label, block of the target) over a state's edges. An inert step adds just the class of
//! its target, and not that class's whole signature. A state joins the class of an inert successor if that class
//! can do all that the state can. So a signature is never longer than its state's row.
//!
//! These are inductive signatures: Martens and Laveaux, "Faster Signature Refinement for Branching Bisimilarity
//! Minimization" (TACAS 2026).

use std::ops::Range;

use hashbrown::HashTable;
use rayon::prelude::*;

use super::Hidden;
use crate::algorithms::explore::prefetch;
use crate::core::lts::{Edge, Lts, StateId, sort_distinct};

/// The class of a block's states that are not dirty. No dirty state is in it, since each can reach an edge into a
/// block that is newer than the signature of the clean ones.
pub(super) const CLEAN: u32 = 0;
/// Fewer dirty states than this are not shared among threads.
const PARALLEL_STATES: usize = 1 << 10;
/// How many states ahead a row is fetched.
const LOOKAHEAD: usize = 8;

/// One item of a signature. Inert steps sort first, and among them the latest class.
type Item = u64;
const FIRST_OBSERVED: Item = 1 << 32;
const DIVERGENCE: Item = Item::MAX;

/// A block, and where its dirty states are in [`Sweep::dirty`].
#[derive(Clone, Debug)]
pub(super) struct Task {
    pub block: u32,
    pub span: Range<u32>,
}

impl Task {
    pub fn span(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }
}

/// What one round reads.
pub(super) struct Sweep<'a> {
    pub lts: &'a Lts,
    pub hidden: Hidden,
    pub blocks: &'a [u32],
    /// Grouped by block, and ascending within a block.
    pub dirty: &'a [StateId],
    /// Where each dirty state is in `dirty`, if steps can be inert. Other states have any value.
    pub places: &'a [u32],
}

impl Sweep<'_> {
    /// Sets the class of each dirty state of `tasks`, which lie end to end. A block's classes count from 1.
    /// Returns the number of edges that it read.
    pub fn classify(&self, tasks: &[Task], classes: &mut [u32], scratch: &mut Signatures) -> usize {
        let base = tasks[0].span().start;
        if tasks.len() > 1 && classes.len() > 2 * PARALLEL_STATES {
            let middle = tasks.partition_point(|task| task.span().start - base < classes.len() / 2);
            let (low, high) = tasks.split_at(middle.min(tasks.len() - 1));
            let (low_classes, high_classes) = classes.split_at_mut(high[0].span().start - base);
            let (low, high) = rayon::join(
                || self.classify(low, low_classes, scratch),
                || self.classify(high, high_classes, &mut Signatures::default()),
            );
            return low + high;
        }
        let each = |task: &Task| match &mut classes[task.span().start - base..task.span().end - base] {
            [alone] => {
                *alone = 1;
                0
            }
            classes if self.is_worth_sharing(classes.len()) => self.classify_in_pieces(task, classes, scratch),
            classes => self.classify_block(task, classes, scratch),
        };
        tasks.iter().map(each).sum()
    }

    /// Whether a block is too large to leave to one thread, and has no inert steps to order its states.
    fn is_worth_sharing(&self, states: usize) -> bool {
        self.hidden == Hidden::Letter
            && states > 8 * PARALLEL_STATES
            && states * rayon::current_num_threads() > self.dirty.len()
    }

    /// Classifies pieces of one block on their own, and then merges their signatures.
    fn classify_in_pieces(&self, task: &Task, classes: &mut [u32], merged: &mut Signatures) -> usize {
        let length = classes.len().div_ceil(rayon::current_num_threads()).max(4 * PARALLEL_STATES);
        let piece = |(index, classes): (usize, &mut [u32])| {
            let (start, mut signatures) = (task.span.start + (index * length) as u32, Signatures::default());
            let task = Task { block: task.block, span: start..start + classes.len() as u32 };
            (self.classify_block(&task, classes, &mut signatures), signatures)
        };
        let (work, pieces): (Vec<_>, Vec<_>) = classes.par_chunks_mut(length).enumerate().map(piece).unzip();
        let mut pieces = pieces.into_iter();
        *merged = pieces.next().expect("a block has a state");
        for (piece, classes) in pieces.zip(classes[length..].chunks_mut(length)) {
            let merge = |class| {
                of_class(&piece.items, &piece.ends, class).clone_into(&mut merged.current);
                merged.intern()
            };
            let numbers = Vec::from_iter((1..piece.ends.len() as u32).map(merge));
            classes.iter_mut().for_each(|class| *class = numbers[*class as usize - 1]);
        }
        work.into_iter().sum()
    }

    fn classify_block(&self, task: &Task, classes: &mut [u32], signatures: &mut Signatures) -> usize {
        match self.hidden {
            Hidden::Letter => self.classify_states::<false>(task, classes, signatures),
            Hidden::Inert => self.classify_states::<true>(task, classes, signatures),
        }
    }

    fn classify_states<const IS_BRANCHING: bool>(
        &self,
        task: &Task,
        classes: &mut [u32],
        signatures: &mut Signatures,
    ) -> usize {
        signatures.clear(classes.len());
        let (offsets, all_edges) = self.lts.rows();
        let (first, mut work) = (task.span().start, 0);
        for (at, &state) in self.dirty[task.span()].iter().enumerate() {
            if let Some(ahead) = self.dirty.get(first + at + LOOKAHEAD..=first + at + 2 * LOOKAHEAD) {
                prefetch(&offsets[ahead[LOOKAHEAD] as usize]);
                let row = offsets[ahead[0] as usize] as usize;
                all_edges.get(row).inspect(|edge| prefetch(*edge));
                all_edges.get(row + 8).inspect(|edge| prefetch(*edge));
            }
            let edges = self.lts.edges(state);
            work += edges.len();
            let item = |edge: &Edge| {
                let block = self.blocks[edge.target as usize];
                if !IS_BRANCHING || !edge.label.is_tau() || block != task.block {
                    FIRST_OBSERVED + (Item::from(edge.label.0) << 32 | Item::from(block))
                } else if edge.target == state {
                    DIVERGENCE
                } else {
                    let place = (self.places[edge.target as usize] as usize).wrapping_sub(first);
                    let is_dirty = place < at && self.dirty[first + place] == edge.target;
                    Item::from(!if is_dirty { classes[place] } else { CLEAN })
                }
            };
            let current = &mut signatures.current;
            current.clear();
            current.extend(edges.iter().map(item));
            let count = sort_distinct(current);
            current.truncate(count);
            let inherited_class = if IS_BRANCHING { signatures.inherited_class() } else { None };
            classes[at] = match inherited_class {
                Some(class) => class,
                None => signatures.intern(),
            };
        }
        work
    }
}

/// The distinct signatures of one block. They are compared in full.
#[derive(Default)]
pub(super) struct Signatures {
    /// The signature of the state that is being classified.
    current: Vec<Item>,
    /// Class `c` has `items[ends[c - 1]..ends[c]]`.
    items: Vec<Item>,
    ends: Vec<u32>,
    table: HashTable<Entry>,
}

struct Entry {
    hash: u64,
    class: u32,
    length: u32,
}

impl Signatures {
    fn clear(&mut self, states: usize) {
        // Clearing takes time in proportion to the capacity.
        if self.table.capacity() > 8 * states + 256 {
            self.table = HashTable::new();
        }
        self.table.clear();
        self.items.clear();
        self.ends.clear();
        self.ends.push(0);
    }

    /// The class of an inert successor whose signature includes the rest of the current one. A signature names only
    /// earlier classes, so only the latest class among the successors can.
    #[inline]
    fn inherited_class(&self) -> Option<u32> {
        let (&latest, rest) = self.current.split_first()?;
        let class = !(latest as u32);
        (latest < FIRST_OBSERVED && class != CLEAN && is_subset(rest, of_class(&self.items, &self.ends, class)))
            .then_some(class)
    }

    #[inline(always)]
    fn intern(&mut self) -> u32 {
        let Self { current, items, ends, table } = self;
        let mix = |hash: u64, item: &Item| (hash ^ item).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
        let (hash, length) = (current.iter().fold(0, mix), current.len() as u32);
        // `mix` is one-to-one in the item, so equal hashes and equal earlier items imply an equal last item.
        // A signature of one item is thus compared without reading `items`.
        let others = &current[..current.len().saturating_sub(1)];
        let is_equal = |entry: &Entry| {
            (entry.hash, entry.length) == (hash, length)
                && (others.is_empty() || of_class(items, ends, entry.class).iter().zip(others).all(|(a, b)| a == b))
        };
        if let Some(entry) = table.find(hash, is_equal) {
            return entry.class;
        }
        let class = ends.len() as u32;
        table.insert_unique(hash, Entry { hash, class, length }, |entry| entry.hash);
        items.extend_from_slice(current);
        ends.push(items.len() as u32);
        class
    }
}

#[inline]
fn of_class<'a>(items: &'a [Item], ends: &[u32], class: u32) -> &'a [Item] {
    &items[ends[class as usize - 1] as usize..ends[class as usize] as usize]
}

/// Both are sorted. The time is that of `small`, but for a logarithm.
#[inline]
fn is_subset(small: &[Item], large: &[Item]) -> bool {
    if large.len() > 8 * small.len() {
        return small.iter().all(|item| large.binary_search(item).is_ok());
    }
    let mut rest = large.iter();
    small.len() <= large.len() && small.iter().all(|item| rest.find(|&other| other >= item) == Some(item))
}
