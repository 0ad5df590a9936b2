//! The tests, in one program so that they are linked once.

mod behaviours;
mod commands;
mod conformance;
mod diagnose;
mod engines;
mod expressions;
mod format;
mod fragments;
mod limits;
mod manual;
mod markdown;
mod outcomes;
mod proofs;
mod quint;
mod referee;
mod show;
mod solvers;
mod support;
mod temporal;
mod tlc;
mod verdicts;
mod wirespec;
