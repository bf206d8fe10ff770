//! A number for each pair of a variable and a state or label.

use rustc_hash::FxHashMap;

/// Data can make millions of variables that each meet a few states, so only this many have an array.
const DENSE_ROWS: u32 = 32;
const ABSENT: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Table {
    dense: [Vec<u32>; DENSE_ROWS as usize],
    sparse: FxHashMap<(u32, u32), u32>,
}

impl Table {
    #[inline]
    pub fn get(&self, row: u32, column: u32) -> Option<u32> {
        match self.dense.get(row as usize) {
            Some(cells) => cells.get(column as usize).copied().filter(|&cell| cell != ABSENT),
            None => self.sparse.get(&(row, column)).copied(),
        }
    }

    /// The number in a cell, which `fill` gives the first time.
    #[inline]
    pub fn entry(&mut self, row: u32, column: u32, fill: impl FnOnce() -> u32) -> u32 {
        let Some(cells) = self.dense.get_mut(row as usize) else {
            return *self.sparse.entry((row, column)).or_insert_with(fill);
        };
        if cells.len() <= column as usize {
            cells.resize(column as usize + 1, ABSENT);
        }
        let cell = &mut cells[column as usize];
        if *cell == ABSENT {
            *cell = fill();
        }
        *cell
    }
}
