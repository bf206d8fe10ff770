//! Infers which values of a program can meet, and what is done with them.
//!
//! Two values have one *sort* if one is assigned to, compared for equality with, or sent as the other. An index has the
//! sort of its array's axis. A sort with nothing else done to it is a scalarset (Ip and Dill, "Better Verification
//! Through Symmetry", 1996). Adding a constant keeps the sort, so that `seat[_pid - 1]` is indexed by ids.

mod statements;

use formats::promela::Span;
use rustc_hash::FxHashMap;

use super::choices::Choices;
use super::families::Observer;
use super::start::Start;
use super::{Obstacle, counters};
use crate::models::promela::ir::*;
use crate::models::promela::machine::OpenChannel;
use crate::models::promela::propositions::Test;

/// A value of a sort, plus a constant.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub sort: usize,
    pub shift: i32,
}

impl Term {
    fn plus(self, shift: i32) -> Self {
        Self { shift: self.shift.wrapping_add(shift), ..self }
    }
}

/// What the text says about a term.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    /// It is ordered, computed with, or computed.
    Number,
    /// A step can tell this value from the others.
    Named(i32),
    /// It has this value at the [`Start`].
    Initial(i32),
    /// It is the `_pid` of this process.
    Pid(usize),
    /// It is cut to this type.
    Stored(Scalar),
    /// It indexes an array of this length.
    Index(u32),
    /// It takes each value from the first to the second.
    Counted(i32, i32),
    Channel,
    /// It is what this edge reads from this counter of its process.
    Counter(u32, EdgeId),
    /// It is one of the constants of this free choice.
    Offered {
        choice: usize,
        value: i32,
        is_rendezvous: bool,
    },
    /// A receive compares it with a value that is no constant.
    Matched,
}

/// An array that a cell lies in.
#[derive(Clone, Copy)]
pub struct Axis {
    pub term: Term,
    pub index: u32,
    pub length: u32,
    pub stride: u32,
}

/// A scalar of a variable. The cells that differ only in their indices share their terms.
#[derive(Clone)]
pub struct SortedCell {
    pub variable: u32,
    pub offset: u32,
    pub scalar: Scalar,
    pub meaning: Meaning,
    pub term: Term,
    /// The outermost first.
    pub axes: Vec<Axis>,
}

/// The globals, or the locals of a proctype.
pub type Scope = Option<ProctypeId>;

pub struct Sorts<'a> {
    pub program: &'a Program,
    pub start: &'a Start,
    pub choices: Choices,
    /// The sends in loops that the sorts are right for only if they never block.
    pub assumed: Vec<EdgeId>,
    observer: Observer<'static>,
    /// A union-find forest: each sort in terms of its parent.
    parents: Vec<Term>,
    /// By root, the fields of the messages of the channels of that sort.
    fields: Vec<Vec<Term>>,
    facts: Vec<(Term, Fact, Span)>,
    /// In the order of their offsets.
    cells: FxHashMap<Scope, Vec<SortedCell>>,
    /// By proctype.
    pids: Vec<Term>,
    /// What is being read.
    scope: Scope,
    edge: EdgeId,
    span: Span,
    /// The counters of its process, if that may scan. Each read of one has a sort of its own.
    counters: Vec<u32>,
    /// The counter of the atomic loop that it is in, and the term of that.
    round: Option<(u32, Term)>,
}

type Inferred<T = ()> = Result<T, Obstacle>;

impl<'a> Sorts<'a> {
    /// Reads the processes from the `start` on, and the claim or atoms of the `observer`.
    pub fn infer(program: &'a Program, start: &'a Start, observer: &Observer<'_>) -> Inferred<Self> {
        let (parents, fields, facts, cells, pids, counters, span) = Default::default();
        let mut this = Self {
            program,
            start,
            choices: Choices::find(program, observer),
            assumed: Vec::new(),
            observer: Observer { tests: &[], apart: &[], ..*observer },
            parents,
            fields,
            facts,
            cells,
            pids,
            scope: None,
            edge: 0,
            span,
            counters,
            round: None,
        };
        this.pids = program.proctypes.iter().map(|_| this.fresh()).collect();
        for (pid, &id) in start.processes.iter().enumerate() {
            this.facts.push((this.pids[id], Fact::Pid(pid), program.proctypes[id].span));
        }
        let scopes = || std::iter::once(None).chain((0..program.proctypes.len()).map(Some));
        scopes().for_each(|scope| this.declare(scope));
        this.fix_constants();
        this.read_start();
        for id in this.running_scopes().into_iter().flatten() {
            let may_scan = observer.allows_scan && start.only_process(id).is_some();
            this.counters =
                if may_scan { counters::of(program, id).iter().map(|counter| counter.0).collect() } else { Vec::new() };
            this.proctype(id, |_| true)?;
            this.tie_constants(id);
        }
        this.counters.clear();
        for id in observer.watchers(program) {
            let is_watched =
                |edge| program.proctypes[id].role != Role::Atoms || observer.tests.contains(&Test::Atom(edge));
            this.proctype(id, is_watched)?;
            this.note(this.pids[id], Fact::Number);
        }
        for sort in 0..this.parents.len() {
            this.parents[sort] = this.root(Term { sort, shift: 0 });
        }
        this.check_channels().map(|()| this)
    }

    /// The same value in terms of the root of its sort.
    pub fn root(&self, mut term: Term) -> Term {
        while self.parents[term.sort].sort != term.sort {
            term = self.parents[term.sort].plus(term.shift);
        }
        term
    }

    /// What is added to a value of `base` to give one of `term`, if they have one sort.
    pub fn distance(&self, base: Term, term: Term) -> Option<i32> {
        let (base, term) = (self.root(base), self.root(term));
        (base.sort == term.sort).then(|| term.shift.wrapping_sub(base.shift))
    }

    /// The facts about the sort of `base`, each with the distance of its term.
    pub fn facts_of(&self, base: Term) -> impl Iterator<Item = (i32, Fact, Span)> {
        self.facts.iter().filter_map(move |&(term, fact, span)| Some((self.distance(base, term)?, fact, span)))
    }

    /// The globals, and each proctype that has a process.
    pub fn running_scopes(&self) -> Vec<Scope> {
        let types = std::collections::BTreeSet::from_iter(self.start.processes.iter().copied());
        std::iter::once(None).chain(types.into_iter().map(Some)).collect()
    }

    /// Each edge that reads a counter, with the counter and the term of what it reads.
    pub fn counter_reads(&self) -> impl Iterator<Item = (Term, u32, EdgeId)> {
        self.facts.iter().filter_map(|&(term, fact, _)| {
            if let Fact::Counter(counter, edge) = fact { Some((term, counter, edge)) } else { None }
        })
    }

    /// Each constant of a free choice, after its term.
    pub fn offered(&self) -> impl Iterator<Item = (Term, i32)> {
        self.facts.iter().filter_map(|&(term, fact, _)| {
            if let Fact::Offered { value, .. } = fact { Some((self.root(term), value)) } else { None }
        })
    }

    pub fn pid(&self, id: ProctypeId) -> Term {
        self.pids[id]
    }

    pub fn cells(&self, scope: Scope) -> &[SortedCell] {
        &self.cells[&scope]
    }

    pub fn fields(&self, channel: Term) -> &[Term] {
        &self.fields[self.root(channel).sort]
    }

    pub fn is_channel(&self, term: Term) -> bool {
        !self.fields(term).is_empty()
    }

    pub fn region(&self, scope: Scope) -> &'a Region {
        scope.map_or(&self.program.globals, |id| &self.program.proctypes[id].locals)
    }

    fn fresh(&mut self) -> Term {
        let term = Term { sort: self.parents.len(), shift: 0 };
        self.parents.push(term);
        self.fields.push(Vec::new());
        term
    }

    fn note(&mut self, term: Term, fact: Fact) {
        self.facts.push((term, fact, self.span));
    }

    fn fresh_with(&mut self, fact: Fact) -> Term {
        let term = self.fresh();
        self.note(term, fact);
        term
    }

    fn refuse<T>(&self, what: &'static str) -> Inferred<T> {
        Err(Obstacle { what, span: Some(self.span) })
    }

    fn unify(&mut self, one: Term, other: Term) {
        let (one, other) = (self.root(one), self.root(other));
        if one.sort == other.sort {
            if one.shift != other.shift {
                self.note(one, Fact::Number);
            }
            return;
        }
        // The older sort stays the root, which keeps the paths of variables short.
        let (root, child) = if one.sort < other.sort { (one, other) } else { (other, one) };
        self.parents[child.sort] = root.plus(child.shift.wrapping_neg());
        for (number, field) in std::mem::take(&mut self.fields[child.sort]).into_iter().enumerate() {
            let own = self.field(root, number);
            self.unify(own, field);
        }
    }

    fn field(&mut self, channel: Term, number: usize) -> Term {
        let sort = self.root(channel).sort;
        while self.fields[sort].len() <= number {
            let field = self.fresh();
            self.fields[sort].push(field);
        }
        self.fields[sort][number]
    }

    fn declare(&mut self, scope: Scope) {
        let (region, mut cells) = (self.region(scope), Vec::new());
        for (number, variable) in (0..).zip(&region.variables) {
            self.span = variable.span;
            cells.extend(self.cells_of(&variable.shape, number, variable.offset));
        }
        cells.sort_by_key(|cell| cell.offset);
        self.cells.insert(scope, cells);
        for channel in &region.channels {
            let holder = self.cell_at(scope, channel.holder).expect("a cell holds each channel").clone();
            self.span = region.variables[holder.variable as usize].span;
            self.use_as_channel(holder.term);
            for (number, field) in channel.fields.iter().enumerate() {
                let term = self.field(holder.term, number);
                self.note(term, Fact::Stored(field.scalar));
            }
        }
    }

    fn cells_of(&mut self, shape: &Shape, variable: u32, offset: u32) -> Vec<SortedCell> {
        let records = &self.program.records;
        match *shape {
            Shape::Scalar(scalar, meaning) => {
                let term = self.fresh_with(Fact::Stored(scalar));
                self.note(term, Fact::Initial(0));
                vec![SortedCell { variable, offset, scalar, meaning, term, axes: Vec::new() }]
            }
            Shape::Array(ref element, length) => {
                let (term, stride) = (self.fresh_with(Fact::Index(length)), element.bytes(records));
                let first = self.cells_of(element, variable, offset);
                let copy = |index: u32, cell: &SortedCell| SortedCell {
                    offset: cell.offset + index * stride,
                    axes: [&[Axis { term, index, length, stride }][..], &cell.axes].concat(),
                    ..*cell
                };
                (0..length).flat_map(|index| first.iter().map(move |cell| copy(index, cell))).collect()
            }
            Shape::Record(record) => {
                let fields = records[record].fields.iter();
                fields.flat_map(|field| self.cells_of(&field.shape, variable, offset + field.offset)).collect()
            }
        }
    }

    pub fn cell_at(&self, scope: Scope, offset: u32) -> Option<&SortedCell> {
        let cells = self.cells(scope);
        cells.binary_search_by_key(&offset, |cell| cell.offset).ok().map(|at| &cells[at])
    }

    /// Whether `cell` of the globals holds its own channel for ever.
    pub fn is_fixed_holder(&self, cell: &SortedCell) -> bool {
        !self.program.written[cell.variable as usize]
            && self.program.globals.channels.binary_search_by_key(&cell.offset, |channel| channel.holder).is_ok()
    }

    /// Other analyses take a global that is never written for a constant, so no permutation may change one.
    fn fix_constants(&mut self) {
        let (program, mut usual) = (self.program, FxHashMap::default());
        let is_constant = |cell: &&SortedCell| !program.written[cell.variable as usize] && !self.is_fixed_holder(cell);
        for cell in Vec::from_iter(self.cells(None).iter().filter(is_constant).cloned()) {
            self.span = program.globals.variables[cell.variable as usize].span;
            let place = Place::fixed(Var::Global(cell.variable), cell.offset, cell.scalar);
            let value = program.constant_cell(&place, cell.offset);
            self.note(cell.term, value.map_or(Fact::Number, Fact::Named));
            if value.is_none() || *usual.entry(cell.term.sort).or_insert(value) != value {
                cell.axes.iter().for_each(|axis| self.note(axis.term, Fact::Named(axis.index as i32)));
            }
        }
    }

    /// The cell that held the channel with this id when it was declared, and the process that declares it.
    pub fn holder_of(&self, channel: i32) -> Option<(&SortedCell, Option<usize>)> {
        let open = OpenChannel::find(self.program, &self.start.layout, self.start.bytes(), channel)?;
        let (pid, scope) = open.owner.unzip();
        Some((self.cell_at(scope, open.channel.holder)?, pid))
    }

    /// The value of a cell of the globals, or of a process, at the start.
    pub fn first_value(&self, pid: Option<usize>, cell: &SortedCell) -> i32 {
        cell.scalar.read(self.start.bytes(), pid.map_or(0, |pid| self.start.layout.frame(pid)) + cell.offset as usize)
    }

    /// Only the steps must be symmetric, and not the state that they start from. So a value there sets no process apart.
    fn read_start(&mut self) {
        let (program, start, mut values) = (self.program, self.start, Vec::new());
        for pid in std::iter::once(None).chain((0..start.processes.len()).map(Some)) {
            let scope = pid.map(|pid| start.processes[pid]);
            let span = |cell: &SortedCell| self.region(scope).variables[cell.variable as usize].span;
            values.extend(
                self.cells(scope).iter().map(|cell| (cell.term, cell.meaning, self.first_value(pid, cell), span(cell))),
            );
        }
        for open in OpenChannel::all(program, &start.layout, start.bytes()) {
            let scope = open.owner.map(|(_, id)| id);
            let holder = self.cell_at(scope, open.channel.holder).expect("a cell holds each channel");
            let span = self.region(scope).variables[holder.variable as usize].span;
            for position in 0..open.length(start.bytes()) {
                let fields =
                    open.channel.fields.iter().zip(self.fields(holder.term)).zip(open.read(start.bytes(), position));
                values.extend(fields.map(|((field, &term), value)| (term, field.meaning, value, span)));
            }
        }
        values.dedup_by_key(|&mut (term, _, value, _)| (term.sort, value));
        for (term, meaning, value, span) in values {
            self.span = span;
            match (meaning == Meaning::Channel).then(|| self.holder_of(value)).flatten() {
                Some((holder, _)) => self.unify(term, holder.term),
                None => self.note(term, Fact::Initial(value)),
            }
        }
    }

    /// The scalars of a proctype that keep their values from the start on.
    pub fn constant_cells(&self, id: ProctypeId) -> Vec<&SortedCell> {
        let mut is_written = vec![false; self.region(Some(id)).variables.len()];
        for (_, edge) in self.start.edges_of(self.program, id) {
            edge.action.operations(&mut |part| {
                if let Operation::Write(Place { var: Var::Local(local), .. }, _) = part {
                    is_written[*local as usize] = true;
                }
            });
        }
        self.cells(Some(id)).iter().filter(|cell| !is_written[cell.variable as usize]).collect()
    }

    /// A constant that goes up with the pid, such as the `i` of `run P(i)`, is an id. So is the index of the channel in
    /// `run P(link[i])`.
    fn tie_constants(&mut self, id: ProctypeId) {
        let pids = Vec::from_iter((0..self.start.processes.len()).filter(|&pid| self.start.processes[pid] == id));
        let tie = |cell: &SortedCell| {
            let own = |&pid: &usize| {
                let (term, value) = match self.first_value(Some(pid), cell) {
                    value if cell.meaning != Meaning::Channel => (cell.term, value),
                    channel => self
                        .holder_of(channel)
                        .filter(|(_, owner)| owner.is_none())?
                        .0
                        .axes
                        .first()
                        .map(|axis| (axis.term, axis.index as i32))?,
                };
                Some((term.sort, value.wrapping_sub(pid as i32)))
            };
            own(&pids[0]).filter(|&first| pids.len() > 1 && pids.iter().all(|pid| own(pid) == Some(first)))
        };
        for (sort, distance) in Vec::from_iter(self.constant_cells(id).into_iter().filter_map(tie)) {
            self.unify(Term { sort, shift: 0 }, self.pids[id].plus(distance));
        }
    }

    /// Channels can be renamed, and their messages have the sorts inferred, only if no number ever becomes a channel.
    fn check_channels(&self) -> Inferred {
        let locals = self.start.processes.iter().map(|&id| self.region(Some(id)).channels.len());
        let highest = (self.program.globals.channels.len() + locals.sum::<usize>()) as i32;
        let uses = self.facts.iter().filter(|(_, fact, _)| matches!(fact, Fact::Channel));
        let bases = FxHashMap::from_iter(uses.map(|&(term, ..)| (self.root(term).sort, term)));
        for &(term, fact, span) in &self.facts {
            let distance = bases.get(&self.root(term).sort).and_then(|&base| self.distance(base, term));
            let is_opaque = match fact {
                Fact::Channel | Fact::Matched | Fact::Named(0) | Fact::Initial(0) => true,
                Fact::Stored(scalar) => scalar.truncate(highest) == highest,
                _ => false,
            };
            if distance.is_some_and(|distance| distance != 0 || !is_opaque) {
                return Err(Obstacle { what: "a channel that is used as a number", span: Some(span) });
            }
        }
        Ok(())
    }
}
