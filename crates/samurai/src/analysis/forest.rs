//! Who is whose parent.

use crate::machine::Process;
use crate::{Pid, lineage};

/// A place in the list of processes that a forest was made from.
pub(crate) type Node = usize;

pub(crate) struct Forest<'a> {
    processes: &'a [Process],
    parents: Vec<Option<Node>>,
    children: Vec<Vec<Node>>,
}

impl<'a> Forest<'a> {
    /// `processes` must be in pid order.
    pub(crate) fn new(processes: &'a [Process]) -> Self {
        let children = vec![Vec::new(); processes.len()];
        let mut forest = Self { processes, parents: Vec::new(), children };
        forest.parents = processes.iter().map(|process| forest.node(process.ppid?)).collect();
        for (node, parent) in forest.parents.iter().enumerate() {
            parent.inspect(|&parent| forest.children[parent].push(node));
        }
        forest.cut_rings();
        forest
    }

    /// A reused pid can make a process seem its own ancestor. No root leads to such a ring.
    fn cut_rings(&mut self) {
        let mut is_reached = vec![false; self.processes.len()];
        self.descendants(self.roots()).into_iter().for_each(|node| is_reached[node] = true);
        for node in 0..self.processes.len() {
            let in_ring = (!is_reached[node]).then(|| self.lineage(node).last()).flatten();
            if let Some(root) = in_ring
                && let Some(parent) = self.parents[root].take()
            {
                self.children[parent].retain(|&child| child != root);
                self.descendants(vec![root]).into_iter().for_each(|node| is_reached[node] = true);
            }
        }
    }

    pub(crate) fn node(&self, pid: Pid) -> Option<Node> {
        self.processes.binary_search_by_key(&pid, |process| process.pid).ok()
    }

    pub(crate) fn process(&self, node: Node) -> &'a Process {
        &self.processes[node]
    }

    pub(crate) fn len(&self) -> usize {
        self.processes.len()
    }

    pub(crate) fn roots(&self) -> Vec<Node> {
        (0..self.parents.len()).filter(|&node| self.parents[node].is_none()).collect()
    }

    pub(crate) fn children(&self, node: Node) -> &[Node] {
        &self.children[node]
    }

    /// `node`, its parent, and so on.
    pub(crate) fn lineage(&self, node: Node) -> impl Iterator<Item = Node> {
        lineage(node, |node| self.parents[node])
    }

    /// The processes that pass `test` and all below them, each once and after its parent.
    pub(crate) fn families(&self, test: impl Fn(&Process) -> bool) -> Vec<Node> {
        let mut belongs = vec![false; self.len()];
        let mut nodes = self.descendants(self.roots());
        nodes.retain(|&node| {
            belongs[node] =
                test(self.process(node)) || self.parents[node].is_some_and(|it| belongs[it]);
            belongs[node]
        });
        nodes
    }

    /// `roots` and all below them, each after its parent.
    pub(crate) fn descendants(&self, roots: Vec<Node>) -> Vec<Node> {
        let (mut found, mut next) = (roots, 0);
        while let Some(&node) = found.get(next) {
            found.extend(&self.children[node]);
            next += 1;
        }
        found
    }
}
