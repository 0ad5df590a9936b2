//! Two ways to lay executions out as terms, one frame after another.
//!
//! [`Copies`] repeats one circuit, which is cheap and suits models whose states stay the same size. [`Reflattening`]
//! runs the model anew on each symbolic state, which needs no layout and keeps growing data as small as it can be.

use super::Result;
use super::system::{Relation, System, selectors};
use crate::circuit::action::{Decision, Leaf, Splitting};
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::{Bit, Graph, Wire};
use crate::circuit::substitute::{Substitution, Unbound};
use crate::circuit::symbol::{Sym, Symbols};
use crate::circuit::{Action, violations};
use crate::engine::Task;
use crate::model::{Choice, DefId, Property};

/// The most actions for which independence is worked out, which takes quadratic time.
const MAX_ORDERED: usize = 600;

/// One step of an execution; the first leads to an initial state. The fields are as in [`Relation`].
pub struct Frame {
    pub selectors: Vec<Bit>,
    pub taken: Bit,
    pub fails: Bit,
    pub escapes: Bit,
}

pub trait Unrolling {
    fn graph(&mut self) -> &mut Graph;
    /// Adds a step, whose successor becomes the last state.
    fn step(&mut self) -> Result<Frame>;
    /// For each goal, when the last state violates it.
    fn violations(&mut self) -> Result<Vec<Bit>>;
    /// The choices of each step so far, in a solution.
    fn choices(&mut self, solution: &mut Substitution) -> Vec<Vec<Choice>>;
}

/// The decisions that are made when `fix` turns terms into constants.
pub fn decode(
    symbols: &mut Symbols,
    decisions: &[(Bit, Decision)],
    mut fix: impl FnMut(&mut Graph, Wire) -> Wire,
) -> Vec<Choice> {
    let choice = |&(made, decision): &(Bit, Decision)| match decision {
        _ if fix(&mut symbols.graph, Wire::Bit(made)) != Wire::Bit(Bit::TRUE) => None,
        Decision::Branch(index) => Some(Choice::Branch(index)),
        Decision::Pick(sym) => symbols.concrete(sym, &mut fix).map(Choice::Pick),
    };
    decisions.iter().filter_map(choice).collect()
}

/// All ways to take an action from a state as one leaf, and the fresh inputs of which exactly one selects the way.
pub fn one_step(
    symbols: &mut Symbols,
    state: &[Sym],
    action: DefId,
    tracked: Option<&[bool]>,
) -> Result<(Vec<Bit>, Leaf)> {
    let mut flattener = Flattener::new(symbols, state);
    let leaves = flattener.leaves(action, Splitting { room: 1, inputs: true, tracked })?;
    let (selectors, one) = selectors(&mut flattener.symbols.graph, leaves.len());
    let mut leaf = flattener.collapse(selectors.iter().copied().zip(leaves).collect())?;
    [leaf.guard, leaf.error] = [leaf.guard, leaf.error].map(|bit| symbols.graph.and(one, bit));
    Ok((selectors, leaf))
}

pub struct Copies<'s, 'p> {
    pub system: &'s mut System<'p>,
    /// Maps the circuit to the last state and the step from it.
    now: Substitution,
    /// Whether the last state is still the void before the initial one.
    void: bool,
    past: Vec<Substitution>,
    /// Whether a state is the terms that compute it, so that constants fold, or fresh latches equal to those.
    pub propagate: bool,
    /// If not empty, an action may not directly follow a later one that it is independent of. Swapping such a pair
    /// changes no state but the one between them, so a shortest execution to any state is left.
    independent: Vec<Vec<usize>>,
    last_selectors: Vec<Bit>,
}

impl<'s, 'p> Copies<'s, 'p> {
    pub fn from_init(system: &'s mut System<'p>) -> Copies<'s, 'p> {
        Copies { void: true, ..Copies::from_anywhere(system) }
    }

    pub fn from_anywhere(system: &'s mut System<'p>) -> Copies<'s, 'p> {
        let (past, independent, last_selectors) = Default::default();
        Copies {
            system,
            now: Substitution::new(Unbound::Fresh),
            void: false,
            past,
            propagate: true,
            independent,
            last_selectors,
        }
    }

    pub fn order_actions(&mut self) {
        if self.system.circuit.actions.len() <= MAX_ORDERED {
            self.independent = self.system.independent();
        }
    }

    /// For each action: when it is taken from the last state, and what each of `terms` is after it.
    pub fn after_each(&mut self, terms: &[Bit]) -> Vec<(Bit, Vec<Bit>)> {
        let circuit = &mut self.system.circuit;
        let (graph, latches) = (&mut circuit.symbols.graph, &circuit.storage.latches);
        let after = |action: &Action| {
            let mut after = Substitution::new(Unbound::Fresh);
            let written = action.writes.iter().map(|&(latch, value)| (latches[latch].wire, value));
            for (latch, value) in latches.iter().map(|latch| (latch.wire, latch.wire)).chain(written) {
                after.bind(latch.node(), self.now.wire(graph, value));
            }
            let taken = graph.and(action.guard, !action.escape);
            (self.now.bit(graph, taken), terms.iter().map(|&term| after.bit(graph, term)).collect())
        };
        circuit.actions.iter().map(after).collect()
    }

    /// A term over the latches, in the last state.
    pub fn at(&mut self, bit: Bit) -> Bit {
        self.now.bit(self.system.graph(), bit)
    }

    pub fn latches(&mut self) -> Vec<Wire> {
        let circuit = &mut self.system.circuit;
        circuit.storage.latches.iter().map(|latch| self.now.wire(&mut circuit.symbols.graph, latch.wire)).collect()
    }
}

impl Unrolling for Copies<'_, '_> {
    fn graph(&mut self) -> &mut Graph {
        self.system.graph()
    }

    fn step(&mut self) -> Result<Frame> {
        let System { circuit, init, step, .. } = &mut *self.system;
        let (graph, now, initial) = (&mut circuit.symbols.graph, &mut self.now, std::mem::take(&mut self.void));
        graph.check(&circuit.symbols.budget)?;
        let relation: &Relation = if initial { init } else { step };
        if !initial && relation.selectors.len() > 1 {
            // An action that is plainly disabled is never selected, which keeps what it writes constant.
            let mut possible = Vec::new();
            for (action, selector) in circuit.actions.iter().zip(&relation.selectors) {
                match [action.guard, action.error].map(|bit| now.bit(graph, bit)) {
                    [Bit::FALSE, Bit::FALSE] => now.bind(selector.node(), Wire::Bit(Bit::FALSE)),
                    _ => possible.push(selector.node()),
                }
            }
            if let [only] = possible[..] {
                now.bind(only, Wire::Bit(Bit::TRUE));
            }
        }
        let selectors: Vec<_> = relation.selectors.iter().map(|&selector| now.bit(graph, selector)).collect();
        let [taken, fails, escapes] = [relation.taken, relation.fails, relation.escapes].map(|bit| now.bit(graph, bit));
        let (mut conditions, mut after) = (vec![taken], Substitution::new(Unbound::Fresh));
        for (latch, &next) in circuit.storage.latches.iter().zip(&relation.next) {
            match (now.wire(graph, next), graph.range_of(latch.wire.node()).cloned()) {
                (value, _) if !self.propagate => {
                    let fresh = after.wire(graph, latch.wire);
                    conditions.push(graph.same(fresh, value));
                }
                (Wire::Num(num), Some(range)) => after.bind(latch.wire.node(), Wire::Num(graph.confine(num, &range))),
                (value, _) => after.bind(latch.wire.node(), value),
            }
        }
        for (&before, earlier) in self.last_selectors.iter().zip(&self.independent) {
            conditions.extend(earlier.iter().map(|&action| !graph.and(before, selectors[action])));
        }
        self.last_selectors = if initial { Vec::new() } else { selectors.clone() };
        self.past.push(std::mem::replace(now, after));
        Ok(Frame { selectors, taken: graph.all(conditions), fails, escapes })
    }

    fn violations(&mut self) -> Result<Vec<Bit>> {
        Ok(self.system.circuit.violations.clone().into_iter().map(|bit| self.at(bit)).collect())
    }

    fn choices(&mut self, solution: &mut Substitution) -> Vec<Vec<Choice>> {
        let System { circuit, init, step, .. } = &mut *self.system;
        let choices = |(index, frame): (usize, &mut Substitution)| {
            decode(&mut circuit.symbols, if index == 0 { &init.decisions } else { &step.decisions }, |graph, wire| {
                let copy = frame.wire(graph, wire);
                solution.wire(graph, copy)
            })
        };
        self.past.iter_mut().enumerate().map(choices).collect()
    }
}

pub struct Reflattening<'t> {
    task: &'t Task<'t>,
    tracked: Option<&'t [bool]>,
    pub symbols: Symbols<'t>,
    /// Empty before the initial state.
    pub state: Vec<Sym>,
    /// Whether the next step is the initial one.
    pub void: bool,
    decisions: Vec<Vec<(Bit, Decision)>>,
}

impl<'t> Reflattening<'t> {
    pub fn new(task: &'t Task, tracked: Option<&'t [bool]>) -> Reflattening<'t> {
        let symbols = Symbols::new(&task.model.program, task.budget);
        Reflattening { task, tracked, symbols, state: Vec::new(), void: true, decisions: Vec::new() }
    }
}

impl Unrolling for Reflattening<'_> {
    fn graph(&mut self) -> &mut Graph {
        &mut self.symbols.graph
    }

    fn step(&mut self) -> Result<Frame> {
        let model = self.task.model;
        let action = if std::mem::take(&mut self.void) { model.init } else { model.step };
        let (selectors, leaf) = one_step(&mut self.symbols, &self.state, action, self.tracked)?;
        self.state.resize(model.program.vars.len(), Sym::UNDEFINED);
        leaf.updates.into_iter().for_each(|(var, value)| self.state[var] = value);
        self.decisions.push(leaf.decisions);
        let (graph, errors_count) = (&mut self.symbols.graph, self.task.goal(Property::WellDefined).is_some());
        Ok(Frame {
            selectors,
            taken: leaf.guard,
            fails: graph.and(leaf.error, errors_count.into()),
            escapes: Bit::FALSE,
        })
    }

    fn violations(&mut self) -> Result<Vec<Bit>> {
        violations(&mut self.symbols, self.task.model, self.task.goals, &self.state, None)
    }

    fn choices(&mut self, solution: &mut Substitution) -> Vec<Vec<Choice>> {
        self.decisions
            .iter()
            .map(|decisions| decode(&mut self.symbols, decisions, |graph, wire| solution.wire(graph, wire)))
            .collect()
    }
}
