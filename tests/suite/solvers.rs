//! Solvers that misbehave, and what becomes of their processes.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use crate::support::{Project, has_solver, spec};

/// A project with a true claim, a false one and a solver that runs `answer` for each query after the first.
fn scripted(answer: &str) -> Project {
    let project = Project::with("fixtures/data/jugs.md");
    project.write("door.md", spec("door", &[("some", "**kernel:** ∃ t ∈ Transition: t.to == door.c")], "a>b b>c"));
    let script = format!(
        "#!/bin/sh\nwhile read -r line; do case $line in *check-sat*) if [ -z \"$asked\" ]; then echo sat; asked=1; else {answer}; fi;; *get-value*) echo '()';; esac; done\n"
    );
    project.write("solver", script);
    std::fs::set_permissions(project.path("solver"), PermissionsExt::from_mode(0o755)).unwrap();
    project
}

#[test]
fn a_misbehaving_solver_never_gives_a_verdict() {
    for (answer, outcome) in [
        ("echo unknown", "exploration_only"),
        ("echo banana", "exploration_only"),
        ("echo unsatisfied banana", "exploration_only"),
        ("echo sat", "exploration_only"),
        ("exit 7", "exploration_only"),
        ("sleep 600", "timed_out"),
    ] {
        let project = scripted(answer);
        project.run("check jugs.md door.md --engine smt --solver ./solver --timeout-secs 2").expect(3, outcome);
        for report in ["jugs", "door"].map(|stem| project.report(stem)) {
            assert_eq!(
                (report["outcome"].as_str(), report["claims"][0]["status"].as_str()),
                (Some(outcome), Some("unknown")),
                "{answer}"
            );
        }
    }
}

#[test]
fn a_missing_solver_is_undecided() {
    Project::with("fixtures/data/jugs.md")
        .run("check jugs.md --engine smt --solver ./nothing")
        .expect(3, "was not found");
}

#[test]
fn each_solver_gives_back_integers_on_both_sides_of_64_bits() {
    let model = "module m { var x: int action init = x' = 0 action step = nondet n = Int.oneOf() x' = n }";
    let project = Project::new(&[("m.qnt", model)]);
    for solver in ["libz3", "z3", "cvc5"].into_iter().filter(|solver| has_solver(solver)) {
        for value in [1 << 63, (1 << 63) - 1, -(1 << 63), -(1i128 << 70)] {
            let line = format!("check m.qnt --engine smt --solver {solver} --invariant x!={value}");
            project.run(&line).expect(1, &format!("x: 0 → {value}\n"));
        }
    }
}

fn eventually(condition: impl Fn() -> bool) {
    assert!((0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10))).any(|_| condition()));
}

#[test]
fn no_child_outlives_a_run_that_times_out_is_interrupted_or_is_killed() {
    use rustix::process::{Pid, Signal, kill_process};
    for signal in [None, Some(Signal::INT), Some(Signal::KILL)] {
        let project = scripted("echo $$ > next; mv next pid; exec sleep 600");
        let line = format!(
            "check door.md --engine smt --solver ./solver --timeout-secs {}",
            if signal.is_some() { 600 } else { 1 }
        );
        let mut child = project.command(&line).stdout(std::process::Stdio::null()).spawn().unwrap();
        eventually(|| project.path("pid").exists());
        signal.into_iter().for_each(|signal| kill_process(Pid::from_child(&child), signal).unwrap());
        let status = child.wait().unwrap().code();
        let state = || {
            std::process::Command::new("ps")
                .args(["-o", "stat=", "-p", project.read("pid").trim()])
                .output()
                .unwrap()
                .stdout
        };
        eventually(|| matches!(state().trim_ascii().first(), None | Some(b'Z')));
        if signal != Some(Signal::KILL) {
            assert_eq!((status, project.report("door")["outcome"].as_str()), (Some(3), Some("timed_out")));
        }
    }
}

#[test]
fn encoding_a_large_circuit_ends_with_its_budget() {
    use specodelic::budget::{Budget, Stop};
    use specodelic::circuit::graph::{Bit, Graph};
    use specodelic::solver::sat::Sat;

    let (mut graph, budget) = (Graph::default(), Budget::default());
    let inputs: Vec<_> = (0..5000).map(|_| graph.input()).collect();
    let parity = inputs.into_iter().fold(Bit::FALSE, |parity, input| graph.xor(parity, input));
    assert_eq!(Sat::new(&budget).encode(&graph, &[parity]).unwrap().len(), 1);
    budget.cancel();
    assert_eq!(Sat::new(&budget).encode(&graph, &[parity]), Err(Stop::Interrupted.into()));
}
