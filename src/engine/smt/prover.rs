//! Looks for a proof that the goals hold at every depth: by IC3 where the integers are narrow, by k-induction where
//! they are not, and by showing that executions end.

use super::certificate::{self, Certificate, Flaw};
use super::system::System;
use super::unroll::{Reflattening, Unrolling};
use super::{Groundwork, Result, bounds, ic3, no_proof};
use crate::budget::Undecided;
use crate::circuit::Circuit;
use crate::circuit::graph::{Bit, Node};
use crate::circuit::layout::Layout;
use crate::circuit::range::Range;
use crate::engine::survey::bits;
use crate::engine::{Effort, Finding, Optimisation, Task};
use crate::solver::is_wide;

const MAX_WIDENINGS: usize = 10;
/// From this many widenings on, a layout takes in every key that a step could write.
const PATIENCE: usize = 5;
const NARROW: usize = 6;
/// A layout of more bits than this belongs to data that keeps growing.
const MAX_BITS: usize = 6000;

/// `Ok(None)` is a method's way to say that another might do better.
type Attempt = Result<Option<Finding>>;

pub fn prove(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Result<Finding> {
    // Anything can be proved of a model that never starts. The unrolling reports that case.
    if ground.survey.states.is_empty() && !starts(task, ground)? {
        return no_proof();
    }
    let finite = &ground.survey.layouts;
    let mut unbounded = finite.clone();
    if task.solvers.has_arithmetic() && !task.finite {
        let widen = &mut |layout: &mut Layout| {
            if let Layout::Int(range) = layout
                && range.point().is_none()
            {
                *range = Range::default();
            }
        };
        unbounded.iter_mut().for_each(|layout| layout.visit(widen));
    }
    let quickly = |effort: &mut Effort| match unbounded != *finite {
        true => by_induction(task, ground, unbounded.clone(), &[1, 2], effort),
        false => Ok(None),
    };
    let methods: [&dyn Fn(&mut Effort) -> Attempt; 5] = [
        &|effort| if ground.survey.counts_on || is_arithmetical(ground) { quickly(effort) } else { Ok(None) },
        &|effort| by_ic3(task, ground, effort),
        &|effort| by_induction(task, ground, unbounded.clone(), &[1, 2, 3, 5], effort),
        &|effort| by_termination(task, ground, effort),
        &|effort| by_induction(task, ground, unbounded.clone(), &[8, 13, 21, 34], effort),
    ];
    for method in methods {
        match method(effort) {
            Ok(None) | Err(Undecided::Unknown(_)) => {}
            Ok(Some(finding)) => return Ok(finding),
            Err(stopped) => return Err(stopped),
        }
    }
    no_proof()
}

/// Whether the model has integers of a size at which algebra beats bits.
fn is_arithmetical(ground: &Groundwork) -> bool {
    let mut wide = false;
    for mut layout in ground.survey.layouts.clone() {
        layout.visit(&mut |part| wide |= matches!(part, Layout::Int(_)) && part.bits() > NARROW);
    }
    wide
}

fn starts(task: &Task, ground: &Groundwork) -> Result<bool> {
    let mut unrolling = Reflattening::new(task, Some(&ground.tracked));
    let taken = unrolling.step()?.taken;
    Ok(task.solvers.start(task.budget).solve(unrolling.graph(), &[taken])?.is_some())
}

/// Runs `method` on ever wider layouts, for as long as it finds an escape.
fn widening(
    task: &Task,
    ground: &Groundwork,
    mut layouts: Vec<Layout>,
    mut method: impl FnMut(&mut System) -> Result<std::result::Result<Finding, Flaw>>,
) -> Attempt {
    for widenings in 0..=MAX_WIDENINGS {
        let mut finite = layouts.clone();
        finite.iter_mut().for_each(|layout| {
            layout.visit(&mut |part| _ = matches!(part, Layout::Int(_)).then(|| *part = Layout::Bool))
        });
        if bits(&finite) > MAX_BITS {
            break;
        }
        let mut system = System::new(task, ground, layouts, widenings < PATIENCE)?;
        let Circuit { symbols, storage, .. } = &system.circuit;
        let mut ranges = storage.latches.iter().filter_map(|latch| symbols.graph.range_of(latch.wire.node()));
        if task.finite && ranges.any(|range| range.width().is_none()) {
            break;
        }
        layouts = match method(&mut system)? {
            Ok(finding) => return Ok(Some(finding)),
            Err(Flaw::Violated) => return no_proof().map(Some),
            Err(Flaw::NotInductive) => break,
            Err(Flaw::Escape(escape)) => system.widened(&escape, widenings < PATIENCE)?,
        };
    }
    Ok(None)
}

fn by_ic3(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Attempt {
    effort.method = Some("ic3");
    widening(task, ground, ground.survey.layouts.clone(), |system| {
        // Bit by bit, IC3 would take for ever over a very wide variable, so that is only the last resort.
        let graph = system.graph();
        if task.solvers.has_arithmetic()
            && (0..graph.size()).any(|id| graph.node(id) == Node::Var && is_wide(graph, id))
        {
            return Ok(Err(Flaw::NotInductive));
        }
        let mut symmetric = task.uses(Optimisation::Symmetry);
        loop {
            let ended = match ic3::invariant(task, system, &mut symmetric)? {
                Ok(lemmas) => certificate::by_induction(task, system, &lemmas, 1, effort)?,
                Err(flaw) => return Ok(Err(flaw)),
            };
            if ended.is_ok() || !std::mem::take(&mut symmetric) {
                return Ok(ended);
            }
        }
    })
}

fn by_induction(
    task: &Task,
    ground: &Groundwork,
    layouts: Vec<Layout>,
    depths: &[usize],
    effort: &mut Effort,
) -> Attempt {
    effort.method = Some("k-induction");
    widening(task, ground, layouts, |system| {
        let lemmas = if task.uses(Optimisation::Lemmas) {
            bounds::infer(task, system, &ground.survey.states)?
        } else {
            Vec::new()
        };
        for &k in depths {
            match certificate::by_induction(task, system, &lemmas, k, effort)? {
                Err(Flaw::NotInductive) => {}
                ended => return Ok(ended),
            }
        }
        Ok(Err(Flaw::NotInductive))
    })
}

/// If no execution is longer than some number of steps, there is nothing beyond those to check.
fn by_termination(task: &Task, ground: &Groundwork, effort: &mut Effort) -> Attempt {
    effort.method = Some("termination");
    let (mut unrolling, mut solver) = (Reflattening::new(task, Some(&ground.tracked)), task.solvers.start(task.budget));
    let (mut certificate, mut path) = (Certificate::default(), Bit::TRUE);
    for length in 0..=task.limits.max_depth.saturating_add(1) {
        let frame = unrolling.step()?;
        certificate.rule_out(format!("step {length} does not fail"), [path, frame.fails]);
        path = unrolling.graph().and(path, frame.taken);
        solver.assert(frame.taken);
        if solver.solve(unrolling.graph(), &[])?.is_none() {
            certificate.rule_out(format!("no execution has {length} steps"), [path]);
            return certificate.check(task, unrolling.graph(), &[], effort)?.or_else(|_| no_proof()).map(Some);
        }
        let violations = unrolling.violations()?;
        certificate
            .rule_out(format!("the claims hold after {length} step(s)"), [path, unrolling.graph().any(violations)]);
    }
    Ok(None)
}
