//! The type model: what a user declares, and the JFR metadata that describes it in a file.

pub mod metadata;
mod role;

pub use role::{Role, Scope};
