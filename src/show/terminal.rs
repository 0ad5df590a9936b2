//! A checked spec as people read it. The text has ANSI styles, which the output stream strips where they are unwanted.

use std::fmt::Write;

use annotate_snippets::{Group, Level, Renderer};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::budget::Budget;
use crate::check::Checked;
use crate::claims::Status;
use crate::engine::Guarantee;
use crate::error::snippet;
use crate::eval::replay::{Step, Trace};
use crate::eval::{Evaluator, Halt, Label};
use crate::model::diff::changes;
use crate::model::extent::Extent;
use crate::model::{Claim, Model, NO_DEADLOCK, Property, Value};
use crate::report::{Outcome, Report, counted, label};
use crate::spec::{Spec, ValueBound};

pub fn painted(text: &str, outcome: Outcome) -> String {
    let colour = match outcome {
        Outcome::CounterexampleFound => AnsiColor::Red,
        Outcome::NoCounterexample => AnsiColor::Green,
        Outcome::TimedOut | Outcome::ExplorationOnly => AnsiColor::Yellow,
    };
    let style = Style::new().bold().fg_color(Some(colour.into()));
    format!("{style}{text}{style:#}")
}

/// Columns as wide as their cells, which may have several lines.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).add_rows(rows);
    table.lines().map(|line| format!(" {}\n", line.trim_end())).collect()
}

/// With `lemmas`, the invariant of a proof is shown too.
pub fn render(Checked { spec, report, exploration, .. }: &Checked, lemmas: bool) -> String {
    let model = &spec.model;
    let mut out = format!("{}: {} {}\n", report.id, painted(&label(report.outcome), report.outcome), summary(report));
    let claims = report.claims.iter().map(|claim| {
        let reason =
            claim.reason.clone().filter(|reason| report.reason.as_ref().is_none_or(|own| !own.ends_with(reason)));
        vec![label(claim.status), claim.id.clone(), reason.unwrap_or_default()]
    });
    let unchecked = match &report.unchecked_claim_ids[..] {
        [] => None,
        ids if ids.len() <= 3 => Some(ids.join(", ")),
        ids => Some(counted(ids.len(), "invariant")),
    };
    out += &table(claims.chain(unchecked.map(|ids| vec!["unchecked".into(), ids, "prose".into()])));

    for claim in report.claims.iter().filter(|claim| claim.status == Status::Counterexample) {
        let trace = exploration.trace_of(model, &claim.id);
        let own = spec.required.iter().find(|required| required.id == claim.id).map(|required| required.span);
        let (span, note) = match trace.and_then(|trace| trace.error.as_ref()) {
            Some(Halt::Error(span, why)) => (Some(*span), why.clone()),
            _ => (own.filter(|_| claim.id != NO_DEADLOCK), claim.reason.clone().unwrap_or_default()),
        };
        out.extend(trace.map(|trace| format!("\n{}", steps(spec, trace))));
        if let Some(place) = span.map(|span| model.program.sources.place(span)) {
            let group = Group::with_level(Level::ERROR).element(snippet(&place, Some(&note)));
            writeln!(out, "\n{}", Renderer::styled().render(&[group])).ok();
        }
    }
    for (observation, ended) in report.observations.iter().zip(&exploration.observations) {
        let how = match (ended, &observation.reason) {
            (Ok(trace), _) => {
                format!("is reached after {}\n{}", counted(trace.steps.len() - 1, "step"), steps(spec, trace))
            }
            (Err(_), Some(reason)) => format!("is undecided: {reason}\n"),
            (Err(_), None) => format!(
                "is never reached{}\n",
                report.bound.max_steps.map(|k| format!(" within {}", counted(k, "step"))).unwrap_or_default()
            ),
        };
        write!(out, "\n  observation `{}` {how}", observation.id).ok();
    }
    if !exploration.effort.obstruction.is_empty() {
        let states = &exploration.effort.obstruction;
        let row = |(index, state): (usize, &Vec<Value>)| {
            vec![["state", "next"][index % 2].into(), changes(model, index.checked_sub(1).map(|i| &states[i]), state)]
        };
        write!(out, "\n  The proof fails here. That refutes no claim.\n{}", table(states.iter().enumerate().map(row)))
            .ok();
    }
    if let Some(proof) = exploration.effort.proof.as_ref().filter(|_| lemmas) {
        out += "\n  The invariant of the proof is the claims and:\n";
        out.extend(
            proof
                .lemmas
                .iter()
                .map(|lemma| format!("    {lemma}\n"))
                .chain(proof.lemmas.is_empty().then(|| "    nothing more\n".into())),
        );
    }
    out.extend(caveats(spec, report).into_iter().map(|caveat| format!("  {caveat}\n")));
    for operation in &exploration.never_taken {
        let (warning, place) = (painted("warning", Outcome::TimedOut), model.program.sources.place(operation.span));
        writeln!(out, "  {warning}: no run takes `{}` at {place}", operation.name).ok();
    }
    out.extend(report.reason.as_ref().map(|reason| format!("  why: {reason}\n")));
    out.extend(advice(spec, report, &exploration.traces).map(|advice| format!("  try: {advice}\n")));
    out
}

/// What a verdict assumes or leaves out.
pub(super) fn caveats(spec: &Spec, report: &Report) -> Vec<String> {
    let ids: FxHashSet<_> =
        report.claims.iter().filter(|own| own.status == Status::Verified).map(|own| &own.id).collect();
    let verified = || spec.model.claims.iter().filter(|own| ids.contains(&own.id));
    let about_runs = |property| matches!(property, Property::Temporal(_) | Property::NoDeadlock);
    let about_start = |partly: bool| {
        let is_so = |own: &&Claim| {
            let Property::Temporal(def) = own.property else { return false };
            let extent = Extent::of(&spec.model.program, def);
            extent.run == partly && (extent.start || !partly)
        };
        verified().filter(is_so).map(|own| own.id.clone()).collect()
    };
    // An invariant holds all the more if a guard is stricter, but progress may not.
    let matters = verified().any(|own| about_runs(own.property));
    let arrows = spec.diagram.iter().flat_map(|diagram| &diagram.arrows);
    let prose = arrows.filter(|arrow| matters && arrow.prose_guard).map(|arrow| arrow.id.clone()).collect();
    let lists = [
        ("with any initial", &report.inputs),
        ("assuming at first", &report.assumptions),
        ("only about the initial state, for want of `always`", &about_start(false)),
        ("in part about the initial state alone, for want of `always`", &about_start(true)),
        ("always allowed, as their guards are prose", &prose),
        ("not checked unless a flag names them", &spec.unasked),
    ];
    lists
        .into_iter()
        .filter(|list| !list.1.is_empty())
        .map(|(what, names)| format!("{what}: {}", names.join(", ")))
        .collect()
}

pub(super) fn summary(report: &Report) -> String {
    let backend = &report.backend;
    let extent = match (report.guarantee, report.depth_covered) {
        (Some(Guarantee::Proved), _) => Some("proved for every depth".into()),
        (Some(Guarantee::Exhaustive), _) => Some("exhaustive".into()),
        (Some(Guarantee::Bounded), _) => {
            report.bound.max_steps.map(|steps| format!("within {} only", counted(steps, "step")))
        }
        (None, Some(depth)) if report.reason.is_some() && !report.claims.is_empty() => {
            Some(format!("no violation within {}", counted(depth, "step")))
        }
        (None, _) => {
            let bound =
                report.bound.max_steps.filter(|_| report.claims.iter().any(|claim| claim.status == Status::Verified));
            bound.map(|steps| format!("asked about {} only", counted(steps, "step")))
        }
    };
    let states = (report.states_explored > 0).then(|| counted(report.states_explored, "state"));
    let engine =
        backend.solver.as_ref().map_or(backend.engine.clone(), |solver| format!("{} on {solver}", backend.engine));
    let values = report.bound.values.map(ValueBound::describe);
    format!("({})", extent.into_iter().chain(values).chain(states).chain([engine]).join(", "))
}

/// Whether a lasso ends by staying in a state that it could leave.
fn merely_stutters(model: &Model, trace: &Trace) -> bool {
    let (Some(start), Some(last)) = (trace.loop_start, trace.steps.last()) else { return false };
    let (mut evaluator, mut rng) = (Evaluator::new(&model.program, &Budget::default()), fastrand::Rng::with_seed(0));
    evaluator.enter(last.state.iter().cloned());
    trace.steps[start..].iter().all(|step| step.state == last.state)
        && matches!(evaluator.wander(model.step, &mut rng, 0, 100_000), Ok(Some(_)))
}

pub(super) fn advice(spec: &Spec, report: &Report, traces: &[Trace]) -> Option<String> {
    if spec.value_bound.is_none() && traces.iter().any(|trace| merely_stutters(&spec.model, trace)) {
        let program = &spec.model.program;
        let vars = if spec.is_markdown() {
            "vars".into()
        } else {
            format!("({})", program.vars.iter().map(|var| var.name).join(", "))
        };
        let step = program.defs[spec.model.step].name;
        return Some(format!(
            "a run may stop although it could go on; to rule that out, assume `weakFair({step}, {vars})`"
        ));
    }
    if let (Some(ValueBound::Below(bound)), Some("TypeOK")) =
        (spec.value_bound, report.violated_invariant_id.as_deref())
    {
        return Some(format!(
            "the last step stores a number outside the bound of {bound}; if it may be that large, raise `--bound`"
        ));
    }
    let (reason, explicit) = (report.reason.as_deref()?, report.backend.engine != "smt");
    if report.claims.is_empty() {
        return Some(match &report.candidates[..] {
            _ if spec.is_markdown() => {
                "make an invariant executable with `quint: ..`, `**rust:** ..` or `**kernel:** ..`".into()
            }
            [] => "state a property with `--invariant EXPR`".into(),
            names => format!("`--invariant` with one of: {}", names.join(", ")),
        });
    }
    let advice = [
        (
            "depth budget",
            match report.bound.max_steps {
                Some(steps) if steps > report.bound.max_depth => "a `--max-depth` of at least `--max-steps`",
                Some(_) => "a finite model and no `--max-steps`; for liveness, that is only a depth budget",
                None if spec.model.claims.iter().any(|claim| matches!(claim.property, Property::Temporal(_))) => {
                    "a larger `--max-depth`, and a limit on every variable: liveness needs a finite model"
                }
                None => "a larger `--max-depth`, or `--max-steps K` to ask about K steps only",
            },
        ),
        ("states ran out", "a larger `--max-states`, or `--engine smt`"),
        ("time budget", "a larger `--timeout-secs`, smaller constants, or `--max-steps K` to ask about K steps only"),
        (
            "memory budget",
            if explicit {
                "`--engine smt`, a larger `--max-memory`, or smaller constants"
            } else {
                "a larger `--max-memory`, or smaller constants"
            },
        ),
        ("SMT solver", "install Z3, or give its path with `--solver`"),
        ("the solver", "another `--solver`; `specodelic solvers` lists those that were found"),
        ("cannot encode", "a smaller, finite set or a bounded integer at that place"),
        ("cannot enumerate", "`--engine smt`, which picks from large sets without listing them"),
        ("meets its fairness", "make only actions fair that `step` can take"),
        ("no initial state", "weaken the conditions of the initial action"),
        ("false in an initial state", "weaken it so that it allows that state"),
        ("no inductive invariant", "strengthen it so that it rules out that state"),
    ];
    advice.into_iter().find(|(cause, _)| reason.contains(cause)).map(|(_, advice)| advice.into())
}

pub(super) fn steps(spec: &Spec, trace: &Trace) -> String {
    let model = &spec.model;
    let is_prose = |label: &Label| spec.has_prose_guard(&label.action);
    let action = |label: &Label, number: usize| match number {
        0 if model.control.is_some() => label.action.to_string(),
        _ => label.to_string() + if number > 0 && is_prose(label) { " *" } else { "" },
    };
    let row = |(number, step): (usize, &Step)| {
        vec![
            format!("{number}{}", if trace.loop_start.is_some_and(|start| number > start) { " ↻" } else { "" }),
            action(&step.label, number),
            changes(model, number.checked_sub(1).map(|before| &trace.steps[before].state), &step.state),
        ]
    };
    let failing = trace
        .failing
        .iter()
        .map(|label| vec![trace.steps.len().to_string(), action(label, trace.steps.len()), "run-time error".into()]);
    let header = ["step", "action", "changes"].map(String::from).to_vec();
    let mut text = table([header].into_iter().chain(trace.steps.iter().enumerate().map(row)).chain(failing));
    if trace.steps.iter().skip(1).any(|step| is_prose(&step.label)) {
        text += "  * this guard is only prose, so it was not evaluated\n";
    }
    if let Some(start) = trace.loop_start {
        writeln!(text, "  ↻ these steps lead back to the state of step {start}, and repeat for ever").ok();
    }
    if trace.maybe_shorter {
        text += "  A shorter counterexample was not ruled out.\n";
    }
    text
}
