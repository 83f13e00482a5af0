//! Works through a recording a chunk at a time, so that memory does not follow its length.

use super::Error;
use crate::read::{Chunk, Reader, parallel};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::{io, thread};

/// How many results a chunk may have ready before its turn has come.
const RESULTS_AHEAD: usize = 32;

/// Hands a result on. It fails once no more are wanted.
pub(super) type Emit<'a, T> = &'a (dyn Fn(T) -> Result<(), Error> + 'a);

/// As [`Reader::map_chunks`], for work whose results are too large to hold a chunk's worth of.
pub(super) fn stream<T: Send>(
    reader: &mut Reader,
    work: impl Fn(&Chunk, Emit<T>) -> Result<(), Error> + Sync,
    mut consume: impl FnMut(T) -> Result<(), Error>,
) -> Result<(), Error> {
    let (threads, work) = (reader.threads(), &work);
    thread::scope(|scope| {
        let (line, places) = sync_channel(threads);
        let chunks = reader.map_while(move |chunk| {
            let (results, place) = sync_channel(RESULTS_AHEAD);
            line.send(place).ok().map(|()| (chunk, results))
        });
        scope.spawn(move || {
            let unwanted = |_| Error::Write(io::ErrorKind::BrokenPipe.into());
            let run = |(chunk, results): (Result<Chunk, _>, SyncSender<_>)| {
                let emit = |result| results.send(Ok(result)).map_err(unwanted);
                let done = chunk.map_err(Error::Read).and_then(|chunk| work(&chunk, &emit));
                done.map_err(|error| drop(results.send(Err(error))))
            };
            parallel::map_in_order(chunks, threads, run, |done| done)
        });
        places.into_iter().flatten().try_for_each(|result| consume(result?))
    })
}
