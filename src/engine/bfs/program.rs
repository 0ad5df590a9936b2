//! Bit-level terms as straight-line code that works on many states at once, one in each lane of a word.

use rustc_hash::FxHashMap;

use crate::circuit::graph::{Bit, Graph, Node, NodeId};

/// One bit of `64 * N` states.
#[derive(Clone, Copy)]
pub struct Lanes<const N: usize>(pub [u64; N]);

/// A register, times two, plus one if it is negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand(u32);

/// Every gate is `(a & b) ^ c`, with any operand negated, so that running them takes no branches.
#[derive(Clone, Copy)]
struct Gate([Operand; 3]);

/// Gates that write consecutive registers.
#[derive(Clone, Default)]
pub struct Section {
    first: usize,
    gates: Vec<Gate>,
}

/// Register 0 is false, and the inputs come next.
pub struct Assembler<'g> {
    graph: &'g Graph,
    registers: FxHashMap<NodeId, Operand>,
    next: usize,
    /// The most registers in use at once.
    pub size: usize,
}

const FALSE: Operand = Operand(0);
const TRUE: Operand = Operand(1);

impl<'g> Assembler<'g> {
    pub fn new(graph: &'g Graph, inputs: &[Bit]) -> Assembler<'g> {
        let registers =
            [Bit::FALSE].iter().chain(inputs).zip(0..).map(|(bit, at)| (bit.node(), Operand(2 * at))).collect();
        Assembler { graph, registers, next: inputs.len() + 1, size: inputs.len() + 1 }
    }

    pub fn is_assembled(&self, id: NodeId) -> bool {
        self.registers.contains_key(&id)
    }

    pub fn operand(&self, bit: Bit) -> Operand {
        Operand(self.registers[&bit.node()].0 ^ u32::from(bit.is_negated()))
    }

    /// The gates for `roots` that no kept section has. Unless `keep`, the next section takes over its registers.
    pub fn section(&mut self, roots: &[Bit], keep: bool) -> (Section, Vec<Operand>) {
        let cone = self.graph.cone(roots.iter().map(|root| root.node()), |id| self.is_assembled(id));
        let mut section = Section { first: self.next, gates: Vec::new() };
        for &id in &cone {
            let mut emit = |operands| {
                section.gates.push(Gate(operands));
                Operand(2 * (section.first + section.gates.len() - 1) as u32)
            };
            let at = |bit| self.operand(bit);
            let register = match self.graph.node(id) {
                Node::And(a, b) => emit([at(a), at(b), FALSE]),
                Node::Xor(a, b) => emit([at(a), TRUE, at(b)]),
                Node::Mux(c, a, b) => {
                    let differ = emit([at(a), TRUE, at(b)]);
                    emit([at(c), differ, at(b)])
                }
                _ => FALSE,
            };
            self.registers.insert(id, register);
        }
        let (outputs, end) = (roots.iter().map(|&root| self.operand(root)).collect(), self.next + section.gates.len());
        self.size = self.size.max(end);
        if keep {
            self.next = end;
        } else {
            cone.iter().for_each(|id| _ = self.registers.remove(id));
        }
        (section, outputs)
    }
}

impl<const N: usize> Lanes<N> {
    pub const ZERO: Lanes<N> = Lanes([0; N]);

    #[inline(always)]
    pub fn zip(self, other: Lanes<N>, op: impl Fn(u64, u64) -> u64) -> Lanes<N> {
        let mut result = self;
        for index in 0..N {
            result.0[index] = op(self.0[index], other.0[index]);
        }
        result
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Calls `visit` with the word and the bit of each lane that is set.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, usize)) {
        for (index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(index, word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}

impl Operand {
    #[inline(always)]
    pub fn read<const N: usize>(self, registers: &[Lanes<N>]) -> Lanes<N> {
        registers[(self.0 >> 1) as usize].zip(Lanes([u64::from(self.0 & 1).wrapping_neg(); N]), |a, b| a ^ b)
    }
}

impl Section {
    pub fn size(&self) -> usize {
        self.gates.len()
    }

    #[inline(always)]
    pub fn run<const N: usize>(&self, registers: &mut [Lanes<N>]) {
        for (Gate([a, b, c]), target) in self.gates.iter().zip(self.first..) {
            registers[target] =
                a.read(registers).zip(b.read(registers), |a, b| a & b).zip(c.read(registers), |ab, c| ab ^ c);
        }
    }
}

/// Transposes `N` bit matrices of 64 by 64 at once, by swapping ever smaller blocks.
#[inline(always)]
pub fn transpose<const N: usize>(rows: &mut [Lanes<N>; 64]) {
    #[inline(always)]
    fn swap<const N: usize, const WIDTH: usize>(rows: &mut [Lanes<N>; 64]) {
        let mask = u64::MAX / ((1 << WIDTH) + 1);
        for block in (0..64).step_by(2 * WIDTH) {
            for row in block..block + WIDTH {
                let moved = rows[row].zip(rows[row + WIDTH], |upper, lower| ((upper >> WIDTH) ^ lower) & mask);
                rows[row] = rows[row].zip(moved, |upper, moved| upper ^ (moved << WIDTH));
                rows[row + WIDTH] = rows[row + WIDTH].zip(moved, |lower, moved| lower ^ moved);
            }
        }
    }
    swap::<N, 32>(rows);
    swap::<N, 16>(rows);
    swap::<N, 8>(rows);
    swap::<N, 4>(rows);
    swap::<N, 2>(rows);
    swap::<N, 1>(rows);
}

/// Spreads up to `64 * N` states over the registers: bit `i` of a state goes to register `i`. Bit 0, which marks a
/// state as present, is returned instead, and its register is false.
#[inline(always)]
pub fn load<const N: usize>(states: &[u64], words: usize, registers: &mut [Lanes<N>]) -> Lanes<N> {
    for (word, rows) in registers.as_chunks_mut::<64>().0[..words].iter_mut().enumerate() {
        *rows = [Lanes::ZERO; 64];
        for (lane, state) in states.chunks_exact(words).enumerate() {
            rows[lane % 64].0[lane / 64] = state[word];
        }
        transpose(rows);
    }
    std::mem::replace(&mut registers[0], Lanes::ZERO)
}
