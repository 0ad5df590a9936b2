//! States expanded by the circuit, 512 at a time. For each action, the lanes in which it is enabled and changes
//! something say which bits to flip in which states, so a self-loop costs nothing.

use std::cmp::Ordering;
use std::sync::Arc;

use multiversion::multiversion;

use super::program::{Assembler, Lanes, Operand, Section, load, transpose};
use super::store::specialised;
use super::{Expander, Marker, Notes, Space};
use crate::budget::Undecided;
use crate::circuit::graph::{Bit, Graph};
use crate::engine::explicit::Reach;
use crate::engine::fired::Fired;
use crate::model::ClaimId;

/// The words in a full set of lanes.
const WIDE: usize = 8;

/// An action in bit-level terms.
pub struct Flips {
    /// When it is taken and the successor fits.
    pub guard: Bit,
    /// For each bit of the state that it may change, when it does.
    pub flips: Vec<(usize, Bit)>,
}

struct Action {
    guard: Operand,
    /// The gates that only this action needs; they are skipped if no lane enables it.
    section: Section,
    flips: Vec<(usize, Operand)>,
}

pub struct Sliced {
    bits: usize,
    registers: usize,
    common: Section,
    /// The goals in order, each with whether it is about the steps from a state.
    checks: Vec<(ClaimId, bool, Operand)>,
    escape: Operand,
    actions: Vec<Action>,
    /// Where to note the operations that are taken, and when each is.
    fired: Option<(Arc<Fired>, Section, Vec<Operand>)>,
    /// As [`Marker::mark`], in a search for cycles.
    pub marks: Converter,
}

impl Sliced {
    /// `inputs` are the bits of a state after its first.
    pub fn new(
        graph: &Graph,
        inputs: &[Bit],
        checks: &[(ClaimId, bool, Bit)],
        escape: Bit,
        actions: &[Flips],
        fired: Option<(&Arc<Fired>, &[Bit])>,
    ) -> Sliced {
        let mut assembler = Assembler::new(graph, inputs);
        let mut roots: Vec<_> = actions
            .iter()
            .map(|action| action.guard)
            .chain(checks.iter().map(|check| check.2))
            .chain([escape])
            .collect();
        let updates = |action: &Flips| action.flips.iter().map(|flip| flip.1).collect::<Vec<_>>();
        let mut needed = vec![false; graph.size()];
        for action in actions {
            let cone = graph.cone(updates(action).into_iter().map(Bit::node), |_| false);
            roots.extend(cone.into_iter().filter(|&id| std::mem::replace(&mut needed[id], true)).map(Bit::of));
        }
        let (common, _) = assembler.section(&roots, true);
        let action = |action: &Flips| {
            let (section, outputs) = assembler.section(&updates(action), false);
            Action {
                guard: assembler.operand(action.guard),
                section,
                flips: action.flips.iter().map(|flip| flip.0).zip(outputs).collect(),
            }
        };
        let actions = actions.iter().map(action).collect();
        let checks = checks.iter().map(|&(goal, on_steps, bit)| (goal, on_steps, assembler.operand(bit))).collect();
        let fired = fired.map(|(fired, taken)| {
            let (section, taken) = assembler.section(taken, false);
            (fired.clone(), section, taken)
        });
        let bits = inputs.len() + 1;
        Sliced {
            bits,
            registers: assembler.size.max(bits.next_multiple_of(64)),
            common,
            checks,
            escape: assembler.operand(escape),
            actions,
            fired,
            marks: Converter::default(),
        }
    }

    /// The gates that run for every batch.
    pub fn cost(&self) -> usize {
        self.common.size()
    }

    #[inline(always)]
    fn expand<const N: usize>(
        &self,
        scratch: &mut Scratch<N>,
        states: &[u64],
        reach: Reach,
        successors: &mut Vec<u64>,
        notes: &mut Notes,
    ) {
        let (words, registers) = (self.bits.div_ceil(64), &mut scratch.registers[..]);
        let mut live = load(states, words, registers);
        self.common.run(registers);
        for &(goal, _, check) in self.checks.iter().filter(|check| reach == Reach::Steps || !check.1) {
            let violating = check.read(registers).zip(live, |a, b| a & b);
            violating.for_each(|word, bit| notes.violations.push((goal, 64 * word + bit)));
            live = live.zip(violating, |a, b| a ^ b);
        }
        if reach == Reach::States {
            return;
        }
        self.escape.read(registers).zip(live, |a, b| a & b).for_each(|word, bit| notes.escapes.push(64 * word + bit));
        if let Some((fired, section, taken)) = self.fired.as_ref().filter(|fired| !fired.0.is_complete()) {
            section.run(registers);
            let taken = taken.iter().map(|taken| taken.read(registers).zip(live, |a, b| a & b));
            taken.enumerate().filter(|(_, lanes)| !lanes.is_zero()).for_each(|(operation, _)| fired.note(operation));
        }
        for action in &self.actions {
            let enabled = action.guard.read(&scratch.registers).zip(live, |a, b| a & b);
            if !enabled.is_zero() {
                action.section.run(&mut scratch.registers);
                let changed = specialised!(words => scratch.emit(action, enabled, states, words, successors));
                notes
                    .sources
                    .iter_mut()
                    .for_each(|sources| changed.for_each(|word, bit| sources.push(64 * word + bit)));
            }
        }
    }
}

struct Scratch<const N: usize> {
    registers: Vec<Lanes<N>>,
    /// For each word of a state, the bits to flip in each lane's state, laid out as [`transpose`] leaves them.
    /// All zero between actions.
    flips: Vec<[Lanes<N>; 64]>,
}

impl<const N: usize> Scratch<N> {
    fn new(space: &Sliced) -> Scratch<N> {
        Scratch {
            registers: vec![Lanes::ZERO; space.registers],
            flips: vec![[Lanes::ZERO; 64]; space.bits.div_ceil(64)],
        }
    }

    /// Returns the lanes that have a successor.
    #[inline(always)]
    fn emit(
        &mut self,
        action: &Action,
        enabled: Lanes<N>,
        states: &[u64],
        words: usize,
        successors: &mut Vec<u64>,
    ) -> Lanes<N> {
        let mut changed = Lanes::ZERO;
        for in_word in action.flips.chunk_by(|a, b| a.0 / 64 == b.0 / 64) {
            let flipping = |flip: &(usize, Operand)| flip.1.read(&self.registers).zip(enabled, |a, b| a & b);
            let (rows, mut count) = (&mut self.flips[in_word[0].0 / 64], 0);
            for flip in in_word {
                changed = changed.zip(flipping(flip), |a, b| a | b);
                count += flipping(flip).count() + 4 * N;
            }
            // A transposition costs about as much as setting this many bits one by one.
            if count > 96 * N {
                for flip in in_word {
                    rows[flip.0 % 64] = flipping(flip);
                }
                transpose(rows);
            } else {
                for flip in in_word {
                    flipping(flip).for_each(|word, bit| rows[bit].0[word] |= 1 << (flip.0 % 64));
                }
            }
        }
        let start = successors.len();
        successors.resize(start + changed.count() * words, 0);
        let (mut slots, flips) = (successors[start..].chunks_exact_mut(words), &mut self.flips[..words]);
        changed.for_each(|word, bit| {
            let (state, slot) = (&states[(64 * word + bit) * words..][..words], slots.next().unwrap_or_default());
            for ((new, old), rows) in slot.iter_mut().zip(state).zip(&mut *flips) {
                *new = old ^ std::mem::take(&mut rows[bit].0[word]);
            }
        });
        changed
    }
}

struct Slicer<'s> {
    space: &'s Sliced,
    wide: Scratch<WIDE>,
    /// For batches of up to 64 states, so that a narrow level does not pay for all lanes.
    narrow: Scratch<1>,
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx2+bmi1+bmi2+popcnt", "x86_64+avx2+bmi1+bmi2+popcnt"))]
fn expand(slicer: &mut Slicer, states: &[u64], reach: Reach, successors: &mut Vec<u64>, notes: &mut Notes) {
    if states.len() <= 64 * slicer.space.bits.div_ceil(64) {
        slicer.space.expand(&mut slicer.narrow, states, reach, successors, notes);
    } else {
        slicer.space.expand(&mut slicer.wide, states, reach, successors, notes);
    }
}

impl Expander for Slicer<'_> {
    fn expand(&mut self, states: &[u64], reach: Reach, successors: &mut Vec<u64>, notes: &mut Notes) {
        expand(self, states, reach, successors, notes);
    }
}

impl Space for Sliced {
    fn bits(&self) -> usize {
        self.bits
    }

    fn batch(&self) -> usize {
        64 * WIDE
    }

    fn expander(&self) -> Box<dyn Expander + '_> {
        Box::new(Slicer { space: self, wide: Scratch::new(self), narrow: Scratch::new(self) })
    }

    fn marker(&self) -> Box<dyn Marker + '_> {
        Box::new(self.marks.clone())
    }

    fn rank(&self, a: &[u64], b: &[u64]) -> Ordering {
        a.cmp(b)
    }
}

/// A circuit from rows of words to rows of words. Bit 0 of a row is set, and is neither an input nor an output.
#[derive(Clone, Default)]
pub struct Converter {
    section: Section,
    outputs: Vec<Operand>,
    /// The words in a row of inputs.
    from: usize,
    registers: Vec<Lanes<WIDE>>,
}

impl Converter {
    pub fn new(graph: &Graph, inputs: &[Bit], outputs: &[Bit]) -> Converter {
        let (mut assembler, from) = (Assembler::new(graph, inputs), (inputs.len() + 1).div_ceil(64));
        let (section, outputs) = assembler.section(&[&[Bit::TRUE], outputs].concat(), true);
        Converter { section, outputs, from, registers: vec![Lanes::ZERO; assembler.size.max(64 * from)] }
    }

    pub fn convert(&mut self, rows: &[u64]) -> Vec<u64> {
        convert(self, rows)
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx2+bmi1+bmi2+popcnt", "x86_64+avx2+bmi1+bmi2+popcnt"))]
fn convert(converter: &mut Converter, rows: &[u64]) -> Vec<u64> {
    let (from, to, registers) = (converter.from, converter.outputs.len().div_ceil(64), &mut converter.registers[..]);
    let mut converted = vec![0; rows.len() / from * to];
    for (old, new) in rows.chunks(64 * WIDE * from).zip(converted.chunks_mut(64 * WIDE * to)) {
        load(old, from, registers);
        converter.section.run(registers);
        for (word, outputs) in converter.outputs.chunks(64).enumerate() {
            let mut rows = [Lanes::ZERO; 64];
            rows.iter_mut().zip(outputs).for_each(|(row, output)| *row = output.read(registers));
            transpose(&mut rows);
            new.chunks_exact_mut(to).enumerate().for_each(|(lane, row)| row[word] = rows[lane % 64].0[lane / 64]);
        }
    }
    converted
}

impl Marker for Converter {
    fn mark(&mut self, pairs: &[u64]) -> Result<Vec<u64>, Undecided> {
        Ok(self.convert(pairs))
    }
}
