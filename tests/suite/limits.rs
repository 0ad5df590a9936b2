//! Input that is too large, and runs that cannot finish or write. Time limits here only turn a hang into a failure.

use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::support::{Output, Project, has_solver, root, spec};

fn model(definitions: &str, invariant: &str) -> String {
    format!(
        "module m {{ {definitions}\nvar x: int action init = x' = 0 action step = x' = (x + 1) % 3 invariant i = {invariant} }}"
    )
}

/// Runs the binary after some `ulimit` commands.
fn limited(project: &Project, limits: &str, line: &str) -> Output {
    let script = format!("{limits}; exec \"$0\" {line}");
    Output::of(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_specodelic")]).current_dir(project.path("")))
}

#[test]
fn vast_values_are_undecided_within_2_gb() {
    for (invariant, reason) in [
        ("2^(2^40) > x", "more than 1048576 bits"),
        ("1.to(10^12).map(n => n + x).size() > 0", "more than 4194304 elements"),
        ("1.to(100).powerset().forall(s => s.size() >= x - 5)", "more than 4194304 elements"),
        ("1.to(9999).mapBy(n => range(0, 4000000 - x)).keys().size() > 0", "the memory budget ran out"),
    ] {
        let project = Project::new(&[("m.qnt", &model("", invariant))]);
        limited(&project, "ulimit -v 2097152", "check m.qnt --engine bfs --threads 2").expect(3, reason);
    }
    let doubling =
        "module m { var x: List[int] action init = x' = [1] action step = x' = x.concat(x) invariant i = x != [] }";
    limited(
        &Project::new(&[("m.qnt", doubling)]),
        "ulimit -v 2097152",
        "check m.qnt --engine smt --threads 2 --max-steps 30",
    )
    .expect(3, "why: ");
}

#[test]
fn a_number_that_is_squared_at_each_step_is_undecided() {
    let squares = "module m { var x: int var n: int action init = all { x' = 2, n' = 0 }
        action step = all { x' = x * x, n' = n + 1 } invariant i = n != 1000000 or x == 0 }";
    let project = Project::new(&[("m.qnt", squares)]);
    // IC3 would test a million digits one by one, and induction would work out the 34th square.
    for solver in ["cadical", "z3"].into_iter().filter(|solver| has_solver(solver)) {
        let line = format!("check m.qnt --engine smt --solver {solver} --threads 2 --timeout-secs 100");
        limited(&project, "ulimit -v 2097152", &line)
            .expect(3, "why: a solver takes no integer of more than 65536 bits");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let calls = (0..6000).map(|n| format!("pure def f{}(a: int): int = f{n}(a)", n + 1)).join("\n");
    let imports = (0..300).map(|n| format!("module m{n} {{ import m{}.* }}", n + 1)).join("\n");
    let frontmatter = spec("m", &[], "a>b").replace("kind:", &format!("deep: {}\nkind:", "[".repeat(200_000)));
    for (name, text, message) in [
        ("m.qnt", model("", &"(".repeat(100_000)), "nested more than 2000 deep"),
        ("m.qnt", model(&format!("pure def f0(a: int): int = a {calls}"), "f6000(x) < 3"), "more than 5000 calls deep"),
        ("m.qnt", imports + " module m300 { }", "imports nest more than 200 deep"),
        ("m.qnt", " ".repeat(17 << 20), "larger than the limit of 16 MiB"),
        ("m.md", frontmatter, "the frontmatter has more than 32768 bytes"),
        ("m.wspec", "state machine M ".to_owned() + &"{".repeat(100_000), "100 nested braces"),
    ] {
        Project::new(&[(name, &text)]).run(&format!("check {name}")).expect(2, message);
    }
}

#[test]
fn a_step_that_polls_no_budget_is_ended_too() {
    let doubled = |name| (0..50).map(|n| format!("pure val {name}{} = [{name}{n}, {name}{n}]", n + 1)).join("\n");
    let definitions = format!("pure val a0 = 1 pure val b0 = 1 {} {}", doubled("a"), doubled("b"));
    let project = Project::new(&[("m.qnt", &model(&definitions, "a50 == b50"))]);
    project.run("check m.qnt --engine bfs --timeout-secs 1 --json").expect(3, "\"outcome\": \"timed_out\"");
}

#[test]
fn a_full_disk_leaves_no_earlier_clean_report() {
    let project = Project::with("fixtures/data/wallet.md");
    project.run("check wallet.md --max-steps 1").expect(0, "");
    project.run("gate wallet.md").expect(0, "within 1 step");
    limited(&project, "trap '' XFSZ; ulimit -f 1", "check wallet.md").expect(2, "write_report");
    project.run("gate wallet.md").expect(1, "missing_model_run");
    assert_eq!(std::fs::read_dir(project.path("specodelic")).unwrap().count(), 2);
}

#[test]
fn runs_into_one_folder_tear_no_file() {
    let wallet = std::fs::read_to_string(root("fixtures/data/wallet.md")).unwrap();
    let project =
        Project::new(&[("bad/w.md", &wallet), ("good/w.md", &wallet.replace("promised <= balance", "promised >= 0"))]);
    project.run("check good bad/w.md").expect(2, "duplicate_");
    project.run("check bad").expect(1, "");
    for round in 0..20 {
        let start =
            |folder| project.command(&format!("check {folder} --max-steps 4")).stdout(Stdio::null()).spawn().unwrap();
        let mut runs = ["good", "bad"].map(start);
        std::thread::sleep(std::time::Duration::from_millis(round));
        runs[round as usize % 2].kill().unwrap();
        runs.iter_mut().for_each(|run| drop(run.wait()));
        assert_eq!(project.report("w")["id"], "wallet");
        assert!(project.read("specodelic/w.tla").ends_with("====\n"));
        project.run("gate bad").expect(1, "wallet: ");
    }
}

#[test]
fn an_index_of_many_branches_hides_none() {
    let branch = |n| format!("all {{ x == {}, x' = {} }}", n % 20, n + 1);
    let step = format!("any {{ {}, all {{ x > 39, x' = 100 / (x - 40) }} }}", (0..40).map(branch).join(", "));
    let project = Project::new(&[("m.qnt", &model("", "true").replace("x' = (x + 1) % 3", &step))]);
    project.run("check m.qnt --engine stateright").expect(1, "a step fails after 20 steps: division by zero");
}

#[test]
fn no_output_of_an_earlier_run_passes_for_that_of_a_later_one() {
    let project = Project::new(&[("good.qnt", &model("", "x < 3")), ("bad.qnt", &model("", "x < 2"))]);
    let flags = "--certificate c.smt2 --out-itf t.json --junit j.xml";
    let written = || ["c.smt2", "t.json", "j.xml"].map(|name| project.path(name).exists());
    for (spec, status, expected) in [
        ("good.qnt", 0, [true, false, true]),
        ("bad.qnt", 1, [false, true, true]),
        ("good.qnt", 0, [true, false, true]),
        ("good.qnt --engine bfs", 2, [false; 3]),
    ] {
        project.run(&format!("check {spec} {flags}")).expect(status, "");
        assert_eq!(written(), expected, "{spec}");
    }
    project.run("check good.qnt --sarif o --junit ./o").expect(2, "two outputs would be written to");
}

#[test]
fn an_output_can_be_a_redirected_descriptor() {
    let project = Project::new(&[("m.qnt", &model("", "x < 3"))]);
    limited(&project, "exec 3> out.xml", "check m.qnt --junit /dev/fd/3").expect(0, "");
    assert!(project.read("out.xml").contains("<testsuites"));
}

#[test]
fn a_module_that_the_user_keeps_beside_a_spec_is_not_overwritten() {
    for name in ["m.tla", "m.cfg"] {
        let project = Project::new(&[("m.qnt", &model("", "x < 3")), (name, "by hand")]);
        project.run("check m.qnt --out-dir .").expect(2, &format!("{name} is not from an earlier check"));
        assert_eq!(project.read(name), "by hand");
        std::fs::remove_file(project.path(name)).unwrap();
        project.run("check m.qnt --out-dir .").expect(0, "");
        project.run("check m.qnt --out-dir . --invariant x<2").expect(1, "");
    }
}
