//! What some steps read and write, as sets of numbered resources.

use std::ops::Range;

const WORDS: usize = 4;
const BITS: usize = 64 * WORDS;

/// A set of resources. The first ones have a bit each, so most sets allocate nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Resources {
    first: [u64; WORDS],
    /// In ascending order, with a gap between each two.
    later: Vec<Range<usize>>,
}

impl Resources {
    fn add(&mut self, Range { start, end }: Range<usize>) {
        (start..end.min(BITS)).for_each(|resource| self.first[resource / 64] |= 1 << (resource % 64));
        if start.max(BITS) < end {
            let start = start.max(BITS);
            let near =
                self.later.partition_point(|own| own.end < start)..self.later.partition_point(|own| own.start <= end);
            let join = |all: Range<usize>, own: &Range<usize>| all.start.min(own.start)..all.end.max(own.end);
            let joined = self.later[near.clone()].iter().fold(start..end, join);
            self.later.splice(near, [joined]);
        }
    }

    /// Returns whether it grew.
    fn include(&mut self, other: &Self) -> bool {
        let size = |set: &Self| (set.first, set.later.iter().map(ExactSizeIterator::len).sum::<usize>());
        let before = size(self);
        (0..WORDS).for_each(|word| self.first[word] |= other.first[word]);
        self.later.extend_from_slice(&other.later);
        // A stable sort merges two ascending runs in linear time.
        self.later.sort_by_key(|range| range.start);
        self.later.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            if touches {
                last.end = last.end.max(next.end);
            }
            touches
        });
        size(self) != before
    }

    #[inline]
    fn meets(&self, other: &Self) -> bool {
        let overlaps = |own: &Range<usize>| {
            other.later.get(other.later.partition_point(|it| it.end <= own.start)).is_some_and(|it| it.start < own.end)
        };
        (0..WORDS).fold(0, |all, word| all | self.first[word] & other.first[word]) != 0
            || self.later.iter().any(overlaps)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    /// All that is read or written.
    used: Resources,
    written: Resources,
}

impl Access {
    pub fn add(&mut self, resources: Range<usize>, writes: bool) {
        self.used.add(resources.clone());
        self.written.add(if writes { resources } else { 0..0 });
    }

    /// Returns whether it grew.
    pub fn include(&mut self, other: &Self) -> bool {
        self.used.include(&other.used) | self.written.include(&other.written)
    }

    #[inline]
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.written.meets(&other.used) || self.used.meets(&other.written)
    }
}

#[test]
fn resources_are_told_apart_exactly() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..2000 {
        let [(own, own_twin), (other, other_twin)] = [(); 2].map(|()| {
            let (mut set, mut twin) = (Resources::default(), std::collections::BTreeSet::new());
            for _ in 0..random.usize(..5) {
                let start = random.usize(BITS - 10..BITS + 40);
                let range = start..start + random.usize(..6);
                set.add(range.clone());
                twin.extend(range);
            }
            (set, twin)
        });
        assert_eq!(own.meets(&other), !own_twin.is_disjoint(&other_twin));
        let (mut both, mut one_by_one) = (own.clone(), own);
        assert_eq!(both.include(&other), !other_twin.is_subset(&own_twin));
        other_twin.into_iter().for_each(|resource| one_by_one.add(resource..resource + 1));
        assert_eq!(both, one_by_one);
    }
}
