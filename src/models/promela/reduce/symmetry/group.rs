//! What a permutation of interchangeable processes, or of symmetric values, does to a state.
//!
//! Each member owns any frame, the cells that its id indexes, and the buffers of the channels that these declare. A
//! permutation moves what the members own, and renames each id of a member or of one of its channels.

use std::collections::BTreeMap;

use super::super::liveness::Liveness;
use super::sorts::{Fact, SortedCell, Sorts, Term};
use crate::models::promela::Layout;
use crate::models::promela::ir::*;
use crate::models::promela::machine::Divergence;

/// An index into [`Group::pids`].
pub type Member = usize;

#[derive(Clone, Copy)]
pub enum Members {
    Processes(ProctypeId),
    /// Of this term.
    Values(Term),
}

impl Members {
    /// That of their ids.
    pub fn term(self, sorts: &Sorts<'_>) -> Term {
        match self {
            Self::Processes(id) => sorts.pid(id),
            Self::Values(term) => term,
        }
    }
}

/// 1, 2, 4 or 8 bytes, of which each member owns a copy.
pub struct Piece {
    bytes: usize,
    /// By member.
    offsets: Vec<u32>,
}

impl Piece {
    pub fn bytes_of(&self, member: Member) -> std::ops::Range<u32> {
        self.offsets[member]..self.offsets[member] + self.bytes as u32
    }

    #[inline(always)]
    pub fn read(&self, state: &[u8], member: Member) -> u64 {
        let at = self.offsets[member] as usize;
        match self.bytes {
            1 => state[at].into(),
            2 => bytemuck::pod_read_unaligned::<u16>(&state[at..at + 2]).into(),
            4 => bytemuck::pod_read_unaligned::<u32>(&state[at..at + 4]).into(),
            _ => bytemuck::pod_read_unaligned(&state[at..at + 8]),
        }
    }

    #[inline(always)]
    pub fn write(&self, state: &mut [u8], member: Member, value: u64) {
        let at = self.offsets[member] as usize;
        match self.bytes {
            1 => state[at] = value as u8,
            2 => state[at..at + 2].copy_from_slice(&(value as u16).to_ne_bytes()),
            4 => state[at..at + 4].copy_from_slice(&(value as u32).to_ne_bytes()),
            _ => state[at..at + 8].copy_from_slice(&value.to_ne_bytes()),
        }
    }

    /// Gives `visit` each of `items` with the copy of the member at its place.
    #[inline(always)]
    pub fn read_each<T>(&self, state: &[u8], items: &mut [T], visit: impl Fn(&mut T, u64)) {
        // The compiler takes the test of the size out of the loop.
        for (member, item) in items.iter_mut().enumerate() {
            visit(item, self.read(state, member));
        }
    }

    /// For each of `moves`, gives the second member in `state` the copy that the first has in `before`.
    #[inline(always)]
    pub fn copy(&self, before: &[u8], state: &mut [u8], moves: &[(Member, Member)]) {
        #[inline(always)]
        fn each<const BYTES: usize>(offsets: &[u32], before: &[u8], state: &mut [u8], moves: &[(Member, Member)]) {
            for &(from, to) in moves {
                let (from, to) = (offsets[from] as usize, offsets[to] as usize);
                state[to..to + BYTES].copy_from_slice(&before[from..from + BYTES]);
            }
        }
        match self.bytes {
            1 => each::<1>(&self.offsets, before, state, moves),
            2 => each::<2>(&self.offsets, before, state, moves),
            4 => each::<4>(&self.offsets, before, state, moves),
            _ => each::<8>(&self.offsets, before, state, moves),
        }
    }
}

/// Where a scalar has a meaning. Elsewhere it is a 0 that stands for no process.
#[derive(Clone, Copy)]
enum Validity {
    Always,
    /// A local, where it is live.
    Live {
        frame: usize,
        local: u32,
    },
    /// A field of the message at `position`, if the buffer is that long.
    Queued {
        buffer: usize,
        position: u32,
    },
}

/// What a value can say about a member.
#[derive(Clone, Copy)]
enum Name {
    /// Its pid, plus this.
    Id(i32),
    /// One of its channels, by the index into [`Group::channels`].
    Channel(usize),
}

/// A scalar that can name a member.
pub struct Reference {
    pub offset: usize,
    scalar: Scalar,
    /// What is added to a pid. A channel has none.
    distance: Option<i32>,
    validity: Validity,
    pub owner: Option<Member>,
    /// The same for the copies that the members own, and otherwise unique.
    pub role: u64,
}

/// A reference that names a member in some state.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub reference: &'a Reference,
    pub target: Member,
    name: Name,
    /// Where the process stands whose local it is, and otherwise 0.
    pub location: LocationId,
}

/// What [`Group::permute`] reuses.
#[derive(Default)]
pub struct Scratch {
    before: Vec<u8>,
    moves: Vec<(Member, Member)>,
}

/// All permutations of some processes of one type, or of some values of one sort.
pub struct Group<'a> {
    /// Without it, every variable is live.
    liveness: Option<&'a Liveness>,
    /// The term of their ids.
    pub id: Term,
    has_frames: bool,
    /// Their ids, in ascending order.
    pub pids: Vec<usize>,
    pub pieces: Vec<Piece>,
    /// By byte of a state.
    pub owners: Vec<Option<u16>>,
    pub references: Vec<Reference>,
    /// Some step takes each of their ids in turn.
    pub is_looped_over: bool,
    /// Some step chooses freely among their ids.
    is_chosen: bool,
    /// The head of each loop that is about to choose one, and its local.
    choosing: Vec<(LocationId, u32)>,
    /// By id.
    members: Vec<Option<Member>>,
    /// For each channel that a member owns, the id of each member's.
    pub channels: Vec<Vec<i32>>,
    /// By the id of a channel, its owner and its index in `channels`.
    channel_owners: Vec<Option<(Member, usize)>>,
}

/// The bytes that the members own: by role, their number and each member's offset.
pub type Owned = BTreeMap<(bool, usize), (usize, Vec<u32>)>;

impl<'a> Group<'a> {
    pub fn new(
        (layout, liveness): (&Layout, Option<&'a Liveness>),
        sorts: &Sorts<'_>,
        (kind, pids): (Members, &[usize]),
    ) -> Self {
        let (id, has_frames) = (kind.term(sorts), matches!(kind, Members::Processes(_)));
        let ids = 0..layout.slots().max(pids[pids.len() - 1] + 1);
        let members = Vec::from_iter(ids.map(|pid| pids.binary_search(&pid).ok()));
        let (mut owned, mut references, mut channels) = (Owned::new(), Vec::new(), BTreeMap::new());
        let mut own = |role, member: Member, offset: usize, bytes: u32| {
            owned.entry(role).or_insert_with(|| (bytes as usize, vec![0; pids.len()])).1[member] = offset as u32;
        };
        let mut refer = |term: Term, (offset, scalar), validity, owner, role| {
            let distance = sorts.distance(id, term);
            if distance.is_some() || sorts.is_channel(term) {
                references.push(Reference { offset, scalar, distance, validity, owner, role });
            }
        };
        let mut channel_id = 0;
        let processes = sorts.start.processes.iter().enumerate().map(|(pid, &id)| (Some(pid), Some(id)));
        for (pid, scope) in std::iter::once((None, None)).chain(processes) {
            let (base, frame_owner) =
                (pid.map_or(0, |pid| layout.frame(pid)), pid.filter(|_| has_frames).and_then(|pid| members[pid]));
            if let Some(member) = frame_owner {
                own((false, layout.frame(pids[0])), member, base + LOCATION as usize, Scalar::WORD.bytes());
            }
            // The owner of a cell, and the offset of the first member's copy.
            let locate = |cell: &SortedCell| {
                let offset = base + cell.offset as usize;
                let by_index = cell.axes.iter().find_map(|axis| {
                    let pid = (axis.index as i32).wrapping_sub(sorts.distance(id, axis.term)?) as usize;
                    let member = (*members.get(pid)?)?;
                    Some((Some(member), offset - (pid - pids[0]) * axis.stride as usize))
                });
                let by_frame = frame_owner.map(|member| (Some(member), layout.frame(pids[0]) + cell.offset as usize));
                by_frame.or(by_index).unwrap_or((None, offset))
            };
            // Moved and renamed, a holder that never changes would be as it was.
            for cell in sorts.cells(scope).iter().filter(|cell| scope.is_some() || !sorts.is_fixed_holder(cell)) {
                let ((owner, role), offset) = (locate(cell), base + cell.offset as usize);
                owner.into_iter().for_each(|member| own((false, role), member, offset, cell.scalar.bytes()));
                let validity = match scope {
                    Some(_) => Validity::Live { frame: base, local: cell.variable },
                    None if liveness.is_none_or(|it| it.outlasts_steps(cell.variable)) => Validity::Always,
                    None => continue,
                };
                refer(cell.term, (offset, cell.scalar), validity, owner, role as u64);
            }
            for channel in &sorts.region(scope).channels {
                let holder = sorts.cell_at(scope, channel.holder).expect("a cell holds each channel");
                let ((owner, role), buffer) = (locate(holder), base + channel.offset as usize);
                channel_id += 1;
                if let Some(member) = owner {
                    own((true, role), member, buffer, channel.bytes());
                    channels.entry(role).or_insert_with(|| vec![0; pids.len()])[member] = channel_id;
                }
                for position in 0..channel.capacity {
                    for (field, &term) in channel.fields.iter().zip(sorts.fields(holder.term)) {
                        let offset = base + (channel.message_offset(position) + field.offset) as usize;
                        let role = role as u64 | ((offset - buffer) as u64) << 32;
                        refer(term, (offset, field.scalar), Validity::Queued { buffer, position }, owner, role);
                    }
                }
            }
        }
        let channels = Vec::from_iter(channels.into_values());
        references.retain(|reference| reference.distance.is_some() || !channels.is_empty());
        let mut channel_owners = vec![None; channel_id as usize + 1];
        for (index, ids) in channels.iter().enumerate() {
            ids.iter().enumerate().for_each(|(member, &id)| channel_owners[id as usize] = Some((member, index)));
        }
        let (pieces, mut owners) = (pieces(owned), vec![None; layout.width() * 8]);
        for Piece { bytes, offsets } in &pieces {
            (0..).zip(offsets).for_each(|(member, &at)| owners[at as usize..][..*bytes].fill(Some(member)));
        }
        let is_chosen = sorts.offered().any(|(term, value)| {
            sorts.distance(id, term).is_some_and(|by| pids.binary_search(&(value.wrapping_sub(by) as usize)).is_ok())
        });
        Self {
            liveness,
            id,
            has_frames,
            pids: pids.to_vec(),
            pieces,
            owners,
            references,
            is_looped_over: sorts.facts_of(id).any(|(_, fact, _)| matches!(fact, Fact::Counted(..))),
            is_chosen,
            choosing: sorts.choices.selects.iter().filter_map(|select| select.waits).filter(|_| is_chosen).collect(),
            members,
            channels,
            channel_owners,
        }
    }

    /// Whether only members can hold their ids, and what a member owns tells which of its references have a meaning.
    pub fn keeps_ids_to_itself(&self) -> bool {
        !self.is_chosen
            && self.references.iter().all(|reference| match reference.validity {
                Validity::Live { frame, .. } => self.owners[frame + LOCATION as usize].is_some(),
                Validity::Always | Validity::Queued { .. } => reference.owner.is_some(),
            })
    }

    /// If a member owns this byte, the same byte of the first member.
    pub fn first_copy(&self, byte: usize) -> Option<u32> {
        let (member, byte) = (self.owners[byte]?.into(), byte as u32);
        let piece = self.pieces.iter().find(|piece| piece.bytes_of(member).contains(&byte))?;
        Some(piece.offsets[0] + (byte - piece.offsets[member]))
    }

    /// The references that name a member in `state`.
    pub fn links<'s>(&'s self, state: &[u8], links: &mut Vec<Link<'s>>) {
        let word = |at| Scalar::WORD.read(state, at);
        links.clear();
        for reference in &self.references {
            let mut location = 0;
            let is_valid = match reference.validity {
                Validity::Always => true,
                Validity::Live { frame, local } => {
                    location = word(frame + LOCATION as usize) as LocationId;
                    self.liveness.is_none_or(|it| it.is_live(location, local))
                        && !self.choosing.contains(&(location, local))
                }
                Validity::Queued { buffer, position } => position < word(buffer) as u32,
            };
            let value = if is_valid { reference.scalar.read(state, reference.offset) } else { continue };
            let named = match reference.distance {
                Some(distance) => self
                    .members
                    .get(value.wrapping_sub(distance) as usize)
                    .and_then(|&member| Some((member?, Name::Id(distance)))),
                None => self
                    .channel_owners
                    .get(value as usize)
                    .and_then(|owner| owner.map(|(owner, index)| (owner, Name::Channel(index)))),
            };
            if let Some((target, name)) = named {
                links.push(Link { reference, target, name, location });
            }
        }
    }

    /// Makes `link` name `target`.
    pub fn redirect(&self, state: &mut [u8], link: &Link<'_>, target: Member) {
        let value = match link.name {
            Name::Id(distance) => (self.pids[target] as i32).wrapping_add(distance),
            Name::Channel(index) => self.channels[index][target],
        };
        link.reference.scalar.write(state, link.reference.offset, value);
    }

    /// Puts each member `m` in the place of member `places[m]`. `links` are those of `state`.
    pub fn permute(&self, state: &mut [u64], links: &[Link<'_>], places: &[Member], scratch: &mut Scratch) {
        let Scratch { before, moves } = scratch;
        moves.clear();
        moves.extend(places.iter().copied().enumerate().filter(|(from, to)| from != to));
        if moves.is_empty() {
            return;
        }
        if let Some(divergence) = Divergence::of(state).filter(|_| self.has_frames)
            && let Some(member) = self.members[divergence.pid]
        {
            Divergence::write(Some(Divergence { pid: self.pids[places[member]], ..divergence }), state);
        }
        let state: &mut [u8] = bytemuck::cast_slice_mut(state);
        for link in links.iter().filter(|link| places[link.target] != link.target) {
            self.redirect(state, link, places[link.target]);
        }
        state[..].clone_into(before);
        self.pieces.iter().for_each(|piece| piece.copy(before, state, moves));
    }

    /// As [`Self::permute`], for a caller that is in no hurry.
    pub fn rename(&self, state: &mut [u64], places: &[Member]) {
        let mut links = Vec::new();
        self.links(bytemuck::cast_slice(state), &mut links);
        self.permute(state, &links, places, &mut Scratch::default());
    }
}

/// Joins what is adjacent for every member, and cuts that into the largest pieces.
pub fn pieces(owned: Owned) -> Vec<Piece> {
    let mut runs = Vec::<(usize, Vec<u32>)>::new();
    for (bytes, offsets) in owned.into_values() {
        match runs.last_mut() {
            Some((length, starts)) if starts.iter().zip(&offsets).all(|(start, &at)| start + *length as u32 == at) => {
                *length += bytes
            }
            _ => runs.push((bytes, offsets)),
        }
    }
    let mut pieces = Vec::new();
    for (length, starts) in runs {
        let mut done = 0;
        while done < length {
            let bytes = 1 << (length - done).min(8).ilog2();
            pieces.push(Piece { bytes, offsets: starts.iter().map(|start| start + done as u32).collect() });
            done += bytes;
        }
    }
    pieces
}
