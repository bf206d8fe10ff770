//! Writing an AUT file, in parallel.

use std::io::{self, Write};
use std::ops::Range;

use super::{Header, pipeline};

const BLOCK_TRANSITIONS: u32 = 1 << 13;

/// Prints the lines of one block.
pub struct Printer {
    text: Vec<u8>,
    /// The start of each line from the current state: `(12,`.
    opening: Vec<u8>,
    digits: itoa::Buffer,
}

impl Printer {
    /// Sets the source of the transitions that follow.
    #[inline]
    pub fn source(&mut self, state: u32) {
        self.opening.truncate(1);
        self.opening.extend_from_slice(self.digits.format(state).as_bytes());
        self.opening.push(b',');
    }

    /// `label` is printed as it is, so it brings its own quotes.
    #[inline]
    pub fn transition(&mut self, label: &[u8], target: u32) {
        self.text.extend_from_slice(&self.opening);
        self.text.extend_from_slice(label);
        self.text.push(b',');
        self.text.extend_from_slice(self.digits.format(target).as_bytes());
        self.text.extend_from_slice(b")\n");
    }
}

/// Writes `header`, and then what `print` gives for each range of the transitions' indices.
pub fn write(out: &mut dyn Write, header: Header, print: impl Fn(Range<u32>, &mut Printer) + Sync) -> io::Result<()> {
    let Header { initial, transitions, states } = header;
    writeln!(out, "des ({initial},{transitions},{states})")?;
    let block = |start: u32| {
        let range = start..start.saturating_add(BLOCK_TRANSITIONS).min(transitions);
        let text = Vec::with_capacity(32 * range.len());
        let mut printer = Printer { text, opening: vec![b'('], digits: itoa::Buffer::new() };
        print(range, &mut printer);
        printer.text
    };
    let starts = (0..transitions).step_by(BLOCK_TRANSITIONS as usize).map(Ok);
    pipeline::in_order(starts, block, |text| out.write_all(&text))
}
