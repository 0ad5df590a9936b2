//! The flags that several commands share, and the options that they stand for.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Args;
use specodelic::budget::Budget;
use specodelic::engine::{DEFAULT_DEPTH, Optimisation};
use specodelic::lang::Language;
use specodelic::solver::{Choice, Solvers};
use specodelic::spec::ValueBound;
use specodelic::{Limits, Options, Selection};

#[derive(Args)]
pub struct Input {
    /// .md, .qnt and .wspec files, and folders of them
    #[arg(default_value = "specs")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub what: What,
}

#[derive(Args)]
#[command(next_help_heading = "What to check")]
pub struct What {
    /// The main Quint module [default: the one named like the file], or one wirespec machine
    #[arg(long, value_name = "MODULE")]
    main: Option<String>,
    /// The initial action [default: init]
    #[arg(long, value_name = "ACTION")]
    init: Option<String>,
    /// The step action [default: step]
    #[arg(long, value_name = "ACTION")]
    step: Option<String>,
    /// Invariants to check: names with commas between them, or an expression
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    invariant: Vec<String>,
    /// Several invariants to check
    #[arg(long, num_args = 1.., value_name = "EXPR", value_parser = no_path)]
    invariants: Vec<String>,
    /// Temporal formulas to check: names with commas between them, or an expression
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    temporal: Vec<String>,
    /// Give a constant its value
    #[arg(long = "const", value_name = "NAME=EXPR")]
    constants: Vec<String>,
    /// Let variables start with any value
    #[arg(long = "input", value_name = "VAR")]
    inputs: Vec<String>,
    /// Start only in states where this holds
    #[arg(long = "assume", value_name = "EXPR", allow_hyphen_values = true)]
    assumptions: Vec<String>,
    /// Also claim that every reachable state has a step
    #[arg(long)]
    deadlock: bool,
    /// The numbers of wirespec machines: below N, or `full` for their declared widths [default: @verify's, or 3]
    #[arg(long, value_name = "N|full")]
    bound: Option<ValueBound>,
    /// Prove the invariants from this one, which has to be inductive
    #[arg(long, value_name = "EXPR")]
    inductive_invariant: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Bounds and budgets")]
pub struct Effort {
    /// Ask only about executions of at most K steps; this can be answered clean
    #[arg(long, value_name = "K")]
    max_steps: Option<usize>,
    /// Give up beyond this many steps [default: 100, or --max-steps if that is more]
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// Give up an explicit search beyond this many states
    #[arg(long, value_name = "N")]
    max_states: Option<u64>,
    /// Give up on a spec after this long
    #[arg(long, value_name = "SECONDS")]
    pub timeout_secs: Option<u64>,
    /// Give up above this much memory, such as 2GB; a bare number is megabytes [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<ByteSize>,
    /// Threads for the explicit search and for checking several files [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The tla2tools.jar that the engine `tlc` runs
    #[arg(long, env = "TLA2TOOLS_JAR", value_name = "FILE")]
    pub tlc_jar: Option<PathBuf>,
    /// Switch optimisations off; verdicts and trace lengths stay the same
    #[arg(long, value_delimiter = ',', value_name = "NAMES", hide_short_help = true)]
    disable: Vec<Optimisation>,
}

fn no_path(text: &str) -> Result<String, &'static str> {
    if std::path::Path::new(text).is_file() && Language::of(text.as_ref()).is_some() {
        Err("put the spec before this flag")
    } else {
        Ok(text.into())
    }
}

/// Nobody means a limit of a few thousand bytes, nor of a million megabytes.
fn size(text: &str) -> Result<ByteSize, String> {
    text.parse()
        .map(|number| if number < 1 << 20 { ByteSize::mb(number) } else { ByteSize::b(number) })
        .or_else(|_| text.parse())
}

#[derive(Args)]
pub struct Solver {
    /// auto, cadical, z3, cvc5, libz3, or the path of any SMT-LIB solver
    #[arg(long, default_value = "auto", env = "SPECODELIC_SOLVER")]
    solver: String,
}

impl Solver {
    pub fn choice(&self) -> Choice {
        self.solver.as_str().into()
    }
}

#[derive(Args)]
pub struct SolverList {
    /// The solvers that `smt` runs on [default: all that are found]
    #[arg(long, value_delimiter = ',')]
    solver: Vec<String>,
}

impl SolverList {
    pub fn names(self) -> Vec<String> {
        if self.solver.is_empty() { Solvers::found() } else { self.solver }
    }
}

#[derive(Args)]
#[command(next_help_heading = "For CI")]
pub struct Ci {
    /// Write the results as SARIF, for code scanning
    #[arg(long, value_name = "FILE", value_parser = output)]
    pub sarif: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE", value_parser = output)]
    pub junit: Option<PathBuf>,
    /// Exit with 0 instead of 3 when something is undecided
    #[arg(long)]
    pub allow_undecided: bool,
}

/// In `--html specs/*.md` the shell makes the first spec the output.
pub fn output(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    match Language::of(&path) {
        Some(_) if path.exists() => Err("that would overwrite a spec; name the output right after its flag"),
        _ => Ok(path),
    }
}

impl What {
    pub fn selection(&self) -> Selection {
        Selection {
            main: self.main.clone(),
            init: self.init.clone(),
            step: self.step.clone(),
            invariants: [&self.invariant[..], &self.invariants].concat(),
            temporal: self.temporal.clone(),
            constants: self.constants.clone(),
            inputs: self.inputs.clone(),
            assumptions: self.assumptions.clone(),
            observed: Vec::new(),
            deadlock: self.deadlock,
            bound: self.bound,
            inductive: self.inductive_invariant.clone(),
        }
    }

    /// The flags that say the same to another process.
    pub fn flags(&self) -> Vec<String> {
        let Selection {
            main,
            init,
            step,
            invariants,
            temporal,
            constants,
            inputs,
            assumptions,
            observed: _,
            deadlock,
            bound,
            inductive,
        } = self.selection();
        let bound = bound.map(|bound| if let ValueBound::Below(n) = bound { n.to_string() } else { "full".into() });
        let single =
            [("main", main), ("init", init), ("step", step), ("inductive-invariant", inductive), ("bound", bound)];
        let lists = [
            ("invariant", invariants),
            ("temporal", temporal),
            ("const", constants),
            ("input", inputs),
            ("assume", assumptions),
        ];
        let repeated =
            lists.into_iter().flat_map(|(flag, texts)| texts.into_iter().map(move |text| (flag, Some(text))));
        flags(single.into_iter().chain(repeated)).chain(deadlock.then(|| "--deadlock".into())).collect()
    }
}

fn flags<T: std::fmt::Display>(
    values: impl IntoIterator<Item = (&'static str, Option<T>)>,
) -> impl Iterator<Item = String> {
    values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
}

pub fn cache() -> Option<PathBuf> {
    std::env::var_os("SPECODELIC_CACHE").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("specodelic")))
}

impl Effort {
    pub fn options(&self, what: &What) -> Options {
        let max_depth = self.max_depth.unwrap_or(self.max_steps.unwrap_or(0).max(DEFAULT_DEPTH));
        Options {
            selection: what.selection(),
            limits: Limits { max_steps: self.max_steps, max_depth, max_states: self.max_states },
            timeout: self.timeout_secs.map(Duration::from_secs),
            threads: self.threads.map(usize::from),
            disabled: self.disable.clone(),
            budget: Budget::default().with_memory(self.max_memory.map(|size| size.as_u64())),
            cache: cache(),
            ..Options::default()
        }
    }

    /// The flags that say the same to another process.
    pub fn flags(&self) -> Vec<String> {
        use clap::ValueEnum;
        let numbers = [
            ("max-steps", self.max_steps.map(|n| n as u64)),
            ("max-depth", self.max_depth.map(|n| n as u64)),
            ("max-states", self.max_states),
            ("timeout-secs", self.timeout_secs),
            ("threads", self.threads.map(u64::from)),
        ];
        let disabled = self
            .disable
            .iter()
            .map(|off| ("disable", off.to_possible_value().map(|value| value.get_name().to_owned())));
        flags(numbers)
            .chain(flags([("tlc-jar", self.tlc_jar.as_ref().map(|jar| jar.display()))]))
            .chain(flags(disabled.chain([("max-memory", self.max_memory.map(|size| format!("{}B", size.as_u64())))])))
            .collect()
    }
}
