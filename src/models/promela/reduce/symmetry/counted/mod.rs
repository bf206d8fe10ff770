//! The quotient as the number of members in each local state, for families whose ids no one else stores.
//!
//! A *local state* is all that one member owns. This system is isomorphic to the sorted one: its states stand for the
//! representatives, and have their successors in the same order. But a state is as wide as there are local states, and a
//! step costs what they do, however many members there are.
//!
//! Local states get their counters as they are met. A search that runs out of counters, or that meets a state which has no
//! such form, halts and leaves a [`Misfit`].

mod rules;
#[cfg(test)]
mod tests;
mod translator;

use std::ops::Range;
use std::sync::OnceLock;

use indexmap::IndexSet;

use super::super::independence::has_rendezvous;
use super::group::{Group, Member};
use super::quotient::Sorted;
use crate::core::lts::{Batch, Halt, LabelTable, Path, State, Stepper, System};
use crate::models::frontend::{Lifted, PathEnd, StandIn, Valuator};
use crate::models::promela::ir::*;
use crate::models::promela::propositions::{Test, reads_timeout};
use crate::{Capacity, Limits, Stop};
use rules::CountingStepper;
use translator::{LocalStates, Translator};

/// With fewer members, or more counters for each, the sorted form is the smaller one.
const MIN_MEMBERS: usize = if cfg!(test) { 3 } else { 12 };
const COUNTERS_PER_MEMBER: usize = if cfg!(test) { 12 } else { 4 };
const MAX_COUNTERS: usize = 512;
const COUNTERS_PER_WORD: usize = size_of::<u64>() / size_of::<Count>();

type Count = u16;

/// Why a search had to halt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Misfit {
    /// There are more local states than counters.
    NoRoom,
    /// A state is more than its counts, since one member names another or loops inside an `atomic`.
    Uncountable,
}

/// A state has a word for its place in `prelude`, then the `shared` words, and then the counters.
pub struct Counted<'a> {
    sorted: &'a Sorted<'a>,
    /// The words of a sorted state that have bits which can change and which no member owns, each with those bits.
    shared: Vec<(usize, u64)>,
    /// A sorted state, which gives the bits that never change.
    template: State,
    /// The members of all groups, each after its group.
    members: Vec<(usize, Member)>,
    /// By byte of a sorted state, an index into `members`.
    owners: Vec<Option<u16>>,
    counters: usize,
    /// No step can tell this count from a higher one.
    cutoff: Count,
    local_states: LocalStates,
    /// The first states, which lack some processes or are not yet sorted. They are numbered from 1.
    prelude: IndexSet<State>,
    initial: State,
    misfit: OnceLock<Misfit>,
}

pub fn suits(sorted: &Sorted<'_>) -> bool {
    sorted.groups.iter().map(|it| it.pids.len()).sum::<usize>() >= MIN_MEMBERS
        && sorted.scan.is_none()
        && sorted.reduced.reduction.claim.is_none()
        && sorted.groups.iter().all(|group| group.keeps_ids_to_itself())
}

/// Runs `search` with more and more counters. Returns whether the last search met only states that it could count.
pub fn lend(sorted: &Sorted<'_>, search: &mut dyn FnMut(&Counted<'_>)) -> bool {
    let (program, members) =
        (sorted.reduced.inner.program(), sorted.groups.iter().map(|it| it.pids.len()).sum::<usize>());
    let locations =
        sorted.groups.iter().map(|it| program.proctypes[sorted.start.processes[it.pids[0]]].locations.len());
    let (mut counters, most) = (locations.sum::<usize>(), MAX_COUNTERS.min(COUNTERS_PER_MEMBER * members));
    while suits(sorted)
        && let Some(mut counted) = Counted::new(sorted, counters.min(most))
    {
        if let Ok(initial) = counted.initial_state() {
            counted.initial = initial;
            search(&counted);
        }
        match counted.misfit.get() {
            None => return true,
            Some(Misfit::NoRoom) if counters < most => counters *= 4,
            Some(_) => break,
        }
    }
    false
}

impl<'a> Counted<'a> {
    /// Gives `None` if members of two groups own one byte.
    fn new(sorted: &'a Sorted<'a>, counters: usize) -> Option<Self> {
        let (inner, mut members) = (&sorted.reduced.inner, Vec::new());
        let (mut owners, mut shared) = (vec![None; 8 * inner.width()], vec![!0u64; inner.width()]);
        let is_shared: &mut [u8] = bytemuck::cast_slice_mut(&mut shared);
        // The number of processes stays, and a state that diverges is not counted.
        is_shared[..HEADER_BYTES as usize].fill(0);
        for (at, group) in sorted.groups.iter().enumerate() {
            for (byte, member) in group.owners.iter().enumerate().filter_map(|(byte, it)| Some((byte, (*it)?))) {
                owners[byte].replace(members.len() as u16 + member).is_none().then_some(())?;
                is_shared[byte] = 0;
            }
            members.extend((0..group.pids.len()).map(|member| (at, member)));
            let layout = inner.layout();
            group.pids.iter().for_each(|&pid| is_shared[layout.frame(pid)..layout.frame(pid + 1)].fill(0));
        }
        let Program { globals, written, .. } = inner.program();
        for (constant, _) in globals.variables.iter().zip(written).filter(|&(_, &is_written)| !is_written) {
            is_shared[constant.offset as usize..][..constant.bytes as usize].fill(0);
        }
        let (prelude, template) = prelude(sorted)?;
        Some(Self {
            sorted,
            shared: shared.into_iter().enumerate().filter(|&(_, bits)| bits != 0).collect(),
            template,
            members,
            owners,
            counters: counters.next_multiple_of(COUNTERS_PER_WORD),
            cutoff: cutoff(sorted),
            local_states: LocalStates::default(),
            prelude,
            initial: State::default(),
            misfit: OnceLock::new(),
        })
    }

    fn initial_state(&self) -> Result<State, Halt> {
        let (mut initial, mut translator) = (vec![0; self.width()], Translator::new(self));
        // The keys of local states are worked out in the template, so it must be countable too.
        translator.count_all(&mut self.template.clone(), &mut initial)?;
        translator.count_first(&mut self.sorted.initial(), &mut initial).map(|()| initial.into())
    }

    fn count_words(&self) -> Range<usize> {
        1 + self.shared.len()..1 + self.shared.len() + self.counters / COUNTERS_PER_WORD
    }

    #[inline]
    fn counts<'s>(&self, state: &'s [u64]) -> &'s [Count] {
        bytemuck::cast_slice(&state[self.count_words()])
    }

    #[inline]
    fn in_prelude(&self, state: &[u64]) -> Option<&State> {
        self.prelude.get_index((state[0] as usize).checked_sub(1)?)
    }

    /// Gives a `sorted` state the shared bits of `state`.
    #[inline]
    fn write_shared(&self, state: &[u64], sorted: &mut [u64]) {
        self.shared.iter().zip(&state[1..]).for_each(|(&(word, bits), own)| sorted[word] = sorted[word] & !bits | own);
    }

    #[cold]
    fn give_up(&self, misfit: Misfit) -> Halt {
        self.misfit.get_or_init(|| misfit);
        Halt::Capacity(Capacity::LocalStates)
    }
}

/// The states of `sorted` before the first representative, and one that has all processes.
fn prelude(sorted: &Sorted<'_>) -> Option<(IndexSet<State>, State)> {
    let (mut stepper, mut batch) = (sorted.sorting_stepper(), Batch::new(sorted.width()));
    let (mut prelude, mut state) = (IndexSet::new(), sorted.initial());
    while !stepper.is_started(&state) {
        batch.clear();
        (stepper.successors(&state, &mut batch).is_ok() && batch.len() == 1).then_some(())?;
        prelude.insert(std::mem::replace(&mut state, batch.state(0).into())).then_some(())?;
    }
    let mut representative = state.clone();
    stepper.sorters.iter_mut().for_each(|sorter| _ = sorter.sort(&mut representative));
    prelude.extend((state != representative).then_some(state));
    Some((prelude, representative))
}

/// A step moves one member, or two in a rendezvous. The partial-order reduction then asks whether there is another in some
/// local state, or under fairness, whether there are two. A loop over ids, and a chain of rendezvous, can count them all. And
/// a local array that ids index is written as a whole where it is declared or dies, which moves them all.
fn cutoff(sorted: &Sorted<'_>) -> Count {
    let (program, layout) = (sorted.reduced.inner.program(), sorted.reduced.inner.layout());
    let has_chain = |edge: &Edge| {
        let next = program.edges_at(edge.target).iter().filter(|_| edge.keeps_control);
        next.chain(matches!(edge.action, Action::DStep(_)).then_some(edge))
            .any(|it| has_rendezvous(program, &it.action))
    };
    let has_local_array = |group: &Group<'_>| {
        sorted.others().flat_map(|pid| &group.owners[layout.frame(pid)..layout.frame(pid + 1)]).any(Option::is_some)
    };
    if sorted.groups.iter().any(|it| it.is_looped_over || has_local_array(it)) || program.edges.iter().any(has_chain) {
        return Count::MAX;
    }
    let rivals = sorted.reduced.independence.as_ref().map_or(0, |it| 1 + Count::from(it.is_fair));
    1 + Count::from(program.uses.rendezvous) + rivals
}

impl System for Counted<'_> {
    fn width(&self) -> usize {
        self.count_words().end
    }

    fn initial(&self) -> State {
        self.initial.clone()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        Box::new(CountingStepper::new(self))
    }

    fn labels(&self) -> &LabelTable {
        self.sorted.labels()
    }
}

impl StandIn for Counted<'_> {
    fn is_valid_end(&self, state: &[u64]) -> bool {
        self.sorted.is_valid_end(Translator::new(self).expand(state))
    }

    fn valuator(&self, touching: bool) -> Option<Box<dyn Valuator + '_>> {
        let program = self.sorted.reduced.inner.program();
        // An atom that read a member would name it, and so set it apart.
        let reads_members = |test: &Test| test.watcher(program).is_none_or(|atoms| reads_timeout(program, atoms));
        let translator = self.sorted.reduced.reduction.tests.iter().any(reads_members).then(|| Translator::new(self));
        let inner = self.sorted.valuator(false).filter(|_| !touching)?;
        Some(Box::new(CountedValuator { system: self, inner, translator, scratch: self.template.clone() }))
    }

    fn lift(&self, path: &Path, end: PathEnd, limits: &Limits) -> Result<Lifted, Stop> {
        let mut translator = Translator::new(self);
        let steps = path.steps.iter().map(|(label, state)| (*label, translator.expand(state).into())).collect();
        self.sorted.lift(&Path { steps, loop_start: path.loop_start }, end, limits)
    }
}

struct CountedValuator<'a> {
    system: &'a Counted<'a>,
    inner: Box<dyn Valuator + 'a>,
    /// Present if a proposition depends on the members.
    translator: Option<Translator<'a>>,
    scratch: State,
}

impl Valuator for CountedValuator<'_> {
    fn evaluate(&mut self, state: &[u64], truth: &mut [bool]) -> Result<(), Halt> {
        let sorted = match (&mut self.translator, self.system.in_prelude(state)) {
            (_, Some(first)) => first,
            (Some(translator), None) => translator.expand(state),
            (None, None) => {
                self.system.write_shared(state, &mut self.scratch);
                &self.scratch[..]
            }
        };
        self.inner.evaluate(sorted, truth)
    }

    fn failure(&self) -> Option<String> {
        self.inner.failure()
    }

    /// It is never a touching one.
    fn move_touched_to(&mut self, _: &mut [u64]) {}
}
