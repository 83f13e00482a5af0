//! The flags that say how to read imported formats. Every command that reads has them.

use std::sync::Arc;
use vmrec::import::{Catalog, Detail};
use vmrec::input::Options;

#[derive(Clone, clap::Args)]
pub struct LogArgs {
    /// The JVM's J9TraceFormat.dat or OMRTraceFormat.dat, for the texts; repeat it for both
    #[arg(long, value_name = "FILE", value_parser = read_catalog, help_heading = "For an OpenJ9 trace")]
    catalog: Vec<Catalog>,
    #[arg(skip)]
    detail: Detail,
}

impl LogArgs {
    /// The same, for a command that needs only so much of a log. Less is faster.
    pub fn needing(&self, detail: Detail) -> Self {
        Self { detail, ..self.clone() }
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.logs.detail = self.detail;
        options.logs.catalog = Arc::new(self.catalog.iter().cloned().collect());
        options
    }
}

fn read_catalog(path: &str) -> std::io::Result<Catalog> {
    Catalog::read(path)
}
