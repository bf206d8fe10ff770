//! Which steps are yet to be tried, and on which values.
//!
//! A *task* is a first move with values for some components. If the step touches a component that has no value yet, the
//! task waits there, and is copied for each value that the component has or will get. So each combination is made once.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::partition::ComponentId;
use crate::core::lts::StateId;
use crate::models::promela::machine::Move;

/// A component, and one of its states.
type Value = (ComponentId, StateId);

/// No channel has this id. All senders meet here, with the receivers whose channel depends on other components.
const ANY_CHANNEL: i32 = 0;

#[derive(Clone)]
pub struct Task {
    pub first: Move,
    pub values: Vec<Value>,
    /// The joint of the other values, if the last is that of a separate variable.
    pub varies: Option<usize>,
}

impl Task {
    /// The same with one more value, unless that contradicts one that it has.
    fn with(&self, first: Move, (component, value): Value) -> Option<Self> {
        match self.values.iter().find(|&&(own, _)| own == component) {
            Some(&(_, own)) => (own == value).then(|| Self { first, ..self.clone() }),
            None => {
                Some(Self { first, values: [&self.values[..], &[(component, value)]].concat(), varies: self.varies })
            }
        }
    }

    /// The rendezvous of this send with a receive of another process.
    fn with_receiver(&self, (receiver, value): (Move, Value)) -> Option<Self> {
        (receiver.pid() != self.first.pid()).then(|| self.with(self.first.with_partner(receiver), value))?
    }
}

/// The two sides of the rendezvous on one channel. Each pair makes a task.
#[derive(Default)]
struct Meeting {
    senders: Vec<Task>,
    receivers: Vec<(Move, Value)>,
}

#[derive(Default)]
pub struct Agenda {
    /// The values whose tasks are yet to be made.
    new_values: VecDeque<Value>,
    /// By component: how many of its values have had their tasks made, and the tasks that wait for more.
    waiting: Vec<(StateId, Vec<Task>)>,
    /// By channel id.
    meetings: FxHashMap<i32, Meeting>,
    ready: Vec<Task>,
}

impl Agenda {
    pub fn new(components: usize) -> Self {
        Self { waiting: vec![(0, Vec::new()); components], ..Self::default() }
    }

    pub fn add(&mut self, task: Task) {
        self.ready.push(task);
    }

    pub fn next_task(&mut self) -> Option<Task> {
        self.ready.pop()
    }

    /// The values of a component must come in the order of their numbers.
    pub fn add_value(&mut self, value: Value) {
        self.new_values.push_back(value);
    }

    /// Gives the oldest new value to the tasks that wait for its component, and then to the caller.
    pub fn next_value(&mut self) -> Option<Value> {
        let value = self.new_values.pop_front()?;
        let (made, waiting) = &mut self.waiting[value.0 as usize];
        *made += 1;
        self.ready.extend(waiting.iter().filter_map(|task| task.with(task.first, value)));
        Some(value)
    }

    pub fn wait(&mut self, task: &Task, component: ComponentId) {
        let (made, waiting) = &mut self.waiting[component as usize];
        self.ready.extend((0..*made).filter_map(|value| task.with(task.first, (component, value))));
        waiting.push(task.clone());
    }

    /// `task` offers a rendezvous on one of `channels`.
    pub fn add_sender(&mut self, task: &Task, channels: &[i32]) {
        for &id in channels.iter().chain(channels.first().map(|_| &ANY_CHANNEL)) {
            let meeting = self.meetings.entry(id).or_default();
            self.ready.extend(meeting.receivers.iter().filter_map(|&receiver| task.with_receiver(receiver)));
            meeting.senders.push(task.clone());
        }
    }

    /// Where its component has `value`, a process listens on `channel`, or on one that this value does not tell.
    pub fn add_receiver(&mut self, receive: Move, value: Value, channel: Option<i32>) {
        let meeting = self.meetings.entry(channel.unwrap_or(ANY_CHANNEL)).or_default();
        self.ready.extend(meeting.senders.iter().filter_map(|sender| sender.with_receiver((receive, value))));
        meeting.receivers.push((receive, value));
    }
}
