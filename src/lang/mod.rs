//! The front ends: from files and folders to specs.

pub mod contract;
mod inputs;
pub mod markdown;
pub mod quint;
pub mod wirespec;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use crate::budget::Budget;
use crate::claims::kernel;
use crate::error::Error;
use crate::source::Sources;
use crate::spec::{Spec, ValueBound};

/// What to check in a spec. The fields have the meaning of the command line's flags.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub main: Option<String>,
    pub init: Option<String>,
    pub step: Option<String>,
    /// Names or expressions. If there are any, they replace the invariants that a Quint module declares.
    pub invariants: Vec<String>,
    /// The same for temporal formulas. A state predicate among them is meant of the initial state.
    pub temporal: Vec<String>,
    /// `NAME=EXPR`.
    pub constants: Vec<String>,
    /// Variables that may start with any value, and predicates that the initial states are restricted by.
    pub inputs: Vec<String>,
    pub assumptions: Vec<String>,
    /// Variables and derived values for [`crate::outcomes`].
    pub observed: Vec<String>,
    pub deadlock: bool,
    /// For wirespec machines, in place of their own.
    pub bound: Option<ValueBound>,
    /// A predicate to try as an inductive invariant.
    pub inductive: Option<String>,
}

/// Files that are checked together.
#[derive(Default)]
pub struct InputSet {
    pub specs: Vec<Spec>,
    /// Files that look like specs but cannot be checked.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
    /// The parts of the scope digest that belong to Markdown files among the `errors`.
    pub failed_scope: Vec<serde_json::Map<String, serde_json::Value>>,
    /// The rows and links of all Markdown specs. `None` if a file could not be read, so that they are not all known.
    pub rows: Option<kernel::Instance>,
}

/// A file to read, and whether the user named it or it was found in a folder.
pub struct Input {
    pub path: PathBuf,
    pub named: bool,
    pub language: Language,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Markdown,
    Quint,
    Wirespec,
}

impl Language {
    pub fn of(path: &Path) -> Option<Language> {
        let known = [("md", Language::Markdown), ("qnt", Language::Quint), ("wspec", Language::Wirespec)];
        known
            .into_iter()
            .find(|known| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(known.0)))
            .map(|known| known.1)
    }
}

/// The files that these paths stand for, in order.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<Input>, Error> {
    let mut inputs = Vec::new();
    let skipped = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0
            && entry.file_type().is_dir()
            && (name.starts_with('.') || name == "target" || name == "node_modules")
    };
    for root in paths {
        for entry in
            walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(|e| !skipped(e))
        {
            let (path, named) = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => (entry.path().to_owned(), entry.depth() == 0),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A dangling link is passed on, and matters only if it is named like a spec.
                Err(error) => match error.path().filter(|path| error.depth() > 0 && path.is_symlink()) {
                    Some(link) => (link.to_owned(), false),
                    None => {
                        let why =
                            error.path().zip(error.io_error()).map(|(path, why)| format!("{}: {why}", path.display()));
                        return Err(Error::new("unreadable_file", why.unwrap_or_else(|| error.to_string())));
                    }
                },
            };
            match Language::of(&path) {
                None if named => {
                    return Err(Error::new("no_specs", format!("{} is no .md, .qnt or .wspec file", path.display())));
                }
                Some(language) if !path.to_string_lossy().ends_with(".checklist.md") => {
                    inputs.push(Input { path, named, language })
                }
                _ => {}
            }
        }
    }
    Ok(inputs)
}

/// Reads an input set. An `Err` refuses the whole of it; what concerns one file is in [`InputSet::errors`].
pub fn load(paths: &[PathBuf], selection: &Selection, budget: &Budget) -> Result<InputSet, Error> {
    let (markdown, others): (Vec<_>, Vec<_>) =
        discover(paths)?.into_iter().partition(|input| input.language == Language::Markdown);
    if others.is_empty()
        && !markdown.is_empty()
        && [&selection.main, &selection.init, &selection.step].iter().any(|flag| flag.is_some())
    {
        return Err(Error::new("usage", "a Markdown spec takes no `--main`, `--init` or `--step`"));
    }
    let mut set = markdown::load(&markdown, selection)?;
    let load = |input: &Input| match input.language {
        Language::Wirespec => wirespec::load(input, selection),
        _ => quint::load(input, selection, budget).map(|spec| {
            let skipped =
                spec.is_none().then(|| format!("skipped {}: it has no `init` and `step`", input.path.display()));
            InputSet { specs: Vec::from_iter(spec), warnings: Vec::from_iter(skipped), ..InputSet::default() }
        }),
    };
    for loaded in others.par_iter().map(load).collect::<Vec<_>>() {
        match loaded {
            Ok(own) => {
                set.specs.extend(own.specs);
                set.warnings.extend(own.warnings);
            }
            Err(error) => set.errors.push(error),
        }
    }
    set.warnings.extend(set.specs.iter().flat_map(|spec| spec.warnings.clone()));
    if set.specs.is_empty() && set.errors.is_empty() {
        let paths = paths.iter().map(|path| path.display()).join(", ");
        return Err(Error::new("no_specs", format!("there is no spec in {paths}")));
    }
    // A spec passes over the constants that are meant for another.
    let binds = |spec: &Spec, text| spec.model.program.sources.iter().contains(&(Path::new("--const"), text));
    if let Some(text) =
        selection.constants.iter().find(|text| set.errors.is_empty() && !set.specs.iter().any(|spec| binds(spec, text)))
    {
        return Err(Error::new("name", format!("no spec takes `--const {text}`"))
            .with_hint("it binds a Quint `const`; a wirespec constant is changed in its file"));
    }
    // Some file systems ignore case.
    if let Some((a, b)) = first_clash(&set.specs, |spec| spec.stem.to_lowercase()) {
        let message = format!("{} and {} would both write `{}.check.json`", a.path.display(), b.path.display(), a.stem);
        return Err(Error::new("duplicate_stem", message).with_hint("rename one, or check them into different folders"));
    }
    Ok(set)
}

/// Parses and types files, and gives their number with the errors and warnings.
pub fn typecheck(paths: &[PathBuf]) -> Result<(usize, InputSet), Error> {
    let (markdown, others): (Vec<_>, Vec<_>) =
        discover(paths)?.into_iter().partition(|input| input.language == Language::Markdown);
    let mut set = markdown::load(&markdown, &Selection::default())?;
    let files = others.len() + set.specs.len() + set.errors.len();
    let check = |input: Input| match input.language {
        Language::Wirespec => {
            wirespec::load(&Input { named: false, ..input }, &Selection::default()).map(|set| set.warnings)
        }
        _ => quint::typecheck(&input.path).map(|()| Vec::new()),
    };
    for checked in others.into_par_iter().map(check).collect::<Vec<_>>() {
        checked.map_or_else(|error| set.errors.push(error), |warnings| set.warnings.extend(warnings));
    }
    if files == 0 { Err(Error::new("no_specs", "there is no spec to check")) } else { Ok((files, set)) }
}

/// The files that these paths stand for and all that they import, as far as they can be read.
pub fn files_read(paths: &[PathBuf]) -> Vec<PathBuf> {
    let all = |sources: &Sources| sources.iter().map(|source| source.0.to_owned()).collect_vec();
    let read = |input: Input| {
        let files = match input.language {
            Language::Quint => quint::Unit::read(&input.path).map(|unit| all(&unit.workspace.sources)),
            _ => load(std::slice::from_ref(&input.path), &Selection::default(), &Budget::default()).and_then(
                |mut set| {
                    set.errors
                        .pop()
                        .map_or(Ok(set.specs.iter().flat_map(|spec| all(&spec.model.program.sources)).collect()), Err)
                },
            ),
        };
        files.unwrap_or_else(|error| error.place.map(|place| place.path.into()).into_iter().collect())
    };
    discover(paths).unwrap_or_default().into_par_iter().flat_map_iter(read).collect()
}

/// The first two items with the same key.
fn first_clash<T, K: std::hash::Hash + Eq>(items: &[T], key: impl Fn(&T) -> K) -> Option<(&T, &T)> {
    let mut seen = rustc_hash::FxHashMap::default();
    items.iter().find_map(|item| Some((seen.insert(key(item), item)?, item)))
}

fn file_stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
