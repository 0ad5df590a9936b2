//! Terms as SMT-LIB. Every name is generated, so no text of a spec can become a command.

use std::fmt::Write;

use dashu_int::IBig;

use crate::circuit::graph::{Bit, Graph, Node, NodeId, Num};
use crate::circuit::range::Range;

/// A node, detached from its graph so that another thread can have it.
#[derive(Clone, Debug)]
pub struct Definition {
    pub id: NodeId,
    pub node: Node,
    /// For an integer.
    pub range: Option<Range>,
}

/// The nodes that `roots` need and that are not `done`, operands first.
pub fn definitions(
    graph: &Graph,
    roots: impl IntoIterator<Item = Bit>,
    done: impl Fn(NodeId) -> bool,
) -> Vec<Definition> {
    let cone = graph.cone(roots.into_iter().map(Bit::node), done);
    cone.into_iter().map(|id| Definition { id, node: graph.node(id), range: graph.range_of(id).cloned() }).collect()
}

pub fn name(id: NodeId) -> String {
    format!("t{id}")
}

pub fn literal(bit: Bit) -> String {
    if bit.is_negated() { format!("(not t{})", bit.node()) } else { name(bit.node()) }
}

fn numeral(value: &IBig) -> String {
    if *value < IBig::ZERO { format!("(- {})", -value) } else { value.to_string() }
}

/// A numeral, or a Boolean as 0 or 1.
pub fn value(text: &str) -> Option<IBig> {
    let bare = text.replace(|c: char| c.is_whitespace() || "()".contains(c), "");
    bare.parse::<bool>().map(IBig::from).or_else(|_| bare.parse()).ok()
}

pub fn define(script: &mut String, Definition { id, node, range }: &Definition) {
    let (b, n, name) = (literal, |num: Num| name(num.node()), name(*id));
    let sort = if range.is_some() { "Int" } else { "Bool" };
    // SMT-LIB's `div` and `mod` never leave a negative remainder, and so agree with ours on natural dividends only.
    let truncated = |op, x, y| format!("(ite (>= {x} 0) ({op} {x} {y}) (- ({op} (- {x}) {y})))");
    let body = match *node {
        Node::Input | Node::Var => {
            writeln!(script, "(declare-fun {name} () {sort})").ok();
            for (sign, end) in range.iter().flat_map(|range| [(">=", &range.low), ("<=", &range.high)]) {
                script.extend(end.as_ref().map(|end| format!("(assert ({sign} {name} {}))\n", numeral(end))));
            }
            return;
        }
        Node::False => "false".into(),
        Node::Const => range.as_ref().and_then(Range::point).map(numeral).unwrap_or_default(),
        Node::And(x, y) => format!("(and {} {})", b(x), b(y)),
        Node::Xor(x, y) => format!("(xor {} {})", b(x), b(y)),
        Node::Mux(c, x, y) => format!("(ite {} {} {})", b(c), b(x), b(y)),
        Node::Select(c, x, y) => format!("(ite {} {} {})", b(c), n(x), n(y)),
        Node::Le(x, y) => format!("(<= {} {})", n(x), n(y)),
        Node::Eq(x, y) => format!("(= {} {})", n(x), n(y)),
        Node::Add(x, y) => format!("(+ {} {})", n(x), n(y)),
        Node::Sub(x, y) => format!("(- {} {})", n(x), n(y)),
        Node::Mul(x, y) => format!("(* {} {})", n(x), n(y)),
        Node::Div(x, y) => truncated("div", n(x), n(y)),
        Node::Rem(x, y) => truncated("mod", n(x), n(y)),
    };
    writeln!(script, "(define-fun {name} () {sort} {body})").ok();
}

/// A script that asks, for each named conjunction, whether it can be satisfied.
pub fn script(graph: &Graph, heading: &str, queries: &[(String, Vec<Bit>)]) -> String {
    let comment = |text: &str| text.split(['\n', '\r']).map(|line| format!("; {line}\n")).collect::<String>();
    let mut script = format!("{}(set-logic ALL)\n", comment(heading));
    for definition in definitions(graph, queries.iter().flat_map(|query| query.1.iter().copied()), |_| false) {
        define(&mut script, &definition);
    }
    for (name, conjuncts) in queries {
        let assertions: String = conjuncts.iter().map(|&bit| format!("(assert {})\n", literal(bit))).collect();
        write!(script, "{}(push 1)\n{assertions}(check-sat)\n(pop 1)\n", comment(name)).ok();
    }
    script
}
