//! Transitions, as actions and as conditions.

use wirespec_syntax::ast::{AstAssignment, AstDelegateClause, AstExpr, BinOp};

use super::Result;
use super::choice::Choice;
use super::expr::{Scope, default, find_field, member, mismatch};
use super::lower::{Lowering, STATE, Typed, between, construct, field};
use super::machine::{Machine, State, Transition, invalid};
use super::types::Ty;
use crate::error::Diagnostic;
use crate::model::{At, Expr, Kind, Op, Slot};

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
}

/// The `child` of `src.child` or `src.child[index]`.
fn delegated(clause: &AstDelegateClause) -> (&AstExpr, Option<&AstExpr>) {
    if let AstExpr::Subscript { base, index, .. } = &clause.target {
        (base, Some(index))
    } else {
        (&clause.target, None)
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
        let quantify =
            |body, choice: &Choice| if let Aim::Take(_) = aim { choice.pick(body) } else { choice.exists(body) };
        let body = choices.iter().rfold(aim.all(at, guard.into_iter().chain([effect])), quantify);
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
        for (position, param) in machine.events[group[0].event].params.iter().enumerate() {
            let value = self.any_value(At(param.span), &format!("{path}{}", param.name), &param.ty, &mut choices)?;
            let mut value = self.stored(value, &param.ty);
            let reach = |own: &&Transition| {
                let is_param =
                    |name: &str| name == param.name || own.on.params.get(position).is_some_and(|own| own.name == name);
                let (clause, fields) = (own.syntax.delegate.as_ref()?, &machine.states[own.from].fields);
                let (child, index) = delegated(clause);
                let (ty, length) = match &fields.iter().find(|field| member(child, "src") == Some(field.name))?.ty {
                    Ty::Array(item, length) => (&**item, *length),
                    ty => (ty, 0),
                };
                let Ty::Machine(child, _) = ty else { return None };
                let indexes = matches!(index, Some(AstExpr::NameRef { name, .. }) if is_param(name));
                is_param(&clause.event_name).then_some(child.events.len()).max(indexes.then_some(length))
            };
            if let (Some(reach), Some(Choice(_, Some((_, high)))), Ty::Int { bits, .. }) =
                (group.iter().filter_map(reach).max(), choices.last_mut(), &mut value.1)
            {
                *high = high.clone().max(dashu_int::IBig::from(reach) - 1);
                *bits = bits.map(|bits| bits.max(reach.max(1).ilog2() as usize + 1));
            }
            values.push(value);
        }
        Ok((choices, values))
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
        for action in actions {
            let at = self.place(scope.file, &action.target);
            let (whole, index) = match &action.target {
                AstExpr::Subscript { base, index, .. } => (&**base, Some(self.expr(index, scope)?.integer()?.0)),
                whole => (whole, None),
            };
            let name = member(whole, "dst")
                .ok_or_else(|| invalid(at.0, "only `dst.NAME` or `dst.NAME[..]` can be assigned"))?;
            let (position, declared) = find_field(target, name, at.0)?;
            let part = |whole: Typed<'l>| match &index {
                Some(index) => {
                    whole.array().map(|(array, item, _)| Typed(at.op(Op::Nth, [array, index.clone()]), item))
                }
                None => Ok(whole),
            };
            let mut value = self.expr(&action.value, scope)?;
            if action.op == "+=" {
                self.read.insert(name);
                let old = Typed(field(at, scope.source.1, name), find_field(scope.source.0, name, at.0)?.1.ty.clone());
                value = self.binary(at, BinOp::Add, part(old)?, value)?;
            }
            let value = value.of(&part(Typed(at.bool(false), declared.ty.clone()))?.1)?;
            values[position] = Some(match (index, values[position].take()) {
                (Some(index), Some(array)) => at.op(Op::ReplaceAt, [array, index, value]),
                (Some(_), None) => {
                    return Err(invalid(at.0, format!("`dst.{name}` has to be assigned before a part of it is")));
                }
                (None, _) => value,
            });
        }
        let assigned = |(value, field): (Option<Expr>, &super::machine::Field)| {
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
            ways.push(aim.all(at, [selected, self.transition(child, own, subject.clone(), &path, inner)?]));
        }
        let length = if let Ty::Array(_, length) = find_field(state, name, at.0)?.1.ty { length as i64 } else { 0 };
        let in_range = index.as_ref().map(|index| between(at, index, (0.into(), (length - 1).into())));
        Ok(aim.all(at, in_range.into_iter().chain([at.op(any, ways)])))
    }
}
