//! The states and steps of a group.

use std::sync::Arc;

use super::piece::numbered;
use super::shape::{Meter, Shape};
use super::sparse::Sparse;
use crate::algorithms::explore::Interner;
use crate::core::lts::{Batch, Edge, LabelTable, Lts, StateId, Stepper, System};
use crate::models::network::{Cause, ComponentAction, Product, Vectors};
use crate::{Limits, Stop};

/// A group with more members has [`Sparse`] states. The tests use both kinds.
const MAX_PACKED: usize = if cfg!(test) { 2 } else { 256 };

pub struct Unfolded {
    states: States,
    pub lts: Lts,
}

/// The members' states behind each state of a group.
enum States {
    /// With room for the successors of one state.
    Packed(Box<Product>, Interner, Batch),
    Sparse(Box<Sparse>),
}

impl States {
    /// They start with the initial state.
    fn new(members: Vec<Arc<Lts>>, vectors: &Vectors, is_sparse: bool) -> Self {
        if is_sparse {
            return Self::Sparse(Box::new(Sparse::new(members, vectors.clone())));
        }
        let product = Box::new(Product::new(members, vectors, LabelTable::default()));
        let (mut states, batch) = (Interner::new(product.width()), Batch::new(product.width()));
        states.intern(&product.initial());
        Self::Packed(product, states, batch)
    }

    fn len(&self) -> usize {
        match self {
            Self::Packed(_, states, _) => states.len(),
            Self::Sparse(sparse) => sparse.state_count(),
        }
    }

    /// As [`Sparse::expand`].
    fn expand(&mut self, state: StateId, edges: &mut Vec<Edge>) -> Result<usize, Stop> {
        match self {
            Self::Packed(product, states, batch) => {
                batch.clear();
                let stepped = (&**product).successors(states.row(state), batch);
                stepped.map_err(|halt| halt.into_stop(|| unreachable!("a product has no faults")))?;
                edges.extend(batch.iter().map(|(label, state)| Edge { label, target: states.intern(state).0 }));
                Ok(batch.len())
            }
            Self::Sparse(sparse) => sparse.expand(state, edges),
        }
    }

    /// As [`Sparse::restrict`].
    fn restrict(&mut self, larger: &Self, state: StateId) -> StateId {
        match (self, larger) {
            (Self::Packed(product, states, _), Self::Packed(joint, joint_states, _)) => {
                states.intern(&product.state(joint.locals(joint_states.row(state)))).0
            }
            (Self::Sparse(own), Self::Sparse(joint)) => own.restrict(joint, state),
            _ => unreachable!("both are of one kind"),
        }
    }
}

impl Unfolded {
    /// Gives way with [`Stop::Budget`] past `budget` states and transitions.
    pub fn new(shape: &Shape, budget: u64, meter: &Meter, limits: &Limits) -> Result<Self, Stop> {
        let mut members = Vec::from_iter(shape.members.iter().map(|piece| piece.lts.clone()));
        let is_sparse = members.len() > MAX_PACKED;
        let mut states = States::new(members.clone(), &shape.vectors, is_sparse);
        let Some(interface) = &shape.interface else { return Self::explore(shape, states, budget, meter, limits) };

        let (mut vectors, component) = (Vectors::default(), members.len() as u32);
        for vector in shape.vectors.iter() {
            let partner = Some(ComponentAction { component, label: vector.result }).filter(|part| !part.label.is_tau());
            vectors.push(vector.result, vector.parts.iter().copied().chain(partner));
        }
        members.push(interface.lts.clone());
        let joint = Self::explore(shape, States::new(members, &vectors, is_sparse), budget, meter, limits)?;
        // Forgetting the interface's state leaves the part of the group that the rest can bring about.
        let own = Vec::from_iter(joint.lts.states().map(|id| states.restrict(&joint.states, id)));
        let triples = joint.lts.states().flat_map(|id| joint.lts.edges(id).iter().map(move |edge| (id, edge)));
        let triples = triples.map(|(id, edge)| (own[id as usize], edge.label, own[edge.target as usize]));
        let lts = Lts::from_triples(joint.lts.labels().clone(), 0, states.len(), triples.collect());
        Ok(Self { states, lts })
    }

    /// Most groups are tiny, and many are built at once, so this stays on its thread.
    fn explore(shape: &Shape, mut states: States, budget: u64, meter: &Meter, limits: &Limits) -> Result<Self, Stop> {
        let (mut offsets, mut edges) = (vec![0], Vec::new());
        let (mut ticker, budget) = (limits.ticker(), budget.min(u64::from(StateId::MAX) / 2));
        while offsets.len() <= states.len() && (states.len() + edges.len()) as u64 <= budget {
            ticker.tick(states.expand(offsets.len() as StateId - 1, &mut edges)?)?;
            offsets.push(edges.len() as u32);
        }
        limits.check_states(states.len() as u64)?;
        meter.charge((states.len() + edges.len() + shape.vectors.part_count()) as u64 + Meter::SETUP)?;
        if offsets.len() <= states.len() {
            return Err(Stop::Budget);
        }
        Ok(Self { states, lts: Lts::from_unsorted_rows(numbered(shape.strong.len()), 0, offsets, edges, |_| ()) })
    }

    /// The state of a member in a state of the group.
    pub fn local(&self, state: StateId, member: u32) -> StateId {
        match &self.states {
            States::Packed(product, states, _) => product.local(states.row(state), member as usize),
            States::Sparse(sparse) => sparse.local(state, member),
        }
    }

    /// Why `source` has `edge`.
    pub fn cause(&self, source: StateId, edge: Edge) -> Option<Cause> {
        match &self.states {
            States::Packed(product, states, _) => {
                product.cause(states.row(source), edge.label, states.row(edge.target))
            }
            States::Sparse(sparse) => sparse.cause(source, edge),
        }
    }
}
