//! Equality and the canonical order on symbolic values, and splitting a value into the constants that it may be.

use itertools::Itertools;

use super::graph::Bit;
use super::symbol::{Case, Entry, Result, Shape, Sym, Symbols};

/// Constant entries, and the condition that a table has just those.
type Way = (Bit, Vec<Entry>);

impl Symbols<'_> {
    pub fn equal(&mut self, a: Sym, b: Sym) -> Result<Bit> {
        if a == b || a == Sym::UNDEFINED || b == Sym::UNDEFINED || self.known(a).is_some() && self.known(b).is_some() {
            return Ok((a == b).into());
        }
        let key = (a.min(b), a.max(b));
        if let Some(&equal) = self.equal.get(&key) {
            return Ok(equal);
        }
        self.tick()?;
        let equal = match (self.shape(a), self.shape(b)) {
            (Shape::Bool(a), Shape::Bool(b)) => !self.graph.xor(a, b),
            (Shape::Int(a), Shape::Int(b)) => self.graph.eq(a, b),
            (Shape::Product(_, a), Shape::Product(_, b)) => {
                self.every(a.iter().zip(&*b), |this, (&a, &b)| this.equal(a, b))?
            }
            (Shape::Sum { cases: a, .. }, Shape::Sum { cases: b, .. }) => {
                let shared = a.iter().merge_join_by(&*b, |a, b| a.tag.cmp(&b.tag)).filter_map(|pair| pair.both());
                !self.every(shared, |this, (a, b)| {
                    let payloads = this.equal(a.payload, b.payload)?;
                    Ok(!this.graph.all([a.when, b.when, payloads]))
                })?
            }
            (Shape::List(m, _), Shape::List(n, items)) => {
                let (lengths, members) = (self.graph.eq(m, n), self.members(a));
                let items = self.every(members.into_iter().zip(&*items), |this, (a, &b)| {
                    this.equal(a.key, b).map(|equal| this.graph.implies(a.when, equal))
                })?;
                self.graph.and(lengths, items)
            }
            _ => self.every([(a, b), (b, a)], |this, (part, whole)| this.included(part, whole))?,
        };
        self.equal.insert(key, equal);
        Ok(equal)
    }

    /// The conjunction of `test` over `items`, which stops at one that is plainly false.
    pub fn every<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut test: impl FnMut(&mut Self, T) -> Result<Bit>,
    ) -> Result<Bit> {
        let mut parts = Vec::new();
        for item in items {
            match test(self, item)? {
                Bit::FALSE => return Ok(Bit::FALSE),
                part => parts.push(part),
            }
        }
        Ok(self.graph.all(parts))
    }

    /// Whether `a` comes before `b` in the order of [`crate::model::Value`].
    fn less(&mut self, a: Sym, b: Sym) -> Result<Bit> {
        if let (Some(a), Some(b)) = (self.known(a), self.known(b)) {
            return Ok((a < b).into());
        }
        self.tick()?;
        let always = |items: &[Sym]| items.iter().map(|&item| Entry::member(Bit::TRUE, item)).collect::<Vec<_>>();
        let (a, b) = match (self.shape(a), self.shape(b)) {
            (Shape::Undefined, _) | (_, Shape::Undefined) => return Ok(Bit::FALSE),
            (Shape::Bool(a), Shape::Bool(b)) => return Ok(self.graph.and(!a, b)),
            (Shape::Int(a), Shape::Int(b)) => return Ok(self.graph.lt(a, b)),
            (Shape::Sum { cases: a, .. }, Shape::Sum { cases: b, .. }) => {
                let pairs = a.iter().cartesian_product(&*b).filter(|(a, b)| a.tag <= b.tag);
                return Ok(!self.every(pairs, |this, (a, b)| {
                    let less = if a.tag == b.tag { this.less(a.payload, b.payload)? } else { Bit::TRUE };
                    Ok(!this.graph.all([a.when, b.when, less]))
                })?);
            }
            (Shape::Product(_, a), Shape::Product(_, b)) => (always(&a), always(&b)),
            (Shape::List(..), Shape::List(..)) => (self.members(a), self.members(b)),
            _ => (self.entries(a).and_then(|a| self.sorted(&a))?, self.entries(b).and_then(|b| self.sorted(&b))?),
        };
        // Both are now sequences without gaps, and one that ends first is the lesser.
        a.into_iter().zip_longest(b).map(|pair| pair.or(Entry::ABSENT, Entry::ABSENT)).try_rfold(
            Bit::FALSE,
            |mut less, (a, b)| {
                for (a, b) in [(a.value, b.value), (a.key, b.key)] {
                    let (same, decided) = (self.equal(a, b)?, self.less(a, b)?);
                    less = self.graph.mux(same, less, decided);
                }
                let less = self.graph.implies(a.when, less);
                Ok(self.graph.and(b.when, less))
            },
        )
    }

    /// The entries in canonical order, perhaps with absent ones between them.
    pub fn ordered(&mut self, entries: &[Entry]) -> Result<Vec<Entry>> {
        if entries.iter().all(|entry| self.known(entry.key).is_some()) {
            Ok(entries.to_vec())
        } else {
            self.sorted(entries)
        }
    }

    /// The entries in canonical order with the absent ones last, by an insertion network.
    fn sorted(&mut self, entries: &[Entry]) -> Result<Vec<Entry>> {
        let mut entries = entries.to_vec();
        for upper in (1..entries.len()).flat_map(|end| (1..=end).rev()) {
            self.tick()?;
            let (a, b) = (entries[upper - 1], entries[upper]);
            let inverted = self.less(b.key, a.key)?;
            let yields = self.graph.implies(a.when, inverted);
            let swap = self.graph.and(b.when, yields);
            entries[upper - 1] = Entry { when: self.graph.or(a.when, b.when), ..self.merge_entries(swap, b, a)? };
            entries[upper] = Entry { when: self.graph.and(a.when, b.when), ..self.merge_entries(swap, a, b)? };
        }
        Ok(entries)
    }

    /// The constants that `sym` may be, each with the condition that it is, if there are at most `limit`.
    pub fn cases(&mut self, sym: Sym, limit: usize) -> Result<Option<Vec<(Bit, Sym)>>> {
        if self.count_cases(sym, limit) > limit {
            return Ok(None);
        }
        self.split(sym, limit).map(Some)
    }

    /// Stops counting above `limit`.
    fn count_cases(&self, sym: Sym, limit: usize) -> usize {
        let count = |sym| self.count_cases(sym, limit);
        let product = |mut factors: &mut dyn Iterator<Item = usize>| {
            Iterator::try_fold(&mut factors, 1, |product: usize, factor| Some(product * factor).filter(|&n| n <= limit))
                .unwrap_or(limit + 1)
        };
        match self.shape(sym) {
            _ if self.known(sym).is_some() => 1,
            Shape::Undefined | Shape::Rule(_) => limit + 1,
            Shape::Bool(_) => 2,
            Shape::Int(num) => self.graph.values(num, limit).map_or(limit + 1, |values| values.len()),
            Shape::Product(_, items) => product(&mut items.iter().map(|&item| count(item))),
            Shape::Sum { cases, .. } => cases.iter().map(|case| count(case.payload)).sum::<usize>().min(limit + 1),
            Shape::List(_, items) => product(&mut items.iter().map(|&item| count(item) + 1)),
            Shape::Table { entries, .. } => {
                product(&mut entries.iter().map(|e| count(e.key) * count(e.value) + usize::from(e.when != Bit::TRUE)))
            }
        }
    }

    fn split(&mut self, sym: Sym, limit: usize) -> Result<Vec<(Bit, Sym)>> {
        self.tick()?;
        let mut cases = Vec::new();
        match self.shape(sym) {
            _ if self.known(sym).is_some() => cases.push((Bit::TRUE, sym)),
            Shape::Undefined | Shape::Rule(_) => {}
            Shape::Bool(bit) => cases.extend([(!bit, self.boolean(Bit::FALSE)), (bit, self.boolean(Bit::TRUE))]),
            Shape::Int(num) => {
                for (when, value) in self.graph.cases(num, limit).unwrap_or_default() {
                    cases.push((when, self.constant(&value.into())?));
                }
            }
            Shape::Sum { text, cases: tags } => {
                for case in tags.iter() {
                    for (when, payload) in self.split(case.payload, limit)? {
                        cases.push((self.graph.and(case.when, when), self.sum(text, vec![Case { payload, ..*case }])));
                    }
                }
            }
            Shape::Product(names, items) => {
                let parts: Vec<_> = items.iter().map(|&item| Entry::member(Bit::TRUE, item)).collect();
                for (when, parts) in self.split_entries(&parts, limit)? {
                    cases.push((when, self.product(names.clone(), parts.iter().map(|part| part.key).collect())));
                }
            }
            Shape::List(..) => {
                let members = self.members(sym);
                for (when, members) in self.split_entries(&members, limit)? {
                    cases.push((when, self.full_list(members.iter().map(|member| member.key).collect())));
                }
            }
            Shape::Table { map, entries } => {
                for (when, entries) in self.split_entries(&entries, limit)? {
                    cases.push((when, self.table(map, entries)?));
                }
            }
        }
        Ok(cases)
    }

    /// Each way for the entries to be absent or constant, and its condition.
    fn split_entries(&mut self, entries: &[Entry], limit: usize) -> Result<Vec<Way>> {
        let mut ways = vec![(Bit::TRUE, Vec::new())];
        for entry in entries {
            let mut options = vec![(!entry.when, None)];
            for (key, value) in
                self.split(entry.key, limit)?.into_iter().cartesian_product(self.split(entry.value, limit)?)
            {
                options.push((
                    self.graph.all([entry.when, key.0, value.0]),
                    Some(Entry { when: Bit::TRUE, key: key.1, value: value.1 }),
                ));
            }
            let extend = |((before, chosen), (when, option)): (&Way, (Bit, Option<Entry>))| {
                let when = Some(self.graph.and(*before, when)).filter(|&when| when != Bit::FALSE)?;
                Some((when, chosen.iter().copied().chain(option).collect()))
            };
            ways = ways.iter().cartesian_product(options).filter_map(extend).collect();
        }
        Ok(ways)
    }
}
