//! The generated module. A name of the model stands in it only as an identifier that was made for it, or in a string.

use std::fmt::Write;
use std::path::Path;

use heck::ToSnakeCase;
use itertools::Itertools;

use super::MARK;
use super::interface::Interface;
use super::types::{Types, identifiers, is_keyword, snake};
use crate::conformance::Suite;
use crate::conformance::script::{Result, convention};
use crate::conformance::suite::is_single;
use crate::model::Type;

const TEMPLATE: &str = include_str!("module.rs.in");
const RESERVED: [&str; 3] = ["from_initial_state", "snapshot", "fixtures"];

/// `scenarios` is the scenario file, as seen from the module.
pub fn module(suite: &Suite, interface: &Interface, scenarios: &Path) -> Result<String> {
    let program = &suite.contract.program;
    let all = Type::Record(program.vars.iter().map(|var| (var.name, var.ty.clone())).sorted().collect());
    let state = if is_single(program) { &program.vars[0].ty } else { &all };
    let mut types = Types::new(&suite.contract, state, program.vars.first().map(|var| var.span).unwrap_or_default())?;
    let [mut methods, mut calls, mut fields, mut constants, mut fixtures, mut tests] = [const { String::new() }; 6];

    let names = identifiers(interface.methods.iter().map(|method| (&*method.name, method.span)), str::to_snake_case)?;
    for (method, name) in interface.methods.iter().zip(names) {
        if is_keyword(&name) || RESERVED.contains(&&*name) {
            return Err(convention(
                method.span,
                format!("`{}` maps to reserved Rust name `{name}`", method.name),
                "rename it",
            ));
        }
        // A primitive may have one action twice, and Quint lets several parameters be `_`.
        let numbered = method.params.iter().enumerate().map(|(at, (own, _))| {
            if method.params.iter().filter(|other| other.0 == *own).count() > 1 {
                format!("{own}_{}", at + 1)
            } else {
                own.clone()
            }
        });
        let mut params = String::new();
        for (own, (_, ty)) in identifiers(numbered.collect_vec().iter().map(|own| (&**own, method.span)), snake)?
            .iter()
            .zip(&method.params)
        {
            write!(params, ", {own}: {}", types.name(ty, own, method.span)?).ok();
        }
        let arguments: String =
            (0..method.params.len()).map(|at| format!(", rt::argument(arguments, {at})?")).collect();
        let (doc, result, snapshots) = match &method.actions {
            Some(actions) => (
                format!("    /// Gives the state after each of: {}.\n", actions.join(", ")),
                format!("[State; {}]", actions.len()),
                "|states| states.iter().map(State::to_value).collect()",
            ),
            None => (String::new(), "()".into(), "|()| vec![rt::Subject::snapshot(self)]"),
        };
        writeln!(methods, "\n{doc}    fn {name}(&mut self{params}) -> Result<{result}, String>;").ok();
        writeln!(calls, "            {:?} => Some(T::{name}(&mut self.0{arguments}).map({snapshots})),", method.name)
            .ok();
    }

    let defs = interface.constants.iter().map(|(def, _)| (program.defs[*def].name.as_str(), program.defs[*def].span));
    for (name, (label, span), (_, ty)) in
        itertools::izip!(identifiers(defs.clone(), snake)?, defs, &interface.constants)
    {
        let ty = types.name(ty, label, span)?;
        writeln!(fields, "    pub {name}: Option<{ty}>,").ok();
        writeln!(constants, "\n    pub fn {name}() -> {ty} {{\n        SUITE.constant({label:?}).expect(\"the scenario file has it\")\n    }}").ok();
        writeln!(fixtures, "            ({label:?}, own.{name}.as_ref().map(Modelled::to_value)),").ok();
    }
    let scripts = suite.scripts.iter().map(|script| (&*script.name, script.span));
    for (name, (label, _)) in identifiers(scripts.clone(), snake)?.iter().zip(scripts) {
        writeln!(tests, "\n    #[test]\n    fn {name}() {{\n        __run({label:?});\n    }}").ok();
    }

    let file = format!("{:?}", scenarios.to_string_lossy());
    let parts = [MARK, &types.definitions, &methods, &fields, &constants, &file, &fixtures, &calls, &tests];
    // The template has one `$NAME` for each part, in this order.
    let gaps = TEMPLATE.split('$').skip(1).map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_uppercase()));
    Ok(parts.into_iter().interleave(gaps).collect())
}
