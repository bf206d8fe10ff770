//! Labels, interned to small integers. Their text is bytes, and only the order within a multi-action is ignored.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use bstr::{BStr, BString};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::events::Spelling;

/// A label's place in its [`Labels`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Zeroable)]
pub struct LabelId(pub u32);

impl LabelId {
    /// The hidden action, in every table.
    pub const TAU: Self = Self(0);

    /// For indexing a table by label.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Whether it is the hidden action.
    #[inline]
    pub fn is_tau(self) -> bool {
        self == Self::TAU
    }
}

/// A process by its pid, or a leaf of a network by its index.
pub type Actor = u32;

/// What a step is labelled with. Only [`Self::Text`] comes from a user, so no text can pass for one of the others.
#[derive(Clone, Debug, Eq)]
pub enum Label {
    /// Events, or `tau`.
    Text(BString),
    /// The same, with who takes the step.
    Scheduled(Box<Scheduled>),
    /// The step is a loop that marks its state, and no step of the model.
    Marker(Marker),
    /// The step is one of a quotient by symmetry, and stands for steps with different labels.
    Orbit(Box<Orbit>),
}

/// The labels that permutations of actors make of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Orbit {
    /// One of them, which gives the orbit its text and its actors.
    pub first: Label,
    /// All of them. They come earlier in the same table.
    pub labels: Box<[LabelId]>,
}

/// A step as fairness sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scheduled {
    /// Its events, or `tau`.
    pub text: BString,
    /// Who takes part in it, in ascending order.
    pub movers: Box<[Actor]>,
    /// The movers that count as enabled because of it. The receiver of a Promela rendezvous does not.
    pub enabled: Box<[Actor]>,
    /// A partial-order reduction has left out other steps of its source.
    pub is_ample: bool,
}

/// A fact about a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    /// A step from it fails.
    Fault,
    /// Every process may rest in it.
    ValidEnd,
    /// The proposition at this place in the question's list holds in it.
    Proposition(u32),
    /// No fact: it stands for the label and the priority at this place in a network's ranking.
    Ranked(u32),
}

impl Label {
    /// Its events. A marker has the empty text.
    pub fn text(&self) -> &BStr {
        match self {
            Self::Text(text) => text.as_ref(),
            Self::Scheduled(step) => step.text.as_ref(),
            Self::Marker(_) => BStr::new(""),
            Self::Orbit(orbit) => orbit.first.text(),
        }
    }

    /// Who takes the step, if the label says.
    pub fn scheduled(&self) -> Option<&Scheduled> {
        match self {
            Self::Scheduled(step) => Some(step),
            Self::Orbit(orbit) => orbit.first.scheduled(),
            Self::Text(_) | Self::Marker(_) => None,
        }
    }

    /// The label of a step that the same actors take, with the events `text`.
    pub(crate) fn with_text(&self, text: BString) -> Self {
        match self.scheduled() {
            Some(step) => Self::Scheduled(Box::new(Scheduled { text, ..step.clone() })),
            None => Self::Text(text),
        }
    }

    /// The fact that it stands for, if it is no step of the model.
    pub fn marker(&self) -> Option<Marker> {
        if let Self::Marker(marker) = self { Some(*marker) } else { None }
    }

    /// The label of a step with the events `text`. If fairness can learn nothing from it, that is plain text.
    pub(crate) fn of_step(text: BString, movers: Vec<Actor>, enabled: Vec<Actor>, is_ample: bool) -> Self {
        if movers.is_empty() && !is_ample {
            return Self::Text(text);
        }
        Self::Scheduled(Box::new(Scheduled { text, movers: movers.into(), enabled: enabled.into(), is_ample }))
    }
}

impl PartialEq for Label {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(own), Self::Text(other)) => Spelling(own) == Spelling(other),
            (Self::Scheduled(own), Self::Scheduled(other)) => own == other,
            (Self::Marker(own), Self::Marker(other)) => own == other,
            (Self::Orbit(own), Self::Orbit(other)) => own == other,
            _ => false,
        }
    }
}

/// A text hashes as its [`Spelling`] does, so it can be looked up without a copy.
impl Hash for Label {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => Spelling(text).hash(state),
            Self::Scheduled(step) => step.hash(state),
            Self::Marker(marker) => marker.hash(state),
            Self::Orbit(orbit) => orbit.hash(state),
        }
    }
}

impl indexmap::Equivalent<Label> for Spelling<&[u8]> {
    fn equivalent(&self, label: &Label) -> bool {
        matches!(label, Label::Text(text) if *self == Spelling(&text[..]))
    }
}

/// Labels by id. The first is always `tau`. Clones share the table until one of them gains a label.
#[derive(Clone, Debug)]
pub struct Labels(Arc<IndexSet<Label, FxBuildHasher>>);

impl Default for Labels {
    fn default() -> Self {
        Self(Arc::new(std::iter::once(Label::Text("tau".into())).collect()))
    }
}

impl Labels {
    /// The id of the label with this text, which is added if it is new.
    pub fn intern(&mut self, text: impl AsRef<[u8]>) -> LabelId {
        self.find(&text).unwrap_or_else(|| self.add(Label::Text(text.as_ref().into())))
    }

    /// As [`Self::intern`], for a label of any kind.
    pub fn add(&mut self, label: Label) -> LabelId {
        self.position(&label).unwrap_or_else(|| LabelId(Arc::make_mut(&mut self.0).insert_full(label).0 as u32))
    }

    /// The id of the label with this text.
    pub fn find(&self, text: impl AsRef<[u8]>) -> Option<LabelId> {
        self.0.get_index_of(&Spelling(text.as_ref())).map(|index| LabelId(index as u32))
    }

    /// As [`Self::find`], for a label of any kind.
    pub fn position(&self, label: &Label) -> Option<LabelId> {
        self.0.get_index_of(label).map(|index| LabelId(index as u32))
    }

    /// The label behind an id of this table.
    pub fn get(&self, label: LabelId) -> &Label {
        &self.0[label.index()]
    }

    /// The [`Label::text`] behind an id of this table.
    pub fn text(&self, label: LabelId) -> &BStr {
        self.get(label).text()
    }

    /// The number of labels, `tau` included.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Every id, with its text.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (LabelId, &BStr)> {
        self.entries().map(|(id, label)| (id, label.text()))
    }

    /// Every id, with its label.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (LabelId, &Label)> {
        self.0.iter().enumerate().map(|(index, label)| (LabelId(index as u32), label))
    }
}

/// The labels of an implicit system, to which threads add while they explore it.
#[derive(Debug, Default)]
pub struct LabelTable(RwLock<Labels>);

impl LabelTable {
    /// The id of `text`, which is added if it is new.
    pub fn intern(&self, text: impl AsRef<[u8]>) -> LabelId {
        self.0.write().unwrap_or_else(PoisonError::into_inner).intern(text)
    }

    /// As [`Labels::add`].
    pub fn add(&self, label: Label) -> LabelId {
        self.0.write().unwrap_or_else(PoisonError::into_inner).add(label)
    }

    /// The text of a label of this table.
    pub fn text(&self, label: LabelId) -> BString {
        self.read().text(label).to_owned()
    }

    /// The labels known so far. Drop the guard before asking the system for successors.
    pub fn read(&self) -> RwLockReadGuard<'_, Labels> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Labels> for LabelTable {
    fn from(labels: Labels) -> Self {
        Self(RwLock::new(labels))
    }
}

/// A label as text. A byte that is no UTF-8 is spelled as in `\xe9`, so labels that differ there look different.
pub fn spelled(label: impl AsRef<[u8]>) -> String {
    label.as_ref().utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}
