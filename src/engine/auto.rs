//! The default engine: explicit search, with the solver beside it once the model proves not to be small.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{Effort, Finding, Search, Task, bfs, race, smt};
use crate::budget::Budget;

/// How long the explicit search has the machine to itself.
const HEAD_START: Duration = Duration::from_millis(3);

/// Without a time budget, a proof is waited for this long, and four times what the explicit search took.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn search(task: &Task) -> Search {
    if task.inductive.is_some() {
        return smt::search(task);
    }
    let small = bfs::search_if_small(task);
    let explicit = match small {
        Some(search) if search.finding.is_conclusive() || task.model.is_plain() => return search,
        None if task.model.is_plain() => return bfs::search_in_full(task),
        gave_up => gave_up,
    };
    let start = Instant::now() + if explicit.is_some() { Duration::ZERO } else { HEAD_START };
    let (crowded, solved, solving) = (AtomicBool::new(false), AtomicBool::new(false), OnceLock::<Budget>::new());
    let task = &Task { crowded: &crowded, ..*task };
    let symbolic = |task: &Task| {
        while Instant::now() < start && task.budget.check().is_ok() {
            std::thread::sleep(Duration::from_millis(1));
        }
        // The solver's two threads together then weigh as much as one of the explicit search's. Only Linux lets a
        // thread change its own priority alone.
        #[cfg(target_os = "linux")]
        rustix::process::nice(3).ok();
        crowded.store(true, Relaxed);
        let search = smt::search(&Task { budget: solving.get_or_init(|| task.budget.child()), ..*task });
        crowded.store(false, Relaxed);
        solved.store(true, Relaxed);
        search
    };
    let mut given_up = false;
    let explicit = |task: &Task| {
        let search = explicit.unwrap_or_else(|| bfs::search_in_full(task));
        // No violation is left within the depth budget, so the solver can only add a proof.
        let (only_proof, until) = (
            search.finding == task.limits.at_horizon() && !search.finding.is_conclusive(),
            Instant::now() + PATIENCE + 4 * start.elapsed(),
        );
        while only_proof && !task.budget.has_deadline() && !solved.load(Relaxed) && !given_up {
            given_up = solving.get().filter(|_| Instant::now() > until).inspect(|budget| budget.cancel()).is_some();
            std::thread::sleep(HEAD_START);
        }
        search
    };
    race(task, explicit, symbolic).unwrap_or_else(|both| if given_up { both[0].clone() } else { furthest(*both) })
}

/// Of two searches without a verdict, the one that says most.
fn furthest([explicit, symbolic]: [Search; 2]) -> Search {
    let rank = |search: &Search| (matches!(search.finding, Finding::Cut(_)), search.effort.depth);
    match (&explicit.finding, &symbolic.finding) {
        (Finding::Unknown(first), Finding::Unknown(second)) if first != second => {
            let depth = explicit.effort.depth.max(symbolic.effort.depth);
            Search {
                finding: Finding::Unknown(format!("{first}; {second}")),
                effort: Effort { depth, ..explicit.effort },
            }
        }
        _ if rank(&symbolic) > rank(&explicit) => symbolic,
        _ => explicit,
    }
}
