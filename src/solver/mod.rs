//! One interface over three kinds of solver: embedded CaDiCaL, Z3 in this process, and any SMT-LIB solver as a child.

mod catalog;
mod child;
#[cfg(feature = "z3")]
mod libz3;
mod remote;
pub mod sat;
pub mod smtlib;

pub use catalog::{Choice, Identity, Solvers};

use dashu_int::IBig;

use crate::budget::{Budget, Undecided};
use crate::circuit::blast::Blaster;
use crate::circuit::graph::{Bit, Graph, Node, NodeId, Wire};
use crate::circuit::substitute::Substitution;

/// With more bits than these, a term is better left to arithmetic reasoning. Sums of unknowns come first: that money
/// is conserved is one line of algebra, and a very hard fact about adders.
const WIDE_SUM: usize = 10;
const WIDE_VARIABLE: usize = 24;
const WIDE_TERM: usize = 256;
/// Z3 reads and multiplies numbers in quadratic time, and cannot be interrupted while it does.
const MAX_DIGITS: usize = 1 << 16;

type Result<T> = std::result::Result<T, Undecided>;

/// The value of each input and variable, with 0 and 1 for Booleans.
type Assignment = Vec<(NodeId, IBig)>;

trait Backend {
    /// Adds `facts` for good, and looks for a solution under `assumptions`.
    fn check(&mut self, graph: &Graph, facts: &[Bit], assumptions: &[Bit]) -> Result<Option<Assignment>>;
}

/// An incremental solver for the terms of one graph. It works on bits for as long as all integers are narrow, and
/// moves to an arithmetic solver when one is not.
pub struct Solver<'s> {
    solvers: &'s Solvers,
    budget: Budget,
    facts: Vec<Bit>,
    /// The nodes that have been looked at for their width.
    seen: Vec<bool>,
    wide: bool,
    session: Option<Session>,
}

struct Session {
    backend: Box<dyn Backend>,
    identity: Identity,
    blaster: Option<Blaster>,
    facts_given: usize,
    ranges_given: usize,
}

impl Solver<'_> {
    pub fn assert(&mut self, fact: Bit) {
        self.facts.push(fact);
    }

    /// The solver that gave the last answer.
    pub fn identity(&self) -> Option<Identity> {
        self.session.as_ref().map(|session| session.identity.clone())
    }

    /// [`Solver::solve`], but no solver is started or asked if an assumption is plainly false.
    pub fn find(&mut self, graph: &mut Graph, assumptions: &[Bit]) -> Result<Option<Substitution>> {
        if assumptions.contains(&Bit::FALSE) { Ok(None) } else { self.solve(graph, assumptions) }
    }

    /// A solution maps every term to a constant.
    pub fn solve(&mut self, graph: &mut Graph, assumptions: &[Bit]) -> Result<Option<Substitution>> {
        self.budget.check()?;
        let given = self.session.as_ref().map_or(0, |session| session.facts_given);
        self.seen.resize(graph.size(), false);
        for id in graph.cone(self.facts[given..].iter().chain(assumptions).map(|bit| bit.node()), |id| self.seen[id]) {
            if graph.range_of(id).is_some_and(|range| range.digits() > MAX_DIGITS) {
                return Err(Undecided::Unknown(format!("a solver takes no integer of more than {MAX_DIGITS} bits")));
            }
            self.seen[id] = true;
            if !self.wide && is_wide(graph, id) && self.solvers.has_arithmetic() {
                (self.wide, self.session) = (true, None);
            }
        }
        let session = match &mut self.session {
            Some(session) => session,
            none => {
                let (backend, identity) = self.solvers.backend(self.wide, &self.budget)?;
                none.insert(Session {
                    backend,
                    identity,
                    blaster: (!self.wide).then(Blaster::default),
                    facts_given: 0,
                    ranges_given: 0,
                })
            }
        };
        let (mut facts, mut assumed) = (self.facts[session.facts_given..].to_vec(), assumptions.to_vec());
        if let Some(blaster) = &mut session.blaster {
            for bit in facts.iter_mut().chain(&mut assumed) {
                *bit = blaster.bit(graph, *bit, &self.budget)?;
            }
            facts.extend(&blaster.valid[std::mem::replace(&mut session.ranges_given, blaster.valid.len())..]);
        }
        session.facts_given = self.facts.len();
        let Some(assignment) = session.backend.check(graph, &facts, &assumed)? else { return Ok(None) };

        let fits = |(id, value): &(NodeId, IBig)| graph.range_of(*id).is_none_or(|range| range.contains(value));
        let in_range = assignment.iter().all(fits);
        let (numbers, bits): (Vec<_>, Vec<_>) =
            assignment.into_iter().partition(|(id, _)| graph.range_of(*id).is_some());
        let bits = bits.into_iter().map(|(id, value)| (id, value.is_one()));
        let mut solution = session.blaster.as_ref().unwrap_or(&Blaster::default()).solution(graph, bits);
        numbers.into_iter().for_each(|(id, value)| solution.bind(id, Wire::Num(graph.constant(value))));
        // Another program's word is not taken for it.
        let mut claimed = assumptions.iter().chain(&self.facts).filter(|_| session.identity.path.is_some());
        if !in_range || claimed.any(|&bit| solution.bit(graph, bit) != Bit::TRUE) {
            return Err(Undecided::Unknown(format!(
                "the solver {} gave values that are no solution",
                session.identity.name
            )));
        }
        Ok(Some(solution))
    }
}

pub fn is_wide(graph: &Graph, id: NodeId) -> bool {
    let limit = match graph.node(id) {
        Node::Var => WIDE_VARIABLE,
        Node::Add(_, b) | Node::Sub(_, b) if graph.known(b).is_none() => WIDE_SUM,
        _ => WIDE_TERM,
    };
    graph.range_of(id).is_some_and(|range| range.width().is_none_or(|width| width > limit))
}
