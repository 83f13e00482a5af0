//! The flags that say how to read imported formats. Every command that reads has them.

use vmrec::input::LogOptions;

#[derive(clap::Args)]
pub struct LogArgs {}

impl LogArgs {
    pub fn options(&self) -> LogOptions {
        LogOptions::default()
    }
}
