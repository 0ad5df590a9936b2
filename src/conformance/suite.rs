//! Runs a scenario against the code.

use itertools::Itertools;

use super::file::File;
use super::script::{self, Call, Script, Step, evaluate};
use super::{Modelled, record};
use crate::budget::STACK_SIZE;
use crate::error::{Diagnostic, Error};
use crate::lang::contract::Contract;
use crate::model::diff::differences;
use crate::model::{Level, Program, State, Type, Value};
use crate::source::Span;

/// The code under test, as the generated module wraps it. `None` is for a value that its types cannot hold.
pub trait Subject: Sized {
    fn start(state: &Value) -> Option<Result<Self, String>>;
    fn snapshot(&self) -> Value;
    /// The constants of the model that the code has a value for.
    fn fixtures() -> Vec<(&'static str, Option<Value>)>;
    /// Gives a snapshot after each action that the method carries out.
    fn call(&mut self, method: &str, arguments: &[Value]) -> Option<Result<Vec<Value>, String>>;
}

/// A model and its scenarios.
pub struct Suite {
    pub(super) contract: Contract,
    pub(super) scripts: Vec<Script>,
}

/// Whether the snapshot is the one variable `state`, and not a record of all variables.
pub(super) fn is_single(program: &Program) -> bool {
    matches!(&program.vars[..], [only] if only.name == "state" && matches!(only.ty, Type::Record(_)))
}

fn to_snapshot(program: &Program, state: &[Value]) -> Value {
    let fields = program.vars.iter().map(|var| var.name).zip(state.iter().cloned()).sorted_by_key(|field| field.0);
    if is_single(program) { state[0].clone() } else { Value::Record(fields.collect()) }
}

fn from_snapshot(program: &Program, snapshot: Value) -> State {
    match &snapshot {
        Value::Record(fields) if !is_single(program) => program
            .vars
            .iter()
            .filter_map(|var| Some(fields.iter().find(|field| field.0 == var.name)?.1.clone()))
            .collect(),
        _ => vec![snapshot],
    }
}

fn fault(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("conformance", span, message)
}

fn too_wide(span: Span) -> Diagnostic {
    fault(span, "a value does not fit its Rust type; integers have 64 bits")
}

/// A scenario under way.
struct Run<'s, S> {
    contract: &'s Contract,
    subject: S,
    state: State,
    /// The calls so far.
    log: Vec<String>,
}

impl Suite {
    /// From the text of a scenario file.
    pub fn load(text: &str) -> Result<Suite, Error> {
        stacker::grow(STACK_SIZE, || File::parse(text).and_then(|file| Suite::of(&file)))
    }

    pub(super) fn of(file: &File) -> Result<Suite, Error> {
        let mut contract = file.contract()?;
        let scripts = script::written(&mut contract)
            .and_then(|written| Ok([written, script::found(&mut contract, &file.scenarios)?]));
        Ok(Suite { scripts: scripts.map_err(|error| error.locate(&contract.program.sources))?.concat(), contract })
    }

    pub fn constant<T: Modelled>(&self, name: &str) -> Option<T> {
        T::from_value(&self.value_of(name)?.0)
    }

    fn value_of(&self, name: &str) -> Option<(Value, Span)> {
        let program = &self.contract.program;
        let def = program
            .defs
            .iter()
            .position(|def| def.name == name && def.arity == 0 && def.body.level == Level::Constant)?;
        Some((evaluate(program, def, &[]).ok()?, program.defs[def].span))
    }

    pub fn run<S: Subject>(&self, scenario: &str) -> Result<(), Error> {
        let script = self.scripts.iter().find(|script| script.name == scenario);
        let script = script.ok_or_else(|| Error::new("conformance", format!("there is no scenario `{scenario}`")))?;
        let (program, mut log) = (&self.contract.program, Vec::new());
        let result = stacker::grow(STACK_SIZE, || {
            let mut run = self.start::<S>(script)?;
            let followed = run.follow(&script.steps);
            log = run.log;
            match &script.violates {
                None => followed,
                Some((claim, state)) if followed.is_ok() && run.state == *state => {
                    Err(fault(script.span, format!("the code follows the model's counterexample to `{claim}`")))
                }
                Some(_) => Ok(()),
            }
        });
        result.map_err(|error| {
            let (mut error, steps) =
                (error.locate(&program.sources), log.iter().zip(1..).map(|(call, n)| format!("\n  {n}. {call}")));
            let when = log.last().map_or("the start".into(), |call| format!("step {}, {call}", log.len()));
            error.message = format!("`{scenario}` fails at {when}: {}", error.message);
            error.with_hint(format!(
                "the steps so far, from {}:{}",
                to_snapshot(program, &script.initial),
                steps.format("")
            ))
        })
    }

    fn start<S: Subject>(&self, script: &Script) -> Result<Run<'_, S>, Diagnostic> {
        for (name, own) in S::fixtures() {
            let (Some(own), Some((expected, span))) = (own, self.value_of(name)) else { continue };
            let mut lines = Vec::new();
            differences(name, &expected, &own, &mut lines);
            if !lines.is_empty() {
                return Err(fault(span, format!("the fixture `{name}` differs (model → code)\n{}", lines.join("\n"))));
            }
        }
        let subject =
            S::start(&to_snapshot(&self.contract.program, &script.initial)).ok_or_else(|| too_wide(script.span))?;
        let subject =
            subject.map_err(|why| fault(script.span, format!("the code refuses the initial state: {why}")))?;
        let mut run = Run { contract: &self.contract, subject, state: Vec::new(), log: Vec::new() };
        run.arrive(
            run.subject.snapshot(),
            std::slice::from_ref(&script.initial),
            script.span,
            "the first snapshot is not the initial state",
        )?;
        Ok(run)
    }
}

impl<S: Subject> Run<'_, S> {
    fn follow(&mut self, mut steps: &[Step]) -> Result<(), Diagnostic> {
        while let Some(first) = steps.first() {
            let (primitive, length) = script::group(self.contract, steps)?;
            match first {
                Step::Assert(claim) => self.assert(*claim)?,
                Step::Call(call) => {
                    let name = self.contract.program.defs[call.action].name;
                    self.call(primitive.map_or(&name, |primitive| &primitive.name), call, &steps[..length])?
                }
            }
            steps = &steps[length..];
        }
        Ok(())
    }

    fn assert(&self, claim: usize) -> Result<(), Diagnostic> {
        let program = &self.contract.program;
        let broken = || {
            fault(program.defs[claim].span, format!("the assertion is false of {}", to_snapshot(program, &self.state)))
        };
        (evaluate(program, claim, &self.state)? == Value::Bool(true)).then_some(()).ok_or_else(broken)
    }

    /// Notes a call, and gives its arguments and the states that the model lets it lead to.
    fn take(&mut self, call: &Call) -> Result<(Vec<Value>, Vec<State>), Diagnostic> {
        let def = &self.contract.program.defs[call.action];
        let (arguments, next) = call.take(&self.contract.program, &self.state)?;
        let named = def.locals.iter().zip(&*arguments).map(|(name, value)| format!("{name} = {value}")).join(", ");
        self.log.push(format!("{}({named})", def.name));
        match call.allowed {
            Some(allowed) if allowed == next.is_empty() => {
                let state = to_snapshot(&self.contract.program, &self.state);
                Err(fault(call.span, format!("the guard is {} on {state}", !allowed)))
            }
            _ => Ok((arguments.to_vec(), next)),
        }
    }

    /// One call of the code, which covers these steps.
    fn call(&mut self, method: &str, first: &Call, steps: &[Step]) -> Result<(), Diagnostic> {
        let (program, (mut arguments, mut next)) = (&self.contract.program, self.take(first)?);
        // The later actions of a primitive get their arguments before any of them happens.
        for step in &steps[1..] {
            if let Step::Call(call) = step
                && let Value::Tuple(own) = evaluate(program, call.arguments, &self.state)?
            {
                arguments.extend(own.iter().cloned());
            }
        }
        let mut snapshots =
            match (self.subject.call(method, &arguments).ok_or_else(|| too_wide(first.span))?, next.is_empty()) {
                (Ok(snapshots), false) => snapshots.into_iter(),
                (Err(why), false) => {
                    return Err(fault(first.span, format!("the code refuses a call that the model allows: {why}")));
                }
                (Ok(_), true) => return Err(fault(first.span, "the code accepts a call that the model refuses")),
                (Err(_), true) => {
                    return self.arrive(
                        self.subject.snapshot(),
                        std::slice::from_ref(&self.state.clone()),
                        first.span,
                        "the refused call changed the state",
                    );
                }
            };
        for (position, step) in steps.iter().enumerate() {
            match step {
                Step::Assert(claim) => self.assert(*claim)?,
                Step::Call(call) => {
                    if position > 0 {
                        next = self.take(&Call { allowed: Some(true), ..*call })?.1;
                    }
                    self.arrive(
                        snapshots.next().unwrap_or_else(|| record([])),
                        &next,
                        call.span,
                        "the next state differs",
                    )?;
                }
            }
        }
        self.arrive(
            self.subject.snapshot(),
            std::slice::from_ref(&self.state.clone()),
            first.span,
            "the code is not in the last state that it reported",
        )
    }

    /// Moves on to a snapshot if it is one of the `allowed` states, and else says how it differs from the nearest.
    fn arrive(&mut self, snapshot: Value, allowed: &[State], span: Span, complaint: &str) -> Result<(), Diagnostic> {
        let (program, state) = (&self.contract.program, from_snapshot(&self.contract.program, snapshot));
        if allowed.contains(&state) {
            self.state = state;
            return Ok(());
        }
        let lines = |expected: &State| {
            let mut lines = Vec::new();
            itertools::izip!(&program.vars, expected, &state)
                .for_each(|(var, a, b)| differences(&var.name, a, b, &mut lines));
            lines
        };
        let nearest = if allowed.len() > 1 {
            format!(" from the nearest of {} that are allowed", allowed.len())
        } else {
            String::new()
        };
        let lines = allowed.iter().map(lines).min_by_key(Vec::len).unwrap_or_default();
        Err(fault(span, format!("{complaint}{nearest} (model → code)\n{}", lines.join("\n"))))
    }
}
