//! The latches that a layout stands for: reading a symbolic value from them, and writing one to them.
//!
//! Parts that are not in use, such as the items past a list's end, are written as their lowest value. Apart from
//! slots, a value therefore has just one encoding.

use dashu_int::IBig;
use ustr::Ustr;

use super::graph::{Bit, Num, Wire};
use super::layout::Layout;
use super::range::Range;
use super::symbol::{Case, Entry, Result, Shape, Sym, Symbols};
use crate::model::Value;

/// An index into a circuit's latches.
pub type LatchId = usize;

/// One Boolean or integer of the state.
#[derive(Clone, Debug)]
pub struct Latch {
    /// Its value in the current state: an input or a variable of the graph.
    pub wire: Wire,
    /// What it holds, as an expression of the spec.
    pub name: String,
    /// If it is a tag or a string, what each of its values stands for.
    pub tags: Vec<String>,
}

/// A part of a variable: its current value, when it is in use, and its latches.
pub struct Cell {
    pub sym: Sym,
    active: Bit,
    parts: Parts,
}

/// A number with a single possible value takes no latch.
struct Counter {
    range: Range,
    num: Num,
    latch: Option<LatchId>,
}

enum Parts {
    Never,
    Bool(LatchId),
    Int(Counter),
    Product(Vec<Cell>),
    Sum(Counter, Vec<(Ustr, Cell)>),
    List(Counter, Vec<Cell>),
    /// For each key, the latch that says whether it is there, unless it always is.
    Listed(Vec<(Sym, Option<LatchId>, Cell)>),
    /// Slots, as a list of pairs.
    Slots(Box<Cell>),
}

pub struct Allocator<'s, 'p> {
    pub symbols: &'s mut Symbols<'p>,
    pub latches: Vec<Latch>,
}

impl Allocator<'_, '_> {
    fn flag(&mut self, name: String) -> (LatchId, Bit) {
        let bit = self.symbols.graph.input();
        self.latches.push(Latch { wire: Wire::Bit(bit), name, tags: Vec::new() });
        (self.latches.len() - 1, bit)
    }

    fn counter(&mut self, range: Range, name: String, tags: Vec<String>) -> Counter {
        let num = self.symbols.graph.var(range.clone());
        let latch = range.point().is_none().then(|| {
            self.latches.push(Latch { wire: Wire::Num(num), name, tags });
            self.latches.len() - 1
        });
        Counter { range, num, latch }
    }

    pub fn cell(&mut self, layout: &Layout, name: &str, active: Bit) -> Result<Cell> {
        self.symbols.tick()?;
        let (sym, parts) = match layout {
            Layout::Never => (Sym::UNDEFINED, Parts::Never),
            Layout::Bool => {
                let (latch, bit) = self.flag(name.to_owned());
                (self.symbols.boolean(bit), Parts::Bool(latch))
            }
            Layout::Int(range) => {
                let counter = self.counter(range.clone(), name.to_owned(), Vec::new());
                (self.symbols.integer(counter.num), Parts::Int(counter))
            }
            Layout::Product(names, layouts) => {
                let label = |index: usize| {
                    names
                        .as_ref()
                        .map_or_else(|| format!("{name}._{}", index + 1), |names| format!("{name}.{}", names[index]))
                };
                let cells = layouts
                    .iter()
                    .enumerate()
                    .map(|(index, layout)| self.cell(layout, &label(index), active))
                    .collect::<Result<Vec<_>>>()?;
                (
                    self.symbols.product(names.clone(), cells.iter().map(|cell| cell.sym).collect()),
                    Parts::Product(cells),
                )
            }
            Layout::Sum { text, cases: layouts } => {
                let shown = |(tag, payload): (&Ustr, &Layout)| match payload {
                    _ if *text => format!("{:?}", tag.as_str()),
                    Layout::Product(None, parts) if parts.is_empty() => tag.to_string(),
                    _ => format!("{tag}(_)"),
                };
                let counter = self.counter(
                    Range::new(0, layouts.len().max(1) - 1),
                    name.to_owned(),
                    layouts.iter().map(shown).collect(),
                );
                let (mut cases, mut cells) = (Vec::new(), Vec::new());
                for (index, (&tag, layout)) in layouts.iter().enumerate() {
                    let when = self.symbols.graph.is(counter.num, index);
                    let active = self.symbols.graph.and(active, when);
                    let cell = self.cell(layout, &format!("{name}.{tag}"), active)?;
                    cases.push(Case { when, tag, payload: cell.sym });
                    cells.push((tag, cell));
                }
                (self.symbols.sum(*text, cases), Parts::Sum(counter, cells))
            }
            Layout::List { capacity, item } => {
                let (counter, mut cells) =
                    (self.counter(Range::new(0, *capacity), format!("{name}.length()"), Vec::new()), Vec::new());
                for index in 0..*capacity {
                    let active = within(self.symbols, active, index, counter.num);
                    cells.push(self.cell(item, &format!("{name}[{index}]"), active)?);
                }
                (
                    self.symbols.list(counter.num, cells.iter().map(|cell| cell.sym).collect()),
                    Parts::List(counter, cells),
                )
            }
            Layout::Table(table) => {
                let (mut entries, mut cells) = (Vec::new(), Vec::new());
                let Some(listed) = &table.listed else {
                    let item = Box::new(Layout::Product(None, vec![table.key.clone(), table.value.clone()]));
                    let pairs =
                        self.cell(&Layout::List { capacity: table.slots, item }, &format!("{name}.slots"), active)?;
                    for pair in self.symbols.members(pairs.sym) {
                        let Shape::Product(_, items) = self.symbols.shape(pair.key) else { continue };
                        entries.push(Entry { when: pair.when, key: items[0], value: items[1] });
                    }
                    return Ok(Cell {
                        sym: self.symbols.table(table.map, entries)?,
                        active,
                        parts: Parts::Slots(Box::new(pairs)),
                    });
                };
                for (value, &optional) in listed {
                    let flag = optional.then(|| {
                        self.flag(format!("{name}{}.contains({value})", if table.map { ".keys()" } else { "" }))
                    });
                    let (key, when) = (self.symbols.constant(value)?, flag.map_or(Bit::TRUE, |flag| flag.1));
                    let active = self.symbols.graph.and(active, when);
                    let cell = self.cell(&table.value, &format!("{name}.get({value})"), active)?;
                    entries.push(Entry { when, key, value: cell.sym });
                    cells.push((key, flag.map(|flag| flag.0), cell));
                }
                (self.symbols.table(table.map, entries)?, Parts::Listed(cells))
            }
        };
        Ok(Cell { sym, active, parts })
    }
}

impl Cell {
    /// Gives `set` the value of each latch that is in use for a concrete value. `None` if that does not fit.
    pub fn pack(&self, symbols: &Symbols, value: &Value, set: &mut impl FnMut(LatchId, IBig)) -> Option<()> {
        let mut count = |counter: &Counter, value: IBig| {
            counter
                .range
                .contains(&value)
                .then(|| counter.latch.into_iter().for_each(|latch| set(latch, value.clone())))
        };
        let entries = || match value {
            Value::Set(items) => items.iter().map(|item| (item.clone(), Value::unit())).collect(),
            Value::Map(entries) => entries.to_vec(),
            _ => Vec::new(),
        };
        match (&self.parts, value) {
            (Parts::Bool(latch), Value::Bool(b)) => set(*latch, u8::from(*b).into()),
            (Parts::Int(counter), _) => count(counter, value.integer()?)?,
            (Parts::Product(cells), Value::Tuple(items)) => {
                cells.iter().zip(&**items).try_for_each(|(cell, item)| cell.pack(symbols, item, set))?
            }
            (Parts::Product(cells), Value::Record(fields)) => {
                cells.iter().zip(&**fields).try_for_each(|(cell, field)| cell.pack(symbols, &field.1, set))?;
            }
            (Parts::Sum(counter, cells), Value::Str(tag) | Value::Variant(tag, _)) => {
                let index = cells.iter().position(|cell| cell.0 == *tag)?;
                count(counter, index.into())?;
                if let Value::Variant(_, Some(payload)) = value {
                    cells[index].1.pack(symbols, payload, set)?;
                }
            }
            (Parts::List(counter, cells), Value::List(items)) => {
                count(counter, items.len().into())?;
                cells.iter().zip(&**items).try_for_each(|(cell, item)| cell.pack(symbols, item, set))?;
            }
            (Parts::Listed(cells), Value::Set(_) | Value::Map(_)) => {
                let mut entries = entries().into_iter().peekable();
                for (key, latch, cell) in cells {
                    match entries.next_if(|entry| Some(&entry.0) == symbols.known(*key)) {
                        Some((_, value)) => cell
                            .pack(symbols, &value, set)
                            .map(|()| latch.iter().for_each(|&latch| set(latch, IBig::ONE)))?,
                        None => latch.map(drop)?,
                    }
                }
                entries.next().is_none().then_some(())?;
            }
            (Parts::Slots(cell), Value::Set(_) | Value::Map(_)) => {
                cell.pack(
                    symbols,
                    &Value::List(entries().into_iter().map(|(k, v)| Value::Tuple([k, v].into())).collect()),
                    set,
                )?;
            }
            _ => return None,
        }
        Some(())
    }
}

/// Whether a list that is `active` has an item at `index`.
fn within(symbols: &mut Symbols, active: Bit, index: usize, length: Num) -> Bit {
    let index = symbols.graph.constant(index);
    let long_enough = symbols.graph.lt(index, length);
    symbols.graph.and(active, long_enough)
}

/// The new values of latches, and the conditions under which something does not fit.
pub struct Writer<'s, 'p> {
    pub symbols: &'s mut Symbols<'p>,
    pub writes: Vec<(LatchId, Wire)>,
    pub escapes: Vec<Bit>,
}

impl Writer<'_, '_> {
    fn escape_unless(&mut self, active: Bit, fits: Bit) {
        self.escapes.push(self.symbols.graph.and(active, !fits));
    }

    fn flag(&mut self, latch: LatchId, active: Bit, bit: Bit) {
        self.writes.push((latch, Wire::Bit(self.symbols.graph.and(active, bit))));
    }

    fn counter(&mut self, counter: &Counter, active: Bit, num: Num) {
        let graph = &mut self.symbols.graph;
        let (fits, lowest) =
            (graph.within(num, &counter.range), graph.constant(counter.range.low.clone().unwrap_or_default()));
        self.writes.extend(counter.latch.map(|latch| (latch, Wire::Num(graph.select(active, num, lowest)))));
        self.escape_unless(active, fits);
    }

    /// Stores `sym` in a cell that is in use when `active`. Latches that plainly keep their value are not written.
    pub fn write(&mut self, cell: &Cell, sym: Sym, active: Bit) -> Result<()> {
        if sym == cell.sym && active == cell.active {
            return Ok(());
        }
        self.symbols.tick()?;
        let active = if sym == Sym::UNDEFINED { Bit::FALSE } else { active };
        match (&cell.parts, self.symbols.shape(sym)) {
            (Parts::Never, _) => self.escapes.push(active),
            (Parts::Bool(latch), _) => self.flag(*latch, active, self.symbols.bit(sym)),
            (Parts::Int(counter), _) => {
                let num = self.symbols.num(sym);
                self.counter(counter, active, num);
            }
            (Parts::Product(cells), shape) => {
                let item =
                    |index: usize| if let Shape::Product(_, items) = &shape { items[index] } else { Sym::UNDEFINED };
                cells.iter().enumerate().try_for_each(|(index, cell)| self.write(cell, item(index), active))?;
            }
            (Parts::Sum(counter, cells), shape) => {
                let cases = if let Shape::Sum { cases, .. } = shape { cases } else { Default::default() };
                let mut tag = None;
                for (index, (name, cell)) in cells.iter().enumerate() {
                    let case = cases.binary_search_by_key(name, |case| case.tag).ok().map(|at| cases[at]);
                    let graph = &mut self.symbols.graph;
                    if let Some(case) = case {
                        let index = graph.constant(index);
                        tag = Some(tag.map_or(index, |others| graph.select(case.when, index, others)));
                    }
                    let active = graph.and(active, case.map_or(Bit::FALSE, |case| case.when));
                    self.write(cell, case.map_or(Sym::UNDEFINED, |case| case.payload), active)?;
                }
                for stranger in
                    cases.iter().filter(|case| cells.binary_search_by_key(&case.tag, |cell| cell.0).is_err())
                {
                    self.escape_unless(active, !stranger.when);
                }
                let tag = tag.unwrap_or_else(|| self.symbols.graph.constant(0));
                self.counter(counter, active, tag);
            }
            (Parts::List(counter, cells), _) => {
                let (length, items) = self.symbols.items(sym);
                self.counter(counter, active, length);
                for (index, cell) in cells.iter().enumerate() {
                    let active = within(self.symbols, active, index, length);
                    self.write(cell, items.get(index).copied().unwrap_or(Sym::UNDEFINED), active)?;
                }
            }
            (Parts::Listed(cells), _) => self.listed(cells, sym, active)?,
            (Parts::Slots(cell), _) => {
                let entries = self.symbols.entries(sym)?;
                let pair =
                    |entry: &Entry| Entry::member(entry.when, self.symbols.product(None, vec![entry.key, entry.value]));
                let pairs: Vec<_> = entries.iter().map(pair).collect();
                self.symbols.compact(&pairs).and_then(|list| self.write(cell, list, active))?;
            }
        }
        Ok(())
    }

    fn listed(&mut self, cells: &[(Sym, Option<LatchId>, Cell)], table: Sym, active: Bit) -> Result<()> {
        let entries = self.symbols.entries(table)?;
        for (key, latch, cell) in cells {
            let (found, value) = self.symbols.lookup(&entries, *key)?;
            match latch {
                Some(latch) => self.flag(*latch, active, found),
                None => self.escape_unless(active, found),
            }
            let active = self.symbols.graph.and(active, found);
            self.write(cell, value, active)?;
        }
        let places: Vec<_> = cells.iter().map(|cell| Entry::member(Bit::TRUE, cell.0)).collect();
        for entry in entries.iter() {
            let (has_place, _) = self.symbols.lookup(&places, entry.key)?;
            let there = self.symbols.graph.and(active, entry.when);
            self.escape_unless(there, has_place);
        }
        Ok(())
    }
}
