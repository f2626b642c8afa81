//! Ancestors and descendants, folded to fit.

use std::collections::{BinaryHeap, HashMap};

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use crate::analysis::forest::{Forest, Node};
use crate::analysis::groups::total;
use crate::analysis::rank::{self, Metric};
use crate::machine::{Detail, Gap, Observed, Process};
use crate::reading::Reading;
use crate::state::State;
use crate::units::tenths;
use crate::{Error, OrderBy, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESSES_TREE, "Process tree")
    .described(
        "What started a process, and what did it start? Ancestors and descendants, with subtree \
         totals, folded to fit.",
    )
    .taking(&[Argument::optional("pid", Kind::PID, "Omit for the whole machine")]);

const MAX_ROWS: usize = 28;
const ROWS_WITH_COMMANDS: usize = 18;
const MAX_ANCESTORS: usize = 20;
const CMD_BYTES: usize = 80;
/// When the tree does not fit, this many siblings of one name become one row.
const MIN_FOLD: usize = 3;

#[derive(Deserialize)]
pub(super) struct Args {
    pid: Option<Pid>,
}

#[derive(Serialize)]
pub(super) struct Tree {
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
    /// Where it tells siblings of one name apart and, in a small tree, wherever it has arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    cmd: Option<Text>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    processes: usize,
    cpu: f64,
    memory: u64,
}

/// One row: siblings, and the way to them as each level's position among its own.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Branch {
    weight: u64,
    position: std::cmp::Reverse<Vec<usize>>,
    members: Vec<Node>,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Tree, Error> {
    let mut processes = match args.pid {
        None => reading.processes(&[Detail::Cpu, Detail::Name, Detail::Memory])?,
        Some(_) => reading.processes(&[Detail::Cpu, Detail::Name])?,
    };
    args.pid.iter().try_for_each(|&pid| add_memory_of_family(&mut processes, pid, reading))?;
    let forest = Forest::new(&processes);
    let roots = match args.pid.map(|pid| forest.node(pid).ok_or(pid)) {
        None => forest.roots(),
        Some(Ok(node)) => vec![node],
        // It may exist and be hidden, which only asking for it tells.
        Some(Err(pid)) => {
            return Err(reading.process(pid, &[]).err().unwrap_or(Error::NoProcess(pid)));
        }
    };
    let above = roots.iter().take(1).flat_map(|&root| forest.lineage(root).skip(1));
    let mut ancestors: Vec<_> = above
        .map(|node| forest.process(node))
        .map(|process| Ancestor { pid: process.pid, name: process.name.cut(64) })
        .collect();
    reading.keep_first(&mut ancestors, MAX_ANCESTORS, "ancestors");

    let totals = subtree_totals(&forest, &roots, reading);
    let whole = Totals::sum(&roots, &totals);
    if whole.processes > 1 {
        reading.note(
            "total_mem_bytes counts a shared page again for each process that has it. \
             processes_top with group_by counts it once.",
        );
    }
    let layout = Layout { forest: &forest, totals, whole };
    let branches = layout.heaviest_branches(roots);
    let hidden = whole.processes - branches.iter().map(|it| it.members.len()).sum::<usize>();
    if hidden > 0 {
        reading.note(format!(
            "{hidden} lighter processes show only in the totals. Give a pid to open a branch."
        ));
    }
    let mut tree = Vec::from_iter(branches.iter().filter_map(|branch| layout.row(branch)));
    add_commands(&mut tree, reading)?;
    Ok(Tree { ancestors, tree })
}

fn add_commands(rows: &mut [Row], reading: &Reading) -> Result<(), Gap> {
    let has_room = rows.len() <= ROWS_WITH_COMMANDS;
    let needs_one =
        |row: &&Row| has_room || rows.iter().filter(|it| it.name == row.name).count() > 1;
    let shown = reading
        .processes_among(rows.iter().filter(needs_one).map(|row| row.pid), &[Detail::Program])?;
    let cmd = |it: &Process| it.cmd().noted(reading)?.cloned();
    for row in rows {
        let Some(process) = rank::find(&shown, row.pid) else { continue };
        let Some(own) = cmd(process) else { continue };
        let siblings = shown.iter().filter(|it| it.ppid == process.ppid && it.name == process.name);
        let shared =
            |other: Text| own.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let difference = siblings.filter_map(cmd).filter(|other| *other != own).map(shared).max();
        let difference = difference.or((has_room && own.contains(' ')).then_some(0));
        // A long common start, such as a JVM's class path, would use up all the room.
        row.cmd = difference.map(|at| match at.saturating_sub(CMD_BYTES / 2) {
            0 => own.cut(CMD_BYTES),
            start => own.excerpt(start, CMD_BYTES).after_ellipsis(),
        });
    }
    Ok(())
}

/// Memory is slow to read for a whole machine, and one branch needs only its own.
fn add_memory_of_family(processes: &mut [Process], pid: Pid, reading: &Reading) -> Result<(), Gap> {
    let forest = Forest::new(processes);
    let family = forest.descendants(forest.node(pid).into_iter().collect());
    let read =
        reading.processes_among(family.iter().map(|&it| processes[it].pid), &[Detail::Memory])?;
    for node in family {
        // One that has exited since holds none.
        let memory = rank::find(&read, processes[node].pid).map(|process| process.memory);
        processes[node].memory = memory.unwrap_or(Observed::known(0));
    }
    Ok(())
}

/// By node. Those that are not below `roots` stay empty.
fn subtree_totals(forest: &Forest, roots: &[Node], reading: &Reading) -> Vec<Totals> {
    let mut totals = vec![Totals::default(); forest.len()];
    for &node in forest.descendants(roots.to_vec()).iter().rev() {
        let process = forest.process(node);
        let own = Totals {
            processes: 1,
            cpu: total([Metric::Cpu.weight(process)], reading),
            memory: total([process.memory], reading),
        };
        totals[node] = own.plus(Totals::sum(forest.children(node), &totals));
    }
    totals
}

/// Chooses the rows.
struct Layout<'a> {
    forest: &'a Forest<'a>,
    totals: Vec<Totals>,
    whole: Totals,
}

impl Layout<'_> {
    /// Opens the heaviest branch first, until the rows run out. The result is in depth-first order.
    fn heaviest_branches(&self, roots: Vec<Node>) -> Vec<Branch> {
        // The whole machine is more readable without the kernel's many idle threads.
        let skips_idle = self.is_crowded() && roots.len() > 1;
        let is_worth_a_row = |&node: &Node| {
            !(skips_idle && self.forest.process(node).kernel_thread && self.totals[node].cpu < 1.0)
        };
        let mut waiting = BinaryHeap::from(self.branches(roots, &[]));
        let mut shown = Vec::new();
        while shown.len() < MAX_ROWS
            && let Some(branch) = waiting.pop()
        {
            let children = branch.members.iter().flat_map(|&node| self.forest.children(node));
            let children = children.copied().filter(is_worth_a_row).collect();
            waiting.extend(self.branches(children, &branch.position.0));
            shown.push(branch);
        }
        shown.order_by(|a, b| a.position.0.cmp(&b.position.0));
        shown
    }

    fn branches(&self, siblings: Vec<Node>, above: &[usize]) -> Vec<Branch> {
        let branch = |(place, members): (usize, Vec<Node>)| Branch {
            weight: Totals::sum(&members, &self.totals).share_of(self.whole),
            position: std::cmp::Reverse([above, &[place]].concat()),
            members,
        };
        self.fold(siblings).into_iter().enumerate().map(branch).collect()
    }

    fn fold(&self, siblings: Vec<Node>) -> Vec<Vec<Node>> {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for node in siblings {
            by_name.entry(&self.forest.process(node).name).or_default().push(node);
        }
        let mut rows = Vec::new();
        for namesakes in by_name.into_values() {
            if self.is_crowded() && namesakes.len() >= MIN_FOLD {
                rows.push(namesakes);
            } else {
                rows.extend(namesakes.into_iter().map(|node| vec![node]));
            }
        }
        rows.order_by(Vec::cmp);
        rows
    }

    fn is_crowded(&self) -> bool {
        self.whole.processes > MAX_ROWS
    }

    fn row(&self, Branch { position, members, .. }: &Branch) -> Option<Row> {
        let heaviest =
            members.iter().rev().max_by_key(|&&it| self.totals[it].share_of(self.whole))?;
        let (process, sum) = (self.forest.process(*heaviest), Totals::sum(members, &self.totals));
        Some(Row {
            depth: position.0.len() - 1,
            pid: process.pid,
            name: process.name.cut(64),
            count: members.len(),
            total_processes: sum.processes,
            total_cpu: tenths(sum.cpu),
            total_mem_bytes: sum.memory,
            cmd: None,
        })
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

    fn sum(nodes: &[Node], totals: &[Self]) -> Self {
        nodes.iter().fold(Self::default(), |sum, &node| sum.plus(totals[node]))
    }

    /// In millionths. A whole core counts as much as all the memory, or all the processes.
    fn share_of(self, whole: Self) -> u64 {
        let share = self.cpu / whole.cpu.max(100.0)
            + self.memory as f64 / whole.memory.max(1) as f64
            + self.processes as f64 / whole.processes.max(1) as f64;
        (share * 1e6) as u64
    }
}
