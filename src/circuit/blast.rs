//! Bit-blasting: turns terms over bounded integers into terms over Booleans, in the same graph.
//!
//! An integer is stored as its distance from the low end of its range, in as few digits as the range needs. Adding a
//! constant is then free, and all other arithmetic can be done modulo a power of two.

use std::rc::Rc;

use dashu_int::IBig;
use dashu_int::ops::BitTest;
use rustc_hash::FxHashMap;

use super::graph::{Bit, Graph, Node, NodeId, Num, Wire};
use super::substitute::{Substitution, Unbound};
use crate::budget::{Budget, Undecided};

/// The widest operands of a multiplier or divider, whose size is quadratic.
const MAX_PRODUCT_WIDTH: usize = 1024;

/// Least significant digit first.
type Word = Vec<Bit>;

#[derive(Clone)]
struct Number {
    base: IBig,
    digits: Rc<[Bit]>,
}

#[derive(Default)]
pub struct Blaster {
    bits: Vec<Option<Bit>>,
    numbers: FxHashMap<NodeId, Number>,
    /// Each variable so far, in order.
    vars: Vec<Num>,
    /// For each of `vars`, the condition that its digits stay within its range.
    pub valid: Vec<Bit>,
}

type Result<T> = std::result::Result<T, Undecided>;

impl Blaster {
    pub fn bit(&mut self, graph: &mut Graph, bit: Bit, budget: &Budget) -> Result<Bit> {
        self.cover(graph, bit.node(), budget).map(|()| self.image(bit))
    }

    /// The digits of `wire`, laid out as those of `latch`, which is an input or a variable of the same sort.
    pub fn digits(&mut self, graph: &mut Graph, wire: Wire, latch: Wire, budget: &Budget) -> Result<Word> {
        let Wire::Num(num) = wire else { return Ok(vec![self.bit(graph, as_bit(wire), budget)?]) };
        self.cover(graph, num.node(), budget)?;
        self.cover(graph, latch.node(), budget)?;
        let Number { base, digits } = self.numbers[&latch.node()].clone();
        Ok(self.rebased(graph, num, &base, digits.len()))
    }

    /// Values for the inputs and variables, given those of all bit-level `inputs`.
    pub fn solution(&self, graph: &mut Graph, inputs: impl IntoIterator<Item = (NodeId, bool)>) -> Substitution {
        let mut solution = Substitution::new(Unbound::Constant);
        inputs.into_iter().for_each(|(id, value)| solution.bind(id, Wire::Bit(value.into())));
        for &var in &self.vars {
            let value = self.value(var, |digit| solution.holds(digit));
            solution.bind(var.node(), Wire::Num(graph.constant(value)));
        }
        solution
    }

    fn value(&self, var: Num, mut holds: impl FnMut(Bit) -> bool) -> IBig {
        let Number { base, digits } = &self.numbers[&var.node()];
        base + digits.iter().rfold(IBig::ZERO, |value, &digit| (value << 1) + u8::from(holds(digit)))
    }

    fn image(&self, bit: Bit) -> Bit {
        self.bits[bit.node()].unwrap_or(Bit::FALSE) ^ bit.is_negated()
    }

    fn is_done(&self, id: NodeId) -> bool {
        self.bits.get(id).is_some_and(Option::is_some)
    }

    fn cover(&mut self, graph: &mut Graph, root: NodeId, budget: &Budget) -> Result<()> {
        if self.is_done(root) {
            return Ok(());
        }
        self.bits.resize(graph.size(), None);
        let mut checked_at = graph.size();
        for id in graph.cone([root], |id| self.is_done(id)) {
            if graph.size() > checked_at + 10_000 {
                graph.check(budget)?;
                checked_at = graph.size();
            }
            self.bits[id] = Some(match graph.node(id) {
                Node::False | Node::Input => Bit::of(id),
                Node::And(a, b) => graph.and(self.image(a), self.image(b)),
                Node::Xor(a, b) => graph.xor(self.image(a), self.image(b)),
                Node::Mux(c, a, b) => graph.mux(self.image(c), self.image(a), self.image(b)),
                node @ (Node::Le(a, b) | Node::Eq(a, b)) => {
                    let both = graph.range(a).join(graph.range(b));
                    let (width, base) = (both.width().unwrap_or(0), both.low.unwrap_or_default());
                    let (a, b) = (self.rebased(graph, a, &base, width), self.rebased(graph, b, &base, width));
                    if matches!(node, Node::Le(..)) { at_most(graph, &a, &b) } else { equal(graph, &a, &b) }
                }
                _ => {
                    let number = self.number(graph, Num::of(id))?;
                    self.numbers.insert(id, number);
                    Bit::FALSE
                }
            });
        }
        Ok(())
    }

    fn number(&mut self, graph: &mut Graph, num: Num) -> Result<Number> {
        let range = graph.range(num).clone();
        let (Some(width), Some(span), Some(base)) = (range.width(), range.span(), range.low) else {
            return Err(Undecided::Unknown("unbounded integers need an SMT solver, such as Z3".into()));
        };
        let (digits, own_base) = match graph.node(num.node()) {
            Node::Var => {
                let digits: Word = (0..width).map(|_| graph.input()).collect();
                self.valid.push(at_most(graph, &digits, &literal(&span, width)));
                self.vars.push(num);
                (digits, base.clone())
            }
            node @ (Node::Add(a, b) | Node::Sub(a, b)) => {
                let (a, b, subtract) =
                    (&self.numbers[&a.node()], &self.numbers[&b.node()], matches!(node, Node::Sub(..)));
                let right: Word = resized(&b.digits, width).into_iter().map(|digit| digit ^ subtract).collect();
                let sum = add(graph, &resized(&a.digits, width), &right, subtract.into());
                (sum, if subtract { &a.base - &b.base } else { &a.base + &b.base })
            }
            Node::Mul(a, b) => {
                quadratic(width)?;
                let (a, b) = (self.rebased(graph, a, &IBig::ZERO, width), self.rebased(graph, b, &IBig::ZERO, width));
                (multiply(graph, &a, &b), IBig::ZERO)
            }
            node @ (Node::Div(a, b) | Node::Rem(a, b)) => {
                let ((a_negative, a), (b_negative, b)) = (self.absolute(graph, a)?, self.absolute(graph, b)?);
                let (quotient, remainder) = divide(graph, &a, &b);
                let (result, negative) = match node {
                    Node::Div(..) => (quotient, graph.xor(a_negative, b_negative)),
                    _ => (remainder, a_negative),
                };
                (negate_if(graph, negative, &resized(&result, width)), IBig::ZERO)
            }
            Node::Select(c, a, b) => {
                let (a, b) = (self.rebased(graph, a, &base, width), self.rebased(graph, b, &base, width));
                (select(graph, self.image(c), &a, &b), base.clone())
            }
            _ => (Word::new(), base.clone()),
        };
        let digits = add(graph, &digits, &literal(&(own_base - &base), width), Bit::FALSE).into();
        Ok(Number { base, digits })
    }

    /// `num - base`, modulo `2^width`.
    fn rebased(&self, graph: &mut Graph, num: Num, base: &IBig, width: usize) -> Word {
        let number = &self.numbers[&num.node()];
        add(graph, &resized(&number.digits, width), &literal(&(&number.base - base), width), Bit::FALSE)
    }

    /// Whether a number is negative, and its absolute value.
    fn absolute(&self, graph: &mut Graph, num: Num) -> Result<(Bit, Word)> {
        let width = graph.range(num).magnitude().unwrap_or_default().bit_len();
        quadratic(width)?;
        let mut digits = self.rebased(graph, num, &IBig::ZERO, width + 1);
        let sign = digits.pop().filter(|_| !graph.range(num).is_natural()).unwrap_or(Bit::FALSE);
        Ok((sign, negate_if(graph, sign, &digits)))
    }
}

fn as_bit(wire: Wire) -> Bit {
    if let Wire::Bit(bit) = wire { bit } else { Bit::FALSE }
}

/// Refuses a multiplier or divider that is too wide.
pub fn quadratic(width: usize) -> Result<()> {
    if width > MAX_PRODUCT_WIDTH {
        return Err(Undecided::Unknown(format!(
            "products of more than {MAX_PRODUCT_WIDTH} bits need an SMT solver, such as Z3"
        )));
    }
    Ok(())
}

/// In two's complement.
fn literal(value: &IBig, width: usize) -> Word {
    (0..width).map(|position| value.bit(position).into()).collect()
}

fn resized(word: &[Bit], width: usize) -> Word {
    word.iter().copied().chain(std::iter::repeat(Bit::FALSE)).take(width).collect()
}

fn select(graph: &mut Graph, c: Bit, a: &[Bit], b: &[Bit]) -> Word {
    a.iter().zip(b).map(|(&a, &b)| graph.mux(c, a, b)).collect()
}

fn add(graph: &mut Graph, a: &[Bit], b: &[Bit], mut carry: Bit) -> Word {
    let digit = |(&a, &b): (&Bit, &Bit)| {
        let differ = graph.xor(a, b);
        let sum = graph.xor(differ, carry);
        carry = graph.mux(differ, carry, a.min(b));
        sum
    };
    a.iter().zip(b).map(digit).collect()
}

fn negate_if(graph: &mut Graph, negate: Bit, word: &[Bit]) -> Word {
    let flipped: Word = word.iter().map(|&digit| graph.xor(digit, negate)).collect();
    add(graph, &flipped, &resized(&[], word.len()), negate)
}

fn equal(graph: &mut Graph, a: &[Bit], b: &[Bit]) -> Bit {
    let same: Word = a.iter().zip(b).map(|(&a, &b)| !graph.xor(a, b)).collect();
    graph.all(same)
}

fn at_most(graph: &mut Graph, a: &[Bit], b: &[Bit]) -> Bit {
    a.iter().zip(b).fold(Bit::TRUE, |below, (&a, &b)| {
        let differ = graph.xor(a, b);
        graph.mux(differ, b.min(!a), below)
    })
}

fn multiply(graph: &mut Graph, a: &[Bit], b: &[Bit]) -> Word {
    let mut product = resized(&[], a.len());
    for (shift, &digit) in b.iter().enumerate().filter(|(_, digit)| **digit != Bit::FALSE) {
        let row: Word = a[..a.len() - shift].iter().map(|&a| graph.and(a, digit)).collect();
        let upper = add(graph, &product[shift..], &row, Bit::FALSE);
        product[shift..].copy_from_slice(&upper);
    }
    product
}

/// Restoring division: the quotient and the remainder.
fn divide(graph: &mut Graph, a: &[Bit], b: &[Bit]) -> (Word, Word) {
    let divisor = resized(b, b.len() + 1);
    let inverse: Word = divisor.iter().map(|&digit| !digit).collect();
    let (mut quotient, mut remainder) = (resized(&[], a.len()), resized(&[], b.len()));
    for position in (0..a.len()).rev() {
        remainder.insert(0, a[position]);
        quotient[position] = at_most(graph, &divisor, &remainder);
        let reduced = add(graph, &remainder, &inverse, Bit::TRUE);
        remainder = select(graph, quotient[position], &reduced[..b.len()], &remainder);
    }
    (quotient, remainder)
}
