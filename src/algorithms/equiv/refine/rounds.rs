//! Refinement in rounds, each of which splits every block by the signatures of its dirty states.
//!
//! When a block splits, its largest part keeps the number and the others *move*. A state is *dirty* if it has an
//! edge into a state that moved, or an inert path to such an edge.
//!
//! Signature refinement is from Blom and Orzan, "Distributed Branching Bisimulation Reduction of State Spaces" (PDMC 2003).

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::predecessors::Predecessors;
use super::signature::{CLEAN, Signatures, Sweep, Task};
use super::{Hidden, Partition};
use crate::core::limits::Ticker;
use crate::core::lts::{Lts, StateId};
use crate::{Limits, Stop};

/// A pass over a flat array of all states costs about as much as the signatures of this share of them.
const SCAN_SHARE: usize = 32;
/// The rounds may read the whole LTS this many times before their work is compared with their progress.
const FREE_SWEEPS: usize = 16;
/// Beyond that, they may compute the signatures of this many average states for each state that has to move. A state has
/// to move only to a block of at most half the size, so this bounds their work by O(m log n).
const SIGNATURES_PER_MOVE: usize = 32;
/// An index of predecessors costs more than this many rounds of few states.
const EARLY_ROUNDS: usize = 5;
/// A round in batches applies its splits up to this many times, after at least [`MIN_BATCH`] states each time.
const BATCHES: usize = 32;
const MIN_BATCH: usize = if cfg!(test) { 4 } else { 1 << 13 };

#[derive(Clone, Copy)]
struct Block {
    size: u32,
    /// The block that it was split from.
    parent: u32,
    /// Scratch space, which is 0 between uses.
    scratch: u32,
}

pub(in crate::algorithms::equiv) struct Rounds<'a> {
    lts: &'a Lts,
    hidden: Hidden,
    limits: &'a Limits,
    ticker: Ticker<'a>,
    block_of: Vec<u32>,
    blocks: Vec<Block>,
    /// The number of states that are not alone in their block.
    splittable: usize,
    /// Built once so few states move that finding the dirty ones is cheaper than a sweep of all.
    predecessors: Option<Predecessors<StateId>>,
    /// The states that moved in the last round, or `None` before the first.
    moved: Option<Vec<StateId>>,
    is_marked: FixedBitSet,
    marked: Vec<StateId>,
    tasks: Vec<Task>,
    dirty: Vec<StateId>,
    places: Vec<u32>,
    classes: Vec<u32>,
    signatures: Signatures,
    /// For each class of the block that is being split, its size and then its new block.
    parts: Vec<u32>,
    /// How many states have moved since the last scan although their part of a block was the largest. See
    /// [`Self::split_blocks`].
    avoidable_moves: usize,
    /// How many states have been in a part of a split block other than the largest.
    needed_moves: usize,
    /// The rounds so far, and the states and edges that they have read.
    finished: usize,
    work: usize,
}

impl<'a> Rounds<'a> {
    pub fn new(lts: &'a Lts, hidden: Hidden, start: Partition, limits: &'a Limits) -> Result<Self, Stop> {
        let states = lts.state_count();
        limits.reserve(20 * states)?;
        // A list that grows would be copied, and room that is never written costs nothing.
        let mut blocks = Vec::with_capacity(states);
        blocks.resize(start.count, Block { size: 0, parent: 0, scratch: 0 });
        start.blocks.iter().for_each(|&block| blocks[block as usize].size += 1);
        Ok(Self {
            lts,
            hidden,
            limits,
            ticker: limits.ticker(),
            block_of: start.blocks,
            splittable: states - blocks.iter().filter(|block| block.size == 1).count(),
            blocks,
            predecessors: None,
            moved: None,
            is_marked: FixedBitSet::with_capacity(states),
            marked: Vec::with_capacity(states),
            tasks: Vec::new(),
            dirty: Vec::new(),
            places: vec![0; if hidden == Hidden::Inert { states } else { 0 }],
            classes: Vec::new(),
            signatures: Signatures::default(),
            parts: Vec::new(),
            avoidable_moves: 0,
            needed_moves: 0,
            finished: 0,
            work: 0,
        })
    }

    /// Does one round, and tells whether there may be more to do. Each signature is of the blocks before the round.
    pub fn advance(&mut self) -> Result<bool, Stop> {
        self.round(1)
    }

    /// As [`Self::advance`], but later signatures see the earlier splits of the round, so fewer rounds are needed.
    pub fn advance_in_batches(&mut self) -> Result<bool, Stop> {
        self.follow_chain();
        self.round(BATCHES)
    }

    /// Does the rounds that have one dirty state, which then leaves its block, without their bookkeeping.
    fn follow_chain(&mut self) {
        let (Some(predecessors), Some([moved])) = (&self.predecessors, self.moved.as_deref_mut()) else { return };
        while let &[state] = predecessors.observed(*moved)
            && predecessors.silent(*moved).is_empty()
            && predecessors.silent(state).is_empty()
            && let parent = self.block_of[state as usize]
            && let Block { size: size @ 2.., .. } = &mut self.blocks[parent as usize]
        {
            *size -= 1;
            self.splittable -= 1 + usize::from(*size == 1);
            self.block_of[state as usize] = self.blocks.len() as u32;
            self.blocks.push(Block { size: 1, parent, scratch: 0 });
            *moved = state;
        }
    }

    fn round(&mut self, batches: usize) -> Result<bool, Stop> {
        let work_before = self.work;
        self.marked.clear();
        let last_moved = self.moved.take();
        match &last_moved {
            Some(moved) if !self.prefers_full_sweep(moved.len()) => self.mark_predecessors(moved)?,
            _ => {
                let Self { lts, blocks, block_of, .. } = self;
                self.marked.extend(lts.states().filter(|&state| blocks[block_of[state as usize] as usize].size > 1));
            }
        }
        let mut moved = last_moved.unwrap_or_else(|| Vec::with_capacity(self.lts.state_count()));
        moved.clear();
        self.group_by_block();
        self.classes.resize(self.dirty.len(), CLEAN);
        let batch = (self.dirty.len() / batches).max(if batches > 1 { MIN_BATCH } else { 0 });
        let (mut done, mut must_scan) = (0, false);
        while let rest @ [first, ..] = &self.tasks[done..] {
            let tasks = &rest[..rest.partition_point(|task| task.span().start < first.span().start + batch)];
            let classes = &mut self.classes[first.span().start..tasks[tasks.len() - 1].span().end];
            let (lts, hidden) = (self.lts, self.hidden);
            let sweep = Sweep { lts, hidden, blocks: &self.block_of, dirty: &self.dirty, places: &self.places };
            self.work += classes.len() + sweep.classify(tasks, classes, &mut self.signatures);
            let tasks = done..done + tasks.len();
            done = tasks.end;
            self.split_blocks(tasks, &mut must_scan, &mut moved);
        }
        if must_scan {
            self.move_clean_parts(&mut moved);
        }
        if self.predecessors.is_some() {
            self.marked.iter().for_each(|&state| self.is_marked.remove(state as usize));
        }
        self.ticker.tick(self.work - work_before)?;
        let goes_on = !moved.is_empty() && self.splittable > 0;
        (self.moved, self.finished) = (Some(moved), self.finished + 1);
        Ok(goes_on)
    }

    /// Whether the work so far is out of proportion to the progress.
    pub fn is_wasteful(&self) -> bool {
        let size = self.lts.state_count() + self.lts.transition_count();
        self.work > FREE_SWEEPS * size
            && self.work - FREE_SWEEPS * size
                > SIGNATURES_PER_MOVE * self.needed_moves * size.div_ceil(self.lts.state_count())
    }

    #[cfg(test)]
    pub fn work(&self) -> usize {
        self.work
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The block that `state` was in when there were `block_count` blocks, between two rounds.
    pub fn block_when(&self, state: StateId, block_count: usize) -> u32 {
        let mut block = self.block_of[state as usize];
        while block as usize >= block_count {
            block = self.blocks[block as usize].parent;
        }
        block
    }

    pub fn into_partition(self) -> Partition {
        Partition { blocks: self.block_of, count: self.blocks.len() }
    }

    /// Whether so many states moved that most others are likely to be dirty, or the few that are left may soon be done.
    fn prefers_full_sweep(&self, moved: usize) -> bool {
        let states = self.lts.state_count();
        let edges_into_moved = moved as u64 * self.lts.transition_count() as u64 / states as u64;
        // The index of predecessors costs as much as several small sweeps.
        let bias = if self.predecessors.is_some() { 1 } else { 4 };
        (moved * SCAN_SHARE * bias >= states && edges_into_moved * bias as u64 >= self.splittable as u64)
            || (self.predecessors.is_none() && self.splittable * SCAN_SHARE < states && self.finished < EARLY_ROUNDS)
    }

    /// Lists the dirty states in ascending order, but for those that are alone in their block.
    fn mark_predecessors(&mut self, moved: &[StateId]) -> Result<(), Stop> {
        let Self { lts, hidden, block_of, blocks, is_marked, marked, work, .. } = self;
        let block = |state: StateId| block_of[state as usize];
        let is_splittable = |state: StateId| blocks[block(state) as usize].size > 1;
        if self.predecessors.is_none() {
            self.limits.reserve(4 * lts.transition_count() + 8 * lts.state_count())?;
        }
        let predecessors = &*self
            .predecessors
            .get_or_insert_with(|| Predecessors::new(lts, *hidden, is_splittable, |source, _| source));
        let mut mark = |marked: &mut Vec<StateId>, state: StateId| {
            if !is_marked.contains(state as usize) && is_splittable(state) {
                is_marked.insert(state as usize);
                marked.push(state);
            }
        };
        for &state in moved {
            *work += predecessors.all(state).len();
            predecessors.observed(state).iter().for_each(|&source| mark(marked, source));
            let silent = predecessors.silent(state).iter();
            silent.filter(|&&source| block(source) != block(state)).for_each(|&source| mark(marked, source));
        }
        let mut next = 0;
        while let Some(&state) = marked.get(next).filter(|_| *hidden == Hidden::Inert) {
            let silent = predecessors.silent(state).iter();
            *work += silent.len();
            silent.filter(|&&source| block(source) == block(state)).for_each(|&source| mark(marked, source));
            next += 1;
        }
        // One word of the set holds 64 states, and is read faster than one state is sorted.
        if marked.len() * 512 > lts.state_count() {
            marked.clear();
            marked.extend(is_marked.ones().map(|state| state as StateId));
        } else {
            marked.sort_unstable();
        }
        Ok(())
    }

    /// A stable counting sort of the marked states, into `dirty` and `tasks`.
    fn group_by_block(&mut self) {
        self.tasks.clear();
        let (block_of, blocks) = (&self.block_of[..], &mut self.blocks[..]);
        for &state in &self.marked {
            let block = block_of[state as usize];
            let count = &mut blocks[block as usize].scratch;
            if *count == 0 {
                self.tasks.push(Task { block, span: 0..0 });
            }
            *count += 1;
        }
        let mut start = 0;
        for task in &mut self.tasks {
            let count = std::mem::replace(&mut blocks[task.block as usize].scratch, start);
            task.span = start..start + count;
            start += count;
        }
        self.dirty.resize(self.marked.len(), 0);
        let (dirty, places) = (&mut self.dirty[..], &mut self.places[..]);
        for &state in &self.marked {
            let next = &mut blocks[block_of[state as usize] as usize].scratch;
            let at = std::mem::replace(next, *next + 1);
            dirty[at as usize] = state;
            if let Some(place) = places.get_mut(state as usize) {
                *place = at;
            }
        }
    }

    /// Gives each class its block. Blocks do not list their states, so a clean part can move only by a scan of
    /// all states. Until the avoidable moves have cost as much as a scan, it stays even if it is not the largest.
    /// Sets `must_scan` if one is to move.
    fn split_blocks(&mut self, tasks: Range<usize>, must_scan: &mut bool, moved: &mut Vec<StateId>) {
        for task in &self.tasks[tasks] {
            let (classes, parts) = (&self.classes[task.span()], &mut self.parts);
            let block = &mut self.blocks[task.block as usize];
            block.scratch = 0;
            parts.clear();
            parts.push(block.size - classes.len() as u32);
            for &class in classes {
                match parts.get_mut(class as usize) {
                    Some(size) => *size += 1,
                    None => parts.push(1),
                }
            }
            let largest = (0..parts.len()).fold(0, |best, class| if parts[class] > parts[best] { class } else { best });
            if parts[largest] == block.size {
                continue;
            }
            let clean = parts[CLEAN as usize];
            let saving = self.avoidable_moves + (parts[largest] - clean) as usize;
            let may_scan = *must_scan || saving * SCAN_SHARE >= self.block_of.len();
            let stays = if clean == 0 || may_scan { largest } else { CLEAN as usize };
            self.needed_moves += (block.size - parts[largest]) as usize;
            self.avoidable_moves += (parts[largest] - parts[stays]) as usize;
            block.size = parts[stays];
            for (class, part) in parts.iter_mut().enumerate().filter(|(_, size)| **size > 0) {
                self.splittable -= usize::from(*part == 1);
                if class == stays {
                    *part = task.block;
                } else {
                    self.blocks.push(Block { size: *part, parent: task.block, scratch: 0 });
                    *part = self.blocks.len() as u32 - 1;
                }
            }
            // Whether a state moves is too random to branch on.
            let (start, block_of, parts) = (moved.len(), &mut self.block_of[..], &parts[..]);
            moved.extend_from_slice(&self.dirty[task.span()]);
            let (states, mut count) = (&mut moved[start..], 0);
            for (at, &class) in classes.iter().enumerate() {
                let state = states[at];
                block_of[state as usize] = parts[class as usize];
                states[count] = state;
                count += usize::from(class as usize != stays);
            }
            moved.truncate(start + count);
            if clean > 0 && stays != CLEAN as usize {
                self.blocks[task.block as usize].scratch = parts[CLEAN as usize];
                *must_scan = true;
            }
        }
    }

    /// Moves the clean states of each block whose scratch names a new block for them.
    fn move_clean_parts(&mut self, moved: &mut Vec<StateId>) {
        let blocks = &self.blocks[..];
        for (state, block) in self.block_of.iter_mut().enumerate() {
            let new_block = blocks[*block as usize].scratch;
            if new_block != 0 && !self.is_marked.contains(state) {
                *block = new_block;
                moved.push(state as StateId);
            }
        }
        self.tasks.iter().for_each(|task| self.blocks[task.block as usize].scratch = 0);
        self.avoidable_moves = 0;
    }
}
