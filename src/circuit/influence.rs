//! The cone of influence: which variables can have a say in the claims being checked.
//!
//! It is found on the model and not on the gates. Gates are simplified on the assumption that the state fits its
//! layout, so they may not mention a variable whose escape matters.

use std::collections::BTreeSet;

use crate::model::{Binder, ClaimId, Expr, Kind, Model, Op, Property, VarId};

/// What evaluating something reads, and whether it can be an error.
#[derive(Clone, Default)]
struct Footprint {
    reads: BTreeSet<VarId>,
    partial: bool,
}

struct Analysis {
    defs: Vec<Footprint>,
    /// For each variable, what its updates read, where they can have no other effect.
    feeds: Vec<BTreeSet<VarId>>,
    /// The variables with an update that can fail, and so has to be flattened.
    fallible: BTreeSet<VarId>,
}

impl Analysis {
    fn add(&mut self, e: &Expr, into: &mut Footprint) {
        match &e.kind {
            Kind::Assign(var, value) => {
                let mut own = Footprint::default();
                self.add(value, &mut own);
                self.feeds[*var].extend(own.reads);
                self.fallible.extend(own.partial.then_some(*var));
                return;
            }
            Kind::Var(var) => drop(into.reads.insert(*var)),
            Kind::Call(def, _) => {
                into.reads.extend(&self.defs[*def].reads);
                into.partial |= self.defs[*def].partial;
            }
            // A lazy value fails where it is used; what it reads is counted where it is defined.
            Kind::Lazy(..) | Kind::Bind { binder: Binder::SetBy, .. } => into.partial = true,
            Kind::Op(op, _) => {
                use Op::*;
                into.partial |= matches!(
                    op,
                    Div | Mod
                        | Pow
                        | Size
                        | GetOnlyElement
                        | ChooseSome
                        | Get
                        | Update
                        | Nth
                        | Head
                        | Tail
                        | ReplaceAt
                        | Slice
                        | Assert
                        | Enabled
                );
            }
            _ => {}
        }
        e.kind.for_each_child(&mut |child| self.add(child, into));
    }
}

/// For each variable, whether a search for these claims has to keep track of it.
pub fn tracked(model: &Model, goals: &[ClaimId]) -> Vec<bool> {
    let count = model.program.vars.len();
    let mut analysis = Analysis { defs: Vec::new(), feeds: vec![BTreeSet::new(); count], fallible: BTreeSet::new() };
    for def in &model.program.defs {
        let mut footprint = Footprint::default();
        analysis.add(&def.body, &mut footprint);
        analysis.defs.push(footprint);
    }
    // An initial action that reads a variable fails, wherever it does so.
    let mut reads_at_first = false;
    let mut todo = vec![model.init];
    let mut seen = BTreeSet::new();
    while let Some(def) = todo.pop() {
        model.program.defs[def].body.walk(&mut |e| match e.kind {
            Kind::Var(_) => reads_at_first = true,
            Kind::Call(callee, _) if seen.insert(callee) => todo.push(callee),
            _ => {}
        });
    }
    let invariants = goals
        .iter()
        .filter_map(|&goal| if let Property::Invariant(def) = model.claims[goal].property { Some(def) } else { None });
    let mut todo: Vec<_> = invariants
        .chain([model.step])
        .flat_map(|def| &analysis.defs[def].reads)
        .chain(&analysis.fallible)
        .copied()
        .collect();
    let mut tracked = vec![reads_at_first; count];
    while let Some(var) = todo.pop() {
        if !std::mem::replace(&mut tracked[var], true) {
            todo.extend(&analysis.feeds[var]);
        }
    }
    tracked
}
