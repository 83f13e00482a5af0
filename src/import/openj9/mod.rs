//! OpenJ9's binary traces: snap dumps, and the files of `-Xtrace:output`.
//!
//! [`trace`] merges the threads that [`thread`] restores from their buffers, and [`activity`] finds
//! stops, collections and compilations among the tracepoints. Only their texts need a [`Catalog`].

mod activity;
mod catalog;
mod entries;
mod header;
mod thread;
mod trace;

pub use catalog::Catalog;
pub(super) use header::Header;

use super::number::MILLISECOND;
use super::output::{Code, Output};
use super::{Log, cannot_read};
use crate::events::DataLoss;
use crate::events::import::{ThreadRecords, Tracepoint};
use crate::write::Thread;
use activity::{Activity, Actor};
use catalog::Parameters;
use foldhash::HashMap;
use std::fmt::Write;
use thread::Gap;
use trace::Trace;

/// Imports one trace, which may have several files.
pub(super) fn import<'a>(
    logs: impl Iterator<Item = Log>,
    catalog: &Catalog,
    mut out: Output<'a>,
) -> Output<'a> {
    let mut trace: Option<Trace> = None;
    for Log { stream, trace: header, .. } in logs {
        let Some((header, length)) = header else { continue };
        let trace = trace.get_or_insert_with(|| Trace::new(header));
        if let Err(error) = trace.read(stream.bytes, length as u64, &stream.name) {
            trace.damage.push(cannot_read(&stream.name, &error));
        }
    }
    if let Some(trace) = trace {
        convert(trace, catalog, &mut out);
    }
    out
}

/// What has been seen of one thread.
struct Seen {
    handle: Thread,
    first: i64,
    last: i64,
    totals: ThreadRecords,
}

fn convert(mut trace: Trace, catalog: &Catalog, out: &mut Output<'_>) {
    let (header, clock) = (trace.header, trace.clock());
    let epoch = (header.start_unix_ms.min(u64::from(u32::MAX) * 1000) as i64) * MILLISECOND;
    let (mut activity, mut threads) = (Activity::default(), HashMap::<usize, Seen>::default());
    let (mut lost_bytes, mut id, mut message) = (0_u64, String::new(), String::new());
    let merged = trace.merge(|number, thread, ticks, item| {
        let time = clock.nanos(ticks);
        if threads.is_empty() {
            out.start_run(epoch, time);
        }
        let seen = threads.entry(number).or_insert_with(|| {
            let handle = Thread::new(&thread.name, thread.address);
            let totals = ThreadRecords { records: thread.records as u64, ..Default::default() };
            Seen { handle, first: time, last: time, totals }
        });
        let actor = Actor { number, is_history: thread.address == 0, handle: &seen.handle };
        match item {
            Ok(tracepoint) => {
                seen.totals.tracepoints += 1;
                let parameters =
                    || Parameters { bytes: tracepoint.parameters, layout: header.layout };
                if out.wants_everything() {
                    id.clear();
                    let _ = write!(
                        id,
                        "{}.{}",
                        String::from_utf8_lossy(tracepoint.module),
                        tracepoint.number
                    );
                    describe(
                        catalog.template(tracepoint.component(), tracepoint.number),
                        parameters(),
                        &mut message,
                    );
                    let event = Tracepoint { id: &id, message: &message, trace_ticks: ticks };
                    out.write(out.at(time, time, Some(&seen.handle)), &event);
                }
                activity.take(
                    actor,
                    time,
                    (tracepoint.component(), tracepoint.number),
                    parameters(),
                    out,
                );
            }
            Err(gap) => {
                let (records, reason) = match gap {
                    Gap::Discarded(records) => (records, "the VM discarded trace records"),
                    Gap::Damaged => (1, "a trace record is damaged or missing"),
                };
                let amount = u64::from(records) * header.record_bytes as u64;
                lost_bytes = lost_bytes.saturating_add(amount);
                seen.totals.lost_records += u64::from(records);
                let loss =
                    DataLoss { amount, total: lost_bytes, lost_events: 0, lost_type: "", reason };
                out.write(out.at(seen.last, time, Some(&seen.handle)), &loss);
                activity.interrupt(number, gap == Gap::Damaged);
            }
        }
        seen.last = time;
        out.reach(time);
        !out.has_failed()
    });
    if threads.is_empty() {
        out.start_run(epoch, 0);
    }
    let mut threads = Vec::from_iter(threads);
    threads.sort_by_key(|(number, _)| *number);
    for (_, seen) in &threads {
        out.write(out.at(seen.first, seen.last, Some(&seen.handle)), &seen.totals);
    }
    activity.finish(out);
    match merged.map(|threads| threads.iter().filter(|thread| thread.has_wrapped()).count()) {
        Ok(0) => {}
        Ok(wrapped) => {
            let message = format!(
                "the buffers of some threads ({wrapped}) have wrapped, so their oldest entries \
                are gone and the trace reaches back less far for them"
            );
            out.notice(Code::Info, &message);
        }
        Err(error) => trace.damage.push(cannot_read("the temporary copy of the trace", &error)),
    }
    if clock.is_guess && !threads.is_empty() {
        out.notice(
            Code::Info,
            "the trace is too short to show its clock's rate; ticks are taken for nanoseconds",
        );
    }
    trace.damage.iter().for_each(|message| out.notice(Code::Incomplete, message));
}

/// Sets `message` to a tracepoint's text, or to its parameters in hexadecimal.
fn describe(template: Option<&str>, parameters: Parameters<'_>, message: &mut String) {
    message.clear();
    match template {
        Some(template) => parameters.format(template, message),
        None => {
            let digits = parameters.bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
            message.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
        }
    }
}
