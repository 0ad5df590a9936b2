//! Symbolic sets and maps, as lists of entries that are each there under a condition.
//!
//! A key with few possible values is split into one entry for each constant, which is a bit per element. Any other
//! key takes an entry of its own, which is a slot.

use std::rc::Rc;

use itertools::Itertools;

use super::graph::Bit;
use super::range::Range;
use super::symbol::{Entry, Result, Shape, Sym, Symbols};
use crate::model::Value;

/// A key that may be at most this many constants is split into them.
pub const MAX_KEY_CASES: usize = 64;

impl Symbols<'_> {
    /// A set or map of entries whose keys differ wherever they are there together.
    pub fn table(&mut self, map: bool, mut entries: Vec<Entry>) -> Result<Sym> {
        entries.retain(|entry| entry.when != Bit::FALSE && entry.key != Sym::UNDEFINED);
        entries.sort_by(|a, b| match (self.known(a.key), self.known(b.key)) {
            (Some(a), Some(b)) => a.cmp(b),
            (a_known, b_known) => (a_known.is_none(), a.key).cmp(&(b_known.is_none(), b.key)),
        });
        let mut distinct: Vec<Entry> = Vec::with_capacity(entries.len());
        for entry in entries {
            match distinct.last_mut().filter(|last| last.key == entry.key) {
                Some(last) => {
                    last.value = self.merge(entry.when, entry.value, last.value)?;
                    last.when = self.graph.or(last.when, entry.when);
                }
                None => distinct.push(entry),
            }
        }
        Ok(self.intern(Shape::Table { map, entries: distinct.into() }))
    }

    /// The set of `distinct`, whose keys differ, and of `more`, whose keys may be anything.
    pub fn set(&mut self, distinct: &[Entry], more: impl IntoIterator<Item = Entry>) -> Result<Sym> {
        let (mut constants, mut slots): (Vec<Entry>, Vec<Entry>) =
            distinct.iter().partition(|entry| self.known(entry.key).is_some());
        let (old_constants, old_slots) = (constants.len(), slots.len());
        for entry in more.into_iter().filter(|entry| entry.when != Bit::FALSE) {
            self.tick()?;
            if self.known(entry.key).is_some() {
                constants.push(entry);
            } else if let Some(cases) = self.cases(entry.key, MAX_KEY_CASES)? {
                constants
                    .extend(cases.into_iter().map(|(when, key)| Entry::member(self.graph.and(entry.when, when), key)));
            } else {
                slots.push(entry);
            }
        }
        // A slot gives way to a constant or an earlier slot with the same key.
        for index in 0..slots.len() {
            let rivals =
                if index < old_slots { [&constants[old_constants..], &[]] } else { [&constants[..], &slots[..index]] };
            let key = slots[index].key;
            let unique = self.every(rivals.concat(), |this, rival| this.hit(rival, key).map(|hit| !hit))?;
            slots[index].when = self.graph.and(slots[index].when, unique);
        }
        self.table(false, [constants, slots].concat())
    }

    fn hit(&mut self, entry: Entry, key: Sym) -> Result<Bit> {
        self.equal(entry.key, key).map(|equal| self.graph.and(entry.when, equal))
    }

    /// The positions of the entries that could have this key.
    fn candidates(&self, entries: &[Entry], key: Sym) -> impl Iterator<Item = usize> + use<> {
        let Some(wanted) = self.known(key) else { return None.into_iter().chain(0..entries.len()) };
        let constants = entries.partition_point(|entry| self.known(entry.key).is_some());
        let found = entries[..constants].binary_search_by(|entry| self.known(entry.key).cmp(&Some(wanted)));
        found.ok().into_iter().chain(constants..entries.len())
    }

    /// Whether the key is there, if there are many and they are all the integers of a range.
    pub(super) fn in_run(&mut self, entries: &[Entry], key: Sym) -> Option<Bit> {
        let Shape::Int(num) = self.shape(key) else { return None };
        let entries = Some(entries).filter(|all| all.len() > MAX_KEY_CASES && self.known(key).is_none())?;
        let first = self.known(entries[0].key)?.integer()?;
        let is_at = |(at, entry): (usize, &Entry)| {
            entry.when == Bit::TRUE && self.known(entry.key).and_then(Value::integer) == Some(&first + at)
        };
        let range = Range::new(first.clone(), &first + (entries.len() - 1));
        entries.iter().enumerate().all(is_at).then(|| self.graph.within(num, &range))
    }

    /// Whether the key is there, and its value.
    pub fn lookup(&mut self, entries: &[Entry], key: Sym) -> Result<(Bit, Sym)> {
        let mut hits = Vec::new();
        for index in self.candidates(entries, key) {
            hits.push((self.hit(entries[index], key)?, entries[index].value));
        }
        let mut found = self.in_run(entries, key).unwrap_or_else(|| self.graph.any(hits.iter().map(|hit| hit.0)));
        // Each value that the key can have may be there for certain, which the gates alone would not show.
        if found.known().is_none()
            && self.known(key).is_none()
            && entries.iter().all(|entry| entry.when == Bit::TRUE)
            && let Some(cases) = self.cases(key, entries.len().min(MAX_KEY_CASES))?
            && cases
                .iter()
                .all(|case| self.candidates(entries, case.1).next().is_some_and(|at| entries[at].key == case.1))
        {
            found = Bit::TRUE;
        }
        Ok((found, self.one_of(hits)?))
    }

    /// The map with `value` at `key`. Unless `insert`, a key that is not there is not added.
    pub fn store(&mut self, map: Sym, key: Sym, value: Sym, insert: bool) -> Result<Sym> {
        let old = self.entries(map)?;
        let mut entries = old.to_vec();
        for index in self.candidates(&old, key) {
            let hit = self.equal(old[index].key, key)?;
            entries[index].value = self.merge(hit, value, old[index].value)?;
        }
        if insert {
            let cases = self.cases(key, MAX_KEY_CASES)?.unwrap_or_else(|| vec![(Bit::TRUE, key)]);
            for (when, key) in cases {
                // An entry for the very same key is merged with the new one by `table`.
                let rivals = self.candidates(&old, key).map(|index| old[index]).filter(|rival| rival.key != key);
                let fresh = self.every(rivals, |this, rival| this.hit(rival, key).map(|hit| !hit))?;
                entries.push(Entry { when: self.graph.and(when, fresh), key, value });
            }
        }
        self.table(true, entries)
    }

    /// The entries of a set or map; a set given by a rule is listed.
    pub fn entries(&mut self, sym: Sym) -> Result<Rc<[Entry]>> {
        match self.shape(sym) {
            Shape::Table { entries, .. } => Ok(entries),
            Shape::Rule(rule) => self.enumerate(&rule).and_then(|listed| self.entries(listed)),
            _ => Ok(Rc::default()),
        }
    }

    /// Whether each entry of one set or map is an entry of the other.
    pub fn included(&mut self, part: Sym, whole: Sym) -> Result<Bit> {
        if let Some(by_rule) = self.included_by_rule(part, whole)? {
            return Ok(by_rule);
        }
        let entries = self.entries(part)?;
        self.every(entries.iter(), |this, entry| {
            let there = match this.shape(whole) {
                Shape::Table { map: true, entries } => {
                    let (found, value) = this.lookup(&entries, entry.key)?;
                    this.equal(entry.value, value).map(|same| this.graph.and(found, same))?
                }
                _ => this.contains(whole, entry.key)?,
            };
            Ok(this.graph.implies(entry.when, there))
        })
    }

    pub(super) fn merge_entries(&mut self, c: Bit, a: Entry, b: Entry) -> Result<Entry> {
        Ok(Entry {
            when: self.graph.mux(c, a.when, b.when),
            key: self.merge(c, a.key, b.key)?,
            value: self.merge(c, a.value, b.value)?,
        })
    }

    /// Entries with the same key are merged, and slots that only one side has share slots with the other side's.
    pub(super) fn merge_tables(&mut self, c: Bit, a: Sym, b: Sym) -> Result<Sym> {
        let map = matches!(self.shape(a), Shape::Table { map: true, .. });
        let [a, b] =
            [self.entries(a)?, self.entries(b)?].map(|side| side.iter().copied().sorted_by_key(|entry| entry.key));
        let (mut pairs, mut only_a, mut only_b) = (Vec::new(), Vec::new(), Vec::new());
        for pair in a.merge_join_by(b, |a, b| a.key.cmp(&b.key)) {
            match pair.left_and_right() {
                (Some(slot), None) if self.known(slot.key).is_none() => only_a.push(slot),
                (None, Some(slot)) if self.known(slot.key).is_none() => only_b.push(slot),
                (a, b) => pairs.push((a.unwrap_or(Entry::ABSENT), b.unwrap_or(Entry::ABSENT))),
            }
        }
        pairs.extend(only_a.into_iter().zip_longest(only_b).map(|pair| pair.or(Entry::ABSENT, Entry::ABSENT)));
        let entries = pairs.into_iter().map(|(a, b)| self.merge_entries(c, a, b)).collect::<Result<_>>()?;
        self.table(map, entries)
    }

    /// How many of the conditions hold.
    pub fn count(&mut self, conditions: impl IntoIterator<Item = Bit>) -> super::graph::Num {
        let zero = self.graph.constant(0);
        conditions.into_iter().sorted().fold(zero, |count, when| {
            let more = self.graph.offset(count, 1);
            self.graph.select(when, more, count)
        })
    }
}
