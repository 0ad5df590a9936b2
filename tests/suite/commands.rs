//! What people read, and the commands around `check`.

use serde_json::{Value, json};

use crate::support::{Project, root, spec};

#[test]
fn a_counterexample_in_markdown() {
    let output = Project::with("fixtures/data/wallet.md").run("check wallet.md").expect(1, "");
    assert!(
        std::fs::read_to_string(root("README.md"))
            .unwrap()
            .contains(&output.stdout.replace("wallet.md", "fixtures/data/wallet.md"))
    );
    insta::assert_snapshot!(output.stdout);
}

#[test]
fn a_counterexample_and_an_observation_in_quint() {
    insta::assert_snapshot!(Project::with("fixtures/quint/lock.qnt").run("check lock.qnt").expect(1, "").stdout);
}

#[test]
fn an_undecided_run() {
    let project = Project::with("fixtures/data/ticker.md");
    project.run("check ticker.md --engine bfs --allow-undecided").expect(0, "timed_out");
    insta::assert_snapshot!(project.run("check ticker.md --engine bfs").expect(3, "").stdout);
}

#[test]
fn an_error() {
    let project = Project::with("fixtures/data/wallet.md");
    project.edit("wallet.md", "balance - 1", "balanse - 1");
    insta::assert_snapshot!(project.run("check wallet.md").expect(2, "").stderr);
}

#[test]
fn the_report_and_the_module() {
    let project = Project::with("fixtures/data/wallet.md");
    project.run("check wallet.md").expect(1, "");
    insta::assert_snapshot!("module", project.read("specodelic/wallet.tla"));
    insta::assert_snapshot!("report", project.read("specodelic/wallet.check.json"));
}

#[test]
fn gate_rejects_a_report_that_contradicts_itself() {
    let project =
        Project::new(&[("specs/door.md", &spec("door", &[("sane", r#"quint: state != "b" or true"#)], "a>b b>c"))]);
    project.run("check").expect(0, "");
    let clean = project.report("door");
    for (field, value) in [
        ("/claims/0/status", json!("counterexample")),
        ("/claims", json!([])),
        ("/guarantee", json!("bounded")),
        ("/guarantee", Value::Null),
        ("/bound/max_depth", json!(1)),
        ("/states_explored", json!(0)),
        ("/invariants_checked", json!([])),
        ("/backend/engine", json!("")),
        ("/claim_schema_version", json!(2)),
    ] {
        let mut report = clean.clone();
        *report.pointer_mut(field).unwrap() = value;
        project.write("specodelic/door.check.json", report.to_string());
        project.run("gate").expect(1, "door: ");
    }
    project.write("specodelic/door.check.json", clean.to_string());
    project.run("gate").expect(0, "current and clean");
    std::fs::remove_file(project.path("specodelic/door.tla")).unwrap();
    project.run("gate").expect(1, "stale_model_run");
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    Project::with("fixtures/data/account.md")
        .run("check account.md --out-dir account.md/out")
        .expect(2, "write_report");
}

#[test]
fn bench_compares_engines() {
    let output = Project::with("fixtures/data/account.md")
        .run("bench account.md --json --engine bfs,smt --solver cadical --max-steps 2");
    let printed: Value = serde_json::from_str(&output.expect(0, "").stdout).unwrap();
    let rows = printed["measurements"].as_array().unwrap();
    assert_eq!(
        rows.iter().map(|row| json!([row["engine"], row["outcome"]])).collect::<Value>(),
        json!([["bfs", "no_counterexample"], ["smt", "no_counterexample"]])
    );
    assert!(rows[0]["states"] == 42 && rows[0]["peak_memory_bytes"].as_u64() > Some(1 << 20));
}

#[test]
fn the_small_commands() {
    let project = Project::with("fixtures/quint/lock.qnt");
    project.run("solvers").expect(0, "cadical");
    project.run("completions bash").expect(0, "--max-steps");
    project.run("typecheck .").expect(0, "1 file: no errors");
    project.run("check nowhere").expect(2, "nowhere");
    let printed: Value = serde_json::from_str(&project.run("test lock.qnt --json").expect(0, "").stdout).unwrap();
    assert_eq!((&printed["passed"], &printed["failed"]), (&json!(["raceTest", "grabTest"]), &json!([])));
}

#[test]
fn a_verdict_says_what_it_leaves_out() {
    let project = Project::with("fixtures/data/wallet.md");
    project
        .run("check wallet.md --all-claims --max-steps 3 --invariant balance<99")
        .expect(1, "asked about 3 steps only");
    project.run("check wallet.md --const N=1").expect(2, "no spec takes `--const N=1`");
    project.edit("wallet.md", "quint: promised <= balance", "promised <= balance");
    let output =
        project.run("check wallet.md --deadlock --max-steps 2").expect(0, "`promised <= balance` is read as prose");
    output.expect(0, "always allowed, as their guards are prose: pay_fee, settle");

    let model = "module m { var x: int action init = x' = 0 action step = x' = 1 invariant i = true temporal t = eventually(x == 2) }";
    project.write("m.qnt", model);
    project.run("check m.qnt").expect(0, "not checked unless a flag names them: t");
    project.run("check m.qnt --temporal x==0").expect(0, "only about the initial state");
    project.run("check m.qnt --temporal t").expect(1, "assume `weakFair(step, (x))`");
    Project::with("fixtures/wirespec/link.wspec").run("check . --const RETRIES=9").expect(2, "no spec takes");
}

#[test]
fn liveness_of_an_infinite_model_is_given_up_without_a_time_budget() {
    let model = "module m { var x: int var y: int action init = all { x' = 0, y' = 0 }
        action step = { nondet d = 1.to(3).oneOf() all { x' = x + d, y' = (y + d) % 7 } } }";
    let project = Project::new(&[("m.qnt", model)]);
    project
        .run("check m.qnt --temporal weakFair(step,x).implies(eventually(x<0))")
        .expect(3, "liveness needs a finite model");
}

#[test]
fn a_report_of_version_1_opens() {
    let text = std::fs::read_to_string(root("fixtures/stored/report-1.json")).unwrap();
    let report: specodelic::Report = serde_json::from_str(&text).unwrap();
    assert_eq!((report.violated_invariant_id.as_deref(), report.to_json()), (Some("covered"), text));
}
