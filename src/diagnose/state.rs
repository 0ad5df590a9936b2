//! An arbitrary state: any value of each variable's type, with collections up to a scope.

use itertools::Itertools;

use crate::circuit::symbol::{Case, Entry, Result, Sym, Symbols};
use crate::model::{Type, Value};

/// How many of the elements that runs gave a collection it may hold besides its arbitrary ones; half as many inside.
const KNOWN: usize = 24;

pub struct Maker<'s, 'p> {
    pub symbols: &'s mut Symbols<'p>,
    pub scope: usize,
    /// The strings of the spec, and one more for each that the state has held so far.
    pub texts: Vec<Value>,
}

/// All values of a type that has few.
fn values(ty: &Type) -> Option<Vec<Value>> {
    let product = |parts: &mut dyn Iterator<Item = &Type>| {
        let parts: Vec<_> = parts.map(values).collect::<Option<_>>()?;
        Some(parts.into_iter().multi_cartesian_product().take(KNOWN + 1))
    };
    let all: Vec<_> = match ty {
        Type::Bool => vec![Value::Bool(false), Value::Bool(true)],
        Type::Tuple(parts) => product(&mut parts.iter())?.map(|items| Value::Tuple(items.into())).collect(),
        Type::Sum(tags) => {
            let variants =
                tags.iter().map(|(tag, ty)| Some(values(ty)?.into_iter().map(|own| Value::variant(*tag, own))));
            variants.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect()
        }
        _ => return None,
    };
    (all.len() <= KNOWN).then_some(all)
}

/// Whether the scope leaves out some values of the type.
pub fn is_bounded(ty: &Type) -> bool {
    match ty {
        Type::Bool | Type::Int | Type::Str | Type::Opaque => false,
        Type::List(item, length) => length.is_none() || is_bounded(item),
        Type::Set(key) => values(key).is_none(),
        Type::Map(key, value) => values(key).is_none() || is_bounded(value),
        Type::Tuple(parts) => parts.iter().any(is_bounded),
        Type::Record(parts) | Type::Sum(parts) => parts.iter().any(|part| is_bounded(&part.1)),
    }
}

/// The parts of some values that `pick` gives.
fn parts<'v, I: IntoIterator<Item = &'v Value>>(
    seen: &[&'v Value],
    pick: impl Fn(&'v Value) -> Option<I>,
) -> Vec<&'v Value> {
    seen.iter().filter_map(|&value| pick(value)).flatten().unique().collect()
}

impl Maker<'_, '_> {
    pub fn one_of(&mut self, values: &[Value]) -> Result<Sym> {
        let set = self.symbols.constant(&Value::set(values.to_vec()))?;
        self.symbols.pick(set).map(|picked| picked.1)
    }

    /// `seen` are values that runs gave it.
    pub fn any(&mut self, ty: &Type, seen: &[&Value], depth: usize) -> Result<Sym> {
        self.symbols.tick()?;
        Ok(match ty {
            Type::Bool | Type::Int => self.symbols.arbitrary(ty, 0)?,
            Type::Str | Type::Opaque => {
                let other = (self.texts.len()..)
                    .map(|n| Value::str(&format!("other {n}")))
                    .find(|text| !self.texts.contains(text));
                self.texts.extend(other);
                self.one_of(&self.texts.clone())?
            }
            Type::Tuple(types) => {
                let own = |at: usize| {
                    parts(seen, |value| if let Value::Tuple(items) = value { Some(items.get(at)) } else { None })
                };
                let items = types.iter().enumerate().map(|(at, ty)| self.any(ty, &own(at), depth)).try_collect()?;
                self.symbols.product(None, items)
            }
            Type::Record(fields) => {
                let own = |at: usize| {
                    parts(seen, |value| if let Value::Record(own) = value { Some([&own[at].1]) } else { None })
                };
                let items =
                    fields.iter().enumerate().map(|(at, field)| self.any(&field.1, &own(at), depth)).try_collect()?;
                self.symbols.product(Some(fields.iter().map(|field| field.0).collect()), items)
            }
            Type::Sum(tags) => {
                let mut cases = Vec::new();
                for (when, (tag, ty)) in self.symbols.selector(tags.len()).into_iter().zip(tags) {
                    let own = parts(seen, |value| {
                        if let Value::Variant(own, payload) = value
                            && own == tag
                        {
                            Some(payload.as_deref())
                        } else {
                            None
                        }
                    });
                    cases.push(Case { when, tag: *tag, payload: self.any(ty, &own, depth)? });
                }
                self.symbols.sum(false, cases)
            }
            Type::List(item, fixed) => {
                let lists =
                    seen.iter().filter_map(|value| if let Value::List(items) = value { Some(items) } else { None });
                let longest = lists.clone().map(|items| items.len()).max().unwrap_or(0).min(KNOWN >> depth.min(8) >> 1)
                    + self.scope;
                let own = lists.flat_map(|items| items.iter()).unique().collect_vec();
                let items = (0..fixed.unwrap_or(longest)).map(|_| self.any(item, &own, depth + 1)).try_collect()?;
                if fixed.is_some() {
                    return Ok(self.symbols.full_list(items));
                }
                let length = self.symbols.graph.var(crate::circuit::range::Range::new(0, longest));
                self.symbols.list(length, items)
            }
            Type::Set(key) | Type::Map(key, _) => {
                let mut own =
                    parts(seen, |value| if let Value::Set(items) = value { Some(items.iter()) } else { None });
                let entries = seen
                    .iter()
                    .filter_map(|value| if let Value::Map(own) = value { Some(own.iter()) } else { None })
                    .flatten();
                own.extend(entries.clone().map(|entry| &entry.0).unique());
                let (known, free) = match values(key) {
                    Some(all) => (all, 0),
                    None => (own.iter().take(KNOWN >> depth.min(8)).map(|&key| key.clone()).collect(), self.scope),
                };
                let mut keys: Vec<_> = known.iter().map(|key| self.symbols.constant(key)).try_collect()?;
                for _ in 0..free {
                    keys.push(self.any(key, &own, depth + 1)?);
                }
                let members = keys.into_iter().map(|key| Entry::member(self.symbols.graph.input(), key)).collect_vec();
                let set = self.symbols.set(&[], members)?;
                let Type::Map(_, value) = ty else { return Ok(set) };
                let (own, mut entries) =
                    (entries.map(|entry| &entry.1).unique().collect_vec(), self.symbols.entries(set)?.to_vec());
                entries
                    .iter_mut()
                    .try_for_each(|entry| self.any(value, &own, depth + 1).map(|value| entry.value = value))?;
                self.symbols.table(true, entries)?
            }
        })
    }
}
