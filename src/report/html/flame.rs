//! The call trees that the flame graph can show.

use super::embed::{Column, Names};
use super::if_any;
use crate::analysis::{During, Error, Grouping, Source, Tree, TreeOptions, Unit};
use crate::limits::html::MAX_NODES;
use crate::timeline::Timeline;
use rayon::prelude::*;
use serde::Serialize;
use std::cmp::Reverse;

const GROUPINGS: [Grouping; 3] = [Grouping::Method, Grouping::Class, Grouping::Package];

#[derive(Debug, Serialize)]
pub(super) struct Flames {
    pub sources: Vec<Flame>,
    names: Names,
    /// What the groupings are called: a script has no classes.
    #[serde(skip)]
    pub groupings: [&'static str; 3],
}

/// One set of samples, by each of the [`GROUPINGS`].
#[derive(Debug, Serialize)]
pub(super) struct Flame {
    pub title: &'static str,
    unit: Unit,
    trees: Vec<Nodes>,
}

/// The heaviest nodes of a [`Tree`], in its order.
#[derive(Debug, Serialize)]
struct Nodes {
    name: Column,
    depth: Column,
    own: Vec<i64>,
    total: Vec<i64>,
    left_out: usize,
}

impl Flames {
    pub fn of(timeline: &Timeline, thread: Option<&str>) -> Result<Self, Error> {
        let frames = || timeline.runs.iter().flat_map(|run| &run.frames);
        let is_sampled = timeline.runs.iter().any(|run| !run.samples.is_empty());
        let whole = if is_sampled { "Whole run" } else { "Pauses and host calls" };
        let mut wanted = vec![(whole, Source::Execution, None)];
        if frames().any(|frame| frame.is_late()) {
            wanted.push(("Late frames", Source::Execution, Some(During::Missed)));
        }
        wanted.push(("Allocation", Source::Allocation, None));
        let grow = |(title, source, during)| {
            let thread = thread.map(str::to_owned);
            let options = TreeOptions { source, during, thread, ..TreeOptions::default() };
            Ok((title, if_any(Tree::by_each(timeline, &options, GROUPINGS))?))
        };
        let grown = wanted.into_par_iter().map(grow).collect::<Result<Vec<_>, Error>>()?;

        let (mut names, mut sources) = (Names::default(), Vec::new());
        for (title, trees) in grown {
            if let Some(trees) = trees.filter(|trees| trees[0].total() > 0) {
                let nodes = trees.iter().map(|tree| Nodes::of(tree, &mut names)).collect();
                sources.push(Flame { title, unit: trees[0].unit, trees: nodes });
            }
        }
        let symbols = &timeline.symbols;
        let groupings = match symbols.functions().any(|id| symbols[id].parameters.is_some()) {
            true => ["Method", "Class", "Package"],
            false => ["Function", "Module", "Folder"],
        };
        Ok(Self { sources, names, groupings })
    }
}

impl Nodes {
    fn of(tree: &Tree, names: &mut Names) -> Self {
        // A parent weighs no less than its child and comes first, so it is kept if the child is.
        let rank = |&at: &usize| (Reverse(tree.nodes[at].total), at);
        let mut kept: Vec<_> = (0..tree.nodes.len()).collect();
        if kept.len() > MAX_NODES {
            kept.select_nth_unstable_by_key(MAX_NODES, rank);
            kept.truncate(MAX_NODES);
            kept.sort_unstable();
        }
        let nodes = || kept.iter().map(|&at| &tree.nodes[at]);
        Self {
            name: nodes().map(|node| names.number(tree.name(node))).collect(),
            depth: nodes().map(|node| node.depth.into()).collect(),
            own: nodes().map(|node| node.own).collect(),
            total: nodes().map(|node| node.total).collect(),
            left_out: tree.nodes.len() - kept.len(),
        }
    }
}
