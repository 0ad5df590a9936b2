//! A spec as a graph for the eye: its named states, all its states, or those of one run.

mod svg;
mod text;

use std::ops::ControlFlow;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::budget::{Budget, Undecided};
use crate::engine::explicit::undecided;
use crate::eval::replay::Trace;
use crate::eval::{Evaluator, Halt, Label};
use crate::model::{Model, State};
use crate::report::counted;
use crate::spec::Spec;

/// In [`Evaluator::work`], for each state that may be drawn.
const EFFORT: u64 = 20_000;

#[derive(Default)]
pub struct Graph {
    /// Their texts, which may have several lines and differ from one another.
    pub nodes: IndexSet<String>,
    /// The initial ones.
    pub starts: IndexSet<usize>,
    /// The actions that lead from one node to another.
    pub edges: IndexMap<(usize, usize), IndexSet<String>>,
    /// Whether a node stands for all states with its name.
    pub named: bool,
}

fn describe(model: &Model, state: &State) -> String {
    model.program.vars.iter().zip(state).map(|(var, value)| format!("{} = {value}", var.name)).join("\n")
}

impl Graph {
    fn connect(&mut self, from: Option<usize>, to: usize, action: &str) {
        match from {
            Some(from) => self.edges.entry((from, to)).or_default().insert(action.into()),
            None => self.starts.insert(to),
        };
    }

    /// The named states, with every transition whatever its guard says.
    pub fn control(spec: &Spec) -> Option<Graph> {
        let diagram = spec.diagram.as_ref()?;
        let (nodes, starts) = (diagram.states.iter().cloned().collect(), [diagram.initial].into());
        let mut graph = Graph { nodes, starts, edges: IndexMap::new(), named: true };
        diagram.arrows.iter().for_each(|arrow| graph.connect(Some(arrow.from), arrow.to, &arrow.id));
        Some(graph)
    }

    /// All reachable states, if there are at most `limit`.
    pub fn states(model: &Model, limit: usize, budget: &Budget) -> Result<Graph, Undecided> {
        let (mut graph, mut states) = (Graph::default(), IndexSet::<State>::new());
        let (mut evaluator, effort) = (Evaluator::new(&model.program, budget), EFFORT.saturating_mul(limit as u64));
        let too_large = || Undecided::Unknown(format!("it is too large to draw with {}", counted(limit, "state")));
        let halted = |halt: Box<Halt>| match (&*halt, budget.check()) {
            (Halt::Stopped(_), Ok(())) => too_large(),
            _ => undecided(model, &halt),
        };
        evaluator.limit_work(effort);
        let mut from = None;
        loop {
            let (action, mut steps) = (if from.is_some() { model.step } else { model.init }, Vec::new());
            evaluator.enter(from.iter().flat_map(|&from: &usize| states[from].iter().cloned()));
            let walked = evaluator.successors(action, |next| {
                steps.push((states.insert_full(next.state()).0, next.choices.to_vec()));
                if states.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            walked.map_err(halted)?;
            if states.len() > limit {
                return Err(too_large());
            }
            for (to, choices) in steps {
                let mut label = Label::default();
                evaluator.follow(action, &choices, &mut label).map_err(halted)?;
                graph.connect(from, to, &label.action);
            }
            from = Some(from.map_or(0, |from| from + 1));
            if from == Some(states.len()) {
                return Ok(Graph { nodes: states.iter().map(|state| describe(model, state)).collect(), ..graph });
            }
        }
    }

    /// The states that these runs pass through.
    pub fn runs(model: &Model, traces: &[&Trace]) -> Graph {
        let mut graph = Graph::default();
        for trace in traces {
            trace.steps.iter().fold(None, |from, step| {
                let to = graph.nodes.insert_full(describe(model, &step.state)).0;
                graph.connect(from, to, &step.label.action);
                Some(to)
            });
        }
        graph
    }

    pub fn node_of(&self, model: &Model, state: &State) -> Option<usize> {
        match self.named {
            true => self.nodes.get_index_of(model.state_name(state)?.as_str()),
            false => self.nodes.get_index_of(&describe(model, state)),
        }
    }
}
