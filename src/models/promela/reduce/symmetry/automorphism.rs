//! Rotations of processes that map the runs from the initial state to one another, so that one case of a `forall` can stand
//! for all. One comes from each family of interchangeable processes, and one from each ring.

use indexmap::IndexSet;
use mucalc::analysis::Renaming;
use rustc_hash::FxHashMap;

use super::correspondence::{Correspondence, Texts};
use super::families::{Observer, Symmetry};
use super::group::{Group, Members};
use super::ring::Ring;
use super::sorts::{Scope, Sorts};
use super::start::Start;
use crate::models::frontend::Watch;
use crate::models::promela::Promela;
use crate::models::promela::ir::*;
use crate::models::promela::propositions::{Test, Tests};
use crate::models::symmetry::Automorphism;

/// For a property that sees what `watch` does, and that may `ignore_hidden_steps`.
pub fn automorphisms<'a>(
    model: &'a Promela,
    tests: &'a Tests,
    watch: &Watch,
    ignores_hidden_steps: bool,
) -> Vec<Automorphism<'a>> {
    let program = model.program();
    let is_suited = |start: &Start| start.is_silent && (start.overtaker.is_none() || watch.propositions.is_empty());
    let Some(start) = Start::find(model).ok().filter(|start| is_suited(start) && program.observed.is_empty()) else {
        return Vec::new();
    };
    let observer = Observer {
        ignores_stuttering: ignores_hidden_steps,
        is_linear: false,
        sees_events: true,
        sees_start: true,
        allows_scan: false,
        ..Observer::BLIND
    };
    let automorphism = |correspondence: Correspondence, fields: &mut Fields<'_>, summary| {
        let events = events(program, &start, &correspondence, fields)?;
        let renaming = Renaming::new(events.iter().map(|pair| pair.each_ref().map(String::as_bytes)))?;
        let is_readable =
            start.earlier.iter().all(|state| correspondence.fixes_early_state(bytemuck::cast_slice(state)));
        let maps = move |own, image| match tests.of(&[own, image])[..] {
            [Test::Atom(own), Test::Atom(image)] if is_readable => {
                Texts::of_atoms(program, &correspondence).action([own, image].map(|edge| &program.edges[edge].action))
            }
            _ => false,
        };
        Some(Automorphism { renaming, maps: Box::new(maps), summary })
    };
    let (symmetry, mut found) = (Symmetry::find(program, &start, &observer), Vec::new());
    if let Some(sorts) = &symmetry.sorts {
        for family in symmetry.members() {
            let group = Group::new((&start.layout, None), sorts, (Members::Processes(family.0), family.1));
            let rotation = rotation_of(&group, program, &start);
            let summary = format!("{} processes {}, symmetric", family.1.len(), program.proctypes[family.0].name);
            let of_rotation =
                |it: Correspondence| automorphism(it.clone(), &mut renamed_fields(sorts, &group, &it), summary);
            found.extend(rotation.and_then(of_rotation));
        }
    }
    let rings = Ring::all(program, &start, &observer).into_iter();
    found.extend(rings.filter_map(|ring| automorphism(ring.rotation, &mut |_, _| Vec::new(), ring.summary)));
    found
}

/// Moves each member of `group` to the place of the next, if that leaves the start as it is.
fn rotation_of(group: &Group<'_>, program: &Program, start: &Start) -> Option<Correspondence> {
    let places = Vec::from_iter((1..group.pids.len()).chain([0]));
    let mut state = start.state.clone();
    group.rename(&mut state, &places);
    (state == start.state).then_some(())?;
    let mut rotation = Correspondence::of_pids(start.processes.len(), [&group.pids[..]]);
    for (from, &to) in places.iter().enumerate() {
        let bytes = group.pieces.iter().flat_map(|piece| piece.bytes_of(from).zip(piece.bytes_of(to)));
        rotation.cells.extend(bytes.filter(|&(from, _)| from < program.globals.bytes));
        rotation.channels.extend(group.channels.iter().map(|ids| (ids[from], ids[to])));
    }
    rotation.renamed.extend(group.references.iter().map(|reference| reference.offset as u32));
    Some(rotation)
}

/// For a channel, by field, the values that are renamed there, each with its image. For all but one channel of an array, it
/// may give only one value of each field.
type Fields<'f> = dyn FnMut(Scope, &Channel) -> Vec<Vec<[i32; 2]>> + 'f;

fn renamed_fields<'f>(
    sorts: &'f Sorts<'_>,
    group: &'f Group<'_>,
    rotation: &'f Correspondence,
) -> impl FnMut(Scope, &Channel) -> Vec<Vec<[i32; 2]>> + 'f {
    let mut arrays = IndexSet::new();
    move |scope, channel| {
        let holder = sorts.cell_at(scope, channel.holder).expect("a cell holds each channel").term;
        let most = if arrays.insert(holder.sort) { usize::MAX } else { 1 };
        let renamed = |&term| match sorts.distance(group.id, term) {
            Some(distance) => {
                let ids = |&pid: &usize| [pid, rotation.pids[pid]].map(|pid| (pid as i32).wrapping_add(distance));
                group.pids.iter().map(ids).take(most).collect()
            }
            None if sorts.is_channel(term) => {
                rotation.channels.iter().map(|(&from, &to)| [from, to]).take(most).collect()
            }
            None => Vec::new(),
        };
        sorts.fields(holder).iter().map(renamed).collect()
    }
}

/// The events that [`Renaming::new`] needs, each with its image. Gives `None` if two channels have one name.
fn events(
    program: &Program,
    start: &Start,
    rotation: &Correspondence,
    fields: &mut Fields<'_>,
) -> Option<Vec<[String; 2]>> {
    let marks = |(pid, &image): (usize, &usize)| {
        program.marks.iter().map(move |mark| [pid, image].map(|pid| format!("{mark}({pid})")))
    };
    let (mut events, mut names) =
        (Vec::from_iter(rotation.pids.iter().enumerate().flat_map(marks)), FxHashMap::default());
    let channels = start.channels(program);
    for (id, (scope, (name, channel))) in (1..).zip(&channels) {
        names.insert(name, id).is_none().then_some(())?;
        let (image, renamed) = (&channels[rotation.channel(id) as usize - 1].1.0, fields(*scope, channel));
        for row in 0..renamed.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            let value = |field: usize, side: usize| {
                let pair = renamed.get(field).and_then(|all| all.get(row).or(all.first()));
                program.show(channel.fields[field].meaning, pair.map_or(0, |pair| pair[side]))
            };
            let message = |side| Vec::from_iter((0..channel.fields.len()).map(|field| value(field, side))).join(",");
            events.extend(
                ['!', '?'].map(|sign| [format!("{name}{sign}{}", message(0)), format!("{image}{sign}{}", message(1))]),
            );
        }
    }
    Some(events)
}
