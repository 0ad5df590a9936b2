//! Hunts for disagreement on generated specs, and shrinks what it finds.

use std::ops::Range;

use clap::ValueEnum;
use itertools::Itertools;
use serde::Serialize;

use super::generate::{GRAMMAR, Generator};
use super::{Case, Contender, Ruling, Totals, referee};
use crate::budget::Budget;
use crate::engine::Optimisation;
use crate::eval::Evaluator;
use crate::model::Model;
use crate::{Engine, Error, Options, files};

/// Generated specs that need not be finite are asked about this many steps, unless the user says otherwise.
const STEPS: usize = 4;
/// Few of the finite ones go deeper, and a solver that may not prove would unroll to the depth budget.
const DEPTH: usize = 20;

/// How many of the generated specs had something to disagree about.
#[derive(Default, Serialize)]
pub struct Mix {
    pub several_states: usize,
    pub violated_after_a_step: usize,
    pub lassos: usize,
    pub run_time_errors: usize,
    pub with_a_verified_claim: usize,
}

#[derive(Serialize)]
pub struct Catch {
    pub seed: u64,
    /// `qnt` or `md`.
    pub extension: &'static str,
    /// The shrunk spec, and the flags that it was checked with.
    pub text: String,
    pub flags: String,
    pub disagreements: Vec<String>,
}

#[derive(Default, Serialize)]
pub struct Hunt {
    pub totals: Totals,
    pub mix: Mix,
    pub catches: Vec<Catch>,
}

/// With `temporal`, every spec has temporal claims; else one in twelve has.
pub fn hunt(seeds: Range<u64>, temporal: bool, solvers: &[String], options: &Options) -> Result<Hunt, Error> {
    let folder = tempfile::tempdir().map_err(|error| Error::new("system", error.to_string()))?;
    let mut hunt = Hunt::default();
    for seed in seeds {
        options.budget.progress().turn_to(format!("seed {seed}"));
        let (mut generator, temporal) = (Generator::new(seed), temporal || seed % 12 == 11);
        let (extension, mut text, steps) = match seed % 6 {
            _ if temporal => ("qnt", generator.liveness(), None),
            0 | 1 => ("qnt", generator.quint(), Some(STEPS)),
            2 | 3 => ("md", generator.markdown(seed % 6 == 2), Some(STEPS)),
            _ if seed % 12 == 10 => ("qnt", generator.race(), None),
            _ => ("qnt", generator.safety(), None),
        };
        let (mut options, mut contenders) = (options.clone(), Contender::all(solvers, options));
        options.limits.max_steps = options.limits.max_steps.or(steps);
        options.limits.max_depth = options.limits.max_depth.min(options.limits.max_steps.unwrap_or(0).max(DEPTH));
        options.selection.temporal.extend(temporal.then(|| "live".into()));
        options.selection.deadlock = generator.rng.u8(..3) == 0;
        for engine in [Engine::Bfs, Engine::Smt] {
            let wanted =
                |off: &Optimisation| generator.rng.bool() || (*off, engine) == (Optimisation::QuickStart, Engine::Bfs);
            let disabled = Optimisation::value_variants().iter().copied().filter(wanted).collect();
            contenders.push(Contender {
                engine,
                solver: solvers.first().filter(|_| engine == Engine::Smt).cloned(),
                disabled,
            });
        }
        let path = folder.path().join(format!("m.{extension}"));
        let judge = |text: &str| {
            files::save(&path, text.as_bytes())?;
            Ok::<Case, Error>(referee(std::slice::from_ref(&path), &contenders, &options)?.remove(0))
        };
        if extension == "qnt" && !temporal {
            files::save(&path, text.as_bytes())?;
            let claim = waypoint(&crate::load_one(std::slice::from_ref(&path), &options)?.model, steps, &mut generator);
            text.insert_str(text.len() - "}\n".len(), &claim);
        }
        let case = judge(&text)?;
        hunt.totals.add(&case);
        hunt.mix.add(&case);
        if case.ruling == Ruling::Disagreeing {
            let disagrees = |text: &str| judge(text).is_ok_and(|case| case.ruling == Ruling::Disagreeing);
            let text = shrink(text, |text| options.budget.check().is_ok() && disagrees(text));
            let bound = options.limits.max_steps.map(|steps| format!("--max-steps {steps}"));
            let deadlock = options.selection.deadlock.then(|| "--deadlock".into());
            let temporal = options.selection.temporal.iter().map(|name| format!("--temporal {name}"));
            let flags = ["--all-claims".into()].into_iter().chain(bound).chain(deadlock).chain(temporal).join(" ");
            hunt.catches.push(Catch { seed, extension, disagreements: judge(&text)?.disagreements, text, flags });
        }
    }
    Ok(hunt)
}

/// The claim that the end of a random walk is not reached. To refute it, and as soon as can be, an engine has to get
/// every value right.
fn waypoint(model: &Model, steps: Option<usize>, generator: &mut Generator) -> String {
    let (mut evaluator, mut last) = (Evaluator::new(&model.program, &Budget::default()), Vec::new());
    for action in [model.init].into_iter().chain(std::iter::repeat_n(model.step, steps.unwrap_or(DEPTH / 2))) {
        let Ok(Some(state)) = evaluator.wander(action, &mut generator.rng, 0, 10_000) else { break };
        evaluator.enter(state.iter().cloned());
        last = state;
    }
    let values = model.program.vars.iter().zip(last).map(|(var, value)| format!("{} == ({value})", var.name));
    format!("invariant waypoint = not({})\n", values.chain(["true".into()]).join(" and "))
}

impl Mix {
    fn add(&mut self, case: &Case) {
        // The first is stateright, which declines temporal claims.
        let Some((_, report)) = case.reports.get(1) else { return };
        let mut claims = report.claims.iter();
        self.several_states += usize::from(report.states_explored > 1);
        self.violated_after_a_step +=
            usize::from(claims.clone().any(|claim| claim.witness.trace.as_ref().is_some_and(|trace| trace.len() > 1)));
        self.lassos += usize::from(claims.clone().any(|claim| claim.witness.loop_start.is_some()));
        self.run_time_errors += usize::from(claims.clone().any(|claim| claim.id == crate::model::WELL_DEFINED));
        self.with_a_verified_claim += usize::from(claims.any(|claim| claim.status == crate::Status::Verified));
    }
}

/// Removes lines, and replaces what is in parentheses by a variable, for as long as the text still `fails`. Most such
/// changes do not even typecheck, which is quick to find.
pub fn shrink(mut text: String, mut fails: impl FnMut(&str) -> bool) -> String {
    loop {
        let (mut start, mut open, mut edits) = (0, Vec::new(), Vec::new());
        for (at, c) in text.char_indices() {
            match c {
                '\n' => edits.push((std::mem::replace(&mut start, at + 1)..at + 1, String::new())),
                '(' => open.push(at + 1),
                ')' => edits.extend(
                    open.pop()
                        .filter(|inside| at > inside + 1)
                        .into_iter()
                        .flat_map(|inside| GRAMMAR.iter().map(move |rule| (inside..at, rule.0.to_string()))),
                ),
                _ => {}
            }
        }
        edits.sort_by_key(|edit| std::cmp::Reverse(edit.0.len()));
        let mut smaller =
            edits.into_iter().map(|(range, new)| [&text[..range.start], &new, &text[range.end..]].concat());
        match smaller.find(|text| fails(text)) {
            Some(smaller) => text = smaller,
            None => return text,
        }
    }
}
