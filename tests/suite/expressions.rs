//! Seeded property tests on generated Quint: the circuit equals the evaluator, and the engines agree with one another.

use itertools::Itertools;
use specodelic::budget::{Budget, Undecided};
use specodelic::circuit::Storage;
use specodelic::circuit::blast::Blaster;
use specodelic::circuit::flatten::Flattener;
use specodelic::circuit::graph::{Bit, Wire};
use specodelic::circuit::layout::{Growth, Layout};
use specodelic::circuit::substitute::{Substitution, Unbound};
use specodelic::circuit::symbol::Symbols;
use specodelic::engine::Optimisation::*;
use specodelic::eval::{Evaluator, Halt};
use specodelic::model::{Kind, Op, Property};
use specodelic::{Engine, Options, Outcome};

use crate::support::{Project, check, options, steps};

/// For each type, named by the variable that has it: its declaration, its literals and the ways to make one.
/// `$x` is an expression of the type of `x`, and `@x` one that may use the innermost bound `v` and `w`.
#[rustfmt::skip]
const GRAMMAR: &[(char, &str, &[&str], &[&str])] = &[
    ('b', "bool", &["true", "false"], &[
        "not($b)", "$b and $b", "$b or $b", "$b implies $b", "$b iff $b", "any { $b, $b }", "all { $b, $b }", "$i < $i", "$i <= $i",
        "$i > $i", "$i >= $i", "$i == $i", "$s == $s", "$m != $m", "$l == $l", "$o == $o", "$p != $p", "$r == $r", "$t == $t", "$i.in($s)",
        "$p.contains($r)", "$s.subseteq($s)", "$s.subseteq(Nat)", "$s.exists(v => @b)", "$s.forall(v => @b)", "$s.isFinite()", "assert($b)",
        "$s.in($s.powerset())", "$m.in($s.setOfMaps(Int))", "$l.in($s.allLists())", "$l.in(Set(0, 1).allListsUpTo($i % 3))",
        "($i, $t).in(tuples($s, $r.fieldNames()))", "enabled(all { $b, i' = $i })", "$b.in(Bool.filter(_ => $b))",
    ]),
    ('i', "int", &["0", "1", "2", "3", "(-1)", "(-3)", "100", "(-77)"], &[
        "$i + $i", "$i - $i", "$i * $i", "$i / $i", "$i % $i", "-$i", "($i % 4) ^ ($i % 3)", "$s.size()", "$p.size()", "$l.length()",
        "$m.get($i)", "$l[$i]", "$l.head()", "$r.n", "($i, $b)._1", "$s.getOnlyElement()", "$s.chooseSome()", "q::debug($i)",
        "$s.fold($i, (w, v) => w + @i)", "$s.fold($i, (w, v) => 2 * w - v)", "$l.foldl($i, (w, v) => w - @i)", "$l.foldr($i, (v, w) => v - w)",
        "match $o { | Some(v) => @i | None => $i }", "match $o { | None => $i | _ => $i }", "val v = $i if ($b) @i else $i", "twice(v => @i, $i)",
        "$p.fold(0, (w, x) => 3 * w + x.n)", "$s.powerset().size()", "tuples($s, $s).size()", "$s.setOfMaps(Bool).size()",
        "Set($s, $s).chooseSome().size()", "Set($l, $l).chooseSome().length()", "Set($m, $m).chooseSome().keys().size()",
    ]),
    ('t', "str", &["\"n\"", "\"t\"", "\"\""], &["$r.t", "Set($t, $t).chooseSome()"]),
    ('s', "Set[int]", &["Set()", "Set(1)", "Set(0, 2)", "Set(-3, 1, 100)"], &[
        "Set($i, $i)", "($i % 3).to($i % 4)", "$s.union($s)", "$s.intersect($s)", "$s.exclude($s)", "$s.filter(v => @b)", "$s.map(v => @i)",
        "$m.keys()", "$l.indices()", "Set($s, $s).flatten()", "$p.map(x => x.n)", "Set($i, 1).powerset().map(x => x.size())",
        "$s.fold($s, (x, v) => x.union(Set(@i)))", "tuples($s, Set(1, $i)).map(((v, w)) => v + w)",
    ]),
    ('l', "List[int]", &["[]", "[1]", "[2, -1]", "[0, 100, 0]"], &[
        "[$i, $i]", "$l.append($i)", "$l.concat($l)", "$l.tail()", "$l.replaceAt($i, $i)", "$l.slice($i, $i)", "range($i % 3, $i % 3)",
        "$l.select(v => @b)", "$s.fold([], (x, v) => x.append(v))",
    ]),
    ('m', "int -> int", &["Map()", "Map(0 -> 1)", "Map(1 -> -3, 2 -> 0)"], &[
        "Map($i -> $i, $i -> $i)", "$m.put($i, $i)", "$m.set($i, $i)", "$m.setBy($i, v => @i)", "$s.mapBy(v => @i)",
        "$s.map(v => (v % 2, @i)).setToMap()", "$s.fold($m, (x, v) => x.put(v, @i))", "Set($i).setOfMaps(Set($i, 1)).chooseSome()",
    ]),
    ('o', "Option", &["None", "Some(1)", "Some(-77)"], &["Some($i)", "Set($o, $o).chooseSome()"]),
    ('r', "{ n: int, t: str }", &["{ n: 0, t: \"n\" }", "{ n: 100, t: \"\" }"], &["{ n: $i, t: $t }", "{ ...$r, n: $i }", "$p.chooseSome()"]),
    ('p', "Set[{ n: int, t: str }]", &["Set()", "Set({ n: 1, t: \"t\" })", "Set({ n: -77, t: \"n\" }, { n: 100, t: \"t\" })"], &[
        "Set($r)", "$p.union(Set($r))", "$p.exclude($p)", "$s.map(v => { n: @i, t: $t })",
    ]),
];

struct Generator {
    rng: fastrand::Rng,
    /// Whether `v` is bound.
    bound: bool,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        Generator { rng: fastrand::Rng::with_seed(seed), bound: false }
    }

    fn literal(&mut self, ty: char) -> String {
        self.rng.choice(GRAMMAR.iter().find(|rule| rule.0 == ty).unwrap().2).unwrap().to_string()
    }

    fn expr(&mut self, ty: char, depth: usize) -> String {
        let forms = GRAMMAR.iter().find(|rule| rule.0 == ty).unwrap().3;
        let conditional = format!("if ($b) ${ty} else ${ty}");
        let form = match self.rng.usize(..if depth == 0 { 3 } else { 12 }) {
            0 => return self.literal(ty),
            1 if ty == 'i' && self.bound => return "v".into(),
            1 | 2 => return ty.into(),
            3 => &conditional,
            _ => *self.rng.choice(forms).unwrap(),
        };
        let (mut text, mut chars) = (String::new(), form.chars());
        while let Some(c) = chars.next() {
            let outer = self.bound;
            self.bound |= c == '@';
            text +=
                &if "$@".contains(c) { format!("({})", self.expr(chars.next().unwrap(), depth - 1)) } else { c.into() };
            self.bound = outer;
        }
        text
    }

    /// A module with a variable of each type. The closure gives the initial value of each.
    fn module(&mut self, step: &str, mut initial: impl FnMut(&mut Self, char) -> String) -> String {
        let vars = GRAMMAR.iter().map(|rule| format!("var {}: {}", rule.0, rule.1)).join("\n");
        let init = GRAMMAR.iter().map(|rule| initial(self, rule.0)).join(", ");
        format!(
            "module m {{ type Option = Some(int) | None\n{vars}\ndef twice(f, x) = f(f(x))\naction init = all {{ {init} }}\naction step = {step} }}"
        )
    }
}

fn keeping_all_but(changed: &[char]) -> String {
    GRAMMAR.iter().filter(|rule| !changed.contains(&rule.0)).map(|rule| format!("{0}' = {0}", rule.0)).join(", ")
}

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
        let any_literal = |_: &mut Generator, ty: char| {
            format!(
                "nondet c = Set({}).oneOf() {ty}' = c",
                GRAMMAR.iter().find(|rule| rule.0 == ty).unwrap().2.join(", ")
            )
        };
        let project = Project::new(&[(
            "m.qnt",
            &generator.module(&format!("all {{ {} }} val e = {e}", keeping_all_but(&[])), any_literal),
        )]);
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

#[test]
fn engines_agree_whatever_is_switched_off_and_however_small_the_first_layout() {
    let ways = [
        (Engine::Bfs, vec![QuickStart]),
        (Engine::Bfs, vec![QuickStart, Sampling]),
        (Engine::Bfs, vec![QuickStart, BitSlicing]),
        (Engine::Smt, vec![]),
        (Engine::Smt, vec![Sampling]),
        (Engine::Smt, vec![Sampling, Ordering, Propagation, Cone, Lemmas]),
        (Engine::Smt, vec![Copies, Proofs]),
    ];
    let (mut deep, mut decided, mut asked) = (0, 0, 0);
    for seed in seeds(120) {
        let generator = &mut Generator::new(seed);
        let action = |_| {
            let (ty, guard) = (generator.rng.choice(GRAMMAR).unwrap().0, generator.expr('b', 1));
            generator.bound = true;
            let (value, count) = (generator.expr(ty, 2), generator.expr('i', 1));
            generator.bound = false;
            let counts = if ty == 'i' { String::new() } else { format!("i' = (i + 1 + ({count})) % 7,") };
            format!(
                "nondet v = Set(0, 1, 3).oneOf() all {{ i < 2 or ({guard}), {ty}' = ({value}), {counts} {} }}",
                keeping_all_but(&[ty, 'i'])
            )
        };
        let step = format!("any {{ {} }}", (0..3).map(action).join(",\n"));
        let text = generator.module(&step, |generator, ty| {
            format!("{ty}' = {}", if ty == 'i' { "0".into() } else { generator.literal(ty) })
        });
        let (project, invariant) =
            (Project::new(&[("m.qnt", &text)]), format!("i < 4 or ({})", generator.expr('b', 2)));
        let run = |engine, disabled| {
            let mut options = Options {
                disabled,
                solver: "cadical".into(),
                all_claims: seed % 2 == 0,
                ..options(engine, &invariant)
            };
            (options.limits.max_steps, options.selection.deadlock, options.timeout) =
                (Some(4), seed % 3 == 0, Some(std::time::Duration::from_secs(2)));
            let report = check(&project.path("m.qnt"), &options);
            let reasons = report.claims.iter().filter_map(|claim| claim.reason.as_ref()).join("; ");
            assert!(!reasons.contains("replay"), "seed {seed}: {reasons}\n{text}");
            let settled = !reasons.contains("cannot")
                && !reasons.contains("budget")
                && !reasons.contains("solver")
                && report.outcome != Outcome::ExplorationOnly;
            let states = (report.outcome == Outcome::NoCounterexample && engine != Engine::Smt)
                .then_some(report.states_explored);
            settled.then_some(((steps(&report), report.violated_invariant_id, report.invariant_statuses), states))
        };
        let Some((expected, expected_states)) = run(Engine::Stateright, vec![]) else { continue };
        deep += usize::from(expected.0 > Some(0));
        for (engine, disabled) in ways.clone() {
            asked += 1;
            let Some((got, states)) = run(engine, disabled.clone()) else { continue };
            assert_eq!(
                (&got, states.or(expected_states)),
                (&expected, expected_states),
                "seed {seed}, {engine:?} without {disabled:?}: {invariant}\n{text}"
            );
            decided += 1;
        }
    }
    assert!(deep >= 30 && decided * 10 >= asked * 8, "{deep} deep violations, {decided} of {asked} decided");
}
