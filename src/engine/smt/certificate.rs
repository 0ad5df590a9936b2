//! Proofs as queries that must all be unsatisfiable. No proof counts until a fresh solver has found them so, on plain
//! copies of the circuit and with nothing that the prover learnt but the invariant.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Result;
use super::system::{Escape, System};
use super::unroll::{Copies, Frame, Unrolling};
use crate::circuit::graph::{Bit, Graph};
use crate::circuit::substitute::Substitution;
use crate::engine::{Effort, Finding, Guarantee, Proof, Task};
use crate::solver::smtlib;

/// A formula over the latches, and the same in the spec's names.
#[derive(Clone)]
pub struct Lemma {
    pub holds: Bit,
    pub text: String,
}

/// Named conjunctions that must be unsatisfiable.
#[derive(Default)]
pub struct Certificate {
    obligations: Vec<(String, Vec<Bit>)>,
}

/// Why an invariant is no proof.
pub enum Flaw {
    NotInductive,
    /// An execution breaks it, or meets an error.
    Violated,
    Escape(Escape),
}

impl Certificate {
    pub fn rule_out(&mut self, name: impl Into<String>, conjuncts: impl IntoIterator<Item = Bit>) {
        self.obligations.push((name.into(), conjuncts.into_iter().collect()));
    }

    /// Concludes a proof, or gives the first obligation that fails and how.
    pub fn check(
        &self,
        task: &Task,
        graph: &mut Graph,
        lemmas: &[Lemma],
        effort: &mut Effort,
    ) -> Result<std::result::Result<Finding, (usize, Substitution)>> {
        let mut solver = task.solvers.start(task.budget);
        for (index, (_, conjuncts)) in self.obligations.iter().enumerate() {
            let solution = solver.solve(graph, conjuncts)?;
            effort.solver = solver.identity();
            if let Some(solution) = solution {
                return Ok(Err((index, solution)));
            }
        }
        let claims = task.goals.iter().map(|&goal| &task.model.claims[goal].id).join(", ");
        let heading = format!("A proof of: {claims}\nIt holds if every check-sat below answers unsat.");
        let certificate = task.certificate.then(|| smtlib::script(graph, &heading, &self.obligations));
        effort.proof = Some(Proof { lemmas: lemmas.iter().map(|lemma| lemma.text.clone()).collect(), certificate });
        Ok(Ok(Finding::Holds(Guarantee::Proved)))
    }
}

/// Checks that the goals and `lemmas` together are `k`-inductive, and leave no error or escape.
pub fn by_induction(
    task: &Task,
    system: &mut System,
    lemmas: &[Lemma],
    k: usize,
    effort: &mut Effort,
) -> Result<std::result::Result<Finding, Flaw>> {
    let safe = !system.violation();
    let parts: Vec<_> = lemmas.iter().map(|lemma| lemma.holds).chain([safe]).collect();
    let invariant = system.graph().all(parts.iter().copied());
    let mut certificate = Certificate::default();

    // A shortest execution to a flaw repeats no state, so its last `k` states may be taken to differ.
    let (mut copies, mut premises, mut states) = (Copies::from_anywhere(system), Vec::new(), Vec::<Vec<_>>::new());
    for position in 1..=k {
        let state = copies.latches();
        for earlier in &states {
            let same: Vec<_> = earlier.iter().zip(&state).map(|(&a, &b)| copies.graph().same(a, b)).collect();
            premises.push(!copies.graph().all(same));
        }
        states.push(state);
        premises.push(copies.at(invariant));
        if position == k {
            // Most lemmas are untouched by any one action, and drop out of its query.
            let before: FxHashSet<_> = parts.iter().map(|&part| copies.at(part)).collect();
            for (number, (taken, after)) in copies.after_each(&parts).into_iter().enumerate() {
                let broken = !copies.graph().all(after.into_iter().filter(|part| !before.contains(part)));
                let name = format!(
                    "consecution: after {k} state(s) with the invariant, which includes the claims, action {number} keeps it"
                );
                certificate.rule_out(name, [&premises[..], &[taken, broken]].concat());
            }
        }
        let frame = copies.step()?;
        if position == k {
            let hazard = copies.graph().or(frame.fails, frame.escapes);
            certificate.rule_out(
                "safety: where the invariant holds, no step fails or leaves the layout",
                [&premises[..], &[hazard]].concat(),
            );
        }
        premises.push(frame.taken);
    }
    let inductive_part = certificate.obligations.len();

    let (mut copies, mut path, mut frames) = (Copies::from_init(system), Vec::new(), Vec::<Frame>::new());
    for depth in 0..k {
        let frame = copies.step()?;
        let (holds, graph) = (copies.at(invariant), copies.graph());
        let broken = graph.and(frame.taken, !holds);
        let flaw = graph.any([frame.fails, frame.escapes, broken]);
        certificate
            .rule_out(format!("initiation: the invariant holds after {depth} step(s)"), [&path[..], &[flaw]].concat());
        path.push(frame.taken);
        frames.push(frame);
    }

    let graph = system.graph();
    Ok(certificate.check(task, graph, lemmas, effort)?.map_err(|(index, mut solution)| {
        let Some(depth) = index.checked_sub(inductive_part) else { return Flaw::NotInductive };
        let mut holds = |bit| solution.bit(graph, bit) == Bit::TRUE;
        match frames[depth].selectors.iter().position(|&selector| holds(selector)) {
            Some(action) if holds(frames[depth].escapes) => Flaw::Escape(Escape::by(action, depth == 0)),
            _ => Flaw::Violated,
        }
    }))
}
