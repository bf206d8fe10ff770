//! Which groups are worth a try: a guess from the interaction graph, with the user's hierarchy as a hint.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::pool::{Component, ComponentId, Pool};
use crate::models::network::Node;

/// How many groups of neighbours a component proposes.
const PROPOSALS: usize = 3;
/// The most components of a subnet that are tried in one go.
const MAX_SUBNET: usize = 6;

/// Sorted and distinct.
pub type Group = Vec<ComponentId>;

#[derive(Clone, Copy)]
struct Place {
    /// The lowest node of the hierarchy that has its leaves and more.
    home: u32,
    first_leaf: u32,
    leaves: usize,
}

/// Where the components of a pool stand in the hierarchy.
pub struct Layout<'a> {
    nodes: &'a [Node],
    places: Vec<Place>,
    /// The live components, by home and first leaf.
    live: BTreeSet<(u32, u32, ComponentId)>,
}

impl<'a> Layout<'a> {
    /// `leaves` has the node of each leaf. Without `nodes`, all are siblings.
    pub fn new(nodes: &'a [Node], leaves: impl Iterator<Item = u32>) -> Self {
        let mut layout = Self { nodes, places: Vec::new(), live: BTreeSet::new() };
        leaves.zip(0..).for_each(|(home, first_leaf)| layout.add(Place { home, first_leaf, leaves: 1 }));
        layout
    }

    fn add(&mut self, mut place: Place) {
        while let Some(Node { parent: Some(parent), leaves, .. }) = self.nodes.get(place.home as usize)
            && leaves.len() == place.leaves
        {
            place.home = *parent;
        }
        self.live.insert((place.home, place.first_leaf, self.places.len() as ComponentId));
        self.places.push(place);
    }

    /// Notes that `members` have become the next component.
    pub fn merge(&mut self, members: &[ComponentId]) {
        let mut whole = Place { leaves: 0, ..self.places[members[0] as usize] };
        for &member in members {
            let Place { mut home, first_leaf, leaves } = self.places[member as usize];
            self.live.remove(&(home, first_leaf, member));
            while home != whole.home {
                let later = if home > whole.home { &mut home } else { &mut whole.home };
                *later = self.nodes[*later as usize].parent.expect("the root comes first");
            }
            whole = Place { home, first_leaf: whole.first_leaf.min(first_leaf), leaves: whole.leaves + leaves };
        }
        self.add(whole);
    }

    /// Whether the group would take a subnet apart.
    pub fn crosses_subnets(&self, group: &[ComponentId]) -> bool {
        group.windows(2).any(|pair| self.places[pair[0] as usize].home != self.places[pair[1] as usize].home)
    }

    /// A few groups that have `id` in them, the most promising first.
    pub fn proposals(&self, pool: &Pool, id: ComponentId) -> Vec<Group> {
        let (mut shared, mut parties) = (FxHashMap::<ComponentId, usize>::default(), BTreeSet::new());
        for (_, rule) in pool.rules_of(id).filter(|(_, rule)| !rule.is_broad) {
            let others = rule.parts.keys().copied().filter(|&other| other != id);
            others.clone().for_each(|other| *shared.entry(other).or_default() += 1);
            if rule.parts.len() > 2 {
                parties.insert(Vec::from_iter(others));
            }
        }
        // A small neighbour that has few dealings with others adds little, and lets much be hidden.
        let cost = |others: &Group| {
            let states: f64 = others.iter().map(|&other| pool.component(other).piece.size().states as f64).product();
            let closed: usize = others.iter().map(|other| shared[other]).sum();
            let opened = others.iter().map(|&other| pool.degree(other)).sum::<usize>() - closed;
            let is_foreign = others.iter().any(|&other| self.crosses_subnets(&[id, other]));
            (is_foreign, (states * (1 + opened) as f64 / closed as f64).to_bits())
        };
        let mut ranked =
            Vec::from_iter(shared.keys().map(|&other| vec![other]).chain(parties).map(|one| (cost(&one), one)));
        ranked.sort_unstable();
        let mut groups = Vec::from_iter(ranked.iter().take(PROPOSALS).map(|(_, others)| others.clone()));
        // A server that took its last clients without growing tries twice as many or the rest, since each group costs as
        // much as the server is large.
        let Component { built, members, .. } = pool.component(id);
        let least = 2 * members.len();
        if (ranked.len() >= least || members.len() > MAX_SUBNET)
            && built.as_ref().is_some_and(|built| built.before.total() <= 2 * built.shape.weight())
        {
            // The last neighbour is left, since the whole is no group.
            let most = if ranked.len() < least { ranked.len().saturating_sub(1) } else { usize::MAX };
            let size = (members.len().pow(2).min(ranked.len()) / 2).max(least).min(most);
            let crowd =
                Vec::from_iter(ranked.iter().filter(|entry| entry.1.len() == 1).take(size).map(|entry| entry.1[0]));
            if members.len() > MAX_SUBNET {
                groups.truncate(1);
            }
            groups.extend(Some(crowd).filter(|crowd| crowd.len() > 2));
        }

        let Place { home, first_leaf, .. } = self.places[id as usize];
        if groups.is_empty() {
            let key = (home, first_leaf, id);
            let beside = [self.live.range(..key).next_back(), self.live.range(key..).nth(1)];
            groups.extend(beside.into_iter().flatten().map(|entry| vec![entry.2]));
        }
        let siblings = self.live.range((home, 0, 0)..(home + 1, 0, 0)).take(MAX_SUBNET + 1);
        let siblings = Vec::from_iter(siblings.map(|entry| entry.2));
        if (3..=MAX_SUBNET).contains(&siblings.len()) {
            groups.push(siblings);
        }
        for group in &mut groups {
            group.push(id);
            group.sort_unstable();
            group.dedup();
        }
        groups
    }
}
