//! What runs reach: first from random walks, and where those do not tell, from short searches.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Duration;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use ustr::UstrSet;

use super::guards::Waivable;
use super::{Category, Record, Severity, show_state};
use crate::budget::spawn;
use crate::check::explore::search;
use crate::engine::fired::Fired;
use crate::engine::{Engine, Guarantee, Limits, Task};
use crate::eval::{Evaluator, Halt};
use crate::model::{At, Claim, Expr, Model, Op, Program, Property, State, Type, Value, WELL_DEFINED};
use crate::report::Coverage;
use crate::source::Span;
use crate::spec::Spec;

const WALKS: u64 = 24;
const STEPS: usize = 24;
/// In [`Evaluator::work`]: for one step, and for all walks.
const STEP_EFFORT: u64 = 20_000;
const EFFORT: u64 = 400_000;
const MAX_COUNTED: usize = 10_000;
/// For a search that decides a finding, and for one that only adds to its evidence.
const PATIENCE: Duration = Duration::from_secs(1);
const GLANCE: Duration = Duration::from_millis(100);

pub struct Reach<'t> {
    task: &'t Task<'t>,
    pub states: IndexSet<State>,
    census: OnceLock<Census>,
}

struct Census {
    states: IndexSet<State>,
    names: UstrSet,
    /// The places of the operations that were not taken.
    missing: FxHashSet<Span>,
    /// The first run-time error: the state, the place and the cause.
    error: Option<(Option<State>, Span, String)>,
    complete: bool,
}

impl<'t> Reach<'t> {
    pub fn new(task: &'t Task) -> Reach<'t> {
        let (model, mut states, mut rng) = (task.model, IndexSet::new(), fastrand::Rng::with_seed(1));
        let mut evaluator = Evaluator::new(&model.program, task.budget);
        for bias in 0..WALKS {
            evaluator.enter([]);
            for action in [model.init].into_iter().chain([model.step; STEPS]) {
                let Ok(Some(state)) = evaluator.wander(action, &mut rng, bias, STEP_EFFORT) else { break };
                evaluator.enter(state.iter().cloned());
                states.insert(state);
            }
            if evaluator.work() > EFFORT {
                break;
            }
        }
        Reach { task, states, census: OnceLock::new() }
    }

    /// One explicit search, which for a small model answers every question that the walks leave open.
    fn census(&self) -> &Census {
        self.census.get_or_init(|| {
            let (model, mut states, fired) = (self.task.model, IndexSet::new(), Fired::new(self.task.model));
            let (mut evaluator, mut expanded) = (Evaluator::new(&model.program, self.task.budget), 0usize);
            evaluator.limit_work(EFFORT);
            let (mut action, mut error) = (model.init, None);
            let complete = loop {
                let walked = evaluator.successors(action, |next| {
                    if action == model.step {
                        fired.note_step(next.choices);
                    }
                    states.insert(next.state());
                    ControlFlow::Continue(())
                });
                if let (Ok(walked), None) = (&walked, &error)
                    && let Some(Halt::Error(span, why)) = walked.error.as_ref().map(|error| &*error.0)
                {
                    error = Some((expanded.checked_sub(1).map(|from| states[from].clone()), *span, why.clone()));
                }
                match states.get_index(expanded) {
                    Some(state) if walked.is_ok() && expanded < MAX_COUNTED => evaluator.enter(state.iter().cloned()),
                    next => break next.is_none() && walked.is_ok(),
                }
                (action, expanded) = (model.step, expanded + 1);
            };
            let names = states.iter().filter_map(|state| model.state_name(state)).collect();
            Census { states, names, missing: fired.missing().map(|own| own.span).collect(), error, complete }
        })
    }

    /// Whether a run reaches something: by the census if that was `seen` in it or it is complete, and else by `search`.
    fn decide(
        &self,
        seen: impl Fn(&Census) -> bool,
        search: impl FnOnce() -> Result<bool, String>,
    ) -> Result<bool, String> {
        let census = self.census();
        if seen(census) || census.complete { Ok(seen(census)) } else { search() }
    }

    /// Whether a run of the model makes `goal` true, or why that is not known.
    fn search(&self, mut model: Model, goal: Expr, patience: Duration) -> Result<bool, String> {
        let (span, budget) = (goal.span, &self.task.budget.within(Some(patience)));
        let property = Property::Invariant(model.program.define("goal", At(span).not(goal)));
        let model = &Model { claims: vec![Claim { id: "goal".into(), property, span }], control: None, ..model };
        let limits = Limits { max_steps: None, ..self.task.limits };
        match search(Engine::Auto, &Task { model, goals: &[0], budget, limits, ..*self.task }).0 {
            Ok(_) => Ok(true),
            Err(Coverage::Complete(Guarantee::Proved | Guarantee::Exhaustive)) => Ok(false),
            Err(coverage) => Err(coverage.reason().unwrap_or_default().into()),
        }
    }

    pub fn reaches(&self, state: &State) -> Option<bool> {
        let (model, at) = (self.task.model, At(self.task.model.program.defs[self.task.model.step].span));
        let each =
            state.iter().enumerate().map(|(var, value)| at.op(Op::Eq, [at.var(var), at.constant(value.clone())]));
        if self.states.contains(state) {
            Some(true)
        } else {
            self.decide(
                |census| census.states.contains(state),
                || self.search(model.clone(), at.op(Op::And, each), GLANCE),
            )
            .ok()
        }
    }

    /// Runs `work`. If the model may meet an error, the census that has to look for one is taken meanwhile.
    pub fn beside<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let join = self.may_fail().then(|| spawn(scope, || _ = self.census()));
            let done = work();
            join.into_iter().for_each(|join| join());
            done
        })
    }

    fn may_fail(&self) -> bool {
        let model = self.task.model;
        [model.init, model.step].iter().any(|&def| model.program.defs[def].body.partial)
    }

    /// Reports a run-time error that a short run meets. Says whether the question is settled.
    pub(super) fn errors(&self, record: &mut Record) -> bool {
        if !self.may_fail() {
            return true;
        }
        let Census { error: Some((state, span, why)), .. } = self.census() else { return self.census().complete };
        let finding =
            record.add(Category::RunTimeError, &[WELL_DEFINED], *span, format!("a run meets an error: {why}"));
        state.iter().for_each(|state| show_state(finding, self.task.model, "before", None, state));
        true
    }

    /// Reports the named states and the operations that no run reaches. `program` has the operations' definitions.
    pub(super) fn unreached(&self, spec: &Spec, program: &Program, operations: &[Waivable], record: &mut Record) {
        let model = self.task.model;
        if record.findings.iter().any(|finding| finding.category == Category::NoInitialState) {
            return;
        }
        let report = |record: &mut Record, category, name: &str, span: Span, verb: &str, reached| match reached {
            Ok(true) => {}
            Ok(false) => drop(record.add(category, &[name], span, format!("no run {verb} `{name}`"))),
            Err(why) => record.undecided(name, span, &format!("it is not known whether a run {verb} `{name}`"), why),
        };
        let seen: IndexSet<_> = self.states.iter().filter_map(|state| model.state_name(state)).collect();
        let named = spec.diagram.iter().flat_map(|diagram| diagram.states.iter().zip(&diagram.spans));
        for (name, span) in named.filter(|state| !seen.contains(&ustr::ustr(state.0))) {
            let search = || {
                let (at, control) = (At(*span), model.control.unwrap_or_default());
                let mut model = model.clone();
                let there = match model.program.vars[control].ty {
                    Type::Str => at.op(Op::Eq, [at.var(control), at.constant(Value::str(name))]),
                    _ => {
                        let body = at.by_tag(at.var(control), 0, [(&**name, at.bool(true))], at.bool(false));
                        let def = model.program.define_with(name, vec!["fields".into()], body);
                        at.call(&model.program, def)
                    }
                };
                self.search(model, there, PATIENCE)
            };
            let reached = self.decide(|census| census.names.contains(&name.into()), search);
            report(record, Category::UnreachedState, name, *span, "reaches", reached);
        }
        let (mut evaluator, mut rng) = (Evaluator::new(program, self.task.budget), fastrand::Rng::with_seed(1));
        for Waivable { operation, plain, .. } in operations {
            let is_dead = |finding: &super::Finding| {
                finding.category.severity() == Severity::Error
                    && finding.category != Category::InvariantViolationByOperation
                    && finding.subjects == [&*operation.name]
            };
            let mut fires = |state: &State| {
                evaluator.enter(state.iter().cloned());
                evaluator.fires(*plain, &mut rng, STEP_EFFORT / 10)
            };
            if record.findings.iter().any(is_dead) || self.states.iter().any(&mut fires) {
                continue;
            }
            let search = || {
                let (mut program, at) = (model.program.clone(), At(operation.span));
                let (own, taken) =
                    (operation.define(&mut program, model.step), program.declare("taken", Type::Bool, at.0));
                let noting = |def, value| at.op(Op::All, [at.call(&program, def), at.assign(taken, at.bool(value))]);
                let (init, step) =
                    (noting(model.init, false), at.op(Op::Any, [noting(own, true), at.call(&program, model.step)]));
                let (init, step) = (program.define("init", init), program.define("step", step));
                self.search(Model { program, init, step, control: None, claims: Vec::new() }, at.var(taken), PATIENCE)
            };
            let reached = self.decide(|census| !census.missing.contains(&operation.span), search);
            report(record, Category::UnreachedOperation, &operation.name, operation.span, "takes", reached);
        }
    }
}
