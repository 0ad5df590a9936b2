//! The Quint language: what it means, and what is refused.

use crate::support::Project;

fn module(body: &str) -> Project {
    Project::new(&[("m.qnt", &format!("module m {{\nvar x: int\nvar y: int\n{body}\n}}"))])
}

/// Quint 0.35's `typecheck` rejects each of these too.
const REJECTED: &[(&str, &str)] = &[
    ("val a = 1 + true", "expected `int`, found `bool`"),
    ("val a = if (x) 1 else 2", "expected `bool`, found `int`"),
    ("val a = if (x > 0) 1 else \"one\"", "expected `int`, found `str`"),
    ("val a = Set(1, \"b\")", "expected `int`, found `str`"),
    ("val a = [1].size()", "this needs a set"),
    ("val a = Map(1 -> 2)[1]", "read a map with `.get(key)`"),
    ("val a = { left: 1 }.lefty", "did you mean `left`?"),
    ("val a = { ...{ p: 1 }, q: 2 }", "has no field `q`"),
    ("val a = { p: 1 } == { p: 1, q: 2 }", "expected `{ p: int }`"),
    ("val a = (1, 2)._3", "has no item 3"),
    ("val a = Set(1).size", "write `.size()`"),
    ("val a: str = 1", "expected `str`, found `int`"),
    ("def f(p) = p + 1 val a = f(1, 2)", "takes 1 argument(s), but is given 2"),
    ("def f(p: a): a = p + 1", "too general"),
    ("def f(p) = Set(p, Set(p))", "expected"),
    ("def f(g) = (g(1), g(true))", "expected `int`, found `bool`"),
    ("type T = A | B val a = match A { | A => 1 }", "no arm for `B`"),
    ("type T = A | B val a = match A { | _ => 1 | B => 2 }", "has to be the last"),
    ("type T = A(int) | B val a = A(true)", "expected `int`, found `bool`"),
    ("type T = Set[a]", "`a` is not declared"),
    ("var z: Count", "there is no type `Count`"),
    ("val a = b", "`b` is not defined"),
    ("val a = b val b = a", "no recursion"),
    ("val a = 1 val a = 2", "defined twice"),
    ("val size = 1", "built in"),
    ("import other.*", "there is no module `other`"),
    ("pure val a = x", "reads variables"),
    ("pure def f(p) = p + x", "reads variables"),
    ("val f(p) = p", "has parameters"),
    ("val a = x' = 1", "assigns `x`"),
    ("action a = always(x > 0)", "is temporal"),
    ("action a = x' = 1 and y' = 1", "combine actions with `all { }`"),
    ("action a = Set(1).exists(p => x' = p)", "choose values with `nondet`"),
    ("action a = all { x' = 1, x' = 2 }", "assigned twice"),
    ("action a = any { x' = 1, y' = 2 }", "does not assign `y`"),
    ("action a = if (x > 0) x' = 1 else true", "does not assign `x`"),
    ("action a = x' = true", "expected `int`, found `bool`"),
    ("action a = x' = Set(1).oneOf()", "whole of a `nondet`"),
    ("action a = { nondet p = 1 x' = p }", "has to be `oneOf(..)`"),
    ("val a = { nondet p = Set(1).oneOf() p }", "expected `bool`, found `int`"),
    ("run a = (x' = 1).then(y' = 1)", "does not assign `y`"),
    ("invariant a = x' = 1", "assigns `x`"),
    ("val a = { invariant b = true b }", "top level"),
    ("val a = x = 1", "compare with `==`"),
    ("val a = true && false", "write `and`"),
];

#[test]
fn ill_typed_and_ill_moded_specs_are_rejected_with_their_line() {
    for (body, message) in REJECTED {
        let output = module(body).run("typecheck m.qnt").expect(2, message);
        assert!(output.stderr.contains("m.qnt:4:") && output.stderr.contains(body), "{}", output.stderr);
    }
}

#[test]
fn operators_mean_what_they_do_in_quint() {
    let facts = [
        "(-7 / 2, 7 / -2, -7 % 2, 7 % -2) == (-3, -3, -1, 1)",
        "(-2^2, 2^3^2, 0xFF, 1_000) == (-4, 512, 255, 1000)",
        "2^63 - 1 + 1 == 2^63 and -(2^63) / -1 == 2^63 and 2^64 / 2^63 == 2",
        "not(false implies false implies false)",
        "Set(3, 1, 2).fold([], (l, n) => l.append(n)) == [1, 2, 3]",
        "Set(\"b\", \"a\").fold([], (l, s) => l.append(s)) == [\"a\", \"b\"]",
        "0.to(2^256).size() == 2^256 + 1 and (2^200).in(0.to(2^256))",
        "1.to(100).powerset().size() == 2^100 and Set(5).in(1.to(100).powerset())",
        "Map(1 -> 2^70).in(Set(1).setOfMaps(Nat)) and Set(1.to(2)) == Set(Set(2, 1)) and Int != Nat",
        "Map(1 -> 1, 1 -> 2).get(1) == 2 and range(3, 1) == [3, 2] and [1, 2].slice(2, 2) == []",
        "[1, 2].foldr([], (n, l) => l.append(n)) == [2, 1] and Set(1).allListsUpTo(2).size() == 3",
        "val unused = 1 / 0 true or unused > 0",
        "val (p, q) = (1, 2) val { r } = { r: 3, s: 4 } Set((p, q)).map(((a, b)) => a + b) == Set(r)",
        "def id(p) = p def both(f, p) = (f(p), f(p)) id(true) and both(id, 1) == (1, 1) and Set(1, 2).fold(0, iadd) == 3",
        "def wider(r) = r.w + 1 wider({ w: 1 }) == wider({ w: 1, h: \"tall\" })",
        "val p = 2 val q = p\n(q + 1) == 3",
        "val p = true val q = p\nand { q, p }",
    ];
    let tests: String =
        facts.iter().enumerate().map(|(number, fact)| format!("run fact{number}Test = assert({fact})\n")).collect();
    module(&tests).run("test m.qnt").expect(0, &format!("{} passed, 0 failed", facts.len()));
}

#[test]
fn failing_runs_say_why() {
    for (run, message) in [
        ("(x' = 1).then(all { x > 1, x' = 2 })", "the run is false"),
        ("all { false, x' = 1 }.then(x' = 2)", "not enabled"),
        ("(x' = 0).then(3.reps(i => x' = x + i)).expect(x == 4)", "does not hold"),
        ("assert(false).fail()", "the assertion failed"),
        ("Set(0, 1).exists(n => 1 / (1 - n) == 1)", "division by zero"),
        ("x == 0", "read before it has a value"),
        ("{ nondet n = 1.to(1000).oneOf() assert(n < 990) }", "repeat with --seed"),
    ] {
        module(&format!("run aTest = {run}")).run("test m.qnt").expect(1, message);
    }
    module("").run("test m.qnt").expect(1, "no test matches");
}

const COUNTER: &str = "module counter {
    const N: int
    assume positive = N > 0
    var count: int
    action init = count' = 0
    action step = count' = (count + 1) % N
    val small = count < 2
}";

#[test]
fn instances_have_their_own_constants_and_variables() {
    let main = r#"module middle { import counter(N = 3) as B from "./lib/counter" export B }
        module main {
          import counter(N = 2) as A from "./lib/counter"
          import middle.*
          action init = all { A::init, B::init }
          action step = all { A::step, B::step }
          invariant apart = A::count + B::count < 3
        }"#;
    let project = Project::new(&[("main.qnt", main), ("lib/counter.qnt", COUNTER)]);
    project.run("check main.qnt --out-itf trace.json").expect(1, "false after 5 steps");
    #[derive(serde::Deserialize)]
    struct State {
        #[serde(rename = "main::A::count")]
        a: i64,
        #[serde(rename = "middle::B::count")]
        b: i64,
    }
    let trace: itf::Trace<State> = itf::trace_from_str(&project.read("trace.json")).unwrap();
    let counts: Vec<_> = trace.states.iter().map(|state| (state.value.a, state.value.b)).collect();
    assert_eq!(counts, [(0, 0), (1, 1), (0, 2), (1, 0), (0, 1), (1, 2)]);
}

#[test]
fn constants_come_from_the_command_line_and_must_meet_the_assumptions() {
    let project = Project::new(&[("counter.qnt", COUNTER)]);
    project.run("check counter.qnt --invariant small").expect(2, "--const N=");
    project.run("check counter.qnt --invariant small --const N=0").expect(2, "false_assumption");
    project.run("check counter.qnt --const N=2").expect(3, "one of: small");
    project.run("check counter.qnt --invariant small --const N=3").expect(1, "after 2 steps");
    project.run("check counter.qnt --invariant small --const N=2").expect(0, "2 states");
    project.run("gate counter.qnt --invariant small --const N=2").expect(0, "current and clean");
    project.run("gate counter.qnt --invariant small --const N=3").expect(1, "stale_model_run");
}

#[test]
fn a_step_has_to_assign_each_variable_once() {
    let start = "action init = all { x' = 0, y' = 0 } action both(a, b) = all { a, b } invariant i = true";
    module(&format!("{start} action step = x' = 1")).run("check m.qnt").expect(2, "does not assign `y`");
    module(&format!("{start} action step = both(init, x' = 2)")).run("check m.qnt").expect(2, "`x` is assigned twice");
    module(&format!("{start} action step = both(y' = 1, x' = 2)")).run("check m.qnt").expect(0, "2 states");
}

#[test]
fn huge_input_is_refused_quickly() {
    let machine = "action init = all { x' = 0, y' = 0 } action step = init";
    for fact in ["2^(2^40) > 0", "1.to(10^12).map(n => n).size() > 0", "1.to(100).powerset().forall(s => true)"] {
        module(&format!("{machine} invariant i = {fact}")).run("check m.qnt").expect(3, "exploration_only");
    }
    let sliced = "action init = nondet n = 0.to(300).oneOf() all { x' = n, y' = n } action step = init";
    module(&format!("{sliced} invariant i = range(0, x * y).slice(x * y / 2, x * y).length() >= 0"))
        .run("check m.qnt --engine smt --timeout-secs 1")
        .expect(3, "");
    module(&format!("val a = {}1{}", "(".repeat(50_000), ")".repeat(50_000)))
        .run("typecheck m.qnt")
        .expect(2, "nested more than");
    module(&format!("{machine} invariant i = {}x > 0", "1 + ".repeat(1900)))
        .run("check m.qnt --engine stateright")
        .expect(0, "1 state");
}

#[test]
fn the_invariants_of_an_instance_are_listed_as_not_checked() {
    let text = "module c { const N: int var x: int action init = x' = 0 action step = x' = N invariant small = x < 3 }
        module m { import c(N = 5) as A action init = A::init action step = A::step invariant ok = A::x >= 0 }";
    Project::new(&[("m.qnt", text)]).run("check m.qnt").expect(0, "not checked unless a flag names them: A::small\n");
}

const JUMP: &str = "var x: int action init = x' = 0 action step = x' = L invariant small = x < 2";

#[test]
fn the_main_module_is_one_of_the_given_file() {
    let project = Project::new(&[
        ("counter.qnt", &format!("module counter {{ pure val L = 1 {JUMP} }}")),
        ("mc/counter.qnt", r#"module mc { import counter.* from "../counter" invariant zero = x == 0 }"#),
    ]);
    project.run("check mc/counter.qnt").expect(1, "counterexample  zero");
    project.run("check mc/counter.qnt --main counter").expect(0, "counter: no_counterexample");
}

#[test]
fn a_module_without_its_file_is_found_in_any_order_if_it_is_unique() {
    let main = |imports: &str| format!("module m {{ import cfg.* {imports} {JUMP} }}");
    let project = Project::new(&[
        ("one.qnt", "module cfg { pure val L = 1 } module one {}"),
        ("two.qnt", "module cfg { pure val L = 2 } module two {}"),
        ("m.qnt", &main(r#"import two from "./two""#)),
    ]);
    project.run("check m.qnt").expect(1, "after 1 step");
    project.write("m.qnt", main(r#"import one from "./one" import two from "./two""#));
    project.run("check m.qnt").expect(2, "several files have a module `cfg`");
}

#[test]
fn an_assumption_that_cannot_be_evaluated_is_named() {
    let project =
        Project::new(&[("m.qnt", &format!("module m {{ const L: int\nassume _ = Nat.exists(n => L == n)\n{JUMP} }}"))]);
    project.run("check m.qnt --const L=-1").expect(0, "m.qnt:2: this assumption could not be evaluated");
}

#[test]
fn flags_do_not_make_a_library_of_a_spec() {
    let project = Project::new(&[
        ("specs/usual.qnt", &format!("module usual {{ pure val L = 2 {JUMP} }}")),
        (
            "specs/other.qnt",
            "module other { var x: int action start = x' = 0 action go = x' = x invariant i = x == 0 }",
        ),
    ]);
    project.run("check --init start --step go").expect(2, "`start` is not defined");
}

#[test]
fn a_unit_payload_and_a_body_that_starts_with_a_minus_are_read_as_in_quint() {
    let text = "module m { type T = Ok(()) | Err
        val unitTest = match Ok(()) { Ok(u) => u == () | Err => false }
        val lastTest = { val d = 10 -1 - d } == -9
        val onlyTest = { val d = 10 - 1 -d } == -9
        val bracedTest = { val d = 10 { -1 - d } } == -11 }";
    Project::new(&[("m.qnt", text)]).run("test m.qnt").expect(0, "4 passed");
}
