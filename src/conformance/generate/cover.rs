//! Has the engines find scenarios. They search a model that records each call, and that notes when a call is the wanted one.

use std::time::Duration;

use itertools::Itertools;

use super::mutation::{Site, mutated, sites};
use crate::check::explore::search;
use crate::conformance::file::{Call, Found, Violation};
use crate::conformance::script::actions;
use crate::engine::{Engine, Limits, Task};
use crate::error::Error;
use crate::lang::contract::Contract;
use crate::model::{At, Claim, DefId, Expr, Kind, Level, Model, Op, Program, Property, State, Type, Value, itf};
use crate::report::Coverage;
use crate::solver::Solvers;
use crate::spec::Spec;
use crate::{Options, Report};

/// These count work and not time, so that the same model gives the same scenarios.
const MAX_STATES: u64 = 200_000;
const MAX_UNROLLING: usize = 12;
/// A search that takes longer than this is an error.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Searches<'c> {
    contract: &'c Contract,
    options: &'c Options,
    pool: rayon::ThreadPool,
    solvers: Solvers,
    machine: [DefId; 2],
    actions: Vec<DefId>,
}

/// What the last call of a scenario is to do.
#[derive(Clone, Copy)]
enum Goal<'a> {
    Take(DefId, Option<Site>),
    Refuse(DefId, Option<Site>),
    /// Lead from one state to another.
    Join(&'a State, &'a State),
}

impl<'c> Searches<'c> {
    pub fn new(contract: &'c Contract, options: &'c Options) -> Result<Searches<'c>, Error> {
        let actions = actions(contract).map_err(|error| error.locate(&contract.program.sources))?;
        let (pool, solvers, machine) =
            (options.pool()?, Solvers::new(options.solver.clone()), contract.machine.unwrap_or_default());
        Ok(Searches { contract, options, pool, solvers, machine, actions })
    }

    /// An action's place in its primitive: the phase that it needs, and the one that it leaves. 0 is outside any.
    fn phases(&self, action: DefId) -> Vec<(usize, usize)> {
        let (name, mut phases, mut base) = (self.contract.program.defs[action].name, Vec::new(), 0);
        for primitive in &self.contract.primitives {
            let phase = |at: usize| if at % primitive.actions.len() == 0 { 0 } else { base + at };
            phases.extend(primitive.actions.iter().positions(|own| name == **own).map(|at| (phase(at), phase(at + 1))));
            base += primitive.actions.len();
        }
        if phases.is_empty() { vec![(0, 0)] } else { phases }
    }

    /// The model with three more variables: the last call, the phase, and whether the goal has been met.
    fn recording(&self, goal: Goal) -> Model {
        let ([init, step], mut program) = (self.machine, self.contract.program.clone());
        let at = At(program.defs[step].span);
        let [last, phase, met] = [Type::Opaque, Type::Int, Type::Bool].map(|ty| program.declare("recorded", ty, at.0));
        let (tested, changed) = match goal {
            Goal::Take(action, site) | Goal::Refuse(action, site) => {
                (Some(action), site.map(|site| mutated(&mut program, action, site)))
            }
            Goal::Join(..) => (None, None),
        };
        let mut offer = |program: &Program, action: DefId, args: &[Expr]| {
            let call = |def| Expr::new(Kind::Call(def, args.into()), at.0, &program.defs);
            let enabled = |def| at.op(Op::Enabled, [call(def)]);
            let noted = at.assign(
                last,
                at.node(Kind::Variant(program.defs[action].name, Box::new(at.op(Op::Tuple, args.iter().cloned())))),
            );
            let (reached, mut ways) = (at.assign(met, at.bool(true)), Vec::new());
            for (needed, left) in self.phases(action) {
                let now = at.op(Op::Eq, [at.var(phase), at.int(needed)]);
                let taken = at.op(Op::All, [now.clone(), call(action), noted.clone(), at.assign(phase, at.int(left))]);
                let wanted = match goal {
                    Goal::Join(..) => Some(at.op(Op::All, [call(action), noted.clone(), reached.clone()])),
                    _ if tested != Some(action) => None,
                    Goal::Take(..) => {
                        let fails =
                            changed.map(|def| at.not(at.op(Op::Holds, [at.op(Op::Or, [enabled(def), at.bool(true)])])));
                        Some(at.op(Op::All, [taken.clone(), reached.clone()].into_iter().chain(fails)))
                    }
                    Goal::Refuse(..) => {
                        let parts = [now, at.not(enabled(action)), noted.clone(), reached.clone()];
                        (needed == 0).then(|| at.op(Op::All, parts.into_iter().chain(changed.map(enabled))))
                    }
                };
                ways.extend([taken].into_iter().chain(wanted));
            }
            at.op(Op::Any, ways)
        };
        let offered = match self.actions == [step] {
            true => offer(&program, step, &[]),
            false => {
                let def = offers(&mut program, step, &self.actions, &mut offer);
                at.call(&program, def)
            }
        };
        let (mut start, mut done) =
            (at.call(&program, init), vec![at.var(met), at.op(Op::Eq, [at.var(phase), at.int(0)])]);
        if let Goal::Join(from, to) = goal {
            start =
                at.op(Op::All, from.iter().enumerate().map(|(var, value)| at.assign(var, at.constant(value.clone()))));
            done.extend(
                to.iter().enumerate().map(|(var, value)| at.op(Op::Eq, [at.var(var), at.constant(value.clone())])),
            );
        }
        let fresh = [(last, Value::Variant("".into(), None)), (phase, Value::Int(0)), (met, Value::Bool(false))];
        let start =
            at.op(Op::All, [start].into_iter().chain(fresh.map(|(var, value)| at.assign(var, at.constant(value)))));
        // Once the goal is met, only the rest of a primitive follows.
        let step =
            at.op(Op::All, [at.op(Op::Or, [at.not(at.var(met)), at.op(Op::Neq, [at.var(phase), at.int(0)])]), offered]);
        let [init, step, open] =
            [start, step, at.not(at.op(Op::And, done))].map(|body| program.define("recording", body));
        Model {
            program,
            init,
            step,
            control: None,
            claims: vec![Claim { id: "goal".into(), property: Property::Invariant(open), span: at.0 }],
        }
    }

    /// A shortest scenario, or how far the search for one went.
    fn find(&self, name: String, goal: Goal) -> Result<Result<Found, Coverage>, Error> {
        let (spec, program) = (Spec::new("", self.recording(goal), Vec::new()), &self.contract.program);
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
        let trace = match ended {
            Ok(trace) => trace,
            Err(coverage) => return Ok(Err(coverage)),
        };
        let (count, mut calls) = (program.vars.len(), Vec::new());
        for step in &trace.steps {
            if step.state.iter().any(|value| itf::parse(&itf::value(value)).as_ref() != Some(value)) {
                return Err(Error::new(
                    "convention",
                    "a scenario file cannot hold a record of just a `tag` and a `value`",
                )
                .with_hint("rename one of those fields"));
            }
            if let Value::Variant(action, arguments) = &step.state[count]
                && let Value::Tuple(arguments) = Value::payload(arguments)
                && !action.is_empty()
            {
                calls.push(Call { action: action.to_string(), arguments: arguments.iter().map(itf::value).collect() });
            }
        }
        Ok(Ok(Found { name, initial: itf::state(program, &trace.steps[0].state), calls, violates: None }))
    }

    pub fn cover(&self, warnings: &mut Vec<String>) -> Result<Vec<Found>, Error> {
        let (program, mut scenarios) = (&self.contract.program, Vec::<Found>::new());
        for &action in &self.actions {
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
            let can_refuse = self
                .actions
                .iter()
                .map(|&def| &program.defs[def])
                .all(|def| def.arity == 0 || !later.iter().any(|own| def.name == **own));
            let taking = numbered("takes", "branch", branches).map(|(name, site)| (name, Goal::Take(action, site)));
            let refusing = numbered("refuses", "guard", guards)
                .map(|(name, site)| (name, Goal::Refuse(action, site)))
                .filter(|_| can_refuse);
            for (name, goal) in taking.chain(refusing) {
                match (self.find(name, goal)?, goal) {
                    (Ok(mut found), _) => {
                        let rest = later.iter().filter(|_| matches!(goal, Goal::Refuse(..)));
                        found.calls.extend(rest.map(|action| Call { action: action.clone(), arguments: Vec::new() }));
                        let is_new =
                            scenarios.iter().all(|known| known.calls != found.calls || known.initial != found.initial);
                        scenarios.extend(is_new.then_some(found));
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
            let found = self.find(name.clone(), Goal::Join(from, to)).map_err(|error| error.message)?;
            calls.extend(found.map_err(|_| format!("its step {} is none of the model's", number + 1))?.calls);
        }
        let violates = Some(Violation { claim, state: itf::state(program, &states[states.len() - 1]) });
        Ok(Found { name, initial: itf::state(program, &states[0]), calls, violates })
    }
}

/// A copy of the step, or of a group in it, with each call of one of the `actions` replaced by what `offer` makes of it.
fn offers(
    program: &mut Program,
    def: DefId,
    actions: &[DefId],
    offer: &mut dyn FnMut(&Program, DefId, &[Expr]) -> Expr,
) -> DefId {
    fn replace(
        program: &mut Program,
        e: &Expr,
        actions: &[DefId],
        offer: &mut dyn FnMut(&Program, DefId, &[Expr]) -> Expr,
    ) -> Expr {
        let kind = match &e.kind {
            Kind::Call(def, args) if actions.contains(def) => return offer(program, *def, args),
            Kind::Call(def, args) if e.level == Level::Action => {
                Kind::Call(offers(program, *def, actions, offer), args.clone())
            }
            kind => kind.map_actions(|part| replace(program, part, actions, offer)),
        };
        Expr::new(kind, e.span, &program.defs)
    }
    program.redefine(def, |program, body| replace(program, body, actions, offer))
}
