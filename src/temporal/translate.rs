//! From a temporal definition to the negated [`Formula`], whose atoms become definitions of the model.

use ustr::Ustr;

use super::{Formula, Origin};
use crate::budget::{Budget, Undecided, deeper};
use crate::eval::{Evaluator, Halt};
use crate::model::{At, Binder, DefId, Expr, Kind, Level, Model, Op, Value};

/// How many operators a formula may have once its names and quantifiers are expanded.
const MAX_SIZE: usize = 1 << 20;

type Result<T> = std::result::Result<T, Undecided>;

struct Translator<'a> {
    model: &'a mut Model,
    budget: &'a Budget,
    size: usize,
}

/// The definition being read. In a temporal formula, a local stands for its expression in whichever state is meant.
struct Scope {
    locals: Vec<Ustr>,
    meanings: Vec<Option<Expr>>,
}

/// A run violates the claim `def` if it satisfies this formula. A run-time error in an atom counts against the claim.
pub fn negation(model: &mut Model, def: DefId, budget: &Budget) -> Result<Formula> {
    Translator { model, budget, size: 0 }.definition(def, false, true)
}

impl Translator<'_> {
    fn refuse<T>(&self, e: &Expr, what: &str) -> Result<T> {
        Err(Undecided::Unknown(format!("cannot check {what} at {}", self.model.program.sources.place(e.span))))
    }

    fn open(&self, def: DefId) -> (Expr, Scope) {
        let def = &self.model.program.defs[def];
        (def.body.clone(), Scope { locals: def.locals.clone(), meanings: vec![None; def.locals.len()] })
    }

    fn count(&mut self, e: &Expr) -> Result<()> {
        self.size += 1;
        if self.size > MAX_SIZE { self.refuse(e, "a formula this large") } else { Ok(()) }
    }

    fn definition(&mut self, def: DefId, holds: bool, first: bool) -> Result<Formula> {
        let (body, mut scope) = self.open(def);
        self.formula(&body, &mut scope, holds, first)
    }

    /// That `e` `holds`, or that it does not. `first` says that only the first state of a run is meant.
    fn formula(&mut self, e: &Expr, scope: &mut Scope, holds: bool, first: bool) -> Result<Formula> {
        self.count(e)?;
        deeper(|| match &e.kind {
            Kind::Call(def, _) if *def == self.model.init && first => Ok(Formula::join(holds, [])),
            _ if e.level == Level::Action => {
                let action = self.rewrite(e, scope)?;
                let taken = self.taken(action, scope);
                self.atom(taken, scope, holds)
            }
            _ if e.level <= Level::State => self.leaf(e, scope, holds),
            Kind::Call(def, args) if args.is_empty() => self.definition(*def, holds, first),
            Kind::Let { slot, value, body, .. } => {
                scope.meanings[*slot] = Some(self.rewrite(value, scope)?);
                self.formula(body, scope, holds, first)
            }
            Kind::Bind { binder: binder @ (Binder::Forall | Binder::Exists), args, item, body, .. } => {
                let set = self.rewrite(&args[0], scope)?;
                let Some(Value::Set(items)) = self.constant(&set, scope)? else { return self.leaf(e, scope, holds) };
                let mut each = Vec::new();
                for value in items.iter() {
                    scope.meanings[*item] = Some(At(e.span).constant(value.clone()));
                    each.push(self.formula(body, scope, holds, first)?);
                }
                Ok(Formula::join(holds == (*binder == Binder::Forall), each))
            }
            Kind::Op(op, args) => self.operator(e, *op, args, scope, holds, first),
            _ => self.leaf(e, scope, holds),
        })
    }

    fn operator(
        &mut self,
        e: &Expr,
        op: Op,
        args: &[Expr],
        scope: &mut Scope,
        holds: bool,
        first: bool,
    ) -> Result<Formula> {
        let first = first && !matches!(op, Op::Always | Op::Eventually | Op::LeadsTo | Op::Next);
        let mut part = |index: usize, holds| self.formula(&args[index], scope, holds, first);
        let throughout = |all: bool, inner: Formula| if all { inner.always() } else { inner.eventually() };
        Ok(match op {
            Op::Not => part(0, !holds)?,
            Op::And | Op::All | Op::Or | Op::Any => {
                let parts = (0..args.len()).map(|index| part(index, holds)).collect::<Result<Vec<_>>>()?;
                Formula::join(holds == matches!(op, Op::And | Op::All), parts)
            }
            Op::Implies if holds => Formula::join(false, [part(0, false)?, part(1, true)?]),
            Op::Implies => Formula::join(true, [part(0, true)?.assumed(), part(1, false)?]),
            Op::Iff | Op::Ite => {
                let otherwise = if op == Op::Iff { part(1, !holds)? } else { part(2, holds)? };
                let ways = [[part(0, true)?, part(1, holds)?], [part(0, false)?, otherwise]];
                Formula::join(false, ways.map(|way| Formula::join(true, way)))
            }
            Op::Always | Op::Eventually => throughout(holds == (op == Op::Always), part(0, holds)?),
            Op::LeadsTo => {
                throughout(holds, Formula::join(!holds, [part(0, !holds)?, throughout(!holds, part(1, holds)?)]))
            }
            Op::Next if args[0].level == Level::Temporal => Formula::Next(Box::new(part(0, holds)?)),
            Op::MustChange => self.moves(args, scope, holds)?,
            Op::OrKeep => Formula::join(!holds, [self.moves(args, scope, holds)?, self.changes(args, scope, !holds)?]),
            Op::WeakFair | Op::StrongFair if args[0].level == Level::Temporal => {
                return self.refuse(e, "the fairness of something that is no action");
            }
            Op::WeakFair | Op::StrongFair => {
                let (at, action) = (At(e.span), self.rewrite(&args[0], scope)?);
                let changes = self.change(&args[1], scope)?;
                let enabled = match args.get(2) {
                    Some(given) => self.rewrite(given, scope)?,
                    None => at.op(Op::Enabled, [at.op(Op::Observe, [action, changes])]),
                };
                let (idle, moves) = (self.atom(enabled, scope, !holds)?, self.moves(args, scope, holds)?);
                let origin = if self.is_step(&args[0]) { Origin::Step } else { Origin::Assumed };
                match (op, holds) {
                    (Op::WeakFair, true) => Formula::fair(Formula::FALSE, Formula::join(false, [idle, moves]), origin),
                    (_, true) => Formula::fair(idle, moves, origin),
                    (Op::WeakFair, false) => Formula::join(true, [idle, moves]).always().eventually(),
                    (_, false) => Formula::join(true, [idle.eventually().always(), moves.always().eventually()]),
                }
            }
            _ => self.leaf(e, scope, holds)?,
        })
    }

    fn is_step(&self, e: &Expr) -> bool {
        let Kind::Call(def, args) = &e.kind else { return false };
        *def == self.model.step || args.is_empty() && self.is_step(&self.model.program.defs[*def].body)
    }

    /// Of the operands `A` and `v`: that a step is one of `A` and changes `v`.
    fn moves(&mut self, args: &[Expr], scope: &mut Scope, holds: bool) -> Result<Formula> {
        let changes = self.changes(args, scope, holds)?;
        // A step that changes anything does not stutter, so it is one of the model's.
        if self.is_step(&args[0]) {
            return Ok(changes);
        }
        Ok(Formula::join(holds, [self.formula(&args[0], scope, holds, false)?, changes]))
    }

    fn changes(&mut self, args: &[Expr], scope: &mut Scope, holds: bool) -> Result<Formula> {
        let changes = self.change(&args[1], scope)?;
        self.atom(changes, scope, holds)
    }

    fn change(&mut self, e: &Expr, scope: &mut Scope) -> Result<Expr> {
        if e.level > Level::State {
            return self.refuse(e, "a change of something that is no value");
        }
        let (at, value) = (At(e.span), self.rewrite(e, scope)?);
        Ok(at.op(Op::Neq, [at.op(Op::Primed, [value.clone()]), value]))
    }

    /// That the step is one that `action` can make. As in TLA+, a variable that it never assigns may change.
    fn taken(&self, action: Expr, scope: &mut Scope) -> Expr {
        let (at, program) = (At(action.span), &self.model.program);
        let vars =
            if self.model.control.is_some() { (0..program.vars.len()).collect() } else { program.assigned(&action) };
        let after = at.op(Op::Primed, [at.op(Op::Tuple, vars.into_iter().map(|var| at.var(var)))]);
        let slot = scope.locals.len();
        scope.locals.push("after".into());
        let same = at.op(Op::Eq, [after.clone(), at.local(slot)]);
        at.given(slot, after, at.op(Op::Enabled, [at.op(Op::Observe, [action, same])]))
    }

    fn leaf(&mut self, e: &Expr, scope: &mut Scope, holds: bool) -> Result<Formula> {
        let e = self.rewrite(e, scope)?;
        self.atom(e, scope, holds)
    }

    fn atom(&mut self, e: Expr, scope: &Scope, holds: bool) -> Result<Formula> {
        let at = At(e.span);
        let body = at.not(at.op(Op::Holds, [if holds { at.not(e) } else { e }]));
        Ok(match self.constant(&body, scope)? {
            Some(value) => Formula::join(value == Value::Bool(true), []),
            None => Formula::Atom(self.model.program.define_with("atom", scope.locals.clone(), body)),
        })
    }

    /// The value of an expression, unless it depends on the state or has none.
    fn constant(&mut self, e: &Expr, scope: &Scope) -> Result<Option<Value>> {
        if e.level > Level::Constant {
            return Ok(None);
        }
        let def = self.model.program.define_with("constant", scope.locals.clone(), e.clone());
        let value = Evaluator::new(&self.model.program, self.budget).evaluate(def);
        self.model.program.defs.pop();
        match value.map_err(|halt| *halt) {
            Err(Halt::Stopped(stop)) => Err(stop.into()),
            value => Ok(value.ok()),
        }
    }

    /// An expression on one step, with the locals of the formula around it filled in.
    fn rewrite(&mut self, e: &Expr, scope: &mut Scope) -> Result<Expr> {
        self.count(e)?;
        let kind = deeper(|| match &e.kind {
            Kind::Local(slot) | Kind::Lazy(slot, _) if let Some(meaning) = scope.meanings[*slot].clone() => {
                meaning.walk(&mut |_| self.size += 1);
                Ok(meaning.kind)
            }
            Kind::Let { slot, value, lazy, body } if *lazy || e.level == Level::Temporal => {
                scope.meanings[*slot] = Some(self.rewrite(value, scope)?);
                self.rewrite(body, scope).map(|e| e.kind)
            }
            Kind::Call(def, args) if e.level == Level::Temporal && args.is_empty() => {
                let (body, mut scope) = self.open(*def);
                let body = self.rewrite(&body, &mut scope)?;
                Ok(Kind::Call(self.model.program.define_with("atom", scope.locals, body), [].into()))
            }
            Kind::Op(Op::Next, args) if args[0].level <= Level::State => {
                Ok(Kind::Op(Op::Primed, [self.rewrite(&args[0], scope)?].into()))
            }
            kind => kind.map(&mut |child| self.rewrite(child, scope)),
        })?;
        match Expr::new(kind, e.span, &self.model.program.defs) {
            e if e.level == Level::Temporal => {
                self.refuse(&e, "a temporal operator inside a value, or under a quantifier over a set that changes")
            }
            e => Ok(e),
        }
    }
}
