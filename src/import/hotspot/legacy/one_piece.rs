//! The records that are printed in one piece: concurrent phases, and Shenandoah's pauses.

use super::pause::CMS;
use crate::import::hotspot::fields;
use crate::import::hotspot::log::Log;
use crate::import::hotspot::record::{Concurrent, Edge, Part, Pause, Record};
use crate::import::number::{MILLISECOND, SECOND, decimal, decimal_at_end};
use memchr::{memchr, memmem};

/// The record that `text`, the inside of a pair of brackets, is. Starts and aborts are none.
pub(super) fn record(text: &[u8], id: Option<u32>, log: &mut Log<'_>) -> Option<Record> {
    if let Some(at) = memmem::find(text, b"CMS-concurrent-") {
        let (name, times) = text[at..].split_at(memchr(b':', &text[at..])?);
        let (working, rest) = decimal(times[1..].trim_ascii_start())?;
        let elapsed_ns = decimal(rest.strip_prefix(b"/")?)?.0.nanos(SECOND)?;
        let phase = Concurrent::new(id, log.names.get(name), elapsed_ns);
        let working_ns = working.nanos(SECOND);
        return Some(Record::Concurrent(Concurrent { working_ns, collector: CMS, ..phase }));
    }
    if let Some(text) = text.strip_prefix(b"GC ") {
        let (name, rest) = text.split_at(memmem::find(text, b"-end, ")?);
        let phase = Concurrent::new(id, log.names.get(name), decimal(&rest[6..])?.0.nanos(SECOND)?);
        return Some(Record::Concurrent(Concurrent { collector: "G1Old", ..phase }));
    }
    let (title, number) = decimal_at_end(text.strip_suffix(b" ms")?)?;
    let (title, heap) = fields::split_change(title.strip_suffix(b", ")?);
    let (name, duration_ns) = (log.names.get(title), number.nanos(MILLISECOND)?);
    let part = match title {
        b"Concurrent reset" => Part::CycleStart,
        _ if title.starts_with(b"Pause Init Mark") => Part::CycleStart,
        _ if title.starts_with(b"Pause Full") => Part::Full,
        _ => Part::Cycle,
    };
    let collector = "Shenandoah";
    Some(if title.starts_with(b"Pause ") {
        let pause = Pause { id, duration_ns, part, name, collector, heap, ..Pause::default() };
        Record::Pause(Box::new(pause), Edge::End)
    } else {
        let phase = Concurrent::new(id, name, duration_ns);
        Record::Concurrent(Concurrent { part, collector, heap, ..phase })
    })
}
