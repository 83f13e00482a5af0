//! Chooses events by type, category, thread and time, in the words of the JDK's `jfr print`.

use super::{Chunk, Event};
use crate::schema::metadata::Type;
use crate::text::{nearest, parse_duration};
use foldhash::HashMap;
use std::ops::RangeInclusive;
use std::str::FromStr;
use wildmatch::WildMatch;

/// A moment as a user names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeBound {
    /// Nanoseconds after the start of the recording.
    Offset(i64),
    /// Nanoseconds since the Unix epoch.
    Unix(i64),
}

impl TimeBound {
    /// The moment in Unix nanoseconds, for a recording that starts at `start_ns`.
    pub fn resolve(self, start_ns: i64) -> i64 {
        match self {
            Self::Offset(ns) => start_ns.saturating_add(ns),
            Self::Unix(ns) => ns,
        }
    }
}

/// Parses `1.5s` or `2026-03-01T12:00:00Z`.
impl FromStr for TimeBound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unix_ns = text.trim().parse().map(jiff::Timestamp::as_nanosecond);
        let unix = unix_ns.ok().and_then(|ns| ns.try_into().ok()).map(Self::Unix);
        unix.or_else(|| Some(Self::Offset(parse_duration(text).ok()?.as_nanos() as i64)))
            .ok_or_else(|| {
                format!(
                    "`{text}` is not a time; write an offset from the start, such as 1.5s, \
                or a date with its zone, such as 2026-03-01T12:00:00Z"
                )
            })
    }
}

/// A stretch of time that may be open at either end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeRange {
    /// Where it starts.
    pub from: Option<TimeBound>,
    /// Where it ends.
    pub to: Option<TimeBound>,
}

impl TimeRange {
    /// The stretch in Unix nanoseconds, for a recording that starts at `start_ns`.
    pub fn resolve(&self, start_ns: i64) -> RangeInclusive<i64> {
        let resolve =
            |bound: Option<TimeBound>, open| bound.map_or(open, |it| it.resolve(start_ns));
        resolve(self.from, i64::MIN)..=resolve(self.to, i64::MAX)
    }
}

/// Which events are wanted. An empty list allows everything, and patterns may hold `*` and `?`.
///
/// ```
/// # use vmrec::{events::GcPause, read::*, write::{At, ChunkWriter}};
/// # let mut writer = ChunkWriter::new(Vec::new(), 0);
/// # writer.write(At::span(0, 7_000_000), &GcPause { gc_id: 4, name: "mark", stack: None })?;
/// # let bytes = writer.finish()?.into_inner();
/// # let chunk = Reader::from_bytes(bytes).next().unwrap()?;
/// let filter = Filter { events: vec!["GCPhase*".into()], time: Some(0..=5), ..Filter::default() };
/// assert_eq!(filter.apply(&chunk).count(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Type names, with or without their package.
    pub events: Vec<String>,
    /// Categories or their initials, such as `JVM`. With `events`, a type must match both lists.
    pub categories: Vec<String>,
    /// Thread names or ids. An event with no thread matches none.
    pub threads: Vec<String>,
    /// Unix nanoseconds. An event is wanted if any part of it lies inside.
    pub time: Option<RangeInclusive<i64>>,
}

impl Filter {
    /// Whether events of this type may be wanted.
    pub fn allows(&self, ty: &Type) -> bool {
        let categories =
            ty.annotations.get("jdk.jfr.Category").into_iter().flat_map(|it| &it.values);
        let named =
            any_matches(&self.events, &ty.name) || any_matches(&self.events, ty.short_name());
        let in_category = categories.into_iter().any(|(_, name)| {
            any_matches(&self.categories, name)
                || (name.contains(' ') && self.categories.contains(&initials(name)))
        });
        (named || self.events.is_empty()) && (in_category || self.categories.is_empty())
    }

    /// A sentence for each name or category that matches none of `types`, as a typo would.
    pub fn unmatched<'a>(&self, types: impl Iterator<Item = &'a Type> + Clone) -> Vec<String> {
        let events = types.filter(|ty| ty.is_event());
        let matches_none = |only: Self| !events.clone().any(|ty| only.allows(ty));
        let mut sentences = Vec::new();
        for name in &self.events {
            if matches_none(Self { events: vec![name.clone()], ..Self::default() }) {
                let names = events.clone().flat_map(|ty| [&ty.name, ty.short_name()]);
                let hint = nearest(name, names).map(|word| format!("; did you mean `{word}`?"));
                sentences
                    .push(format!("no event type matches `{name}`{}", hint.unwrap_or_default()));
            }
        }
        for name in &self.categories {
            if matches_none(Self { categories: vec![name.clone()], ..Self::default() }) {
                sentences
                    .push(format!("no category matches `{name}`; `vmrec metadata` shows them"));
            }
        }
        sentences
    }

    /// The wanted events of a chunk, in the order stored.
    pub fn apply<'a>(&'a self, chunk: &'a Chunk) -> impl Iterator<Item = Event<'a>> {
        let mut threads = HashMap::default();
        chunk.events_of(|ty| self.allows(ty)).filter(move |event| {
            self.allows_time(event)
                && (self.threads.is_empty()
                    || match event.thread_key() {
                        Some(key) => {
                            *threads.entry(key).or_insert_with(|| self.allows_thread(event))
                        }
                        None => self.allows_thread(event),
                    })
        })
    }

    fn allows_time(&self, event: &Event) -> bool {
        self.time.as_ref().is_none_or(|wanted| {
            let time = event.time();
            time.start <= *wanted.end() && time.end >= *wanted.start()
        })
    }

    fn allows_thread(&self, event: &Event) -> bool {
        event.thread().is_some_and(|thread| {
            let mut ids = [thread.java_id(), thread.os_id()].into_iter().flatten();
            thread.name().is_some_and(|name| any_matches(&self.threads, &name))
                || ids.any(|id| self.threads.contains(&id.to_string()))
        })
    }
}

fn any_matches(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| WildMatch::new(pattern.trim()).matches(text))
}

fn initials(words: &str) -> String {
    let first_letters = words.split_whitespace().filter_map(|word| word.chars().next());
    first_letters.filter(|letter| letter.is_uppercase()).collect()
}
