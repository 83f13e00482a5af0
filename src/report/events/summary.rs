//! Counts and sizes by type.

use crate::read::{Chunk, Error, Reader};
use crate::text::{Nanos, Printable, Size};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// What a recording holds. It displays as a table and serializes as `vmrec summary --json`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of events.
    pub events: u64,
    /// The number of chunks.
    pub chunks: u64,
    /// The number of runs that the chunks belong to.
    pub runs: u64,
    /// The size of the chunks, unpacked.
    pub bytes: u64,
    /// The events that the recorder had to drop and could count.
    pub lost_events: u64,
    /// The bytes that the recorder says it dropped. HotSpot gives only these.
    pub lost_bytes: u64,
    /// When the earliest chunk starts.
    pub start_unix_ns: i64,
    /// When the latest chunk ends.
    pub end_unix_ns: i64,
    /// The versions of the format that occur, such as `2.1`.
    pub versions: BTreeSet<String>,
    /// The labels that the user attached to the recording.
    pub labels: BTreeMap<String, String>,
    /// The totals of each type that has events, by name.
    pub types: BTreeMap<String, TypeTotal>,
    /// For an OpenJ9 trace, what it holds of each thread.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<ThreadRecords>,
}

/// What an OpenJ9 trace holds of one thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ThreadRecords {
    /// The thread's name.
    pub name: String,
    /// The address by which the trace knows it.
    pub address: u64,
    /// Its buffers in the file.
    pub records: u64,
    /// The tracepoints in them.
    pub tracepoints: u64,
    /// Its buffers that were discarded or are damaged.
    pub lost_records: u64,
}

/// The events of one type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TypeTotal {
    /// How many there are.
    pub count: u64,
    /// Their size, without the pool entries that they refer to.
    pub bytes: u64,
}

impl Summary {
    /// Counts all that is left in `reader`.
    ///
    /// ```
    /// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
    /// # let mut writer = ChunkWriter::new(Vec::new(), 0);
    /// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
    /// # let bytes = writer.finish()?.into_inner();
    /// let summary = vmrec::report::events::Summary::of(&mut Reader::from_bytes(bytes))?;
    /// assert_eq!(summary.types["jdk.GCPhasePause"].count, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn of(reader: &mut Reader) -> Result<Self, Error> {
        let (mut all, mut runs) = (Self::default(), BTreeSet::new());
        reader.map_chunks(
            |chunk| (Self::of_chunk(&chunk), chunk.run()),
            |(summary, run)| {
                all.add(summary);
                runs.insert(run);
                Ok::<(), Error>(())
            },
        )?;
        Ok(Self { runs: runs.len() as u64, ..all })
    }

    fn of_chunk(chunk: &Chunk) -> Self {
        let (header, metadata) = (chunk.header(), chunk.metadata());
        let mut summary = Self {
            chunks: 1,
            bytes: chunk.bytes().len() as u64,
            start_unix_ns: chunk.start_ns(),
            end_unix_ns: chunk.end_ns(),
            versions: [format!("{}.{}", header.major, header.minor)].into(),
            labels: metadata.labels().map(|(key, value)| (key.into(), value.into())).collect(),
            ..Self::default()
        };
        let mut totals = vec![TypeTotal::default(); metadata.types.len()];
        let [loss, thread] = ["jdk.DataLoss", "openj9.ThreadRecords"]
            .map(|name| metadata.types.iter().position(|ty| ty.name == name));
        for event in chunk.events() {
            let total = &mut totals[event.type_index()];
            total.count += 1;
            total.bytes += event.record().len() as u64;
            let number = |name| event.get(name).as_u64().unwrap_or(0);
            let ty = Some(event.type_index());
            if ty == loss {
                summary.add_loss(number("lostEvents"), number("amount"));
            } else if ty == thread {
                let thread = event.get("eventThread");
                summary.threads.push(ThreadRecords {
                    name: thread.get("osName").as_name().unwrap_or_default().into(),
                    address: thread.get("osThreadId").as_i64().unwrap_or(0) as u64,
                    records: number("records"),
                    tracepoints: number("tracepoints"),
                    lost_records: number("lostRecords"),
                });
            }
        }
        for (ty, total) in metadata.types.iter().zip(totals).filter(|(_, total)| total.count > 0) {
            summary.add_type(ty.name.clone(), total);
        }
        if summary.types.contains_key("vmrec.Notice") {
            chunk.report_incomplete();
        }
        summary
    }

    fn add(&mut self, other: Self) {
        if self.chunks == 0 {
            *self = other;
            return;
        }
        self.chunks += other.chunks;
        self.bytes += other.bytes;
        self.add_loss(other.lost_events, other.lost_bytes);
        self.start_unix_ns = self.start_unix_ns.min(other.start_unix_ns);
        self.end_unix_ns = self.end_unix_ns.max(other.end_unix_ns);
        self.versions.extend(other.versions);
        self.labels.extend(other.labels);
        self.threads.extend(other.threads);
        other.types.into_iter().for_each(|(name, total)| self.add_type(name, total));
    }

    fn add_loss(&mut self, events: u64, bytes: u64) {
        self.lost_events = self.lost_events.saturating_add(events);
        self.lost_bytes = self.lost_bytes.saturating_add(bytes);
    }

    fn add_type(&mut self, name: String, more: TypeTotal) {
        let total = self.types.entry(name).or_default();
        total.count += more.count;
        total.bytes += more.bytes;
        self.events += more.count;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = jiff::Timestamp::from_nanosecond(self.start_unix_ns.into()).unwrap_or_default();
        let versions = Vec::from_iter(self.versions.iter().map(String::as_str)).join(", ");
        writeln!(f, "Start     {}", start.strftime("%F %T UTC"))?;
        writeln!(f, "Duration  {}", Nanos(self.end_unix_ns.saturating_sub(self.start_unix_ns)))?;
        writeln!(f, "Chunks    {} ({}, format {versions})", self.chunks, Size(self.bytes))?;
        if self.runs > 1 {
            writeln!(f, "Runs      {}", self.runs)?;
        }
        writeln!(f, "Events    {}", self.events)?;
        match (self.lost_events, Size(self.lost_bytes)) {
            (0, Size(0)) => {}
            (0, size) => writeln!(f, "Lost      {size} of events")?,
            (events, _) => writeln!(f, "Lost      {events} events")?,
        }
        for (key, value) in &self.labels {
            writeln!(f, "Label     {}={}", Printable(key), Printable(value))?;
        }

        let mut rows = Vec::from_iter(&self.types);
        rows.sort_by_key(|(_, total)| std::cmp::Reverse(total.count));
        let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0).clamp(10, 80);
        writeln!(f, "\n{:width$}  {:>10}  {:>9}", "Event type", "Count", "Size")?;
        for (name, total) in rows {
            writeln!(
                f,
                "{:width$}  {:>10}  {:>9}",
                Printable(name),
                total.count,
                Size(total.bytes)
            )?;
        }
        if !self.threads.is_empty() {
            writeln!(
                f,
                "\n{:>18}  {:>8}  {:>11}  {:>6}  Name",
                "Thread", "Records", "Tracepoints", "Lost"
            )?;
        }
        for ThreadRecords { name, address, records, tracepoints, lost_records } in &self.threads {
            let name = Printable(name);
            writeln!(
                f,
                "{address:#18x}  {records:>8}  {tracepoints:>11}  {lost_records:>6}  {name}"
            )?;
        }
        let rest = self.bytes.saturating_sub(self.types.values().map(|total| total.bytes).sum());
        writeln!(f, "\nConstant pools and metadata take {}.", Size(rest))
    }
}
