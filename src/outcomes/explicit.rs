//! Outcomes from the state graph.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Runs, observe};
use crate::budget::Undecided;
use crate::engine::Task;
use crate::engine::bfs::{self, Graph, Unpack};
use crate::engine::explicit::undecided;
use crate::eval::replay::Path;
use crate::eval::{Evaluator, Halt};
use crate::model::{At, DefId, Value};

/// The predicate that marks a state's stuttering edge if no step from it fails.
const SAFE: usize = 1;

pub(super) fn runs(task: &Task, values: &[DefId], runs: &mut Runs) -> Result<(), Undecided> {
    let mut model = task.model.clone();
    let at = At(model.program.defs[model.step].span);
    let safe = at.never_fails(at.call(&model.program, model.step));
    let marks = [at.bool(true), safe].map(|body| model.program.define("mark", body));
    let mut evaluator = Evaluator::new(&model.program, task.budget);
    let started =
        evaluator.successors(model.init, |_| ControlFlow::Continue(())).map_err(|halt| undecided(&model, &halt))?;
    runs.failing = started.error.map(|_| Path::States(Vec::new()));

    bfs::whole_graph(&Task { model: &model, marks: &marks, ..*task }, |graph, unpack, gap| {
        let mut ends = FxHashMap::default();
        let mut distinct = IndexMap::<Option<Vec<Value>>, usize>::new();
        for state in 0..graph.expanded() {
            if !graph.has(graph.edges(state).start, SAFE) {
                runs.failing = Some(runs.failing.take().map_or_else(|| path(graph, unpack, graph.stem(state)), Ok)?);
            } else if graph.edges(state).len() == 1 {
                task.budget.check()?;
                evaluator.enter(unpack(graph.state(state))?);
                let own = match observe(&mut evaluator, values).map_err(|halt| *halt) {
                    Err(Halt::Error(..)) => None,
                    own => Some(own.map_err(|halt| undecided(&model, &halt))?),
                };
                let entry = distinct.entry(own);
                ends.insert(state, entry.index());
                entry.or_insert(state);
            }
        }
        for &state in distinct.values() {
            runs.ending.push(path(graph, unpack, graph.stem(state))?);
        }
        let sources = Sources::of(graph);
        for value in 0..values.len() {
            task.budget.check()?;
            let at_end = |state: usize| distinct.get_index(*ends.get(&state)?)?.0.as_ref().map(|own| &own[value]);
            if let Some([a, b]) = sources.fork(graph, &at_end).and_then(|start| parting(graph, start, &at_end)) {
                runs.parting.push((value, [path(graph, unpack, a)?, path(graph, unpack, b)?]));
            }
        }
        runs.capped = gap.is_some() && task.limits.max_states.is_some();
        runs.gap = gap.or_else(|| sources.has_cycle(graph).then(|| "a run can go on for ever".into()));
        Ok(())
    })
}

fn path(graph: &Graph, unpack: Unpack, states: Vec<usize>) -> Result<Path, Undecided> {
    states.into_iter().map(|state| unpack(graph.state(state))).collect::<Result<_, _>>().map(Path::States)
}

fn successors(graph: &Graph, state: usize) -> impl Iterator<Item = usize> {
    let edges = if state < graph.expanded() { graph.edges(state) } else { 0..0 };
    edges.skip(1).map(|edge| graph.target(edge))
}

/// The edges backwards.
struct Sources {
    starts: Vec<usize>,
    sources: Vec<u32>,
}

impl Sources {
    fn of(graph: &Graph) -> Sources {
        let edges =
            || (0..graph.expanded()).flat_map(|state| successors(graph, state).map(move |target| (state, target)));
        let mut starts = vec![0; graph.found() + 1];
        edges().for_each(|(_, target)| starts[target] += 1);
        (1..starts.len()).for_each(|state| starts[state] += starts[state - 1]);
        let mut sources = vec![0; starts[graph.found()]];
        for (source, target) in edges() {
            starts[target] -= 1;
            sources[starts[target]] = source as u32;
        }
        Sources { starts, sources }
    }

    fn leading_to(&self, state: usize) -> impl Iterator<Item = usize> {
        self.sources[self.starts[state]..self.starts[state + 1]].iter().map(|&source| source as usize)
    }

    /// Whether some state is left after taking away, again and again, those without successors.
    fn has_cycle(&self, graph: &Graph) -> bool {
        let mut left: Vec<_> = (0..graph.found()).map(|state| successors(graph, state).count()).collect();
        let mut todo: Vec<_> = (0..left.len()).filter(|&state| left[state] == 0).collect();
        while let Some(state) = todo.pop() {
            todo.extend(self.leading_to(state).filter(|&source| {
                left[source] -= 1;
                left[source] == 0
            }));
        }
        left.iter().any(|&successors| successors > 0)
    }

    /// An initial state from which two values can be reached. Each state passes back the first two that it is given.
    fn fork<'v>(&self, graph: &Graph, at_end: &dyn Fn(usize) -> Option<&'v Value>) -> Option<usize> {
        let mut todo: Vec<_> = (0..graph.expanded())
            .filter(|&state| graph.edges(state).len() == 1)
            .filter_map(|state| Some((state, at_end(state)?)))
            .collect();
        if todo.iter().all(|end| end.1 == todo[0].1) {
            return None;
        }
        let (mut first, mut forks) = (vec![None; graph.found()], vec![false; graph.found()]);
        while let Some((state, value)) = todo.pop() {
            for source in self.leading_to(state) {
                let is_new = first[source].is_none()
                    || first[source] != Some(value) && !std::mem::replace(&mut forks[source], true);
                first[source].get_or_insert(value);
                todo.extend(is_new.then_some((source, value)));
            }
        }
        (0..graph.found()).take_while(|&state| graph.parent(state).is_none()).find(|&state| forks[state])
    }
}

/// The ways from `start` to the two nearest ends with different values.
fn parting<'v>(graph: &Graph, start: usize, at_end: &dyn Fn(usize) -> Option<&'v Value>) -> Option<[Vec<usize>; 2]> {
    let (mut queue, mut parents, mut first) = (VecDeque::from([start]), FxHashMap::from_iter([(start, None)]), None);
    while let Some(state) = queue.pop_front() {
        if let Some(value) = at_end(state)
            && let (other, known) = *first.get_or_insert((state, value))
            && known != value
        {
            let way = |end| std::iter::successors(Some(end), |state| parents[state]).collect::<Vec<_>>();
            return Some([other, state].map(|end| way(end).into_iter().rev().collect()));
        }
        queue.extend(
            successors(graph, state)
                .filter(|&next| !parents.contains_key(&next) && parents.insert(next, Some(state)).is_none()),
        );
    }
    None
}
