//! Plain models, which have only named states. The format's depth budget runs out exactly when some state lies deeper,
//! so the solver computes the image of one level after another. Only a level with a violation is unrolled to, for the
//! trace.

use super::bmc::{self, Deepened};
use super::system::System;
use super::{Groundwork, Result};
use crate::circuit::graph::{Bit, Wire};
use crate::engine::{Effort, Finding, Guarantee, Task};

pub fn search(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Result<Finding> {
    let mut system = System::new(task, ground, ground.survey.layouts.clone(), true)?;
    if let Some(finding) = levels(task, &mut system, effort)? {
        return Ok(finding);
    }
    let depth = effort.depth.map_or(0, |clear| clear + 1);
    Ok(match bmc::deepen(task, &mut bmc::copies(task, &mut system), depth, effort)? {
        Deepened::Found(finding) => finding,
        Deepened::Clear | Deepened::Escape(_) => {
            Finding::Unknown("the solver found a violation, but no way to it".into())
        }
    })
}

/// `None` if the level after `effort.depth` has a violation.
fn levels(task: &Task, system: &mut System, effort: &mut Effort) -> Result<Option<Finding>> {
    let limits = task.limits;
    if limits.max_states == Some(0) {
        return Ok(Some(limits.out_of_states()));
    }
    // A single state takes no latch.
    let only = |wires: &[Wire]| wires.first().copied().unwrap_or(Wire::Bit(Bit::TRUE));
    let state = only(&system.circuit.storage.latches.iter().map(|latch| latch.wire).collect::<Vec<_>>());
    let (next, mut level) = (only(&system.step.next), vec![only(&system.init.next)]);
    let (violation, taken) = (system.violation(), system.step.taken);
    let (fails, escapes) = (system.step.fails, system.step.escapes);
    let (graph, mut solver) = (system.graph(), task.solvers.start(task.budget));
    let (to_new_state, mut unblocked) = (graph.input(), Some(level[0]));
    (effort.method, effort.states) = (Some("image"), 1);
    for depth in 0..=limits.horizon() {
        let members: Vec<_> = level.drain(..).map(|member| graph.same(state, member)).collect();
        let (in_level, trouble) = (graph.any(members), graph.or(fails, escapes));
        let bad = if limits.asks_beyond(depth) { graph.or(violation, trouble) } else { violation };
        let found = solver.solve(graph, &[in_level, bad]);
        effort.solver = solver.identity();
        if found?.is_some() {
            return Ok(None);
        }
        effort.depth = Some(depth);
        if !limits.asks_beyond(depth) {
            break;
        }
        loop {
            if let Some(known) = unblocked.take() {
                let again = graph.same(next, known);
                solver.assert(!graph.and(to_new_state, again));
            }
            let Some(mut solution) = solver.solve(graph, &[in_level, taken, to_new_state])? else { break };
            if depth == limits.horizon() {
                return Ok(Some(limits.at_horizon()));
            }
            if limits.max_states == Some(effort.states) {
                return Ok(Some(limits.out_of_states()));
            }
            unblocked = Some(solution.wire(graph, next));
            level.extend(unblocked);
            effort.states += 1;
        }
        if level.is_empty() {
            return Ok(Some(Finding::Holds(Guarantee::Exhaustive)));
        }
    }
    Ok(Some(limits.at_horizon()))
}
