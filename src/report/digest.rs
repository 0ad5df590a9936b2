//! The digests that tie a report to what it was made from.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::SCHEMA_VERSION;
use crate::spec::Spec;

type Entry = Map<String, Value>;

pub fn of(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}

/// The digest of Markdown files, each with the digest of its TLA+ module unless it ended in an error.
pub fn scope<'a>(files: impl IntoIterator<Item = (&'a Entry, Option<String>)>) -> String {
    // The fields are in alphabetical order, as are the keys of a `Map`.
    #[derive(Serialize)]
    struct File<'a> {
        artifact: Option<String>,
        #[serde(flatten)]
        entry: &'a Entry,
    }
    #[derive(Serialize)]
    struct Scope<'a> {
        claim_schema_version: u32,
        files: Vec<File<'a>>,
    }
    let files = files.into_iter().map(|(entry, artifact)| File { artifact, entry });
    let files = files.sorted_by_key(|file| file.entry["intent"]["id"].as_str()).collect();
    of(serde_json::to_vec(&Scope { claim_schema_version: SCHEMA_VERSION, files }).unwrap_or_default())
}

/// The scope digest of each spec. The Markdown specs share one, and a Quint spec, which sees no other, has its own.
pub fn scopes<'a>(specs: &[Spec], modules: impl Iterator<Item = &'a str> + Clone, failed: &[Entry]) -> Vec<String> {
    let files =
        specs.iter().zip(modules.clone()).filter_map(|(spec, module)| Some((spec.scope.as_ref()?, Some(of(module)))));
    let corpus = scope(files.chain(failed.iter().map(|entry| (entry, None))));
    let own = |spec: &Spec, module| {
        of(json!({"artifact": of(module), "claim_schema_version": SCHEMA_VERSION, "id": spec.id}).to_string())
    };
    specs
        .iter()
        .zip(modules)
        .map(|(spec, module)| if spec.is_markdown() { corpus.clone() } else { own(spec, module) })
        .collect()
}
