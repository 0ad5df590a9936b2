//! Shorthand for making expressions that no source spells out.

use super::{Arm, Binder, DefId, Expr, Kind, Op, Program, Slot, Value, VarId};
use crate::source::Span;

/// Makes expressions that all stand at one place.
#[derive(Clone, Copy)]
pub struct At(pub Span);

impl At {
    /// Anything but a call.
    pub fn node(self, kind: Kind) -> Expr {
        Expr::new(kind, self.0, &[])
    }

    pub fn op(self, op: Op, args: impl IntoIterator<Item = Expr>) -> Expr {
        self.node(Kind::Op(op, args.into_iter().collect()))
    }

    pub fn constant(self, value: Value) -> Expr {
        self.node(Kind::Const(value))
    }

    pub fn bool(self, value: bool) -> Expr {
        self.constant(Value::Bool(value))
    }

    pub fn int(self, value: impl Into<dashu_int::IBig>) -> Expr {
        self.constant(value.into().into())
    }

    pub fn not(self, e: Expr) -> Expr {
        self.op(Op::Not, [e])
    }

    pub fn var(self, var: VarId) -> Expr {
        self.node(Kind::Var(var))
    }

    pub fn local(self, slot: Slot) -> Expr {
        self.node(Kind::Local(slot))
    }

    pub fn call(self, program: &Program, def: DefId) -> Expr {
        Expr::new(Kind::Call(def, [].into()), self.0, &program.defs)
    }

    pub fn assign(self, var: VarId, value: Expr) -> Expr {
        self.node(Kind::Assign(var, Box::new(value)))
    }

    pub fn pick(self, slot: Slot, set: Expr, body: Expr) -> Expr {
        self.node(Kind::Pick { slot, set: Box::new(set), body: Box::new(body) })
    }

    pub fn booleans(self) -> Expr {
        self.constant(Value::set(vec![Value::Bool(false), Value::Bool(true)]))
    }

    /// A binder that has no accumulator.
    pub fn bind(self, binder: Binder, item: Slot, set: Expr, body: Expr) -> Expr {
        self.node(Kind::Bind { binder, args: [set].into(), item, acc: item, body: Box::new(body) })
    }

    /// For each of some tags, what is meant for it; `otherwise` for the rest.
    pub fn by_tag<'a>(
        self,
        subject: Expr,
        payload: Slot,
        cases: impl IntoIterator<Item = (&'a str, Expr)>,
        otherwise: Expr,
    ) -> Expr {
        let arms = cases.into_iter().map(|(tag, body)| Arm { tag: Some(tag.into()), payload, body });
        self.node(Kind::Match(Box::new(subject), arms.chain([Arm { tag: None, payload, body: otherwise }]).collect()))
    }

    /// That no way through an action meets an error, whether or not one can be taken.
    pub fn never_fails(self, action: Expr) -> Expr {
        self.op(Op::Holds, [self.op(Op::Or, [self.op(Op::Enabled, [action]), self.bool(true)])])
    }

    /// Evaluates `value` first.
    pub fn given(self, slot: Slot, value: Expr, body: Expr) -> Expr {
        self.node(Kind::Let { slot, value: value.into(), lazy: false, body: Box::new(body) })
    }
}
