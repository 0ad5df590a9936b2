//! The report of a check, and the one rule that turns claim statuses into an outcome.

pub mod digest;
pub mod itf;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::claims::Status;
use crate::engine::Guarantee;
use crate::eval::Label;
use crate::eval::replay::{self, Trace};
use crate::model::Model;
use crate::spec::ValueBound;

pub const SCHEMA_VERSION: u32 = 1;

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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

    pub fn guarantee(&self) -> Option<Guarantee> {
        if let Coverage::Complete(guarantee) = self { Some(*guarantee) } else { None }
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

pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The name that a value has in reports.
pub fn label(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub action: String,
    pub inputs: Map<String, Value>,
    /// Left out for a step that fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variables: Option<Map<String, Value>>,
}

/// An execution; all parts are absent if there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StatusRecord {
    pub id: String,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// The JSON Schema that every report meets.
    pub fn schema() -> Value {
        schemars::schema_for!(Report).into()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
