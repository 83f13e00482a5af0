//! What a result must own up to: damage, lost events and the recording's own notices.

use crate::schema::Role;
use crate::text::Nanos;
use crate::timeline::{Gap, Notice, NoticeCode, Timeline};
use serde::Serialize;

/// What limits a result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caveats {
    /// Whether nothing that the result rests on was lost or damaged.
    pub complete: bool,
    /// Stretches in which such events were lost.
    pub gaps: Vec<RunGap>,
    /// What the input says about itself.
    pub notices: Vec<Notice>,
    /// What the reader found wrong with it.
    pub findings: Vec<Notice>,
}

/// A gap, and the run that it is in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunGap {
    /// The run's place in the timeline.
    pub run: usize,
    /// The gap.
    #[serde(flatten)]
    pub gap: Gap,
}

impl Caveats {
    /// The caveats of a result that rests on events with these roles.
    pub fn of(timeline: &Timeline, roles: &[Role]) -> Self {
        let mut caveats = Self { findings: timeline.findings.clone(), ..Self::default() };
        for (index, run) in timeline.runs.iter().enumerate() {
            let gaps = run.gaps.iter().filter(|gap| gap.may_hide(roles));
            caveats.gaps.extend(gaps.map(|gap| RunGap { run: index, gap: gap.clone() }));
        }
        let mut seen = foldhash::HashSet::default();
        let notices = timeline.runs.iter().flat_map(|run| {
            let needs_pauses = roles.contains(&Role::Pause) && !run.is_companion;
            run.notices
                .iter()
                .filter(move |it| needs_pauses || it.code != NoticeCode::PausesUnknown)
        });
        caveats.notices = notices.filter(|&it| seen.insert(it)).cloned().collect();
        caveats.complete = caveats.gaps.is_empty() && !caveats.is_damaged();
        caveats
    }

    /// Whether a part of the input could not be read.
    pub fn is_damaged(&self) -> bool {
        self.notices
            .iter()
            .chain(&self.findings)
            .any(|notice| notice.code == NoticeCode::Incomplete)
    }

    /// The notices and the gaps, as sentences.
    pub fn messages(&self) -> Vec<String> {
        let lost = self.gaps.first().map(|RunGap { gap, .. }| {
            let others = match self.gaps.len() - 1 {
                0 => String::new(),
                1 => " and in 1 more gap".to_owned(),
                more => format!(" and in {more} more gaps"),
            };
            format!(
                "events were lost from {} to {} ({}){others}, so the figures may be too low",
                Nanos(gap.start),
                Nanos(gap.end),
                gap.reason
            )
        });
        self.notices.iter().map(|notice| notice.message.clone()).chain(lost).collect()
    }

    pub(super) fn inform(&mut self, message: String) {
        self.notices.push(Notice { code: NoticeCode::Info, message });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::timeline::Run;

    #[test]
    fn a_profilers_run_beside_a_jvms_is_excused_its_pauses_but_not_its_damage() {
        let notice = |code| Notice { code, message: String::new() };
        let mut run = Run::default();
        run.is_companion = true;
        run.notices = vec![notice(NoticeCode::PausesUnknown), notice(NoticeCode::Incomplete)];
        let caveats =
            Caveats::of(&Timeline { runs: vec![run], ..Timeline::default() }, Gap::PAUSES);
        assert_eq!(caveats.notices, [notice(NoticeCode::Incomplete)]);
        assert!(!caveats.complete);
    }
}
