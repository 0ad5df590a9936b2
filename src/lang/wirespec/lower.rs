//! What all parts of one machine's translation share. A machine's value is a variant whose payload is its fields.

use dashu_int::IBig;
use rustc_hash::FxHashSet;
use ustr::Ustr;

use super::Result;
use super::machine::State;
use super::types::{Resolver, Ty, domain};
use crate::error::Diagnostic;
use crate::model::{At, DefId, Expr, Kind, Op, Program, Slot, Value, VarId};
use crate::source::Span;
use crate::spec::ValueBound;

/// Each `delegate` holds all transitions of its child, which can double the size at each level.
const MAX_LOCALS: usize = 1 << 20;

pub const STATE: VarId = 0;

pub struct Lowering<'r, 'l> {
    pub resolver: &'r mut Resolver<'l>,
    pub program: Program,
    pub bound: ValueBound,
    /// The names of the fields that some guard, action or formula reads.
    pub read: FxHashSet<&'l str>,
    /// Of the definition being made.
    locals: Vec<Ustr>,
    size: usize,
}

/// An expression and its type. An integer's width is an upper bound on that of its absolute value.
#[derive(Clone)]
pub struct Typed<'l>(pub Expr, pub Ty<'l>);

impl<'r, 'l> Lowering<'r, 'l> {
    pub fn new(resolver: &'r mut Resolver<'l>, bound: ValueBound) -> Lowering<'r, 'l> {
        let program = Program { sources: resolver.library.sources.clone(), ..Program::default() };
        Lowering { resolver, program, bound, read: FxHashSet::default(), locals: Vec::new(), size: 0 }
    }

    /// A new local. One that is bound further in has a greater number.
    pub fn slot(&mut self, name: &str, span: Span) -> Result<Slot> {
        self.size += 1;
        if self.size > MAX_LOCALS {
            return Err(Diagnostic::new("limit", span, "the machine is too large once its children are filled in"));
        }
        self.locals.push(name.into());
        Ok(self.locals.len() - 1)
    }

    /// Ends the definition being made.
    pub fn define(&mut self, name: &str, body: Expr) -> DefId {
        self.program.define_with(name, std::mem::take(&mut self.locals), body)
    }

    pub fn domain(&self, ty: &Ty, span: Span) -> Result<Option<(IBig, IBig)>> {
        if let &Ty::Int { signed, bits } = ty { domain(signed, bits, self.bound, span).map(Some) } else { Ok(None) }
    }

    /// A value that is known to lie in the domain of its type.
    pub fn stored(&self, e: Expr, ty: &Ty<'l>) -> Typed<'l> {
        match (ty, self.bound) {
            (&Ty::Int { signed, .. }, ValueBound::Below(n)) => {
                Typed(e, Ty::Int { signed, bits: Some(n.ilog2() as usize + 1) })
            }
            _ => Typed(e, ty.clone()),
        }
    }
}

/// The value of a machine in a state, from its fields in the order of their declaration.
pub fn construct(at: At, state: &State, fields: Vec<Expr>) -> Expr {
    let mut fields: Vec<_> = state.fields.iter().map(|field| Ustr::from(field.name)).zip(fields).collect();
    fields.sort_by_key(|field| field.0);
    match fields.is_empty() {
        true => at.constant(Value::Variant(state.name.into(), None)),
        false => at.node(Kind::Variant(state.name.into(), Box::new(at.node(Kind::Record(fields.into()))))),
    }
}

pub fn field(at: At, payload: Slot, name: &str) -> Expr {
    at.node(Kind::Field(Box::new(at.local(payload)), name.into()))
}

pub fn between(at: At, value: &Expr, (low, high): (IBig, IBig)) -> Expr {
    at.op(Op::And, [at.op(Op::Le, [at.int(low), value.clone()]), at.op(Op::Le, [value.clone(), at.int(high)])])
}
