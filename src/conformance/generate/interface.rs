//! What the code has to offer. It is found by taking each scenario through the model, which also shows that it can be.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::types::{merge, type_of};
use crate::conformance::Suite;
use crate::conformance::script::{self, Result, Script, Step, convention, evaluate};
use crate::model::{DefId, Level, Type, Value};
use crate::source::Span;

/// How many of the states that a nondeterministic scenario may be in are followed.
const MAX_STATES: usize = 64;

pub struct Method {
    pub name: String,
    pub span: Span,
    pub params: Vec<(String, Type)>,
    /// For a primitive, its actions.
    pub actions: Option<Vec<String>>,
}

pub struct Interface {
    pub methods: Vec<Method>,
    pub constants: Vec<(DefId, Type)>,
}

impl Interface {
    pub fn of(suite: &Suite) -> Result<Interface> {
        let (contract, mut used) = (&suite.contract, IndexMap::new());
        let program = &contract.program;
        suite.scripts.iter().try_for_each(|script| rehearse(suite, script, &mut used))?;
        let params = |def: DefId, prefix: &str| {
            let names = program.defs[def].locals.iter().map(|name| format!("{prefix}{name}"));
            names.zip(used[&def].iter().cloned()).collect_vec()
        };
        let (mut methods, mut owners) = (Vec::new(), IndexMap::new());
        for primitive in &contract.primitives {
            let (name, mut all) = (&primitive.name, Vec::new());
            for action in &primitive.actions {
                let def = used.keys().copied().find(|&def| program.defs[def].name == **action).ok_or_else(|| {
                    convention(
                        primitive.span,
                        format!("@primitive {name} owns {action}, which no conformance run executes"),
                        "add a run that calls it",
                    )
                })?;
                if let Some(other) = owners.insert(def, name).filter(|&other| !std::ptr::eq(other, name)) {
                    return Err(convention(
                        primitive.span,
                        format!("{action} is owned by both {other} and {name}"),
                        "leave it to one of them",
                    ));
                }
                all.extend(params(def, &format!("{action}_")));
            }
            methods.push(Method {
                name: name.clone(),
                span: primitive.span,
                params: all,
                actions: Some(primitive.actions.clone()),
            });
        }
        for &def in used.keys().filter(|def| !owners.contains_key(*def)) {
            methods.push(Method {
                name: program.defs[def].name.to_string(),
                span: program.defs[def].span,
                params: params(def, ""),
                actions: None,
            });
        }
        methods.sort_by_key(|method| method.span);

        let is_constant =
            |&def: &DefId| program.defs[def].arity == 0 && program.defs[def].body.level == Level::Constant;
        let named = program.reachable(contract.runs.iter().chain(used.keys()).copied()).into_iter().filter(is_constant);
        let constants = named.filter_map(|def| Some((def, type_of(&evaluate(program, def, &[]).ok()?)?)));
        Ok(Interface { methods, constants: constants.sorted_by_key(|own| program.defs[own.0].span).collect() })
    }
}

/// Notes the types of the arguments that each action is `used` with.
fn rehearse(suite: &Suite, script: &Script, used: &mut IndexMap<DefId, Vec<Type>>) -> Result<()> {
    let (program, mut states, mut grouped) = (&suite.contract.program, IndexSet::from([script.initial.clone()]), 0);
    for (position, step) in script.steps.iter().enumerate() {
        if position == grouped {
            grouped += script::group(&suite.contract, &script.steps[position..])?.1;
        }
        let (mut next, cut) = (IndexSet::new(), states.len() > MAX_STATES);
        for state in states.iter().take(MAX_STATES) {
            match step {
                Step::Assert(claim) => {
                    next.extend((evaluate(program, *claim, state)? == Value::Bool(true)).then(|| state.clone()))
                }
                Step::Call(call) => {
                    let (arguments, successors) = call.take(program, state)?;
                    let types = used.entry(call.action).or_insert_with(|| vec![Type::Opaque; arguments.len()]);
                    for (ty, value) in types.iter_mut().zip(&*arguments) {
                        *ty = type_of(value).and_then(|own| merge(ty, &own)).ok_or_else(|| {
                            convention(
                                call.span,
                                format!("the argument {value} has no Rust type"),
                                "give the action finite values of one type, with integers of 64 bits",
                            )
                        })?;
                    }
                    match (call.allowed, successors.is_empty()) {
                        (Some(false) | None, true) => drop(next.insert(state.clone())),
                        (Some(false), false) => {}
                        _ => next.extend(successors),
                    }
                }
            }
        }
        if next.is_empty() && !cut {
            let (span, what) = match step {
                Step::Assert(claim) => (program.defs[*claim].span, "this assertion is false"),
                Step::Call(call) => (
                    call.span,
                    if call.allowed == Some(false) { "this call is allowed" } else { "this call is not allowed" },
                ),
            };
            return Err(convention(
                span,
                format!("`{}` fails in the model itself: {what}", script.name),
                "mend the run or the model",
            ));
        }
        states = if next.is_empty() { states } else { next };
    }
    Ok(())
}
