//! The scenario file. It holds the model's text, so a test needs no other file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::error::Error;
use crate::files::Origin;
use crate::lang::Selection;
use crate::lang::contract::Contract;

pub const FORMAT: &str = "specodelic scenarios";
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct File {
    pub format: String,
    pub version: u32,
    /// One of the `sources`.
    pub model: PathBuf,
    pub module: String,
    /// As for `--const`.
    pub constants: Vec<String>,
    /// Those that are no runs of the model.
    pub scenarios: Vec<Found>,
    /// The lines of each file.
    pub sources: BTreeMap<PathBuf, Vec<String>>,
}

/// A scenario that a search found. Values are in ITF.
#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    pub name: String,
    pub initial: Map<String, Json>,
    pub calls: Vec<Call>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub violates: Option<Violation>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub action: String,
    pub arguments: Vec<Json>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Violation {
    pub claim: String,
    pub state: Map<String, Json>,
}

impl File {
    pub fn parse(text: &str) -> Result<File, Error> {
        let invalid =
            |why: String| Error::new("scenario_file", why).with_hint("run `specodelic conformance generate` again");
        let json: Json =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| invalid(error.to_string()))?;
        if json["format"] != FORMAT || json["version"] != VERSION {
            return Err(invalid(format!("this is not version {VERSION} of a scenario file")));
        }
        serde_json::from_value(json).map_err(|error| invalid(error.to_string()))
    }

    pub fn contract(&self) -> Result<Contract, Error> {
        let texts = self.sources.iter().map(|(path, lines)| (path.clone(), lines.join("\n"))).collect();
        let selection =
            Selection { main: Some(self.module.clone()), constants: self.constants.clone(), ..Selection::default() };
        Contract::load(&self.model, &Origin::Given(std::sync::Arc::new(texts)), &selection, !self.scenarios.is_empty())
    }
}
