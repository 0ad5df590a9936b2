//! Embedded CaDiCaL, and the encoding of Boolean terms as clauses.

use cadical_sys::{CaDiCal, Status, Terminator};
use rustc_hash::FxHashMap;

use super::{Assignment, Backend, Result};
use crate::budget::{Budget, Stop};
use crate::circuit::graph::{Bit, Graph, Node, NodeId};

/// A literal in DIMACS form.
pub type Lit = i32;

/// The variable that is always false.
const FALSE: Lit = 1;

pub struct Sat {
    solver: CaDiCal,
    budget: Budget,
    /// The variable of each node, or 0.
    lits: Vec<Lit>,
    variables: Lit,
    pub inputs: Vec<NodeId>,
}

impl Terminator for Budget {
    fn terminated(&mut self) -> bool {
        self.check().is_err()
    }
}

impl Sat {
    pub fn new(budget: &Budget) -> Sat {
        Sat::with_options(&[], budget)
    }

    /// For very many easy queries, on which anything but plain search is wasted.
    pub fn for_small_queries(budget: &Budget) -> Sat {
        Sat::with_options(&[("inprocessing", 0), ("phase", 0), ("stabilize", 0), ("rephase", 0), ("chrono", 0)], budget)
    }

    fn with_options(options: &[(&str, i32)], budget: &Budget) -> Sat {
        let mut solver = CaDiCal::new();
        // Trying lucky assignments anew for each incremental call costs more than it ever gives.
        for (name, value) in [("lucky", 0)].iter().chain(options) {
            solver.set(name, *value);
        }
        solver.connect_terminator(budget.clone());
        solver.clause1(-FALSE);
        Sat { solver, budget: budget.clone(), lits: vec![FALSE], variables: FALSE, inputs: Vec::new() }
    }

    pub fn fresh(&mut self) -> Lit {
        self.variables += 1;
        self.variables
    }

    pub fn clause(&mut self, lits: impl IntoIterator<Item = Lit>) {
        lits.into_iter().chain([0]).for_each(|lit| self.solver.add(lit));
    }

    fn is_encoded(&self, id: NodeId) -> bool {
        self.lits.get(id).is_some_and(|&lit| lit != 0)
    }

    /// The literal of a bit that has been encoded.
    pub fn lit(&self, bit: Bit) -> Lit {
        if bit.is_negated() { -self.lits[bit.node()] } else { self.lits[bit.node()] }
    }

    /// Gives each of these bit-level terms a literal. A conjunction that only feeds another gets none: the two
    /// become one wide gate.
    pub fn encode(&mut self, graph: &Graph, roots: &[Bit]) -> Result<Vec<Lit>> {
        self.lits.resize(graph.size(), 0);
        let cone = graph.cone(roots.iter().map(|root| root.node()), |id| self.is_encoded(id));
        // A use that needs a variable counts twice.
        let mut uses: FxHashMap<NodeId, u32> = roots.iter().map(|root| (root.node(), 2)).collect();
        for (count, &id) in cone.iter().enumerate() {
            self.poll(count)?;
            match graph.node(id) {
                Node::And(a, b) => [a, b]
                    .iter()
                    .for_each(|bit| *uses.entry(bit.node()).or_default() += 1 + u32::from(bit.is_negated())),
                node => node.operands().for_each(|operand| *uses.entry(operand).or_default() += 2),
            }
        }
        for (count, id) in cone.into_iter().enumerate() {
            self.poll(count)?;
            let node = graph.node(id);
            if matches!(node, Node::And(..)) && uses[&id] == 1 {
                continue;
            }
            let gate = self.fresh();
            match node {
                Node::And(..) => {
                    let parts: Vec<_> =
                        self.conjuncts(graph, Bit::of(id)).into_iter().map(|part| self.lit(part)).collect();
                    parts.iter().for_each(|&part| self.clause([-gate, part]));
                    self.clause(parts.iter().map(|part| -part).chain([gate]));
                }
                Node::Xor(a, b) => self.multiplex(gate, self.lit(a), -self.lit(b), self.lit(b)),
                Node::Mux(c, a, b) => self.multiplex(gate, self.lit(c), self.lit(a), self.lit(b)),
                _ => self.inputs.push(id),
            }
            self.lits[id] = gate;
        }
        Ok(roots.iter().map(|&root| self.lit(root)).collect())
    }

    /// Millions of gates take seconds to encode.
    fn poll(&self, gates: usize) -> Result<()> {
        if (gates + 1).is_multiple_of(4096) { Ok(self.budget.check()?) } else { Ok(()) }
    }

    fn multiplex(&mut self, gate: Lit, c: Lit, a: Lit, b: Lit) {
        for (when, value) in [(c, a), (-c, b)] {
            self.clause([-when, -value, gate]);
            self.clause([-when, value, -gate]);
        }
    }

    /// The operands of the conjunctions, not yet encoded, that `root` is a tree of.
    fn conjuncts(&self, graph: &Graph, root: Bit) -> Vec<Bit> {
        let (mut todo, mut parts, mut seen) = (vec![root], Vec::new(), rustc_hash::FxHashSet::default());
        while let Some(bit) = todo.pop() {
            match graph.node(bit.node()) {
                _ if !seen.insert(bit) => {}
                Node::And(a, b) if !bit.is_negated() && !self.is_encoded(bit.node()) => todo.extend([a, b]),
                _ => parts.push(bit),
            }
        }
        parts
    }

    /// Makes bit-level terms true `when` a literal is, or for good. A conjunction of disjunctions needs no gates.
    pub fn require(&mut self, graph: &Graph, when: Option<Lit>, facts: &[Bit]) -> Result<()> {
        let clause = |part: Bit| match graph.node(part.node()) {
            Node::And(a, b) if !self.is_encoded(part.node()) => vec![!a, !b],
            _ => vec![part],
        };
        let clauses: Vec<_> = facts.iter().flat_map(|&fact| self.conjuncts(graph, fact)).map(clause).collect();
        self.encode(graph, &clauses.concat())?;
        for clause in clauses {
            let lits: Vec<_> = clause.into_iter().map(|bit| self.lit(bit)).chain(when.map(|lit| -lit)).collect();
            self.clause(lits);
        }
        Ok(())
    }

    /// Whether there is a solution under `assumptions` in which, if `some` is given, one of those literals holds.
    pub fn solve(
        &mut self,
        assumptions: impl IntoIterator<Item = Lit>,
        some: Option<&[Lit]>,
    ) -> std::result::Result<bool, Stop> {
        self.budget.check()?;
        assumptions.into_iter().for_each(|lit| self.solver.assume(lit));
        some.into_iter().flat_map(|lits| lits.iter().copied().chain([0])).for_each(|lit| self.solver.constrain(lit));
        match self.solver.solve() {
            Status::SATISFIABLE => Ok(true),
            Status::UNSATISFIABLE => Ok(false),
            Status::UNKNOWN => Err(self.budget.check().err().unwrap_or(Stop::Memory)),
        }
    }

    /// In the last solution.
    pub fn holds(&mut self, lit: Lit) -> bool {
        (self.solver.val(lit.abs()) > 0) == (lit > 0)
    }

    /// Whether the last refutation used this assumption.
    pub fn needed(&mut self, lit: Lit) -> bool {
        self.solver.failed(lit)
    }
}

impl Backend for Sat {
    fn check(&mut self, graph: &Graph, facts: &[Bit], assumptions: &[Bit]) -> Result<Option<Assignment>> {
        self.require(graph, None, facts)?;
        let assumptions = self.encode(graph, assumptions)?;
        if !self.solve(assumptions, None)? {
            return Ok(None);
        }
        Ok(Some(self.inputs.clone().into_iter().map(|id| (id, u8::from(self.holds(self.lits[id])).into())).collect()))
    }
}
