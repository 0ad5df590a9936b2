//! What the engines that visit states one by one ask of the evaluator.

use std::ops::ControlFlow;

use super::{Finding, Limits};
use crate::budget::Undecided;
use crate::eval::replay::Path;
use crate::eval::{Evaluator, Halt, Successor};
use crate::model::{ClaimId, Model, Property, State};

pub fn undecided(model: &Model, halt: &Halt) -> Undecided {
    match halt {
        Halt::Stopped(stop) => Undecided::Stopped(*stop),
        _ => Undecided::Unknown(halt.describe(&model.program)),
    }
}

/// Gives `visit` each initial state, perhaps more than once, until it breaks. A finding ends the search.
pub fn initial_states(
    evaluator: &mut Evaluator,
    model: &Model,
    goals: &[ClaimId],
    mut visit: impl FnMut(State) -> ControlFlow<()>,
) -> Result<Option<Finding>, Undecided> {
    evaluator.enter([]);
    let walked =
        evaluator.successors(model.init, |next| visit(next.state())).map_err(|halt| undecided(model, &halt))?;
    let well_defined = goals.iter().find(|&&goal| model.claims[goal].property == Property::WellDefined);
    Ok(match well_defined {
        Some(&goal) if walked.error.is_some() => Some(Finding::Violation(goal, Path::States(Vec::new()))),
        _ => (!walked.enabled).then(Finding::no_initial_state),
    })
}

/// Whether a level is so much wider than the one before that its states are checked before any is expanded. The next
/// may be as much wider again, and a violation here makes it needless.
pub fn looks_first(model: &Model, size: usize, previous: usize) -> bool {
    !model.is_plain() && size > 8 * previous
}

/// How much is done with the states at one depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// They are checked, and their steps are no part of the question.
    States,
    Steps,
}

impl Reach {
    pub fn at(depth: usize, limits: &Limits) -> Reach {
        if limits.asks_beyond(depth) { Reach::Steps } else { Reach::States }
    }
}

/// The first goal that the evaluator's current state violates. If no invariant fails, `visit` gets its successors.
pub fn examine(
    evaluator: &mut Evaluator,
    model: &Model,
    goals: &[ClaimId],
    reach: Reach,
    mut visit: impl FnMut(Successor),
) -> Result<Option<ClaimId>, Undecided> {
    let halted = |halt: Box<Halt>| undecided(model, &halt);
    let mut steps = reach == Reach::Steps;
    for &goal in goals {
        match model.claims[goal].property {
            Property::Invariant(def) if !evaluator.holds(def).map_err(halted)? => return Ok(Some(goal)),
            Property::NoDeadlock => steps = true,
            Property::Temporal(_) => return Err(Undecided::Unknown("a temporal claim is no invariant".into())),
            _ => {}
        }
    }
    if !steps {
        return Ok(None);
    }
    let each = |next: Successor| match reach {
        Reach::Steps => {
            visit(next);
            ControlFlow::Continue(())
        }
        Reach::States => ControlFlow::Break(()),
    };
    let walked = evaluator.successors(model.step, each).map_err(halted)?;
    Ok(goals.iter().copied().find(|&goal| match model.claims[goal].property {
        Property::Invariant(_) | Property::Temporal(_) => false,
        Property::NoDeadlock => !walked.enabled && walked.error.is_none(),
        Property::WellDefined => reach == Reach::Steps && walked.error.is_some(),
    }))
}
