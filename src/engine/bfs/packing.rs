//! Packs states into the bits of a circuit's latches, and widens the layout when one does not fit.

use std::ops::ControlFlow;

use dashu_int::IBig;
use dashu_int::ops::BitTest;

use super::Space;
use super::levels::Levels;
use super::sliced::{Converter, Flips, Sliced};
use crate::budget::Undecided;
use crate::circuit::action::{Decision, EXHAUSTIVE};
use crate::circuit::blast::Blaster;
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::{Bit, Wire};
use crate::circuit::layout::{Growth, Layout};
use crate::circuit::substitute::{Substitution, Unbound};
use crate::circuit::symbol::Symbols;
use crate::circuit::{Circuit, Storage};
use crate::engine::survey::{Fitter, Survey, bits};
use crate::engine::{Finding, Task, explicit};
use crate::eval::Evaluator;
use crate::model::{Property, State};

/// Past any of these, the evaluator is the better way: the bits of a state, the work of flattening, the gates that run
/// for every batch, and the number of times that the layout is widened.
const MAX_BITS: usize = 4096;
const MAX_FLATTENING: usize = 3_000_000;
const MAX_GATES: usize = 600_000;
const MAX_WIDENINGS: usize = 40;
/// From this many widenings on, a layout takes in every key that a step could write, whatever that costs.
const PATIENCE: usize = 6;

type Result<T> = std::result::Result<T, Undecided>;

pub struct Packing<'p> {
    pub space: Sliced,
    circuit: Circuit<'p>,
    blaster: Blaster,
    /// The digits of all latches; digit `i` is bit `i + 1` of a state.
    digits: Vec<Bit>,
    /// For each latch, its first bit and its lowest value.
    places: Vec<(usize, IBig)>,
    widenings: usize,
}

fn unfit<T>() -> Result<T> {
    Err(Undecided::Unknown("the model does not suit a bit-sliced circuit".into()))
}

impl<'p> Packing<'p> {
    fn new(task: &Task<'p>, mut layouts: Vec<Layout>, widenings: usize) -> Result<Packing<'p>> {
        layouts.iter_mut().for_each(Layout::round_up);
        let suits = |layouts: &[Layout]| {
            bits(layouts) <= MAX_BITS && layouts.iter().all(|layout| layout.is_canonical() && *layout != Layout::Never)
        };
        if widenings > MAX_WIDENINGS || !suits(&layouts) {
            return unfit();
        }
        let mut symbols = Symbols::new(&task.model.program, task.budget);
        symbols.allowance = MAX_FLATTENING;
        let affordable = |before: usize, after: usize| widenings >= PATIENCE || after <= before + before / 4 + 2;
        let mut circuit = Circuit::new(symbols, task.model, task.goals, layouts, EXHAUSTIVE, affordable)?;
        if !suits(&circuit.layouts) {
            return unfit();
        }
        let (graph, latches, budget) = (&mut circuit.symbols.graph, &circuit.storage.latches, task.budget);
        let (mut blaster, mut digits, mut places) = (Blaster::default(), Vec::new(), Vec::new());
        for latch in latches {
            places.push((
                digits.len() + 1,
                graph.range_of(latch.wire.node()).and_then(|range| range.low.clone()).unwrap_or_default(),
            ));
            digits.extend(blaster.digits(graph, latch.wire, latch.wire, budget)?);
        }
        let mut actions = Vec::new();
        for action in &circuit.actions {
            let (guard, mut flips) = (graph.and(action.guard, !action.escape), Vec::new());
            for &(latch, value) in &action.writes {
                let new = blaster.digits(graph, value, latches[latch].wire, budget)?.into_iter().zip(places[latch].0..);
                flips.extend(
                    new.map(|(new, bit)| (bit, graph.xor(new, digits[bit - 1]))).filter(|flip| flip.1 != Bit::FALSE),
                );
            }
            actions.extend((!flips.is_empty()).then_some(Flips { guard: blaster.bit(graph, guard, budget)?, flips }));
        }
        let error = graph.any(circuit.actions.iter().map(|action| action.error));
        let escape = graph.any(circuit.actions.iter().map(|action| action.escape));
        let mut checks = Vec::new();
        for (&goal, &violation) in task.goals.iter().zip(&circuit.violations) {
            let on_steps = task.model.claims[goal].property == Property::WellDefined;
            checks.push((goal, on_steps, blaster.bit(graph, if on_steps { error } else { violation }, budget)?));
        }
        let escape = blaster.bit(graph, escape, budget)?;
        let mut taken = vec![Bit::FALSE; task.fired.map_or(0, |fired| fired.operations.list.len())];
        for action in &circuit.actions {
            let branches =
                action.decisions.iter().filter_map(|own| if let Decision::Branch(n) = own.1 { Some(n) } else { None });
            if let Some(operation) = task.fired.and_then(|fired| fired.operations.by_branches(branches)) {
                let guard = blaster.bit(graph, action.guard, budget)?;
                taken[operation] = graph.or(taken[operation], guard);
            }
        }
        let space = Sliced::new(graph, &digits, &checks, escape, &actions, task.fired.map(|fired| (fired, &taken[..])));
        if space.cost() > MAX_GATES {
            return unfit();
        }
        let mut packing = Packing { space, circuit, blaster, digits, places, widenings };
        if !task.marks.is_empty() {
            packing.space.marks = packing.marks(task)?;
        }
        Ok(packing)
    }

    /// A circuit that evaluates predicates on two states side by side.
    fn marks(&mut self, task: &Task) -> Result<Converter> {
        let Circuit { symbols, storage, layouts, .. } = &mut self.circuit;
        symbols.allowance = MAX_FLATTENING;
        let (next, mut inputs) = (Storage::new(symbols, layouts)?, self.digits.clone());
        inputs.resize_with(self.space.bits().next_multiple_of(64), || symbols.graph.input());
        for latch in &next.latches {
            inputs.extend(self.blaster.digits(&mut symbols.graph, latch.wire, latch.wire, task.budget)?);
        }
        let (mut flattener, mut outputs) = (Flattener::new(symbols, &storage.state), Vec::new());
        flattener.next = next.state;
        for &predicate in task.marks {
            let holds = !flattener.violation(predicate)?;
            outputs.push(self.blaster.bit(&mut flattener.symbols.graph, holds, task.budget)?);
        }
        Ok(Converter::new(&symbols.graph, &inputs, &outputs))
    }

    /// A packing that all initial states fit, and a search that starts with them; or how the search ends at once.
    pub fn start(task: &Task<'p>, survey: Survey) -> Result<std::result::Result<(Packing<'p>, Levels), Finding>> {
        let mut packing = Packing::new(task, survey.layouts, 0)?;
        loop {
            let (mut levels, mut fitter, mut misfits) =
                (Levels::new(packing.space.bits(), task.pool.current_num_threads(), false), None, Ok(0));
            let ended = explicit::initial_states(
                &mut Evaluator::new(&task.model.program, task.budget),
                task.model,
                task.goals,
                |state| {
                    match packing.pack(&state) {
                        Some(packed) => levels.seed(&packed),
                        None => {
                            let fitter =
                                fitter.get_or_insert_with(|| Fitter::new(task, packing.circuit.layouts.clone()));
                            misfits = misfits.clone().and_then(|count| fit(fitter, &state).map(|()| count + 1));
                        }
                    }
                    if matches!(misfits, Ok(..10_000)) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                },
            )?;
            match (ended, misfits.map(|_| fitter)?) {
                (Some(finding), _) => return Ok(Err(finding)),
                (None, None) => return Ok(Ok((packing, levels))),
                (None, Some(fitter)) => packing = Packing::new(task, fitter.layouts, packing.widenings + 1)?,
            }
        }
    }

    /// A packing that also fits the successors of these states, and the `levels` in it.
    pub fn widen(mut self, task: &Task<'p>, escaping: &[Vec<u64>], levels: &mut Levels) -> Result<Packing<'p>> {
        let model = task.model;
        let (mut fitter, mut evaluator) =
            (Fitter::new(task, self.circuit.layouts.clone()), Evaluator::new(&model.program, task.budget));
        for state in escaping {
            evaluator.enter(self.unpack(state)?);
            let mut fitted = Ok(());
            let walked = evaluator.successors(model.step, |next| {
                fitted = next.changes().try_for_each(|(var, value)| fitter.fit(var, value, Growth::Generous));
                if fitted.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
            fitted.and(walked.map_err(|halt| explicit::undecided(model, &halt)))?;
        }
        let wider = Packing::new(task, fitter.layouts, self.widenings + 1)?;

        // The new latches as functions of the old ones are one more circuit.
        let symbols = &mut self.circuit.symbols;
        symbols.allowance = usize::MAX;
        let storage = Storage::new(symbols, &wider.circuit.layouts)?;
        let (writes, _) =
            storage.write(symbols, &self.circuit.storage.state.iter().copied().enumerate().collect::<Vec<_>>())?;
        let mut outputs = Vec::new();
        for (latch, value) in writes {
            outputs.extend(self.blaster.digits(&mut symbols.graph, value, storage.latches[latch].wire, task.budget)?);
        }
        if outputs.len() != wider.digits.len() {
            return unfit();
        }
        let mut converter = Converter::new(&symbols.graph, &self.digits, &outputs);
        *levels = levels.repacked(wider.space.bits(), task.pool, |states| {
            task.budget.check().map(|()| converter.convert(states))
        })?;
        Ok(wider)
    }

    fn pack(&self, state: &State) -> Option<Vec<u64>> {
        let mut packed = vec![0; self.space.bits().div_ceil(64)];
        packed[0] = 1;
        let place = |latch: usize, value: IBig| {
            let (first, distance) = (self.places[latch].0, value - &self.places[latch].1);
            (0..distance.bit_len())
                .filter(|&digit| distance.bit(digit))
                .for_each(|digit| packed[(first + digit) / 64] |= 1 << ((first + digit) % 64));
        };
        self.circuit.storage.pack(&self.circuit.symbols, state, place).map(|()| packed)
    }

    pub fn unpack(&mut self, packed: &[u64]) -> Result<State> {
        let Circuit { symbols, storage, .. } = &mut self.circuit;
        let mut values = Substitution::new(Unbound::Constant);
        for (index, (latch, (first, low))) in storage.latches.iter().zip(&self.places).enumerate() {
            let end = self.places.get(index + 1).map_or(self.digits.len() + 1, |next| next.0);
            let distance =
                (*first..end).rfold(IBig::ZERO, |value, bit| (value << 1) + (packed[bit / 64] >> (bit % 64) & 1));
            let value = match latch.wire {
                Wire::Bit(_) => Wire::Bit(distance.is_one().into()),
                Wire::Num(_) => Wire::Num(symbols.graph.constant(low + distance)),
            };
            values.bind(latch.wire.node(), value);
        }
        symbols.concrete_state(&storage.state, &mut values).map_or_else(unfit, Ok)
    }
}

fn fit(fitter: &mut Fitter, state: &State) -> Result<()> {
    state.iter().enumerate().try_for_each(|(var, value)| fitter.fit(var, value, Growth::Generous))
}
