//! Rotations of leaves that map a network and its initial state to themselves, so that one case of a `forall` can stand for
//! all. One comes from each family of interchangeable leaves, and one from each ring.

use std::collections::BTreeMap;

use mucalc::analysis::Renaming;

use super::Symmetry;
use super::detect::{self, VectorTable};
use super::family::{Family, Holder};
use crate::core::lts::events;
use crate::models::frontend::Proposition;
use crate::models::symmetry::Automorphism;

impl<'a> Symmetry<'a> {
    /// The network must have no lazy leaves.
    pub fn automorphisms(self) -> Vec<Automorphism<'a>> {
        let (flat, mut rings) = (&self.0.flat, BTreeMap::<_, Vec<_>>::new());
        // All families of one size turn together, as philosophers and forks do.
        for leaves in detect::copies(flat, &[]) {
            rings.entry(leaves.len()).or_default().push(Family::new(flat, leaves, Vec::new()));
        }
        let cliques = self.candidates().iter().flat_map(|(_, family)| family).map(|it| (vec![it.clone()], "symmetric"));
        let rings = rings.into_values().map(|families| (families, "symmetric under rotation"));
        let table = std::cell::LazyCell::new(|| VectorTable::new(flat));
        cliques.chain(rings).filter_map(|(families, kind)| self.rotation(&families, kind, &table)).collect()
    }

    /// Moves each member of the `families`, which have one size, to the place of the next. The edges of their holders must be
    /// known to go along.
    fn rotation(self, families: &[Family], kind: &str, table: &VectorTable<'_>) -> Option<Automorphism<'a>> {
        let (model, flat, [_, places]) = (self.0, &self.0.flat, families[0].generators());
        let mut leaves = Vec::from_iter((0..flat.leaves.len()).map(Some));
        for family in families {
            family
                .leaves
                .iter()
                .zip(&places)
                .for_each(|(&leaf, &to)| leaves[leaf as usize] = Some(family.leaves[to] as usize));
            for holder @ Holder { leaf, .. } in family.holders.iter().filter(|holder| !holder.variables.is_empty()) {
                let initial = flat.leaves[*leaf as usize].automaton.lts.initial();
                (family.state_image(flat, holder, initial, &places) == Some(initial)).then_some(())?;
                leaves[*leaf as usize] = None;
            }
        }
        let mut results = indexmap::IndexSet::new();
        for (number, vector) in flat.vectors.iter().enumerate() {
            let parts =
                families.iter().try_fold(vector.parts.to_vec(), |parts, it| it.parts_image(flat, &parts, &places))?;
            results.insert([vector.result, flat.vectors.get(table.with_parts(number, &parts)?).result]);
        }
        let mut pairs = Vec::new();
        for labels in results {
            let [own, images] = labels.map(|label| Vec::from_iter(events(flat.labels.text(label))));
            (own.len() == images.len()).then(|| pairs.extend(own.into_iter().zip(images).map(<[&[u8]; 2]>::from)))?;
        }
        let maps = move |own: Proposition, image: Proposition| {
            let [own, image] = [own, image].map(|it| &model.propositions[it.0 as usize]);
            let is_image = |(own, image): (&Vec<_>, &Vec<_>)| {
                let is_kept = |(leaf, states): &(usize, _)| {
                    image.iter().any(|(to, also)| leaves[*leaf] == Some(*to) && states == also)
                };
                own.len() == image.len() && own.iter().all(is_kept)
            };
            own.iter().all(|own| image.iter().any(|image| is_image((own, image))))
                && image.iter().all(|image| own.iter().any(|own| is_image((own, image))))
        };
        let names = Vec::from_iter(families.iter().map(|family| self.name(&family.leaves))).join(" and ");
        Some(Automorphism {
            renaming: Renaming::new(pairs)?,
            maps: Box::new(maps),
            summary: format!("{names}, {kind}"),
        })
    }
}
