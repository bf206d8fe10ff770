//! Writing an AUT file, in parallel.

use std::io::{self, Write};
use std::ops::Range;

use super::{Header, digits, pipeline};

const BLOCK_TRANSITIONS: u32 = 1 << 12;
/// Text is copied in pieces of this size, and the excess is dropped. That needs no call and few branches.
const PIECE: usize = 16;

/// A label between its commas, padded to whole pieces.
struct Middle {
    first: [u8; PIECE],
    others: Vec<[u8; PIECE]>,
    length: usize,
}

impl Middle {
    fn new(label: &[u8]) -> Self {
        let text = [b",", label, b",", &[0; PIECE - 1]].concat();
        let pieces = text.as_chunks().0;
        Self { first: pieces[0], others: pieces[1..].to_vec(), length: label.len() + 2 }
    }
}

/// Prints the lines of one block.
pub struct Printer<'a> {
    /// The lines are `text[..length]`, and the rest is room for more.
    text: &'a mut Vec<u8>,
    length: usize,
    middles: &'a [Middle],
}

impl Printer<'_> {
    /// Prints transitions from `source`. Each has an index into the labels that [`write`] was given, and a target.
    #[inline(always)]
    pub fn row(&mut self, source: u32, steps: impl Iterator<Item = (usize, u32)>) {
        let (source, source_length) = digits::spell(source);
        let mut at = self.length;
        for (label, target) in steps {
            let (middle, (target, target_length)) = (&self.middles[label], digits::spell(target));
            let room = at + middle.length + 3 * PIECE;
            if self.text.len() < room {
                self.text.resize(room + (1 << 12), 0);
            }
            let line = &mut self.text[at..room];
            line[0] = b'(';
            line[1..][..PIECE].copy_from_slice(&source.to_le_bytes());
            let rest = &mut line[1 + source_length..];
            rest[..PIECE].copy_from_slice(&middle.first);
            for (index, piece) in middle.others.iter().enumerate() {
                rest[PIECE * (index + 1)..][..PIECE].copy_from_slice(piece);
            }
            let rest = &mut rest[middle.length..];
            rest[..PIECE].copy_from_slice(&target.to_le_bytes());
            rest[target_length..][..2].copy_from_slice(b")\n");
            at += source_length + middle.length + target_length + 3;
        }
        self.length = at;
    }
}

#[derive(Default)]
struct Slot {
    transitions: Range<u32>,
    text: Vec<u8>,
    length: usize,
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
    let mut next = 0_u32;
    let fill = |slot: &mut Slot| {
        slot.transitions = next..next.saturating_add(BLOCK_TRANSITIONS).min(transitions);
        slot.text.reserve((32 * slot.transitions.len()).saturating_sub(slot.text.len()));
        next = slot.transitions.end;
        Ok(!slot.transitions.is_empty())
    };
    let work = |slot: &mut Slot| {
        let mut printer = Printer { text: &mut slot.text, length: 0, middles };
        print(slot.transitions.clone(), &mut printer);
        slot.length = printer.length;
    };
    pipeline::in_order(fill, work, |slot| out.write_all(&slot.text[..slot.length]))
}
