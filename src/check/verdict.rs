//! From what was decided about a spec to its report.

use itertools::Itertools;

use super::Options;
use super::explore::Exploration;
use crate::claims::{Judgement, Status};
use crate::eval::replay::Trace;
use crate::model::WELL_DEFINED;
use crate::report::{
    Backend, Bound, ClaimRecord, Coverage, Observation, Outcome, Report, SCHEMA_VERSION, StatusRecord, Witness,
};
use crate::spec::Spec;

/// `judgements` are those of `spec.required`.
pub(super) fn report(
    spec: &Spec,
    exploration: &Exploration,
    judgements: Vec<Judgement>,
    coverage: Coverage,
    options: &Options,
    artifact_sha256: String,
    scope_sha256: String,
) -> Report {
    let (model, effort) = (&spec.model, &exploration.effort);
    let trace_of = |id: &str| exploration.trace_of(model, id);
    let record = |id: &str, evaluator: &str, Judgement { status, reason }| {
        let witness =
            trace_of(id).filter(|_| options.all_claims).map(|trace| Witness::of(model, trace)).unwrap_or_default();
        ClaimRecord { id: id.to_owned(), evaluator: evaluator.to_owned(), status, reason, witness }
    };
    let mut claims: Vec<_> = spec
        .required
        .iter()
        .zip(judgements)
        .map(|(claim, judged)| record(&claim.id, claim.check.evaluator(), judged))
        .collect();
    // The format lists only the spec's own claims, so this one appears only when it fails.
    let built_in = trace_of(WELL_DEFINED).filter(|_| !spec.requires(WELL_DEFINED));
    claims.extend(built_in.map(|_| record(WELL_DEFINED, "quint", exploration.judgement(WELL_DEFINED))));

    let outcome = Outcome::of(&claims, &coverage);
    let with = |status| claims.iter().find(move |claim| claim.status == status);
    let first = exploration.traces.first();
    let undecided = match (coverage.reason(), with(Status::Unknown)) {
        (Some(reason), _) if outcome == Outcome::TimedOut || exploration.effort.depth.is_some() => reason.to_owned(),
        (_, Some(claim)) => format!("`{}` is unknown: {}", claim.id, claim.reason.as_deref().unwrap_or_default()),
        (Some(reason), None) if !claims.is_empty() => reason.to_owned(),
        _ => "there is no claim to check".to_owned(),
    };
    let observation = |((id, _), ended): (&(String, _), &Result<Trace, Coverage>)| Observation {
        id: id.clone(),
        reached: ended.as_ref().map_or_else(|coverage| coverage.reason().is_none().then_some(false), |_| Some(true)),
        reason: ended.as_ref().err().and_then(Coverage::reason).map(str::to_owned),
        witness: ended.as_ref().map(|trace| Witness::of(model, trace)).unwrap_or_default(),
    };
    let run = spec.required.iter().filter(|claim| claim.check.is_searched());
    Report {
        id: spec.id.clone(),
        outcome,
        guarantee: coverage.guarantee().filter(|_| outcome == Outcome::NoCounterexample),
        reason: matches!(outcome, Outcome::TimedOut | Outcome::ExplorationOnly).then_some(undecided),
        violated_invariant_id: first
            .map(|trace| &model.claims[trace.claim].id)
            .or(with(Status::Counterexample).map(|claim| &claim.id))
            .cloned(),
        witness: first.map(|trace| Witness::of(model, trace)).unwrap_or_default(),
        backend: Backend {
            engine: effort.engine.name().into(),
            version: effort.version.as_deref().unwrap_or(env!("CARGO_PKG_VERSION")).into(),
            method: effort.method.map(str::to_owned),
            solver: effort.solver.as_ref().map(|solver| solver.name.clone()),
            solver_version: effort.solver.as_ref().map(|solver| solver.version.clone()),
        },
        bound: Bound {
            max_depth: options.limits.max_depth,
            max_steps: options.limits.max_steps,
            max_states: options.limits.max_states,
            timeout_secs: options.timeout.map(|timeout| timeout.as_secs()),
            values: spec.value_bound,
        },
        states_explored: effort.states,
        depth_covered: effort.depth,
        invariant_statuses: claims
            .iter()
            .map(|claim| StatusRecord { id: claim.id.clone(), status: claim.status })
            .collect(),
        claims,
        invariants_checked: run.map(|claim| claim.id.clone()).collect(),
        expected_claim_ids: spec.required.iter().map(|claim| claim.id.clone()).sorted().collect(),
        unchecked_claim_ids: spec.unchecked.iter().cloned().sorted().collect(),
        observations: spec.observations.iter().zip(&exploration.observations).map(observation).collect(),
        candidates: spec.candidates.clone(),
        inputs: spec.inputs.clone(),
        assumptions: spec.assumptions.clone(),
        never_taken: exploration.never_taken.iter().map(|operation| operation.name.clone()).collect(),
        claim_schema_version: SCHEMA_VERSION,
        artifact_sha256,
        scope_sha256,
    }
}
