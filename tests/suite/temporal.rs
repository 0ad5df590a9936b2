//! Temporal claims.

use specodelic::engine::Optimisation;
use specodelic::referee::hunt::hunt;
use specodelic::{Engine, Options, Outcome, Report};

use crate::support::{Project, check, options, root, steps};

/// `holds`, `prefix N`, `stem N`, or the reason why it is undecided.
fn verdict(report: &Report) -> String {
    match (report.outcome, report.witness.loop_start, steps(report)) {
        (Outcome::NoCounterexample, ..) => "holds".into(),
        (_, Some(start), _) => format!("stem {start}"),
        (_, _, Some(steps)) => format!("prefix {steps}"),
        _ => report.reason.clone().unwrap(),
    }
}

fn on_each_engine(path: &std::path::Path, formula: &str, change: fn(&mut Options), expected: &str) {
    for (engine, off) in [
        (Engine::Bfs, Optimisation::BitSlicing),
        (Engine::Bfs, Optimisation::QuickStart),
        (Engine::Smt, Optimisation::Symmetry),
    ] {
        let mut options = Options { disabled: vec![off], ..options(engine, "") };
        options.selection.temporal = vec![formula.into()];
        change(&mut options);
        let report = check(path, &options);
        assert!(verdict(&report).contains(expected), "{formula} on {engine:?} without {off:?}: {}", verdict(&report));
    }
}

#[test]
fn each_operator_has_its_meaning() {
    for (formula, expected) in [
        ("car == 0", "holds"),
        ("eventually(up)", "stem 0"),
        ("swings implies always(eventually(up))", "holds"),
        ("patient", "stem 1"),
        ("insistent", "holds"),
        ("weakFair(step, vars) implies (car == 1 leadsTo car == 2)", "stem 1"),
        ("eventually(always(car < 2))", "stem 3"),
        ("always(car == 2 implies always(car == 2))", "holds"),
        ("always(car == 1 implies always(car == 1))", "prefix 3"),
        ("swings implies always(car < 2)", "prefix 3"),
        ("always(next(car) >= car)", "holds"),
        ("always(next(car) == car)", "prefix 1"),
        ("next(always(car < 1))", "prefix 1"),
        ("always(drive.orKeep(car))", "holds"),
        ("always(drive.orKeep(vars))", "prefix 1"),
        ("swings implies always(eventually(swing.mustChange(up)))", "holds"),
        ("always(enabled(drive) or car > 0)", "holds"),
        ("swings implies Bool.forall(b => eventually(up == b))", "holds"),
        ("0.to(2).exists(n => eventually(always(car == n)))", "holds"),
        ("init and always(step.orKeep(vars)) implies always(car < 3)", "holds"),
        ("strongFair(drive, vars) implies weakFair(drive, vars)", "holds"),
        ("weakFair(drive, vars) implies strongFair(drive, vars)", "stem 1"),
        ("always(1 / (1 - car) > 0)", "prefix 1"),
        ("weakFair(fly, vars) implies eventually(car == 7)", "no run meets its fairness"),
        ("weakFair(fly, vars) implies always(car == 0)", "no run meets its fairness"),
        ("0.to(car).forall(n => eventually(car > n))", "a quantifier over a set that changes"),
    ] {
        on_each_engine(&root("fixtures/quint/crossing.qnt"), formula, |_| (), expected);
    }
}

#[test]
fn an_endless_run_without_a_lasso_is_never_clean() {
    let project = Project::new(&[("m.qnt", "module m { var n: int action init = n' = 0 action step = n' = n + 1 }")]);
    let short: fn(&mut Options) = |options| {
        (options.limits.max_steps, options.timeout) = (Some(6), Some(std::time::Duration::from_secs(3)));
    };
    on_each_engine(&project.path("m.qnt"), "weakFair(step, n) implies eventually(n < 0)", short, "ran out");
    on_each_engine(&project.path("m.qnt"), "always(n > 2 implies always(n > 2))", short, "holds");
    on_each_engine(&project.path("m.qnt"), "eventually(n > 2)", |_| (), "stem 0");
}

#[test]
fn a_lasso_is_marked_everywhere() {
    let project = Project::with("fixtures/quint/crossing.qnt");
    insta::assert_snapshot!(project.run("check crossing.qnt --temporal patient --out-itf t.json").expect(1, "").stdout);
    let trace: itf::Trace<itf::Value> = itf::trace_from_str(&project.read("t.json")).unwrap();
    assert_eq!((trace.loop_index, trace.states.len()), (Some(1), 3));
    assert_eq!(project.report("crossing")["loop_start"], 1);
    project.run("check crossing.qnt --temporal eventually(up)").expect(1, "assume `weakFair(step, (up, car))`");
    project.run("check crossing.qnt --temporal insistent --engine stateright").expect(3, "stateright cannot");
    project.run("check crossing.qnt --temporal insistent").expect(0, "");
    project.run("gate crossing.qnt --temporal insistent").expect(0, "");
    project.run("gate crossing.qnt --temporal patient").expect(1, "stale");
}

#[test]
fn markdown_claims_can_name_transitions() {
    let claims = [
        ("opens", "quint: weakFair(shut_open, vars) implies eventually(state != \"shut\")"),
        ("moves", "quint: weakFair(step, state) implies eventually(state == \"open\")"),
    ];
    let project = Project::new(&[("m.md", &crate::support::spec("m", &claims, "shut>open shut>stuck open>shut"))]);
    project.run("check m.md --all-claims").expect(1, "stays as it is after 1 step").expect(1, "verified        opens");
}

#[test]
fn a_failing_step_is_reported_before_the_run_that_it_stops() {
    let text = "module m { var n: int action init = n' = 1 action step = n' = 1 / n - 1 }";
    Project::new(&[("m.qnt", text)])
        .run("check m.qnt --temporal eventually(always(n==1))")
        .expect(1, "division by zero");
}

#[test]
fn engines_agree_on_generated_formulas() {
    let options = Options { timeout: Some(std::time::Duration::from_secs(4)), ..Options::default() };
    let hunt = hunt(1000..1080, true, &["cadical".into()], &options).unwrap();
    let (mix, summary) = (&hunt.mix, serde_json::to_string_pretty(&hunt).unwrap());
    assert!(
        hunt.catches.is_empty() && hunt.totals.agreeing > 70 && mix.lassos > 20 && mix.with_a_verified_claim > 20,
        "{summary}"
    );
}
