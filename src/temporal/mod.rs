//! Temporal claims, translated once for all engines.
//!
//! A claim is negated, so that a run which satisfies the [`Formula`] is a counterexample. The formula falls into
//! [`Case`]s. For each, [`product`] adds variables to the model that follow what is still to happen; a counterexample
//! is then a state of that product, or a fair cycle in it. [`replay`] judges a run by the formula alone.

mod formula;
pub mod product;
pub mod replay;
mod translate;

pub use formula::{Case, Fairness, Formula, Origin};
pub use translate::negation;
