//! Scenarios as steps, from the runs of a model and from the scenario file.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::file::Found;
use crate::budget::{Budget, deeper};
use crate::error::Diagnostic;
use crate::eval::{Evaluator, Halt};
use crate::lang::contract::{Contract, Primitive};
use crate::model::{At, Binder, DefId, Expr, Kind, Level, Op, Operations, Program, Slot, State, Value, itf};
use crate::source::Span;

const MAX_STEPS: usize = 10_000;
/// How many successors of one call are looked at.
const MAX_SUCCESSORS: usize = 1 << 16;

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug)]
pub enum Step {
    Call(Call),
    /// A predicate.
    Assert(DefId),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub action: DefId,
    /// Gives their tuple, in the state before the call.
    pub arguments: DefId,
    /// Whether the scenario says that the model allows it.
    pub allowed: Option<bool>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    pub span: Span,
    pub initial: State,
    pub steps: Vec<Step>,
    /// For a counterexample, the claim and the state that violates it.
    pub violates: Option<(String, State)>,
}

pub fn convention(span: Span, message: impl Into<String>, hint: &str) -> Diagnostic {
    Diagnostic::new("convention", span, message).with_hint(hint)
}

fn failure(halt: Halt, span: Span) -> Diagnostic {
    match halt {
        Halt::Error(span, why) | Halt::Refused(span, why) => {
            Diagnostic::new("conformance", span, format!("the model fails: {why}"))
        }
        Halt::Stopped(stop) => Diagnostic::new("conformance", span, stop.to_string()),
    }
}

pub fn evaluate(program: &Program, def: DefId, state: &[Value]) -> Result<Value> {
    let mut evaluator = Evaluator::new(program, &Budget::default());
    evaluator.enter(state.iter().cloned());
    evaluator.evaluate(def).map_err(|halt| failure(*halt, program.defs[def].span))
}

impl Call {
    /// Its arguments in a state, and the states that the model lets it lead to.
    pub fn take(&self, program: &Program, state: &[Value]) -> Result<(Arc<[Value]>, Vec<State>)> {
        let Value::Tuple(arguments) = evaluate(program, self.arguments, state)? else { return Ok(Default::default()) };
        let (mut evaluator, mut next) = (Evaluator::new(program, &Budget::default()), indexmap::IndexSet::new());
        evaluator.enter(state.iter().cloned());
        let walked = evaluator.successors_with(self.action, &arguments, |successor| {
            next.insert(successor.state());
            if next.len() > MAX_SUCCESSORS {
                std::ops::ControlFlow::Break(())
            } else {
                std::ops::ControlFlow::Continue(())
            }
        });
        match walked.and_then(|walked| walked.error.map_or(Ok(()), |(error, _)| Err(error))) {
            Err(halt) => Err(failure(*halt, self.span)),
            Ok(()) if next.len() > MAX_SUCCESSORS => {
                Err(Diagnostic::new("limit", self.span, format!("this has over {MAX_SUCCESSORS} successors")))
            }
            Ok(()) => Ok((arguments, next.into_iter().collect())),
        }
    }
}

/// Lays a run out as steps.
struct Reader<'p> {
    program: &'p mut Program,
    steps: Vec<Step>,
}

/// The definition being read, and its locals that have a meaning by now.
#[derive(Clone)]
struct Scope {
    def: DefId,
    locals: Vec<(Slot, Arc<Expr>, bool)>,
}

impl Reader<'_> {
    fn define(&mut self, e: Expr, scope: &Scope) -> DefId {
        let wrap = |body: Expr, (slot, value, lazy): &(Slot, Arc<Expr>, bool)| {
            At(body.span).node(Kind::Let { slot: *slot, value: value.clone(), lazy: *lazy, body: Box::new(body) })
        };
        let locals = self.program.defs[scope.def].locals.clone();
        self.program.define_with("step", locals, scope.locals.iter().rfold(e, wrap))
    }

    fn read(&mut self, e: &Expr, scope: &Scope, allowed: bool) -> Result<()> {
        let (at, with) = (At(e.span), |local| Scope { def: scope.def, locals: [&scope.locals[..], &[local]].concat() });
        if self.steps.len() > MAX_STEPS {
            return Err(Diagnostic::new("limit", e.span, format!("a run has over {MAX_STEPS} steps")));
        }
        deeper(|| match &e.kind {
            Kind::Op(Op::Then, parts) if allowed => parts.iter().try_for_each(|part| self.read(part, scope, true)),
            Kind::Op(Op::Fail, parts) if allowed => self.read(&parts[0], scope, false),
            Kind::Op(Op::Expect, parts) if allowed => {
                self.read(&parts[0], scope, true)?;
                let expected = self.define(parts[1].clone(), scope);
                self.steps.push(Step::Assert(expected));
                Ok(())
            }
            Kind::Let { slot, value, lazy, body } => self.read(body, &with((*slot, value.clone(), *lazy)), allowed),
            Kind::Bind { binder: Binder::Reps, args, item, body, .. } if allowed => {
                let count = self.define(args[0].clone(), scope);
                let count = if let Value::Int(count) = evaluate(self.program, count, &[])? { count } else { i64::MAX };
                (0..count).try_for_each(|round| self.read(body, &with((*item, at.int(round).into(), false)), true))
            }
            Kind::Op(Op::All, parts) if allowed && parts.iter().any(is_assertion) => {
                if !is_observation(e) {
                    return Err(convention(
                        e.span,
                        "an observation block is `all { assert(...), state' = state }`",
                        "move the rest into a named action",
                    ));
                }
                for part in parts {
                    let Kind::Op(Op::Assert, claim) = &part.kind else { continue };
                    let claim = self.define(claim[0].clone(), scope);
                    self.steps.push(Step::Assert(claim));
                }
                Ok(())
            }
            Kind::Call(def, args) if e.level == Level::Action => {
                let (body, arguments) =
                    (self.program.defs[*def].body.clone(), self.define(at.op(Op::Tuple, args.iter().cloned()), scope));
                if !is_run(self.program, &body) && !is_observation(&body) {
                    self.steps.push(Step::Call(Call { action: *def, arguments, allowed: Some(allowed), span: e.span }));
                    return Ok(());
                }
                let argument =
                    |slot| (slot, at.node(Kind::Item(Box::new(at.call(self.program, arguments)), slot)).into(), false);
                self.read(&body, &Scope { def: *def, locals: (0..args.len()).map(argument).collect() }, allowed)
            }
            _ if self.steps.is_empty() => Err(begins_badly(e.span)),
            _ => Err(convention(
                e.span,
                "this step is no call of a named action with values",
                "define it as an `action`, and call that",
            )),
        })
    }
}

fn begins_badly(span: Span) -> Diagnostic {
    convention(span, "a conformance run must begin with a named initializer", "write it as `init.then(a).then(b)`")
}

fn is_assertion(e: &Expr) -> bool {
    matches!(e.kind, Kind::Op(Op::Assert, _))
}

fn is_observation(e: &Expr) -> bool {
    let keeps =
        |e: &Expr| matches!(&e.kind, Kind::Assign(var, value) if matches!(value.kind, Kind::Var(same) if same == *var));
    matches!(&e.kind, Kind::Op(Op::All, parts) if parts.iter().any(is_assertion) && parts.iter().all(|e| is_assertion(e) || keeps(e)))
}

fn is_run(program: &Program, e: &Expr) -> bool {
    match &e.kind {
        Kind::Op(Op::Then | Op::Expect | Op::Fail, _) | Kind::Bind { binder: Binder::Reps, .. } => true,
        Kind::Let { body, .. } => is_run(program, body),
        Kind::Call(def, _) => is_run(program, &program.defs[*def].body),
        _ => false,
    }
}

/// The marked runs. Each starts in the least state that its initializer allows.
pub fn written(contract: &mut Contract) -> Result<Vec<Script>> {
    let (mut scripts, mut initializer) = (Vec::new(), None);
    for &def in &contract.runs {
        let own = contract.program.defs[def].clone();
        let mut reader = Reader { program: &mut contract.program, steps: Vec::new() };
        reader.read(&own.body, &Scope { def, locals: Vec::new() }, true)?;
        let Some((Step::Call(first @ Call { allowed: Some(true), .. }), steps)) = reader.steps.split_first() else {
            return Err(begins_badly(own.span));
        };
        if *initializer.get_or_insert(first.action) != first.action {
            return Err(convention(
                first.span,
                "conformance runs must share one initializer",
                "vary the start with actions after it",
            ));
        }
        if steps.iter().all(|step| matches!(step, Step::Call(Call { allowed: Some(true), .. }))) {
            let hint = "end it with `.then(all { assert(..), state' = state })`";
            return Err(convention(own.span, "the run has no asserted observation", hint));
        }
        let initial = first.take(&contract.program, &[]).map_err(|_| begins_badly(first.span))?.1.into_iter().min();
        let initial = initial.filter(|state| state.len() == contract.program.vars.len());
        let initial = initial
            .ok_or_else(|| convention(first.span, "this gives no initial state", "have it assign every variable"))?;
        scripts.push(Script {
            name: own.name.to_string(),
            span: own.span,
            initial,
            steps: steps.to_vec(),
            violates: None,
        });
    }
    Ok(scripts)
}

/// The named actions that the step chooses among.
pub fn actions(contract: &Contract) -> Result<Vec<DefId>> {
    let Some([_, step]) = contract.machine else { return Ok(Vec::new()) };
    let named = |operation: crate::model::Operation| match operation.def {
        None if operation.paths.iter().all(Vec::is_empty) => Ok(step),
        def => def.ok_or_else(|| {
            convention(
                operation.span,
                "this branch of the step is no call of a named action",
                "define it as an `action`",
            )
        }),
    };
    Operations::of(&contract.program, step).list.into_iter().map(named).collect()
}

pub fn found(contract: &mut Contract, found: &[Found]) -> Result<Vec<Script>> {
    let (actions, program) = (actions(contract)?, &mut contract.program);
    let span = contract.machine.map_or(Span::default(), |[_, step]| program.defs[step].span);
    let named: FxHashMap<_, _> = actions.iter().rev().map(|&def| (program.defs[def].name.as_str(), def)).collect();
    let mut defined = FxHashMap::default();
    let mut script = |own: &Found| {
        let mut steps = Vec::new();
        for call in &own.calls {
            let action = *named.get(&*call.action)?;
            let (span, values) =
                (program.defs[action].span, call.arguments.iter().map(itf::parse).collect::<Option<Vec<_>>>()?);
            (values.len() == program.defs[action].arity).then_some(())?;
            let values = Value::Tuple(values.into());
            let arguments = *defined
                .entry(values.clone())
                .or_insert_with(|| program.define("arguments", At(span).constant(values)));
            steps.push(Step::Call(Call { action, arguments, allowed: None, span }));
        }
        let violates = match &own.violates {
            Some(violation) => Some((violation.claim.clone(), itf::parse_state(program, &violation.state)?)),
            None => None,
        };
        Some(Script {
            name: own.name.clone(),
            span,
            initial: itf::parse_state(program, &own.initial)?,
            steps,
            violates,
        })
    };
    let misfit = |own: &Found| {
        Diagnostic::new("scenario_file", span, format!("the scenario `{}` does not fit the model", own.name))
    };
    found.iter().map(|own| script(own).ok_or_else(|| misfit(own))).collect()
}

/// The steps that one call of the code covers, from the first of `steps`: its primitive if it has one, and how many.
pub fn group<'c>(contract: &'c Contract, steps: &[Step]) -> Result<(Option<&'c Primitive>, usize)> {
    let Some(Step::Call(first)) = steps.first() else { return Ok((None, 1)) };
    let name = |call: &Call| contract.program.defs[call.action].name.to_string();
    let Some(primitive) = contract.primitives.iter().find(|own| own.actions.contains(&name(first))) else {
        return Ok((None, 1));
    };
    // An assertion between them is held against the snapshot at its place.
    let calls = steps
        .iter()
        .enumerate()
        .filter_map(|(at, step)| if let Step::Call(call) = step { Some((at, name(call))) } else { None });
    let (places, names): (Vec<_>, Vec<_>) = calls.take(primitive.actions.len()).unzip();
    if names != primitive.actions {
        let message = format!(
            "@primitive {} is [{}], but the scenario has [{}]",
            primitive.name,
            primitive.actions.join(", "),
            names.iter().join(", ")
        );
        return Err(convention(first.span, message, "call its actions together and in that order"));
    }
    Ok((Some(primitive), places.last().map_or(1, |last| last + 1)))
}
