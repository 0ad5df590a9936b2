//! Decides whether stored reports are current and clean. It runs no engine and writes nothing.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use crate::check::Options;
use crate::engine::Guarantee;
use crate::error::Error;
use crate::model::WELL_DEFINED;
use crate::report::{self, Coverage, Outcome, Report, SCHEMA_VERSION, digest, label};
use crate::spec::Spec;
use crate::{files, lang, tla};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rejection {
    /// `missing_model_run`, `stale_model_run` or `model_not_clean`.
    pub label: &'static str,
    pub reason: String,
}

pub struct Gate {
    /// The id of each spec, and its report if that is accepted.
    pub specs: Vec<(String, Result<Report, Rejection>)>,
    /// Files that could not be read as specs.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl Gate {
    pub fn is_open(&self) -> bool {
        self.errors.is_empty() && self.specs.iter().all(|spec| spec.1.is_ok())
    }
}

/// Holds the reports in `folder` to the input set as it is now.
pub fn gate(paths: &[PathBuf], folder: &Path, options: &Options) -> Result<Gate, Error> {
    options.pool()?.install(|| {
        let set = lang::load(paths, &options.selection, &options.budget)?;
        let modules: Vec<_> = set.specs.par_iter().map(|spec| module(spec, folder)).collect();
        let scopes = digest::scopes(&set.specs, modules.iter().map(|module| &*module.0), &set.failed_scope);
        let specs = (&set.specs, &modules, &scopes)
            .into_par_iter()
            .map(|(spec, module, scope)| (spec.id.clone(), vet(spec, module, scope, folder)));
        Ok(Gate { specs: specs.collect(), errors: set.errors, warnings: set.warnings })
    })
}

/// The spec's module, and whether that is what is stored. Only a stored one has the tables of Rust fragments.
fn module(spec: &Spec, folder: &Path) -> (String, bool) {
    let own = tla::export(spec).module;
    // A checkout may have changed the line ends.
    match files::read(&report::paths(folder, &spec.stem).1).map(|text| text.replace("\r\n", "\n")) {
        Ok(stored) if tla::is_current(&stored, &own, spec) => (stored, true),
        _ => (own, false),
    }
}

fn vet(spec: &Spec, (module, stored): &(String, bool), scope: &str, folder: &Path) -> Result<Report, Rejection> {
    let report_path = report::paths(folder, &spec.stem).0;
    let missing = |reason| Rejection { label: "missing_model_run", reason };
    let text = files::read(&report_path).map_err(|error| missing(error.message))?;
    let report: Report =
        serde_json::from_str(&text).map_err(|error| missing(format!("{}: {error}", report_path.display())))?;

    let records = report
        .claims
        .iter()
        .filter(|claim| claim.id != WELL_DEFINED || spec.requires(WELL_DEFINED))
        .map(|claim| (&*claim.id, &*claim.evaluator))
        .sorted();
    let required = spec.required.iter().map(|claim| (&*claim.id, claim.check.evaluator())).sorted().collect_vec();
    let stale = [
        (report.claim_schema_version != SCHEMA_VERSION, "the report has another schema version"),
        (report.id != spec.id, "the report is of another spec, or by another tool"),
        (report.artifact_sha256 != digest::of(module), "the model or the claims are not those that were checked"),
        (report.scope_sha256 != scope, "the input set is not the one that was checked"),
        (!stored, "the stored TLA+ module is missing or has changed"),
        (!records.eq(required.iter().copied()), "the report does not have one record for each required claim"),
        (!report.expected_claim_ids.iter().eq(required.iter().map(|claim| claim.0)), "the required claims differ"),
        (!report.unchecked_claim_ids.iter().eq(spec.unchecked.iter().sorted()), "the unchecked claims differ"),
    ];
    if let Some((_, reason)) = stale.into_iter().find(|fault| fault.0) {
        return Err(Rejection { label: "stale_model_run", reason: reason.into() });
    }

    if report.backend.engine.is_empty() || report.backend.version.is_empty() {
        return Err(missing("the report does not name its engine".into()));
    }
    let coverage = match report.guarantee {
        Some(Guarantee::Bounded) if report.bound.max_steps.is_none() => {
            return Err(missing("the report does not state its bound".into()));
        }
        Some(guarantee) => Coverage::Complete(guarantee),
        None => Coverage::Partial(String::new()),
    };
    let statuses_agree =
        report.invariant_statuses.iter().map(|r| (&r.id, r.status)).eq(report.claims.iter().map(|r| (&r.id, r.status)));
    let run = spec.required.iter().filter(|claim| claim.check.is_searched()).map(|claim| &claim.id);
    let within_bounds = report.depth_covered
        <= Some(report.bound.max_steps.unwrap_or(usize::MAX).min(report.bound.max_depth))
        && (report.guarantee != Some(Guarantee::Exhaustive)
            || (1..=report.bound.max_states.unwrap_or(u64::MAX)).contains(&report.states_explored));
    let consistent = statuses_agree
        && within_bounds
        && run.eq(&report.invariants_checked)
        && report.violated_invariant_id.is_none()
        && report.witness == Default::default();
    let reason = match report.outcome {
        Outcome::NoCounterexample if consistent && Outcome::of(&report.claims, &coverage) == report.outcome => {
            return Ok(report);
        }
        Outcome::NoCounterexample => "the report's outcome does not follow from its own records".into(),
        outcome => format!("the outcome is {}", label(outcome)),
    };
    Err(Rejection { label: "model_not_clean", reason })
}
