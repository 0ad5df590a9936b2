//! The transition system as a binary AIGER file.
//!
//! AIGER latches start at zero, so one more latch says whether the initial action has been taken; a violation shows
//! one frame later than its depth. Inputs that select no possible step leave the state as it is.

use rustc_hash::FxHashMap;

use crate::budget::Undecided;
use crate::circuit::blast::Blaster;
use crate::circuit::graph::{Bit, Graph, Node, NodeId};
use crate::engine::Task;
use crate::engine::smt::Groundwork;
use crate::engine::smt::system::System;

pub fn circuit(task: &Task) -> Result<Vec<u8>, Undecided> {
    let ground = Groundwork::new(task)?;
    let mut system = System::new(task, &ground, ground.survey.layouts.clone(), false)?;
    let violation = system.violation();
    let System { circuit, init, step, .. } = &mut system;
    let (graph, mut blaster, budget) = (&mut circuit.symbols.graph, Blaster::default(), task.budget);
    let started = graph.input();
    let failing = graph.or(violation, step.fails);
    let mut either = |later, first| {
        let bit = graph.mux(started, later, first);
        blaster.bit(graph, bit, budget)
    };
    let [taken, bad, escapes] =
        [either(step.taken, init.taken)?, either(failing, init.fails)?, either(step.escapes, init.escapes)?];
    let mut latches = vec![(started, Bit::TRUE)];
    for ((latch, &later), &first) in circuit.storage.latches.iter().zip(&step.next).zip(&init.next) {
        let next = graph.choose(started, later, first);
        latches.extend(
            blaster
                .digits(graph, latch.wire, latch.wire, budget)?
                .into_iter()
                .zip(blaster.digits(graph, next, latch.wire, budget)?),
        );
    }
    let valid = graph.all(blaster.valid);
    let [taken, bad, escapes] = [taken, bad, escapes].map(|bit| graph.and(valid, bit));
    latches.iter_mut().for_each(|(now, next)| *next = graph.mux(taken, *next, *now));
    Ok(encode(graph, &latches, &[bad, escapes]))
}

fn encode(graph: &Graph, latches: &[(Bit, Bit)], outputs: &[Bit]) -> Vec<u8> {
    let roots = || latches.iter().map(|latch| latch.1).chain(outputs.iter().copied());
    let cone = graph.cone(roots().map(Bit::node), |_| false);
    let state: Vec<_> = latches.iter().map(|latch| latch.0.node()).collect();
    let inputs: Vec<_> =
        cone.iter().copied().filter(|id| graph.node(*id) == Node::Input && !state.contains(id)).collect();
    let mut literals: FxHashMap<NodeId, usize> =
        [0].iter().chain(&inputs).chain(&state).zip((0..).step_by(2)).map(|(&id, at)| (id, at)).collect();
    let (mut last, mut gates) = (inputs.len() + state.len(), Vec::new());
    let mut and = |a: usize, b: usize| {
        last += 1;
        for mut delta in [2 * last - a.max(b), a.abs_diff(b)] {
            while delta >= 0x80 {
                gates.push(delta as u8 | 0x80);
                delta >>= 7;
            }
            gates.push(delta as u8);
        }
        2 * last
    };
    let literal = |literals: &FxHashMap<NodeId, usize>, bit: Bit| literals[&bit.node()] ^ usize::from(bit.is_negated());
    for id in cone {
        let mut mux = |c, a, b| {
            let [c, a, b] = [c, a, b].map(|bit| literal(&literals, bit));
            let (first, second) = (and(c, a), and(c ^ 1, b));
            and(first ^ 1, second ^ 1) ^ 1
        };
        let gate = match graph.node(id) {
            Node::Xor(a, b) => mux(a, !b, b),
            Node::Mux(c, a, b) => mux(c, a, b),
            Node::And(a, b) => and(literal(&literals, a), literal(&literals, b)),
            _ => continue,
        };
        literals.insert(id, gate);
    }
    let header = format!(
        "aig {last} {} {} {} {}\n",
        inputs.len(),
        state.len(),
        outputs.len(),
        last - inputs.len() - state.len()
    );
    let lines: String = roots().map(|bit| format!("{}\n", literal(&literals, bit))).collect();
    [header.into_bytes(), lines.into_bytes(), gates].concat()
}
