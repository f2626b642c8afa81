//! Totals for processes that share a name, a user or a control group.

use std::collections::HashMap;
use std::hash::Hash;

use super::rank::{self, Metric, heaviest};
use crate::OrderBy;
use crate::machine::{Detail, Gap, Observed, Process};
use crate::reading::Reading;

/// Dividing shared pages takes the kernel some 50 µs for each process. So where memory is not what
/// was asked about, a larger group's is estimated.
const MAX_MEASURED: usize = 500;
/// An estimate measures this many of the largest, and as many of the others.
const SAMPLE: usize = 64;

pub(crate) struct Group<'a, Key> {
    pub(crate) key: Key,
    pub(crate) members: Vec<&'a Process>,
    /// The members' total. For memory, each shared page counts once.
    pub(crate) weight: f64,
    pub(crate) metric: Metric,
}

/// The `count` heaviest groups, the heaviest first.
pub(crate) fn heaviest_groups<'a, Key: Clone + Hash + Ord>(
    processes: impl IntoIterator<Item = &'a Process>,
    key: impl Fn(&'a Process) -> Key,
    metric: Metric,
    count: usize,
    reading: &Reading,
) -> Result<Vec<Group<'a, Key>>, Gap> {
    let mut by_key = HashMap::<Key, Vec<_>>::new();
    for process in processes {
        by_key.entry(key(process)).or_default().push(process);
    }
    let group = |(key, members): (Key, Vec<&'a Process>)| {
        let weight = total(members.iter().map(|member| metric.weight(member)), reading);
        Group { key, members, weight, metric }
    };
    let mut candidates: Vec<_> = by_key.into_iter().map(group).collect();
    candidates.order_by(|a, b| b.weight.total_cmp(&a.weight).then_with(|| a.key.cmp(&b.key)));
    if metric != Metric::Memory {
        candidates.truncate(count);
        return Ok(candidates);
    }

    // Dividing shared pages is slow and can only shrink a total, so most groups never need it.
    let mut groups: Vec<Group<Key>> = Vec::new();
    for mut group in candidates {
        if groups.len() == count && groups.last().is_none_or(|last| group.weight <= last.weight) {
            break;
        }
        group.weight = proportional_memory(&group.members, reading)? as f64;
        groups.insert(groups.partition_point(|other| other.weight >= group.weight), group);
        groups.truncate(count);
    }
    Ok(groups)
}

impl<'a, Key> Group<'a, Key> {
    /// The members' memory, with each shared page counted once.
    pub(crate) fn memory(&self, reading: &Reading) -> Result<u64, Gap> {
        match self.metric {
            Metric::Memory => Ok(self.weight as u64),
            _ if self.members.len() > MAX_MEASURED => estimated_memory(&self.members, reading),
            _ => proportional_memory(&self.members, reading),
        }
    }

    pub(crate) fn heaviest_members(&self, count: usize) -> Vec<&'a Process> {
        // The group's total has noted the members whose weight is unknown.
        heaviest(self.members.iter().copied(), count, |it| self.metric.weight(it).ignoring_gap())
    }
}

/// The sum of what is known. If anything is not, the answer says that the sum is a lower bound.
pub(crate) fn total<T: std::iter::Sum>(
    parts: impl IntoIterator<Item = Observed<T>>,
    reading: &Reading,
) -> T {
    let mut is_lower_bound = false;
    let known = parts.into_iter().map(|part| part.noted(reading));
    let sum = known.inspect(|part| is_lower_bound |= part.is_none()).flatten().sum();
    if is_lower_bound {
        reading.note("A total that lacks some processes' figures is a lower bound.");
    }
    sum
}

/// The smaller members are taken to share as much of their memory as an even sample of them does.
fn estimated_memory(members: &[&Process], reading: &Reading) -> Result<u64, Gap> {
    let all = reading.processes(&[Detail::MemoryBound])?;
    let resident = |process: &Process| process.memory_bound.noted(reading).unwrap_or(0) as f64;
    let members = members.iter().filter_map(|member| rank::find(&all, member.pid));
    let ranked = heaviest(members, usize::MAX, |process| Some(resident(process)));
    let (largest, others) = ranked.split_at(SAMPLE.min(ranked.len()));
    let step = others.len().div_ceil(SAMPLE).max(1);
    let sample = Vec::from_iter(others.iter().copied().skip(step / 2).step_by(step));
    let [all, sampled] =
        [others, &sample].map(|part| part.iter().map(|it| resident(it)).sum::<f64>());
    let others = proportional_memory(&sample, reading)? as f64 * all / sampled.max(1.0);
    reading.note(format!(
        "mem_bytes of a group of over {MAX_MEASURED} processes is estimated from a sample. With sort=memory, all are measured."
    ));
    Ok(proportional_memory(largest, reading)? + others as u64)
}

fn proportional_memory(members: &[&Process], reading: &Reading) -> Result<u64, Gap> {
    let pids = members.iter().map(|member| member.pid);
    let members = reading.processes_among(pids, &[Detail::Memory, Detail::ProportionalMemory])?;
    let mut counts_in_full = false;
    let shares = members.iter().map(|member| {
        // A process without memory, such as a kernel thread, has nothing to divide.
        if member.memory == Observed::known(0) {
            return member.memory;
        }
        let share = member.proportional_memory.noted(reading);
        counts_in_full |= share.is_none();
        share.map_or(member.memory, Observed::known)
    });
    let sum = total(shares, reading);
    if counts_in_full {
        reading.note("Where a process's share is unknown, its shared pages count in full.");
    }
    Ok(sum)
}
