//! The instruments for any VM, the adapters, and the examples.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "piccolo")]
mod examples;
#[cfg(feature = "luau")]
mod luau;
#[cfg(feature = "piccolo")]
mod piccolo;
mod probe;
mod recording;
#[cfg(feature = "tracing")]
mod tracing;
