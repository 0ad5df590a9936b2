//! Plain models, which have only named states. The format fixes their trace and their budgets by the order of a
//! breadth-first search, so the solver is asked about one state after another in that order.

use super::system::System;
use super::{Groundwork, Result};
use crate::budget::Undecided;
use crate::circuit::graph::{Bit, Wire};
use crate::circuit::substitute::{Substitution, Unbound};
use crate::engine::{Effort, Finding, Guarantee, Task};
use crate::eval::replay::Path;
use crate::model::{Property, State};

struct Visit {
    /// What the latch holds.
    value: Wire,
    depth: usize,
    parent: Option<usize>,
}

pub fn search(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Result<Finding> {
    let System { mut circuit, init, step, .. } = System::new(task, ground, ground.survey.layouts.clone(), true)?;
    let (limits, mut solver) = (task.limits, task.solvers.start(task.budget));
    let misfit = || Undecided::Unknown("a state does not fit its layout".into());
    // A single state takes no latch.
    let only = |wire: Option<Wire>| wire.unwrap_or(Wire::Bit(Bit::TRUE));
    let (latch, next) = (only(circuit.storage.latches.first().map(|own| own.wire)), only(step.next.first().copied()));
    let mut queue = vec![Visit { value: only(init.next.first().copied()), depth: 0, parent: None }];
    let graph = &mut circuit.symbols.graph;
    let (to_new_state, violation) = (graph.input(), graph.any(circuit.violations.iter().copied()));
    let trouble = graph.any([violation, step.fails, step.escapes]);
    let mut earlier = vec![Bit::FALSE];
    step.selectors.iter().for_each(|&own| earlier.push(graph.or(earlier[earlier.len() - 1], own)));
    let (mut states, mut blocked) = (Vec::<State>::new(), 0);
    effort.method = Some("image");

    while let Some(&Visit { value, depth, .. }) = queue.get(states.len()) {
        effort.depth = depth.checked_sub(1);
        if depth > limits.horizon() {
            return Ok(limits.at_horizon());
        }
        if limits.max_states == Some(effort.states) {
            return Ok(limits.out_of_states());
        }
        effort.states += 1;
        let (position, steps_count) = (states.len(), limits.asks_beyond(depth));
        let mut held = Substitution::new(Unbound::Same);
        circuit.storage.latches.iter().for_each(|own| held.bind(own.wire.node(), value));
        let state = circuit.symbols.concrete_state(&circuit.storage.state, &mut held);
        states.push(state.ok_or_else(misfit)?);

        let graph = &mut circuit.symbols.graph;
        let here = graph.same(latch, value);
        let found = solver.solve(graph, &[here, if steps_count { trouble } else { violation }]);
        effort.solver = solver.identity();
        if found?.is_some() {
            for (&goal, &violation) in task.goals.iter().zip(&circuit.violations) {
                let is_step = task.model.claims[goal].property == Property::WellDefined && steps_count;
                if solver.solve(graph, &[here, if is_step { step.fails } else { violation }])?.is_some() {
                    let way: Vec<_> = std::iter::successors(Some(position), |&at| queue[at].parent).collect();
                    let path = way.into_iter().rev().map(|at| states[at].clone()).collect();
                    return Ok(Finding::Violation(goal, Path::States(path)));
                }
            }
            return Err(misfit());
        }
        // The new successor by the earliest transition, again and again.
        let (mut best, mut before) = (None, Bit::TRUE);
        if !steps_count {
            continue;
        }
        loop {
            for known in &queue[std::mem::replace(&mut blocked, queue.len())..] {
                let again = graph.same(next, known.value);
                solver.assert(!graph.and(to_new_state, again));
            }
            if let Some(mut solution) = solver.solve(graph, &[here, step.taken, to_new_state, before])? {
                let taken = step.selectors.iter().position(|&own| solution.bit(graph, own) == Bit::TRUE);
                (best, before) = (Some(solution.wire(graph, next)), earlier[taken.unwrap_or(0)]);
                continue;
            }
            let Some(value) = best.take() else { break };
            queue.push(Visit { value, depth: depth + 1, parent: Some(position) });
            before = Bit::TRUE;
        }
    }
    let depth = queue[queue.len() - 1].depth;
    effort.depth = Some(depth);
    Ok(if limits.asks_beyond(depth) { Finding::Holds(Guarantee::Exhaustive) } else { limits.at_horizon() })
}
