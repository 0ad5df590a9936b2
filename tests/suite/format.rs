//! The cases in `fixtures/format`, and the kernel's two evaluators held to each other.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use specodelic::Engine;
use specodelic::report::digest;

use crate::support::{ENGINES, Project, has_solver, options, root, spec};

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

fn formula(rng: &mut fastrand::Rng, bound: &mut Vec<&'static str>, depth: usize) -> String {
    let sorts = [
        ("Transition", ["from", "to"]),
        ("Constraint", ["traces_to", "supersedes"]),
        ("State", ["emits"; 2]),
        ("Property", ["derives_from"; 2]),
    ];
    let value = |rng: &mut fastrand::Rng| match (rng.usize(..bound.len() * 3 + 2) / 3, rng.usize(..3)) {
        (var, column) if var < bound.len() => {
            let columns = sorts.iter().find(|sort| sort.0 == bound[var]).unwrap().1;
            format!("v{var}{}", columns.get(column).map(|column| format!(".{column}")).unwrap_or_default())
        }
        _ => rng.choice(["⊥", "m.a", "m.b", "m.k1", "m.nothing", "|State|", "3"]).unwrap().to_owned(),
    };
    match rng.usize(..if depth == 0 { 4 } else { 12 }) {
        0..=2 => format!("{} == {}", value(rng), value(rng)),
        3 => {
            let paths = format!("reachable(m.k{}, m.k{}, supersedes)", rng.u8(..5), rng.u8(..5));
            rng.choice(["unique(to)", "unique(supersedes)", "acyclic(supersedes)", "resolves(supersedes)", &paths])
                .unwrap()
                .to_owned()
        }
        4 | 5 => format!("¬({})", formula(rng, bound, depth - 1)),
        6 => format!("({}) ∧ ({})", formula(rng, bound, depth - 1), formula(rng, bound, depth - 1)),
        _ => {
            let (sort, name) = (rng.choice(sorts).unwrap().0, bound.len());
            bound.push(sort);
            let body = formula(rng, bound, depth - 1);
            bound.pop();
            format!("{} v{name} ∈ {sort}: {body}", rng.choice(["∀", "∃"]).unwrap())
        }
    }
}

#[test]
fn the_solver_agrees_with_direct_evaluation_on_random_kernel_claims() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..12 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut text = spec("m", &[], "a>b b>c c>a a>c") + "\n## Constraints\n| id | kind | expr | supersedes |\n";
        for row in 0..40 {
            let link =
                if row < 4 { format!("[[m.k{}]]", [0, 1, 2, 3, 4, 5, 99][rng.usize(..7)]) } else { String::new() };
            text += &format!("| k{row} | invariant | `**kernel:** {}` | {link} |\n", formula(rng, &mut Vec::new(), 3));
        }
        let project = Project::new(&[("m.md", &text)]);
        let statuses = |engine| crate::support::check(&project.path("m.md"), &options(engine, "")).invariant_statuses;
        assert_eq!(statuses(Engine::Smt), statuses(Engine::Bfs), "{text}");
        seen.extend(statuses(Engine::Bfs).into_iter().map(|record| record.status));
    }
    assert_eq!(seen.len(), 3);
}
