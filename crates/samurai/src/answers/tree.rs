//! Ancestors and descendants, folded to fit.

use std::collections::{BinaryHeap, HashMap};

use serde::Serialize;

use super::keep_first;
use crate::machine::{Detail, Process, Scope};
use crate::units::tenths;
use crate::{Error, Machine, Pid, Text};

const MAX_ROWS: usize = 28;
const MAX_ANCESTORS: usize = 20;
/// When the tree does not fit, this many siblings of one name become one row.
const MIN_FOLD: usize = 3;

#[derive(Serialize)]
pub(crate) struct Tree {
    /// The parent first.
    ancestors: Vec<Ancestor>,
    /// Depth first.
    tree: Vec<Row>,
}

#[derive(Serialize)]
struct Ancestor {
    pid: Pid,
    name: Text,
}

#[derive(Serialize)]
struct Row {
    depth: usize,
    pid: Pid,
    name: Text,
    /// How many siblings the row stands for.
    count: usize,
    /// This and the next two include all descendants, shown or not.
    total_processes: usize,
    total_cpu: f64,
    total_mem_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    processes: usize,
    cpu: f64,
    memory: u64,
}

/// Processes by their index in pid order.
struct Forest<'a> {
    processes: Vec<&'a Process>,
    parents: Vec<Option<usize>>,
    children: Vec<Vec<usize>>,
}

/// One row: siblings, and the way to them as each level's position among its own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    weight: u64,
    position: std::cmp::Reverse<Vec<usize>>,
    members: Vec<usize>,
}

pub(crate) fn tree(
    machine: &mut impl Machine,
    pid: Option<Pid>,
    notes: &mut Vec<String>,
) -> Result<Tree, Error> {
    match pid {
        None => machine.read(Scope::All, &[Detail::Cpu, Detail::Name, Detail::Memory])?,
        Some(_) => {
            machine.read(Scope::All, &[Detail::Cpu, Detail::Name])?;
            let forest = Forest::new(machine);
            let family = forest.descendants(forest.roots(pid)?);
            let pids: Vec<_> =
                family.into_iter().map(|index| forest.processes[index].pid).collect();
            machine.read(Scope::Only(&pids), &[Detail::Memory])?;
        }
    }
    let forest = Forest::new(machine);
    let roots = forest.roots(pid)?;
    let parent = |&index: &usize| forest.parents[index];
    let lineage = std::iter::successors(roots.first().and_then(parent), parent);
    let mut ancestors: Vec<_> = lineage
        .map(|index| forest.processes[index])
        .map(|process| Ancestor { pid: process.pid, name: process.program.name.cut(64) })
        .collect();
    keep_first(&mut ancestors, MAX_ANCESTORS, "ancestors", notes);
    Ok(Tree { ancestors, tree: forest.rows(roots, notes) })
}

impl<'a> Forest<'a> {
    fn new(machine: &'a impl Machine) -> Self {
        let processes: Vec<_> = machine.processes().collect();
        let pids: Vec<_> = processes.iter().map(|process| process.pid).collect();
        let mut parents: Vec<_> =
            processes.iter().map(|it| pids.binary_search(&it.ppid?).ok()).collect();
        // A reused pid can make a process seem its own ancestor. Each such ring is cut open.
        let mut visited_from = vec![None; pids.len()];
        for start in 0..pids.len() {
            let mut next = Some(start);
            while let Some(index) = next.filter(|&index| visited_from[index].is_none()) {
                visited_from[index] = Some(start);
                parents[index] =
                    parents[index].filter(|&parent| visited_from[parent] != Some(start));
                next = parents[index];
            }
        }
        let mut children = vec![Vec::new(); pids.len()];
        for (index, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                children[parent].push(index);
            }
        }
        Self { processes, parents, children }
    }

    fn roots(&self, pid: Option<Pid>) -> Result<Vec<usize>, Error> {
        let Some(pid) = pid else {
            return Ok((0..self.parents.len())
                .filter(|&index| self.parents[index].is_none())
                .collect());
        };
        let index = self.processes.binary_search_by_key(&pid, |process| process.pid);
        Ok(vec![index.map_err(|_| Error::no_process(pid))?])
    }

    /// `roots` and all below them, each after its parent.
    fn descendants(&self, roots: Vec<usize>) -> Vec<usize> {
        let (mut found, mut next) = (roots, 0);
        while let Some(&index) = found.get(next) {
            found.extend(&self.children[index]);
            next += 1;
        }
        found
    }

    /// Opens the heaviest branch first, until the rows run out.
    fn rows(&self, roots: Vec<usize>, notes: &mut Vec<String>) -> Vec<Row> {
        let mut totals = vec![Totals::default(); self.processes.len()];
        for &index in self.descendants(roots.clone()).iter().rev() {
            let process = self.processes[index];
            let cpu = process.cpu.map_or(0.0, f64::from);
            let own = Totals { processes: 1, cpu, memory: process.memory.unwrap_or_default() };
            totals[index] = own.plus(Totals::sum(&self.children[index], &totals));
        }
        let whole = Totals::sum(&roots, &totals);
        let branches = |siblings: Vec<usize>, above: &[usize]| {
            let rows = self.fold(siblings, whole.processes > MAX_ROWS).into_iter().enumerate();
            let branch = |(place, members): (usize, Vec<usize>)| Branch {
                weight: Totals::sum(&members, &totals).share_of(whole),
                position: std::cmp::Reverse([above, &[place]].concat()),
                members,
            };
            rows.map(branch).collect::<Vec<_>>()
        };

        // The whole machine is more readable without the kernel's many idle threads.
        let skips_idle = whole.processes > MAX_ROWS && roots.len() > 1;
        let worth_a_row = |index: &usize| {
            !(skips_idle && self.processes[*index].kernel_thread && totals[*index].cpu < 1.0)
        };
        let mut waiting = BinaryHeap::from(branches(roots, &[]));
        let mut shown = Vec::new();
        while shown.len() < MAX_ROWS
            && let Some(branch) = waiting.pop()
        {
            let children = branch.members.iter().flat_map(|&index| &self.children[index]);
            waiting.extend(branches(
                children.copied().filter(worth_a_row).collect(),
                &branch.position.0,
            ));
            shown.push(branch);
        }
        let hidden =
            whole.processes - shown.iter().map(|branch| branch.members.len()).sum::<usize>();
        if hidden > 0 {
            notes.push(format!(
                "{hidden} lighter processes show only in the totals. Give a pid to open a branch."
            ));
        }

        shown.sort_by(|a, b| a.position.0.cmp(&b.position.0));
        let rows = shown.into_iter().filter_map(|Branch { position, members, .. }| {
            let heaviest =
                members.iter().rev().max_by_key(|&&index| totals[index].share_of(whole))?;
            let (process, sum) = (self.processes[*heaviest], Totals::sum(&members, &totals));
            Some(Row {
                depth: position.0.len() - 1,
                pid: process.pid,
                name: process.program.name.cut(64),
                count: members.len(),
                total_processes: sum.processes,
                total_cpu: tenths(sum.cpu),
                total_mem_bytes: sum.memory,
            })
        });
        rows.collect()
    }

    fn fold(&self, siblings: Vec<usize>, crowded: bool) -> Vec<Vec<usize>> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for index in siblings {
            by_name.entry(&self.processes[index].program.name).or_default().push(index);
        }
        let mut rows = Vec::new();
        for namesakes in by_name.into_values() {
            if crowded && namesakes.len() >= MIN_FOLD {
                rows.push(namesakes);
            } else {
                rows.extend(namesakes.into_iter().map(|index| vec![index]));
            }
        }
        rows.sort();
        rows
    }
}

impl Totals {
    fn plus(self, other: Self) -> Self {
        Self {
            processes: self.processes + other.processes,
            cpu: self.cpu + other.cpu,
            memory: self.memory + other.memory,
        }
    }

    fn sum(indices: &[usize], totals: &[Self]) -> Self {
        indices.iter().fold(Self::default(), |sum, &index| sum.plus(totals[index]))
    }

    /// In millionths. A whole core counts as much as all the memory, or all the processes.
    fn share_of(self, whole: Self) -> u64 {
        let share = self.cpu / whole.cpu.max(100.0)
            + self.memory as f64 / whole.memory.max(1) as f64
            + self.processes as f64 / whole.processes.max(1) as f64;
        (share * 1e6) as u64
    }
}
