//! The predicates that lemmas on a finite circuit are made of. They follow the layout and not its bits: a tag is
//! tested for each of its values and a small integer against each threshold, which makes for few and short lemmas.

use dashu_int::IBig;
use itertools::Itertools;

use super::Result;
use super::certificate::Lemma;
use super::system::System;
use crate::budget::Budget;
use crate::circuit::blast::{Blaster, quadratic};
use crate::circuit::graph::{Bit, Graph, Wire};

/// An integer with more values than this is tested digit by digit.
const MAX_THRESHOLDS: usize = 128;

/// An atom's index, times two, plus one if it is negated.
pub type Literal = usize;

struct Atom {
    term: Bit,
    /// As written when it is true, and when it is false.
    text: [String; 2],
}

/// Together, the atoms determine the state.
pub struct Atoms {
    atoms: Vec<Atom>,
    /// For each atom, its latch if that is a tag. Two atoms of one tag exclude each other by construction.
    pub tag: Vec<Option<usize>>,
    pub blaster: Blaster,
    /// Each atom in bit-level terms: now, after a step and in an initial state.
    pub now: Vec<Bit>,
    pub next: Vec<Bit>,
    pub initial: Vec<Bit>,
}

impl Atoms {
    pub fn new(system: &mut System, budget: &Budget) -> Result<Atoms> {
        let (mut atoms, mut tag) = (Vec::new(), Vec::new());
        let graph = &mut system.circuit.symbols.graph;
        for (index, latch) in system.circuit.storage.latches.iter().enumerate() {
            graph.check(budget)?;
            let name = &latch.name;
            let mut add = |term, yes: String, no: String| atoms.push(Atom { term, text: [yes, no] });
            match latch.wire {
                Wire::Bit(bit) => add(bit, name.clone(), format!("not({name})")),
                Wire::Num(num) if !latch.tags.is_empty() => {
                    for (value, tag) in latch.tags.iter().enumerate().skip(usize::from(latch.tags.len() == 2)) {
                        add(graph.is(num, value), format!("{name} == {tag}"), format!("{name} != {tag}"));
                    }
                }
                Wire::Num(num) => {
                    let range = graph.range(num).clone();
                    // Each digit takes a divider, and has the low end in its text.
                    quadratic(range.width().unwrap_or(0))?;
                    let low = range.low.clone().unwrap_or_default();
                    for value in range.values(MAX_THRESHOLDS).into_iter().flatten().skip(1) {
                        let threshold = graph.constant(value.clone());
                        add(graph.le(threshold, num), format!("{name} >= {value}"), format!("{name} < {value}"));
                    }
                    for position in (0..range.width().unwrap_or(0)).filter(|_| range.count(MAX_THRESHOLDS).is_none()) {
                        let (distance, weight, two) =
                            (graph.offset(num, -&low), graph.constant(IBig::ONE << position), graph.constant(2));
                        let upper = graph.div(distance, weight);
                        let (digit, text) = (graph.rem(upper, two), format!("({name} - {low}) / 2^{position} % 2 =="));
                        add(graph.is(digit, 1), format!("{text} 1"), format!("{text} 0"));
                    }
                }
            }
            tag.resize(atoms.len(), (!latch.tags.is_empty()).then_some(index));
        }
        let mut blaster = Blaster::default();
        let mut blasted = |graph: &mut Graph, mut at: Option<crate::circuit::substitute::Substitution>| {
            let blast = |atom: &Atom| {
                let term = at.as_mut().map_or(atom.term, |at| at.bit(graph, atom.term));
                blaster.bit(graph, term, budget)
            };
            atoms.iter().map(blast).collect::<Result<Vec<_>>>()
        };
        let (next, initial) = (system.after(&system.step), system.after(&system.init));
        let graph = system.graph();
        let (now, next, initial) = (blasted(graph, None)?, blasted(graph, Some(next))?, blasted(graph, Some(initial))?);
        Ok(Atoms { atoms, tag, blaster, now, next, initial })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.atoms.iter().map(|atom| atom.text[0].as_str())
    }

    pub fn literals(&self) -> usize {
        2 * self.atoms.len()
    }

    /// The lemma that these literals never hold together.
    pub fn excluding(&self, cube: &[Literal], graph: &mut Graph) -> Lemma {
        let holds = !graph.all(cube.iter().map(|&literal| self.atoms[literal / 2].term ^ (literal % 2 == 1)));
        Lemma { holds, text: cube.iter().map(|&literal| &self.atoms[literal / 2].text[1 - literal % 2]).join(" or ") }
    }
}
