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

/// An execution whose last state is known to violate a claim.
#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub claim: ClaimId,
    pub steps: Vec<Step>,
    /// The run-time error, if that is how the claim fails.
    pub error: Option<Halt>,
    /// The step that meets the error, for `well_defined`.
    pub failing: Option<Label>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Mismatch {
    #[error("step {0} is not possible")]
    Step(usize),
    #[error("its last state does not violate the claim")]
    Claim,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Stopped(Stop),
}

struct Replay<'m> {
    model: &'m Model,
    evaluator: Evaluator<'m>,
    steps: Vec<Step>,
}

pub fn replay(model: &Model, claim: ClaimId, path: &Path, budget: &Budget) -> Result<Trace, Mismatch> {
    let mut replay = Replay { model, evaluator: Evaluator::new(&model.program, budget), steps: Vec::new() };
    let property = model.claims[claim].property;
    let mut failing_choices = None;
    match path {
        Path::States(states) => {
            for state in states {
                let choices = replay.choices_to(state)?;
                replay.take(&choices)?;
            }
        }
        Path::Choices(steps) => {
            let mut steps = steps.iter();
            if property == Property::WellDefined {
                failing_choices = steps.next_back().cloned();
            }
            steps.try_for_each(|choices| replay.take(choices))?;
        }
    }
    let (error, failing) = match property {
        Property::Invariant(_) | Property::NoDeadlock if replay.steps.is_empty() => return Err(Mismatch::Claim),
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
    Ok(Trace { claim, steps: replay.steps, error, failing })
}

impl Replay<'_> {
    fn action(&self) -> DefId {
        if self.steps.is_empty() { self.model.init } else { self.model.step }
    }

    fn take(&mut self, choices: &[Choice]) -> Result<(), Mismatch> {
        let mut label = Label::default();
        let state = self.evaluator.follow(self.action(), choices, &mut label).map_err(|halt| self.mismatch(*halt))?;
        let state = state.ok_or(Mismatch::Step(self.steps.len()))?;
        self.evaluator.enter(state.iter().cloned());
        self.steps.push(Step { label, state });
        Ok(())
    }

    /// The first choices, in source order, that lead to `target`.
    fn choices_to(&mut self, target: &State) -> Result<Vec<Choice>, Mismatch> {
        let mut found = None;
        let walked = self.evaluator.successors(self.action(), |next| {
            if next.state() != *target {
                return ControlFlow::Continue(());
            }
            found = Some(next.choices.to_vec());
            ControlFlow::Break(())
        });
        walked.map_err(|halt| self.mismatch(*halt))?;
        found.ok_or(Mismatch::Step(self.steps.len()))
    }

    fn expand(&mut self) -> Result<super::Expansion, Mismatch> {
        self.evaluator.successors(self.action(), |_| ControlFlow::Continue(())).map_err(|halt| self.mismatch(*halt))
    }

    fn expect_error(&self, halt: Halt) -> Result<Halt, Mismatch> {
        if matches!(halt, Halt::Error(..)) { Ok(halt) } else { Err(self.mismatch(halt)) }
    }

    fn mismatch(&self, halt: Halt) -> Mismatch {
        match halt {
            Halt::Error(..) => Mismatch::Step(self.steps.len()),
            Halt::Refused(..) => Mismatch::Refused(halt.describe(&self.model.program)),
            Halt::Stopped(stop) => Mismatch::Stopped(stop),
        }
    }
}
