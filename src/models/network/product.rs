//! The product of leaves under flat vectors, as an implicit system.
//!
//! The *driver* of a vector is the participant that is enabled most rarely, and the others are its *partners*.
//! A state's successors come from the drivers' edges, and only then are the partners looked up. So the work
//! follows what is nearly enabled and not the number of vectors.

mod parts;

use std::ops::Range;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::vectors::Groups;
use super::{ComponentAction, Vectors};
use crate::core::lts::{
    Batch, Edge, Halt, Label, LabelId, LabelTable, Labels, Lts, PartStepper, State, StateId, Stepper, System,
};
use parts::ByDrivers;

/// In a table of targets: the state has no edge with the label.
const NONE: u32 = u32::MAX;
/// In a table of targets: it has more than one.
const SEVERAL: u32 = u32::MAX - 1;
/// A leaf gets tables of targets if they take at most this many cells, and four for each transition.
const FREE_CELLS: usize = 1 << 14;
/// The most words that the successors of one state by one vector may take.
const MAX_FAN_OUT_WORDS: usize = 1 << 27;

/// Why a successor exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The vector with this number fired.
    Vector(u32),
    /// This leaf took a `tau` edge of its own.
    Tau(u32),
}

/// The bits of a product state that hold one leaf's state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Field {
    word: u32,
    shift: u32,
    mask: u64,
}

impl Field {
    #[inline]
    fn get(self, state: &[u64]) -> StateId {
        (state[self.word as usize] >> self.shift & self.mask) as StateId
    }

    #[inline]
    fn set(self, state: &mut [u64], local: StateId) {
        let word = &mut state[self.word as usize];
        *word = *word & !(self.mask << self.shift) | u64::from(local) << self.shift;
    }
}

/// A leaf that drives some rule.
struct Driver {
    field: Field,
    /// Where its states start in [`Product::moves`].
    first_state: u32,
    /// Where its labels start and end in [`Product::rules`].
    first_label: u32,
    end_label: u32,
}

struct Rule {
    result: LabelId,
    cause: Cause,
    partners: Range<u32>,
}

/// A participant of a vector other than its driver.
struct Partner {
    field: Field,
    part: ComponentAction,
    /// Where its label's column starts in [`Product::targets`], or [`NONE`] if its edges are searched.
    column: u32,
}

pub struct Product {
    leaves: Vec<Arc<Lts>>,
    labels: Arc<LabelTable>,
    fields: Vec<Field>,
    width: usize,
    drivers: Vec<Driver>,
    /// The driving edges of each local state. Copies of an automaton that drive the same labels share them.
    moves: Groups<Edge>,
    /// What each label of each leaf drives.
    rules: Groups<Rule>,
    partners: Vec<Partner>,
    /// For a label and a local state: its one target, [`NONE`] or [`SEVERAL`].
    targets: Vec<u32>,
    /// The vectors without participants.
    idle_rules: Vec<Rule>,
}

impl Product {
    /// The parts of `vectors` index `leaves`, and their results are ids in `labels`, which many
    /// products may share. Takes time linear in the vectors and the distinct leaves.
    pub fn new(leaves: Vec<Arc<Lts>>, vectors: &Vectors, labels: impl Into<Arc<LabelTable>>) -> Self {
        let (fields, width) = pack(&leaves);
        let mut index = Index::new(&leaves);
        let mut driven: Vec<_> = leaves.iter().map(|lts| FixedBitSet::with_capacity(lts.labels().count())).collect();
        let mut label_count = 0;
        let first_labels: Vec<u32> = (driven.iter().map(|labels| labels.len() as u32))
            .map(|count| {
                label_count += count;
                label_count - count
            })
            .collect();
        let (mut rules, mut idle_rules, mut partners) = (Vec::new(), Vec::new(), Vec::new());
        let mut drive = |part: ComponentAction, rule: Rule| {
            driven[part.component as usize].insert(part.label.index());
            rules.push((first_labels[part.component as usize] + part.label.0, rule));
        };
        for leaf in 0..leaves.len() as u32 {
            let part = ComponentAction { component: leaf, label: LabelId::TAU };
            if index.frequency(part) > 0.0 {
                drive(part, Rule { result: LabelId::TAU, cause: Cause::Tau(leaf), partners: 0..0 });
            }
        }
        let mut parts = Vec::new();
        for (number, vector) in (0..).zip(vectors.iter()) {
            vector.parts.clone_into(&mut parts);
            parts.sort_by(|&a, &b| index.frequency(a).total_cmp(&index.frequency(b)));
            let start = partners.len() as u32;
            partners.extend(parts.iter().skip(1).map(|&part| Partner {
                field: fields[part.component as usize],
                part,
                column: index.column(part),
            }));
            let rule =
                Rule { result: vector.result, cause: Cause::Vector(number), partners: start..partners.len() as u32 };
            match parts.first() {
                Some(&part) => drive(part, rule),
                None => idle_rules.push(rule),
            }
        }
        let (mut drivers, mut moves, mut state_count) = (Vec::new(), Vec::new(), 0);
        let mut shared = FxHashMap::default();
        for (leaf, driven) in driven.iter().enumerate().filter(|(_, driven)| !driven.is_clear()) {
            let lts = &leaves[leaf];
            let first_state = *shared.entry((Arc::as_ptr(lts), driven)).or_insert_with(|| {
                let first = state_count;
                state_count += lts.state_count() as u32;
                for state in lts.states() {
                    let edges = lts.edges(state).iter().filter(|edge| driven.contains(edge.label.index()));
                    moves.extend(edges.map(|&edge| (first + state, edge)));
                }
                first
            });
            let (first_label, end_label) = (first_labels[leaf], first_labels[leaf] + driven.len() as u32);
            drivers.push(Driver { field: fields[leaf], first_state, first_label, end_label });
        }
        let (moves, rules) = (Groups::new(state_count as usize, moves), Groups::new(label_count as usize, rules));
        let targets = index.targets;
        Self { leaves, labels: labels.into(), fields, width, drivers, moves, rules, partners, targets, idle_rules }
    }

    /// The same steps in the same order, each with the label that `label_of` gives its cause in `labels`.
    #[must_use]
    pub fn relabelled(mut self, mut labels: Labels, label_of: impl Fn(Cause) -> Label) -> Self {
        let rules = self.rules.items_mut().iter_mut().chain(&mut self.idle_rules);
        rules.for_each(|rule| rule.result = labels.add(label_of(rule.cause)));
        Self { labels: Arc::new(labels.into()), ..self }
    }

    pub fn leaves(&self) -> &[Arc<Lts>] {
        &self.leaves
    }

    /// The state of one leaf in a state of the product.
    #[inline]
    pub fn local(&self, state: &[u64], leaf: usize) -> StateId {
        self.fields[leaf].get(state)
    }

    #[inline]
    pub fn set_local(&self, state: &mut [u64], leaf: usize, local: StateId) {
        self.fields[leaf].set(state, local);
    }

    pub fn locals<'a>(&'a self, state: &'a [u64]) -> impl ExactSizeIterator<Item = StateId> + 'a {
        self.fields.iter().map(|field| field.get(state))
    }

    /// The state of the product that has these states of the leaves, in order.
    pub fn state(&self, locals: impl IntoIterator<Item = StateId>) -> State {
        let mut state = vec![0; self.width];
        self.fields.iter().zip(locals).for_each(|(field, local)| field.set(&mut state, local));
        state.into()
    }

    /// The successors of `state` in the stepper's order, and the cause of each.
    pub fn explained_successors(&self, state: &[u64]) -> Result<(Batch, Vec<Cause>), Halt> {
        let (mut batch, mut causes) = (Batch::new(self.width), Vec::new());
        self.expand(state, &mut batch, |cause, successors| causes.resize(successors, cause))?;
        Ok((batch, causes))
    }

    /// The cause of the first step from `source` with this label and target.
    pub fn cause(&self, source: &[u64], label: LabelId, target: &[u64]) -> Option<Cause> {
        let (successors, causes) = self.explained_successors(source).ok()?;
        Some(causes[successors.iter().position(|step| step == (label, target))?])
    }

    /// Appends the successors, and after each rule that fires tells `fired` the length of `out`.
    #[inline]
    pub(super) fn expand(
        &self,
        state: &[u64],
        out: &mut Batch,
        mut fired: impl FnMut(Cause, usize),
    ) -> Result<(), Halt> {
        let state = &state[..self.width];
        for driver in &self.drivers {
            self.drive(driver, state, out, &mut fired)?;
        }
        for rule in &self.idle_rules {
            out.push(rule.result, state);
            fired(rule.cause, out.len());
        }
        Ok(())
    }

    #[inline(always)]
    fn drive(
        &self,
        driver: &Driver,
        state: &[u64],
        out: &mut Batch,
        mut fired: impl FnMut(Cause, usize),
    ) -> Result<(), Halt> {
        for edge in self.moves.get((driver.first_state + driver.field.get(state)) as usize) {
            for rule in self.rules.get((driver.first_label + edge.label.0) as usize) {
                let partners = self.partners_in(rule);
                if partners.iter().any(|partner| self.target(partner, state) == NONE) {
                    continue;
                }
                let next = out.push(rule.result, state);
                driver.field.set(next, edge.target);
                let mut branches = false;
                for partner in partners {
                    match self.target(partner, state) {
                        SEVERAL => branches = true,
                        target => partner.field.set(next, target),
                    }
                }
                if branches {
                    self.branch(partners, state, out)?;
                }
                fired(rule.cause, out.len());
            }
        }
        Ok(())
    }

    #[inline]
    fn partners_in(&self, rule: &Rule) -> &[Partner] {
        &self.partners[rule.partners.start as usize..rule.partners.end as usize]
    }

    #[inline]
    fn target(&self, partner: &Partner, state: &[u64]) -> u32 {
        if partner.column == NONE {
            sole_target(self.edges(partner, state))
        } else {
            self.targets[(partner.column + partner.field.get(state)) as usize]
        }
    }

    fn edges(&self, partner: &Partner, state: &[u64]) -> &[Edge] {
        labelled(self.leaves[partner.part.component as usize].edges(partner.field.get(state)), partner.part.label)
    }

    /// Multiplies the last successor by the choices of each partner that has several.
    fn branch(&self, partners: &[Partner], state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let first = out.len() - 1;
        for partner in partners.iter().filter(|partner| self.target(partner, state) == SEVERAL) {
            let (edges, so_far) = (self.edges(partner, state), first..out.len());
            if so_far.len().saturating_mul(edges.len() * self.width) > MAX_FAN_OUT_WORDS {
                return Err(Halt::Capacity(crate::Capacity::Successors));
            }
            for row in so_far {
                partner.field.set(out.state_mut(row), edges[0].target);
                for edge in &edges[1..] {
                    let copy = out.len();
                    out.push(LabelId::TAU, &[]);
                    out.copy_row(row, copy);
                    partner.field.set(out.state_mut(copy), edge.target);
                }
            }
        }
        Ok(())
    }
}

impl System for Product {
    fn width(&self) -> usize {
        self.width
    }

    fn initial(&self) -> State {
        self.state(self.leaves.iter().map(|lts| lts.initial()))
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(self)
    }

    fn part_stepper(&self) -> Option<Box<dyn PartStepper + '_>> {
        self.idle_rules.is_empty().then(|| Box::new(ByDrivers::new(self)) as _)
    }

    fn labels(&self) -> &LabelTable {
        &self.labels
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl Stepper for &Product {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        self.expand(state, out, |_, _| ())
    }
}

/// Gives each leaf the bits that it needs, within one word. Also returns the number of words.
fn pack(leaves: &[Arc<Lts>]) -> (Vec<Field>, usize) {
    let (mut word, mut used) = (0, 0);
    let fields = leaves.iter().map(|lts| {
        let bits = lts.state_count().next_power_of_two().ilog2();
        if used + bits > u64::BITS {
            (word, used) = (word + 1, 0);
        }
        used += bits;
        Field { word, shift: (used - bits) % u64::BITS, mask: (1 << bits) - 1 }
    });
    (fields.collect(), word as usize + 1)
}

fn labelled(edges: &[Edge], label: LabelId) -> &[Edge] {
    let rest = &edges[edges.partition_point(|edge| edge.label < label)..];
    &rest[..rest.iter().take_while(|edge| edge.label == label).count()]
}

fn sole_target(edges: &[Edge]) -> u32 {
    match edges {
        [] => NONE,
        [edge] => edge.target,
        _ => SEVERAL,
    }
}

/// What is known of one label of one automaton.
#[derive(Clone, Copy)]
struct Usage {
    /// Its edges for each state, on average.
    frequency: f32,
    column: u32,
}

/// Facts about the leaves, found once for each distinct automaton.
struct Index<'a> {
    leaves: &'a [Arc<Lts>],
    /// Where each leaf's labels start in `usages`.
    starts: Vec<usize>,
    usages: Vec<Usage>,
    targets: Vec<u32>,
}

impl<'a> Index<'a> {
    fn new(leaves: &'a [Arc<Lts>]) -> Self {
        let (mut known, mut usages) = (FxHashMap::default(), Vec::new());
        let starts = leaves.iter().map(|lts| {
            *known.entry(Arc::as_ptr(lts)).or_insert_with(|| {
                let mut counts = vec![0u32; lts.labels().count()];
                lts.states().flat_map(|state| lts.edges(state)).for_each(|edge| counts[edge.label.index()] += 1);
                let usage = |&count| Usage { frequency: count as f32 / lts.state_count() as f32, column: NONE };
                usages.extend(counts.iter().map(usage));
                usages.len() - counts.len()
            })
        });
        Self { leaves, starts: starts.collect(), usages, targets: Vec::new() }
    }

    fn frequency(&self, part: ComponentAction) -> f32 {
        self.usages[self.starts[part.component as usize] + part.label.index()].frequency
    }

    fn column(&mut self, part: ComponentAction) -> u32 {
        let lts = &self.leaves[part.component as usize];
        let usage = &mut self.usages[self.starts[part.component as usize] + part.label.index()];
        let is_dense = lts.state_count() * lts.labels().count() <= FREE_CELLS + 4 * lts.transition_count();
        if usage.column == NONE && is_dense && self.targets.len() + lts.state_count() < SEVERAL as usize {
            usage.column = self.targets.len() as u32;
            self.targets.extend(lts.states().map(|state| sole_target(labelled(lts.edges(state), part.label))));
        }
        usage.column
    }
}
