//! Holds the two engines of `outcomes` to one another.

use itertools::Itertools;

use crate::check::explore::NO_REPLAY;
use crate::outcomes::{Outcomes, outcomes};
use crate::spec::Spec;
use crate::{Engine, Error, Limits, Options};

/// The solver unrolls runs that never end as far as it is let.
const MAX_STEPS: usize = 8;

/// What they disagree on; `None` if there was nothing to compare.
pub fn compare(spec: &Spec, solver: &str, options: &Options) -> Result<Option<Vec<String>>, Error> {
    let limits = Limits { max_steps: Some(options.limits.horizon().min(MAX_STEPS)), ..options.limits };
    let pool = options.pool()?;
    let on = |engine| {
        let options = Options { engine, limits, solver: solver.into(), ..options.clone() };
        crate::budget::on_deep_stack(|| outcomes(spec, &options, &pool))
    };
    let explicit = on(Engine::Bfs)?;
    if explicit.outcomes.is_empty() && explicit.gap.is_some() {
        return Ok(None);
    }
    let (both, mut faults) = ([explicit, on(Engine::Smt)?], Vec::new());
    for (one, other) in [(&both[0], &both[1]), (&both[1], &both[0])] {
        let [own, theirs] = [one, other].map(|found| found.engine.name());
        faults.extend(
            one.gap.iter().filter(|gap| gap.contains(NO_REPLAY)).map(|gap| format!("outcomes on {own}: {gap}")),
        );
        let is_missing =
            |values: &&Option<_>| other.covered && other.outcomes.iter().all(|known| known.values != **values);
        for values in one.outcomes.iter().map(|outcome| &outcome.values).filter(is_missing) {
            let values = values.as_ref().map_or("an error".into(), |values| values.iter().join(", "));
            faults.push(format!("the outcome {values}: {own} finds it, but {theirs} does not"));
        }
        for name in sensitive(one).filter(|name| other.insensitive().contains(name)) {
            faults.push(format!("`{name}`: {own} says that it is sensitive, but {theirs} says not"));
        }
    }
    Ok((!faults.is_empty() || both.iter().all(|found| found.covered)).then_some(faults))
}

fn sensitive(found: &Outcomes) -> impl Iterator<Item = &str> {
    found.sensitive.iter().map(|own| &*found.observed[own.value])
}
