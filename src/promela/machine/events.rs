//! The events of a step, and its label. Text is made once for each distinct label.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::{Machine, Move, OpenChannel};
use crate::lts::LabelId;
use crate::promela::ir::*;

pub const NO_EVENTS: u32 = 0;
/// Past so many nodes the tree is dropped, and grown again.
const MAX_NODES: usize = 1 << 20;
const RECENT_BITS: u32 = 12;

/// An event is a head, followed by its values.
#[derive(Clone, Copy, Debug)]
enum Item {
    Mark {
        mark: Mark,
        pid: usize,
    },
    /// A channel is an index into those of its proctype, or of the globals.
    Message {
        sent: bool,
        owner: Option<(usize, ProctypeId)>,
        channel: usize,
    },
    Change {
        offset: u32,
    },
    Value(i32),
}

/// Sequences of events as a tree, so that a sequence is one number and an event one look-up.
pub struct Events {
    children: FxHashMap<(u32, u64), u32>,
    /// Some of `children`, each in the one place that its hash gives.
    recent: Vec<(u64, u32, u32)>,
    /// Each node's parent and last item.
    nodes: Vec<(u32, Item)>,
    labels: Vec<Option<LabelId>>,
}

impl Default for Events {
    fn default() -> Self {
        Self {
            children: FxHashMap::default(),
            recent: Vec::new(),
            nodes: vec![(0, Item::Value(0))],
            labels: vec![Some(LabelId::TAU)],
        }
    }
}

impl Item {
    #[inline(always)]
    fn key(self) -> u64 {
        match self {
            Self::Mark { mark, pid } => (u64::from(mark) << 16 | pid as u64) << 2,
            Self::Message { sent, owner, channel } => {
                let owner = owner.map_or(0, |(pid, proctype)| (proctype << 16 | (pid + 1)) as u64);
                ((owner << 16 | channel as u64) << 1 | u64::from(sent)) << 2 | 1
            }
            Self::Change { offset } => u64::from(offset) << 2 | 2,
            Self::Value(value) => u64::from(value as u32) << 2 | 3,
        }
    }
}

impl Events {
    #[inline(always)]
    fn child(&mut self, parent: u32, item: Item) -> u32 {
        let key = item.key();
        let place =
            ((key ^ u64::from(parent) << 40).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize;
        match self.recent.get(place) {
            Some(&(known_key, known_parent, child)) if known_key == key && known_parent == parent => child,
            _ => self.look_up(parent, item, place),
        }
    }

    #[cold]
    fn look_up(&mut self, parent: u32, item: Item, place: usize) -> u32 {
        let node = *self.children.entry((parent, item.key())).or_insert_with(|| {
            self.nodes.push((parent, item));
            self.labels.push(None);
            self.nodes.len() as u32 - 1
        });
        self.recent.resize(1 << RECENT_BITS, (0, u32::MAX, 0));
        self.recent[place] = (item.key(), parent, node);
        node
    }

    /// Call it only between steps.
    #[inline]
    pub fn bound_memory(&mut self) {
        if self.nodes.len() > MAX_NODES {
            *self = Self::default();
        }
    }

    fn text(&self, program: &Program, node: u32) -> String {
        let ancestors = std::iter::successors(Some(node), |&node| Some(self.nodes[node as usize].0));
        let mut items: Vec<_> =
            ancestors.take_while(|&node| node != NO_EVENTS).map(|node| self.nodes[node as usize].1).collect();
        let mut events = Vec::new();
        while let Some(head) = items.pop() {
            let mut value = |meaning| match items.pop() {
                Some(Item::Value(value)) => program.show(meaning, value),
                _ => unreachable!("values follow their head"),
            };
            events.push(match head {
                Item::Mark { mark, pid } => format!("{}({pid})", program.marks[mark as usize]),
                Item::Message { sent, owner, channel } => {
                    let (name, channel) = program.channel_named(owner, channel);
                    let values: Vec<_> = channel.fields.iter().map(|field| value(field.meaning)).collect();
                    format!("{name}{}{}", if sent { '!' } else { '?' }, values.join(","))
                }
                Item::Change { offset } => {
                    let variable = program.globals.variables.iter().rfind(|variable| variable.offset <= offset);
                    let cells = variable.map(|variable| variable.cells(&program.records)).unwrap_or_default();
                    let cell = cells.into_iter().find(|cell| cell.offset == offset).expect("a cell was written");
                    format!("{}={}", cell.name, value(cell.meaning))
                }
                Item::Value(_) => unreachable!("values follow their head"),
            });
        }
        events.join(" ; ")
    }
}

impl Machine<'_> {
    #[inline(always)]
    fn note(&mut self, item: Item) {
        if !self.mode.unlabelled {
            self.node = self.events.child(self.node, item);
        }
    }

    #[inline(always)]
    pub(super) fn note_mark(&mut self, mark: Mark, pid: usize) {
        self.note(Item::Mark { mark, pid });
    }

    pub(super) fn note_change(&mut self, offset: u32, value: i32) {
        self.note(Item::Change { offset });
        self.note(Item::Value(value));
    }

    /// The message is in the registers.
    #[inline(always)]
    pub(super) fn note_message(&mut self, open: OpenChannel<'_>, sent: bool) {
        self.note(Item::Message { sent, owner: open.owner, channel: open.index });
        for field in 0..open.channel.fields.len() {
            self.note(Item::Value(self.registers.message[field]));
        }
    }

    /// The label of the events so far.
    #[inline(always)]
    pub(super) fn label(&mut self) -> LabelId {
        self.events.labels[self.node as usize].unwrap_or_else(|| self.name_label())
    }

    #[cold]
    fn name_label(&mut self) -> LabelId {
        let label = self.model.labels.intern(self.events.text(self.program, self.node));
        *self.events.labels[self.node as usize].insert(label)
    }

    /// The label of a step whose only events are the list of marks `marks`.
    #[inline(always)]
    pub(super) fn plain_label(&mut self, marks: u32, pid: usize) -> LabelId {
        let index = marks as usize * self.listens.len() + pid;
        match self.plain_labels.get(index) {
            Some(&Some(label)) => label,
            _ => self.learn_plain_label(marks, pid, index),
        }
    }

    #[cold]
    fn learn_plain_label(&mut self, marks: u32, pid: usize, index: usize) -> LabelId {
        self.node = NO_EVENTS;
        self.code.mark_lists[marks as usize].iter().for_each(|&mark| self.note_mark(mark, pid));
        self.plain_labels.resize(self.plain_labels.len().max(index + 1), None);
        let label = self.label();
        *self.plain_labels[index].insert(label)
    }

    /// Carries out the `printf` of an edge, or of the statement `inner` after it in a `d_step`.
    pub(super) fn print(&mut self, part: Move, inner: u32) {
        let action = match &self.program.edges[part.edge()].action {
            Action::DStep(step) => {
                step.locations.iter().flatten().find(|edge| edge.statement == inner).map(|edge| &edge.action)
            }
            action => Some(action),
        };
        let (Some(Action::Print(print)), Some(trails)) = (action, &mut self.trails) else { return };
        let mut values = print.values.iter().map(|&(_, meaning)| meaning).zip(self.registers.message);
        let mut rest = &print.format[..];
        while let Some((plain, directive)) = rest.split_once('%') {
            trails.output += plain;
            let digits = directive.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '-');
            let width = &directive[..directive.len() - digits.len()];
            let mut letters = digits.chars();
            let letter = letters.next().unwrap_or('%');
            rest = letters.as_str();
            let text = match (letter, "diuxoce".contains(letter).then(|| values.next()).flatten()) {
                (_, None) if letter == '%' => "%".to_owned(),
                (_, None) => format!("%{width}{letter}"),
                ('u', Some((_, value))) => (value as u32).to_string(),
                ('x', Some((_, value))) => format!("{value:x}"),
                ('o', Some((_, value))) => format!("{value:o}"),
                ('c', Some((_, value))) => char::from(value as u8).to_string(),
                ('e', Some((meaning @ Meaning::Mtype(_), value))) => self.program.show(meaning, value),
                ('e', Some((_, value))) => self.program.show(Meaning::Mtype(0), value),
                (_, Some((_, value))) => value.to_string(),
            };
            let columns = width.trim_start_matches('-').parse::<u8>().map_or(0, usize::from);
            let written = match width.chars().next() {
                Some('-') => write!(trails.output, "{text:<columns$}"),
                Some('0') => write!(trails.output, "{text:0>columns$}"),
                _ => write!(trails.output, "{text:>columns$}"),
            };
            written.expect("a string takes any text");
        }
        trails.output += rest;
    }
}
