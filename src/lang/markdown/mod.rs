//! Specodelic Markdown.

mod cell;
mod document;
mod kernel;
mod links;
mod lower;
mod near_miss;
mod prose;
mod state_names;
mod unread;

use std::path::Path;

use rayon::prelude::*;

use self::document::Document;
use super::contract::Contract;
use super::{Input, InputSet, Selection, first_clash};
use crate::error::Error;
use crate::files::{self, Origin};
use crate::source::Sources;
use crate::spec::{Check, Spec};

/// Reads Markdown files as one corpus.
pub fn load(inputs: &[Input], selection: &Selection) -> Result<InputSet, Error> {
    let mut set = InputSet::default();
    let files: Vec<_> = inputs.par_iter().map(read).collect();
    let mut sources = Vec::new();
    for (input, file) in inputs.iter().zip(files) {
        match file {
            Ok(Some(file)) => sources.push(file),
            Ok(None) => set.warnings.push(format!("skipped {}: it is not a spec", input.path.display())),
            Err(error) => set.errors.push(error),
        }
    }
    let parsed: Vec<_> = sources.par_iter().map(|file| Document::parse(file).map_err(|e| e.locate(file))).collect();
    let documents: Vec<_> =
        parsed.into_iter().filter_map(|parsed| parsed.map_err(|e| set.errors.push(e)).ok()).collect();
    if let Some((a, b)) = first_clash(&documents, |document| document.id.clone()) {
        let message = format!("{} and {} both have the id `{}`", a.path().display(), b.path().display(), a.id);
        return Err(Error::new("duplicate_corpus_identity", message)
            .with_hint("rename one of them, or name each file only once"));
    }
    let all_read = set.errors.is_empty();
    let lowered: Vec<_> = documents.par_iter().map(|document| lower::spec(document, selection, None)).collect();
    for (document, spec) in documents.iter().zip(lowered) {
        set.warnings.extend(document.warnings());
        match spec {
            Ok(spec) => set.specs.push(spec),
            Err(error) => {
                set.errors.push(error);
                set.failed_scope.push(links::scope(document));
            }
        }
    }
    let needs_rows =
        set.specs.iter().flat_map(|spec| &spec.required).any(|claim| matches!(claim.check, Check::Kernel(_)));
    set.rows = (all_read && needs_rows).then(|| links::instance(&documents));
    for (spec, claim) in set.specs.iter().flat_map(|spec| spec.required.iter().map(move |claim| (spec, claim))) {
        let (Check::Kernel(formula), Some(rows)) = (&claim.check, &set.rows) else { continue };
        let place = spec.model.program.sources.place(claim.span);
        let warning = |id| format!("{place}: no row has the id `{id}`; a full id is `{}.NAME`", spec.id);
        set.warnings.extend(formula.unknown_ids(rows).into_iter().map(warning));
    }
    Ok(set)
}

/// One spec whose transitions take their inputs as parameters.
pub(super) fn contract(path: &Path, origin: &Origin, selection: &Selection) -> Result<Contract, Error> {
    let (mut sources, mut aliases) = (Sources::default(), Vec::new());
    sources.add(path, origin.read(path)?);
    let document = Document::parse(&sources).map_err(|error| error.locate(&sources))?;
    let Spec { id, model, .. } = lower::spec(&document, selection, Some((origin, &mut aliases)))?;
    let (runs, primitives) = Default::default();
    Ok(Contract {
        name: id,
        program: model.program,
        machine: Some([model.init, model.step]),
        runs,
        primitives,
        aliases,
    })
}

/// `None` for a file in a folder that does not look like a spec.
fn read(input: &Input) -> Result<Option<Sources>, Error> {
    let text = match files::read(&input.path) {
        Ok(text) => text,
        Err(_)
            if !input.named
                && files::opening(&input.path).is_some_and(|text| !text.trim_start().starts_with("---")) =>
        {
            return Ok(None);
        }
        Err(error) => return Err(error),
    };
    let mut sources = Sources::default();
    sources.add(&input.path, text);
    Ok((input.named || near_miss::looks_like_spec(sources.text(0))).then_some(sources))
}
