//! The reachable states of a net, by a race among orders of its variables.
//!
//! In each round every order gets some work, and those that have reached the most states go on to the next, which is
//! longer. If sifting shrinks the leader's states, the order that it finds joins the race with those states.
//! Now and then the leader's own order joins again, with the other kind of saturation.
//!
//! The states so far are a fair guide only among similar orders: one that is upside down may have few until it has all.
//! So a few of other descent go on as reserves, with a small share: those whose diagrams have swollen least.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dashu_int::UBig;

use super::kernel::Saturation;
use super::layers::Layers;
use super::order::Hypergraph;
use super::{Forest, Relation, STACK_PER_LEVEL, Set};
use crate::algorithms::net::{Event, Net};
use crate::algorithms::stack::map_with_stacks;
use crate::{Limits, Stop};

/// The work of the first round, and what each part of an event adds to that.
const FIRST_WORK: [u64; 2] = [15_000, 4];
/// Each round is longer than the last by this many tenths.
const GROWTH: u64 = 16;
/// How many orders go on after each round. The last number holds from then on.
const SURVIVORS: [usize; 5] = [8, 6, 4, 3, 2];
/// The work for each order that is made from the events.
pub(super) const ORDER_WORK: u64 = 6_000_000;
/// A step of saturation takes about as long as sifting takes for twice this many edges. The share falls while it is in vain.
const SIFTING_SHARE: u64 = 10;
/// A sifted order is taken up if it leaves at most this many tenths of the nodes.
pub(super) const SIFTED_SIZE: usize = 7;

/// After these rounds the other kind of saturation is tried.
const TWIN_ROUNDS: [usize; 3] = [3, 6, 9];
/// After so many rounds, an order that is behind gets only a share of the leader's work.
const EVEN_ROUNDS: usize = 6;
/// In eighths of the leader's work: that of an order that is behind, and of the reserves on one thread and on several.
const TRAILING_SHARE: u64 = 2;
const RESERVE_SHARES: [&[u64]; 2] = [&[2, 1], &[4, 3, 1]];

pub struct Race<'a, 'n> {
    pub net: &'n Net,
    /// The orders to try first, each both ways up.
    pub orders: Vec<Vec<usize>>,
    /// It gives way with [`Stop::Budget`] after about so much.
    pub work: u64,
    pub threads: usize,
    pub limits: &'a Limits,
    /// Is told, after each round, a number of states that can be reached.
    pub progress: &'n (dyn Fn(&UBig) + Sync),
}

pub struct Reached<'a> {
    pub forest: Forest<'a>,
    pub states: Set,
}

/// What the runners have in common.
struct Course<'a, 'n> {
    net: &'n Net,
    events: Vec<Event>,
    limits: &'a Limits,
    /// Some runner has reached all states.
    is_won: Arc<AtomicBool>,
}

struct Runner<'a> {
    forest: Forest<'a>,
    relation: Relation,
    /// Each round saturates these states again, and finds in the cache what the last has done.
    start: Set,
    reached: Set,
    count: UBig,
    is_whole: bool,
    /// The number of the order that it descends from.
    family: usize,
    /// In eighths of the work of a round.
    share: u64,
}

/// Who takes part in a round.
enum Entry<'a> {
    Old(Box<Runner<'a>>),
    New {
        order: Vec<usize>,
        family: usize,
    },
    /// It starts from the leader's states. With work for `sifting` them, it runs only if that shrinks them enough.
    Heir {
        layers: Layers,
        saturation: Saturation,
        family: usize,
        sifting: Option<u64>,
        share: u64,
    },
}

/// The share of an order that is behind after `round`.
fn trailing_share(round: usize) -> u64 {
    if round + 1 < EVEN_ROUNDS { 8 } else { TRAILING_SHARE }
}

impl Runner<'_> {
    fn run(&mut self, work: u64) -> Result<(), Stop> {
        if self.forest.is_collection_due() {
            self.start = self.reached.clone();
        }
        (self.reached, self.is_whole) = self.forest.reach(&self.start, self.relation, work / 8 * self.share)?;
        if self.forest.is_collection_due() {
            self.start = self.reached.clone();
        }
        if !self.is_whole && !self.forest.kernel.borrow().is_overtaken.load(Relaxed) {
            self.count = self.forest.count(&self.reached)?;
        }
        Ok(())
    }
}

impl<'a> Course<'a, '_> {
    fn runner(&self, order: Vec<usize>, family: usize) -> Result<Runner<'a>, Stop> {
        let mut forest = Forest::new(&self.net.sizes, order, self.limits);
        forest.kernel.get_mut().is_overtaken = self.is_won.clone();
        let (relation, start) = (forest.relation(&self.events)?, forest.singleton(&self.net.initial));
        let (reached, count) = (start.clone(), UBig::ONE);
        Ok(Runner { forest, relation, start, reached, count, is_whole: false, family, share: 8 })
    }

    /// The runner of `entry` after a round of so much `work`, if it has run.
    fn run(&self, entry: Entry<'a>, work: u64) -> Result<Option<Runner<'a>>, Stop> {
        let mut runner = match entry {
            _ if self.is_won.load(Relaxed) => return Ok(None),
            Entry::Old(runner) => *runner,
            Entry::New { order, family } => self.runner(order, family)?,
            Entry::Heir { mut layers, saturation, family, sifting, share } => {
                if let Some(work) = sifting {
                    let (before, is_won) = (layers.size(), self.is_won.clone());
                    match layers.sift(work, &self.limits.with_gate(move || !is_won.load(Relaxed))) {
                        _ if self.is_won.load(Relaxed) => return Ok(None),
                        Ok(()) if 10 * layers.size() > SIFTED_SIZE * before => return Ok(None),
                        result => result?,
                    }
                }
                let mut heir = self.runner(layers.order(), family)?;
                heir.forest.kernel.get_mut().saturation = saturation;
                Runner { start: heir.forest.import(&layers), share, ..heir }
            }
        };
        runner.run(work)?;
        self.is_won.fetch_or(runner.is_whole, Relaxed);
        Ok(Some(runner))
    }
}

impl<'a> Race<'a, '_> {
    pub fn run(&self) -> Result<Reached<'a>, Stop> {
        let Self { net, limits, .. } = *self;
        let course = Course { net, events: net.agglomerated(), limits, is_won: Arc::default() };
        let mut work = FIRST_WORK[0] + FIRST_WORK[1] * net.events.iter().map(|event| event.len() as u64).sum::<u64>();
        let (mut entries, mut tried, mut spent) = (Vec::new(), Vec::new(), 0u64);
        let (mut waiting, mut sifting_share) = (self.orders.clone(), SIFTING_SHARE);
        for round in 0.. {
            if round == 1 {
                for spares_hubs in [true, false] {
                    let graph = Hypergraph::new(net.sizes.len(), &course.events, spares_hubs);
                    waiting.push(graph.order(&self.orders, ORDER_WORK, limits)?);
                }
            }
            for order in waiting.drain(..) {
                if !tried.contains(&order) {
                    for order in [order.clone(), order.into_iter().rev().collect()] {
                        entries.push(Entry::New { order: order.clone(), family: tried.len() });
                        tried.push(order);
                    }
                }
            }
            let (threads, entered) = (if round == 0 { 1 } else { self.threads }, entries.len());
            let stack = net.sizes.len() * STACK_PER_LEVEL;
            let results = map_with_stacks(std::mem::take(&mut entries), threads, stack, |it| course.run(it, work));
            let mut runners = results.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()?;
            if let Some(winner) = runners.iter().position(|runner| runner.is_whole) {
                let Runner { mut forest, reached, .. } = runners.swap_remove(winner);
                drop(runners);
                forest.kernel.get_mut().is_overtaken = Arc::default();
                let (states, _) = forest.reach(&reached, forest.relation(net.local_events())?, u64::MAX)?;
                return Ok(Reached { forest, states });
            }
            spent = runners.iter().fold(spent, |spent, runner| spent.saturating_add(work / 8 * runner.share));
            if spent > self.work {
                return Err(Stop::Budget);
            }
            // Only an heir whose sifting was in vain does not run.
            sifting_share = if runners.len() == entered { SIFTING_SHARE } else { (sifting_share * 2 / 3).max(2) };
            runners = self.survivors(runners, round);
            let Runner { forest, reached, count, .. } = &runners[0];
            (self.progress)(count);
            // Agglomeration hides most of the states of some nets.
            if (1..EVEN_ROUNDS).contains(&round) {
                let (more, _) = forest.reach(reached, forest.relation(net.local_events())?, work / 4)?;
                (self.progress)(&forest.count(&more)?);
            }
            let heirs =
                if round > 1 { self.heirs(&runners[0], round, work.saturating_mul(sifting_share)) } else { Vec::new() };
            entries.extend(runners.into_iter().map(Box::new).map(Entry::Old));
            // The longest jobs come first.
            entries.splice(1..1, heirs);
            work = work.saturating_mul(GROWTH) / 10;
        }
        unreachable!("the rounds have no end")
    }

    /// Those that go on after `round`, with their shares. The leader is the first.
    fn survivors(&self, mut runners: Vec<Runner<'a>>, round: usize) -> Vec<Runner<'a>> {
        runners.sort_by(|a, b| b.count.cmp(&a.count));
        let mut others = runners.split_off(runners.len().min(SURVIVORS[round.min(SURVIVORS.len() - 1)]));
        runners.iter_mut().for_each(|runner| runner.share = trailing_share(round));
        runners[0].share = 8;
        others.sort_by_cached_key(|other| other.forest.size(&other.reached));
        let mut shares = RESERVE_SHARES[usize::from(self.threads > 1)].iter().copied();
        for other in others {
            if runners.iter().all(|runner| runner.family != other.family)
                && let Some(share) = shares.next()
            {
                runners.push(Runner { share, ..other });
            }
        }
        runners
    }

    /// Those that start from the states which `leader` has after `round`.
    fn heirs(&self, leader: &Runner<'a>, round: usize, sifting: u64) -> Vec<Entry<'a>> {
        let (layers, own) = (leader.forest.export(&leader.reached), leader.forest.kernel.borrow().saturation);
        let heir = |saturation, sifting, share| Entry::Heir {
            layers: layers.clone(),
            saturation,
            family: leader.family,
            sifting,
            share,
        };
        let other = if own == Saturation::Eager { Saturation::Deferred } else { Saturation::Eager };
        let twin = TWIN_ROUNDS.contains(&round).then(|| heir(other, None, trailing_share(round.saturating_sub(2))));
        [heir(own, Some(sifting), 8)].into_iter().chain(twin).collect()
    }
}
