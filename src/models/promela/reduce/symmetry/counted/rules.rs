//! The successors of a counted state, from a memo of what each step adds to it.
//!
//! A *part* is a process that is no member, or the first member in some local state. Its steps depend on the shared bits in
//! their footprint. If that has a byte of another member, they also depend on the counts, but only up to the cutoff. So one
//! *rule* serves all states that agree on these, and only a state that has no rule yet is expanded and stepped.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::super::quotient::SortingStepper;
use super::translator::Translator;
use super::{Count, Counted};
use crate::core::lts::{Batch, Contribution, Halt, PartStepper, Stepper, System};

/// Credit is counted so that a state that is stepped in the plain way earns 1. Rules are not used while it is negative.
const RECALLED_CREDIT: i64 = 8;
const MISS_COST: i64 = 2 * RECALLED_CREDIT;
const MAX_CREDIT: i64 = 1 << 17;
/// So many states are stepped in the plain way at first, and whenever the credit is spent. A short search compiles no
/// code for footprints.
const NAP_STATES: i64 = if cfg!(test) { 2 } else { 1 << 12 };
/// What the rules then get to prove themselves.
const TRIAL_CREDIT: i64 = 1 << 13;
/// Past so many words of keys and effects, all rules are forgotten.
const MAX_WORDS: usize = 1 << 20;
/// What a rule takes beside those.
const RULE_WORDS: usize = 8;
const SHORT_WORDS: usize = 2;

#[derive(Clone)]
struct Rule {
    share: Contribution,
    /// Rows of [`Rules::effects`].
    steps: Range<usize>,
}

#[derive(Clone, Default)]
struct Part {
    /// The union of its footprints: words of a view, each with some of its bits.
    mask: Vec<(usize, u64)>,
    /// The rules, by the bits of a view under the mask. Most keys are short, and those need no allocation.
    short: FxHashMap<[u64; SHORT_WORDS], Rule>,
    long: FxHashMap<Box<[u64]>, Rule>,
}

impl Part {
    #[inline]
    fn short_key(&self, view: &[u64]) -> Option<[u64; SHORT_WORDS]> {
        let word = |at: usize| self.mask.get(at).map_or(0, |&(word, bits)| view[word] & bits);
        (self.mask.len() <= SHORT_WORDS).then(|| std::array::from_fn(word))
    }

    #[inline]
    fn long_key<'k>(&self, view: &[u64], key: &'k mut Vec<u64>) -> &'k [u64] {
        key.clear();
        key.extend(self.mask.iter().map(|&(word, bits)| view[word] & bits));
        key
    }

    #[inline]
    fn recall(&self, view: &[u64], key: &mut Vec<u64>) -> Option<Rule> {
        self.short_key(view)
            .map_or_else(|| self.long.get(self.long_key(view, key)), |key| self.short.get(&key))
            .cloned()
    }

    fn remember(&mut self, view: &[u64], key: &mut Vec<u64>, rule: Rule) {
        match self.short_key(view) {
            Some(key) => self.short.insert(key, rule),
            None => self.long.insert(self.long_key(view, key).into(), rule),
        };
    }

    fn forget(&mut self) {
        (self.short, self.long) = Default::default();
    }
}

struct Rules<'a> {
    /// Its machine tells footprints.
    touching: SortingStepper<'a>,
    /// One for each counter, and then one for each pid.
    parts: Vec<Part>,
    /// Each row is added to a state, word by word.
    effects: Batch,
    words: usize,
    /// Whether the mask of some part has the counts.
    sees_counts: bool,
    /// The state at hand. Once a part sees them, its counts are cut off.
    view: Vec<u64>,
    key: Vec<u64>,
    footprint: Vec<u64>,
    /// The pids that are no members.
    others: Vec<usize>,
    /// The pid and the number of each part of the state at hand.
    present: Vec<(usize, usize)>,
}

pub struct CountingStepper<'a> {
    system: &'a Counted<'a>,
    translator: Translator<'a>,
    plain: SortingStepper<'a>,
    /// Made when first needed. It is `Some(None)` if no footprints can be had.
    rules: Option<Option<Rules<'a>>>,
    credit: i64,
    /// Successors in the sorted form.
    batch: Batch,
}

impl<'a> CountingStepper<'a> {
    pub fn new(system: &'a Counted<'a>) -> Self {
        let (plain, batch) = (system.sorted.sorting_stepper(), Batch::new(system.sorted.width()));
        Self { system, translator: Translator::new(system), plain, rules: None, credit: -NAP_STATES, batch }
    }

    fn step_plainly(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        self.batch.clear();
        let is_started = self.plain.unsorted_successors(self.translator.expand(state), &mut self.batch)?;
        for row in 0..self.batch.len() {
            let next = out.push(self.plain.orbit(self.batch.labels()[row])?, state);
            match self.system.in_prelude(state) {
                Some(_) if is_started => self.translator.count_all(self.batch.state_mut(row), next)?,
                Some(_) => self.translator.count_first(self.batch.state_mut(row), next)?,
                None => self.translator.count_next(self.batch.state_mut(row), next)?,
            }
        }
        Ok(())
    }

    /// Gives `None`, with anything in `out`, where only the plain way can tell.
    fn step_by_rules(&mut self, state: &[u64], out: &mut Batch) -> Option<()> {
        let Self { system, translator, rules, credit, batch, .. } = self;
        let rules = rules.get_or_insert_with(|| Rules::new(system)).as_mut()?;
        rules.enter(system, state, translator.orders());
        let (first, mut suffices) = (out.len(), false);
        for at in 0..rules.present.len() {
            let (pid, part) = rules.present[at];
            let Rule { share, steps } = match rules.parts[part].recall(&rules.view, &mut rules.key) {
                Some(rule) => rule,
                None => {
                    *credit -= MISS_COST;
                    rules.learn(system, (state, pid, part), translator, batch)?
                }
            };
            if share.is_alone {
                out.truncate(first);
            }
            for step in steps {
                let next = out.push(rules.effects.labels()[step], state);
                next.iter_mut()
                    .zip(rules.effects.state(step))
                    .for_each(|(word, more)| *word = word.wrapping_add(*more));
            }
            if share.is_alone {
                return Some(());
            }
            suffices |= share.suffices;
        }
        suffices.then_some(())
    }
}

impl Stepper for CountingStepper<'_> {
    fn successors(&mut self, state: &[u64], out: &mut Batch) -> Result<(), Halt> {
        let (state, first) = (&state[..self.system.width()], out.len());
        if self.credit < 0 || self.system.in_prelude(state).is_some() {
            self.credit = if self.credit == -1 { TRIAL_CREDIT } else { self.credit + 1 };
            return self.step_plainly(state, out);
        }
        let is_recalled = self.step_by_rules(state, out).is_some();
        self.credit = MAX_CREDIT.min(self.credit + if is_recalled { RECALLED_CREDIT } else { -MISS_COST });
        if self.credit < 0 {
            self.credit = -NAP_STATES;
        }
        if is_recalled {
            return Ok(());
        }
        out.truncate(first);
        self.step_plainly(state, out)
    }
}

impl<'a> Rules<'a> {
    fn new(system: &'a Counted<'a>) -> Option<Self> {
        let (sorted, (view, key, footprint, present)) = (system.sorted, Default::default());
        Some(Self {
            touching: sorted.sorting_stepper_of(sorted.reduced.inner.touching_machine()?),
            parts: vec![Part::default(); system.counters + sorted.start.processes.len()],
            effects: Batch::new(system.width()),
            words: 0,
            sees_counts: false,
            view,
            key,
            footprint,
            others: sorted.others().collect(),
            present,
        })
    }

    /// Lists the parts of `state` in the order of their pids.
    #[inline]
    fn enter(&mut self, system: &Counted<'_>, state: &[u64], orders: &[Vec<usize>]) {
        if self.words > MAX_WORDS {
            self.parts.iter_mut().for_each(Part::forget);
            self.effects.clear();
            self.words = 0;
        }
        state.clone_into(&mut self.view);
        self.cut_off(system);
        self.present.clear();
        let counts = system.counts(state);
        for (group, order) in system.sorted.groups.iter().zip(orders) {
            let mut first = 0;
            for &counter in order.iter().filter(|&&counter| counts[counter] > 0) {
                self.present.push((group.pids[first], counter));
                first += usize::from(counts[counter]);
            }
        }
        self.present.extend(self.others.iter().map(|&pid| (pid, system.counters + pid)));
        self.present.sort_unstable_by_key(|&(pid, _)| pid);
    }

    #[inline]
    fn cut_off(&mut self, system: &Counted<'_>) {
        if self.sees_counts {
            let counts: &mut [Count] = bytemuck::cast_slice_mut(&mut self.view[system.count_words()]);
            counts.iter_mut().for_each(|count| *count = system.cutoff.min(*count));
        }
    }

    /// Steps the process `pid` of `state`, which is its `part`.
    #[cold]
    fn learn(
        &mut self,
        system: &Counted<'_>,
        (state, pid, part): (&[u64], usize, usize),
        translator: &mut Translator<'_>,
        batch: &mut Batch,
    ) -> Option<Rule> {
        let (expanded, first) = (translator.expand(state), self.effects.len());
        self.touching.enter(expanded);
        self.footprint.clear();
        self.footprint.resize(expanded.len(), 0);
        batch.clear();
        let share = self.touching.inner.step_part(expanded, pid, batch, &mut self.footprint)?;
        for row in 0..batch.len() {
            let effect = self.effects.push(self.touching.orbit(batch.labels()[row]).ok()?, state);
            translator.count_next(batch.state_mut(row), effect).ok()?;
            effect.iter_mut().zip(state).for_each(|(new, old)| *new = new.wrapping_sub(*old));
        }
        self.widen_mask(system, pid, part);
        let rule = Rule { share, steps: first..self.effects.len() };
        self.words += RULE_WORDS + self.parts[part].mask.len() + batch.len() * state.len();
        self.parts[part].remember(&self.view, &mut self.key, rule.clone());
        Some(rule)
    }

    /// Adds the last footprint to the mask of `part`. If that grows, the keys of its rules are too short.
    fn widen_mask(&mut self, system: &Counted<'_>, pid: usize, part: usize) {
        let (part, mut wider) = (&mut self.parts[part], vec![0; system.width()]);
        system.shared.iter().zip(&mut wider[1..]).for_each(|(&(word, bits), own)| *own = self.footprint[word] & bits);
        let own = system.owners[system.sorted.reduced.inner.layout().location_bytes(pid).start];
        let mut touched = bytemuck::cast_slice::<_, u8>(&self.footprint).iter().zip(&system.owners);
        if touched.any(|(&byte, &owner)| byte != 0 && owner.is_some() && owner != own) {
            wider[system.count_words()].fill(!0);
            self.sees_counts = true;
        }
        part.mask.iter().for_each(|&(word, bits)| wider[word] |= bits);
        let wider = Vec::from_iter(wider.into_iter().enumerate().filter(|&(_, bits)| bits != 0));
        if wider != part.mask {
            part.mask = wider;
            part.forget();
        }
        self.cut_off(system);
    }
}
