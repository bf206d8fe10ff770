//! The FC2 parser, for files and for the values of `-D`.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let faults = [formats::fc2::parse("fuzz.fc2", text).err(), formats::fc2::parse_value("-D", text).err()];
    faults.iter().flatten().for_each(synvec_fuzz::check_position);
});
