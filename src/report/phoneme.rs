//! The output of phoneME's ParsePauses, byte for byte, for any input.
//!
//! It lists each window that opens on a whole millisecond and holds more than the threshold.
//! The original steps through them all; here only those are visited that are listed.

use crate::analysis::{self, Selection, Sliding, View, worst_thread};
use crate::limits::analysis::MAX_WINDOWS;
use crate::read::{Chunk, Error, Reader};
use crate::text::Printable;
use crate::timeline::{Load, NoticeCode, Run, Timeline};
use crate::window::{Excess, Paused};
use foldhash::HashMap;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

const MILLISECOND: i64 = 1_000_000;

/// The start or the end of a pause, which is one line of an `event.log`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Edge {
    time: i64,
    /// Orders the edges of one time.
    line: u64,
    is_start: bool,
    name: Arc<str>,
}

/// What [`ParsePauses`] is made from.
#[derive(Clone, Debug)]
pub struct Source {
    /// The pauses.
    pub timeline: Timeline,
    /// If the events of each window are wanted: those that an `event.log` gave, by run.
    logged: Option<HashMap<String, Vec<Edge>>>,
}

impl Source {
    /// Loads all that a reader has left. With `verbose`, each window will come with its events.
    pub fn read(reader: &mut Reader, load: &Load, verbose: bool) -> Result<Self, Error> {
        let mut logged = HashMap::<_, Vec<_>>::default();
        let timeline = Timeline::read_with(
            reader,
            load,
            |chunk| verbose.then(|| (chunk.run().to_string(), logged_edges(chunk))),
            |found| {
                found
                    .into_iter()
                    .for_each(|(run, edges)| logged.entry(run).or_default().extend(edges))
            },
        )?;
        Ok(Self { timeline, logged: verbose.then_some(logged) })
    }

    /// The edges of a view's pauses in order, each with whether the VM is paused after it.
    fn edges(&self, view: &View<'_>, selection: &Selection) -> Vec<(Edge, bool)> {
        let Some(logged) = &self.logged else { return Vec::new() };
        let logged = logged
            .get(&view.run.id)
            .filter(|edges| !edges.is_empty() && selection.kinds.is_empty());
        let mut edges: Vec<_> = match logged {
            Some(edges) => {
                let since_start = |edge: &Edge| edge.time.saturating_sub(view.run.start_unix_ns);
                edges.iter().map(|edge| Edge { time: since_start(edge), ..edge.clone() }).collect()
            }
            // Spans come in order of their starts, so a pause ends before the next of that time starts.
            None => (view.spans().zip(0..))
                .flat_map(|(span, index)| {
                    let name = self.timeline.symbols.kind_of(span.label).to_uppercase();
                    pair(name.into(), [span.start, span.end], [2 * index, 2 * index + 1])
                })
                .collect(),
        };
        edges.sort_unstable();
        let with_depth = edges.into_iter().scan(0_i64, |depth, edge| {
            *depth += if edge.is_start { 1 } else { -1 };
            Some((edge, *depth > 0))
        });
        with_depth.collect()
    }
}

fn pair(name: Arc<str>, times: [i64; 2], lines: [u64; 2]) -> [Edge; 2] {
    [0, 1].map(|end| Edge {
        time: times[end],
        line: lines[end],
        is_start: end == 0,
        name: name.clone(),
    })
}

fn logged_edges(chunk: &Chunk) -> Vec<Edge> {
    let edges = chunk.events_of(|ty| ty.name == "phoneme.Lines").flat_map(|event| {
        let lines = ["startLine", "endLine"].map(|name| event.get(name).as_u64().unwrap_or(0));
        pair(
            event.get("name").as_name().unwrap_or_default().into(),
            [event.start_ns(), event.end_ns()],
            lines,
        )
    });
    edges.collect()
}

/// Displays as ParsePauses's output, once for each run.
#[derive(Clone, Debug)]
pub struct ParsePauses {
    window: i64,
    runs: Vec<Listing>,
}

#[derive(Clone, Debug)]
struct Listing {
    paused: Paused,
    excesses: Vec<Excess>,
    steps: u64,
    edges: Vec<(Edge, bool)>,
}

impl ParsePauses {
    /// Finds the windows of each run's worst thread. It fails for a source without times or pauses.
    pub fn of(
        source: &Source,
        selection: &Selection,
        sliding: Sliding,
    ) -> Result<Self, analysis::Error> {
        let (timeline, mut runs) = (&source.timeline, Vec::new());
        for run in &timeline.runs {
            if let Some(notice) =
                run.notice(NoticeCode::Untimed).or(run.notice(NoticeCode::PausesUnknown))
            {
                return Err(analysis::Error::NoData(notice.message.clone()));
            }
            let (view, _) = worst_thread(&timeline.symbols, run, selection, sliding)?;
            let (paused, duration) = (view.paused(), duration(run));
            runs.push(Listing {
                excesses: paused.excesses(sliding.window_ns, sliding.threshold_ns, 0..duration),
                steps: (duration as u64).div_ceil(MILLISECOND as u64),
                edges: source.edges(&view, selection),
                paused,
            });
        }
        if runs.iter().map(Listing::count).fold(0, u64::saturating_add) > MAX_WINDOWS {
            let message = format!(
                "more than {MAX_WINDOWS} windows would be listed; raise the threshold, or use the default format"
            );
            return Err(analysis::Error::NoData(message));
        }
        Ok(Self { window: sliding.window_ns, runs })
    }
}

/// A chunk lasts at least a nanosecond, which must not count as a step.
fn duration(run: &Run) -> i64 {
    run.duration / 1000 * 1000
}

impl Display for ParsePauses {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for run in &self.runs {
            for excess in &run.excesses {
                let first = (*excess.starts.start() as u64).div_ceil(MILLISECOND as u64) as i64;
                for step in first..=excess.starts.end() / MILLISECOND {
                    let (begin, end) =
                        (step * MILLISECOND, (step * MILLISECOND).saturating_add(self.window));
                    if !run.edges.is_empty() {
                        writeln!(f, "{:=<40}\nSTART{}", "", JavaDouble(step))?;
                        run.write_edges(f, begin, end)?;
                    }
                    writeln!(
                        f,
                        "Pause at {} ms = {} ms",
                        JavaDouble(step),
                        Millis(run.paused.within(begin..end))
                    )?;
                }
            }
            writeln!(f, "pauses = {}/{}", run.count(), run.steps)?;
        }
        Ok(())
    }
}

impl Listing {
    fn count(&self) -> u64 {
        self.excesses.iter().map(|excess| excess.steps(MILLISECOND)).sum()
    }

    /// Lists the events from the last one up to `begin` to the first one from `end` on.
    fn write_edges(&self, f: &mut Formatter<'_>, begin: i64, end: i64) -> fmt::Result {
        let first = self.edges.partition_point(|(edge, _)| edge.time <= begin).saturating_sub(1);
        let mut paused_since = None;
        for (edge, is_paused) in &self.edges[first..] {
            let word = format!("{}{}", edge.name, if edge.is_start { "_START" } else { "_END" });
            let mark = if *is_paused { "**" } else { "  " };
            write!(f, "    {:>10}{mark} {:14}", Millis(edge.time).to_string(), Printable(&word))?;
            if let Some(since) = paused_since {
                write!(f, " += {:>7}", Millis(edge.time.min(end) - begin.max(since)).to_string())?;
            }
            writeln!(f)?;
            if edge.time >= end {
                break;
            }
            paused_since = is_paused.then_some(edge.time);
        }
        writeln!(f)
    }
}

/// Nanoseconds, shown as milliseconds to three places.
struct Millis(i64);

impl Display for Millis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let micros = self.0.max(0).saturating_add(500) / 1000;
        write!(f, "{}.{:03}", micros / 1000, micros % 1000)
    }
}

/// A whole number as Java prints a `double`: `9999999.0`, then `1.0E7`, `1.0000001E7`.
struct JavaDouble(i64);

impl Display for JavaDouble {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..10_000_000 => write!(f, "{}.0", self.0),
            number if number % 10_i64.pow(number.ilog10()) == 0 => write!(f, "{number:.1E}"),
            number => write!(f, "{number:E}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_times_look_like_java_doubles() {
        let shown =
            [9_999_999, 10_000_000, 10_000_001, 10_000_100].map(|ms| JavaDouble(ms).to_string());
        assert_eq!(shown, ["9999999.0", "1.0E7", "1.0000001E7", "1.00001E7"]);
    }
}
