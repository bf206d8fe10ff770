//! Symmetries, and quotients by them, as front ends give them to engines. `docs/reductions.md` has the arguments.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dashu_int::UBig;
use mucalc::analysis::Renaming;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::frontend::{Actors, Preserve, Proposition, Purpose, StandIn};
use super::temporal::{Atom, Temporal};
use crate::algorithms::explore;
use crate::core::counts::{Count, Counts};
use crate::core::lts::{Actor, Batch, Label, LabelId, LabelTable, Orbit, StateId, System};
use crate::{Limits, Stop};

/// With fewer permutations than this, sorting states and doing without the memo can cost more than it gains.
const MIN_PERMUTATIONS: usize = 24;
/// One thread weighs so many states at a time.
const CHUNK: usize = 1 << 6;

/// Whether it pays to permute groups of these sizes.
pub fn is_worthwhile(sizes: impl IntoIterator<Item = usize>) -> bool {
    sizes.into_iter().flat_map(|size| 1..=size).fold(1, usize::saturating_mul) >= MIN_PERMUTATIONS
}

/// What an engine asks of a quotient, beside its [`Purpose`].
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// No permutation may move these.
    pub apart: &'a [Actor],
    /// It may [add runs](Quotient::adds_runs).
    pub may_add_runs: bool,
    /// It may [add failures](Quotient::adds_failures).
    pub may_add_failures: bool,
    /// Several processes search it together. So it may number nothing on demand, and is lent only once.
    pub is_distributed: bool,
}

impl Request<'_> {
    /// The actors that must stay in place. A formula of the mu-calculus that watches all of the `actors` sees them in
    /// the orbits of labels instead.
    pub fn fixed(&self, purpose: &Purpose<'_>, actors: usize) -> Vec<Actor> {
        let watched = match &purpose.watch.actors {
            Actors::None => Vec::new(),
            Actors::Some(all) if all.len() == actors && matches!(purpose.preserve, Preserve::Branching { .. }) => {
                Vec::new()
            }
            Actors::Some(some) => some.clone(),
            Actors::All => Vec::from_iter(0..actors as Actor),
        };
        [self.apart, &watched].concat()
    }
}

/// A stand-in with one state for all that differ only by a permutation of the *members* of some families of actors.
pub struct Quotient<'a> {
    /// A step whose label shows a member has the [`Orbit`] of that label.
    pub system: &'a dyn StandIn,
    pub orbits: &'a Orbits,
    /// The actors that are no members, in ascending order.
    pub others: Vec<Actor>,
    /// It simulates the model, with the same steps enabled, and may have more runs. So no path of it can be lifted.
    pub adds_runs: bool,
    /// It fails in states where the model goes on in a way that is not symmetric. So a run-time error of it says nothing.
    pub adds_failures: bool,
    /// Who is interchangeable, in words.
    pub summary: String,
}

/// A permutation of actors that maps the runs from the initial state to one another. A property then holds just if its
/// image does.
pub struct Automorphism<'a> {
    pub renaming: Renaming,
    /// Whether the first proposition is shown to hold in a state just if the second holds in its image.
    pub maps: Box<dyn Fn(Proposition, Proposition) -> bool + 'a>,
    /// Who it moves, in words.
    pub summary: String,
}

impl Automorphism<'_> {
    /// See [`Renaming::fewer_cases`].
    pub fn fewer_cases(&self, property: &mucalc::Property) -> Option<mucalc::Property> {
        self.renaming.fewer_cases(property, &|own, image| (self.maps)(Proposition(own), Proposition(image)))
    }

    /// Whether the second conjunct of an LTL formula is shown to be the image of the first.
    pub fn maps_conjunct(&self, own: &Temporal, image: &Temporal) -> bool {
        let maps_atom = |((own, _), (image, _)): (&(Atom, _), &(Atom, _))| match (own, image) {
            (Atom::State(own), Atom::State(image)) => (self.maps)(*own, *image),
            (own, image) => matches!((own, image), (Atom::Action(_), Atom::Action(_))),
        };
        let mut actions = own.written.actions.iter().zip(&image.written.actions);
        own.written.formula == image.written.formula
            && own.atoms.iter().zip(&image.atoms).all(maps_atom)
            && actions.all(|(own, image)| self.renaming.maps_action([&own.pattern, &image.pattern]))
    }

    /// What a result says of it.
    pub fn describe(&self) -> String {
        format!("{}, so one case of a forall stands for others", self.summary)
    }
}

/// One label of an orbit, with the members that it shows.
pub type Variant<L = Label> = (Vec<Actor>, L);

/// The labels of a quotient.
#[derive(Default)]
pub struct Orbits {
    pub labels: LabelTable,
    /// By each orbit of several labels, its variants.
    variants: Mutex<FxHashMap<LabelId, Vec<Variant<LabelId>>>>,
}

impl Orbits {
    fn variants(&self) -> MutexGuard<'_, FxHashMap<LabelId, Vec<Variant<LabelId>>>> {
        self.variants.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The label that stands for `variants`, of which there is at least one.
    pub fn add(&self, variants: impl IntoIterator<Item = Variant>) -> LabelId {
        let variants = Vec::from_iter(variants.into_iter().map(|(members, label)| (members, self.labels.add(label))));
        let mut labels = Vec::from_iter(variants.iter().map(|&(_, label)| label));
        labels.sort_unstable();
        labels.dedup();
        if let [only] = labels[..] {
            return only;
        }
        let first = self.labels.read().get(variants[0].1).clone();
        let orbit = self.labels.add(Label::Orbit(Box::new(Orbit { first, labels: labels.into() })));
        self.variants().insert(orbit, variants);
        orbit
    }

    /// Whether some orbit has labels of different classes.
    pub fn is_split_by<K: Eq>(&self, class: impl Fn(LabelId) -> K) -> bool {
        let is_split = |variants: &Vec<(_, LabelId)>| {
            let first = class(variants[0].1);
            variants.iter().any(|&(_, label)| class(label) != first)
        };
        self.variants().values().any(is_split)
    }

    /// Members that between them occur in each label whose class is not the commonest of its orbit, chosen greedily.
    /// Gives `None` if that takes more than `most`.
    pub fn told_apart<K: Eq + Hash>(&self, class: impl Fn(LabelId) -> K, most: usize) -> Option<Vec<Actor>> {
        let (orbits, mut odd, mut apart) = (self.variants(), Vec::new(), Vec::new());
        for variants in orbits.values() {
            let mut classes = indexmap::IndexMap::<K, Vec<_>>::new();
            variants.iter().for_each(|(members, label)| classes.entry(class(*label)).or_default().push(members));
            classes.sort_by_key(|_, members| members.len());
            classes.pop();
            odd.extend(classes.into_values().flatten());
        }
        while !odd.is_empty() {
            let mut tally = std::collections::BTreeMap::<_, usize>::new();
            odd.iter().copied().flatten().for_each(|&member| *tally.entry(member).or_default() += 1);
            let (member, _) = tally.into_iter().rev().max_by_key(|&(_, count)| count).filter(|_| apart.len() < most)?;
            odd.retain(|members| !members.contains(&member));
            apart.push(member);
        }
        Some(apart)
    }
}

/// The size of the `literal` system, from a `quotient` that has just one state of each orbit. Each thread makes a function
/// that gives the size of a state's orbit. Gives `None` if that does not know one, or if a step fails.
pub fn count_by_orbits<Size: FnMut(&[u64]) -> Option<UBig>>(
    (quotient, literal): (&dyn System, &dyn System),
    orbit_size: impl Fn() -> Size + Sync,
    limits: &Limits,
) -> Result<Option<Counts<Count>>, Stop> {
    let explored = match explore::build(quotient, limits) {
        Err(Stop::Fault(_)) => return Ok(None),
        explored => explored?,
    };
    let weigh = |first: usize| {
        let (mut orbit_size, mut stepper, mut batch) = (orbit_size(), literal.stepper(), Batch::new(literal.width()));
        let mut sums = [UBig::ZERO; 3];
        for id in first..explored.lts.state_count().min(first + CHUNK) {
            let state = explored.state(id as StateId);
            batch.clear();
            let (size, ()) =
                limits.check().ok().and(orbit_size(&state).zip(stepper.successors(&state, &mut batch).ok()))?;
            let steps = rustc_hash::FxHashSet::from_iter(batch.iter()).len();
            sums.iter_mut().zip([1, steps, usize::from(steps == 0)]).for_each(|(sum, each)| *sum += &size * each);
        }
        Some(sums)
    };
    let add = |[a, b, c]: [UBig; 3], [x, y, z]: [UBig; 3]| Some([a + x, b + y, c + z]);
    let sums =
        (0..explored.lts.state_count()).into_par_iter().step_by(CHUNK).map(weigh).try_reduce(|| [UBig::ZERO; 3], add);
    limits.check()?;
    Ok(sums.map(|sums| sums.map(Count)).map(|[states, transitions, deadlocks]| Counts {
        states,
        transitions,
        deadlocks,
    }))
}

/// Such as `8 processes P, symmetric but for P[0]`. `family` is the part before the comma.
pub fn describe(family: &str, apart: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(apart).join(", ") {
        apart if apart.is_empty() => format!("{family}, symmetric"),
        apart => format!("{family}, symmetric but for {apart}"),
    }
}
