//! Which events a cut keeps.

use super::source::Source;
use crate::read::{Event, Filter, Thread, TimeRange};
use crate::schema::Role;
use crate::schema::metadata::Type;
use foldhash::HashMap;
use std::io;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use wildmatch::WildMatch;

/// What to keep of a recording. The default keeps everything.
///
/// Events that mark a gap or carry a notice say how far the rest can be trusted, so they stay
/// unless `remove` names them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cut {
    /// An event stays, whole, if any part of it lies inside.
    pub time: TimeRange,
    /// Only what matches every list stays. An empty list allows everything.
    pub keep: Names,
    /// What matches any list goes, whatever `keep` says.
    pub remove: Names,
}

/// Events by their type or thread. A name may hold `*` and `?`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Names {
    /// Type names, with or without their package.
    pub events: Vec<String>,
    /// Categories or their initials.
    pub categories: Vec<String>,
    /// Thread names or ids.
    pub threads: Vec<String>,
}

/// A [`Cut`] that is ready to be asked from several threads.
pub(super) struct Selector {
    pub time: RangeInclusive<i64>,
    keep: Matcher,
    remove: Matcher,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Never,
    IfSelected,
    IfInTime,
    Always,
}

impl Selector {
    pub fn new(cut: &Cut, start_ns: i64) -> Self {
        let (keep, remove) = (Matcher::new(&cut.keep), Matcher::new(&cut.remove));
        Self { time: cut.time.resolve(start_ns), keep, remove }
    }

    /// Decides about the events of one chunk.
    pub fn within<'a>(&'a self, source: &'a Source) -> impl FnMut(&Event) -> bool {
        let types = &source.types.source.types;
        let rules: Vec<_> = types.iter().map(|ty| self.rule(ty)).collect();
        let is_timed = self.time != (i64::MIN..=i64::MAX);
        let by_thread = !self.keep.threads.is_empty() || !self.remove.threads.is_empty();
        let pool = types.iter().position(is_thread);
        let mut threads = HashMap::default();
        // A thread with no events here is still no misspelling.
        let named = pool.and_then(|pool| source.chunk.pool(types[pool].id)).filter(|_| by_thread);
        for entry in named.iter().flat_map(|pool| pool.entries()) {
            threads.insert(entry.key(), self.allows(entry.value().as_thread()));
        }
        move |event| {
            let in_time = || {
                let time = event.time();
                time.start <= *self.time.end() && time.end >= *self.time.start()
            };
            let mut on_thread = || match event.thread_key().zip(pool) {
                Some((key, pool)) => *threads.entry(key).or_insert_with(|| {
                    let thread = source.entry(pool, key).and_then(|it| it.value().as_thread());
                    // A thread whose name was lost may be one that has to go.
                    let is_lost = thread.is_none() && key != 0 && source.is_partial;
                    !is_lost && self.allows(thread)
                }),
                None => self.allows(event.thread()),
            };
            match rules[event.type_index()] {
                Rule::Never => false,
                Rule::IfSelected => (!is_timed || in_time()) && (!by_thread || on_thread()),
                Rule::IfInTime => in_time(),
                Rule::Always => true,
            }
        }
    }

    fn rule(&self, ty: &Type) -> Rule {
        match &*ty.name {
            _ if !ty.is_event() || self.remove.types.iter().any(|list| list.allows(ty)) => {
                Rule::Never
            }
            "vmrec.Notice" => Rule::Always,
            name if name == "jdk.DataLoss" || ty.role() == Some(Role::Loss) => Rule::IfInTime,
            _ if self.keep.types.iter().all(|list| list.allows(ty)) => Rule::IfSelected,
            _ => Rule::Never,
        }
    }

    fn allows(&self, thread: Option<Thread>) -> bool {
        let is_kept = self.keep.threads.is_empty() || self.keep.matches(thread);
        !self.removes(thread) && is_kept
    }

    /// Whether this thread must not even be named by the events of others.
    pub fn removes(&self, thread: Option<Thread>) -> bool {
        self.remove.matches(thread)
    }

    /// A sentence for each name that matched nothing. A misspelt removal would leave a secret in
    /// the output, so that is an error, unless a wildcard shows that nothing need match. So is a
    /// misspelt name to keep, if no event was `kept`.
    pub fn unmatched(&self, types: &[Type], kept: u64) -> io::Result<Vec<String>> {
        let is_exact = |name: &String| !name.contains(['*', '?']);
        let mut exact = self.remove.unmatched(types, is_exact);
        if kept == 0 {
            exact.extend(self.keep.unmatched(types, is_exact));
        }
        if let Some(sentence) = exact.first() {
            let message = format!("nothing was written, since {sentence}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        Ok([&self.keep, &self.remove].iter().flat_map(|it| it.unmatched(types, |_| true)).collect())
    }
}

struct Matcher {
    /// One for each list of types that is not empty.
    types: Vec<Filter>,
    /// Each with whether it has matched.
    threads: Vec<(String, WildMatch, AtomicBool)>,
}

impl Matcher {
    fn new(names: &Names) -> Self {
        let Names { events, categories, threads } = names.clone();
        let pattern = |name: &String| {
            (name.trim().to_owned(), WildMatch::new(name.trim()), AtomicBool::new(false))
        };
        let mut types = vec![
            Filter { events, ..Filter::default() },
            Filter { categories, ..Filter::default() },
        ];
        types.retain(|list| !list.events.is_empty() || !list.categories.is_empty());
        Self { types, threads: threads.iter().map(pattern).collect() }
    }

    fn matches(&self, thread: Option<Thread>) -> bool {
        let Some(thread) = thread.filter(|_| !self.threads.is_empty()) else { return false };
        let (name, ids) = (thread.name(), [thread.java_id(), thread.os_id()]);
        let matching = self.threads.iter().filter(|(text, pattern, _)| {
            name.as_ref().is_some_and(|name| pattern.matches(name))
                || text.parse().is_ok_and(|id| ids.contains(&Some(id)))
        });
        matching.map(|(.., matched)| matched.store(true, Ordering::Relaxed)).count() > 0
    }

    fn unmatched(&self, types: &[Type], asked: impl Fn(&String) -> bool) -> Vec<String> {
        let of_types = self.types.iter().cloned().flat_map(|mut list| {
            list.events.retain(&asked);
            list.categories.retain(&asked);
            list.unmatched(types.iter())
        });
        let threads = self.threads.iter();
        let threads =
            threads.filter(|(name, _, seen)| asked(name) && !seen.load(Ordering::Relaxed));
        let threads = threads.map(|(name, ..)| format!("no thread matches `{name}`"));
        of_types.chain(threads).collect()
    }
}

pub(super) fn is_thread(ty: &Type) -> bool {
    ty.name == "java.lang.Thread"
}
