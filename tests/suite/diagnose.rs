//! `diagnose`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Output, Project, has_solver};

fn findings(output: Output) -> Vec<Value> {
    serde_json::from_str::<Value>(&output.stdout).unwrap()["findings"].as_array().unwrap().clone()
}

/// Each finding's category and subjects.
fn summary(findings: &[Value]) -> String {
    let one = |own: &Value| format!("{} {}", own["category"], own["subjects"].as_array().unwrap().iter().join(" "));
    findings.iter().map(one).join("; ").replace('"', "")
}

fn of_module(body: &str) -> (i32, String) {
    let text = format!("module m {{ var x: int\n{body} }}");
    let output = Project::new(&[("m.qnt", &text)]).run("diagnose m.qnt --json");
    (output.status, summary(&findings(output)))
}

#[test]
fn the_faults_of_services_are_found_by_each_solver() {
    for (name, expected) in [
        ("stock", "invariant_violation_by_operation sell covered"),
        (
            "links",
            "invariant_violation_by_operation rewind eachCounted; invariant_violation_by_operation discount allCounted; \
             soundness_limitation visits",
        ),
        ("upload", "unsatisfiable_precondition compress"),
        ("seats", "unreachable_operation bump"),
        ("quota", "contradictory_invariants generous ordered capped; initial_state_violation capped"),
    ] {
        for solver in ["z3", "cvc5"].into_iter().filter(|solver| has_solver(solver)) {
            let project = Project::with(&format!("fixtures/services/{name}.qnt"));
            assert_eq!(
                summary(&findings(project.run(&format!("diagnose . --json --solver {solver}")).expect(1, ""))),
                expected
            );
        }
    }
}

#[test]
fn a_violation_comes_with_its_evidence() {
    if !has_solver("z3") {
        return;
    }
    let body = "var x: int action init = x' = 0 action step = all { x < 4, x' = x + 2 } invariant i = x != 5";
    let project = Project::new(&[("m.qnt", &format!("module m {{\n{}\n}}", body.replace(" action", "\naction")))]);
    insta::assert_snapshot!(project.run("diagnose m.qnt").expect(1, "").stdout);
    let evidence = &findings(project.run("diagnose m.qnt --json --invariant x!=4"))[0]["evidence"];
    assert_eq!(
        *evidence,
        json!({"before": {"x": {"#bigint": "2"}}, "after": {"x": {"#bigint": "4"}}, "reachable": true})
    );
}

#[test]
fn each_warning_and_each_near_miss() {
    if !has_solver("z3") {
        return;
    }
    let start = "action init = x' = 0 invariant low = x >= 0";
    let picking = |name, sets: [&str; 2], sum| {
        format!("action {name} = nondet p = {}.oneOf() nondet q = {}.oneOf() x' = {sum}", sets[0], sets[1])
    };
    let pair = |sets, sum| {
        format!(
            "{} {} action step = any {{ a, b }}",
            picking("a", ["Nat", "Nat"], "p + 2 * q"),
            picking("b", sets, sum)
        )
    };
    for (body, expected) in [
        (pair(["Nat", "Nat"], "2 * p + q"), "duplicate_operation a b"),
        (pair(["1.to(999)", "Nat"], "p + 2 * q"), ""),
        (
            "action step = all { x > 0, x != 7, x' = x - 1 }".into(),
            "overstrong_precondition step; unreached_operation step",
        ),
        ("action step = all { x < 9, x != 7, x' = x + 1 }".into(), ""),
        ("action step = all { x < 1, x' = x * 2 }".into(), "ineffective_operation step"),
        (
            "action step = x' = 1 invariant lower = x > -5 invariant same = x > -1".into(),
            "subsumed_invariant lower; subsumed_invariant same",
        ),
        ("action step = x' = 1 invariant any1 = x < 1 or x > 0".into(), "tautological_invariant any1"),
    ] {
        assert_eq!(of_module(&format!("{start} {body}")), (0, expected.into()), "{body}");
    }
    let unused =
        "var log: int action init = all { x' = 0, log' = 0 } action step = all { x < 3, x' = x + 1, log' = log + x }";
    assert_eq!(of_module(unused), (0, "unused_variable log".into()));
    assert_eq!(
        of_module("action init = all { false, x' = 0 } action step = all { x > 0, x' = 0 }"),
        (1, "no_initial_state init".into())
    );
}

#[test]
fn what_the_scope_hides_is_no_error_and_no_all_clear() {
    if !has_solver("z3") {
        return;
    }
    let with = |guard| {
        of_module(&format!(
            "var s: Set[int] action init = all {{ x' = 0, s' = Set() }} action step = all {{ {guard}, x' = 1, s' = s }}"
        ))
    };
    assert_eq!(with("x == 0, s.size() < 9"), (3, "soundness_limitation s".into()));
    assert_eq!(
        with("x == 0, s.size() > 9"),
        (3, "soundness_limitation s; soundness_limitation step; unreached_operation step".into())
    );
    assert_eq!(
        with("x == 0, s.size() > 0, x == 1"),
        (1, "unsatisfiable_precondition step; soundness_limitation s".into())
    );
    let unencodable = "action init = x' = 0 action step = x' = 1 invariant i = Nat.forall(n => n >= x - 1)";
    assert!(matches!(of_module(unencodable), (3, found) if found.starts_with("translator_limitation")));
}

#[test]
fn plain_specs_need_no_solver_and_list_their_prose() {
    let text = crate::support::spec("door", &[("calm", "it stays calm")], "shut>open lost>open");
    let project = Project::new(&[("door.md", &text)]);
    let output = project.run("diagnose door.md --json --solver cadical").expect(0, "\"id\": \"calm\"");
    assert_eq!(summary(&findings(output)), "unreached_state lost; unreached_operation lost_open");
}

#[test]
fn check_warns_of_operations_that_no_run_takes() {
    let project = Project::with("fixtures/services/seats.qnt");
    for flags in ["--engine bfs", "--engine bfs --disable quick-start", "--engine stateright"] {
        project.run(&format!("check seats.qnt {flags}")).expect(0, "no run takes `bump` at seats.qnt:6");
        assert_eq!(project.report("seats")["never_taken"], json!(["bump"]));
    }
    project.run("check seats.qnt --max-steps 3").expect(0, "");
    assert_eq!(project.report("seats")["never_taken"], Value::Null);
}

#[test]
fn each_transition_of_a_long_machine_is_asked_about_in_its_own_state() {
    if !has_solver("z3") {
        return;
    }
    let row = |id: &str, from: usize, guard: &str, effect: &str| {
        format!("| {id} | s{from} | s{} | `quint: {guard}` | `n' = {effect}` |\n", from + 1)
    };
    let states = (0..=140).map(|n| format!("- `s{n}`\n")).join("");
    // Only in `s135` must `n` be 0, and only `t134` forgets that.
    let chain = (0..140).map(|n| row(&format!("t{n}"), n, "true", if n == 134 { "n" } else { "0" })).join("");
    let extra =
        row("twin", 130, "n == n", "n - n") + &row("never", 135, "n == 1", "0") + &row("may", 136, "n > 0", "n");
    let text = format!(
        "---\nid: m\nkind: intent\nstatement: x\n---\n## Constraints\n| id | kind | expr |\n|-|-|-|\n\
         | reset | invariant | `quint: state == \"s135\" implies n == 0` |\n\
         ## Variables\n| id | type | initial |\n|-|-|-|\n| n | `int` | `0` |\n\
         ## Model\n### States\n{states}### Transitions\n| id | from | to | guard | effect |\n|-|-|-|-|-|\n{chain}{extra}"
    );
    assert_eq!(
        summary(&findings(Project::new(&[("m.md", &text)]).run("diagnose m.md --json --max-depth 200").expect(1, ""))),
        "invariant_violation_by_operation t134 reset; unreachable_operation never; duplicate_operation t130 twin; \
         unreached_operation may"
    );
}

#[test]
fn among_many_invariants_the_one_that_follows_is_found() {
    if !has_solver("z3") {
        return;
    }
    let gaps = (10..60).map(|n| format!("invariant not{n} = x != {n}")).join(" ");
    let model = |last: &str| of_module(&format!("action init = x' = 0 action step = x' = 1 - x {gaps} {last}"));
    let found = model("invariant small = x == 0 or x == 1").1;
    assert_eq!(found.matches("subsumed_invariant not").count(), 50, "{found}");
    let found = model("invariant apart = x < 20 or x > 21").1;
    assert_eq!(found.split("; ").filter(|own| own.starts_with("subsumed")).collect_vec(), ["subsumed_invariant apart"]);
}

#[test]
fn a_reachable_run_time_error_is_found() {
    if !has_solver("z3") {
        return;
    }
    let model = |step: &str| of_module(&format!("action init = x' = 3 invariant i = x >= 0 action step = {step}"));
    assert_eq!(model("x' = 2 / x"), (1, "run_time_error well_defined".into()));
    assert_eq!(model("x' = 3 / x"), (0, String::new()));
}

#[test]
fn wildcards_and_children_of_a_machine_raise_no_false_alarm() {
    if !has_solver("z3") {
        return;
    }
    let text = "state machine Job { state Wait state Over [terminal] initial Wait transition Wait -> Over { on end } }
        state machine Pool { state Open { jobs: [Job; 2] } state Lost state Done [terminal] initial Open
            transition Open -> Open { on job(i: u8, e: u8) delegate src.jobs[i] <- e }
            transition * -> Done { on abort } verify property Kept: not in_state(Lost) }";
    let project = Project::new(&[("m.wspec", text)]);
    assert_eq!(summary(&findings(project.run("diagnose m.wspec --json").expect(0, ""))), "unreached_state Lost");
    project.run("check m.wspec").expect(0, "");
    assert_eq!(project.report("m_Pool")["never_taken"], Value::Null);
}

#[test]
fn a_choice_under_a_condition_has_its_own_operations() {
    if !has_solver("z3") {
        return;
    }
    let actions = "action init = x' = 0 action up = x' = x + 1 action never = all { x > 5, x' = 0 }";
    let found = of_module(&format!("{actions} action step = all {{ x < 3, any {{ up, never }} }}"));
    assert_eq!(found, (1, "unsatisfiable_precondition never".into()));
}

#[test]
fn a_list_may_be_longer_than_runs_make_it() {
    if !has_solver("z3") {
        return;
    }
    let text = "module m { var q: List[int] action init = q' = [] invariant cap = q.length() <= 2
        action step = all { q.length() < 2, q' = q.append(1) } }";
    let output = Project::new(&[("m.qnt", text)]).run("diagnose m.qnt --json --allow-undecided").expect(0, "");
    assert_eq!(summary(&findings(output)), "soundness_limitation q");
}
