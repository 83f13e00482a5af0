//! The timeline and the analyses, on recordings whose answers are known.
#![cfg(feature = "cli")]

mod check;
mod corpus;
mod diff;
mod extremes;
mod fixture;
mod pauses;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
mod tree;
mod why;
