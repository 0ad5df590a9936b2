//! What the environment chooses: the arguments of events, and initial values.

use dashu_int::IBig;

use super::Result;
use super::expr::default;
use super::lower::{Lowering, between, construct};
use super::machine::Machine;
use super::types::Ty;
use crate::error::Diagnostic;
use crate::model::{At, Binder, Expr, Kind, Op, Slot};

/// A range with more values than this is worth not trying one by one.
const FEW: u8 = 16;

/// A local, and the range of its values; `None` for a Boolean.
pub struct Choice(pub Slot, pub Option<(IBig, IBig)>);

impl Choice {
    fn set(&self, at: At) -> Expr {
        self.1.clone().map_or(at.booleans(), |(low, high)| at.op(Op::To, [at.int(low), at.int(high)]))
    }

    pub fn pick(&self, body: Expr) -> Expr {
        At(body.span).pick(self.0, self.set(At(body.span)), body)
    }

    /// That some value makes `body` true. A value that is only ever compared matters only by where it lies among what
    /// it is compared with, so it is enough to try those, their neighbours and the ends of the range.
    pub fn exists(&self, body: Expr) -> Expr {
        let (at, is_own) = (At(body.span), |e: &Expr| matches!(e.kind, Kind::Local(slot) if slot == self.0));
        let is_outer = |e: &Expr| {
            let mut outer = !e.partial;
            e.walk(&mut |e| outer &= !matches!(e.kind, Kind::Local(slot) if slot >= self.0));
            outer
        };
        let (mut uses, mut landmarks) = (0, Vec::new());
        body.walk(&mut |e| match &e.kind {
            Kind::Op(Op::Eq | Op::Neq | Op::Lt | Op::Le | Op::Gt | Op::Ge, sides) if sides.iter().any(is_own) => {
                landmarks.extend(sides.iter().find(|side| is_outer(side)))
            }
            _ => uses += usize::from(is_own(e)),
        });
        match &self.1 {
            _ if uses == 0 => body,
            Some((low, high)) if uses == landmarks.len() && high - low > FEW.into() => {
                let near = landmarks.iter().flat_map(|&e| [-1, 0, 1].map(|by| at.op(Op::Add, [e.clone(), at.int(by)])));
                let values = at.op(Op::Set, near.chain([at.int(low.clone()), at.int(high.clone())]));
                let within = between(at, &at.local(self.0), (low.clone(), high.clone()));
                at.bind(Binder::Exists, self.0, values, at.op(Op::And, [within, body.clone()]))
            }
            _ => at.bind(Binder::Exists, self.0, self.set(at), body.clone()),
        }
    }
}

impl<'l> Lowering<'_, 'l> {
    /// Any value of a type, in terms of further `choices`.
    pub fn any_value(&mut self, at: At, name: &str, ty: &Ty<'l>, choices: &mut Vec<Choice>) -> Result<Expr> {
        match ty {
            Ty::Machine(..) => Err(Diagnostic::new("unsupported", at.0, "an event cannot take a state machine")),
            Ty::Array(item, length) => {
                let items = (0..*length).map(|index| self.any_value(at, &format!("{name}[{index}]"), item, choices));
                Ok(at.op(Op::List, items.collect::<Result<Vec<_>>>()?))
            }
            _ => {
                let slot = self.slot(name, at.0)?;
                choices.push(Choice(slot, self.domain(ty, at.0)?));
                Ok(at.local(slot))
            }
        }
    }

    /// A machine in its initial state. `path` is empty but for a child.
    pub fn start(&mut self, machine: &Machine<'l>, path: &str, choices: &mut Vec<Choice>) -> Result<Expr> {
        let (state, mut fields) = (&machine.states[machine.initial], Vec::new());
        for field in &state.fields {
            // A child's field that nothing reads would only multiply the states of its parent.
            let matters = path.is_empty() || self.read.contains(field.name);
            fields.push(match default(field)? {
                Some(value) => value,
                None => self.unset(At(field.span), &format!("{path}{}", field.name), &field.ty, matters, choices)?,
            });
        }
        Ok(construct(At(state.span), state, fields))
    }

    fn unset(&mut self, at: At, name: &str, ty: &Ty<'l>, matters: bool, choices: &mut Vec<Choice>) -> Result<Expr> {
        match ty {
            Ty::Machine(child, _) => self.start(child, &format!("{name}."), choices),
            Ty::Array(item, length) => {
                let items =
                    (0..*length).map(|index| self.unset(at, &format!("{name}[{index}]"), item, matters, choices));
                Ok(at.op(Op::List, items.collect::<Result<Vec<_>>>()?))
            }
            _ if matters => self.any_value(at, name, ty, choices),
            Ty::Bool => Ok(at.bool(false)),
            Ty::Int { .. } => Ok(at.int(0)),
        }
    }
}
