//! Finds scenarios, by searches in a recording of the model.

use std::ops::ControlFlow;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::mutation::{Site, may_be_disabled, sites};
use super::recording::{Goal, Recorder};
use crate::check::explore::search;
use crate::conformance::file::{Call, Found, Violation};
use crate::conformance::script::actions;
use crate::engine::{Engine, Guarantee, Limits, Task};
use crate::error::Error;
use crate::eval::Evaluator;
use crate::lang::contract::Contract;
use crate::model::{State, Value, itf};
use crate::report::Coverage;
use crate::solver::Solvers;
use crate::spec::Spec;
use crate::{Options, Report};

/// These count work and not time, so that the same model gives the same scenarios.
const MAX_STATES: u64 = 200_000;
const MAX_UNROLLING: usize = 12;
const SWEEP_STATES: usize = 5000;
const SWEEP_EFFORT: u64 = 20_000_000;
/// What the sweep may spend for each goal, which would otherwise need a search of its own.
const GOAL_EFFORT: u64 = 100_000;
/// A search that takes longer than this is an error.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Searches<'c> {
    contract: &'c Contract,
    options: &'c Options,
    pool: rayon::ThreadPool,
    solvers: Solvers,
    recorder: Recorder<'c>,
}

impl<'c> Searches<'c> {
    pub fn new(contract: &'c Contract, options: &'c Options) -> Result<Searches<'c>, Error> {
        let actions = actions(contract).map_err(|error| error.locate(&contract.program.sources))?;
        let (pool, solvers) = (options.pool()?, Solvers::new(options.solver.clone()));
        Ok(Searches { contract, options, pool, solvers, recorder: Recorder { contract, actions } })
    }

    /// A shortest scenario, or how far the search for one went.
    fn find(&self, name: &str, goal: Goal) -> Result<Result<Vec<State>, Coverage>, Error> {
        let spec = Spec::new("", self.recorder.model(&[goal]), Vec::new());
        let budget = &self.options.budget.within(Some(TIMEOUT));
        let on = |engine, steps: Option<usize>| {
            let steps = if let Goal::Join(..) = goal { Some(1) } else { steps };
            let limits = Limits {
                max_steps: None,
                max_depth: steps.unwrap_or(self.options.limits.max_depth),
                max_states: Some(MAX_STATES),
            };
            let disabled = &[crate::engine::Optimisation::Proofs];
            search(
                engine,
                &Task { budget, limits, disabled, ..self.options.task(&spec, &[0], &self.solvers, &self.pool) },
            )
            .0
        };
        let ended = match on(Engine::Bfs, None) {
            Err(Coverage::Partial(_)) => on(Engine::Smt, Some(MAX_UNROLLING)),
            ended => ended,
        };
        budget.check().map_err(|stop| Error::new("limit", format!("in the search for `{name}`, {stop}")))?;
        Ok(ended.map(|trace| trace.steps.into_iter().map(|step| step.state).collect()))
    }

    /// Looks for all goals at once among the nearest states. Says too whether there are no other states.
    fn sweep(&self, goals: &[Goal]) -> (Vec<Option<Vec<State>>>, bool) {
        let (model, count) = (self.recorder.model(goals), self.contract.program.vars.len());
        let mut evaluator = Evaluator::new(&model.program, &self.options.budget);
        evaluator.limit_work(SWEEP_EFFORT.max(GOAL_EFFORT * goals.len() as u64));
        // Each state with a blank for the last call, and then that call and the state before.
        let mut states = IndexMap::<State, (Value, Option<usize>)>::new();
        let (mut ends, mut open, mut from) = (vec![None; goals.len()], goals.len(), None);
        let complete = loop {
            let walked = evaluator.successors(if from.is_some() { model.step } else { model.init }, |next| {
                let mut state = next.state();
                let call = std::mem::replace(&mut state[count], Value::unit());
                let goal =
                    if let Value::Int(number @ 1..) = state[count + 2] { Some(number as usize - 1) } else { None };
                if goal.is_none_or(|goal| ends[goal].is_none()) {
                    if let Some(goal) = goal.filter(|_| state[count + 1] == Value::Int(0)) {
                        (ends[goal], open) = (Some(states.len()), open - 1);
                    }
                    states.entry(state).or_insert((call, from));
                }
                ControlFlow::Continue(())
            });
            let next = from.map_or(0, |from| from + 1);
            match states.get_index(next) {
                Some((state, _)) if walked.is_ok() && open > 0 && next < SWEEP_STATES + goals.len() => {
                    evaluator.enter(state.iter().cloned())
                }
                left => break left.is_none() && walked.is_ok(),
            }
            from = Some(next);
        };
        let run = |end| {
            let way = std::iter::successors(states.get_index(end), |(_, own)| states.get_index(own.1?)).collect_vec();
            way.into_iter().rev().map(|(state, own)| [&state[..count], std::slice::from_ref(&own.0)].concat()).collect()
        };
        (ends.into_iter().map(|end| end.map(run)).collect(), complete)
    }

    /// From the states of a run of a recording.
    fn scenario(&self, name: String, states: &[State]) -> Result<Found, Error> {
        let (program, mut calls) = (&self.contract.program, Vec::new());
        for state in states {
            if state.iter().any(|value| itf::parse(&itf::value(value)).as_ref() != Some(value)) {
                return Err(Error::new(
                    "convention",
                    "a scenario file cannot hold a record of just a `tag` and a `value`",
                )
                .with_hint("rename one of those fields"));
            }
            if let Value::Variant(action, arguments) = &state[program.vars.len()]
                && let Value::Tuple(arguments) = Value::payload(arguments)
                && !action.is_empty()
            {
                calls.push(Call { action: action.to_string(), arguments: arguments.iter().map(itf::value).collect() });
            }
        }
        Ok(Found { name, initial: itf::state(program, &states[0]), calls, violates: None })
    }

    pub fn cover(&self, warnings: &mut Vec<String>) -> Result<Vec<Found>, Error> {
        let (program, mut wanted) = (&self.contract.program, Vec::new());
        for &action in &self.recorder.actions {
            let (def, (branches, guards)) = (
                &program.defs[action],
                sites(program, action).into_iter().partition::<Vec<_>, _>(|site| matches!(site, Site::Branch(_))),
            );
            let numbered = |verb: &'static str, kind: &'static str, sites: Vec<Site>| {
                let each = sites
                    .into_iter()
                    .zip(1..)
                    .map(move |(site, number)| (format!("{verb}_{}_{kind}_{number}", def.name), Some(site)));
                each.chain([(format!("{verb}_{}", def.name), None)])
            };
            // A primitive is refused as a whole, so its later actions must need no arguments.
            let primitive = self.contract.primitives.iter().find(|own| def.name == *own.actions[0]);
            let later = primitive.map_or(&[][..], |own| &own.actions[1..]);
            let has_arguments = |name: &String| {
                self.recorder
                    .actions
                    .iter()
                    .map(|&def| &program.defs[def])
                    .any(|def| def.arity > 0 && def.name == **name)
            };
            let can_refuse = !later.iter().any(has_arguments) && may_be_disabled(program, &def.body);
            wanted.extend(
                numbered("takes", "branch", branches)
                    .map(|(name, site)| (name, Goal::Take(action, site), def, &[][..])),
            );
            let refusing = numbered("refuses", "guard", guards).filter(|_| can_refuse);
            wanted.extend(refusing.map(|(name, site)| (name, Goal::Refuse(action, site), def, later)));
        }
        let (swept, complete) = self.sweep(&wanted.iter().map(|own| own.1).collect_vec());
        let (mut scenarios, mut known) = (Vec::new(), FxHashSet::default());
        for ((name, goal, def, later), run) in wanted.into_iter().zip(swept) {
            let run = match run {
                None if !complete => self.find(&name, goal)?,
                run => run.ok_or(Coverage::Complete(Guarantee::Exhaustive)),
            };
            match (run, goal) {
                (Ok(run), _) => {
                    let mut found = self.scenario(name, &run)?;
                    found
                        .calls
                        .extend(later.iter().map(|action| Call { action: action.clone(), arguments: Vec::new() }));
                    scenarios.extend(known.insert((found.initial.clone(), found.calls.clone())).then_some(found));
                }
                (Err(coverage), Goal::Take(_, site)) => {
                    let (what, span) =
                        if let Some(Site::Branch(span)) = site { ("a branch of ", span) } else { ("", def.span) };
                    let why = coverage.reason().unwrap_or("no run does");
                    warnings.push(format!(
                        "{}: no scenario takes {what}`{}`: {why}",
                        program.sources.place(span),
                        def.name
                    ));
                }
                (Err(Coverage::Partial(why)), Goal::Refuse(_, None)) => {
                    warnings.push(format!("no scenario has `{}` refused: {why}", def.name))
                }
                _ => {}
            }
        }
        Ok(scenarios)
    }

    /// The calls that lead through the states of a report's trace.
    pub fn counterexample(&self, report: &Report) -> Result<Found, String> {
        let (program, witness) = (&self.contract.program, &report.witness);
        let finite = witness.steps.as_ref().filter(|_| witness.loop_start.is_none() && witness.failing_step.is_none());
        let (steps, claim) =
            finite.zip(report.violated_invariant_id.clone()).ok_or("it has no counterexample that ends in a state")?;
        let states =
            steps.iter().map(|step| itf::parse_state(program, step.variables.as_ref()?)).collect::<Option<Vec<_>>>();
        let states = states.filter(|states| !states.is_empty()).ok_or("its variables are not those of the model")?;
        let (name, mut calls) = (format!("avoids_{claim}"), Vec::new());
        for (number, (from, to)) in states.iter().tuple_windows().enumerate() {
            let step = self.find(&name, Goal::Join(from, to)).map_err(|error| error.message)?;
            let step = step.map_err(|_| format!("its step {} is none of the model's", number + 1))?;
            calls.extend(self.scenario(name.clone(), &step).map_err(|error| error.message)?.calls);
        }
        let violates = Some(Violation { claim, state: itf::state(program, &states[states.len() - 1]) });
        Ok(Found { name, initial: itf::state(program, &states[0]), calls, violates })
    }
}
