//! Tells early that an automaton has too many states to unfold, by a birthday test.
//!
//! Of m independent draws from at most n states, about m²/2n repeat an earlier one if all states are equally likely, and
//! more if they are not. The draws here are the ends of random walks. A wrong yes only leaves a leaf lazy.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::graph::{Rule, Valuation};
use super::value::Value;

/// The repeats to be expected at the limit, and the most that count as far fewer. By the Poisson distribution, an automaton
/// within the limit has so few with a chance below 10⁻⁸.
const EXPECTED_REPEATS: usize = 24;
const FEW_REPEATS: usize = 1;
/// A walk tries so many edges, of which some are disabled.
const WALK: usize = 24;
/// So many walks find the usual length of the sequences.
const PILOT: usize = 255;

/// Whether the automaton all but surely has more than `limit` states. Those of `known` from `frontier` on have not been
/// expanded.
pub fn has_more_states<B>(
    limit: usize,
    rules: &[Vec<Rule<B>>],
    known: &IndexSet<Valuation, FxBuildHasher>,
    frontier: usize,
) -> bool {
    let (mut random, mut bound) = (fastrand::Rng::with_seed(0), Vec::new());
    // Gives `None` where an expression fails.
    let mut walk = || {
        let (mut vertex, mut values) = known[random.usize(frontier..known.len())].clone();
        for _ in 0..WALK {
            let Some(rule) = rules.get(vertex as usize).and_then(|own| random.choice(own)) else { break };
            values[..].clone_into(&mut bound);
            if rule.plan.draw(&mut bound, &mut random) {
                values = rule.next(&bound, values.len()).ok()?;
                vertex = random.choice(&rule.targets).copied().unwrap_or(vertex);
            }
        }
        Some((vertex, values))
    };
    // The states that are known, or have short sequences, are by far the likeliest. Draws stay independent without them.
    let mut lengths = [(); PILOT].map(|()| walk().map_or(0, |end| items(&end)));
    let median = *lengths.select_nth_unstable(PILOT / 2).1;
    let (draws, mut ends, mut repeats) = ((2 * EXPECTED_REPEATS * limit).isqrt(), FxHashSet::default(), 0);
    for end in std::iter::from_fn(walk).take(4 * draws).filter(|end| items(end) >= median && !known.contains(end)) {
        repeats += usize::from(!ends.insert(end));
        if repeats > FEW_REPEATS || ends.len() == draws {
            break;
        }
    }
    ends.len() == draws
}

/// How many items its sequences have.
fn items((_, values): &Valuation) -> usize {
    values.iter().map(|value| if let Value::Sequence(items) = value { items.len() } else { 0 }).sum()
}
