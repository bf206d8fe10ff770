//! Proves that a rotation of processes maps steps to steps, and the start to itself.
//!
//! All families of one size are rotated together, as philosophers and forks are. The text of each process is compared with
//! that of the next, which also tells where the cells and channels go. No id may be stored or sent.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::super::Kept;
use super::super::liveness::Liveness;
use super::correspondence::{Correspondence, Instance, Texts};
use super::families::{Observer, check_program};
use super::start::Start;
use crate::models::promela::ir::*;
use crate::models::promela::propositions::Test;

/// A smaller ring gains too little from a quotient. No search of a larger one ends but at an error, which it would only delay.
const QUOTIENT_SIZES: RangeInclusive<usize> = if cfg!(test) { 3..=64 } else { 6..=64 };

pub struct Ring {
    /// By one place.
    pub rotation: Correspondence,
    pub size: usize,
    /// By pid.
    pub instances: Arc<[Instance]>,
    /// Who it moves, in words.
    pub summary: String,
}

impl Ring {
    pub fn all(program: &Program, start: &Start, observer: &Observer<'_>) -> Vec<Self> {
        find(program, start, observer, 0..=usize::MAX)
    }

    /// The largest that suits a quotient, and whose rotations change none of the propositions of the `observer`.
    pub fn for_quotient(program: &Program, start: &Start, observer: &Observer<'_>) -> Option<Self> {
        let is_unseen = |ring: &Self| {
            observer.tests.iter().all(|test| match *test {
                Test::Progress | Test::Accept => true,
                Test::Atom(edge) => Texts::of_atoms(program, &ring.rotation).action([&program.edges[edge].action; 2]),
                Test::Claim(..) => false,
            })
        };
        observer.claim.is_none().then_some(())?;
        find(program, start, observer, QUOTIENT_SIZES).into_iter().rfind(is_unseen)
    }
}

/// The rings of these `sizes` that are proven, the smallest first.
fn find(program: &Program, start: &Start, observer: &Observer<'_>, sizes: RangeInclusive<usize>) -> Vec<Ring> {
    let mut by_size = BTreeMap::<_, Vec<_>>::new();
    start.families().into_iter().for_each(|(id, pids)| by_size.entry(pids.len()).or_default().push((id, pids)));
    by_size.retain(|size, _| sizes.contains(size));
    if by_size.is_empty() || !start.is_silent || check_program(program, start, observer).is_err() {
        return Vec::new();
    }
    // With loops, each read counts but that of a `printf`.
    let kept = Kept::Runs {
        watcher: None,
        ignores_stuttering: false,
        has_loops: true,
        has_events: true,
        is_fair: false,
        is_branching: true,
    };
    let liveness = Liveness::new(program, kept);
    let instances =
        Arc::<[_]>::from_iter((0..start.processes.len()).map(|pid| instance(program, start, &liveness, pid)));
    let ring = |(size, families): (usize, Vec<(ProctypeId, Vec<usize>)>)| {
        let pids = Correspondence::of_pids(instances.len(), families.iter().map(|(_, pids)| &pids[..]));
        let names =
            families.iter().map(|(id, pids)| format!("{} processes {}", pids.len(), program.proctypes[*id].name));
        let summary = format!("{}, symmetric under rotation", Vec::from_iter(names).join(" and "));
        Some(Ring { rotation: prove(program, start, &instances, pids)?, size, instances: instances.clone(), summary })
    };
    by_size.into_iter().filter_map(ring).collect()
}

/// A scalar is known if it is never written, or only by one assignment of a known value that comes before each read.
fn instance(program: &Program, start: &Start, liveness: &Liveness, pid: usize) -> Instance {
    let id = start.processes[pid];
    let variables = &program.proctypes[id].locals.variables;
    let (mut writes, mut assigned) = (vec![0; variables.len()], Vec::new());
    for (_, edge) in start.edges_of(program, id) {
        edge.action.operations(&mut |part| match part {
            Operation::Write(&Place { var: Var::Local(local), .. }, _) => writes[local as usize] += 1,
            Operation::Action(Action::Assign(sets)) => assigned.extend(sets),
            _ => {}
        });
    }
    let (mut instance, at) =
        (Instance { pid: Some(pid), ..Instance::default() }, start.layout.location(start.bytes(), pid));
    for (variable, _) in variables.iter().zip(&writes).filter(|&(_, &count)| count == 0) {
        if let Shape::Scalar(scalar, _) = variable.shape {
            let value = scalar.read(start.bytes(), start.layout.frame(pid) + variable.offset as usize);
            instance.locals.insert(variable.offset, value);
        }
    }
    for Assignment { place, value, .. } in assigned {
        if let Var::Local(local) = place.var
            && matches!(variables[local as usize].shape, Shape::Scalar(..))
            && writes[local as usize] == 1
            && !liveness.is_live(at, local)
            && let Some(value) = instance.value(program, value)
        {
            instance.locals.insert(place.offset, place.scalar.truncate(value));
        }
    }
    instance
}

/// Adds the cells and channels to a `rotation` of the pids.
fn prove(program: &Program, start: &Start, instances: &[Instance], rotation: Correspondence) -> Option<Correspondence> {
    let (pids, state) = (rotation.pids.clone(), start.bytes());
    let mut texts = Texts::extending(program, rotation);
    for (pid, image) in pids.into_iter().enumerate() {
        let (id, both @ [own, other]) = (start.processes[pid], [&instances[pid], &instances[image]]);
        let Proctype { locals, provided, .. } = &program.proctypes[id];
        let starts_alike = |variable: &Variable| {
            let bytes = |pid| &state[start.layout.frame(pid) + variable.offset as usize..][..variable.bytes as usize];
            let [is_known, also] = [own, other].map(|it| it.locals.contains_key(&variable.offset));
            is_known == also && (is_known || bytes(pid) == bytes(image))
        };
        texts.instances = Some(both);
        let is_image = start.layout.location(state, pid) == start.layout.location(state, image)
            && locals.variables.iter().all(starts_alike)
            && provided.iter().all(|test| texts.expr([test; 2]))
            && start.edges_of(program, id).all(|(_, edge)| texts.action([&edge.action; 2]));
        is_image.then_some(())?;
    }
    let (rotation, channels) = (texts.correspondence.into_owned(), start.channels(program));
    let has_one_type = |(&from, &to): (&i32, &i32)| {
        let of = |id: i32| channels.get((id as usize).checked_sub(1)?).map(|(_, (_, it))| (it.capacity, &it.fields));
        of(from).is_some() && of(from) == of(to)
    };
    let is_permutation = BTreeSet::from_iter(rotation.cells.keys()) == BTreeSet::from_iter(rotation.cells.values())
        && rotation.channels.keys().eq(BTreeSet::from_iter(rotation.channels.values()));
    (is_permutation && rotation.channels.iter().all(has_one_type) && rotation.fixes_cells(state)).then_some(rotation)
}
