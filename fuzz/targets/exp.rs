//! The EXP parser. The input is two files, split at a zero byte, and every `.exp` name means the second.
#![no_main]

use std::path::PathBuf;

use formats::Diagnostic;
use formats::exp::{Includes, Source};

struct Second<'a>(&'a [u8]);

fn source(name: &str, text: &[u8]) -> Source {
    Source { name: name.to_owned(), path: name.into(), text: text.to_vec() }
}

impl Includes for Second<'_> {
    fn locate(&self, _: &Source, name: &[u8]) -> Result<Option<PathBuf>, Diagnostic> {
        Ok(name.ends_with(b".exp").then(|| "second.exp".into()))
    }

    fn read(&self, _: &Source, _: &[u8]) -> Result<Source, Diagnostic> {
        Ok(source("second.exp", self.0))
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut files = text.splitn(2, |&byte| byte == 0);
    let [first, second] = [(); 2].map(|()| files.next().unwrap_or_default());
    if let Err(fault) = formats::exp::parse(source("first", first), &Second(second)) {
        synvec_fuzz::check_position(&fault);
    }
});
