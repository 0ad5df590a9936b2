//! Re-executes a counterexample to a temporal claim on the model itself, and evaluates the formula on it.

use super::Formula;
use crate::budget::Budget;
use crate::eval::replay::{Mismatch, Path, Replay, Step};
use crate::model::{Choice, Model};

/// The steps of the model in a path of one of its products.
pub fn steps(model: &Model, path: &Path, budget: &Budget) -> Result<Vec<Step>, Mismatch> {
    let mut replay = Replay::new(model, budget);
    match path {
        Path::States(states) => {
            for state in states.iter().map(|state| &state[..model.program.vars.len()]) {
                if replay.steps.last().is_some_and(|last| last.state == state) {
                    replay.stutter()
                } else {
                    replay.reach(state)?
                }
            }
        }
        Path::Choices(steps) => {
            for choices in steps {
                match choices.split_first() {
                    _ if replay.steps.is_empty() => replay.take(choices)?,
                    Some((Choice::Branch(0), own)) => replay.take(own)?,
                    _ => replay.stutter(),
                }
            }
        }
    }
    Ok(replay.steps)
}

/// Confirms that a run satisfies the formula. With a `loop_start`, its last state is that one again and the loop
/// repeats for ever. Without, it has to show the formula true however it goes on.
pub fn confirm(
    model: &Model,
    formula: &Formula,
    steps: &[Step],
    loop_start: Option<usize>,
    budget: &Budget,
) -> Result<(), Mismatch> {
    let closed = |start: usize| start + 1 < steps.len() && steps[start].state == steps[steps.len() - 1].state;
    let mut run = Run { replay: Replay::new(model, budget), model, steps, loop_start };
    if !steps.is_empty() && loop_start.is_none_or(closed) && run.truth(formula)?[0] {
        Ok(())
    } else {
        Err(Mismatch::Run)
    }
}

struct Run<'a> {
    replay: Replay<'a>,
    model: &'a Model,
    steps: &'a [Step],
    loop_start: Option<usize>,
}

impl Run<'_> {
    /// Whether the formula holds, at each position.
    fn truth(&mut self, formula: &Formula) -> Result<Vec<bool>, Mismatch> {
        let (length, start) = (self.steps.len() - usize::from(self.loop_start.is_some()), self.loop_start);
        Ok(match formula {
            Formula::Atom(def) => {
                let (steps, on_steps) = (self.steps, self.model.program.defs[*def].body.primed);
                let holds = |at: usize| match steps.get(at + 1) {
                    None if on_steps => Ok(false),
                    next => self.replay.holds(*def, &steps[at].state, &next.unwrap_or(&steps[at]).state),
                };
                (0..length).map(holds).collect::<Result<_, _>>()?
            }
            Formula::And(parts) | Formula::Or(parts) => {
                let all = matches!(formula, Formula::And(_));
                let mut truth = vec![all; length];
                for part in parts {
                    truth
                        .iter_mut()
                        .zip(self.truth(part)?)
                        .filter(|pair| pair.1 != all)
                        .for_each(|pair| *pair.0 = !all);
                }
                truth
            }
            Formula::Next(inner) => {
                let inner = self.truth(inner)?;
                [&inner[1..], &[start.is_some_and(|start| inner[start])]].concat()
            }
            Formula::Eventually(inner) => {
                let last = self.truth(inner)?.into_iter().rposition(|holds| holds);
                (0..length).map(|at| Some(at.min(start.unwrap_or(at))) <= last).collect()
            }
            Formula::Always(inner) => {
                let last_false = self.truth(inner)?.into_iter().rposition(|holds| !holds);
                (0..length).map(|at| start.is_some_and(|start| Some(at.min(start)) > last_false)).collect()
            }
            Formula::Fair(pair) => self.truth(&pair.spelt_out())?,
        })
    }
}
