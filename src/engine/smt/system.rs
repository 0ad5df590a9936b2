//! A circuit as a transition system: in each step, inputs select one of its actions.

use super::{Groundwork, Result};
use crate::circuit::action::{Decision, Leaf, Splitting};
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::{Bit, Graph, Wire};
use crate::circuit::layout::{Growth, Layout};
use crate::circuit::substitute::Substitution;
use crate::circuit::symbol::Symbols;
use crate::circuit::{Action, Circuit, widened};
use crate::engine::{Optimisation, Task};
use crate::model::Property;

/// Up to this many cases, `nondet`s are split into actions of their own. That folds their arguments in, and shows
/// which actions are independent.
const ROOM: usize = 64;
const MAX_FLATTENING: usize = 6_000_000;

/// One step, from the latches and fresh inputs.
#[derive(Clone)]
pub struct Relation {
    /// One for each action.
    pub selectors: Vec<Bit>,
    /// When exactly one action is selected and it leads to `next`.
    pub taken: Bit,
    /// When the one selected action meets an error, if `well_defined` is a goal.
    pub fails: Bit,
    /// When the one selected action is enabled but its successor does not fit.
    pub escapes: Bit,
    pub next: Vec<Wire>,
    pub decisions: Vec<(Bit, Decision)>,
}

pub struct System<'p> {
    pub circuit: Circuit<'p>,
    pub init: Relation,
    pub step: Relation,
    initial_leaves: Vec<Leaf>,
}

/// Where a layout turned out too small.
pub struct Escape {
    initial: bool,
    action: usize,
    /// Actions that escape, each with values of the latches and inputs for which it does.
    pub examples: Vec<(usize, Substitution)>,
}

impl Escape {
    pub fn by(action: usize, initial: bool) -> Escape {
        Escape { initial, action, examples: Vec::new() }
    }
}

/// Fresh inputs to select among `count` actions, and the condition that they select one.
pub fn selectors(graph: &mut Graph, count: usize) -> (Vec<Bit>, Bit) {
    let selectors: Vec<_> = if count == 1 { vec![Bit::TRUE] } else { (0..count).map(|_| graph.input()).collect() };
    let one = graph.exactly_one(&selectors);
    (selectors, one)
}

impl Relation {
    fn new(graph: &mut Graph, actions: &[Action], old: Vec<Option<Wire>>, errors_count: bool) -> Relation {
        let (selectors, one) = selectors(graph, actions.len());
        let (mut allowed, mut failing, mut escaping, mut decisions) = (vec![one], Vec::new(), Vec::new(), Vec::new());
        // For each latch, the values that it may be given and the actions that give each.
        let mut values: Vec<Vec<(Wire, Vec<Bit>)>> = vec![Vec::new(); old.len()];
        for (action, &selected) in actions.iter().zip(&selectors) {
            let fits = graph.and(action.guard, !action.escape);
            allowed.push(graph.implies(selected, fits));
            failing.push(graph.and(selected, action.error));
            escaping.push(graph.and(selected, action.escape));
            decisions.extend(action.decisions.iter().map(|&(made, decision)| (graph.and(selected, made), decision)));
            for &(latch, value) in &action.writes {
                match values[latch].iter_mut().find(|known| known.0 == value) {
                    Some(known) => known.1.push(selected),
                    None => values[latch].push((value, vec![selected])),
                }
            }
        }
        let next = |(values, old): (Vec<(Wire, Vec<Bit>)>, Option<Wire>)| {
            values.into_iter().fold(old, |others, (value, selectors)| {
                let selected = graph.any(selectors);
                Some(others.map_or(value, |others| graph.choose(selected, value, others)))
            })
        };
        let next = values.into_iter().zip(old).filter_map(next).collect();
        let (fails, escapes) = (graph.any(failing), graph.any(escaping));
        let (fails, escapes) = (graph.all([one, fails, errors_count.into()]), graph.and(one, escapes));
        Relation { selectors, taken: graph.all(allowed), fails, escapes, next, decisions }
    }
}

impl<'p> System<'p> {
    /// With `patient`, the layout takes in only keys and tags that come cheap.
    pub fn new(task: &Task<'p>, ground: &Groundwork, layouts: Vec<Layout>, patient: bool) -> Result<System<'p>> {
        let splitting = Splitting { room: ROOM, inputs: true, tracked: Some(&ground.tracked) };
        let mut symbols = Symbols::new(&task.model.program, task.budget);
        symbols.allowance = MAX_FLATTENING;
        let initial_leaves = Flattener::new(&mut symbols, &[]).leaves(task.model.init, splitting)?;
        let sampled = task.uses(Optimisation::Sampling);
        let layouts = if sampled || ground.survey.states.is_empty() {
            widened(&mut symbols, &layouts, &initial_leaves, Growth::Exact)?
        } else {
            layouts
        };
        let affordable = |before: usize, after: usize| !patient || sampled && after <= before + before / 4 + 8;
        let mut circuit = Circuit::new(symbols, task.model, task.goals, layouts, splitting, affordable)?;
        let Circuit { symbols, storage, actions, .. } = &mut circuit;
        let initial_actions =
            initial_leaves.iter().map(|leaf| storage.action(symbols, leaf)).collect::<Result<Vec<_>>>()?;
        symbols.allowance = usize::MAX;

        let (errors_count, latches) =
            (task.goal(Property::WellDefined).is_some(), storage.latches.iter().map(|latch| latch.wire));
        let mut init = Relation::new(&mut symbols.graph, &initial_actions, vec![None; latches.len()], errors_count);
        if init.next.len() < latches.len() {
            // No initial action can be taken, so what it would give does not matter.
            init.next = latches.clone().collect();
        }
        let step = Relation::new(&mut symbols.graph, actions, latches.map(Some).collect(), errors_count);
        Ok(System { circuit, init, step, initial_leaves })
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.circuit.symbols.graph
    }

    /// When the state violates some goal.
    pub fn violation(&mut self) -> Bit {
        self.circuit.symbols.graph.any(self.circuit.violations.iter().copied())
    }

    /// Turns a term over the latches into the same term after a step.
    pub fn after(&self, relation: &Relation) -> Substitution {
        let mut after = Substitution::new(crate::circuit::substitute::Unbound::Fresh);
        self.circuit
            .storage
            .latches
            .iter()
            .zip(&relation.next)
            .for_each(|(latch, &next)| after.bind(latch.wire.node(), next));
        after
    }

    /// Layouts that fit the examples of an escape or, without any or unless `patient`, whatever its action can write.
    pub fn widened(&mut self, escape: &Escape, patient: bool) -> Result<Vec<Layout>> {
        let Circuit { symbols, layouts, leaves, .. } = &mut self.circuit;
        let leaves = if escape.initial { &self.initial_leaves } else { &*leaves };
        let wholly = if patient && !escape.examples.is_empty() { &[] } else { &leaves[escape.action..=escape.action] };
        let mut layouts = widened(symbols, layouts, wholly, Growth::Generous)?;
        for (action, values) in &escape.examples {
            // Each example evaluates the whole circuit.
            symbols.budget.check()?;
            let (vars, updates): (Vec<_>, Vec<_>) = leaves[*action].updates.iter().copied().unzip();
            for (var, value) in
                vars.into_iter().zip(symbols.concrete_state(&updates, &mut values.clone()).unwrap_or_default())
            {
                symbols.constant(&value).and_then(|sym| layouts[var].absorb(symbols, sym, Growth::Generous))?;
            }
        }
        layouts.iter_mut().for_each(Layout::round_up);
        Ok(layouts)
    }

    /// For each action, the earlier ones that it commutes with: neither writes a latch that the other reads or writes.
    /// What an action reads includes what decides its errors and escapes.
    pub fn independent(&self) -> Vec<Vec<usize>> {
        use rustc_hash::FxHashSet;
        let Circuit { symbols, storage, actions, .. } = &self.circuit;
        let footprint = |action: &Action| {
            let writes: Vec<_> = action.writes.iter().map(|write| storage.latches[write.0].wire.node()).collect();
            let roots = [action.guard, action.error, action.escape]
                .map(Bit::node)
                .into_iter()
                .chain(action.writes.iter().map(|write| write.1.node()));
            (symbols.graph.support(roots).into_iter().chain(writes.iter().copied()).collect::<FxHashSet<_>>(), writes)
        };
        let footprints: Vec<_> = actions.iter().map(footprint).collect();
        let disturbs = |a: usize, b: usize| footprints[a].1.iter().any(|latch| footprints[b].0.contains(latch));
        (0..actions.len()).map(|a| (0..a).filter(|&b| !disturbs(a, b) && !disturbs(b, a)).collect()).collect()
    }
}
