//! The symbolic engine. One thread unrolls the model a step at a time, and is the only source of counterexamples.
//! Another looks for a proof.

mod atoms;
mod bmc;
mod bounds;
pub mod certificate;
mod control;
pub mod ic3;
mod inductive;
mod lasso;
mod mining;
mod prover;
mod symmetry;
pub mod system;
pub mod unroll;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::survey::Survey;
use super::{Engine, Finding, Optimisation, Search, Task, race};
use crate::budget::{POLL, Undecided};
use crate::circuit::influence;

/// Without a time budget, how long a proof is waited for once the unrolling has reached the depth budget.
const GRACE: Duration = Duration::from_secs(10);

type Result<T> = std::result::Result<T, Undecided>;

/// What both threads start from.
pub struct Groundwork {
    /// The variables in the cone of influence.
    tracked: Vec<bool>,
    pub survey: Survey,
}

impl Groundwork {
    pub fn new(task: &Task) -> Result<Groundwork> {
        task.budget.check()?;
        let everything = !task.uses(Optimisation::Cone) || task.model.is_plain();
        let tracked = if everything {
            vec![true; task.model.program.vars.len()]
        } else {
            influence::tracked(task.model, task.goals)
        };
        let survey = Survey::take(task, &tracked, if task.model.is_plain() { 0 } else { usize::MAX })?;
        Ok(Groundwork { tracked, survey })
    }
}

pub fn search(task: &Task) -> Search {
    if let Some(cycles) = task.cycles {
        return lasso::search(task, cycles);
    }
    if let Some(invariant) = task.inductive {
        return Search::by(Engine::Smt, |effort| inductive::check(task, invariant, effort));
    }
    let ground = match Groundwork::new(task) {
        Ok(ground) => ground,
        Err(why) => return Search::by(Engine::Smt, |_| Err(why)),
    };
    if task.model.is_plain() {
        return Search::by(Engine::Smt, |effort| control::search(task, &ground, effort));
    }
    let refute = |task: &Task| Search::by(Engine::Smt, |effort| bmc::search(task, &ground, effort));
    if !task.uses(Optimisation::Proofs) {
        return refute(task);
    }
    let (proving, prover_done) = (OnceLock::<crate::budget::Budget>::new(), OnceLock::new());
    let refute_and_wait = |task: &Task| {
        let (search, since) = (refute(task), Instant::now());
        while !search.finding.is_conclusive() && !task.budget.has_deadline() && prover_done.get().is_none() {
            proving.get().filter(|_| since.elapsed() > GRACE).inspect(|budget| budget.cancel());
            std::thread::sleep(POLL / 10);
        }
        search
    };
    let prove = |task: &Task| {
        let task = Task { budget: proving.get_or_init(|| task.budget.child()), ..*task };
        let _done = Finished(&prover_done);
        Search::by(Engine::Smt, |effort| prover::prove(&task, &ground, effort))
    };
    race(task, refute_and_wait, prove).unwrap_or_else(|both| {
        let [unrolled, _] = *both;
        unrolled
    })
}

/// Sets a flag however its thread ends.
struct Finished<'a>(&'a OnceLock<()>);

impl Drop for Finished<'_> {
    fn drop(&mut self) {
        self.0.get_or_init(|| ());
    }
}

fn no_proof() -> Result<Finding> {
    Ok(Finding::Unknown("no proof was found".into()))
}
