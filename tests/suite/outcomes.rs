//! `outcomes`, `--input` and `--assume`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Project, has_solver};

const TANK: &str = "module m {
  var rate: int  var level: int  var open: bool  var tags: Set[int]
  val room = 10 - level
  action init = all { rate' = 2, level' = 0, open' = true, tags' = Set() }
  action step = all { open, level < 2 * rate, level' = level + rate, rate' = rate, open' = open, tags' = tags }
  invariant dry = room >= 0
}";

/// The JSON, which has to be the same on each engine as far as `pick` looks.
fn on_each_engine(project: &Project, arguments: &str, status: i32, pick: fn(&Value) -> String) -> String {
    let each = ["bfs", "bfs --disable bit-slicing", "smt"].map(|engine| {
        let output = project.run(&format!("outcomes {arguments} --json --engine {engine}")).expect(status, "");
        pick(&serde_json::from_str(&output.stdout).unwrap())
    });
    assert!(each.iter().all_equal(), "{arguments}: {each:?}");
    each[0].clone()
}

fn summary(found: &Value) -> String {
    let values = |own: &Value| match own["values"].as_object() {
        Some(values) => values.values().map(|value| value.get("#bigint").unwrap_or(value)).join(" "),
        None => "error".into(),
    };
    let outcomes = found["outcomes"].as_array().unwrap().iter().map(values).join(", ");
    format!("{outcomes}; {} {} {}", found["sensitive"], found["not_sensitive"], found["complete"]).replace('"', "")
}

#[test]
fn races_have_their_outcomes() {
    let project = Project::with("fixtures/races/races.qnt");
    for (main, observed, expected) in [
        ("twoWriters", "owner", "left, right; [owner] [] true"),
        ("threeWriters", "last,writes", "1 3, 2 3, 3 3; [last] [writes] true"),
        ("lostUpdate", "count", "1, 2; [count] [] true"),
        ("derived", "positive,scaled,shifted", "true 10 11, true 20 21; [scaled,shifted] [positive] true"),
        ("decision", "gear", "2, 4; [gear] [] true"),
        ("overlap", "load,route", "60 1, 60 2; [route] [load] true"),
        ("statements", "x", "2, 4, 6, 8; [x] [] true"),
        ("divisor", "share", "3, error; [] [] true"),
    ] {
        let status = i32::from(expected.contains("error"));
        assert_eq!(
            on_each_engine(&project, &format!("races.qnt --main {main} --observe {observed}"), status, summary),
            expected
        );
    }
    insta::assert_snapshot!(
        project.run("outcomes races.qnt --main lostUpdate --observe count,waiting").expect(0, "").stdout
    );
}

#[test]
fn only_runs_that_all_end_are_complete() {
    let text =
        "module m { var n: int action init = n' = 0 action step = all { n < 2, any { n' = 1 - n, n' = 5, n' = n } } }";
    let project = Project::new(&[("m.qnt", text)]);
    assert_eq!(on_each_engine(&project, "m.qnt --max-depth 6", 3, summary), "5; [] [] false");
    project.edit("m.qnt", "1 - n", "n + 1");
    assert_eq!(on_each_engine(&project, "m.qnt", 0, summary), "2, 5; [n] [] true");
    assert_eq!(on_each_engine(&project, "m.qnt --max-steps 1", 3, summary), "5; [] [] false");
    assert_eq!(on_each_engine(&project, "m.qnt --observe 1/(n-2)", 1, summary), "0, error; [] [] true");
}

#[test]
fn an_input_is_not_the_order() {
    let project = Project::new(&[("m.qnt", TANK)]);
    let arguments = "m.qnt --observe level --input rate --assume rate>0,rate<=3";
    assert_eq!(on_each_engine(&project, arguments, 0, summary), "2, 4, 6; [] [level] true");
}

#[test]
fn inputs_and_assumptions_change_the_question() {
    let project = Project::new(&[("m.qnt", TANK)]);
    project.run("check m.qnt --input open --engine bfs").expect(0, "4 states");
    assert_eq!(project.report("m")["inputs"], json!(["open"]));
    project.run("outcomes m.qnt --deadlock").expect(2, "decides no claim");
    project.run("gate m.qnt").expect(1, "stale_model_run");
    project.run("gate m.qnt --input open").expect(0, "");
    project.run("check m.qnt --input level --assume level.in(0.to(20)),room>2 --engine bfs").expect(0, "8 states");
    project.run("check m.qnt --input tags --assume tags.subseteq(Set(1,2)) --engine bfs").expect(0, "12 states");
    project.run("check m.qnt --assume rate==3").expect(3, "no initial state");
    project.run("check m.qnt --input room").expect(2, "derived from `level`");
    project.run("check m.qnt --input tags").expect(2, "no domain");
    if has_solver("z3") {
        project.run("check m.qnt --input rate").expect(1, "false after 1 step");
        project.run("check m.qnt --input rate --assume rate<=5").expect(0, "proved");
        project.run("check m.qnt --input rate --assume rate<=6").expect(1, "false after 2 steps");
    }
    let wallet = Project::with("fixtures/data/wallet.md");
    wallet.run("check wallet.md --input state").expect(1, "after 1 step");
}
