//! The TLA+ export and the engine `tlc`. The tests on a real TLC run if `TLA2TOOLS_JAR` is set.

use std::os::unix::fs::PermissionsExt;

use specodelic::engine::tlc::Tlc;
use specodelic::referee::hunt::hunt;
use specodelic::{Engine, Options};
use tla_checker::checker::{CheckResult, check as check_tla};

use crate::support::{Output, Project, check, left_out, options, root, steps};

fn real_tlc() -> Option<Tlc> {
    let jar = std::env::var_os("TLA2TOOLS_JAR");
    jar.map(|jar| Tlc::find(Some(jar.as_ref())).unwrap()).or_else(|| left_out("TLA2TOOLS_JAR"))
}

/// Runs `check` with a `java` that is this script.
fn scripted(file: &str, flags: &str, script: &str) -> Output {
    let project = Project::with(&format!("fixtures/{file}"));
    project.write("java", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(project.path("java"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.command(&format!("check . --engine tlc --tlc-jar java {flags}"));
    let output = Output::of(command.env("SPECODELIC_JAVA", project.path("java")).env("LOGS", root("fixtures/tlc")));
    assert_eq!(output.status == 2, !project.path("specodelic").exists(), "an error leaves no report");
    output
}

#[test]
fn recorded_runs_become_verdicts() {
    let replay = |file, flags, log| scripted(file, flags, &format!("cat \"$LOGS/{log}.log\""));
    replay("data/wallet.md", "", "invariant").expect(1, "false in \"pending\" after 3 steps");
    replay("data/retry.md", "--json", "clean").expect(0, "\"engine\": \"tlc\"").expect(0, "\"version\": \"20");
    replay("data/retry.md", "--max-depth 1", "clean").expect(3, "the depth budget of 1 steps ran out");
    replay("data/share.md", "", "error").expect(1, "division by zero");
    replay("quint/operators.qnt", "--invariant true --deadlock", "deadlock").expect(1, "no step is possible after 3");
    replay("quint/operators.qnt", "--step risky --invariant n==-7", "broken_off")
        .expect(1, "a step fails at the start");
    replay("data/doubler.md", "", "overflow").expect(3, "TLC stopped: Overflow");
}

#[test]
fn recorded_lassos_close_where_tlc_means() {
    let replay = |log, flags| scripted("quint/crossing.qnt", flags, &format!("cat \"$LOGS/{log}.log\""));
    replay("lasso", "--temporal patient").expect(1, "a run that repeats");
    replay("stuttering", "--temporal eventually(up)").expect(1, "a run that stays as it is");
    let finite = "sed '/STARTMSG 2218/,/ENDMSG 2218/d' \"$LOGS/stuttering.log\"";
    scripted("quint/crossing.qnt", "--temporal eventually(up)", finite).expect(1, "a run that stays as it is");
    // The same loop as TLC sometimes prints it: with its first state again, and "Stuttering" under an earlier number.
    let state =
        |n, up| format!("@!@!@STARTMSG 2217:4 @!@!@\n{n}: <>\n/\\ up = {up}\n/\\ car = 0\n@!@!@ENDMSG 2217 @!@!@");
    let script = format!(
        "sed '/STARTMSG 2217/,$d' \"$LOGS/stuttering.log\"\ncat <<'END'\n{}\n{}\n{}\nEND\nsed -n '/STARTMSG 2218/,$p' \"$LOGS/stuttering.log\"",
        state(1, "FALSE"),
        state(2, "TRUE"),
        state(3, "FALSE")
    );
    scripted("quint/crossing.qnt", "--temporal eventually(always(not(up)))", &script).expect(1, "repeats 2 steps");
}

#[test]
fn anything_else_is_an_error() {
    let run = |script| scripted("data/retry.md", "", script);
    run("echo hello").expect(2, "tlc_error");
    run("head -n -8 \"$LOGS/clean.log\"").expect(2, "tlc_error");
    run("cat \"$LOGS/clean.log\"; exit 1").expect(2, "tlc_error");
    run("cat \"$LOGS/invariant.log\"").expect(2, "tlc_error");
    run("echo Error: Could not find or load main class tlc2.TLC").expect(2, "missing_checker");
    scripted("data/retry.md", "--timeout-secs 1", "sleep 60").expect(3, "timed_out");
    scripted("data/retry.md", "--max-states 5", "").expect(2, "unsupported_bound");
    let project = Project::with("fixtures/data/retry.md");
    project.run("check . --engine tlc --tlc-jar nowhere.jar").expect(2, "missing_checker");
    Output::of(project.command("check . --engine tlc --tlc-jar retry.md").env("PATH", "")).expect(2, "missing_checker");
}

#[test]
fn tlc_gives_operators_their_meaning() {
    let (path, tlc) = (root("fixtures/quint/operators.qnt"), real_tlc());
    for engine in [Engine::Bfs].into_iter().chain(tlc.as_ref().map(|_| Engine::Tlc)) {
        let run = |invariant, max_steps| {
            let mut options = Options { tlc: tlc.clone(), ..options(engine, invariant) };
            options.limits.max_steps = max_steps;
            check(&path, &options)
        };
        let clean = run("", None);
        assert_eq!((clean.outcome, clean.states_explored), (specodelic::Outcome::NoCounterexample, 4), "{clean:?}");
        for invariant in ["early", "hiddenByExists", "hiddenByCall", "hiddenByMap"] {
            assert_eq!(steps(&run(invariant, Some(2))), Some(2), "{invariant} on {engine:?}");
        }
        assert_eq!(run("early", Some(1)).guarantee, Some(specodelic::Guarantee::Bounded));
    }
}

#[test]
fn tlc_agrees_on_generated_specs() {
    let Some(tlc) = real_tlc() else { return };
    let hunt = hunt(0..12, false, &[], &Options { tlc: Some(tlc), ..Options::default() }).unwrap();
    assert!(hunt.catches.is_empty() && hunt.totals.agreeing == 12, "{}", serde_json::to_string(&hunt).unwrap());
}

#[test]
fn another_checker_of_tla_agrees_on_the_exports() {
    let data =
        ["account", "cloakroom", "hold", "jugs", "retry", "vault", "wallet"].map(|name| format!("data/{name}.md"));
    let rust = ["03_rust_comparison_holds", "04_rust_comparison_violated"].map(|name| format!("format/{name}"));
    for file in data.into_iter().chain(rust) {
        let project = Project::new(&[]);
        let run = specodelic::check(&[root(&format!("fixtures/{file}"))], &options(Engine::Bfs, "")).unwrap();
        run.write(&project.path("")).unwrap();
        let (report, module) = (&run.checked[0].report, project.path(&format!("{}.tla", run.checked[0].spec.stem)));
        let loaded = tla_checker::load::prepare_from_path(&module, None, &[]).unwrap();
        match check_tla(&loaded.spec, &loaded.domains, &loaded.checker_config) {
            CheckResult::Ok(stats) => {
                assert_eq!((None, stats.states_explored as u64), (steps(report), report.states_explored), "{file}")
            }
            CheckResult::InvariantViolation(found, _) => {
                assert_eq!(Some(found.trace.len() - 1), steps(report), "{file}")
            }
            other => panic!("{file}: {other:?}"),
        }
    }
}

#[test]
fn the_tables_of_rust_fragments_are_exported_and_gated() {
    let text = crate::support::spec("door", &[("shut", "**rust:** state.len() == 4")], "shut>open");
    let project = Project::new(&[("specs/door.md", &text)]);
    project.run("check").expect(0, "");
    project.run("export --format tla").expect(0, "shut == ~(state \\in {})");
    assert_eq!(project.read("specodelic/door.cfg"), "SPECIFICATION Spec\nINVARIANT shut\nCHECK_DEADLOCK FALSE\n");
    project.run("gate").expect(0, "current and clean");
    project.edit("specodelic/door.tla", "\\in {}", "\\in {\"open\"}");
    project.run("gate").expect(1, "stale_model_run");
}

#[test]
fn a_model_without_variables_has_one_state_in_tlc_too() {
    let project = Project::new(&[("m.qnt", "module m { action init = true action step = 1 > 2 }")]);
    project.run("export m.qnt --format tla").expect(0, "VARIABLES QuintIdle");
    let Some(tlc) = real_tlc() else { return };
    let run = |invariant, deadlock| {
        let mut options = Options { tlc: Some(tlc.clone()), ..options(Engine::Tlc, invariant) };
        options.selection.deadlock = deadlock;
        check(&project.path("m.qnt"), &options)
    };
    let clean = run("1 < 2", false);
    assert_eq!((clean.outcome, clean.states_explored), (specodelic::Outcome::NoCounterexample, 1), "{clean:?}");
    assert_eq!([run("1 > 2", false), run("1 < 2", true)].map(|report| steps(&report)), [Some(0); 2]);
}
