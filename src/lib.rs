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
//! Options select what to check, and an undecided spec says why:
//!
//! ```
//! use specodelic::{Engine, Limits, Options, Outcome, Selection};
//!
//! let options = Options {
//!     engine: Engine::Bfs,
//!     selection: Selection { invariants: vec!["true".into()], ..Selection::default() },
//!     limits: Limits { max_states: Some(2), ..Limits::default() },
//!     ..Options::default()
//! };
//! let run = specodelic::check(&["fixtures/quint/lock.qnt".into()], &options)?;
//! assert_eq!(run.outcome(), Outcome::TimedOut);
//! assert_eq!(run.checked[0].report.reason.as_deref(), Some("the budget of 2 states ran out"));
//! # Ok::<(), specodelic::Error>(())
//! ```
//!
//! [`load`] only reads specs. [`Run::write`] stores reports, which [`gate`] holds to the specs as they are now:
//!
//! ```
//! # let folder = tempfile::tempdir().unwrap();
//! # let folder = folder.path();
//! let (paths, options) = (["fixtures/data/retry.md".into()], specodelic::Options::default());
//! assert_eq!(specodelic::load(&paths, &options)?.specs[0].id, "retry");
//! specodelic::check(&paths, &options)?.write(folder)?;
//! assert!(specodelic::gate(&paths, folder, &options)?.is_open());
//! # Ok::<(), specodelic::Error>(())
//! ```
//!
//! What is re-exported here is the stable interface. The modules are public for tests and benchmarks.

// Without the checker, the front ends still hold what only it reads.
#![cfg_attr(not(feature = "checker"), allow(dead_code, unused_imports))]

pub mod budget;
pub mod claims;
pub mod conformance;
pub mod error;
pub mod eval;
pub mod files;
pub mod lang;
pub mod model;
mod process;
pub mod source;
pub mod spec;

pub use error::Error;
pub use lang::Selection;

#[cfg(feature = "checker")]
mod check;
#[cfg(feature = "checker")]
pub mod circuit;
#[cfg(feature = "checker")]
pub mod diagnose;
#[cfg(feature = "checker")]
pub mod diagram;
#[cfg(feature = "checker")]
pub mod engine;
#[cfg(feature = "checker")]
pub mod export;
#[cfg(feature = "checker")]
mod gate;
#[cfg(feature = "checker")]
pub mod outcomes;
#[cfg(feature = "checker")]
pub mod referee;
#[cfg(feature = "checker")]
pub mod report;
#[cfg(feature = "checker")]
pub mod show;
#[cfg(feature = "checker")]
pub mod solver;
#[cfg(feature = "checker")]
pub mod temporal;
#[cfg(feature = "checker")]
pub mod testing;
#[cfg(feature = "checker")]
pub mod tla;

#[cfg(feature = "checker")]
pub use {
    check::{Checked, Options, Run, check, explore, in_parallel, load, load_one},
    claims::Status,
    engine::{Engine, Guarantee, Limits},
    gate::{Gate, Rejection, gate},
    report::{Outcome, Report},
};
