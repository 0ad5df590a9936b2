//! A Quint file as a spec: its `init`, its `step` and the claims to check.

use std::collections::BTreeSet;
use std::iter::repeat;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ast::Qualifier;
use super::infer::Typing;
use super::unit::Unit;
use super::workspace::Target;
use crate::budget::Budget;
use crate::error::{Diagnostic, Error};
use crate::lang::inputs::Extras;
use crate::lang::{Input, Selection, file_stem};
use crate::model::extent::Extent;
use crate::model::{At, Binder, Claim, DefId, Expr, Kind, Level, Model, NO_DEADLOCK, Op, Program, Property, VarId};
use crate::spec::{Check, Required, Spec};

/// `None` for a library that was merely found in a folder.
pub fn load(input: &Input, selection: &Selection, budget: &Budget) -> Result<Option<Spec>, Error> {
    let mut unit = Unit::read(&input.path)?;
    let names = [selection.init.as_deref().unwrap_or("init"), selection.step.as_deref().unwrap_or("step")];
    let workspace = &unit.workspace;
    // A file with the usual names is a spec whatever the flags say, and must not be skipped as a library.
    let is_machine =
        |module| names.iter().chain(&["init", "step"]).any(|&name| workspace.value(module, name.into()).is_some());
    if !input.named && !(0..workspace.modules.len()).any(is_machine) {
        return unit.check().map(|_| None);
    }
    unit.select(selection)?;
    let (init, step) = (action(&mut unit, "init", names[0])?, action(&mut unit, "step", names[1])?);
    let mut invariants = unit.claims("--invariant", &selection.invariants)?;
    let temporal = unit.claims("--temporal", &selection.temporal)?;
    if invariants.is_empty() && temporal.is_empty() {
        invariants = declared(&unit, |qualifier| qualifier == Qualifier::Invariant);
    }
    let inductive = unit.inductive(selection)?;
    if invariants.is_empty() {
        invariants.extend(inductive.clone());
    }
    let is_asked = !selection.invariants.is_empty() || !selection.temporal.is_empty();
    let wanted = Wanted { actions: [init, step], invariants, temporal, inductive, extras: unit.extras(selection)? };
    let spec = lower(&unit, &unit.check()?, wanted, selection.deadlock, budget)?;
    let unasked = if is_asked { Vec::new() } else { unasked(&unit, &spec.model.program) };
    Ok(Some(Spec { unasked, stem: file_stem(&input.path), path: input.path.clone(), ..spec }))
}

pub(super) fn action(unit: &mut Unit, role: &str, text: &str) -> Result<Target, Error> {
    let e = unit.argument(&format!("--{role}"), text, |parser| parser.expr())?;
    if text == role && unit.workspace.value(unit.main, role.into()).is_none() {
        let module = unit.workspace.modules[unit.main].name;
        let actions =
            declared(unit, |qualifier| qualifier == Qualifier::Action).into_iter().map(|action| action.0).join(", ");
        let hint = match actions.as_str() {
            "" => "choose another module with `--main`".to_owned(),
            _ => format!("name the action with `--{role}`: {actions}"),
        };
        let message = format!("`{}` has no action `{role}`", module.text);
        return Err(unit.locate(Diagnostic::new("name", module.span, message).with_hint(hint)));
    }
    Ok(unit.predicate(Qualifier::Action, e).1)
}

/// The definitions without parameters that the main module has under their own names.
pub fn declared(unit: &Unit, wanted: impl Fn(Qualifier) -> bool) -> Vec<(String, Target)> {
    let visible = unit.workspace.values(unit.main).into_iter().filter(|(name, target)| {
        let def = unit.workspace.def(target.decl);
        def.is_some_and(|def| wanted(def.qualifier) && def.params.is_empty() && def.name.text == *name)
    });
    visible.map(|(name, target)| (name.to_string(), target.clone())).collect()
}

/// The invariants and temporal formulas that the main module can name, but that are no part of `program`.
pub fn unasked(unit: &Unit, program: &Program) -> Vec<String> {
    let lowered: FxHashSet<_> = program.defs.iter().map(|def| def.span).collect();
    let visible = unit.workspace.values(unit.main).into_iter().unique_by(|entry| entry.1).filter(|(_, target)| {
        unit.workspace.def(target.decl).is_some_and(|def| {
            matches!(def.qualifier, Qualifier::Invariant | Qualifier::Temporal)
                && def.params.is_empty()
                && !lowered.contains(&def.name.span)
        })
    });
    visible.map(|(name, _)| name.to_string()).collect()
}

/// The definitions that a spec is made of.
struct Wanted {
    /// The initial one and the step.
    actions: [Target; 2],
    invariants: Vec<(String, Target)>,
    temporal: Vec<(String, Target)>,
    inductive: Option<(String, Target)>,
    extras: Extras<Target>,
}

fn lower(unit: &Unit, typing: &Typing, wanted: Wanted, deadlock: bool, budget: &Budget) -> Result<Spec, Error> {
    let Wanted { actions, invariants, temporal, inductive, extras } = wanted;
    let mut lowering = unit.lowering(typing);
    let mut lower = |target: &Target| {
        let name = unit.workspace.def(target.decl).map(|def| def.name).filter(|_| !typing.is_boolean(target.decl));
        let lowered = match name {
            Some(name) => Err(Diagnostic::new(
                "type",
                name.span,
                format!("`{}` has to be a Boolean without parameters", name.text),
            )),
            None => lowering.def(target),
        };
        lowered.map_err(|error| unit.locate(error))
    };
    let (init, step) = (lower(&actions[0])?, lower(&actions[1])?);
    let mut all = |named: Vec<(String, Target)>| {
        let named = named.into_iter().unique_by(|(id, _)| id.clone());
        named.map(|(id, target)| Ok((id, lower(&target)?))).collect::<Result<Vec<_>, Error>>()
    };
    let (invariants, temporal) = (all(invariants)?, all(temporal)?);
    let observations = all(declared(unit, |qualifier| qualifier == Qualifier::Observation))?;
    let inductive = all(Vec::from_iter(inductive))?.pop().map(|(_, def)| def);
    let extras = extras.map(|target| lowering.def(target)).map_err(|error| unit.locate(error))?;
    let warnings = unit.check_assumptions(typing, &lowering, budget)?;

    let mut model = Model { program: lowering.program, init, step, control: None, claims: Vec::new() };
    [init, step]
        .into_iter()
        .try_for_each(|def| require_assignments(&model.program, def))
        .map_err(|e| unit.locate(e))?;
    let mut required = Vec::new();
    let claims = invariants.into_iter().zip(repeat(false)).chain(temporal.into_iter().zip(repeat(true)));
    for ((id, def), temporal) in claims.unique_by(|(claim, _)| claim.0.clone()) {
        add_claim(&mut model, &id, def, temporal).map_err(|e| unit.locate(e))?;
        required.push(Required { check: Check::State, id, span: model.program.defs[def].span });
    }
    if deadlock {
        required.push(Required { id: NO_DEADLOCK.into(), check: Check::State, span: model.program.defs[step].span });
    }
    model.add_built_in_claims(deadlock);
    let mut candidates = declared(unit, |qualifier| matches!(qualifier, Qualifier::Val | Qualifier::Def));
    candidates
        .retain(|(name, target)| required.is_empty() && typing.is_boolean(target.decl) && !name.ends_with("Test"));
    let spec = Spec {
        observations,
        inductive,
        warnings,
        candidates: candidates.into_iter().map(|candidate| candidate.0).collect(),
        ..Spec::new(&unit.workspace.modules[unit.main].name.text, model, required)
    };
    extras.apply(spec).map_err(|error| unit.locate(error))
}

/// Claims that `def` holds: of every run if it is `temporal` by its operators or by demand, and else of every state.
pub fn add_claim(model: &mut Model, id: &str, def: DefId, temporal: bool) -> Result<(), Diagnostic> {
    let span = model.program.defs[def].span;
    if [NO_DEADLOCK, crate::model::WELL_DEFINED].contains(&id) {
        return Err(
            Diagnostic::new("name", span, format!("`{id}` is the name of a built-in claim")).with_hint("rename it")
        );
    }
    let property = match model.program.defs[def].body.level {
        Level::Action => {
            return Err(Diagnostic::new("mode", span, format!("`{id}` assigns or chooses, so it is no claim")));
        }
        // An invariant that speaks of one step is meant of each.
        Level::Temporal if !temporal && !Extent::of(&model.program, def).run => {
            let each = At(span).op(Op::Always, [At(span).call(&model.program, def)]);
            Property::Temporal(model.program.define(id, each))
        }
        level if temporal || level == Level::Temporal => Property::Temporal(def),
        _ => Property::Invariant(def),
    };
    model.claims.push(Claim { id: id.into(), property, span });
    Ok(())
}

/// Refuses an action that can be taken without giving every variable a value, or that gives one two. The mode check
/// cannot see this through the parameters of an operator.
pub fn require_assignments(program: &Program, action: DefId) -> Result<(), Diagnostic> {
    let def = &program.defs[action];
    let assigned = Assignments { program, by_def: FxHashMap::default() }.of(&def.body)?;
    let missing = program.vars.iter().enumerate().filter(|(var, _)| !assigned.contains(var));
    match missing.map(|(_, var)| format!("`{}`", var.name)).join(", ") {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Diagnostic::new("mode", def.span, format!("`{}` does not assign {missing}", def.name))
            .with_hint("every variable needs a value; in a step, `x' = x` keeps it")),
    }
}

struct Assignments<'p> {
    program: &'p Program,
    by_def: FxHashMap<DefId, BTreeSet<VarId>>,
}

impl Assignments<'_> {
    /// The variables that every way through `e` assigns.
    fn of(&mut self, e: &Expr) -> Result<BTreeSet<VarId>, Diagnostic> {
        let branches: Vec<_> = match &e.kind {
            Kind::Assign(var, _) => return Ok([*var].into()),
            Kind::Call(def, _) if e.level == Level::Action => {
                let assigned =
                    self.by_def.get(def).cloned().map_or_else(|| self.of(&self.program.defs[*def].body), Ok)?;
                return Ok(self.by_def.entry(*def).or_insert(assigned).clone());
            }
            Kind::Op(Op::All, conjuncts) => {
                let mut all = BTreeSet::new();
                for conjunct in conjuncts {
                    if let Some(var) = self.of(conjunct)?.into_iter().find(|&var| !all.insert(var)) {
                        return Err(Diagnostic::new(
                            "mode",
                            conjunct.span,
                            format!("`{}` is assigned twice", self.program.vars[var].name),
                        ));
                    }
                }
                return Ok(all);
            }
            Kind::Op(Op::Then | Op::Expect | Op::Fail, _) | Kind::Bind { binder: Binder::Reps, .. } => {
                return Err(Diagnostic::new("mode", e.span, "a run cannot be part of a step"));
            }
            Kind::Let { body, .. } | Kind::Pick { body, .. } => vec![&**body],
            Kind::Op(Op::Any, branches) => branches.iter().collect(),
            Kind::Op(Op::Ite, parts) => parts[1..].iter().collect(),
            Kind::Match(_, arms) => arms.iter().map(|arm| &arm.body).collect(),
            _ => Vec::new(),
        };
        let each = branches.into_iter().map(|branch| self.of(branch)).collect::<Result<Vec<_>, _>>()?;
        Ok(each.into_iter().reduce(|a, b| &a & &b).unwrap_or_default())
    }
}
