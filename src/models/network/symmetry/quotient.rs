//! The product of a network, with the members of each family sorted in each state.
//!
//! Of the vectors that a state's own symmetries map to each other, only one is tried. So a state costs what its
//! distinct members do, even where each step is a broadcast.

use dashu_int::UBig;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::super::fc2::Valuation;
use super::super::{Cause, ComponentAction, Flat, NetworkModel, Product};
use super::LazyLeaves;
use super::detect::VectorTable;
use super::family::{Family, Holder, Member, numbers};
use crate::core::lts::{
    Actor, Batch, Edge, Halt, Label, LabelId, LabelTable, Path, Run, State, StateId, Stepper, System,
};
use crate::models::frontend::{Actors, Lifted, PathEnd, StandIn, Valuator};
use crate::models::symmetry::Orbits;
use crate::{Capacity, Limits, Stop};

/// The most words that the successors of one state by one vector may take.
const MAX_FAN_OUT_WORDS: usize = 1 << 24;

/// A vector, or the hidden steps of a leaf.
struct Rule {
    cause: Cause,
    label: LabelId,
    /// By family, the members that it singles out.
    singled: Vec<Vec<Member>>,
}

pub struct Sorted<'a> {
    flat: &'a Flat,
    lazy: &'a LazyLeaves,
    /// The stand-in that it is a quotient of. Its states are those of `product`, and a word for each lazy leaf.
    whole: &'a dyn StandIn,
    /// Whether `whole` leaves out steps. They are then taken from it, and have no labels.
    is_reduced: bool,
    product: Product,
    families: &'a [Family],
    rules: Vec<Rule>,
    pub orbits: Orbits,
}

/// A state of each leaf.
#[derive(Clone)]
struct Configuration {
    locals: Vec<StateId>,
    /// Of the lazy leaves, whose `locals` are 0.
    valuations: Vec<Valuation>,
}

impl<'a> Sorted<'a> {
    pub fn new(
        (model, lazy): (&'a NetworkModel, &'a LazyLeaves),
        (whole, is_reduced): (&'a dyn StandIn, bool),
        families: &'a [Family],
        actors: &Actors,
    ) -> Self {
        let (flat, orbits) = (&*model.flat, Orbits::default());
        let has_hidden = |&leaf: &u32| flat.leaves[leaf as usize].automaton.lts.has_hidden_step();
        let (hiders, vectors) = (Vec::from_iter((0..flat.leaves.len() as u32).filter(has_hidden)), flat.vectors.len());
        let (table, mut classes) = (VectorTable::new(flat), UnionFind::new(vectors + hiders.len()));
        for family in families {
            for places in family.generators() {
                for number in 0..vectors {
                    classes.union(number, table.image(family, number, &places).expect("the family is symmetric"));
                }
            }
            let own = Vec::from_iter((0..hiders.len()).filter(|&at| family.member(hiders[at]).is_some()));
            own.iter().for_each(|at| _ = classes.union(vectors + own[0], vectors + at));
        }
        let rule = |cause| {
            let singled = |family: &Family| match cause {
                Cause::Vector(number) => family.singled_out(flat, flat.vectors.get(number as usize)),
                Cause::Tau(leaf) => Vec::from_iter(family.member(leaf)),
            };
            Rule { cause, label: LabelId::TAU, singled: families.iter().map(singled).collect() }
        };
        let mut rules =
            Vec::from_iter((0..vectors as u32).map(Cause::Vector).chain(hiders.into_iter().map(Cause::Tau)).map(rule));
        let mut by_class = std::collections::BTreeMap::<_, Vec<_>>::new();
        classes
            .into_labeling()
            .into_iter()
            .enumerate()
            .for_each(|(rule, class)| by_class.entry(class).or_default().push(rule));
        for class in by_class.into_values().filter(|_| !is_reduced) {
            let label = orbits.add(class.iter().map(|&rule| {
                let singled = rules[rule].singled.iter().zip(families);
                let leaves =
                    singled.flat_map(|(members, family)| members.iter().map(|&member| family.leaves[member] as Actor));
                (leaves.collect(), model.label_of(rules[rule].cause, actors))
            }));
            class.into_iter().for_each(|rule| rules[rule].label = label);
        }
        let product = Product::new(flat.automata(), &Default::default(), LabelTable::default());
        Self { flat, lazy, whole, is_reduced, product, families, rules, orbits }
    }

    fn lazy_place(&self, leaf: u32) -> Option<usize> {
        self.lazy.binary_search_by_key(&(leaf as usize), |&(own, _)| own).ok()
    }

    fn read(&self, state: &[u64]) -> Configuration {
        let words = self.lazy.iter().zip(&state[self.product.width()..]);
        let valuations = words.map(|((_, leaf), &word)| leaf.valuation(word as StateId)).collect();
        Configuration { locals: self.product.locals(state).collect(), valuations }
    }

    fn write(&self, Configuration { locals, valuations }: Configuration) -> Result<State, Halt> {
        let mut words = self.product.state(locals).into_vec();
        for ((_, leaf), valuation) in self.lazy.iter().zip(valuations) {
            words.push(leaf.number(valuation).ok_or(Halt::Capacity(Capacity::LeafStates))?.into());
        }
        Ok(words.into())
    }

    fn valuation<'c>(&'c self, holder: &Holder, at: &'c Configuration) -> Option<&'c Valuation> {
        let unfolded = || {
            Some(
                &self.flat.leaves[holder.leaf as usize].automaton.variables.as_ref()?.states
                    [at.locals[holder.leaf as usize] as usize],
            )
        };
        self.lazy_place(holder.leaf).map(|place| &at.valuations[place]).or_else(unfolded)
    }

    /// By member, how many ids the state variables hold before its own, if they hold that, and its state.
    fn keys(&self, family: &Family, at: &Configuration) -> Vec<(usize, StateId)> {
        let mut keys = Vec::from_iter(family.leaves.iter().map(|&leaf| (usize::MAX, at.locals[leaf as usize])));
        let valuations = family.holders.iter().filter_map(|holder| Some((holder, self.valuation(holder, at)?)));
        let held = valuations
            .flat_map(|(holder, (_, values))| holder.variables.iter().flat_map(|&variable| numbers(&values[variable])));
        for (place, member) in held.filter_map(|id| family.with_id(id)).enumerate() {
            keys[member].0 = keys[member].0.min(place);
        }
        keys
    }

    /// The number of images of `state` under the first family. Members with one key can be swapped, and no others.
    pub fn orbit_size(&self, state: &[u64]) -> UBig {
        let mut keys = self.keys(&self.families[0], &self.read(state));
        keys.sort_unstable();
        // A multinomial coefficient, one factor at a time.
        let twins = keys.chunk_by(|one, next| one == next).flat_map(|run| 1..=run.len());
        twins.zip(1usize..).fold(UBig::ONE, |size, (twins, count)| size * count / twins)
    }

    /// Puts each member `m` in the place of member `places[m]`.
    fn permute(&self, family: &Family, at: &mut Configuration, places: &[Member]) {
        let locals = Vec::from_iter(family.leaves.iter().map(|&leaf| at.locals[leaf as usize]));
        places.iter().zip(locals).for_each(|(&place, local)| at.locals[family.leaves[place] as usize] = local);
        for holder in &family.holders {
            let local = &mut at.locals[holder.leaf as usize];
            match self.lazy_place(holder.leaf) {
                Some(place) => at.valuations[place] = family.valuation_image(holder, &at.valuations[place], places),
                None => *local = family.state_image(self.flat, holder, *local, places).expect("the leaf is symmetric"),
            }
        }
    }

    /// Makes `at` a representative, and gives by family the new place of each member.
    fn sort(&self, at: &mut Configuration) -> Vec<Vec<Member>> {
        let sort = |family: &Family| {
            let (mut order, mut places) =
                (Vec::from_iter(self.keys(family, at).into_iter().zip(0..)), vec![0; family.leaves.len()]);
            order.sort();
            order.into_iter().enumerate().for_each(|(place, (_, member)): (_, (_, Member))| places[member] = place);
            self.permute(family, at, &places);
            places
        };
        self.families.iter().map(sort).collect()
    }

    /// Gives `each` the label and the unsorted target of each step, but for some that are images of others.
    fn steps(
        &self,
        stepper: &mut dyn Stepper,
        state: &[u64],
        each: &mut dyn FnMut(LabelId, Configuration) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        if self.is_reduced {
            let mut batch = Batch::new(self.width());
            stepper.successors(&state[..self.width()], &mut batch)?;
            return batch.iter().try_for_each(|(_, next)| each(LabelId::TAU, self.read(next)));
        }
        let at = self.read(state);
        let keys = Vec::from_iter(self.families.iter().map(|family| self.keys(family, &at)));
        // Members with one key are named by no variable, so their swap leaves the state as it is.
        let has_earlier_image = |(members, keys): (&Vec<Member>, &Vec<_>)| {
            members
                .iter()
                .any(|&member| member > 0 && keys[member - 1] == keys[member] && !members.contains(&(member - 1)))
        };
        let (mut enabled, mut wanted) = (Vec::new(), Vec::new());
        for rule in self.rules.iter().filter(|rule| !rule.singled.iter().zip(&keys).any(has_earlier_image)) {
            let parts: std::borrow::Cow<'_, [_]> = match rule.cause {
                Cause::Vector(number) => self.flat.vectors.get(number as usize).parts.into(),
                Cause::Tau(component) => vec![ComponentAction { component, label: LabelId::TAU }].into(),
            };
            let edges = parts.iter().map(|part| Some(self.edges(part, &at)).filter(|edges| !edges.is_empty()));
            if let Some(edges) = edges.collect::<Option<Vec<_>>>() {
                wanted.extend(parts.iter().filter_map(|part| Some((self.lazy_place(part.component)?, part.label))));
                enabled.push((rule.label, parts, edges));
            }
        }
        wanted.sort_unstable();
        let mut lazy_edges = FxHashMap::<_, Vec<_>>::default();
        for (place, ((_, leaf), valuation)) in self.lazy.iter().zip(&at.valuations).enumerate() {
            let own = leaf
                .edges(valuation, |label| wanted.binary_search(&(place, label)).is_ok())
                .map_err(|_| Halt::Fault)?;
            own.into_iter().for_each(|(label, target)| lazy_edges.entry((place, label)).or_default().push(target));
        }
        for (label, parts, edges) in enabled {
            let lazy_targets = |part: &ComponentAction| {
                self.lazy_place(part.component)
                    .map(|place| (place, lazy_edges.get(&(place, part.label)).map_or(&[][..], Vec::as_slice)))
            };
            let count =
                |(part, edges): (_, &&[_])| lazy_targets(part).map_or(edges.len(), |(_, targets)| targets.len());
            let ways = parts.iter().zip(&edges).map(count).fold(1, usize::saturating_mul);
            if ways.saturating_mul(self.width()) > MAX_FAN_OUT_WORDS {
                return Err(Halt::Capacity(Capacity::Successors));
            }
            for mut way in 0..ways {
                let mut next = at.clone();
                let mut digit = |base: usize| {
                    let digit = if base == 1 { return 0 } else { way % base };
                    way /= base;
                    digit
                };
                for (part, edges) in parts.iter().zip(&edges) {
                    match lazy_targets(part) {
                        Some((place, targets)) => next.valuations[place] = targets[digit(targets.len())].clone(),
                        None => next.locals[part.component as usize] = edges[digit(edges.len())].target,
                    }
                }
                each(label, next)?;
            }
        }
        Ok(())
    }

    fn edges(&self, part: &ComponentAction, at: &Configuration) -> &[Edge] {
        self.product.leaves()[part.component as usize].edges_with(at.locals[part.component as usize], part.label)
    }

    /// For each step of `path`: its unsorted target, and where sorting then puts each member.
    fn unsorted(&self, path: &Path) -> Option<Vec<(Configuration, Vec<Vec<Member>>)>> {
        let (mut stepper, initial) = (self.whole.stepper(), self.initial());
        let sources = std::iter::once(&initial).chain(path.steps.iter().map(|(_, target)| target));
        let unsorted = |(source, (label, target)): (&State, &(LabelId, State))| {
            let mut found = None;
            self.steps(&mut *stepper, source, &mut |own, next| {
                let mut sorted = next.clone();
                let places = self.sort(&mut sorted);
                if own == *label && *self.write(sorted)? == target[..self.width()] {
                    found = Some((next, places));
                }
                Ok(())
            })
            .ok()?;
            found
        };
        sources.zip(&path.steps).map(unsorted).collect()
    }

    /// The run of the `literal` system that `path` stands for. A loop is repeated until the members are back in their places.
    fn retrace(&self, path: &Path, literal: &dyn System, limits: &Limits) -> Result<Option<Run>, Stop> {
        let (Some(steps), mut stepper, mut batch) = (self.unsorted(path), literal.stepper(), Batch::new(self.width()))
        else {
            return Ok(None);
        };
        // By family, the leaf of the run that each member of the representative stands for.
        let mut real = Vec::from_iter(self.families.iter().map(|family| Vec::from_iter(0..family.leaves.len())));
        let (mut state, mut run, mut laps) = (literal.initial(), Run::default(), FxHashMap::default());
        let (start, labels) = (path.loop_start.unwrap_or(steps.len()), self.labels().read().clone());
        for index in (0..start).chain((start..steps.len()).cycle()) {
            limits.check()?;
            if let Some(known) = (index == start).then(|| laps.insert(state.clone(), run.choices.len())).flatten() {
                return Ok(Some(Run { loop_start: Some(known), ..run }));
            }
            let mut target = steps[index].0.clone();
            for ((family, real), places) in self.families.iter().zip(&mut real).zip(&steps[index].1) {
                self.permute(family, &mut target, real);
                places.iter().zip(real.clone()).for_each(|(&place, leaf)| real[place] = leaf);
            }
            let is_in_orbit = |own: LabelId| match (labels.get(path.steps[index].0), literal.labels().read().get(own)) {
                (Label::Orbit(orbit), own) => labels.position(own).is_some_and(|own| orbit.labels.contains(&own)),
                (label, own) => self.is_reduced || label == own,
            };
            batch.clear();
            let (Ok(target), Ok(())) = (self.write(target), stepper.successors(&state, &mut batch)) else {
                return Ok(None);
            };
            let Some(choice) = batch.iter().position(|(own, next)| *next == *target && is_in_orbit(own)) else {
                return Ok(None);
            };
            run.choices.push(choice);
            state = target;
        }
        Ok(Some(Run { loop_start: path.loop_start, ..run }))
    }
}

struct SortingStepper<'a>(&'a Sorted<'a>, Box<dyn Stepper + 'a>);

impl Stepper for SortingStepper<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let Self(system, inner) = self;
        system.steps(&mut **inner, state, &mut |label, mut next| {
            system.sort(&mut next);
            out.push(label, &system.write(next)?);
            Ok(())
        })
    }
}

impl System for Sorted<'_> {
    fn width(&self) -> usize {
        self.whole.width()
    }

    fn initial(&self) -> State {
        self.whole.initial()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(SortingStepper(self, self.whole.stepper()))
    }

    fn labels(&self) -> &LabelTable {
        &self.orbits.labels
    }

    fn knows_all_labels(&self) -> bool {
        true
    }
}

impl StandIn for Sorted<'_> {
    fn valuator(&self, touching: bool) -> Option<Box<dyn Valuator + '_>> {
        self.whole.valuator(touching)
    }

    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
        let all = self.is_reduced.then(|| self.flat.product());
        let run = self.retrace(path, all.as_ref().map_or(self.whole as &dyn System, |product| product), limits)?;
        Ok(Lifted { run: run.ok_or(Stop::Internal("a search has left the quotient"))?, fails: end == PathEnd::Fault })
    }
}
