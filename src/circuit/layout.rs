//! How each variable is stored. Users declare none of this: a layout is grown to fit the values that are seen, and
//! the circuit says when a successor escapes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use dashu_int::IBig;
use ustr::Ustr;

use super::graph::Bit;
use super::range::Range;
use super::symbol::{Result, Shape, Sym, Symbols};
use crate::model::Value;

/// The most keys that get a bit each.
const MAX_LISTED_KEYS: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Layout {
    /// No value has been seen here, so none fits.
    #[default]
    Never,
    Bool,
    Int(Range),
    Product(Option<Arc<[Ustr]>>, Vec<Layout>),
    Sum {
        text: bool,
        cases: BTreeMap<Ustr, Layout>,
    },
    List {
        capacity: usize,
        item: Box<Layout>,
    },
    Table(Box<Table>),
}

/// A set or map. It has a place for each `listed` key or, if they are too many to list, `slots` for any keys.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub map: bool,
    /// For each key, whether it may be absent.
    pub listed: Option<BTreeMap<Value, bool>>,
    pub slots: usize,
    pub key: Layout,
    pub value: Layout,
}

/// How far a layout goes when a value does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// Just far enough.
    Exact,
    /// Well past it, so that the next value fits too.
    Generous,
    /// It takes in tags and keys, and leaves ranges and capacities as they are.
    Names,
}

impl Layout {
    /// Grows until whatever `sym` may be fits.
    pub fn absorb(&mut self, symbols: &mut Symbols, sym: Sym, growth: Growth) -> Result<()> {
        let (shape, first) = (symbols.shape(sym), *self == Layout::Never);
        if first {
            *self = Layout::empty(symbols, &shape);
        }
        let room = |old: usize, needed: usize| match growth {
            Growth::Generous if needed > old => needed + needed / 2,
            Growth::Names if !first => old,
            _ => old.max(needed),
        };
        match (self, shape) {
            (Layout::Int(range), Shape::Int(num))
                if growth != Growth::Names && !range.covers(symbols.graph.range(num)) =>
            {
                let mut wider = range.join(symbols.graph.range(num));
                if let (Growth::Generous, Some(span)) = (growth, wider.span()) {
                    wider.low =
                        wider.low.map(|low| if Some(&low) == range.low.as_ref() { low } else { beyond(low, &span) });
                    wider.high =
                        wider.high.map(|high| if Some(&high) == range.high.as_ref() { high } else { high + span * 3 });
                }
                *range = wider;
            }
            (Layout::Product(_, layouts), Shape::Product(_, items)) => {
                layouts.iter_mut().zip(&*items).try_for_each(|(layout, &item)| layout.absorb(symbols, item, growth))?;
            }
            (Layout::Sum { cases: layouts, .. }, Shape::Sum { cases, .. }) => {
                cases
                    .iter()
                    .try_for_each(|case| layouts.entry(case.tag).or_default().absorb(symbols, case.payload, growth))?;
            }
            (Layout::List { capacity, item }, Shape::List(_, items)) => {
                *capacity = room(*capacity, items.len());
                items.iter().try_for_each(|&sym| item.absorb(symbols, sym, growth))?;
            }
            (Layout::Table(table), Shape::Table { entries, .. }) => {
                table.slots = room(table.slots, entries.len());
                let mut keys = BTreeMap::new();
                for entry in entries.iter() {
                    table.key.absorb(symbols, entry.key, growth)?;
                    table.value.absorb(symbols, entry.value, growth)?;
                    match symbols.known(entry.key) {
                        Some(key) => drop(keys.insert(key.clone(), entry.when != Bit::TRUE)),
                        None if growth == Growth::Names => {}
                        None => table.listed = None,
                    }
                }
                if let Some(listed) = &mut table.listed {
                    listed.iter_mut().for_each(|(key, optional)| *optional |= keys.remove(key).unwrap_or(true));
                    listed.extend(keys.into_iter().map(|(key, optional)| (key, optional || !first)));
                }
                table.listed.take_if(|listed| listed.len() > MAX_LISTED_KEYS);
            }
            (_, Shape::Rule(_)) => return symbols.unsupported("a variable that holds a set too large to list"),
            _ => {}
        }
        Ok(())
    }

    /// Whether a value fits as it is. This is far quicker than absorbing it.
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Layout::Bool, Value::Bool(_)) => true,
            (Layout::Int(range), _) => value.integer().is_some_and(|n| range.contains(&n)),
            (Layout::Product(_, parts), Value::Tuple(items)) => {
                parts.iter().zip(&**items).all(|(part, item)| part.admits(item))
            }
            (Layout::Product(_, parts), Value::Record(fields)) => {
                parts.iter().zip(&**fields).all(|(part, field)| part.admits(&field.1))
            }
            (Layout::Sum { cases, .. }, Value::Str(tag) | Value::Variant(tag, None)) => cases.contains_key(tag),
            (Layout::Sum { cases, .. }, Value::Variant(tag, Some(payload))) => {
                cases.get(tag).is_some_and(|case| case.admits(payload))
            }
            (Layout::List { capacity, item }, Value::List(items)) => {
                items.len() <= *capacity && items.iter().all(|value| item.admits(value))
            }
            (Layout::Table(table), Value::Set(items)) => table.admits_keys(items.iter()),
            (Layout::Table(table), Value::Map(entries)) => {
                table.admits_keys(entries.iter().map(|entry| &entry.0))
                    && entries.iter().all(|entry| table.value.admits(&entry.1))
            }
            _ => false,
        }
    }

    fn empty(symbols: &Symbols, shape: &Shape) -> Layout {
        match shape {
            Shape::Undefined | Shape::Rule(_) => Layout::Never,
            Shape::Bool(_) => Layout::Bool,
            Shape::Int(num) => Layout::Int(symbols.graph.range(*num).clone()),
            Shape::Product(names, items) => Layout::Product(names.clone(), vec![Layout::Never; items.len()]),
            Shape::Sum { text, .. } => Layout::Sum { text: *text, cases: BTreeMap::new() },
            Shape::List(..) => Layout::List { capacity: 0, item: Box::default() },
            Shape::Table { map, .. } => Layout::Table(Box::new(Table {
                map: *map,
                listed: Some(BTreeMap::new()),
                slots: 0,
                key: Layout::Never,
                value: Layout::Never,
            })),
        }
    }

    /// Visits this layout and all inside it.
    pub fn visit(&mut self, action: &mut impl FnMut(&mut Layout)) {
        action(self);
        match self {
            Layout::Never | Layout::Bool | Layout::Int(_) => {}
            Layout::Product(_, parts) => parts.iter_mut().for_each(|part| part.visit(action)),
            Layout::Sum { cases, .. } => cases.values_mut().for_each(|payload| payload.visit(action)),
            Layout::List { item, .. } => item.visit(action),
            Layout::Table(table) => [&mut table.key, &mut table.value].into_iter().for_each(|part| part.visit(action)),
        }
    }

    /// Lets each integer use all the values that its bits can hold, from zero if that costs no bit.
    pub fn round_up(&mut self) {
        self.visit(&mut |layout| {
            if let Layout::Int(range) = layout
                && let (Some(width), Some(low), Some(high)) = (range.width(), &range.low, &range.high)
            {
                let span = (IBig::ONE << width) - IBig::ONE;
                let low = if range.is_natural() && *high <= span { IBig::ZERO } else { low.clone() };
                *range = Range::new(low.clone(), low + span);
            }
        });
    }

    /// The size of a value, with an unbounded integer counted as 64.
    pub fn bits(&self) -> usize {
        let digits = |values: usize| values.next_power_of_two().trailing_zeros() as usize;
        match self {
            Layout::Never => 0,
            Layout::Bool => 1,
            Layout::Int(range) => range.width().unwrap_or(64),
            Layout::Product(_, parts) => parts.iter().map(Layout::bits).sum(),
            Layout::Sum { cases, .. } => digits(cases.len()) + cases.values().map(Layout::bits).sum::<usize>(),
            Layout::List { capacity, item } => {
                digits(capacity + 1).saturating_add(capacity.saturating_mul(item.bits()))
            }
            Layout::Table(table) => match &table.listed {
                Some(listed) => {
                    listed.values().filter(|&&optional| optional).count() + listed.len() * table.value.bits()
                }
                None => table.slots.saturating_mul(1 + table.key.bits() + table.value.bits()),
            },
        }
    }

    /// Whether equal values are always stored as equal bits, which slots do not ensure.
    pub fn is_canonical(&self) -> bool {
        let mut canonical = true;
        self.clone().visit(&mut |layout| match layout {
            Layout::Table(table) => {
                canonical &= table.listed.is_some();
                table.key = Layout::Never;
            }
            Layout::Int(range) => canonical &= range.width().is_some(),
            _ => {}
        });
        canonical
    }
}

impl Table {
    /// `keys` are in order.
    fn admits_keys<'v>(&self, keys: impl ExactSizeIterator<Item = &'v Value>) -> bool {
        let mut keys = keys.peekable();
        keys.len() <= self.slots
            && match &self.listed {
                Some(listed) => {
                    listed.iter().all(|(key, &optional)| keys.next_if_eq(&key).is_some() || optional) && keys.len() == 0
                }
                None => keys.all(|key| self.key.admits(key)),
            }
    }
}

/// A new low end, well below `low`. A counter that is falling gets down to zero first.
fn beyond(low: IBig, span: &IBig) -> IBig {
    if low >= IBig::ZERO { IBig::ZERO.max(low - span * 3) } else { low - span * 3 }
}
