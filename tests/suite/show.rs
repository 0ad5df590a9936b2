//! The page, diagrams, the files for CI, the report's schema and `--watch`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::{Output, Project, left_out, root, spec};

/// Opens the page, runs `script` after its own, and gives what that returns.
fn in_browser(project: &Project, page: &str, script: &str) -> Option<Value> {
    let browser = which::which("chromium").ok().or_else(|| left_out("chromium"))?;
    let probe = format!(
        "<script>const all = (query) => [...document.querySelectorAll(query)].map((part) => part.textContent);
         const key = (key) => document.dispatchEvent(new KeyboardEvent('keydown', {{ key }}));
         const found = (() => {{ {script} }})();
         document.title = encodeURIComponent(JSON.stringify(found));</script>"
    );
    project.write("probed.html", project.read(page) + &probe);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --dump-dom";
    let mut command = Command::new(browser);
    command.args(flags.split(' ')).args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.arg(format!("--user-data-dir={}", project.path("profile").display())).arg(project.path("probed.html"));
    let dom = Output::of(&mut command).stdout;
    let title = dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0;
    Some(serde_json::from_str(&percent_encoding::percent_decode_str(title).decode_utf8().unwrap()).expect(title))
}

#[test]
fn the_page_steps_through_a_trace_by_keyboard() {
    let project = Project::with("fixtures/data/wallet.md");
    project.run("check wallet.md --html page.html").expect(1, "");
    let script = "document.querySelector('.run').focus();
        const seen = () => [all('output'), all('.values:not([hidden]) mark'), all('g.now > text')].flat();
        const after = ['ArrowRight', 'ArrowDown', 'End', 'ArrowRight', 'Home'].map((own) => (key(own), seen()));
        return [all('[data-edge].path text').sort(), ...after];";
    let Some(found) = in_browser(&project, "page.html", script) else { return };
    let last = json!(["Step 3 of 3", "9", "pay_fee", "pending"]);
    let expected = json!([
        ["pay_fee", "promise", "top_up"],
        ["Step 1 of 3", "10", "top_up", "idle"],
        ["Step 2 of 3", "\"pending\"", "10", "promise", "pending"],
        last,
        last,
        ["Step 0 of 3", "idle"]
    ]);
    assert_eq!(found, expected);
}

#[test]
fn the_page_goes_round_a_lasso() {
    let model = "module m { var x: int action init = x' = 0 action step = x' = x % 2 + 1 }";
    let project = Project::new(&[("m.qnt", model)]);
    project.run("check m.qnt --temporal weakFair(step,x).implies(eventually(x==3)) --html page.html").expect(1, "");
    let script = "return [all('.step.looping td:first-child'), ...[1, 2, 3, 4].map(() => (key('ArrowRight'), all('output')[0]))]";
    let Some(found) = in_browser(&project, "page.html", script) else { return };
    assert_eq!(found, json!([["2 ↻", "3 ↻"], "Step 1 of 3", "Step 2 of 3", "Step 3 of 3", "Step 2 of 3"]));
}

#[test]
fn a_specs_text_stays_text() {
    let text =
        spec("x", &[("<i>", "quint: state == \"a\"")], "a></script><img\"&amp;\\]\u{1}".replace("</", "/").as_str());
    let project = Project::new(&[("spec.md", &text.replace("id: x", "id: \"../../<b>x\""))]);
    project.run("check spec.md --html page.html --junit j.xml --sarif s.json").expect(1, "");
    assert!(project.path("specodelic/-------b-x.check.json").exists());
    for file in ["page.html", "j.xml"] {
        let text = project.read(file);
        assert!(text.contains("&lt;img") && ["<img", "<b>x", "<i>"].iter().all(|tag| !text.contains(tag)), "{text}");
    }
    assert!(!project.read("j.xml").contains('\u{1}'));
    insta::assert_snapshot!(
        ["dot", "mermaid"]
            .map(|format| project.run(&format!("export spec.md --format {format}")).stdout.replace('\u{1}', ""))
            .concat()
    );
}

#[test]
fn a_small_model_is_drawn_and_a_large_one_refused() {
    let project = Project::with("fixtures/quint/crossing.qnt");
    insta::assert_snapshot!(project.run("export crossing.qnt --format mermaid").expect(0, "").stdout);
    project.run("export crossing.qnt --format dot --max-states 2").expect(2, "too large to draw with 2 states");
}

#[test]
fn results_for_ci() {
    let project = Project::with("fixtures/data/wallet.md");
    project.write("a b/prose.md", spec("prose", &[("nice", "it is nice")], "a>b"));
    project.write("a b/sound.md", spec("sound", &[("sane", "quint: true")], "a>b"));
    project.write("broken.qnt", "module broken { val é = 1 }");
    project.run("check . --engine bfs --sarif s.json --junit j.xml").expect(2, "");
    insta::assert_snapshot!("check_sarif", project.read("s.json"));
    insta::assert_snapshot!("check_junit", project.read("j.xml"));

    project.run("diagnose wallet.md --sarif s.json --junit j.xml").expect(1, "");
    let sarif: Value = serde_json::from_str(&project.read("s.json")).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], "invariant_violation_by_operation");
    assert!(project.read("j.xml").contains("<failure"));

    for command in ["check", "diagnose"] {
        project.write("j.xml", "of an earlier run");
        project.run(&format!("{command} nowhere --junit j.xml")).expect(2, "");
        assert!(project.read("j.xml").contains("errors=\"1\""));
    }
    project.run("check --html wallet.md broken.qnt").expect(2, "would overwrite a spec");
    project.run("check wallet.md --junit /dev/stdout").expect(1, "<testsuites");
}

#[test]
fn reports_meet_their_schema() {
    let project = Project::new(&[]);
    let schema: Value = serde_json::from_str(&project.run("schema").expect(0, "").stdout).unwrap();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:report", schema).unwrap();
    let schema = compiler.compile("urn:report", &mut schemas).unwrap();
    let mut outcomes = std::collections::BTreeSet::new();
    for (path, flags) in [
        ("data", "--all-claims --max-depth 8 --engine bfs"),
        ("data/retry.md", "--engine smt --max-steps 3"),
        ("quint/lock.qnt", ""),
        ("quint/crossing.qnt", ""),
        ("quint/crossing.qnt", "--temporal patient"),
        ("wirespec", "--bound 2"),
        ("wirespec", "--bound full --timeout-secs 1"),
    ] {
        let output = Output::of(project.command(&format!("check --json {flags}")).arg(root("fixtures").join(path)));
        for report in serde_json::from_str::<Value>(&output.stdout).unwrap()["reports"].as_array_mut().unwrap() {
            schemas.validate(report, schema).unwrap();
            outcomes.insert(report["outcome"].take().to_string());
            assert!(schemas.validate(report, schema).is_err());
        }
    }
    assert_eq!(outcomes.len(), 4);
}

#[test]
fn watch_runs_again_when_an_import_changes() {
    let model = "module m { import lib.* from \"../lib/lib\" var x: int action init = x' = 0 action step = x' = x invariant low = x < N }";
    let project = Project::new(&[("specs/m.qnt", model), ("lib/lib.qnt", "module lib { pure val N = 1 }")]);
    let mut watcher = project.command("check specs --watch").stdout(Stdio::piped()).spawn().unwrap();
    let mut verdicts = BufReader::new(watcher.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("m: "));
    let first = verdicts.next().unwrap();
    project.edit("lib/lib.qnt", "N = 1", "N = 0");
    let second = verdicts.next().unwrap();
    watcher.kill().and_then(|()| watcher.wait()).unwrap();
    assert!(
        first.starts_with("m: no_counterexample") && second.starts_with("m: counterexample_found"),
        "{first}\n{second}"
    );
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let project = Project::with("fixtures/data/wallet.md");
    for (line, status) in
        [("check wallet.md", 1), ("export wallet.md --format tla", 0), ("schema", 0), ("check x", 2), ("--help", 0)]
    {
        let closed = || std::io::pipe().unwrap().1;
        assert_eq!(
            project.command(line).stdout(closed()).stderr(closed()).status().unwrap().code(),
            Some(status),
            "{line}"
        );
    }
    let coloured = |variable| {
        Output::of(
            project.command("check wallet.md").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").env(variable, "1"),
        )
        .stdout
        .contains('\x1b')
    };
    assert!(coloured("OTHER") && !coloured("NO_COLOR"));
}
