//! A directory with one file for each chunk, which appears whole or not at all.

use super::output::{Hidden, Output, at, is_standard, refusal};
use crate::write::{Flush, Sink, StreamSink};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub(super) struct Parts {
    target: PathBuf,
    hidden: Hidden,
    count: u64,
    open: Option<StreamSink<Output>>,
}

impl Parts {
    /// `target` must be new or empty, so no input is in it.
    pub fn create(target: &Path) -> io::Result<Self> {
        let is_free = !target.exists() || target.read_dir().is_ok_and(|mut it| it.next().is_none());
        if is_standard(target) || !is_free {
            return Err(at(target)(refusal("the parts need a directory that is new or empty")));
        }
        let target = target.canonicalize().unwrap_or_else(|_| target.to_owned());
        let create = |path: &Path| fs::create_dir(path);
        let ((), hidden) = Hidden::create(target.clone(), create).map_err(at(&target))?;
        Ok(Self { target, hidden, count: 0, open: None })
    }

    pub fn commit(self) -> io::Result<()> {
        // Only Unix renames over an empty directory. If this fails, the rename says why.
        let _ = fs::remove_dir(&self.target);
        self.hidden.reveal().map_err(at(&self.target))
    }
}

impl Sink for Parts {
    fn write(&mut self, flush: &Flush) -> io::Result<()> {
        let mut part = match self.open.take() {
            Some(part) => part,
            None => {
                self.count += 1;
                let path = self.hidden.path.join(format!("chunk-{:06}.jfr", self.count));
                StreamSink::new(Output::recording(path, None::<&Path>)?)
            }
        };
        part.write(flush)?;
        if flush.closes_chunk {
            return part.into_inner().commit();
        }
        self.open = Some(part);
        Ok(())
    }
}
