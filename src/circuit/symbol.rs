//! Symbolic values: the shapes of the model's values, with terms at their leaves.
//!
//! They are hash-consed, and one without unknowns is in canonical form, so two constants are equal if and only if
//! they are the same [`Sym`].

use std::rc::Rc;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::graph::{Bit, Graph, Num, Wire};
use super::range::Range;
use super::rule::{Factors, Rule};
use crate::budget::{Budget, Undecided};
use crate::model::{LazySet, Program, Value};
use crate::source::Span;

/// The most symbolic values in one circuit.
const MAX_SYMBOLS: usize = 4_000_000;

pub type Result<T> = std::result::Result<T, Undecided>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sym(u32);

impl Sym {
    /// What a failed evaluation or an absent element has for a value. Nothing that matters depends on it.
    pub const UNDEFINED: Sym = Sym(0);
    pub const UNIT: Sym = Sym(1);
}

/// A member of a set or map, which is there `when` a condition holds. A set's values are [`Sym::UNIT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub when: Bit,
    pub key: Sym,
    pub value: Sym,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Case {
    pub when: Bit,
    pub tag: Ustr,
    pub payload: Sym,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Undefined,
    Bool(Bit),
    Int(Num),
    /// A record, with its field names, or a tuple.
    Product(Option<Arc<[Ustr]>>, Rc<[Sym]>),
    /// A variant, or a string, whose tag is its text. Sorted by tag; exactly one case holds.
    Sum {
        text: bool,
        cases: Rc<[Case]>,
    },
    /// The length, and as many items as it can be at most.
    List(Num, Rc<[Sym]>),
    /// A map or a set. Constant keys come first, in order. The keys that are there at the same time differ.
    Table {
        map: bool,
        entries: Rc<[Entry]>,
    },
    Rule(Rule),
}

pub struct Symbols<'p> {
    pub graph: Graph,
    pub program: &'p Program,
    pub budget: Budget,
    /// The expression being flattened, for messages.
    pub at: Span,
    /// Lowers [`MAX_SYMBOLS`] and the limit on gates, for a caller that has a way to do without the circuit.
    pub allowance: usize,
    shapes: Vec<(Shape, Option<Value>)>,
    shared: FxHashMap<Shape, Sym>,
    pub(super) equal: FxHashMap<(Sym, Sym), Bit>,
    pub(super) listed: FxHashMap<Sym, Sym>,
    pub(super) factors: FxHashMap<Sym, Option<Factors>>,
    merged: FxHashMap<(Bit, Sym, Sym), Sym>,
    ticks: u32,
}

impl<'p> Symbols<'p> {
    pub fn new(program: &'p Program, budget: &Budget) -> Symbols<'p> {
        let (graph, at, shapes, shared, equal, listed, factors, merged) = Default::default();
        let mut symbols = Symbols {
            graph,
            program,
            budget: budget.clone(),
            at,
            allowance: usize::MAX,
            shapes,
            shared,
            equal,
            listed,
            factors,
            merged,
            ticks: 0,
        };
        symbols.intern(Shape::Undefined);
        symbols.product(None, Vec::new());
        symbols
    }

    pub fn unsupported<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        Err(Undecided::Unknown(format!("cannot encode {what} at {}", self.program.sources.place(self.at))))
    }

    /// Counts one unit of work against the budget and the size limits.
    pub fn tick(&mut self) -> Result<()> {
        self.ticks += 1;
        if !self.ticks.is_multiple_of(256) {
            return Ok(());
        }
        let size = self.shapes.len().max(self.merged.len() / 4).max(self.equal.len() / 4);
        if size > MAX_SYMBOLS || size + self.graph.size() + self.ticks as usize / 8 > self.allowance {
            return self.unsupported("a circuit of this size");
        }
        self.graph.check(&self.budget)
    }

    pub fn shape(&self, sym: Sym) -> Shape {
        self.shapes[sym.0 as usize].0.clone()
    }

    /// The value of a constant.
    pub fn known(&self, sym: Sym) -> Option<&Value> {
        self.shapes[sym.0 as usize].1.as_ref()
    }

    pub(super) fn intern(&mut self, shape: Shape) -> Sym {
        if let Some(&sym) = self.shared.get(&shape) {
            return sym;
        }
        let sym = Sym(self.shapes.len() as u32);
        self.shapes.push((shape.clone(), self.value_of(&shape)));
        self.shared.insert(shape, sym);
        sym
    }

    fn value_of(&self, shape: &Shape) -> Option<Value> {
        let known = |sym: &Sym| self.known(*sym).cloned();
        Some(match shape {
            Shape::Bool(bit) => Value::Bool(bit.known()?),
            Shape::Int(num) => self.graph.known(*num)?.clone().into(),
            Shape::Product(None, items) => Value::Tuple(items.iter().map(known).collect::<Option<_>>()?),
            Shape::Product(Some(names), items) => Value::Record(
                names.iter().zip(&**items).map(|(name, item)| Some((*name, known(item)?))).collect::<Option<_>>()?,
            ),
            Shape::Sum { text: true, cases } if cases.len() == 1 => Value::Str(cases[0].tag),
            Shape::Sum { cases, .. } if cases.len() == 1 => Value::variant(cases[0].tag, known(&cases[0].payload)?),
            Shape::List(length, items) if self.graph.known(*length).is_some() => {
                Value::List(items.iter().map(known).collect::<Option<_>>()?)
            }
            Shape::Table { map, entries } if entries.iter().all(|entry| entry.when == Bit::TRUE) => match map {
                true => Value::Map(
                    entries.iter().map(|entry| known(&entry.key).zip(known(&entry.value))).collect::<Option<_>>()?,
                ),
                false => Value::Set(entries.iter().map(|entry| known(&entry.key)).collect::<Option<_>>()?),
            },
            _ => return None,
        })
    }

    pub fn constant(&mut self, value: &Value) -> Result<Sym> {
        let all = |this: &mut Self, values: &[Value]| {
            values.iter().map(|value| this.constant(value)).collect::<Result<Vec<_>>>()
        };
        Ok(match value {
            Value::Bool(b) => self.boolean((*b).into()),
            Value::Int(_) | Value::Big(_) => {
                let num = self.graph.constant(value.integer().unwrap_or_default());
                self.integer(num)
            }
            Value::Str(text) => self.sum(true, vec![Case { when: Bit::TRUE, tag: *text, payload: Sym::UNIT }]),
            Value::Variant(tag, payload) => {
                let payload = payload.as_ref().map_or(Ok(Sym::UNIT), |payload| self.constant(payload))?;
                self.sum(false, vec![Case { when: Bit::TRUE, tag: *tag, payload }])
            }
            Value::Tuple(items) => all(self, items).map(|items| self.product(None, items))?,
            Value::Record(fields) => {
                let items = fields.iter().map(|field| self.constant(&field.1)).collect::<Result<_>>()?;
                self.product(Some(fields.iter().map(|field| field.0).collect()), items)
            }
            Value::List(items) => all(self, items).map(|items| self.full_list(items))?,
            Value::Set(items) => {
                let entries = all(self, items)?.into_iter().map(|key| Entry::member(Bit::TRUE, key)).collect();
                self.table(false, entries)?
            }
            Value::Map(pairs) => {
                let entry = |(key, value): &(Value, Value)| {
                    Ok(Entry { when: Bit::TRUE, key: self.constant(key)?, value: self.constant(value)? })
                };
                let entries = pairs.iter().map(entry).collect::<Result<_>>()?;
                self.table(true, entries)?
            }
            Value::Lazy(set) => match &**set {
                LazySet::Int => self.intern(Shape::Rule(Rule::Interval(None, None))),
                LazySet::Nat => {
                    let zero = self.graph.constant(0);
                    self.intern(Shape::Rule(Rule::Interval(Some(zero), None)))
                }
                _ => return self.unsupported("a variable that holds a set too large to list"),
            },
        })
    }

    pub fn boolean(&mut self, bit: Bit) -> Sym {
        self.intern(Shape::Bool(bit))
    }

    pub fn integer(&mut self, num: Num) -> Sym {
        self.intern(Shape::Int(num))
    }

    pub fn product(&mut self, names: Option<Arc<[Ustr]>>, items: Vec<Sym>) -> Sym {
        self.intern(Shape::Product(names, items.into()))
    }

    /// `cases` must be sorted by tag.
    pub fn sum(&mut self, text: bool, mut cases: Vec<Case>) -> Sym {
        let certain = cases.iter().any(|case| case.when == Bit::TRUE);
        cases.retain(|case| if certain { case.when == Bit::TRUE } else { case.when != Bit::FALSE });
        match &mut cases[..] {
            [] => return Sym::UNDEFINED,
            [only] => only.when = Bit::TRUE,
            _ => {}
        }
        self.intern(Shape::Sum { text, cases: cases.into() })
    }

    pub fn list(&mut self, length: Num, mut items: Vec<Sym>) -> Sym {
        let length = self.graph.confine(length, &Range::new(0, items.len()));
        items.truncate(self.graph.range(length).high.as_ref().and_then(|high| high.try_into().ok()).unwrap_or(0));
        self.intern(Shape::List(length, items.into()))
    }

    pub fn full_list(&mut self, items: Vec<Sym>) -> Sym {
        let length = self.graph.constant(items.len());
        self.list(length, items)
    }

    pub fn bit(&self, sym: Sym) -> Bit {
        if let Shape::Bool(bit) = self.shapes[sym.0 as usize].0 { bit } else { Bit::FALSE }
    }

    pub fn num(&mut self, sym: Sym) -> Num {
        if let Shape::Int(num) = self.shapes[sym.0 as usize].0 { num } else { self.graph.constant(0) }
    }

    pub fn items(&mut self, list: Sym) -> (Num, Rc<[Sym]>) {
        if let Shape::List(length, items) = self.shape(list) {
            (length, items)
        } else {
            (self.graph.constant(0), Rc::default())
        }
    }

    /// Each item of a list, with the condition that the list is long enough to have it.
    pub fn members(&mut self, list: Sym) -> Vec<Entry> {
        let (length, items) = self.items(list);
        let member = |(index, &item): (usize, &Sym)| {
            let index = self.graph.constant(index);
            Entry::member(self.graph.lt(index, length), item)
        };
        items.iter().enumerate().map(member).collect()
    }

    /// `a` if `c`, else `b`.
    pub fn merge(&mut self, c: Bit, a: Sym, b: Sym) -> Result<Sym> {
        if c == Bit::TRUE || a == b || b == Sym::UNDEFINED {
            return Ok(a);
        }
        if c == Bit::FALSE || a == Sym::UNDEFINED {
            return Ok(b);
        }
        if let Some(&merged) = self.merged.get(&(c, a, b)) {
            return Ok(merged);
        }
        self.tick()?;
        let merged = match (self.shape(a), self.shape(b)) {
            (Shape::Bool(a), Shape::Bool(b)) => Shape::Bool(self.graph.mux(c, a, b)).interned(self),
            (Shape::Int(a), Shape::Int(b)) => Shape::Int(self.graph.select(c, a, b)).interned(self),
            (Shape::Product(names, a), Shape::Product(_, b)) => {
                self.merge_items(c, &a, &b).map(|items| self.product(names, items))?
            }
            (Shape::List(m, a), Shape::List(n, b)) => {
                let (length, items) = (self.graph.select(c, m, n), self.merge_items(c, &a, &b)?);
                self.list(length, items)
            }
            (Shape::Sum { text, cases: a }, Shape::Sum { cases: b, .. }) => {
                let case = |pair: EitherOrBoth<&Case>| {
                    let (tag, (a, b)) =
                        (pair.into_left().tag, pair.map_any(Case::parts, Case::parts).or(ABSENT, ABSENT));
                    Ok(Case { when: self.graph.mux(c, a.0, b.0), tag, payload: self.merge(c, a.1, b.1)? })
                };
                let cases = a.iter().merge_join_by(&*b, |a, b| a.tag.cmp(&b.tag)).map(case).collect::<Result<_>>()?;
                self.sum(text, cases)
            }
            (Shape::Rule(Rule::Interval(Some(i), Some(j))), Shape::Rule(Rule::Interval(Some(k), Some(l)))) => {
                Shape::Rule(Rule::Interval(Some(self.graph.select(c, i, k)), Some(self.graph.select(c, j, l))))
                    .interned(self)
            }
            _ => self.merge_tables(c, a, b)?,
        };
        self.merged.insert((c, a, b), merged);
        Ok(merged)
    }

    fn merge_items(&mut self, c: Bit, a: &[Sym], b: &[Sym]) -> Result<Vec<Sym>> {
        let pairs =
            a.iter().copied().zip_longest(b.iter().copied()).map(|pair| pair.or(Sym::UNDEFINED, Sym::UNDEFINED));
        pairs.map(|(a, b)| self.merge(c, a, b)).collect()
    }

    /// The value whose condition holds. Where none does, it is any of them.
    pub fn one_of(&mut self, options: impl IntoIterator<Item = (Bit, Sym)>) -> Result<Sym> {
        let mut possible = options.into_iter().filter(|option| option.0 != Bit::FALSE);
        possible.try_fold(Sym::UNDEFINED, |others, (when, sym)| self.merge(when, sym, others))
    }

    /// The values of a state under a substitution that leaves only constants.
    pub fn concrete_state(
        &mut self,
        state: &[Sym],
        values: &mut super::substitute::Substitution,
    ) -> Option<Vec<Value>> {
        state.iter().map(|&sym| self.concrete(sym, &mut |graph, wire| values.wire(graph, wire))).collect()
    }

    /// The value that `sym` has when `fix` turns each of its terms into a constant.
    pub fn concrete(&mut self, sym: Sym, fix: &mut impl FnMut(&mut Graph, Wire) -> Wire) -> Option<Value> {
        if let Some(value) = self.known(sym) {
            return Some(value.clone());
        }
        let mut holds = |graph: &mut Graph, bit| fix(graph, Wire::Bit(bit)) == Wire::Bit(Bit::TRUE);
        Some(match self.shape(sym) {
            Shape::Undefined | Shape::Rule(_) => return None,
            Shape::Bool(bit) => Value::Bool(holds(&mut self.graph, bit)),
            Shape::Int(num) => {
                let fixed = fix(&mut self.graph, Wire::Num(num));
                self.graph.range_of(fixed.node())?.point()?.clone().into()
            }
            Shape::Product(names, items) => {
                let items = items.iter().map(|&item| self.concrete(item, fix)).collect::<Option<Vec<_>>>()?;
                match names {
                    Some(names) => Value::Record(names.iter().copied().zip(items).collect()),
                    None => Value::Tuple(items.into()),
                }
            }
            Shape::Sum { text, cases } => match cases.iter().find(|case| holds(&mut self.graph, case.when))? {
                case if text => Value::Str(case.tag),
                case => Value::variant(case.tag, self.concrete(case.payload, fix)?),
            },
            Shape::List(..) => {
                let mut present = self.members(sym);
                present.retain(|entry| holds(&mut self.graph, entry.when));
                Value::List(present.iter().map(|entry| self.concrete(entry.key, fix)).collect::<Option<_>>()?)
            }
            Shape::Table { map, entries } => {
                let present: Vec<_> = entries.iter().filter(|entry| holds(&mut self.graph, entry.when)).collect();
                let pair = |entry: &Entry| self.concrete(entry.key, fix).zip(self.concrete(entry.value, fix));
                let pairs = present.into_iter().map(pair).collect::<Option<Vec<_>>>()?;
                if map { Value::map(pairs) } else { Value::set(pairs.into_iter().map(|pair| pair.0).collect()) }
            }
        })
    }
}

const ABSENT: (Bit, Sym) = (Bit::FALSE, Sym::UNDEFINED);

impl Case {
    fn parts(&self) -> (Bit, Sym) {
        (self.when, self.payload)
    }
}

impl Entry {
    pub const ABSENT: Entry = Entry { when: Bit::FALSE, key: Sym::UNDEFINED, value: Sym::UNDEFINED };

    pub fn member(when: Bit, key: Sym) -> Entry {
        Entry { when, key, value: Sym::UNIT }
    }
}

impl Shape {
    pub fn interned(self, symbols: &mut Symbols) -> Sym {
        symbols.intern(self)
    }
}
