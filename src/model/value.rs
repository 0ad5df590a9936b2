//! Values, their one canonical order, and how they are written.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use dashu_int::IBig;
use itertools::Itertools;
use ustr::Ustr;

use super::Type;

/// The most binary digits of a product or a power.
pub const MAX_DIGITS: usize = 1 << 20;

/// Equal values have equal representations, provided that a [`Value::Lazy`] is only ever a set too large to list.
///
/// The tag takes a whole word, since a value that is written in bytes and then copied in words stalls the processor.
#[derive(Debug, PartialEq, Eq, Hash)]
#[repr(u64)]
pub enum Value {
    Bool(bool),
    Int(i64),
    /// An integer that does not fit [`Value::Int`].
    Big(Arc<IBig>),
    Str(Ustr),
    Tuple(Arc<[Value]>),
    /// Sorted by field name.
    Record(Arc<[(Ustr, Value)]>),
    Variant(Ustr, Option<Arc<Value>>),
    List(Arc<[Value]>),
    /// Sorted, without repeats.
    Set(Arc<[Value]>),
    /// Sorted by key, without repeats.
    Map(Arc<[(Value, Value)]>),
    Lazy(Arc<LazySet>),
}

/// A set given by a rule.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LazySet {
    Int,
    Nat,
    Range(IBig, IBig),
    Powerset(Value),
    Product(Vec<Value>),
    /// From the first set to the second.
    Maps(Value, Value),
    Lists(Value),
    /// The values of a type whose collections have at most so many elements.
    Values(Type, usize),
}

impl Value {
    pub fn unit() -> Value {
        Value::Tuple(Arc::default())
    }

    pub fn str(text: &str) -> Value {
        Value::Str(text.into())
    }

    /// Most variants carry `()`, which is left out so that they need no allocation.
    pub fn variant(tag: Ustr, payload: Value) -> Value {
        let bare = matches!(&payload, Value::Tuple(items) if items.is_empty());
        Value::Variant(tag, (!bare).then(|| Arc::new(payload)))
    }

    pub fn payload(payload: &Option<Arc<Value>>) -> Value {
        payload.as_deref().cloned().unwrap_or_else(Value::unit)
    }

    pub fn set(mut items: Vec<Value>) -> Value {
        items.sort_unstable();
        items.dedup();
        Value::Set(items.into())
    }

    /// Of entries with the same key, the last is kept.
    pub fn map(mut entries: Vec<(Value, Value)>) -> Value {
        entries.reverse();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Value::Map(entries.into())
    }

    /// Whether two collections are one and the same in memory, which is a quick way to know that they are equal.
    pub fn shares(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Set(a), Value::Set(b)) | (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
            (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    pub fn integer(&self) -> Option<IBig> {
        match self {
            Value::Int(n) => Some((*n).into()),
            Value::Big(n) => Some((**n).clone()),
            _ => None,
        }
    }
}

/// As the derived one, but always in line: most of evaluation is copying small values.
impl Clone for Value {
    #[inline(always)]
    fn clone(&self) -> Value {
        match self {
            Value::Bool(b) => Value::Bool(*b),
            Value::Int(n) => Value::Int(*n),
            Value::Big(n) => Value::Big(n.clone()),
            Value::Str(text) => Value::Str(*text),
            Value::Tuple(items) => Value::Tuple(items.clone()),
            Value::Record(fields) => Value::Record(fields.clone()),
            Value::Variant(tag, payload) => Value::Variant(*tag, payload.clone()),
            Value::List(items) => Value::List(items.clone()),
            Value::Set(items) => Value::Set(items.clone()),
            Value::Map(entries) => Value::Map(entries.clone()),
            Value::Lazy(set) => Value::Lazy(set.clone()),
        }
    }
}

impl From<IBig> for Value {
    fn from(n: IBig) -> Value {
        i64::try_from(&n).map_or_else(|_| Value::Big(Arc::new(n)), Value::Int)
    }
}

impl From<LazySet> for Value {
    fn from(set: LazySet) -> Value {
        Value::Lazy(Arc::new(set))
    }
}

/// Integers by size, strings and tags by their bytes, everything else lexicographically by its parts.
/// Only values of one type are ever compared.
impl Ord for Value {
    #[inline]
    fn cmp(&self, other: &Value) -> Ordering {
        if let (Value::Int(a), Value::Int(b)) = (self, other) { a.cmp(b) } else { self.cmp_parts(other) }
    }
}

impl Value {
    /// The same as `==`, with the commonest cases in line.
    #[inline(always)]
    pub fn equals(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Str(a), Value::Str(b)) | (Value::Variant(a, None), Value::Variant(b, None)) => a == b,
            _ => self == other,
        }
    }

    fn cmp_parts(&self, other: &Value) -> Ordering {
        use Value::*;
        let by_text = |a: &Ustr, b: &Ustr| if a == b { Ordering::Equal } else { a.bytes().cmp(b.bytes()) };
        match (self, other) {
            (Bool(a), Bool(b)) => a.cmp(b),
            (Str(a), Str(b)) => by_text(a, b),
            (Tuple(a), Tuple(b)) | (List(a), List(b)) | (Set(a), Set(b)) => a.cmp(b),
            (Record(a), Record(b)) => a.iter().map(|field| &field.1).cmp(b.iter().map(|field| &field.1)),
            (Variant(a, x), Variant(b, y)) => by_text(a, b).then_with(|| x.cmp(y)),
            (Map(a), Map(b)) => a.cmp(b),
            (Lazy(a), Lazy(b)) => a.cmp(b),
            (Lazy(_), _) => Ordering::Greater,
            (_, Lazy(_)) => Ordering::Less,
            _ => self.integer().cmp(&other.integer()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Value) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// As a Quint expression.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Bool(b) => write!(f, "{b}"),
            Value::Int(n) => write!(f, "{n}"),
            Value::Big(n) => write!(f, "{n}"),
            Value::Str(text) => write!(f, "{:?}", text.as_str()),
            Value::Tuple(items) => write!(f, "({})", items.iter().format(", ")),
            Value::Record(fields) => {
                write!(f, "{{ {} }}", fields.iter().format_with(", ", |(k, v), f| f(&format_args!("{k}: {v}"))))
            }
            Value::Variant(tag, None) => write!(f, "{tag}"),
            Value::Variant(tag, Some(payload)) => write!(f, "{tag}({payload})"),
            Value::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Value::Set(items) => write!(f, "Set({})", items.iter().format(", ")),
            Value::Map(entries) => {
                write!(f, "Map({})", entries.iter().format_with(", ", |(k, v), f| f(&format_args!("{k} -> {v}"))))
            }
            Value::Lazy(set) => match &**set {
                LazySet::Int => write!(f, "Int"),
                LazySet::Nat => write!(f, "Nat"),
                LazySet::Range(low, high) => write!(f, "to({low}, {high})"),
                LazySet::Powerset(base) => write!(f, "powerset({base})"),
                LazySet::Product(factors) => write!(f, "tuples({})", factors.iter().format(", ")),
                LazySet::Maps(from, to) => write!(f, "setOfMaps({from}, {to})"),
                LazySet::Lists(base) => write!(f, "allLists({base})"),
                LazySet::Values(_, size) => write!(f, "apalache::generate({size})"),
            },
        }
    }
}
