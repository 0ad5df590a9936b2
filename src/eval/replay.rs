//! Re-executes what an engine found. Nothing is reported as a counterexample unless it comes through here.

use std::ops::ControlFlow;

use super::{Evaluator, Halt, Label};
use crate::budget::{Budget, Stop};
use crate::model::{Choice, ClaimId, DefId, Model, Property, State, Value};

/// An execution as an engine knows it.
#[derive(Clone, Debug, PartialEq)]
pub enum Path {
    States(Vec<State>),
    /// The choices of each step, starting with the initial one. For `well_defined`, the last step is the failing one.
    Choices(Vec<Vec<Choice>>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub label: Label,
    pub state: State,
}

/// An execution that is known to violate a claim.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub claim: ClaimId,
    pub steps: Vec<Step>,
    /// The run-time error, if that is how the claim fails.
    pub error: Option<Halt>,
    /// The step that meets the error, for `well_defined`.
    pub failing: Option<Label>,
    /// For an infinite run, the position of the state that the last step leads back to.
    pub loop_start: Option<usize>,
    /// Whether a shorter one, or one with a shorter stem, was not ruled out.
    pub maybe_shorter: bool,
}

impl Trace {
    pub fn of(claim: ClaimId, steps: Vec<Step>) -> Trace {
        Trace { claim, steps, error: None, failing: None, loop_start: None, maybe_shorter: false }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("step {0} is not possible")]
    Step(usize),
    #[error("its last state does not violate the claim")]
    Claim,
    #[error("the run does not violate the claim")]
    Run,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Stopped(Stop),
}

pub struct Replay<'m> {
    model: &'m Model,
    evaluator: Evaluator<'m>,
    pub steps: Vec<Step>,
}

pub fn replay(model: &Model, claim: ClaimId, path: &Path, budget: &Budget) -> Result<Trace, Mismatch> {
    let mut replay = Replay::new(model, budget);
    let property = model.claims[claim].property;
    let failing_choices = match path {
        Path::Choices(steps) if let (Some((last, rest)), Property::WellDefined) = (steps.split_last(), property) => {
            replay.follow(&Path::Choices(rest.to_vec())).map(|()| Some(last.clone()))?
        }
        _ => replay.follow(path).map(|()| None)?,
    };
    let (error, failing) = match property {
        Property::Invariant(_) | Property::NoDeadlock if replay.steps.is_empty() => return Err(Mismatch::Claim),
        Property::Temporal(_) => return Err(Mismatch::Claim),
        Property::Invariant(def) => match replay.evaluator.evaluate(def) {
            Ok(Value::Bool(false)) => (None, None),
            Ok(_) => return Err(Mismatch::Claim),
            Err(halt) => (Some(replay.expect_error(*halt)?), None),
        },
        Property::NoDeadlock => match replay.expand()? {
            super::Expansion { enabled: false, error: None } => (None, None),
            _ => return Err(Mismatch::Claim),
        },
        Property::WellDefined => {
            let choices = match failing_choices {
                Some(choices) => choices,
                None => replay.expand()?.error.ok_or(Mismatch::Claim)?.1,
            };
            let mut label = Label::default();
            let halt = replay.evaluator.follow(replay.action(), &choices, &mut label).err().ok_or(Mismatch::Claim)?;
            (Some(replay.expect_error(*halt)?), Some(label))
        }
    };
    Ok(Trace { error, failing, ..Trace::of(claim, replay.steps) })
}

/// The name of a step that no action makes, and that changes nothing.
pub const STUTTER: &str = "(stutter)";

impl<'m> Replay<'m> {
    pub fn new(model: &'m Model, budget: &Budget) -> Replay<'m> {
        Replay { model, evaluator: Evaluator::new(&model.program, budget), steps: Vec::new() }
    }

    pub fn follow(&mut self, path: &Path) -> Result<(), Mismatch> {
        match path {
            Path::States(states) => states.iter().try_for_each(|state| self.reach(state)),
            Path::Choices(steps) => steps.iter().try_for_each(|choices| self.take(choices)),
        }
    }

    pub fn stutter(&mut self) {
        let label = Label { action: STUTTER.into(), inputs: Vec::new() };
        self.steps.extend(self.steps.last().map(|last| Step { label, state: last.state.clone() }));
    }

    /// Whether a predicate holds of a step, which need not be one of those taken.
    pub fn holds(&mut self, predicate: DefId, from: &[Value], to: &[Value]) -> Result<bool, Mismatch> {
        self.evaluator.enter(from.iter().cloned());
        self.evaluator.holds_until(predicate, to).map_err(|halt| self.mismatch(*halt))
    }

    fn action(&self) -> DefId {
        if self.steps.is_empty() { self.model.init } else { self.model.step }
    }

    pub fn take(&mut self, choices: &[Choice]) -> Result<(), Mismatch> {
        let mut label = Label::default();
        let state = self.evaluator.follow(self.action(), choices, &mut label).map_err(|halt| self.mismatch(*halt))?;
        let state = state.ok_or(Mismatch::Step(self.steps.len()))?;
        self.evaluator.enter(state.iter().cloned());
        self.steps.push(Step { label, state });
        Ok(())
    }

    /// Takes the first choices, in source order, that lead to `target`.
    pub fn reach(&mut self, target: &[Value]) -> Result<(), Mismatch> {
        let mut found = None;
        let walked = self.evaluator.successors(self.action(), |next| {
            if next.state() != *target {
                return ControlFlow::Continue(());
            }
            found = Some(next.choices.to_vec());
            ControlFlow::Break(())
        });
        walked.map_err(|halt| self.mismatch(*halt))?;
        self.take(&found.ok_or(Mismatch::Step(self.steps.len()))?)
    }

    fn expand(&mut self) -> Result<super::Expansion, Mismatch> {
        self.evaluator.successors(self.action(), |_| ControlFlow::Continue(())).map_err(|halt| self.mismatch(*halt))
    }

    pub fn expect_error(&self, halt: Halt) -> Result<Halt, Mismatch> {
        if matches!(halt, Halt::Error(..)) { Ok(halt) } else { Err(self.mismatch(halt)) }
    }

    pub fn mismatch(&self, halt: Halt) -> Mismatch {
        match halt {
            Halt::Error(..) => Mismatch::Step(self.steps.len()),
            Halt::Refused(..) => Mismatch::Refused(halt.describe(&self.model.program)),
            Halt::Stopped(stop) => Mismatch::Stopped(stop),
        }
    }
}
