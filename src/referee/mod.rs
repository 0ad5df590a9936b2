//! Holds the engines to one another.

pub mod generate;
pub mod hunt;
mod outcomes;
mod protocol;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use crate::check::explore::{NO_FAIR_RUN, NO_REPLAY};
use crate::engine::Optimisation;
use crate::report::{ClaimRecord, label};
use crate::spec::Spec;
use crate::{Engine, Error, Guarantee, Options, Report, Status};

/// An engine, and how it is run.
#[derive(Clone, Debug)]
pub struct Contender {
    pub engine: Engine,
    pub solver: Option<String>,
    pub disabled: Vec<Optimisation>,
}

impl Contender {
    /// Every engine, both ways of `bfs`, and `smt` on each of these solvers. TLC takes part if it is there.
    pub fn all(solvers: &[String], options: &Options) -> Vec<Contender> {
        let explicit = [
            (Engine::Stateright, None),
            (Engine::Bfs, Some(Optimisation::BitSlicing)),
            (Engine::Bfs, Some(Optimisation::QuickStart)),
        ];
        let explicit = explicit.map(|(engine, off)| Contender { engine, solver: None, disabled: Vec::from_iter(off) });
        let symbolic = solvers.iter().map(|solver| Contender {
            engine: Engine::Smt,
            solver: Some(solver.clone()),
            disabled: Vec::new(),
        });
        let tlc = options.tlc.iter().filter(|_| options.limits.max_states.is_none());
        let tlc = tlc.map(|_| Contender { engine: Engine::Tlc, solver: None, disabled: Vec::new() });
        explicit.into_iter().chain(symbolic).chain(tlc).collect()
    }

    /// The flags that repeat its run.
    pub fn name(&self) -> String {
        let disabled = self
            .disabled
            .iter()
            .filter_map(ValueEnum::to_possible_value)
            .map(|off| off.get_name().to_owned())
            .join(",");
        let flags = [
            self.solver.as_ref().map(|solver| format!("--solver {solver}")),
            (!disabled.is_empty()).then(|| format!("--disable {disabled}")),
        ];
        [self.engine.name().to_owned()].into_iter().chain(flags.into_iter().flatten()).join(" ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Agreeing,
    /// Nothing contradicts, but some claim has fewer than two answers.
    Undecided,
    Disagreeing,
}

#[derive(Serialize)]
pub struct Case {
    pub id: String,
    pub ruling: Ruling,
    /// Each names a claim or the state count, and what two contenders say of it.
    pub disagreements: Vec<String>,
    /// Whether the engines of `outcomes` could be compared too.
    pub outcomes_compared: bool,
    /// By the name of the contender.
    pub reports: Vec<(String, Report)>,
}

#[derive(Default, Serialize)]
pub struct Totals {
    pub specs: usize,
    /// Runs in which the engine could take the model.
    pub encoded: usize,
    pub refused: BTreeMap<String, usize>,
    pub agreeing: usize,
    pub undecided: usize,
    pub disagreeing: usize,
    pub witnesses_replayed: usize,
    pub outcomes_compared: usize,
}

/// Runs each contender on the input set. Any file that cannot be checked is an error.
pub fn referee(paths: &[PathBuf], contenders: &[Contender], options: &Options) -> Result<Vec<Case>, Error> {
    let mut by_spec: Vec<(Spec, Vec<_>)> = Vec::new();
    for contender in contenders {
        let (solver, disabled) = (
            contender.solver.as_deref().unwrap_or("auto").into(),
            [&options.disabled[..], &contender.disabled].concat(),
        );
        let mut run = crate::check(
            paths,
            &Options { engine: contender.engine, solver, disabled, all_claims: true, ..options.clone() },
        )?;
        run.errors.pop().map_or(Ok(()), Err)?;
        for (position, checked) in run.checked.into_iter().enumerate() {
            by_spec.extend((position == by_spec.len()).then(|| (checked.spec, Vec::new())));
            by_spec[position].1.push((contender.name(), checked.report));
        }
    }
    let solver = contenders.iter().find_map(|contender| contender.solver.as_deref());
    let judge = |(spec, reports): (Spec, _)| {
        let mut case = Case::new(reports);
        if let Some(faults) = solver.map(|solver| outcomes::compare(&spec, solver, options)).transpose()?.flatten() {
            case.ruling = if faults.is_empty() { case.ruling } else { Ruling::Disagreeing };
            case.outcomes_compared = true;
            case.disagreements.extend(faults);
        }
        Ok(case)
    };
    by_spec.into_iter().map(judge).collect()
}

/// The length of a claim's counterexample, or of its stem, if that is known to be the shortest.
fn length(claim: &ClaimRecord) -> Option<String> {
    let trace = claim.witness.trace.as_ref().filter(|_| !claim.witness.maybe_shorter)?;
    Some(claim.witness.loop_start.map_or(format!("{} states", trace.len()), |start| format!("a stem of {start} steps")))
}

/// Why the search behind a report gave up, if it did.
fn obstacle(report: &Report) -> Option<&str> {
    let searched =
        |claim: &&ClaimRecord| claim.status == Status::Unknown && report.invariants_checked.contains(&claim.id);
    report
        .claims
        .iter()
        .filter(searched)
        .filter_map(|claim| claim.reason.as_deref())
        .find(|&reason| reason != NO_FAIR_RUN)
}

impl Case {
    pub fn new(reports: Vec<(String, Report)>) -> Case {
        let (mut answers, mut disagreements) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (name, report) in &reports {
            for claim in &report.claims {
                let status = (claim.status != Status::Unknown).then(|| label(claim.status));
                let status = status.or_else(|| claim.reason.clone().filter(|reason| reason == NO_FAIR_RUN));
                for (question, answer) in [("", status), ("the counterexample to ", length(claim))] {
                    let answers = answers.entry(format!("{question}`{}`", claim.id)).or_default();
                    answers.extend(answer.map(|answer| (name, answer)));
                }
            }
            // A report lists this claim only if it fails, so a complete search that does not list it has verified it.
            if report.guarantee.is_some() {
                answers
                    .entry(format!("`{}`", crate::model::WELL_DEFINED))
                    .or_default()
                    .push((name, label(Status::Verified)));
            }
            if report.guarantee == Some(Guarantee::Exhaustive) {
                answers
                    .entry("the number of states".into())
                    .or_default()
                    .push((name, report.states_explored.to_string()));
            }
            disagreements.extend(
                obstacle(report).filter(|reason| reason.contains(NO_REPLAY)).map(|reason| format!("{name}: {reason}")),
            );
        }
        for (question, answers) in &answers {
            if let Some((other, theirs)) = answers.iter().find(|answer| answer.1 != answers[0].1) {
                disagreements
                    .push(format!("{question}: {} says {}, but {other} says {theirs}", answers[0].0, answers[0].1));
            }
        }
        let (id, searched) =
            reports.first().map(|(_, report)| (report.id.clone(), &report.invariants_checked[..])).unwrap_or_default();
        let confirmed = |question: &String| answers[question].len() >= 2;
        let ruling = match () {
            () if !disagreements.is_empty() => Ruling::Disagreeing,
            () if answers.keys().any(confirmed) && searched.iter().all(|id| confirmed(&format!("`{id}`"))) => {
                Ruling::Agreeing
            }
            () => Ruling::Undecided,
        };
        Case { id, ruling, disagreements, outcomes_compared: false, reports }
    }
}

impl Totals {
    pub fn add(&mut self, case: &Case) {
        self.specs += 1;
        self.outcomes_compared += usize::from(case.outcomes_compared);
        *match case.ruling {
            Ruling::Agreeing => &mut self.agreeing,
            Ruling::Undecided => &mut self.undecided,
            Ruling::Disagreeing => &mut self.disagreeing,
        } += 1;
        for (_, report) in &case.reports {
            self.witnesses_replayed += report.claims.iter().filter(|claim| claim.witness.trace.is_some()).count();
            match obstacle(report).filter(|_| report.outcome != crate::Outcome::TimedOut) {
                Some(reason) => {
                    *self
                        .refused
                        .entry(reason.rsplit_once(" at ").map_or(reason, |split| split.0).to_owned())
                        .or_default() += 1
                }
                None => self.encoded += 1,
            }
        }
    }
}
