//! Events replayed into spans, frames, samples and gaps, whatever produced them.
//!
//! A [`Timeline`] is plain data: a [`Run`] for each process, and the [`Symbols`] that their ids point
//! into. An event takes part by its [role](crate::schema::Role); `docs/pauses.md` lists the fields
//! that each role reads.
//!
//! ```no_run
//! use vmrec::timeline::{Load, Timeline};
//!
//! let Timeline { runs, symbols, .. } = Timeline::open("run.jfr", &Load::pauses())?;
//! for pause in runs.iter().flat_map(|run| &run.pauses) {
//!     println!("{} for {} ns", symbols[pause.label].name, pause.duration());
//! }
//! # Ok::<(), vmrec::read::Error>(())
//! ```
#![forbid(unsafe_code)]

mod branches;
mod function;
pub mod gc;
mod load;
mod naming;
mod order;
mod run;
mod symbols;

pub(crate) use branches::Branches;
pub use function::Function;
pub(crate) use function::{descriptor_types, parameters};
pub use load::Load;
pub(crate) use load::{Joined, Part, UNNUMBERED, gaps_of, no_such_event, safepoints};
pub(crate) use naming::Naming;
pub use run::{Frame, Gap, HeapPoint, HostCall, Notice, NoticeCode, Run, Sample, Span, Steps};
pub use symbols::{Call, FunctionId, KindId, Label, LabelId, StackId, Symbols, Thread, ThreadId};

use crate::read::{Chunk, Error, Reader};
use std::path::Path;
use std::sync::Mutex;

/// What the runs in some input did.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// Each run of each process, in the order in which they first appear. They share no clock.
    pub runs: Vec<Run>,
    /// The names, threads and stacks of all of them.
    pub symbols: Symbols,
    /// What the reader found wrong with the input.
    pub findings: Vec<Notice>,
    /// What was asked for.
    pub(crate) load: Load,
}

impl Timeline {
    /// Loads a file or a directory in any known format.
    pub fn open(path: impl AsRef<Path>, load: &Load) -> Result<Self, Error> {
        let mut options = crate::input::Options::default();
        options.logs.detail = load.detail();
        Self::read(&mut options.open([path])?, load)
    }

    /// Loads all that a reader has left. Damage is no error: it becomes gaps and findings.
    pub fn read(reader: &mut Reader, load: &Load) -> Result<Self, Error> {
        Self::read_with(reader, load, |_| (), drop)
    }

    /// As [`Timeline::read`], with a look at each chunk in the same pass. `map` and `consume` are
    /// those of [`Reader::map_chunks`].
    pub(crate) fn read_with<T: Send>(
        reader: &mut Reader,
        load: &Load,
        map: impl Fn(&Chunk) -> T + Sync,
        mut consume: impl FnMut(T),
    ) -> Result<Self, Error> {
        let mut joined = load::Joined::default();
        let spares = Mutex::new(Vec::new());
        let spare = || spares.lock().ok().and_then(|mut all| all.pop()).unwrap_or_default();
        reader.map_chunks(
            |chunk| (load::Part::reusing(spare(), &chunk, load), map(&chunk)),
            |(part, seen)| {
                let spare = joined.drain(part);
                if let Ok(mut spares) = spares.lock() {
                    spares.push(spare);
                }
                consume(seen);
                Ok::<(), Error>(())
            },
        )?;
        drop(spares);
        joined.finish(&reader.report(), load)
    }
}
