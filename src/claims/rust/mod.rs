//! Rust invariants. A fragment sees only the name of a state, so it is run once for each name, and every engine
//! can then decide it from that table.

mod runner;

use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use sha2::{Digest, Sha256};

use crate::budget::Budget;

/// What the format forbids anywhere in the text, even in a string.
const BANNED_TEXT: [&str; 11] = [
    "unsafe",
    "extern",
    "include!",
    "include_str!",
    "include_bytes!",
    "std::fs",
    "std::process",
    "std::net",
    "std::env",
    "asm!",
    "Command",
];
/// Macros that reach outside at compile time. At run time, a fragment has no `std` to reach outside with.
const BANNED_MACROS: [&str; 8] =
    ["include", "include_str", "include_bytes", "env", "option_env", "asm", "global_asm", "naked_asm"];

/// What a fragment does in one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    True,
    False,
    Panic,
    /// It looped or aborted, here or in an earlier state.
    None,
}

impl Answer {
    fn read(letter: u8) -> Option<Answer> {
        [Answer::True, Answer::False, Answer::Panic].into_iter().find(|&answer| b'0' + answer as u8 == letter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("the fragment does not compile: {0}")]
    Compile(String),
    #[error("Rust fragments need `rustc`: {0}")]
    Runner(String),
    #[error("{0}")]
    Stopped(crate::budget::Stop),
}

/// A fragment and the states to run it in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Job<'a> {
    pub fragment: &'a str,
    pub states: Vec<&'a str>,
}

pub type Table = Result<Vec<Answer>, Failure>;

/// Refuses a fragment that could reach files, the environment or other code.
pub fn vet(fragment: &str) -> Result<(), String> {
    if let Some(text) = BANNED_TEXT.iter().find(|text| fragment.contains(*text)) {
        return Err(format!("a Rust fragment may not contain `{text}`"));
    }
    // What does not lex is never handed to the compiler; see `tables`.
    let words = words(fragment).unwrap_or_default();
    // A name can be made into a macro call by `use .. as` or by another macro, but no name can be pasted together.
    let has_macros = words.iter().any(|word| word == "macro_rules");
    let imports = words.iter().any(|word| word == "use");
    let is = |index: usize, wanted: &str| words.get(index).is_some_and(|word| word == wanted);
    let called =
        |index: usize| has_macros || is(index + 1, "!") && !is(index + 2, "=") || imports && is(index + 1, "as");
    let banned = |(index, word): &(usize, &String)| {
        ["mod", "crate", "super", "macro_export"].contains(&word.as_str())
            || BANNED_MACROS.contains(&word.as_str()) && called(*index)
    };
    match words.iter().enumerate().find(banned) {
        Some((_, word)) => Err(format!("a Rust fragment may not use `{word}`")),
        None => Ok(()),
    }
}

/// The identifiers and signs of a fragment, or `None` if it does not lex or its brackets do not match.
fn words(fragment: &str) -> Option<Vec<String>> {
    let (mut words, mut open) = (Vec::new(), vec![fragment.parse::<TokenStream>().ok()?.into_iter()]);
    while let Some(tokens) = open.last_mut() {
        match tokens.next() {
            Some(TokenTree::Group(group)) => open.push(group.stream().into_iter()),
            Some(token) => words.push(token.to_string().trim_start_matches("r#").to_owned()),
            None => drop(open.pop()),
        }
    }
    Some(words)
}

/// The table of each job. All that are not in the cache are compiled by one call of `rustc`.
pub fn tables(jobs: &[Job], cache: Option<&Path>, budget: &Budget) -> Vec<Table> {
    let entry = |job: &Job| cache.map(|folder| cache_entry(folder, job));
    let known = |job: &Job| match entry(job).and_then(|path| std::fs::read(path).ok()) {
        Some(letters) if letters.len() == job.states.len() => {
            letters.into_iter().map(Answer::read).collect::<Option<_>>().map(Ok)
        }
        _ if words(job.fragment).is_none() => {
            Some(Err(Failure::Compile("a bracket, string or comment is not closed".into())))
        }
        _ => None,
    };
    let known: Vec<_> = jobs.iter().map(known).collect();
    let missing: Vec<_> = jobs.iter().zip(&known).filter(|(_, table)| table.is_none()).map(|(job, _)| job).collect();
    let fresh = runner::run(&missing, budget);
    for (job, table) in missing.iter().zip(&fresh) {
        // A missing answer may be down to a busy machine, so it is not kept. Nor does a cache that cannot be
        // written change any result.
        if let (Some(path), Ok(answers)) = (entry(job), table)
            && !answers.contains(&Answer::None)
        {
            let letters: Vec<_> = answers.iter().map(|&answer| b'0' + answer as u8).collect();
            crate::files::write_atomically(&path, &letters).ok();
        }
    }
    let mut fresh = fresh.into_iter();
    known.into_iter().filter_map(|table| table.or_else(|| fresh.next())).collect()
}

fn cache_entry(folder: &Path, job: &Job) -> PathBuf {
    let key = serde_json::json!([runner::HARNESS, job.fragment, job.states]);
    folder.join("fragments").join(hex::encode(Sha256::digest(key.to_string())))
}
