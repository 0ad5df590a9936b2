//! One spec's claims about states: runs the engine, and replays what it finds.

use rustc_hash::FxHashMap;

use super::Options;
use super::fragments::Doubt;
use crate::budget::Undecided;
use crate::claims::{Judgement, Status};
use crate::engine::{Effort, Engine, Finding, Guarantee, Search, Task};
use crate::eval::replay::{self, Mismatch, Trace};
use crate::model::{Claim, DefId, Expr, Kind, Model, Op, Property};
use crate::report::Coverage;
use crate::report::terminal::counted;
use crate::solver::Solvers;
use crate::spec::{Check, Spec};

/// Part of the reason when an engine's counterexample is none, which is a fault of that engine.
pub const NO_REPLAY: &str = "did not replay";

pub struct Exploration {
    /// How the last search ended.
    pub coverage: Coverage,
    pub effort: Effort,
    /// The counterexamples, shortest first.
    pub traces: Vec<Trace>,
    /// For each of the spec's observations, a shortest run that reaches it or how the search for one ended.
    pub observations: Vec<Result<Trace, Coverage>>,
    judgements: FxHashMap<String, Judgement>,
}

/// A replayed counterexample, or how far the search got without finding one.
fn search(engine: Engine, task: &Task) -> (Result<Trace, Coverage>, Effort) {
    let Search { finding, effort } = engine.search(task);
    let ended = match finding {
        Finding::Violation(claim, path) => {
            replay::replay(task.model, claim, &path, task.budget).map_err(|mismatch| match mismatch {
                Mismatch::Stopped(stop) => Coverage::Cut(stop.to_string()),
                _ => Coverage::Partial(format!(
                    "a counterexample to `{}` {NO_REPLAY}: {mismatch}",
                    task.model.claims[claim].id
                )),
            })
        }
        Finding::Holds(guarantee) => Err(Coverage::Complete(guarantee)),
        Finding::Cut(reason) => Err(Coverage::Cut(reason)),
        Finding::Unknown(reason) => Err(Coverage::Partial(reason)),
    };
    (ended, effort)
}

pub fn explore(spec: &Spec, options: &Options, solvers: &Solvers, pool: &rayon::ThreadPool) -> Exploration {
    let (model, budget) = (&spec.model, options.budget.within(options.timeout));
    let task = Task { budget: &budget, ..options.task(spec, &[], solvers, pool) };
    let (traces, observations, judgements) = Default::default();
    let effort = Effort { engine: options.engine, ..Effort::default() };
    let mut all = Exploration {
        coverage: Coverage::Partial("there is no claim to check".into()),
        effort,
        traces,
        observations,
        judgements,
    };

    // A Markdown spec is explored even without claims, since the format reports its states and its budgets.
    let wanted = spec.diagram.is_some() || spec.required.iter().any(|claim| matches!(claim.check, Check::State));
    let mut goals: Vec<_> = (0..model.claims.len()).filter(|_| wanted).collect();
    while !goals.is_empty() {
        let ended;
        (ended, all.effort) = search(options.engine, &Task { goals: &goals, ..task });
        match ended {
            Ok(trace) => {
                goals.retain(|&goal| options.all_claims && goal != trace.claim);
                all.coverage = Coverage::Partial(format!(
                    "the search stopped at the violation of `{}`",
                    model.claims[trace.claim].id
                ));
                all.judgements
                    .insert(model.claims[trace.claim].id.clone(), Judgement::refuted(refutation(model, &trace)));
                all.traces.push(trace);
            }
            Err(coverage) => {
                let verified = goals.drain(..).filter(|_| matches!(coverage, Coverage::Complete(_)));
                verified.for_each(|goal| {
                    _ = all.judgements.entry(model.claims[goal].id.clone()).or_insert(Judgement::VERIFIED)
                });
                all.coverage = coverage;
            }
        }
    }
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
    let holds = Expr::new(Kind::Call(predicate, [].into()), span, &model.program.defs);
    let property = Property::Invariant(model.program.define(id, Expr::op(Op::Not, [holds], span)));
    Model { claims: vec![Claim { id: id.to_owned(), property, span }], ..model }
}

fn refutation(model: &Model, trace: &Trace) -> String {
    let state = model
        .control
        .zip(trace.steps.last())
        .map(|(control, last)| format!("in {} ", last.state[control]))
        .unwrap_or_default();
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
    /// Of a claim of the model.
    pub fn judgement(&self, id: &str) -> Judgement {
        self.judgements
            .get(id)
            .cloned()
            .unwrap_or_else(|| Judgement::unknown(self.coverage.reason().unwrap_or("it was not evaluated")))
    }

    pub fn guarantee(&self) -> Option<Guarantee> {
        if let Coverage::Complete(guarantee) = self.coverage { Some(guarantee) } else { None }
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
