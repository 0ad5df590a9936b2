//! One spec's claims about its model: runs the engine, and replays what it finds.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fragments::Doubt;
use super::{Options, temporal};
use crate::budget::Undecided;
use crate::claims::{Judgement, Status};
use crate::engine::fired::Fired;
use crate::engine::{Effort, Engine, Finding, Guarantee, Limits, Search, Task};
use crate::eval::replay::{self, Mismatch, Trace};
use crate::model::{At, Claim, ClaimId, DefId, Model, Operation, Property};
use crate::report::Coverage;
use crate::report::counted;
use crate::solver::Solvers;
use crate::spec::{Check, Spec};

/// Part of the reason when an engine's counterexample is none, which is a fault of that engine.
pub const NO_REPLAY: &str = "did not replay";

/// The reason for a temporal claim that holds only for want of runs.
pub const NO_FAIR_RUN: &str = "no run meets its fairness, so it says nothing";

pub struct Exploration {
    /// How the last search ended.
    pub coverage: Coverage,
    pub effort: Effort,
    /// The counterexamples: those to claims about states, shortest first, and then those to temporal ones.
    pub traces: Vec<Trace>,
    /// For each of the spec's observations, a shortest run that reaches it or how the search for one ended.
    pub observations: Vec<Ended>,
    /// The operations that an exhaustive search never took.
    pub never_taken: Vec<Operation>,
    judgements: FxHashMap<String, Judgement>,
}

/// A replayed counterexample, or how far the search got without finding one.
pub type Ended = Result<Trace, Coverage>;

/// Of a search that found nothing.
pub(super) fn coverage(finding: Finding) -> Coverage {
    match finding {
        Finding::Holds(guarantee) => Coverage::Complete(guarantee),
        Finding::Cut(reason) => Coverage::Cut(reason),
        Finding::Unknown(reason) => Coverage::Partial(reason),
        Finding::Violation(..) | Finding::Lasso(_) => Coverage::Partial(format!("what was found {NO_REPLAY}")),
    }
}

pub(super) fn not_replayed(claim: &Claim, mismatch: Mismatch) -> Coverage {
    match mismatch {
        Mismatch::Stopped(stop) => Coverage::Cut(stop.to_string()),
        // The evaluator cannot go through as many choices as a solver, which is no fault of either.
        Mismatch::Refused(why) if matches!(claim.property, Property::Temporal(_)) => Coverage::Partial(why),
        _ => Coverage::Partial(format!("a counterexample to `{}` {NO_REPLAY}: {mismatch}", claim.id)),
    }
}

pub fn search(engine: Engine, task: &Task) -> (Ended, Effort) {
    let Search { finding, effort } = engine.search(task);
    let Finding::Violation(claim, path) = finding else { return (Err(coverage(finding)), effort) };
    let replayed = replay::replay(task.model, claim, &path, task.budget);
    (replayed.map_err(|mismatch| not_replayed(&task.model.claims[claim], mismatch)), effort)
}

pub fn explore(spec: &Spec, options: &Options, solvers: &Solvers, pool: &rayon::ThreadPool) -> Exploration {
    let (model, budget) = (&spec.model, options.budget.within(options.timeout));
    let task = Task { budget: &budget, ..options.task(spec, &[], solvers, pool) };
    let (traces, observations, never_taken, judgements) = Default::default();
    let effort = Effort { engine: options.engine, ..Effort::default() };
    let mut all = Exploration {
        coverage: Coverage::Partial("there is no claim to check".into()),
        effort,
        traces,
        observations,
        never_taken,
        judgements,
    };

    // A Markdown spec is explored even without claims, since the format reports its states and its budgets.
    let wanted = spec.is_markdown() || spec.required.iter().any(|claim| matches!(claim.check, Check::State));
    let (mut of_states, mut of_runs) = (Vec::new(), Vec::new());
    for (goal, claim) in model.claims.iter().enumerate().filter(|_| wanted) {
        if let Property::Temporal(def) = claim.property { of_runs.push((goal, def)) } else { of_states.push(goal) }
    }
    // If only `well_defined` is about states, it must not keep a short lasso waiting while it searches a vast model.
    let runs_first = of_states.len() == 1 && !options.all_claims;
    if !runs_first {
        all.search_states(options, &task, of_states.clone());
    }
    let mut of_all_runs = Coverage::Complete(Guarantee::Exhaustive);
    for (goal, def) in of_runs {
        if !all.traces.is_empty() && !options.all_claims || all.effort.failure.is_some() {
            break;
        }
        let (ended, effort) = temporal::search(options.engine, &task, goal, def);
        if ended.is_ok() && all.traces.is_empty() || effort.failure.is_some() {
            all.effort = Effort { states: all.effort.states, depth: all.effort.depth, ..effort };
        }
        match ended {
            Ok(trace) => all.refute(model, trace),
            Err(coverage) => {
                let judgement = coverage.reason().map_or(Judgement::VERIFIED, Judgement::unknown);
                all.judgements.insert(model.claims[goal].id.clone(), judgement);
                of_all_runs = of_all_runs.and(coverage);
            }
        }
    }
    match all.traces.first().map(|trace| trace.steps.len()) {
        _ if !runs_first || all.effort.failure.is_some() => {}
        None => all.search_states(options, &task, of_states),
        // A run may be stuck only because a step fails, and then that is what to mend.
        Some(length) => {
            let limits = Limits { max_steps: Some(length.min(task.limits.horizon())), ..task.limits };
            if let (Ok(trace), _) = search(options.engine, &Task { goals: &of_states, limits, ..task }) {
                all.refute(model, trace);
                all.traces.reverse();
            }
        }
    }
    all.coverage = all.coverage.and(of_all_runs);
    for (id, def) in &spec.observations {
        let (ended, effort) =
            search(options.engine, &Task { model: &avoiding(model, id, *def), goals: &[0], inductive: None, ..task });
        all.observations.push(ended.and_then(|trace| match &trace.error {
            Some(error) => Err(Coverage::Partial(error.describe(&model.program))),
            None => Ok(trace),
        }));
        if !wanted || effort.failure.is_some() {
            all.effort = effort;
        }
    }
    all
}

/// The model with the one claim that a predicate is never true.
fn avoiding(model: &Model, id: &str, predicate: DefId) -> Model {
    let (mut model, span) = (model.clone(), model.program.defs[predicate].span);
    let never = At(span).not(At(span).call(&model.program, predicate));
    let property = Property::Invariant(model.program.define(id, never));
    Model { claims: vec![Claim { id: id.to_owned(), property, span }], ..model }
}

fn refutation(model: &Model, trace: &Trace) -> String {
    if let Some(start) = trace.loop_start {
        let when = if start == 0 { "from the start".into() } else { format!("after {}", counted(start, "step")) };
        return match trace.steps[start..].iter().all(|step| step.state == trace.steps[start].state) {
            true => format!("false on a run that stays as it is {when}"),
            false => format!("false on a run that repeats {} {when}", counted(trace.steps.len() - 1 - start, "step")),
        };
    }
    let state = trace.steps.last().and_then(|last| model.state_name(&last.state));
    let state = state.map(|name| format!("in {:?} ", name.as_str())).unwrap_or_default();
    let when = match trace.steps.len() {
        0 => "in the initial action".to_owned(),
        1 => format!("{state}at the start"),
        states => format!("{state}after {}", counted(states - 1, "step")),
    };
    match (&trace.error, model.claims[trace.claim].property) {
        (Some(error), Property::WellDefined) if !trace.steps.is_empty() => {
            format!("a step fails {when}: {}", error.describe(&model.program))
        }
        (Some(error), _) => format!("an error {when}: {}", error.describe(&model.program)),
        (None, Property::NoDeadlock) => format!("no step is possible {when}"),
        (None, _) => format!("false {when}"),
    }
}

impl Exploration {
    fn search_states(&mut self, options: &Options, task: &Task, mut goals: Vec<ClaimId>) {
        let fired = Arc::new(Fired::new(task.model));
        while !goals.is_empty() {
            let ended;
            (ended, self.effort) = search(options.engine, &Task { goals: &goals, fired: Some(&fired), ..*task });
            if ended == Err(Coverage::Complete(Guarantee::Exhaustive))
                && matches!(self.effort.engine, Engine::Bfs | Engine::Stateright)
            {
                self.never_taken = fired.missing().cloned().collect();
            }
            match ended {
                Ok(trace) => {
                    goals.retain(|&goal| options.all_claims && goal != trace.claim);
                    self.refute(task.model, trace);
                }
                Err(coverage) => {
                    let judgement = coverage.reason().map_or(Judgement::VERIFIED, Judgement::unknown);
                    for goal in goals.drain(..) {
                        self.judgements.entry(task.model.claims[goal].id.clone()).or_insert(judgement.clone());
                    }
                    self.coverage = coverage;
                }
            }
        }
    }

    fn refute(&mut self, model: &Model, trace: Trace) {
        let id = &model.claims[trace.claim].id;
        self.coverage = Coverage::Partial(format!("the search stopped at the violation of `{id}`"));
        self.judgements.insert(id.clone(), Judgement::refuted(refutation(model, &trace)));
        self.traces.push(trace);
    }

    /// Of a claim of the model.
    pub fn judgement(&self, id: &str) -> Judgement {
        self.judgements
            .get(id)
            .cloned()
            .unwrap_or_else(|| Judgement::unknown(self.coverage.reason().unwrap_or("it was not evaluated")))
    }

    /// The counterexample to a claim of the model.
    pub fn trace_of(&self, model: &Model, id: &str) -> Option<&Trace> {
        self.traces.iter().find(|trace| model.claims[trace.claim].id == id)
    }

    pub(super) fn doubt(&mut self, doubts: Vec<Doubt>) {
        for Doubt { id, gap, panics } in doubts {
            match (self.judgement(&id), gap) {
                (Judgement { status: Status::Counterexample, reason }, _) => {
                    let panicked = |reason: &String| {
                        panics.iter().any(|state| reason.starts_with(&format!("false in {state:?} ")))
                    };
                    let reason = reason.filter(panicked).map(|reason| reason.replacen("false", "panics", 1));
                    self.judgements.extend(reason.map(|reason| (id, Judgement::refuted(reason))));
                }
                (_, Some(gap)) => {
                    if let Undecided::Stopped(stop) = gap {
                        self.coverage = Coverage::Cut(stop.to_string());
                    }
                    self.judgements.insert(id, Judgement::unknown(gap.to_string()));
                }
                (_, None) => {}
            }
        }
    }
}
