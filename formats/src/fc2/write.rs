//! Writing FC2's tokens.

use std::io::{self, Write};

/// Writes `text` between quotes, with `\"` and `\\` as its escapes.
pub fn write_string(out: &mut dyn Write, mut text: &[u8]) -> io::Result<()> {
    out.write_all(b"\"")?;
    while let Some(at) = memchr::memchr2(b'"', b'\\', text) {
        out.write_all(&text[..at])?;
        out.write_all(&[b'\\', text[at]])?;
        text = &text[at + 1..];
    }
    out.write_all(text)?;
    out.write_all(b"\"")
}
