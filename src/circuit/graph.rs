//! A hash-consed graph of Boolean and integer terms. Terms are simplified as they are made, and a node always comes
//! after its operands.

use dashu_int::IBig;
use rustc_hash::{FxHashMap, FxHashSet};

use super::range::Range;
use crate::budget::{Budget, Undecided};

/// The most nodes in one graph.
pub const MAX_NODES: usize = 20_000_000;
const LARGE: usize = 1 << 21;
/// A longer conjunction becomes a tree, since Z3 takes quadratic time to flatten a chain.
const MAX_CHAIN: usize = 32;

pub type NodeId = usize;

/// A Boolean term: a node, perhaps negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bit(u32);

/// An integer term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Num(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wire {
    Bit(Bit),
    Num(Num),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    False,
    Input,
    And(Bit, Bit),
    Xor(Bit, Bit),
    Mux(Bit, Bit, Bit),
    Le(Num, Num),
    Eq(Num, Num),
    /// Its value is its range.
    Const,
    /// Any value in its range.
    Var,
    Add(Num, Num),
    Sub(Num, Num),
    Mul(Num, Num),
    /// These two truncate toward zero. The divisor is never zero.
    Div(Num, Num),
    Rem(Num, Num),
    Select(Bit, Num, Num),
}

impl Bit {
    pub const FALSE: Bit = Bit(0);
    pub const TRUE: Bit = Bit(1);

    pub fn of(node: NodeId) -> Bit {
        Bit((node as u32) << 1)
    }

    pub fn node(self) -> NodeId {
        (self.0 >> 1) as usize
    }

    pub fn is_negated(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn known(self) -> Option<bool> {
        (self.node() == 0).then_some(self.is_negated())
    }
}

impl From<bool> for Bit {
    fn from(value: bool) -> Bit {
        Bit(value.into())
    }
}

impl std::ops::Not for Bit {
    type Output = Bit;

    fn not(self) -> Bit {
        Bit(self.0 ^ 1)
    }
}

/// Negates if the flag is set.
impl std::ops::BitXor<bool> for Bit {
    type Output = Bit;

    fn bitxor(self, negate: bool) -> Bit {
        Bit(self.0 ^ u32::from(negate))
    }
}

impl Num {
    pub fn of(node: NodeId) -> Num {
        Num(node as u32)
    }

    pub fn node(self) -> NodeId {
        self.0 as usize
    }
}

impl Wire {
    pub fn node(self) -> NodeId {
        match self {
            Wire::Bit(bit) => bit.node(),
            Wire::Num(num) => num.node(),
        }
    }
}

impl Node {
    pub fn is_input(self) -> bool {
        matches!(self, Node::Input | Node::Var)
    }

    pub fn operands(self) -> impl Iterator<Item = NodeId> {
        let (operands, count) = match self {
            Node::False | Node::Input | Node::Const | Node::Var => ([0; 3], 0),
            Node::And(a, b) | Node::Xor(a, b) => ([a.node(), b.node(), 0], 2),
            Node::Mux(c, a, b) => ([c.node(), a.node(), b.node()], 3),
            Node::Select(c, a, b) => ([c.node(), a.node(), b.node()], 3),
            Node::Le(a, b)
            | Node::Eq(a, b)
            | Node::Add(a, b)
            | Node::Sub(a, b)
            | Node::Mul(a, b)
            | Node::Div(a, b)
            | Node::Rem(a, b) => ([a.node(), b.node(), 0], 2),
        };
        operands.into_iter().take(count)
    }
}

/// What is known of an integer node.
#[derive(Clone)]
pub(super) struct Facts {
    pub range: Range,
    /// Whether it only selects among constants.
    pub tabular: bool,
}

#[derive(Clone)]
pub struct Graph {
    nodes: Vec<Node>,
    facts: Vec<Option<Box<Facts>>>,
    shared: FxHashMap<Node, u32>,
    pub(super) constants: FxHashMap<IBig, Num>,
    /// Comparisons with a constant that were pushed into the branches of a selection.
    pub(super) pushed: FxHashMap<Node, Bit>,
}

impl Default for Graph {
    fn default() -> Graph {
        let (shared, constants, pushed) = Default::default();
        Graph { nodes: vec![Node::False], facts: vec![None], shared, constants, pushed }
    }
}

impl Graph {
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id]
    }

    /// Whoever builds terms in a loop calls this now and then.
    pub fn check(&self, budget: &Budget) -> Result<(), Undecided> {
        if self.size() > MAX_NODES {
            return Err(Undecided::Unknown(format!("the circuit has more than {MAX_NODES} gates")));
        }
        // Its tables double when they are full.
        if self.size() > LARGE {
            budget.reserve((self.size() * 2 * size_of::<(Node, u32)>()) as u64)?;
        }
        Ok(budget.check()?)
    }

    /// The range of an integer node; `None` for a Boolean one.
    pub fn range_of(&self, id: NodeId) -> Option<&Range> {
        self.facts[id].as_ref().map(|facts| &facts.range)
    }

    pub(super) fn facts(&self, num: Num) -> &Facts {
        self.facts[num.node()].as_ref().expect("a Num is only ever made for an integer node")
    }

    pub(super) fn tighten(&mut self, num: Num, range: &Range) {
        if let Some(facts) = &mut self.facts[num.node()] {
            facts.range = facts.range.meet(range);
        }
    }

    pub(super) fn push(&mut self, node: Node, facts: Option<Facts>) -> NodeId {
        self.nodes.push(node);
        self.facts.push(facts.map(Box::new));
        self.nodes.len() - 1
    }

    pub(super) fn intern(&mut self, node: Node, facts: Option<Facts>) -> NodeId {
        let fresh = self.nodes.len() as u32;
        let id = *self.shared.entry(node).or_insert(fresh);
        if id == fresh { self.push(node, facts) } else { id as usize }
    }

    pub fn input(&mut self) -> Bit {
        Bit::of(self.push(Node::Input, None))
    }

    pub fn and(&mut self, a: Bit, b: Bit) -> Bit {
        let (a, b) = (a.min(b), a.max(b));
        if a == Bit::FALSE || a == !b {
            return Bit::FALSE;
        }
        if a == Bit::TRUE || a == b {
            return b;
        }
        // The later term may already speak of the earlier one.
        if let Node::And(x, y) = self.nodes[b.node()] {
            match (b.is_negated(), x == a || y == a, x == !a || y == !a) {
                (false, true, _) => return b,
                (false, _, true) => return Bit::FALSE,
                (true, _, true) => return a,
                (true, true, _) => return crate::budget::deeper(|| self.and(a, if x == a { !y } else { !x })),
                _ => {}
            }
        }
        Bit::of(self.intern(Node::And(a, b), None))
    }

    pub fn or(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(!a, !b)
    }

    pub fn implies(&mut self, a: Bit, b: Bit) -> Bit {
        !self.and(a, !b)
    }

    pub fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        let negated = a.is_negated() != b.is_negated();
        let plain = match (a.node().min(b.node()), a.node().max(b.node())) {
            (a, b) if a == b => Bit::FALSE,
            (0, b) => Bit::of(b),
            (a, b) => Bit::of(self.intern(Node::Xor(Bit::of(a), Bit::of(b)), None)),
        };
        plain ^ negated
    }

    /// `a` if `c`, else `b`.
    pub fn mux(&mut self, c: Bit, a: Bit, b: Bit) -> Bit {
        let (c, a, b) = if c.is_negated() { (!c, b, a) } else { (c, a, b) };
        match () {
            () if c == Bit::FALSE || a == b => b,
            () if a == Bit::TRUE || a == c => self.or(c, b),
            () if a == Bit::FALSE || a == !c => self.and(!c, b),
            () if b == Bit::TRUE || b == !c => self.or(!c, a),
            () if b == Bit::FALSE || b == c => self.and(c, a),
            () if a == !b => self.xor(c, b),
            () => Bit::of(self.intern(Node::Mux(c, a ^ a.is_negated(), b ^ a.is_negated()), None)) ^ a.is_negated(),
        }
    }

    pub fn all(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        // In order, so that the same conjunction is the same term however it is written.
        let mut bits: Vec<_> = bits.into_iter().filter(|&bit| bit != Bit::TRUE).collect();
        bits.sort_unstable();
        bits.dedup();
        let mut chain = |bits: &[Bit]| bits.iter().fold(Bit::TRUE, |all, &bit| self.and(all, bit));
        if bits.len() <= MAX_CHAIN {
            return chain(&bits);
        }
        let parts: Vec<_> = bits.chunks(MAX_CHAIN / 4).map(chain).collect();
        self.all(parts)
    }

    pub fn any(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        !self.all(bits.into_iter().map(|bit| !bit))
    }

    pub fn exactly_one(&mut self, bits: &[Bit]) -> Bit {
        let (mut seen, mut conditions) = (Bit::FALSE, Vec::new());
        for &bit in bits {
            conditions.push(!self.and(seen, bit));
            seen = self.or(seen, bit);
        }
        self.all(conditions.into_iter().chain([seen]))
    }

    /// `a` if `c`, else `b`. They have to be of one sort.
    pub fn choose(&mut self, c: Bit, a: Wire, b: Wire) -> Wire {
        match (a, b) {
            (Wire::Bit(a), Wire::Bit(b)) => Wire::Bit(self.mux(c, a, b)),
            _ => Wire::Num(self.select(c, Num::of(a.node()), Num::of(b.node()))),
        }
    }

    pub fn same(&mut self, a: Wire, b: Wire) -> Bit {
        match (a, b) {
            (Wire::Bit(a), Wire::Bit(b)) => !self.xor(a, b),
            _ => self.eq(Num::of(a.node()), Num::of(b.node())),
        }
    }

    /// The nodes that `roots` depend on, operands first. The walk does not enter nodes that are `done`.
    pub fn cone(&self, roots: impl IntoIterator<Item = NodeId>, done: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let (mut seen, mut todo, mut cone) = (FxHashSet::default(), Vec::from_iter(roots), Vec::new());
        while let Some(id) = todo.pop() {
            if !done(id) && seen.insert(id as u32) {
                cone.push(id);
                todo.extend(self.nodes[id].operands());
            }
        }
        cone.sort_unstable();
        cone
    }

    /// The inputs and variables that `roots` depend on.
    pub fn support(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut cone = self.cone(roots, |_| false);
        cone.retain(|&id| matches!(self.nodes[id], Node::Input | Node::Var));
        cone
    }
}
