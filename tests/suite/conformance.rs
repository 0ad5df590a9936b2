//! Conformance: generated modules are compiled and run against right and wrong code.

use std::path::Path;
use std::process::Command;

use crate::support::{Output, Project, root};

/// A copy of an example, whose committed files have to be current.
fn example(name: &str) -> Project {
    let (project, folder) = (Project::new(&[]), root("examples").join(name));
    let files = walkdir::WalkDir::new(&folder).into_iter().filter_entry(|entry| entry.file_name() != "target");
    for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&folder).unwrap();
        project.write(name.to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    project.edit("Cargo.toml", "\"../..\"", &format!("{:?}", root("")));
    project.run("conformance generate --cover --check").expect(0, "are current");
    project
}

/// All projects share one build of the run-time part, so each needs a name of its own.
fn cargo_test(folder: &Path) -> Output {
    std::fs::copy(root("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--offline", "--lib", "--quiet"]).current_dir(folder).env("RUST_BACKTRACE", "0");
    cargo.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("conformance"));
    Output::of(cargo.env("CARGO_PROFILE_DEV_DEBUG", "false"))
}

/// Plants a fault, and gives the tests that fail. They have to say `text`.
#[track_caller]
fn plant(project: &Project, right: &str, wrong: &str, text: &str) -> Vec<String> {
    let code = project.read("src/lib.rs");
    project.edit("src/lib.rs", right, wrong);
    let output = cargo_test(&project.path("")).expect(101, text);
    project.write("src/lib.rs", code);
    output.stdout.lines().filter_map(|line| line.strip_prefix("    conformance::scenarios::")).map(Into::into).collect()
}

#[test]
fn the_bank_conforms_and_its_faults_are_found() {
    let bank = example("bank");
    cargo_test(&bank.path("")).expect(0, "9 passed");
    assert!(!bank.read("Cargo.lock").contains("cadical"));
    plant(&bank, "self.balance -= amount", "self.balance += amount", "state.balance: 6 → 14");
    let stray = "self.frozen = true; self.withdrawals += 1;";
    assert_eq!(plant(&bank, "self.frozen = true;", stray, "state.withdrawals: 0 → 1").len(), 2);
    let failed = plant(&bank, "_ if self.frozen", "_ if false", "the code accepts a call that the model refuses");
    assert_eq!(failed, ["refuses_withdraw_guard_3"]);
    let late = "_ if amount > self.balance => { self.frozen = true; return Err(Refusal::NotCovered) }";
    let right = "_ if amount > self.balance => return Err(Refusal::NotCovered)";
    plant(&bank, right, late, "the refused call changed the state");

    bank.edit("src/lib.rs", "self.balance -= amount", "self.balance -= amount.min(3)");
    let said = cargo_test(&bank.path("")).stdout;
    insta::assert_snapshot!(said[said.find("error[").unwrap()..].split("\n\n").next().unwrap());
}

#[test]
fn two_phase_commit_conforms_and_its_faults_are_found() {
    let commit = example("two-phase");
    cargo_test(&commit.path("")).expect(0, "8 passed");
    let [log, tell] = ["self.log.push(\"commit\");", "self.tell(Phase::Committed);"];
    let steps = |first, second| format!("{first}\n        after(self);\n        {second}");
    plant(&commit, &steps(log, tell), &steps(tell, log), "state.nodes[\"a\"]: Prepared → Committed");
    plant(&commit, "self.votes += 1", "self.votes += 2", "state.votes: 1 → 2");
    plant(&commit, "self.tell(Phase::Aborted);", "self.tell(Phase::Aborted); self.votes = 7;", "state.votes: 0 → 7");
    let failed = plant(&commit, "self.votes < self.nodes.len()", "false", "accepts a call that the model refuses");
    assert_eq!(failed, ["refuses_log_decision_guard_2"]);
}

#[test]
fn the_shop_conforms_and_its_faults_are_found() {
    let shop = example("shop");
    cargo_test(&shop.path("")).expect(0, "5 passed");
    plant(&shop, "COFFEE: i64 = 3", "COFFEE: i64 = 4", "coffee.price: 3 → 4");
    plant(&shop, "*left -= 1", "*left = 0", "state.stock[\"coffee\"]: 1 → 0");
    plant(&shop, "std::mem::take(", "self.sold = 0; std::mem::take(", "state.sold: 2 → 0");
    plant(&shop, "**left > 0", "**left >= 0", "accepts a call that the model refuses");
    let failed = plant(&shop, "price - DISCOUNT", "price + DISCOUNT", "state.takings: 10 → 12");
    assert_eq!(failed, ["takes_sell_branch_1"]);
}

#[test]
fn a_new_project_passes_as_it_is() {
    let project = Project::new(&[]);
    project.run("conformance new my-counter").expect(0, "made my-counter");
    cargo_test(&project.path("my-counter")).expect(0, "0 failed");
    project.run("check my-counter/model.qnt --invariant withinLimit").expect(0, "");
    project.run("conformance new my-counter").expect(2, "cannot create my-counter");
    project.run("conformance new ../up").expect(2, "a project's name");
    project.run("conformance new other --crate-path .").expect(2, "is no checkout");
}

/// A project named `name` whose subject holds the model's own `State`.
fn holding(name: &str, methods: &str) -> Project {
    let manifest = std::fs::read_to_string(root("examples/bank/Cargo.toml")).unwrap();
    let code = format!(
        "#![cfg(test)]\nmod conformance;\nuse conformance::*;\nstruct Subject(State);\nimpl Implementation for Subject {{\n\
         fn from_initial_state(state: State) -> Result<Self, String> {{ Ok(Subject(state)) }}\n\
         fn snapshot(&self) -> State {{ self.0.clone() }}\n{methods}\n}}"
    );
    let manifest = manifest.replace("bank", name).replace("\"../..\"", &format!("{:?}", root("")));
    Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", &code)])
}

#[test]
fn every_type_has_a_rust_type_and_any_allowed_successor_will_do() {
    let project = holding(
        "types",
        r#"fn roll(&mut self) -> Result<(), String> { self.0.die = 5; Ok(()) }
           fn place(&mut self, match_: Shape, at: (i64, bool)) -> Result<(), String> {
               if let Shape::Box(size) = &match_ { self.0.loop_.push(format!("*/ \\ {} {{}}", size.w)); }
               self.0.shapes.insert(at, [match_, Shape::Self_].into());
               Ok(())
           }"#,
    );
    let model = r#"module m {
      type Shape = Self | Box({ w: int }) | Line(List[int])
      var die: int  var shapes: (int, bool) -> Set[Shape]  var loop: List[str]
      action init = all { die' = 1, shapes' = Map(), loop' = [] }
      action roll = { nondet n = 1.to(6).oneOf() all { die' = n, shapes' = shapes, loop' = loop } }
      action place(Match: Shape, at: (int, bool)): bool = all {
        die' = die, shapes' = shapes.put(at, Set(Match, Self)),
        loop' = match Match { | Box(_) => loop.append("*/ \ 2 {}") | _ => loop }
      }
      action step = { nondet s = Set(Box({ w: 2 }), Line([1])).oneOf() any { roll, place(s, (die, true)) } }
    }"#;
    project.write("model.qnt", model);
    project.run("conformance generate --cover --rust both --scenarios ./both").expect(2, "the same file");
    project.run("conformance generate --cover").expect(0, "3 scenarios");
    cargo_test(&project.path("")).expect(0, "3 passed");
    plant(&project, "die = 5", "die = 7", "from the nearest of 6 that are allowed");
}

#[test]
fn a_markdown_spec_is_covered_and_its_counterexample_is_tried_on_the_code() {
    let project = holding("wallet", WALLET);
    project.write("wallet.md", std::fs::read(root("fixtures/data/wallet.md")).unwrap());
    project.run("conformance generate wallet.md --cover").expect(0, "were written");
    cargo_test(&project.path("")).expect(0, "0 failed");
    project.run("check wallet.md").expect(1, "covered");
    project.run("conformance generate wallet.md --cover --counterexample specodelic/wallet.check.json").expect(0, "");
    cargo_test(&project.path("")).expect(101, "the code follows the model's counterexample to `covered`");
}

const WALLET: &str = r#"
    fn top_up(&mut self) -> Result<(), String> { self.go("idle", self.0.balance < 20, "idle").map(|s| s.balance += 10) }
    fn promise(&mut self, n: i64) -> Result<(), String> { self.go("idle", n <= self.0.balance, "pending").map(|s| s.promised = n) }
    fn pay_fee(&mut self) -> Result<(), String> { self.go("pending", true, "pending").map(|s| s.balance -= 1) }
    fn settle(&mut self) -> Result<(), String> { self.go("pending", true, "idle").map(|s| s.balance -= std::mem::take(&mut s.promised)) }
}
impl Subject {
    fn go(&mut self, from: &str, guard: bool, to: &str) -> Result<&mut State, String> {
        if self.0.state != from || !guard { return Err("not now".into()); }
        self.0.state = to.into();
        Ok(&mut self.0)
    }"#;

const COUNTER: &str = "module m {
  var state: { n: int }
  action init = state' = { n: 0 }
  action add(k: int): bool = all { k > 0, state' = { n: state.n + k } }
  action clear = state' = { n: 0 }
  /// @conformance
  run a = init.then(add(1)).then(clear).then(all { assert(state.n == 0), state' = state })
}";

#[test]
fn each_broken_convention_says_how_to_mend_the_model() {
    let second =
        |run: &str| format!("action other = state' = {{ n: 1 }}\n/// @conformance\nrun b = {run}\n/// @conformance");
    let primitives = |lines: &str| format!("/// @primitive {lines}\nmodule m");
    let single = |ty: &str| {
        format!("module m {{ {ty} action init = state' = 0\n/// @conformance\nrun a = init.expect(state == 0) }}")
    };
    let faults: &[(&str, &str, &str)] = &[
        ("k > 0", "k > true", "model.qnt:4"),
        (
            COUNTER,
            &single("var state: int var spare: int").replace("state' = 0", "all { state' = 0, spare' = 0 }"),
            "declares state variables [spare, state]; keep the whole",
        ),
        (COUNTER, &single("var state: int"), "declares `var state` as an int; make it a record"),
        ("init.then", "(state' = { n: 0 }).then", "must begin with a named initializer"),
        ("init.then(add(1))", "add(1)", "must begin with a named initializer"),
        ("/// @conformance", &second("other.expect(true)"), "conformance runs must share one initializer"),
        ("/// @conformance", &second("init.then(clear)"), "run has no asserted observation"),
        ("state' = state }", "state' = { n: 1 } }", "an observation block is `all { assert(...), state' = state }`"),
        ("then(clear)", "then(any { clear, add(1) })", "this step is no call of a named action"),
        ("/// @conformance", "", "expected one module with conformance runs, found 0"),
        ("module m", &format!("{}\nmodule m", COUNTER.replace("module m", "module k")), "conformance runs, found 2"),
        ("@conformance", "@conformance now", "malformed @conformance directive"),
        ("action clear", "/// @conformance\naction clear", "malformed @conformance directive"),
        ("/// @conformance", "/// @conformance\n/// @conformance", "expected exactly one @conformance directive"),
        ("module m", &primitives("both add, clear"), "malformed @primitive directive"),
        ("module m", &primitives("p = [spend]"), "@primitive p owns spend, which no conformance run executes"),
        ("module m", &primitives("p = [add, clear]\n/// @primitive q = [clear]"), "clear is owned by both p and q"),
        (
            "module m",
            &primitives("p = [clear, add]"),
            "@primitive p is [clear, add], but the scenario has [add, clear]",
        ),
        ("clear", "snapshot", "maps to reserved Rust name `snapshot`"),
        ("clear", "loop", "maps to reserved Rust name `loop`"),
        ("clear", "Add", "both map to Rust identifier `add`"),
        ("add(1)", "add(0)", "`a` fails in the model itself: this call is not allowed"),
        ("n == 0", "n == 1", "`a` fails in the model itself: this assertion is false"),
        ("add(1)", "add(2^70)", "has no Rust type"),
    ];
    for (right, wrong, message) in faults {
        let project = Project::new(&[("model.qnt", &COUNTER.replace(right, wrong))]);
        project.run("conformance generate").expect(2, message);
        assert!(!project.path("scenarios.json").exists());
    }
}

#[test]
fn drift_is_reported_and_a_users_file_is_never_replaced() {
    let project = Project::new(&[("model.qnt", COUNTER), ("src/conformance.rs", "// mine")]);
    project.run("conformance generate").expect(2, "was not generated by specodelic");
    assert!(project.read("src/conformance.rs") == "// mine" && !project.path("scenarios.json").exists());
    project.run("conformance generate --rust g.rs --scenarios model.qnt").expect(2, "was not generated by specodelic");
    project.run("conformance generate --rust g.rs --check").expect(1, "g.rs drifted");
    project.run("conformance generate --rust g.rs").expect(0, "1 scenario");
    project.write("model.qnt", format!("\u{feff}{}", COUNTER.replace('\n', "\r\n")));
    project.run("conformance generate --rust g.rs --check").expect(0, "are current");
    project.edit("model.qnt", "add(1)", "add(2)");
    project.run("conformance generate --rust g.rs --check").expect(1, "scenarios.json drifted");
}

#[test]
fn a_scenario_file_of_version_1_opens() {
    let text = std::fs::read_to_string(root("fixtures/stored/scenarios-1.json")).unwrap();
    assert_eq!(specodelic::conformance::Suite::load(&text).unwrap().constant("DISCOUNT"), Some(1i64));
    let later = specodelic::conformance::Suite::load(&text.replace("\"version\": 1", "\"version\": 99"));
    assert_eq!(later.err().unwrap().label, "scenario_file");
}
