//! The behaviours that the format's contract lists, each under its own name and on every engine.

use serde_json::{Value, json};

use crate::support::{ENGINES, Output, Project, spec};

const HOLDS: (&str, &str) = ("sane", r#"**rust:** state != "lost""#);
const FAILS: (&str, &str) = ("no_jam", r#"**rust:** state != "jammed""#);
const PROSE: (&str, &str) = ("quiet", "the door is quiet");
const ARROWS: &str = "shut>ajar ajar>open open>jammed ajar>shut";

struct Door {
    project: Project,
    engine: &'static str,
}

impl Door {
    fn check(&self, more: &str) -> Output {
        self.project.run(&format!("check specs --engine {} {more}", self.engine))
    }

    fn checked(&self, status: i32, outcome: &str) -> Value {
        self.check("").expect(status, outcome);
        assert_eq!(self.project.report("door")["outcome"], outcome);
        self.project.report("door")
    }

    fn gate(&self) -> Output {
        self.project.run("gate specs")
    }
}

fn doors_with(invariants: &[(&str, &str)], arrows: &str) -> [Door; 3] {
    ENGINES.map(|engine| Door {
        project: Project::new(&[("specs/door.md", &spec("door", invariants, arrows))]),
        engine: engine.name(),
    })
}

fn doors(invariants: &[(&str, &str)]) -> [Door; 3] {
    doors_with(invariants, ARROWS)
}

#[test]
fn stale_claim_rejected() {
    for door in doors(&[HOLDS]) {
        door.gate().expect(1, "missing_model_run");
        assert!(!door.project.path("specodelic").exists());
    }
}

#[test]
fn bound_must_be_stated() {
    for door in doors(&[HOLDS]) {
        let mut report = door.checked(0, "no_counterexample");
        assert_eq!(report["bound"].take(), json!({"max_depth": 100}));
        door.project.write("specodelic/door.check.json", report.to_string());
        door.gate().expect(1, "missing_model_run");
    }
}

#[test]
fn shortest_counterexample_reported() {
    for door in doors_with(&[FAILS], "shut>ajar ajar>open open>jammed shut>stiff stiff>jammed") {
        assert_eq!(door.checked(1, "counterexample_found")["trace"], json!(["shut", "stiff", "jammed"]));
    }
}

#[test]
fn violated_invariant_named() {
    for door in doors(&[HOLDS, FAILS]) {
        assert_eq!(door.checked(1, "counterexample_found")["violated_invariant_id"], "no_jam");
    }
}

#[test]
fn backend_named_in_report() {
    for door in doors(&[HOLDS]) {
        let backend = &door.checked(0, "no_counterexample")["backend"];
        let version = backend["version"].as_str().unwrap();
        let package = if door.engine == "stateright" { "stateright" } else { "specodelic-check" };
        assert_eq!(backend["engine"], door.engine);
        assert!(include_str!("../../Cargo.lock").contains(&format!("name = \"{package}\"\nversion = \"{version}\"")));
    }
}

#[test]
fn clean_run_satisfies_verify_gate() {
    for door in doors(&[HOLDS, PROSE]) {
        door.checked(0, "no_counterexample");
        door.gate().expect(0, "current and clean");
    }
}

#[test]
fn stale_result_invalidated_by_edit() {
    let edits =
        [("- `shut`\n- `ajar`", "- `ajar`\n- `shut`"), ("| ajar | shut |", "| ajar | open |"), ("lost", "gone")];
    for door in doors(&[HOLDS]) {
        for (old, new) in edits {
            door.checked(0, "no_counterexample");
            door.project.edit("specs/door.md", old, new);
            door.gate().expect(1, "stale_model_run");
        }
    }
}

#[test]
fn clean_model_passes() {
    for door in doors(&[FAILS]) {
        door.check("--max-steps 2").expect(0, "no_counterexample");
        assert_eq!(door.project.report("door")["guarantee"], "bounded");
    }
}

#[test]
fn exploration_run_is_not_a_clean_verdict() {
    for door in doors(&[PROSE]) {
        assert_eq!(door.checked(3, "exploration_only")["states_explored"], 4);
        door.gate().expect(1, "model_not_clean");
    }
}

#[test]
fn fragment_invariants_checked() {
    for door in doors(&[HOLDS, PROSE]) {
        assert_eq!(door.checked(0, "no_counterexample")["invariants_checked"], json!(["sane"]));
    }
}

#[test]
fn fragment_clean_run_is_no_counterexample() {
    for door in doors(&[HOLDS]) {
        assert_eq!(door.checked(0, "no_counterexample")["guarantee"], "exhaustive");
    }
}

#[test]
fn panicking_fragment_violates() {
    for door in doors(&[("short", "**rust:** state.as_bytes()[4 - state.len()] > 0")]) {
        let report = door.checked(1, "counterexample_found");
        assert_eq!(report["violated_invariant_id"], "short");
        assert_eq!(report["claims"][0]["reason"], "panics in \"jammed\" after 3 steps");
    }
}

#[test]
fn fragment_violation_traces() {
    for door in doors(&[FAILS]) {
        assert_eq!(door.checked(1, "counterexample_found")["trace"], json!(["shut", "ajar", "open", "jammed"]));
    }
}

#[test]
fn false_claim_is_counterexample_found() {
    for door in doors(&[HOLDS, ("forks", "**kernel:** unique(from)")]) {
        let report = door.checked(1, "counterexample_found");
        assert_eq!(
            (&report["violated_invariant_id"], &report["claims"][0]["status"]),
            (&json!("forks"), &json!("verified"))
        );
        let reason = report["claims"][1]["reason"].as_str().unwrap();
        assert!(reason.contains("door.ajar_open") && reason.contains("door.ajar_shut"), "{reason}");
    }
}

#[test]
fn unknown_or_missing_claim_blocks_clean() {
    for door in doors(&[HOLDS, ("cites", "[[nowhere.row]]")]) {
        let report = door.checked(3, "exploration_only");
        assert!(report["reason"].as_str().unwrap().contains("`cites`"));
        assert!(report["claims"][1]["reason"].as_str().unwrap().contains("nowhere.row"));
    }
}

#[test]
fn exhausted_bound_stays_timed_out() {
    for door in doors(&[("linked", "**kernel:** resolves(traces_to)")]) {
        for budget in ["--max-depth 2", "--max-states 3", "--timeout-secs 0"] {
            door.check(budget).expect(3, "timed_out");
            assert_eq!(door.project.report("door")["claims"][0]["status"], "verified");
        }
        door.check("--max-depth 3 --max-states 4 --timeout-secs 100").expect(0, "no_counterexample");
    }
}

#[test]
fn prose_only_is_unchecked_not_required() {
    for door in doors(&[PROSE]) {
        let report = door.checked(3, "exploration_only");
        assert_eq!((&report["unchecked_claim_ids"], &report["expected_claim_ids"]), (&json!(["quiet"]), &json!([])));
    }
}

#[test]
fn report_binds_claims_and_scope_digest() {
    for door in doors(&[HOLDS, PROSE]) {
        let report = door.checked(0, "no_counterexample");
        assert_eq!(report["claim_schema_version"], 1);
        assert_eq!(
            (&report["expected_claim_ids"], &report["unchecked_claim_ids"]),
            (&json!(["sane"]), &json!(["quiet"]))
        );
        assert_eq!(report["artifact_sha256"], specodelic::report::digest::of(door.project.read("specodelic/door.tla")));
        door.project.edit("specs/door.md", "is quiet", "is loud");
        assert_ne!(door.checked(0, "no_counterexample")["scope_sha256"], report["scope_sha256"]);
    }
}

#[test]
fn reordered_paths_and_prose_preserve_scope() {
    for door in doors(&[HOLDS]) {
        door.project.write("gate.md", spec("gate", &[HOLDS], ARROWS));
        door.check("gate.md").expect(0, "2 specs");
        let before = door.project.report("door")["scope_sha256"].clone();
        door.project.edit("specs/door.md", "Some prose.", "Other words.");
        door.project.edit("specs/door.md", "- `open`", "- `open` as wide as it goes");
        door.project.run(&format!("check gate.md specs --engine {}", door.engine)).expect(0, "2 specs");
        assert_eq!(
            [&door.project.report("door")["scope_sha256"], &door.project.report("gate")["scope_sha256"]],
            [&before; 2]
        );
    }
}

#[test]
fn swapped_reports_rejected_unrewritten() {
    for (good, bad) in
        doors(&[("same", "**kernel:** 1 == 1")]).into_iter().zip(doors(&[("same", "**kernel:** 1 == 2")]))
    {
        let reports = [good.checked(0, "no_counterexample"), bad.checked(1, "counterexample_found")];
        assert_ne!(reports[0]["scope_sha256"], reports[1]["scope_sha256"]);
        for (door, other) in [(good, &reports[1]), (bad, &reports[0])] {
            door.project.write("specodelic/door.check.json", other.to_string());
            door.gate().expect(1, "stale_model_run");
            assert_eq!(door.project.read("specodelic/door.check.json"), other.to_string());
        }
    }
}

#[test]
fn combined_same_identity_scope_refused() {
    for door in doors(&[HOLDS]) {
        door.check("specs/door.md").expect(2, "duplicate_corpus_identity");
        door.project.write("specs/other/spec.md", spec("door", &[("broken", "**rust:** not rust")], ARROWS));
        door.check("").expect(2, "duplicate_corpus_identity");
        assert!(!door.project.path("specodelic").exists());
    }
}

#[test]
fn distinct_ids_compose_and_lint_together() {
    for door in doors(&[HOLDS]) {
        let requirements = "\n## Requirements\n\n### Requirement: Entry\nThe porch SHALL admit.\n\n#### Scenario: a visit\n- **WHEN** rung\n";
        door.project
            .write("specs/porch/spec.md", spec("house.porch", &[("sane", "[[door.sane]]")], ARROWS) + requirements);
        door.check("").expect(0, "2 no_counterexample");
        assert_eq!(door.project.report("house-porch")["claims"][0]["status"], "verified");
    }
}
