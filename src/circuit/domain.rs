//! A symbolic state that covers all that a predicate allows. The predicate's own conjuncts, such as `x.in(S)`, give
//! each variable its domain.

use super::flatten::Flattener;
use super::graph::Bit;
use super::rule::Rule;
use super::symbol::{Result, Shape, Sym, Symbols};
use crate::budget::Undecided;
use crate::model::{DefId, Expr, Kind, Op, Program, Type, VarId};

/// The condition that the state is within the domains, and the state.
pub fn any_state(symbols: &mut Symbols, predicate: DefId) -> Result<(Bit, Vec<Sym>)> {
    let program = symbols.program;
    let (mut state, mut conditions) = (vec![Sym::UNDEFINED; program.vars.len()], Vec::new());
    while state.contains(&Sym::UNDEFINED) {
        let found = Flattener::new(symbols, &state).in_frame(predicate, &[], Flattener::domain)?;
        let (var, valid, value) = match found {
            Some((var, set)) => symbols.pick(set).map(|(valid, value)| (var, valid, value))?,
            None => {
                let open = || (0..state.len()).filter(|&var| state[var] == Sym::UNDEFINED);
                let Some(var) = open().find(|&var| is_scalar(&program.vars[var].ty)) else {
                    let name = open().map(|var| program.vars[var].name).next().unwrap_or_default();
                    return Err(Undecided::Unknown(format!(
                        "the invariant gives `{name}` no domain; it needs a conjunct such as `{name}.in(S)` or `{name}.subseteq(S)`"
                    )));
                };
                (var, Bit::TRUE, symbols.arbitrary(&program.vars[var].ty, 0)?)
            }
        };
        // An empty domain has no value to offer; `valid` is false then.
        state[var] = if value == Sym::UNDEFINED { Sym::UNIT } else { value };
        conditions.push(valid);
    }
    Ok((symbols.graph.all(conditions), state))
}

/// Whether a fixed number of inputs can stand for every value of the type.
fn is_scalar(ty: &Type) -> bool {
    match ty {
        Type::Bool | Type::Int => true,
        Type::Tuple(parts) => parts.iter().all(is_scalar),
        Type::Record(parts) | Type::Sum(parts) => parts.iter().all(|part| is_scalar(&part.1)),
        _ => false,
    }
}

/// Whether `e` reads only variables that have a value.
fn is_ready(e: &Expr, state: &[Sym], program: &Program) -> bool {
    let (mut ready, mut todo, mut seen) = (true, vec![e], rustc_hash::FxHashSet::default());
    while let Some(e) = todo.pop().filter(|_| ready) {
        e.walk(&mut |e| match &e.kind {
            Kind::Var(var) => ready &= state[*var] != Sym::UNDEFINED,
            Kind::Call(def, _) if seen.insert(std::ptr::from_ref(&program.defs[*def].body)) => {
                todo.push(&program.defs[*def].body)
            }
            Kind::Lazy(_, value) if seen.insert(std::ptr::from_ref(&**value)) => todo.push(value),
            _ => {}
        });
    }
    ready
}

impl<'p> Flattener<'_, 'p> {
    /// A variable without a value yet, and a set that a conjunct of `e` keeps it in.
    fn domain(&mut self, e: &'p Expr) -> Result<Option<(VarId, Sym)>> {
        let (op, parts) = match &e.kind {
            Kind::Call(def, args) if args.is_empty() => return self.in_frame(*def, &[], Self::domain),
            Kind::Let { lazy: true, body, .. } => return self.domain(body),
            Kind::Op(Op::And | Op::All, conjuncts) => {
                return conjuncts.iter().find_map(|e| self.domain(e).transpose()).transpose();
            }
            Kind::Op(op @ (Op::In | Op::Subseteq | Op::Eq), args) => (*op, [&args[0], &args[1]]),
            Kind::Op(Op::Contains, args) => (Op::In, [&args[1], &args[0]]),
            _ => return Ok(None),
        };
        let Kind::Var(var) = parts[0].kind else { return Ok(None) };
        if self.state[var] != Sym::UNDEFINED || !is_ready(parts[1], self.state, self.symbols.program) {
            return Ok(None);
        }
        let bound = if op == Op::Eq { self.value(parts[1])? } else { self.eval(parts[1])? };
        Ok(Some((
            var,
            match op {
                Op::Subseteq => Shape::Rule(Rule::Powerset(bound)).interned(self.symbols),
                Op::Eq => self.symbols.table(false, vec![super::symbol::Entry::member(Bit::TRUE, bound)])?,
                _ => bound,
            },
        )))
    }
}
