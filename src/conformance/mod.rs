//! Holds Rust code to a model. `conformance generate` writes a module that calls [`Suite`]; users call only that
//! module.
//!
//! A scenario is a list of calls. At each, the evaluator says from the code's own snapshot what the model allows.

pub mod file;
#[cfg(feature = "checker")]
pub mod generate;
mod modelled;
#[cfg(feature = "checker")]
pub mod scaffold;
mod script;
mod suite;

pub use modelled::{Modelled, argument, field, record};
pub use suite::{Subject, Suite};

pub use crate::model::Value;
