//! What a [timeline](crate::timeline) means: pauses, hitches, blame, call trees, budgets and diffs.
//!
//! Each analysis is a pure function, called `of`, whose result is plain data. It serialises as the
//! command's `--json`, and [`report::text`](crate::report::text) shows it to people.
//!
//! ```no_run
//! use vmrec::analysis::{Pauses, Selection, Sliding};
//! use vmrec::timeline::{Load, Timeline};
//!
//! let timeline = Timeline::open("run.jfr", &Load::pauses())?;
//! for hitch in Pauses::of(&timeline, &Selection::default(), Sliding::default())?.hitches {
//!     println!("{} ns paused in a window from {} ns", hitch.worst_paused_ns, hitch.worst_start_ns);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

mod caveats;
mod check;
mod diff;
mod distribution;
mod error;
mod fleet;
pub mod gc;
mod hitches;
mod mmu;
mod parts;
mod pauses;
mod split;
mod tree;
mod view;
mod why;

pub use caveats::{Caveats, RunGap};
pub use check::{Amount, Budgets, Check, Checked, Verdict};
pub use check::{Limit, MissedLimit, MmuLimit, Percent, PercentileLimit};
pub use diff::{Change, Diff, Profile, Trend};
pub use distribution::{Distribution, Spread};
pub use error::Error;
pub use fleet::{Fleet, Member, Tally};
pub use hitches::{Filling, Hitch, Sliding};
pub use mmu::{Mmu, MmuWindow};
pub use parts::{Cause, Part};
pub(crate) use pauses::worst_thread;
pub use pauses::{KindPauses, Pauses, RunPauses, ThreadPauses, Totals};
pub use tree::{During, Grouping, Node, Shape, Source, Tree, TreeOptions, Unit};
pub(crate) use tree::{Weight, leaf_name, weigh};
pub use view::Selection;
pub(crate) use view::View;
pub use why::{Missed, RankedCause, Why};
