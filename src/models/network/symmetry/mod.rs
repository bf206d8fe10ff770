//! Symmetry of a network: copies of one automaton that its vectors and its other leaves treat alike.

mod automorphism;
mod count;
mod detect;
mod family;
mod quotient;
#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use super::NetworkModel;
use super::fc2::LazyLeaf;
use super::stubborn::Stubborn;
use crate::core::lts::{Actor, StateId};
use crate::models::frontend::{Frontend, Preserve, Purpose, StandIn};
use crate::models::symmetry::{self, Quotient, Request, is_worthwhile};
use detect::Candidate;
use family::Family;
use quotient::Sorted;

/// Each with its number among all leaves, in ascending order.
type LazyLeaves = [(usize, Arc<LazyLeaf>)];

/// What has been found of a network, once it is asked for. Clones share it.
#[derive(Clone, Default)]
pub struct Families(Arc<OnceLock<Vec<Candidate>>>);

/// A network, or the outline of one and its lazy leaves.
#[derive(Clone, Copy)]
pub struct Symmetry<'a>(pub &'a NetworkModel, pub &'a LazyLeaves);

impl<'a> Symmetry<'a> {
    fn candidates(self) -> &'a [Candidate] {
        self.0.families.0.get_or_init(|| detect::candidates(&self.0.flat, self.1))
    }

    pub fn exists(self) -> bool {
        is_worthwhile(self.candidates().iter().flat_map(|(_, family)| family).map(|family| family.leaves.len()))
    }

    /// A line for each large family.
    pub fn describe(self) -> Vec<String> {
        let large = self.candidates().iter().filter(|(copies, family)| family.is_ok() || is_worthwhile([copies.len()]));
        large.map(|(copies, family)| self.describe_one(copies, family.as_ref())).collect()
    }

    /// Such as `8 leaves Client`.
    fn name(self, copies: &[u32]) -> String {
        let flat = &self.0.flat;
        let node = &flat.nodes[flat.leaves[copies[0] as usize].node as usize];
        format!("{} leaves {}", copies.len(), flat.network.net(node.net).name())
    }

    fn describe_one(self, copies: &[u32], family: Result<&Family, &String>) -> String {
        let (flat, node) = (&self.0.flat, |leaf: u32| self.0.flat.leaves[leaf as usize].node);
        let all = self.name(copies);
        match family {
            Ok(family) => {
                let apart = copies.iter().filter(|&&leaf| family.member(leaf).is_none());
                symmetry::describe(&all, apart.map(|&leaf| flat.name(node(leaf)).to_owned()))
            }
            Err(obstacle) => format!("{all}, not shown symmetric: {obstacle}"),
        }
    }

    /// The members of `family` that neither `apart` nor a proposition of `purpose` tells from each other.
    fn unnamed(self, family: &Family, purpose: &Purpose<'_>, apart: &[Actor]) -> Option<Family> {
        let (flat, propositions) = (&self.0.flat, purpose.watch.propositions.iter());
        let read = Vec::from_iter(propositions.flat_map(|it| &self.0.propositions[it.0 as usize]).flatten());
        let is_named = |leaf: u32| apart.contains(&leaf) || read.iter().any(|(own, _)| *own == leaf as usize);
        let family =
            Some(family.only(flat, |member| !is_named(family.leaves[member]))).filter(|it| it.leaves.len() > 1)?;
        let is_kept = |places: &Vec<_>| {
            family.holders.iter().all(|holder| {
                let image = |state: usize| family.state_image(flat, holder, state as StateId, places);
                let mut sets = read.iter().filter(|(leaf, _)| *leaf == holder.leaf as usize).map(|(_, states)| states);
                sets.all(|states| {
                    states.ones().all(|state| image(state).is_some_and(|image| states.contains(image as usize)))
                })
            })
        };
        family.generators().iter().all(is_kept).then_some(family)
    }

    /// As [`Frontend::lend_quotient`], for the `model` whose symmetry this is.
    pub fn lend(
        self,
        model: &dyn Frontend,
        purpose: &Purpose<'_>,
        request: Request<'_>,
        search: &mut dyn FnMut(&Quotient<'_>),
    ) {
        let (flat, apart) = (&self.0.flat, request.fixed(purpose, self.0.flat.leaves.len()));
        let unnamed =
            |(copies, family): &'a Candidate| Some((copies, self.unnamed(family.as_ref().ok()?, purpose, &apart)?));
        let (copies, families): (Vec<_>, Vec<_>) = self.candidates().iter().filter_map(unnamed).unzip();
        if purpose.preserve == Preserve::Everything || !is_worthwhile(families.iter().map(|it| it.leaves.len())) {
            return;
        }
        let summary =
            Vec::from_iter(copies.iter().zip(&families).map(|(all, own)| self.describe_one(all, Ok(own)))).join("; ");
        let others = Vec::from_iter(
            (0..flat.leaves.len() as Actor).filter(|&leaf| families.iter().all(|it| it.member(leaf).is_none())),
        );
        // A stubborn set that meets a broadcast has nearly all leaves, and takes long to find.
        let has_broadcast = flat.vectors.iter().any(|vector| 2 * vector.parts.len() > flat.leaves.len().max(8));
        let is_reduced = purpose.preserve == Preserve::Errors
            && self.1.is_empty()
            && !has_broadcast
            && Stubborn::new(flat).is_some();
        let whole = Purpose { preserve: if is_reduced { Preserve::Errors } else { Preserve::Everything }, ..*purpose };
        model.with_stand_in(&whole, |whole: &dyn StandIn| {
            let system = Sorted::new((self.0, self.1), (whole, is_reduced), &families, &purpose.watch.actors);
            search(&Quotient {
                system: &system,
                orbits: &system.orbits,
                others,
                adds_runs: false,
                adds_failures: false,
                summary,
            });
        });
    }
}
