//! The flags that say how to read imported formats. Every command that reads has them.

use std::path::PathBuf;
use std::sync::Arc;
use vmrec::import::{Catalog, Detail};
use vmrec::input::LogOptions;

#[derive(Clone, clap::Args)]
pub struct LogArgs {
    /// The texts of an OpenJ9 trace: J9TraceFormat.dat or OMRTraceFormat.dat; repeat it for both
    #[arg(long, value_name = "FILE", value_parser = read_catalog)]
    catalog: Vec<Catalog>,
    /// What the command needs of a log. Less is faster.
    #[arg(skip)]
    pub detail: Detail,
}

impl LogArgs {
    pub fn options(&self) -> LogOptions {
        LogOptions {
            detail: self.detail,
            catalog: Arc::new(self.catalog.iter().cloned().collect()),
        }
    }
}

fn read_catalog(path: &str) -> std::io::Result<Catalog> {
    Catalog::read(&PathBuf::from(path))
}
