//! A Promela model as a network, with one component for each process, buffered channel and shared variable.
//!
//! The state is cut into parts (`partition`). Each step is run, by the same compiled code as ever, on every
//! combination of the values found so far for the parts that it touches (`footprint`, `agenda`, `discover`). That
//! gives more values, until there are no more. Each result is a synchronisation of the parts' own
//! transitions, and results that differ in one part share a vector (`assemble`). The product of the
//! network is the literal LTS, except that it may have several states where no process is left, and that it keeps
//! the steps which a priority or `timeout` rules out.

mod agenda;
mod assemble;
mod discover;
mod footprint;
mod partition;
mod probes;
mod propositions;
mod ranges;
mod reach;
mod reasons;
mod sample;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Promela;
use super::labeller::Labelling;
use super::propositions::Test;
use crate::core::lts::{Label, Marker, Relabelling, State, StateId};
use crate::models::components::{self, Aliases, Components, Hierarchy, Indivisible, Ranked};
use crate::models::frontend::Watch;
use crate::{Limits, Stop};
use discover::{Bound, Discovery, Domain, Found, Setback};
use partition::{ComponentId, Content, Partition};
use probes::Probes;
pub use ranges::MAX_WIDENINGS;
use ranges::Ranges;
use sample::Sample;

/// The components of a model, and the steps between them.
pub struct Split {
    probes: Probes,
    partition: Partition,
    found: Found,
    /// Each merge of parts, and its cause.
    merges: Vec<String>,
    /// A step that passes a guessed bound fails, as does one that starts an unexpected owner of channels.
    is_bounded: bool,
}

/// What the components of a network stand for.
struct Legend {
    partition: Partition,
    /// By component of the network: which it is, and the bytes of each of its states.
    components: Vec<(ComponentId, Domain)>,
}

impl components::Legend for Legend {
    fn aliases(&self) -> Option<Aliases> {
        let (partition, mut state) = (&self.partition, self.partition.initial.clone());
        let (state, globals) = (bytemuck::cast_slice_mut::<_, u8>(&mut state), partition.layout.frame(0));
        let leaf = self.components.iter().position(|&(component, _)| component == partition.component(0))?;
        let (mut ended, mut representatives) = (Vec::new(), Vec::new());
        for (index, (component, values)) in self.components.iter().enumerate() {
            let is_buffer = |&atom: &u32| matches!(partition.atoms[atom as usize].content, Content::Buffer(_));
            let has_buffer = partition.members(*component).iter().any(is_buffer);
            let (mut first, mut firsts) = (FxHashMap::default(), Vec::new());
            for (id, value) in (0..).zip(values).filter(|_| has_buffer || index == leaf) {
                partition.write(state, *component, value);
                ended.extend((index == leaf && partition.layout.location(state, 0) == 0).then_some(id));
                firsts.extend(has_buffer.then(|| *first.entry(state[..globals].to_vec()).or_insert(id)));
            }
            representatives.extend((first.len() < firsts.len()).then_some((index, firsts)));
        }
        (!representatives.is_empty()).then_some(Aliases { leaf, ended, representatives })
    }

    fn contents(&self, leaf: usize) -> Option<Vec<components::NamedValues<'_>>> {
        let ((component, values), mut end) = (&self.components[leaf], 0);
        let atoms = self.partition.members(*component).iter().map(|&atom| &self.partition.atoms[atom as usize]);
        let content = |atom: &partition::Atom| {
            end += atom.bytes();
            (atom.name.clone(), values.iter().map(|value| &value[end - atom.bytes()..end]).collect())
        };
        Some(atoms.map(content).collect())
    }

    fn state(&self, locals: &[StateId]) -> State {
        let mut state = self.partition.initial.clone();
        let bytes = bytemuck::cast_slice_mut(&mut state);
        for ((component, values), &local) in self.components.iter().zip(locals) {
            self.partition.write(bytes, *component, &values[local as usize]);
        }
        self.partition.restore_empty_slots(bytes);
        state
    }
}

impl Split {
    /// Splits `model`, with room for so many processes. `tests` are the propositions of `watch`. Where processes
    /// would have to be merged, the components get bounds, widened so many times.
    pub fn new(
        model: &Promela,
        (slots, widenings): (usize, u32),
        (watch, tests): (&Watch, &[Test]),
        relabelling: &Relabelling,
        limits: &Limits,
    ) -> Result<Result<Self, Indivisible>, Stop> {
        let (_phase, program) = (limits.phase("splitting"), &model.program);
        let whole = |reason: &str| Ok(Err(Indivisible(reason.to_owned())));
        if let Some(reason) = reasons::obstacle(program) {
            return whole(&reason);
        }
        let (system, mut bound, mut spent) = (model.system_of(slots), Bound::None, 0);
        let (mut partition, mut merges) = (Partition::new(&system), Vec::<String>::new());
        if partition.is_one_process() {
            return whole("it has one process");
        }
        let Some(probes) = Probes::new(model) else {
            return whole("it has too many statements to try one by one");
        };
        loop {
            if let Some(merge) = merges.last().filter(|_| partition.is_one_process()) {
                return whole(merge);
            }
            let labelling = Labelling::new(program, &model.labels, relabelling, &watch.actors);
            let may_guess = !matches!(bound, Bound::Sample(_)) && widenings < MAX_WIDENINGS;
            let joins_processes = |components: &[ComponentId]| {
                components.iter().filter(|&&each| partition.pids(each).next().is_some()).count() > 1
            };
            match Discovery::run(
                &probes,
                (&partition, &bound, may_guess),
                (watch, tests),
                &labelling,
                &mut spent,
                limits,
            ) {
                Ok(found) if found.may_stray && widenings >= MAX_WIDENINGS => {
                    return whole(&reasons::for_strays(program));
                }
                Ok(found) => {
                    let is_bounded = !matches!(bound, Bound::None) || found.may_stray;
                    return Ok(Ok(Self { probes, partition, found, merges, is_bounded }));
                }
                Err(Setback::Stopped(stop)) => return Err(stop),
                Err(Setback::Whole(reason)) => return whole(reason),
                Err(Setback::Merge { components, edge, largest }) if !(may_guess && joins_processes(&components)) => {
                    merges.push(reasons::for_merge(program, &partition, &components, edge, largest));
                    partition.merge(&components);
                }
                // Guessing a bound takes a search of its own, which a split on a budget cannot afford.
                Err(Setback::Wide | Setback::Merge { .. }) if limits.max_preparation() < u64::MAX => {
                    return Err(Stop::Budget);
                }
                // Under a tighter bound, the merges so far may be needless.
                Err(Setback::Wide | Setback::Merge { .. }) => {
                    (partition, merges) = (Partition::new(&system), Vec::new());
                    bound = match bound {
                        Bound::None => Bound::Ranges(Ranges::guess(model, slots, widenings, limits)?),
                        _ => Bound::Sample(Sample::take(model, &partition, widenings, limits)?),
                    };
                }
            }
        }
    }

    pub fn is_bounded(&self) -> bool {
        self.is_bounded
    }

    /// Whether some step, which may be unreachable, starts a process that there is no room for.
    pub fn may_outgrow(&self) -> bool {
        self.found.may_outgrow
    }

    /// The network's root is called `name`.
    pub fn into_components(self, name: &str) -> Result<Components, Indivisible> {
        let Self { probes, partition, found, merges, is_bounded } = self;
        let mut ranks = assemble::Ranks::default();
        let (network, components) = assemble::network(name, probes.program(), &partition, found, Some(&mut ranks));
        let mut flat = network.flatten().map_err(|too_large| Indivisible(too_large.message))?;
        let ranked = |(place, (rank, step))| {
            let label = flat.labels.add(Label::Marker(Marker::Ranked(place)));
            Ranked { label, rank, step: flat.labels.add(step) }
        };
        let (ranking, legend) = ((0..).zip(ranks).map(ranked).collect(), Box::new(Legend { partition, components }));
        Ok(Components { flat: Arc::new(flat), merges, is_bounded, legend, ranking })
    }

    /// As [`Self::into_components`], without the steps that fail.
    pub fn into_hierarchy(mut self, name: &str) -> Hierarchy {
        let has_priorities = self.found.has_priorities();
        let Found { joints, labels, .. } = &mut self.found;
        let may_fail =
            joints.extract_if(.., |joint| labels.get(joint.label).marker() == Some(Marker::Fault)).count() > 0;
        let (network, _) = assemble::network(name, self.probes.program(), &self.partition, self.found, None);
        Hierarchy {
            network: Arc::new(network),
            merges: self.merges,
            may_fail,
            has_priorities,
            is_bounded: self.is_bounded,
        }
    }
}
