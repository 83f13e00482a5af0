//! The analyses as one web page that needs no network and no other file.
//!
//! Words and tables are written here, so they read without JavaScript. The charts are drawn by the
//! scripts in `assets/`, from JSON in the page, with uPlot (`vendor/`). Whatever the size of the
//! recording, the page keeps within the [limits](crate::limits::html).
//!
//! ```no_run
//! use vmrec::report::html::{Options, Report};
//! use vmrec::timeline::{Load, gc::GcTimeline};
//!
//! let timeline = GcTimeline::read(&mut vmrec::input::open("run.jfr")?, &Load::all())?;
//! let mut options = Options::default();
//! options.files.push("run.jfr".into());
//! let report = Report::of(&timeline, &options)?;
//! report.write(std::fs::File::create("run.html")?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod curves;
mod diff;
mod embed;
mod flame;
mod gc;
mod late;
mod pauses;
mod summary;
mod table;
mod thin;
mod tracks;
mod windows;
mod words;

pub use diff::write_diff;

use crate::analysis::gc::Gc;
use crate::analysis::{Caveats, Error, Mmu, Pauses, Selection, Sliding, Why};
use crate::timeline::gc::GcTimeline;
use askama::Template;
use rayon::join;
use serde::Serialize;
use std::collections::HashSet;
use std::io;
use std::path::PathBuf;

/// What a [`Report`] is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The files that were read. The page leaves out their folders, for it will be passed on.
    pub files: Vec<PathBuf>,
    /// The page's title, in place of their names.
    pub title: Option<String>,
    /// The pauses that count.
    pub selection: Selection,
    /// The window that finds hitches, and that the page opens with.
    pub sliding: Sliding,
}

/// The page about one recording.
#[derive(Debug)]
pub struct Report {
    page: Page,
    caveats: Caveats,
}

#[derive(Debug, Template)]
#[template(path = "report.html")]
struct Page {
    title: String,
    summary: summary::Summary,
    late: Option<late::Section>,
    pauses: Option<pauses::Section>,
    gc: Option<gc::Section>,
    charts: Charts,
}

/// What the scripts draw.
#[derive(Debug, Serialize)]
struct Charts {
    sliding: Sliding,
    timeline: tracks::Tracks,
    flames: flame::Flames,
    histogram: Vec<curves::Bucket>,
    mmu: Vec<curves::Utilisation>,
}

impl Report {
    /// Analyses a timeline that was loaded with [`Load::all`](crate::timeline::Load::all).
    pub fn of(recording: &GcTimeline, options: &Options) -> Result<Self, Error> {
        let Options { files, title, selection, sliding } = options;
        let (timeline, thread) = (&recording.timeline, selection.thread.as_deref());
        let on_the_timeline = || {
            let (pauses, why) = join(
                || Pauses::of(timeline, selection, *sliding),
                || if_any(Why::of(timeline, thread, *sliding)),
            );
            let (pauses, why) = (pauses?, why?);
            let worst = why.as_ref().map(|why| late::worst(why, &pauses)).unwrap_or_default();
            let tracks = tracks::Tracks::of(recording, selection, &pauses, &worst)?;
            let late = why.as_ref().and_then(|why| late::Section::of(why, &worst, &tracks));
            Ok::<_, Error>((pauses, why, tracks, late))
        };
        let (on_the_timeline, (flames, (mmu, gc))) = join(on_the_timeline, || {
            join(
                || flame::Flames::of(timeline, thread),
                || join(|| if_any(Mmu::of(timeline, selection, &[])), || Gc::of(recording)),
            )
        });
        let ((pauses, why, tracks, late), mmu) = (on_the_timeline?, mmu?);
        let mmu = mmu.filter(|_| pauses.totals.lengths.count() > 0);
        let mut caveats = why.as_ref().map_or(&pauses.caveats, |why| &why.caveats).clone();
        let told: HashSet<_> = caveats.notices.iter().cloned().collect();
        caveats
            .notices
            .extend(pauses.caveats.notices.iter().filter(|it| !told.contains(it)).cloned());
        let names = || Vec::from_iter(files.iter().map(|file| words::file_name(file))).join(", ");
        let page = Page {
            title: words::name(&title.clone().unwrap_or_else(names)),
            summary: summary::Summary::of(&pauses, why.as_ref(), options, &caveats),
            late,
            pauses: pauses::Section::of(&pauses, mmu.as_ref(), &tracks),
            gc: gc::Section::of(&gc?, &tracks),
            charts: Charts {
                sliding: *sliding,
                histogram: curves::histogram(&pauses.totals.lengths),
                mmu: mmu.as_ref().map(|mmu| curves::utilisation(mmu, &tracks)).unwrap_or_default(),
                flames: flames?,
                timeline: tracks,
            },
        };
        Ok(Self { page, caveats })
    }

    /// What limits its figures. The page says so too.
    pub fn caveats(&self) -> &Caveats {
        &self.caveats
    }

    /// Writes the page.
    pub fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        out.write_all(self.page.render().map_err(io::Error::other)?.as_bytes())
    }
}

/// An analysis that finds no data leaves its section out.
fn if_any<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(Error::NoData(_)) => Ok(None),
        result => result.map(Some),
    }
}
