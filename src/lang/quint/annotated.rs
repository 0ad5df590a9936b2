//! The doc comments `@conformance` and `@primitive`.

use std::path::Path;

use itertools::Itertools;

use super::ast::{Decl, Name, Qualifier};
use super::machine::action;
use super::unit::Unit;
use super::workspace::{DeclId, ModuleId, Target, Workspace};
use crate::error::{Diagnostic, Error};
use crate::files::Origin;
use crate::lang::Selection;
use crate::lang::contract::{Contract, Primitive};
use crate::source::Span;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The doc lines of a text that start with `directive`, from the last, with what follows it.
fn directives<'t>(
    whole: &'t str,
    file: u32,
    lines: impl Iterator<Item = &'t str>,
    directive: &str,
) -> Vec<(Span, &'t str)> {
    let found = |line: &'t str| {
        let (line, rest) = (line.trim(), line.trim().strip_prefix("///")?.trim_start().strip_prefix(directive)?);
        let start = line.as_ptr() as usize - whole.as_ptr() as usize;
        Some((Span::new(file, start..start + line.len()), rest.trim()))
    };
    lines.filter_map(found).collect()
}

/// Those in the doc comment above the line that has this name.
fn above<'w>(workspace: &'w Workspace, name: Name, directive: &str) -> Vec<(Span, &'w str)> {
    let text = workspace.sources.text(name.span.file);
    let lines =
        text[..name.span.start as usize].rsplit('\n').skip(1).take_while(|line| line.trim_start().starts_with("///"));
    directives(text, name.span.file, lines, directive)
}

fn malformed(span: Span, directive: &str, hint: &str) -> Diagnostic {
    Diagnostic::new("convention", span, format!("malformed {directive} directive")).with_hint(hint)
}

const ABOVE_A_RUN: &str = "write `/// @conformance` alone on its line, right above a `run` without parameters";
const ABOVE_A_MODULE: &str = "write `/// @primitive NAME = [first, second]` in the doc comment above the module";

/// The marked runs of the first file.
fn runs(workspace: &Workspace) -> Result<Vec<(ModuleId, DeclId)>> {
    let (mut runs, mut placed) = (Vec::new(), Vec::new());
    for (decl, (module, own)) in workspace.decls.iter().enumerate() {
        let Decl::Def(def) = own else { continue };
        let marks = if def.name.span.file == 0 { above(workspace, def.name, "@conformance") } else { Vec::new() };
        match marks[..] {
            [] => {}
            [(span, "")] if def.qualifier == Qualifier::Run && def.params.is_empty() => {
                runs.push((*module, decl));
                placed.push(span);
            }
            [(span, _), _, ..] => {
                return Err(Diagnostic::new("convention", span, "expected exactly one @conformance directive")
                    .with_hint("remove one"));
            }
            _ => {}
        }
    }
    let own = workspace.modules.iter().filter(|module| module.name.span.file == 0);
    placed.extend(own.flat_map(|module| above(workspace, module.name, "@primitive")).map(|mark| mark.0));
    for (directive, hint) in [("@conformance", ABOVE_A_RUN), ("@primitive", ABOVE_A_MODULE)] {
        let text = workspace.sources.text(0);
        if let Some((span, _)) =
            directives(text, 0, text.lines(), directive).into_iter().find(|mark| !placed.contains(&mark.0))
        {
            return Err(malformed(span, directive, hint));
        }
    }
    Ok(runs)
}

fn primitive((span, text): (Span, &str)) -> Result<Primitive> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let parsed = text.split_once('=').and_then(|(name, list)| {
        let actions = list
            .trim()
            .strip_prefix('[')?
            .strip_suffix(']')?
            .split(',')
            .map(|action| action.trim().to_owned())
            .collect_vec();
        (is_name(name.trim()) && actions.iter().all(|action| is_name(action))).then(|| Primitive {
            name: name.trim().into(),
            actions,
            span,
        })
    });
    parsed.ok_or_else(|| malformed(span, "@primitive", ABOVE_A_MODULE))
}

pub fn contract(
    path: &Path,
    origin: &Origin,
    selection: &Selection,
    machine: bool,
) -> std::result::Result<Contract, Error> {
    let mut unit = Unit::read_from(path, origin.clone())?;
    let runs = runs(&unit.workspace).map_err(|error| unit.locate(error))?;
    let modules = runs.iter().map(|run| unit.workspace.modules[run.0].name.text).dedup().collect_vec();
    let main = match (&selection.main, &modules[..]) {
        (None, [only]) => Some(only.to_string()),
        (None, []) if machine => None,
        (None, _) => {
            let hint = if modules.is_empty() {
                "mark a `run` with `/// @conformance`, or give `--cover`"
            } else {
                "choose one with `--module`"
            };
            let message = format!("expected one module with conformance runs, found {}", modules.len());
            return Err(Error::new("convention", message).with_hint(hint));
        }
        (given, _) => given.clone(),
    };
    unit.select(&Selection { main, ..selection.clone() })?;
    let machine = machine
        .then(|| Ok::<_, Error>([action(&mut unit, "init", "init")?, action(&mut unit, "step", "step")?]))
        .transpose()?;
    let (typing, workspace) = (unit.check()?, &unit.workspace);
    let mut lowering = unit.lowering(&typing);
    let mut lower = || {
        let own = runs.iter().filter(|run| run.0 == unit.main);
        let runs = own.map(|run| lowering.def(&Target { decl: run.1, path: Vec::new() })).try_collect()?;
        let machine =
            machine.as_ref().map(|[init, step]| Ok([lowering.def(init)?, lowering.def(step)?])).transpose()?;
        // A model that the runs import may say how its actions are grouped.
        let modules = lowering.used.iter().map(|used| used.0).chain([unit.main]).unique();
        let marks = modules.flat_map(|module| above(workspace, workspace.modules[module].name, "@primitive"));
        Ok((runs, machine, marks.sorted().map(primitive).try_collect()?))
    };
    let (runs, machine, primitives) = lower().map_err(|error| unit.locate(error))?;
    unit.check_assumptions(&typing, &lowering, &Default::default())?;
    let (name, aliases) = (workspace.modules[unit.main].name.text.to_string(), unit.aliases(&typing));
    Ok(Contract { name, program: lowering.program, machine, runs, primitives, aliases })
}
