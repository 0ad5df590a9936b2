//! Rust values as values of the model.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::Value;

/// A Rust type that stands for a type of the model.
pub trait Modelled: Sized {
    fn to_value(&self) -> Value;
    /// `None` for a value of another type, or an integer of over 64 bits.
    fn from_value(value: &Value) -> Option<Self>;
}

pub fn record<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Record(BTreeMap::from(fields).into_iter().map(|(name, value)| (name.into(), value)).collect())
}

pub fn field<T: Modelled>(record: &Value, name: &str) -> Option<T> {
    let Value::Record(fields) = record else { return None };
    T::from_value(&fields.iter().find(|field| field.0 == name)?.1)
}

pub fn argument<T: Modelled>(arguments: &[Value], position: usize) -> Option<T> {
    T::from_value(arguments.get(position)?)
}

macro_rules! modelled {
    ($([$($generics:tt)*] $ty:ty: $this:ident => $to:expr, $pattern:pat => $from:expr;)*) => {$(
        impl<$($generics)*> Modelled for $ty {
            fn to_value(&self) -> Value {
                let $this = self;
                $to
            }

            fn from_value(value: &Value) -> Option<Self> {
                if let $pattern = value { $from } else { None }
            }
        }
    )*};
}

modelled! {
    [] bool: b => Value::Bool(*b), Value::Bool(b) => Some(*b);
    [] i64: n => Value::Int(*n), Value::Int(n) => Some(*n);
    [] String: text => Value::str(text), Value::Str(text) => Some(text.to_string());
    [] (): _unit => Value::unit(), Value::Tuple(items) => items.is_empty().then_some(());
    [T: Modelled] Vec<T>:
        items => Value::List(items.iter().map(T::to_value).collect()),
        Value::List(items) => items.iter().map(T::from_value).collect();
    [T: Modelled + Ord] BTreeSet<T>:
        items => Value::set(items.iter().map(T::to_value).collect()),
        Value::Set(items) => items.iter().map(T::from_value).collect();
    [K: Modelled + Ord, V: Modelled] BTreeMap<K, V>:
        entries => Value::map(entries.iter().map(|(key, value)| (key.to_value(), value.to_value())).collect()),
        Value::Map(entries) => entries.iter().map(|(key, value)| K::from_value(key).zip(V::from_value(value))).collect();
}

macro_rules! tuples {
    ($(($($part:ident $position:tt)*))*) => {
        modelled! {$(
            [$($part: Modelled),*] ($($part,)*):
                parts => Value::Tuple([$(parts.$position.to_value()),*].into()),
                Value::Tuple(parts) => Some(($(argument(parts, $position)?,)*));
        )*}
    };
}

tuples! {
    (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
