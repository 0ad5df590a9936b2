//! The `outcomes` command.

use itertools::Itertools;
use specodelic::outcomes::{Outcome, Outcomes, outcomes};
use specodelic::report::counted;
use specodelic::show::terminal::table;
use specodelic::spec::Spec;
use specodelic::{Error, Options, Selection};

use super::{CLEAN, FAILED, Status, UNDECIDED, args, monitor, say, say_json};

/// How many outcomes are shown to people.
const SHOWN: usize = 32;

pub fn run(args: &args::Outcomes, json: bool) -> Status {
    let mut options =
        Options { engine: args.engine, solver: args.solver.choice(), ..args.effort.options(&args.input.what) };
    options.selection.observed = args.observe.clone();
    let Selection { invariants, temporal, inductive, deadlock, .. } = &options.selection;
    if !invariants.is_empty() || !temporal.is_empty() || inductive.is_some() || *deadlock {
        return Err(Error::new("usage", "`outcomes` decides no claim, so it takes no flag that makes one")
            .with_hint("give `--invariant`, `--temporal`, `--deadlock` and `--inductive-invariant` to `check`"));
    }
    let pool = options.pool()?;
    let spec = pool.install(|| specodelic::load_one(&args.input.paths, &options))?;
    let found = monitor::during(&options.budget, options.timeout, json, || {
        specodelic::budget::on_deep_stack(|| outcomes(&spec, &options, &pool))
    })?;
    if json {
        say_json(&found.to_json(&spec))
    } else {
        say(&render(&spec, &found))
    }
    Ok(match () {
        () if found.fails() => FAILED,
        () if found.gap.is_some() && !args.allow_undecided => UNDECIDED,
        () => CLEAN,
    })
}

fn schedule(Outcome { trace, .. }: &Outcome) -> String {
    let labels = trace.steps.iter().map(|step| &step.label).chain(&trace.failing);
    labels
        .enumerate()
        .filter(|(number, label)| *number > 0 || !label.inputs.is_empty())
        .map(|(_, label)| label)
        .join(", ")
}

fn render(spec: &Spec, found: &Outcomes) -> String {
    let extent = if found.gap.is_some() { "perhaps more" } else { "every run ends" };
    let values = spec.value_bound.map(|bound| bound.describe() + ", ").unwrap_or_default();
    let mut text = format!(
        "{}: {} ({extent}, {values}{})\n",
        spec.id,
        counted(found.outcomes.len(), "outcome"),
        found.engine.name()
    );
    let rows = found.outcomes.iter().filter_map(|own| Some((own, own.values.as_ref()?)));
    let shown = rows
        .clone()
        .take(SHOWN)
        .map(|(own, values)| values.iter().map(ToString::to_string).chain([schedule(own)]).collect());
    if rows.clone().next().is_some() {
        text += &table([found.observed.iter().cloned().chain(["run".into()]).collect()].into_iter().chain(shown));
    }
    text.extend(
        rows.count().checked_sub(SHOWN + 1).map(|more| format!("  and {} more; `--json` lists all\n", more + 1)),
    );
    for (own, error) in found.outcomes.iter().filter_map(|own| Some((own, own.trace.error.as_ref()?))) {
        text += &format!("\n  a run fails: {}\n    {}\n", error.describe(&spec.model.program), schedule(own));
    }
    for own in &found.sensitive {
        let name = &found.observed[own.value];
        text += &format!("\n  `{name}` depends on the order; these runs part at step {}\n", own.parts_at);
        let row = |run: &Outcome| {
            vec![
                String::new(),
                format!("{name} = {}", run.values.iter().map(|all| &all[own.value]).join("")),
                schedule(run),
            ]
        };
        text += &table(own.runs.iter().map(row));
    }
    if !found.insensitive().is_empty() {
        text += &format!("\n  not sensitive: {}\n", found.insensitive().join(", "));
    }
    text.extend(found.gap.as_ref().map(|why| format!("\n  why: {why}\n")));
    text
}
