//! What an export remembers of each run once its chunks have passed.

use super::Error;
use crate::analysis::Caveats;
use crate::read::{self, Report};
use crate::schema::Role;
use crate::timeline::{Gap, Joined, Load, Notice, NoticeCode, Run, gaps_of};
use crate::wire::RecordingId;
use foldhash::HashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// What is remembered of a run. Times count from 1970.
pub(super) struct Entry {
    pub id: String,
    /// The file of its first chunk.
    pub source: String,
    pub labels: BTreeMap<String, String>,
    pub time: Range<i64>,
    pub gaps: Vec<Gap>,
    pub notices: Vec<Notice>,
    /// What to say if no chunk has the event that is to be taken as the frame.
    pub unknown_frame: Option<read::Error>,
}

/// The runs that have passed, in the order in which they first appeared.
#[derive(Default)]
pub(super) struct Ledger {
    pub runs: Vec<Entry>,
    places: HashMap<String, usize>,
}

impl Ledger {
    /// Adds a chunk, and returns the place of its run.
    pub fn add(&mut self, new: Entry) -> usize {
        let place = *self.places.entry(new.id.clone()).or_insert(self.runs.len());
        match self.runs.get_mut(place) {
            Some(run) => {
                run.time = run.time.start.min(new.time.start)..run.time.end.max(new.time.end);
                run.labels.extend(new.labels);
                run.gaps.extend(new.gaps);
                run.notices.extend(new.notices);
                run.unknown_frame = run.unknown_frame.take().and(new.unknown_frame);
            }
            None => self.runs.push(new),
        }
        place
    }

    /// Adds the gaps that damage and crashes left, and says what the export lacks.
    pub fn close(&mut self, report: &Report) -> Result<Caveats, Error> {
        if self.runs.iter().all(|run| run.unknown_frame.is_some())
            && let Some(error) = self.runs.last_mut().and_then(|run| run.unknown_frame.take())
        {
            return Err(error.into());
        }
        let place = |run: &RecordingId| self.places.get(&run.to_string()).copied();
        for (run, gap) in gaps_of(report, |run| Some(self.runs[place(run)?].time.end)) {
            self.runs[self.places[&run.to_string()]].gaps.push(gap);
        }
        let mut timeline = Joined::default().finish(report, &Load::pauses())?;
        for entry in &mut self.runs {
            entry.gaps.sort_by_key(|gap| gap.start);
            let since_start = |time: i64| time.saturating_sub(entry.time.start);
            let shifted = |gap: &Gap| Gap {
                start: since_start(gap.start),
                end: since_start(gap.end),
                // An export holds every type, so any loss counts.
                role: gap.role.or(Some(Role::Loss)),
                ..gap.clone()
            };
            let mut run = Run::default();
            run.gaps = entry.gaps.iter().map(shifted).collect();
            run.notices = entry.notices.clone();
            timeline.runs.push(run);
        }
        Ok(Caveats::of(&timeline, Role::ALL))
    }
}

/// A notice that has no bearing on what was written.
pub(super) fn information(message: String) -> Notice {
    Notice { code: NoticeCode::Info, message }
}
