//! Sets that are given by a rule: their size, members and elements, without listing them until that is needed.

use std::sync::Arc;

use dashu_int::{IBig, UBig};

use super::{Evaluator, Result, refuse};
use crate::model::{LazySet, MAX_DIGITS, Type, Value};
use crate::source::Span;

/// The most elements that a set, list or map can have once it is listed.
pub const MAX_LISTED: usize = 1 << 22;

#[derive(Clone, PartialEq, PartialOrd)]
pub enum Size {
    Exactly(UBig),
    /// Finite, with more than [`MAX_DIGITS`] digits.
    Vast,
    Infinite,
}

impl Size {
    pub fn at_most(&self, limit: usize) -> Option<usize> {
        let Size::Exactly(size) = self else { return None };
        usize::try_from(size).ok().filter(|&size| size <= limit)
    }

    fn is(&self, n: usize) -> bool {
        self.at_most(n) == Some(n)
    }

    fn power(self, exponent: Size) -> Size {
        use dashu_int::ops::BitTest;
        match (&self, exponent.at_most(MAX_DIGITS)) {
            (_, Some(0)) => Size::Exactly(UBig::ONE),
            _ if self.is(0) || self.is(1) => self,
            (Size::Exactly(base), Some(n)) if (base.bit_len() - 1) * n <= MAX_DIGITS => Size::Exactly(base.pow(n)),
            _ if self == Size::Infinite || exponent == Size::Infinite => Size::Infinite,
            _ => Size::Vast,
        }
    }

    fn times(self, other: Size) -> Size {
        match (self, other) {
            (Size::Exactly(a), Size::Exactly(b)) => Size::Exactly(a * b),
            (a, b) if a.is(0) || b.is(0) => Size::Exactly(UBig::ZERO),
            (a, b) => {
                if a > b {
                    a
                } else {
                    b
                }
            }
        }
    }
}

pub fn size(set: &Value) -> Size {
    let exactly = |n: usize| Size::Exactly(n.into());
    let rule = match set {
        Value::Lazy(rule) => &**rule,
        Value::Set(items) => return exactly(items.len()),
        _ => return exactly(0),
    };
    match rule {
        LazySet::Range(low, high) => Size::Exactly(UBig::try_from(high - low + IBig::ONE).unwrap_or_default()),
        LazySet::Powerset(base) => exactly(2).power(size(base)),
        LazySet::Product(factors) => factors.iter().map(size).fold(exactly(1), Size::times),
        LazySet::Maps(from, to) => size(to).power(size(from)),
        LazySet::Lists(base) if size(base).is(0) => exactly(1),
        LazySet::Int | LazySet::Nat | LazySet::Lists(_) | LazySet::Values(..) => Size::Infinite,
    }
}

/// Whether listing a set once is cheaper than applying its rule again and again.
pub fn is_small(set: &Value) -> bool {
    size(set).at_most(256).is_some()
}

fn has_type(value: &Value, ty: &Type, size: usize) -> bool {
    match (value, ty) {
        (Value::Set(items), Type::Set(ty)) | (Value::List(items), Type::List(ty, _)) => {
            items.len() <= size && items.iter().all(|item| has_type(item, ty, size))
        }
        (Value::Map(entries), Type::Map(key, value)) => {
            entries.len() <= size && entries.iter().all(|(k, v)| has_type(k, key, size) && has_type(v, value, size))
        }
        (Value::Tuple(items), Type::Tuple(types)) => items.iter().zip(types).all(|(v, ty)| has_type(v, ty, size)),
        (Value::Record(fields), Type::Record(types)) => {
            fields.iter().zip(types).all(|(v, ty)| has_type(&v.1, &ty.1, size))
        }
        (Value::Variant(tag, payload), Type::Sum(tags)) => {
            tags.iter().any(|(name, ty)| name == tag && has_type(&Value::payload(payload), ty, size))
        }
        (Value::Bool(_), Type::Bool) | (Value::Int(_) | Value::Big(_), Type::Int) | (Value::Str(_), Type::Str) => true,
        _ => false,
    }
}

impl Evaluator<'_> {
    /// Lists a lazy set unless it is too large, so that equal sets look alike.
    pub(super) fn settle(&mut self, value: Value, span: Span) -> Result<Value> {
        let Value::Lazy(rule) = &value else { return Ok(value) };
        if size(&value).at_most(MAX_LISTED).is_some() {
            return Ok(Value::Set(self.list(value, span)?));
        }
        let mut settle = |part: &Value| self.settle(part.clone(), span);
        Ok(Value::from(match &**rule {
            LazySet::Powerset(base) => LazySet::Powerset(settle(base)?),
            LazySet::Product(factors) => LazySet::Product(factors.iter().map(settle).collect::<Result<_>>()?),
            LazySet::Maps(from, to) => LazySet::Maps(settle(from)?, settle(to)?),
            LazySet::Lists(base) => LazySet::Lists(settle(base)?),
            other => other.clone(),
        }))
    }

    /// The elements in canonical order.
    pub(super) fn list(&mut self, set: Value, span: Span) -> Result<Arc<[Value]>> {
        if let Value::Set(items) = set {
            return Ok(items);
        }
        let count = self.count(&set, MAX_LISTED, span)?;
        let set = self.prepare(set, span)?;
        let items = (0..count).map(|index| self.tick().map(|()| element(&set, index)));
        let mut items = items.collect::<Result<Vec<_>>>()?;
        items.sort();
        Ok(items.into())
    }

    /// The number of elements of a set that is about to be walked.
    pub(super) fn count(&self, set: &Value, limit: usize, span: Span) -> Result<usize> {
        match size(set) {
            Size::Infinite => refuse(span, "cannot enumerate an infinite set"),
            size => size
                .at_most(limit)
                .map_or_else(|| refuse(span, format!("cannot enumerate a set of more than {limit} elements")), Ok),
        }
    }

    /// Lists the parts of a rule that [`element`] needs listed.
    pub(super) fn prepare(&mut self, set: Value, span: Span) -> Result<Value> {
        let Value::Lazy(rule) = &set else { return Ok(set) };
        if size(&set).is(0) {
            return Ok(Value::set(Vec::new()));
        }
        Ok(Value::from(match &**rule {
            LazySet::Powerset(base) => LazySet::Powerset(Value::Set(self.list(base.clone(), span)?)),
            LazySet::Maps(from, to) => {
                LazySet::Maps(Value::Set(self.list(from.clone(), span)?), self.prepare(to.clone(), span)?)
            }
            LazySet::Product(factors) => {
                LazySet::Product(factors.iter().map(|f| self.prepare(f.clone(), span)).collect::<Result<_>>()?)
            }
            LazySet::Lists(base) => LazySet::Lists(self.prepare(base.clone(), span)?),
            _ => return Ok(set),
        }))
    }

    /// `item` must be settled.
    pub(super) fn contains(&mut self, set: &Value, item: &Value, span: Span) -> Result<bool> {
        let rule = match set {
            Value::Set(items) => return Ok(items.binary_search(item).is_ok()),
            Value::Lazy(rule) => &**rule,
            _ => return super::ill_typed(span),
        };
        Ok(match (rule, item) {
            (LazySet::Int, _) => true,
            (LazySet::Nat, _) => *item >= Value::Int(0),
            (LazySet::Range(low, high), _) => item.integer().is_some_and(|n| *low <= n && n <= *high),
            (LazySet::Values(ty, size), _) => has_type(item, ty, *size),
            (LazySet::Powerset(base), _) => self.subset(item, base, span)?,
            (LazySet::Product(factors), Value::Tuple(items)) => self.all_in(factors.iter().zip(&**items), span)?,
            (LazySet::Lists(base), Value::List(items)) => self.all_in(items.iter().map(|item| (base, item)), span)?,
            (LazySet::Maps(from, to), Value::Map(entries)) => {
                size(from).is(entries.len())
                    && self.all_in(entries.iter().flat_map(|(key, value)| [(from, key), (to, value)]), span)?
            }
            _ => return super::ill_typed(span),
        })
    }

    fn all_in<'a>(&mut self, pairs: impl Iterator<Item = (&'a Value, &'a Value)>, span: Span) -> Result<bool> {
        for (set, item) in pairs {
            if !self.contains(set, item, span)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn subset(&mut self, part: &Value, whole: &Value, span: Span) -> Result<bool> {
        if part == whole {
            return Ok(true);
        }
        if size(part) > size(whole) {
            return Ok(false);
        }
        if let (Value::Lazy(a), Value::Lazy(b), false) = (part, whole, size(part).is(0)) {
            match (&**a, &**b) {
                (_, LazySet::Int) => return Ok(true),
                (LazySet::Int, _) => return Ok(false),
                (LazySet::Range(low, high), _) => {
                    let ends = [low.clone().into(), high.clone().into()];
                    return self.all_in(ends.iter().map(|end| (whole, end)), span);
                }
                (LazySet::Powerset(a), LazySet::Powerset(b)) => return self.subset(a, b, span),
                _ => {}
            }
        }
        let items = self.list(part.clone(), span)?;
        self.all_in(items.iter().map(|item| (whole, item)), span)
    }
}

/// The element with this number, of a finite set from [`Evaluator::prepare`]. The numbering is not the canonical order.
pub fn element(set: &Value, mut index: usize) -> Value {
    let rule = match set {
        Value::Lazy(rule) => &**rule,
        Value::Set(items) => return items[index].clone(),
        _ => return Value::unit(),
    };
    if let LazySet::Range(low, _) = rule {
        return (low + index).into();
    }
    let mut digit = |base: usize| {
        let digit = index % base;
        index /= base;
        digit
    };
    assemble(rule, &mut |part| match part {
        Some(part) => element(part, digit(size(part).at_most(usize::MAX).unwrap_or(usize::MAX))),
        None => Value::Bool(digit(2) == 1),
    })
}

/// Some element of a non-empty set from [`Evaluator::prepare`]. Unbounded integers are drawn with up to `digits`
/// digits.
pub fn draw(set: &Value, rng: &mut fastrand::Rng, digits: usize) -> Option<Value> {
    use dashu_int::ops::BitTest;
    let mut natural = |digits: usize| {
        let bytes: Vec<u8> = (0..digits.div_ceil(8)).map(|_| rng.u8(..)).collect();
        IBig::from(UBig::from_le_bytes(&bytes) >> (bytes.len() * 8 - digits))
    };
    let rule = match set {
        Value::Lazy(rule) => &**rule,
        Value::Set(items) => return rng.choice(&**items).cloned(),
        _ => return None,
    };
    Some(match rule {
        LazySet::Int => (natural(digits) - (IBig::ONE << (digits - 1))).into(),
        LazySet::Nat => natural(digits).into(),
        LazySet::Range(low, high) => {
            let count = high - low + IBig::ONE;
            (low + natural(count.bit_len() + 32) % count).into()
        }
        LazySet::Values(..) => return None,
        _ => {
            let mut complete = true;
            let value = assemble(rule, &mut |part| match part {
                Some(part) => draw(part, rng, digits).unwrap_or_else(|| {
                    complete = false;
                    Value::unit()
                }),
                None => Value::Bool(rng.bool()),
            });
            return complete.then_some(value);
        }
    })
}

/// Builds an element of a compound set. `choose` gives an element of a part, or a Boolean for `None`.
fn assemble(rule: &LazySet, choose: &mut dyn FnMut(Option<&Value>) -> Value) -> Value {
    match rule {
        LazySet::Powerset(Value::Set(base)) => {
            Value::Set(base.iter().filter(|_| choose(None) == Value::Bool(true)).cloned().collect())
        }
        LazySet::Product(factors) => Value::Tuple(factors.iter().map(|factor| choose(Some(factor))).collect()),
        LazySet::Maps(Value::Set(keys), to) => Value::Map(keys.iter().map(|k| (k.clone(), choose(Some(to)))).collect()),
        LazySet::Lists(base) => {
            let mut items = Vec::new();
            while !size(base).is(0) && choose(None) == Value::Bool(true) {
                items.push(choose(Some(base)));
            }
            Value::List(items.into())
        }
        _ => Value::unit(),
    }
}
