//! The operators on symbolic lists, which are a length and a slot for each position that they may have.

use super::graph::{Bit, Num};
use super::range::Range;
use super::rule::{MAX_LISTED, Rule};
use super::symbol::{Entry, Result, Shape, Sym, Symbols};
use crate::model::Op;

impl Symbols<'_> {
    pub(super) fn lists_up_to(&mut self, base: Sym, longest: Sym) -> Result<Sym> {
        let (longest, mut lists) = (self.num(longest), vec![Entry::member(Bit::TRUE, self.full_list(Vec::new()))]);
        for length in 1.. {
            let (before, wanted) = (lists.len(), self.graph.constant(length));
            let allowed = self.graph.le(wanted, longest);
            if allowed != Bit::FALSE {
                for tuple in
                    self.enumerate(&Rule::Product(vec![base; length].into())).and_then(|set| self.entries(set))?.iter()
                {
                    let Shape::Product(_, items) = self.shape(tuple.key) else { continue };
                    lists.push(Entry::member(self.graph.and(allowed, tuple.when), self.full_list(items.to_vec())));
                }
            }
            if lists.len() == before {
                break;
            }
            if lists.len() * length > MAX_LISTED * 8 {
                return self.unsupported("this many lists");
            }
        }
        self.table(false, lists)
    }

    pub(super) fn on_lists(&mut self, op: Op, args: &[Sym], defined: &mut Bit) -> Result<Sym> {
        let zero = self.graph.constant(0);
        let Some(&list) = args.first().filter(|_| op != Op::List) else { return Ok(self.full_list(args.to_vec())) };
        let (length, items) = self.items(list);
        match op {
            Op::Length => Ok(self.integer(length)),
            Op::Indices => {
                Ok(Shape::Rule(Rule::Interval(Some(zero), Some(self.graph.offset(length, -1)))).interned(self))
            }
            Op::Head | Op::Tail => {
                *defined = self.graph.lt(zero, length);
                let Some((&head, tail)) = items.split_first() else { return Ok(Sym::UNDEFINED) };
                let shorter = self.graph.offset(length, -1);
                Ok(if op == Op::Head { head } else { self.list(shorter, tail.to_vec()) })
            }
            Op::Nth | Op::ReplaceAt => {
                let index = self.num(args[1]);
                let bounds = [self.graph.le(zero, index), self.graph.lt(index, length)];
                *defined = self.graph.all(bounds);
                if op == Op::Nth {
                    self.nth(&items, index)
                } else {
                    self.replaced(&items, index, args[2]).map(|items| self.list(length, items))
                }
            }
            Op::Append => self.appended(list, Bit::TRUE, args[1]),
            Op::Concat => {
                let (more, back) = self.items(args[1]);
                if items.len() + back.len() > MAX_LISTED {
                    return self.unsupported("a list this long");
                }
                let item = |position: usize| {
                    self.tick()?;
                    let here = self.graph.constant(position);
                    let (in_front, index) = (self.graph.lt(here, length), self.graph.sub(here, length));
                    let later = self.nth(&back, index)?;
                    self.merge(in_front, items.get(position).copied().unwrap_or(Sym::UNDEFINED), later)
                };
                let (items, length) =
                    ((0..items.len() + back.len()).map(item).collect::<Result<_>>()?, self.graph.add(length, more));
                Ok(self.list(length, items))
            }
            Op::Slice => {
                let (start, end) = (self.num(args[1]), self.num(args[2]));
                let bounds = [self.graph.le(zero, start), self.graph.le(start, end), self.graph.le(end, length)];
                *defined = self.graph.all(bounds);
                let item = |position| {
                    self.tick()?;
                    let index = self.graph.offset(start, position);
                    self.nth(&items, index)
                };
                let (items, length) = ((0..items.len()).map(item).collect::<Result<_>>()?, self.graph.sub(end, start));
                Ok(self.list(length, items))
            }
            _ => {
                let (start, end) = (self.num(args[0]), self.num(args[1]));
                let (rises, up, down) =
                    (self.graph.le(start, end), self.graph.sub(end, start), self.graph.sub(start, end));
                let length = self.graph.select(rises, up, down);
                let longest =
                    Range { low: Some(1.into()), high: self.graph.range(length).high.clone() }.count(MAX_LISTED);
                let Some(longest) = longest else { return self.unsupported("a list that may be this long") };
                let item = |position: i64| {
                    let (up, down) = (self.graph.offset(start, position), self.graph.offset(start, -position));
                    Shape::Int(self.graph.select(rises, up, down)).interned(self)
                };
                let items = (0..longest as i64).map(item).collect();
                Ok(self.list(length, items))
            }
        }
    }

    /// The positions of `items` that an index can have, each with the condition that it does.
    fn positions(&mut self, items: &[Sym], index: Num) -> Result<Vec<(Bit, usize)>> {
        let possible = self.graph.range(index).meet(&Range::new(0, items.len() as i64 - 1));
        let positions =
            possible.values(items.len()).unwrap_or_default().into_iter().filter_map(|at| usize::try_from(at).ok());
        positions.map(|at| self.tick().map(|()| (self.graph.is(index, at), at))).collect()
    }

    fn nth(&mut self, items: &[Sym], index: Num) -> Result<Sym> {
        let options = self.positions(items, index)?.into_iter().map(|(when, at)| (when, items[at]));
        self.one_of(options)
    }

    fn replaced(&mut self, items: &[Sym], index: Num, new: Sym) -> Result<Vec<Sym>> {
        let mut items = items.to_vec();
        for (when, at) in self.positions(&items, index)? {
            items[at] = self.merge(when, new, items[at])?;
        }
        Ok(items)
    }

    /// The list with `item` at its end `when` a condition holds.
    fn appended(&mut self, list: Sym, when: Bit, item: Sym) -> Result<Sym> {
        let (length, items) = self.items(list);
        let items = self.replaced(&[&items[..], &[Sym::UNDEFINED]].concat(), length, item)?;
        let longer = self.graph.offset(length, 1);
        let length = self.graph.select(when, longer, length);
        Ok(self.list(length, items))
    }

    /// The list of the keys that are there.
    pub fn compact(&mut self, entries: &[Entry]) -> Result<Sym> {
        let mut possible = entries.iter().filter(|entry| entry.when != Bit::FALSE);
        if possible.clone().all(|entry| entry.when == Bit::TRUE) {
            return Ok(self.full_list(possible.map(|entry| entry.key).collect()));
        }
        possible.try_fold(self.full_list(Vec::new()), |list, entry| self.appended(list, entry.when, entry.key))
    }
}
