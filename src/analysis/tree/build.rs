//! Merges weighted stacks into a tree.

use super::weights::Weight;
use super::{Grouping, Node, Shape, TreeOptions};
use crate::timeline::{Branches, Function, KindId, LabelId, StackId, Symbols};
use foldhash::HashMap;
use std::cmp::Reverse;

const ROOT: u32 = 0;

/// The names and the nodes of a tree. For a node per thread, the weights come in order of thread.
pub(super) fn build(
    symbols: &Symbols,
    options: &TreeOptions,
    weights: &[Weight],
) -> (Vec<String>, Vec<Node>) {
    let mut names = Names::default();
    let mut draft = Draft::new(names.id("all".into()));
    let key = |id| names.id(group_name(&symbols[id], options.by));
    let keys: Vec<u32> = symbols.functions().map(key).collect();
    let no_stack = names.id("(no stack)".into());
    let mut leaves = HashMap::default();
    let merges = options.by != Grouping::Method;

    // For each stack: the top that it was last placed under, and its node there.
    let mut placed = vec![(u32::MAX, ROOT); symbols.stacks().len()];
    let mut path = Vec::new();
    for weight in weights.iter().filter(|weight| weight.amount > 0) {
        let top = match options.per_thread {
            true => {
                draft.child(ROOT, names.id(format!("[thread {}]", symbols[weight.thread].name)))
            }
            false => ROOT,
        };
        let step = |draft: &mut Draft, node: u32, name| match draft.nodes[node as usize].name {
            same if merges && same == name && node != top => node,
            _ => draft.child(node, name),
        };
        let mut stack = weight.stack;
        while stack != StackId::EMPTY && placed[stack.index()].0 != top {
            path.push(stack);
            stack = symbols[stack].caller;
        }
        let mut node = if stack == StackId::EMPTY { top } else { placed[stack.index()].1 };
        while let Some(stack) = path.pop() {
            node = step(&mut draft, node, keys[symbols[stack].function.index()]);
            placed[stack.index()] = (top, node);
        }
        if let Some(leaf) = weight.leaf {
            let name = leaves.entry(leaf).or_insert_with(|| names.id(leaf_name(symbols, leaf)));
            node = draft.child(node, *name);
        } else if node == top {
            node = draft.child(node, no_stack);
        }
        draft.weigh(node, weight.amount, weight.amount);
    }

    let top_depth = u32::from(options.per_thread);
    let draft = match options.shape {
        Shape::Forward => draft.summed(),
        Shape::Reverse => draft.reversed(top_depth).summed(),
        Shape::Flat => Draft::flat(&draft.summed().depth_first(|_| ()), top_depth, names.0.len()),
    };
    let names = names.into_list();
    let is_row = |node: &Node| options.shape == Shape::Flat && node.depth > top_depth;
    let nodes = draft.depth_first(|node| {
        (Reverse((is_row(node).then_some(node.own), node.total)), &names[node.name as usize])
    });
    (names, nodes)
}

fn group_name(function: &Function, by: Grouping) -> String {
    let (name, placeholder) = match by {
        Grouping::Method => return function.full_name(),
        Grouping::Class => (function.module.as_str(), "(no module)"),
        Grouping::Package => (function.package(), "(top level)"),
    };
    if name.is_empty() { placeholder } else { name }.to_owned()
}

pub(crate) fn leaf_name(symbols: &Symbols, label: LabelId) -> String {
    match symbols.kind_of(label) {
        _ if symbols[label].kind == KindId::GC => "[GC]".into(),
        "host" => format!("[host] {}", symbols[label].name),
        kind => format!("[{kind}]"),
    }
}

#[derive(Default)]
struct Names(HashMap<String, u32>);

impl Names {
    fn id(&mut self, name: String) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(name).or_insert(next)
    }

    fn into_list(self) -> Vec<String> {
        let mut list = vec![String::new(); self.0.len()];
        self.0.into_iter().for_each(|(name, id)| list[id as usize] = name);
        list
    }
}

/// A tree that is being built. A node comes after its parent.
struct Draft {
    nodes: Vec<Node>,
    parents: Vec<u32>,
    branches: Branches<u32>,
}

impl Draft {
    fn new(name: u32) -> Self {
        let root = Node { name, depth: 0, own: 0, total: 0 };
        Self { nodes: vec![root], parents: vec![ROOT], branches: Branches::new() }
    }

    fn child(&mut self, parent: u32, name: u32) -> u32 {
        let (child, is_new) = self.branches.child(parent, name, |node| self.nodes[node].name);
        if is_new {
            let depth = self.nodes[parent as usize].depth + 1;
            self.nodes.push(Node { name, depth, own: 0, total: 0 });
            self.parents.push(parent);
        }
        child
    }

    fn weigh(&mut self, node: u32, own: i64, total: i64) {
        let node = &mut self.nodes[node as usize];
        (node.own, node.total) = (node.own.saturating_add(own), node.total.saturating_add(total));
    }

    fn summed(mut self) -> Self {
        for index in (1..self.nodes.len()).rev() {
            self.weigh(self.parents[index], 0, self.nodes[index].total);
        }
        self
    }

    /// Turns each path round, below the nodes at `top_depth`.
    fn reversed(self, top_depth: u32) -> Self {
        let mut reversed = Self::new(self.nodes[0].name);
        let mut path = Vec::new();
        for (index, end) in self.nodes.iter().enumerate().filter(|(_, node)| node.own > 0) {
            let mut at = index;
            while self.nodes[at].depth > top_depth {
                path.push(self.nodes[at].name);
                at = self.parents[at] as usize;
            }
            let top = if top_depth == 0 { ROOT } else { reversed.child(ROOT, self.nodes[at].name) };
            let node = path.drain(..).fold(top, |node, name| reversed.child(node, name));
            reversed.weigh(node, end.own, end.own);
        }
        reversed
    }

    /// One row for each name under each node at `top_depth`, from nodes in depth-first order.
    fn flat(nodes: &[Node], top_depth: u32, names: usize) -> Self {
        let mut flat = Self::new(nodes[0].name);
        flat.weigh(ROOT, 0, nodes[0].total);
        let (mut top, mut path, mut on_path) = (ROOT, Vec::new(), vec![0u32; names]);
        for node in &nodes[1..] {
            for name in path.drain(node.depth as usize - 1..) {
                on_path[name as usize] -= 1;
            }
            let parent = if node.depth == top_depth { ROOT } else { top };
            let row = flat.child(parent, node.name);
            top = if node.depth == top_depth { row } else { top };
            let is_outermost = on_path[node.name as usize] == 0;
            flat.weigh(row, node.own, if is_outermost { node.total } else { 0 });
            on_path[node.name as usize] += 1;
            path.push(node.name);
        }
        flat
    }

    /// The nodes in depth-first order, with siblings in order of a key.
    fn depth_first<K: Ord>(self, key: impl Fn(&Node) -> K) -> Vec<Node> {
        let Self { nodes, parents, .. } = self;
        let parent = |index: usize| parents[index] as usize;
        let mut sizes = vec![1u32; nodes.len()];
        for index in (1..nodes.len()).rev() {
            sizes[parent(index)] += sizes[index];
        }
        let has_siblings = |&index: &usize| sizes[index] + 1 < sizes[parent(index)];
        let mut siblings: Vec<usize> = (1..nodes.len()).filter(has_siblings).collect();
        siblings.sort_unstable_by_key(|&index| (parent(index), key(&nodes[index])));
        // First how many nodes come between a node and its parent, then its place.
        let mut places = vec![0; nodes.len()];
        for pair in siblings.windows(2).filter(|pair| parent(pair[0]) == parent(pair[1])) {
            places[pair[1]] = places[pair[0]] + sizes[pair[0]];
        }
        let mut placed = nodes.clone();
        for index in 1..nodes.len() {
            places[index] += places[parent(index)] + 1;
            placed[places[index] as usize] = nodes[index];
        }
        placed
    }
}
