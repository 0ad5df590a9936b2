//! Sets that are given by a rule. Membership, size and picking work on the rule; anything else lists the set.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use ustr::Ustr;

use super::graph::{Bit, Num};
use super::range::Range;
use super::symbol::{Case, Entry, Result, Shape, Sym, Symbols};
use crate::model::{MAX_DIGITS, Type};

/// The most entries that a rule is listed into.
pub const MAX_LISTED: usize = 1 << 17;

/// The fewest elements for which a set is looked at for being a product.
const MIN_FACTORED: usize = 16;

/// The field names, if there are any, and the set of each part.
pub type Factors = (Option<Arc<[Ustr]>>, Rc<[Sym]>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Both ends are included; `None` is unbounded.
    Interval(Option<Num>, Option<Num>),
    Powerset(Sym),
    Product(Rc<[Sym]>),
    Maps(Sym, Sym),
    Lists(Sym),
    Values(Type, usize),
}

impl Symbols<'_> {
    fn hull(&self, low: Option<Num>, high: Option<Num>) -> Range {
        Range {
            low: low.and_then(|low| self.graph.range(low).low.clone()),
            high: high.and_then(|high| self.graph.range(high).high.clone()),
        }
    }

    fn between(&mut self, low: Option<Num>, high: Option<Num>, num: Num) -> Bit {
        let above = low.map_or(Bit::TRUE, |low| self.graph.le(low, num));
        let below = high.map_or(Bit::TRUE, |high| self.graph.le(num, high));
        self.graph.and(above, below)
    }

    /// How many entries listing a set would give, if that is at most `limit`.
    pub fn breadth(&self, set: Sym, limit: usize) -> Option<usize> {
        let part = |set| self.breadth(set, MAX_LISTED);
        let breadth = match self.shape(set) {
            Shape::Table { entries, .. } => entries.len(),
            Shape::Rule(Rule::Interval(low, high)) => self.hull(low, high).count(limit)?,
            Shape::Rule(Rule::Powerset(base)) => 2usize.checked_pow(part(base)? as u32)?,
            Shape::Rule(Rule::Product(factors)) => {
                factors.iter().try_fold(1usize, |n, &factor| n.checked_mul(part(factor)?))?
            }
            Shape::Rule(Rule::Maps(from, to)) => part(to)?.max(1).checked_pow(part(from)? as u32)?,
            Shape::Rule(Rule::Lists(_) | Rule::Values(..)) => return None,
            _ => 0,
        };
        (breadth <= limit).then_some(breadth)
    }

    /// A set in the form in which it may be stored: listed, unless it is too large for that.
    pub fn settle(&mut self, sym: Sym) -> Result<Sym> {
        match self.shape(sym) {
            Shape::Rule(rule) if self.breadth(sym, MAX_LISTED).is_some() => self.enumerate(&rule),
            _ => Ok(sym),
        }
    }

    pub(super) fn enumerate(&mut self, rule: &Rule) -> Result<Sym> {
        let set = self.intern(Shape::Rule(rule.clone()));
        if let Some(&listed) = self.listed.get(&set) {
            return Ok(listed);
        }
        if self.breadth(set, MAX_LISTED).is_none() {
            return self.unsupported(format_args!(
                "a walk over a set that is infinite or may have more than {MAX_LISTED} elements"
            ));
        }
        let mut members = Vec::new();
        match rule {
            &Rule::Interval(low, high) => {
                for value in self.hull(low, high).values(MAX_LISTED).unwrap_or_default() {
                    let num = self.graph.constant(value);
                    members.push(Entry::member(self.between(low, high, num), self.integer(num)));
                }
            }
            Rule::Powerset(base) => {
                let options = self
                    .entries(*base)?
                    .iter()
                    .map(|&entry| vec![(Bit::TRUE, None), (entry.when, Some(entry))])
                    .collect();
                members = self.combinations(options, |this, chosen| this.table(false, chosen))?;
            }
            Rule::Product(factors) => {
                let factor =
                    |&set: &Sym| Ok(self.entries(set)?.iter().map(|&entry| (entry.when, Some(entry))).collect());
                let options = factors.iter().map(factor).collect::<Result<_>>()?;
                members = self.combinations(options, |this, chosen| {
                    Ok(this.product(None, chosen.iter().map(|e| e.key).collect()))
                })?;
            }
            Rule::Maps(from, to) => {
                let (keys, values) = (self.entries(*from)?, self.entries(*to)?);
                let for_key = |key: &Entry| {
                    let mapped = values
                        .iter()
                        .map(|value| (self.graph.and(key.when, value.when), Some(Entry { value: value.key, ..*key })));
                    mapped.chain([(!key.when, None)]).collect()
                };
                let options = keys.iter().map(for_key).collect();
                members = self.combinations(options, |this, chosen| this.table(true, chosen))?;
            }
            Rule::Lists(_) | Rule::Values(..) => {}
        }
        let listed = self.table(false, members)?;
        self.listed.insert(set, listed);
        Ok(listed)
    }

    /// An element for each way to take one option from each list.
    fn combinations(
        &mut self,
        mut options: Vec<Vec<(Bit, Option<Entry>)>>,
        build: impl Fn(&mut Self, Vec<Entry>) -> Result<Sym>,
    ) -> Result<Vec<Entry>> {
        options.iter_mut().for_each(|list| list.retain(|option| option.0 != Bit::FALSE));
        let element = |way: Vec<(Bit, Option<Entry>)>| {
            self.tick()?;
            let chosen = way.iter().filter_map(|option| Some(Entry { when: Bit::TRUE, ..option.1? })).collect();
            Ok(Entry::member(self.graph.all(way.iter().map(|option| option.0)), build(self, chosen)?))
        };
        options.into_iter().multi_cartesian_product().map(element).collect()
    }

    /// A large constant set of records or tuples as a product, if it has every combination of their parts.
    fn factored(&mut self, set: Sym) -> Result<Option<Factors>> {
        let Shape::Table { entries, .. } = self.shape(set) else { return Ok(None) };
        if entries.len() < MIN_FACTORED || self.known(set).is_none() {
            return Ok(None);
        }
        if let Some(factors) = self.factors.get(&set) {
            return Ok(factors.clone());
        }
        let Shape::Product(names, first) = self.shape(entries[0].key) else { return Ok(None) };
        let column = |index: usize| {
            let part = |entry: &Entry| {
                if let Shape::Product(_, items) = self.shape(entry.key) { items[index] } else { Sym::UNDEFINED }
            };
            entries.iter().map(part).unique().map(|part| Entry::member(Bit::TRUE, part)).collect_vec()
        };
        let columns = (0..first.len()).map(column).collect_vec();
        let is_full =
            columns.iter().try_fold(1usize, |size, column| size.checked_mul(column.len())) == Some(entries.len());
        let sets =
            columns.into_iter().filter(|_| is_full).map(|column| self.table(false, column)).collect::<Result<_>>()?;
        Ok(self.factors.entry(set).or_insert(is_full.then_some((names, sets))).clone())
    }

    pub fn contains(&mut self, set: Sym, item: Sym) -> Result<Bit> {
        if self.known(item).is_none()
            && let Some((_, factors)) = self.factored(set)?
        {
            let product = self.intern(Shape::Rule(Rule::Product(factors)));
            return self.contains(product, item);
        }
        let Shape::Rule(rule) = self.shape(set) else {
            let entries = self.entries(set)?;
            return self.in_run(&entries, item).map_or_else(|| Ok(self.lookup(&entries, item)?.0), Ok);
        };
        let all_in = |this: &mut Self, set: Sym, items: Vec<(Bit, Sym)>| {
            this.every(items, |this, (when, item)| {
                this.contains(set, item).map(|inside| this.graph.implies(when, inside))
            })
        };
        match (rule, self.shape(item)) {
            (_, Shape::Undefined) => Ok(Bit::FALSE),
            (Rule::Interval(low, high), Shape::Int(num)) => Ok(self.between(low, high, num)),
            (Rule::Powerset(base), _) => self.included(item, base),
            (Rule::Product(factors), Shape::Product(_, items)) => {
                self.every(factors.iter().zip(&*items), |this, (&set, &item)| this.contains(set, item))
            }
            (Rule::Lists(base), _) => {
                let items = self.members(item).iter().map(|member| (member.when, member.key)).collect();
                all_in(self, base, items)
            }
            (Rule::Maps(from, to), Shape::Table { entries, .. }) => {
                let keys = self.keys(item)?;
                let parts =
                    [self.equal(keys, from)?, all_in(self, to, entries.iter().map(|e| (e.when, e.value)).collect())?];
                Ok(self.graph.all(parts))
            }
            _ => self.unsupported("membership in this set"),
        }
    }

    pub fn keys(&mut self, map: Sym) -> Result<Sym> {
        let keys = self.entries(map)?.iter().map(|entry| Entry::member(entry.when, entry.key)).collect();
        self.table(false, keys)
    }

    /// Whether one set is part of another, where that follows without listing it.
    pub(super) fn included_by_rule(&mut self, part: Sym, whole: Sym) -> Result<Option<Bit>> {
        Ok(Some(match (self.shape(part), self.shape(whole)) {
            _ if part == whole => Bit::TRUE,
            (Shape::Rule(Rule::Interval(Some(low), Some(high))), Shape::Rule(Rule::Interval(from, to))) => {
                let ends = [self.between(from, to, low), self.between(from, to, high)];
                let (empty, inside) = (self.graph.lt(high, low), self.graph.all(ends));
                self.graph.or(empty, inside)
            }
            (Shape::Rule(Rule::Interval(..)), Shape::Rule(Rule::Interval(None, None))) => Bit::TRUE,
            (Shape::Rule(Rule::Interval(_, None)), Shape::Rule(Rule::Interval(..)) | Shape::Table { .. }) => Bit::FALSE,
            (Shape::Rule(Rule::Powerset(part)), Shape::Rule(Rule::Powerset(whole))) => self.included(part, whole)?,
            _ => return Ok(None),
        }))
    }

    /// The number of elements; `None` if there are infinitely many.
    pub fn size(&mut self, set: Sym) -> Result<Option<Num>> {
        let (zero, one) = (self.graph.constant(0), self.graph.constant(1));
        let finite =
            |this: &mut Self, set| this.size(set)?.map_or_else(|| this.unsupported("the size of this set"), Ok);
        Ok(Some(match self.shape(set) {
            Shape::Rule(Rule::Interval(Some(low), Some(high))) => {
                let (empty, distance) = (self.graph.lt(high, low), self.graph.sub(high, low));
                let size = self.graph.add(distance, one);
                let size = self.graph.select(empty, zero, size);
                self.graph.confine(size, &Range { low: Some(0.into()), high: None })
            }
            Shape::Rule(Rule::Interval(..)) => return Ok(None),
            Shape::Rule(Rule::Product(factors)) => factors
                .iter()
                .try_fold(one, |product, &factor| finite(self, factor).map(|size| self.graph.mul(product, size)))?,
            Shape::Rule(Rule::Powerset(base)) => {
                let (two, exponent) = (self.graph.constant(2), finite(self, base)?);
                self.power(two, exponent)?
            }
            Shape::Rule(Rule::Maps(from, to)) => {
                let (base, exponent) = (finite(self, to)?, finite(self, from)?);
                self.power(base, exponent)?
            }
            _ => self.entries(set).map(|entries| self.count(entries.iter().map(|entry| entry.when)))?,
        }))
    }

    /// `base` to a natural `exponent`, with a case for each value of that. `0^0` is 1 here.
    pub fn power(&mut self, base: Num, exponent: Num) -> Result<Num> {
        use dashu_int::ops::BitTest;
        let digits = self.graph.range(base).magnitude().map_or(64, |magnitude| magnitude.bit_len().max(1));
        let exponent = self.graph.confine(exponent, &Range { low: Some(0.into()), high: None });
        let Some(cases) = self.graph.cases(exponent, 1024) else {
            return self.unsupported("a power with an exponent that varies this much");
        };
        let mut result = None;
        for (when, exponent) in cases {
            let Some(exponent) =
                usize::try_from(exponent).ok().filter(|exponent| exponent.saturating_mul(digits) <= MAX_DIGITS)
            else {
                return self.unsupported("a power this large");
            };
            let mut power = self.graph.constant(1);
            for position in (0..usize::BITS - exponent.leading_zeros()).rev() {
                power = self.graph.mul(power, power);
                if exponent >> position & 1 == 1 {
                    power = self.graph.mul(power, base);
                }
            }
            result = Some(result.map_or(power, |others| self.graph.select(when, power, others)));
        }
        Ok(result.unwrap_or(base))
    }

    /// Any element, made of fresh inputs, and the condition that those make one.
    pub fn pick(&mut self, set: Sym) -> Result<(Bit, Sym)> {
        self.tick()?;
        if let Some((names, factors)) = self.factored(set)? {
            return self.pick_each(names, &factors);
        }
        let mut valid = Vec::new();
        let element = match self.shape(set) {
            Shape::Rule(Rule::Interval(low, high)) if self.hull(low, high).count(0).is_none() => {
                let num = self.graph.var(self.hull(low, high));
                valid.push(self.between(low, high, num));
                self.integer(num)
            }
            Shape::Rule(Rule::Powerset(base)) => {
                let mut entries = self.entries(base)?.to_vec();
                for entry in &mut entries {
                    let chosen = self.graph.input();
                    entry.when = self.graph.and(entry.when, chosen);
                }
                self.table(false, entries)?
            }
            Shape::Rule(Rule::Product(factors)) => return self.pick_each(None, &factors),
            Shape::Rule(Rule::Maps(from, to)) => {
                let mut entries = self.entries(from)?.to_vec();
                for entry in &mut entries {
                    let exists;
                    (exists, entry.value) = self.pick(to)?;
                    valid.push(self.graph.implies(entry.when, exists));
                }
                self.table(true, entries)?
            }
            Shape::Rule(Rule::Lists(_)) => return self.unsupported("a pick from lists of any length"),
            Shape::Rule(Rule::Values(ty, size)) => self.arbitrary(&ty, size)?,
            _ => {
                let entries = self.entries(set)?;
                let chosen = self.selector(entries.len());
                let options: Vec<_> = entries.iter().zip(&chosen).map(|(entry, &chosen)| (chosen, entry.key)).collect();
                valid.extend(entries.iter().zip(chosen).map(|(entry, chosen)| self.graph.implies(chosen, entry.when)));
                valid.push((!entries.is_empty()).into());
                self.one_of(options)?
            }
        };
        Ok((self.graph.all(valid), element))
    }

    fn pick_each(&mut self, names: Option<Arc<[Ustr]>>, factors: &[Sym]) -> Result<(Bit, Sym)> {
        let (valid, items): (Vec<_>, _) = factors.iter().map(|&factor| self.pick(factor)).collect::<Result<_>>()?;
        Ok((self.graph.all(valid), self.product(names, items)))
    }

    /// Conditions on a fresh input, exactly one of which holds.
    pub fn selector(&mut self, count: usize) -> Vec<Bit> {
        let index = self.graph.var(Range::new(0, count.max(1) - 1));
        (0..count).map(|position| self.graph.is(index, position)).collect()
    }

    /// Any value of a type whose collections have at most `size` elements.
    pub fn arbitrary(&mut self, ty: &Type, size: usize) -> Result<Sym> {
        self.tick()?;
        let all = |this: &mut Self, types: &mut dyn Iterator<Item = &Type>| {
            types.map(|ty| this.arbitrary(ty, size)).collect::<Result<Vec<_>>>()
        };
        Ok(match ty {
            Type::Bool => Shape::Bool(self.graph.input()).interned(self),
            Type::Int => Shape::Int(self.graph.var(Range::default())).interned(self),
            Type::Str | Type::Opaque => return self.unsupported("an arbitrary string or value of an abstract type"),
            Type::Tuple(types) => all(self, &mut types.iter()).map(|items| self.product(None, items))?,
            Type::Record(fields) => {
                let items = all(self, &mut fields.iter().map(|field| &field.1))?;
                self.product(Some(fields.iter().map(|field| field.0).collect()), items)
            }
            Type::Sum(tags) => {
                let (payloads, chosen) = (all(self, &mut tags.iter().map(|tag| &tag.1))?, self.selector(tags.len()));
                self.sum(
                    false,
                    itertools::izip!(chosen, tags, payloads)
                        .map(|(when, tag, payload)| Case { when, tag: tag.0, payload })
                        .collect(),
                )
            }
            Type::List(item, _) => {
                let (items, length) =
                    (all(self, &mut std::iter::repeat_n(&**item, size))?, self.graph.var(Range::new(0, size)));
                self.list(length, items)
            }
            Type::Set(key) | Type::Map(key, _) => {
                let keys = all(self, &mut std::iter::repeat_n(&**key, size))?;
                let members: Vec<_> = keys.into_iter().map(|key| Entry::member(self.graph.input(), key)).collect();
                let set = self.set(&[], members)?;
                let Type::Map(_, value) = ty else { return Ok(set) };
                let mut entries = self.entries(set)?.to_vec();
                entries
                    .iter_mut()
                    .try_for_each(|entry| self.arbitrary(value, size).map(|value| entry.value = value))?;
                self.table(true, entries)?
            }
        })
    }
}
