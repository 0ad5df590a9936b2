//! The claims that are not expressions of the model: about rows and links, about other claims, and in Rust.

pub mod citation;
pub mod kernel;
pub mod rust;

use serde::{Deserialize, Serialize};

/// Ordered so that conjunction is the minimum and disjunction the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "checker", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Counterexample,
    Unknown,
    Verified,
}

impl From<bool> for Status {
    fn from(holds: bool) -> Status {
        if holds { Status::Verified } else { Status::Counterexample }
    }
}

impl std::ops::Not for Status {
    type Output = Status;

    fn not(self) -> Status {
        match self {
            Status::Counterexample => Status::Verified,
            Status::Unknown => Status::Unknown,
            Status::Verified => Status::Counterexample,
        }
    }
}

/// A status, and the reason for any but [`Status::Verified`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Judgement {
    pub status: Status,
    pub reason: Option<String>,
}

impl Judgement {
    pub const VERIFIED: Judgement = Judgement { status: Status::Verified, reason: None };

    pub fn refuted(reason: impl Into<String>) -> Judgement {
        Judgement { status: Status::Counterexample, reason: Some(reason.into()) }
    }

    pub fn unknown(reason: impl Into<String>) -> Judgement {
        Judgement { status: Status::Unknown, reason: Some(reason.into()) }
    }
}
