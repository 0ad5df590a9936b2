//! Integer terms. Each has a range, which folds comparisons and later tells how many bits it needs.

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::graph::{Bit, Facts, Graph, Node, Num};
use super::range::Range;
use crate::budget::deeper;
use crate::model::MAX_DIGITS;

/// Up to this many values, a comparison with a constant is pushed into the branches of a selection. Small counters
/// and tags then come out in unary, on which a solver propagates far better than on adders.
const UNARY: usize = 64;

impl Graph {
    pub fn range(&self, num: Num) -> &Range {
        &self.facts(num).range
    }

    pub fn known(&self, num: Num) -> Option<&IBig> {
        self.range(num).point()
    }

    pub fn constant(&mut self, value: impl Into<IBig>) -> Num {
        let value = value.into();
        if let Some(&num) = self.constants.get(&value) {
            return num;
        }
        let facts = Facts { range: Range::new(value.clone(), value.clone()), tabular: true };
        let num = Num::of(self.push(Node::Const, Some(facts)));
        self.constants.insert(value, num);
        num
    }

    /// `range` must not be empty.
    pub fn var(&mut self, range: Range) -> Num {
        match range.point() {
            Some(only) => self.constant(only.clone()),
            None => Num::of(self.push(Node::Var, Some(Facts { range, tabular: false }))),
        }
    }

    fn term(&mut self, node: Node, range: Range, tabular: bool) -> Num {
        match range.point() {
            Some(only) => self.constant(only.clone()),
            None => Num::of(self.intern(node, Some(Facts { range, tabular }))),
        }
    }

    /// A term as the rest, if there is any, plus a constant.
    fn split(&self, num: Num) -> (Option<Num>, IBig) {
        match (self.known(num), self.node(num.node())) {
            (Some(value), _) => (None, value.clone()),
            (_, Node::Add(rest, last)) => {
                self.known(last).map_or((Some(num), IBig::ZERO), |offset| (Some(rest), offset.clone()))
            }
            _ => (Some(num), IBig::ZERO),
        }
    }

    fn shifted(&mut self, rest: Option<Num>, offset: IBig) -> Num {
        match rest {
            None => self.constant(offset),
            Some(rest) if offset.is_zero() => rest,
            Some(rest) => {
                let offset = self.constant(offset);
                self.term(Node::Add(rest, offset), self.range(rest).plus(self.range(offset)), false)
            }
        }
    }

    pub fn offset(&mut self, num: Num, by: impl Into<IBig>) -> Num {
        let (rest, offset) = self.split(num);
        self.shifted(rest, offset + by.into())
    }

    pub fn add(&mut self, a: Num, b: Num) -> Num {
        let ((a, i), (b, j)) = (self.split(a), self.split(b));
        let rest = match (a, b) {
            (Some(a), Some(b)) => {
                Some(self.term(Node::Add(a.min(b), a.max(b)), self.range(a).plus(self.range(b)), false))
            }
            _ => a.or(b),
        };
        self.shifted(rest, i + j)
    }

    pub fn sub(&mut self, a: Num, b: Num) -> Num {
        let ((a, i), (b, j)) = (self.split(a), self.split(b));
        let rest = match b {
            _ if a == b => None,
            None => a,
            Some(b) => {
                let a = a.unwrap_or_else(|| self.constant(0));
                Some(self.term(Node::Sub(a, b), self.range(a).plus(&self.range(b).negated()), false))
            }
        };
        self.shifted(rest, i - j)
    }

    /// Whether the product of two constants is too long to work out. It stays a term, or copies of a step that squares
    /// would double its length with each.
    pub fn is_vast_product(&self, a: Num, b: Num) -> bool {
        [a, b].into_iter().filter_map(|num| self.known(num)).map(BitTest::bit_len).sum::<usize>() > MAX_DIGITS
    }

    pub fn mul(&mut self, a: Num, b: Num) -> Num {
        let (a, b) = if self.known(a).is_some() || self.known(b).is_none() && b < a { (b, a) } else { (a, b) };
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) if !self.is_vast_product(a, b) => self.constant(x * y),
            (_, Some(y)) if y.is_zero() => b,
            (_, Some(y)) if y.is_one() => a,
            _ => self
                .linear(a, b, true, Self::mul)
                .unwrap_or_else(|| self.term(Node::Mul(a, b), self.range(a).times(self.range(b)), false)),
        }
    }

    /// Truncates toward zero. A zero divisor counts as 1; the caller reports the error.
    pub fn div(&mut self, a: Num, b: Num) -> Num {
        match (self.known(a), self.known(b)) {
            (_, Some(y)) if y.is_zero() || y.is_one() => a,
            (Some(x), Some(y)) => self.constant(x / y),
            _ => self.linear(a, b, false, Self::div).unwrap_or_else(|| {
                let b = self.non_zero(b);
                self.term(Node::Div(a, b), self.range(a).quotient(self.range(b)), false)
            }),
        }
    }

    /// Has the sign of `a`. A zero divisor counts as 1.
    pub fn rem(&mut self, a: Num, b: Num) -> Num {
        match (self.known(a), self.known(b)) {
            (_, Some(y)) if y.is_zero() => b,
            (Some(x), Some(y)) => self.constant(x % y),
            _ if self.range(a).is_natural() && self.range(a).below(self.range(b), false) => a,
            _ => self.linear(a, b, false, Self::rem).unwrap_or_else(|| {
                let b = self.non_zero(b);
                self.term(Node::Rem(a, b), self.range(a).remainder(self.range(b)), false)
            }),
        }
    }

    fn non_zero(&mut self, num: Num) -> Num {
        let (zero, one) = (self.constant(0), self.constant(1));
        let is_zero = self.eq(num, zero);
        self.select(is_zero, one, num)
    }

    /// A wide term times, or divided by, one with few values, as a case for each: linear arithmetic is decidable.
    fn linear(&mut self, a: Num, b: Num, commutes: bool, op: fn(&mut Graph, Num, Num) -> Num) -> Option<Num> {
        let few = |num| self.known(num).is_none() && self.values(num, 16).is_some();
        let (wide, narrow) = if commutes && !few(b) { (b, a) } else { (a, b) };
        if !few(narrow) || self.range(wide).width().is_some_and(|width| width <= 16) {
            return None;
        }
        self.cases(narrow, 16)?.into_iter().fold(None, |others, (when, value)| {
            let value = self.constant(value);
            let result = op(self, wide, value);
            Some(others.map_or(result, |others| self.select(when, result, others)))
        })
    }

    /// `a` if `c`, else `b`.
    pub fn select(&mut self, c: Bit, a: Num, b: Num) -> Num {
        let (c, a, b) = if c.is_negated() { (!c, b, a) } else { (c, a, b) };
        let a = if let Node::Select(same, inner, _) = self.node(a.node())
            && same == c
        {
            inner
        } else {
            a
        };
        let b = if let Node::Select(same, _, inner) = self.node(b.node())
            && same == c
        {
            inner
        } else {
            b
        };
        if c == Bit::FALSE || a == b {
            return b;
        }
        self.term(
            Node::Select(c, a, b),
            self.range(a).join(self.range(b)),
            self.facts(a).tabular && self.facts(b).tabular,
        )
    }

    pub fn within(&mut self, num: Num, range: &Range) -> Bit {
        let mut end = |end: &Option<IBig>, upper: bool| {
            let Some(end) = end.clone().map(|end| self.constant(end)) else { return Bit::TRUE };
            if upper { self.le(num, end) } else { self.le(end, num) }
        };
        let (above, below) = (end(&range.low, false), end(&range.high, true));
        self.and(above, below)
    }

    /// A term that stays in `range`, and equals `num` wherever that does.
    pub fn confine(&mut self, num: Num, range: &Range) -> Num {
        let (inside, common) = (self.within(num, range), self.range(num).meet(range));
        let Some(fallback) = common.low.clone().or(common.high.clone()).filter(|_| inside != Bit::TRUE) else {
            return num;
        };
        if inside == Bit::FALSE || common.point().is_some() {
            return self.constant(if range.contains(&fallback) {
                fallback
            } else {
                range.high.clone().unwrap_or_default()
            });
        }
        let fallback = self.constant(fallback);
        let confined = self.select(inside, num, fallback);
        self.tighten(confined, &common);
        confined
    }

    pub fn le(&mut self, a: Num, b: Num) -> Bit {
        if self.range(a).below(self.range(b), true) || self.range(b).below(self.range(a), false) {
            return self.range(a).below(self.range(b), true).into();
        }
        match (self.split(a), self.split(b)) {
            ((x, i), (y, j)) if x == y => (i <= j).into(),
            ((Some(x), i), (None, j)) => self.against(x, j - i, false),
            ((None, i), (Some(y), j)) => !self.against(y, i - j - IBig::ONE, false),
            _ => Bit::of(self.intern(Node::Le(a, b), None)),
        }
    }

    pub fn lt(&mut self, a: Num, b: Num) -> Bit {
        !self.le(b, a)
    }

    pub fn eq(&mut self, a: Num, b: Num) -> Bit {
        if self.range(a).below(self.range(b), false) || self.range(b).below(self.range(a), false) {
            return Bit::FALSE;
        }
        match (self.split(a), self.split(b)) {
            ((x, i), (y, j)) if x == y => (i == j).into(),
            ((Some(x), i), (None, j)) | ((None, j), (Some(x), i)) => self.against(x, j - i, true),
            _ => Bit::of(self.intern(Node::Eq(a.min(b), a.max(b)), None)),
        }
    }

    pub fn is(&mut self, num: Num, value: impl Into<IBig>) -> Bit {
        let value = self.constant(value);
        self.eq(num, value)
    }

    /// `num == value` or `num <= value`, which the range leaves open.
    fn against(&mut self, num: Num, value: IBig, equal: bool) -> Bit {
        let Facts { range, tabular } = self.facts(num);
        let pushable = *tabular || range.count(UNARY).is_some();
        // At an end of the range an equation is an inequality. One form for both lets them cancel.
        if equal && range.low.as_ref() == Some(&value) {
            return self.against(num, value, false);
        }
        if equal && range.high.as_ref() == Some(&value) {
            return !self.against(num, value - IBig::ONE, false);
        }
        let value = self.constant(value);
        let node = if equal { Node::Eq(num, value) } else { Node::Le(num, value) };
        let (Node::Select(c, a, b), true) = (self.node(num.node()), pushable) else {
            return Bit::of(self.intern(node, None));
        };
        if let Some(&bit) = self.pushed.get(&node) {
            return bit;
        }
        let [a, b] =
            [a, b].map(|branch| deeper(|| if equal { self.eq(branch, value) } else { self.le(branch, value) }));
        let bit = self.mux(c, a, b);
        self.pushed.insert(node, bit);
        bit
    }

    /// The values that a term might have, in order, if there are at most `limit`.
    pub fn values(&self, num: Num, limit: usize) -> Option<Vec<IBig>> {
        if !self.facts(num).tabular || self.known(num).is_some() {
            return self.range(num).values(limit);
        }
        let leaves = self
            .cone([num.node()], |id| self.range_of(id).is_none())
            .into_iter()
            .filter_map(|id| self.known(Num::of(id)));
        let mut values: Vec<_> = leaves.filter(|&n| self.range(num).contains(n)).cloned().collect();
        values.sort();
        (values.len() <= limit).then_some(values)
    }

    /// Each of [`Graph::values`] with the condition that the term has it.
    pub fn cases(&mut self, num: Num, limit: usize) -> Option<Vec<(Bit, IBig)>> {
        let cases = self.values(num, limit)?.into_iter().map(|value| (self.is(num, value.clone()), value));
        Some(cases.filter(|case| case.0 != Bit::FALSE).collect())
    }
}
