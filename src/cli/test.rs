//! The `test` command.

use std::io::Write;
use std::time::Duration;

use annotate_snippets::Renderer;
use serde_json::json;
use specodelic::report::counted;
use specodelic::show::terminal::painted;
use specodelic::{Options, Outcome, Selection, testing};

use super::{CLEAN, FAILED, Status, args, errors_json, monitor, say, say_json, warn};

pub fn run(args: args::Test, json: bool) -> Status {
    let options = Options {
        selection: Selection { main: args.main, constants: args.constants, ..Selection::default() },
        ..Options::default()
    };
    let (pool, timeout) = (options.pool()?, args.timeout_secs.map(Duration::from_secs));
    let budget = options.budget.within(timeout);
    let samples = args.max_samples.unwrap_or(if args.seed.is_some() { 1 } else { 10_000 });
    let (seed, wanted) =
        (args.seed.unwrap_or_else(|| fastrand::u64(..1 << 48)), |name: &str| args.pattern.is_match(name));
    let results = monitor::during(&budget, timeout, json, || {
        pool.install(|| testing::run(&args.path, &options.selection, wanted, seed, samples, &budget))
    })?;
    let names = |failed: bool| {
        results
            .iter()
            .filter(|result| result.failure.is_some() == failed)
            .map(|result| &result.name)
            .collect::<Vec<_>>()
    };
    let (passed, failed) = (names(false), names(true));
    for result in &results {
        result.printed.iter().for_each(|line| _ = writeln!(anstream::stderr(), "> {line}"));
        let text = match &result.failure {
            None => format!(
                "{} {} ({})\n",
                painted("ok", Outcome::NoCounterexample),
                result.name,
                counted(result.samples, "sample")
            ),
            Some((error, seed)) => {
                let failed = painted("failed", Outcome::CounterexampleFound);
                format!("{failed} {} (repeat with --seed {seed})\n{}\n", result.name, error.render(&Renderer::styled()))
            }
        };
        say(if json { "" } else { &text });
    }
    if json {
        let failures =
            results.iter().filter_map(|result| result.failure.as_ref().map(|(error, seed)| (result, error, seed)));
        let failures = failures.map(|(result, error, seed)| json!({"name": result.name, "seed": seed, "error": errors_json(std::slice::from_ref(error))[0]}));
        say_json(&json!({"passed": passed, "failed": failed, "failures": failures.collect::<Vec<_>>()}));
    } else {
        say(&format!("{} passed, {} failed\n", passed.len(), failed.len()));
    }
    if results.is_empty() {
        warn(&format!("no test matches `{}`", args.pattern));
    }
    Ok(if failed.is_empty() && !passed.is_empty() { CLEAN } else { FAILED })
}
