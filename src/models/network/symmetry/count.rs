//! The size of a network's product, from one state of each orbit of its largest family.

use dashu_int::UBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Symmetry;
use super::detect::VectorTable;
use super::family::{Family, Member};
use super::quotient::Sorted;
use crate::core::counts::{Count, Counts};
use crate::core::lts::{LabelId, System};
use crate::models::frontend::{Actors, Frontend, Purpose, Watch};
use crate::models::symmetry::{count_by_orbits, is_worthwhile};
use crate::{Limits, Stop};

impl Symmetry<'_> {
    /// As [`Frontend::count_by_symmetry`], for the `model` whose symmetry this is.
    pub fn count(self, model: &dyn Frontend, limits: &Limits) -> Result<Option<Counts<Count>>, Stop> {
        let largest = self.candidates().iter().flat_map(|(_, family)| family).max_by_key(|family| family.leaves.len());
        let Some(family) = largest.filter(|it| is_worthwhile([it.leaves.len()]) && self.permutes_labels(it)) else {
            return Ok(None);
        };
        model.with_stand_in(&Purpose::literal(&Watch::of_events()), |whole| {
            let sorted = Sorted::new((self.0, self.1), (whole, false), std::slice::from_ref(family), &Actors::None);
            // Otherwise a state's images need not be reachable.
            if sorted.orbit_size(&whole.initial()) != UBig::ONE {
                return Ok(None);
            }
            count_by_orbits((&sorted, whole as &dyn System), || |state: &[u64]| Some(sorted.orbit_size(state)), limits)
        })
    }

    /// Whether two steps have one label just if their images do, so that a state and its image have as many transitions.
    fn permutes_labels(self, family: &Family) -> bool {
        let (flat, table) = (&self.0.flat, VectorTable::new(&self.0.flat));
        let permutes = |places: &Vec<Member>| {
            let mut images = FxHashMap::from_iter([(LabelId::TAU, LabelId::TAU)]);
            let is_function = flat.vectors.iter().enumerate().all(|(number, vector)| {
                let image = table.image(family, number, places).map(|image| flat.vectors.get(image).result);
                image.is_some_and(|image| *images.entry(vector.result).or_insert(image) == image)
            });
            is_function && FxHashSet::from_iter(images.values()).len() == images.len()
        };
        family.generators().iter().all(permutes)
    }
}
