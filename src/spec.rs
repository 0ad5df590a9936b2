//! A spec as the front ends hand it over: a model, and the claims that decide its outcome.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::claims::{citation, kernel};
use crate::model::{DefId, Model};
use crate::source::Span;

/// How a required claim is decided.
#[derive(Clone, Debug)]
pub enum Check {
    /// By an engine, as the model's claim of the same id.
    State,
    /// By an engine, once the fragment has been turned into a table over the named states.
    Rust(String),
    Citation(Vec<citation::Term>),
    Kernel(kernel::Formula),
}

impl Check {
    /// Whether an engine's search decides it.
    pub fn is_searched(&self) -> bool {
        matches!(self, Check::State | Check::Rust(_))
    }

    /// The name in reports.
    pub fn evaluator(&self) -> &'static str {
        match self {
            Check::State => "quint",
            Check::Rust(_) => "rust",
            Check::Citation(_) => "citation",
            Check::Kernel(_) => "kernel",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Required {
    pub id: String,
    pub check: Check,
    pub span: Span,
}

/// The named states of a spec and the transitions between them.
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    pub states: Vec<String>,
    /// Where each state is declared.
    pub spans: Vec<Span>,
    pub initial: usize,
    pub arrows: Vec<Arrow>,
}

#[derive(Clone, Debug)]
pub struct Arrow {
    pub id: String,
    pub from: usize,
    pub to: usize,
    /// Whether it has a guard with no executable part, so that it is always allowed.
    pub prose_guard: bool,
}

impl Diagram {
    /// The states that the arrows lead to from the initial one, whatever the guards say, nearest first.
    pub fn connected(&self) -> Vec<&str> {
        let mut targets = vec![Vec::new(); self.states.len()];
        self.arrows.iter().for_each(|arrow| targets[arrow.from].push(arrow.to));
        let (mut order, mut seen, mut next) = (vec![self.initial], vec![false; self.states.len()], 0);
        seen[self.initial] = true;
        while let Some(&state) = order.get(next) {
            order.extend(targets[state].iter().filter(|&&to| !std::mem::replace(&mut seen[to], true)));
            next += 1;
        }
        order.into_iter().map(|state| self.states[state].as_str()).collect()
    }
}

/// The values that a wirespec machine's numbers range over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "checker", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ValueBound {
    /// All that their declared width holds.
    Full,
    #[serde(untagged)]
    Below(u64),
}

impl ValueBound {
    pub fn describe(self) -> String {
        match self {
            ValueBound::Below(n) => format!("values below {n}"),
            ValueBound::Full => "values of full width".into(),
        }
    }
}

impl std::str::FromStr for ValueBound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<ValueBound, Self::Err> {
        match text.parse() {
            Ok(bound @ 1..) => Ok(ValueBound::Below(bound)),
            _ if text.eq_ignore_ascii_case("full") => Ok(ValueBound::Full),
            _ => Err("a bound is a positive number or `full`"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Spec {
    /// The intent id, the main module or the machine.
    pub id: String,
    /// Names the output files.
    pub stem: String,
    pub path: PathBuf,
    pub model: Model,
    /// In the order of a report's `claims`.
    pub required: Vec<Required>,
    /// The required claims that the format adds, which no user can remove.
    pub built_in: Vec<String>,
    /// Invariants in prose.
    pub unchecked: Vec<String>,
    /// Predicates for which a shortest run that makes them true is wanted.
    pub observations: Vec<(String, DefId)>,
    /// The invariant that the user says is inductive.
    pub inductive: Option<DefId>,
    /// Definitions that could be checked as invariants, if none was asked for.
    pub candidates: Vec<String>,
    /// Declared claims that are checked only on request: temporal ones, and some that are imported.
    pub unasked: Vec<String>,
    /// Of assumptions that could not be evaluated.
    pub warnings: Vec<String>,
    /// The texts of `--input` and `--assume`, which are part of the model's initial action.
    pub inputs: Vec<String>,
    pub assumptions: Vec<String>,
    /// The values of `--observe`.
    pub observed: Vec<(String, DefId)>,
    pub diagram: Option<Diagram>,
    pub value_bound: Option<ValueBound>,
    /// For a Markdown spec, its part of the scope digest.
    pub scope: Option<serde_json::Map<String, serde_json::Value>>,
}

impl Spec {
    /// A spec that has no file yet, and nothing but its claims.
    pub fn new(id: &str, model: Model, required: Vec<Required>) -> Spec {
        let (stem, path, unchecked, observations, inductive, candidates, diagram, value_bound, scope) =
            Default::default();
        let (built_in, unasked, warnings, inputs, assumptions, observed) = Default::default();
        Spec {
            id: id.into(),
            stem,
            path,
            model,
            required,
            built_in,
            unchecked,
            observations,
            inductive,
            candidates,
            unasked,
            warnings,
            inputs,
            assumptions,
            observed,
            diagram,
            value_bound,
            scope,
        }
    }

    pub fn is_markdown(&self) -> bool {
        self.scope.is_some()
    }

    /// Whether the transition with this id is always allowed, for want of an executable guard.
    pub fn has_prose_guard(&self, id: &str) -> bool {
        self.diagram.iter().flat_map(|diagram| &diagram.arrows).any(|arrow| arrow.prose_guard && arrow.id == id)
    }

    pub fn requires(&self, id: &str) -> bool {
        self.required.iter().any(|claim| claim.id == id)
    }
}
