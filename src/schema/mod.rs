//! The type model: what a user declares, and the JFR metadata that describes it in a file.
//!
//! An [`EventDef`] comes from a TOML file, from generated code or from a builder at run time. It
//! is checked, and then lowered to [`metadata`].

mod catalog;
#[cfg(feature = "codegen")]
mod codegen;
mod def;
#[cfg(feature = "codegen")]
mod file;
pub mod metadata;
mod role;
mod rules;

pub(crate) use catalog::{Catalog, Pool};
pub use def::{EventDef, FieldDef, FieldType, StructDef, Unit};
#[cfg(feature = "codegen")]
pub use file::{Diagnostic, Schema, build};
pub use role::{Role, Scope};
pub use rules::DefError;
