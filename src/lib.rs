//! A model checker for state machines written in Specodelic Markdown, Quint or wirespec.
//!
//! ```
//! use specodelic::{Options, Outcome};
//!
//! let run = specodelic::check(&["fixtures/data/wallet.md".into()], &Options::default())?;
//! let report = &run.checked[0].report;
//! assert_eq!(report.outcome, Outcome::CounterexampleFound);
//! assert_eq!(report.violated_invariant_id.as_deref(), Some("covered"));
//! # Ok::<(), specodelic::Error>(())
//! ```
//!
//! What is re-exported here is the stable interface. The modules are public for tests and benchmarks.

pub mod budget;
mod check;
pub mod circuit;
pub mod claims;
pub mod diagnose;
pub mod engine;
pub mod error;
pub mod eval;
pub mod export;
pub mod files;
pub mod lang;
pub mod model;
pub mod outcomes;
mod process;
pub mod referee;
pub mod report;
pub mod solver;
pub mod source;
pub mod spec;
pub mod temporal;
pub mod testing;
pub mod tla;

pub use check::{Checked, Options, Run, check, explore, in_parallel, load, load_one};
pub use claims::Status;
pub use engine::{Engine, Guarantee, Limits};
pub use error::Error;
pub use lang::Selection;
pub use report::{Outcome, Report, gate::gate};
