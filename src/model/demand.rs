//! What an action asks of the state before anything else, such as the named state that a transition leaves.

use super::{Expr, Kind, Op, Program, Value, VarId};
use crate::budget::deeper;

/// A scalar itself, and of a variant its tag.
pub fn key(value: &Value) -> Option<Value> {
    match value {
        Value::Variant(tag, _) => Some(Value::Variant(*tag, None)),
        Value::Bool(_) | Value::Int(_) | Value::Str(_) => Some(value.clone()),
        _ => None,
    }
}

/// The variable and the key without which `e` is false before it evaluates anything else.
pub fn first_demand<'p>(program: &'p Program, mut e: &'p Expr) -> Option<(VarId, Value)> {
    let is_false = |e: &Expr| matches!(e.kind, Kind::Const(Value::Bool(false)));
    loop {
        e = match &e.kind {
            Kind::Call(def, args) if args.iter().all(|arg| matches!(arg.kind, Kind::Const(_) | Kind::Local(_))) => {
                &program.defs[*def].body
            }
            Kind::Op(Op::All | Op::And, parts) => parts.first()?,
            Kind::Op(Op::Any, branches) => {
                let (first, others) = branches.split_first()?;
                let demand = deeper(|| first_demand(program, first))?;
                let agrees = |other| deeper(|| first_demand(program, other)).as_ref() == Some(&demand);
                return others.iter().all(agrees).then_some(demand);
            }
            Kind::Op(Op::Eq, sides) => match (&sides[0].kind, &sides[1].kind) {
                (Kind::Var(var), Kind::Const(value)) => return Some((*var, key(value)?)),
                _ => return None,
            },
            Kind::Match(subject, arms) => match (&subject.kind, &**arms) {
                (Kind::Var(var), [only, rest]) if rest.tag.is_none() && is_false(&rest.body) => {
                    return Some((*var, Value::Variant(only.tag?, None)));
                }
                _ => return None,
            },
            _ => return None,
        }
    }
}
