//! `gc`: collections, phases, failures and the heap.

use super::table::Table;
use super::{BAD, FAINT, PLAIN, STRONG, chart, counted, grouped, known, line, moment};
use super::{nanos, own_up, percent};
use crate::analysis::gc::{Flow, Gc, Kind, Timing, outline};
use crate::text::Size;
use crate::timeline::gc::Failure;
use std::fmt::{self, Display, Formatter};

/// How many rows of a table are listed.
const LISTED: usize = 15;

const WORKING_TIME: [&str; 2] = [
    "  Working and elapsed time are both wall time, not CPU time. Working time stops",
    "  whenever the collector yields, to a pause or to the duty cycle.",
];

const DUTY_CYCLE: [&str; 4] = [
    "  The duty cycle (icms_dc) is a budget for the coming interval, not a measure of the last.",
    "  At the end of a collection the VM sets it to about 100 x the CMS work left / the time until",
    "  the old generation is full. CMS may then run while the program allocates that share of",
    "  free eden, so it is a share of time only if allocation is steady.",
];

impl Display for Gc {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        line(f, STRONG, &self.headline())?;
        self.write_collections(f)?;
        self.write_failures(f)?;
        self.write_heap(f)?;
        write_timings(f, "pause", ">total", &self.pauses)?;
        write_timings(f, "phase of a pause", ">total", &self.phases)?;
        write_timings(f, "concurrent phase", ">elapsed", &self.concurrent)?;
        if !self.concurrent.is_empty() {
            line(f, FAINT, "  The program runs meanwhile: none of this time counts as a pause.")?;
        }
        if self.concurrent.iter().any(|phase| phase.working_ns.is_some()) {
            WORKING_TIME.iter().try_for_each(|text| line(f, FAINT, text))?;
        }
        write_timings(f, "stall of one thread", ">total", &self.stalls)?;
        self.write_duty_cycle(f)?;
        own_up(f, &self.caveats)
    }
}

impl Gc {
    fn headline(&self) -> String {
        let mut text = match self.count {
            0 if self.pauses.is_empty() && self.paused_ns.is_some() => "No collections".to_owned(),
            0 => "No whole collection".to_owned(),
            count => counted(count, "collection"),
        };
        text.extend(self.duration_ns.map(|duration| format!(" in {}", nanos(duration))));
        text.extend((self.runs > 1).then(|| format!(" over {} runs", grouped(self.runs as u64))));
        match (self.paused_ns, self.max_pause_ns) {
            _ if self.paused_ns.is_some() && self.pauses.is_empty() => text + ".",
            (Some(paused), Some(longest)) => {
                text +=
                    &format!(": {} paused, the longest pause {}.", nanos(paused), nanos(longest));
                text.extend(
                    self.throughput.map(|share| format!(" Throughput {}.", percent(share))),
                );
                text
            }
            _ => text + ". The source does not tell of their pauses.",
        }
    }

    fn write_collections(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let rows = self.collections.iter().map(|group| {
            let kind = match group.kind {
                Kind::Young => "young",
                Kind::Full => "full",
                Kind::Concurrent => "concurrent",
                Kind::Other => "-",
            };
            let cause = if group.cause.is_empty() { "-" } else { &group.cause };
            let times = [group.paused_ns, group.max_pause_ns].map(|time| known(time, nanos));
            [kind, &group.name, cause]
                .map(String::from)
                .into_iter()
                .chain([grouped(group.count)])
                .chain(times)
        });
        write_table(f, &["kind", "collector", "cause", ">count", ">paused", ">longest"], rows)
    }

    fn write_failures(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.failures.is_empty() {
            writeln!(f)?;
        }
        for (kind, name, meaning) in [
            (
                Failure::ConcurrentModeFailure,
                "concurrent mode failure",
                "A full collection cut a concurrent cycle short, often because the old generation filled.",
            ),
            (
                Failure::PromotionFailed,
                "promotion failure",
                "The old generation had no room for the survivors, so a full collection followed.",
            ),
            (
                Failure::EvacuationFailed,
                "evacuation failure",
                "G1 had no free region to copy live objects to.",
            ),
        ] {
            let mut failures = self.failures.iter().filter(|failure| failure.kind == kind);
            let Some(first) = failures.next() else { continue };
            let count = 1 + failures.count() as u64;
            let when = self
                .when(first.run, first.time_ns)
                .map(|when| format!(", {}at {when}", if count > 1 { "the first " } else { "" }));
            line(f, BAD, &format!("{}{}.", counted(count, name), when.unwrap_or_default()))?;
            line(f, FAINT, &format!("  {meaning}"))?;
        }
        Ok(())
    }

    fn when(&self, run: usize, time_ns: i64) -> Option<String> {
        let run = if self.runs > 1 { format!(" of run {}", run + 1) } else { String::new() };
        self.duration_ns.map(|_| moment(time_ns) + &run)
    }

    fn write_heap(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(heap) = &self.heap_after else { return Ok(()) };
        let [first, last, least, most] =
            [heap.first_bytes, heap.last_bytes, heap.min_bytes, heap.max_bytes].map(Size);
        writeln!(f)?;
        line(
            f,
            PLAIN,
            &format!("Heap after GC  {first} at first, {last} at last; from {least} to {most}"),
        )?;
        for (label, flow) in [("Allocated", self.allocation), ("Promoted", self.promotion)] {
            let Some(Flow { bytes, bytes_per_second, is_lower_bound }) = flow else { continue };
            let rate = bytes_per_second.map(|rate| format!(", {}/s", Size(rate as u64)));
            let bound = if is_lower_bound { "at least " } else { "" };
            line(
                f,
                PLAIN,
                &format!("{label:15}{bound}{}{}", Size(bytes), rate.unwrap_or_default()),
            )?;
        }
        self.write_strip(f, &heap.outline, heap.max_bytes, "heap after GC", &most.to_string())
    }

    fn write_strip(
        &self,
        f: &mut Formatter<'_>,
        values: &[u64],
        top: u64,
        what: &str,
        full: &str,
    ) -> fmt::Result {
        let Some(duration) = self.duration_ns.filter(|_| !values.is_empty()) else { return Ok(()) };
        let signed = |value: u64| value.min(i64::MAX as u64) as i64;
        let columns: Vec<_> = values.iter().map(|value| (signed(*value), false)).collect();
        writeln!(f)?;
        chart::strip(
            f,
            &columns,
            signed(top).max(1),
            &format!("{what}, from 0 to {}; █ is {full}", nanos(duration)),
        )
    }

    fn write_duty_cycle(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let percents = || self.duty_cycle.iter().map(|set| set.percent);
        let (Some(least), Some(most)) = (percents().min(), percents().max()) else { return Ok(()) };
        let range =
            if least == most { format!("{most}%") } else { format!("from {least}% to {most}%") };
        writeln!(f)?;
        line(
            f,
            STRONG,
            &format!(
                "Incremental CMS set its duty cycle {}: {range}.",
                counted(self.duty_cycle.len() as u64, "time")
            ),
        )?;
        DUTY_CYCLE.iter().try_for_each(|text| line(f, FAINT, text))?;
        if let (1, Some(duration)) = (self.runs, self.duration_ns) {
            let values =
                outline(self.duty_cycle.iter().map(|set| (set.time_ns, set.percent)), duration);
            self.write_strip(f, &values, 100, "the duty cycle", "100%")?;
        }
        let changes = self
            .duty_cycle
            .chunk_by(|one, next| (one.run, one.percent) == (next.run, next.percent));
        let rows = changes.map(|same| {
            [
                self.when(same[0].run, same[0].time_ns).unwrap_or("-".into()),
                format!("{}%", same[0].percent),
            ]
        });
        write_table(f, &[">from", ">duty cycle"], rows)
    }
}

fn write_timings(
    f: &mut Formatter<'_>,
    what: &str,
    total: &str,
    timings: &[Timing],
) -> fmt::Result {
    let has_work = timings.iter().any(|timing| timing.working_ns.is_some());
    let mut headings = vec![what, ">count"];
    headings.extend(has_work.then_some(">working").into_iter().chain([total, ">mean", ">longest"]));
    let rows = timings.iter().map(|timing| {
        let mean = (timing.total_ns as f64 / timing.count.max(1) as f64) as i64;
        let working = has_work.then(|| known(timing.working_ns, nanos));
        let times = [timing.total_ns, mean, timing.max_ns].map(nanos);
        [timing.name.clone(), grouped(timing.count)].into_iter().chain(working).chain(times)
    });
    write_table(f, &headings, rows)
}

/// Writes the first rows, if there are any, and says how many more there are.
fn write_table(
    f: &mut Formatter<'_>,
    headings: &[&str],
    rows: impl Iterator<Item: IntoIterator<Item = String>>,
) -> fmt::Result {
    let (mut table, mut rows) = (Table::new(headings), rows.peekable());
    if rows.peek().is_none() {
        return Ok(());
    }
    rows.by_ref().take(LISTED).for_each(|row| table.row(row));
    writeln!(f)?;
    table.write(f)?;
    match rows.count() as u64 {
        0 => Ok(()),
        more => line(f, FAINT, &format!("  and {} more; --json has them all.", grouped(more))),
    }
}
