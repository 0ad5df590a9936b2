//! Executes the `run`s of a Quint module as tests.

use std::path::Path;

use rayon::prelude::*;

use crate::budget::Budget;
use crate::error::Error;
use crate::eval::{Evaluator, Halt};
use crate::lang::{Selection, quint};
use crate::model::{DefId, Program};

/// Samples that one thread takes at a time.
const CHUNK: u64 = 64;

pub struct TestResult {
    pub name: String,
    /// How often it was executed.
    pub samples: u64,
    /// Why it failed, and the seed that repeats the failure as the first sample.
    pub failure: Option<(Error, u64)>,
    /// What `q::debug` printed in the first or the failing sample.
    pub printed: Vec<String>,
}

/// Runs each test whose name is `wanted`: once if it draws nothing at random, and otherwise `samples` times.
pub fn run(
    path: &Path,
    selection: &Selection,
    wanted: impl Fn(&str) -> bool,
    seed: u64,
    samples: u64,
    budget: &Budget,
) -> Result<Vec<TestResult>, Error> {
    let quint::Suite { program, tests } = quint::tests(path, selection, wanted)?;
    let result = |(name, def): (String, Result<DefId, Error>)| match def {
        Ok(def) => sample(&program, name, def, seed, samples, budget),
        Err(error) => TestResult { name, samples: 0, failure: Some((error, seed)), printed: Vec::new() },
    };
    Ok(tests.into_par_iter().map(result).collect())
}

fn sample(program: &Program, name: String, def: DefId, seed: u64, samples: u64, budget: &Budget) -> TestResult {
    let (mut trial, mut index) = (Evaluator::new(program, budget).trial(def, seed), 0);
    if trial.random && trial.result == Ok(true) {
        let chunk = |evaluator: &mut Evaluator, chunk: u64| {
            let indices = chunk * CHUNK + 1..samples.min((chunk + 1) * CHUNK + 1);
            indices
                .map(|index| (evaluator.trial(def, seed.wrapping_add(index)), index))
                .find(|(trial, _)| trial.result != Ok(true))
        };
        let chunks = (0..samples.div_ceil(CHUNK)).into_par_iter().map_init(|| Evaluator::new(program, budget), chunk);
        (trial, index) = chunks.find_map_first(|failure| failure).unwrap_or((trial, samples - 1));
    }
    let failure = match trial.result.map_err(|halt| *halt) {
        Ok(true) => None,
        Ok(false) => Some((program.defs[def].span, "the run is false".to_owned())),
        Err(Halt::Error(span, why) | Halt::Refused(span, why)) => Some((span, why)),
        Err(Halt::Stopped(stop)) => Some((program.defs[def].span, stop.to_string())),
    };
    let failure = failure
        .map(|(span, why)| (Error::new("test_failed", why).at(program.sources.place(span)), seed.wrapping_add(index)));
    TestResult { name, samples: index + 1, failure, printed: trial.printed }
}
