//! The built-in operators on values.

use std::cmp::Ordering;
use std::sync::Arc;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use itertools::Itertools;

use super::sets::{self, MAX_LISTED, Size};
use super::{Evaluator, Result, error, ill_typed, refuse};
use crate::model::{Binder, Expr, LazySet, MAX_DIGITS, Op, Slot, Value};
use crate::source::Span;

type Entries = Arc<[(Value, Value)]>;

impl<'p> Evaluator<'p> {
    /// The operators that guards are made of. The rest are kept apart, so that this stack frame stays small.
    pub(super) fn apply(&mut self, op: Op, args: &'p [Expr], span: Span) -> Result<Value> {
        Ok(Value::Bool(match op {
            Op::Eq | Op::Iff => self.on_both(args, Value::equals)?,
            Op::Neq => !self.on_both(args, Value::equals)?,
            Op::Not => !self.truth(&args[0])?,
            Op::And | Op::All => !self.finds(args, false)?,
            Op::Or => self.finds(args, true)?,
            Op::Implies => !self.truth(&args[0])? || self.truth(&args[1])?,
            Op::Ite => {
                let branch = if self.truth(&args[0])? { 1 } else { 2 };
                return self.eval(&args[branch]);
            }
            Op::Lt => self.compare(args)?.is_lt(),
            Op::Le => self.compare(args)?.is_le(),
            Op::Gt => self.compare(args)?.is_gt(),
            Op::Ge => self.compare(args)?.is_ge(),
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod | Op::Pow => {
                return self.on_both(args, |a, b| arithmetic(op, a, b, span))?;
            }
            Op::Contains if matches!(self.peek(&args[0]), Some(Value::Set(_))) => {
                self.on_both(args, |set, item| matches!(set, Value::Set(items) if items.binary_search(item).is_ok()))?
            }
            Op::Contains => {
                let (set, item) = (self.eval(&args[0])?, self.value(&args[1])?);
                self.contains(&set, &item, span)?
            }
            Op::In => {
                let (item, set) = (self.value(&args[0])?, self.eval(&args[1])?);
                self.contains(&set, &item, span)?
            }
            Op::Get => {
                return self.on_both(args, |map, key| match map {
                    Value::Map(entries) => Ok(entries[position(entries, key, span)?].1.clone()),
                    _ => ill_typed(span),
                })?;
            }
            Op::Union
            | Op::Append
            | Op::Concat
            | Op::Range
            | Op::Put
            | Op::Flatten
            | Op::Indices
            | Op::Keys
            | Op::Tail
            | Op::Slice => {
                return self.apply_rest(op, args, span).and_then(|value| self.made(value));
            }
            _ => return self.apply_rest(op, args, span),
        }))
    }

    #[inline(never)]
    fn apply_rest(&mut self, op: Op, args: &'p [Expr], span: Span) -> Result<Value> {
        Ok(match op {
            // Every branch of an `any` can be the one taken, so an error in any of them counts.
            Op::Any => Value::Bool(args.iter().try_fold(false, |any, arg| self.truth(arg).map(|b| any | b))?),
            Op::Neg => arithmetic(Op::Sub, &Value::Int(0), &self.eval(&args[0])?, span)?,
            Op::Tuple => Value::Tuple(self.values(args)?.into()),
            Op::FieldNames => match self.eval(&args[0])? {
                Value::Record(fields) => Value::Set(fields.iter().map(|field| Value::Str(field.0)).collect()),
                _ => return ill_typed(span),
            },
            Op::Assert if self.truth(&args[0])? => Value::Bool(true),
            Op::Assert => return error(span, "the assertion failed"),
            Op::Debug => self.debug(args)?,
            Op::Primed => self.primed(&args[0])?,
            Op::Holds => Value::Bool(self.truth(&args[0]).or_else(super::false_if_error)?),
            Op::Enabled => Value::Bool(self.enabled(&args[0])?),

            Op::Set if args.len() == 1 => Value::Set(Arc::new([self.value(&args[0])?])),
            Op::Set if args.is_empty() => self.empty_set.clone(),
            Op::Set => Value::set(self.values(args)?),
            Op::To => LazySet::Range(self.integer(&args[0])?, self.integer(&args[1])?).into(),
            Op::Subseteq => {
                let (part, whole) = (self.eval(&args[0])?, self.eval(&args[1])?);
                Value::Bool(self.subset(&part, &whole, span)?)
            }
            Op::Union => Value::Set(listed(union(self.elements(&args[0])?, self.elements(&args[1])?), span)?),
            Op::Intersect | Op::Exclude => {
                let (mut left, mut right) = (self.eval(&args[0])?, self.eval(&args[1])?);
                if op == Op::Intersect && sets::size(&left) > sets::size(&right) {
                    (left, right) = (right, left);
                }
                let items = self.list(left, span)?;
                Value::Set(retain(items, |item| Ok(self.contains(&right, item, span)? == (op == Op::Intersect)))?)
            }
            Op::Size => match sets::size(&self.eval(&args[0])?) {
                Size::Exactly(size) => IBig::from(size).into(),
                Size::Vast => return too_many_digits(span),
                Size::Infinite => return error(span, "an infinite set has no size"),
            },
            Op::IsFinite => self.eval(&args[0]).map(|_| Value::Bool(true))?,
            Op::Flatten => {
                let mut all = Vec::new();
                for set in self.elements(&args[0])?.iter() {
                    all.extend_from_slice(&self.list(set.clone(), span)?);
                    within_limit(all.len(), span)?;
                }
                Value::set(all)
            }
            Op::Powerset => LazySet::Powerset(self.eval(&args[0])?).into(),
            Op::Tuples => LazySet::Product(args.iter().map(|arg| self.eval(arg)).collect::<Result<_>>()?).into(),
            Op::SetOfMaps => LazySet::Maps(self.eval(&args[0])?, self.eval(&args[1])?).into(),
            Op::AllLists => LazySet::Lists(self.eval(&args[0])?).into(),
            Op::AllListsUpTo => {
                let (base, longest) = (self.elements(&args[0])?, self.integer(&args[1])?);
                let (mut lists, mut next, mut stored) = (vec![Vec::new()], 0, 0);
                while next < lists.len() && IBig::from(lists[next].len()) < longest {
                    stored += (lists[next].len() + 1) * base.len();
                    within_limit(stored, span)?;
                    let shorter = lists[next].clone();
                    lists.extend(base.iter().map(|item| [&shorter[..], std::slice::from_ref(item)].concat()));
                    next += 1;
                }
                Value::set(lists.into_iter().map(|list| Value::List(list.into())).collect())
            }
            Op::GetOnlyElement | Op::ChooseSome => match &*self.elements(&args[0])? {
                [only] => only.clone(),
                [least, ..] if op == Op::ChooseSome => least.clone(),
                items => return error(span, format!("the set has {} elements, not one", items.len())),
            },

            Op::Map => pairs(&self.values(args)?, span)?,
            Op::SetToMap => pairs(&self.elements(&args[0])?, span)?,
            Op::Keys => Value::Set(self.entries(&args[0])?.iter().map(|entry| entry.0.clone()).collect()),
            Op::Update | Op::Put => {
                let (entries, key, value) = (self.entries(&args[0])?, self.value(&args[1])?, self.value(&args[2])?);
                let at = if op == Op::Put {
                    entries.binary_search_by(|entry| entry.0.cmp(&key))
                } else {
                    Ok(position(&entries, &key, span)?)
                };
                match at {
                    Ok(at) => replace(entries, at, value),
                    Err(at) => Value::Map(inserted(&entries, at, (key, value))),
                }
            }

            Op::List => Value::List(self.values(args)?.into()),
            Op::Length => Value::Int(self.items(&args[0])?.len() as i64),
            Op::Indices => Value::Set((0..self.items(&args[0])?.len() as i64).map(Value::Int).collect()),
            Op::Append => {
                let items = self.items(&args[0])?;
                Value::List(inserted(&items, items.len(), self.value(&args[1])?))
            }
            Op::Concat => {
                let (front, back) = (self.items(&args[0])?, self.items(&args[1])?);
                within_limit(front.len() + back.len(), span)?;
                Value::List(front.iter().chain(&*back).cloned().collect())
            }
            Op::Head | Op::Tail => match self.items(&args[0])?.split_first() {
                Some((head, _)) if op == Op::Head => head.clone(),
                Some((_, tail)) => Value::List(tail.into()),
                None => return error(span, "the list is empty"),
            },
            Op::Nth | Op::ReplaceAt => {
                let (mut items, index) = (self.items(&args[0])?, self.index(&args[1])?);
                let value = args.get(2).map(|value| self.value(value)).transpose()?;
                let Some(at) = index.filter(|&at| at < items.len()) else { return out_of_range(&items, span) };
                let Some(value) = value else { return Ok(items[at].clone()) };
                Arc::make_mut(&mut items)[at] = value;
                Value::List(items)
            }
            Op::Slice => {
                let (items, start, end) = (self.items(&args[0])?, self.index(&args[1])?, self.index(&args[2])?);
                match start.zip(end).and_then(|(start, end)| items.get(start..end)) {
                    Some(slice) => Value::List(slice.into()),
                    None => return out_of_range(&items, span),
                }
            }
            Op::Range => {
                let (start, end) = (self.integer(&args[0])?, self.integer(&args[1])?);
                let length = usize::try_from((&end - &start).unsigned_abs()).unwrap_or(usize::MAX);
                within_limit(length, span)?;
                Value::List((0..length).map(|i| if start < end { &start + i } else { &start - i }.into()).collect())
            }
            _ => return refuse(span, "a temporal operator has no value in a single state"),
        })
    }

    pub(super) fn iterate(
        &mut self,
        binder: Binder,
        args: &'p [Expr],
        item: Slot,
        acc: Slot,
        body: &'p Expr,
    ) -> Result<Value> {
        let on = |this: &mut Self, value: &Value| {
            this.tick()?;
            this.bind(item, value.clone());
            this.value(body)
        };
        let test = |this: &mut Self, value: &Value| Ok(matches!(on(this, value)?, Value::Bool(true)));
        let items = match binder {
            Binder::SetBy => {
                let (entries, key) = (self.entries(&args[0])?, self.value(&args[1])?);
                let at = position(&entries, &key, args[1].span)?;
                let value = on(self, &entries[at].1)?;
                return Ok(replace(entries, at, value));
            }
            Binder::Select | Binder::Foldl | Binder::Foldr => self.items(&args[0])?,
            _ => self.elements(&args[0])?,
        };
        Ok(match binder {
            // Every element is visited, so an error on any of them surfaces whatever the order.
            Binder::Exists => Value::Bool(items.iter().try_fold(false, |any, x| test(self, x).map(|b| any | b))?),
            Binder::Forall => Value::Bool(items.iter().try_fold(true, |all, x| test(self, x).map(|b| all & b))?),
            Binder::Filter => Value::Set(retain(items, |x| test(self, x))?),
            Binder::Select => Value::List(retain(items, |x| test(self, x))?),
            Binder::Map => Value::set(items.iter().map(|x| on(self, x)).collect::<Result<_>>()?),
            Binder::MapBy => Value::Map(items.iter().map(|x| Ok((x.clone(), on(self, x)?))).collect::<Result<_>>()?),
            _ => {
                let mut result = self.eval(&args[1])?;
                for index in 0..items.len() {
                    self.bind(acc, result);
                    result = on(self, &items[if binder == Binder::Foldr { items.len() - 1 - index } else { index }])?;
                }
                result
            }
        })
    }

    /// Whether some operand has the `wanted` value; those after it are not evaluated.
    fn finds(&mut self, args: &'p [Expr], wanted: bool) -> Result<bool> {
        for arg in args {
            if self.truth(arg)? == wanted {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    fn compare(&mut self, args: &'p [Expr]) -> Result<Ordering> {
        self.on_both(args, Value::cmp)
    }

    pub(super) fn integer(&mut self, e: &'p Expr) -> Result<IBig> {
        self.eval(e)?.integer().map_or_else(|| ill_typed(e.span), Ok)
    }

    /// `None` for an integer that no list has as an index.
    pub(super) fn index(&mut self, e: &'p Expr) -> Result<Option<usize>> {
        Ok(if let Value::Int(n) = self.eval(e)? { usize::try_from(n).ok() } else { None })
    }

    fn elements(&mut self, e: &'p Expr) -> Result<Arc<[Value]>> {
        let set = self.eval(e)?;
        self.list(set, e.span)
    }

    fn items(&mut self, e: &'p Expr) -> Result<Arc<[Value]>> {
        if let Value::List(items) = self.eval(e)? { Ok(items) } else { ill_typed(e.span) }
    }

    #[inline]
    fn entries(&mut self, e: &'p Expr) -> Result<Entries> {
        if let Value::Map(entries) = self.eval(e)? { Ok(entries) } else { ill_typed(e.span) }
    }
}

#[inline]
fn arithmetic(op: Op, a: &Value, b: &Value, span: Span) -> Result<Value> {
    if let (&Value::Int(a), &Value::Int(b)) = (a, b) {
        let small = match op {
            Op::Add => a.checked_add(b),
            Op::Sub => a.checked_sub(b),
            Op::Mul => a.checked_mul(b),
            Op::Div => a.checked_div(b),
            Op::Mod => a.checked_rem(b),
            _ => u32::try_from(b).ok().filter(|&b| b > 0).and_then(|b| a.checked_pow(b)),
        };
        if let Some(result) = small {
            return Ok(Value::Int(result));
        }
    }
    a.integer().zip(b.integer()).map_or_else(|| ill_typed(span), |(a, b)| big_arithmetic(op, a, b, span))
}

fn big_arithmetic(op: Op, a: IBig, b: IBig, span: Span) -> Result<Value> {
    Ok(Value::from(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul if a.bit_len() + b.bit_len() > MAX_DIGITS => return too_many_digits(span),
        Op::Mul => a * b,
        Op::Div | Op::Mod if b.is_zero() => return error(span, "division by zero"),
        Op::Div => a / b,
        Op::Mod => a % b,
        _ if b < IBig::ZERO => return error(span, "a negative exponent"),
        _ if a.is_zero() && b.is_zero() => return error(span, "0^0 is undefined"),
        // The powers of 0, 1 and -1 repeat, so any exponent can be cut down to 1 or 2.
        _ if (&a).unsigned_abs().bit_len() <= 1 => a.pow(if b.bit(0) { 1 } else { 2 }),
        _ => match usize::try_from(b).ok().filter(|b| b.saturating_mul(a.bit_len().max(2) - 1) <= MAX_DIGITS) {
            Some(exponent) => a.pow(exponent),
            None => return too_many_digits(span),
        },
    }))
}

fn union(a: Arc<[Value]>, b: Arc<[Value]>) -> Arc<[Value]> {
    let (large, small) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    match &*small {
        [] => large,
        [item] => large.binary_search(item).map_or_else(|at| inserted(&large, at, item.clone()), |_| large.clone()),
        _ => large.iter().merge(&*small).dedup().cloned().collect(),
    }
}

/// Built from iterators of known length, so that it takes one allocation.
fn inserted<T: Clone>(items: &[T], at: usize, item: T) -> Arc<[T]> {
    items[..at].iter().cloned().chain([item]).chain(items[at..].iter().cloned()).collect()
}

fn retain(items: Arc<[Value]>, mut keep: impl FnMut(&Value) -> Result<bool>) -> Result<Arc<[Value]>> {
    let mut kept = Vec::new();
    for item in items.iter() {
        if keep(item)? {
            kept.push(item.clone());
        }
    }
    Ok(if kept.len() == items.len() { items } else { kept.into() })
}

fn replace(mut entries: Entries, at: usize, value: Value) -> Value {
    if !entries[at].1.equals(&value) {
        Arc::make_mut(&mut entries)[at].1 = value;
    }
    Value::Map(entries)
}

fn pairs(pairs: &[Value], span: Span) -> Result<Value> {
    let entry = |pair: &Value| match pair {
        Value::Tuple(items) if items.len() == 2 => Ok((items[0].clone(), items[1].clone())),
        _ => ill_typed(span),
    };
    Ok(Value::map(pairs.iter().map(entry).collect::<Result<_>>()?))
}

#[inline]
fn position(entries: &Entries, key: &Value, span: Span) -> Result<usize> {
    // Most maps are keyed by a run of integers, where the key tells its position.
    if let (Some((Value::Int(first), _)), Value::Int(wanted)) = (entries.first(), key)
        && let Ok(at) = usize::try_from(wanted.wrapping_sub(*first))
        && entries.get(at).is_some_and(|entry| entry.0.equals(key))
    {
        return Ok(at);
    }
    entries.binary_search_by(|entry| entry.0.cmp(key)).or_else(|_| missing(key, span))
}

fn missing<T>(key: &Value, span: Span) -> Result<T> {
    error(span, format!("the map has no key {key}"))
}

fn out_of_range<T>(items: &[Value], span: Span) -> Result<T> {
    error(span, format!("the index is outside a list of length {}", items.len()))
}

fn too_many_digits<T>(span: Span) -> Result<T> {
    refuse(span, format!("an integer of more than {MAX_DIGITS} bits"))
}

fn within_limit(length: usize, span: Span) -> Result<()> {
    if length > MAX_LISTED { refuse(span, format!("a collection of more than {MAX_LISTED} elements")) } else { Ok(()) }
}

fn listed(items: Arc<[Value]>, span: Span) -> Result<Arc<[Value]>> {
    within_limit(items.len(), span).map(|()| items)
}
