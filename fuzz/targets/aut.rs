//! The AUT reader. What it accepts must fit its header.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut blocks = Vec::new();
    match formats::aut::read("fuzz.aut", text, |block| blocks.push(block)) {
        Ok(header) => {
            assert!(header.initial < header.states);
            assert_eq!(blocks.iter().map(|block| block.steps.len()).sum::<usize>(), header.transitions as usize);
            for block in &blocks {
                assert!(block.runs.iter().all(|&(source, _)| source < header.states));
                assert!(block.steps.iter().all(|&(label, to)| to < header.states && label < block.labels.len() as u32));
            }
        }
        Err(fault) => synvec_fuzz::check_position(&fault),
    }
});
