//! The model in the formats of other tools.

mod aiger;

use crate::budget::Undecided;
use crate::check::Options;
use crate::circuit::graph::Bit;
use crate::diagram::Graph;
use crate::engine::Task;
use crate::engine::smt::unroll::{Reflattening, Unrolling};
use crate::error::Error;
use crate::model::Property;
use crate::solver::{Solvers, smtlib};
use crate::spec::Spec;
use crate::tla;

/// How many steps an SMT-LIB export unrolls unless `--max-steps` says otherwise.
const DEFAULT_STEPS: usize = 10;
/// How many states are drawn unless `--max-states` says otherwise.
const DEFAULT_STATES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A TLA+ module
    Tla,
    /// TLC's configuration for that module
    Cfg,
    /// An SMT-LIB query that is satisfiable if a claim fails within --max-steps (default 10)
    Smt2,
    /// A binary AIGER circuit: output 0 is a violation, output 1 a state that does not fit its latches
    Aiger,
    /// The named states and their transitions, or else all reachable states, for Graphviz
    Dot,
    /// The same for Mermaid
    Mermaid,
}

/// Why another tool could find nothing wrong with the export of a spec that is not clean.
pub fn omissions(spec: &Spec, format: Format) -> Vec<String> {
    let left_out = spec.required.iter().filter(|claim| !claim.check.is_searched());
    let each = left_out.map(|claim| format!("`{}` is a {} claim, and is left out", claim.id, claim.check.evaluator()));
    match format {
        Format::Dot | Format::Mermaid => Vec::new(),
        _ => each.chain(spec.required.is_empty().then(|| "the export has no claim".into())).collect(),
    }
}

pub fn export(spec: &Spec, format: Format, options: &Options, pool: &rayon::ThreadPool) -> Result<Vec<u8>, Error> {
    let (goals, solvers): (Vec<_>, _) = ((0..spec.model.claims.len()).collect(), Solvers::default());
    let task = options.task(spec, &goals, &solvers, pool);
    let left_out = spec.model.claims.iter().find(|claim| matches!(claim.property, Property::Temporal(_)));
    match (format, left_out) {
        (Format::Tla, _) => Ok(tla::export(spec).module.into_bytes()),
        (Format::Cfg, _) => Ok(tla::export(spec).config.into_bytes()),
        (Format::Dot | Format::Mermaid, _) => {
            let limit = options.limits.max_states.map_or(DEFAULT_STATES, |limit| limit as usize);
            let control = Graph::control(spec).filter(|_| options.limits.max_states.is_none());
            let graph = control.map_or_else(|| Graph::states(&spec.model, limit, &options.budget), Ok);
            graph.map(|graph| if format == Format::Dot { graph.dot(&spec.id) } else { graph.mermaid() }.into_bytes())
        }
        (_, Some(claim)) => Err(Undecided::Unknown(format!("`{}` is temporal, and would be left out", claim.id))),
        (Format::Smt2, None) => bounded_query(&task).map(String::into_bytes),
        (Format::Aiger, None) => aiger::circuit(&task),
    }
    .map_err(|why| {
        let error = Error::new("export", format!("cannot export {}: {why}", spec.path.display()));
        if matches!(format, Format::Dot | Format::Mermaid) {
            error.with_hint("try smaller constants, or a larger `--max-states`")
        } else {
            error
        }
    })
}

fn bounded_query(task: &Task) -> Result<String, Undecided> {
    let steps = task.limits.max_steps.unwrap_or(DEFAULT_STEPS);
    let (mut unrolling, mut frames) = (Reflattening::new(task, None), Vec::new());
    for _ in 0..=steps {
        frames.push((unrolling.step()?, unrolling.violations()?));
    }
    let graph = unrolling.graph();
    let violated = frames.into_iter().rfold(Bit::FALSE, |later, (frame, violations)| {
        let from_here = graph.any(violations.into_iter().chain([later]));
        let reached = graph.and(frame.taken, from_here);
        graph.or(frame.fails, reached)
    });
    Ok(smtlib::script(
        graph,
        "Made by specodelic.",
        &[(format!("sat if a claim fails within {steps} steps"), vec![violated])],
    ))
}
