//! vmrec through its public API, with its default rings, rotation, pools, seals and shared memory.
//! It waits when a ring is full, so that nothing is lost.

use std::path::Path;
use vmrec::read::Reader;
use vmrec::record::{EventSettings, Recorder, Settings, StackCache, Writer};
use vmrec::write::{Class, Method, StackFrame, Symbol};
use write_peers::{report, Peer, Stack};

include!(concat!(env!("OUT_DIR"), "/events.rs"));

struct Vmrec {
    recorder: Recorder,
    names: Vec<Symbol>,
    function: Method,
}

impl Peer for Vmrec {
    type Thread = (Writer, StackCache<u64>);

    fn open(dir: &Path, _threads: usize, enabled: bool, names: &[String]) -> Self {
        let settings = Settings::new().file(dir.join("run.jfr")).wait_when_full(true);
        Self {
            recorder: settings.event("*", EventSettings::new().enabled(enabled)).start().expect("start"),
            names: names.iter().map(|name| Symbol::new(name)).collect(),
            function: Method::new(&Class::new("bench"), "run"),
        }
    }

    fn attach(&self, _index: usize) -> Self::Thread {
        (self.recorder.writer(), StackCache::default())
    }

    #[inline(always)]
    fn instant(&self, (writer, _): &mut Self::Thread, id: u32, size: u64, address: u64) {
        writer.emit(&Allocation { id, size, address });
    }

    #[inline(always)]
    fn duration(&self, (writer, _): &mut Self::Thread, id: u32, size: u64, text: &str) {
        let _span = writer.span(Compilation { id, size, text });
    }

    #[inline(always)]
    fn sample(&self, (writer, stacks): &mut Self::Thread, name: usize, frames: &Stack) {
        if writer.is_enabled::<Sample>() {
            let stack = stacks.get(frames, |frames| {
                vmrec::write::Stack::new(frames.iter().map(|&site| StackFrame::new(&self.function, site as u32)))
            });
            writer.emit(&Sample { name: &self.names[name], stack: Some(stack) });
        }
    }

    fn close(self) {
        self.recorder.finish().expect("finish");
    }

    fn read_back(file: Vec<u8>) -> (u64, u64) {
        let bytes = file.len() as u64;
        let count = |chunk: vmrec::read::Chunk| chunk.events_of(|ty| ty.name.starts_with("bench.")).count() as u64;
        (Reader::from_bytes(file).with_threads(1).map(|chunk| count(chunk.expect("a chunk"))).sum(), bytes)
    }
}

fn main() {
    report::<Vmrec>("vmrec");
}
