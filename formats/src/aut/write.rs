//! Writing an AUT file, in parallel.

use std::io::{self, Write};
use std::ops::Range;

use super::{Header, digits, pipeline};

const BLOCK_TRANSITIONS: u32 = 1 << 11;
/// Text is copied in pieces of this size, and the excess is dropped. That needs no call and few branches.
const PIECE: usize = 16;

/// A label between its commas, padded to whole pieces.
struct Middle {
    pieces: Vec<[u8; PIECE]>,
    length: usize,
}

impl Middle {
    fn new(label: &[u8]) -> Self {
        let text = [b",", label, b",", &[0; PIECE - 1]].concat();
        Self { pieces: text.as_chunks().0.to_vec(), length: label.len() + 2 }
    }
}

/// Prints the lines of one block.
pub struct Printer<'a> {
    text: Vec<u8>,
    middles: &'a [Middle],
    /// The start of each line from the current state, `(12`, and its length.
    opening: (u128, usize),
}

impl Printer<'_> {
    /// Sets the source of the transitions that follow.
    #[inline]
    pub fn source(&mut self, state: u32) {
        let (digits, length) = digits::spell(state);
        self.opening = (digits << 8 | u128::from(b'('), length + 1);
    }

    /// `label` is an index into the labels that [`write`] was given.
    #[inline(always)]
    pub fn transition(&mut self, label: usize, target: u32) {
        self.put(self.opening);
        let middle = &self.middles[label];
        let end = self.text.len() + middle.length;
        middle.pieces.iter().for_each(|piece| self.text.extend_from_slice(piece));
        self.text.truncate(end);
        self.put(digits::spell(target));
        self.text.extend_from_slice(b")\n");
    }

    #[inline(always)]
    fn put(&mut self, (piece, length): (u128, usize)) {
        self.text.extend_from_slice(&piece.to_le_bytes());
        self.text.truncate(self.text.len() - PIECE + length);
    }
}

/// Writes `header`, and then what `print` gives for each range of the transitions' indices.
/// The `labels` are printed as they are, so they bring their own quotes.
pub fn write(
    out: &mut dyn Write,
    header: Header,
    labels: &[Vec<u8>],
    print: impl Fn(Range<u32>, &mut Printer<'_>) + Sync,
) -> io::Result<()> {
    let Header { initial, transitions, states } = header;
    writeln!(out, "des ({initial},{transitions},{states})")?;
    let middles = &Vec::from_iter(labels.iter().map(|label| Middle::new(label)));
    let block = |start: u32| {
        let range = start..start.saturating_add(BLOCK_TRANSITIONS).min(transitions);
        let mut printer = Printer { text: Vec::with_capacity(40 * range.len()), middles, opening: (0, 0) };
        print(range, &mut printer);
        printer.text
    };
    let starts = (0..transitions).step_by(BLOCK_TRANSITIONS as usize).map(Ok);
    pipeline::in_order(starts, block, |text| out.write_all(&text))
}
