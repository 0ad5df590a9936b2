//! Guesses layouts from random walks. The walks are seeded and their effort is counted in work, not time, so the
//! guess is the same in every run. A bad guess costs time and never a verdict.

use super::{Optimisation, Task};
use crate::budget::Undecided;
use crate::circuit::layout::{Growth, Layout};
use crate::circuit::symbol::Symbols;
use crate::eval::{Evaluator, Halt};
use crate::model::{Kind, State, Value, VarId};

/// Each round doubles the length of a walk and the number of steps.
const ROUNDS: usize = 4;
const FIRST_WALK: usize = 32;
const FIRST_STEPS: usize = 192;
/// In [`Evaluator::work`].
const STEP_EFFORT: u64 = 50_000;
const ROUND_EFFORT: u64 = 100_000;
/// A layout of this many bits that is still growing is given up on.
const SPRAWLING: usize = 2048;

#[derive(Clone)]
pub struct Survey {
    pub layouts: Vec<Layout>,
    /// Reachable states, starting with an initial one if any was found.
    pub states: Vec<State>,
    /// The bits that the layouts had before the last round.
    earlier_bits: usize,
    /// Whether the last round's longer walks needed wider integers.
    pub counts_on: bool,
}

/// Grows layouts to fit concrete states.
pub struct Fitter<'p> {
    symbols: Symbols<'p>,
    pub layouts: Vec<Layout>,
}

impl<'p> Fitter<'p> {
    pub fn new(task: &Task<'p>, layouts: Vec<Layout>) -> Fitter<'p> {
        Fitter { symbols: Symbols::new(&task.model.program, task.budget), layouts }
    }

    pub fn fit(&mut self, var: VarId, value: &Value, growth: Growth) -> Result<(), Undecided> {
        if !self.layouts[var].admits(value) {
            self.symbols.at = self.symbols.program.vars[var].span;
            let sym = self.symbols.constant(value)?;
            self.layouts[var].absorb(&mut self.symbols, sym, growth)?;
        }
        Ok(())
    }
}

pub fn bits(layouts: &[Layout]) -> usize {
    layouts.iter().fold(0, |bits, layout| bits.saturating_add(layout.bits()))
}

/// The sum of the widths of the integers.
fn digits(layouts: &mut [Layout]) -> usize {
    let mut digits = 0;
    layouts
        .iter_mut()
        .for_each(|layout| layout.visit(&mut |part| digits += if let Layout::Int(_) = part { part.bits() } else { 0 }));
    digits
}

impl Survey {
    /// Only the `tracked` variables get a layout. No walk is longer than `reach`.
    pub fn take(task: &Task, tracked: &[bool], reach: usize) -> Result<Survey, Undecided> {
        let model = task.model;
        let (mut evaluator, mut rng) = (Evaluator::new(&model.program, task.budget), fastrand::Rng::with_seed(1));
        let mut fitter = Fitter::new(task, vec![Layout::Never; tracked.len()]);
        // The named states are listed, so there is no need to come across them.
        let mut names = Vec::new();
        for def in model.program.defs.iter().filter(|_| model.control.is_some_and(|control| tracked[control])) {
            def.body.walk(&mut |e| {
                if let Kind::Assign(var, value) = &e.kind
                    && let (Kind::Const(name), true) = (&value.kind, model.control == Some(*var))
                {
                    names.push((*var, name));
                }
            });
        }
        names.into_iter().try_for_each(|(var, name)| fitter.fit(var, name, Growth::Exact))?;
        let (mut states, mut earlier_bits, mut earlier_digits) = (Vec::<State>::new(), 0, 0);
        let (rounds, reach) = if task.uses(Optimisation::Sampling) { (ROUNDS, reach) } else { (1, 0) };
        for round in 0..rounds {
            (earlier_bits, earlier_digits) = (bits(&fitter.layouts), digits(&mut fitter.layouts));
            let (until, mut bias, mut left) = (evaluator.work() + ROUND_EFFORT, 0, 0);
            for _ in 0..if reach == 0 { 1 } else { FIRST_STEPS << round } {
                let previous = states.last().filter(|_| left > 0);
                evaluator.enter(previous.into_iter().flatten().cloned());
                if left == 0 {
                    (bias, left) = (rng.u64(..), reach.min(FIRST_WALK << round) + 1);
                }
                match evaluator
                    .wander(if previous.is_some() { model.step } else { model.init }, &mut rng, bias, STEP_EFFORT)
                    .map_err(|halt| *halt)
                {
                    Ok(Some(state)) => {
                        let changed = |var: &VarId| {
                            tracked[*var] && previous.is_none_or(|previous| previous[*var] != state[*var])
                        };
                        (0..state.len())
                            .filter(changed)
                            .try_for_each(|var| fitter.fit(var, &state[var], Growth::Exact))?;
                        states.push(state);
                        left -= 1;
                    }
                    Err(Halt::Stopped(stop)) => return Err(stop.into()),
                    _ => left = 0,
                }
                if evaluator.work() > until {
                    break;
                }
            }
            let (now, calm) = (bits(&fitter.layouts), digits(&mut fitter.layouts) == earlier_digits);
            if round > 0 && (calm && now <= earlier_bits + earlier_bits / 16 || now > SPRAWLING) {
                break;
            }
        }
        fitter.layouts.iter_mut().for_each(Layout::round_up);
        let earlier_bits = if rounds == 1 { bits(&fitter.layouts) } else { earlier_bits };
        Ok(Survey {
            counts_on: digits(&mut fitter.layouts) > earlier_digits,
            layouts: fitter.layouts,
            states,
            earlier_bits,
        })
    }

    /// Whether the layouts look like those of a finite model, give or take a few rare values.
    pub fn is_settled(&self) -> bool {
        let slack = self.earlier_bits / 8 + 4;
        !self.states.is_empty()
            && bits(&self.layouts) <= self.earlier_bits + slack
            && self.layouts.iter().all(Layout::is_canonical)
    }
}
