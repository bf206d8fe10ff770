//! A job on the reachable states, tried in several orders by turns.
//!
//! The order in which the reachable states came soonest need not suit backward fixpoints. Those states may be nearly a
//! product, in which it does not show which variables interact.

use super::layers::Layers;
use super::order::Hypergraph;
use super::reach::{ORDER_WORK, SIFTED_SIZE};
use super::{Forest, Reached};
use crate::Stop;
use crate::algorithms::net::Net;

/// The work of sifting the reachable states, for each of their nodes and at most.
const SIFTING_WORK: [u64; 2] = [1 << 8, 1 << 21];
/// The work of giving them another order.
const ARRANGING_WORK: u64 = 1 << 22;
/// The first turn of the first order. Each of the others gets half as much.
const FIRST_TURN: u64 = 1 << 19;
/// An order is not tried if it makes the reachable states so many times as large.
const MAX_SWELLING: usize = 8;

impl Forest<'_> {
    /// The work of the turn, if the job under way in [`Reached::solve`] has used it up in the first of the orders.
    pub fn ended_turn(&self) -> Option<u64> {
        self.turn.get().filter(|_| self.work() > self.kernel.borrow().allowed_work)
    }

    /// The result of `job`, unless its operations take more than about so much `work`. Meanwhile no other bound holds.
    pub fn within<T>(&self, work: u64, job: impl FnOnce() -> Result<T, Stop>) -> Result<Option<T>, Stop> {
        let end = self.work().saturating_add(work);
        let outer = self.kernel.borrow_mut().allow(end);
        let result = job();
        self.kernel.borrow_mut().allow(outer);
        match result {
            Err(Stop::Budget) if self.work() > end => self.limits.check().map(|()| None),
            result => result.map(Some),
        }
    }

    /// Lets the job under way in [`Reached::solve`] run to its end in this order.
    pub fn keep_order(&self) {
        self.kernel.borrow_mut().allow(u64::MAX);
    }
}

impl<'a> Reached<'a> {
    /// The result of `job` in the first order that ends it. It is cut short and called again, and finds in the cache what
    /// it has done before.
    pub fn solve<T, E: From<Stop>>(self, net: &Net, mut job: impl FnMut(&Self) -> Result<T, E>) -> Result<T, E> {
        let (limits, peak_nodes) = (self.forest.limits, self.forest.peak_nodes());
        let of_layers = |layers: &Layers| {
            let forest = Forest::new(&net.sizes, layers.order(), limits);
            forest.peak_nodes.set(peak_nodes);
            Self { states: forest.import(layers), forest }
        };
        let mut layers = self.forest.export(&self.states);
        let mut sifted = layers.clone();
        drop(self);
        sifted.sift(SIFTING_WORK[1].min(SIFTING_WORK[0] * layers.size() as u64), limits)?;
        if 10 * sifted.size() <= SIFTED_SIZE * layers.size() {
            layers = sifted;
        }
        let (mut rivals, mut orders, mut turn) = (vec![of_layers(&layers)], Vec::new(), FIRST_TURN);
        loop {
            let mut at = 0;
            while let Some(rival @ Self { forest, .. }) = rivals.get(at) {
                let end = forest.work().saturating_add(if at == 0 { turn } else { turn / 2 });
                forest.kernel.borrow_mut().allow(end);
                forest.turn.set((at == 0).then_some(turn));
                match job(rival) {
                    Err(_) if forest.work() > forest.kernel.borrow().allowed_work => limits.check()?,
                    result => return result,
                }
                if at == 0 && turn == FIRST_TURN {
                    let local = Hypergraph::new(net.sizes.len(), &net.events, true).order(
                        &[layers.order()],
                        ORDER_WORK,
                        limits,
                    )?;
                    let reversed = |order: &[usize]| order.iter().rev().copied().collect();
                    orders = vec![reversed(&layers.order()), reversed(&local), local];
                    orders.retain(|order| *order != layers.order());
                    orders.dedup();
                }
                at += 1;
                while at == rivals.len()
                    && let Some(order) = orders.pop()
                {
                    let mut other = layers.clone();
                    if other.arrange(&order, ARRANGING_WORK, limits)? && other.size() <= MAX_SWELLING * layers.size() {
                        rivals.push(of_layers(&other));
                    }
                }
            }
            turn = turn.saturating_mul(2);
        }
    }
}
