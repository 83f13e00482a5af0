//! `tree`: indented, or flat.

use super::{FAINT, PLAIN, grouped, line, nanos, own_up, percent};
use crate::analysis::{Shape, Tree, Unit};
use crate::text::Size;
use std::fmt::{self, Display, Formatter};

/// Deeper levels are numbered, not indented, so that the text grows no faster than the tree.
const MAX_INDENT: u32 = 40;

/// A [`Tree`] as text, without its lightest nodes.
#[derive(Clone, Copy, Debug)]
pub struct TreeText<'a> {
    /// The tree.
    pub tree: &'a Tree,
    /// The share of the whole, from 0 to 1, under which a node is left out.
    pub min_share: f64,
}

impl Display for Tree {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        TreeText { tree: self, min_share: 0.005 }.fmt(f)
    }
}

impl Display for TreeText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let tree = self.tree;
        if tree.total() == 0 {
            line(f, PLAIN, "No sample falls in that time on that thread.")?;
            return own_up(f, &tree.caveats);
        }
        let share = |weight: i64| weight as f64 / tree.total() as f64;
        let figures = |weight: i64| {
            let amount = match tree.unit {
                Unit::Ns => nanos(weight),
                Unit::Samples => grouped(weight as u64),
                Unit::Bytes => Size(weight as u64).to_string(),
            };
            match weight {
                0 => String::new(),
                _ => format!("{amount} {:>7}", percent(share(weight))),
            }
        };
        let columns = |own: &str, total: &str| match tree.shape {
            Shape::Forward => format!("{total:>19} {own:>19}"),
            Shape::Flat => format!("{own:>19} {total:>19}"),
            Shape::Reverse => format!("{total:>19}"),
        };
        let unit = if tree.unit == Unit::Samples { " samples" } else { "" };
        line(f, FAINT, &columns(&format!("self{unit}"), &format!("total{unit}")))?;
        let is_flat = tree.shape == Shape::Flat;
        let mut hidden = 0;
        for node in &tree.nodes {
            if share(node.total) < self.min_share {
                hidden += 1;
                continue;
            }
            let levels = node.depth - u32::from(is_flat && node.depth > 0);
            let mut text = columns(&figures(node.own), &figures(node.total));
            text += &" ".repeat(2 + levels.min(MAX_INDENT) as usize * 2);
            text.extend((levels > MAX_INDENT).then(|| format!("({levels}) ")));
            text.extend((tree.shape == Shape::Reverse && levels > 1).then_some("< "));
            line(f, PLAIN, &(text + tree.name(node)))?;
        }
        if hidden > 0 {
            let (hidden, min) = (grouped(hidden), percent(self.min_share));
            line(f, FAINT, &format!("{hidden} more under {min} each; --min 0% shows them."))?;
        }
        own_up(f, &tree.caveats)
    }
}
