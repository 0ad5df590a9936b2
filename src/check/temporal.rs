//! Decides a temporal claim by searches in the products of its cases: for a finite run that refutes it, then for a
//! lasso.

use itertools::Itertools;

use super::explore::{Ended, NO_FAIR_RUN, coverage, not_replayed};
use crate::engine::{Effort, Engine, Finding, Guarantee, Limits, Search, Task};
use crate::eval::replay::{Mismatch, Path, Step, Trace};
use crate::model::{At, ClaimId, DefId, Model, Op};
use crate::report::Coverage;
use crate::temporal::{self, Case, Formula, Origin, product, replay};

struct Inquiry<'a> {
    engine: Engine,
    /// Its model has the atoms of the formula.
    task: Task<'a>,
    claim: ClaimId,
    effort: &'a mut Effort,
}

pub fn search(engine: Engine, task: &Task, claim: ClaimId, def: DefId) -> (Ended, Effort) {
    let (mut model, mut effort) = (task.model.clone(), Effort { engine, ..Effort::default() });
    let ended = match temporal::negation(&mut model, def, task.budget) {
        _ if engine == Engine::Stateright => Err(Coverage::Partial("stateright cannot check temporal claims".into())),
        Err(why) => Err(coverage(why.into())),
        Ok(formula) => {
            let task = Task { model: &model, inductive: None, certificate: false, ..*task };
            Inquiry { engine, task, claim, effort: &mut effort }.decide(&formula)
        }
    };
    // What the engine counted and proved is about a product, which the user does not know.
    (ended, Effort { states: 0, depth: None, proof: None, ..effort })
}

impl Inquiry<'_> {
    fn decide(&mut self, formula: &Formula) -> Ended {
        let cases = formula.cases();
        let guarantee =
            match if self.engine == Engine::Tlc { self.by_tlc(formula) } else { self.by_cases(formula, &cases) } {
                Err(Coverage::Complete(guarantee)) => guarantee,
                ended => return ended,
            };
        // The witness is replayed, so it does not matter which engine finds it.
        let (engine, effort) =
            (if self.engine == Engine::Tlc { Engine::Auto } else { self.engine }, &mut Effort::default());
        let mut witness = Inquiry { engine, effort, ..*self };
        let mut verdicts = Vec::new();
        for case in cases.iter().map(Case::assumptions).unique_by(Case::formula) {
            match case.origin() {
                Origin::Step => {}
                _ => verdicts.extend(witness.lasso(self.task.model, &case, &case.formula(), false).err()),
            }
        }
        Err(match verdicts.into_iter().next() {
            None => Coverage::Complete(guarantee),
            Some(Coverage::Complete(_)) => Coverage::Partial(NO_FAIR_RUN.into()),
            Some(Coverage::Cut(why)) => Coverage::Cut(format!("no run that meets its fairness was found: {why}")),
            Some(partial) => partial,
        })
    }

    fn by_cases(&mut self, formula: &Formula, cases: &[Case]) -> Ended {
        let (mut traces, mut covered, mut open) = (Vec::new(), Coverage::Complete(Guarantee::Exhaustive), Vec::new());
        let mut doubtful = false;
        for case in cases {
            if case.origin() == Origin::Claim || case.rest.finite() == Formula::FALSE {
                open.push(case);
                continue;
            }
            let limit = traces.iter().map(|trace: &Trace| trace.steps.len() - 1).min();
            match self.prefix(case, limit) {
                Ok(trace) if self.goes_on_fairly(case, &trace) => traces.push(trace),
                Err(ended) if !case.rest.is_unending() => covered = covered.and(ended),
                ended => {
                    doubtful |= !matches!(ended, Err(Coverage::Complete(_)));
                    open.push(case);
                }
            }
        }
        for case in if traces.is_empty() { open } else { Vec::new() } {
            match self.lasso(self.task.model, case, formula, true) {
                Ok(trace) if trace.loop_start == Some(0) => return Ok(Trace { maybe_shorter: doubtful, ..trace }),
                Ok(trace) => traces.push(trace),
                Err(ended) => covered = covered.and(ended),
            }
        }
        let maybe_shorter = doubtful || covered.reason().is_some() || traces.iter().any(|trace| trace.maybe_shorter);
        let best = traces.into_iter().min_by_key(|trace| (trace.loop_start, trace.steps.len()));
        best.map(|trace| Trace { maybe_shorter, ..trace }).ok_or(covered)
    }

    fn run(&mut self, task: &Task) -> Finding {
        let Search { finding, effort } = self.engine.search(task);
        *self.effort = effort;
        finding
    }

    /// The shortest run, of at most `limit` steps, that satisfies all of a case but its fairness.
    fn prefix(&mut self, case: &Case, limit: Option<usize>) -> Ended {
        let model = &product::prefixes(self.task.model, &case.rest.finite()).map_err(|why| coverage(why.into()))?;
        let limits = Limits { max_steps: limit.or(self.task.limits.max_steps), ..self.task.limits };
        let finding = self.run(&Task { model, goals: &[0], limits, ..self.task });
        self.replayed(self.task.model, finding, &case.rest)
    }

    fn lasso(&mut self, model: &Model, case: &Case, formula: &Formula, shortest: bool) -> Ended {
        let (product, cycles) = product::lassos(model, case, shortest).map_err(|why| coverage(why.into()))?;
        let finding = self.run(&Task {
            model: &product,
            goals: &[],
            cycles: Some(&cycles),
            marks: &cycles.marks(),
            ..self.unbounded()
        });
        self.replayed(model, finding, formula)
    }

    fn by_tlc(&mut self, formula: &Formula) -> Ended {
        let finding = self.run(&Task { goals: &[self.claim], ..self.unbounded() });
        self.replayed(self.task.model, finding, formula).map(|trace| Trace { maybe_shorter: true, ..trace })
    }

    /// That no short run is a lasso says nothing of the claim, so here `--max-steps` is only a budget.
    fn unbounded<'t>(&self) -> Task<'t>
    where
        Self: 't,
    {
        let limits = self.task.limits;
        Task { limits: Limits { max_steps: None, max_depth: limits.horizon(), ..limits }, ..self.task }
    }

    /// Whether a run that refutes a claim is the start of one that the claim is about.
    fn goes_on_fairly(&mut self, case: &Case, trace: &Trace) -> bool {
        let (Some(last), Origin::Assumed) = (trace.steps.last(), case.origin()) else { return true };
        let mut model = self.task.model.clone();
        let at = At(model.claims[self.claim].span);
        let values = last.state.iter().enumerate().map(|(var, value)| at.assign(var, at.constant(value.clone())));
        model.init = model.program.define("init", at.op(Op::All, values));
        self.lasso(&model, &case.assumptions(), &case.assumptions().formula(), false).is_ok()
    }

    fn replayed(&self, model: &Model, finding: Finding, formula: &Formula) -> Ended {
        let confirmed = |path: &Path, loop_start| -> Result<Vec<Step>, Mismatch> {
            let steps = replay::steps(model, path, self.task.budget)?;
            replay::confirm(model, formula, &steps, loop_start, self.task.budget).map(|()| steps)
        };
        let (path, loop_start, maybe_shorter) = match finding {
            Finding::Violation(_, path) => (path, None, false),
            Finding::Lasso(lasso) => (lasso.path, Some(lasso.start), lasso.maybe_shorter),
            other => return Err(coverage(other)),
        };
        let steps = confirmed(&path, loop_start).map_err(|why| not_replayed(&model.claims[self.claim], why))?;
        Ok(Trace { loop_start, maybe_shorter, ..Trace::of(self.claim, steps) })
    }
}
