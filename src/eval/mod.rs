//! The evaluator: what a model means. It shares no logic with the circuit, so each is a check on the other.

mod action;
mod builtin;
mod dispatch;
pub mod replay;
pub mod run;
mod sets;

pub use action::{Expansion, Label, Successor};

use std::sync::Arc;

use crate::budget::{Budget, Stop};
use crate::model::{Arm, Binder, DefId, Expr, Kind, LazySet, Level, Op, Program, Slot, Value};
use crate::source::Span;

/// The elements of a collection whose making is not left to the next poll of the budget.
const LARGE: usize = 1 << 14;

/// Why an evaluation gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// A fault of the spec, such as a zero divisor.
    Error(Span, String),
    /// The spec has a meaning here, but it is out of reach, such as a walk over an infinite set.
    Refused(Span, String),
    Stopped(Stop),
}

pub type Result<T> = std::result::Result<T, Box<Halt>>;

impl Halt {
    pub fn span(&self) -> Option<Span> {
        if let Halt::Error(span, _) | Halt::Refused(span, _) = self { Some(*span) } else { None }
    }

    pub fn describe(&self, program: &Program) -> String {
        match self {
            Halt::Error(span, why) | Halt::Refused(span, why) => format!("{why} at {}", program.sources.place(*span)),
            Halt::Stopped(stop) => stop.to_string(),
        }
    }
}

#[cold]
fn error<T>(span: Span, why: impl Into<String>) -> Result<T> {
    Err(Box::new(Halt::Error(span, why.into())))
}

#[cold]
fn refuse<T>(span: Span, why: impl Into<String>) -> Result<T> {
    Err(Box::new(Halt::Refused(span, why.into())))
}

fn false_if_error(halt: Box<Halt>) -> Result<bool> {
    if matches!(*halt, Halt::Error(..)) { Ok(false) } else { Err(halt) }
}

/// The type checker rules this out; it is a refusal and not a panic so that a fault there cannot crash a run.
#[cold]
fn ill_typed<T>(span: Span) -> Result<T> {
    refuse(span, "a value of an unexpected type")
}

/// Evaluates expressions in one state at a time. Each thread has its own, so that threads share no values.
pub struct Evaluator<'p> {
    program: &'p Program,
    budget: Budget,
    state: Vec<Option<Value>>,
    /// The assignments of the step under way. `None` keeps the value.
    next: Vec<Option<Value>>,
    /// The frames of all active calls; the innermost starts at `base`.
    stack: Vec<Option<Value>>,
    base: usize,
    /// The values of definitions without parameters, and which of them depend on the state.
    cache: Vec<Option<Value>>,
    volatile: Vec<DefId>,
    /// By the address of the branches.
    dispatch: rustc_hash::FxHashMap<usize, dispatch::Dispatch>,
    /// Kept so that it need not be allocated each time.
    empty_set: Value,
    work: u64,
    work_limit: u64,
    /// Present in a test, where actions draw at random and may stand anywhere.
    dice: Option<run::Dice>,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program, budget: &Budget) -> Evaluator<'p> {
        Evaluator {
            program,
            budget: budget.clone(),
            state: vec![None; program.vars.len()],
            next: vec![None; program.vars.len()],
            stack: Vec::new(),
            base: 0,
            cache: vec![None; program.defs.len()],
            volatile: Vec::new(),
            dispatch: Default::default(),
            empty_set: Value::set(Vec::new()),
            work: 0,
            work_limit: u64::MAX,
            dice: None,
        }
    }

    /// Makes `state` the current state. An empty one is the void before the initial state.
    pub fn enter(&mut self, state: impl IntoIterator<Item = Value>) {
        let mut values = state.into_iter();
        self.state.iter_mut().for_each(|var| *var = values.next());
        self.forget_state();
    }

    fn forget_state(&mut self) {
        self.volatile.drain(..).for_each(|def| self.cache[def] = None);
    }

    /// The value of a definition without parameters, in the current state.
    pub fn evaluate(&mut self, def: DefId) -> Result<Value> {
        let value = self.call(def, &[])?;
        self.settle(value, self.program.defs[def].span)
    }

    /// Whether an invariant holds in the current state; a run-time error means that it does not.
    pub fn holds(&mut self, invariant: DefId) -> Result<bool> {
        self.call(invariant, &[]).map(|value| matches!(value, Value::Bool(true))).or_else(false_if_error)
    }

    /// As [`Evaluator::holds`], of the step from the current state to `next`.
    pub fn holds_until(&mut self, predicate: DefId, next: &[Value]) -> Result<bool> {
        self.next.iter_mut().zip(next).for_each(|(var, value)| *var = Some(value.clone()));
        let holds = self.holds(predicate);
        self.next.fill(None);
        holds
    }

    fn primed(&mut self, e: &'p Expr) -> Result<Value> {
        if let Kind::Var(var) = e.kind {
            return self.next[var].clone().map_or_else(|| self.value(e), Ok);
        }
        let next = self.next.iter().zip(&self.state).map(|(new, old)| new.as_ref().or(old.as_ref()).cloned()).collect();
        let state = std::mem::replace(&mut self.state, next);
        self.forget_state();
        let value = self.value(e);
        self.state = state;
        self.forget_state();
        value
    }

    /// Calls and loop rounds so far: a measure of effort that is the same in every run.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Has evaluation stop, as if out of time, soon after [`Evaluator::work`] reaches `limit`.
    pub fn limit_work(&mut self, limit: u64) {
        self.work_limit = limit;
    }

    #[inline]
    fn tick(&mut self) -> Result<()> {
        self.work += 1;
        if self.work.is_multiple_of(1024) { self.poll() } else { Ok(()) }
    }

    /// Counts the making of a value, which for a large collection is worth many calls and may soon be repeated.
    #[inline]
    fn made(&mut self, value: Value) -> Result<Value> {
        let length = match &value {
            Value::Set(items) | Value::List(items) => items.len(),
            Value::Map(entries) => 2 * entries.len(),
            _ => 0,
        };
        if length >= LARGE {
            self.work += (length / 16) as u64;
            let room = self.budget.reserve((4 * length * size_of::<Value>()) as u64);
            self.poll().and(room.map_err(|stop| Box::new(Halt::Stopped(stop))))?;
        }
        Ok(value)
    }

    #[cold]
    fn poll(&self) -> Result<()> {
        let checked = if self.work >= self.work_limit { Err(Stop::Time) } else { self.budget.check() };
        checked.map_err(|stop| Box::new(Halt::Stopped(stop)))
    }

    #[inline]
    fn bind(&mut self, slot: Slot, value: Value) {
        self.stack[self.base + slot] = Some(value);
    }

    /// Runs `body` in a new frame for `def`.
    #[inline]
    fn in_frame<T>(&mut self, def: DefId, args: &'p [Expr], body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (caller, frame) = (self.base, self.stack.len());
        let result = self.push_frame(def, args).and_then(|()| {
            self.base = frame;
            body(self)
        });
        self.base = caller;
        self.stack.truncate(frame);
        result
    }

    #[inline]
    fn push_frame(&mut self, def: DefId, args: &'p [Expr]) -> Result<()> {
        self.tick()?;
        let frame = self.stack.len();
        for arg in args {
            match self.peek(arg) {
                Some(&Value::Int(n)) => self.stack.push(Some(Value::Int(n))),
                _ => {
                    let value = self.eval(arg)?;
                    self.stack.push(Some(value));
                }
            }
        }
        self.stack.resize_with(frame + self.program.defs[def].locals.len(), || None);
        Ok(())
    }

    fn call(&mut self, def: DefId, args: &'p [Expr]) -> Result<Value> {
        if let Some(value) = &self.cache[def] {
            return Ok(value.clone());
        }
        let body = &self.program.defs[def].body;
        let mut value = self.in_frame(def, args, |this| this.eval(body))?;
        if args.is_empty() && body.level <= Level::State && !body.primed {
            if body.level == Level::State {
                self.volatile.push(def);
            } else if sets::is_small(&value) {
                value = self.settle(value, body.span)?;
            }
            self.cache[def] = Some(value.clone());
        }
        Ok(value)
    }

    /// The value of an expression that needs no computing and no settling. Looking at it saves counting references.
    #[inline(always)]
    fn peek(&self, e: &'p Expr) -> Option<&Value> {
        let value = match &e.kind {
            Kind::Const(value) => Some(value),
            Kind::Var(var) => self.state[*var].as_ref(),
            Kind::Local(slot) | Kind::Lazy(slot, _) => self.stack[self.base + slot].as_ref(),
            Kind::Call(def, _) => self.cache[*def].as_ref(),
            _ => None,
        };
        value.filter(|value| !matches!(value, Value::Lazy(_)))
    }

    /// Applies `op` to the values of two operands.
    #[inline(always)]
    fn on_both<T>(&mut self, args: &'p [Expr], op: impl FnOnce(&Value, &Value) -> T) -> Result<T> {
        let [a, b] = args else { return ill_typed(Span::default()) };
        let first = if self.peek(a).is_some() { None } else { Some(self.value(a)?) };
        let second = if self.peek(b).is_some() { None } else { Some(self.value(b)?) };
        match (first.as_ref().or_else(|| self.peek(a)), second.as_ref().or_else(|| self.peek(b))) {
            (Some(a), Some(b)) => Ok(op(a, b)),
            _ => ill_typed(a.span),
        }
    }

    /// The value of an expression, in the one form that may be stored and compared.
    #[inline(always)]
    fn value(&mut self, e: &'p Expr) -> Result<Value> {
        let value = self.eval(e)?;
        if matches!(value, Value::Lazy(_)) { self.settle(value, e.span) } else { Ok(value) }
    }

    fn values(&mut self, exprs: &'p [Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for e in exprs {
            values.push(self.value(e)?);
        }
        Ok(values)
    }

    #[inline]
    fn truth(&mut self, e: &'p Expr) -> Result<bool> {
        if let Kind::Op(op @ (Op::Eq | Op::Neq), args) = &e.kind
            && e.level <= Level::State
        {
            return self.on_both(args, |a, b| a.equals(b) == (*op == Op::Eq));
        }
        Ok(matches!(self.eval(e)?, Value::Bool(true)))
    }

    /// The value of an expression; a set may come back lazy although it is small.
    #[inline(always)]
    fn eval(&mut self, e: &'p Expr) -> Result<Value> {
        // Leaves are most of any expression, and are worth not making a call for.
        match &e.kind {
            Kind::Const(value) => Ok(value.clone()),
            Kind::Local(slot) => match &self.stack[self.base + slot] {
                Some(value) => Ok(value.clone()),
                None => self.compound(e),
            },
            Kind::Var(var) => match &self.state[*var] {
                Some(value) => Ok(value.clone()),
                None => self.compound(e),
            },
            Kind::Op(op, args) if e.level <= Level::State => self.apply(*op, args, e.span),
            _ => self.compound(e),
        }
    }

    fn compound(&mut self, e: &'p Expr) -> Result<Value> {
        match &e.kind {
            Kind::Const(_) | Kind::Local(_) => ill_typed(e.span),
            Kind::Var(var) => {
                error(e.span, format!("`{}` is read before it has a value", self.program.vars[*var].name))
            }
            Kind::Lazy(slot, value) => match &self.stack[self.base + slot] {
                Some(known) => Ok(known.clone()),
                None => self.eval(value).inspect(|value| self.bind(*slot, value.clone())),
            },
            Kind::Call(def, args) => self.call(*def, args),
            Kind::Assign(..)
            | Kind::Pick { .. }
            | Kind::Bind { binder: Binder::Reps, .. }
            | Kind::Op(Op::All | Op::Any | Op::Then | Op::Expect | Op::Fail, _) => self.perform(e).map(Value::Bool),
            Kind::Op(op, args) => self.apply(*op, args, e.span),
            Kind::Record(fields) => {
                let fields = fields.iter().map(|(name, value)| Ok((*name, self.value(value)?)));
                Ok(Value::Record(fields.collect::<Result<_>>()?))
            }
            Kind::Field(record, name) => match &self.eval(record)? {
                Value::Record(fields) => fields.iter().find(|field| field.0 == *name).map(|field| field.1.clone()),
                _ => None,
            }
            .map_or_else(|| ill_typed(e.span), Ok),
            Kind::With(record, name, value) => {
                let Value::Record(mut fields) = self.eval(record)? else { return ill_typed(e.span) };
                let value = self.value(value)?;
                if let Some(field) = Arc::make_mut(&mut fields).iter_mut().find(|field| field.0 == *name) {
                    field.1 = value;
                }
                Ok(Value::Record(fields))
            }
            Kind::Item(tuple, index) => match &self.eval(tuple)? {
                Value::Tuple(items) if *index < items.len() => Ok(items[*index].clone()),
                _ => ill_typed(e.span),
            },
            Kind::Variant(tag, payload) => Ok(Value::variant(*tag, self.value(payload)?)),
            Kind::Match(subject, arms) => {
                let body = self.select_arm(subject, arms)?;
                self.eval(body)
            }
            Kind::Let { slot, value, lazy, body } => {
                self.declare(*slot, value, *lazy)?;
                self.eval(body)
            }
            Kind::Bind { binder, args, item, acc, body } => self.iterate(*binder, args, *item, *acc, body),
            Kind::Values(ty, size) => {
                let size = self.index(size)?.unwrap_or(0);
                Ok(LazySet::Values(ty.clone(), size).into())
            }
        }
    }

    fn declare(&mut self, slot: Slot, value: &'p Expr, lazy: bool) -> Result<()> {
        self.stack[self.base + slot] = if lazy { None } else { Some(self.eval(value)?) };
        Ok(())
    }

    fn select_arm(&mut self, subject: &'p Expr, arms: &'p [Arm]) -> Result<&'p Expr> {
        let Value::Variant(tag, payload) = self.eval(subject)? else { return ill_typed(subject.span) };
        let Some(arm) = arms.iter().find(|arm| arm.tag.is_none_or(|wanted| wanted == tag)) else {
            return error(subject.span, format!("no arm matches `{tag}`"));
        };
        self.bind(arm.payload, Value::payload(&payload));
        Ok(&arm.body)
    }
}
