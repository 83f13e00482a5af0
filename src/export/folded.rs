//! Folded stacks: `outer;inner 42`, a line for each path of a call tree that has a weight.

use crate::analysis::Tree;
use crate::text::Printable;
use std::io::{self, Write};

/// Returns the number of lines.
pub(super) fn write(tree: &Tree, out: &mut impl Write) -> io::Result<u64> {
    // The format has no escapes, and a semicolon or a line break in a name would split it.
    let plain = |name: &String| Printable(name).to_string().replace(';', ":");
    let names: Vec<_> = tree.names.iter().map(plain).collect();
    let (mut path, mut ends, mut lines) = (String::new(), Vec::new(), 0);
    for node in tree.nodes.iter().skip(1) {
        ends.truncate(node.depth as usize - 1);
        path.truncate(ends.last().copied().unwrap_or(0));
        path.extend((node.depth > 1).then_some(';'));
        path.push_str(&names[node.name as usize]);
        ends.push(path.len());
        if node.own > 0 {
            writeln!(out, "{path} {}", node.own)?;
            lines += 1;
        }
    }
    Ok(lines)
}
