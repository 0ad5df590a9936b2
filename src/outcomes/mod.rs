//! The final values of runs, and whether they depend on the order of steps.
//!
//! A run ends in a state that no step changes. The engines only find runs; each is replayed, and the values that are
//! reported are the evaluator's.

mod explicit;
mod symbolic;

use std::ops::ControlFlow;

use itertools::Itertools;
use serde_json::{Map, Value as Json, json};

use crate::budget::Undecided;
use crate::check::Options;
use crate::check::explore::NO_REPLAY;
use crate::engine::{Engine, Task};
use crate::error::Error;
use crate::eval::replay::{self, Mismatch, Path, Replay, Trace};
use crate::eval::{Evaluator, Halt};
use crate::model::{At, DefId, Model, Property, Value};
use crate::report::{Witness, itf};
use crate::solver::Solvers;
use crate::spec::Spec;

/// What an engine found.
#[derive(Default)]
struct Runs {
    /// One for each distinct ending.
    ending: Vec<Path>,
    /// One whose next step fails, as for `well_defined`.
    failing: Option<Path>,
    /// For an observed value, two from one initial state that end with it different.
    parting: Vec<(usize, [Path; 2])>,
    /// Why there may be more.
    gap: Option<String>,
    /// Whether there may be more within the bound on steps.
    capped: bool,
}

pub struct Outcome {
    /// `None` if the run meets the error of its trace. All such runs are one outcome.
    pub values: Option<Vec<Value>>,
    pub trace: Trace,
}

pub struct Sensitivity {
    /// A position in [`Outcomes::observed`].
    pub value: usize,
    pub runs: [Outcome; 2],
    /// The first step in which they differ.
    pub parts_at: usize,
}

pub struct Outcomes {
    pub engine: Engine,
    pub observed: Vec<String>,
    pub outcomes: Vec<Outcome>,
    pub sensitive: Vec<Sensitivity>,
    /// Why not every run is known to end in one of the outcomes.
    pub gap: Option<String>,
    /// Whether every run that ends within the bound on steps has its outcome here.
    pub covered: bool,
}

/// `auto` is `bfs` and, if that cannot go through the model, `smt`.
pub fn outcomes(spec: &Spec, options: &Options, pool: &rayon::ThreadPool) -> Result<Outcomes, Error> {
    let (mut model, mut observed) = (spec.model.clone(), spec.observed.clone());
    for (var, own) in spec.model.program.vars.iter().enumerate().filter(|_| spec.observed.is_empty()) {
        observed.push((own.name.to_string(), model.program.define(&own.name, At(own.span).var(var))));
    }
    let (observed, values): (Vec<_>, Vec<_>) = observed.into_iter().unique_by(|value| value.0.clone()).unzip();
    let (solvers, budget) = (Solvers::new(options.solver.clone()), options.budget.within(options.timeout));
    let task = Task { model: &model, budget: &budget, ..options.task(spec, &[], &solvers, pool) };
    let (mut runs, mut engine) =
        (Runs::default(), if options.engine == Engine::Auto { Engine::Bfs } else { options.engine });
    let mut ended = match engine {
        Engine::Bfs => explicit::runs(&task, &values, &mut runs),
        Engine::Smt => symbolic::runs(&task, &values, &mut runs),
        _ => return Err(Error::new("usage", "`outcomes` runs on `bfs` and `smt`")),
    };
    if options.engine == Engine::Auto && matches!(ended, Err(Undecided::Unknown(_))) {
        (runs, engine) = (Runs::default(), Engine::Smt);
        ended = symbolic::runs(&task, &values, &mut runs);
    }

    let covered = ended.is_ok() && !runs.capped;
    let mut gap = ended.err().map(|why| why.to_string()).or(runs.gap);
    let mut confirmed = |outcome: Result<Outcome, Mismatch>| {
        outcome.map_err(|why| gap = Some(format!("a run {NO_REPLAY}: {why}"))).ok()
    };
    let ending = |path: &Path| ending(&model, &values, path, options);
    let failure = runs.failing.iter().map(|path| {
        let claim =
            model.claims.iter().position(|claim| claim.property == Property::WellDefined).ok_or(Mismatch::Claim)?;
        replay::replay(&model, claim, path, &options.budget).map(|trace| Outcome { values: None, trace })
    });
    let mut outcomes = runs.ending.iter().map(ending).chain(failure).filter_map(&mut confirmed).collect_vec();
    outcomes
        .sort_by_cached_key(|outcome| (outcome.values.is_none(), outcome.values.clone(), outcome.trace.steps.len()));
    outcomes.dedup_by(|a, b| a.values == b.values);
    let mut sensitive = Vec::new();
    for (value, paths) in runs.parting.iter().sorted_by_key(|pair| pair.0) {
        let Some(first) = confirmed(ending(&paths[0])) else { continue };
        let differs = |second: &Outcome| {
            let values = first.values.as_ref().zip(second.values.as_ref());
            values.is_some_and(|(a, b)| a[*value] != b[*value])
                && first.trace.steps[0].state == second.trace.steps[0].state
        };
        let Some(second) = confirmed(ending(&paths[1]).and_then(|run| Some(run).filter(differs).ok_or(Mismatch::Run)))
        else {
            continue;
        };
        let parts_at =
            first.trace.steps.iter().zip(&second.trace.steps).take_while(|(a, b)| a.state == b.state).count();
        sensitive.push(Sensitivity { value: *value, runs: [first, second], parts_at });
    }
    Ok(Outcomes { engine, observed, outcomes, sensitive, gap, covered })
}

/// The observed values in the evaluator's state.
fn observe(evaluator: &mut Evaluator, values: &[DefId]) -> Result<Vec<Value>, Box<Halt>> {
    values.iter().map(|&def| evaluator.evaluate(def)).collect()
}

/// Replays a run, and makes sure that it has ended.
fn ending(model: &Model, values: &[DefId], path: &Path, options: &Options) -> Result<Outcome, Mismatch> {
    let mut replay = Replay::new(model, &options.budget);
    replay.follow(path)?;
    let (last, mut moves) = (&replay.steps.last().ok_or(Mismatch::Run)?.state, false);
    let mut evaluator = Evaluator::new(&model.program, &options.budget);
    evaluator.enter(last.iter().cloned());
    let walked = evaluator.successors(model.step, |next| {
        moves |= next.state() != *last;
        ControlFlow::Continue(())
    });
    if moves || walked.map_err(|halt| replay.mismatch(*halt))?.error.is_some() {
        return Err(Mismatch::Run);
    }
    let (values, error) = match observe(&mut evaluator, values) {
        Ok(values) => (Some(values), None),
        Err(halt) => (None, Some(replay.expect_error(*halt)?)),
    };
    Ok(Outcome { values, trace: Trace { error, ..Trace::of(0, replay.steps) } })
}

impl Outcomes {
    pub fn fails(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.values.is_none())
    }

    /// The values that are known not to depend on the order. A run that fails has no values to compare.
    pub fn insensitive(&self) -> Vec<&str> {
        let known =
            |value: &usize| self.gap.is_none() && !self.fails() && self.sensitive.iter().all(|own| own.value != *value);
        (0..self.observed.len()).filter(known).map(|value| &*self.observed[value]).collect()
    }

    pub fn to_json(&self, spec: &Spec) -> Json {
        let outcome = |Outcome { values, trace }: &Outcome| {
            let mut json = json!(Witness::of(&spec.model, trace));
            match (values, &trace.error) {
                (Some(values), _) => {
                    json["values"] =
                        self.observed.iter().cloned().zip(values.iter().map(itf::value)).collect::<Map<_, _>>().into()
                }
                (None, error) => json["error"] = error.as_ref().map(|error| error.describe(&spec.model.program)).into(),
            }
            json
        };
        let name = |own: &Sensitivity| &self.observed[own.value];
        let evidence = |own: &Sensitivity| json!({"name": name(own), "parts_at": own.parts_at, "runs": own.runs.each_ref().map(outcome)});
        json!({
            "id": spec.id,
            "engine": self.engine.name(),
            "inputs": spec.inputs,
            "assumptions": spec.assumptions,
            "bound": {"values": spec.value_bound},
            "observed": self.observed,
            "outcomes": self.outcomes.iter().map(outcome).collect_vec(),
            "sensitive": self.sensitive.iter().map(name).collect_vec(),
            "not_sensitive": self.insensitive(),
            "sensitivity": self.sensitive.iter().map(evidence).collect_vec(),
            "complete": self.gap.is_none(),
            "reason": self.gap,
        })
    }
}
