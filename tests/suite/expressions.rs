//! A seeded property test on generated expressions: the circuit equals the evaluator.

use itertools::Itertools;
use specodelic::Engine;
use specodelic::budget::{Budget, Undecided};
use specodelic::circuit::Storage;
use specodelic::circuit::blast::Blaster;
use specodelic::circuit::flatten::Flattener;
use specodelic::circuit::graph::{Bit, Wire};
use specodelic::circuit::layout::{Growth, Layout};
use specodelic::circuit::substitute::{Substitution, Unbound};
use specodelic::circuit::symbol::Symbols;
use specodelic::eval::{Evaluator, Halt};
use specodelic::model::{Kind, Op, Property};
use specodelic::referee::generate::{GRAMMAR, Generator, keeping_all_but};

use crate::support::{Project, options};

/// How many seeds are tried; `SPECODELIC_SEEDS` multiplies that for a longer hunt.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SPECODELIC_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn the_circuit_equals_the_evaluator_errors_included() {
    let (budget, mut tally) = (Budget::default(), [0; 3]);
    for seed in seeds(900) {
        let generator = &mut Generator::new(seed);
        let ty = GRAMMAR[[0, 0, 1, 1, 1, 3, 3, 4, 5, 6, 8][seed as usize % 11]].0;
        let e = generator.expr(ty, 1 + seed as usize % 3);
        let init = GRAMMAR.iter().map(|rule| format!("nondet c = Set({}).oneOf() {}' = c", rule.2.join(", "), rule.0));
        let text = Generator::module(init, &format!("action step = all {{ {} }} val e = {e}", keeping_all_but(&[])));
        let project = Project::new(&[("m.qnt", &text)]);
        let mut set =
            specodelic::lang::load(&[project.path("m.qnt")], &options(Engine::Auto, "e == e").selection, &budget)
                .unwrap();
        assert!(set.errors.is_empty(), "{}", set.errors[0]);
        let model = set.specs.remove(0).model;
        let Property::Invariant(claim) = model.claims[0].property else { panic!() };
        let Kind::Op(Op::Eq, sides) = &model.program.defs[claim].body.kind else { panic!() };
        let Kind::Call(def, _) = sides[0].kind else { panic!() };

        let (mut evaluator, mut symbols) =
            (Evaluator::new(&model.program, &budget), Symbols::new(&model.program, &budget));
        let states: Vec<_> =
            (0..12).map(|_| evaluator.wander(model.init, &mut generator.rng, 0, 1000).unwrap().unwrap()).collect();
        let mut layouts = vec![Layout::Never; GRAMMAR.len()];
        for (var, value) in states.iter().flat_map(|state| state.iter().enumerate()) {
            symbols.constant(value).and_then(|sym| layouts[var].absorb(&mut symbols, sym, Growth::Exact)).unwrap();
        }
        // Every other seed stores collections in slots.
        let to_slots = &mut |layout: &mut Layout| {
            if let Layout::Table(table) = layout {
                table.listed = None
            }
        };
        layouts.iter_mut().filter(|_| seed % 2 == 1).for_each(|layout| layout.visit(to_slots));
        symbols.allowance = 300_000;
        let storage = Storage::new(&mut symbols, &layouts).unwrap();
        let (value, error) = match Flattener::new(&mut symbols, &storage.state).definition(def) {
            Err(Undecided::Unknown(_)) => {
                tally[2] += states.len();
                continue;
            }
            flattened => flattened.unwrap(),
        };
        let mut blaster = Blaster::default();
        let blasted_error = blaster.bit(&mut symbols.graph, error, &budget).ok();
        let blasted_truth = Some(symbols.bit(value)).and_then(|bit| blaster.bit(&mut symbols.graph, bit, &budget).ok());
        for state in states {
            let (mut given, mut values) = (Vec::new(), Substitution::new(Unbound::Constant));
            storage.pack(&symbols, &state, |latch, value| given.push((storage.latches[latch].wire, value))).unwrap();
            for (latch, number) in given {
                let constant = if let Wire::Num(_) = latch {
                    Wire::Num(symbols.graph.constant(number))
                } else {
                    Wire::Bit(number.is_one().into())
                };
                let [digits, known] =
                    [latch, constant].map(|wire| blaster.digits(&mut symbols.graph, wire, latch, &budget).unwrap());
                digits.into_iter().zip(known).for_each(|(digit, known)| values.bind(digit.node(), Wire::Bit(known)));
                values.bind(latch.node(), constant);
            }
            evaluator.enter(state.iter().cloned());
            let expected = match evaluator.evaluate(def).map_err(|halt| *halt) {
                Err(Halt::Refused(..)) => continue,
                evaluated => evaluated.ok(),
            };
            let mut holds = |bit: Bit| values.bit(&mut symbols.graph, bit) == Bit::TRUE;
            let (fails, truth) = (holds(error), blasted_truth.map(&mut holds));
            assert!(blasted_error.is_none_or(|bit| holds(bit) == fails), "blasting {e} in {state:?}");
            let got =
                symbols.concrete_state(&[value], &mut values).filter(|_| !fails).map(|mut values| values.remove(0));
            assert_eq!(
                (&got, fails),
                (&expected, expected.is_none()),
                "seed {seed}: {e} in {}",
                state.iter().join("; ")
            );
            assert!(
                fails || truth.is_none_or(|truth| truth == (got == Some(specodelic::model::Value::Bool(true)))),
                "blasting {e} in {state:?}"
            );
            tally[usize::from(fails)] += 1;
        }
    }
    let [values, errors, refused] = tally;
    assert!(values > 2 * errors && errors > values / 20 && refused < values / 10, "{tally:?}");
}
