//! Reading an AUT file as a stream of blocks.

use std::io::{BufRead, BufReader, Read};

use bstr::BString;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::syntax::{self, Fault};
use super::{Header, pipeline};
use crate::Diagnostic;

const BLOCK_BYTES: usize = 1 << 16;
const MAX_LINE_BYTES: usize = 1 << 24;

/// Some consecutive transitions of a file.
#[derive(Debug, Default)]
pub struct Block {
    /// In the order of their first use, and with their quotes: see [`unquote`](super::unquote).
    pub labels: Vec<BString>,
    /// For each run of transitions from one state, that state and the index of the run's first step.
    pub runs: Vec<(u32, u32)>,
    /// Each transition's index in `labels`, and its target.
    pub steps: Vec<(u32, u32)>,
    lines: usize,
}

/// Reads the file `name` from `input`, and passes its transitions to `sink` in order. Every state is below the
/// header's count, and `sink` never gets more transitions than the header gives. Nothing is sized by the header.
pub fn read(name: &str, input: impl Read, mut sink: impl FnMut(Block)) -> Result<Header, Diagnostic> {
    let mut input = Lines { name, input: BufReader::new(input) };
    let (header, header_line, mut lines) = input.header()?;
    let whole_header = Fault { at: header_line.trim_ascii(), message: String::new() };
    let mut miscount = after_lines(locate(name, &header_line, whole_header), lines - 1);
    let mut transitions = 0;
    let blocks = std::iter::from_fn(|| input.next(BLOCK_BYTES).transpose());
    let work = |text: Vec<u8>| parse(&text, header.states).map_err(|fault| locate(name, &text, fault));
    pipeline::in_order(blocks, work, |block| {
        let block = block.map_err(|fault| after_lines(fault, lines))?;
        lines += block.lines;
        transitions += block.steps.len() as u64;
        if transitions <= header.transitions.into() {
            sink(block);
        }
        Ok(())
    })?;
    if transitions != header.transitions.into() {
        miscount.message =
            format!("the header gives {} transitions, but the file has {transitions}", header.transitions);
        return Err(miscount);
    }
    Ok(header)
}

struct Lines<'a, R> {
    name: &'a str,
    input: BufReader<R>,
}

impl<R: Read> Lines<'_, R> {
    /// The next `bytes` bytes and the rest of their line, or `None` at the end of the file.
    fn next(&mut self, bytes: usize) -> Result<Option<Vec<u8>>, Diagnostic> {
        let unreadable = |error| Diagnostic::new(format!("cannot read {}: {error}", self.name));
        let mut text = Vec::with_capacity(bytes + 256);
        (&mut self.input).take(bytes as u64).read_to_end(&mut text).map_err(unreadable)?;
        let tail = (&mut self.input).take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut text).map_err(unreadable)?;
        if tail == MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            return Err(Diagnostic::new(format!("{} has a line that is past the limit of {limit} MiB", self.name)));
        }
        Ok((!text.is_empty()).then_some(text))
    }

    /// The header, the text of its line and the number of that line.
    fn header(&mut self) -> Result<(Header, Vec<u8>, usize), Diagnostic> {
        let mut number = 0;
        while let Some(line) = self.next(0)? {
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

/// The labels of a block, behind a cache that compares most of them in a few words.
struct Spellings<'a> {
    all: IndexSet<&'a [u8], FxBuildHasher>,
    /// The first and last bytes of a label, its length and its index.
    recent: [([u64; 2], u32, u32); 256],
}

impl<'a> Spellings<'a> {
    #[inline(always)]
    fn index(&mut self, label: &'a [u8]) -> u32 {
        let ends = match (label.first_chunk().zip(label.last_chunk()), label.first_chunk().zip(label.last_chunk())) {
            (Some((&first, &last)), _) => [u64::from_le_bytes(first), u64::from_le_bytes(last)],
            (_, Some((&first, &last))) => [u32::from_le_bytes(first).into(), u32::from_le_bytes(last).into()],
            _ => [label.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), 0],
        };
        let hash = (ends[0].wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ ends[1]).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        let (known, length, index) = &mut self.recent[(hash >> 56) as usize];
        // No label is empty, and one of up to 16 bytes is all in its ends.
        if (*known, *length) != (ends, label.len() as u32) || (label.len() > 16 && self.all[*index as usize] != label) {
            (*known, *length, *index) = (ends, label.len() as u32, self.all.insert_full(label).0 as u32);
        }
        *index
    }
}

fn parse(text: &[u8], states: u32) -> Result<Block, Fault<'_>> {
    let [runs, steps] = [(); 2].map(|()| Vec::with_capacity(text.len() / 12));
    let mut block = Block { runs, steps, ..Block::default() };
    let mut labels = Spellings { all: IndexSet::default(), recent: [Default::default(); 256] };
    let (mut start, mut last_source) = (0, None);
    for end in memchr::memchr_iter(b'\n', text).chain((!text.ends_with(b"\n")).then_some(text.len())) {
        let line = &text[start..end];
        start = end + 1;
        block.lines += 1;
        let transition = match syntax::plain_transition(line, states) {
            Some(transition) => transition,
            None if line.trim_ascii().is_empty() => continue,
            None => syntax::transition(line, states)?,
        };
        if last_source.replace(transition.source) != Some(transition.source) {
            block.runs.push((transition.source, block.steps.len() as u32));
        }
        block.steps.push((labels.index(transition.label), transition.target));
    }
    block.labels = labels.all.into_iter().map(BString::from).collect();
    Ok(block)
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
