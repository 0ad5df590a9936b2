//! Intervals of integers.

use dashu_int::IBig;
use dashu_int::ops::{Abs, BitTest};

/// Both ends are included; `None` is unbounded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Range {
    pub low: Option<IBig>,
    pub high: Option<IBig>,
}

/// An end with more digits than this is dropped, so that repeated squaring cannot fill the memory.
const MAX_DIGITS: usize = 4096;

fn both(a: &Option<IBig>, b: &Option<IBig>, f: impl Fn(&IBig, &IBig) -> IBig) -> Option<IBig> {
    Some(f(a.as_ref()?, b.as_ref()?))
}

impl Range {
    pub fn new(low: impl Into<IBig>, high: impl Into<IBig>) -> Range {
        Range { low: Some(low.into()), high: Some(high.into()) }
    }

    pub fn point(&self) -> Option<&IBig> {
        self.low.as_ref().filter(|_| self.low == self.high)
    }

    /// The distance between the ends.
    pub fn span(&self) -> Option<IBig> {
        both(&self.high, &self.low, |high, low| high - low)
    }

    /// How many binary digits tell its values apart.
    pub fn width(&self) -> Option<usize> {
        self.span().map(|span| span.bit_len())
    }

    /// The binary digits of the longer end, not counting one that is unbounded.
    pub fn digits(&self) -> usize {
        self.low.iter().chain(&self.high).map(BitTest::bit_len).max().unwrap_or(0)
    }

    /// The number of values, if that is at most `limit`.
    pub fn count(&self, limit: usize) -> Option<usize> {
        usize::try_from((self.span()? + IBig::ONE).max(IBig::ZERO)).ok().filter(|&count| count <= limit)
    }

    /// All values, if there are at most `limit`.
    pub fn values(&self, limit: usize) -> Option<Vec<IBig>> {
        let (count, low) = (self.count(limit)?, self.low.as_ref()?);
        Some((0..count).map(|offset| low + offset).collect())
    }

    pub fn is_natural(&self) -> bool {
        self.low.as_ref().is_some_and(|low| *low >= IBig::ZERO)
    }

    /// Whether all its values are below all of the other's, or with `or_equal`, none is above.
    pub fn below(&self, other: &Range, or_equal: bool) -> bool {
        matches!((&self.high, &other.low), (Some(high), Some(low)) if high < low || or_equal && high == low)
    }

    pub fn contains(&self, value: &IBig) -> bool {
        self.low.as_ref().is_none_or(|low| low <= value) && self.high.as_ref().is_none_or(|high| value <= high)
    }

    pub fn covers(&self, other: &Range) -> bool {
        self.join(other) == *self
    }

    pub fn join(&self, other: &Range) -> Range {
        Range {
            low: both(&self.low, &other.low, |a, b| a.min(b).clone()),
            high: both(&self.high, &other.high, |a, b| a.max(b).clone()),
        }
    }

    pub fn meet(&self, other: &Range) -> Range {
        let highs = [&self.high, &other.high].into_iter().flatten();
        Range { low: self.low.clone().max(other.low.clone()), high: highs.min().cloned() }
    }

    pub fn plus(&self, other: &Range) -> Range {
        Range { low: both(&self.low, &other.low, |a, b| a + b), high: both(&self.high, &other.high, |a, b| a + b) }
    }

    pub fn negated(&self) -> Range {
        Range { low: self.high.as_ref().map(|high| -high), high: self.low.as_ref().map(|low| -low) }
    }

    /// The largest absolute value.
    pub fn magnitude(&self) -> Option<IBig> {
        both(&self.low, &self.high, |low, high| low.abs().max(high.abs()))
    }

    pub fn times(&self, other: &Range) -> Range {
        let corners = [&self.low, &self.high].map(|a| [&other.low, &other.high].map(|b| both(a, b, |a, b| a * b)));
        match corners
            .into_iter()
            .flatten()
            .map(|corner| corner.filter(|c| c.bit_len() <= MAX_DIGITS))
            .collect::<Option<Vec<_>>>()
        {
            Some(corners) => Range { low: corners.iter().min().cloned(), high: corners.into_iter().max() },
            None => Range { low: (self.is_natural() && other.is_natural()).then_some(IBig::ZERO), high: None },
        }
    }

    pub fn quotient(&self, divisor: &Range) -> Range {
        match divisor.point() {
            Some(by) if *by > IBig::ZERO => {
                Range { low: self.low.as_ref().map(|n| n / by), high: self.high.as_ref().map(|n| n / by) }
            }
            _ if divisor.is_natural() => self.join(&Range::new(0, 0)),
            _ => self.join(&self.negated()).join(&Range::new(0, 0)),
        }
    }

    pub fn remainder(&self, divisor: &Range) -> Range {
        let largest = divisor.magnitude().map(|magnitude| (magnitude - IBig::ONE).max(IBig::ZERO));
        self.join(&Range::new(0, 0)).meet(&Range { low: largest.as_ref().map(|n| -n), high: largest })
    }
}
