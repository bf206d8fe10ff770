//! Whether one piece of text does to a permuted state what another does to the state.
//!
//! Whatever follows from constants, `_pid` and locals that keep one value is evaluated first. So `fork[(_pid + 1) % N]` is
//! just a channel, and any arithmetic on ids is allowed. What is left must be the same but for its cells and channels.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::families::is_closing;
use crate::models::promela::Layout;
use crate::models::promela::ir::*;

/// The most pairs of cells that one comparison looks at.
const MAX_WORK: usize = 1 << 22;

/// A permutation of processes, of the cells of the globals, and of channels. What it does not list stays.
#[derive(Clone, Default)]
pub struct Correspondence {
    pub pids: Vec<usize>,
    /// By offset.
    pub cells: FxHashMap<u32, u32>,
    pub channels: BTreeMap<i32, i32>,
    /// The offsets of the cells whose values change too.
    pub renamed: FxHashSet<u32>,
}

impl Correspondence {
    /// Moves each process of each of the `rings` to the place of the next.
    pub fn of_pids<'p>(processes: usize, rings: impl IntoIterator<Item = &'p [usize]>) -> Self {
        let mut pids = Vec::from_iter(0..processes);
        for ring in rings {
            ring.iter().zip(ring.iter().cycle().skip(1)).for_each(|(&from, &to)| pids[from] = to);
        }
        Self { pids, ..Self::default() }
    }

    pub fn channel(&self, id: i32) -> i32 {
        self.channels.get(&id).copied().unwrap_or(id)
    }

    pub fn fixes_cells(&self, state: &[u8]) -> bool {
        self.cells.iter().all(|(&from, &to)| state[from as usize] == state[to as usize])
    }

    /// Whether it fixes what an atom can read of a state that has empty channels and lacks some processes.
    pub fn fixes_early_state(&self, state: &[u8]) -> bool {
        (0..Layout::process_count(state)).all(|pid| self.pids[pid] == pid) && self.fixes_cells(state)
    }
}

/// What is known of a process for all its life.
#[derive(Default)]
pub struct Instance {
    pub pid: Option<usize>,
    /// By offset, the scalars that have one value wherever they are read.
    pub locals: FxHashMap<u32, i32>,
}

impl Instance {
    pub fn value(&self, program: &Program, expr: &Expr) -> Option<i32> {
        expr.value(&|leaf| match leaf {
            Expr::Pid => Some(self.pid? as i32),
            Expr::Load(place) => self.cell(program, place),
            _ => None,
        })
    }

    fn cell(&self, program: &Program, place: &Place) -> Option<i32> {
        let offset = place.offset_by(&|index| self.value(program, index))?;
        if let Var::Local(_) = place.var {
            self.locals.get(&offset).copied()
        } else {
            program.constant_cell(place, offset)
        }
    }
}

/// The same thing in the first text and in the second.
type Both<T> = [T; 2];

/// Compares texts. Each method tells whether the second is shown to be the image of the first.
pub struct Texts<'a> {
    program: &'a Program,
    /// If it is owned, the cells and channels that are met are added to it.
    pub correspondence: Cow<'a, Correspondence>,
    /// Whose texts they are. Atoms have none.
    pub instances: Option<Both<&'a Instance>>,
    work: usize,
}

impl<'a> Texts<'a> {
    pub fn of_atoms(program: &'a Program, correspondence: &'a Correspondence) -> Self {
        Self { program, correspondence: Cow::Borrowed(correspondence), instances: None, work: 0 }
    }

    pub fn extending(program: &'a Program, correspondence: Correspondence) -> Self {
        Self { program, correspondence: Cow::Owned(correspondence), instances: None, work: 0 }
    }

    fn values(&self, exprs: Both<&Expr>) -> Both<Option<i32>> {
        [0, 1].map(|side| match self.instances {
            Some(instances) => instances[side].value(self.program, exprs[side]),
            None => self.program.constant(exprs[side]),
        })
    }

    fn all(&mut self, [own, other]: Both<&[Expr]>) -> bool {
        own.len() == other.len() && own.iter().zip(other).all(|(own, other)| self.expr([own, other]))
    }

    pub fn expr(&mut self, exprs: Both<&Expr>) -> bool {
        match (self.values(exprs), exprs) {
            ([Some(own), Some(other)], _) => own == other,
            ([Some(_), None] | [None, Some(_)], _) => false,
            (_, [Expr::Load(own), Expr::Load(other)]) => self.place([own, other], 1),
            (_, [Expr::Timeout, Expr::Timeout]) => self.instances.is_some(),
            (_, [Expr::Unary(op, own), Expr::Unary(also, other)]) => op == also && self.expr([own, other]),
            (_, [Expr::Nondeterminism(own), Expr::Nondeterminism(other)]) => self.expr([own, other]),
            (_, [Expr::Binary(op, own), Expr::Binary(also, other)]) => op == also && self.all([&own[..], &other[..]]),
            (_, [Expr::Conditional(own), Expr::Conditional(other)]) => match self.values([&own[0], &other[0]]) {
                [Some(holds), Some(also)] => {
                    self.expr([&own[1 + usize::from(holds == 0)], &other[1 + usize::from(also == 0)]])
                }
                _ => self.all([&own[..], &other[..]]),
            },
            (_, [Expr::Channel(query, own), Expr::Channel(also, other)]) => query == also && self.channel([own, other]),
            // A message may hold ids, which an atom would not rename.
            (_, [Expr::Poll(own), Expr::Poll(other)]) => self.instances.is_some() && self.receive([own, other]),
            (_, [Expr::At { process: own, label }, Expr::At { process: other, label: also }]) => {
                let [at, also] = [label, also].map(|&label| self.program.remote_labels[label]);
                let [Some(own), Some(other)] = self.values([own, other]) else { return false };
                at == also
                    && !is_closing(self.program, at)
                    && self.correspondence.pids.get(own as usize) == Some(&(other as usize))
            }
            _ => false,
        }
    }

    fn channel(&mut self, exprs: Both<&Expr>) -> bool {
        let [Some(own), Some(other)] = self.values(exprs) else { return false };
        match &mut self.correspondence {
            Cow::Borrowed(known) => known.channel(own) == other,
            Cow::Owned(growing) => *growing.channels.entry(own).or_insert(other) == other,
        }
    }

    /// For `count` scalars in a row. Where a subscript is not known, each cell that it can choose must correspond.
    fn place(&mut self, [own, other]: Both<&Place>, count: u32) -> bool {
        if (own.var, own.scalar, own.subscripts.len()) != (other.var, other.scalar, other.subscripts.len()) {
            return false;
        }
        let mut offsets = vec![[own.offset, other.offset]];
        for (own, other) in own.subscripts.iter().zip(&other.subscripts) {
            let in_range = |index: Option<i32>| index.map(|index| index as u32).filter(|&index| index < own.length);
            let indices = match self.values([&own.index, &other.index]).map(in_range) {
                _ if (own.length, own.stride) != (other.length, other.stride) => return false,
                [Some(own), Some(other)] => vec![[own, other]],
                _ if self.expr([&own.index, &other.index]) => (0..own.length).map(|index| [index; 2]).collect(),
                _ => return false,
            };
            let moved = |base: &Both<u32>| {
                Vec::from_iter(indices.iter().map(|at| [0, 1].map(|side| base[side] + at[side] * own.stride)))
            };
            offsets = offsets.iter().flat_map(moved).collect();
        }
        let bytes = count * own.scalar.bytes();
        self.work += offsets.len() * bytes as usize;
        let mut pairs = offsets.into_iter().flat_map(|[own, other]| (own..).zip(other..).take(bytes as usize));
        match (own.var, &mut self.correspondence) {
            _ if self.work > MAX_WORK => false,
            (Var::Local(_), _) => pairs.all(|(own, other)| own == other),
            (Var::Global(_), Cow::Owned(growing)) => {
                pairs.all(|(own, other)| *growing.cells.entry(own).or_insert(other) == other)
            }
            (Var::Global(_), Cow::Borrowed(known)) => pairs
                .all(|(own, other)| *known.cells.get(&own).unwrap_or(&own) == other && !known.renamed.contains(&own)),
            (Var::Header | Var::Priority, _) => false,
        }
    }

    fn receive(&mut self, [own, other]: Both<&Receive>) -> bool {
        (own.random, own.patterns.len()) == (other.random, other.patterns.len())
            && self.channel([&own.channel, &other.channel])
            && own.patterns.iter().zip(&other.patterns).all(|patterns| match patterns {
                (Pattern::Equal(own), Pattern::Equal(other)) => self.expr([own, other]),
                (Pattern::Store(own), Pattern::Store(other)) => self.place([own, other], 1),
                (own, other) => own == other,
            })
    }

    /// Only atoms may have two different actions.
    pub fn action(&mut self, actions @ [action, _]: Both<&Action>) -> bool {
        match (actions, self.instances) {
            ([Action::Test(own), Action::Test(other)], _) => self.expr([own, other]),
            (_, Some(instances)) => self.statement(action, instances[0]),
            (_, None) => false,
        }
    }

    fn statement(&mut self, action: &Action, instance: &Instance) -> bool {
        match action {
            Action::Skip | Action::Else | Action::Exit => true,
            Action::Test(expr) | Action::Assert(expr) | Action::Evaluate(expr) => self.expr([expr; 2]),
            // Its text is no event.
            Action::Print(print) => print.values.iter().all(|(value, _)| {
                !value.may_fail() || self.values([value; 2]).iter().all(Option::is_some) || self.expr([value; 2])
            }),
            Action::Assign(sets) => sets.iter().all(|Assignment { place, value, count }| {
                let is_known = matches!(place.var, Var::Local(_)) && instance.locals.contains_key(&place.offset);
                is_known || (self.place([place; 2], *count) && self.expr([value; 2]))
            }),
            Action::Send(send) => self.channel([&send.channel; 2]) && self.all([&send.values; 2]),
            Action::Receive { receive, .. } => self.receive([receive; 2]),
            Action::DStep(step) => step.locations.iter().flatten().all(|edge| self.statement(&edge.action, instance)),
            Action::SetPriority { .. } => false,
        }
    }
}
