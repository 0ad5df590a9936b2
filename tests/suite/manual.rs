//! The manual is run, so that it stays true.

use std::process::Command;

use crate::support::{Output, Project, root};

/// A fence with a file name is saved, a `diff` edits that file, and a `console` shows commands with all that they
/// print.
#[test]
fn the_tutorial_says_what_happens() {
    let (text, project) = (std::fs::read_to_string(root("docs/tutorial.md")).unwrap(), Project::new(&[]));
    let (mut file, mut commands) = ("", 0);
    for (head, body) in text.split("```").skip(1).step_by(2).map(|fence| fence.split_once('\n').unwrap()) {
        match head {
            "diff" => {
                let side =
                    |sign| body.lines().filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n");
                project.edit(file, &side('-'), &side('+'));
            }
            "console" => {
                for (line, expected) in body.split("$ specodelic ").skip(1).map(|own| own.split_once('\n').unwrap()) {
                    let mut shell = Command::new("sh");
                    shell.args(["-c", &format!("\"$0\" {line}"), env!("CARGO_BIN_EXE_specodelic")]);
                    assert_eq!(Output::of(shell.current_dir(project.path("")).env("NO_COLOR", "1")).stdout, expected);
                    commands += 1;
                }
            }
            _ => {
                file = head.split_once(' ').unwrap().1;
                project.write(file, body);
            }
        }
    }
    assert_eq!(commands, 6);
}

#[test]
fn links_lead_somewhere() {
    let pages = std::fs::read_dir(root("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root("README.md")]);
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name("").join(file);
            let slug =
                |line: &str| line.trim_start_matches(['#', ' ']).replace('`', "").replace(' ', "-").to_lowercase();
            let has_anchor = || std::fs::read_to_string(&target).unwrap().lines().any(|line| slug(line) == anchor);
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link}", page.display());
        }
    }
}
