//! What `diagnose` reports.

use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::source::Place;

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    /// Something was not decided, so the lack of errors is no all-clear.
    Limitation,
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    ContradictoryInvariants,
    NoInitialState,
    InitialStateViolation,
    InvariantViolationByOperation,
    UnsatisfiablePrecondition,
    UnreachableOperation,
    RunTimeError,
    TranslatorLimitation,
    SoundnessLimitation,
    DuplicateOperation,
    SubsumedInvariant,
    TautologicalInvariant,
    OverstrongPrecondition,
    UnusedVariable,
    IneffectiveOperation,
    UnreachedState,
    UnreachedOperation,
}

impl Category {
    pub fn severity(self) -> Severity {
        match self {
            _ if self < Category::TranslatorLimitation => Severity::Error,
            Category::TranslatorLimitation | Category::SoundnessLimitation => Severity::Limitation,
            _ => Severity::Warning,
        }
    }

    /// What to change.
    pub fn remedy(self) -> &'static str {
        match self {
            Category::ContradictoryInvariants => "weaken or remove one of them",
            Category::NoInitialState => "weaken the conditions of the initial action",
            Category::InitialStateViolation => "change the initial values, or weaken the invariant",
            Category::InvariantViolationByOperation => {
                "strengthen the guard or mend the effect; if the first state cannot occur, say so in an invariant"
            }
            Category::UnsatisfiablePrecondition => "remove the part of the guard that contradicts the rest",
            Category::UnreachableOperation => "mend the guard or the invariants, or remove the operation",
            Category::RunTimeError => "guard the operation against this case; `check` gives the shortest run to it",
            Category::TranslatorLimitation => {
                "use smaller sets and linear arithmetic here, or a larger `--timeout-secs`"
            }
            Category::SoundnessLimitation => {
                "`--scope N` tries larger collections, and `check` covers all that runs reach"
            }
            Category::DuplicateOperation => "remove one, or mend the one that should differ",
            Category::SubsumedInvariant => "remove it, or state what it was meant to add",
            Category::TautologicalInvariant => "state what was meant, or remove it",
            Category::OverstrongPrecondition => "remove this part, or state the invariant that it protects",
            Category::UnusedVariable => "remove it, or use it in a guard or a claim",
            Category::IneffectiveOperation => "give it an effect, or remove it",
            Category::UnreachedState | Category::UnreachedOperation => "add or mend a way to it, or remove it",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub category: Category,
    /// The ids of the rows or definitions at fault.
    pub subjects: Vec<String>,
    pub message: String,
    pub place: Place,
    /// For programs, with values in ITF.
    pub evidence: Map<String, Json>,
    /// The same for people.
    pub notes: Vec<String>,
}

impl Finding {
    pub fn showing(&mut self, key: &str, data: impl Into<Json>, text: impl std::fmt::Display) -> &mut Finding {
        self.evidence.insert(key.into(), data.into());
        self.notes.push(format!("{key}: {text}"));
        self
    }

    pub fn to_json(&self, spec: &str) -> Json {
        serde_json::json!({
            "spec": spec,
            "category": self.category,
            "severity": self.category.severity(),
            "subjects": self.subjects,
            "message": self.message,
            "file": self.place.path,
            "line": self.place.line,
            "evidence": self.evidence,
            "remedy": self.category.remedy(),
        })
    }
}
