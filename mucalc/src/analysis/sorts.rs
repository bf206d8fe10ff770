//! The values that an mCRL2 quantifier ranges over, as far as the labels show them.

use std::collections::{BTreeMap, BTreeSet};

use crate::alphabet::Reading;
use crate::data::Type;
use crate::syntax::tree::Declaration;
use crate::{Alphabet, Value};

/// An action or a constructor, and the index of one of its arguments.
type Position = (Value, usize);

/// Structured values are taken apart down to this depth.
const MAX_NESTING: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Sort {
    /// The first variable of this sort.
    pub declaration: Declaration,
    /// Where the formula puts variables of this sort.
    pub positions: Vec<Position>,
}

impl Sort {
    /// A numeric sort has each of its numbers that a label holds. Any other has the values in its
    /// positions, and in each position that shares a constant with those.
    pub fn values(&self, alphabet: &Alphabet) -> Vec<Value> {
        let mut seen = BTreeMap::new();
        for reading in alphabet.labels().flat_map(|label| alphabet.readings(label)).flatten() {
            collect(reading, 0, &mut seen);
        }
        let of = self.declaration.of;
        if of != Type::Any {
            return seen
                .into_values()
                .flatten()
                .filter(|value| of.admits(value))
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect();
        }
        let mut values: BTreeSet<_> =
            self.positions.iter().filter_map(|position| seen.remove(position)).flatten().collect();
        let shares = |others: &BTreeSet<Value>, values: &BTreeSet<Value>| {
            others.intersection(values).any(|value| matches!(value, Value::Symbol(_)))
        };
        while let Some(position) = seen.iter().find(|(_, others)| shares(others, &values)).map(|(at, _)| at.clone()) {
            values.extend(seen.remove(&position).into_iter().flatten());
        }
        values.into_iter().collect()
    }
}

fn collect(reading: &Reading, depth: usize, seen: &mut BTreeMap<Position, BTreeSet<Value>>) {
    for (index, value) in reading.values.iter().enumerate() {
        let is_new = seen.entry((reading.gate.clone(), index)).or_default().insert(value.clone());
        if let Value::Symbol(text) = value
            && is_new
            && depth < MAX_NESTING
        {
            collect(&Reading::new(text), depth + 1, seen);
        }
    }
}
