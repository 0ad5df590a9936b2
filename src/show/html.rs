//! A run as one page that needs no other file. `maud` escapes every text of a spec.

use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::terminal::{advice, caveats, summary};
use crate::budget::Budget;
use crate::check::{Checked, Options, Run};
use crate::diagram::Graph;
use crate::error::Error;
use crate::eval::replay::Trace;
use crate::model::diff::changes;
use crate::model::{Model, State, Value};
use crate::report::{Outcome, counted, label};
use crate::spec::Spec;

/// A model without named states is drawn whole if it has at most this many.
const MAX_STATES: usize = 40;
/// A map with more entries is shown as one value.
const MAX_ENTRIES: usize = 32;
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn page(run: &Run, options: &Options) -> Result<String, Error> {
    let specs = run.checked.iter().sorted_by_key(|own| own.report.outcome).collect_vec();
    let each = || specs.par_iter().enumerate().map(|(number, own)| section(number, own, specs.len() == 1)).collect();
    let sections: Vec<_> = options.pool()?.install(each);
    let outcomes = specs.iter().map(|own| own.report.outcome).dedup_with_count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "specodelic: " (label(run.outcome())) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                svg #markers aria-hidden="true" {
                    marker #head viewBox="0 0 10 10" refX="10" refY="5" markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" orient="auto" {
                        path d="M0 1L10 5L0 9z" {}
                    }
                }
                header {
                    h1 { (counted(specs.len(), "spec")) }
                    @for (count, outcome) in outcomes { span class={ "badge " (label(outcome)) } { (count) " " (label(outcome)) } }
                    @if !run.errors.is_empty() { span.badge.counterexample { (counted(run.errors.len(), "error")) } }
                }
                @for error in &run.errors { pre.error { (error) } }
                @for section in sections { (section) }
                footer { "specodelic " (env!("CARGO_PKG_VERSION")) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    Ok(page.into_string())
}

fn section(number: usize, Checked { spec, report, exploration, .. }: &Checked, alone: bool) -> Markup {
    let model = &spec.model;
    let refuted =
        exploration.traces.iter().map(|own| (format!("Counterexample to {}", model.claims[own.claim].id), own));
    let observed = report.observations.iter().zip(&exploration.observations);
    let observed = observed.filter_map(|(own, ended)| Some((format!("A run to {}", own.id), ended.as_ref().ok()?)));
    let traces = refuted.chain(observed).collect_vec();

    let drawn = |graph: Graph, caption| Some((graph.svg()?, graph, caption));
    let diagram = Graph::control(spec)
        .and_then(|graph| drawn(graph, "The named states and all transitions"))
        .or_else(|| drawn(Graph::states(model, MAX_STATES, &Budget::default()).ok()?, "All reachable states"))
        .or_else(|| {
            drawn(
                Graph::runs(model, &traces.iter().map(|own| own.1).collect_vec()),
                "Only the states of the runs shown",
            )
        });
    html! {
        details.spec id={ "spec-" (number) } open[alone || report.outcome == Outcome::CounterexampleFound] {
            summary {
                span class={ "badge " (label(report.outcome)) } { (label(report.outcome)) }
                h2 { (report.id) }
                span.faint { (summary(report)) " " (spec.path.display()) }
            }
            @if let Some(reason) = &report.reason { p { b { "Why: " } (reason) } }
            @if let Some(advice) = advice(spec, report, &exploration.traces) { p { b { "Try: " } (advice) } }
            @for caveat in caveats(spec, report) { p { (caveat) } }
            @if !report.never_taken.is_empty() { p { b { "No run takes: " } (report.never_taken.join(", ")) } }
            table.claims {
                @for claim in &report.claims {
                    tr {
                        td { span class={ "badge " (label(claim.status)) } { (label(claim.status)) } }
                        th { (claim.id) }
                        td { (claim.reason.as_deref().unwrap_or_default()) }
                    }
                }
                @if !report.unchecked_claim_ids.is_empty() {
                    tr.faint { td { span.badge { "unchecked" } } td colspan="2" { "In prose: " (report.unchecked_claim_ids.join(", ")) } }
                }
            }
            .panes {
                @if !traces.is_empty() {
                    .runs { @for (title, trace) in &traces { (stepper(spec, title, trace, diagram.as_ref().map(|own| &own.1))) } }
                }
                @match &diagram {
                    Some((svg, _, caption)) => figure { figcaption.faint { (caption) "; the round ones are initial" } .scroll { (svg) } },
                    None => p.faint { "The model is too large to draw." },
                }
            }
        }
    }
}

/// The parts of a value that get a row of their own.
fn leaves(path: String, value: &Value, rows: &mut Vec<(String, String)>) {
    match value {
        Value::Record(fields) if !fields.is_empty() => {
            fields.iter().for_each(|(name, field)| leaves(format!("{path}.{name}"), field, rows))
        }
        Value::Map(entries) if (1..=MAX_ENTRIES).contains(&entries.len()) => {
            entries.iter().for_each(|(key, own)| leaves(format!("{path}[{key}]"), own, rows))
        }
        _ => rows.push((path, value.to_string())),
    }
}

fn values(model: &Model, before: Option<&State>, state: &State) -> Markup {
    let rows = |state: &State| {
        let mut rows = Vec::new();
        model.program.vars.iter().zip(state).for_each(|(var, value)| leaves(var.name.to_string(), value, &mut rows));
        rows
    };
    let before: Option<FxHashSet<_>> = before.map(|state| rows(state).into_iter().collect());
    html! {
        table.values hidden {
            @for row in rows(state) {
                tr { th { (row.0) } td { @if before.as_ref().is_none_or(|old| old.contains(&row)) { (row.1) } @else { mark { (row.1) } } } }
            }
        }
    }
}

fn stepper(spec: &Spec, title: &str, trace: &Trace, graph: Option<&Graph>) -> Markup {
    let model = &spec.model;
    let before = |number: usize| number.checked_sub(1).map(|number| &trace.steps[number].state);
    html! {
        section.run tabindex="0" data-loop=[trace.loop_start] {
            h3 { (title) }
            nav {
                button data-key="ArrowLeft" aria-label="Previous step" { "←" }
                button data-key="ArrowRight" aria-label="Next step" { "→" }
                output {}
                span.faint { "Arrow keys, Home and End" }
            }
            .scroll {
                table.steps {
                    @for (number, step) in trace.steps.iter().enumerate() {
                        @let looping = trace.loop_start.is_some_and(|start| number > start);
                        tr.step.looping[looping] data-at=[graph.and_then(|graph| graph.node_of(model, &step.state))] {
                            td { (number) @if looping { " ↻" } }
                            th { (step.label) @if number > 0 && spec.has_prose_guard(&step.label.action) { " *" } }
                            td { (changes(model, before(number), &step.state)) }
                        }
                    }
                    @if let Some(label) = &trace.failing { tr { td { (trace.steps.len()) } th { (label) } td { "run-time error" } } }
                }
            }
            @if let Some(start) = trace.loop_start { p { "↻ These steps lead back to the state of step " (start) ", and repeat for ever." } }
            @if trace.steps.iter().skip(1).any(|step| spec.has_prose_guard(&step.label.action)) {
                p.faint { "* This guard is only prose, so it was not evaluated." }
            }
            @if trace.maybe_shorter { p { "A shorter counterexample was not ruled out." } }
            @for (number, step) in trace.steps.iter().enumerate() { (values(model, before(number), &step.state)) }
        }
    }
}
