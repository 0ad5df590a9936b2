//! Design errors: what is contradictory, dead or redundant in a spec, asked of a solver over arbitrary states.

mod finding;
mod guards;
mod invariants;
mod operations;
mod reach;
mod state;

pub use finding::{Category, Finding, Severity};

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Map;
use ustr::Ustr;

use self::guards::Waivable;
use self::invariants::Invariant;
use self::reach::Reach;
use crate::budget::Undecided;
use crate::check::Options;
use crate::circuit::flatten::Flattener;
use crate::circuit::graph::Bit;
use crate::circuit::substitute::{Substitution, Unbound};
use crate::circuit::symbol::{Shape, Sym, Symbols};
use crate::engine::Task;
use crate::model::diff::changes;
use crate::model::{Model, Operations, Property, Value, VarId, WELL_DEFINED};
use crate::report::itf;
use crate::solver::{Solver, Solvers};
use crate::source::Span;
use crate::spec::Spec;

pub const DEFAULT_SCOPE: usize = 2;

type Result<T> = std::result::Result<T, Undecided>;

pub struct Diagnosis {
    /// The worst first.
    pub findings: Vec<Finding>,
    /// The id of each thing that was left out, and why.
    pub not_analysed: Vec<(String, &'static str)>,
    pub operations: usize,
    pub invariants: usize,
}

/// The findings so far.
struct Record<'a> {
    model: &'a Model,
    findings: Vec<Finding>,
}

/// One arbitrary state, and a solver to ask about it.
struct Session<'a> {
    task: &'a Task<'a>,
    record: &'a mut Record<'a>,
    reach: &'a Reach<'a>,
    symbols: Symbols<'a>,
    solver: Solver<'a>,
    example: Substitution,
    /// The model's variables, and then the waivers of [`Waivable`].
    state: Vec<Sym>,
    /// The control variable's value before [`Session::focus`] narrowed it.
    control: Option<Sym>,
    invariants: Vec<Invariant>,
}

/// `scope` is how many elements a collection may have besides those that short runs give it.
pub fn diagnose(spec: &Spec, scope: usize, options: &Options, pool: &rayon::ThreadPool) -> Diagnosis {
    let (model, mut program) = (&spec.model, spec.model.program.clone());
    let (solvers, budget) = (Solvers::new(options.solver.clone()), options.budget.within(options.timeout));
    let task = Task { budget: &budget, inductive: None, ..options.task(spec, &[], &solvers, pool) };
    let operations = Operations::of(&model.program, model.step)
        .list
        .into_iter()
        .map(|own| Waivable::new(model, &mut program, own))
        .collect_vec();
    let (reach, mut record) = (Reach::new(&task), Record { model, findings: Vec::new() });
    let prose = spec.diagram.iter().flat_map(|diagram| &diagram.arrows).filter(|arrow| arrow.prose_guard);
    let prose: BTreeSet<_> = prose.map(|arrow| &*arrow.id).collect();
    let mut not_analysed =
        prose.iter().map(|&id| (id.to_owned(), "its guard is prose, and counts as true")).collect_vec();
    not_analysed.extend(spec.unchecked.iter().map(|id| (id.clone(), "it is prose")));
    let invariants = model.claims.iter().filter(|claim| matches!(claim.property, Property::Invariant(_))).collect_vec();
    let others = spec.required.iter().filter(|claim| invariants.iter().all(|own| own.id != claim.id));
    not_analysed.extend(others.map(|claim| (claim.id.clone(), "it is no predicate on one state")));

    record.unused_variables(spec);
    let (symbols, solver) = (Symbols::new(&program, &budget), solvers.start(&budget));
    let mut session = Session {
        task: &task,
        record: &mut record,
        reach: &reach,
        symbols,
        solver,
        example: Substitution::new(Unbound::Constant),
        state: Vec::new(),
        control: None,
        invariants: Vec::new(),
    };
    let whole = program.defs[model.step].span;
    reach.beside(|| {
        if session.about(&spec.id, whole, |session| session.open(spec, scope)).is_some() {
            let consistent = session.invariants(&invariants, |id| spec.built_in.iter().any(|own| own == id));
            let why_not = match consistent {
                Some(true) => None,
                Some(false) => Some("no state meets the invariants, so nothing was asked under them"),
                None => Some("it is not known whether a state meets the invariants, so nothing was asked under them"),
            };
            not_analysed.extend(why_not.map(|why| (spec.id.clone(), why)));
            let consistent = why_not.is_none();
            session.operations(
                &operations,
                consistent,
                consistent && session.invariants.len() == invariants.len(),
                &prose,
            );
        }
    });
    if !reach.errors(session.record) {
        not_analysed.push((WELL_DEFINED.into(), "only short runs were searched for run-time errors"));
    }
    reach.unreached(spec, &program, &operations, session.record);
    let mut findings = std::mem::take(&mut session.record.findings);
    findings.sort_by_key(|finding| (finding.category, finding.place.line, finding.place.marked.start));
    Diagnosis { findings, not_analysed, operations: operations.len(), invariants: invariants.len() }
}

fn quoted<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).join(", ")
}

impl Record<'_> {
    fn add(&mut self, category: Category, subjects: &[&str], span: Span, message: String) -> &mut Finding {
        let (subjects, place) =
            (subjects.iter().map(|&id| id.into()).collect(), self.model.program.sources.place(span));
        self.findings.push_mut(Finding { category, subjects, message, place, evidence: Map::new(), notes: Vec::new() })
    }

    fn is_bounded(&self, vars: &BTreeSet<VarId>) -> bool {
        vars.iter().any(|&var| self.model.program.vars.get(var).is_some_and(|var| state::is_bounded(&var.ty)))
    }

    /// Adds a finding that rests on there being no state of some kind. If the scope may have hidden one, an error is
    /// only a limitation.
    fn add_negative(
        &mut self,
        certain: bool,
        category: Category,
        subjects: &[&str],
        span: Span,
        message: String,
    ) -> &mut Finding {
        let category =
            if certain || category.severity() != Severity::Error { category } else { Category::SoundnessLimitation };
        self.add(category, subjects, span, if certain { message } else { format!("within the scope, {message}") })
    }

    fn undecided(&mut self, subject: &str, span: Span, what: &str, why: impl std::fmt::Display) {
        self.add(Category::TranslatorLimitation, &[subject], span, format!("{what}: {why}"));
    }

    /// A variable counts as used if anything but its own updates reads it.
    fn unused_variables(&mut self, spec: &Spec) {
        let (model, program) = (self.model, &self.model.program);
        let claimed = model.claims.iter().filter_map(|claim| claim.property.predicate());
        let used = crate::circuit::influence::read(model, claimed.chain(spec.observations.iter().map(|own| own.1)));
        for (_, var) in
            program.vars.iter().enumerate().filter(|(var, _)| !used.contains(var) && model.control != Some(*var))
        {
            self.add(
                Category::UnusedVariable,
                &[&var.name],
                var.span,
                format!("no guard, claim or other variable reads `{}`", var.name),
            );
        }
    }
}

/// Adds a state to the evidence; for people, only how it differs from an `earlier` one.
fn show_state(finding: &mut Finding, model: &Model, key: &str, earlier: Option<&Vec<Value>>, state: &[Value]) {
    finding.showing(key, itf::state(&model.program, state), changes(model, earlier, state));
}

impl Session<'_> {
    fn solve(&mut self, assumptions: impl IntoIterator<Item = Bit>) -> Result<Option<Substitution>> {
        let assumptions = assumptions.into_iter().filter(|&bit| bit != Bit::TRUE).collect_vec();
        self.solver.find(&mut self.symbols.graph, &assumptions)
    }

    /// If so, [`Session::example`] is a solution. The last one often does again, which saves a query.
    fn possible(&mut self, assumptions: impl IntoIterator<Item = Bit>) -> Result<bool> {
        let (assumptions, graph) = (assumptions.into_iter().collect_vec(), &mut self.symbols.graph);
        self.task.budget.check()?;
        if assumptions.iter().all(|&bit| self.example.bit(graph, bit) == Bit::TRUE) {
            return Ok(true);
        }
        Ok(self.solve(assumptions)?.map(|solution| self.example = solution).is_some())
    }

    /// Asks some questions, and records it if they get no answer.
    fn about<T>(&mut self, subject: &str, span: Span, ask: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let answer = ask(self)
            .map_err(|why| self.record.undecided(subject, span, &format!("`{subject}` was not fully analysed"), why));
        if answer.is_err() {
            self.restart();
        }
        answer.ok()
    }

    fn restart(&mut self) {
        self.solver = self.task.solvers.start(self.task.budget);
    }

    /// Narrows the arbitrary state to one named state, or widens it again. A question about a transition then has the
    /// size of that transition, and not of the machine.
    fn focus(&mut self, name: Option<Ustr>) -> Result<()> {
        let Some(var) = self.task.model.control else { return Ok(()) };
        let whole = *self.control.get_or_insert(self.state[var]);
        let Shape::Sum { text, cases } = self.symbols.shape(whole) else { return Ok(()) };
        self.state[var] = match cases.iter().find(|case| Some(case.tag) == name) {
            Some(&case) => self.symbols.sum(text, vec![case]),
            None => whole,
        };
        for own in self.invariants.iter_mut().filter(|own| own.reads.contains(&var)) {
            own.holds = !Flattener::new(&mut self.symbols, &self.state).violation(own.def)?;
        }
        Ok(())
    }

    /// Makes the arbitrary state.
    fn open(&mut self, spec: &Spec, scope: usize) -> Result<()> {
        let (program, model) = (self.symbols.program, self.task.model);
        let texts = program.texts(0..program.defs.len(), false).into_iter().map(Value::str).collect();
        let mut maker = state::Maker { symbols: &mut self.symbols, scope, texts };
        for (var, own) in program.vars.iter().enumerate() {
            maker.symbols.at = own.span;
            self.state.push(match spec.diagram.as_ref().filter(|_| spec.is_markdown() && model.control == Some(var)) {
                Some(diagram) => maker.one_of(&diagram.states.iter().map(|name| Value::str(name)).collect_vec())?,
                None => maker.any(
                    &own.ty,
                    &self.reach.states.iter().filter_map(|state| state.get(var)).unique().collect_vec(),
                    0,
                )?,
            });
        }
        let bounded = model.program.vars.iter().filter(|var| state::is_bounded(&var.ty)).collect_vec();
        if let Some(first) = bounded.first() {
            let names = bounded.iter().map(|var| var.name.as_str()).collect_vec();
            let message =
                format!("{} held only what short runs give them, and up to {scope} other elements", quoted(&names));
            self.record.add(Category::SoundnessLimitation, &names, first.span, message);
        }
        Ok(())
    }

    /// The values of the model's variables.
    fn concrete(&mut self, state: &[Sym], solution: &mut Substitution) -> Result<Vec<Value>> {
        let values = self.symbols.concrete_state(&state[..self.task.model.program.vars.len()], solution);
        values.map_or_else(|| self.symbols.unsupported("a value that is too large to list"), Ok)
    }
}
