//! Finds the interchangeable leaves of a network. Who they are, and where their ids show, is guessed. That each
//! permutation then maps vectors to vectors and edges to edges is checked, for two that generate the rest.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::super::fc2::IdPlaces;
use super::super::fc2::value::Value;
use super::super::{ComponentAction, Flat};
use super::LazyLeaves;
use super::family::{Family, Holder, Member, indices, number, numbers};
use crate::core::lts::LabelId;
use crate::models::symmetry::is_worthwhile;

/// Of a leaf's state variables that may hold ids, each subset of so many is tried.
const MAX_GUESSED_VARIABLES: usize = 4;

/// The copies of one automaton, and those that are interchangeable or else why none are.
pub type Candidate = (Vec<u32>, Result<Family, String>);

/// The leaves of each automaton that has several.
pub fn copies(flat: &Flat, lazy: &LazyLeaves) -> Vec<Vec<u32>> {
    let mut copies = IndexMap::<_, Vec<u32>, FxBuildHasher>::default();
    for (number, leaf) in
        (0..).zip(&flat.leaves).filter(|(number, _)| lazy.iter().all(|(own, _)| *own != *number as usize))
    {
        copies.entry(Arc::as_ptr(&leaf.automaton.lts)).or_default().push(number);
    }
    copies.into_values().filter(|leaves| leaves.len() > 1).collect()
}

pub fn candidates(flat: &Flat, lazy: &LazyLeaves) -> Vec<Candidate> {
    let copies = copies(flat, lazy);
    if !is_worthwhile(copies.iter().map(Vec::len)) {
        return Vec::new();
    }
    // By leaf, what does not depend on its place among the vectors that it is part of.
    let (mut signatures, mut is_copy) = (vec![0u64; flat.leaves.len()], vec![false; flat.leaves.len()]);
    let gates = gates(flat);
    for vector in flat.vectors.iter() {
        for part in vector.parts {
            let own = &mut signatures[part.component as usize];
            *own = own.wrapping_add(scrambled((part.label, vector.parts.len(), gates[vector.result.index()])));
        }
    }
    let has_indices =
        |leaf: u32| flat.leaves[leaf as usize].automaton.lts.labels().iter().any(|(_, text)| text.ends_with(b")"));
    copies.iter().filter(|leaves| !has_indices(leaves[0])).flatten().for_each(|&leaf| is_copy[leaf as usize] = true);
    let table = std::cell::LazyCell::new(|| VectorTable::new(flat));
    let family = |leaves: &Vec<u32>| {
        let alike = commonest(leaves.iter().map(|&leaf| (signatures[leaf as usize], leaf)));
        if alike.len() < 2 {
            return Err("each takes part in other vectors".to_owned());
        }
        let mut is_copy = is_copy.clone();
        leaves.iter().for_each(|&leaf| is_copy[leaf as usize] = true);
        check(flat, lazy, with_holders(flat, Family::new(flat, alike, Vec::new()), &is_copy), &table)
    };
    copies.into_iter().map(|leaves| (leaves.clone(), family(&leaves))).collect()
}

/// A hash of which sums seldom collide.
fn scrambled(value: impl std::hash::Hash) -> u64 {
    let hash = FxBuildHasher.hash_one(value);
    hash.wrapping_mul(hash.rotate_left(29) | 1)
}

/// The items with the commonest key.
fn commonest<T>(items: impl Iterator<Item = (u64, T)>) -> Vec<T> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    items.for_each(|(key, item)| classes.entry(key).or_default().push(item));
    classes.into_values().max_by_key(Vec::len).unwrap_or_default()
}

/// By result, a number for its text without indices.
fn gates(flat: &Flat) -> Vec<usize> {
    let mut known = indexmap::IndexSet::<Vec<u8>, FxBuildHasher>::default();
    let gate = |text: &[u8]| indices(text).0.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect();
    flat.labels.iter().map(|(_, text)| known.insert_full(gate(text)).0).collect()
}

/// The vectors by their participants and gates.
pub struct VectorTable<'a> {
    flat: &'a Flat,
    gates: Vec<usize>,
    numbers: FxHashMap<(usize, &'a [ComponentAction]), usize>,
}

impl<'a> VectorTable<'a> {
    pub fn new(flat: &'a Flat) -> Self {
        let gates = gates(flat);
        let numbers = flat.vectors.iter().map(|vector| (gates[vector.result.index()], vector.parts)).zip(0..).collect();
        Self { flat, gates, numbers }
    }

    /// A vector that a permutation maps vector `number` to.
    pub fn image(&self, family: &Family, number: usize, places: &[Member]) -> Option<usize> {
        self.with_parts(number, &family.parts_image(self.flat, self.flat.vectors.get(number).parts, places)?)
    }

    /// A vector with these `parts`, and the gate of vector `number`.
    pub fn with_parts(&self, number: usize, parts: &[ComponentAction]) -> Option<usize> {
        self.numbers.get(&(self.gates[self.flat.vectors.get(number).result.index()], parts)).copied()
    }
}

/// An index of a label is taken for an id if it has each member's, unless a vector pairs it only with other leaves than
/// the one that it would name. A member that some leaf has more or fewer edges for is left out. The leaves for which
/// `is_copy` is set hold no ids.
fn with_holders(flat: &Flat, mut family: Family, is_copy: &[bool]) -> Family {
    let labels_of = |leaf: u32| flat.leaves[leaf as usize].automaton.lts.labels();
    let mut shown = BTreeMap::<_, FxHashSet<Member>>::new();
    for leaf in (0..flat.leaves.len() as u32).filter(|&leaf| !family.ids.is_empty() && !is_copy[leaf as usize]) {
        for (name, indices) in labels_of(leaf).iter().map(|(_, text)| indices(text)) {
            for (place, index) in indices.into_iter().enumerate() {
                shown.entry((leaf, name, place)).or_default().extend(family.with_id(number(index)));
            }
        }
    }
    shown.retain(|_, members| members.len() == family.leaves.len());
    for vector in flat.vectors.iter().filter(|_| !family.ids.is_empty()) {
        let has_copy = || vector.parts.iter().any(|part| is_copy[part.component as usize]);
        for part in vector.parts.iter().filter(|part| !is_copy[part.component as usize]) {
            let (name, indices) = indices(labels_of(part.component).text(part.label));
            let named = |place: usize| family.with_id(number(indices[place])).map(|member| family.leaves[member]);
            let is_absent = |leaf| vector.parts.binary_search_by_key(&leaf, |part| part.component).is_err();
            if has_copy() && (0..indices.len()).filter_map(named).all(is_absent) {
                (0..indices.len())
                    .filter(|&place| named(place).is_some())
                    .for_each(|place| _ = shown.remove(&(part.component, name, place)));
            }
        }
    }
    let mut places = BTreeMap::<_, IdPlaces>::new();
    shown
        .into_keys()
        .for_each(|(leaf, name, place)| _ = places.entry(leaf).or_default().insert((name.to_vec(), place)));
    let holder = |(leaf, places)| Holder { leaf, places, variables: Vec::new(), states: Arc::default() };
    family.holders = places.into_iter().map(holder).collect();
    let mut signatures = vec![0u64; family.leaves.len()];
    for holder in &family.holders {
        let lts = &flat.leaves[holder.leaf as usize].automaton.lts;
        let mut uses = vec![0u64; lts.labels().count()];
        lts.states().flat_map(|state| lts.edges(state)).for_each(|edge| uses[edge.label.index()] += 1);
        for (LabelId(label), text) in lts.labels().iter() {
            for member in family.named(holder, text).into_iter().flatten() {
                signatures[member] =
                    signatures[member].wrapping_add(scrambled((holder.leaf, indices(text).0, uses[label as usize])));
            }
        }
    }
    let alike = commonest(signatures.into_iter().zip(0..));
    family.only(flat, |member| alike.binary_search(&member).is_ok())
}

fn check(flat: &Flat, lazy: &LazyLeaves, mut family: Family, table: &VectorTable<'_>) -> Result<Family, String> {
    let refusal = |holder: &Holder| format!("{} tells them apart", flat.leaf_path(holder.leaf as usize));
    let lazy_leaf = |holder: &Holder| lazy.iter().find(|(leaf, _)| *leaf == holder.leaf as usize).map(|(_, leaf)| leaf);
    for at in 0..family.holders.len() {
        let Some(leaf) = lazy_leaf(&family.holders[at]) else { continue };
        let uses = leaf.id_uses(&family.holders[at].places).ok_or_else(|| refusal(&family.holders[at]))?;
        family.holders[at].variables = uses.variables;
        for constant in &uses.constants {
            let has = |id: i64| constant.contains(&Value::Int(id)) || numbers(constant).any(|item| item == Some(id));
            let is_range = matches!(constant, Value::Set(_))
                && 2 * family.ids.iter().filter(|&&id| has(id)).count() > family.ids.len();
            family = family.only(flat, |member| has(family.ids[member]) == is_range);
        }
    }
    if family.leaves.len() < 2 {
        return Err(family.holders.first().map_or_else(String::new, refusal));
    }
    for places in family.generators() {
        if let Some(number) = (0..flat.vectors.len()).find(|&number| table.image(&family, number, &places).is_none()) {
            return Err(format!("they have different places in the vectors{}", place_of(flat, number)));
        }
    }
    for at in (0..family.holders.len()).filter(|&at| lazy_leaf(&family.holders[at]).is_none()).collect::<Vec<_>>() {
        family.holders[at] =
            with_variables(flat, &family, &family.holders[at]).ok_or_else(|| refusal(&family.holders[at]))?;
    }
    Ok(family)
}

/// Such as ` at bus.fc2:12`.
fn place_of(flat: &Flat, vector: usize) -> String {
    let origin = flat.origins[vector];
    match flat.network.net(flat.nodes[origin.node as usize].net).body() {
        super::super::Body::Composite(super::super::Composite { source: Some(source), .. }) => {
            format!(" at {}:{}", source.file, source.lines[origin.vector as usize])
        }
        _ => String::new(),
    }
}

/// `holder` with the state variables whose renaming maps its edges to its edges, if some will do.
fn with_variables(flat: &Flat, family: &Family, holder: &Holder) -> Option<Holder> {
    let states = flat.leaves[holder.leaf as usize].automaton.variables.as_ref().map_or(&[][..], |all| &all.states);
    let takes_all_ids = |&variable: &usize| {
        let held = states.iter().flat_map(|(_, values)| numbers(&values[variable]));
        FxHashSet::from_iter(held.filter_map(|id| family.with_id(id))).len() == family.leaves.len()
    };
    let guessed = Vec::from_iter(
        (0..states.first().map_or(0, |first| first.1.len())).filter(takes_all_ids).take(MAX_GUESSED_VARIABLES),
    );
    let states = Arc::new(states.iter().filter(|_| !guessed.is_empty()).cloned().zip(0..).collect::<FxHashMap<_, _>>());
    let with_subset = |bits: usize| {
        let variables =
            guessed.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, &variable)| variable);
        Holder { variables: variables.collect(), states: states.clone(), ..holder.clone() }
    };
    (0..1 << guessed.len()).rev().map(with_subset).find(|holder| family.permutes_edges(flat, holder))
}
