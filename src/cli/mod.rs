//! The command line. It only parses and prints.

mod args;
mod bench;
mod check;
mod conformance;
mod diagnose;
mod flags;
mod monitor;
mod outcomes;
mod referee;
mod test;
mod watch;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use annotate_snippets::Renderer;
use clap::{CommandFactory, Parser};
use itertools::Itertools;
use serde_json::json;
use specodelic::budget::Budget;
use specodelic::report::counted;
use specodelic::report::label;
use specodelic::show::ci::{self, Case};
use specodelic::show::terminal::painted;
use specodelic::show::terminal::table;
use specodelic::solver::Solvers;
use specodelic::{Error, Limits, Options, Outcome, Report, export, files, lang};

use self::args::{Cli, Command};
use self::flags::{Ci, Input};

const CLEAN: u8 = 0;
const FAILED: u8 = 1;
const BAD_INPUT: u8 = 2;
const UNDECIDED: u8 = 3;

type Status = Result<u8, Error>;

pub fn main() -> ExitCode {
    let Cli { command, json, watch } = Cli::parse();
    let status = match command {
        _ if watch => watch::run(command.paths()),
        Command::Check(args) => check::run(&args, json),
        Command::Gate { input, out_dir } => gate(&input, &out_dir, json),
        Command::Diagnose(args) => diagnose::run(args, json),
        Command::Outcomes(args) => outcomes::run(&args, json),
        Command::Typecheck { paths } => typecheck(&paths, json),
        Command::Test(args) => test::run(args, json),
        Command::Export(args) => export(args, json),
        Command::Conformance(command) => conformance::run(command, json),
        Command::Bench(args) => bench::run(args, json),
        Command::Referee(args) => referee::run(args, json),
        Command::Solvers => Ok(solvers(json)),
        Command::Schema => {
            say_json(&Report::schema());
            Ok(CLEAN)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "specodelic", &mut script);
            say(&String::from_utf8_lossy(&script));
            Ok(CLEAN)
        }
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        if json {
            say_json(&json!({"errors": errors_json(std::slice::from_ref(&error))}));
        }
        complain(&[error])
    }))
}

/// A reader that has gone away is no reason to fail, so errors in writing are ignored.
fn say(text: &str) {
    anstream::stdout().write_all(text.as_bytes()).ok();
}

fn say_json(value: &serde_json::Value) {
    say(&format!("{value:#}\n"));
}

fn warn(text: &str) {
    writeln!(anstream::stderr(), "{}: {text}", painted("warning", Outcome::TimedOut)).ok();
}

/// Shows errors, and gives the exit status that they call for.
fn complain(errors: &[Error]) -> u8 {
    errors.iter().for_each(|error| _ = writeln!(anstream::stderr(), "{}", error.render(&Renderer::styled())));
    if errors.is_empty() { CLEAN } else { BAD_INPUT }
}

fn errors_json(errors: &[Error]) -> serde_json::Value {
    let entry = |error: &Error| {
        let place = error.place.as_ref();
        json!({"label": error.label, "message": error.message, "hint": error.hint, "file": place.map(|p| &p.path), "line": place.map(|p| p.line)})
    };
    errors.iter().map(entry).collect()
}

/// Removes what an earlier run left at these outputs, which would pass for the results of one that does not write them.
fn clear_outputs(flags: &Ci, others: &[&Option<PathBuf>]) -> Result<(), Error> {
    let paths = [&flags.sarif, &flags.junit].into_iter().chain(others.iter().copied()).flatten();
    if let Some(path) =
        paths.clone().filter(|path| !files::is_stream(path)).duplicates_by(|path| files::tidy(path)).next()
    {
        return Err(Error::new("usage", format!("two outputs would be written to {}", path.display())));
    }
    // One that cannot be removed cannot be replaced either, which is reported then.
    paths.filter(|path| !files::is_stream(path)).for_each(|path| _ = std::fs::remove_file(path));
    Ok(())
}

/// Writes the files for CI that were asked for. `errors` are among the results, and get those of writing them.
fn write_for_ci(flags: &Ci, cases: impl Fn() -> Vec<Case>, errors: &mut Vec<Error>) {
    let all = || errors.iter().map(Case::of_error).chain(cases()).collect::<Vec<_>>();
    let sarif = flags.sarif.as_ref().map(|path| files::save(path, format!("{:#}\n", ci::sarif(&all())).as_bytes()));
    let junit = flags.junit.as_ref().map(|path| files::save(path, ci::junit(&all(), flags.allow_undecided).as_bytes()));
    errors.extend([sarif, junit].into_iter().flatten().filter_map(Result::err));
}

fn gate(input: &Input, folder: &Path, json: bool) -> Status {
    let gate =
        specodelic::gate(&input.paths, folder, &Options { selection: input.what.selection(), ..Options::default() })?;
    gate.warnings.iter().for_each(|warning| warn(warning));
    if json {
        let specs = gate.specs.iter().map(|(id, verdict)| {
            let (report, rejection) = (verdict.as_ref().ok(), verdict.as_ref().err());
            let (guarantee, bound) = (report.map(|own| own.guarantee), report.map(|own| &own.bound));
            json!({"id": id, "accepted": report.is_some(), "guarantee": guarantee, "bound": bound, "rejection": rejection})
        });
        say_json(
            &json!({"accepted": gate.is_open(), "specs": specs.collect::<Vec<_>>(), "errors": errors_json(&gate.errors)}),
        );
    }
    for (id, verdict) in gate.specs.iter().filter(|_| !json) {
        say(&match verdict {
            Ok(report) => {
                let steps = report.bound.max_steps.filter(|_| report.guarantee == Some(specodelic::Guarantee::Bounded));
                let extent =
                    steps.map_or(label(report.guarantee), |steps| format!("within {} only", counted(steps, "step")));
                let values = report.bound.values.map(|values| format!(", {}", values.describe())).unwrap_or_default();
                format!("{id}: {} ({extent}{values})\n", painted("current and clean", Outcome::NoCounterexample))
            }
            Err(rejection) => {
                format!("{id}: {}: {}\n", painted(rejection.label, Outcome::CounterexampleFound), rejection.reason)
            }
        });
    }
    Ok(complain(&gate.errors).max(if gate.is_open() { CLEAN } else { FAILED }))
}

fn typecheck(paths: &[PathBuf], json: bool) -> Status {
    let (files, lang::InputSet { errors, warnings, .. }) =
        Options::default().pool()?.install(|| lang::typecheck(paths))?;
    warnings.iter().for_each(|warning| warn(warning));
    if json {
        say_json(&json!({"files": files, "errors": errors_json(&errors)}));
    } else if errors.is_empty() {
        say(&format!("{}: no errors\n", counted(files, "file")));
    }
    Ok(complain(&errors))
}

fn export(
    args::Export { format, max_steps, max_states, timeout_secs, out, input }: args::Export,
    json: bool,
) -> Status {
    let timeout = timeout_secs.map(Duration::from_secs);
    let options = Options {
        selection: input.what.selection(),
        limits: Limits { max_steps, max_states, ..Limits::default() },
        budget: Budget::default().within(timeout),
        cache: flags::cache(),
        ..Options::default()
    };
    let pool = options.pool()?;
    let bytes = monitor::during(&options.budget, timeout, json, || {
        pool.install(|| {
            let spec = specodelic::load_one(&input.paths, &options)?;
            export::omissions(&spec, format).iter().for_each(|warning| warn(warning));
            export::export(&spec, format, &options, &pool)
        })
    })?;
    match out {
        Some(path) => files::save(&path, &bytes)?,
        None => drop(std::io::stdout().write_all(&bytes)),
    }
    Ok(CLEAN)
}

fn solvers(json: bool) -> u8 {
    let survey = Solvers::survey();
    if json {
        let entries = survey.iter().map(|(name, found)| match found {
            Ok(identity) => json!({"name": name, "found": true, "version": identity.version, "path": identity.path}),
            Err(why) => json!({"name": name, "found": false, "reason": why.to_string()}),
        });
        say_json(&json!({"solvers": entries.collect::<Vec<_>>()}));
    } else {
        say(&table(survey.into_iter().map(|(name, found)| match found {
            Ok(identity) => vec![
                name.into(),
                identity.version,
                identity.path.map_or("built in".into(), |path| path.display().to_string()),
            ],
            Err(why) => vec![name.into(), "-".into(), why.to_string()],
        })));
    }
    CLEAN
}
