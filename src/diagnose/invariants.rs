//! The invariants among themselves, and in the initial states.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Category, Result, Session, quoted, show_state};
use crate::budget::Undecided;
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::Bit;
use crate::engine::smt::unroll::{Reflattening, Unrolling};
use crate::eval::replay::{Path, replay};
use crate::model::{Claim, DefId, VarId};
use crate::source::Span;

/// With more invariants than these, a few small queries are cheaper than one about all.
const MANY: usize = 32;
const ATTEMPTS: usize = 3;

#[derive(Clone)]
pub struct Invariant {
    pub id: String,
    pub span: Span,
    pub def: DefId,
    /// In the arbitrary state.
    pub holds: Bit,
    pub reads: BTreeSet<VarId>,
}

impl Session<'_> {
    /// Says whether some state meets them all, if that is decided. Those that cannot be encoded are left out from here on.
    pub(super) fn invariants(&mut self, claims: &[&Claim], is_built_in: impl Fn(&str) -> bool) -> Option<bool> {
        let (program, init) = (self.symbols.program, self.task.model.init);
        for (Claim { id, span, .. }, def) in
            claims.iter().filter_map(|claim| Some((claim, claim.property.predicate()?)))
        {
            let broken = self.about(id, *span, |this| Flattener::new(&mut this.symbols, &this.state).violation(def));
            let reads = program.reads(&program.defs[def].body);
            self.invariants.extend(broken.map(|broken| Invariant {
                id: id.clone(),
                span: *span,
                def,
                holds: !broken,
                reads,
            }));
        }
        self.about(&program.defs[init].name, program.defs[init].span, Self::initial_states);
        let Some(first) = self.invariants.first().cloned() else { return Some(true) };
        let consistent = self.about(&first.id, first.span, Self::consistency)?;
        let mut pool = self.invariants.clone();
        // Of two that say the same, the later is the redundant one.
        for own in self.invariants.clone().iter().rev().filter(|own| consistent && !is_built_in(&own.id)) {
            let others = pool.iter().filter(|other| other.id != own.id).cloned().collect_vec();
            if self.about(&own.id, own.span, |this| this.is_redundant(own, &others)) == Some(true) {
                pool = others;
            }
        }
        Some(consistent)
    }

    /// A minimal set of invariants that rules out `given`, and whether the scope has no say in that.
    pub(super) fn conflict(&mut self, given: &[Bit], among: &[Invariant]) -> Result<Option<(Vec<Invariant>, bool)>> {
        let all = |some: &[Invariant]| some.iter().map(|own| own.holds).chain(given.iter().copied()).collect_vec();
        if among.len() > MANY && self.is_met_easily(given, among)? || self.possible(all(among))? {
            return Ok(None);
        }
        // Those about collections are the first to go.
        let mut needed = among.iter().cloned().sorted_by_key(|own| self.record.is_bounded(&own.reads)).collect_vec();
        for position in (0..needed.len()).rev() {
            let own = needed.remove(position);
            if self.possible(all(&needed))? {
                needed.insert(position, own);
            }
        }
        let certain = needed.iter().all(|own| !self.record.is_bounded(&own.reads));
        Ok(Some((needed, certain)))
    }

    /// Looks for a state that meets `given` and the invariants, telling the solver only of those that its answers break.
    fn is_met_easily(&mut self, given: &[Bit], among: &[Invariant]) -> Result<bool> {
        let mut asked = given.to_vec();
        for _ in 0..ATTEMPTS {
            let Some(mut solution) = self.solve(asked.iter().copied())? else { break };
            let holds = among.iter().map(|own| own.holds);
            let broken = holds.filter(|&bit| solution.bit(&mut self.symbols.graph, bit) != Bit::TRUE).collect_vec();
            if broken.is_empty() || broken.len() > MANY {
                return Ok(broken.is_empty());
            }
            asked.extend(broken);
        }
        Ok(false)
    }

    fn consistency(&mut self) -> Result<bool> {
        let Some((set, certain)) = self.conflict(&[], &self.invariants.clone())? else { return Ok(true) };
        let ids = set.iter().map(|own| &*own.id).collect_vec();
        let message = format!("no state meets {}{}", quoted(&ids), if ids.len() > 1 { " at once" } else { "" });
        self.record.add_negative(certain, Category::ContradictoryInvariants, &ids, set[0].span, message);
        Ok(false)
    }

    fn is_redundant(&mut self, own: &Invariant, others: &[Invariant]) -> Result<bool> {
        let Some((by, certain)) = self.conflict(&[!own.holds], others)? else { return Ok(false) };
        let (by, certain) =
            (by.iter().map(|own| &*own.id).collect_vec(), certain && !self.record.is_bounded(&own.reads));
        let (category, message) = match by.is_empty() {
            true => (Category::TautologicalInvariant, format!("`{}` is true of every state", own.id)),
            false => (Category::SubsumedInvariant, format!("`{}` follows from {}", own.id, quoted(&by))),
        };
        let finding = self.record.add_negative(certain, category, &[&own.id], own.span, message);
        finding.evidence.extend((!by.is_empty()).then(|| ("by".into(), by.into())));
        Ok(true)
    }

    fn initial_states(&mut self) -> Result<()> {
        let (model, goals) = (self.task.model, (0..self.task.model.claims.len()).collect_vec());
        let goals = goals
            .into_iter()
            .filter(|&goal| self.invariants.iter().any(|own| own.id == model.claims[goal].id))
            .collect_vec();
        let task = crate::engine::Task { goals: &goals, ..*self.task };
        let (mut unrolling, mut solver) = (Reflattening::new(&task, None), task.solvers.start(task.budget));
        let (init, frame) = (&model.program.defs[model.init], unrolling.step()?);
        if self.reach.states.is_empty() && solver.solve(unrolling.graph(), &[frame.taken])?.is_none() {
            self.record.add(
                Category::NoInitialState,
                &[&init.name],
                init.span,
                "the model has no initial state".into(),
            );
            return Ok(());
        }
        for (violation, &goal) in unrolling.violations()?.into_iter().zip(&goals).filter(|own| own.0 != Bit::FALSE) {
            let Some(mut solution) = solver.solve(unrolling.graph(), &[frame.taken, violation])? else { continue };
            let trace = replay(model, goal, &Path::Choices(unrolling.choices(&mut solution)), task.budget);
            let trace = trace.map_err(|why| Undecided::Unknown(format!("a violation did not replay: {why}")))?;
            let Claim { id, span, .. } = &model.claims[goal];
            let finding = self.record.add(
                Category::InitialStateViolation,
                &[id],
                *span,
                format!("an initial state breaks `{id}`"),
            );
            show_state(finding, model, "state", None, &trace.steps[0].state);
        }
        Ok(())
    }
}
