//! The seam between inputs and importers: whatever is not JFR comes here.
//!
//! The importers run on a thread of their own, a few blocks ahead of whoever reads their output.

use crate::import::{self, Log, Options};
use crate::read::{Error, Stream};
use std::io::{self, Cursor, Read, Write};
use std::mem;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_AHEAD: usize = 4;

/// What the importers made of some streams.
pub(super) struct Imported {
    /// JFR, made as its bytes are asked for. `None` if none of the streams was recognised.
    pub recording: Option<Stream>,
    /// The names of the streams that are in no known format.
    pub unrecognised: Vec<String>,
}

/// Imports all the streams of one command that are not JFR, so a rotated set arrives together.
/// They are out of their wrappers, not empty, and in the order named.
pub(super) fn import(streams: Vec<Stream>, options: &Options) -> Result<Imported, Error> {
    let (mut logs, mut unrecognised) = (Vec::new(), Vec::new());
    for stream in streams {
        let name = stream.name.clone();
        match Log::recognise(stream)? {
            Some(log) => logs.push(log),
            None => unrecognised.push(name),
        }
    }
    let name = match &logs[..] {
        [] => return Ok(Imported { recording: None, unrecognised }),
        [log] => log.name().to_owned(),
        [log, others @ ..] => format!("{} and {} more", log.name(), others.len()),
    };
    let (blocks, received) = mpsc::sync_channel(BLOCKS_AHEAD);
    let options = options.clone();
    let importer = thread::Builder::new().name("import".into()).spawn(move || {
        let mut out = Sender { block: Vec::new(), blocks };
        import::write(logs, &options, &mut out)?;
        out.send()
    });
    let importer = Some(importer.map_err(|error| Error::io(&name, &error))?);
    let bytes = Received { block: Cursor::default(), blocks: received, importer };
    Ok(Imported { recording: Some(Stream::new(name, bytes)), unrecognised })
}

struct Sender {
    block: Vec<u8>,
    blocks: SyncSender<Vec<u8>>,
}

impl Sender {
    /// Fails once the reader is gone, which ends the import.
    fn send(&mut self) -> io::Result<()> {
        self.blocks.send(mem::take(&mut self.block)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Write for Sender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.block.extend_from_slice(bytes);
        if self.block.len() >= BLOCK_BYTES {
            self.send()?;
        }
        Ok(bytes.len())
    }

    /// Does nothing: a log with many restarts has many tiny chunks, which travel better together.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Received {
    block: Cursor<Vec<u8>>,
    blocks: Receiver<Vec<u8>>,
    importer: Option<JoinHandle<io::Result<()>>>,
}

impl Read for Received {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            match self.blocks.recv() {
                Ok(block) => self.block = Cursor::new(block),
                Err(_) => {
                    let ended = self.importer.take().map_or(Ok(Ok(())), JoinHandle::join);
                    return ended
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                        .map(|()| 0);
                }
            }
        }
        self.block.read(out)
    }
}
