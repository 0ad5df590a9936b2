//! The cone of influence: which variables can have a say in the claims being checked.
//!
//! It is found on the model and not on the gates. Gates are simplified on the assumption that the state fits its
//! layout, so they may not mention a variable whose escape matters.

use std::collections::BTreeSet;

use crate::model::{ClaimId, DefId, Expr, Kind, Model, VarId};

type Reads = BTreeSet<VarId>;

struct Analysis {
    defs: Vec<Reads>,
    /// For each variable, what its updates read, where they can have no other effect.
    feeds: Vec<Reads>,
    /// The variables with an update that can fail, and so has to be flattened.
    fallible: BTreeSet<VarId>,
}

impl Analysis {
    fn of(model: &Model) -> Analysis {
        let feeds = vec![Reads::new(); model.program.vars.len()];
        let mut analysis = Analysis { defs: Vec::new(), feeds, fallible: BTreeSet::new() };
        for def in &model.program.defs {
            let mut reads = Reads::new();
            analysis.add(&def.body, &mut reads);
            analysis.defs.push(reads);
        }
        analysis
    }

    /// What a lazy value reads is counted where it is defined.
    fn add(&mut self, e: &Expr, into: &mut Reads) {
        match &e.kind {
            Kind::Assign(var, value) => {
                let mut own = Reads::new();
                self.add(value, &mut own);
                self.feeds[*var].extend(own);
                self.fallible.extend(value.partial.then_some(*var));
                return;
            }
            Kind::Var(var) => drop(into.insert(*var)),
            Kind::Call(def, _) => into.extend(&self.defs[*def]),
            _ => {}
        }
        e.kind.for_each_child(&mut |child| self.add(child, into));
    }
}

/// The variables that these definitions, a guard or the update of another variable read.
pub fn read(model: &Model, roots: impl Iterator<Item = DefId>) -> Reads {
    let analysis = Analysis::of(model);
    let feeding =
        analysis.feeds.iter().enumerate().flat_map(|(var, reads)| reads.iter().filter(move |&&read| read != var));
    roots.chain([model.init, model.step]).flat_map(|def| &analysis.defs[def]).chain(feeding).copied().collect()
}

/// For each variable, whether a search for these claims has to keep track of it.
pub fn tracked(model: &Model, goals: &[ClaimId]) -> Vec<bool> {
    let (analysis, count) = (Analysis::of(model), model.program.vars.len());
    let roots =
        goals.iter().filter_map(|&goal| model.claims[goal].property.predicate()).chain([model.init, model.step]);
    let mut todo: Vec<_> = roots.flat_map(|def| &analysis.defs[def]).chain(&analysis.fallible).copied().collect();
    let mut tracked = vec![model.reads_at_first(); count];
    while let Some(var) = todo.pop() {
        if !std::mem::replace(&mut tracked[var], true) {
            todo.extend(&analysis.feeds[var]);
        }
    }
    tracked
}
