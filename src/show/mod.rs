//! Results for people and for CI. Nothing here decides anything.

pub mod ci;
pub mod html;
pub mod terminal;
