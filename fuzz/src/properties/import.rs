//! Any bytes as a log or a trace: they are refused, or they give a sound recording.

use super::{analyses, assert_intact, reader, share_out};
use std::io::{Cursor, Write};
use std::sync::Arc;
use vmrec::analysis::{Selection, Sliding};
use vmrec::import::{self, Catalog, Detail, Format, Log, Options};
use vmrec::read::Stream;
use vmrec::report::phoneme::{ParsePauses, Source};
use vmrec::timeline::gc::GcTimeline;
use vmrec::timeline::{Load, Timeline};

pub fn check_text(data: &[u8], format: Format) {
    let options = &Options::default();
    let Some(recording) = imported(data, format, options) else { return };
    let with_windows_line_ends = || {
        let Some(text) = str::from_utf8(data).ok().filter(|it| !it.contains('\r')) else { return };
        let saved = imported(text.replace('\n', "\r\n").as_bytes(), format, options);
        assert_eq!(saved.as_deref().map(pauses), Some(pauses(&recording)));
    };
    share_out(
        data,
        &[&|| check_recording(data, format, options, &recording), &with_windows_line_ends],
    );
}

/// An input is a trace and then, from its version on, a catalogue.
pub fn check_trace(data: &[u8]) {
    let version = data.windows(4).rposition(|it| it == b"5.1\n" || it == b"5.0\n");
    let (trace, catalog) = data.split_at(version.unwrap_or(data.len()));
    let options = &mut Options::default();
    options.catalog = Arc::new(Catalog::parse(catalog).unwrap_or_default());
    if let Some(recording) = imported(trace, Format::Trace, options) {
        check_recording(trace, Format::Trace, options, &recording);
    }
}

fn check_recording(data: &[u8], format: Format, options: &Options, recording: &[u8]) {
    assert_intact(recording);
    let with_less_detail = || {
        let mut options = options.clone();
        options.detail = Detail::Pauses;
        let less = imported(data, format, &options);
        assert_eq!(less.as_deref().map(pauses), Some(pauses(recording)));
    };
    let analysed =
        || analyses::check(&GcTimeline::read(&mut reader(recording), &Load::all()).unwrap());
    let as_phoneme = || {
        let source = Source::read(&mut reader(recording), &Load::pauses(), true).unwrap();
        if let Ok(listing) = ParsePauses::of(&source, &Selection::default(), Sliding::default()) {
            // A long pause is a line for each millisecond, so only the start is written.
            _ = write!(Cursor::new([0; 4096]), "{listing}");
        }
    };
    share_out(&data[1..], &[&with_less_detail, &analysed, &as_phoneme]);
}

fn imported(data: &[u8], format: Format, options: &Options) -> Option<Vec<u8>> {
    let log = Log::recognise(Stream::new("log", Cursor::new(data.to_vec()))).ok()??;
    let mut recording = Vec::new();
    (log.format() == format).then(|| import::write(vec![log], options, &mut recording).unwrap())?;
    Some(recording)
}

/// When each pause starts and how long it lasts.
fn pauses(recording: &[u8]) -> Vec<(i64, i64)> {
    let timeline = Timeline::read(&mut reader(recording), &Load::pauses()).unwrap();
    let of_runs = timeline.runs.iter().flat_map(|run| run.pauses.iter().map(move |it| (run, it)));
    of_runs.map(|(run, it)| (run.start_unix_ns.saturating_add(it.start), it.duration())).collect()
}
