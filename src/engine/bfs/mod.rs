//! Level-synchronous breadth-first search over packed states.
//!
//! A level goes through three steps that share nothing but buffers: an [`Expander`] turns a batch of states into
//! successors, those are routed to shards by their hash, and each shard keeps the ones that are new. The expander is
//! the bit-sliced circuit where the model fits one, and otherwise the evaluator.

mod cycles;
mod graph;
mod interpreted;
mod levels;
mod packing;
mod program;
mod sliced;
mod store;

pub use graph::Graph;

use std::cmp::Ordering;

use itertools::Itertools;

use self::interpreted::Interpreted;
use self::levels::{Ending, Levels};
use self::packing::Packing;
use super::explicit::Reach;
use super::survey::Survey;
use super::{Effort, Engine, Finding, Lasso, Optimisation, Search, Task};
use crate::budget::Undecided;
use crate::eval::replay::Path;
use crate::model::{ClaimId, State};

/// The evaluator's work (see [`crate::eval::Evaluator::work`]) that takes about as long as building a circuit.
const SMALL: u64 = 40_000;

/// What came up in a batch besides successors. States are given by their position in it.
#[derive(Default)]
struct Notes {
    /// For each state that violates a goal, the first that it does.
    violations: Vec<(ClaimId, usize)>,
    /// The states with a successor that does not fit the layout.
    escapes: Vec<usize>,
    undecided: Option<Undecided>,
    /// If they are wanted, the state that each successor comes from.
    sources: Option<Vec<usize>>,
}

/// One thread's means of expanding states.
trait Expander: Send {
    /// Appends the successors of `states` to `successors`; one that equals its state may be left out.
    fn expand(&mut self, states: &[u64], reach: Reach, successors: &mut Vec<u64>, notes: &mut Notes);
}

/// One thread's means of evaluating [`Task::marks`].
trait Marker: Send {
    /// For each two states side by side, whole words whose bit `i + 1` says whether predicate `i` holds of that step.
    fn mark(&mut self, pairs: &[u64]) -> Result<Vec<u64>, Undecided>;
}

/// A way to pack states into words. The first word of a state is never zero.
trait Space: Sync {
    /// How many bits, from the lowest of the first word, a state may use.
    fn bits(&self) -> usize;
    /// How many states an expander likes to be given at once.
    fn batch(&self) -> usize;
    fn expander(&self) -> Box<dyn Expander + '_>;
    fn marker(&self) -> Box<dyn Marker + '_>;
    /// An order on states that does not depend on how threads ran. It breaks ties between traces.
    fn rank(&self, a: &[u64], b: &[u64]) -> Ordering;
}

pub fn search(task: &Task) -> Search {
    search_if_small(task).unwrap_or_else(|| search_in_full(task))
}

/// `None` if the search would take more than a moment.
pub fn search_if_small(task: &Task) -> Option<Search> {
    let mut finished = task.uses(Optimisation::QuickStart);
    let search = Search::by(Engine::Bfs, |effort| {
        let finding = if finished { on_evaluator(task, Some(SMALL), effort)? } else { None };
        finished = finding.is_some();
        Ok(finding.unwrap_or_else(Finding::no_initial_state))
    });
    finished.then_some(search)
}

pub fn search_in_full(task: &Task) -> Search {
    Search::by(Engine::Bfs, |effort| {
        // Only the evaluator gives successors in the order that the format prescribes for plain specs.
        if task.uses(Optimisation::BitSlicing) && !task.model.is_plain() {
            match on_circuit(task, effort) {
                Err(Undecided::Unknown(_)) => {}
                finding => return finding,
            }
        }
        Ok(on_evaluator(task, None, effort)?.unwrap_or_else(Finding::no_initial_state))
    })
}

/// `None` if the `allowance` of work ran out.
fn on_evaluator(task: &Task, allowance: Option<u64>, effort: &mut Effort) -> Result<Option<Finding>, Undecided> {
    *effort = Effort { engine: Engine::Bfs, method: Some("evaluator"), ..Effort::default() };
    task.budget.check()?;
    let space = Interpreted::new(task, allowance);
    let mut levels =
        Levels::new(space.bits(), task.pool.current_num_threads(), task.model.is_plain() || allowance.is_some());
    let ending = match space.start(&mut levels)? {
        _ if space.is_spent() => return Ok(None),
        Some(finding) => return Ok(Some(finding)),
        None => explore(task, &space, &mut levels, effort),
    };
    Ok(match ending {
        _ if space.is_spent() => None,
        ending => Some(ending?.finding(|state| Ok(space.unpack(state)))?),
    })
}

fn on_circuit(task: &Task, effort: &mut Effort) -> Result<Finding, Undecided> {
    effort.method = Some("circuit");
    let survey = Survey::take(task, &vec![true; task.model.program.vars.len()], task.limits.horizon())?;
    let (mut packing, mut levels) = match Packing::start(task, survey)? {
        Ok(started) => started,
        Err(finding) => return Ok(finding),
    };
    loop {
        match explore(task, &packing.space, &mut levels, effort)? {
            Ending::Escapes(states) => packing = packing.widen(task, &states, &mut levels)?,
            ending => return ending.finding(|state| packing.unpack(state)),
        }
    }
}

pub type Unpack<'a> = &'a mut dyn FnMut(&[u64]) -> Result<State, Undecided>;

/// Builds the state graph and has it `read`, with the reason why it is only a part if it is.
pub fn whole_graph(
    task: &Task,
    read: impl FnOnce(&Graph, Unpack, Option<String>) -> Result<(), Undecided>,
) -> Result<(), Undecided> {
    // An `Err` inside has states whose successors do not fit.
    let build = |space: &dyn Space, levels: &Levels| {
        let mut graph = Graph::new(space.bits().div_ceil(64), levels.frontier(), task.marks.len());
        let mut workers: Vec<_> = (0..task.pool.current_num_threads()).map(|_| graph::Worker::new(space)).collect();
        loop {
            match (graph.grow(task, &mut workers, space.batch())?, graph.end(task)) {
                (escapes, _) if !escapes.is_empty() => return Ok(Err(escapes)),
                (_, Some(end)) => return Ok::<_, Undecided>(Ok((graph, end.reason()))),
                _ => {}
            }
        }
    };
    let ended = |finding: Finding| Undecided::Unknown(finding.reason().unwrap_or_default());
    let on_circuit = || {
        let survey = Survey::take(task, &vec![true; task.model.program.vars.len()], task.limits.horizon())?;
        let (mut packing, mut levels) = Packing::start(task, survey)?.map_err(ended)?;
        loop {
            match build(&packing.space, &levels)? {
                Ok(built) => return Ok((built, packing)),
                Err(escapes) => packing = packing.widen(task, &escapes, &mut levels)?,
            }
        }
    };
    match task.uses(Optimisation::BitSlicing).then(on_circuit) {
        Some(Ok(((graph, gap), mut packing))) => read(&graph, &mut |state| packing.unpack(state), gap),
        Some(Err(stop @ Undecided::Stopped(_))) => Err(stop),
        _ => {
            let space = Interpreted::new(task, None);
            let mut levels = Levels::new(space.bits(), 1, true);
            space.start(&mut levels)?.map_or(Ok(()), |finding| Err(ended(finding)))?;
            let (graph, gap) =
                build(&space, &levels)?.map_err(|_| Undecided::Unknown("a state does not fit".into()))?;
            read(&graph, &mut |state| Ok(space.unpack(state)), gap)
        }
    }
}

fn explore(task: &Task, space: &dyn Space, levels: &mut Levels, effort: &mut Effort) -> Result<Ending, Undecided> {
    match task.cycles {
        Some(cycles) => cycles::search(task, cycles, space, levels, effort),
        None => levels.explore(task, space, effort),
    }
}

impl Ending {
    fn finding(self, mut unpack: impl FnMut(&[u64]) -> Result<State, Undecided>) -> Result<Finding, Undecided> {
        let mut path = |states: Vec<Vec<u64>>| states.iter().map(|state| unpack(state)).try_collect().map(Path::States);
        Ok(match self {
            Ending::Found(finding) => finding,
            Ending::Violation(goal, states) => Finding::Violation(goal, path(states)?),
            Ending::Lasso { states, start, maybe_shorter } => {
                Finding::Lasso(Lasso { path: path(states)?, start, maybe_shorter })
            }
            Ending::Escapes(_) => Finding::Unknown("a state does not fit its layout".into()),
        })
    }
}
