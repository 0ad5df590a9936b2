//! wirespec's state machines.

use specodelic::engine::Optimisation;
use specodelic::{Engine, Options};

use crate::support::{Project, check, options, steps};

/// A machine `M` that starts in `A` with these fields, and has the terminal state `Z`.
fn machine(fields: &str, rest: &str) -> String {
    format!("state machine M {{\n state A {{ {fields} }}\n state Z [terminal]\n initial A\n{rest}\n}}\n")
}

/// The violated claim and the steps to it, on which the evaluator, the circuit and the solver have to agree.
fn verdict(text: &str, bound: &str) -> String {
    let project = Project::new(&[("m.wspec", text)]);
    let ways = [(Engine::Smt, vec![]), (Engine::Bfs, vec![]), (Engine::Bfs, vec![Optimisation::QuickStart])];
    let mut verdicts = ways.into_iter().take(if bound == "full" { 1 } else { 3 }).map(|(engine, disabled)| {
        let mut options = Options { disabled, ..options(engine, "") };
        (options.selection.bound, options.selection.main) = (bound.parse().ok(), Some("M".into()));
        let report = check(&project.path("m.wspec"), &options);
        let violation = report.violated_invariant_id.clone().zip(report.witness.loop_start.or(steps(&report)));
        violation.map(|(id, steps)| format!("{id} {steps}")).or(report.reason).unwrap_or("clean".into())
    });
    let first = verdicts.next().unwrap();
    verdicts.for_each(|other| assert_eq!(first, other, "{text}"));
    first
}

#[test]
fn the_properties_of_a_machine() {
    let (count, end) = ("transition A -> A { on up action { dst.n += 1; } }", "transition A -> Z { on end }");
    let limited = "transition A -> A { on up guard src.n < 2 action { dst.n += 1; } }";
    for (rest, expected) in [
        (format!("{count} {end}"), "TypeOK 3"),
        (format!("{limited} {end}"), "clean"),
        (limited.into(), "NoDeadlock 2"),
        (format!("{limited} transition * -> Z {{ on up }}"), "NoDeadlock 2"),
        (format!("{limited} transition A -> Z {{ on up guard src.n > 0 }}"), "GuardExclusive_A_Up 1"),
        (
            "transition A -> Z { on go_on(k: u8) guard k > 0 } transition A -> A { on go_on guard k < 2 }".into(),
            "GuardExclusive_A_GoOn 0",
        ),
        (format!("transition A -> A {{ on idle }} {end}"), "clean"),
        (format!("{limited} transition A -> A {{ on reset }} {end}"), "AllReachClosed 0"),
        (format!("{limited} {end} verify property P: in_state(A) -> n < 2"), "P 2"),
        (format!("{limited} {end} verify property P: n == 1 -> [] (n != 0)"), "clean"),
        (format!("{limited} {end} verify property P: <> (n == 1)"), "P 1"),
    ] {
        assert_eq!(verdict(&machine("n: u8 = 0", &rest), ""), expected, "{rest}");
    }
    let counter = machine("n: u8 = 0", &format!("{count} {end}"));
    assert_eq!(verdict(&format!("@verify(bound = 5) {counter}"), ""), "TypeOK 5");
    assert_eq!(verdict(&format!("@verify(bound = 5) {counter}"), "2"), "TypeOK 2");
}

#[test]
fn operators_are_those_of_twos_complement() {
    for (a, b) in [(5, 3), (-5, 3), (6, -4), (-7, -2), (0, -1)] {
        let shift = b & 3;
        let facts = [("&", a & b), ("|", a | b), ("^", a ^ b), ("/", a / b), ("%", a % b)]
            .map(|(op, value)| format!("(a {op} b) == {value}"))
            .join(" and ");
        let facts = format!(
            "{facts} and a & 6 == {} and a >> {shift} == {} and a << (b & 3) == {}",
            a & 6,
            a >> shift,
            a << shift
        );
        let rest = format!(
            "transition A -> Z {{ on e(a: i8, b: i8) guard a == {a} and b == {b} and {facts} }} verify NoDeadlock"
        );
        assert_eq!(verdict(&machine("", &rest), "8"), "clean", "{facts}");
    }
}

#[test]
fn full_width_goes_to_the_solver() {
    let rest = "transition A -> A { on seen(k: u32) guard k > src.last action { dst.last = k; } } verify NoDeadlock";
    assert_eq!(verdict(&machine("last: u32 = 0", rest), "full"), "NoDeadlock 1");
    let rest =
        "transition A -> Z { on key(k: u64) guard k >= 4000000000 } transition A -> A { on key guard k < LIMIT }";
    assert_eq!(
        verdict(&format!("const LIMIT: u64 = 4000000001 {}", machine("", rest)), "full"),
        "GuardExclusive_A_Key 0"
    );
    assert_eq!(verdict(&format!("const LIMIT: u64 = 4000000000 {}", machine("", rest)), "full"), "clean");
}

#[test]
fn wide_arguments_may_be_compared_with_one_another() {
    let text = |guard: &str| {
        let rest = format!("transition A -> Z {{ on e(a: u8, b: u8, c: u8) guard {guard} }} verify NoDeadlock");
        machine("n: u8 = 2", &rest)
    };
    assert_eq!(verdict(&text("a < b and b < c").replace("u8", "u32"), "full"), "clean");
    assert_eq!(verdict(&text("a < b and b < c and c < src.n").replace("u8", "u32"), "full"), "NoDeadlock 0");
    // The claim tries a few values and the step all of them, and both have to find the same.
    let (mut rng, mut stuck) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..60 {
        let mut one_of = |options: &[&'static str]| options[rng.usize(..options.len())];
        let mut comparison = |own| {
            let other = one_of(&["a", "b", "c", "a", "b", "c", "src.n", "src.n + 2", "1", "16", "c + 1"]);
            format!("{own} {} {other}", one_of(&["<", "<", ">", ">", "==", "!=", "<="]))
        };
        let guard = ["a", "b", "c", "a"].map(&mut comparison).join(" and ");
        let project = Project::new(&[("m.wspec", &text(&guard))]);
        let status = project.run("check m.wspec --bound 18 --engine stateright").status;
        project.edit("m.wspec", "NoDeadlock", "property Stays: in_state(A)");
        project.run("check m.wspec --bound 18 --engine stateright").expect(1 - status, "");
        stuck += status;
    }
    assert!((10..50).contains(&stuck), "{stuck}");
}

#[test]
fn parts_of_an_array_are_patched_in_order() {
    let rest = "transition A -> A { on e(i: u8, j: u8) guard i < 2 and j < 2
            action { dst.xs = fill(0, 2); dst.xs[i] += 1; dst.xs[j] += 1; } }
        transition A -> Z { on end guard src.xs[1] == 2 } verify property P: in_state(A)";
    assert_eq!(verdict(&machine("xs: [u8; 2] = 0", rest), "3"), "P 2");
}

#[test]
fn a_computed_index_reaches_every_child() {
    let child = "state machine C { state S state T [terminal] initial S transition S -> T { on stop } }";
    for (ty, index) in [("u32", "i - 7"), ("i8", "20 + i"), ("u8", "i / 40"), ("u8", "i >> 4 & 3")] {
        let rest = format!(
            "transition A -> A {{ on tell(i: {ty}, e: u8) delegate src.cs[{index}] <- e }}
            transition A -> Z {{ on end guard all(src.cs[0..4], in_state(T)) }} verify property P: in_state(A)"
        );
        assert_eq!(verdict(&format!("{child} {}", machine("cs: [C; 4]", &rest)), "2"), "P 5", "{index}");
    }
}

#[test]
fn a_bound_is_heeded_or_refused() {
    let text = machine("", "transition A -> Z { on e(k: u8) guard k == 5 } verify property P: in_state(A)");
    assert_eq!(verdict(&format!("module m @verify(bound = 6) {text}"), ""), "P 1");
    for before in ["@verify(bound = 6) const K: u8 = 1", "@verify(bound = 6) module m"] {
        Project::new(&[("m.wspec", &format!("{before} {text}"))]).run("check m.wspec").expect(2, "would be ignored");
    }
}

#[test]
fn children_keep_their_guards_and_offer_all_their_events() {
    let child = "state machine C { state S { pin: u8 } state T [terminal] initial S
        transition S -> S { on a on b on c action { dst.pin = src.pin; } } transition S -> T { on d guard src.pin > 0 } }";
    let rest = "transition A -> A { on tell(e: u8) delegate src.c <- e }
        transition A -> Z { on child_state_changed guard src.c in_state(T) }";
    let text = |verify| format!("{child} {}", machine("c: C", &format!("{rest} {verify}")));
    assert_eq!(verdict(&text(""), "3"), "AllReachClosed 0");
    assert_eq!(verdict(&text("verify property P: c.pin > 0 ~> in_state(Z)"), "3"), "clean");
}

#[test]
fn a_file_gives_a_report_for_each_machine() {
    let project = Project::with("fixtures/wirespec/link.wspec");
    project.run("check link.wspec").expect(0, "Link: no_counterexample (exhaustive, values below 3, 50 states");
    assert_eq!(project.report("link_Lane")["bound"]["values"], 3);
    project.run("gate link.wspec").expect(0, "Lane: current");
    project.run("gate link.wspec --bound 4").expect(1, "stale");
    project.run("check link.wspec --invariant true").expect(2, "verify property");
    insta::assert_snapshot!(project.run("check link.wspec --bound 2 --main Link").expect(1, "").stdout);
    project.write("link.wspec", format!("\u{feff}{}", project.read("link.wspec").replace('\n', "\r\n")));
    project.run("check link.wspec").expect(0, "50 states");
}

#[test]
fn imports_are_followed() {
    let main =
        machine("n: Count = 0, c: Cell", "transition A -> Z { on e guard src.n == START and src.c in_state(On) }");
    let project = Project::new(&[
        ("app/m.wspec", &format!("import lib.parts\n{main}")),
        (
            "lib/parts.wspec",
            "const START: u8 = 0 type Count = u16le state machine Cell { state On [terminal] initial On }",
        ),
    ]);
    project.run("check app/m.wspec").expect(0, "M: no_counterexample");
    project.write("app/m.wspec", format!("import gone.Count\n{}", machine("n: Count", "transition A -> Z { on e }")));
    project.run("check app/m.wspec").expect(0, "the module `gone` was not found");
    project.run("check app/m.wspec --bound full").expect(2, "needs a declared width");
}

#[test]
fn a_name_with_two_meanings_is_refused() {
    let project = Project::new(&[
        ("a.wspec", "const L: u8 = 1 type T = u8 enum E: u8 { V = 1, SAME = 0 }"),
        ("b.wspec", "const L: u8 = 2 type T = i8 enum F: u8 { V = 2, SAME = 0 }"),
    ]);
    for (head, event, status, message) in [
        ("import a\nimport b.L", "guard L == 2", 2, "`L` has several values"),
        ("import a\nimport b", "guard V == 2", 2, "`V` has several values"),
        ("import a.T\nimport b.T", "(k: T)", 2, "several imports define `T`"),
        ("enum G: u8 { L = 1, L = 2 }", "guard L == 2", 2, "`L` has several values"),
        ("import a\nimport b", "guard SAME == 0", 0, "no_counterexample"),
        ("import a\nimport b\nconst L: u8 = 3", "guard L == 3", 0, "no_counterexample"),
    ] {
        project.write("m.wspec", format!("{head}\n{}", machine("", &format!("transition A -> Z {{ on e {event} }}"))));
        project.run("check m.wspec").expect(status, message);
    }
}

#[test]
fn a_bit_has_two_values() {
    let text = machine("", "transition A -> Z { on e(k: bit) guard k == 2 }\nverify property P: not in_state(Z)");
    let project = Project::new(&[("m.wspec", &text)]);
    project.run("check m.wspec").expect(0, "verified  P");
    project.run("gate m.wspec").expect(0, "(exhaustive, values below 3)");
}

#[test]
fn mistakes_are_located() {
    let end = "transition A -> Z { on e }";
    for (fields, rest, message, line) in [
        ("", "transition Z -> A { on e }", "the terminal state `Z`", 5),
        ("", "", "`A` has no transition", 2),
        ("", "transition A -> Z { on e }\ntransition A -> A { on e guard true }", "has no guard", 5),
        ("m: M", end, "contains itself", 2),
        ("n: Word", end, "no type `Word`", 2),
        ("n: u8", "transition A -> A { on e }", "`dst.n` has no default", 5),
        ("n: u8", "transition A -> Z { on e guard src.m > 0 }", "no field `m`", 5),
        ("n: u8", "transition A -> Z { on e guard src.n }", "expected bool", 5),
        ("", "transition A -> Y { on e }", "no state `Y`", 5),
        ("", "transition A -> Z { on e }\nverify property P: <> in_state(Y)", "no state `Y`", 6),
        ("n: u8", "transition A -> Z { on e }\nverify property P: [] n < 3", "write `[] (a < b)`", 6),
        ("", "transition A -> Z { on e }\nverify NoDeadLock", "did you mean `NoDeadlock`", 6),
        ("n: u8 = 0", "transition A -> A { on e action { dst.n += 1;\ndst.n += 1; } }", "assigned twice", 6),
        ("", "transition A -> Z { on e }\ninitial Z", "already has an initial state", 6),
        ("", "transition A -> { on é }", "syntax", 5),
        ("", &format!("transition A -> Z {{ on e guard {} }}", "(".repeat(100_000)), "limit", 5),
    ] {
        let project = Project::new(&[("m.wspec", &machine(fields, rest))]);
        project.run("check m.wspec").expect(2, message).expect(2, &format!("m.wspec:{line}:"));
    }
    let project = Project::new(&[("m.wspec", &machine("", &format!("{end} state B transition B -> B {{ on e }}")))]);
    project.run("check m.wspec").expect(0, "`M::B` cannot be reached").expect(0, "`M::B` cannot reach a terminal");
}

#[test]
fn what_is_declared_twice_is_pointed_out() {
    let run = |before: &str, rest: &str| {
        let rest = format!("transition A -> Z {{ on e(k: u8) guard k != High }} {rest}");
        Project::new(&[("m.wspec", &format!("{before} {}", machine("", &rest)))]).run("check m.wspec")
    };
    run("const High: u8 = 1 const High: u8 = 2", "").expect(2, "defined twice");
    run("enum P: u8 { High = 7 } enum L: u8 { High = 1 }", "").expect(2, "`High` has several values");
    run("const High: u8 = 1 @verify(bound = 9) @verify(bound = 2)", "").expect(2, "takes one `bound");
    run("const High: u8 = 1", "state B transition B -> Z { on e(k: u16) }").expect(0, "the first `on e`");
}

#[test]
fn a_bound_is_stated_and_never_exceeds_a_width() {
    let text = machine("n: u8 = 0", "transition A -> A { on e action { dst.n = 256; } } verify NoDeadlock");
    assert_eq!(verdict(&text, "300"), "TypeOK 1");
    let project = Project::new(&[("m.wspec", &machine("", "transition A -> Z { on e }"))]);
    project.run("outcomes m.wspec").expect(0, "every run ends, values below 3");
    project.run("outcomes m.wspec --json").expect(0, "\"values\": 3");
}
