//! The built-in operators on symbolic values.

use super::flatten::Flattener;
use super::graph::{Bit, Num};
use super::rule::Rule;
use super::symbol::{Entry, Result, Shape, Sym, Symbols};
use crate::model::{Binder, Expr, Kind, Op, Slot, Value};

impl<'p> Flattener<'_, 'p> {
    pub(super) fn apply(&mut self, op: Op, args: &'p [Expr]) -> Result<Sym> {
        let bit = match op {
            Op::And | Op::All | Op::Or | Op::Implies => {
                // Each operand is evaluated only while the result is still open.
                let mut open = Bit::TRUE;
                for (index, arg) in args.iter().enumerate() {
                    let value = self.guarded(open, arg)?;
                    let goes_on = self.symbols.bit(value) ^ (op == Op::Or || op == Op::Implies && index == 1);
                    open = self.symbols.graph.and(open, goes_on);
                }
                open ^ matches!(op, Op::Or | Op::Implies)
            }
            Op::Ite => {
                let c = self.truth(&args[0])?;
                let (a, b) = (self.guarded(c, &args[1])?, self.guarded(!c, &args[2])?);
                return self.symbols.merge(c, a, b);
            }
            Op::Primed => return self.primed(&args[0]),
            Op::Holds => {
                self.apart(|this| this.truth(&args[0])).map(|(bit, error)| self.symbols.graph.and(bit, !error))?
            }
            Op::Enabled => self.enabled(&args[0])?,
            _ => {
                let stored = |index| match op {
                    Op::Set
                    | Op::List
                    | Op::Tuple
                    | Op::Eq
                    | Op::Neq
                    | Op::Append
                    | Op::ReplaceAt
                    | Op::Get
                    | Op::Update
                    | Op::Put => true,
                    Op::Contains => index == 1,
                    Op::In => index == 0,
                    _ => false,
                };
                let arg = |(index, arg)| if stored(index) { self.value(arg) } else { self.eval(arg) };
                let args = args.iter().enumerate().map(arg).collect::<Result<Vec<_>>>()?;
                let mut defined = Bit::TRUE;
                let value = self.symbols.strict(op, &args, &mut defined)?;
                self.fail(!defined);
                return Ok(value);
            }
        };
        Ok(self.symbols.boolean(bit))
    }

    pub(super) fn iterate(
        &mut self,
        binder: Binder,
        args: &'p [Expr],
        item: Slot,
        acc: Slot,
        body: &'p Expr,
    ) -> Result<Sym> {
        let on = |this: &mut Self, entry: &Entry| {
            this.bind(item, entry.key);
            this.guarded(entry.when, body).and_then(|value| this.symbols.settle(value))
        };
        let subject = self.eval(&args[0])?;
        let mut entries = match binder {
            Binder::Reps => return self.symbols.unsupported("a run"),
            Binder::SetBy => {
                let (entries, key) = (self.symbols.entries(subject)?, self.value(&args[1])?);
                let (found, old) = self.symbols.lookup(&entries, key)?;
                self.fail(!found);
                let new = on(self, &Entry::member(found, old))?;
                return self.symbols.store(subject, key, new, false);
            }
            Binder::Select | Binder::Foldl | Binder::Foldr => self.symbols.members(subject),
            _ => self.symbols.entries(subject)?.to_vec(),
        };
        if matches!(binder, Binder::Fold | Binder::Foldl | Binder::Foldr) {
            let combiner = combiner(body, acc, (binder == Binder::Fold).then_some(item));
            match binder {
                Binder::Fold if combiner.is_none() => entries = self.symbols.ordered(&entries)?,
                Binder::Foldr => entries.reverse(),
                _ => {}
            }
            let (mut result, zero) = (self.eval(&args[1])?, self.symbols.constant(&Value::Int(0))?);
            for entry in &entries {
                // A sum stays a flat sum of terms, which is what arithmetic solvers are good at.
                let from = if combiner == Some(Op::Add) { zero } else { result };
                self.bind(acc, from);
                let next = on(self, entry).and_then(|next| self.symbols.merge(entry.when, next, from))?;
                result = if combiner == Some(Op::Add) {
                    self.symbols.strict(Op::Add, &[result, next], &mut { Bit::TRUE })?
                } else {
                    next
                };
            }
            return Ok(result);
        }
        for entry in &mut entries {
            let value = on(self, entry)?;
            match binder {
                Binder::Map => entry.key = value,
                Binder::MapBy => entry.value = value,
                _ => {
                    let passes = self.symbols.bit(value) ^ (binder == Binder::Forall);
                    entry.when = self.symbols.graph.and(entry.when, passes);
                }
            }
        }
        let symbols = &mut *self.symbols;
        match binder {
            Binder::Map => symbols.set(&[], entries),
            Binder::MapBy | Binder::Filter => symbols.table(binder == Binder::MapBy, entries),
            Binder::Select => symbols.compact(&entries),
            _ => {
                Ok(Shape::Bool(symbols.graph.any(entries.iter().map(|entry| entry.when)) ^ (binder == Binder::Forall))
                    .interned(symbols))
            }
        }
    }
}

/// The operator by which a fold's body changes the accumulator, if the order of the elements then cannot matter.
/// A body that only hands the accumulator on gives [`Op::Debug`], the identity.
fn combiner(e: &Expr, acc: Slot, distinct_item: Option<Slot>) -> Option<Op> {
    let apart = |e: &Expr| {
        let mut apart = true;
        e.walk(&mut |e| apart &= !matches!(e.kind, Kind::Local(slot) if slot == acc));
        apart
    };
    let inner = |e| combiner(e, acc, distinct_item);
    let agree = |a: Op, b: Op| if a == Op::Debug { Some(b) } else { (b == a || b == Op::Debug).then_some(a) };
    match &e.kind {
        Kind::Local(slot) if *slot == acc => Some(Op::Debug),
        Kind::Let { value, body, .. } if apart(value) => inner(body),
        Kind::Match(subject, arms) if apart(subject) => {
            arms.iter().try_fold(Op::Debug, |op, arm| agree(op, inner(&arm.body)?))
        }
        Kind::Op(op, args) => match (op, &args[..]) {
            (Op::Ite, [c, a, b]) if apart(c) => agree(inner(a)?, inner(b)?),
            (Op::Add | Op::Mul | Op::Union | Op::Intersect | Op::Exclude, [a, b]) if apart(b) => agree(*op, inner(a)?),
            (Op::Add | Op::Mul | Op::Union | Op::Intersect, [a, b]) if apart(a) => agree(*op, inner(b)?),
            (Op::Sub, [a, b]) if apart(b) => agree(Op::Add, inner(a)?),
            (Op::Put | Op::Update, [map, Expr { kind: Kind::Local(key), .. }, value])
                if Some(*key) == distinct_item && apart(value) =>
            {
                agree(*op, inner(map)?)
            }
            _ => None,
        },
        _ => None,
    }
}

impl Symbols<'_> {
    /// An operator on evaluated arguments. It sets `defined` if it can be an error.
    fn strict(&mut self, op: Op, args: &[Sym], defined: &mut Bit) -> Result<Sym> {
        let shape = match op {
            Op::Eq | Op::Iff | Op::Neq => Shape::Bool(self.equal(args[0], args[1])? ^ (op == Op::Neq)),
            Op::Not => Shape::Bool(!self.bit(args[0])),
            Op::Any => Shape::Bool(self.graph.any(args.iter().map(|&arg| self.bit(arg)).collect::<Vec<_>>())),
            Op::Assert => {
                *defined = self.bit(args[0]);
                Shape::Bool(Bit::TRUE)
            }
            Op::Debug => return Ok(args[1]),
            Op::Tuple => Shape::Product(None, args.into()),
            Op::FieldNames => {
                let Shape::Product(Some(names), _) = self.shape(args[0]) else { return Ok(Sym::UNDEFINED) };
                return self.constant(&Value::Set(names.iter().copied().map(Value::Str).collect()));
            }
            Op::Neg => {
                let zero = self.constant(&Value::Int(0))?;
                return self.strict(Op::Sub, &[zero, args[0]], defined);
            }
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod | Op::Pow | Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::To => {
                let (a, b) = (self.num(args[0]), self.num(args[1]));
                self.arithmetic(op, a, b, defined)?
            }
            Op::Contains => Shape::Bool(self.contains(args[0], args[1])?),
            Op::In => Shape::Bool(self.contains(args[1], args[0])?),
            Op::Subseteq => Shape::Bool(self.included(args[0], args[1])?),
            Op::IsFinite => Shape::Bool(Bit::TRUE),
            Op::Size => self.size(args[0])?.map_or_else(
                || {
                    *defined = Bit::FALSE;
                    Shape::Undefined
                },
                Shape::Int,
            ),
            Op::Powerset => Shape::Rule(Rule::Powerset(args[0])),
            Op::Tuples => Shape::Rule(Rule::Product(args.into())),
            Op::SetOfMaps => Shape::Rule(Rule::Maps(args[0], args[1])),
            Op::AllLists => Shape::Rule(Rule::Lists(args[0])),
            Op::List
            | Op::Nth
            | Op::Append
            | Op::Concat
            | Op::Head
            | Op::Tail
            | Op::Length
            | Op::Indices
            | Op::ReplaceAt
            | Op::Slice
            | Op::Range => {
                return self.on_lists(op, args, defined);
            }
            _ => return self.on_tables(op, args, defined),
        };
        Ok(self.intern(shape))
    }

    fn arithmetic(&mut self, op: Op, a: Num, b: Num, defined: &mut Bit) -> Result<Shape> {
        let graph = &mut self.graph;
        Ok(match op {
            Op::Add => Shape::Int(graph.add(a, b)),
            Op::Sub => Shape::Int(graph.sub(a, b)),
            Op::Mul if graph.is_vast_product(a, b) => return self.unsupported("a product this large"),
            Op::Mul => Shape::Int(graph.mul(a, b)),
            Op::Div | Op::Mod => {
                *defined = !graph.is(b, 0);
                Shape::Int(if op == Op::Div { graph.div(a, b) } else { graph.rem(a, b) })
            }
            Op::Pow => {
                let (zero, zeros) = (graph.constant(0), [graph.is(a, 0), graph.is(b, 0)]);
                let (natural, both_zero) = (graph.le(zero, b), graph.all(zeros));
                *defined = graph.and(natural, !both_zero);
                Shape::Int(self.power(a, b)?)
            }
            Op::Lt => Shape::Bool(graph.lt(a, b)),
            Op::Le => Shape::Bool(graph.le(a, b)),
            Op::Gt => Shape::Bool(graph.lt(b, a)),
            Op::Ge => Shape::Bool(graph.le(b, a)),
            _ => Shape::Rule(Rule::Interval(Some(a), Some(b))),
        })
    }

    fn on_tables(&mut self, op: Op, args: &[Sym], defined: &mut Bit) -> Result<Sym> {
        let certain = || args.iter().map(|&arg| Entry::member(Bit::TRUE, arg));
        match op {
            Op::Set => return self.set(&[], certain()),
            Op::Map => return self.map_of_pairs(certain().collect()),
            Op::Intersect
                if self.breadth(args[0], usize::MAX).unwrap_or(usize::MAX)
                    > self.breadth(args[1], usize::MAX).unwrap_or(usize::MAX) =>
            {
                return self.on_tables(op, &[args[1], args[0]], defined);
            }
            _ => {}
        }
        let entries = self.entries(args[0])?;
        match op {
            Op::Union => {
                let others = self.entries(args[1])?;
                let (large, small) = if entries.len() >= others.len() { (entries, others) } else { (others, entries) };
                self.set(&large, small.iter().copied())
            }
            Op::Intersect | Op::Exclude => {
                let mut entries = entries.to_vec();
                for entry in &mut entries {
                    let stays = self.contains(args[1], entry.key)? ^ (op == Op::Exclude);
                    entry.when = self.graph.and(entry.when, stays);
                }
                self.table(false, entries)
            }
            Op::Flatten => {
                let mut all = Vec::new();
                for set in entries.iter() {
                    let members = self.entries(set.key)?;
                    all.extend(
                        members.iter().map(|member| Entry::member(self.graph.and(set.when, member.when), member.key)),
                    );
                }
                self.set(&[], all)
            }
            Op::AllListsUpTo => self.lists_up_to(args[0], args[1]),
            Op::GetOnlyElement => {
                *defined = self.graph.exactly_one(&entries.iter().map(|entry| entry.when).collect::<Vec<_>>());
                self.one_of(entries.iter().map(|entry| (entry.when, entry.key)))
            }
            Op::ChooseSome => {
                *defined = self.graph.any(entries.iter().map(|entry| entry.when));
                let ordered = self.ordered(&entries)?;
                self.one_of(ordered.iter().rev().map(|entry| (entry.when, entry.key)))
            }
            Op::SetToMap => self.ordered(&entries).and_then(|pairs| self.map_of_pairs(pairs)),
            Op::Keys => self.keys(args[0]),
            Op::Get => {
                let value;
                (*defined, value) = self.lookup(&entries, args[1])?;
                Ok(value)
            }
            Op::Update => {
                let keys = entries.iter().map(|entry| Entry::member(entry.when, entry.key)).collect::<Vec<_>>();
                *defined = self.lookup(&keys, args[1])?.0;
                self.store(args[0], args[1], args[2], false)
            }
            Op::Put => self.store(args[0], args[1], args[2], true),
            _ => self.unsupported("a run"),
        }
    }

    /// Of pairs with the same key, the last that is there wins.
    fn map_of_pairs(&mut self, pairs: Vec<Entry>) -> Result<Sym> {
        let entry = |pair: Entry| match self.shape(pair.key) {
            Shape::Product(_, items) if items.len() == 2 => {
                Some(Entry { when: pair.when, key: items[0], value: items[1] })
            }
            _ => None,
        };
        let entries: Vec<_> = pairs.into_iter().filter_map(entry).collect();
        if entries.iter().all(|entry| self.known(entry.key).is_some()) {
            return self.table(true, entries);
        }
        entries.into_iter().try_fold(self.table(true, Vec::new())?, |map, entry| {
            self.store(map, entry.key, entry.value, true).and_then(|larger| self.merge(entry.when, larger, map))
        })
    }
}
