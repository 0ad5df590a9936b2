//! The model as a circuit: a graph of Boolean and integer terms over latches and inputs.
//!
//! [`flatten`] runs the model on symbolic values, [`layout`] and [`storage`] put those into latches, and [`blast`]
//! takes bounded integers down to bits. Within its layout a circuit has exactly the model's steps and errors.

pub mod action;
mod arith;
pub mod blast;
mod builtin;
mod compare;
pub mod domain;
pub mod flatten;
pub mod graph;
pub mod influence;
pub mod layout;
mod list;
pub mod range;
mod rule;
pub mod storage;
pub mod substitute;
pub mod symbol;
mod table;

use dashu_int::IBig;
use itertools::Itertools;

use self::action::{Decision, Leaf, Splitting};
use self::flatten::Flattener;
use self::graph::{Bit, Wire};
use self::layout::{Growth, Layout};
use self::storage::{Allocator, Cell, Latch, LatchId, Writer};
use self::symbol::{Result, Sym, Symbols};
use crate::model::{ClaimId, Model, Property, Value, VarId};

/// A leaf whose updates are written to latches.
#[derive(Clone, Debug)]
pub struct Action {
    pub guard: Bit,
    pub error: Bit,
    /// When the guard holds but the successor does not fit the layout. The writes then mean nothing.
    pub escape: Bit,
    /// The latches that it may change, in order.
    pub writes: Vec<(LatchId, Wire)>,
    pub decisions: Vec<(Bit, Decision)>,
}

/// The latches of a layout, and the state that they hold.
pub struct Storage {
    pub latches: Vec<Latch>,
    pub state: Vec<Sym>,
    cells: Vec<Cell>,
}

impl Storage {
    pub fn new(symbols: &mut Symbols, layouts: &[Layout]) -> Result<Storage> {
        let vars = &symbols.program.vars;
        let mut allocator = Allocator { symbols, latches: Vec::new() };
        let cell = |(layout, var): (&Layout, &crate::model::Variable)| {
            allocator.symbols.at = var.span;
            allocator.cell(layout, &var.name, Bit::TRUE)
        };
        let cells = layouts.iter().zip(vars).map(cell).collect::<Result<Vec<_>>>()?;
        Ok(Storage { latches: allocator.latches, state: cells.iter().map(|cell| cell.sym).collect(), cells })
    }

    /// The writes that store these values, and the condition that they do not fit.
    pub fn write(&self, symbols: &mut Symbols, updates: &[(VarId, Sym)]) -> Result<(Vec<(LatchId, Wire)>, Bit)> {
        let mut writer = Writer { symbols, writes: Vec::new(), escapes: Vec::new() };
        for &(var, value) in updates {
            writer.symbols.at = writer.symbols.program.vars[var].span;
            writer.write(&self.cells[var], value, Bit::TRUE)?;
        }
        let Writer { mut writes, escapes, .. } = writer;
        writes.retain(|&(latch, value)| value != self.latches[latch].wire);
        writes.sort_by_key(|write| write.0);
        Ok((writes, symbols.graph.any(escapes)))
    }

    /// As [`Cell::pack`], for each variable that has a layout.
    pub fn pack(&self, symbols: &Symbols, state: &[Value], mut set: impl FnMut(LatchId, IBig)) -> Option<()> {
        let mut stored = self.cells.iter().zip(state).filter(|(cell, _)| cell.sym != Sym::UNDEFINED);
        stored.try_for_each(|(cell, value)| cell.pack(symbols, value, &mut set))
    }

    pub fn action(&self, symbols: &mut Symbols, leaf: &Leaf) -> Result<Action> {
        let (writes, misfit) = self.write(symbols, if leaf.guard == Bit::FALSE { &[] } else { &leaf.updates })?;
        let escape = symbols.graph.and(leaf.guard, misfit);
        Ok(Action { guard: leaf.guard, error: leaf.error, escape, writes, decisions: leaf.decisions.clone() })
    }
}

/// A model's step and claims over the latches of a layout.
pub struct Circuit<'p> {
    pub symbols: Symbols<'p>,
    pub layouts: Vec<Layout>,
    pub storage: Storage,
    pub actions: Vec<Action>,
    /// For each goal, when the state violates it. For `well_defined` that is false: the actions have the errors.
    pub violations: Vec<Bit>,
    /// What the actions were made from.
    pub leaves: Vec<Leaf>,
}

impl<'p> Circuit<'p> {
    /// Samples can miss a tag or key that the step plainly writes, so each variable's layout first takes those in
    /// if the bits it has before and after are `affordable`.
    pub fn new(
        mut symbols: Symbols<'p>,
        model: &Model,
        goals: &[ClaimId],
        mut layouts: Vec<Layout>,
        splitting: Splitting,
        affordable: impl Fn(usize, usize) -> bool,
    ) -> Result<Circuit<'p>> {
        let mut rounds = NAMING_ROUNDS;
        loop {
            for (copy, var) in model.program.vars.iter().enumerate() {
                var.copy_of.inspect(|&original| layouts[copy] = layouts[original].clone());
            }
            let storage = Storage::new(&mut symbols, &layouts)?;
            let leaves = Flattener::new(&mut symbols, &storage.state).leaves(model.step, splitting)?;
            let mut changed = false;
            if rounds > 0 {
                rounds -= 1;
                let named = widened(&mut symbols, &layouts, &leaves, Growth::Names)?;
                for (layout, named) in layouts.iter_mut().zip(named) {
                    if named.bits() != layout.bits() && affordable(layout.bits(), named.bits()) {
                        (*layout, changed) = (named, true);
                    }
                }
            }
            if !changed {
                let violations =
                    violations(&mut symbols, model, goals, &storage.state, (!splitting.inputs).then_some(&leaves))?;
                let actions = leaves.iter().map(|leaf| storage.action(&mut symbols, leaf)).collect::<Result<_>>()?;
                return Ok(Circuit { symbols, layouts, storage, actions, violations, leaves });
            }
        }
    }
}

/// How often a step is flattened again because the layout took in more names.
const NAMING_ROUNDS: usize = 2;

/// The layouts, grown to hold what these leaves may write.
pub fn widened(symbols: &mut Symbols, layouts: &[Layout], leaves: &[Leaf], growth: Growth) -> Result<Vec<Layout>> {
    let mut layouts = layouts.to_vec();
    for &(var, value) in leaves.iter().filter(|leaf| leaf.guard != Bit::FALSE).flat_map(|leaf| &leaf.updates).unique() {
        layouts[var].absorb(symbols, value, growth)?;
    }
    Ok(layouts)
}

/// As [`Circuit::violations`]. `exhaustive` are the state's leaves, if those without inputs are at hand.
pub fn violations(
    symbols: &mut Symbols,
    model: &Model,
    goals: &[ClaimId],
    state: &[Sym],
    exhaustive: Option<&[Leaf]>,
) -> Result<Vec<Bit>> {
    let mut flattener = Flattener::new(symbols, state);
    let violation = |&goal: &ClaimId| match model.claims[goal].property {
        Property::Invariant(def) => flattener.violation(def),
        Property::WellDefined => Ok(Bit::FALSE),
        Property::Temporal(_) => flattener.symbols.unsupported("a temporal claim as an invariant"),
        Property::NoDeadlock => {
            let ways = |leaves: &[Leaf]| leaves.iter().flat_map(|leaf| [leaf.guard, leaf.error]).collect::<Vec<_>>();
            let ways = match exhaustive {
                Some(leaves) => ways(leaves),
                None => ways(&flattener.leaves(model.step, action::EXHAUSTIVE)?),
            };
            Ok(!flattener.symbols.graph.any(ways))
        }
    };
    goals.iter().map(violation).collect()
}
