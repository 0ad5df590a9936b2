//! Plain models, which have only named states. The format's depth budget runs out exactly when some state lies deeper,
//! so the solver first computes the image of each level, and the unrolling then goes no deeper than the last.

use super::bmc::{self, Deepened};
use super::system::System;
use super::{Groundwork, Result};
use crate::circuit::graph::{Bit, Wire};
use crate::engine::{Effort, Finding, Guarantee, Task};

pub fn search(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Result<Finding> {
    let mut system = System::new(task, ground, ground.survey.layouts.clone(), true)?;
    if task.limits.max_states == Some(0) {
        return Ok(task.limits.out_of_states());
    }
    let (depth, cut) = levels(task, &mut system, effort)?;
    Ok(match bmc::deepen(task, &mut bmc::copies(task, &mut system), depth, effort)? {
        Deepened::Found(finding) => finding,
        Deepened::Clear if !task.limits.asks_beyond(depth) => task.limits.at_horizon(),
        Deepened::Clear => cut.unwrap_or(Finding::Holds(Guarantee::Exhaustive)),
        Deepened::Escape(_) => Finding::Unknown("a state is not among the listed ones".into()),
    })
}

/// The depth of the last level that the budgets cover whole, and what it means if there are states beyond it.
fn levels(task: &Task, system: &mut System, effort: &mut Effort) -> Result<(usize, Option<Finding>)> {
    effort.states = 1;
    let Some(state) = system.circuit.storage.latches.first().map(|latch| latch.wire) else { return Ok((0, None)) };
    let (next, mut level) = (system.step.next[0], vec![system.init.next[0]]);
    let mut solver = task.solvers.start(task.budget);
    solver.assert(system.step.taken);
    let graph = system.graph();
    solver.assert(!graph.same(next, level[0]));
    let mut depth = 0;
    loop {
        let members: Vec<Bit> = level.drain(..).map(|member: Wire| graph.same(state, member)).collect();
        let in_level = graph.any(members);
        while let Some(mut solution) = solver.solve(graph, &[in_level])? {
            if depth == task.limits.horizon() {
                return Ok((depth, Some(task.limits.at_horizon())));
            }
            if task.limits.max_states == Some(effort.states) {
                return Ok((depth, Some(task.limits.out_of_states())));
            }
            let found = solution.wire(graph, next);
            solver.assert(!graph.same(next, found));
            level.push(found);
            effort.states += 1;
        }
        if level.is_empty() {
            return Ok((depth, None));
        }
        depth += 1;
    }
}
