//! Tells early that an automaton has too many states to unfold, by a birthday test.
//!
//! Of m independent draws from at most n states, about m²/2n repeat an earlier one if all states are equally likely, and
//! more if they are not. The draws here are the ends of random walks. A wrong yes only leaves a leaf lazy.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::graph::{Rule, Valuation};

/// The repeats to be expected at the limit, and the most that count as far fewer. By the Poisson distribution, an automaton
/// within the limit has so few with a chance below 10⁻⁸.
const EXPECTED_REPEATS: usize = 24;
const FEW_REPEATS: usize = 1;
/// A walk tries so many edges, of which some are disabled.
const WALK: usize = 24;

/// Whether the automaton all but surely has more than `limit` states. Those of `known` from `frontier` on have not been
/// expanded.
pub fn has_more_states<B>(
    limit: usize,
    rules: &[Vec<Rule<B>>],
    known: &IndexSet<Valuation, FxBuildHasher>,
    frontier: usize,
) -> bool {
    let (draws, mut random) = ((2 * EXPECTED_REPEATS * limit).isqrt(), fastrand::Rng::with_seed(0));
    let (mut ends, mut repeats, mut rejected, mut bound) = (FxHashSet::default(), 0, 0, Vec::new());
    while ends.len() < draws && repeats <= FEW_REPEATS && rejected < draws {
        let (mut vertex, mut values) = known[random.usize(frontier..known.len())].clone();
        for _ in 0..WALK {
            let Some(rule) = rules.get(vertex as usize).and_then(|own| random.choice(own)) else { break };
            values[..].clone_into(&mut bound);
            match rule.plan.draw(&mut bound, &mut random).then(|| rule.next(&bound, values.len())) {
                Some(Ok(next)) => (vertex, values) = (random.choice(&rule.targets).copied().unwrap_or(vertex), next),
                Some(Err(_)) => return false,
                None => {}
            }
        }
        // The states near the initial one are by far the likeliest. Leaving them out keeps the draws independent.
        let end = (vertex, values);
        if known.contains(&end) {
            rejected += 1;
        } else {
            repeats += usize::from(!ends.insert(end));
        }
    }
    ends.len() == draws
}
