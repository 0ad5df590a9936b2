//! What is claimed of a machine: wirespec's own properties, and those of its `verify` lines.

use std::rc::Rc;

use itertools::Itertools;
use wirespec_syntax::ast::{AstVerifyDecl, AstVerifyFormula as Formula};

use super::Result;
use super::choice::exists;
use super::expr::{compare, literal};
use super::lower::{Lowering, STATE, Typed, between, field};
use super::machine::{Machine, invalid};
use super::step::Aim;
use super::types::Ty;
use crate::error::Diagnostic;
use crate::model::{At, Binder, DefId, Expr, Kind, Level, Op};

const NO_DEADLOCK: &str = "NoDeadlock";
const ALL_REACH_CLOSED: &str = "AllReachClosed";

/// `on_timeout` as `OnTimeout`.
fn pascal_case(name: &str) -> String {
    name.split('_')
        .flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)))
        .collect()
}

impl<'l> Lowering<'_, 'l> {
    /// The definitions of the claims, each under the claim's name.
    pub fn claims(
        &mut self,
        machine: &Rc<Machine<'l>>,
        lines: &'l [AstVerifyDecl],
        step: DefId,
        deadlock: bool,
    ) -> Result<Vec<DefId>> {
        let (at, library) = (At(machine.span), self.resolver.library);
        let fits = self.fits(at, at.var(STATE), &Ty::machine(machine))?;
        let mut claims = vec![self.define("TypeOK", fits)];
        claims.extend(self.exclusive_guards(machine)?);
        let mut wanted = Vec::new();
        for line in lines {
            let (name, formula, span) = match line {
                AstVerifyDecl::BuiltIn { name, span } => (name, None, span),
                AstVerifyDecl::Property { name, formula, span } => (name, Some(formula), span),
            };
            wanted.push((&**name, formula, At(library.word(library.span(machine.file, *span), name))));
        }
        if lines.is_empty() || deadlock && wanted.iter().all(|claim| claim.0 != NO_DEADLOCK) {
            wanted.insert(0, (NO_DEADLOCK, None, at));
        }
        if lines.is_empty() && machine.states.iter().any(|state| state.terminal) {
            wanted.push((ALL_REACH_CLOSED, None, at));
        }
        let mut fairness = None;
        for (name, formula, at) in wanted {
            let mut body = match (formula, name) {
                (Some(formula), _) => {
                    let body = self.formula(at, formula, machine)?.of(&Ty::Bool)?;
                    match formula {
                        Formula::Always { .. } | Formula::Eventually { .. } | Formula::LeadsTo { .. } => body,
                        _ => at.op(Op::Always, [body]),
                    }
                }
                (None, NO_DEADLOCK) => {
                    at.op(Op::Or, [self.has_ended(at, machine)?, self.some_transition(machine, Aim::Enabled)?])
                }
                (None, ALL_REACH_CLOSED) => at.op(Op::Eventually, [self.has_ended(at, machine)?]),
                _ => {
                    return Err(Diagnostic::new("name", at.0, format!("there is no property `{name}`"))
                        .suggesting(name, [NO_DEADLOCK, ALL_REACH_CLOSED]));
                }
            };
            if let Kind::Op(Op::Always, inner) = &body.kind
                && inner[0].level <= Level::State
            {
                body = Expr { span: at.0, ..inner[0].clone() };
            }
            let mut def = self.define(name, body);
            if self.program.defs[def].body.level == Level::Temporal {
                let fair = fairness.map_or_else(|| self.fairness(machine, step), Ok)?;
                let parts = [*fairness.insert(fair), def].map(|def| at.call(&self.program, def));
                def = self.define(name, at.op(Op::Implies, parts));
            }
            claims.push(def);
        }
        match claims.iter().map(|&def| &self.program.defs[def]).duplicates_by(|def| def.name).next() {
            Some(def) => Err(invalid(def.span, format!("there is already a property `{}`", def.name))),
            None => Ok(claims),
        }
    }

    fn fairness(&mut self, machine: &Machine<'l>, step: DefId) -> Result<DefId> {
        let (at, moves) = (At(machine.span), self.some_transition(machine, Aim::Changes)?);
        Ok(self.define("Fairness", at.op(Op::WeakFair, [at.call(&self.program, step), at.var(STATE), moves])))
    }

    fn some_transition(&mut self, machine: &Machine<'l>, aim: Aim) -> Result<Expr> {
        let at = At(machine.span);
        let each = machine.transitions.iter().map(|own| self.transition(machine, own, at.var(STATE), "", aim));
        Ok(at.op(Op::Or, each.collect::<Result<Vec<_>>>()?))
    }

    fn has_ended(&mut self, at: At, machine: &Machine) -> Result<Expr> {
        let ends = machine.states.iter().filter(|state| state.terminal).map(|state| (state.name, at.bool(true)));
        Ok(at.by_tag(at.var(STATE), self.slot("fields", at.0)?, ends, at.bool(false)))
    }

    /// That each number in a value lies in its domain.
    fn fits(&mut self, at: At, value: Expr, ty: &Ty<'l>) -> Result<Expr> {
        Ok(match ty {
            Ty::Bool | Ty::Int { .. } => {
                self.domain(ty, at.0)?.map_or(at.bool(true), |range| between(at, &value, range))
            }
            Ty::Array(item, length) => {
                let slot = self.slot("item", at.0)?;
                let whole = at.op(Op::Eq, [at.op(Op::Length, [value.clone()]), at.int(*length)]);
                let misfits = at.bind(Binder::Select, slot, value, at.not(self.fits(at, at.local(slot), item)?));
                at.op(Op::And, [whole, at.op(Op::Eq, [at.op(Op::Length, [misfits]), at.int(0)])])
            }
            Ty::Machine(machine, _) => {
                let (payload, mut cases) = (self.slot("fields", at.0)?, Vec::new());
                for state in machine.states.iter().filter(|state| !state.fields.is_empty()) {
                    let each =
                        state.fields.iter().map(|own| self.fits(At(own.span), field(at, payload, own.name), &own.ty));
                    cases.push((state.name, at.op(Op::And, each.collect::<Result<Vec<_>>>()?)));
                }
                at.by_tag(value, payload, cases, at.bool(true))
            }
        })
    }

    fn exclusive_guards(&mut self, machine: &Machine<'l>) -> Result<Vec<DefId>> {
        let mut claims = Vec::new();
        for ((from, event), group) in machine.by_trigger().into_iter().filter(|group| group.1.len() > 1) {
            let (at, state) = (At(group[0].span), machine.states[from].name);
            let payload = self.slot("src", at.0)?;
            let ((choices, values), mut holding) = (self.arguments(machine, &group, "")?, Vec::new());
            for own in group {
                let guard = self.guard(own, &self.scope(machine, own, payload, &values))?;
                holding.extend(guard.map(|guard| at.op(Op::Ite, [guard, at.int(1), at.int(0)])));
            }
            let count = holding.into_iter().tree_reduce(|a, b| at.op(Op::Add, [a, b])).unwrap_or(at.int(0));
            let clash = exists(&choices, at.op(Op::Gt, [count, at.int(1)]));
            let name = format!("GuardExclusive_{state}_{}", pascal_case(machine.events[event].name));
            claims.push(self.define(&name, at.by_tag(at.var(STATE), payload, [(state, at.not(clash))], at.bool(true))));
        }
        Ok(claims)
    }

    fn formula(&mut self, at: At, formula: &'l Formula, machine: &Rc<Machine<'l>>) -> Result<Typed<'l>> {
        let (op, parts) = match formula {
            Formula::Not { inner } => (Op::Not, vec![inner]),
            Formula::Always { inner } => (Op::Always, vec![inner]),
            Formula::Eventually { inner } => (Op::Eventually, vec![inner]),
            Formula::And { left, right } => (Op::And, vec![left, right]),
            Formula::Or { left, right } => (Op::Or, vec![left, right]),
            Formula::Implies { left, right } => (Op::Implies, vec![left, right]),
            Formula::LeadsTo { left, right } => (Op::LeadsTo, vec![left, right]),
            Formula::InState { state_name } => {
                return Ok(Typed(self.in_state(at, Typed(at.var(STATE), Ty::machine(machine)), state_name)?, Ty::Bool));
            }
            Formula::Literal { value } => return literal(at, value),
            Formula::FieldRef { .. } => return self.operand(at, formula, machine, &mut |_, value| value.of(&Ty::Bool)),
            Formula::Compare { left, op, right } => {
                let ops = [("<", Op::Lt), ("<=", Op::Le), (">", Op::Gt), (">=", Op::Ge)];
                let own = ops.iter().find(|known| known.0 == op).map_or(Op::Eq, |known| known.1);
                let Typed(holds, _) = self.operand(at, left, machine, &mut |this, a| {
                    Ok(this.operand(at, right, machine, &mut |_, b| Ok(compare(at, own, a.clone(), b)?.0))?.0)
                })?;
                return Ok(Typed(if op == "!=" { at.not(holds) } else { holds }, Ty::Bool));
            }
        };
        let hint = "`[]`, `<>` and `not` bind more tightly than a comparison, so write `[] (a < b)`";
        let part = |part: &'l Formula| self.formula(at, part, machine)?.of(&Ty::Bool);
        let parts = parts.into_iter().map(Box::as_ref).map(part).collect::<Result<Vec<_>>>();
        Ok(Typed(
            at.op(op, parts.map_err(|error| if error.label() == "type" { error.with_hint(hint) } else { error })?),
            Ty::Bool,
        ))
    }

    /// That `test` holds of an operand. Of a field, that is false in the states that do not have it.
    fn operand(
        &mut self,
        at: At,
        operand: &'l Formula,
        machine: &Rc<Machine<'l>>,
        test: Test<'_, 'l, Self>,
    ) -> Result<Typed<'l>> {
        let Formula::FieldRef { path } = operand else {
            return self.formula(at, operand, machine).and_then(|value| test(self, value)).map(|e| Typed(e, Ty::Bool));
        };
        let (ty, name) = (Ty::machine(machine), path.join("."));
        let holds = match (
            self.follow(at, Typed(at.var(STATE), ty), path, test)?,
            self.resolver.constant(machine.file, None, &name, at.0),
        ) {
            (Some(holds), _) => holds,
            (None, Err(error)) => return Err(error),
            (None, Ok(Some(value))) => test(self, literal(at, &value)?)?,
            _ => {
                let (span, fields) =
                    (self.resolver.library.word(at.0, &path[0]), machine.states.iter().flat_map(|state| &state.fields));
                return Err(Diagnostic::new("name", span, format!("`{}` has no field `{name}`", machine.name))
                    .suggesting(&path[0], fields.map(|field| field.name)));
            }
        };
        Ok(Typed(holds, Ty::Bool))
    }

    /// `None` if no state has such a field.
    fn follow(
        &mut self,
        at: At,
        value: Typed<'l>,
        path: &'l [String],
        test: Test<'_, 'l, Self>,
    ) -> Result<Option<Expr>> {
        let Some((name, rest)) = path.split_first() else { return test(self, value).map(Some) };
        let Typed(value, Ty::Machine(machine, _)) = value else { return Ok(None) };
        let (payload, mut cases) = (self.slot("fields", at.0)?, Vec::new());
        self.read.insert(name);
        for (state, own) in machine.states.iter().flat_map(|state| state.fields.iter().map(move |own| (state, own))) {
            if own.name == name {
                let holds = self.follow(at, Typed(field(at, payload, name), own.ty.clone()), rest, test)?;
                cases.extend(holds.map(|holds| (state.name, holds)));
            }
        }
        Ok((!cases.is_empty()).then(|| at.by_tag(value, payload, cases, at.bool(false))))
    }
}

type Test<'a, 'l, L> = &'a mut dyn FnMut(&mut L, Typed<'l>) -> Result<Expr>;
