//! What an edge does. Equal actions share their native code, so none holds a position in the source.

use super::{Expr, Mark, Meaning, Place, Receive};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Skip,
    Else,
    Test(Expr),
    Assign(Vec<Assignment>),
    /// A `run`, or an assignment to `_`.
    Evaluate(Expr),
    Send(Send),
    /// If `keep`, the message stays in the channel.
    Receive {
        receive: Receive,
        keep: bool,
    },
    Assert(Expr),
    Print(Print),
    SetPriority {
        process: Expr,
        priority: Expr,
    },
    DStep(DStep),
    /// Removes the process, once it is the youngest.
    Exit,
}

/// Stores one value in `count` scalars in a row.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assignment {
    pub place: Place,
    pub value: Expr,
    pub count: u32,
}

impl Assignment {
    pub fn bytes(&self) -> u32 {
        self.count * self.place.scalar.bytes()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Send {
    pub channel: Expr,
    pub sorted: bool,
    pub values: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Print {
    pub format: String,
    pub values: Vec<(Expr, Meaning)>,
}

/// The automaton inside a `d_step`. It starts at location 0, and takes the first edge that it can.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DStep {
    pub locations: Vec<Vec<InnerEdge>>,
    /// It starts with an `else`, and the other options of that choice are outside it.
    pub is_else: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InnerEdge {
    pub action: Action,
    pub marks: Vec<Mark>,
    /// `None` ends the `d_step`.
    pub target: Option<usize>,
    /// The number of its statement, less that of the `d_step`.
    pub statement: u32,
}

/// When an action can be taken.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Guard<'a> {
    Always,
    Else,
    Test(&'a Expr),
    Send(&'a Send),
    Receive(&'a Receive),
    Youngest,
    /// The first statements of a `d_step`.
    AnyOf(Vec<Guard<'a>>),
}

impl<'a> Guard<'a> {
    /// The receives that may take a rendezvous.
    pub fn receives(&self) -> Vec<&'a Receive> {
        match self {
            Self::Receive(receive) => vec![receive],
            Self::AnyOf(guards) => guards.iter().flat_map(Self::receives).collect(),
            _ => Vec::new(),
        }
    }
}

/// One thing that an action does. Static analyses walk over these.
#[derive(Clone, Copy, Debug)]
pub enum Operation<'a> {
    /// Each expression that is evaluated, and each of its operands.
    Read(&'a Expr),
    /// A store to this number of consecutive scalars, from the place on.
    Write(&'a Place, u32),
    /// The action itself, and each one inside a `d_step`.
    Action(&'a Action),
}

impl<'a> Operation<'a> {
    /// The channel that it sends on, receives from or tests.
    pub fn channel(self) -> Option<&'a Expr> {
        match self {
            Self::Read(Expr::Channel(_, channel)) => Some(channel),
            Self::Read(Expr::Poll(poll)) => Some(&poll.channel),
            Self::Action(
                Action::Send(Send { channel, .. }) | Action::Receive { receive: Receive { channel, .. }, .. },
            ) => Some(channel),
            _ => None,
        }
    }
}

impl Action {
    pub fn assign(place: Place, value: Expr) -> Self {
        Self::Assign(vec![Assignment { place, value, count: 1 }])
    }

    pub fn guard(&self) -> Guard<'_> {
        match self {
            Self::Else | Self::DStep(DStep { is_else: true, .. }) => Guard::Else,
            Self::Test(condition) => Guard::Test(condition),
            Self::Send(send) => Guard::Send(send),
            Self::Receive { receive, .. } => Guard::Receive(receive),
            Self::Exit => Guard::Youngest,
            Self::DStep(step) => {
                let first = step.locations[0].iter().map(|edge| edge.action.guard());
                match &first.map(|guard| if guard == Guard::Else { Guard::Always } else { guard }).collect::<Vec<_>>()[..]
                {
                    [only @ (Guard::Always | Guard::Test(_))] => only.clone(),
                    guards => Guard::AnyOf(guards.to_vec()),
                }
            }
            _ => Guard::Always,
        }
    }

    pub fn operations<'a>(&'a self, visit: &mut dyn FnMut(Operation<'a>)) {
        visit(Operation::Action(self));
        let (mut reads, mut writes): (Vec<&Expr>, Vec<(&Place, u32)>) = Default::default();
        match self {
            Self::Skip | Self::Else | Self::Exit => {}
            Self::Test(expr) | Self::Evaluate(expr) | Self::Assert(expr) => reads.push(expr),
            Self::Assign(sets) => {
                (reads, writes) = sets.iter().map(|set| (&set.value, (&set.place, set.count))).unzip()
            }
            Self::Send(send) => reads.extend(send.values.iter().chain([&send.channel])),
            Self::Receive { receive, .. } => {
                reads.extend(receive.tests().map(|(_, value)| value).chain([&receive.channel]));
                writes.extend(receive.stores().map(|(_, place)| (place, 1)));
            }
            Self::Print(print) => reads.extend(print.values.iter().map(|(value, _)| value)),
            Self::SetPriority { process, priority } => reads.extend([process, priority]),
            Self::DStep(step) => step.locations.iter().flatten().for_each(|edge| edge.action.operations(visit)),
        }
        reads.extend(writes.iter().flat_map(|(place, _)| &place.subscripts).map(|subscript| &subscript.index));
        reads.into_iter().for_each(|expr| expr.walk(&mut |operand| visit(Operation::Read(operand))));
        writes.into_iter().for_each(|(place, count)| visit(Operation::Write(place, count)));
    }

    pub fn has_run(&self) -> bool {
        self.any_operation(|part| matches!(part, Operation::Read(Expr::Run { .. })))
    }

    /// Whether it sends on a channel for which `test` holds.
    pub fn sends_on(&self, test: impl Fn(&Expr) -> bool) -> bool {
        self.any_operation(|part| matches!(part, Operation::Action(Self::Send(send)) if test(&send.channel)))
    }

    pub fn any_operation(&self, test: impl Fn(Operation<'_>) -> bool) -> bool {
        let mut found = false;
        self.operations(&mut |operation| found |= test(operation));
        found
    }
}
