//! A whole run: loads an input set, has each kind of claim decided, and makes the reports.

pub mod explore;
mod fragments;
mod temporal;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::explore::Exploration;
use crate::budget::{self, Budget, STACK_SIZE, Undecided};
use crate::claims::{Judgement, Status, citation, kernel};
use crate::engine::tlc::Tlc;
use crate::engine::{Engine, Guarantee, Limits, Optimisation, Task};
use crate::error::Error;
use crate::lang::{self, Selection};
use crate::report::{Coverage, Outcome, Report, digest};
use crate::solver::{Choice, Solvers};
use crate::spec::{Check, Spec};
use crate::{files, tla};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub selection: Selection,
    pub engine: Engine,
    pub solver: Choice,
    /// For [`Engine::Tlc`].
    pub tlc: Option<Tlc>,
    pub limits: Limits,
    /// For each spec.
    pub timeout: Option<Duration>,
    /// The default is one for each core.
    pub threads: Option<usize>,
    /// Go on after a violation, so that each claim gets its own verdict.
    pub all_claims: bool,
    /// Keep the SMT-LIB text of a proof.
    pub certificate: bool,
    pub disabled: Vec<Optimisation>,
    /// Where the tables of Rust fragments are kept between runs.
    pub cache: Option<PathBuf>,
    /// Limits memory, and cancels the whole run.
    pub budget: Budget,
}

pub struct Checked {
    pub spec: Spec,
    pub report: Report,
    /// With the module that the report's digest is of.
    pub tla: tla::Export,
    pub exploration: Exploration,
}

pub struct Run {
    pub checked: Vec<Checked>,
    /// Files that could not be checked. While there are any, the run as a whole is not clean.
    pub errors: Vec<Error>,
    pub warnings: Vec<String>,
}

impl Options {
    /// Threads with stacks deep enough for any spec within the limits.
    pub fn pool(&self) -> Result<rayon::ThreadPool, Error> {
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).stack_size(STACK_SIZE);
        builder.build().map_err(|error| Error::new("system", format!("cannot start threads: {error}")))
    }

    pub fn task<'a>(
        &'a self,
        spec: &'a Spec,
        goals: &'a [usize],
        solvers: &'a Solvers,
        pool: &'a rayon::ThreadPool,
    ) -> Task<'a> {
        static ALONE: AtomicBool = AtomicBool::new(false);
        let Options { limits, budget, disabled, certificate, .. } = self;
        Task {
            model: &spec.model,
            goals,
            cycles: None,
            marks: &[],
            fired: None,
            finite: false,
            limits: *limits,
            budget,
            solvers,
            tlc: self.tlc.as_ref(),
            pool,
            crowded: &ALONE,
            disabled,
            inductive: spec.inductive,
            certificate: *certificate,
        }
    }
}

/// Checks files and folders as one input set. It writes nothing but the cache; see [`Run::write`].
pub fn check(paths: &[PathBuf], options: &Options) -> Result<Run, Error> {
    if options.engine == Engine::Tlc && options.limits.max_states.is_some() {
        return Err(Error::new("unsupported_bound", "TLC cannot keep to `--max-states`"));
    }
    let (pool, solvers) = (options.pool()?, Solvers::new(options.solver.clone()));
    let mut set = pool.install(|| lang::load(paths, &options.selection, &options.budget.within(options.timeout)))?;
    let doubts = fragments::attach(&mut set, options);
    let lang::InputSet { specs, mut errors, warnings, failed_scope, rows } = set;
    let (modules, scopes, kernel) = pool.install(|| {
        let modules: Vec<_> = specs.par_iter().map(tla::export).collect();
        let scopes = digest::scopes(&specs, modules.iter().map(|tla| &*tla.module), &failed_scope);
        (modules, scopes, kernel_claims(&specs, rows.as_ref(), options, &solvers))
    });

    let mut explorations = in_parallel(&specs, &pool, |spec| explore::explore(spec, options, &solvers, &pool));
    explorations.iter_mut().zip(doubts).for_each(|(exploration, doubts)| exploration.doubt(doubts));
    // What holds only by citing a claim that was checked within `--max-steps` holds only within them too.
    let is_unbounded =
        |own: &Exploration| options.limits.max_steps.is_none() || own.coverage.guarantee() > Some(Guarantee::Bounded);
    let mut citations =
        citations(&specs, &explorations, |_| true).into_iter().zip(citations(&specs, &explorations, is_unbounded));
    let mut reports = Vec::new();
    for (((spec, exploration), module), scope) in specs.iter().zip(&explorations).zip(&modules).zip(scopes) {
        let mut coverage = exploration.coverage.clone();
        let judge = |claim: &crate::spec::Required| match &claim.check {
            Check::State | Check::Rust(_) => exploration.judgement(&claim.id),
            Check::Citation(_) => {
                citations.next().map_or(Judgement::unknown("it was not evaluated"), |(asked, for_good)| {
                    if asked.status == Status::Counterexample && for_good.status != asked.status {
                        return Judgement::unknown("what it negates is known to hold only within `--max-steps`");
                    }
                    if asked.status != for_good.status {
                        coverage = coverage.clone().and(Coverage::Complete(Guarantee::Bounded));
                    }
                    asked
                })
            }
            Check::Kernel(formula) => kernel[formula].clone().unwrap_or_else(|why| {
                if let Undecided::Stopped(stop) = why {
                    coverage = Coverage::Cut(stop.to_string());
                }
                Judgement::unknown(why.to_string())
            }),
        };
        let judgements = spec.required.iter().map(judge).collect();
        reports.push(verdict::report(
            spec,
            exploration,
            judgements,
            coverage,
            options,
            digest::of(&module.module),
            scope,
        ));
    }
    drop(kernel);
    let parts = itertools::izip!(specs, reports, modules, explorations);
    let mut checked: Vec<_> =
        parts.map(|(spec, report, tla, exploration)| Checked { spec, report, tla, exploration }).collect();
    checked.retain(|checked| checked.exploration.effort.failure.clone().map(|error| errors.push(error)).is_none());
    Ok(Run { checked, errors, warnings })
}

/// The specs of these paths, with their Rust claims made part of their models.
pub fn load(paths: &[PathBuf], options: &Options) -> Result<lang::InputSet, Error> {
    let mut set = lang::load(paths, &options.selection, &options.budget.within(options.timeout))?;
    let gaps =
        fragments::attach(&mut set, options).into_iter().flatten().filter_map(|doubt| Some((doubt.gap?, doubt.id)));
    set.errors.extend(gaps.map(|(gap, id)| Error::new("fragment", format!("`{id}` is unknown: {gap}"))));
    Ok(set)
}

pub fn load_one(paths: &[PathBuf], options: &Options) -> Result<Spec, Error> {
    let mut set = load(paths, options)?;
    set.errors.pop().map_or(Ok(()), Err)?;
    set.specs.into_iter().exactly_one().map_err(|_| Error::new("usage", "this command takes one spec"))
}

/// Each distinct kernel claim is decided once.
fn kernel_claims<'a>(
    specs: &'a [Spec],
    rows: Option<&kernel::Instance>,
    options: &Options,
    solvers: &Solvers,
) -> FxHashMap<&'a kernel::Formula, Result<Judgement, Undecided>> {
    let claims = specs.iter().flat_map(|spec| &spec.required);
    let formulas: Vec<_> = claims
        .filter_map(|claim| if let Check::Kernel(formula) = &claim.check { Some(formula) } else { None })
        .unique()
        .collect();
    let decide = |formula: &'a kernel::Formula| {
        // The format says that budgets do not apply to these; the time budget still ends one that would run on.
        let budget = options.budget.within(options.timeout.map(|timeout| timeout.max(Duration::from_secs(1))));
        let rows = rows.ok_or_else(|| Undecided::Unknown("a file of the input set could not be read".into()));
        (
            formula,
            rows.and_then(|rows| {
                kernel::decide(formula, rows, (options.engine == Engine::Smt).then_some(solvers), &budget)
            }),
        )
    };
    formulas.into_par_iter().map(decide).collect()
}

/// The judgement of each citation, in the order of the specs and their claims. A verified claim counts only if its search
/// is `trusted`.
fn citations(specs: &[Spec], explorations: &[Exploration], trusted: impl Fn(&Exploration) -> bool) -> Vec<Judgement> {
    let (mut citations, mut statuses) = (Vec::new(), FxHashMap::default());
    for (spec, exploration) in specs.iter().zip(explorations).filter(|(spec, _)| spec.is_markdown()) {
        for claim in &spec.required {
            let name = (spec.id.as_str(), claim.id.as_str());
            match &claim.check {
                Check::Citation(terms) => citations.push((name, &terms[..])),
                Check::State | Check::Rust(_) => {
                    let status = exploration.judgement(&claim.id).status;
                    statuses.extend((status != Status::Verified || trusted(exploration)).then_some((name, status)));
                }
                Check::Kernel(_) => {}
            }
        }
    }
    citation::resolve(&citations, statuses)
}

/// Maps on threads that are not the pool's. A search waits for the pool and for solvers, and a waiting pool thread
/// would start on another spec, whose time would then count against the first.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], pool: &rayon::ThreadPool, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    on_threads(items, pool.current_num_threads(), work)
}

fn on_threads<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || Some(next.fetch_add(1, Relaxed)).and_then(|index| Some((index, work(items.get(index)?))));
    std::thread::scope(|scope| {
        let joins: Vec<_> = (0..threads.min(items.len()))
            .map(|_| budget::spawn(scope, || std::iter::from_fn(take).collect_vec()))
            .collect();
        joins.into_iter().flat_map(|join| join()).sorted_by_key(|result| result.0).map(|result| result.1).collect()
    })
}

impl Run {
    /// Writes `<stem>.tla`, `<stem>.cfg` and `<stem>.check.json` for each spec.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let parent = |path: PathBuf| path.parent().map(Path::to_owned);
        let write = |Checked { spec, report, tla, .. }: &Checked| {
            // Each file is replaced whole, and the digest ties the two together whichever is written first.
            let (report_path, module_path) = crate::report::paths(folder, &spec.stem);
            let config_path = module_path.with_extension("cfg");
            let is_beside_spec = || folder.canonicalize().ok() == spec.path.canonicalize().ok().and_then(parent);
            // Without a report, a module of the spec's name in its own folder is the user's.
            if let Some(own) = [&module_path, &config_path].into_iter().find(|path| path.exists())
                && !report_path.exists()
                && is_beside_spec()
            {
                return Err(Error::new("write_report", format!("{} is not from an earlier check", own.display()))
                    .with_hint("choose another `--out-dir`, or remove the file"));
            }
            // An earlier report may be clean within a smaller bound, and must not stand in for this one.
            files::save(&report_path, report.to_json().as_bytes())
                .inspect_err(|_| drop(std::fs::remove_file(&report_path)))
                .and_then(|()| files::save(&module_path, tla.module.as_bytes()))
                .and_then(|()| files::save(&config_path, tla.config.as_bytes()))
        };
        on_threads(&self.checked, 1 + self.checked.len().min(64) / 32, write).into_iter().collect()
    }

    /// The worst outcome of any spec.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.checked.iter().map(|checked| checked.report.outcome);
        outcomes
            .chain((!self.errors.is_empty()).then_some(Outcome::ExplorationOnly))
            .min()
            .unwrap_or(Outcome::ExplorationOnly)
    }
}
