//! A network in which a group of components can be replaced by one, at a cost that depends on that group alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::piece::Piece;
use super::shape::{Built, Shape};
use super::view::{Congruence, View};
use crate::core::lts::LabelId;
use crate::models::network::{ComponentAction, Flat, Vectors};
use crate::{Limits, Stop};

/// A vector with more parts than this says nothing about who is near whom.
const MAX_NARROW_PARTS: usize = 6;

pub type ComponentId = u32;
pub type RuleId = u32;

/// A leaf, or a group that has been composed. It keeps its id once it has joined a larger group.
#[derive(Debug)]
pub struct Component {
    pub piece: Piece,
    pub is_live: bool,
    /// The rules that it takes part in, and some that have been dropped since.
    ports: Vec<RuleId>,
    /// What it was made of, in the order of the shape's members. A leaf has none.
    pub members: Vec<ComponentId>,
    pub built: Option<Arc<Built>>,
}

/// A synchronisation vector.
#[derive(Debug)]
pub struct Rule {
    pub result: LabelId,
    pub parts: BTreeMap<ComponentId, LabelId>,
    /// Whether it began with so many parts that it ties none of them together.
    pub is_broad: bool,
}

/// How a group would look as one component.
pub struct Projection {
    pub members: Vec<ComponentId>,
    pub shape: Arc<Shape>,
    /// The rules that would remain, each with the label by which the group would take part.
    pub exits: Vec<(RuleId, LabelId)>,
    /// The rules that would be hidden inside the group, or become the same as one of the exits.
    absorbed: Vec<RuleId>,
}

/// What a rule is to those outside a group. Rules that are the same there become one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outside {
    Narrow(LabelId, Vec<ComponentAction>),
    /// It has too many parts to compare.
    Broad(RuleId),
}

#[derive(Debug)]
pub struct Pool {
    /// The leaves come first, and a group comes after its members.
    pub components: Vec<Component>,
    rules: Vec<Option<Rule>>,
    pub live_count: usize,
    pub congruence: Congruence,
    strong: FixedBitSet,
}

impl Pool {
    pub fn new(pieces: impl IntoIterator<Item = Piece>, congruence: Congruence) -> Self {
        let leaf = |piece| Component { piece, is_live: true, ports: Vec::new(), members: Vec::new(), built: None };
        let components = Vec::from_iter(pieces.into_iter().map(leaf));
        Self { live_count: components.len(), components, rules: Vec::new(), congruence, strong: FixedBitSet::new() }
    }

    /// `flat` as `view` sees it. The vectors with the result `broad` tie nothing together.
    pub fn of_network(flat: &Flat, view: &View, broad: Option<LabelId>, limits: &Limits) -> Result<Self, Stop> {
        let mut forms = FxHashMap::default();
        for lts in flat.leaves.iter().map(|leaf| &leaf.automaton.lts) {
            forms.entry(Arc::as_ptr(lts)).or_insert_with(|| Piece::canonical(lts));
        }
        let forms = Vec::from_iter(flat.leaves.iter().map(|leaf| &forms[&Arc::as_ptr(&leaf.automaton.lts)]));
        let pieces = forms.iter().map(|form| form.0.clone());
        let mut pool = Self { strong: view.strong.clone(), ..Self::new(pieces, view.congruence) };
        let mut ticker = limits.ticker();
        for vector in flat.vectors.iter() {
            ticker.tick(vector.parts.len())?;
            let part = |part: &ComponentAction| (part.component, forms[part.component as usize].1[part.label.index()]);
            let is_broad = vector.parts.len() > MAX_NARROW_PARTS || Some(vector.result) == broad;
            let parts = vector.parts.iter().map(part).collect();
            pool.add_rule(Rule { result: view.class_of(vector.result), parts, is_broad });
        }
        Ok(pool)
    }

    pub fn add_rule(&mut self, rule: Rule) {
        rule.parts.keys().for_each(|&part| self.components[part as usize].ports.push(self.rules.len() as RuleId));
        self.rules.push(Some(rule));
    }

    pub fn component(&self, id: ComponentId) -> &Component {
        &self.components[id as usize]
    }

    pub fn rule(&self, id: RuleId) -> &Rule {
        self.rules[id as usize].as_ref().expect("the rule has not been dropped")
    }

    pub fn live(&self) -> impl Iterator<Item = ComponentId> + '_ {
        (0..).zip(&self.components).filter(|(_, component)| component.is_live).map(|(id, _)| id)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().flatten()
    }

    pub fn rules_of(&self, id: ComponentId) -> impl Iterator<Item = (RuleId, &Rule)> {
        self.component(id).ports.iter().filter_map(|&rule| Some((rule, self.rules[rule as usize].as_ref()?)))
    }

    /// At least the number of its rules.
    pub fn degree(&self, id: ComponentId) -> usize {
        self.component(id).ports.len()
    }

    /// The live components, and the vectors over their places in that list.
    pub fn remainder(&self) -> (Vec<ComponentId>, Vectors) {
        let (live, mut vectors) = (Vec::from_iter(self.live()), Vectors::default());
        let place = |id| live.binary_search(id).expect("a rule's parts are live") as u32;
        for rule in self.rules() {
            vectors.push(
                rule.result,
                rule.parts.iter().map(|(id, &label)| ComponentAction { component: place(id), label }),
            );
        }
        (live, vectors)
    }

    /// The group gets one label for each set of moves that the outside cannot tell apart. Labels and vectors are
    /// numbered by those moves alone, so groups that differ only in their place have equal shapes.
    pub fn project(&self, group: &[ComponentId]) -> Projection {
        debug_assert!(group.is_sorted());
        let mut members = group.to_vec();
        members.sort_by_key(|&id| (self.component(id).piece.rank(), id));
        let mut touches = Vec::new();
        for (component, id) in (0..).zip(&members) {
            touches.extend(
                self.rules_of(*id).map(|(rule, own)| (rule, ComponentAction { component, label: own.parts[id] })),
            );
        }
        // The rules of a member come in long runs, which the stable sort merges.
        touches.sort();
        let parts = Vec::from_iter(touches.iter().map(|touch| touch.1));

        let (mut hidden, mut open, mut absorbed, mut rest) = (Vec::new(), Vec::new(), Vec::new(), &parts[..]);
        for touch in touches.chunk_by(|a, b| a.0 == b.0) {
            let (id, rule) = (touch[0].0, self.rule(touch[0].0));
            let inside = rest.split_off(..touch.len()).expect("each touch has its part");
            let others = rule.parts.iter().filter(|(id, _)| group.binary_search(id).is_err());
            match rule.parts.len() - inside.len() {
                0 if rule.result.is_tau() => {
                    hidden.push(inside);
                    absorbed.push(id);
                }
                ..=MAX_NARROW_PARTS => {
                    let others = others.map(|(&component, &label)| ComponentAction { component, label });
                    open.push((Outside::Narrow(rule.result, others.collect()), inside, id));
                }
                _ => open.push((Outside::Broad(id), inside, id)),
            }
        }
        hidden.sort_unstable();
        hidden.dedup();
        open.sort();
        let mut ways = Vec::new();
        for same in open.chunk_by(|a, b| a.0 == b.0) {
            let mut moves = Vec::from_iter(same.iter().map(|entry| entry.1));
            moves.dedup();
            ways.push((moves, same[0].2));
            absorbed.extend(same[1..].iter().map(|entry| entry.2));
        }
        ways.sort();

        let (mut vectors, mut strong, mut exits) = (Vectors::default(), vec![false], Vec::new());
        hidden.into_iter().for_each(|parts| _ = vectors.push(LabelId::TAU, parts.iter().copied()));
        for same in ways.chunk_by(|a, b| a.0 == b.0) {
            let label = LabelId(strong.len() as u32);
            same[0].0.iter().for_each(|parts| _ = vectors.push(label, parts.iter().copied()));
            strong.push(same.iter().any(|way| self.strong.contains(self.rule(way.1).result.index())));
            exits.extend(same.iter().map(|way| (way.1, label)));
        }
        let pieces = members.iter().map(|&id| self.component(id).piece.clone()).collect();
        let shape = Shape { members: pieces, vectors, strong, congruence: self.congruence, interface: None };
        Projection { members, shape: Arc::new(shape), exits, absorbed }
    }

    /// Puts `built` in the place of a group. The pool must not have changed since the projection.
    pub fn replace(&mut self, projection: Projection, built: Arc<Built>) -> ComponentId {
        let Projection { members, exits, absorbed, .. } = projection;
        let (id, mut ports) = (self.components.len() as ComponentId, Vec::new());
        for member in &members {
            let component = &mut self.components[*member as usize];
            component.is_live = false;
            for rule in std::mem::take(&mut component.ports) {
                self.rules[rule as usize].iter_mut().for_each(|rule| _ = rule.parts.remove(member));
            }
        }
        absorbed.into_iter().for_each(|rule| self.rules[rule as usize] = None);
        for (number, label) in exits {
            let slot = &mut self.rules[number as usize];
            *slot = slot.take().filter(|_| built.piece.has(label));
            if let Some(rule) = slot {
                rule.parts.insert(id, label);
                ports.push(number);
            }
        }
        self.live_count = self.live_count + 1 - members.len();
        self.components.push(Component {
            piece: built.piece.clone(),
            is_live: true,
            ports,
            members,
            built: Some(built),
        });
        id
    }
}
