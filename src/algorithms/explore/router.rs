//! Routes the successors of a chunk that keeps them all: each learns its first occurrence, and those get probes.

use super::chunk::{Chunk, distribute, quick_hash, repeats};
use super::store::{Probe, extend_where, hash};

const RECENT_BITS: u32 = 13;

/// One thread's scratch space for sorting successors to their owners.
pub struct Router {
    /// By hash, the latest position with that hash. Those of other chunks do no harm, since keys are compared.
    recent: Box<[u32; 1 << RECENT_BITS]>,
    starts: Vec<u32>,
    unseen: Vec<Probe>,
}

impl Default for Router {
    fn default() -> Self {
        Self { recent: Box::new([0; _]), starts: Vec::new(), unseen: Vec::new() }
    }
}

impl Router {
    /// Takes in the states of `chunk` from the index `first`: routes their successors, and counts the distinct ones.
    pub fn route(&mut self, chunk: &mut Chunk, first: usize, key_words: usize) {
        match key_words {
            1 => self.route_keys::<1>(chunk, first, key_words),
            2 => self.route_keys::<2>(chunk, first, key_words),
            3 => self.route_keys::<3>(chunk, first, key_words),
            _ => self.route_keys::<0>(chunk, first, key_words),
        }
        chunk.next += (chunk.ends.len() - first) as u64;
        chunk.successors = chunk.labels.len() as u64;
    }

    /// `WORDS` is `key_words`, or 0 in the code for any width.
    #[inline(never)]
    fn route_keys<const WORDS: usize>(&mut self, chunk: &mut Chunk, first_state: usize, key_words: usize) {
        let (first, key_words) = (chunk.start(first_state), if WORDS == 0 { key_words } else { WORDS });
        let Chunk { keys, labels, origins, ends, probes, transitions, deadlocks, .. } = chunk;
        let (keys, count) = (&keys[..], labels.len() - first);
        // Each successor learns where those of its state start from a running maximum, which needs no branch.
        self.starts.clear();
        self.starts.resize(count + 1, 0);
        let (starts, mut start, mut stuck) = (&mut self.starts[..], first as u32, 0);
        for &end in &ends[first_state..] {
            stuck += u64::from(start == end);
            starts[start as usize - first] = start;
            start = end;
        }
        (*deadlocks, *transitions) = (*deadlocks + stuck, *transitions + count as u64);

        let key_at = move |position: u32| {
            let key_words = if WORDS == 0 { key_words } else { WORDS };
            &keys[position as usize * key_words..(position as usize + 1) * key_words]
        };
        origins.resize(labels.len(), 0);
        let (recent, mut start, mut checked_until) = (&mut *self.recent, 0, 0);
        let successors = keys[first * key_words..].chunks_exact(key_words).zip(&mut origins[first..]).zip(&*starts);
        for (position, ((key, origin), &mark)) in (first as u32..).zip(successors) {
            let latest = &mut recent[(quick_hash(key) >> (64 - RECENT_BITS)) as usize];
            let earlier = position.min(std::mem::replace(latest, position));
            let difference = key.iter().zip(key_at(earlier)).fold(0, |all, (own, other)| all | (own ^ other));
            let first_seen = std::hint::select_unpredictable(difference == 0, earlier, position);
            *origin = first_seen;
            // A repeat has the hash of an earlier successor of its state.
            start = start.max(mark);
            if earlier.wrapping_sub(start) < position - start && position >= checked_until {
                checked_until = ends[ends.partition_point(|&end| end <= position)];
                *transitions -= repeats(start as usize..checked_until as usize, |at| (labels[at], key_at(at as u32)));
            }
        }

        self.unseen.clear();
        let positions = (first as u32..origins.len() as u32).zip(&origins[first..]);
        extend_where(
            &mut self.unseen,
            positions.map(|(position, &origin)| ([Probe { hash: 0, position }], position == origin)),
        );
        self.unseen.iter_mut().for_each(|probe| probe.hash = hash(key_at(probe.position)));
        distribute(&self.unseen, probes);
    }
}
