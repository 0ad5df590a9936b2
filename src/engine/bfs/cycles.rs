//! Fair cycles, by strongly connected components.
//!
//! A component in which some pair is never granted can be fair only on that pair's calm edges, so it is cut down to
//! those and split again. In what remains, every state lies on a fair cycle.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Space;
use super::graph::{Graph, Worker};
use super::levels::{Ending, Levels};
use crate::budget::{Budget, Stop, Undecided};
use crate::engine::{Effort, Task};
use crate::temporal::product::Cycles;

/// The graph is searched when it has this many states, and again whenever it has grown by [`GROWTH`].
const FIRST_LOOK: usize = 1 << 11;
const GROWTH: usize = 32;
/// With a lasso in hand, a graph of this many states is not made larger just for a shorter stem.
const ENOUGH: usize = 1 << 22;

/// Positions in [`Cycles::marks`].
fn calm(pair: usize) -> usize {
    1 + 2 * pair
}

fn granted(pair: usize) -> usize {
    2 + 2 * pair
}

/// `levels` has the initial states.
pub fn search(
    task: &Task,
    cycles: &Cycles,
    space: &dyn Space,
    levels: &Levels,
    effort: &mut Effort,
) -> Result<Ending, Undecided> {
    let mut graph = Graph::new(space.bits().div_ceil(64), levels.frontier(), task.marks.len());
    let mut workers: Vec<_> = (0..task.pool.current_num_threads()).map(|_| Worker::new(space)).collect();
    let (mut next_look, mut best) = (FIRST_LOOK, None);
    loop {
        let grown = graph.grow(task, &mut workers, space.batch());
        effort.states = graph.expanded() as u64;
        let complete = graph.expanded() == graph.found();
        let end = match grown {
            Ok(escapes) if !escapes.is_empty() => return Ok(Ending::Escapes(escapes)),
            Err(stop @ Undecided::Stopped(_)) => return Err(stop),
            Err(refusal) => Some(refusal.into()),
            _ => graph.end(task),
        };
        if end.is_some() || graph.expanded() >= next_look {
            next_look = graph.expanded() * GROWTH;
            best = Components::new(&graph, cycles.pairs.len(), task.budget).lasso()?;
        }
        match (&best, end) {
            (Some((states, start)), end)
                if end.is_some() || *start == 0 || !cycles.shortest || graph.found() > ENOUGH =>
            {
                let states = states.iter().map(|&state| graph.state(state).to_vec()).collect();
                return Ok(Ending::Lasso { states, start: *start, maybe_shorter: *start > 0 && !complete });
            }
            (_, Some(finding)) => return Ok(Ending::Found(finding)),
            _ => {}
        }
    }
}

/// Some states, and the edges among them that are calm for certain pairs.
#[derive(Clone)]
struct Region {
    number: u32,
    states: Vec<u32>,
    calmed: Vec<usize>,
}

struct Components<'a> {
    graph: &'a Graph,
    pairs: usize,
    budget: &'a Budget,
    /// For each state, the number of its region and, while that is being split, its place on the stack, from 1.
    places: Vec<(u32, u32)>,
    regions: u32,
}

impl<'a> Components<'a> {
    fn new(graph: &'a Graph, pairs: usize, budget: &'a Budget) -> Components<'a> {
        let mut places = vec![(1, 0); graph.expanded()];
        places.resize(graph.found(), (0, 0));
        Components { graph, pairs, budget, places, regions: 1 }
    }

    #[inline]
    fn allows(&self, number: u32, calmed: &[usize], edge: usize) -> bool {
        self.places[self.graph.target(edge)].0 == number && calmed.iter().all(|&pair| self.graph.has(edge, calm(pair)))
    }

    /// The states of a lasso with the shortest stem, and the position at which its loop starts.
    fn lasso(mut self) -> Result<Option<(Vec<usize>, usize)>, Stop> {
        let states = (0..self.graph.expanded() as u32).collect();
        let (mut todo, mut best) = (vec![Region { number: 1, states, calmed: Vec::new() }], None::<(u32, Region)>);
        while let Some(region) = todo.pop() {
            self.split(&region, |this, number, states| {
                let first = states.iter().copied().min().unwrap_or_default();
                if best.as_ref().is_some_and(|best| best.0 < first) {
                    return;
                }
                let Some(unfair) = this.unfair(number, states, &region.calmed) else { return };
                let part = Region { number, states: states.to_vec(), calmed: [&region.calmed[..], &unfair].concat() };
                if unfair.is_empty() { best = Some((first, part)) } else { todo.push(part) }
            })?;
        }
        Ok(best.map(|(first, region)| {
            let mut states = self.graph.stem(first as usize);
            let start = states.len() - 1;
            self.close(&region, &mut states);
            (states, start)
        }))
    }

    /// The pairs that a component stirs and never grants; `None` if it has no fair cycle for certain.
    fn unfair(&self, number: u32, states: &[u32], calmed: &[usize]) -> Option<Vec<usize>> {
        let edges = || states.iter().flat_map(|&state| self.graph.edges(state as usize));
        let some = |test: &dyn Fn(usize) -> bool| edges().any(|edge| test(edge) && self.allows(number, calmed, edge));
        let mut unfair = Vec::new();
        for pair in (0..self.pairs).filter(|&pair| !some(&|edge| self.graph.has(edge, granted(pair)))) {
            some(&|edge| self.graph.has(edge, calm(pair))).then_some(())?;
            unfair.extend(some(&|edge| !self.graph.has(edge, calm(pair))).then_some(pair));
        }
        some(&|_| true).then_some(unfair)
    }

    /// Gives each component of the region a new number, by Gabow's path-based algorithm.
    fn split(&mut self, region: &Region, mut visit: impl FnMut(&Self, u32, &[u32])) -> Result<(), Stop> {
        let (mut stack, mut roots, mut path) = (Vec::new(), Vec::new(), Vec::<(u32, std::ops::Range<usize>)>::new());
        for &start in &region.states {
            let mut next = (self.places[start as usize].0 == region.number).then_some(start as usize);
            loop {
                if let Some(state) = next.take() {
                    if state % 4096 == 0 {
                        self.budget.check()?;
                    }
                    stack.push(state as u32);
                    self.places[state].1 = stack.len() as u32;
                    roots.push(stack.len() as u32);
                    path.push((stack.len() as u32, self.graph.edges(state)));
                }
                let Some((place, edges)) = path.last_mut() else { break };
                match edges.find(|&edge| self.allows(region.number, &region.calmed, edge)) {
                    Some(edge) => match self.places[self.graph.target(edge)].1 {
                        0 => next = Some(self.graph.target(edge)),
                        earlier => while roots.pop_if(|root| *root > earlier).is_some() {},
                    },
                    None => {
                        if let Some(root) = roots.pop_if(|root| root == place) {
                            self.regions += 1;
                            let component = &stack[root as usize - 1..];
                            component.iter().for_each(|&state| self.places[state as usize] = (self.regions, 0));
                            visit(self, self.regions, component);
                            stack.truncate(root as usize - 1);
                        }
                        path.pop();
                    }
                }
            }
        }
        Ok(())
    }

    /// Adds a fair loop from the last of `states`. It goes to the nearest grant of a pair for as long as it is unfair.
    fn close(&self, region: &Region, states: &mut Vec<usize>) {
        let (home, mut edges) = (states[states.len() - 1], Vec::new());
        loop {
            let here = edges.last().map_or(home, |&edge| self.graph.target(edge));
            let back = self.path(region, here, &|edge| self.graph.target(edge) == home);
            let whole = [&edges[..], if here == home && !edges.is_empty() { &[] } else { &back }].concat();
            let owed = |&pair: &usize| {
                whole.iter().all(|&edge| !self.graph.has(edge, granted(pair)))
                    && whole.iter().any(|&edge| !self.graph.has(edge, calm(pair)))
            };
            let owed: Vec<_> = (0..self.pairs).filter(owed).collect();
            let grants = |edge| owed.iter().any(|&pair| self.graph.has(edge, granted(pair)));
            let detour = if owed.is_empty() { Vec::new() } else { self.path(region, here, &grants) };
            if detour.is_empty() {
                return states.extend(whole.into_iter().map(|edge| self.graph.target(edge)));
            }
            edges.extend(detour);
        }
    }

    /// A shortest way within the region that ends with a `wanted` edge.
    fn path(&self, region: &Region, from: usize, wanted: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let (mut queue, mut arrivals) = (VecDeque::from([from]), FxHashMap::from_iter([(from, None)]));
        while let Some(state) = queue.pop_front() {
            for edge in self.graph.edges(state).filter(|&edge| self.allows(region.number, &region.calmed, edge)) {
                if wanted(edge) {
                    let way = std::iter::successors(Some((state, edge)), |(source, _)| arrivals[source]);
                    return way.map(|(_, edge)| edge).collect::<Vec<_>>().into_iter().rev().collect();
                }
                arrivals.entry(self.graph.target(edge)).or_insert_with_key(|&target| {
                    queue.push_back(target);
                    Some((state, edge))
                });
            }
        }
        Vec::new()
    }
}
