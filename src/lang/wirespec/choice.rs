//! What the environment chooses: the arguments of events, and initial values.

use dashu_int::IBig;
use indexmap::IndexMap;
use itertools::Itertools;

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

    /// Its range, if that is too wide to go through.
    fn wide(&self) -> Option<&(IBig, IBig)> {
        self.1.as_ref().filter(|(low, high)| high - low > FEW.into())
    }
}

pub fn mentions(e: &Expr, wanted: impl Fn(Slot) -> bool) -> bool {
    let mut found = false;
    e.walk(&mut |e| found |= matches!(e.kind, Kind::Local(slot) if wanted(slot)));
    found
}

/// The other side of each comparison that a local is a side of, unless it is also used otherwise.
fn compared_with(slot: Slot, body: &Expr) -> Option<Vec<&Expr>> {
    let (is_own, mut uses, mut others) = (|e: &Expr| matches!(e.kind, Kind::Local(own) if own == slot), 0, Vec::new());
    body.walk(&mut |e| match &e.kind {
        Kind::Op(Op::Eq | Op::Neq | Op::Lt | Op::Le | Op::Gt | Op::Ge, sides) => {
            others.extend([0, 1].into_iter().filter(|&side| is_own(&sides[side])).map(|side| &sides[1 - side]))
        }
        _ => uses += usize::from(is_own(e)),
    });
    (uses == others.len()).then_some(others)
}

/// That some values make `body` true. Values that are only ever compared matter only by their order among themselves
/// and among what they are compared with. For `k` of them, it is therefore enough to try each such landmark, the least
/// value of each range, and the `k` numbers above each of those.
pub fn exists(choices: &[Choice], body: Expr) -> Expr {
    let (at, innermost) = (At(body.span), choices.last().map_or(0, |choice| choice.0));
    let used = choices.iter().filter(|choice| mentions(&body, |slot| slot == choice.0)).collect_vec();
    let wide = used.iter().filter_map(|choice| Some((choice.0, (choice.wide()?, compared_with(choice.0, &body)?))));
    let mut ordered: IndexMap<_, _> = wide.collect();
    let landmarks = loop {
        let is_peer = |e: &Expr| matches!(e.kind, Kind::Local(slot) if ordered.contains_key(&slot));
        let is_outer = |e: &Expr| !e.partial && !mentions(e, |slot| slot > innermost || ordered.contains_key(&slot));
        match ordered.iter().find(|(_, (_, others))| !others.iter().all(|e| is_peer(e) || is_outer(e))) {
            Some((&slot, _)) => drop(ordered.shift_remove(&slot)),
            None => {
                let others = ordered.values().flat_map(|own| &own.1).filter(|e| !is_peer(e)).map(|&e| e.clone());
                break others.chain(ordered.values().map(|own| at.int(own.0.0.clone()))).collect_vec();
            }
        }
    };
    let near = landmarks.iter().cartesian_product(0..=ordered.len());
    let values = at.op(Op::Set, near.map(|(e, by)| at.op(Op::Add, [e.clone(), at.int(by)])));
    let inner = ordered.iter().rfold(body.clone(), |body, (&slot, (range, _))| {
        let within = between(at, &at.local(slot), (*range).clone());
        at.bind(Binder::Exists, slot, values.clone(), at.op(Op::And, [within, body]))
    });
    let others = used.iter().filter(|choice| !ordered.contains_key(&choice.0));
    others.rfold(inner, |body, choice| at.bind(Binder::Exists, choice.0, choice.set(at), body))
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
