//! Parses some whole lines of transitions.
//!
//! Most lines are two numbers around a text that an earlier line had. Those are read without a branch that depends
//! on their content, and the others go to the grammar.

use bstr::{BString, ByteSlice};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use wide::{u8x16, u64x2};

use super::digits;
use super::syntax::{self, Fault};

/// The longest text between a line's numbers that is remembered, in pieces of 16 bytes.
const MIDDLE_PIECES: usize = 3;
const MIDDLE_BYTES: usize = 16 * MIDDLE_PIECES;
const CACHE_BITS: u32 = 9;
/// Words are read past the end of a line, so this many zeros follow the text.
const PADDING: usize = 64;

/// The text between the numbers of a line, padded with zeros.
type Middle = [u64x2; MIDDLE_PIECES];

/// Some consecutive transitions of a file.
#[derive(Debug, Default)]
pub struct Block {
    /// For each run of transitions from one state, that state and the index of the run's first step.
    pub runs: Vec<(u32, u32)>,
    /// Each transition's label, as an index into those that [`read`](super::read) gives, and its target.
    pub steps: Vec<(u32, u32)>,
}

/// Space for one block after another.
#[derive(Default)]
pub(super) struct Parser {
    /// Its labels are indices into `labels`.
    pub block: Block,
    /// In the order of their first use, and with their quotes.
    pub labels: IndexSet<BString, FxBuildHasher>,
    pub line_ends: Vec<u32>,
    /// Middles that the grammar has accepted, with their labels. A free place has zeros, as no middle does.
    cache: Vec<(Middle, u32)>,
}

impl Parser {
    /// Makes room for this many lines, so that the thread which parses them need not allocate.
    pub fn reserve(&mut self, lines: usize) {
        let Self { block: Block { runs, steps }, line_ends, cache, .. } = self;
        for list in [runs, steps] {
            list.reserve(lines.saturating_sub(list.len()));
        }
        line_ends.reserve(lines.saturating_sub(line_ends.len()));
        cache.reserve((1 << CACHE_BITS) - cache.len());
    }

    pub fn forget_labels(&mut self) {
        self.labels.clear();
        self.cache.clear();
    }

    pub fn parse<'a>(&mut self, text: &'a mut Vec<u8>, states: u32) -> Result<(), (&'a [u8], Fault<'a>)> {
        let Self { block: Block { runs, steps }, labels, line_ends, cache } = self;
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        let length = text.len();
        text.extend([0; PADDING]);
        let text = text.as_slice();
        find_line_ends(text, line_ends);
        cache.resize(1 << CACHE_BITS, Default::default());
        runs.resize(line_ends.len(), (0, 0));
        steps.resize(line_ends.len(), (0, 0));
        let (cache, run_space, step_space) = (&mut cache[..1 << CACHE_BITS], &mut runs[..], &mut steps[..]);
        let (mut next, mut run_count, mut step_count, mut last_source) = (0, 0, 0, u32::MAX);
        for &end in &*line_ends {
            let (start, end) = (std::mem::replace(&mut next, end as usize + 1), end as usize);
            let split = split(text, start, end).filter(|&(source, _, target)| source.max(target) < states);
            let known = split.and_then(|(source, middle, target)| match &cache[place(&middle)] {
                (other, label) if is_same(other, &middle) => Some((source, *label, target)),
                _ => None,
            });
            let (source, label, target) = match known {
                Some(transition) => transition,
                None if text[start..end].trim_ascii().is_empty() => continue,
                None => {
                    let line = &text[start..end];
                    let plain = syntax::plain_transition(line, states);
                    let is_plain = plain.is_some();
                    let syntax::Transition { source, label, target } = match plain {
                        Some(transition) => transition,
                        None => syntax::transition(line, states).map_err(|fault| (&text[..length], fault))?,
                    };
                    let index = labels.get_index_of(label.as_bstr());
                    let label = index.unwrap_or_else(|| labels.insert_full(label.into()).0) as u32;
                    // A number of more than eight digits leaves some of them in the middle.
                    if let Some((_, middle, _)) = split.filter(|_| is_plain) {
                        cache[place(&middle)] = (middle, label);
                    }
                    (source, label, target)
                }
            };
            run_space[run_count] = (source, step_count as u32);
            run_count += usize::from(std::mem::replace(&mut last_source, source) != source);
            step_space[step_count] = (label, target);
            step_count += 1;
        }
        runs.truncate(run_count);
        steps.truncate(step_count);
        Ok(())
    }
}

/// The numbers at both ends of the line `start..end`, and what is between them.
#[inline(always)]
fn split(text: &[u8], start: usize, end: usize) -> Option<(u32, Middle, u32)> {
    const ONES: [u8; 2 * MIDDLE_BYTES] = {
        let mut bytes = [0; 2 * MIDDLE_BYTES];
        let mut at = 0;
        while at < MIDDLE_BYTES {
            bytes[at] = 0xFF;
            at += 1;
        }
        bytes
    };
    let end = end - usize::from(*text.get(end.wrapping_sub(1))? == b'\r');
    let (head, [tail @ .., b')']) = (text[start..].first_chunk::<PADDING>()?, text[..end].last_chunk::<9>()?) else {
        return None;
    };
    let ([source, target], [before, after]) =
        digits::at_ends(*head[1..].first_chunk()?, *tail).filter(|_| head[0] == b'(')?;
    let length = (end - start).wrapping_sub(before + after + 2);
    // A middle that ended in a zero would pass for a shorter one.
    if !(1..=MIDDLE_BYTES).contains(&length) || head[before + length] == 0 {
        return None;
    }
    let (middle, mask) = (head[1 + before..].first_chunk()?, ONES[MIDDLE_BYTES - length..].first_chunk()?);
    let piece = |bytes: &[u8; MIDDLE_BYTES], at: usize| bytemuck::cast::<[u8; 16], u64x2>(bytes.as_chunks().0[at]);
    Some((source, std::array::from_fn(|at| piece(middle, at) & piece(mask, at)), target))
}

#[inline(always)]
fn place(middle: &Middle) -> usize {
    let [low, high] = (middle[0] + (middle[1] << 3u32) + (middle[2] << 6u32)).to_array();
    let mixed = low.wrapping_add(high.rotate_left(29));
    ((mixed ^ mixed >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize
}

#[inline(always)]
fn is_same(a: &Middle, b: &Middle) -> bool {
    let difference = a.iter().zip(b).fold(u64x2::ZERO, |difference, (a, b)| difference | (*a ^ *b));
    bytemuck::cast::<_, u8x16>(difference).simd_eq(u8x16::ZERO).all()
}

/// The place of each line feed, but for those in a last piece of under 64 bytes. Lines are too short for `memchr`.
fn find_line_ends(text: &[u8], ends: &mut Vec<u32>) {
    const AT_ONCE: usize = 4;
    let mut count = 0;
    for (piece, base) in text.as_chunks::<64>().0.iter().zip((0..).step_by(64)) {
        let flags = |bytes: &[u8; 16]| u64::from(u8x16::from_array(*bytes).simd_eq(u8x16::splat(b'\n')).to_bitmask());
        let mut bits = piece.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 16 | flags(bytes));
        while bits != 0 {
            if ends.len() < count + AT_ONCE {
                ends.resize(count + 256, 0);
            }
            for end in &mut ends[count..count + AT_ONCE] {
                *end = base + bits.trailing_zeros();
                count += usize::from(bits != 0);
                bits &= bits.wrapping_sub(1);
            }
        }
    }
    ends.truncate(count);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const LINE: &str = r#"\(?[0-9]{0,2}(0{7})?, ?"(a|a\x00|1|a{42,45})"?, ?\x00?(0{7})?[0-9]{0,2}\)?\r?"#;
    const GOOD_LINE: &str = r#"\((0{6,8})?[0-5]?[0-9], ?"(a|a\x00|1|a{42,45})", ?(0{6,8})?[0-5]?[0-9]\)\r?| ?"#;

    proptest! {
        #[test]
        fn remembered_lines_agree_with_the_grammar(mut lines in prop::collection::vec(GOOD_LINE, 0..40), last in LINE) {
            lines.push(last);
            let filled = lines.iter().filter(|line| !line.trim().is_empty());
            let expected: Option<Vec<_>> = filled.map(|line| syntax::transition(line.as_bytes(), 60).ok()).collect();
            let mut parser = Parser::default();
            prop_assert_eq!(parser.parse(&mut lines.join("\n").into_bytes(), 60).is_ok(), expected.is_some());
            let Block { runs, steps } = &parser.block;
            prop_assert!(expected.as_ref().is_none_or(|expected| expected.len() == steps.len()));
            for (at, (slow, &(label, target))) in (0..).zip(expected.iter().flatten().zip(steps)) {
                let source = runs.iter().rfind(|run| run.1 <= at).unwrap().0;
                let label = parser.labels[label as usize].as_slice();
                prop_assert_eq!((source, label, target), (slow.source, slow.label, slow.target));
            }
        }
    }
}
