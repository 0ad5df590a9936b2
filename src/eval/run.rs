//! Quint's `run`s: actions that are taken once, at random, and chained into a test.

use super::{Evaluator, Result, error, ill_typed, refuse, sets};
use crate::model::{Binder, DefId, Expr, Kind, Op, Value};
use crate::source::Span;

/// Below this size, a `nondet` whose body is false tries the other elements.
const RETRY_BELOW: usize = 100;
/// The size of integers drawn from `Int` and `Nat`.
const DIGITS: usize = 256;

pub(super) struct Dice {
    rng: fastrand::Rng,
    thrown: bool,
    printed: Vec<String>,
}

/// One execution of a test.
pub struct Trial {
    /// The value of the run: true if it passed.
    pub result: Result<bool>,
    /// Whether another seed could give another result.
    pub random: bool,
    /// What `q::debug` printed.
    pub printed: Vec<String>,
}

impl<'p> Evaluator<'p> {
    /// Executes a run from the void before any state.
    pub fn trial(&mut self, run: DefId, seed: u64) -> Trial {
        self.enter([]);
        self.next.fill(None);
        self.dice = Some(Dice { rng: fastrand::Rng::with_seed(seed), thrown: false, printed: Vec::new() });
        let result = self.call(run, &[]).map(|value| value == Value::Bool(true));
        let (random, printed) = self.dice.take().map(|dice| (dice.thrown, dice.printed)).unwrap_or_default();
        Trial { result, random, printed }
    }

    pub(super) fn debug(&mut self, args: &'p [Expr]) -> Result<Value> {
        let (label, value) = (self.eval(&args[0])?, self.eval(&args[1])?);
        if let (Some(dice), Value::Str(label)) = (&mut self.dice, label) {
            dice.printed.push(format!("{label} {value}"));
        }
        Ok(value)
    }

    fn throw(&mut self, span: Span) -> Result<&mut fastrand::Rng> {
        let Some(dice) = &mut self.dice else { return ill_typed(span) };
        dice.thrown = true;
        Ok(&mut dice.rng)
    }

    /// Takes an action. If it is false, its assignments are dropped.
    pub(super) fn perform(&mut self, e: &'p Expr) -> Result<bool> {
        if self.dice.is_none() {
            return refuse(e.span, "an action stands where a value is needed");
        }
        match &e.kind {
            Kind::Assign(var, value) => {
                self.next[*var] = Some(self.value(value)?);
                Ok(true)
            }
            Kind::Op(Op::All, conjuncts) => {
                let before = self.next.clone();
                for conjunct in conjuncts {
                    if !self.truth(conjunct)? {
                        self.next = before;
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            Kind::Op(Op::Any, branches) => {
                let mut order: Vec<_> = branches.iter().collect();
                self.throw(e.span)?.shuffle(&mut order);
                order.into_iter().try_fold(false, |taken, branch| Ok(taken || self.truth(branch)?))
            }
            Kind::Pick { slot, set, body } => {
                for value in self.candidates(set)? {
                    self.bind(*slot, value);
                    if self.truth(body)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Kind::Op(Op::Then, args) => {
                self.finish_step(&args[0])?;
                self.truth(&args[1])
            }
            Kind::Op(Op::Expect, args) => {
                if !self.truth(&args[0])? {
                    return cannot_continue(args[0].span);
                }
                // The expectation sees the new state, but the step stays open for whatever follows.
                let (state, next) = (self.state.clone(), self.next.clone());
                self.shift();
                let met = self.truth(&args[1])?;
                (self.state, self.next) = (state, next);
                self.forget_state();
                if met { Ok(true) } else { error(args[1].span, "the expectation does not hold") }
            }
            Kind::Op(Op::Fail, args) => Ok(!self.truth(&args[0])?),
            Kind::Bind { binder: Binder::Reps, args, item, body, .. } => {
                let count = self.index(&args[0])?.unwrap_or(0);
                for round in 0..count {
                    self.tick()?;
                    self.bind(*item, Value::Int(round as i64));
                    if round + 1 == count {
                        return self.truth(body);
                    }
                    self.finish_step(body)?;
                }
                Ok(true)
            }
            _ => ill_typed(e.span),
        }
    }

    fn candidates(&mut self, set: &'p Expr) -> Result<Vec<Value>> {
        let options = self.eval(set)?;
        if sets::size(&options).at_most(RETRY_BELOW - 1).is_some() {
            let mut items = self.list(options, set.span)?.to_vec();
            self.throw(set.span)?.shuffle(&mut items);
            return Ok(items);
        }
        let options = self.prepare(options, set.span)?;
        match sets::draw(&options, self.throw(set.span)?, DIGITS) {
            Some(value) => Ok(vec![value]),
            None => refuse(set.span, "cannot draw a value from this set"),
        }
    }

    fn finish_step(&mut self, action: &'p Expr) -> Result<()> {
        if !self.truth(action)? {
            return cannot_continue(action.span);
        }
        self.shift();
        Ok(())
    }

    fn shift(&mut self) {
        for (old, new) in self.state.iter_mut().zip(&mut self.next) {
            if new.is_some() {
                *old = new.take();
            }
        }
        self.forget_state();
    }
}

fn cannot_continue<T>(span: Span) -> Result<T> {
    error(span, "the run cannot go on, because this action is not enabled")
}
