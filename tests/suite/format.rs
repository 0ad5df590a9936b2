//! The cases in `fixtures/format`.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use specodelic::report::digest;

use crate::support::{ENGINES, Project, has_solver, root};

fn cases() -> Vec<(std::path::PathBuf, Value)> {
    let folders = std::fs::read_dir(root("fixtures/format"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir());
    let cases: Vec<_> = folders
        .map(|path| {
            (path.clone(), serde_json::from_slice(&std::fs::read(path.join("expected.json")).unwrap()).unwrap())
        })
        .collect();
    assert_eq!(cases.len(), 40);
    cases
}

#[test]
fn every_case_on_every_engine_and_solver() {
    let solvers =
        ["z3", "libz3", "cvc5"].into_iter().filter(|name| has_solver(name)).map(|name| format!("smt --solver {name}"));
    let engines: Vec<_> = ENGINES.iter().map(|engine| engine.name().to_owned()).chain(solvers).collect();
    for ((folder, case), engine) in itertools::iproduct!(cases(), engines) {
        let project = Project::new(&[]);
        let mut command = project.command(&format!("check --json --engine {engine}"));
        let output = crate::support::Output::of(
            command.arg(&folder).args(case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap())),
        );
        if let Some(label) = case["error"].as_str() {
            output.expect(2, label);
            assert!(!project.path("specodelic").exists());
            continue;
        }
        let printed: Value = serde_json::from_str(&output.stdout).unwrap();
        let summary = |report: &Value| {
            let claims: BTreeMap<_, _> = report["claims"]
                .as_array()
                .unwrap()
                .iter()
                .map(|c| (c["id"].as_str().unwrap(), &c["status"]))
                .collect();
            assert!(
                report["claims"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|claim| claim["status"] == "verified" || claim["reason"].is_string())
            );
            let id = report["id"].as_str().unwrap();
            // After a violation, only a breadth-first search has the format's count.
            let counted =
                if report["trace"].is_array() && engine.starts_with("smt") { &case["intents"][id] } else { report };
            let summary = json!({
                "outcome": report["outcome"], "violated_invariant_id": report["violated_invariant_id"], "trace": report["trace"],
                "claims": claims, "unchecked_claim_ids": report["unchecked_claim_ids"], "states_explored": counted["states_explored"],
            });
            (id.to_owned(), summary)
        };
        let got: Value = printed["reports"].as_array().unwrap().iter().map(summary).collect();
        assert_eq!(got, case["intents"], "{} on {engine}", folder.display());
    }
}

#[test]
fn scope_digests_match_the_test_vectors() {
    for (folder, case) in cases().into_iter().filter(|case| case.1["digest"].is_object()) {
        let set =
            specodelic::lang::load(std::slice::from_ref(&folder), &Default::default(), &Default::default()).unwrap();
        let artifact = |id: &str| case["digest"]["artifact_sha256"][id].as_str().map(str::to_owned);
        let scope = digest::scope(set.specs.iter().map(|spec| (spec.scope.as_ref().unwrap(), artifact(&spec.id))));
        assert_eq!(scope, case["digest"]["scope_sha256"], "{}", folder.display());
    }
}
