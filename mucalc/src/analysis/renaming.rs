//! One case of a `forall` for all, in a model that a renaming of its events maps to itself.
//!
//! The property is walked in step with itself, with each value of a quantifier beside its image. If each action on one side
//! then matches just the images of what it matches on the other, the renaming maps winning strategies to winning
//! strategies. So the refuter needs only one value of each cycle of that map.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};

use super::cases::{Choice, first_choice};
use crate::Property;
use crate::action::{Action, Atom, AtomKind, Offer, Pattern};
use crate::alphabet::{Reading, sorted_actions};
use crate::data::{Expr, Slot, Valuation, Value};
use crate::domain::Domain;
use crate::ltl::ActionPattern;
use crate::property::{Kind, TermId};

/// The most pairs of terms that are compared, and of values for one quantifier.
const MAX_PAIRS: usize = 1 << 17;

/// A permutation of the integers, by those that it moves.
type Permutation = BTreeMap<i64, i64>;

fn image(permutation: &Permutation, value: i64) -> i64 {
    permutation.get(&value).copied().unwrap_or(value)
}

/// The events with one gate, one direction, and the same numbers of indices and values.
struct Shape {
    /// Each index and value is its own place in `places`.
    sample: Reading,
    places: Vec<Permutation>,
}

/// A renaming of a model's events that permutes the numbers at each place of each shape of event.
pub struct Renaming {
    shapes: Vec<Shape>,
}

/// How the values of quantifiers are taken to be permuted.
#[derive(Clone, Copy)]
enum Guess<'a> {
    /// As at some place of an event, in each range that this maps to itself.
    Like(&'a Permutation),
    /// Each range is rotated by one, but for so many values at its start.
    Rotation(i64),
}

impl Guess<'_> {
    /// The image of each value from `low` to `high`.
    fn images(self, low: i64, high: i64) -> Vec<i64> {
        let images = Vec::from_iter((low..=high).map(|value| match self {
            Self::Like(permutation) => image(permutation, value),
            Self::Rotation(fixed) if value - low < fixed => value,
            Self::Rotation(fixed) => {
                if value == high {
                    low + fixed
                } else {
                    value + 1
                }
            }
        }));
        if images.iter().all(|value| (low..=high).contains(value)) { images } else { Vec::from_iter(low..=high) }
    }
}

/// The same thing on each side of the comparison.
type Both<T> = [T; 2];

/// The value that two expressions have, if it is the same.
fn common(exprs: Both<&Expr>, values: &Both<Valuation>) -> Option<Value> {
    exprs[0].value(&values[0]).ok().filter(|own| exprs[1].value(&values[1]).as_ref() == Ok(own))
}

impl Renaming {
    /// From some events, each with its image. They must show each shape of event that the model has, and at each place
    /// each number that is renamed there. Gives `None` if the renaming is not of this kind.
    pub fn new<'a>(events: impl IntoIterator<Item = Both<&'a [u8]>>) -> Option<Self> {
        let mut shapes = IndexMap::<_, Shape>::new();
        for events in events {
            let [own, image] = events.map(|event| event.iter().filter(|&&byte| !byte.is_ascii_digit() && byte != b'-'));
            own.eq(image).then_some(())?;
            let [actions, images] = events.map(sorted_actions);
            (actions == images || (actions.len(), images.len()) == (1, 1)).then_some(())?;
            for (own, image) in actions.into_iter().map(Reading::new).zip(images.into_iter().map(Reading::new)) {
                let key = |it: &Reading| (it.gate.clone(), it.direction, it.indices.len(), it.values.len());
                let parts = |it: &Reading| [&it.indices[..], &it.values].concat();
                let pairs = (key(&own) == key(&image)).then(|| parts(&own).into_iter().zip(parts(&image)))?;
                let shape = shapes.entry(key(&own)).or_insert_with(|| Shape::of(own));
                for (place, pair) in shape.places.iter_mut().zip(pairs) {
                    match pair {
                        (Value::Number(from), Value::Number(to)) => *place.entry(from).or_insert(to) == to,
                        (from, to) => from == to,
                    }
                    .then_some(())?;
                }
            }
        }
        for place in shapes.values_mut().flat_map(|shape| &mut shape.places) {
            place.keys().eq(BTreeSet::from_iter(place.values())).then_some(())?;
            place.retain(|from, to| from != to);
        }
        Some(Self { shapes: shapes.into_values().collect() })
    }

    /// A property with fewer cases and the same verdict, if one is found. A counterexample to it is one to `property`.
    /// `maps` tells whether one of the model's propositions holds in a state just if another holds in its image.
    pub fn fewer_cases(&self, property: &Property, maps: &dyn Fn(u32, u32) -> bool) -> Option<Property> {
        let places = self.shapes.iter().flat_map(|shape| &shape.places).filter(|place| !place.is_empty());
        let guesses = IndexSet::<_>::from_iter(places).into_iter().map(Guess::Like).chain([0, 1].map(Guess::Rotation));
        guesses.into_iter().find_map(|guess| {
            let comparison = Comparison { renaming: self, guess, atoms: [&property.atoms; 2] };
            restricted(property, guess).filter(|_| comparison.of_terms(property, maps).is_some())
        })
    }

    /// Whether the first action is shown to match a label just if the second matches its image.
    pub fn maps_action(&self, actions: Both<&ActionPattern>) -> bool {
        let (properties, identity) = (actions.map(ActionPattern::as_property), Permutation::new());
        let comparison =
            Comparison { renaming: self, guess: Guess::Like(&identity), atoms: properties.map(|it| &it.atoms[..]) };
        comparison
            .of_actions(actions.map(ActionPattern::action), &properties.map(|it| vec![None; it.variables.len()]))
            .is_some()
    }
}

impl Shape {
    fn of(mut sample: Reading) -> Self {
        let count = sample.indices.len() + sample.values.len();
        sample.indices.iter_mut().chain(&mut sample.values).zip(0..).for_each(|(own, at)| *own = Value::Number(at));
        Self { sample, places: vec![Permutation::new(); count] }
    }
}

/// `property` with the shortest ranges that meet each cycle of the `guess`, unless none gets shorter. No play passes two of
/// those, since one power of the renaming could not suit both.
fn restricted(property: &Property, guess: Guess<'_>) -> Option<Property> {
    let (mut fewer, mut taken, mut before_taken) = (property.clone(), FixedBitSet::new(), FixedBitSet::new());
    for id in (0..property.terms.len()).rev() {
        let Some(choice @ Choice { low, high, .. }) = first_choice(property, id, MAX_PAIRS) else { continue };
        let (images, mut is_met, mut lasts) = (guess.images(low, high), FixedBitSet::new(), Vec::new());
        // Each cycle, by its least value.
        for least in 0..images.len() {
            let mut at = least;
            lasts.extend((!is_met.contains(at)).then_some(low + least as i64));
            while !is_met.contains(at) {
                is_met.grow_and_insert(at);
                at = (images[at] - low) as usize;
            }
        }
        let last = *lasts.last()?;
        if last < high && !before_taken.contains(id) && taken.ones().all(|other| !choice.before.contains(other)) {
            choice.restrict(&mut fewer, low, last);
            taken.grow_and_insert(id);
            before_taken.union_with(&choice.before);
        }
    }
    fewer.narrow_references();
    (!taken.is_clear()).then_some(fewer)
}

/// Each method gives `None` unless it can show that the second side is the image of the first. A variable that captures a
/// value has none here, so nothing may depend on one.
struct Comparison<'a> {
    renaming: &'a Renaming,
    guess: Guess<'a>,
    atoms: Both<&'a [Atom]>,
}

impl Comparison<'_> {
    fn of_terms(&self, property: &Property, maps: &dyn Fn(u32, u32) -> bool) -> Option<()> {
        let empty = vec![None; property.variables.len()];
        let (mut pairs, mut next) = (IndexSet::from([(property.root, [empty.clone(), empty.clone()])]), 0);
        while let Some((term, values)) = pairs.get_index(next).cloned() {
            (next < MAX_PAIRS).then(|| next += 1)?;
            let mut reach = |term: TermId, values: &Both<Valuation>| {
                let mut live = [empty.clone(), empty.clone()];
                for (live, values) in live.iter_mut().zip(values) {
                    property.terms[term].live.iter().for_each(|&slot| live[slot].clone_from(&values[slot]));
                }
                pairs.insert((term, live));
            };
            match &property.terms[term].kind {
                kind @ (Kind::Won(_) | Kind::Junction(..) | Kind::Fixpoint(..)) => {
                    kind.successors().iter().for_each(|&next| reach(next, &values));
                }
                Kind::Predicate(template, _) => {
                    let [own, image] = values.each_ref().map(|it| property.meanings.number(template, it).ok());
                    maps(own?, image?).then_some(())?;
                }
                Kind::Step(_, action, next) => {
                    self.of_actions([action; 2].map(|it| &**it), &values)?;
                    reach(*next, &values);
                }
                Kind::Quantifier(_, slot, domain, body) => {
                    self.choices([(*slot, domain); 2], &values)?.iter().for_each(|values| reach(*body, values));
                }
                Kind::If(condition, branches) => {
                    let Value::Bool(holds) = common([condition; 2], &values)? else { return None };
                    reach(branches[usize::from(!holds)], &values);
                }
                Kind::Assign(assignments, next) => {
                    let mut new = values.clone();
                    for (new, old) in new.iter_mut().zip(&values) {
                        for (slot, value) in assignments {
                            new[*slot] = Some(value.value(old).ok()?);
                        }
                    }
                    reach(*next, &new);
                }
            }
        }
        Some(())
    }

    /// `values` with each value of a quantifier on one side, and its image on the other.
    fn choices(&self, bound: Both<(Slot, &Domain)>, values: &Both<Valuation>) -> Option<Vec<Both<Valuation>>> {
        let pairs = match bound.map(|(_, domain)| domain) {
            [Domain::Values(own), Domain::Values(other)] if own == other => {
                Vec::from_iter(own.iter().map(|value| [value.clone(), value.clone()]))
            }
            [Domain::Range(own, _), Domain::Range(other, _)] => {
                let bounds = [0, 1].map(|end| common([&own[end], &other[end]], values));
                let [Some(Value::Number(low)), Some(Value::Number(high))] = bounds else { return None };
                (high.saturating_sub(low) < MAX_PAIRS as i64).then_some(())?;
                (low..=high)
                    .zip(self.guess.images(low, high))
                    .map(|(own, image)| [own, image].map(Value::Number))
                    .collect()
            }
            _ => return None,
        };
        let with = |pair: Both<Value>| {
            let mut values = values.clone();
            values.iter_mut().zip(bound).zip(pair).for_each(|((all, (slot, _)), value)| all[slot] = Some(value));
            values
        };
        Some(pairs.into_iter().map(with).collect())
    }

    fn of_actions(&self, actions: Both<&Action>, values: &Both<Valuation>) -> Option<()> {
        match actions {
            [Action::Atom(own), Action::Atom(other)] => {
                self.of_atoms([&self.atoms[0][*own].kind, &self.atoms[1][*other].kind], values)
            }
            [Action::Test(own), Action::Test(other)] => common([own, other], values).map(drop),
            [Action::Exists(slot, domain, own), Action::Exists(other_slot, other_domain, other)] => {
                let choices = self.choices([(*slot, domain), (*other_slot, other_domain)], values)?;
                choices.iter().try_for_each(|values| self.of_actions([own, other], values))
            }
            [Action::Actor(..), _] => None,
            [own, other] => {
                let (operands, others) = (own.operands(), other.operands());
                (std::mem::discriminant(own) == std::mem::discriminant(other) && operands.len() == others.len())
                    .then_some(())?;
                operands.iter().zip(others).try_for_each(|(own, other)| self.of_actions([own, other], values))
            }
        }
    }

    fn of_atoms(&self, atoms: Both<&AtomKind>, values: &Both<Valuation>) -> Option<()> {
        match atoms {
            // No label that it spells is renamed.
            [AtomKind::Text(own), AtomKind::Text(other)] => {
                (own == other && !own.iter().any(u8::is_ascii_digit)).then_some(())
            }
            [AtomKind::Patterns(own, condition), AtomKind::Patterns(other, also)] if own.len() == other.len() => {
                match (condition, also) {
                    (None, None) => {}
                    (Some(condition), Some(also)) => _ = common([condition, also], values)?,
                    _ => return None,
                }
                own.iter().zip(other).try_for_each(|(own, other)| self.of_patterns([own, other], values))
            }
            _ => None,
        }
    }

    fn of_patterns(&self, patterns @ [own, other]: Both<&Pattern>, values: &Both<Valuation>) -> Option<()> {
        let form = |it: &Pattern| (it.direction, it.indices.len(), it.offers.len(), it.ellipsis);
        (form(own) == form(other)).then_some(())?;
        Self::of_offers([&own.gate, &other.gate], &Permutation::new(), values)?;
        let gate = if let Offer::Equal(gate) = &own.gate { gate.value(&values[0]).ok() } else { None };
        for Shape { sample, places } in &self.renaming.shapes {
            let has_gate = gate.as_ref().is_none_or(|gate| sample.shows(&sample.gate, gate) != Ok(false));
            let [Some(own), Some(other)] = patterns.map(|it| it.pairs(sample).filter(|_| has_gate)) else { continue };
            for ((own, place), (other, _)) in own.zip(other).skip(1) {
                let &Value::Number(place) = place else { unreachable!("the sample has the numbers of its places") };
                Self::of_offers([own, other], &places[place as usize], values)?;
            }
        }
        Some(())
    }

    fn of_offers(offers: Both<&Offer>, place: &Permutation, values: &Both<Valuation>) -> Option<()> {
        match offers {
            [Offer::Any, Offer::Any] => true,
            [Offer::Equal(own), Offer::Equal(other)] => {
                match (own.value(&values[0]).ok()?, other.value(&values[1]).ok()?) {
                    (Value::Number(own), Value::Number(other)) => image(place, own) == other,
                    (own, other) => place.is_empty() && own == other,
                }
            }
            [Offer::Among(own), Offer::Among(other)] => place.is_empty() && own == other,
            [Offer::Capture((_, own)), Offer::Capture((_, other))] => place.is_empty() && own == other,
            _ => false,
        }
        .then_some(())
    }
}
