//! The partial evaluator: runs the model's expressions on symbolic values, folding all that is constant.
//!
//! It keeps what an expression evaluates to, and under what condition evaluating it is an error.

use rustc_hash::FxHashMap;

use super::graph::Bit;
use super::rule::Rule;
use super::symbol::{Case, Result, Shape, Sym, Symbols};
use crate::model::{Arm, DefId, Expr, Kind, Level, Slot, Value};

/// A value, and the condition under which computing it is an error.
pub type Outcome = (Sym, Bit);

/// One of several cases, of which the state picks one.
pub(super) struct Branch<'p> {
    pub when: Bit,
    /// A local that has to be bound before `body` is flattened.
    pub payload: Option<(Slot, Sym)>,
    pub body: &'p Expr,
}

pub struct Flattener<'s, 'p> {
    pub symbols: &'s mut Symbols<'p>,
    /// The current state; empty before the initial one.
    pub(super) state: &'s [Sym],
    /// What [`crate::model::Op::Primed`] reads.
    pub next: Vec<Sym>,
    /// The locals of the definition being flattened.
    pub(super) frame: Vec<Option<Outcome>>,
    /// When the expression being flattened has met an error so far.
    error: Bit,
    calls: FxHashMap<(DefId, Vec<Sym>), Outcome>,
}

impl<'s, 'p> Flattener<'s, 'p> {
    pub fn new(symbols: &'s mut Symbols<'p>, state: &'s [Sym]) -> Flattener<'s, 'p> {
        Flattener {
            symbols,
            state,
            next: Vec::new(),
            frame: Vec::new(),
            error: Bit::FALSE,
            calls: FxHashMap::default(),
        }
    }

    /// The value of a definition without parameters.
    pub fn definition(&mut self, def: DefId) -> Result<Outcome> {
        self.apart(|this| this.call(def, Vec::new()).and_then(|value| this.symbols.settle(value)))
    }

    /// When an invariant is false or an error.
    pub fn violation(&mut self, invariant: DefId) -> Result<Bit> {
        let (value, error) = self.definition(invariant)?;
        let holds = self.symbols.bit(value);
        Ok(self.symbols.graph.or(!holds, error))
    }

    pub(super) fn fail(&mut self, when: Bit) {
        self.error = self.symbols.graph.or(self.error, when);
    }

    /// Runs `work`, and gives the errors that it meets instead of counting them.
    pub(super) fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Bit)> {
        let outer = std::mem::replace(&mut self.error, Bit::FALSE);
        let result = work(self);
        let error = std::mem::replace(&mut self.error, outer);
        Ok((result?, error))
    }

    /// Evaluates `e` only `when` a condition holds.
    pub(super) fn guarded(&mut self, when: Bit, e: &'p Expr) -> Result<Sym> {
        if when == Bit::FALSE {
            return Ok(Sym::UNDEFINED);
        }
        let (value, error) = self.apart(|this| this.eval(e))?;
        let error = self.symbols.graph.and(when, error);
        self.fail(error);
        Ok(value)
    }

    pub(super) fn bind(&mut self, slot: Slot, value: Sym) {
        self.frame[slot] = Some((value, Bit::FALSE));
    }

    pub(super) fn in_frame<T>(
        &mut self,
        def: DefId,
        args: &[Sym],
        body: impl FnOnce(&mut Self, &'p Expr) -> Result<T>,
    ) -> Result<T> {
        let def = &self.symbols.program.defs[def];
        let mut frame: Vec<_> = args.iter().map(|&arg| Some((arg, Bit::FALSE))).collect();
        frame.resize(def.locals.len(), None);
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = body(self, &def.body);
        self.frame = caller;
        result
    }

    fn call(&mut self, def: DefId, args: Vec<Sym>) -> Result<Sym> {
        let key = (def, args);
        let (value, error) = match self.calls.get(&key) {
            Some(&known) => known,
            None if self.symbols.program.defs[def].body.primed => return self.in_frame(def, &key.1, Self::eval),
            None => {
                let outcome = self.apart(|this| this.in_frame(def, &key.1, Self::eval))?;
                *self.calls.entry(key).or_insert(outcome)
            }
        };
        self.fail(error);
        Ok(value)
    }

    pub(super) fn primed(&mut self, e: &'p Expr) -> Result<Sym> {
        let mut later = Flattener { frame: self.frame.clone(), ..Flattener::new(self.symbols, &self.next) };
        let (value, error) = later.apart(|later| later.value(e))?;
        self.fail(error);
        Ok(value)
    }

    /// A value in the form in which it may be stored.
    pub(super) fn value(&mut self, e: &'p Expr) -> Result<Sym> {
        self.eval(e).and_then(|sym| self.symbols.settle(sym))
    }

    pub(super) fn truth(&mut self, e: &'p Expr) -> Result<Bit> {
        self.eval(e).map(|sym| self.symbols.bit(sym))
    }

    pub(super) fn eval(&mut self, e: &'p Expr) -> Result<Sym> {
        let outer = std::mem::replace(&mut self.symbols.at, e.span);
        self.symbols.tick()?;
        let value = crate::budget::deeper(|| self.eval_kind(e))?;
        self.symbols.at = outer;
        Ok(value)
    }

    fn eval_kind(&mut self, e: &'p Expr) -> Result<Sym> {
        Ok(match &e.kind {
            Kind::Assign(..) | Kind::Pick { .. } => {
                return self.symbols.unsupported("an action where a value is needed");
            }
            _ if e.level == Level::Temporal => return self.symbols.unsupported("a temporal operator"),
            Kind::Const(value) => self.symbols.constant(value)?,
            Kind::Var(var) => self.state.get(*var).copied().unwrap_or_else(|| {
                self.fail(Bit::TRUE);
                Sym::UNDEFINED
            }),
            Kind::Local(slot) => self.frame[*slot].map_or(Sym::UNDEFINED, |local| local.0),
            Kind::Lazy(slot, value) => {
                let (value, error) = self.frame[*slot].map_or_else(|| self.apart(|this| this.eval(value)), Ok)?;
                self.frame[*slot] = Some((value, error));
                self.fail(error);
                value
            }
            Kind::Call(def, args) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect::<Result<_>>()?;
                self.call(*def, args)?
            }
            Kind::Op(op, args) => self.apply(*op, args)?,
            Kind::Bind { binder, args, item, acc, body } => self.iterate(*binder, args, *item, *acc, body)?,
            Kind::Record(fields) => {
                let items = fields.iter().map(|field| self.value(&field.1)).collect::<Result<_>>()?;
                self.symbols.product(Some(fields.iter().map(|field| field.0).collect()), items)
            }
            Kind::Field(record, name) | Kind::With(record, name, _) => {
                let record = self.eval(record)?;
                let new = if let Kind::With(_, _, value) = &e.kind { Some(self.value(value)?) } else { None };
                let Shape::Product(Some(names), items) = self.symbols.shape(record) else { return Ok(Sym::UNDEFINED) };
                let Some(at) = names.iter().position(|field| field == name) else { return Ok(Sym::UNDEFINED) };
                let Some(new) = new else { return Ok(items[at]) };
                let mut items = items.to_vec();
                items[at] = new;
                self.symbols.product(Some(names), items)
            }
            Kind::Item(tuple, index) => match self.eval(tuple).map(|tuple| self.symbols.shape(tuple))? {
                Shape::Product(_, items) => items.get(*index).copied().unwrap_or(Sym::UNDEFINED),
                _ => Sym::UNDEFINED,
            },
            Kind::Variant(tag, payload) => {
                let payload = self.value(payload)?;
                self.symbols.sum(false, vec![Case { when: Bit::TRUE, tag: *tag, payload }])
            }
            Kind::Match(subject, arms) => {
                let mut options = Vec::new();
                for Branch { when, payload, body } in self.arms(subject, arms)? {
                    payload.inspect(|&(slot, value)| self.bind(slot, value));
                    options.push((when, self.guarded(when, body)?));
                }
                self.symbols.one_of(options)?
            }
            Kind::Let { slot, value, lazy, body } => {
                self.declare(*slot, value, *lazy)?;
                self.eval(body)?
            }
            Kind::Values(ty, size) => {
                let size = self.eval(size)?;
                let Some(&Value::Int(size)) = self.symbols.known(size) else {
                    return self.symbols.unsupported("a size that varies");
                };
                self.symbols.intern(Shape::Rule(Rule::Values(ty.clone(), size.max(0) as usize)))
            }
        })
    }

    pub(super) fn declare(&mut self, slot: Slot, value: &'p Expr, lazy: bool) -> Result<()> {
        self.frame[slot] = if lazy { None } else { Some((self.eval(value)?, Bit::FALSE)) };
        Ok(())
    }

    /// The arms that can be taken.
    pub(super) fn arms(&mut self, subject: &'p Expr, arms: &'p [Arm]) -> Result<Vec<Branch<'p>>> {
        let Shape::Sum { cases, .. } = self.eval(subject).map(|subject| self.symbols.shape(subject))? else {
            return Ok(Vec::new());
        };
        let (mut left, mut taken) = (cases.to_vec(), Vec::new());
        for arm in arms {
            let matched: Vec<_> = left.extract_if(.., |case| arm.tag.is_none_or(|tag| tag == case.tag)).collect();
            if let Some(first) = matched.first() {
                let when = if matched.len() == cases.len() {
                    Bit::TRUE
                } else {
                    self.symbols.graph.any(matched.iter().map(|case| case.when))
                };
                taken.push(Branch { when, payload: Some((arm.payload, first.payload)), body: &arm.body });
            }
        }
        left.iter().for_each(|case| self.fail(case.when));
        Ok(taken)
    }
}
