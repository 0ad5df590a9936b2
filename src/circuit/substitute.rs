//! Copies terms with their inputs replaced. That gives the next frame of an unrolling, or, with constants for all
//! inputs, the value of a term.

use dashu_int::IBig;

use super::graph::{Bit, Graph, Node, NodeId, Num, Wire};
use crate::budget::deeper;

/// What becomes of an input that was given no replacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unbound {
    Fresh,
    Same,
    /// Some constant in its range.
    Constant,
}

#[derive(Clone, Debug)]
pub struct Substitution {
    unbound: Unbound,
    images: Vec<Option<Wire>>,
}

impl Substitution {
    pub fn new(unbound: Unbound) -> Substitution {
        Substitution { unbound, images: Vec::new() }
    }

    pub fn bind(&mut self, input: NodeId, image: Wire) {
        if self.images.len() <= input {
            self.images.resize(input + 1, None);
        }
        self.images[input] = Some(image);
    }

    /// Whether a bit has already been replaced by true.
    pub fn holds(&self, bit: Bit) -> bool {
        (self.images.get(bit.node()) == Some(&Some(Wire::Bit(Bit::TRUE)))) != bit.is_negated()
    }

    pub fn bit(&mut self, graph: &mut Graph, bit: Bit) -> Bit {
        match self.image(graph, bit.node()) {
            Wire::Bit(image) => image ^ bit.is_negated(),
            Wire::Num(_) => bit,
        }
    }

    pub fn num(&mut self, graph: &mut Graph, num: Num) -> Num {
        Num::of(self.image(graph, num.node()).node())
    }

    pub fn wire(&mut self, graph: &mut Graph, wire: Wire) -> Wire {
        match wire {
            Wire::Bit(bit) => Wire::Bit(self.bit(graph, bit)),
            Wire::Num(num) => Wire::Num(self.num(graph, num)),
        }
    }

    fn image(&mut self, graph: &mut Graph, id: NodeId) -> Wire {
        if let Some(&Some(image)) = self.images.get(id) {
            return image;
        }
        let image = deeper(|| self.copy(graph, id));
        self.bind(id, image);
        image
    }

    fn copy(&mut self, graph: &mut Graph, id: NodeId) -> Wire {
        let fresh = self.unbound == Unbound::Fresh;
        match graph.node(id) {
            Node::Input if self.unbound == Unbound::Same => Wire::Bit(Bit::of(id)),
            Node::Var if self.unbound == Unbound::Same => Wire::Num(Num::of(id)),
            Node::Input if fresh => Wire::Bit(graph.input()),
            Node::Input | Node::False => Wire::Bit(Bit::FALSE),
            Node::Const => Wire::Num(Num::of(id)),
            Node::Var => {
                let range = graph.range(Num::of(id)).clone();
                Wire::Num(if fresh {
                    graph.var(range)
                } else {
                    graph.constant(range.low.or(range.high).unwrap_or(IBig::ZERO))
                })
            }
            Node::And(a, b) => {
                let a = self.bit(graph, a);
                let b = if a == Bit::FALSE { a } else { self.bit(graph, b) };
                Wire::Bit(graph.and(a, b))
            }
            Node::Xor(a, b) => {
                let (a, b) = (self.bit(graph, a), self.bit(graph, b));
                Wire::Bit(graph.xor(a, b))
            }
            Node::Mux(c, a, b) => self.branches(graph, c, Wire::Bit(a), Wire::Bit(b)),
            Node::Select(c, a, b) => self.branches(graph, c, Wire::Num(a), Wire::Num(b)),
            Node::Le(a, b) => Wire::Bit(self.binary(graph, a, b, Graph::le)),
            Node::Eq(a, b) => Wire::Bit(self.binary(graph, a, b, Graph::eq)),
            Node::Add(a, b) => Wire::Num(self.binary(graph, a, b, Graph::add)),
            Node::Sub(a, b) => Wire::Num(self.binary(graph, a, b, Graph::sub)),
            Node::Mul(a, b) => Wire::Num(self.binary(graph, a, b, Graph::mul)),
            Node::Div(a, b) => Wire::Num(self.binary(graph, a, b, Graph::div)),
            Node::Rem(a, b) => Wire::Num(self.binary(graph, a, b, Graph::rem)),
        }
    }

    fn branches(&mut self, graph: &mut Graph, c: Bit, a: Wire, b: Wire) -> Wire {
        let c = self.bit(graph, c);
        if let Some(first) = c.known() {
            return self.wire(graph, if first { a } else { b });
        }
        let (a, b) = (self.wire(graph, a), self.wire(graph, b));
        graph.choose(c, a, b)
    }

    fn binary<T>(&mut self, graph: &mut Graph, a: Num, b: Num, op: fn(&mut Graph, Num, Num) -> T) -> T {
        let (a, b) = (self.num(graph, a), self.num(graph, b));
        op(graph, a, b)
    }
}
