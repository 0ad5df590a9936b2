//! States expanded by the evaluator. Each variable's value is stored once and numbered, so a state is a row of numbers.

use std::cmp::Ordering;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use indexmap::IndexSet;
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::levels::Levels;
use super::{Expander, Marker, Notes, Space};
use crate::budget::{Stop, Undecided};
use crate::engine::explicit::{self, Reach};
use crate::engine::{Finding, Task};
use crate::eval::Evaluator;
use crate::model::{State, Value};

/// How many values a thread remembers before it starts afresh.
const REMEMBERED: usize = 1 << 18;

/// An odd number holds a small integer itself. Of the even ones, 2 and 4 are the Booleans and the rest are stored.
type Number = u32;
const FIRST_STORED: Number = 6;

pub struct Interpreted<'t> {
    task: &'t Task<'t>,
    values: RwLock<IndexSet<Value, FxBuildHasher>>,
    /// The evaluator's work that is left, if it is limited.
    allowance: Option<AtomicU64>,
}

/// A thread's own copies of values, which it can use without a lock and without sharing their reference counts.
struct Numbering<'s> {
    shared: &'s RwLock<IndexSet<Value, FxBuildHasher>>,
    numbers: FxHashMap<Value, Number>,
    values: FxHashMap<Number, Value>,
}

fn get(state: &[u64], var: usize) -> Number {
    (state[var / 2] >> (var % 2 * 32)) as Number
}

fn set(state: &mut [u64], var: usize, number: Number) {
    state[var / 2] ^= u64::from(get(state, var) ^ number) << (var % 2 * 32);
}

impl Numbering<'_> {
    fn number(&mut self, value: &Value) -> Number {
        match *value {
            Value::Bool(b) => return 2 + 2 * Number::from(b),
            Value::Int(n) if n.unsigned_abs() < 1 << 30 => return (n as Number) << 1 | 1,
            _ => {}
        }
        if let Some(&number) = self.numbers.get(value) {
            return number;
        }
        if self.values.len() >= REMEMBERED {
            (self.numbers, self.values) = Default::default();
        }
        let number = FIRST_STORED + 2 * self.shared.write().insert_full(value.clone()).0 as Number;
        self.numbers.insert(value.clone(), number);
        self.values.insert(number, value.clone());
        number
    }

    fn value(&self, number: Number) -> Value {
        match number {
            _ if number & 1 == 1 => Value::Int((number as i32 >> 1).into()),
            ..FIRST_STORED => Value::Bool(number == 4),
            _ => self
                .values
                .get(&number)
                .cloned()
                .unwrap_or_else(|| self.shared.read()[(number - FIRST_STORED) as usize / 2].clone()),
        }
    }
}

impl<'t> Interpreted<'t> {
    pub fn new(task: &'t Task, allowance: Option<u64>) -> Interpreted<'t> {
        Interpreted { task, values: RwLock::default(), allowance: allowance.map(AtomicU64::new) }
    }

    pub fn is_spent(&self) -> bool {
        self.allowance.as_ref().is_some_and(|left| left.load(Relaxed) == 0)
    }

    fn numbering(&self) -> Numbering<'_> {
        Numbering { shared: &self.values, numbers: FxHashMap::default(), values: FxHashMap::default() }
    }

    /// Runs `work` with the evaluator held to what is left of the allowance.
    fn metered<T>(&self, evaluator: &mut Evaluator, work: impl FnOnce(&mut Evaluator) -> T) -> T {
        let Some(left) = &self.allowance else { return work(evaluator) };
        let end = evaluator.work() + left.load(Relaxed);
        evaluator.limit_work(end);
        let result = work(evaluator);
        left.store(end.saturating_sub(evaluator.work()), Relaxed);
        result
    }

    /// Puts the initial states into `levels`. A finding ends the search.
    pub fn start(&self, levels: &mut Levels) -> Result<Option<Finding>, Undecided> {
        let (task, mut numbering) = (self.task, self.numbering());
        let mut packed = vec![1; self.bits().div_ceil(64)];
        let started = self.metered(&mut Evaluator::new(&task.model.program, task.budget), |evaluator| {
            explicit::initial_states(evaluator, task.model, task.goals, |state| {
                state.iter().enumerate().for_each(|(var, value)| set(&mut packed, var, numbering.number(value)));
                levels.seed(&packed);
                ControlFlow::Continue(())
            })
        });
        if self.is_spent() { Ok(None) } else { started }
    }

    pub fn unpack(&self, state: &[u64]) -> State {
        let numbering = self.numbering();
        (0..self.task.model.program.vars.len()).map(|var| numbering.value(get(state, var))).collect()
    }
}

impl Space for Interpreted<'_> {
    fn bits(&self) -> usize {
        32 * self.task.model.program.vars.len().max(1)
    }

    fn batch(&self) -> usize {
        32
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(Interpreter::new(self))
    }

    fn marker(&self) -> Box<dyn Marker + '_> {
        Box::new(Interpreter::new(self))
    }

    fn rank(&self, a: &[u64], b: &[u64]) -> Ordering {
        if self.task.model.is_plain() { Ordering::Equal } else { self.unpack(a).cmp(&self.unpack(b)) }
    }
}

struct Interpreter<'s> {
    space: &'s Interpreted<'s>,
    evaluator: Evaluator<'s>,
    numbering: Numbering<'s>,
}

impl<'s> Interpreter<'s> {
    fn new(space: &'s Interpreted) -> Interpreter<'s> {
        let evaluator = Evaluator::new(&space.task.model.program, space.task.budget);
        Interpreter { space, evaluator, numbering: space.numbering() }
    }
}

impl Marker for Interpreter<'_> {
    fn mark(&mut self, pairs: &[u64]) -> Result<Vec<u64>, Undecided> {
        let Interpreter { space, evaluator, numbering } = self;
        let (model, words) = (space.task.model, space.bits().div_ceil(64));
        let (predicates, mut marks) = (space.task.marks, Vec::new());
        let unpack =
            |state: &[u64]| (0..model.program.vars.len()).map(|var| numbering.value(get(state, var))).collect();
        let mut source: &[u64] = &[];
        for (from, to) in pairs.chunks_exact(2 * words).map(|pair| pair.split_at(words)) {
            if std::mem::replace(&mut source, from) != from {
                let state: State = unpack(from);
                evaluator.enter(state);
            }
            let (next, first): (State, _) = (unpack(to), marks.len());
            marks.resize(first + (predicates.len() + 1).div_ceil(64), 0);
            for (&predicate, bit) in predicates.iter().zip(1..) {
                let holds = space.metered(evaluator, |evaluator| evaluator.holds_until(predicate, &next));
                marks[first + bit / 64] |=
                    u64::from(holds.map_err(|halt| explicit::undecided(model, &halt))?) << (bit % 64);
            }
        }
        Ok(marks)
    }
}

impl Expander for Interpreter<'_> {
    fn expand(&mut self, states: &[u64], reach: Reach, successors: &mut Vec<u64>, notes: &mut Notes) {
        let Interpreter { space, evaluator, numbering } = self;
        let (model, words) = (space.task.model, space.bits().div_ceil(64));
        for (position, state) in states.chunks_exact(words).enumerate() {
            evaluator.enter((0..model.program.vars.len()).map(|var| numbering.value(get(state, var))));
            let examined = space.metered(evaluator, |evaluator| {
                explicit::examine(evaluator, model, space.task.goals, reach, |next| {
                    space.task.fired.inspect(|fired| fired.note_step(next.choices));
                    let start = successors.len();
                    successors.extend_from_slice(state);
                    next.changes().for_each(|(var, value)| set(&mut successors[start..], var, numbering.number(value)));
                    if successors[start..] == *state {
                        successors.truncate(start);
                    } else if let Some(sources) = &mut notes.sources {
                        sources.push(position);
                    }
                })
            });
            match examined {
                _ if space.is_spent() => return notes.undecided = Some(Stop::Time.into()),
                Ok(violated) => notes.violations.extend(violated.map(|goal| (goal, position))),
                Err(stop @ Undecided::Stopped(_)) => return notes.undecided = Some(stop),
                Err(refusal) => drop(notes.undecided.get_or_insert(refusal)),
            }
        }
    }
}
