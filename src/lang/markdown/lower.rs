//! From a document to a spec. Its states, transitions and data become a Quint module, which is checked like any other.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cell::{self, Executable};
use super::document::{Document, Row, Section};
use super::{links, state_names};
use crate::budget::Budget;
use crate::error::{Diagnostic, Error};
use crate::files::Origin;
use crate::lang::contract::Aliases;
use crate::lang::quint::ast::{self, Decl, Def, Expr, Name, Param, Qualifier};
use crate::lang::quint::parser::{self, Parser};
use crate::lang::quint::workspace::{Target, Workspace};
use crate::lang::quint::{Unit, add_claim, declared, require_assignments, unasked};
use crate::lang::{Selection, file_stem};
use crate::model::{Model, NO_DEADLOCK, WELL_DEFINED};
use crate::spec::{Arrow, Check, Diagram, Required, Spec};

/// The variable that holds the current state's id.
const STATE: &str = "state";

type Result<T> = std::result::Result<T, Diagnostic>;

/// The module that a document stands for.
struct Translation<'t> {
    workspace: Workspace,
    diagram: Diagram,
    variables: Vec<Name>,
    init: Target,
    /// Each with the inputs that the step has to pick for it.
    transitions: Vec<(Target, Vec<Def>)>,
    invariants: Vec<(&'t Row<'t>, Claimed)>,
    unchecked: Vec<String>,
}

enum Claimed {
    /// With whether it was asked for as temporal.
    Quint(Target, bool),
    Other(Check),
}

/// With `open`, a transition takes its inputs as parameters, and `step` picks them.
pub fn spec(
    document: &Document,
    selection: &Selection,
    open: Option<(&Origin, &mut Aliases)>,
) -> std::result::Result<Spec, Error> {
    let Translation { mut workspace, diagram, variables, init, transitions, invariants, unchecked } =
        translate(document, open.is_some()).map_err(|error| error.locate(document.sources))?;
    workspace.origin = open.as_ref().map(|open| open.0.clone()).unwrap_or_default();
    let mut unit = Unit::link(workspace)?;
    let step = name_the_parts(&mut unit.workspace, &variables, &transitions);
    let declares = |text: &&String| {
        text.split('=').next().is_some_and(|name| unit.workspace.value(0, name.trim().into()).is_some())
    };
    let constants: Vec<_> = selection.constants.iter().filter(declares).cloned().collect();
    unit.bind(&constants)?;
    let mut claims: Vec<_> = invariants
        .into_iter()
        .map(|(row, claimed)| (row.id.to_owned(), document.span(row.cell("expr")), claimed))
        .collect();
    // An `invariant` in a fence is a claim too, unless a row says just that.
    for (name, target) in declared(&unit, |qualifier| qualifier == Qualifier::Invariant) {
        let is_just_that = |claimed: &Claimed| {
            let def = if let Claimed::Quint(own, _) = claimed { unit.workspace.def(own.decl) } else { None };
            def.and_then(|def| def.body.as_name()).is_some_and(|own| own.text == *name)
        };
        if let Some(def) = unit.workspace.def(target.decl).filter(|def| def.name.span.file == 0)
            && !claims.iter().any(|own| is_just_that(&own.2))
        {
            let is_taken = document.rows(Section::Constraints).any(|row| row.id == name);
            let id = if is_taken { format!("invariant {name}") } else { name };
            claims.push((id, def.name.span, Claimed::Quint(target, false)));
        }
    }
    let invariants = selection.invariants.iter().map(|text| ("--invariant", text, false));
    for (flag, text, temporal) in invariants.chain(selection.temporal.iter().map(|text| ("--temporal", text, true))) {
        for e in unit.argument(flag, text, |parser| parser.conjuncts())? {
            if claims.iter().all(|claim| e.as_name().is_none_or(|name| name.text != claim.0)) {
                let (span, (id, target)) = (e.span, unit.predicate(Qualifier::Temporal, e));
                claims.push((id, span, Claimed::Quint(target, temporal)));
            }
        }
    }
    let (inductive, extras) = (unit.inductive(selection)?, unit.extras(selection)?);
    let typing = unit.check()?;
    open.into_iter().for_each(|(_, aliases)| *aliases = unit.aliases(&typing));
    let mut lowering = unit.lowering(&typing);
    let build = || {
        for &name in &variables {
            unit.workspace.value(0, name.text).map(|target| lowering.var(target, name)).transpose()?;
        }
        let init = lowering.def(&init)?;
        let step = lowering.def(&step)?;
        let mut defs = Vec::new();
        for (_, _, claimed) in &claims {
            defs.push(if let Claimed::Quint(target, _) = claimed { lowering.def(target)? } else { init });
        }
        let inductive = inductive.map(|(_, target)| lowering.def(&target)).transpose()?;
        let observations = declared(&unit, |qualifier| qualifier == Qualifier::Observation).into_iter();
        let observations = observations.map(|(id, target)| Ok((id, lowering.def(&target)?))).collect::<Result<_>>()?;
        let extras = extras.map(|target| lowering.def(target))?;
        let program = std::mem::take(&mut lowering.program);
        let span = program.defs[step].span;
        require_assignments(&program, init)?;
        state_names::check(&program, &diagram)?;
        let mut model = Model { program, init, step, control: Some(0), claims: Vec::new() };
        let mut required = Vec::new();
        for ((id, span, claimed), def) in claims.into_iter().zip(defs) {
            let check = match claimed {
                Claimed::Quint(_, temporal) => add_claim(&mut model, &id, def, temporal).map(|()| Check::State)?,
                // A plain spec can meet no run-time error, so there the name of that built-in claim is free.
                Claimed::Other(_)
                    if id == WELL_DEFINED && !model.is_plain() || id == NO_DEADLOCK && selection.deadlock =>
                {
                    return Err(Diagnostic::new("name", span, format!("`{id}` is the name of a built-in claim"))
                        .with_hint("rename it"));
                }
                Claimed::Other(check) => check,
            };
            required.push(Required { id, check, span });
        }
        required.extend(selection.deadlock.then(|| Required { id: NO_DEADLOCK.into(), check: Check::State, span }));
        model.add_built_in_claims(selection.deadlock);
        Ok((model, required, observations, inductive, extras))
    };
    let (model, mut required, observations, inductive, extras) = build().map_err(|error| unit.locate(error))?;
    let warnings = unit.check_assumptions(&typing, &lowering, &Budget::default())?;
    required.sort_by_cached_key(|claim| match claim.check {
        Check::Citation(_) => (1, claim.id.clone()),
        Check::Kernel(_) => (2, claim.id.clone()),
        _ => (0, String::new()),
    });
    let spec = Spec {
        unasked: unasked(&unit, &model.program),
        observations,
        stem: stem(document),
        path: document.path().to_owned(),
        unchecked,
        inductive,
        warnings,
        diagram: Some(diagram),
        scope: Some(links::scope(document)),
        ..Spec::new(&document.id, model, required)
    };
    extras.apply(spec).map_err(|error| unit.locate(error))
}

/// Defines `step`, and lets claims speak of it, of `vars` and of each transition by its id.
fn name_the_parts(workspace: &mut Workspace, variables: &[Name], transitions: &[(Target, Vec<Def>)]) -> Target {
    let mut calls = Vec::new();
    for (number, (transition, inputs)) in transitions.iter().enumerate() {
        let id = workspace.def(transition.decl).map_or(variables[0], |def| def.name);
        let own = Name::new(&format!("transition {number}"), id.span);
        [id, own].into_iter().for_each(|name| workspace.offer(0, name, transition));
        let call = Expr::apply(&own.text, inputs.iter().map(|input| Expr::name(input.name)).collect(), id.span);
        calls.push(picking(inputs.clone(), call));
    }
    let span = calls.first().map_or(variables[0].span, |call| call.span);
    let mut define = |qualifier, name, body| {
        let target = workspace.add_anonymous(0, Def::new(qualifier, Name::new(name, span), body));
        workspace.offer(0, Name::new(name, span), &target);
        target
    };
    define(Qualifier::Val, "vars", Expr::apply("Tup", variables.iter().copied().map(Expr::name).collect(), span));
    let never = Expr { kind: ast::Kind::Bool(false), span };
    define(Qualifier::Action, "step", if calls.is_empty() { never } else { Expr::apply("actionAny", calls, span) })
}

/// An id is the user's text, and must not steer the path of an output.
fn stem(document: &Document) -> String {
    match file_stem(document.path()) {
        stem if stem == "spec" => document.id.replace(|c: char| !c.is_alphanumeric() && c != '_', "-"),
        stem => stem,
    }
}

fn translate<'t>(document: &'t Document<'t>, open: bool) -> Result<Translation<'t>> {
    document.rows.iter().try_for_each(|row| cell::vet(document, row))?;
    let top = document.span(&document.frontmatter[..0]);
    let states: Vec<_> = document.rows(Section::States).map(|row| row.id).unique().collect();
    let Some(&initial) = states.first() else {
        return Err(Diagnostic::new("empty_model", top, "the spec has no states")
            .with_hint("list them under `## Model` and `### States`, as - `name`"));
    };
    let mut module = ast::Module { name: Name::new("", top), decls: vec![], imports: vec![], is_markdown: true };
    let mut variables = vec![Name::new(STATE, top)];
    module.decls.push(Decl::Var(variables[0], ast::Type::Named(Name::new("str", top), Vec::new())));
    let mut assignments = vec![on_state("assign", name(document, initial))];
    for row in document.rows(Section::Variables) {
        let variable = code(document, row.id, Parser::name)?;
        module.decls.push(Decl::Var(variable, code(document, row.cell("type"), Parser::ty)?));
        assignments.push(initialise(variable, code(document, row.cell("initial"), Parser::expr)?));
        variables.push(variable);
    }
    for text in &document.code {
        parser::parse(document.sources.text(0), document.span(text), |parser| parser.declarations(&mut module))?;
    }
    let mut workspace = Workspace::new(document.sources.clone());
    workspace.add_module(module)?;
    let init = Def::predicate(Qualifier::Action, Name::new("init", top), Expr::apply("actionAll", assignments, top));
    let init = workspace.add_anonymous(0, init);

    let positions: FxHashMap<_, _> = states.iter().copied().zip(0..).collect();
    let (mut arrows, mut transitions) = (Vec::new(), Vec::new());
    for row in document.rows(Section::Transitions) {
        let position = |column| {
            let id = row.cell(column);
            positions.get(id).copied().ok_or_else(|| {
                Diagnostic::new(
                    "invalid_model",
                    document.span(id),
                    format!("`{column}` of `{}` is not a listed state", row.id),
                )
                .suggesting(id.trim_matches('`'), states.iter().copied())
            })
        };
        let guard = cell::conjunct(document, row.cell("guard"))?;
        arrows.push(Arrow {
            id: row.id.to_owned(),
            from: position("from")?,
            to: position("to")?,
            prose_guard: guard.is_none() && !matches!(row.cell("guard"), "" | "-" | "—" | "–"),
        });
        let (def, inputs) = transition(document, row, guard, &variables, open)?;
        transitions.push((workspace.add_anonymous(0, def), inputs));
    }

    let (mut invariants, mut unchecked) = (Vec::new(), Vec::new());
    let rows = || document.rows(Section::Constraints).filter(|row| row.cell("kind") == "invariant");
    if let Some(row) = rows().duplicates_by(|row| row.id).next() {
        return Err(document.error(row.id, format!("two invariants have the id `{}`", row.id)));
    }
    for row in rows() {
        match cell::classify(document, row.cell("expr"))? {
            None => unchecked.push(row.id.to_owned()),
            Some(Executable::Other(check)) => invariants.push((row, Claimed::Other(check))),
            Some(Executable::Quint(text)) => {
                let def =
                    Def::predicate(Qualifier::Temporal, name(document, row.id), code(document, text, Parser::expr)?);
                invariants.push((row, Claimed::Quint(workspace.add_anonymous(0, def), false)));
            }
        }
    }
    let spans = states.iter().map(|id| document.span(id)).collect();
    let diagram = Diagram { states: states.into_iter().map(str::to_owned).collect(), spans, initial: 0, arrows };
    Ok(Translation { workspace, diagram, variables, init, transitions, invariants, unchecked })
}

fn name(document: &Document, text: &str) -> Name {
    Name::new(text, document.span(text))
}

/// Parses a cell that is all code, with or without backticks.
fn code<'t, T>(document: &Document<'t>, cell: &str, rule: impl FnOnce(&mut Parser<'t>) -> Result<T>) -> Result<T> {
    let text = cell.trim_matches('`').trim();
    let text =
        if matches!(text, "-" | "—" | "–") { &text[..0] } else { text.strip_prefix("quint:").unwrap_or(text) };
    parser::parse(document.sources.text(0), document.span(text), rule).map_err(|error| {
        if text.contains('`') { error.with_hint("put all of the cell in one code span") } else { error }
    })
}

/// `state == "id"` or `state' = "id"`.
fn on_state(operator: &str, id: Name) -> Expr {
    Expr::apply(operator, vec![Expr::name(Name::new(STATE, id.span)), Expr::label(id)], id.span)
}

fn initialise(variable: Name, value: Expr) -> Expr {
    let assign = |value: Expr| Expr::apply("assign", vec![Expr::name(variable), value], variable.span);
    if !matches!(&value.kind, ast::Kind::Apply(operator, _) if operator.text == "oneOf") {
        return assign(value);
    }
    let picked = Name::new(&format!("initial {}", variable.text), variable.span);
    let span = value.span;
    Expr { span, ..Expr::after(Def::new(Qualifier::Nondet, picked, value), assign(Expr::name(picked))) }
}

fn transition(
    document: &Document,
    row: &Row,
    guard: Option<&str>,
    variables: &[Name],
    open: bool,
) -> Result<(Def, Vec<Def>)> {
    let id = name(document, row.id);
    let mut conjuncts = Vec::new();
    if let Some(guard) = guard {
        // Under `and`, an assignment in the guard is refused.
        conjuncts.push(Expr::apply("and", vec![code(document, guard, Parser::expr)?], document.span(guard)));
    }
    conjuncts.push(on_state("assign", name(document, row.cell("to"))));
    // A plain spec may have columns of these names for its prose.
    let cell = |column| {
        Some(row.cell(column))
            .filter(|cell| document.has_data || guard.is_some() && cell.starts_with('`'))
            .unwrap_or(&row.id[..0])
    };
    let effect = code(document, cell("effect"), Parser::conjuncts)?;
    let compares = |e: &Expr| matches!(&e.kind, ast::Kind::Apply(operator, args) if operator.text == "eq" && args.first().and_then(Expr::as_name).is_some());
    if let Some(slip) = effect.first().filter(|_| effect.iter().all(compares)) {
        return Err(Diagnostic::new("mode", slip.span, "this effect assigns nothing")
            .with_hint("assign with `x' = ..`; a condition belongs in the guard"));
    }
    conjuncts.extend(effect);
    let inputs = code(document, cell("inputs"), Parser::inputs)?;
    if let Some(Def { name, .. }) = inputs.iter().find(|own| variables.iter().any(|var| var.text == own.name.text)) {
        return Err(Diagnostic::new("name", name.span, format!("this input would hide the variable `{}`", name.text))
            .with_hint(format!("rename it; to store it, write `{}' = ..` in the effect", name.text)));
    }
    let (own, given) = if open { (Vec::new(), inputs) } else { (inputs, Vec::new()) };
    let body = picking(own, Expr::apply("actionAll", conjuncts, id.span));
    let from = on_state("eq", name(document, row.cell("from")));
    let def = Def::predicate(Qualifier::Action, id, Expr::apply("actionAll", vec![from, body], id.span));
    let params = given.iter().map(|input| Param { name: input.name, annotation: None }).collect();
    Ok((Def { params, annotation: def.annotation.filter(|_| given.is_empty()), ..def }, given))
}

fn picking(inputs: Vec<Def>, body: Expr) -> Expr {
    inputs.into_iter().rfold(body, |body, input| Expr { span: body.span, ..Expr::after(input, body) })
}
