//! Quint: parsing, names, types, modes and lowering. Markdown specs use it for their data.

pub(super) mod annotated;
pub(super) mod ast;
mod builtins;
mod infer;
mod lexer;
mod lower;
mod machine;
mod modes;
pub(super) mod parser;
mod unify;
mod unit;
pub(super) mod workspace;

pub use machine::load;
pub(super) use machine::{add_claim, declared, require_assignments, unasked};
pub(super) use unit::Unit;

use std::path::Path;

use super::{Language, Selection};
use crate::error::Error;
use crate::model::{DefId, Program};

/// Parses and types a file and all that it imports.
pub fn typecheck(path: &Path) -> Result<(), Error> {
    Unit::read(path)?.check().map(drop)
}

/// The tests of a module.
pub struct Suite {
    pub program: Program,
    /// A test that cannot be lowered, for example because it reads an unbound constant, fails with that error.
    pub tests: Vec<(String, Result<DefId, Error>)>,
}

/// The Boolean definitions in the main module's scope whose names are `wanted`.
pub fn tests(path: &Path, selection: &Selection, wanted: impl Fn(&str) -> bool) -> Result<Suite, Error> {
    if Language::of(path) != Some(Language::Quint) {
        return Err(Error::new("usage", format!("{} is no .qnt file, and only those have tests", path.display())));
    }
    let mut unit = Unit::read(path)?;
    unit.select(selection)?;
    let typing = unit.check()?;
    let (workspace, mut lowering) = (&unit.workspace, unit.lowering(&typing));
    let mut visible = workspace.values(unit.main);
    visible.dedup_by_key(|entry| entry.1);
    let mut tests = Vec::new();
    for (_, target) in visible {
        let Some(def) = workspace.def(target.decl).filter(|_| typing.is_boolean(target.decl)) else { continue };
        let name = workspace.qualified(def.name.text, &target.path);
        if wanted(&name) {
            tests.push((name, lowering.def(target).map_err(|error| unit.locate(error))));
        }
    }
    Ok(Suite { program: lowering.program, tests })
}
