//! From parsed files to a [`Network`], from the leaves up, with each distinct net built once.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use formats::Diagnostic;
use formats::fc2::{Net, Sort};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Actions, Graph, MAX_STATES};
use super::members::Members;
use super::scope::{Definitions, Passed, Scope, definitions};
use super::synchronise::Synchroniser;
use super::unit::Unit;
use super::{Checked, LazyLeaves};
use crate::core::lts::Labels;
use crate::models::network::{Component, Composite, NetId, Network, Source, Warnings};

/// A net of one of the files.
#[derive(Clone, Copy)]
struct Place<'a> {
    unit: usize,
    net: &'a Net,
}

impl Place<'_> {
    fn key(self) -> (usize, u32) {
        (self.unit, self.net.number)
    }
}

/// A network whose components are being built.
struct Frame<'a> {
    place: Place<'a>,
    scope: Scope<'a>,
    members: Members<'a>,
    built: Vec<NetId>,
}

/// What is known of a net before its parameters are.
#[derive(Clone)]
struct Shape<'a> {
    /// The net itself, or the one that fills it if it is a stub.
    place: Place<'a>,
    /// For an automaton, the names that can matter to it.
    relevant: Option<Rc<FxHashSet<&'a str>>>,
}

pub struct Instantiation<'u, 'a> {
    /// The model, and then the files of `--link`.
    units: &'u [Unit<'a>],
    /// The definitions from `-D` and `--instance`.
    overrides: Rc<Definitions<'a>>,
    pub used: Rc<RefCell<IndexSet<&'a str>>>,
    pub network: Network,
    pub warnings: Warnings,
    /// The linked files that have filled a stub.
    pub linked: FxHashSet<usize>,
    /// Without it, an automaton that is too large to unfold is an error.
    pub lazy_leaves: Option<LazyLeaves>,
    /// The most states that an automaton is unfolded to.
    pub max_states: usize,
    shapes: FxHashMap<(usize, u32), Shape<'a>>,
    built: FxHashMap<((usize, u32), Passed<'a>), NetId>,
    stack: Vec<Frame<'a>>,
    open: FxHashSet<(usize, u32)>,
    bindings: Cell<usize>,
    components: usize,
    vectors_and_parts: (usize, usize),
}

impl<'u, 'a> Instantiation<'u, 'a> {
    pub fn new(units: &'u [Unit<'a>], overrides: Definitions<'a>) -> Self {
        let (used, network, warnings, linked, shapes, built, stack, open, bindings) = Default::default();
        let (overrides, components, vectors_and_parts) = (Rc::new(overrides), 0, (0, 0));
        Self {
            units,
            overrides,
            used,
            network,
            warnings,
            linked,
            lazy_leaves: None,
            max_states: MAX_STATES,
            shapes,
            built,
            stack,
            open,
            bindings,
            components,
            vectors_and_parts,
        }
    }

    pub fn scope(&self, unit: usize, net: &'a Net, passed: Passed<'a>) -> Checked<Scope<'a>> {
        let (own, model) = (&self.units[unit], &self.units[0]);
        let local = Rc::new(definitions(own.file, &own.context(net).own(Sort::Hook)?));
        let layers = vec![self.overrides.clone(), local, own.defaults.clone(), model.defaults.clone()];
        Ok(Scope::new(passed, layers, self.used.clone()))
    }

    /// Builds `root`, a net of the model, last of all.
    pub fn build(&mut self, root: &'a Net) -> Checked<()> {
        let mut done = self.enter(Place { unit: 0, net: root }, Passed::default(), root.at)?;
        while let Some(frame) = self.stack.last_mut() {
            frame.built.extend(done);
            done = match frame.members.list.get(frame.built.len()) {
                Some(member) => {
                    let (place, passed, at) =
                        (Place { net: member.net, ..frame.place }, member.passed.clone(), member.at);
                    self.enter(place, passed, at)?
                }
                None => Some(self.leave()?),
            };
        }
        Ok(())
    }

    /// Gives the net if it is an automaton or already built, and otherwise opens a frame for it.
    fn enter(&mut self, written: Place<'a>, mut passed: Passed<'a>, at: u32) -> Checked<Option<NetId>> {
        let Shape { place, relevant } = self.shape(written)?;
        if let Some(relevant) = relevant.filter(|_| !passed.is_empty()) {
            passed = passed.iter().filter(|(name, _)| relevant.contains(name)).cloned().collect();
        }
        if let Some(&id) = self.built.get(&(place.key(), passed.clone())) {
            return Ok(Some(id));
        }
        let unit = &self.units[place.unit];
        let (context, scope) = (unit.context(place.net), self.scope(place.unit, place.net, passed.clone())?);
        let Some(items) = context.components()? else {
            let (mut graph, mut actions) = (Graph::new(context, &scope, &self.bindings)?, Actions::new(unit.file));
            (graph.max_states, graph.may_estimate) = (self.max_states, self.lazy_leaves.is_some());
            let bindings = self.bindings.get();
            let automaton = match (graph.unfold(&mut actions), &mut self.lazy_leaves) {
                (Ok(()), _) => graph.into_automaton(actions.labels),
                (Err(error), None) => return Err(error),
                (Err(error), Some(leaves)) => {
                    let leaf = graph.into_lazy_leaf().ok_or_else(|| error.clone())?;
                    let outline = leaf.outline.clone();
                    self.bindings.set(bindings);
                    leaves.push((Arc::new(leaf), error));
                    outline.into()
                }
            };
            let id = self.network.add_automaton(unit.name(place.net), automaton);
            self.built.insert((place.key(), passed), id);
            return Ok(Some(id));
        };
        if !self.open.insert(place.key()) {
            return Err(self.contains_itself(place, written.unit, at));
        }
        let members = Members::new(unit.file, &unit.nets, &items, &scope, &mut self.components)?;
        self.stack.push(Frame { place, scope, members, built: Vec::new() });
        Ok(None)
    }

    fn contains_itself(&self, place: Place<'a>, written_in: usize, at: u32) -> Diagnostic {
        let name = |place: Place<'a>| self.units[place.unit].name(place.net);
        let cycle = self.stack.iter().map(|frame| frame.place).skip_while(|outer| outer.key() != place.key());
        let path = Vec::from_iter(cycle.chain([place]).map(name)).join("/");
        self.units[written_in].file.error(at, format!("the net `{}` contains itself: {path}", name(place)))
    }

    fn shape(&mut self, written: Place<'a>) -> Checked<Shape<'a>> {
        if let Some(shape) = self.shapes.get(&written.key()) {
            return Ok(shape.clone());
        }
        let place = if self.is_stub(written)? { self.fill(written)? } else { written };
        let (unit, mut relevant) = (&self.units[place.unit], None);
        if unit.context(place.net).components()?.is_none() {
            let global = unit.file.global_names.iter();
            let names = place.net.names.iter().chain(global).map(|&name| unit.file.name(name));
            relevant = Some(Rc::new(self.scope(place.unit, place.net, Passed::default())?.closure(names)));
        }
        Ok(self.shapes.entry(written.key()).or_insert(Shape { place, relevant }).clone())
    }

    fn is_stub(&self, place: Place<'a>) -> Checked<bool> {
        Ok(place.net.vertices.is_empty() && self.units[place.unit].context(place.net).components()?.is_none())
    }

    fn fill(&mut self, stub: Place<'a>) -> Checked<Place<'a>> {
        let (file, name) = (self.units[stub.unit].file, self.units[stub.unit].name(stub.net));
        let mut found = Vec::new();
        for (unit, linked) in self.units.iter().enumerate().skip(1) {
            let place = Place { unit, net: linked.main };
            let of_file = super::labels::Context { file: linked.file, net: None }.given_name();
            if (linked.name(linked.main) == name || of_file.as_ref() == Some(&name)) && !self.is_stub(place)? {
                found.push(place);
            }
        }
        match found[..] {
            [place] => {
                self.linked.insert(place.unit);
                Ok(place)
            }
            [] => Err(file
                .error(stub.net.at, format!("the net `{name}` is a stub, with no vertices, and nothing fills it"))
                .with_help(format!("give --link FILE, where the main net of FILE is named `{name}`"))),
            [first, second, ..] => {
                let [first, second] = [first, second].map(|place| self.units[place.unit].file.path);
                Err(file.error(stub.net.at, format!("both {first} and {second} would fill the stub `{name}`")))
            }
        }
    }

    /// Builds the network on top of the stack, whose components are ready.
    fn leave(&mut self) -> Checked<NetId> {
        let Frame { place, scope, members, built } = self.stack.pop().expect("a frame is open");
        let unit = &self.units[place.unit];
        let (context, name) = (unit.context(place.net), unit.name(place.net));
        let mut components =
            Vec::from_iter(members.names(context)?.into_iter().zip(built).map(|(name, net)| Component { name, net }));
        let mut graph = Graph::new(context, &scope, &self.bindings)?;
        let has_control = graph.has_control() && !place.net.vertices.is_empty();
        let totals = &mut self.vectors_and_parts;
        let mut synchroniser = Synchroniser::new(unit.file, &self.network, &members, &components, has_control, totals);
        graph.unfold(&mut synchroniser)?;
        self.warnings.extend(synchroniser.dead_vectors());
        let Synchroniser { labels, vectors, offsets, .. } = synchroniser;
        if has_control {
            let mut steps = Labels::default();
            for number in 1..=vectors.len() {
                steps.intern(format!("vector({number})"));
            }
            let net = self.network.add_automaton("control", graph.into_automaton(steps));
            components.push(Component { name: "control".to_owned(), net });
        }
        let source =
            Source { file: unit.file.path.to_owned(), lines: offsets.iter().map(|&at| unit.line(at)).collect() };
        let composite = Composite { components, labels, vectors, source: Some(source) };
        let blocked = self.network.blocked_actions(&name, &composite, |text| text);
        self.warnings.extend(
            blocked.into_iter().map(|(component, message)| unit.file.error(members.list[component].at, message)),
        );
        let id = self.network.add_composite(name, composite);
        self.open.remove(&place.key());
        self.built.insert((place.key(), scope.passed.clone()), id);
        Ok(id)
    }
}
