//! Both syntaxes of formulas, with their macros, types and translation, and the POSIX patterns in them.
#![no_main]

use mucalc::{Context, Source, Specification, Syntax};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // No input may name a file.
    if String::from_utf8_lossy(text).to_ascii_lowercase().contains("library") {
        return;
    }
    for syntax in [Syntax::Mcl, Syntax::Mcf] {
        if let Err(fault) = Specification::parse(&Source::new("fuzz", text), syntax, &Context::default()) {
            assert!(fault.user_place().span.end <= fault.user_place().source.text.len());
        }
    }
    if let Ok(pattern) = mucalc::posix::Regexp::new(text) {
        let label = b"send !1 !ack";
        assert_eq!(pattern.is_match(label), pattern.captures(label).is_some());
    }
});
