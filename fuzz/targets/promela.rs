//! The Promela preprocessor and parser.
#![no_main]

use std::path::Path;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // No input may name a file. A spliced line could hide the directive.
    let letters = String::from_iter(text.iter().filter(|byte| byte.is_ascii_alphabetic()).map(|&byte| byte as char));
    if !letters.contains("include")
        && let Err(fault) = formats::promela::parse("fuzz.pml", text, Path::new(""), &[], None)
    {
        synvec_fuzz::check_position(&fault);
    }
});
