//! Action formulas, and how they match a label.

use std::sync::Arc;

use crate::Property;
use crate::alphabet::{Alphabet, Direction, Label, Part, Reading, sorted_actions};
use crate::data::{Cause, Expr, Fault, Slot, Type, Valuation, Value, all, any};
use crate::domain::{Candidate, Domain, Domains};
use crate::posix::Regexp;
use crate::reference::{Meanings, Template};
use crate::syntax::Span;
use crate::table::Table;

/// The most intervals that the quantifiers of one action split, on one label.
const MAX_SPLITS: usize = 1 << 12;
/// A regexp is tried on each order of a multi-action with at most this many actions.
const MAX_PERMUTED: usize = 6;

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Tau,
    /// An index into the property's atoms.
    Atom(usize),
    Test(Expr),
    Actor(Part, Arc<Template>),
    Not(Box<Action>),
    And(Vec<Action>),
    Or(Vec<Action>),
    Equ(Box<[Action; 2]>),
    Exists(Slot, Domain, Box<Action>),
}

/// A part of an action formula that looks at the label.
#[derive(Clone, Debug)]
pub(crate) struct Atom {
    pub kind: AtomKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum AtomKind {
    Text(Vec<u8>),
    Regexp(Regexp),
    /// One pattern for each part of a multi-action, in any order, and a condition on what they capture.
    Patterns(Vec<Pattern>, Option<Expr>),
}

/// `C` is what a value is compared with, and `V` what captures one.
#[derive(Clone, Debug)]
pub(crate) struct Pattern<C = Expr, V = (Slot, Type)> {
    pub direction: Option<Direction>,
    pub gate: Offer<C, V>,
    /// With none, any index will do.
    pub indices: Vec<Offer<C, V>>,
    pub offers: Vec<Offer<C, V>>,
    /// Where among the offers `...` stands for any number of values.
    pub ellipsis: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Offer<C = Expr, V = (Slot, Type)> {
    Equal(C),
    /// MCL's `?1 | 2`.
    Among(Vec<Value>),
    Capture(V),
    Any,
}

impl Pattern {
    pub fn constant_gate(&self) -> Option<&Value> {
        if let Offer::Equal(Expr::Constant(gate)) = &self.gate { Some(gate) } else { None }
    }

    /// Each offer with the value that it faces, if the event has the right shape.
    pub fn pairs<'a>(&'a self, event: &'a Reading) -> Option<impl Iterator<Item = (&'a Offer, &'a Value)>> {
        let skipped = event.values.len().checked_sub(self.offers.len())?;
        let (front, back) = self.offers.split_at(self.ellipsis.unwrap_or(0));
        let fits = (skipped == 0 || self.ellipsis.is_some())
            && (self.indices.is_empty() || self.indices.len() == event.indices.len())
            && (self.direction.is_none() || self.direction == event.direction);
        fits.then(|| {
            std::iter::once((&self.gate, &event.gate))
                .chain(self.indices.iter().zip(&event.indices))
                .chain(front.iter().zip(&event.values))
                .chain(back.iter().zip(&event.values[front.len() + skipped..]))
        })
    }

    /// Sets the variables that the pattern captures. `span` is the pattern's.
    fn matches(&self, event: &Reading, values: &mut Valuation, span: Span) -> Result<bool, Fault> {
        let Some(pairs) = self.pairs(event) else { return Ok(false) };
        all(pairs.map(|(offer, value)| {
            let holds = match offer {
                Offer::Equal(wanted) => event.shows(value, &wanted.value(values)?),
                Offer::Capture((slot, wanted)) => {
                    values[*slot] = event.value_as(value, *wanted);
                    offer.admits(event, value)
                }
                Offer::Among(_) | Offer::Any => offer.admits(event, value),
            };
            holds.map_err(|cause| cause.at(span))
        }))
    }

    fn may_match(&self, event: &Reading) -> bool {
        self.pairs(event).is_some_and(|mut pairs| pairs.all(|(offer, value)| offer.admits(event, value) != Ok(false)))
    }
}

impl Offer {
    /// Whether a value of the event matches, for some values of the variables.
    fn admits(&self, event: &Reading, value: &Value) -> Result<bool, Cause> {
        match self {
            Self::Equal(wanted) => wanted.constant().map_or(Ok(true), |wanted| event.shows(value, &wanted)),
            Self::Among(constants) => any(constants.iter().map(|wanted| event.shows(value, wanted))),
            Self::Capture((_, wanted)) if event.value_as(value, *wanted).is_some() => Ok(true),
            Self::Capture((_, wanted)) => wanted.interval().map_or(Ok(()), |_| value.check_width()).map(|()| false),
            Self::Any => Ok(true),
        }
    }
}

/// Whether a regexp matches an event, with the actions of a multi-action in some order.
fn matches_in_some_order(regexp: &Regexp, event: &[u8]) -> bool {
    fn permute(regexp: &Regexp, actions: &mut [&[u8]], fixed: usize) -> bool {
        if fixed == actions.len() || actions.len() > MAX_PERMUTED {
            return regexp.is_match(&actions.join(&b'|'));
        }
        (fixed..actions.len()).any(|next| {
            actions.swap(fixed, next);
            let matches = permute(regexp, actions, fixed + 1);
            actions.swap(fixed, next);
            matches
        })
    }
    regexp.is_match(event) || (event.contains(&b'|') && permute(regexp, &mut sorted_actions(event), 0))
}

impl Atom {
    /// Whether the label matches, for some values of the variables. Only patterns have variables.
    pub fn may_match(&self, alphabet: &Alphabet, label: Label) -> bool {
        match &self.kind {
            AtomKind::Text(text) => alphabet.spellings(label).any(|event| alphabet.are_alike(text, event)),
            AtomKind::Regexp(regexp) if alphabet.is_hidden(label) => regexp.is_match(b"i"),
            AtomKind::Regexp(regexp) => alphabet.spellings(label).any(|event| matches_in_some_order(regexp, event)),
            // A gate that is spelled `i` here is a visible one.
            AtomKind::Patterns(patterns, _) if alphabet.is_hidden(label) && patterns[0].constant_gate().is_some() => {
                false
            }
            AtomKind::Patterns(patterns, _) => alphabet.readings(label).iter().any(|parts| {
                parts.len() == patterns.len() && patterns.iter().all(|p| parts.iter().any(|part| p.may_match(part)))
            }),
        }
    }

    /// Whether [`Self::may_match`] leaves the match to the values of variables, or to a condition.
    pub fn depends_on_data(&self) -> bool {
        let AtomKind::Patterns(patterns, condition) = &self.kind else { return false };
        let mut offers = patterns.iter().flat_map(|p| [&p.gate].into_iter().chain(&p.indices).chain(&p.offers));
        condition.is_some() || offers.any(|offer| matches!(offer, Offer::Equal(wanted) if wanted.constant().is_none()))
    }
}

impl Action {
    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Tau | Self::Atom(_) | Self::Test(_) | Self::Actor(..) => &[],
            Self::Not(operand) | Self::Exists(.., operand) => std::slice::from_ref(operand),
            Self::And(operands) | Self::Or(operands) => operands,
            Self::Equ(operands) => &operands[..],
        }
    }

    /// Adds the variables that the action reads, and those that it sets.
    pub fn variables(&self, atoms: &[Atom], read: &mut Vec<Slot>, set: &mut Vec<Slot>) {
        match self {
            Self::Atom(atom) => {
                let AtomKind::Patterns(patterns, condition) = &atoms[*atom].kind else { return };
                condition.iter().for_each(|condition| condition.reads(read));
                for offer in patterns.iter().flat_map(|p| [&p.gate].into_iter().chain(&p.indices).chain(&p.offers)) {
                    match offer {
                        Offer::Equal(wanted) => wanted.reads(read),
                        Offer::Capture((slot, _)) => set.push(*slot),
                        Offer::Among(_) | Offer::Any => {}
                    }
                }
            }
            Self::Test(condition) => condition.reads(read),
            Self::Actor(_, name) => name.reads(read),
            Self::Exists(slot, domain, _) => {
                set.push(*slot);
                domain.reads(read);
            }
            _ => {}
        }
        self.operands().iter().for_each(|operand| operand.variables(atoms, read, set));
    }
}

/// Matches the actions of one property against the labels of one model.
pub(crate) struct Matcher<'p> {
    atoms: &'p [Atom],
    meanings: &'p Meanings,
    pub domains: Domains<'p>,
    /// [`Atom::may_match`], by atom and label.
    may_match: Table,
    /// For each pattern that has been tried on a label that it may match, whether it has ever matched.
    pub has_matched: Vec<Option<bool>>,
    /// How many intervals the current match has split.
    splits: usize,
}

/// The valuations that result from a match, one for each way in which the label matches.
type Ways = Result<Vec<Valuation>, Fault>;

impl<'p> Matcher<'p> {
    pub fn new(property: &'p Property, occurring: &Alphabet) -> Self {
        let (atoms, domains) = (&property.atoms[..], Domains::new(property, occurring));
        Self {
            atoms,
            meanings: &property.meanings,
            domains,
            may_match: Table::default(),
            has_matched: vec![None; atoms.len()],
            splits: 0,
        }
    }

    /// `values` with what the action captures, once for each way in which the label matches.
    pub fn matches(&mut self, action: &Action, alphabet: &Alphabet, label: Label, values: &Valuation) -> Ways {
        if alphabet.wildcard == Some(label) && !matches!(action, Action::Tau) {
            return Ok(vec![values.clone()]);
        }
        self.splits = 0;
        self.ways(action, alphabet, label, values)
    }

    fn holds(&mut self, action: &Action, alphabet: &Alphabet, label: Label, values: &Valuation) -> Result<bool, Fault> {
        self.ways(action, alphabet, label, values).map(|ways| !ways.is_empty())
    }

    fn ways(&mut self, action: &Action, alphabet: &Alphabet, label: Label, values: &Valuation) -> Ways {
        let holds = match action {
            Action::Tau => alphabet.is_hidden(label),
            Action::Actor(part, name) => {
                alphabet.actors(label)[*part as usize].contains(&self.meanings.number(name, values)?)
            }
            Action::Test(condition) => condition.holds(values)?,
            Action::Not(operand) => !self.holds(operand, alphabet, label, values)?,
            Action::Equ(operands) => {
                self.holds(&operands[0], alphabet, label, values)?
                    == self.holds(&operands[1], alphabet, label, values)?
            }
            // A formula may name thousands of labels, and most fail sooner than the table can be asked.
            Action::Atom(index)
                if let AtomKind::Text(text) = &self.atoms[*index].kind
                    && !alphabet.may_spell(label, text) =>
            {
                false
            }
            Action::Atom(index) => {
                let atom = &self.atoms[*index];
                let may_match = self.may_match.entry(*index as u32, label, || atom.may_match(alphabet, label).into());
                match &atom.kind {
                    AtomKind::Patterns(patterns, condition) if may_match == 1 => {
                        let events = alphabet.readings(label).iter().filter(|actions| actions.len() == patterns.len());
                        let ways = events.map(|event| captures(patterns, condition.as_ref(), event, values, atom.span));
                        let ways = union(ways, values)?;
                        *self.has_matched[*index].get_or_insert(false) |= !ways.is_empty();
                        return Ok(ways);
                    }
                    _ => may_match == 1,
                }
            }
            Action::And(operands) => {
                // An operand that is unknown is passed over, since a later one may still be false.
                let mut ways = vec![values.clone()];
                let holds = all(operands.iter().map(|operand| {
                    ways = union(ways.iter().map(|values| self.ways(operand, alphabet, label, values)), values)?;
                    Ok(!ways.is_empty())
                }));
                return holds.map(|_| ways);
            }
            Action::Or(operands) => {
                return union(operands.iter().map(|a| self.ways(a, alphabet, label, values)), values);
            }
            Action::Exists(slot, domain, body) => self.exists(*slot, domain, body, alphabet, label, values.clone())?,
        };
        Ok(if holds { vec![values.clone()] } else { Vec::new() })
    }

    fn exists(
        &mut self,
        slot: Slot,
        domain: &Domain,
        body: &Action,
        alphabet: &Alphabet,
        label: Label,
        mut values: Valuation,
    ) -> Result<bool, Fault> {
        // Most labels fail whatever the value is, which keeps nested quantifiers from multiplying.
        values[slot] = None;
        if self.holds(body, alphabet, label, &values) == Ok(false) {
            return Ok(false);
        }
        let mut candidates = self.domains.for_action(slot, domain, &values, alphabet, label)?;
        let mut unknown = Vec::new();
        while let Some(Candidate { value, doubt }) = candidates.next() {
            values[slot] = Some(value.clone());
            match (self.holds(body, alphabet, label, &values), doubt) {
                (Ok(false), _) => {}
                (Ok(true), None) => return Ok(true),
                (Err(fault), _) if fault.cause == Cause::Unassigned => return Err(fault),
                (Err(fault), _)
                    if fault.cause == Cause::Imprecise && self.splits < MAX_SPLITS && candidates.split(&value) =>
                {
                    self.splits += 1;
                }
                (Err(fault), _) | (Ok(true), Some(fault)) => unknown.push(Err(fault)),
            }
        }
        any(unknown)
    }
}

/// The ways of any of `alternatives`. One that is unknown is harmless if another matches and leaves `before` as it is,
/// since then nothing that they capture is seen outside.
fn union(alternatives: impl Iterator<Item = Ways>, before: &Valuation) -> Ways {
    let mut ways = Vec::new();
    let unknown = any(alternatives.map(|more| more.map(|more| ways.extend(more)).map(|()| false)));
    if !ways.contains(before) {
        unknown?;
    }
    ways.sort_unstable();
    ways.dedup();
    Ok(ways)
}

/// Matches the patterns with the actions of one event, of which there are as many.
fn captures(patterns: &[Pattern], condition: Option<&Expr>, event: &[Reading], values: &Valuation, span: Span) -> Ways {
    let (mut values, mut left) = (values.clone(), Vec::from_iter(event));
    // The patterns of a multi-action capture nothing, so each may take the first action that it matches.
    let matches = all(patterns.iter().map(|pattern| {
        let mut tried = 0;
        let matches =
            any(left.iter().inspect(|_| tried += 1).map(|action| pattern.matches(action, &mut values, span)))?;
        if matches {
            left.swap_remove(tried - 1);
        }
        Ok(matches)
    }))?;
    let holds = matches && condition.map_or(Ok(true), |condition| condition.holds(&values))?;
    Ok(if holds { vec![values] } else { Vec::new() })
}
