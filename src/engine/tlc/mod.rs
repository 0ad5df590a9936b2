//! TLC as a second opinion. It checks the exported module through a small one of its own, which enforces the bound.

mod launch;
pub mod output;

pub use launch::Tlc;

use std::fmt::Write;
use std::ops::ControlFlow;

use self::output::{Output, Verdict};
use super::explicit::{self, Reach};
use super::{Effort, Engine, Finding, Guarantee, Lasso, Limits, Search, Task};
use crate::budget::{Stop, Undecided};
use crate::error::Error;
use crate::eval::Evaluator;
use crate::eval::replay::Path;
use crate::model::{Property, State};
use crate::tla::{END, Translation};

/// Followed by its number, the name of a claim in the module `Run`.
const CLAIM: &str = "QuintClaim";

pub fn search(task: &Task) -> Search {
    let found = Search::by(Engine::Tlc, |effort| run(task, effort));
    // TLC checks invariants one level ahead of deadlocks, so it may have passed over a shorter one of those.
    match (&found.finding, task.goal(Property::NoDeadlock)) {
        (Finding::Violation(goal, Path::States(states)), Some(deadlock))
            if task.model.claims[*goal].property.predicate().is_some() && states.len() > 1 =>
        {
            let limits = Limits { max_steps: Some(states.len() - 2), ..task.limits };
            let shorter = search(&Task { goals: &[deadlock], limits, ..*task });
            if matches!(shorter.finding, Finding::Violation(..)) { shorter } else { found }
        }
        _ => found,
    }
}

/// The module `Run` and its configuration. A state after `n` steps has level `n + 1`.
fn driver(task: &Task, translation: &Translation) -> (String, String) {
    // TLC's integers have 32 bits.
    let last = task.limits.horizon().min(1 << 30) + 1;
    let deadlock = task.goal(Property::NoDeadlock).is_some();
    let at_last = match Reach::at(task.limits.horizon(), &task.limits) {
        Reach::Steps => "Next",
        Reach::States if deadlock => "(ENABLED Next) /\\ UNCHANGED vars",
        Reach::States => "FALSE",
    };
    let mut module = format!(
        "---- MODULE Run ----\nEXTENDS Model\nQuintLevel == TLCGet(\"level\")\n\
         QuintNext == IF QuintLevel < {last} THEN Next ELSE IF QuintLevel = {last} THEN {at_last} ELSE UNCHANGED vars\n\
         QuintSpec == Init /\\ [][QuintNext]_vars\nQuintWithin == QuintLevel <= {last} + 1\n"
    );
    // To print a lasso, TLC takes its steps again without knowing their levels.
    let is_temporal = |&goal: &usize| matches!(task.model.claims[goal].property, Property::Temporal(_));
    let specification = if task.goals.iter().any(is_temporal) { "Spec\nCONSTRAINT QuintWithin" } else { "QuintSpec" };
    let mut config = format!("SPECIFICATION {specification}\nCHECK_DEADLOCK {}\n", deadlock.to_string().to_uppercase());
    for &goal in task.goals {
        let (keyword, guard, def) = match task.model.claims[goal].property {
            Property::Invariant(def) => ("INVARIANT", format!("QuintLevel <= {last} => "), def),
            Property::Temporal(def) => ("PROPERTY", String::new(), def),
            _ => continue,
        };
        writeln!(module, "{CLAIM}{goal} == {guard}{}", translation.name(def)).ok();
        writeln!(config, "{keyword} {CLAIM}{goal}").ok();
    }
    (module + END, config)
}

fn run(task: &Task, effort: &mut Effort) -> Result<Finding, Undecided> {
    let (model, limits) = (task.model, task.limits);
    let tlc = task.tlc.ok_or_else(|| Undecided::Unknown("no jar of TLC was given".into()))?;
    if model.reads_at_first() {
        return Ok(Finding::Unknown("TLC needs an initial action that reads no variable".into()));
    }
    let predicates = task.goals.iter().filter_map(|&goal| model.claims[goal].property.predicate());
    let translation = Translation::new("Model", model, predicates);
    let (module, (driver, config)) = (translation.text.clone() + END, driver(task, &translation));
    let files = [("Model.tla", &*module), ("Run.tla", &driver), ("Run.cfg", &config)];
    let ended = match tlc.run(&files, task.budget) {
        Ok(ended) => ended?,
        Err(error) => return Err(effort.fail(launch::missing(format!("cannot run Java: {error}")))),
    };
    let output = Output::read(&ended.output);
    effort.version = output.version().map(str::to_owned);
    let verdict = output.verdict(ended.success);
    let Some((verdict, states)) = verdict.zip(output.trace(&model.program.vars, &translation.vars)) else {
        let last = ended.output.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("@!@!@"));
        let last = last.unwrap_or_default();
        return Err(effort.fail(match ended.output.contains("Could not find or load main class") {
            true => launch::missing("the jar does not hold TLC"),
            false => Error::new("tlc_error", format!("TLC's output was not understood; it ends with: {last}")),
        }));
    };
    let violated = match verdict {
        Verdict::Complete(_, None) => return Ok(Finding::no_initial_state()),
        Verdict::Complete(count, Some(depth)) => {
            effort.depth = Some(depth.min(limits.horizon()));
            effort.states = if depth > limits.horizon() { 0 } else { count };
            let ends = depth <= limits.horizon() && limits.asks_beyond(depth);
            return Ok(if ends { Finding::Holds(Guarantee::Exhaustive) } else { limits.at_horizon() });
        }
        Verdict::OutOfMemory => return Err(Stop::Memory.into()),
        Verdict::Failure(message) => return blame(task, states, &message),
        Verdict::Lasso(start) => {
            let path = Path::States(states.iter().chain(states.get(start)).cloned().collect());
            return Ok(Finding::Lasso(Lasso { path, start, maybe_shorter: true }));
        }
        // TLC may name a part of a temporal claim, which is always the only goal.
        Verdict::Invariant(_) if matches!(task.goals, [_]) => task.goals.first().copied(),
        Verdict::Deadlock => task.goal(Property::NoDeadlock),
        Verdict::Invariant(name) => task.goals.iter().copied().find(|goal| name == format!("{CLAIM}{goal}")),
    };
    violated
        .map(|goal| Finding::Violation(goal, Path::States(states)))
        .ok_or_else(|| effort.fail(Error::new("tlc_error", "TLC reports a violation of something that was not asked")))
}

/// TLC stops at a run-time error of the spec just as at a limit of its own, such as an integer of 32 bits. The
/// evaluator tells which it was, from the last of `states` or, if there are none, from the initial ones.
fn blame(task: &Task, mut states: Vec<State>, message: &str) -> Result<Finding, Undecided> {
    let (model, mut evaluator) = (task.model, Evaluator::new(&task.model.program, task.budget));
    let mut suspects = Vec::from_iter(states.pop());
    let reach = if suspects.is_empty() { Reach::States } else { Reach::at(states.len(), &task.limits) };
    if suspects.is_empty() {
        let note = |state| {
            suspects.push(state);
            ControlFlow::Continue(())
        };
        match explicit::initial_states(&mut evaluator, model, task.goals, note) {
            Ok(Some(finding)) => return Ok(finding),
            Err(Undecided::Stopped(stop)) => return Err(stop.into()),
            _ => {}
        }
    }
    for state in suspects {
        evaluator.enter(state.iter().cloned());
        if let Ok(Some(goal)) = explicit::examine(&mut evaluator, model, task.goals, reach, |_| ()) {
            states.push(state);
            return Ok(Finding::Violation(goal, Path::States(states)));
        }
    }
    Ok(Finding::Unknown(format!("TLC stopped: {}", message.chars().take(200).collect::<String>())))
}
