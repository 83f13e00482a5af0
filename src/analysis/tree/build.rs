//! Merges weighted stacks into a tree.

use super::weights::Weight;
use super::{Grouping, Node, Shape, TreeOptions};
use crate::timeline::{Function, KindId, LabelId, StackId, Symbols};
use foldhash::HashMap;
use std::cmp::Reverse;

const ROOT: u32 = 0;

/// The names and the nodes of a tree.
pub(super) fn build(
    symbols: &Symbols,
    options: &TreeOptions,
    mut weights: Vec<Weight>,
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
    if options.per_thread {
        weights.sort_by_key(|weight| weight.thread);
    }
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
        Shape::Flat => Draft::flat(&draft.summed().unordered(), top_depth, names.0.len()),
    };
    let names = names.into_list();
    let nodes = draft.ordered(&names, (options.shape == Shape::Flat).then_some(top_depth));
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

fn leaf_name(symbols: &Symbols, label: LabelId) -> String {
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
    children: HashMap<(u32, u32), u32>,
}

impl Draft {
    fn new(name: u32) -> Self {
        let root = Node { name, depth: 0, own: 0, total: 0 };
        Self { nodes: vec![root], parents: vec![ROOT], children: HashMap::default() }
    }

    fn child(&mut self, parent: u32, name: u32) -> u32 {
        *self.children.entry((parent, name)).or_insert_with(|| {
            let depth = self.nodes[parent as usize].depth + 1;
            self.nodes.push(Node { name, depth, own: 0, total: 0 });
            self.parents.push(parent);
            self.nodes.len() as u32 - 1
        })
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

    /// The nodes in depth-first order, with siblings in order of their birth.
    fn unordered(self) -> Vec<Node> {
        let order: Vec<u32> = (1..self.nodes.len() as u32).collect();
        self.depth_first(&order)
    }

    /// The nodes in depth-first order. Siblings go by total, or below `by_own_below` by self weight.
    fn ordered(self, names: &[String], by_own_below: Option<u32>) -> Vec<Node> {
        let mut order: Vec<u32> = (1..self.nodes.len() as u32).collect();
        order.sort_unstable_by_key(|&index| {
            let node = &self.nodes[index as usize];
            let own =
                if by_own_below.is_some_and(|depth| node.depth > depth) { node.own } else { 0 };
            (self.parents[index as usize], Reverse((own, node.total)), &names[node.name as usize])
        });
        self.depth_first(&order)
    }

    /// `order` lists every node but the root, each after its parent and its elder siblings.
    fn depth_first(self, order: &[u32]) -> Vec<Node> {
        let Self { nodes, parents, .. } = self;
        let mut sizes = vec![1u32; nodes.len()];
        for index in (1..nodes.len()).rev() {
            sizes[parents[index] as usize] += sizes[index];
        }
        // Where the next child of each node goes.
        let mut next = vec![1u32; nodes.len()];
        let mut placed = nodes.clone();
        for index in order.iter().map(|&index| index as usize) {
            let place = next[parents[index] as usize];
            next[parents[index] as usize] += sizes[index];
            next[index] = place + 1;
            placed[place as usize] = nodes[index];
        }
        placed
    }
}
