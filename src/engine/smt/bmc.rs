//! Bounded model checking: deepens one incremental solver a step at a time, so the first violation is the shortest.

use std::sync::atomic::Ordering::Relaxed;

use super::system::{Escape, System};
use super::unroll::{Copies, Frame, Reflattening, Unrolling};
use super::{Groundwork, Result};
use crate::budget::Undecided;
use crate::circuit::graph::Bit;
use crate::circuit::substitute::Substitution;
use crate::engine::{Effort, Finding, Optimisation, Task};
use crate::eval::replay::Path;
use crate::model::Property;
use crate::solver::Solver;

/// So few steps are not worth a circuit.
const SHALLOW: usize = 3;
/// A layout that has to be widened more often than this is taken for one that will never settle.
const MAX_WIDENINGS: usize = 3;

pub enum Deepened {
    Found(Finding),
    /// There is no violation up to the horizon.
    Clear,
    Escape(Escape),
}

pub fn search(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Result<Finding> {
    let horizon = task.limits.horizon();
    let suits = ground.survey.is_settled() && horizon > SHALLOW || !task.uses(Optimisation::Sampling);
    let mut layouts = ground.survey.layouts.clone();
    for widenings in (0..=MAX_WIDENINGS).filter(|_| suits && task.uses(Optimisation::Copies)) {
        let mut system = match System::new(task, ground, layouts, widenings == 0) {
            Err(Undecided::Unknown(_)) => break,
            built => built?,
        };
        layouts = match deepen(task, &mut copies(task, &mut system), horizon, effort)? {
            Deepened::Escape(escape) => system.widened(&escape, false)?,
            Deepened::Found(finding) => return Ok(finding),
            Deepened::Clear => return Ok(task.limits.at_horizon()),
        };
    }
    Ok(match deepen(task, &mut Reflattening::new(task, Some(&ground.tracked)), horizon, effort)? {
        Deepened::Found(finding) => finding,
        Deepened::Clear => task.limits.at_horizon(),
        Deepened::Escape(_) => Finding::Unknown("a state does not fit its layout".into()),
    })
}

pub fn copies<'s, 'p>(task: &Task, system: &'s mut System<'p>) -> Copies<'s, 'p> {
    let mut copies = Copies::from_init(system);
    copies.propagate = task.uses(Optimisation::Propagation);
    if task.uses(Optimisation::Ordering) {
        copies.order_actions();
    }
    copies
}

struct Deepening<'a> {
    task: &'a Task<'a>,
    unrolling: &'a mut dyn Unrolling,
    solver: Solver<'a>,
    frames: Vec<Frame>,
    effort: &'a mut Effort,
}

/// Depths up to `effort.depth` are known to be clear from an earlier layout, and are not asked about again.
pub fn deepen(task: &Task, unrolling: &mut dyn Unrolling, horizon: usize, effort: &mut Effort) -> Result<Deepened> {
    effort.method = Some("bmc");
    let mut this = Deepening { task, unrolling, solver: task.solvers.start(task.budget), frames: Vec::new(), effort };
    if let Some(ended) = this.step(true)? {
        return Ok(ended);
    }
    if this.solve(&[])?.is_none() {
        return Ok(Deepened::Found(Finding::no_initial_state()));
    }
    for depth in 0..=horizon {
        if this.effort.depth < Some(depth)
            && let Some(finding) = this.check_state()?
        {
            return Ok(Deepened::Found(finding));
        }
        if task.limits.asks_beyond(depth)
            && let Some(ended) = this.step(depth < horizon)?
        {
            return Ok(ended);
        }
        this.effort.depth = this.effort.depth.max(Some(depth));
        task.budget.progress().depth.fetch_max(depth as u64, Relaxed);
        if this.frames.last().is_some_and(|frame| frame.taken == Bit::FALSE) {
            break;
        }
    }
    Ok(Deepened::Clear)
}

impl Deepening<'_> {
    fn solve(&mut self, assumptions: &[Bit]) -> Result<Option<Substitution>> {
        let solution = self.solver.find(self.unrolling.graph(), assumptions);
        self.effort.solver = self.solver.identity().or(self.effort.solver.take());
        solution
    }

    /// Looks for `bit`; that there is none is kept as a fact.
    fn refute(&mut self, bit: Bit) -> Result<Option<Substitution>> {
        let solution = self.solve(&[bit])?;
        if solution.is_none() {
            self.solver.assert(!bit);
        }
        Ok(solution)
    }

    /// Adds a step, unless it can fail or, if its successor is `needed`, escape.
    fn step(&mut self, needed: bool) -> Result<Option<Deepened>> {
        let frame = self.unrolling.step()?;
        if let (Some(goal), Some(mut solution)) = (self.task.goal(Property::WellDefined), self.refute(frame.fails)?) {
            return Ok(Some(Deepened::Found(Finding::Violation(
                goal,
                Path::Choices(self.unrolling.choices(&mut solution)),
            ))));
        }
        if needed && let Some(mut solution) = self.refute(frame.escapes)? {
            let action = self.selected(&frame.selectors, &mut solution);
            return Ok(Some(Deepened::Escape(Escape::by(action, self.frames.is_empty()))));
        }
        self.solver.assert(frame.taken);
        self.frames.push(frame);
        Ok(None)
    }

    /// The position of the first of `bits` that holds.
    fn selected(&mut self, bits: &[Bit], solution: &mut Substitution) -> usize {
        bits.iter().position(|&bit| solution.bit(self.unrolling.graph(), bit) == Bit::TRUE).unwrap_or(0)
    }

    fn check_state(&mut self) -> Result<Option<Finding>> {
        let violations = self.unrolling.violations()?;
        let any = self.unrolling.graph().any(violations.iter().copied());
        let Some(mut solution) = self.refute(any)? else { return Ok(None) };
        let goal = self.task.goals[self.minimise(&violations, &mut solution)?];
        Ok(Some(Finding::Violation(goal, Path::Choices(self.unrolling.choices(&mut solution)))))
    }

    /// Makes the earliest possible of `bits` hold, from now on.
    fn minimise(&mut self, bits: &[Bit], solution: &mut Substitution) -> Result<usize> {
        loop {
            let first = self.selected(bits, solution);
            let earlier = self.unrolling.graph().any(bits[..first].iter().copied());
            match self.solve(&[earlier])? {
                Some(better) => *solution = better,
                None => {
                    self.solver.assert(bits[first]);
                    return Ok(first);
                }
            }
        }
    }
}
