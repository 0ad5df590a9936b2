//! The ids that a spec compares `state` with.

use crate::error::Diagnostic;
use crate::model::{Expr, Kind, Op, Program, Value};
use crate::spec::Diagram;

/// A misspelt id in `state != "jamed"` would make the claim hold for the wrong reason.
pub fn check(program: &Program, diagram: &Diagram) -> Result<(), Diagnostic> {
    let known: rustc_hash::FxHashSet<_> = diagram.states.iter().map(String::as_str).collect();
    let (mut compared, mut params) = (Vec::new(), Vec::new());
    for (id, def) in program.defs.iter().enumerate() {
        // For each parameter, its uses other than in such comparisons.
        let mut other_uses = vec![0; def.arity];
        let mut count = |e: &Expr, by: isize| match e.kind {
            Kind::Local(slot) if slot < def.arity => other_uses[slot] += by,
            _ => {}
        };
        let first = compared.len();
        def.body.walk(&mut |e| {
            count(e, 1);
            if let Kind::Op(Op::Eq | Op::Neq | Op::In | Op::Contains, args) = &e.kind
                && args.iter().any(is_state)
            {
                compared.extend(args);
            }
        });
        compared[first..].iter().for_each(|e| count(e, -1));
        let is_compared =
            |slot: &usize| compared[first..].iter().any(|e| matches!(e.kind, Kind::Local(own) if own == *slot));
        params.extend((0..def.arity).filter(|&slot| other_uses[slot] == 0).filter(is_compared).map(|slot| (id, slot)));
    }
    for def in program.defs.iter().filter(|_| !params.is_empty()) {
        def.body.walk(&mut |e| {
            if let Kind::Call(called, args) = &e.kind {
                compared.extend(params.iter().filter(|param| param.0 == *called).filter_map(|param| args.get(param.1)));
            }
        });
    }
    while let Some(e) = compared.pop() {
        match &e.kind {
            Kind::Op(Op::Set | Op::Union, items) => compared.extend(items),
            Kind::Call(def, args) if args.is_empty() => compared.push(&program.defs[*def].body),
            Kind::Const(Value::Str(id)) if !known.contains(id.as_str()) => {
                return Err(
                    Diagnostic::new("invalid_model", e.span, format!("there is no state `{id}`")).suggesting(id, known)
                );
            }
            _ => {}
        }
    }
    Ok(())
}

fn is_state(e: &Expr) -> bool {
    match &e.kind {
        Kind::Op(Op::Next, args) => args.iter().all(is_state),
        kind => matches!(kind, Kind::Var(0)),
    }
}
