//! Turns the Rust claims of an input set into claims of its models.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Options;
use crate::budget::Undecided;
use crate::claims::rust::{self, Answer, Failure, Job, Table};
use crate::error::Error;
use crate::lang::InputSet;
use crate::model::{At, Claim, Op, Property, Value};
use crate::spec::{Check, Spec};

/// What the search cannot know about a Rust claim.
pub struct Doubt {
    pub id: String,
    /// Why finding no violation would not verify it.
    pub gap: Option<Undecided>,
    /// The states in which it fails by a panic.
    pub panics: Vec<String>,
}

fn jobs(spec: &Spec) -> impl Iterator<Item = (usize, Job<'_>)> {
    spec.required.iter().enumerate().filter_map(|(index, claim)| match (&claim.check, &spec.diagram) {
        (Check::Rust(fragment), Some(diagram)) => Some((index, Job { fragment, states: diagram.connected() })),
        _ => None,
    })
}

/// A spec with a fragment that does not compile is moved to the errors. Returns the doubts of each that is left.
pub fn attach(set: &mut InputSet, options: &Options) -> Vec<Vec<Doubt>> {
    let distinct: Vec<_> = set.specs.iter().flat_map(jobs).map(|job| job.1).unique().collect();
    let tables = rust::tables(&distinct, options.cache.as_deref(), &options.budget.within(options.timeout));
    let by_job: FxHashMap<_, _> = distinct.iter().zip(&tables).collect();
    let own = |spec| jobs(spec).map(|(index, job)| (index, by_job[&job].clone())).collect_vec();
    let tables: Vec<_> = set.specs.iter().map(own).collect();
    let mut doubts = Vec::new();
    for (mut spec, tables) in std::mem::take(&mut set.specs).into_iter().zip(tables) {
        match tables.into_iter().map(|(index, table)| add_claim(&mut spec, index, table)).collect() {
            Ok(own) => {
                doubts.push(own);
                set.specs.push(spec);
            }
            Err(error) => {
                set.errors.push(error);
                set.failed_scope.extend(spec.scope);
            }
        }
    }
    doubts
}

fn add_claim(spec: &mut Spec, index: usize, table: Table) -> Result<Doubt, Error> {
    let (required, model) = (&spec.required[index], &mut spec.model);
    let (id, span) = (required.id.clone(), required.span);
    let answers = match table {
        Ok(answers) => answers,
        Err(Failure::Stopped(stop)) => return Ok(Doubt { id, gap: Some(stop.into()), panics: Vec::new() }),
        Err(failure) => {
            let (label, hint) = match failure {
                Failure::Compile(_) => (
                    "fragment_compile",
                    "a fragment is a `bool` from `state: &str`, and has only the pure parts of `std`",
                ),
                _ => ("missing_runner", "install Rust, or set RUSTC"),
            };
            return Err(Error::new(label, failure.to_string()).at(model.program.sources.place(span)).with_hint(hint));
        }
    };
    let states = spec.diagram.as_ref().map(|diagram| diagram.connected()).unwrap_or_default();
    let with = |wanted: &'static [Answer]| {
        states.iter().zip(&answers).filter(|(_, answer)| wanted.contains(answer)).map(|(state, _)| *state)
    };
    let at = At(span);
    let failing = at.constant(Value::set(with(&[Answer::False, Answer::Panic]).map(Value::str).collect()));
    let state = at.var(model.control.unwrap_or_default());
    let def = model.program.define(&id, at.not(at.op(Op::In, [state, failing])));
    let position = |id: &str| spec.required.iter().position(|claim| claim.id == id).unwrap_or(usize::MAX);
    let place =
        model.claims.partition_point(|claim| claim.property != Property::WellDefined && position(&claim.id) < index);
    model.claims.insert(place, Claim { id: id.clone(), property: Property::Invariant(def), span });
    let gap = with(&[Answer::None])
        .next()
        .map(|state| Undecided::Unknown(format!("the fragment loops or aborts in `{state}`")));
    Ok(Doubt { id, gap, panics: with(&[Answer::Panic]).map(str::to_owned).collect() })
}
