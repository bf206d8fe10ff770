//! Networks with lazy leaves against the same networks unfolded.

use crate::algorithms::equiv::Equivalence;
use crate::algorithms::explore;
use crate::core::files::Input;
use crate::core::lts::Relabelling;
use crate::engines::compositional::tests::are_equivalent;
use crate::models::frontend::Frontend;
use crate::models::network::{LazyNetwork, NetworkModel, fc2};
use crate::{Limits, Stop};

/// Clients draw a place in one of two queues, whose head is served or, in a hidden step, moved to the back.
pub fn counters(clients: usize, serves: &str) -> String {
    format!(
        r#"nets 3 hook "main">0 hook n={clients} hook k=set(1,n) hook j=set(1,2)
        net 1 behavs 2 :0 "ask" :1 "get" struct "Client" hook "automaton" vertice 2
          vertex 0 struct "away" edges 1 edge behav 0 -> 1
          vertex 1 struct "waiting" edges 1 edge behav 1 -> 0
        net 2 behavs 2 :0 "put"&k :1 "take"&k struct "Queue" hook "automaton" hook var(q=_) vertice 1
          vertex 0 edges 3
            edge hook when(length(q) < n) hook next(q=append(q,k)) behav 0&k -> 0
            edge hook when({serves}) hook next(q=tail(q)) behav 1&head(q) -> 0
            edge hook when(length(q) > 2) hook next(q=append(tail(q),head(q))) behav tau -> 0
        net 0 behavs 2 :0 "ask"&k :1 "get"&k struct "Shop" struct _< 1&n, 2&2 hook "synch_vector" vertice 1
          vertex 0 edges 2
            edge behav 0&k < 0$(1&k), (0&k)$(2&j) -> 0
            edge behav 1&k < 1$(1&k), (1&k)$(2&j) -> 0"#
    )
}

fn instantiate(text: &str, lazy_past: Option<usize>) -> (NetworkModel, fc2::LazyLeaves) {
    let input = Input { name: "shop.fc2".into(), bytes: text.into() };
    let (read, lazy) = fc2::instantiate(&input, fc2::Options::default(), lazy_past).unwrap();
    (NetworkModel::new(read.network.flatten().unwrap(), Relabelling::default()), lazy)
}

pub fn lazily(text: &str) -> LazyNetwork {
    let (outline, lazy) = instantiate(text, Some(1));
    LazyNetwork::new(outline, lazy).unwrap()
}

#[test]
fn a_lazy_leaf_gives_the_same_steps_and_tells_them_alike() {
    let text = counters(3, "length(q) > 0");
    let (lazy, (unfolded, _)) = (lazily(&text), instantiate(&text, None));
    let systems = [lazy.system(), unfolded.system()];
    let [own, other] = systems.each_ref().map(|system| explore::build(&**system, &Limits::default()).unwrap());
    assert!(are_equivalent(&own.lts, &other.lts, Equivalence::Strong));
    let told = [(&systems[0], &own), (&systems[1], &other)].map(|(system, graph)| {
        let steps = |id| (0..graph.lts.edges(id).len()).map(move |choice| system.step(&graph.state(id), choice));
        let mut told = Vec::from_iter(graph.lts.states().flat_map(steps).map(|step| format!("{step:?}")));
        told.sort_unstable();
        told
    });
    assert_eq!(told[0], told[1]);
}

#[test]
fn a_leaf_is_left_lazy_on_an_estimate_only_if_it_is_too_large() {
    let limit = |text: &str| instantiate(text, Some(1 << 22)).1.first().map(|(_, limit)| limit.message.clone());
    assert!(limit(&counters(40, "length(q) > 0")).unwrap().contains("beyond"));
    // It has 204,205 states.
    assert_eq!(limit(&counters(21, "length(q) > 0").replace("length(q) < n", "length(q) < 4")), None);
}

#[test]
fn an_error_in_a_lazy_leaf_counts_where_it_is_reached() {
    let unreached = lazily(&counters(2, "length(q) > 0 and (length(q) < 2 or 1 div (head(q) - head(tail(q))) < 9)"));
    assert!(explore::count(&*unreached.system(), &Limits::default()).is_ok());
    let reached = lazily(&counters(2, "length(q) > 0 and 1 div (length(q) - 2) < 9"));
    let Err(Stop::Fault(path)) = explore::count(&*reached.system(), &Limits::default()) else { panic!("no fault") };
    let failure = reached.system().failure(&path.steps.last().unwrap().1).unwrap();
    assert!(failure.cause.contains("division by zero") && failure.cause.contains("shop.fc2:8"), "{}", failure.cause);
}
