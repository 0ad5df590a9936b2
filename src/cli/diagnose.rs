//! The `diagnose` command.

use annotate_snippets::{Group, Level, Renderer};
use itertools::Itertools;
use serde_json::json;
use specodelic::Options;
use specodelic::diagnose::{Diagnosis, Finding, Severity, diagnose};
use specodelic::error::snippet;
use specodelic::lang::InputSet;
use specodelic::report::counted;
use specodelic::report::label;
use specodelic::show::ci::Case;
use specodelic::spec::Spec;

use super::args::Diagnose;
use super::{
    CLEAN, FAILED, Status, UNDECIDED, clear_outputs, complain, errors_json, monitor, say, say_json, warn, write_for_ci,
};

/// A solver may never answer a question about products of unknowns.
const DEFAULT_TIMEOUT_SECS: u64 = 60;

pub fn run(mut args: Diagnose, json: bool) -> Status {
    clear_outputs(&args.ci, &[])?;
    args.effort.timeout_secs.get_or_insert(DEFAULT_TIMEOUT_SECS);
    let options = Options { solver: args.solver.choice(), ..args.effort.options(&args.input.what) };
    let pool = options.pool()?;
    let mut set = pool
        .install(|| specodelic::load(&args.input.paths, &options))
        .unwrap_or_else(|error| InputSet { errors: vec![error], ..InputSet::default() });
    let diagnoses = monitor::during(&options.budget, options.timeout, json, || {
        specodelic::in_parallel(&set.specs, &pool, |spec| diagnose(spec, args.scope.into(), &options, &pool))
    });
    let each = || set.specs.iter().zip(&diagnoses);
    write_for_ci(&args.ci, || each().flat_map(|(spec, own)| Case::of_diagnosis(spec, own)).collect(), &mut set.errors);
    set.warnings.iter().for_each(|warning| warn(warning));
    if json {
        let findings = each().flat_map(|(spec, own)| own.findings.iter().map(|finding| finding.to_json(&spec.id)));
        let left_out = each().flat_map(|(spec, own)| {
            own.not_analysed.iter().map(|(id, why)| json!({"spec": spec.id, "id": id, "reason": why}))
        });
        say_json(
            &json!({"findings": findings.collect_vec(), "not_analysed": left_out.collect_vec(), "errors": errors_json(&set.errors)}),
        );
    } else {
        say(&each().map(|(spec, diagnosis)| render(spec, diagnosis)).join("\n"));
    }
    Ok(match diagnoses.iter().flat_map(|own| &own.findings).map(|finding| finding.category.severity()).min() {
        _ if !set.errors.is_empty() => complain(&set.errors),
        Some(Severity::Error) => FAILED,
        Some(Severity::Limitation) if !args.ci.allow_undecided => UNDECIDED,
        _ => CLEAN,
    })
}

fn render(spec: &Spec, diagnosis: &Diagnosis) -> String {
    let finding = |finding: &Finding| {
        let level = match finding.category.severity() {
            Severity::Error => Level::ERROR,
            Severity::Limitation => Level::WARNING.with_name("undecided"),
            Severity::Warning => Level::WARNING,
        };
        let group = Group::with_title(level.primary_title(&finding.message).id(label(finding.category)))
            .element(snippet(&finding.place, None))
            .elements(finding.notes.iter().map(|note| Level::NOTE.no_name().message(note)))
            .element(Level::HELP.message(finding.category.remedy()));
        Renderer::styled().render(&[group]) + "\n\n"
    };
    let counts = diagnosis.findings.iter().map(|finding| finding.category.severity()).dedup_with_count();
    let counts = counts.map(|(count, severity)| counted(count, &label(severity))).join(", ");
    let mut text: String = diagnosis.findings.iter().map(finding).collect();
    text += &format!(
        "{}: {} ({}, {})\n",
        spec.id,
        if counts.is_empty() { "no findings" } else { &counts },
        counted(diagnosis.operations, "operation"),
        counted(diagnosis.invariants, "invariant")
    );
    for (why, ids) in &diagnosis.not_analysed.iter().chunk_by(|left_out| left_out.1) {
        text += &format!("  not analysed, as {why}: {}\n", ids.map(|left_out| &left_out.0).join(", "));
    }
    text
}
