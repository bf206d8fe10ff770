//! A property as the conjunction of its cases, one for each value of a `forall`.
//!
//! A case names fewer labels than the whole, so more can be hidden. The split is sound where a play passes
//! the quantifier at most once, and only the refuter has chosen before: it might as well pick the value first.

use fixedbitset::FixedBitSet;

use crate::data::{Expr, Value};
use crate::domain::Domain;
use crate::property::{Kind, TermId};
use crate::{Player, Property};

/// The most terms in all the cases.
const MAX_TERMS: usize = 1 << 18;

/// At most `most` properties that all hold just if `property` does. Gives none if it does not split.
pub fn cases(property: &Property, most: usize) -> Vec<Property> {
    let mut cases = split(property, most);
    cases.iter_mut().for_each(Property::narrow_references);
    cases
}

fn split(property: &Property, most: usize) -> Vec<Property> {
    let room = most.min(MAX_TERMS / property.terms.len());
    let has_quantifier = property.terms.iter().any(|term| matches!(term.kind, Kind::Quantifier(..)));
    match &property.terms[property.root].kind {
        _ if !has_quantifier || property.needs_all_labels() => Vec::new(),
        // Quantifiers side by side add their cases, where nested ones multiply them.
        Kind::Junction(Player::Refuter, operands) if operands.len() <= room => {
            let of_operand = |&root: &TermId| {
                let operand = Property { root, ..property.clone() };
                Some(split(&operand, room / operands.len())).filter(|cases| !cases.is_empty()).unwrap_or(vec![operand])
            };
            let all = Vec::from_iter(operands.iter().flat_map(of_operand));
            if all.len() > operands.len() { all } else { Vec::new() }
        }
        _ => by_values(property, room),
    }
}

fn by_values(property: &Property, mut room: usize) -> Vec<Property> {
    let mut cases = Vec::new();
    for id in (0..property.terms.len()).rev() {
        let Some(choice @ Choice { low, high, .. }) = first_choice(property, id, room) else { continue };
        room /= (high - low + 1) as usize;
        let case = |whole: &Property, value| {
            let mut case = whole.clone();
            choice.restrict(&mut case, value, value);
            case
        };
        let wholes = if cases.is_empty() { std::slice::from_ref(property) } else { &cases[..] };
        cases = wholes.iter().flat_map(|whole| (low..=high).map(|value| case(whole, value))).collect();
    }
    cases
}

/// Whether it is the conjunction of one case for each value of some `forall`.
pub fn has_cases(property: &Property) -> bool {
    (0..property.terms.len()).any(|id| first_choice(property, id, u32::MAX as usize).is_some())
}

/// A `forall` whose value the refuter might as well pick first.
pub(super) struct Choice {
    quantifier: TermId,
    pub low: i64,
    pub high: i64,
    /// The terms that lead to it.
    pub before: FixedBitSet,
}

impl Choice {
    pub fn restrict(&self, property: &mut Property, low: i64, high: i64) {
        if let Kind::Quantifier(_, _, Domain::Range(bounds, _), _) = &mut property.terms[self.quantifier].kind {
            **bounds = [low, high].map(Expr::number);
        }
    }
}

/// The term `quantifier`, if it is such a `forall` over a range of two to `most` values.
pub(super) fn first_choice(property: &Property, quantifier: TermId, most: usize) -> Option<Choice> {
    let Kind::Quantifier(Player::Refuter, _, Domain::Range(bounds, _), _) = &property.terms[quantifier].kind else {
        return None;
    };
    let [Some(Value::Number(low)), Some(Value::Number(high))] = bounds.each_ref().map(Expr::constant) else {
        return None;
    };
    (1..most as i64).contains(&high.saturating_sub(low)).then_some(())?;
    Some(Choice { quantifier, low, high, before: chosen_first(property, quantifier)? })
}

/// The terms that lead to `quantifier`, if the root is among them, it is on no cycle and follows no choice of the verifier.
fn chosen_first(property: &Property, quantifier: TermId) -> Option<FixedBitSet> {
    let mut sources = vec![Vec::new(); property.terms.len()];
    for (id, term) in property.terms.iter().enumerate() {
        term.kind.successors().iter().for_each(|&next| sources[next].push(id));
    }
    let (mut before, mut pending) = (FixedBitSet::with_capacity(sources.len()), vec![quantifier]);
    while let Some(id) = pending.pop() {
        pending.extend(sources[id].iter().filter(|&&source| !before.put(source)));
    }
    let is_verifiers = |id: TermId| {
        let kind = &property.terms[id].kind;
        matches!(kind, Kind::Junction(owner, _) | Kind::Step(owner, ..) | Kind::Quantifier(owner, ..) if *owner == Player::Verifier)
    };
    let is_reached = quantifier == property.root || before.contains(property.root);
    (is_reached && !before.contains(quantifier) && !before.ones().any(is_verifiers)).then_some(before)
}
