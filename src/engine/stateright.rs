//! Breadth-first search by the `stateright` library, over the evaluator. It shares no search code with `bfs`.
//!
//! The library is given one property on one thread, since only then are its paths shortest. That property does all the
//! checking and turns false to end the search: the library's own limits on depth, states and time are inexact, and it
//! has no deadlock check. It tells states apart by a 64-bit hash, so it is given the numbers of states that are stored
//! exactly, and a state that it passes over is noticed.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use indexmap::IndexMap;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use stateright::{Checker, Property};

use super::explicit::{self, Reach};
use super::fired::Fired;
use super::{Effort, Engine, Finding, Guarantee, Limits, Search, Task};
use crate::budget::{Budget, Undecided};
use crate::eval::Evaluator;
use crate::eval::replay::Path;
use crate::model::{ClaimId, Model, State};

const VERSION: &str = "0.31.0";

self_cell::self_cell! {
    /// The library wants a model that borrows nothing.
    struct Evaluation {
        owner: Model,
        #[covariant]
        dependent: Evaluator,
    }
}

#[derive(Clone, Copy)]
struct Origin {
    parent: Option<usize>,
    depth: usize,
}

struct Exploration {
    evaluation: Evaluation,
    goals: Vec<ClaimId>,
    limits: Limits,
    budget: Budget,
    fired: Option<Arc<Fired>>,
    /// Numbered as they are found, which is breadth-first.
    states: IndexMap<State, Origin, FxBuildHasher>,
    initial: usize,
    checked: usize,
    level_size: usize,
    /// Of the state that was last checked.
    successors: Vec<usize>,
    violation: Option<(ClaimId, usize)>,
    ending: Option<Finding>,
}

#[derive(Clone)]
struct Adapter {
    exploration: Arc<Mutex<Exploration>>,
    /// What evaluating the deepest expression may need; the library's thread has a small stack.
    stack: usize,
}

impl stateright::Model for Adapter {
    type State = usize;
    type Action = usize;

    fn init_states(&self) -> Vec<usize> {
        // The library takes its initial states from the back.
        (0..self.exploration.lock().initial).rev().collect()
    }

    fn actions(&self, _: &usize, actions: &mut Vec<usize>) {
        actions.append(&mut self.exploration.lock().successors);
    }

    fn next_state(&self, _: &usize, successor: usize) -> Option<usize> {
        Some(successor)
    }

    fn properties(&self) -> Vec<Property<Adapter>> {
        let goes_on = |adapter: &Adapter, &state: &usize| {
            stacker::maybe_grow(adapter.stack, adapter.stack, || adapter.exploration.lock().visit(state))
        };
        vec![Property::always("the search goes on", goes_on)]
    }
}

impl Exploration {
    /// Checks a state, and says whether the search is to go on.
    fn visit(&mut self, number: usize) -> bool {
        let depth = self.states[number].depth;
        let starts_level = number == 0 || self.states[number - 1].depth < depth;
        let plain = self.evaluation.borrow_owner().is_plain();
        // The rest of a level may still violate an earlier claim, or violate one where another could not be evaluated.
        if starts_level && (self.violation.is_some() || self.ending.is_some()) || plain && self.violation.is_some() {
            return false;
        }
        let stop = match () {
            () if number != self.checked => Some(Finding::Unknown("stateright passed over a state".into())),
            () if depth > self.limits.horizon() => Some(self.limits.at_horizon()),
            () if self.limits.max_states.is_some_and(|most| number as u64 >= most) => Some(self.limits.out_of_states()),
            () => self.budget.check().err().map(|stop| Undecided::from(stop).into()),
        };
        if stop.is_some() {
            self.ending = stop;
            return false;
        }
        if starts_level && self.look_ahead(number) {
            return false;
        }
        self.budget.progress().depth.store(depth as u64, Relaxed);
        self.budget.progress().states.store(number as u64, Relaxed);
        let examined = self.evaluation.with_dependent_mut(|model, evaluator| {
            evaluator.enter(self.states.get_index(number).into_iter().flat_map(|(state, _)| state.iter().cloned()));
            explicit::examine(evaluator, model, &self.goals, Reach::at(depth, &self.limits), |next| {
                self.fired.as_ref().inspect(|fired| fired.note_step(next.choices));
                let entry = self.states.entry(next.state());
                self.successors.push(entry.index());
                entry.or_insert(Origin { parent: Some(number), depth: depth + 1 });
            })
        });
        self.checked += 1;
        match examined {
            Ok(violated) => {
                self.violation = self.violation.into_iter().chain(violated.map(|goal| (goal, number))).min()
            }
            Err(undecided) => drop(self.ending.get_or_insert(undecided.into())),
        }
        true
    }

    /// Says whether a state of the level that starts here is found to violate a goal without being expanded.
    fn look_ahead(&mut self, first: usize) -> bool {
        let level = first..self.states.len().min(self.limits.max_states.map_or(usize::MAX, |most| most as usize));
        let previous = std::mem::replace(&mut self.level_size, level.len());
        if !explicit::looks_first(self.evaluation.borrow_owner(), level.len(), previous) {
            return false;
        }
        self.violation = self.evaluation.with_dependent_mut(|model, evaluator| {
            let mut examine = |number: usize| {
                evaluator.enter(self.states.keys()[number].iter().cloned());
                Some((explicit::examine(evaluator, model, &self.goals, Reach::States, |_| ()).ok()??, number))
            };
            level.clone().take_while(|_| self.budget.check().is_ok()).filter_map(&mut examine).min()
        });
        self.checked = if self.violation.is_some() { level.end } else { self.checked };
        self.violation.is_some()
    }

    fn conclude(&mut self, effort: &mut Effort) -> Finding {
        let depth_of = |number: usize| self.states.get_index(number).map(|(_, origin)| origin.depth);
        let last = self.checked.checked_sub(1).and_then(depth_of);
        let level_done = depth_of(self.checked) != last
            && self.violation.is_none()
            && !matches!(self.ending, Some(Finding::Unknown(_)));
        (effort.states, effort.depth) =
            (self.checked as u64, if level_done { last } else { last.and_then(|depth| depth.checked_sub(1)) });
        if let Some((goal, number)) = self.violation {
            let line = std::iter::successors(Some(number), |&number| self.states[number].parent);
            let mut states: Vec<_> = line.filter_map(|number| Some(self.states.get_index(number)?.0.clone())).collect();
            states.reverse();
            return Finding::Violation(goal, Path::States(states));
        }
        self.ending.take().unwrap_or_else(|| match last {
            _ if self.checked < self.states.len() => Finding::Unknown("stateright passed over a state".into()),
            Some(depth) if !self.limits.asks_beyond(depth) => Finding::Holds(Guarantee::Bounded),
            _ => Finding::Holds(Guarantee::Exhaustive),
        })
    }
}

pub fn search(task: &Task) -> Search {
    Search::by(Engine::Stateright, |effort| {
        effort.version = Some(VERSION.into());
        task.budget.check()?;
        let mut evaluation = Evaluation::new(task.model.clone(), |model| Evaluator::new(&model.program, task.budget));
        let mut states = IndexMap::default();
        let ended = evaluation.with_dependent_mut(|model, evaluator| {
            explicit::initial_states(evaluator, model, task.goals, |state| {
                states.insert(state, Origin { parent: None, depth: 0 });
                ControlFlow::Continue(())
            })
        })?;
        if let Some(finding) = ended {
            return Ok(finding);
        }
        let exploration = Exploration {
            evaluation,
            goals: task.goals.to_vec(),
            limits: task.limits,
            budget: task.budget.clone(),
            fired: task.fired.cloned(),
            initial: states.len(),
            states,
            checked: 0,
            level_size: 0,
            successors: Vec::new(),
            violation: None,
            ending: None,
        };
        let program = &task.model.program;
        let frames = program.vars.len() + program.defs.iter().map(|def| usize::from(def.body.depth)).max().unwrap_or(0);
        let adapter =
            Adapter { exploration: Arc::new(Mutex::new(exploration)), stack: (256 << 10) + frames * (8 << 10) };
        stateright::Model::checker(adapter.clone()).threads(1).spawn_bfs().join();
        Ok(adapter.exploration.lock().conclude(effort))
    })
}
