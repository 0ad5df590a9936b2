//! The referee, and through it the engines held to one another on generated specs. Those run with optimisations
//! switched off at random, which includes starting from layouts that are too small.

use std::time::Duration;

use specodelic::referee::hunt::{hunt, shrink};
use specodelic::referee::{Case, Ruling};
use specodelic::{Engine, Options, Report, Status};

use crate::support::{Project, check, options, root};

#[test]
fn engines_agree_on_generated_specs() {
    let hunt = hunt(
        0..240,
        false,
        &["cadical".into()],
        &Options { timeout: Some(Duration::from_secs(2)), ..Options::default() },
    )
    .unwrap();
    let summary = serde_json::to_string_pretty(&hunt).unwrap();
    assert!(hunt.catches.is_empty() && hunt.totals.agreeing >= 220, "{summary}");
    assert!(
        hunt.mix.several_states > 120
            && hunt.mix.violated_after_a_step > 80
            && hunt.mix.run_time_errors > 20
            && hunt.totals.outcomes_compared > 80,
        "{summary}"
    );
}

#[test]
fn engines_agree_on_the_fixtures() {
    let project = Project::with("fixtures/data/jugs.md");
    insta::assert_snapshot!(project.run("referee jugs.md --solver cadical").expect(0, "").stdout);
    let output =
        crate::support::Output::of(project.command("referee").arg(root("fixtures/data")).arg(root("fixtures/quint")));
    output.expect(0, " 0 disagreeing");
}

#[test]
fn only_two_answers_can_agree_or_disagree() {
    let report = |file| check(&root(file), &Options { all_claims: true, ..options(Engine::Bfs, "") });
    let ruling = |file, change: fn(&mut Report)| {
        let mut other = report(file);
        change(&mut other);
        Case::new(vec![("one".into(), report(file)), ("other".into(), other)]).ruling
    };
    let (violated, clean) = ("fixtures/data/jugs.md", "fixtures/data/retry.md");
    assert_eq!(ruling(violated, |_| ()), Ruling::Agreeing);
    assert_eq!(ruling(violated, |report| report.claims[0].status = Status::Unknown), Ruling::Undecided);
    assert_eq!(ruling(violated, |report| report.claims[0].status = Status::Verified), Ruling::Disagreeing);
    assert_eq!(ruling(violated, |report| report.claims[0].witness.trace = Some(Vec::new())), Ruling::Disagreeing);
    assert_eq!(ruling(clean, |report| report.states_explored += 1), Ruling::Disagreeing);
}

#[test]
fn shrinking_keeps_only_what_matters() {
    assert_eq!(shrink("one\nf((1 + 2) / (0))\nthree\n".into(), |text| text.contains("/ (0)")), "f((b) / (0))\n");
}
