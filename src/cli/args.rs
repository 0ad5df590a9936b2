//! The commands and their arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use specodelic::Engine;
use specodelic::diagnose::DEFAULT_SCOPE;
use specodelic::export::Format;

use super::flags::{Ci, Effort, Input, Solver, SolverList, output};

const EXAMPLES: &str = "\
Examples:
  specodelic check specs/
  specodelic check model.qnt --invariant safe
  specodelic check model.qnt --invariant safe --const N=5 --max-steps 12
  specodelic check specs/ --html report.html --watch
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
    /// Run again whenever a spec changes
    #[arg(long, global = true)]
    pub watch: bool,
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
    #[command(
        after_help = "Examples:\n  specodelic diagnose specs/\n  specodelic diagnose model.qnt --invariant safe --sarif findings.sarif"
    )]
    Diagnose(Diagnose),
    /// List the final values of runs, and say which depend on the order of steps
    #[command(after_help = "Example:\n  specodelic outcomes race.qnt --observe total")]
    Outcomes(Outcomes),
    /// Parse specs and check their types
    Typecheck {
        /// Files and folders
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
    /// Execute the runs of a Quint module
    #[command(after_help = "Example:\n  specodelic test model.qnt --match Test$ --seed 1")]
    Test(Test),
    /// Write the model for another tool
    #[command(
        after_help = "Examples:\n  specodelic export model.qnt --format tla\n  specodelic export door.md --format dot | dot -Tsvg > door.svg"
    )]
    Export(Export),
    /// Test Rust code against a model
    #[command(subcommand)]
    Conformance(Conformance),
    /// Compare engines and solvers: verdict, time, states and peak memory
    #[command(after_help = "Example:\n  specodelic bench model.qnt --invariant safe --engine bfs,smt")]
    Bench(Bench),
    /// Run every engine and solver on each spec, and say where they disagree
    #[command(after_help = "Examples:\n  specodelic referee specs/\n  specodelic referee --random 100 --seed 1")]
    Referee(Referee),
    /// List the solvers that were found, and their versions
    Solvers,
    /// Print the JSON Schema of reports
    Schema,
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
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
    #[arg(long, value_name = "FILE", value_parser = output)]
    pub out_itf: Option<PathBuf>,
    /// Write the proof as SMT-LIB, for any solver to repeat; `auto` then uses `smt`
    #[arg(long, value_name = "FILE", value_parser = output)]
    pub certificate: Option<PathBuf>,
    /// Show the invariant that a proof rests on; `auto` then uses `smt`
    #[arg(long)]
    pub show_invariant: bool,
    /// Write one page with all verdicts, diagrams and traces
    #[arg(long, value_name = "FILE", value_parser = output)]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
    #[command(flatten)]
    pub ci: Ci,
}

#[derive(Args)]
pub struct Diagnose {
    #[command(flatten)]
    pub solver: Solver,
    /// How many elements a collection may hold besides those that short runs give it
    #[arg(long, default_value_t = DEFAULT_SCOPE as u8, value_name = "N")]
    pub scope: u8,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub effort: Effort,
    #[command(flatten)]
    pub ci: Ci,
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
    #[command(
        after_help = "Examples:\n  specodelic conformance generate model.qnt --cover\n  specodelic conformance generate model.qnt --cover --check"
    )]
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
pub struct Export {
    #[arg(long)]
    pub format: Format,
    /// How many steps an SMT-LIB query covers
    #[arg(long, value_name = "K")]
    pub max_steps: Option<usize>,
    /// Draw the reachable states even if the spec has named ones, and give up beyond this many [default: 500]
    #[arg(long, value_name = "N")]
    pub max_states: Option<u64>,
    /// Give up after this long
    #[arg(long, value_name = "SECONDS")]
    pub timeout_secs: Option<u64>,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE", value_parser = output)]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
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
    /// Give up after this long; the tests that are left then fail
    #[arg(long, value_name = "SECONDS")]
    pub timeout_secs: Option<u64>,
    /// Give a constant its value
    #[arg(long = "const", value_name = "NAME=EXPR")]
    pub constants: Vec<String>,
}

fn seed(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16))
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

impl Command {
    /// The files and folders that it reads specs from.
    pub fn paths(&self) -> &[PathBuf] {
        match self {
            Command::Check(own) => &own.input.paths,
            Command::Gate { input, .. }
            | Command::Diagnose(Diagnose { input, .. })
            | Command::Outcomes(Outcomes { input, .. })
            | Command::Export(Export { input, .. })
            | Command::Bench(Bench { input, .. })
            | Command::Referee(Referee { input, .. }) => &input.paths,
            Command::Typecheck { paths } => paths,
            Command::Test(Test { path, .. })
            | Command::Conformance(Conformance::Generate(Generate { model: path, .. })) => std::slice::from_ref(path),
            _ => &[],
        }
    }
}
