//! The diagrams and the reductions of nets against sets that are listed.

use std::collections::BTreeSet;

use super::kernel::Saturation;
use super::*;
use crate::algorithms::net::{self, Fused, Net, Pairs, moves, reversed, targets};

type States = BTreeSet<Vec<u32>>;

fn random_net(seed: u64) -> (Net, fastrand::Rng) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let sizes = Vec::from_iter((0..rng.usize(..7)).map(|_| rng.usize(1..5)));
    let mut net = Net { initial: sizes.iter().map(|&size| rng.u32(..size as u32)).collect(), sizes, ..Net::default() };
    for _ in 0..rng.usize(..30) {
        let (mut event, rarity) = (Vec::new(), rng.u8(2..6));
        for (variable, &size) in net.sizes.iter().enumerate() {
            let pairs = moves((0..rng.usize(1..4)).map(|_| (rng.u32(..size as u32), rng.u32(..size as u32))));
            event.extend((rng.u8(..rarity) == 0).then_some((variable, pairs)));
        }
        net.events.push(event);
        net.labels.push(rng.u32(..6));
    }
    (net, rng)
}

/// Events of a few parts with mostly one move each, grown along a random run. So many can fire, and values exclude each other.
fn sparse_net(seed: u64) -> (Net, fastrand::Rng) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let sizes = Vec::from_iter((0..rng.usize(2..7)).map(|_| rng.usize(2..5)));
    let mut net = Net { initial: vec![0; sizes.len()], sizes, ..Net::default() };
    let mut state = net.initial.clone();
    for label in 0..rng.u32(1..14) {
        let (mut event, goes_home) = (Vec::new(), rng.u8(..4) == 0);
        for (variable, value) in state.iter_mut().enumerate() {
            let [other, source, target] = [(); 3].map(|()| rng.u32(..net.sizes[variable] as u32));
            let next = if goes_home { 0 } else { [*value, other, other][rng.usize(..3)] };
            if rng.bool() {
                let extra = (rng.u8(..4) == 0).then_some((source, target));
                event.push((variable, moves(extra.into_iter().chain([(std::mem::replace(value, next), next)]))));
            }
        }
        if !event.is_empty() {
            net.events.push(event);
            net.labels.push(label % 5);
        }
    }
    (net, rng)
}

fn pairs_of(net: &Net) -> Pairs {
    Pairs::new(net, usize::MAX, &Limits::default()).unwrap().unwrap()
}

fn successors(event: &Event, state: &[u32]) -> Vec<Vec<u32>> {
    event.iter().fold(vec![state.to_vec()], |states, &(variable, ref moves)| {
        let moved = |state: &Vec<u32>, target| [&state[..variable], &[target], &state[variable + 1..]].concat();
        states.iter().flat_map(|old| targets(moves, state[variable]).map(move |target| moved(old, target))).collect()
    })
}

fn image(net: &Net, states: &States) -> States {
    states.iter().flat_map(|state| net.events.iter().flat_map(|event| successors(event, state))).collect()
}

fn closure(net: &Net, mut states: States, is_allowed: impl Fn(&Vec<u32>) -> bool) -> States {
    let mut new = states.clone();
    while !new.is_empty() {
        new = image(net, &new).into_iter().filter(|state| is_allowed(state) && states.insert(state.clone())).collect();
    }
    states
}

fn reachable(net: &Net) -> States {
    closure(net, [net.initial.clone()].into(), |_| true)
}

fn transitions(net: &Net) -> BTreeSet<(Vec<u32>, u32, Vec<u32>)> {
    let mut all = BTreeSet::new();
    for state in reachable(net) {
        for (event, &label) in net.events.iter().zip(&net.labels) {
            all.extend(successors(event, &state).into_iter().map(|target| (state.clone(), label, target)));
        }
    }
    all
}

fn set_of(forest: &Forest<'_>, states: &States) -> Set {
    states.iter().fold(forest.empty(), |set, state| forest.or(&set, &forest.singleton(state)).unwrap())
}

fn shuffled<'a>(net: &Net, rng: &mut fastrand::Rng, limits: &'a Limits) -> Forest<'a> {
    let mut order = Vec::from_iter(0..net.sizes.len());
    rng.shuffle(&mut order);
    let mut forest = Forest::new(&net.sizes, order, limits);
    forest.kernel.get_mut().saturation = if rng.bool() { Saturation::Eager } else { Saturation::Deferred };
    forest
}

#[test]
fn operations_are_those_of_listed_sets() {
    let limits = &Limits::default();
    for (net, mut rng) in (0..200).map(random_net) {
        let (forest, all) = (&shuffled(&net, &mut rng, limits), reachable(&net));
        let [a, b] = [5, 2].map(|rarity| States::from_iter(all.iter().filter(|_| rng.u8(..rarity) == 0).cloned()));
        let (relation, set) = (forest.relation(&net.events).unwrap(), |states: &States| set_of(forest, states));
        let [first, second] = [&a, &b].map(set);
        forest.collect();
        assert_eq!(forest.and(&first, &second), Ok(set(&(&a & &b))));
        assert_eq!(forest.minus(&first, &second), Ok(set(&(&a - &b))));
        assert_eq!(forest.image(&first, relation, &second), Ok(set(&(&image(&net, &a) & &b))));
        assert_eq!(forest.reach(&forest.singleton(&net.initial), relation, u64::MAX), Ok((set(&all), true)));
        let within = closure(&net, &a & &b, |state| b.contains(state));
        assert_eq!(forest.closure(&set(&(&a & &b)), relation, &second), Ok(set(&within)));
        let stuck = b.iter().filter(|state| net.events.iter().take(3).all(|event| successors(event, state).is_empty()));
        let few = forest.relation(net.events.iter().take(3)).unwrap();
        assert_eq!(forest.disabling(&second, few), Ok(set(&stuck.cloned().collect())));
        let enabled = net.events.iter().map(|event| a.iter().any(|state| !successors(event, state).is_empty()));
        assert_eq!(forest.enabled(&first, net.events.iter()), Ok(enabled.collect()));
        assert!(all.iter().all(|state| forest.contains(&first, state) == a.contains(state)));
        assert!(a.is_empty() || a.contains(&forest.pick(&first)));
        assert_eq!(forest.count(&first), Ok(a.len().into()));
        let labelled = net.labels.iter().zip(&net.events);
        assert_eq!(forest.count_steps(&set(&all), labelled), Ok(transitions(&net).len().into()));
    }
}

#[test]
fn endless_paths_are_those_of_the_plain_fixpoint() {
    let (limits, mut partial) = (&Limits::default(), 0);
    for (mut net, mut rng) in (0..600).map(random_net) {
        let forest = &shuffled(&net, &mut rng, limits);
        let within = States::from_iter(reachable(&net).into_iter().filter(|_| rng.u8(..4) > 0));
        net.events
            .retain(|event| event.iter().any(|part| part.1.iter().all(|pair| pair.0 != pair.1)) || rng.u8(..8) == 0);
        let mut kept = within.clone();
        let is_stuck = |kept: &States, state: &Vec<u32>| image(&net, &[state.clone()].into()).is_disjoint(kept);
        while let stuck = States::from_iter(kept.iter().filter(|state| is_stuck(&kept, state)).cloned())
            && !stuck.is_empty()
        {
            kept = &kept - &stuck;
        }
        let backward = Vec::from_iter(net.events.iter().map(reversed));
        assert_eq!(forest.endless(&set_of(forest, &within), &forest.empty(), &backward), Ok(set_of(forest, &kept)));
        partial += usize::from(!kept.is_empty() && kept != within);
    }
    assert!(partial > 30, "{partial}");
}

#[test]
fn fusion_keeps_the_transitions() {
    let mut fewer = 0;
    for (net, mut rng) in (0..300).map(random_net).chain((0..900).map(sparse_net)) {
        let pairs = pairs_of(&net);
        let fused = Fused::new(net.clone(), (rng.u8(..4) > 0).then_some(&pairs), &Limits::default()).unwrap();
        let original = |(source, label, target): &(Vec<u32>, u32, Vec<u32>)| {
            (fused.original(source), *label, fused.original(target))
        };
        let found = transitions(&fused.net);
        assert_eq!((found.len(), found.iter().map(original).collect()), (transitions(&net).len(), transitions(&net)));
        assert_eq!(fused.original(&fused.net.initial), net.initial);
        fewer += usize::from(fused.net.sizes.len() < net.sizes.len());
    }
    assert!(fewer > 20, "{fewer}");
}

#[test]
fn pairs_hold_in_each_reachable_state_and_exclude_only_deadlocks_that_are_not_there() {
    let (mut free, mut proven, mut exclusive) = (0, 0, 0);
    for (net, _) in (0..300).map(random_net).chain((0..1500).map(sparse_net)) {
        let (pairs, all) = (pairs_of(&net), reachable(&net));
        for state in &all {
            let facts = || state.iter().enumerate().map(|(variable, &value)| pairs.fact(variable, value));
            assert!(facts().all(|fact| facts().all(|other| pairs.row(fact)[other])), "{net:?}");
        }
        let last = net.sizes.len().saturating_sub(1);
        let excludes = |fact| pairs.facts(last).any(|other| pairs.possible()[other] && !pairs.row(fact)[other]);
        exclusive += usize::from(last > 0 && pairs.facts(0).any(|fact| pairs.possible()[fact] && excludes(fact)));
        let is_free = all.iter().all(|state| !image(&net, &[state.clone()].into()).is_empty());
        let is_proven = pairs.exclude_deadlocks(&net, usize::MAX, &Limits::default()).unwrap();
        assert!(is_free || !is_proven, "{net:?}");
        (free, proven) = (free + usize::from(is_free), proven + usize::from(is_proven));
    }
    assert!(exclusive > 300 && free > 300 && 10 * proven > 8 * free, "{exclusive} {proven} of {free}");
    assert!(Pairs::new(&twins(50), 1000, &Limits::default()).unwrap().is_none());
}

/// Pigeons that each take a free hole. One that has none can wait.
fn pigeons(count: usize, holes: u32) -> Net {
    let take =
        |pigeon, hole| vec![(pigeon, moves([(0, hole + 1)])), (count + hole as usize, moves([(0, pigeon as u32 + 1)]))];
    let mut events = Vec::from_iter((0..count).flat_map(|pigeon| (0..holes).map(move |hole| take(pigeon, hole))));
    events.extend((0..count).map(|pigeon| vec![(pigeon, moves([(0, 0)]))]));
    let sizes = [vec![holes as usize + 1; count], vec![count + 1; holes as usize]].concat();
    Net { initial: vec![0; sizes.len()], sizes, labels: vec![0; events.len()], events }
}

#[test]
fn deadlocks_are_excluded_by_backtracking_and_only_if_that_ends() {
    let excluded = |net: &Net, work| pairs_of(net).exclude_deadlocks(net, work, &Limits::default()).unwrap();
    assert!(excluded(&pigeons(6, 5), usize::MAX));
    assert!(!excluded(&pigeons(6, 5), 1000) && !excluded(&pigeons(5, 5), usize::MAX));
}

#[test]
fn merged_events_have_the_same_steps() {
    let mut fewer = 0;
    for (mut net, mut rng) in (0..300).map(random_net) {
        for mut event in net.events.clone().into_iter().filter(|event| !event.is_empty()) {
            let place = rng.usize(..event.len());
            event[place].1 = moves([(rng.u32(..net.sizes[event[place].0] as u32), 0)]);
            net.events.push(event);
        }
        let other = Net { events: merged(net.events.clone()), ..net.clone() };
        for state in reachable(&net).into_iter().take(20) {
            let listed = other.events.iter().flat_map(|event| net::successors(event, &state));
            assert_eq!(States::from_iter(listed), image(&net, &[state.clone()].into()));
        }
        fewer += usize::from(other.events.len() < net.events.len());
    }
    assert!(fewer > 200, "{fewer}");
}

#[test]
fn a_race_ends_with_the_reachable_states_and_sifting_keeps_them() {
    let limits = &Limits::default();
    for (net, mut rng) in (0..200).map(random_net) {
        let (orders, all) = (vec![(0..net.sizes.len()).collect()], reachable(&net));
        let Reached { forest, states } =
            Race { net: &net, orders, work: u64::MAX, threads: 2, limits, progress: &|_| () }.run().unwrap();
        assert_eq!(states, set_of(&forest, &all));
        let mut layers = forest.export(&states);
        let before = layers.size();
        layers.sift(u64::MAX, limits).unwrap();
        let sifted = Forest::new(&net.sizes, layers.order(), limits);
        assert!(layers.size() <= before && sifted.import(&layers) == set_of(&sifted, &all));
        let other = shuffled(&net, &mut rng, limits);
        assert!(
            layers.arrange(&other.order, u64::MAX, limits).unwrap() && other.import(&layers) == set_of(&other, &all)
        );
    }
}

#[test]
fn agglomeration_keeps_the_end_of_a_long_chain() {
    let (chain, limits) = (vec![(0, moves((0..400).map(|value| (value, value + 1))))], &Limits::default());
    let events = vec![chain, vec![(0, moves([(400, 0)])), (1, moves([(0, 1)]))]];
    let net = Net { sizes: vec![401, 2], initial: vec![0, 0], events, labels: vec![0, 0] };
    let reached = Race { net: &net, orders: vec![vec![0, 1]], work: u64::MAX, threads: 1, limits, progress: &|_| () }
        .run()
        .unwrap();
    assert_eq!(reached.forest.count(&reached.states), Ok(802u32.into()));
}

/// Bits that are set in pairs. In the order of their numbers, the two of a pair lie far apart.
fn twins(pairs: usize) -> Net {
    let event = |first| vec![(first, moves([(0, 1)])), (first + pairs, moves([(0, 1)]))];
    Net {
        sizes: vec![2; 2 * pairs],
        initial: vec![0; 2 * pairs],
        events: (0..pairs).map(event).collect(),
        labels: vec![0; pairs],
    }
}

#[test]
fn a_saturation_that_is_cut_short_says_so_and_can_go_on() {
    let (net, limits) = (twins(13), &Limits::default());
    let forest = Forest::new(&net.sizes, (0..26).collect(), limits);
    let (relation, start) = (forest.relation(&net.events).unwrap(), forest.singleton(&net.initial));
    let rounds = std::iter::repeat_with(|| forest.reach(&start, relation, 5000).unwrap());
    let counts = Vec::from_iter(rounds.take(60).map(|(set, is_whole)| (forest.count(&set).unwrap(), is_whole)));
    assert!(!counts[0].1 && counts[59].1);
    assert!(counts.iter().all(|(count, is_whole)| !is_whole || *count == (1u32 << 13).into()));
}

#[test]
fn a_bad_order_is_mended_by_the_race_and_by_sifting() {
    let (net, limits) = (twins(60), &Limits::default());
    let race =
        Race { net: &net, orders: vec![(0..120).collect()], work: 1 << 20, threads: 2, limits, progress: &|_| () };
    let Reached { forest, states } = race.run().unwrap();
    assert_eq!(forest.count(&states), Ok((1u64 << 60).into()));
    assert!(matches!(Race { work: 1, ..race }.run(), Err(Stop::Budget)));

    let (net, forest) = (twins(8), Forest::new(&[2; 16], (0..16).collect(), limits));
    let mut layers = forest.export(&set_of(&forest, &reachable(&net)));
    let before = layers.size();
    layers.sift(u64::MAX, limits).unwrap();
    assert!(before > 700 && layers.size() < 40, "{}", layers.size());
}

#[test]
fn a_job_that_swells_in_one_order_ends_in_another() {
    let (mut net, limits) = (twins(40), &Limits::default());
    let pairs = net.events.clone();
    net.events.extend((0..80).map(|variable| vec![(variable, moves([(0, 1)]))]));
    let forest = Forest::new(&net.sizes, (0..80).collect(), limits);
    let flips = forest.relation(net.local_events()).unwrap();
    let (states, _) = forest.reach(&forest.singleton(&net.initial), flips, u64::MAX).unwrap();
    let stuck = Reached { forest, states }
        .solve(&net, |Reached { forest, states }| forest.count(&forest.disabling(states, forest.relation(&pairs)?)?));
    assert_eq!(stuck, Ok(3u64.pow(40).into()));
}
