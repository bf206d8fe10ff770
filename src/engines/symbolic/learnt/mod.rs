//! Diagrams for a model that is not split beforehand. Its relations are learnt from its own steps, for the states that
//! are reached. `docs/strategies.md` has the method.

mod bits;
mod cases;
mod reach;
mod survey;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;

use super::domain::Domain;
use super::space::{Encoding, Space};
use super::subject::Subject;
use super::{Size, decide, quotient};
use crate::Stop;
use crate::algorithms::diagram::{self, Point, Set};
use crate::core::lts::{Halt, Marker, Path, State, System};
use crate::engines::{Failure, Outcome, Question, Task, Unsupported};
use crate::models::partitioned::{Case, Partitioned};
use bits::Bits;
use reach::{Reached, Search};
use survey::Survey;

struct Learnt<'a> {
    system: &'a dyn System,
    bits: &'a Bits,
    marked: FxHashMap<Marker, Set>,
}

impl Subject for Learnt<'_> {
    fn system(&self) -> &dyn System {
        self.system
    }

    fn state(&self, _: &Encoding, point: &Point) -> State {
        self.bits.state(point.ones())[..self.system.width()].into()
    }

    fn marked(&self, space: &Space<'_>, marker: Marker) -> Result<Set, Stop> {
        Ok(self.marked.get(&marker).cloned().unwrap_or_else(|| space.dd.empty()))
    }
}

/// Answers `question` about `system`, which `parts` is another view of. It starts again, with more bits, each time that
/// a state does not fit its encoding. Sets `size` once the reachable states are known.
pub fn search(
    question: &Question<'_>,
    (system, parts): (&dyn System, &mut dyn Partitioned),
    work: u64,
    task: &Task<'_>,
    size: &mut Option<Size>,
) -> Result<Outcome<Path>, Failure> {
    let (limits, is_literal) = (task.limits, task.options.literal);
    let mut survey = Survey::new(parts, limits)?;
    loop {
        let (bits, homes) = survey.encoding();
        let encoding = Encoding::in_order(&bits.widths);
        let levels = 2 * encoding.bits as usize + quotient::EXTRA_LEVELS;
        let found = diagram::with_diagrams(levels, work, limits, |dd| {
            let reached = match Search::new(dd, (&bits, &homes), parts, !is_literal).run()? {
                Ok(reached) => reached,
                Err(overflow) => return Ok(Err(overflow)),
            };
            let Reached { states, blocked, failing, relations } = reached;
            let space = &Space::learnt(dd, &encoding, bits.point(&bits.initial), states, relations);
            let mut marked = FxHashMap::default();
            match question {
                // Where it has stopped at a fault, a state may lack steps only because they were not yet learnt.
                _ if !is_literal && !dd.is_empty(&failing) => _ = marked.insert(Marker::ValidEnd, dd.full()),
                Question::Errors { deadlock: true, .. } => {
                    let ends = space.deadlocks()?;
                    let invalid = test(space, &bits, parts, true, (&ends, &blocked))?.remove(&Marker::ValidEnd);
                    marked.insert(Marker::ValidEnd, dd.minus(&ends, &invalid.unwrap_or_else(|| dd.empty()))?);
                }
                Question::Temporal { .. } | Question::Formula { .. } if dd.is_empty(&failing) => {
                    marked = test(space, &bits, parts, false, (&space.reachable, &blocked))?;
                }
                _ => {}
            }
            marked.insert(Marker::Fault, failing);
            decide(question, &Learnt { system, bits: &bits, marked }, space, is_literal, task, size).map(Ok)
        })?;
        match found {
            Ok(outcome) => return Ok(outcome),
            Err(overflow) => survey.widen(parts, overflow, limits)?,
        }
    }
}

/// For each marker, the reachable states of `set` for which some test gives it. The markers are either that
/// `of_ends` or those of the propositions.
fn test(
    space: &Space<'_>,
    bits: &Bits,
    parts: &mut dyn Partitioned,
    of_ends: bool,
    (set, blocked): (&Set, &Set),
) -> Result<FxHashMap<Marker, Set>, Failure> {
    let (dd, mut case, mut marked) = (space.dd, Case::new(bits.mask.len()), FxHashMap::<_, Set>::default());
    for (set, is_blocked) in [(dd.minus(set, blocked)?, false), (dd.and(set, blocked)?, true)] {
        for test in parts.tests(of_ends) {
            let (mut cubes, mut halted) = (FxHashMap::<_, Vec<Set>>::default(), None);
            cases::cover(dd, &set, &mut dd.full(), |point| {
                let state = bits.state(point.ones());
                case.clear();
                let Ok(markers) = parts.test(&state, test, is_blocked, &mut case).map_err(|halt| halted = Some(halt))
                else {
                    return Ok(None);
                };
                let cube = bits.values(&case.footprint, &state);
                for marker in markers.into_iter().filter(|&marker| (marker == Marker::ValidEnd) == of_ends) {
                    cubes.entry(marker).or_default().push(dd.cube(cube.iter().copied())?);
                }
                Ok(Some(cube))
            })?;
            match halted {
                // Whether that counts depends on where the automaton is, which a search knows.
                Some(Halt::Fault) => return Err(Unsupported::RunTimeError.into()),
                Some(halt) => return Err(halt.into_stop(|| unreachable!("a fault was matched above")).into()),
                None => {}
            }
            for (marker, cubes) in cubes {
                let known = marked.entry(marker).or_insert_with(|| dd.empty());
                *known = dd.or(known, &dd.and(&set, &dd.any(cubes)?)?)?;
            }
        }
    }
    Ok(marked)
}
