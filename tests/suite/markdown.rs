//! Markdown as people write and save it.

use crate::support::{Project, root, spec};

fn wallet() -> String {
    std::fs::read_to_string(root("fixtures/data/wallet.md")).unwrap()
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let project = Project::new(&[("specs/wallet.md", &wallet())]);
    project.run("check").expect(1, "after 3 steps");
    let clean = project.report("wallet");
    let utf16: Vec<u8> = format!("\u{feff}{}", wallet()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", wallet()),
        wallet().replace('\n', "\r\n"),
        wallet().replace('\n', "\r"),
        wallet().replace('\n', "  \n"),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        project.write("specs/wallet.md", bytes);
        project.run("check").expect(1, "after 3 steps");
        assert_eq!(project.report("wallet"), clean);
    }
}

#[test]
fn what_would_be_dropped_or_misread_is_refused() {
    let slips = [
        ("## Constraints", "## constraints", "write exactly `## Constraints`"),
        ("## Constraints", "## Safety", "this table would be ignored"),
        ("### Transitions", "### State changes", "this table would be ignored"),
        ("### Transitions", "### Notes\n### Transitions", "no other heading in between"),
        ("## Variables", "### Variables", "write exactly `## Variables`"),
        ("| expr |", "| Expr |", "write exactly `expr`"),
        ("| effect |", "| Effects |", "write exactly `effect`"),
        ("| effect |", "| update |", "this assignment would be ignored"),
        ("| invariant |", "| Invariant |", "write exactly `invariant`"),
        ("| invariant |", "| advisory |", "only an invariant can hold"),
        ("| pay_fee |", "pay_fee |", "start every row"),
        ("- `idle`", "* idle", "this state would be ignored"),
        ("`quint: promised", "`**quint:** promised", "without the stars"),
        ("`quint: promised <= balance`", "¬`quint: promised <= balance`", "cannot stand under"),
        ("∧ `quint: balance < 20`", "∨ `quint: balance < 20`", "cannot stand under"),
        ("∧ `quint: balance < 20`", "∧ ¬(open ∧ `quint: balance < 20`)", "cannot stand under"),
        ("`quint: amount <= balance`", "not `quint: amount <= balance`", "cannot stand under"),
        ("`quint: amount <= balance`", "`quint: amount <= balance` ∧ `quint: true`", "only one `quint:` span"),
        ("promised' = amount", "promised == amount", "assigns nothing"),
        ("promised' = amount", "state' = \"idle\"", "assigned twice"),
        ("promised <= balance", "state != \"pendng\"", "did you mean `pending`?"),
        ("promised <= balance", "promised <= balanse", "did you mean `balance`?"),
        ("promised <= balance", "promised", "expected `bool`, found `int`"),
        ("`quint: promised <= balance`", "`**kernel:** 1 == 1` `**kernel:** 1 == 2`", "kernel_grammar"),
        ("| pending | idle |", "| pending | gone |", "invalid_model"),
        ("kind: intent\n", "", "needs `kind`"),
    ];
    for (old, new, message) in slips {
        let project = Project::new(&[("specs/wallet.md", &wallet())]);
        project.edit("specs/wallet.md", old, new);
        let output = project.run("check").expect(2, message);
        assert!(output.stderr.contains("specs/wallet.md:"), "{}", output.stderr);
    }
}

#[test]
fn an_alternative_beside_the_span_is_allowed() {
    let text = wallet().replace("∧ `quint: balance < 20`", "∧ (cash ∨ ¬card) ∧ `quint: balance < 20`");
    Project::new(&[("specs/wallet.md", &text)]).run("check").expect(1, "after 3 steps");
}

#[test]
fn a_broken_file_leaves_corpus_wide_claims_unknown() {
    let door = spec("door", &[("linked", "**kernel:** resolves(traces_to)")], "a>b");
    let project = Project::new(&[
        ("specs/door.md", &door),
        ("specs/notes.md", "# Notes"),
        ("specs/post.md", "---\ntitle: News\n---\n"),
    ]);
    project.run("check").expect(0, "it is not a spec");
    project.write("specs/gate.md", "---\nid: gate\nkind: [intent\n---\n");
    project.run("check").expect(2, "specs/gate.md");
    assert_eq!(project.report("door")["claims"][0]["status"], "unknown");
    project.run("gate").expect(2, "model_not_clean");
}

#[test]
fn unusual_plain_specs_are_checked() {
    let text = spec("door", &[("sane", "**kernel:** resolves(guard)"), ("loud", "**Rust:** false")], "a>b");
    let text = text
        .replace("| guard |", "| guard | effect |")
        .replace("| ready |", "| [[model.state]] | sends \"mail\" @@ once | twice | thrice | never |\n`mail` is slow.");
    Project::new(&[("specs/door.md", &text)]).run("check").expect(0, "`loud` is read as prose");
}

#[test]
fn an_id_cannot_steer_an_output_path() {
    let project = Project::new(&[("specs/spec.md", &spec("../../up", &[("k", "**kernel:** 1 == 1")], "a>b"))]);
    project.run("check").expect(0, "no_counterexample");
    assert_eq!(project.report("------up")["id"], "../../up");
}

#[test]
fn two_inputs_with_one_stem_are_refused() {
    let project = Project::new(&[
        ("specs/a/door.md", &spec("front", &[], "a>b")),
        ("specs/b/door.md", &spec("back", &[], "a>b")),
    ]);
    project.run("check").expect(2, "duplicate_stem");
}

#[test]
fn plain_specs_get_one_exact_trace_from_every_engine() {
    for seed in 0..40 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let arrows = itertools::Itertools::unique((0..16).map(|_| format!("s{}>s{}", rng.u8(..9), rng.u8(..9))));
        let arrows = format!("s0>s0 s7>s7 s8>s8 {}", itertools::join(arrows, " "));
        let text = spec("m", &[("seven", r#"quint: state != "s7""#), ("eight", r#"quint: state != "s8""#)], &arrows);
        let (project, max_depth) = (Project::new(&[("m.md", &text)]), rng.usize(..5));
        let results = crate::support::ENGINES.map(|engine| {
            let mut options = crate::support::options(engine, "");
            options.limits.max_depth = max_depth;
            let report = crate::support::check(&project.path("m.md"), &options);
            (report.outcome, report.violated_invariant_id, report.witness)
        });
        assert!(results.iter().all(|result| *result == results[0]), "{arrows}: {results:?}");
    }
}

#[test]
fn a_plain_spec_may_have_a_claim_named_like_the_built_in_one() {
    let project =
        Project::new(&[("specs/door.md", &spec("door", &[("well_defined", r#"**rust:** state != "c""#)], "a>b"))]);
    project.run("check").expect(0, "no_counterexample");
    project.run("gate").expect(0, "current and clean");
    project.edit("specs/door.md", "\"c\"", "\"b\"");
    project.run("check --all-claims").expect(1, "after 1 step");
    assert_eq!(project.report("door")["claims"].as_array().unwrap().len(), 1);
}

/// A counter that goes 0, 1, 2, 0, with one claim and a fence.
fn counter(claim: &str, fence: &str) -> Project {
    let text = spec("m", &[("p", claim)], "a>a").replace("guard |\n|---|", "guard | effect |\n|---|---|");
    let text = text.replace("ready |", "| `x' = (x + 1) % 3` |");
    let data = "\n## Variables\n\n| id | type | initial |\n|-|-|-|\n| x | `int` | `0` |\n\n```quint\n";
    Project::new(&[("m.md", &format!("{text}{data}{fence}\n```\n"))])
}

#[test]
fn claims_in_a_fence_are_not_passed_over() {
    counter("quint: x >= 0", "invariant small = x < 2").run("check m.md").expect(1, "small  false in \"a\" after 2");
    counter("quint: x >= 0", "invariant p = x < 2").run("check m.md").expect(1, "invariant p  false");
    let project = counter("quint: small", "invariant small = x < 3\ntemporal ends = eventually(x == 5)");
    project.run("check m.md").expect(0, "not checked unless a flag names them: ends\n");
    assert_eq!(project.report("m")["expected_claim_ids"], serde_json::json!(["p"]));
}

#[test]
fn an_invariant_about_one_step_is_meant_of_each() {
    counter("quint: next(x) >= x", "").run("check m.md").expect(1, "after 3 steps");
    let project = counter("quint: x == 0 and always(x < 3)", "");
    let output = project.run("check m.md --temporal next(x)>=x").expect(0, "in part about the initial state alone");
    output.expect(0, "only about the initial state, for want of `always`: next(x)>=x");
}

#[test]
fn slips_in_a_claim_are_pointed_out() {
    counter("quint: at(\"b\") implies x < 2", "def at(s) = state == s").run("check m.md").expect(2, "no state `b`");
    counter("quint: at(\"any\")", "def at(s) = s == \"any\" or state == s").run("check m.md").expect(0, "");
    counter("quint x < 2", "").run("check m.md").expect(3, "is read as prose");
}

#[test]
fn what_cites_a_bounded_claim_is_bounded() {
    let project = counter("quint: x < 2", "");
    project.write("q.md", spec("q", &[("c", "[[m.p]]")], "a>a"));
    project.write("r.md", spec("r", &[("c", "[[q.c]]")], "a>a"));
    project.write("s.md", spec("s", &[("own", "quint: true"), ("c", "[[own]]")], "a>a"));
    project.run("check . --max-steps 1").expect(0, "");
    let guarantees = ["q", "r", "s"].map(|stem| project.report(stem)["guarantee"].clone());
    assert_eq!(guarantees, ["bounded", "bounded", "exhaustive"]);
    project.write("n.md", spec("n", &[("c", "¬[[m.p]]")], "a>a"));
    project.run("check m.md n.md --max-steps 1").expect(3, "known to hold only within `--max-steps`");
    project.run("check m.md n.md").expect(1, "");
    assert_eq!(project.report("n")["claims"][0]["status"], "verified");
}

#[test]
fn what_would_be_misread_is_refused() {
    for (old, new, message) in [
        ("`quint: x >= 0`", "¬`**rust:** true`", "cannot stand under `¬`"),
        ("`quint: x >= 0`", "not (`**kernel:** 1 == 1`)", "cannot stand under `not`"),
        ("- `a`", "<!--\n- `b`\n-->\n- `a`", "stands in a comment"),
        ("| [[m]] |", "| `quint: x < 2` |", "a column named `expr`"),
        ("% 3` |", "% 3` | `quint: x < 2` |", "a column named `guard`"),
        ("% 3` |", "% 3` | ` Quint : x < 2` |", "a column named `guard`"),
        ("Some prose.", "| id | expr |\n|-|-|\n| small | `quint: x < 2` |", "put it in a row"),
        ("\n## Model", "\n> | small | invariant | `quint: x < 2` |\n## Model", "put it in a row"),
        ("```quint\n", "### More\n```quint\ninvariant small = x < 2", "its fence belongs"),
        ("```quint\n", "```qnt\ninvariant small = x < 2", "its fence belongs"),
        ("```quint\n", "> ```quint\n> invariant small: bool = x < 2", "its fence belongs"),
        ("\n## Model", "\n- small: `quint: x < 2`\n## Model", "put it in a row"),
        ("- `a`", "- `a` with `quint: x < 2`", "it belongs in the table"),
        ("\n## Model", "\n### Safety\n- `**rust:** false`\n## Model", "put it in a row"),
        ("Some prose.", "## Invariants\n- `quint: x < 2`", "put it in a row"),
        ("Some prose.", "| name | source | target |\n|-|-|-|\n| crash | a | lost |", "this table would be ignored"),
        ("Some prose.", "| step | effect |\n|-|-|\n| a_a | `x' = 9` |", "this table would be ignored"),
        ("Some prose.", "### States\n- `b` is rare", "`b` would be the initial state"),
        ("`quint: x >= 0`", "`quint: x >= 0` ∧ ¬[[p]]", "a citation beside code"),
        ("`quint: x >= 0`", "`**rust:** true` is false", "cannot stand under `false`"),
        (
            "effect |\n|---|---|---|---|---|\n| a_a | a | a | | `x' =",
            "action |\n|-|\n| t | a | a | | `x :=",
            "this update would be",
        ),
        ("| `0` |", "| `0` | `quint: x < 2` |", "it belongs in the table of `## Constraints`"),
        ("invariant | `quint: x >= 0`", "`**rust:** false`", "a column named `expr`"),
        ("`quint: x >= 0`", "[[m\\|intent]] `quint: x >= 0`", "a column named `expr`"),
        ("| `x' =", "the user`s wish | `x' =", "a backtick in this row hides"),
        ("| `x' =", "`x'   =", "a column named `effect`"),
        ("| `x' =", "|\n `x' =", "keep it on one line"),
        ("% 3` |", "% 3` | | again | a | a |", "more cells than the table has columns"),
        ("% 3` |", "% 3` |\n\n### Failures\n\n| again | a | a |", "ends the table above"),
        ("% 3` |", "% 3` |\n<!--\n## To do\n-->\n| again | a | a |", "ends the table above"),
        ("- `a`", "- Note: the first is initial\n- `a`", "`Note:` would be the initial state"),
        ("- `a`", "1. `a`\n- `b`\n- `a`", "this state would be ignored"),
        ("`quint: x >= 0`", "`quint: x >= 0` and `state != \"a\"`", "the code that is joined to this"),
        ("`quint: x >= 0`", "`unique(to)` ∧ `**kernel:** 1 == 1`", "the code that is joined to this"),
        (
            "% 3` |",
            "% 3` |\n### Faults\n| id | from | to | why |\n|-|-|-|-|\n| crash | * | a | |",
            "this table would be",
        ),
        ("Some prose.", "from state | to state | guard\n-|-|-\na, b | lost | dies", "this table would be ignored"),
        (
            "effect |\n|---|---|---|---|---|\n| a_a | a | a | | `x' =",
            "note |\n|-|\n| t | a | a | | x += `",
            "this update",
        ),
        (
            "effect |\n|---|---|---|---|---|\n| a_a | a | a | | `x' =",
            "Updates |\n|-|\n| t | a | a | | `x ←",
            "this update",
        ),
        ("- `a`", "- `b`\n- `a` (initial)", "`b` would be the initial state"),
        ("- `a`", "- `a`\n* `b`", "this state would be ignored"),
        ("% 3` |", "% 3` |\n### Failures\n| again | a | a |\n| term | meaning |\n|-|-|", "ends the table above"),
        ("`int`", "`nat`", "there is no type `nat`"),
        ("x >= 0", "next(state) != \"A\"", "there is no state `A`"),
        ("`quint: x >= 0`", "`quint: x >= 0` \\|\\| closed", "more cells than the table has columns"),
        ("`quint: x >= 0`", "sane <!-- was `quint: x >= 0` -->", "stands in a comment"),
    ] {
        let project = counter("quint: x >= 0", "");
        project.edit("m.md", old, new);
        project.run("check m.md").expect(2, message);
    }
    let project = counter("quint: x >= 0", "observation two = x == 2");
    project.edit("m.md", "Some prose.", "<!--\n| small | `quint: x < 2` |\n-->");
    project.edit("m.md", "```quint", "```quint counter.qnt");
    project.run("check m.md").expect(0, "observation `two`");
    project.run("check m.md --step other").expect(2, "takes no");
    counter("**kernel:** ∀ t ∈ Transition: ¬(t.to == a)", "").run("check m.md").expect(0, "no row has the id `a`");
}

#[test]
fn prose_beside_a_span_may_describe_it_but_not_weaken_it() {
    let run = |cell: &str| {
        let project = counter("Q", "");
        project.edit("m.md", "`Q`", &cell.replace('Q', "`quint: x < 2`"));
        project.edit("m.md", "\n## Model", "\nThe claim `quint: x < 2` is false.\n## Model");
        project.run("check m.md")
    };
    for (cell, word) in [
        ("Q, or the owner agrees", "or"),
        ("Q<br>**or** closed", "or"),
        ("Q holds (unless closed)", "unless"),
        ("closed, or if Q", "or"),
        ("**not** Q", "not"),
        ("never the case that Q", "never"),
        ("not (open ∧ Q)", "not"),
        ("Q must not hold", "not"),
        ("Q is false", "false"),
        ("Never: Q", "never"),
        ("This must never happen: Q", "never"),
        ("Q never holds", "never"),
        ("[[m]] or [[m.p]] and Q", "or"),
        ("Q and a slot is free, or the owner insists", "or"),
        ("Q \\/ closed", "\\/"),
        ("closed or (open and Q)", "or"),
    ] {
        run(cell).expect(2, &format!("cannot stand under `{word}`"));
    }
    for cell in [
        "x is never two Q",
        "zero or one: Q",
        "Q (not two)",
        "Q and not closed",
        "<!-- note --> Q",
        "Q must never be violated",
        "Keep this! Q",
        "none, or one: Q",
        "none, or one (`quint: x == 0 or x == 1`)",
        "An overflow must never happen: Q",
        "Q and `x` is the count",
    ] {
        run(cell).expect(1, "after 2 steps");
    }
}

#[test]
fn an_input_cannot_hide_a_variable() {
    let project = Project::new(&[("m.md", &wallet())]);
    project.edit("m.md", "amount in", "balance in");
    project.run("check m.md").expect(2, "would hide the variable `balance`");
}

#[test]
fn documentation_may_describe_and_repeat_the_model() {
    let notes = "## Notes
| id | from | to | payload |\n|-|-|-|-|\n| hello | client | server | a name |\n
| id | from | to | effect |\n|-|-|-|-|\n| tick | a | a | `x' = (x + 1) % 3` |\n
| id | type | initial |\n|-|-|-|\n| retries | number | 3 |\n
    | a | --> | a |\n
- `quint: x < 2` keeps it small, where `**rust:** true` would not.";
    let project = counter("quint: x < 2", "");
    project.edit("m.md", "Some prose.", notes);
    project.edit("m.md", "- `a`", "- `a`\n\n1. `a` lasts for ever.");
    project.run("check m.md").expect(1, "after 2 steps");
}

#[test]
fn what_may_be_documentation_is_only_pointed_out() {
    for (old, notes, warning) in [
        ("Some prose.", "## Forbidden\n| from | to | why |\n|-|-|-|\n| a | b | no |", "this table is read as prose"),
        ("Some prose.", "| date | change |\n|-|-|\n| May | no more `x' = 0` |", "this table is read as prose"),
        ("Some prose.", "| id | kind | expr |\n|-|-|-|\n| backlog | page | `n > 9` |", "this table is read as prose"),
        ("Some prose.", "- In May the claim was `quint: x < 4`.", "this is read as prose"),
        ("| `0` |", "| `0` |\n### Example\n```quint\nval y = 1\n```", "this fence is read as prose"),
        ("Some prose.", "- `quint: x<2`", ""),
        ("| `0` |", "| `0` |\n|-|-|-|", ""),
        ("- `a`", "- `a`\n\n1. `tick()` counts.\n2. Done.\n* `x` is the count.", ""),
        ("| `0` |", "| `0` |\n\n| name | meaning |\n|-|-|\n| x | the count |", ""),
    ] {
        let project = counter("quint: x < 2", "");
        project.edit("m.md", old, notes);
        project.write("decision.md", "---\ntitle: Retries\n---\n## Constraints\nA small budget.");
        let output = project.run("check . --json").expect(1, "skipped ./decision.md").expect(1, warning);
        assert_eq!(output.stdout.contains("read as prose"), !warning.is_empty(), "{notes}: {}", output.stdout);
    }
}

#[test]
fn what_was_not_decided_is_not_stated() {
    let project = counter("quint: x < 3", "");
    project.run("diagnose m.md --timeout-secs 0").expect(3, "it is not known whether a state meets");
    project.run("referee m.md --timeout-secs 0").expect(3, "1 undecided");
    project.run("check m.md --max-steps 0").expect(0, "");
    project.run("gate m.md --json").expect(0, "\"guarantee\": \"bounded\"");
    counter("**kernel:** 1 == 2", "")
        .run("export m.md --format smt2")
        .expect(0, "`p` is a kernel claim, and is left out");
}
