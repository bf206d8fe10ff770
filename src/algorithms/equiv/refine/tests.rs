use fastrand::Rng;

use super::*;
use crate::algorithms::equiv::Divergence;
use crate::algorithms::equiv::collapse::collapse;
use crate::algorithms::equiv::tests::{naive, samples};

/// Each block, named by its lowest state.
fn named(partition: &Partition) -> Vec<usize> {
    let mut lowest = vec![usize::MAX; partition.count];
    partition.blocks.iter().enumerate().rev().for_each(|(state, &block)| lowest[block as usize] = state);
    assert!(!lowest.contains(&usize::MAX), "a block is empty");
    partition.blocks.iter().map(|&block| lowest[block as usize]).collect()
}

/// The result if the splitter takes over after this many rounds.
fn handing_over(lts: &Lts, hidden: Hidden, after: usize) -> Vec<usize> {
    let limits = Limits::default();
    let mut rounds = Rounds::new(lts, hidden, Partition::whole(lts.state_count()), &limits).unwrap();
    if (0..after).all(|_| rounds.advance_in_batches().unwrap()) {
        return named(&splitter::refine(lts, hidden, rounds.into_partition(), &limits).unwrap());
    }
    named(&rounds.into_partition())
}

#[test]
fn both_algorithms_find_the_classes_of_the_definition() {
    for seed in 0..500 {
        let lts = samples::random(&mut Rng::with_seed(seed), 24);
        let collapsed = collapse((&lts).into(), None, Divergence::Kept, &Limits::default()).unwrap().lts;
        let strong = naive::sharp_classes(&lts, |_| true, Divergence::Ignored);
        let branching = naive::sharp_classes(&collapsed, |_| false, Divergence::Kept);
        for after in [0, 1, 2, usize::MAX] {
            assert_eq!(handing_over(&lts, Hidden::Letter, after), strong, "seed {seed}");
            assert_eq!(handing_over(&collapsed, Hidden::Inert, after), branching, "seed {seed}");
        }
    }
}

/// Larger inputs reach the sparse rounds, the moves of clean parts and the parallel sweeps.
#[test]
fn both_algorithms_agree_on_larger_inputs() {
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let half = samples::random(&mut rng, if seed % 10 == 0 { 6000 } else { 600 });
        let (lts, _) = samples::union(&half, &samples::variant(&mut rng, &half));
        let divergence = if rng.bool() { Divergence::Kept } else { Divergence::Ignored };
        let collapsed = collapse((&lts).into(), None, divergence, &Limits::default()).unwrap().lts;
        for (lts, hidden) in [(&lts, Hidden::Letter), (&collapsed, Hidden::Inert)] {
            assert!(handing_over(lts, hidden, 0) == handing_over(lts, hidden, usize::MAX), "seed {seed}");
        }
    }
}

#[test]
fn the_rounds_give_up_on_hard_shapes_after_linear_work() {
    let (limits, n) = (Limits::default(), 5000);
    for (name, lts, classes) in samples::hard_shapes(n) {
        let lts = collapse((&lts).into(), None, Divergence::Ignored, &limits).unwrap().lts;
        let start = Partition::whole(lts.state_count());
        let mut rounds = Rounds::new(&lts, Hidden::Inert, start.clone(), &limits).unwrap();
        while rounds.advance_in_batches().unwrap() && !rounds.is_wasteful() {}
        assert!(rounds.work() < 400 * n as usize, "{name}: {}", rounds.work());
        assert_eq!(refine(&lts, Hidden::Inert, start, &limits).unwrap().count, classes as usize, "{name}");
    }
}

#[test]
fn colours_part_no_bisimilar_states_and_find_most_classes() {
    let (limits, mut found, mut classes) = (Limits::default(), 0, 0);
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let half = samples::random(&mut rng, 200);
        let (lts, _) = samples::union(&half, &samples::variant(&mut rng, &half));
        let divergence = if rng.bool() { Divergence::Kept } else { Divergence::Ignored };
        let collapsed = collapse((&lts).into(), None, divergence, &limits).unwrap().lts;
        for (lts, hidden) in [(&lts, Hidden::Letter), (&collapsed, Hidden::Inert)] {
            let (exact, coloured) = (handing_over(lts, hidden, 0), colours::partition(lts, hidden, &limits).unwrap());
            assert!(
                coloured.blocks.iter().zip(&exact).all(|(&own, &lowest)| own == coloured.blocks[lowest]),
                "seed {seed}"
            );
            assert!(named(&refine(lts, hidden, Partition::whole(lts.state_count()), &limits).unwrap()) == exact);
            found += coloured.count;
            classes += exact.iter().enumerate().filter(|(state, lowest)| state == *lowest).count();
        }
    }
    assert!(2 * found > classes, "{found} of {classes}");
}
