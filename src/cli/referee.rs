//! The `referee` command.

use itertools::Itertools;
use serde_json::json;
use specodelic::engine::tlc::Tlc;
use specodelic::referee::hunt::{Hunt, hunt};
use specodelic::referee::{Case, Contender, Totals, referee};
use specodelic::report::counted;
use specodelic::report::label;
use specodelic::show::terminal::table;
use specodelic::{Options, files};

use super::args::Referee;
use super::{CLEAN, FAILED, Status, UNDECIDED, monitor, say, say_json};

/// So that an engine that cannot finish does not hold up the others.
const DEFAULT_TIMEOUT_SECS: u64 = 10;

pub fn run(mut args: Referee, json: bool) -> Status {
    args.effort.timeout_secs.get_or_insert(DEFAULT_TIMEOUT_SECS);
    let tlc = args.effort.tlc_jar.as_deref().map(|jar| Tlc::find(Some(jar))).transpose()?;
    let options = Options { tlc, ..args.effort.options(&args.input.what) };
    let solvers = args.solvers.names();
    let (totals, data, text) = match args.random {
        Some(count) => {
            let seeds = args.seed..args.seed.saturating_add(count);
            let Hunt { totals, mix, catches } = monitor::during(&options.budget, options.timeout, json, || {
                hunt(seeds, args.only_temporal, &solvers, &options)
            })?;
            let mut text = format!(
                "several states: {}, violated after a step: {}, lassos: {}, run-time errors: {}, with a verified claim: {}\n",
                mix.several_states,
                mix.violated_after_a_step,
                mix.lassos,
                mix.run_time_errors,
                mix.with_a_verified_claim
            );
            for catch in &catches {
                let path = args.out_dir.join(format!("disagreement-{}.{}", catch.seed, catch.extension));
                files::save(&path, catch.text.as_bytes())?;
                text += &format!("{} with {}:\n  {}\n", path.display(), catch.flags, catch.disagreements.join("\n  "));
            }
            let data = json!({"totals": totals, "mix": mix, "catches": catches});
            (totals, data, text)
        }
        None => {
            let cases = monitor::during(&options.budget, options.timeout, json, || {
                referee(&args.input.paths, &Contender::all(&solvers, &options), &options)
            })?;
            let mut totals = Totals::default();
            cases.iter().for_each(|case| totals.add(case));
            let data = json!({"totals": totals, "specs": cases});
            (totals, data, cases.iter().map(matrix).join("\n"))
        }
    };
    if json {
        say_json(&data);
    } else {
        let Totals { specs, encoded, refused, agreeing, undecided, disagreeing, witnesses_replayed, outcomes_compared } =
            &totals;
        let refusals: String = refused.iter().map(|(reason, runs)| format!("  {runs} refused: {reason}\n")).collect();
        say(&format!(
            "{text}\n{}: {agreeing} agreeing, {undecided} undecided, {disagreeing} disagreeing\n",
            counted(*specs, "spec")
        ));
        say(&format!(
            "  {encoded} runs encoded, {witnesses_replayed} witnesses replayed, {outcomes_compared} sets of outcomes compared\n{refusals}"
        ));
    }
    Ok(match totals {
        Totals { disagreeing: 1.., .. } => FAILED,
        Totals { agreeing: 0, .. } => UNDECIDED,
        _ => CLEAN,
    })
}

fn matrix(case: &Case) -> String {
    let rows = case.reports.iter().map(|(name, report)| {
        let length = report.witness.trace.as_ref().map(|trace| counted(trace.len().saturating_sub(1), "step"));
        let states = (report.states_explored > 0 && length.is_none()).then(|| counted(report.states_explored, "state"));
        vec![name.clone(), label(report.outcome), length.or(states).unwrap_or_else(|| label(report.guarantee))]
    });
    let evidence: String = case.disagreements.iter().map(|line| format!("  {line}\n")).collect();
    format!("{}: {}\n{}{evidence}", case.id, label(case.ruling), table(rows))
}
