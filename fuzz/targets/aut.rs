//! The AUT reader. What it accepts must fit its header.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (mut runs, mut steps) = (Vec::<(u32, u32)>::new(), Vec::<(u32, u32)>::new());
    let read = formats::aut::read("fuzz.aut", text, |_, block| {
        runs.extend(&block.runs);
        steps.extend(&block.steps);
    });
    match read {
        Ok((header, labels)) => {
            assert!(header.initial < header.states);
            assert_eq!(steps.len(), header.transitions as usize);
            assert!(runs.iter().all(|&(source, _)| source < header.states));
            assert!(steps.iter().all(|&(label, to)| to < header.states && label < labels.len() as u32));
        }
        Err(fault) => synvec_fuzz::check_position(&fault),
    }
});
