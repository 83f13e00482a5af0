//! Calling-context trees by method, class or package: forward, reverse and flat.
//!
//! A tree is one list of nodes, so nothing here recurses and no stack is too deep.

mod build;
mod weights;

pub(crate) use build::leaf_name;
pub(crate) use weights::{Weight, collect as weigh};

use super::{Caveats, Error};
use crate::schema::Role;
use crate::timeline::{Load, Timeline};
use serde::Serialize;
use std::io;

/// What a tree shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TreeOptions {
    /// The samples that it is made of.
    pub source: Source,
    /// What its nodes stand for.
    pub by: Grouping,
    /// How they are arranged.
    pub shape: Shape,
    /// Only this part of the time.
    pub during: Option<During>,
    /// Only the thread with this name or id.
    pub thread: Option<String>,
    /// Whether each thread gets a node of its own under the root.
    pub per_thread: bool,
}

/// The samples that a tree is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// Where threads ran. If samples carry their time, pauses and host calls are leaves beside them.
    #[default]
    Execution,
    /// Where threads allocated.
    Allocation,
}

/// What the nodes of a tree stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Grouping {
    /// Methods, or a script's functions.
    #[default]
    #[cfg_attr(feature = "cli", value(alias = "function"))]
    Method,
    /// Classes, or modules.
    #[cfg_attr(feature = "cli", value(alias = "module"))]
    Class,
    /// Packages, or folders.
    #[cfg_attr(feature = "cli", value(alias = "folder"))]
    Package,
}

/// How the nodes of a tree are arranged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// Callers above what they call.
    #[default]
    Forward,
    /// What ran above its callers, which carry its weight.
    Reverse,
    /// One row for each name, with recursion counted once.
    Flat,
}

/// A part of a recording's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum During {
    /// Late frames.
    Missed,
    /// Pauses, under the code that asked for them.
    Pauses,
    /// Windows of 30 ms that hold more than 10 ms of pauses.
    Hitches,
}

/// What the weights of a tree count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Nanoseconds.
    Ns,
    /// Samples.
    Samples,
    /// Bytes allocated.
    Bytes,
}

impl Unit {
    /// The roles of the events that such weights come from.
    pub(crate) fn roles(self) -> &'static [Role] {
        match self {
            Self::Ns => &[Role::Sample, Role::Pause, Role::Burst, Role::HostCall],
            Self::Samples => &[Role::Sample],
            Self::Bytes => &[Role::Allocation],
        }
    }
}

/// A call tree.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tree {
    /// What its weights count.
    pub unit: Unit,
    /// How it is arranged.
    pub shape: Shape,
    /// The names that nodes refer to.
    pub names: Vec<String>,
    /// The nodes, depth first from the root, with the heaviest of siblings first.
    pub nodes: Vec<Node>,
    /// What limits it.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// A node of a [`Tree`]. Its children are the nodes one level deeper that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Node {
    /// Its place in [`Tree::names`].
    pub name: u32,
    /// Its distance from the root.
    pub depth: u32,
    /// The weight of the stacks that end here.
    #[serde(rename = "self")]
    pub own: i64,
    /// The weight of the stacks that pass through it or end here.
    pub total: i64,
}

impl TreeOptions {
    /// The least that has to be loaded for this tree.
    pub fn load(&self) -> Load {
        let executed = self.source == Source::Execution;
        Load {
            samples: executed,
            host_calls: executed,
            allocations: !executed,
            frames: self.during == Some(During::Missed),
            stacks: true,
            sample_times: self.during.is_some(),
            allocation_times: self.during.is_some(),
            every_thread: self.thread.is_some(),
            ..Load::pauses()
        }
    }
}

impl Tree {
    /// Builds a tree from all the runs of a timeline.
    pub fn of(timeline: &Timeline, options: &TreeOptions) -> Result<Self, Error> {
        Self::by_each(timeline, options, [options.by]).map(|[tree]| tree)
    }

    /// A tree for each of these groupings, in place of [`TreeOptions::by`], for little more than the
    /// cost of one.
    pub(crate) fn by_each<const N: usize>(
        timeline: &Timeline,
        options: &TreeOptions,
        groupings: [Grouping; N],
    ) -> Result<[Self; N], Error> {
        let (unit, mut weights) = weights::collect(timeline, options)?;
        if options.per_thread {
            weights.sort_by_key(|weight| weight.thread);
        }
        let roles = unit.roles();
        Ok(groupings.map(|by| {
            let options = TreeOptions { by, ..options.clone() };
            let (names, nodes) = build::build(&timeline.symbols, &options, &weights);
            Self { unit, shape: options.shape, names, nodes, caveats: Caveats::of(timeline, roles) }
        }))
    }

    /// A node's name.
    pub fn name(&self, node: &Node) -> &str {
        &self.names[node.name as usize]
    }

    /// The weight of the whole tree.
    pub fn total(&self) -> i64 {
        self.nodes.first().map_or(0, |root| root.total)
    }

    /// Writes nested `{name, self, total, children}` objects. The root also has the unit and the
    /// caveats. Serde would recurse once for each level.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        let names: Vec<_> =
            self.names.iter().map(serde_json::to_string).collect::<Result<_, _>>()?;
        let mut number = itoa::Buffer::new();
        for (index, node) in self.nodes.iter().enumerate() {
            out.write_all(b"{\"name\":")?;
            out.write_all(names[node.name as usize].as_bytes())?;
            for (key, weight) in [(",\"self\":", node.own), (",\"total\":", node.total)] {
                out.write_all(key.as_bytes())?;
                out.write_all(number.format(weight).as_bytes())?;
            }
            if index == 0 {
                let mut extras = serde_json::to_value(&self.caveats)?;
                extras["unit"] = serde_json::to_value(self.unit)?;
                for (key, value) in extras.as_object().into_iter().flatten() {
                    write!(out, ",\"{key}\":{value}")?;
                }
            }
            out.write_all(b",\"children\":[")?;
            let next = self.nodes.get(index + 1).map(|next| next.depth);
            for _ in next.unwrap_or(0)..=node.depth {
                out.write_all(b"]}")?;
            }
            if next.is_some_and(|depth| depth <= node.depth) {
                out.write_all(b",")?;
            }
        }
        out.write_all(b"\n")
    }
}
