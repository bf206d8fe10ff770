//! What a permutation of processes does to a label: it renames the pids of marks, the channels that members own, and
//! the ids and channels in messages.

use bstr::{BString, ByteSlice};
use rustc_hash::FxHashMap;

use super::group::{Group, Member};
use super::sorts::{Sorts, Term};
use crate::core::lts::{Actor, Label, events};
use crate::models::promela::ir::*;

/// The most labels in an orbit.
const MAX_VARIANTS: usize = 1 << 16;

/// A member, after the index of its group.
type Who = (usize, Member);

/// One word for each member of a group, such as the name of its channel, or its pid plus 1.
struct Words {
    group: usize,
    words: Vec<BString>,
    members: FxHashMap<BString, Member>,
}

/// The [`Words`], by their indices, among which a part of an event can be.
type Readings = Vec<usize>;

/// The events of one channel.
#[derive(Clone, Default, PartialEq)]
struct Gate {
    name: Readings,
    fields: Vec<Readings>,
}

pub struct Events {
    /// By group.
    pids: Vec<Vec<usize>>,
    words: Vec<Words>,
    marks: Readings,
    /// By the name of a channel.
    gates: FxHashMap<BString, Gate>,
}

enum Piece<'a> {
    Text(&'a [u8]),
    Word(usize, Who),
}

impl Events {
    /// Gives `None` if labels `have_events`, and the text of one leaves open which members it shows.
    pub fn new(sorts: &Sorts<'_>, groups: &[Group<'_>], have_events: bool) -> Option<Self> {
        let (program, pids) = (sorts.program, groups.iter().map(|group| group.pids.clone()).collect());
        let mut this = Self { pids, words: Vec::new(), marks: Vec::new(), gates: FxHashMap::default() };
        if !have_events {
            return Some(this);
        }
        let observed = sorts.cells(None).iter().filter(|cell| program.observed.contains(&Var::Global(cell.variable)));
        let mut shown = observed.flat_map(|cell| cell.axes.iter().map(|axis| axis.term).chain([cell.term]));
        if shown.any(|term| !this.readings(sorts, groups, (term, Meaning::Number)).is_empty()) {
            return None;
        }
        this.marks = (groups.iter().enumerate())
            .map(|(at, group)| this.add(at, group.pids.iter().map(usize::to_string)))
            .collect();
        let channels = sorts.start.channels(program);
        let (mut names, mut fields) = (vec![Vec::new(); channels.len()], FxHashMap::default());
        for (at, group) in groups.iter().enumerate() {
            for ids in &group.channels {
                let words = this.add(at, ids.iter().map(|&id| channels[id as usize - 1].1.0.clone()));
                ids.iter().for_each(|&id| names[id as usize - 1].push(words));
            }
        }
        for ((scope, (text, channel)), name) in channels.into_iter().zip(names) {
            let holder = sorts.cell_at(scope, channel.holder)?;
            let read = |(field, &term): (&Field, _)| this.readings(sorts, groups, (term, field.meaning));
            let read = || Vec::from_iter(channel.fields.iter().zip(sorts.fields(holder.term)).map(read));
            // The cells of an array have one term, and their channels one type.
            let gate = Gate { name, fields: fields.entry(holder.term.sort).or_insert_with(read).clone() };
            if gate.name.len() > 1 || *this.gates.entry(text.into()).or_insert_with(|| gate.clone()) != gate {
                return None;
            }
        }
        Some(this)
    }

    fn add(&mut self, group: usize, words: impl Iterator<Item = String>) -> usize {
        let words = Vec::from_iter(words.map(BString::from));
        self.words.push(Words { group, members: words.iter().cloned().zip(0..).collect(), words });
        self.words.len() - 1
    }

    /// How a value of a term can show a member.
    fn readings(&mut self, sorts: &Sorts<'_>, groups: &[Group<'_>], (term, meaning): (Term, Meaning)) -> Readings {
        let (show, mut readings) = (|value| sorts.program.show(meaning, value), Vec::new());
        for (at, group) in groups.iter().enumerate() {
            if let Some(distance) = sorts.distance(group.id, term) {
                readings.push(self.add(at, group.pids.iter().map(|&pid| show((pid as i32).wrapping_add(distance)))));
            }
            for ids in group.channels.iter().filter(|_| sorts.is_channel(term)) {
                readings.push(self.add(at, ids.iter().copied().map(show)));
            }
        }
        readings
    }

    fn piece<'a>(&self, readings: &[usize], text: &'a [u8]) -> Piece<'a> {
        let read = |&at: &usize| {
            let Words { group, members, .. } = &self.words[at];
            Some(Piece::Word(at, (*group, *members.get(text.as_bstr())?)))
        };
        readings.iter().find_map(read).unwrap_or(Piece::Text(text))
    }

    /// A label of the machine, taken apart. Its events are `mark(pid)`, `channel!a,b`, `channel?a,b` and `global=a`.
    fn pieces<'a>(&self, label: &'a [u8]) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for (number, event) in events(label).enumerate() {
            pieces.extend((number > 0).then_some(Piece::Text(b" ; ")));
            if let Some(sign) = event.find_byteset(b"!?") {
                let gate = &self.gates[event[..sign].as_bstr()];
                pieces.extend([self.piece(&gate.name, &event[..sign]), Piece::Text(&event[sign..=sign])]);
                for (field, value) in event[sign + 1..].split_str(",").enumerate() {
                    pieces.extend((field > 0).then_some(Piece::Text(b",")));
                    pieces.push(self.piece(gate.fields.get(field).map_or(&[], Vec::as_slice), value));
                }
            } else if let (Some(open), [.., b')']) = (event.find_byte(b'('), event) {
                let pid = self.piece(&self.marks, &event[open + 1..event.len() - 1]);
                pieces.extend([Piece::Text(&event[..=open]), pid, Piece::Text(b")")]);
            } else {
                pieces.push(Piece::Text(event));
            }
        }
        if pieces.is_empty() { vec![Piece::Text(label)] } else { pieces }
    }

    fn member(&self, actor: Actor) -> Option<Who> {
        self.pids.iter().enumerate().find_map(|(at, pids)| Some((at, pids.binary_search(&(actor as usize)).ok()?)))
    }

    /// `label`, with each member replaced by its `image`.
    pub fn rename(&self, label: &Label, mut image: impl FnMut(Who) -> Member) -> Label {
        let mut text = BString::default();
        for piece in self.pieces(label.text()) {
            text.extend_from_slice(match piece {
                Piece::Text(plain) => plain,
                Piece::Word(at, who) => &self.words[at].words[image(who)],
            });
        }
        let Some(step) = label.scheduled() else { return Label::Text(text) };
        let [movers, enabled] = [&step.movers, &step.enabled].map(|actors| {
            let moved = |&actor| self.member(actor).map_or(actor, |who| self.pids[who.0][image(who)] as Actor);
            let mut actors = Vec::from_iter(actors.iter().map(moved));
            actors.sort_unstable();
            actors
        });
        Label::of_step(text, movers, enabled, step.is_ample)
    }

    /// The images of `label` under all permutations, each with the pids that it shows. Gives `None` if they are too many.
    pub fn orbit(&self, label: &Label) -> Option<Vec<(Vec<Actor>, Label)>> {
        let mut shown = indexmap::IndexSet::new();
        self.rename(label, |who| (shown.insert(who), who.1).1);
        let mut images = vec![Vec::<Who>::new()];
        for &(group, _) in &shown {
            let all = (0..self.pids[group].len()).map(|member| (group, member));
            if images.len() * all.len() > MAX_VARIANTS {
                return None;
            }
            let longer = |known: &Vec<Who>| {
                Vec::from_iter(all.clone().filter(|who| !known.contains(who)).map(|who| [&known[..], &[who]].concat()))
            };
            images = images.iter().flat_map(longer).collect();
        }
        let variant = |image: Vec<Who>| {
            let renamed = self.rename(label, |who| image[shown.get_index_of(&who).expect("it is shown")].1);
            (image.iter().map(|&(group, member)| self.pids[group][member] as Actor).collect(), renamed)
        };
        Some(images.into_iter().map(variant).collect())
    }
}
