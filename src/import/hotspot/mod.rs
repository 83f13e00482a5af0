//! HotSpot's GC logs, legacy and unified.
//!
//! Each line goes to the grammar that it fits, so a log may mix both, and the program's own output.
//! The grammars yield [`record`]s; [`log`] tells runs apart, [`run`] gives each pause its place, and
//! [`collections`] writes the events.

mod collections;
mod decorations;
mod fields;
mod legacy;
mod log;
mod record;
mod run;
mod unified;

pub(super) use record::Stamp;

use super::lines::{Line, Parser};
use super::output::Output;
use super::remarks::Place;
use log::Log;

pub(super) struct GcLog<'a> {
    legacy: legacy::Parser,
    unified: unified::Parser,
    log: Log<'a>,
}

impl<'a> GcLog<'a> {
    pub(super) fn new(out: Output<'a>) -> Self {
        Self { legacy: Default::default(), unified: Default::default(), log: Log::new(out) }
    }

    /// Whether anything so far was of a GC log.
    pub(super) fn is_recognised(&self) -> bool {
        self.log.recognised
    }

    /// The stamp of the first record that has one.
    pub(super) fn first_stamp(&self) -> Option<Stamp> {
        self.log.first_stamp
    }
}

impl<'a> Parser<'a> for GcLog<'a> {
    #[inline]
    fn line(&mut self, place: Place, line: Line<'_>) {
        self.log.line = place;
        let Line::Text(line) = line else { return self.log.too_long() };
        match decorations::split(line) {
            Some((decorations, message)) => self.unified.line(decorations, message, &mut self.log),
            None => self.legacy.line(line, &mut self.log),
        }
    }

    fn output(&mut self) -> &mut Output<'a> {
        &mut self.log.out
    }

    fn finish(mut self, files: &[String]) -> Output<'a> {
        self.legacy.abandon(&mut self.log);
        self.unified.abandon(&mut self.log);
        self.log.finish(files)
    }
}
