//! What every engine has to get right about bounds, ties, errors and deadlocks. Each trap of the `stateright` library
//! has its test here.

use std::time::Duration;

use specodelic::engine::Optimisation::{self, *};
use specodelic::{Engine, Guarantee, Limits, Options, Outcome, Report, Status};

use crate::support::{Project, check, options, root, steps};

const WAYS: [(Engine, &[Optimisation]); 5] = [
    (Engine::Stateright, &[]),
    (Engine::Bfs, &[]),
    (Engine::Bfs, &[QuickStart]),
    (Engine::Smt, &[]),
    (Engine::Smt, &[Copies]),
];

/// The reports of each engine on a model with one integer that starts at 0.
fn counter(step: &str, invariants: &str, configure: impl Fn(&mut Options)) -> [Report; 5] {
    let project =
        Project::new(&[("m.qnt", &format!("module m {{ var x: int action init = x' = 0 action step = {step} }}"))]);
    WAYS.map(|(engine, disabled)| {
        let mut options = Options { disabled: disabled.to_vec(), ..options(engine, invariants) };
        configure(&mut options);
        check(&project.path("m.qnt"), &options)
    })
}

#[test]
fn a_state_met_first_by_a_long_route_hides_nothing_inside_the_bound() {
    for report in counter("any { x' = x + 1, x' = x + 5 }", "x != 11", |options| options.limits.max_steps = Some(3)) {
        assert_eq!(steps(&report), Some(3));
    }
}

#[test]
fn states_on_the_bound_are_checked_and_those_past_it_are_not() {
    for (limits, outcome) in [
        (Limits { max_steps: Some(4), ..Limits::default() }, Outcome::CounterexampleFound),
        (Limits { max_steps: Some(3), ..Limits::default() }, Outcome::NoCounterexample),
        (Limits { max_steps: Some(0), ..Limits::default() }, Outcome::NoCounterexample),
        (Limits { max_depth: 4, ..Limits::default() }, Outcome::CounterexampleFound),
        (Limits { max_depth: 3, ..Limits::default() }, Outcome::TimedOut),
        (Limits { max_depth: 0, ..Limits::default() }, Outcome::TimedOut),
        (Limits { max_depth: 2, max_steps: Some(3), max_states: None }, Outcome::TimedOut),
    ] {
        for report in counter("x' = (x + 1) % 9", "x != 4", |options| options.limits = limits) {
            assert_eq!(report.outcome, outcome, "{limits:?}");
            if outcome != Outcome::CounterexampleFound && report.backend.engine != "smt" {
                assert_eq!(report.states_explored as usize, limits.horizon() + 1);
            }
        }
    }
}

#[test]
fn the_state_budget_is_exact() {
    for (most, outcome) in [(8, Outcome::TimedOut), (9, Outcome::NoCounterexample)] {
        for report in &counter("any { x' = (x + 1) % 9, x' = (x + 2) % 9 }", "x < 9", |options| {
            options.limits.max_states = Some(most)
        })[..3]
        {
            assert_eq!((report.outcome, report.states_explored), (outcome, most));
        }
    }
}

#[test]
fn a_later_violation_never_replaces_the_shortest() {
    for report in counter("x' = (x + 1) % 9", "x != 5, x < 2, x < 9", |options| options.all_claims = true) {
        let lengths: Vec<_> =
            report.claims.iter().map(|claim| (claim.status, claim.witness.trace.as_ref().map(Vec::len))).collect();
        assert_eq!(
            lengths,
            [(Status::Counterexample, Some(6)), (Status::Counterexample, Some(3)), (Status::Verified, None)]
        );
        assert_eq!((report.violated_invariant_id.as_deref(), steps(&report)), (Some("x < 2"), Some(2)));
    }
}

#[test]
fn at_one_depth_the_earlier_claim_is_reported() {
    for report in counter("any { x' = 1, x' = 2 }", "x != 2, x != 1", |_| ()) {
        assert_eq!(
            (report.violated_invariant_id.as_deref(), report.claims[1].status),
            (Some("x != 2"), Status::Unknown)
        );
    }
}

#[test]
fn a_deadlock_is_a_violation_only_when_asked_for() {
    for deadlock in [true, false] {
        for report in counter("all { x < 3, x' = x + 1 }", "x < 9", |options| options.selection.deadlock = deadlock) {
            let violated = (report.violated_invariant_id.as_deref(), steps(&report), report.guarantee.is_some());
            assert_eq!(violated, if deadlock { (Some("no_deadlock"), Some(3), false) } else { (None, None, true) });
        }
    }
}

#[test]
fn an_error_in_a_step_violates_well_defined_if_the_step_is_within_the_bound() {
    let step = "all { 6 / (2 - x) > 0, x' = x + 1 }";
    for report in counter(step, "x < 9", |options| options.limits.max_steps = Some(3)) {
        assert_eq!((report.violated_invariant_id.as_deref(), steps(&report)), (Some("well_defined"), Some(2)));
        assert!(report.witness.failing_step.is_some());
    }
    for report in counter(step, "x < 9", |options| options.limits.max_steps = Some(2)) {
        assert_eq!(report.guarantee, Some(Guarantee::Bounded));
    }
}

#[test]
fn a_model_that_never_starts_is_not_clean() {
    for report in counter("x' = x", "false", |options| options.selection.init = Some("all { x' = 0, 1 > 2 }".into())) {
        assert_eq!(
            (report.outcome, report.reason.unwrap().contains("no initial state")),
            (Outcome::ExplorationOnly, true)
        );
    }
}

#[test]
fn walking_an_infinite_set_is_refused_and_not_empty() {
    for report in counter("x' = 1 - x", "Nat.forall(n => n < x)", |_| ()) {
        assert_eq!(
            (report.outcome, report.reason.unwrap().contains("--invariant:1")),
            (Outcome::ExplorationOnly, true)
        );
    }
}

#[test]
fn the_time_budget_ends_a_search_whose_queue_never_empties() {
    let configure = |options: &mut Options| {
        (options.timeout, options.limits.max_depth) = (Some(Duration::from_millis(200)), usize::MAX);
        options.disabled.push(Proofs);
    };
    for report in counter("any { x' = x + 1, x' = x + 2 }", "x >= 0", configure) {
        assert_eq!((report.outcome, report.reason.as_deref()), (Outcome::TimedOut, Some("the time budget ran out")));
    }
}

#[test]
fn the_memory_budget_ends_a_search_with_a_report() {
    let project = Project::with("benches/models/two_phase.qnt");
    project
        .run("check two_phase.qnt --main n20 --invariant consistent --engine bfs --max-memory 150MB")
        .expect(3, "memory budget");
    assert!(project.report("two_phase")["depth_covered"].as_u64().unwrap() >= 2);
}

#[test]
fn reports_are_the_same_on_any_number_of_threads() {
    for (engine, disabled) in [(Engine::Bfs, vec![]), (Engine::Bfs, vec![BitSlicing]), (Engine::Smt, vec![])] {
        let reports = [1, 2, 5].map(|threads| {
            let mut options =
                Options { threads: Some(threads), disabled: disabled.clone(), ..options(engine, "neverDone") };
            options.selection.main = Some("n5".into());
            check(&root("benches/models/two_phase.qnt"), &options)
        });
        assert_eq!((steps(&reports[0]), &reports[1], &reports[2]), (Some(16), &reports[0], &reports[0]));
    }
}

#[test]
fn a_counter_that_affects_nothing_does_not_block_a_proof() {
    let text = "module m { var on: bool var log: List[bool] action init = all { on' = false, log' = [] }
        action step = all { on' = (on and on), log' = log.append(on) } }";
    let project = Project::new(&[("m.qnt", text)]);
    assert_eq!(check(&project.path("m.qnt"), &options(Engine::Smt, "not(on)")).guarantee, Some(Guarantee::Proved));
}

#[test]
fn a_long_run_of_keys_ends_where_it_does() {
    let model = "module m { pure val NEXT = 3.to(90).mapBy(n => n + 1) var x: int
        action init = { nondet n = 3.to(9999).oneOf() x' = if (n % 2 == 0) 3 else 89 } action step = x' = NEXT.get(x) }";
    let project = Project::new(&[("m.qnt", model)]);
    project.run("check m.qnt --engine smt --invariant NEXT.keys().contains(x)").expect(1, "false after 2 steps");
    project.run("check m.qnt --engine smt --invariant NEXT.keys().contains(x-1)").expect(1, "false at the start");
    project.run("check m.qnt --engine smt --invariant true").expect(1, "after 2 steps: the map has no key 91");
}
