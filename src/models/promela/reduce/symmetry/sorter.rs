//! Picks a representative of a state's orbit, by sorting the members on keys that no permutation changes.
//!
//! Whatever the keys are, the result is a permutation of the state. So a tie or a collision of hashes can only leave an
//! orbit with several representatives.

use super::group::{Group, Link, Member, Scratch};
use super::scan::Scan;
use crate::models::promela::Layout;
use crate::models::promela::machine::Divergence;

#[inline(always)]
fn mix(key: u64, value: u64) -> u64 {
    let wide = u128::from(key ^ value ^ 0xd6e8_feb8_6659_fd93) * 0x9e37_79b9_7f4a_7c15;
    wide as u64 ^ (wide >> 64) as u64
}

/// 0, 1 or 2, for a pid below, at or above any `cursor`.
#[inline(always)]
fn side(cursor: Option<i32>, pid: usize) -> u8 {
    cursor.map_or(0, |cursor| u8::from(pid as i32 >= cursor) + u8::from(pid as i32 > cursor))
}

/// One thread's scratch space for one group.
pub struct Sorter<'a> {
    group: &'a Group<'a>,
    /// With a scan, no member changes its side of the cursor.
    scan: Option<(&'a Scan, &'a Layout)>,
    cursor: Option<i32>,
    links: Vec<Link<'a>>,
    /// The state at hand, in which every link that a member owns names the first member.
    anonymous: Vec<u8>,
    /// By member.
    keys: Vec<u64>,
    /// The keys of the source, if they are in order and the group has no references. Otherwise it is empty.
    source_keys: Vec<u64>,
    is_linked: Vec<bool>,
    order: Vec<(u8, u64, Member)>,
    places: Vec<Member>,
    earlier_keys: Vec<u64>,
    scratch: Scratch,
}

impl<'a> Sorter<'a> {
    pub fn new(group: &'a Group<'a>, scan: Option<(&'a Scan, &'a Layout)>) -> Self {
        let (links, anonymous, source_keys, order, earlier_keys, scratch) = Default::default();
        let size = group.pids.len();
        let (keys, is_linked, places) = (vec![0; size], vec![false; size], vec![0; size]);
        Self {
            group,
            scan,
            cursor: None,
            links,
            anonymous,
            keys,
            source_keys,
            is_linked,
            order,
            places,
            earlier_keys,
            scratch,
        }
    }

    /// Finds the links, and gives each member the key of what it owns.
    fn read(&mut self, state: &[u64]) {
        let position =
            |(scan, layout): (&'a Scan, &Layout)| scan.position(layout.location(bytemuck::cast_slice(state), scan.pid));
        self.cursor = self.scan.and_then(|scan| position(scan).cursor);
        let Self { group, links, anonymous, keys, .. } = self;
        anonymous.clear();
        anonymous.extend_from_slice(bytemuck::cast_slice(state));
        group.links(anonymous, links);
        links.iter().filter(|link| link.reference.owner.is_some()).for_each(|link| group.redirect(anonymous, link, 0));
        keys.fill(1);
        group.pieces.iter().for_each(|piece| piece.read_each(anonymous, keys, |key, value| *key = mix(*key, value)));
    }

    /// Prepares for the successors of `source`. Sets `twins`, by pid, for each member that can be swapped with the
    /// one before it without changing `source`: its steps lead to the same orbits.
    pub fn enter(&mut self, source: &[u64], twins: &mut [Option<u16>]) {
        self.read(source);
        let Self { group, links, anonymous, keys, is_linked, source_keys, cursor, scan, .. } = self;
        is_linked.fill(Divergence::of(source).is_some());
        for link in links.iter().filter(|link| link.reference.owner != Some(link.target)) {
            is_linked[link.target] = true;
            link.reference.owner.into_iter().for_each(|owner| is_linked[owner] = true);
        }
        for member in 1..keys.len() {
            let is_twin = keys[member - 1] == keys[member]
                && side(*cursor, group.pids[member - 1]) == side(*cursor, group.pids[member])
                && !(is_linked[member - 1] || is_linked[member])
                && group.pieces.iter().all(|piece| piece.read(anonymous, member - 1) == piece.read(anonymous, member));
            twins[group.pids[member]] = is_twin.then_some(group.pids[member - 1] as u16);
        }
        source_keys.clear();
        if group.references.is_empty() && scan.is_none() && keys.is_sorted() {
            source_keys.extend_from_slice(keys);
        }
    }

    /// As [`Self::sort`], for a successor of the `source` that was last entered.
    #[inline]
    pub fn sort_successor(&mut self, source: &[u64], state: &mut [u64]) {
        if self.source_keys.is_empty() || Divergence::of(state).is_some() {
            self.sort(state);
            return;
        }
        let mut changed = None;
        for word in (0..source.len()).filter(|&word| source[word] != state[word]) {
            let bytes = (source[word] ^ state[word]).to_ne_bytes();
            for (_, &owner) in bytes.iter().zip(&self.group.owners[8 * word..]).filter(|(byte, _)| **byte != 0) {
                if owner.is_some() && changed.is_some() && owner != changed {
                    self.sort(state);
                    return;
                }
                changed = changed.or(owner);
            }
        }
        if let Some(member) = changed {
            self.insert(bytemuck::cast_slice_mut(state), member.into());
        }
    }

    /// Moves the one member that has changed to its place, with one swap for each run of equal keys that it passes.
    #[inline]
    fn insert(&self, state: &mut [u8], from: Member) {
        let (pieces, keys) = (&self.group.pieces, &self.source_keys[..]);
        let (key, mut at) = (pieces.iter().fold(1, |key, piece| mix(key, piece.read(state, from))), from);
        loop {
            let to = if at >= from && at + 1 < keys.len() && keys[at + 1] < key {
                keys.partition_point(|&other| other <= keys[at + 1]) - 1
            } else if at <= from && at > 0 && keys[at - 1] > key {
                keys.partition_point(|&other| other < keys[at - 1])
            } else {
                return;
            };
            for piece in pieces {
                let (own, other) = (piece.read(state, at), piece.read(state, to));
                piece.write(state, at, other);
                piece.write(state, to, own);
            }
            at = to;
        }
    }

    /// Makes `state` a representative, and gives the new place of each member.
    pub fn sort(&mut self, state: &mut [u64]) -> &[Member] {
        self.read(state);
        let is_between = |link: &Link<'_>| link.reference.owner.is_some_and(|owner| owner != link.target);
        let (has_paths, mut classes) = (self.links.iter().any(is_between), 0);
        // Colour refinement: keys spread along the links until they tell no more members apart.
        loop {
            self.spread();
            self.order.clear();
            let sides = self.group.pids.iter().map(|&pid| side(self.cursor, pid));
            self.order.extend(sides.zip(&self.keys).zip(0..).map(|((side, &key), member)| (side, key, member)));
            self.order.sort_unstable();
            let count = if has_paths { self.order.chunk_by(|one, next| one.1 == next.1).count() } else { 0 };
            if count <= classes || count == self.keys.len() {
                break;
            }
            classes = count;
        }
        self.order.iter().enumerate().for_each(|(place, &(.., member))| self.places[member] = place);
        self.group.permute(state, &self.links, &self.places, &mut self.scratch);
        &self.places
    }

    /// What the first member is sorted by, if no member names another.
    pub fn key_of_first(&mut self, state: &[u64]) -> u64 {
        self.read(state);
        self.spread();
        self.keys[0]
    }

    /// The pid of each place, and whether the last sort could not tell its member from the one before.
    pub fn ties(&self) -> impl Iterator<Item = (usize, bool)> {
        let is_tied = |place: usize| place > 0 && self.order[place - 1].1 == self.order[place].1;
        self.group.pids.iter().enumerate().map(move |(place, &pid)| (pid, is_tied(place)))
    }

    /// Lets two members change places.
    pub fn swap(&mut self, state: &mut [u64], one: Member, other: Member) {
        if one != other {
            self.places.iter_mut().enumerate().for_each(|(member, place)| *place = member);
            self.places.swap(one, other);
            self.group.links(bytemuck::cast_slice(state), &mut self.links);
            self.group.permute(state, &self.links, &self.places, &mut self.scratch);
        }
    }

    /// Whether two members own the same bytes, and nothing names either. Then their swap leaves `state` as it is.
    pub fn are_twins(&mut self, state: &[u64], one: Member, other: Member) -> bool {
        let bytes = bytemuck::cast_slice(state);
        self.group.pieces.iter().all(|piece| piece.read(bytes, one) == piece.read(bytes, other)) && {
            self.group.links(bytes, &mut self.links);
            Divergence::of(state).is_none() && self.links.iter().all(|link| link.target != one && link.target != other)
        }
    }

    /// Adds to the key at each end of a link its role, and the key at its other end.
    fn spread(&mut self) {
        let Self { links, keys, earlier_keys: before, .. } = self;
        before.clone_from(keys);
        for &Link { reference, target, location, .. } in &*links {
            let mut add = |member: Member, end, other| {
                keys[member] = keys[member].wrapping_add(mix(mix(mix(1, end), reference.role), other));
            };
            match reference.owner {
                None => add(target, 2, location.into()),
                Some(owner) if owner == target => add(target, 3, 0),
                Some(owner) => {
                    add(target, 4, before[owner]);
                    add(owner, 5, before[target]);
                }
            }
        }
    }
}
