//! The command line's grammar.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::{Args, Parser, Subcommand};
use specodelic::budget::Budget;
use specodelic::diagnose::DEFAULT_SCOPE;
use specodelic::engine::{DEFAULT_DEPTH, Optimisation};
use specodelic::export::Format;
use specodelic::solver::{Choice, Solvers};
use specodelic::spec::ValueBound;
use specodelic::{Engine, Limits, Options, Selection};

const EXAMPLES: &str = "\
Examples:
  specodelic check specs/
  specodelic check model.qnt --invariant safe
  specodelic check model.qnt --invariant safe --const N=5 --max-steps 12
  specodelic gate specs/

Exit status: 0 clean, 1 counterexample, 2 bad input, 3 undecided.";

/// A model checker for state machines written in Specodelic Markdown, Quint or wirespec
#[derive(Parser)]
#[command(name = "specodelic", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON for programs instead of text for people
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look for the shortest counterexample to each spec's claims, or show that there is none
    #[command(visible_alias = "model-check", after_help = EXAMPLES)]
    Check(Box<Check>),
    /// Say whether the stored reports are current and clean, without running an engine
    Gate {
        #[command(flatten)]
        input: Input,
        /// The folder that holds the reports
        #[arg(long, default_value = "specodelic", value_name = "DIR")]
        out_dir: PathBuf,
    },
    /// Find what is contradictory, dead or redundant in each spec's operations and invariants
    Diagnose(Diagnose),
    /// List the final values of runs, and say which depend on the order of steps
    Outcomes(Outcomes),
    /// Parse specs and check their types
    Typecheck {
        /// Files and folders
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Execute the runs of a Quint module
    Test(Test),
    /// Write the model for another tool
    Export {
        #[command(flatten)]
        input: Input,
        #[arg(long)]
        format: Format,
        /// How many steps an SMT-LIB query covers
        #[arg(long, value_name = "K")]
        max_steps: Option<usize>,
        /// Write to this file instead of standard output
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Test Rust code against a model
    #[command(subcommand)]
    Conformance(Conformance),
    /// Compare engines and solvers: verdict, time, states and peak memory
    Bench(Bench),
    /// Run every engine and solver on each spec, and say where they disagree
    Referee(Referee),
    /// List the solvers that were found, and their versions
    Solvers,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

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
    #[arg(long, num_args = 1.., value_name = "EXPR")]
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

/// Nobody means a limit of a few thousand bytes, nor of a million megabytes.
fn size(text: &str) -> Result<ByteSize, String> {
    text.parse()
        .map(|number| if number < 1 << 20 { ByteSize::mb(number) } else { ByteSize::b(number) })
        .or_else(|_| text.parse())
}

#[derive(Args)]
pub struct Check {
    #[arg(long, visible_alias = "backend", default_value = "auto")]
    pub engine: Engine,
    #[command(flatten)]
    pub solver: Solver,
    /// Go on after a violation, and give each claim its own verdict and shortest trace
    #[arg(long)]
    pub all_claims: bool,
    /// Where <stem>.check.json, <stem>.tla and <stem>.cfg are written
    #[arg(long, default_value = "specodelic", value_name = "DIR")]
    pub out_dir: PathBuf,
    /// Write the counterexample as an ITF trace; with several, `{seq}` in the name numbers them
    #[arg(long, value_name = "FILE")]
    pub out_itf: Option<PathBuf>,
    /// Write the proof as SMT-LIB, for any solver to repeat; `auto` then uses `smt`
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
    /// Show the invariant that a proof rests on; `auto` then uses `smt`
    #[arg(long)]
    pub show_invariant: bool,
    /// Exit with 0 instead of 3 when a spec is undecided
    #[arg(long)]
    pub allow_undecided: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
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
pub struct Diagnose {
    #[command(flatten)]
    pub solver: Solver,
    /// How many elements a collection may hold besides those that short runs give it
    #[arg(long, default_value_t = DEFAULT_SCOPE as u8, value_name = "N")]
    pub scope: u8,
    /// Exit with 0 instead of 3 when something is undecided
    #[arg(long)]
    pub allow_undecided: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
}

#[derive(Args)]
pub struct Outcomes {
    /// Variables and derived values, with commas between them [default: all variables]
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    pub observe: Vec<String>,
    /// auto, bfs or smt
    #[arg(long, visible_alias = "backend", default_value = "auto", hide_possible_values = true)]
    pub engine: Engine,
    #[command(flatten)]
    pub solver: Solver,
    /// Exit with 0 instead of 3 when not every run is known to end
    #[arg(long)]
    pub allow_undecided: bool,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
}

#[derive(Subcommand)]
pub enum Conformance {
    /// Make a project with a model, code that conforms to it, and tests that show so
    New {
        /// The new folder, in lower-case letters, digits and hyphens
        name: String,
        /// The checkout of specodelic that the project depends on
        #[arg(long, default_value = env!("CARGO_MANIFEST_DIR"), hide_default_value = true, value_name = "DIR")]
        crate_path: PathBuf,
    },
    /// Write the Rust module and the scenario file for a model
    Generate(Generate),
}

#[derive(Args)]
pub struct Generate {
    /// A .qnt or .md file
    #[arg(default_value = "model.qnt")]
    pub model: PathBuf,
    /// The Quint module [default: the one with conformance runs]
    #[arg(long, visible_alias = "main")]
    pub module: Option<String>,
    /// Give a constant its value
    #[arg(long = "const", value_name = "NAME=EXPR")]
    pub constants: Vec<String>,
    /// Add shortest runs that take every action and branch, and calls that the code must refuse
    #[arg(long)]
    pub cover: bool,
    /// Add the counterexample of this report from `check`, as a test that fails if the code follows it
    #[arg(long, value_name = "REPORT")]
    pub counterexample: Vec<PathBuf>,
    /// [default: src/conformance.rs beside the model]
    #[arg(long, value_name = "FILE")]
    pub rust: Option<PathBuf>,
    /// [default: scenarios.json beside the model]
    #[arg(long, value_name = "FILE")]
    pub scenarios: Option<PathBuf>,
    /// Write nothing, and exit with 1 if the files are not current
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub struct Test {
    /// A .qnt file
    pub path: PathBuf,
    /// The module whose tests are run [default: the one named like the file]
    #[arg(long, value_name = "MODULE")]
    pub main: Option<String>,
    /// Run the definitions whose names match this
    #[arg(long = "match", default_value = "Test$", value_name = "REGEX")]
    pub pattern: regex_lite::Regex,
    /// The seed of the first sample, in decimal or with 0x [default: a random one]
    #[arg(long, value_parser = seed)]
    pub seed: Option<u64>,
    /// How often to run a test that draws at random [default: 10000, or 1 with --seed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_samples: Option<u64>,
    /// Give a constant its value
    #[arg(long = "const", value_name = "NAME=EXPR")]
    pub constants: Vec<String>,
}

fn seed(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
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
pub struct Bench {
    /// The engines to compare
    #[arg(long, value_delimiter = ',', default_value = "bfs,smt,stateright,auto")]
    pub engine: Vec<Engine>,
    #[command(flatten)]
    pub solvers: SolverList,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
}

#[derive(Args)]
pub struct Referee {
    /// Check this many generated specs instead of files
    #[arg(long, value_name = "N")]
    pub random: Option<u64>,
    /// The seed of the first generated spec; each next one has the next
    #[arg(long, default_value = "0", value_parser = seed, requires = "random")]
    pub seed: u64,
    /// Generate only specs with temporal claims
    #[arg(long, requires = "random")]
    pub only_temporal: bool,
    /// Where a generated spec with a disagreement is written, shrunk
    #[arg(long, default_value = "specodelic", value_name = "DIR")]
    pub out_dir: PathBuf,
    #[command(flatten)]
    pub solvers: SolverList,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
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
