//! Whether a property can be proved without a look at every state.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Walker};

use crate::action::Action;
use crate::property::Kind;
use crate::{Player, Property, Value};

/// Whether the refuter alone can lead a play along any path, as in `[true*] F`. A proof of such a property takes the
/// steps of every reachable state. The answer errs towards `false`.
pub fn needs_every_state(property: &Property) -> bool {
    let mut forced = DiGraph::<(), (), usize>::default();
    property.terms.iter().for_each(|_| _ = forced.add_node(()));
    for (id, term) in property.terms.iter().enumerate() {
        let is_forced = match &term.kind {
            Kind::Junction(Player::Refuter, _) | Kind::Fixpoint(..) | Kind::Assign(..) => true,
            Kind::Step(Player::Refuter, action, _) => {
                matches!(&**action, Action::Test(test) if test.constant() == Some(Value::Bool(true)))
            }
            _ => false,
        };
        forced.extend_with_edges(term.kind.successors().iter().filter(|_| is_forced).map(|&next| (id, next)));
    }
    let reached = rustc_hash::FxHashSet::from_iter(Dfs::new(&forced, property.root.into()).iter(&forced));
    let is_step = |node: &NodeIndex<usize>| matches!(property.terms[node.index()].kind, Kind::Step(..));
    kosaraju_scc(&forced)
        .iter()
        .any(|cycle| cycle.len() > 1 && reached.contains(&cycle[0]) && cycle.iter().any(is_step))
}
