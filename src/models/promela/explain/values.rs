//! The variables and channels of a state, as text.

use indexmap::IndexMap;

use crate::core::lts::explain::Valuation;
use crate::models::promela::ir::*;
use crate::models::promela::machine::OpenChannel;
use crate::models::promela::{Layout, PromelaSystem};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Names {
    /// As the source has them, so two may be equal. A replay compares these with those of a trace file.
    Declared,
    /// A later local with the name of an earlier one is `i#2`. A process's channel with a name that is also declared
    /// elsewhere shows its pid. A variable that has been given another channel than its own is `c (variable)`.
    Distinct,
}

impl PromelaSystem<'_> {
    /// Each has a name of its own.
    pub(super) fn all_values(&self, state: &[u8]) -> Vec<Valuation> {
        self.values(state, None, Names::Distinct)
    }

    /// How [`Self::all_values`] differ between two states. As a rule it formats only what has changed.
    pub(super) fn changed_values(&self, before: &[u64], after: &[u64]) -> Vec<(String, Option<String>)> {
        let (before, after): (&[u8], &[u8]) = (bytemuck::cast_slice(before), bytemuck::cast_slice(after));
        let is_reassigned = |open: OpenChannel<'_>| {
            let holder = self.start_of(open.owner) + open.channel.holder as usize;
            Scalar::WORD.read(before, holder) != Scalar::WORD.read(after, holder)
        };
        // In these two cases, names come and go.
        if Layout::process_count(before) != Layout::process_count(after)
            || OpenChannel::all(self.program(), &self.layout, after).any(is_reassigned)
        {
            return Valuation::changes(self.all_values(before), self.all_values(after));
        }
        Valuation::changes(Vec::new(), self.values(after, Some(before), Names::Distinct))
    }

    /// The changes that a trace lists beside a step. The locals of a process that moves alone have no prefix.
    pub(super) fn changes_in_step(&self, before: &[u64], after: &[u64], only_mover: Option<&str>) -> Vec<Valuation> {
        let mut changes = self.values(bytemuck::cast_slice(after), Some(bytemuck::cast_slice(before)), Names::Declared);
        if let Some(prefix) = only_mover.map(|actor| format!("{actor}:")) {
            for change in changes.iter_mut().filter(|change| change.name.starts_with(&prefix)) {
                change.name.drain(..prefix.len());
            }
        }
        changes
    }

    /// Where the frame of a process starts, or without one, the globals.
    fn start_of<T>(&self, owner: Option<(usize, T)>) -> usize {
        owner.map_or(0, |(pid, _)| self.layout.frame(pid))
    }

    fn channel_name(&self, open: &OpenChannel<'_>, names: Names) -> String {
        let program = self.program();
        let name = program.channel_named(open.owner, open.index).0;
        let Some((pid, own)) = open.owner.filter(|_| names == Names::Distinct) else { return name };
        let declared = name.split(['[', '.']).next();
        let others =
            program.proctypes.iter().enumerate().filter(|&(id, other)| id != own && !other.locals.channels.is_empty());
        let mut rivals = others.map(|(_, other)| &other.locals).chain([&program.globals]).flat_map(|it| &it.variables);
        if name == open.channel.name && rivals.any(|rival| Some(&*rival.name) == declared) {
            format!("{name}({pid})")
        } else {
            name
        }
    }

    /// The variables and then the buffers of `state`. With `since`, only those that differ from that state, and of a
    /// new process, the variables that are not 0.
    fn values(&self, state: &[u8], since: Option<&[u8]>, names: Names) -> Vec<Valuation> {
        let (program, layout) = (self.program(), &self.layout);
        let has_changed = |at: usize, bytes: u32| {
            since.is_none_or(|old| old[at..][..bytes as usize] != state[at..][..bytes as usize])
        };
        let is_new = |pid: Option<usize>| since.zip(pid).is_some_and(|(old, pid)| pid >= Layout::process_count(old));
        let channels = std::cell::LazyCell::new(|| Vec::from_iter(OpenChannel::all(program, layout, state)));
        let channel = |id: i32| channels.get((id as usize).wrapping_sub(1));
        let show = |meaning, value: i32| match (meaning == Meaning::Channel).then(|| channel(value)).flatten() {
            Some(open) => self.channel_name(open, names),
            None => program.show(meaning, value),
        };
        let mut values = IndexMap::new();
        let frames = layout.processes(state).map(|(pid, at)| (Some((pid, at)), &program.proctype_at(at).locals));
        for (owner, region) in std::iter::once((None, &program.globals)).chain(frames) {
            let (start, is_new) = (self.start_of(owner), is_new(owner.map(|(pid, _)| pid)));
            let may_show = |offset: u32, bytes| is_new || has_changed(start + offset as usize, bytes);
            for (index, variable) in region.variables.iter().enumerate() {
                if !may_show(variable.offset, variable.bytes) {
                    continue;
                }
                let earlier =
                    if names == Names::Distinct && owner.is_some() { &region.variables[..index] } else { &[] };
                let name = match earlier.iter().filter(|other| other.name == variable.name).count() {
                    0 => variable.name.clone(),
                    namesakes => format!("{}#{}", variable.name, namesakes + 1),
                };
                let prefix = owner.map(|(pid, location)| program.actor(pid, location) + ":").unwrap_or_default();
                for cell in variable.shape.cells_where(&program.records, &name, variable.offset, &may_show) {
                    let at = start + cell.offset as usize;
                    let value = cell.scalar.read(state, at);
                    let text = show(cell.meaning, value);
                    // A variable that was declared with a channel is left out as long as it names that channel.
                    let is_holder = region.channels.binary_search_by_key(&cell.offset, |each| each.holder).is_ok();
                    let is_own =
                        |open: &OpenChannel<'_>| self.start_of(open.owner) + open.channel.holder as usize == at;
                    let suffix = match names {
                        _ if !is_holder => "",
                        Names::Declared if text.starts_with(&cell.name) => continue,
                        Names::Declared => "",
                        Names::Distinct if channel(value).is_some_and(is_own) => continue,
                        Names::Distinct => " (variable)",
                    };
                    if if is_new { value != 0 } else { has_changed(at, cell.scalar.bytes()) } {
                        values.insert(format!("{prefix}{}{suffix}", cell.name), text);
                    }
                }
            }
        }
        for open in
            &Vec::from_iter(OpenChannel::all(program, layout, state).filter(|open| !open.channel.is_rendezvous()))
        {
            if !is_new(open.owner.map(|(pid, _)| pid)) && has_changed(open.bytes().start, open.channel.bytes()) {
                let message = |position| {
                    let fields = open.channel.fields.iter().zip(open.read(state, position));
                    format!("[{}]", Vec::from_iter(fields.map(|(field, value)| show(field.meaning, value))).join(","))
                };
                let content: String = (0..open.length(state)).map(message).collect();
                values
                    .insert(self.channel_name(open, names), if content.is_empty() { "[]".to_owned() } else { content });
            }
        }
        values.into_iter().map(|(name, value)| Valuation { name, value }).collect()
    }
}
