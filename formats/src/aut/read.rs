//! Reading an AUT file as a stream of blocks.

use std::io::{self, BufRead, BufReader, Read};

use bstr::BString;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::block::{Block, Parser};
use super::syntax::{self, Fault};
use super::{Header, pipeline};
use crate::Diagnostic;

const BLOCK_BYTES: usize = 1 << 16;
const SHORT_LINE_BYTES: usize = 12;
const MAX_LINE_BYTES: usize = 1 << 24;
/// A slot that has met more labels than this starts afresh, so that no slot holds a copy of all of them.
const SLOT_LABELS: usize = 1 << 12;

#[derive(Default)]
struct Slot {
    text: Vec<u8>,
    parser: Parser,
    /// For each label of the parser, its index among those of the file.
    indices: Vec<u32>,
    fault: Option<Diagnostic>,
}

/// Reads the file `name` from `input`, and passes its transitions to `sink` in order. Every state is below the
/// header's count, and `sink` never gets more transitions than the header gives. Nothing is sized by the header.
///
/// The labels are in the order of their first use, and have their quotes: see [`unquote`](super::unquote).
pub fn read(
    name: &str,
    input: impl Read,
    mut sink: impl FnMut(Header, &Block),
) -> Result<(Header, Vec<BString>), Diagnostic> {
    let mut input = Lines { name, input: BufReader::with_capacity(1 << 9, input) };
    let (header, header_line, mut lines) = input.header()?;
    let whole_header = Fault { at: header_line.trim_ascii(), message: String::new() };
    let mut miscount = after_lines(locate(name, &header_line, whole_header), lines - 1);
    let (mut transitions, mut labels) = (0, IndexSet::<BString, FxBuildHasher>::default());
    let work = |Slot { text, parser, fault, .. }: &mut Slot| {
        *fault = parser.parse(text, header.states).err().map(|(text, fault)| locate(name, text, fault));
    };
    let drain = |Slot { parser, indices, fault, .. }: &mut Slot| {
        fault.take().map_or(Ok(()), |fault| Err(after_lines(fault, lines)))?;
        lines += parser.line_ends.len();
        indices.extend(parser.labels[indices.len()..].iter().map(|label| labels.insert_full(label.clone()).0 as u32));
        parser.block.steps.iter_mut().for_each(|(label, _)| *label = indices[*label as usize]);
        transitions += parser.block.steps.len() as u64;
        if transitions <= header.transitions.into() {
            sink(header, &parser.block);
        }
        if indices.len() > SLOT_LABELS {
            indices.clear();
            parser.forget_labels();
        }
        Ok(())
    };
    let fill = |slot: &mut Slot| {
        let has_text = input.next(BLOCK_BYTES, &mut slot.text)?;
        slot.parser.reserve(slot.text.len() / SHORT_LINE_BYTES);
        Ok(has_text)
    };
    pipeline::in_order(fill, work, drain)?;
    if transitions != header.transitions.into() {
        miscount.message =
            format!("the header gives {} transitions, but the file has {transitions}", header.transitions);
        return Err(miscount);
    }
    Ok((header, labels.into_iter().collect()))
}

struct Lines<'a, R> {
    name: &'a str,
    input: BufReader<R>,
}

impl<R: Read> Lines<'_, R> {
    /// Replaces `text` by up to `bytes` bytes and the rest of their line. Gives `false` at the end of the file.
    fn next(&mut self, bytes: usize, text: &mut Vec<u8>) -> Result<bool, Diagnostic> {
        let unreadable = |error| Diagnostic::new(format!("cannot read {}: {error}", self.name));
        text.reserve_exact((bytes + 1024).saturating_sub(text.len()));
        text.resize(bytes, 0);
        // `read_to_end` would start each block with small reads.
        let mut filled = 0;
        while filled < bytes {
            match self.input.read(&mut text[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(unreadable(error)),
            }
        }
        text.truncate(filled);
        let tail = (&mut self.input).take(MAX_LINE_BYTES as u64).read_until(b'\n', text).map_err(unreadable)?;
        if tail == MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            return Err(Diagnostic::new(format!("{} has a line that is past the limit of {limit} MiB", self.name)));
        }
        Ok(!text.is_empty())
    }

    /// The header, the text of its line and the number of that line.
    fn header(&mut self) -> Result<(Header, Vec<u8>, usize), Diagnostic> {
        let (mut number, mut line) = (0, Vec::new());
        while self.next(0, &mut line)? {
            let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line);
            if !line.trim_ascii().is_empty() {
                let header = syntax::header(line).map_err(|fault| after_lines(locate(self.name, line, fault), number));
                return Ok((header?, line.to_vec(), number + 1));
            }
            number += 1;
        }
        let message = "the file is empty, but AUT starts with `des (initial, transitions, states)`";
        Err(Diagnostic::at(self.name, b"", 0..0, message))
    }
}

/// The message for `fault`, which blames a part of `text`, as if the file started with `text`.
fn locate(name: &str, text: &[u8], fault: Fault<'_>) -> Diagnostic {
    let start = fault.at.as_ptr().addr() - text.as_ptr().addr();
    Diagnostic::at(name, text, start..start + fault.at.len(), fault.message)
}

fn after_lines(mut diagnostic: Diagnostic, lines: usize) -> Diagnostic {
    if let Some(position) = &mut diagnostic.position {
        position.line += lines;
    }
    diagnostic
}
