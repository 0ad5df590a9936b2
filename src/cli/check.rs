//! The `check` command.

use std::path::Path;

use itertools::Itertools;
use serde_json::json;
use specodelic::engine::tlc::Tlc;
use specodelic::report::counted;
use specodelic::report::{itf, label};
use specodelic::show::ci::Case;
use specodelic::show::html;
use specodelic::show::terminal::render;
use specodelic::{Engine, Error, Options, Outcome, Run, files};

use super::args::Check;
use super::{
    CLEAN, FAILED, Status, UNDECIDED, clear_outputs, complain, errors_json, monitor, say, say_json, warn, write_for_ci,
};

/// The exit status of a process that a second Ctrl-C ends.
const INTERRUPTED: i32 = 130;

pub fn run(args: &Check, json: bool) -> Status {
    clear_outputs(&args.ci, &[&args.html, &args.out_itf, &args.certificate])?;
    let wants_proof =
        args.certificate.is_some() || args.show_invariant || args.input.what.selection().inductive.is_some();
    let engine = match args.engine {
        Engine::Auto if wants_proof => Engine::Smt,
        Engine::Bfs | Engine::Stateright | Engine::Tlc if wants_proof => {
            return Err(Error::new(
                "usage",
                "`--inductive-invariant`, `--certificate` and `--show-invariant` need `--engine smt`",
            ));
        }
        engine => engine,
    };
    let (solver, certificate) = (args.solver.choice(), args.certificate.is_some());
    let tlc = (engine == Engine::Tlc).then(|| Tlc::find(args.effort.tlc_jar.as_deref())).transpose()?;
    let options = Options {
        engine,
        solver,
        tlc,
        certificate,
        all_claims: args.all_claims,
        ..args.effort.options(&args.input.what)
    };
    let (budget, mut pressed) = (options.budget.clone(), false);
    // Without the handler, Ctrl-C just ends the process, which leaves no report and no child.
    ctrlc::set_handler(move || {
        if std::mem::replace(&mut pressed, true) { std::process::exit(INTERRUPTED) } else { budget.cancel() }
    })
    .ok();

    // The files of an earlier run have to be replaced even if there is nothing to check now.
    let mut run =
        monitor::during(&options.budget, options.timeout, json, || specodelic::check(&args.input.paths, &options))
            .unwrap_or_else(|error| Run { checked: Vec::new(), errors: vec![error], warnings: Vec::new() });
    let written = [
        run.write(&args.out_dir),
        args.out_itf.as_deref().map_or(Ok(()), |path| write_traces(&run, path)),
        args.certificate.as_deref().map_or(Ok(()), |path| write_certificates(&run, path)),
        args.html.as_deref().map_or(Ok(()), |path| files::save(path, html::page(&run, &options)?.as_bytes())),
    ];
    let outcome = run.outcome();
    run.errors.extend(written.into_iter().filter_map(Result::err));
    write_for_ci(&args.ci, || run.checked.iter().flat_map(Case::of_check).collect(), &mut run.errors);
    run.warnings.iter().for_each(|warning| warn(warning));
    if json {
        let reports: Vec<_> = run.checked.iter().map(|checked| &checked.report).collect();
        let errors = errors_json(&run.errors);
        say_json(&json!({"outcome": outcome, "reports": reports, "errors": errors, "warnings": run.warnings}));
    } else {
        say(&run.checked.iter().map(|checked| render(checked, args.show_invariant)).join("\n"));
        if run.checked.len() > 1 {
            let counts = run.checked.iter().map(|checked| checked.report.outcome).sorted().dedup_with_count();
            say(&format!(
                "\n{}: {}\n",
                counted(run.checked.len(), "spec"),
                counts.map(|(n, outcome)| format!("{n} {}", label(outcome))).join(", ")
            ));
        }
    }
    let status = match outcome {
        _ if !run.errors.is_empty() => complain(&run.errors),
        Outcome::CounterexampleFound => FAILED,
        Outcome::TimedOut | Outcome::ExplorationOnly if !args.ci.allow_undecided => UNDECIDED,
        _ => CLEAN,
    };
    // The process is about to end, which frees a large run far more quickly.
    std::mem::forget(run);
    Ok(status)
}

/// The counterexamples, and then the runs that reach observations. Without `{seq}`, only the first is written.
fn write_traces(run: &Run, pattern: &Path) -> Result<(), Error> {
    let violations = run
        .checked
        .iter()
        .flat_map(|checked| checked.exploration.traces.iter().map(move |trace| (checked, trace, "violation")));
    let observed = run
        .checked
        .iter()
        .flat_map(|checked| checked.exploration.observations.iter().flatten().map(move |trace| (checked, trace, "ok")));
    let numbered = pattern.to_str().filter(|pattern| pattern.contains("{seq}"));
    for (number, (checked, trace, status)) in
        violations.chain(observed).take(if numbered.is_some() { usize::MAX } else { 1 }).enumerate()
    {
        let path = numbered
            .map_or(pattern.into(), |pattern| std::path::PathBuf::from(pattern.replace("{seq}", &number.to_string())));
        files::save(&path, format!("{}\n", itf::trace(&checked.spec, trace, status)).as_bytes())?;
    }
    Ok(())
}

fn write_certificates(run: &Run, path: &Path) -> Result<(), Error> {
    let mut scripts = Vec::new();
    for checked in &run.checked {
        match checked.exploration.effort.proof.as_ref().and_then(|proof| proof.certificate.as_deref()) {
            Some(script) => scripts.push(script),
            None => warn(&format!("{} has no proof by induction, so it has no certificate", checked.spec.id)),
        }
    }
    if scripts.is_empty() { Ok(()) } else { files::save(path, scripts.join("(reset)\n").as_bytes()) }
}
