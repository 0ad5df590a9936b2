//! Lemmas for unbounded integers: bounds, differences and linear equations are guessed from samples, and Houdini's
//! algorithm drops guesses until those that are left are inductive together.

use dashu_int::IBig;
use dashu_int::ops::Gcd;
use itertools::Itertools;

use super::Result;
use super::certificate::Lemma;
use super::system::System;
use crate::circuit::graph::{Bit, Graph, Node, Num, Wire};
use crate::circuit::storage::Latch;
use crate::engine::Task;
use crate::model::State;

/// The most integers that are compared in pairs, and the most conditions under which they are bounded.
const MAX_PAIRED: usize = 24;
const MAX_CONDITIONS: usize = 24;

/// The most integers among which equations are looked for.
const MAX_RELATED: usize = 100;

/// The value of each latch.
type Sample = Vec<IBig>;

pub fn infer(task: &Task, system: &mut System, states: &[State]) -> Result<Vec<Lemma>> {
    let circuit = &system.circuit;
    let lowest = |latch: &Latch| {
        circuit.symbols.graph.range_of(latch.wire.node()).and_then(|range| range.low.clone()).unwrap_or_default()
    };
    let blank: Sample = circuit.storage.latches.iter().map(lowest).collect();
    let sample = |state: &State| {
        let mut sample = blank.clone();
        circuit.storage.pack(&circuit.symbols, state, |latch, value| sample[latch] = value).map(|()| sample)
    };
    let samples: Vec<_> = states.iter().filter_map(sample).unique().collect();
    let mut lemmas = guess(&circuit.storage.latches.clone(), &samples, system.graph());

    let safe = !system.violation();
    for (relation, inductive) in [(system.init.clone(), false), (system.step.clone(), true)] {
        let (mut after, mut solver) = (system.after(&relation), task.solvers.start(task.budget));
        let graph = system.graph();
        solver.assert(relation.taken);
        loop {
            let before = graph.all(lemmas.iter().map(|lemma| lemma.holds).chain([safe]).filter(|_| inductive));
            let afterwards: Vec<_> = lemmas.iter().map(|lemma| after.bit(graph, lemma.holds)).collect();
            let broken = !graph.all(afterwards.iter().copied());
            let Some(mut solution) = solver.solve(graph, &[before, broken])? else { break };
            let mut kept = afterwards.into_iter().map(|holds| solution.bit(graph, holds) == Bit::TRUE);
            lemmas.retain(|_| kept.next() == Some(true));
        }
    }
    Ok(lemmas)
}

fn guess(latches: &[Latch], samples: &[Sample], graph: &mut Graph) -> Vec<Lemma> {
    // A limit that the samples did not reach is usually a constant that the model compares with.
    let compared = (0..graph.size())
        .filter_map(|id| if let Node::Le(_, limit) = graph.node(id) { graph.known(limit) } else { None });
    let limits: Vec<_> =
        compared.flat_map(|limit| [limit.clone(), limit + IBig::ONE]).chain([IBig::ZERO]).sorted().dedup().collect();
    let (mut numbers, mut conditions) = (Vec::new(), Vec::new());
    for (index, latch) in latches.iter().enumerate() {
        match latch.wire {
            Wire::Num(num) if latch.tags.is_empty() => numbers.push((index, num)),
            Wire::Num(num) => conditions.extend(
                latch
                    .tags
                    .iter()
                    .zip(0u32..)
                    .map(|(tag, n)| (index, n, graph.is(num, n), format!("{} == {tag}", latch.name))),
            ),
            Wire::Bit(bit) => conditions
                .extend([(index, 1, bit, latch.name.clone()), (index, 0, !bit, format!("not({})", latch.name))]),
        }
    }
    let mut lemmas = Vec::new();
    let mut bound =
        |graph: &mut Graph, when: Bit, prefix: &str, name: &str, num: Num, values: &mut dyn Iterator<Item = IBig>| {
            let Some((least, most)) = values.minmax().into_option() else { return };
            let below =
                limits.iter().rev().filter(|&limit| *limit < least).take(2).chain([&least]).map(|limit| (">=", limit));
            for (sign, limit) in below
                .chain(limits.iter().filter(|&limit| *limit > most).take(4).chain([&most]).map(|limit| ("<=", limit)))
            {
                let constant = graph.constant(limit.clone());
                let holds = if sign == "<=" { graph.le(num, constant) } else { graph.le(constant, num) };
                lemmas
                    .push(Lemma { holds: graph.implies(when, holds), text: format!("{prefix}{name} {sign} {limit}") });
            }
        };
    for &(index, num) in &numbers {
        bound(graph, Bit::TRUE, "", &latches[index].name, num, &mut samples.iter().map(|sample| sample[index].clone()));
    }
    let equations = equations(latches, &numbers[..numbers.len().min(MAX_RELATED)], samples, graph);
    numbers.truncate(MAX_PAIRED);
    for [&(a, x), &(b, y)] in numbers.iter().array_combinations() {
        let (difference, [first, second]) = (graph.sub(x, y), [a, b].map(|index| &latches[index].name));
        bound(
            graph,
            Bit::TRUE,
            "",
            &format!("{first} - {second}"),
            difference,
            &mut samples.iter().map(|sample| &sample[a] - &sample[b]),
        );
    }
    let mut never = Vec::new();
    for (position, (latch, value, when, text)) in conditions.into_iter().enumerate() {
        let there: Vec<_> = samples.iter().filter(|sample| sample[latch] == value.into()).collect();
        for &(index, num) in numbers.iter().filter(|_| position < MAX_CONDITIONS) {
            bound(
                graph,
                when,
                &format!("{text} implies "),
                &latches[index].name,
                num,
                &mut there.iter().map(|sample| sample[index].clone()),
            );
        }
        never.extend(there.is_empty().then(|| Lemma { holds: !when, text: format!("not({text})") }));
    }
    lemmas
        .into_iter()
        .chain(never)
        .chain(equations)
        .filter(|lemma| lemma.holds != Bit::TRUE)
        .unique_by(|lemma| lemma.holds)
        .collect()
}

/// A basis of the linear equations that all samples satisfy (Karr 1976).
fn equations(latches: &[Latch], numbers: &[(usize, Num)], samples: &[Sample], graph: &mut Graph) -> Vec<Lemma> {
    // A row has a coefficient for each number, and then the constant.
    let width = numbers.len() + 1;
    let mut rows: Vec<Vec<IBig>> =
        (0..width).map(|row| (0..width).map(|column| (row == column).into()).collect()).collect();
    for sample in samples {
        let residue = |row: &[IBig]| {
            numbers
                .iter()
                .zip(row)
                .fold(row[width - 1].clone(), |sum, (number, factor)| sum + factor * &sample[number.0])
        };
        let Some(broken) = rows.iter().rposition(|row| !residue(row).is_zero()) else { continue };
        let pivot = rows.remove(broken);
        for row in &mut rows {
            let (own, pivots) = (residue(row), residue(&pivot));
            row.iter_mut().zip(&pivot).for_each(|(factor, other)| *factor = &*factor * &pivots - other * &own);
            let divisor = row
                .iter()
                .filter(|factor| !factor.is_zero())
                .fold(IBig::ZERO, |divisor, factor| divisor.gcd(factor).into());
            row.iter_mut().filter(|factor| !factor.is_zero()).for_each(|factor| *factor /= &divisor);
        }
    }
    let equation = |row: Vec<IBig>| {
        let terms = numbers.iter().zip(&row).filter(|term| !term.1.is_zero()).collect_vec();
        let sum = terms.iter().fold(graph.constant(0), |sum, (number, factor)| {
            let factor = graph.constant((*factor).clone());
            let term = graph.mul(number.1, factor);
            graph.add(sum, term)
        });
        let text = terms.iter().map(|(number, factor)| format!("{factor} * {}", latches[number.0].name)).join(" + ");
        Lemma { holds: graph.is(sum, -&row[width - 1]), text: format!("{text} == {}", -&row[width - 1]) }
    };
    rows.into_iter().map(equation).collect()
}
