//! The expressions of guards and actions.

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use wirespec_syntax::ast::{AstExpr, AstLiteralValue, BinOp, UnaryOp};

use super::Result;
use super::library::File;
use super::lower::{Lowering, Typed, construct, field};
use super::machine::{Field, State, invalid};
use super::types::Ty;
use crate::error::Diagnostic;
use crate::model::{At, Binder, Expr, Kind, Op, Slot, Value};
use crate::source::Span;

/// The widest operand of `&`, `|` and `^`, which are spelt out digit by digit.
const MAX_BITWISE: usize = 256;

/// What a transition's expressions can name.
pub struct Scope<'a, 'l> {
    pub file: File,
    /// `src`, and the local that holds its fields.
    pub source: (&'a State<'l>, Slot),
    pub params: Vec<(&'l str, Typed<'l>)>,
}

pub fn mismatch(span: Span, wanted: &str, found: &Ty) -> Diagnostic {
    Diagnostic::new("type", span, format!("expected {wanted}, but this is {}", found.describe()))
}

fn number<'l>(e: Expr, bits: Option<usize>) -> Typed<'l> {
    Typed(e, Ty::Int { signed: true, bits })
}

pub fn literal<'l>(at: At, value: &AstLiteralValue) -> Result<Typed<'l>> {
    match *value {
        AstLiteralValue::Int(n) => Ok(number(at.int(n), Some((u64::BITS - n.unsigned_abs().leading_zeros()) as usize))),
        AstLiteralValue::Bool(b) => Ok(Typed(at.bool(b), Ty::Bool)),
        _ => Err(Diagnostic::new("unsupported", at.0, "a state machine has no strings and no optional values")),
    }
}

impl<'l> Typed<'l> {
    pub fn of(self, wanted: &Ty<'l>) -> Result<Expr> {
        if self.1.matches(wanted) { Ok(self.0) } else { Err(mismatch(self.0.span, &wanted.describe(), &self.1)) }
    }

    pub fn integer(self) -> Result<(Expr, Option<usize>)> {
        if let Ty::Int { bits, .. } = self.1 {
            Ok((self.0, bits))
        } else {
            Err(mismatch(self.0.span, "an integer", &self.1))
        }
    }

    pub fn array(self) -> Result<(Expr, Ty<'l>, usize)> {
        if let Ty::Array(item, length) = self.1 {
            Ok((self.0, *item, length))
        } else {
            Err(mismatch(self.0.span, "an array", &self.1))
        }
    }
}

pub fn compare<'l>(at: At, op: Op, a: Typed<'l>, b: Typed<'l>) -> Result<Typed<'l>> {
    let operands = match a.1 {
        Ty::Bool if matches!(op, Op::Eq | Op::Neq) => [a.0, b.of(&Ty::Bool)?],
        _ => [a.integer()?.0, b.integer()?.0],
    };
    Ok(Typed(at.op(op, operands), Ty::Bool))
}

/// The position and declaration of a field of a state.
pub fn find_field<'a, 'l>(state: &'a State<'l>, name: &str, span: Span) -> Result<(usize, &'a Field<'l>)> {
    state.fields.iter().enumerate().find(|field| field.1.name == name).ok_or_else(|| {
        Diagnostic::new("name", span, format!("`{}` has no field `{name}`", state.name))
            .suggesting(name, state.fields.iter().map(|field| field.name))
    })
}

/// `f` of `owner.f`.
pub fn member<'e>(e: &'e AstExpr, owner: &str) -> Option<&'e str> {
    let AstExpr::MemberAccess { base, field, .. } = e else { return None };
    matches!(&**base, AstExpr::NameRef { name, .. } if name == owner).then_some(field)
}

/// The value of a field's default. That of an array is for each element.
pub fn default(field: &Field) -> Result<Option<Expr>> {
    fn spread(at: At, value: &AstLiteralValue, ty: &Ty) -> Result<Expr> {
        match ty {
            Ty::Array(item, length) => Ok(at.op(Op::List, vec![spread(at, value, item)?; *length])),
            _ => literal(at, value)?.of(ty),
        }
    }
    field.default.map(|value| spread(At(field.span), value, &field.ty)).transpose()
}

impl<'l> Lowering<'_, 'l> {
    pub fn place(&self, file: File, e: &AstExpr) -> At {
        use AstExpr::*;
        let (Int { span, .. }
        | Bool { span, .. }
        | Null { span }
        | NameRef { span, .. }
        | MemberAccess { span, .. }
        | Binary { span, .. }
        | Unary { span, .. }
        | Coalesce { span, .. }
        | InState { span, .. }
        | Subscript { span, .. }
        | StateConstructor { span, .. }
        | Fill { span, .. }
        | Slice { span, .. }
        | All { span, .. }) = e;
        At(self.resolver.library.span(file, *span))
    }

    pub fn expr(&mut self, e: &'l AstExpr, scope: &Scope<'_, 'l>) -> Result<Typed<'l>> {
        let (at, file) = (self.place(scope.file, e), scope.file);
        Ok(match e {
            AstExpr::Int { value, .. } => literal(at, &AstLiteralValue::Int(*value))?,
            AstExpr::Bool { value, .. } => Typed(at.bool(*value), Ty::Bool),
            AstExpr::Null { .. } | AstExpr::Coalesce { .. } => literal(at, &AstLiteralValue::Null)?,
            AstExpr::NameRef { name, .. } => match scope.params.iter().rfind(|param| param.0 == name) {
                Some((_, Typed(value, ty))) => Typed(Expr { span: at.0, ..value.clone() }, ty.clone()),
                None => match self.resolver.constant(file, None, name, at.0)? {
                    Some(value) => literal(at, &value)?,
                    None => {
                        let error =
                            Diagnostic::new("name", at.0, format!("there is no parameter or constant `{name}`"));
                        return Err(error.with_hint("a field is read as `src.NAME`"));
                    }
                },
            },
            AstExpr::MemberAccess { field: name, .. } if member(e, "src").is_some() => {
                self.read.insert(name);
                self.stored(field(at, scope.source.1, name), &find_field(scope.source.0, name, at.0)?.1.ty)
            }
            AstExpr::MemberAccess { .. } => return Err(invalid(at.0, "only the fields of `src` can be read")),
            AstExpr::Unary { op: UnaryOp::Not, operand, .. } => {
                Typed(at.not(self.expr(operand, scope)?.of(&Ty::Bool)?), Ty::Bool)
            }
            AstExpr::Unary { operand, .. } => {
                self.expr(operand, scope)?.integer().map(|(e, bits)| number(at.op(Op::Neg, [e]), bits))?
            }
            AstExpr::Binary { op, left, right, .. } => {
                let (left, right) = (self.expr(left, scope)?, self.expr(right, scope)?);
                self.binary(at, *op, left, right)?
            }
            AstExpr::InState { expr, state_name, .. } => {
                let child = self.expr(expr, scope)?;
                Typed(self.in_state(at, child, state_name)?, Ty::Bool)
            }
            AstExpr::Subscript { base, index, .. } => {
                let ((array, item, _), (index, _)) =
                    (self.expr(base, scope)?.array()?, self.expr(index, scope)?.integer()?);
                self.stored(at.op(Op::Nth, [array, index]), &item)
            }
            AstExpr::Slice { .. } => return Err(invalid(at.0, "a slice can stand only in `all`")),
            AstExpr::All { collection, state_name, .. } => {
                let (whole, ends) = match &**collection {
                    AstExpr::Slice { base, start, end, .. } => (base, Some([start, end])),
                    _ => (collection, None),
                };
                let (mut array, item, _) = self.expr(whole, scope)?.array()?;
                if let Some([start, end]) = ends {
                    array = at.op(
                        Op::Slice,
                        [array, self.expr(start, scope)?.integer()?.0, self.expr(end, scope)?.integer()?.0],
                    );
                }
                let child = self.slot("child", at.0)?;
                let other = at.not(self.in_state(at, Typed(at.local(child), item), state_name)?);
                Typed(
                    at.op(Op::Eq, [at.op(Op::Length, [at.bind(Binder::Select, child, array, other)]), at.int(0)]),
                    Ty::Bool,
                )
            }
            AstExpr::Fill { value, count, .. } => {
                let (Typed(value, ty), count) = (self.expr(value, scope)?, self.resolver.count(file, count, at.0)?);
                let item = self.slot("item", at.0)?;
                Typed(
                    at.given(item, value, at.op(Op::List, vec![at.local(item); count])),
                    Ty::Array(Box::new(ty), count),
                )
            }
            AstExpr::StateConstructor { sm_name, state_name, args, .. } => {
                if let Some(value) =
                    self.resolver.constant(file, Some(sm_name), state_name, at.0)?.filter(|_| args.is_empty())
                {
                    return literal(at, &value);
                }
                let ty = self.resolver.named(file, sm_name, at.0)?;
                let Ty::Machine(machine, _) = &ty else {
                    return Err(Diagnostic::new("name", at.0, format!("`{sm_name}` has no `{state_name}`")));
                };
                let state = &machine.states[machine.state(state_name, at.0)?];
                let miscounted = || invalid(at.0, format!("`{state_name}` has {} field(s)", state.fields.len()));
                let value = |(position, field): (usize, &Field<'l>)| match args.get(position) {
                    Some(arg) => self.expr(arg, scope)?.of(&field.ty),
                    None => default(field)?.ok_or_else(miscounted),
                };
                let fields: Vec<_> = state.fields.iter().enumerate().map(value).collect::<Result<_>>()?;
                if fields.len() < args.len() {
                    return Err(miscounted());
                }
                Typed(construct(at, state, fields), ty.clone())
            }
        })
    }

    pub fn in_state(&mut self, at: At, Typed(value, ty): Typed<'l>, name: &str) -> Result<Expr> {
        let Ty::Machine(machine, _) = &ty else { return Err(mismatch(value.span, "a state machine", &ty)) };
        machine.state(name, self.resolver.library.word(at.0, name))?;
        Ok(at.by_tag(value, self.slot("fields", at.0)?, [(name, at.bool(true))], at.bool(false)))
    }

    pub fn binary(&mut self, at: At, op: BinOp, a: Typed<'l>, b: Typed<'l>) -> Result<Typed<'l>> {
        use BinOp::*;
        let comparisons = [(Eq, Op::Eq), (Ne, Op::Neq), (Lt, Op::Lt), (Le, Op::Le), (Gt, Op::Gt), (Ge, Op::Ge)];
        if let Some(&(_, op)) = comparisons.iter().find(|known| known.0 == op) {
            return compare(at, op, a, b);
        }
        if matches!(op, And | Or) {
            return Ok(Typed(
                at.op(if op == And { Op::And } else { Op::Or }, [a.of(&Ty::Bool)?, b.of(&Ty::Bool)?]),
                Ty::Bool,
            ));
        }
        let ((a, a_bits), (b, b_bits)) = (a.integer()?, b.integer()?);
        let wider = a_bits.zip(b_bits).map(|(a, b)| a.max(b).saturating_add(1));
        let known = |e: &Expr| if let Kind::Const(Value::Int(n @ 0..)) = e.kind { Some(n) } else { None };
        let (mask, shift) = (known(&b).or(known(&a)), known(&b).map(|n| n as usize));
        let (first, second) = (self.slot("left", at.0)?, self.slot("right", at.0)?);
        let (x, y) = (at.local(first), at.local(second));
        let power = at.op(Op::Pow, [at.int(2), y.clone()]);
        // The remainder that rounding down leaves, which gives the digits of two's complement.
        let low = |e: &Expr, m: Expr| {
            at.op(Op::Mod, [at.op(Op::Add, [at.op(Op::Mod, [e.clone(), m.clone()]), m.clone()]), m])
        };
        let (value, bits) = match op {
            Add | Sub => return Ok(number(at.op(if op == Add { Op::Add } else { Op::Sub }, [a, b]), wider)),
            Div | Mod => return Ok(number(at.op(if op == Div { Op::Div } else { Op::Mod }, [a, b]), a_bits)),
            Mul => return Ok(number(at.op(Op::Mul, [a, b]), a_bits.zip(b_bits).map(|(a, b)| a.saturating_add(b)))),
            Shl => {
                let most = shift.or_else(|| 1usize.checked_shl(b_bits?.try_into().ok()?));
                (at.op(Op::Mul, [x, power]), a_bits.zip(most).map(|(bits, most)| bits.saturating_add(most)))
            }
            Shr => (at.op(Op::Div, [at.op(Op::Sub, [x.clone(), low(&x, power.clone())]), power]), a_bits),
            _ => {
                let width = mask.map(|mask| IBig::from(mask).bit_len()).or(wider).filter(|&width| width <= MAX_BITWISE);
                let width = width.ok_or_else(|| {
                    Diagnostic::new("limit", at.0, format!("an operand may have over {MAX_BITWISE} bits"))
                })?;
                let weighted =
                    |set: [Expr; 2], weight: IBig| at.op(Op::Ite, [at.op(Op::And, set), at.int(weight), at.int(0)]);
                let digits = (0..width).filter(|&digit| mask.is_none_or(|mask| mask >> digit & 1 == 1)).map(|digit| {
                    let weight = IBig::ONE << digit;
                    weighted(
                        [&x, &y].map(|e| at.op(Op::Ge, [low(e, at.int(&weight * 2)), at.int(weight.clone())])),
                        weight,
                    )
                });
                let sign = weighted([&x, &y].map(|e| at.op(Op::Lt, [e.clone(), at.int(0)])), -(IBig::ONE << width));
                let both = digits.fold(sign, |sum, digit| at.op(Op::Add, [sum, digit]));
                let without = |times: u8| {
                    at.op(
                        Op::Sub,
                        [at.op(Op::Add, [x.clone(), y.clone()]), at.op(Op::Mul, [at.int(times), both.clone()])],
                    )
                };
                (if op == BitAnd { both.clone() } else { without(if op == BitOr { 1 } else { 2 }) }, wider)
            }
        };
        Ok(number(at.given(first, a, at.given(second, b, value)), bits))
    }
}
