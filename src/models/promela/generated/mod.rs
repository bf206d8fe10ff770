//! Seeded random Promela programs, for tests. As a rule they have a few thousand states at most.
//!
//! Spin's answers for some seeds are recorded, so a change here needs `verify::tests::spin` to record them again.

mod expressions;
mod statements;

use crate::models::model::{LoadOptions, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Rendezvous,
    Buffers,
    /// `len` and its kin, polls, sorted send and random receive.
    ChannelTests,
    /// Channels in variables and parameters.
    ChannelValues,
    Atomic,
    DStep,
    Timeout,
    Unless,
    Else,
    Goto,
    Run,
    Provided,
    Priorities,
    Typedef,
    For,
    Select,
    Inline,
    Assertions,
    /// `end`, `progress`, `accept` and plain labels.
    Labels,
    /// Remote references, `_nr_pr`, `_last` and `enabled`.
    Remote,
    /// One `ltl` block, which has no `X`.
    Ltl,
    /// `X` in it.
    Next,
    Never,
    /// A loop that starts up to three processes, so that a search may outgrow the slots that it was given.
    RunInLoop,
    /// Statements that can fail: an index out of range, a division by zero, and a `d_step` that blocks.
    RunTimeErrors,
    /// Loops inside an `atomic`, some of which never end.
    AtomicLoops,
}

/// The constructs that programs may use. Each program takes about half of those in [`Self::ALL`], and each other one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constructs(u32);

impl Constructs {
    /// Those up to [`Construct::Never`], for which Spin's answers are recorded. [`Self::with`] adds the others.
    pub const ALL: Self = Self((2 << Construct::Never as u32) - 1);

    pub fn only(constructs: &[Construct]) -> Self {
        Self(constructs.iter().fold(0, |set, &construct| set | 1 << construct as u32))
    }

    pub fn with(self, constructs: &[Construct]) -> Self {
        Self(self.0 | Self::only(constructs).0)
    }

    pub fn without(self, constructs: &[Construct]) -> Self {
        Self(self.0 & !Self::only(constructs).0)
    }

    fn has(self, construct: Construct) -> bool {
        self.0 & 1 << construct as u32 != 0
    }
}

/// The text of program number `seed`. Its globals include the bytes `a` and `b`, which stay below 3, and the bit `f`.
pub fn program(seed: u64, allowed: Constructs) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut used = Constructs(allowed.0 & (random.u32(..) | !Constructs::ALL.0));
    // Spin has no answer on fairness with these, and none at all for priorities beside a rendezvous.
    if random.u32(..2) == 0 {
        used = used.without(&[Construct::Priorities, Construct::Provided]);
    } else if used.has(Construct::Priorities) && random.u32(..4) != 0 {
        used = used.without(&[Construct::Rendezvous]);
    }
    Generator { random, used, labels: Vec::new(), remote_labels: Vec::new(), process: 0, processes: 0, fuel: 0 }
        .program()
}

/// Picks from each pool that it is given, at random by `seed`.
pub fn picker(seed: u64) -> impl FnMut(&[&'static str]) -> &'static str {
    let mut random = fastrand::Rng::with_seed(seed);
    move |pool| random.choice(pool).expect("a pool is not empty")
}

/// The seeds of a quick test. `SYNVEC_TEST_SCALE` multiplies their number, for a longer run by hand.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SYNVEC_TEST_SCALE").map_or(1, |scale| scale.parse().expect("the scale is a number"))
}

pub fn compile(text: &str) -> super::Promela {
    let tree = formats::promela::parse("model.pml", text.as_bytes(), ".".as_ref(), &[], None);
    tree.and_then(|tree| super::Promela::compile(tree, &[])).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Loads a model from its text.
pub fn load(text: &str) -> Model {
    try_load(text, &LoadOptions::default()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn try_load(text: &str, options: &LoadOptions) -> crate::Result<Model> {
    Model::parse("model.pml", text, options)
}

struct Generator {
    random: fastrand::Rng,
    used: Constructs,
    /// The labels of the process at hand that a `goto` may name.
    labels: Vec<String>,
    /// As in `P0@here2`.
    remote_labels: Vec<String>,
    process: u32,
    processes: u32,
    /// How many more compound statements the process at hand may have.
    fuel: u32,
}

impl Generator {
    fn has(&self, construct: Construct) -> bool {
        self.used.has(construct)
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.random.u32(..bound)
    }

    /// True once in `times`, if the program uses `construct`.
    fn rolls(&mut self, construct: Construct, times: u32) -> bool {
        self.has(construct) && self.below(times) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize].clone()
    }

    fn program(mut self) -> String {
        use Construct::*;
        let mut text = format!("mtype = {{ ping, pong }};\nbyte a, b = {}, cells[2];\nbit f;\n", self.below(3));
        let capacity = 1 + self.below(2);
        for (construct, declaration) in [
            (Rendezvous, "chan r = [0] of { byte };\nchan rr[2] = [0] of { mtype, byte };\n".to_owned()),
            (Buffers, format!("chan q = [{capacity}] of {{ byte }};\nchan qq[2] = [1] of {{ mtype, byte }};\n")),
            (Typedef, "typedef Pair { byte v = 1; bool w[2] };\nPair t;\nchan qt = [1] of { Pair };\n".to_owned()),
            (Inline, "inline swap(u, v) { if :: u != v -> u = v :: u == v -> v = (u + 1) % 3 fi }\n".to_owned()),
        ] {
            text += if self.has(construct) { &declaration } else { "" };
        }
        self.processes = 2 + u32::from(self.below(3) == 0);
        text += if self.has(RunInLoop) { "byte started;\n" } else { "" };
        if self.has(Run) || self.has(RunInLoop) {
            self.process = self.processes;
            text += &format!("proctype Child(byte x{}) {}\n", self.channel_variable("; chan c"), self.body("", 1));
        }
        for process in 0..self.processes {
            self.process = process;
            let priority =
                if self.rolls(Priorities, 2) { format!(" priority {}", 1 + self.below(3)) } else { String::new() };
            let provided =
                if self.rolls(Provided, 2) { format!(" provided ({})", self.comparison(false)) } else { String::new() };
            let channel = self.plain_channels().first().map(|name| format!(" chan c = {name};")).unwrap_or_default();
            let locals = format!("byte x;{}", self.channel_variable(&channel));
            text += &format!("active proctype P{process}(){priority}{provided} {}\n", self.body(&locals, 3));
        }
        if self.has(Ltl) {
            text += &format!("ltl p {{ {} }}\n", self.property());
        } else if self.has(Never) {
            text += &self.never_claim();
        }
        text
    }

    /// The channels whose messages are one byte.
    fn plain_channels(&self) -> Vec<&'static str> {
        let channels = [(Construct::Rendezvous, "r"), (Construct::Buffers, "q")];
        channels.into_iter().filter(|&(construct, _)| self.has(construct)).map(|(_, name)| name).collect()
    }

    /// `text`, if processes have the channel variable `c`.
    fn channel_variable<'a>(&self, text: &'a str) -> &'a str {
        if self.has(Construct::ChannelValues) && !self.plain_channels().is_empty() { text } else { "" }
    }

    fn never_claim(&mut self) -> String {
        let [p, q, r] = [(); 3].map(|()| self.atom());
        let body = match self.below(5) {
            0 => format!("do :: {p} && {q} -> break :: else od; {r}"),
            1 => format!("do :: skip :: {p} -> break od; accept: do :: {q} od"),
            2 => format!("again: do :: skip :: {p} -> break od; accept: {q}; goto again"),
            3 => format!("do :: atomic {{ {p} && {q} -> assert ({r}) }} :: {p} || {r} od"),
            _ => format!("do :: {p} || {q} od"),
        };
        format!("never {{ {body} }}\n")
    }
}

#[test]
fn the_constructs_beyond_all_have_their_effects() {
    use crate::Stop;
    let stops = |construct| {
        let stop = |seed| {
            let model = compile(&program(seed, Constructs::ALL.with(&[construct])));
            crate::algorithms::explore::build(
                &model.system_of(model.expected_slots),
                &crate::Limits::default().with_max_states(2000),
            )
            .err()
        };
        Vec::from_iter((0..20).filter_map(stop))
    };
    assert!(stops(Construct::RunInLoop).iter().any(|stop| matches!(stop, Stop::Outgrown)));
    assert!(stops(Construct::RunTimeErrors).iter().any(|stop| matches!(stop, Stop::Fault(_))));
}
