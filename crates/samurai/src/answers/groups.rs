//! Totals for processes that share a name, a user or a control group.

use std::collections::HashMap;

use serde::Serialize;

use super::OrUnknown;
use super::processes::{candidates, heaviest};
use crate::machine::{Detail, IoRate, Process, Scope};
use crate::request::{GroupBy, Sort, Top};
use crate::units::tenths;
use crate::{Error, Machine, Pid, Text};

#[derive(Serialize)]
pub(crate) struct Group {
    #[serde(flatten)]
    key: Key,
    pub(super) count: usize,
    cpu: f64,
    /// Shared pages count once.
    mem_bytes: u64,
    #[serde(flatten)]
    io: Option<IoRate>,
    /// Whether the others together weigh at least half as much as the heaviest.
    #[serde(skip)]
    pub(super) is_spread: bool,
    /// The heaviest few.
    pids: Vec<Pid>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Key {
    Name(OrUnknown),
    User(OrUnknown),
    Cgroup(OrUnknown),
}

struct Members {
    key: Option<Text>,
    pids: Vec<Pid>,
    weight: f64,
}

pub(crate) fn top_groups(
    machine: &mut impl Machine,
    top: Top,
    by: GroupBy,
    notes: &mut Vec<String>,
) -> Result<Vec<Group>, Error> {
    type Shared = fn(&Process) -> Option<&Text>;
    let (detail, shared, key): (_, Shared, fn(_) -> _) = match by {
        GroupBy::Name => (Detail::Name, |process| Some(&process.program.name), Key::Name),
        GroupBy::User => (Detail::Program, |process| process.program.user.as_ref(), Key::User),
        GroupBy::Cgroup => (Detail::Cgroup, |process| process.cgroup.as_ref(), Key::Cgroup),
    };
    let mut by_key = HashMap::new();
    for process in candidates(machine, top, &[detail], notes)? {
        let empty = || Members { key: shared(process).cloned(), pids: Vec::new(), weight: 0.0 };
        let members = by_key.entry(shared(process)).or_insert_with(empty);
        members.pids.push(process.pid);
        members.weight += top.sort.weight(process).unwrap_or_default();
    }
    let mut waiting: Vec<_> = by_key.into_values().collect();
    waiting.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.key.cmp(&b.key)));

    // Dividing shared pages is slow and can only shrink a total, so most groups never need it.
    let mut groups: Vec<Group> = Vec::new();
    let mut estimated = 0;
    for members in waiting {
        if let Some(last) = groups.get(top.count - 1)
            && (top.sort != Sort::Memory || members.weight <= last.mem_bytes as f64)
        {
            break;
        }
        machine.read(Scope::Only(&members.pids), &[Detail::Memory, Detail::ProportionalMemory])?;
        let processes: Vec<_> =
            members.pids.iter().filter_map(|&pid| machine.process(pid)).collect();
        estimated += processes
            .iter()
            .filter(|it| it.proportional_memory.is_none() && it.memory > Some(0))
            .count();
        groups.push(Group::new(
            key(OrUnknown::cut(members.key.as_ref(), 200)),
            &processes,
            top.sort,
        ));
        if top.sort == Sort::Memory {
            groups.sort_by_key(|group| std::cmp::Reverse(group.mem_bytes));
        }
    }
    groups.truncate(top.count);
    groups.retain(|group| group.count > 0);
    if estimated > 0 {
        notes.push(format!(
            "What some processes ({estimated}) share is hidden, so their memory counts in full."
        ));
    }
    Ok(groups)
}

impl Group {
    fn new(key: Key, processes: &[&Process], sort: Sort) -> Self {
        let rates = processes.iter().filter_map(|process| process.io);
        let io = rates.reduce(|sum, io| IoRate {
            read_bytes_per_sec: sum.read_bytes_per_sec + io.read_bytes_per_sec,
            write_bytes_per_sec: sum.write_bytes_per_sec + io.write_bytes_per_sec,
        });
        let heaviest = heaviest(processes.iter().copied(), 3, |process| sort.weight(process));
        let weigh =
            |processes: &[&Process]| processes.iter().filter_map(|it| sort.weight(it)).sum::<f64>();
        let first = weigh(heaviest.get(..1).unwrap_or_default());
        Self {
            key,
            is_spread: first > 0.0 && weigh(processes) >= 1.5 * first,
            count: processes.len(),
            cpu: tenths(
                processes.iter().filter_map(|process| process.cpu).fold(0.0, |sum, cpu| sum + cpu),
            ),
            mem_bytes: processes.iter().filter_map(|it| it.proportional_memory.or(it.memory)).sum(),
            io: io.filter(|_| sort == Sort::Io),
            pids: heaviest.iter().map(|process| process.pid).collect(),
        }
    }
}
