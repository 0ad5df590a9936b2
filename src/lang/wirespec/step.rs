//! Transitions, as actions and as conditions.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use wirespec_syntax::ast::{AstAssignment, AstDelegateClause, AstExpr, BinOp};

use super::Result;
use super::choice::{Choice, exists, mentions};
use super::expr::{Scope, default, find_field, member, mismatch};
use super::lower::{Lowering, STATE, Typed, between, construct, field};
use super::machine::{Field, Machine, State, Transition, invalid};
use super::types::{Ty, domain};
use crate::error::Diagnostic;
use crate::model::{At, Expr, Kind, Op, Slot, Value};
use crate::spec::ValueBound;

/// What is wanted of a transition.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// The action. The function puts the machine's new value into that of the outermost one.
    Take(&'a dyn Fn(Expr) -> Expr),
    Enabled,
    /// Whether it can change anything.
    Changes,
}

impl Aim<'_> {
    fn all(self, at: At, parts: impl IntoIterator<Item = Expr>) -> Expr {
        at.op(if let Aim::Take(_) = self { Op::All } else { Op::And }, parts)
    }

    /// For a condition that the user did not write, and that is therefore no part of a guard.
    fn provided(self, at: At, condition: Expr, body: Expr) -> Expr {
        match self {
            Aim::Take(_) => at.op(Op::Ite, [condition, body, at.bool(false)]),
            _ => at.op(Op::And, [condition, body]),
        }
    }
}

/// The `child` of `src.child` or `src.child[index]`.
fn delegated(clause: &AstDelegateClause) -> (&AstExpr, Option<&AstExpr>) {
    if let AstExpr::Subscript { base, index, .. } = &clause.target {
        (base, Some(index))
    } else {
        (&clause.target, None)
    }
}

/// What an index adds to a local, if that is all that it does.
fn offset(index: &Expr) -> Option<IBig> {
    let number = |e: &Expr| if let Kind::Const(Value::Int(n)) = e.kind { Some(IBig::from(n)) } else { None };
    match &index.kind {
        Kind::Local(_) => Some(IBig::ZERO),
        Kind::Op(Op::Add, sides) => number(&sides[0])
            .map_or_else(|| Some(offset(&sides[0])? + number(&sides[1])?), |n| Some(n + offset(&sides[1])?)),
        Kind::Op(Op::Sub, sides) => Some(offset(&sides[0])? - number(&sides[1])?),
        _ => None,
    }
}

impl<'l> Lowering<'_, 'l> {
    /// A transition of the machine whose value is `subject`. `path` is empty but for a child.
    pub fn transition(
        &mut self,
        machine: &Machine<'l>,
        own: &Transition<'l>,
        subject: Expr,
        path: &str,
        aim: Aim,
    ) -> Result<Expr> {
        let (at, state) = (At(own.span), &machine.states[own.from]);
        let payload = self.slot("src", at.0)?;
        let (choices, values) = self.arguments(machine, &[own], path)?;
        let scope = self.scope(machine, own, payload, &values);
        let guard = self.guard(own, &scope)?;
        let effect = match (&own.syntax.delegate, aim) {
            (Some(clause), _) => self.delegate(clause, &scope, path, aim)?,
            (None, _) => {
                let fields = self.fields(&machine.states[own.to], &own.syntax.actions, &scope, at)?;
                match aim {
                    Aim::Take(store) => at.assign(STATE, store(construct(at, &machine.states[own.to], fields))),
                    Aim::Changes if own.from == own.to => {
                        let old = state.fields.iter().map(|own| field(at, payload, own.name));
                        at.op(Op::Or, fields.into_iter().zip(old).map(|(new, old)| at.op(Op::Neq, [new, old])))
                    }
                    _ => at.bool(true),
                }
            }
        };
        let body = aim.all(at, guard.into_iter().chain([effect]));
        let body = match aim {
            Aim::Take(_) => choices.iter().rfold(body, |body, choice| choice.pick(body)),
            _ => exists(&choices, body),
        };
        Ok(Expr { span: at.0, ..at.by_tag(subject, payload, [(state.name, body)], at.bool(false)) })
    }

    /// The arguments of the event that these transitions share. One that a `delegate` uses covers all that it can pick
    /// out, whatever the bound.
    pub fn arguments(
        &mut self,
        machine: &Machine<'l>,
        group: &[&Transition<'l>],
        path: &str,
    ) -> Result<(Vec<Choice>, Vec<Typed<'l>>)> {
        let (mut choices, mut values) = (Vec::new(), Vec::new());
        for param in &machine.events[group[0].event].params {
            let value = self.any_value(At(param.span), &format!("{path}{}", param.name), &param.ty, &mut choices)?;
            values.push(self.stored(value, &param.ty));
        }
        for own in if self.bound == ValueBound::Full { &[] } else { group } {
            self.widen(machine, own, &mut choices, &mut values)?;
        }
        Ok((choices, values))
    }

    /// Lets the arguments reach each event and each index that a `delegate` can pick out.
    fn widen(
        &mut self,
        machine: &Machine<'l>,
        own: &Transition<'l>,
        choices: &mut [Choice],
        values: &mut [Typed<'l>],
    ) -> Result<()> {
        let Some(clause) = &own.syntax.delegate else { return Ok(()) };
        let (payload, (whole, index)) = (self.slot("src", own.span)?, delegated(clause));
        let scope = self.scope(machine, own, payload, values);
        let Ty::Machine(child, _) = self.expr(&clause.target, &scope)?.1 else { return Ok(()) };
        let selector = scope.params.iter().rfind(|param| param.0 == clause.event_name);
        let mut picks = Vec::from_iter(selector.map(|param| (param.1.0.clone(), child.events.len())));
        if let Some(index) = index {
            picks.push((self.expr(index, &scope)?.0, self.expr(whole, &scope)?.array()?.2));
        }
        for (param, value) in machine.events[own.event].params.iter().zip(values) {
            let (Kind::Local(slot), &Ty::Int { signed, bits }) = (&value.0.kind, &param.ty) else { continue };
            let Some(Choice(_, Some((low, high)))) = choices.iter_mut().find(|choice| choice.0 == *slot) else {
                continue;
            };
            for (pick, count) in picks.iter().filter(|pick| mentions(&pick.0, |own| own == *slot)) {
                let (least, most) = match offset(pick) {
                    Some(by) => (if signed { -&by } else { IBig::ZERO }, IBig::from(*count) - 1 - by),
                    None => domain(signed, bits.or(Some(u64::BITS as usize)), ValueBound::Full, param.span)?,
                };
                (*low, *high) = (least.min(low.clone()), most.max(high.clone()));
            }
            if let Ty::Int { bits: Some(bits), .. } = &mut value.1 {
                *bits = [&*low, &*high].map(|end| end.unsigned_abs().bit_len()).into_iter().fold(*bits, usize::max);
            }
        }
        Ok(())
    }

    /// A parameter has the name of the event's first mention, and that of the transition's own.
    pub fn scope<'a>(
        &self,
        machine: &'a Machine<'l>,
        own: &Transition<'l>,
        payload: Slot,
        values: &[Typed<'l>],
    ) -> Scope<'a, 'l> {
        let first = machine.events[own.event].params.iter().map(|param| param.name).zip(values.iter().cloned());
        let params = first.chain(own.on.params.iter().map(|param| &*param.name).zip(values.iter().cloned())).collect();
        Scope { file: machine.file, source: (&machine.states[own.from], payload), params }
    }

    pub fn guard(&mut self, own: &Transition<'l>, scope: &Scope<'_, 'l>) -> Result<Option<Expr>> {
        own.syntax.guard.as_ref().map(|guard| self.expr(guard, scope)?.of(&Ty::Bool)).transpose()
    }

    /// The fields of the state that a transition leads to.
    fn fields(
        &mut self,
        target: &State<'l>,
        actions: &'l [AstAssignment],
        scope: &Scope<'_, 'l>,
        at: At,
    ) -> Result<Vec<Expr>> {
        let mut values: Vec<_> = target.fields.iter().map(default).collect::<Result<_>>()?;
        let mut written = vec![false; values.len()];
        for action in actions {
            let at = self.place(scope.file, &action.target);
            let (whole, index) = match &action.target {
                AstExpr::Subscript { base, index, .. } => (&**base, Some(self.expr(index, scope)?.integer()?.0)),
                whole => (whole, None),
            };
            let name = member(whole, "dst")
                .ok_or_else(|| invalid(at.0, "only `dst.NAME` or `dst.NAME[..]` can be assigned"))?;
            let (position, declared) = find_field(target, name, at.0)?;
            let mut value = self.expr(&action.value, scope)?;
            // wirespec's generators disagree on which of two such statements counts.
            if std::mem::replace(&mut written[position], true) && index.is_none() {
                return Err(invalid(at.0, format!("`dst.{name}` is assigned twice in this action"))
                    .with_hint("join the two statements"));
            }
            let Some(index) = index else {
                if action.op == "+=" {
                    self.read.insert(name);
                    let ty = find_field(scope.source.0, name, at.0)?.1.ty.clone();
                    value = self.binary(at, BinOp::Add, Typed(field(at, scope.source.1, name), ty), value)?;
                }
                values[position] = Some(value.of(&declared.ty)?);
                continue;
            };
            let array = values[position]
                .take()
                .ok_or_else(|| invalid(at.0, format!("`dst.{name}` has to be assigned before a part of it is")))?;
            let ((array, item, _), so_far) = (Typed(array, declared.ty.clone()).array()?, self.slot(name, at.0)?);
            if action.op == "+=" {
                let old = Typed(at.op(Op::Nth, [at.local(so_far), index.clone()]), item.clone());
                value = self.binary(at, BinOp::Add, old, value)?;
            }
            let patched = at.op(Op::ReplaceAt, [at.local(so_far), index, value.of(&item)?]);
            values[position] = Some(at.given(so_far, array, patched));
        }
        let assigned = |(value, field): (Option<Expr>, &Field)| {
            value.ok_or_else(|| invalid(at.0, format!("`dst.{}` has no default, and is not assigned", field.name)))
        };
        values.into_iter().zip(&target.fields).map(assigned).collect()
    }

    fn delegate(&mut self, clause: &'l AstDelegateClause, scope: &Scope<'_, 'l>, path: &str, aim: Aim) -> Result<Expr> {
        let (at, (state, payload)) = (self.place(scope.file, &clause.target), scope.source);
        let (whole, index) = delegated(clause);
        let name = member(whole, "src")
            .ok_or_else(|| invalid(at.0, "only `src.NAME` or `src.NAME[..]` can be delegated to"))?;
        let index = index.map(|index| self.expr(index, scope)?.integer()).transpose()?.map(|index| index.0);
        let Typed(subject, ty) = self.expr(&clause.target, scope)?;
        let Ty::Machine(child, _) = &ty else { return Err(mismatch(at.0, "a state machine", &ty)) };
        let selector = scope.params.iter().rfind(|param| param.0 == clause.event_name).ok_or_else(|| {
            let span = self.resolver.library.word(at.0, &clause.event_name);
            Diagnostic::new("name", span, format!("the event has no parameter `{}`", clause.event_name))
        })?;
        let selector = selector.1.clone().integer()?.0;
        let store = |new: Expr| {
            let new = match &index {
                Some(index) => at.op(Op::ReplaceAt, [field(at, payload, name), index.clone(), new]),
                None => new,
            };
            let fields = at.node(Kind::With(Box::new(at.local(payload)), name.into(), Box::new(new)));
            let parent = at.node(Kind::Variant(state.name.into(), Box::new(fields)));
            if let Aim::Take(outer) = aim { outer(parent) } else { parent }
        };
        let (inner, any) = if let Aim::Take(_) = aim { (Aim::Take(&store), Op::Any) } else { (aim, Op::Or) };
        let mut ways = Vec::new();
        for own in &child.transitions {
            let path = format!("{path}{name}.{}.", child.events[own.event].name);
            let selected = at.op(Op::Eq, [selector.clone(), at.int(own.event)]);
            ways.push(aim.provided(at, selected, self.transition(child, own, subject.clone(), &path, inner)?));
        }
        let length = if let Ty::Array(_, length) = find_field(state, name, at.0)?.1.ty { length as i64 } else { 0 };
        let in_range = index.as_ref().map(|index| between(at, index, (0.into(), (length - 1).into())));
        Ok(in_range.into_iter().fold(at.op(any, ways), |body, in_range| aim.provided(at, in_range, body)))
    }
}
