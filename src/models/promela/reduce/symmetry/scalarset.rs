//! Which values of a sort no step can tell from each other.

use formats::promela::Span;
use indexmap::{IndexMap, IndexSet};

use super::Obstacle;
use super::families::Observer;
use super::group::Members;
use super::sorts::{Fact, Sorts};

/// So many values that are cut to other values are followed.
const MAX_CUT_VALUES: usize = 1 << 12;

/// Two or more of the `ids`, which ascend. A scan has the `cursors`.
pub fn alike(
    sorts: &Sorts<'_>,
    (kind, ids): (Members, &[usize]),
    observer: &Observer<'_>,
    cursors: &[i32],
) -> Result<Vec<usize>, Obstacle> {
    let (base, mut choices) = (kind.term(sorts), IndexMap::<_, (Vec<_>, _)>::new());
    // With a receiver that compares, the options of a rendezvous are not all taken alike, as coverage needs them to be.
    let is_matched = sorts.facts_of(base).any(|(_, fact, _)| matches!(fact, Fact::Matched));
    // All values are taken as ids, that is, less the distance of their terms from `base`.
    let (mut values, mut stores, mut axes) =
        (IndexSet::<_>::from_iter(cursors.iter().copied()), IndexSet::new(), Vec::new());
    let mut named = Vec::from_iter(observer.apart.iter().map(|&pid| (pid as i32, None::<Span>)));
    for (distance, fact, span) in sorts.facts_of(base) {
        let (value, is_named) = match fact {
            Fact::Number | Fact::Channel => {
                return Err(Obstacle { what: "an id is ordered or computed", span: Some(span) });
            }
            Fact::Stored(scalar) => {
                stores.insert((scalar, distance));
                continue;
            }
            Fact::Index(length) => {
                axes.push((length, distance, span));
                continue;
            }
            Fact::Counted(low, high) if high.abs_diff(low) as usize > MAX_CUT_VALUES => {
                return Err(Obstacle { what: "a loop over ids has too many rounds", span: Some(span) });
            }
            Fact::Counted(low, high) => {
                values.extend((low..=high).map(|value| value.wrapping_sub(distance)));
                continue;
            }
            Fact::Counter(..) | Fact::Matched => continue,
            Fact::Offered { choice, value, is_rendezvous } => {
                choices.entry(choice).or_insert((Vec::new(), span)).0.push(value.wrapping_sub(distance));
                (value, is_rendezvous && is_matched)
            }
            Fact::Named(value) => (value, true),
            Fact::Initial(value) => (value, false),
            // The processes of another family stay in their places, and so must their ids.
            Fact::Pid(pid) => (pid as i32, ids.binary_search(&pid).is_err()),
        };
        values.insert(value.wrapping_sub(distance));
        named.extend(is_named.then_some((value.wrapping_sub(distance), Some(span))));
    }
    // Where every member is named at the start, each is most likely named by itself.
    let first = sorts.facts_of(base).filter_map(|(distance, fact, _)| {
        if let Fact::Initial(value) = fact { Some(value.wrapping_sub(distance)) } else { None }
    });
    let first = IndexSet::<_>::from_iter(first.filter(|_| observer.sees_start));
    if !ids.iter().all(|&pid| first.contains(&(pid as i32))) {
        named.extend(first.into_iter().map(|value| (value, None)));
    }
    // A store that cuts one value to another tells both from the rest.
    let (most, mut next) = (values.len() + MAX_CUT_VALUES, 0);
    while let Some(&value) = values.get_index(next) {
        for &(scalar, distance) in &stores {
            let cut = scalar.truncate(value.wrapping_add(distance)).wrapping_sub(distance);
            if cut != value {
                named.extend([(value, None), (cut, None)]);
                values.insert(cut);
            }
        }
        if values.len() > most {
            return Err(Obstacle { what: "ids are cut to smaller types", span: None });
        }
        next += 1;
    }
    let (mut members, mut span) = (ids.to_vec(), None);
    for (value, place) in named {
        if let Ok(at) = members.binary_search(&(value as usize)) {
            members.remove(at);
            span = place.or(span);
        }
    }
    // A choice must offer all members, or none.
    for (mut offered, place) in choices.into_values() {
        offered.sort_unstable();
        let (inside, outside): (Vec<_>, Vec<_>) =
            members.iter().partition(|&&id| offered.binary_search(&(id as i32)).is_ok());
        span = if inside.is_empty() || outside.is_empty() { span } else { Some(place) };
        members = if inside.len() >= outside.len() { inside } else { outside };
    }
    // An index must be in range for all members, or for none.
    for (length, distance, place) in axes {
        let is_in_range = |&pid: &usize| ((pid as i32).wrapping_add(distance) as u32) < length;
        if members.iter().any(is_in_range) && !members.iter().all(is_in_range) {
            members.retain(is_in_range);
            span = Some(place);
        }
    }
    if members.len() < 2 {
        return Err(Obstacle { what: "their ids are told apart", span });
    }
    // A cell moves with one member at most.
    for scope in sorts.running_scopes() {
        for cell in sorts.cells(scope) {
            let moving = cell.axes.iter().filter(|axis| sorts.distance(base, axis.term).is_some()).count();
            if moving + usize::from(matches!(kind, Members::Processes(id) if scope == Some(id))) > 1 {
                let span = Some(sorts.region(scope).variables[cell.variable as usize].span);
                return Err(Obstacle { what: "a variable has a cell for each pair of them", span });
            }
        }
    }
    Ok(members)
}
