//! The `bench` command. Each measurement is a `check` in a process of its own, so that its memory is its own.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use bytesize::ByteSize;
use serde::Serialize;
use specodelic::report::label;
use specodelic::show::terminal::table;
use specodelic::{Engine, Error, Outcome, Report, lang};
use wait4::Wait4;

use super::args::Bench;
use super::{Status, complain, say, say_json};

/// So that one slow engine does not hold up the comparison.
const DEFAULT_TIMEOUT_SECS: u64 = 60;

#[derive(Serialize)]
struct Measurement {
    spec: String,
    engine: &'static str,
    solver: Option<String>,
    outcome: Outcome,
    guarantee: Option<specodelic::Guarantee>,
    states: u64,
    seconds: f64,
    peak_memory_bytes: u64,
}

pub fn run(mut args: Bench, json: bool) -> Status {
    args.effort.timeout_secs.get_or_insert(DEFAULT_TIMEOUT_SECS);
    let options = args.effort.options(&args.input.what);
    let set = options.pool()?.install(|| lang::load(&args.input.paths, &options.selection, &options.budget))?;
    let names = args.solvers.names();
    let (flags, mut measurements) = ([args.input.what.flags(), args.effort.flags()].concat(), Vec::new());
    for (spec, &engine) in itertools::iproduct!(&set.specs, &args.engine) {
        let solvers = if engine == Engine::Smt { names.iter().map(Some).collect() } else { vec![None] };
        for solver in solvers {
            let measured = measure(&spec.path, &spec.stem, engine, solver, &flags);
            measurements.push(
                measured
                    .map_err(|why| Error::new("bench", format!("`check {}` failed: {why}", spec.path.display())))?,
            );
        }
    }
    if json {
        say_json(&serde_json::json!({"measurements": measurements}));
    } else {
        let row = |m: Measurement| {
            let (engine, verdict) = (
                format!("{} {}", m.engine, m.solver.unwrap_or_default()),
                format!("{} {}", label(m.outcome), label(m.guarantee)),
            );
            let states = if m.states == 0 { "-".into() } else { m.states.to_string() };
            vec![
                m.spec,
                engine,
                verdict,
                format!("{:.3} s", m.seconds),
                states,
                ByteSize::b(m.peak_memory_bytes).to_string(),
            ]
        };
        let header = ["spec", "engine", "verdict", "time", "states", "peak memory"].map(String::from).to_vec();
        say(&table([header].into_iter().chain(measurements.into_iter().map(row))));
    }
    Ok(complain(&set.errors))
}

fn measure(
    path: &Path,
    stem: &str,
    engine: Engine,
    solver: Option<&String>,
    flags: &[String],
) -> std::io::Result<Measurement> {
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(std::env::current_exe()?));
    command
        .args(["check", "--engine", engine.name()])
        .args(solver.map(|solver| format!("--solver={solver}")))
        .args(flags);
    command.arg("--out-dir").arg(folder.path()).arg("--").arg(path).stdout(Stdio::null());
    let start = Instant::now();
    let usage = command.spawn()?.wait4()?.rusage;
    let seconds = start.elapsed().as_secs_f64();
    let report: Report = serde_json::from_slice(&std::fs::read(specodelic::report::paths(folder.path(), stem).0)?)?;
    let Report { id, outcome, guarantee, states_explored, .. } = report;
    Ok(Measurement {
        spec: id,
        engine: engine.name(),
        solver: solver.cloned(),
        outcome,
        guarantee,
        states: states_explored,
        seconds,
        peak_memory_bytes: usage.maxrss,
    })
}
