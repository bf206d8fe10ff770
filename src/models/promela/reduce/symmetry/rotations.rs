//! What the rotations of a [`Ring`] do to a state, and which of them gives the representative.
//!
//! The representative is the least rotation of the places' keys. It is found in linear time, as in Shiloach, "Fast
//! Canonization of Circular Strings" (Journal of Algorithms 2, 1981).

use std::collections::BTreeMap;

use super::super::liveness::Liveness;
use super::group::{Member, Owned, Piece, pieces};
use super::quotient::{Canonizer, Permutations};
use super::ring::Ring;
use super::start::Start;
use crate::models::promela::Layout;
use crate::models::promela::ir::*;
use crate::models::promela::machine::{Divergence, OpenChannel};

/// A local that has one value wherever it is live, and another in each process. It stays in its frame.
struct Constant {
    frame: usize,
    local: u32,
    offset: usize,
    scalar: Scalar,
    value: i32,
}

pub struct Rotations<'a> {
    ring: &'a Ring,
    liveness: &'a Liveness,
    /// A rotation by one moves the copy of each place to the next.
    pieces: Vec<Piece>,
    constants: Vec<Constant>,
    /// By byte of a state: its place, and what a unit of it adds to the key of that.
    weights: Vec<(u32, u64)>,
}

impl<'a> Rotations<'a> {
    pub fn new(ring: &'a Ring, (program, start): (&Program, &Start), states: (&Layout, &'a Liveness)) -> Option<Self> {
        let ((layout, liveness), mut constants) = (states, Vec::new());
        let mut images =
            BTreeMap::from_iter(ring.rotation.cells.iter().map(|(&from, &to)| (from as usize, to as usize)));
        for (&from, &to) in &ring.rotation.channels {
            let [from, to] = [from, to].map(|id| OpenChannel::find(program, layout, start.bytes(), id));
            images.extend(from?.bytes().zip(to?.bytes()));
        }
        for (pid, &image) in ring.rotation.pids.iter().enumerate().filter(|(pid, image)| pid != *image) {
            let (proctype, frame) = (&program.proctypes[start.processes[pid]], layout.frame(pid));
            images.extend(layout.location_bytes(pid).zip(layout.location_bytes(image)));
            for (local, variable) in (0..).zip(&proctype.locals.variables) {
                let offset = variable.offset as usize;
                match (ring.instances[pid].locals.get(&variable.offset), &variable.shape) {
                    (Some(&value), &Shape::Scalar(scalar, _)) => {
                        constants.push(Constant { frame, local, offset: frame + offset, scalar, value });
                    }
                    _ => images
                        .extend((frame + offset..).zip(layout.frame(image) + offset..).take(variable.bytes as usize)),
                }
            }
        }
        let (mut owned, mut weights) = (Owned::new(), vec![(0, 0); 8 * layout.width()]);
        let mut random = fastrand::Rng::with_seed(0);
        while let Some((&first, _)) = images.first_key_value() {
            let cycle = std::iter::successors(Some(first), |byte| images.get(byte).copied());
            let mut bytes = Vec::from_iter(cycle.take(ring.size + 1));
            (bytes.len() > ring.size && bytes.pop() == Some(first)).then_some(())?;
            // A byte that is back sooner belongs to no one place.
            let weight = if bytes[1..].contains(&first) { 0 } else { random.u64(..) };
            for (place, byte) in (0..).zip(&bytes) {
                weights[*byte] = (place, weight);
                images.remove(byte);
            }
            if bytes[1] != first {
                owned.insert((false, first), (1, bytes.into_iter().map(|byte| byte as u32).collect()));
            }
        }
        Some(Self { ring, liveness, pieces: pieces(owned), constants, weights })
    }

    /// `before` is a copy of `state`. `moves` has each place with its image.
    fn rotate(&self, before: &[u64], state: &mut [u64], moves: &[(Member, Member)]) {
        if let Some(divergence) = Divergence::of(state) {
            let pid = (0..moves[0].1).fold(divergence.pid, |pid, _| self.ring.rotation.pids[pid]);
            Divergence::write(Some(Divergence { pid, ..divergence }), state);
        }
        let state = bytemuck::cast_slice_mut(state);
        self.pieces.iter().for_each(|piece| piece.copy(bytemuck::cast_slice(before), state, moves));
        for &Constant { frame, local, offset, scalar, value } in &self.constants {
            let at = Scalar::WORD.read(state, frame + LOCATION as usize) as LocationId;
            scalar.write(state, offset, if self.liveness.is_live(at, local) { value } else { 0 });
        }
    }
}

impl Permutations for Rotations<'_> {
    fn degree(&self) -> usize {
        self.ring.size
    }

    fn moves_processes(&self) -> bool {
        true
    }

    fn rename(&self, state: &mut [u64], places: &[Member]) {
        self.rotate(&Vec::from(&*state), state, &Vec::from_iter(places.iter().copied().enumerate()));
    }

    fn canonizer(&self) -> Box<dyn Canonizer + '_> {
        let size = self.ring.size;
        let moves = Vec::from_iter((0..size).map(|by| Vec::from_iter((0..size).map(|at| (at, (at + by) % size)))));
        let places = moves.iter().map(|moves| moves.iter().map(|&(_, to)| to).collect()).collect();
        Box::new(Rotator { group: self, last: vec![0; self.weights.len() / 8], keys: vec![0; 2 * size], moves, places })
    }

    fn summary(&self) -> &str {
        &self.ring.summary
    }
}

struct Rotator<'a> {
    group: &'a Rotations<'a>,
    /// The last state that it was given. The next one differs little, so the keys are only corrected.
    last: Vec<u64>,
    /// By place, twice over.
    keys: Vec<u64>,
    /// By how far a rotation moves each place.
    moves: Vec<Vec<(Member, Member)>>,
    places: Vec<Vec<Member>>,
}

impl Canonizer for Rotator<'_> {
    fn canonize(&mut self, state: &mut [u64]) -> &[Member] {
        let (size, weights) = (self.group.ring.size, self.group.weights.as_chunks::<8>().0);
        for ((last, &word), weights) in self.last.iter_mut().zip(&*state).zip(weights) {
            let [old, new] = [std::mem::replace(last, word), word].map(u64::to_ne_bytes);
            let mut changed = u64::from_le_bytes(old) ^ u64::from_le_bytes(new);
            while changed != 0 {
                let byte = changed.trailing_zeros() as usize / 8;
                let (place, weight) = (weights[byte].0 as usize, weights[byte].1);
                let growth = weight.wrapping_mul(u64::from(new[byte]).wrapping_sub(old[byte].into()));
                let key = self.keys[place].wrapping_add(growth);
                (self.keys[place], self.keys[place + size]) = (key, key);
                changed &= !(0xff << (8 * byte));
            }
        }
        let first = least_rotation(&self.keys);
        let by = if first == 0 { 0 } else { size - first };
        if by != 0 {
            self.group.rotate(&self.last, state, &self.moves[by]);
        }
        &self.places[by]
    }
}

/// Where the least rotation of a sequence starts, which is given `twice` over.
fn least_rotation(twice: &[u64]) -> usize {
    let (size, mut best, mut rival, mut equal) = (twice.len() / 2, 0, 1, 0);
    // No rotation that starts before `rival` is less than that from `best`, and the two agree on `equal` items.
    while rival < size && equal < size {
        (best, rival, equal) = match twice[best + equal].cmp(&twice[rival + equal]) {
            std::cmp::Ordering::Equal => (best, rival, equal + 1),
            std::cmp::Ordering::Less => (best, rival + equal + 1, 0),
            std::cmp::Ordering::Greater => (rival, (rival + 1).max(best + equal + 1), 0),
        };
    }
    best
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_least_rotation_is_that_of_a_comparison_of_all() {
        for (size, digits) in (1..=7).flat_map(|size| (0..3u64.pow(size)).map(move |digits| (size, digits))) {
            let twice = Vec::from_iter((0..2 * size).map(|at| digits / 3u64.pow(at % size) % 3));
            let rotation = |first: usize| &twice[first..first + size as usize];
            assert_eq!(Some(rotation(super::least_rotation(&twice))), (0..size as usize).map(rotation).min());
        }
    }
}
