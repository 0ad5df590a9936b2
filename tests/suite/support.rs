//! A scratch folder to run the binary or the library in, and specs to put there.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use specodelic::solver::Solvers;
use specodelic::{Engine, Options, Report, Selection};

pub const ENGINES: [Engine; 3] = [Engine::Smt, Engine::Stateright, Engine::Bfs];

pub struct Project(tempfile::TempDir);

pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn root(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// Whether a solver is there. `make test` needs Z3; a plain `cargo test` says what it leaves out.
pub fn has_solver(name: &str) -> bool {
    static FOUND: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(Solvers::found);
    let found = FOUND.iter().any(|known| known == name);
    if !found {
        assert!(name == "cvc5" || std::env::var_os("SPECODELIC_REQUIRE_Z3").is_none(), "{name} is missing");
        left_out::<()>(name);
    }
    found
}

pub fn left_out<T>(missing: &str) -> Option<T> {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    // Written past the harness, which would hide it for a test that passes.
    std::io::stderr().write_all(format!("left out, for want of {missing}: part of {test}\n").as_bytes()).unwrap();
    None
}

pub fn options(engine: Engine, invariant: &str) -> Options {
    let invariants = Some(invariant.to_owned()).filter(|text| !text.is_empty()).into_iter().collect();
    Options {
        engine,
        selection: Selection { invariants, ..Selection::default() },
        timeout: Some(std::time::Duration::from_secs(120)),
        cache: Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")),
        ..Options::default()
    }
}

pub fn check(path: &Path, options: &Options) -> Report {
    let mut run = specodelic::check(&[path.to_owned()], options).unwrap();
    assert!(run.errors.is_empty(), "{}", run.errors[0]);
    run.checked.remove(0).report
}

/// The number of steps of the counterexample.
pub fn steps(report: &Report) -> Option<usize> {
    report.witness.trace.as_ref().map(|trace| trace.len().saturating_sub(1))
}

/// A plain spec. Transitions are `from>to`, and the states are listed as they first appear.
pub fn spec(id: &str, invariants: &[(&str, &str)], transitions: &str) -> String {
    let arrows: Vec<_> = transitions.split(' ').map(|arrow| arrow.split_once('>').unwrap()).collect();
    let states = itertools::Itertools::unique(arrows.iter().flat_map(|&(from, to)| [from, to]));
    let mut text = format!("---\nid: {id}\nkind: intent\nstatement: \"THE {id} SHALL work.\"\n---\n\nSome prose.\n\n");
    text += "## Constraints\n\n| id | kind | expr | traces_to |\n|---|---|---|---|\n";
    text.extend(invariants.iter().map(|(name, expr)| format!("| {name} | invariant | `{expr}` | [[{id}]] |\n")));
    text += "\n## Model\n\n### States\n\n";
    text.extend(states.map(|state| format!("- `{state}`\n")));
    text += "\n### Transitions\n\n| id | from | to | guard |\n|---|---|---|---|\n";
    text.extend(arrows.iter().map(|(from, to)| format!("| {from}_{to} | {from} | {to} | ready |\n")));
    text
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// With a copy of a file of this repository, under its own name.
    pub fn with(file: &str) -> Project {
        Project::new(&[(file.rsplit('/').next().unwrap(), &std::fs::read_to_string(root(file)).unwrap())])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} has no {old}");
        self.write(name, self.read(name).replace(old, new));
    }

    pub fn report(&self, stem: &str) -> Value {
        serde_json::from_str(&self.read(&format!("specodelic/{stem}.check.json"))).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_specodelic"));
        command.args(line.split_whitespace()).current_dir(self.0.path()).env("NO_COLOR", "1");
        command.env_remove("TLA2TOOLS_JAR");
        command.env("SPECODELIC_CACHE", options(Engine::Auto, "").cache.unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Output {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output { status: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")), stdout, stderr }
    }

    /// Asserts the exit status, and that the output says `text`.
    #[track_caller]
    pub fn expect(self, status: i32, text: &str) -> Output {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.status == status && said.contains(text),
            "wanted {status} and {text:?}, got {}:\n{said}",
            self.status
        );
        self
    }
}
