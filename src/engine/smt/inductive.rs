//! Checks an invariant that the user says is inductive. Where it is not, the proof fails; that refutes no claim.

use super::Result;
use super::certificate::Certificate;
use super::unroll::{Reflattening, Unrolling};
use crate::circuit::domain;
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::Bit;
use crate::engine::{Effort, Finding, Task};
use crate::model::DefId;

pub fn check(task: &Task, invariant: DefId, effort: &mut Effort) -> Result<Finding> {
    effort.method = Some("given invariant");
    let mut unrolling = Reflattening::new(task, None);
    let broken =
        |unrolling: &mut Reflattening| Flattener::new(&mut unrolling.symbols, &unrolling.state).violation(invariant);
    // What each obligation's failure means, and the states that show it.
    let (mut certificate, mut failures) = (Certificate::default(), Vec::new());
    let mut rule_out = |name: &str, failure: String, conjuncts: &[Bit], states: &[&Vec<_>]| {
        certificate.rule_out(name, conjuncts.iter().copied());
        failures.push((failure, states.iter().map(|&state| state.clone()).collect::<Vec<_>>()));
    };

    let init = unrolling.step()?;
    if task.solvers.start(task.budget).solve(unrolling.graph(), &[init.taken])?.is_none() {
        return Ok(Finding::no_initial_state());
    }
    rule_out("the initial action does not fail", "the initial action can meet an error".into(), &[init.fails], &[]);
    rule_out(
        "initiation",
        "it is false in an initial state".into(),
        &[init.taken, broken(&mut unrolling)?],
        &[&unrolling.state],
    );

    let (in_domain, state) = domain::any_state(&mut unrolling.symbols, invariant)?;
    unrolling.state = state.clone();
    let holds = !broken(&mut unrolling)?;
    for (violation, &goal) in unrolling.violations()?.into_iter().zip(task.goals) {
        let id = &task.model.claims[goal].id;
        rule_out(
            &format!("safety: {id}"),
            format!("it does not imply `{id}`"),
            &[in_domain, holds, violation],
            &[&state],
        );
    }
    let step = unrolling.step()?;
    rule_out(
        "safety: no step fails",
        "it allows a step that meets an error".into(),
        &[in_domain, holds, step.fails],
        &[&state],
    );
    let conjuncts = [in_domain, holds, step.taken, broken(&mut unrolling)?];
    rule_out("consecution", "a step does not preserve it".into(), &conjuncts, &[&state, &unrolling.state]);

    Ok(certificate.check(task, unrolling.graph(), &[], effort)?.unwrap_or_else(|(index, mut solution)| {
        let (failure, states) = &failures[index];
        effort.obstruction =
            states.iter().filter_map(|state| unrolling.symbols.concrete_state(state, &mut solution)).collect();
        Finding::Unknown(format!("`{}` is no inductive invariant: {failure}", task.model.program.defs[invariant].name))
    }))
}
