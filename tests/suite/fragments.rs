//! Rust fragments: what they may do, and what they may not.

use crate::support::{Output, Project, spec};

fn door(fragment: &str) -> Project {
    Project::new(&[("specs/door.md", &spec("door", &[("rule", &format!("**rust:** {fragment}"))], "a>b b>c"))])
}

#[test]
fn the_pure_standard_library_is_there() {
    let fragment = r#"let env = 1; let m: std::collections::HashMap<_, _> = [(state.to_string(), vec![env])].into(); println!("{m:?}");
        env != 2 && ::std::cmp::max(m.len(), *std::sync::Arc::new(0)) == 1 && format!("{state}!").len() == 2 // done"#;
    door(&fragment.replace('\n', " ")).run("check").expect(0, "no_counterexample");
}

#[test]
fn nothing_outside_can_be_reached() {
    for (fragment, label) in [
        (r#"use std::{fs}; fs::read("x").is_ok()"#, "fragment_compile"),
        (r#"::std :: env :: var("HOME").is_ok()"#, "fragment_compile"),
        ("std::{io}::stdin(); true", "fragment_compile"),
        ("true } fn other() -> bool { true", "fragment_compile"),
        (r#"include_str !("x").is_empty()"#, "fragment_extraction"),
        (r#"use core::option_env as e; e!("HOME").is_some()"#, "fragment_extraction"),
        (r#"macro_rules! call { ($m:ident) => { $m!("HOME") } } call!(env).is_empty()"#, "fragment_extraction"),
        (r#"#[path = "x"] mod other; true"#, "fragment_extraction"),
    ] {
        door(fragment).run("check").expect(2, label);
    }
}

#[test]
fn a_loop_or_an_abort_is_never_a_pass() {
    for fragment in
        [r#"while state == "b" {} true"#, r#"fn down(n: u64) -> u64 { down(n + 1) + 1 } state != "b" || down(0) > 0"#]
    {
        door(fragment).run("check").expect(3, "loops or aborts in `b`");
    }
}

#[test]
fn one_bad_fragment_does_not_spoil_another_file() {
    let project = door("state.len() == 1 && 0u8 == Default::default()");
    let meddler = "**rust:** struct Z; impl PartialEq<Z> for u8 { fn eq(&self, _: &Z) -> bool { true } } state";
    project.write("specs/gate.md", spec("gate", &[("rule", meddler)], "a>b"));
    project.run("check").expect(2, "specs/gate.md");
    assert_eq!(project.report("door")["outcome"], "no_counterexample");
}

#[test]
fn a_cached_fragment_needs_no_compiler() {
    let project = door("state.len() < 2");
    let run = |rustc: &str| {
        Output::of(project.command("check").env("SPECODELIC_CACHE", project.path("cache")).env("RUSTC", rustc))
    };
    run("no-such-compiler").expect(2, "missing_runner");
    run("rustc").expect(0, "no_counterexample");
    run("no-such-compiler").expect(0, "no_counterexample");
    project.edit("specs/door.md", "< 2", "< 1");
    run("rustc").expect(1, "false in \"a\"");
}
