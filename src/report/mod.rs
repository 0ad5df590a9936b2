//! The report of a check, and the one rule that turns claim statuses into an outcome.

pub mod digest;
pub mod gate;
pub mod itf;
pub mod terminal;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::check::{Options, explore::Exploration};
use crate::claims::{Judgement, Status};
use crate::engine::Guarantee;
use crate::eval::Label;
use crate::eval::replay::{self, Trace};
use crate::model::{Model, WELL_DEFINED};
use crate::spec::{Spec, ValueBound};

pub const SCHEMA_VERSION: u32 = 1;

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    CounterexampleFound,
    TimedOut,
    ExplorationOnly,
    /// The only clean outcome.
    NoCounterexample,
}

/// How much of what was asked a search covered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    Complete(Guarantee),
    /// A budget ran out.
    Cut(String),
    /// It ended early for another reason.
    Partial(String),
}

impl Coverage {
    /// Of two searches that are both needed.
    pub fn and(self, other: Coverage) -> Coverage {
        match (self, other) {
            (Coverage::Complete(a), Coverage::Complete(b)) => Coverage::Complete(a.min(b)),
            (cut @ Coverage::Cut(_), _) | (_, cut @ Coverage::Cut(_)) => cut,
            (partial @ Coverage::Partial(_), _) | (_, partial) => partial,
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Coverage::Complete(_) => None,
            Coverage::Cut(reason) | Coverage::Partial(reason) => Some(reason),
        }
    }
}

impl Outcome {
    /// The outcome of a spec with these required claims. Every command goes through here.
    pub fn of(claims: &[ClaimRecord], coverage: &Coverage) -> Outcome {
        match (claims.iter().map(|claim| claim.status).min(), coverage) {
            (Some(Status::Counterexample), _) => Outcome::CounterexampleFound,
            (_, Coverage::Cut(_)) => Outcome::TimedOut,
            (Some(Status::Verified), Coverage::Complete(_)) => Outcome::NoCounterexample,
            _ => Outcome::ExplorationOnly,
        }
    }
}

/// The name that a value has in reports.
pub fn label(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub engine: String,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solver: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solver_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    pub max_depth: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_states: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_secs: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<ValueBound>,
}

/// One state of a trace. Values are in ITF.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub action: String,
    pub inputs: Map<String, Value>,
    /// Left out for a step that fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Map<String, Value>>,
}

/// An execution; all parts are absent if there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// For each state, its name if it has one and otherwise the action that led to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Step>>,
    /// The step from the last state that meets a run-time error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_step: Option<Step>,
    /// For an infinite run, the position of the state that the last one is again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loop_start: Option<usize>,
    /// Whether a shorter one was not ruled out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub maybe_shorter: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimRecord {
    pub id: String,
    pub evaluator: String,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Only with `--all-claims`.
    #[serde(flatten)]
    pub witness: Witness,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatusRecord {
    pub id: String,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub id: String,
    /// `None` if that was not decided.
    pub reached: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(flatten)]
    pub witness: Witness,
}

/// The content of `<stem>.check.json`; `docs/reports.md` describes each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    #[serde(default)]
    pub id: String,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violated_invariant_id: Option<String>,
    #[serde(flatten)]
    pub witness: Witness,
    pub backend: Backend,
    pub bound: Bound,
    pub states_explored: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth_covered: Option<usize>,
    pub claims: Vec<ClaimRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invariant_statuses: Vec<StatusRecord>,
    pub invariants_checked: Vec<String>,
    pub expected_claim_ids: Vec<String>,
    pub unchecked_claim_ids: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observations: Vec<Observation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub never_taken: Vec<String>,
    pub claim_schema_version: u32,
    pub artifact_sha256: String,
    pub scope_sha256: String,
}

/// Where a spec's report and its TLA+ module go.
pub fn paths(folder: &Path, stem: &str) -> (PathBuf, PathBuf) {
    (folder.join(format!("{stem}.check.json")), folder.join(format!("{stem}.tla")))
}

impl Witness {
    pub fn of(model: &Model, trace: &Trace) -> Witness {
        let step =
            |label: &Label, variables| Step { action: label.action.to_string(), inputs: itf::inputs(label), variables };
        let name = |step: &replay::Step| model.state_name(&step.state).unwrap_or(step.label.action).to_string();
        Witness {
            trace: Some(trace.steps.iter().map(name).collect()),
            steps: Some(
                trace
                    .steps
                    .iter()
                    .map(|taken| step(&taken.label, Some(itf::state(&model.program, &taken.state))))
                    .collect(),
            ),
            failing_step: trace.failing.as_ref().map(|label| step(label, None)),
            loop_start: trace.loop_start,
            maybe_shorter: trace.maybe_shorter,
        }
    }
}

impl Report {
    /// `judgements` are those of `spec.required`.
    pub(crate) fn new(
        spec: &Spec,
        exploration: &Exploration,
        judgements: Vec<Judgement>,
        coverage: Coverage,
        options: &Options,
        artifact_sha256: String,
        scope_sha256: String,
    ) -> Report {
        let (model, effort) = (&spec.model, &exploration.effort);
        let trace_of = |id: &str| exploration.traces.iter().find(|trace| model.claims[trace.claim].id == id);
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
            (Some(reason), _) if outcome == Outcome::TimedOut || exploration.effort.depth.is_some() => {
                reason.to_owned()
            }
            (_, Some(claim)) => format!("`{}` is unknown: {}", claim.id, claim.reason.as_deref().unwrap_or_default()),
            (Some(reason), None) if !claims.is_empty() => reason.to_owned(),
            _ => "there is no claim to check".to_owned(),
        };
        let observation = |((id, _), ended): (&(String, _), &Result<Trace, Coverage>)| Observation {
            id: id.clone(),
            reached: ended
                .as_ref()
                .map_or_else(|coverage| coverage.reason().is_none().then_some(false), |_| Some(true)),
            reason: ended.as_ref().err().and_then(Coverage::reason).map(str::to_owned),
            witness: ended.as_ref().map(|trace| Witness::of(model, trace)).unwrap_or_default(),
        };
        let run = spec.required.iter().filter(|claim| claim.check.is_searched());
        Report {
            id: spec.id.clone(),
            outcome,
            guarantee: exploration.guarantee().filter(|_| outcome == Outcome::NoCounterexample),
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

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
