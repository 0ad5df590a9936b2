//! The engines. Each looks for the shortest execution that violates one of some claims of a model.
//!
//! They agree on which violation that is, as far as a report shows: the least depth and, at that depth, the earliest
//! claim. For a plain model it is the first state in breadth-first order, and then the earliest claim.

mod auto;
pub mod bfs;
pub mod explicit;
pub mod fired;
pub mod smt;
mod stateright;
pub mod survey;
pub mod tlc;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use self::fired::Fired;
use crate::budget::{Budget, Undecided};
use crate::error::Error;
use crate::eval::replay::Path;
use crate::model::{ClaimId, DefId, Model, Property, State};
use crate::solver::{Identity, Solvers};
use crate::temporal::product::Cycles;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Engine {
    /// Explicit search, joined by the solver if that takes more than a moment
    #[default]
    Auto,
    /// Unrolling and proofs, by a solver
    Smt,
    /// Parallel breadth-first search
    Bfs,
    /// Breadth-first search by the stateright library, as a second opinion
    Stateright,
    /// TLC on the exported TLA+ module, as a second opinion; it needs Java and --tlc-jar
    Tlc,
}

impl Engine {
    pub fn name(self) -> &'static str {
        ["auto", "smt", "bfs", "stateright", "tlc"][self as usize]
    }

    pub fn search(self, task: &Task) -> Search {
        match self {
            Engine::Auto => auto::search(task),
            Engine::Smt => smt::search(task),
            Engine::Bfs => bfs::search(task),
            Engine::Stateright => stateright::search(task),
            Engine::Tlc => tlc::search(task),
        }
    }
}

pub const DEFAULT_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// A question: only executions of at most so many steps count.
    pub max_steps: Option<usize>,
    /// A budget: states after more steps are not looked at.
    pub max_depth: usize,
    /// A budget for the explicit engines.
    pub max_states: Option<u64>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { max_steps: None, max_depth: DEFAULT_DEPTH, max_states: None }
    }
}

impl Limits {
    /// The greatest depth whose states are checked.
    pub fn horizon(&self) -> usize {
        self.max_steps.map_or(self.max_depth, |steps| steps.min(self.max_depth))
    }

    /// Whether the steps from states at this depth are part of the question.
    pub fn asks_beyond(&self, depth: usize) -> bool {
        self.max_steps.is_none_or(|steps| depth < steps)
    }

    /// What it means that nothing was found up to the horizon, while executions go on.
    fn at_horizon(&self) -> Finding {
        match self.asks_beyond(self.max_depth) {
            true => Finding::Cut(format!("the depth budget of {} steps ran out", self.max_depth)),
            false => Finding::Holds(Guarantee::Bounded),
        }
    }

    fn out_of_states(&self) -> Finding {
        Finding::Cut(format!("the budget of {} states ran out", self.max_states.unwrap_or_default()))
    }
}

/// An optimisation that can be switched off. None of them may change a verdict or the length of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Optimisation {
    /// Guess layouts from random walks, and not from one initial state alone
    Sampling,
    /// Start the explicit search on the evaluator, which is quicker for small models
    QuickStart,
    /// Run the explicit search on the circuit
    BitSlicing,
    /// Leave out variables that cannot affect the claims
    Cone,
    /// Unroll copies of one circuit, and do not flatten each step anew
    Copies,
    /// Fold the initial state's constants into the copies
    Propagation,
    /// Keep adjacent independent actions in one order
    Ordering,
    /// Try for a proof beside the unrolling
    Proofs,
    /// Guess lemmas from samples
    Lemmas,
    /// Use each lemma under all renamings of interchangeable processes and values
    Symmetry,
}

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub model: &'a Model,
    /// In ascending order.
    pub goals: &'a [ClaimId],
    /// If set, there are no goals, and what is looked for is a run into one of these. Only `bfs` and `smt` take it.
    pub cycles: Option<&'a Cycles>,
    /// The predicates that the edges of an explicit graph are marked with. The first says whether a state may stutter.
    pub marks: &'a [DefId],
    /// Where the explicit engines note the operations that they take.
    pub fired: Option<&'a Arc<Fired>>,
    /// Whether a proof also has to show that there are only finitely many states.
    pub finite: bool,
    pub limits: Limits,
    pub budget: &'a Budget,
    pub solvers: &'a Solvers,
    pub tlc: Option<&'a tlc::Tlc>,
    pub pool: &'a rayon::ThreadPool,
    /// Set while another engine runs beside this one and needs half of the cores.
    pub crowded: &'a AtomicBool,
    pub disabled: &'a [Optimisation],
    /// An invariant that the user says is inductive. Only `smt` takes it.
    pub inductive: Option<DefId>,
    /// Whether a proof is to come with its SMT-LIB text.
    pub certificate: bool,
}

impl Task<'_> {
    fn uses(&self, optimisation: Optimisation) -> bool {
        !self.disabled.contains(&optimisation)
    }

    fn goal(&self, property: Property) -> Option<ClaimId> {
        self.goals.iter().copied().find(|&goal| self.model.claims[goal].property == property)
    }
}

/// What a clean verdict rests on, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Guarantee {
    /// Only executions within `--max-steps` were asked about.
    Bounded,
    Proved,
    /// Every reachable state was visited.
    Exhaustive,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    Violation(ClaimId, Path),
    Lasso(Lasso),
    Holds(Guarantee),
    /// A budget ran out.
    Cut(String),
    Unknown(String),
}

/// A path whose last state is also the one at `start`.
#[derive(Clone, Debug, PartialEq)]
pub struct Lasso {
    pub path: Path,
    pub start: usize,
    /// Whether a shorter stem was not ruled out.
    pub maybe_shorter: bool,
}

impl Finding {
    fn is_conclusive(&self) -> bool {
        matches!(self, Finding::Violation(..) | Finding::Lasso(_) | Finding::Holds(_))
    }

    fn reason(self) -> Option<String> {
        if let Finding::Cut(reason) | Finding::Unknown(reason) = self { Some(reason) } else { None }
    }

    fn no_initial_state() -> Finding {
        Finding::Unknown("the model has no initial state".into())
    }
}

impl From<Undecided> for Finding {
    fn from(undecided: Undecided) -> Finding {
        match undecided {
            Undecided::Stopped(stop) => Finding::Cut(stop.to_string()),
            Undecided::Unknown(reason) => Finding::Unknown(reason),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proof {
    /// What holds of every reachable state besides the claims, in the spec's names.
    pub lemmas: Vec<String>,
    pub certificate: Option<String>,
}

/// How an engine went about it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effort {
    pub engine: Engine,
    /// Of an engine that is another program or library.
    pub version: Option<String>,
    /// Such as `circuit` or `ic3`.
    pub method: Option<&'static str>,
    pub solver: Option<Identity>,
    /// Distinct states checked; 0 where none are counted.
    pub states: u64,
    /// No violation is this many steps deep or less.
    pub depth: Option<usize>,
    pub proof: Option<Proof>,
    /// The states that show a given invariant not to be inductive.
    pub obstruction: Vec<State>,
    /// Set if an outside checker did not work. The spec then gets no report.
    pub failure: Option<Error>,
}

impl Effort {
    fn fail(&mut self, error: Error) -> Undecided {
        Undecided::Unknown(self.failure.insert(error).message.clone())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub finding: Finding,
    pub effort: Effort,
}

impl Search {
    /// Runs `search`, which notes its effort as it goes so that it is there even if it gives up.
    fn by(engine: Engine, search: impl FnOnce(&mut Effort) -> Result<Finding, Undecided>) -> Search {
        let mut effort = Effort { engine, ..Effort::default() };
        Search { finding: search(&mut effort).unwrap_or_else(Finding::from), effort }
    }
}

/// Runs two searches side by side. The first conclusive one stops the other; if neither is, both are returned.
fn race(
    task: &Task,
    first: impl FnOnce(&Task) -> Search,
    second: impl FnOnce(&Task) -> Search + Send,
) -> Result<Search, Box<[Search; 2]>> {
    let budget = task.budget.child();
    let task = Task { budget: &budget, ..*task };
    let finish = |search: Search| {
        if search.finding.is_conclusive() {
            budget.cancel();
        }
        search
    };
    let both = std::thread::scope(|scope| {
        let second = crate::budget::spawn(scope, || finish(second(&task)));
        [finish(first(&task)), second()]
    });
    match both {
        [winner, _] | [_, winner] if winner.finding.is_conclusive() => Ok(winner),
        both => Err(Box::new(both)),
    }
}
