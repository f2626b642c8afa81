//! The descriptors, the memory and the limits of one process. Nothing here is remembered.

use std::collections::HashMap;

use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Gap, MemoryKinds, Opened, ResourceLimit, Source};

use super::descriptors::each_descriptor;
use super::stat::Stat;
use crate::linux::access::Access;
use crate::linux::fields::{TaskCounts, column, field};
use crate::linux::proc::Proc;

pub(in crate::linux) fn descriptors(
    access: &mut Access,
    pid: Pid,
) -> Result<Vec<(Opened, usize)>, Gap> {
    access.of_process(pid, Source::Descriptors, move |proc| {
        // A leak is thousands of descriptors for one path, which is then masked only once.
        let mut by_link = HashMap::<Box<[u8]>, (Opened, usize)>::new();
        each_descriptor(proc, Stat::of_process(proc, pid)?.tasks(), |descriptor| {
            by_link.entry(descriptor.link.into()).or_insert_with(|| (descriptor.opened(), 0)).1 +=
                1;
            Ok(())
        })?;
        Ok(by_link.into_values().collect())
    })
}

pub(in crate::linux) fn memory_kinds(access: &mut Access, pid: Pid) -> Result<MemoryKinds, Gap> {
    access.of_process(pid, Source::MemoryUses, move |proc| {
        let status = proc.text(format!("{}/status", Stat::of_process(proc, pid)?.task_id))?;
        let bytes = |key| {
            field::<u64>(&status, key).map(|kib| kib.saturating_mul(1024)).ok_or(Errno::BADMSG)
        };
        Ok(MemoryKinds {
            anonymous_bytes: bytes("RssAnon:")?,
            file_bytes: bytes("RssFile:")?,
            shared_bytes: bytes("RssShmem:")?,
            swapped_bytes: bytes("VmSwap:")?,
            peak_bytes: bytes("VmHWM:")?,
        })
    })
}

pub(in crate::linux) fn bytes_written(access: &mut Access, pid: Pid) -> Result<u64, Gap> {
    access.of_process(pid, Source::Io, move |proc| {
        field(&proc.text(format!("{pid}/io"))?, "wchar:").ok_or(Errno::BADMSG)
    })
}

pub(in crate::linux) fn resource_limits(
    access: &mut Access,
    pid: Pid,
) -> Result<Vec<ResourceLimit>, Gap> {
    let most_tasks = reachable_tasks(access);
    access.of_process(pid, Source::ResourceLimits, move |proc| limits_of(proc, pid, most_tasks))
}

/// Everyone has a limit on tasks, which counts only once the machine has half as many.
pub(super) fn reachable_tasks(access: &mut Access) -> u64 {
    let counts = access.machine_file("loadavg").ok().and_then(|it| TaskCounts::parse(&it));
    counts.map_or(u64::MAX, |counts| 2 * counts.all as u64)
}

/// A limit that allows no fork or no file at all is a program's own hardening, as in HAProxy and sshd.
pub(super) fn limits_of(
    proc: &Proc,
    pid: Pid,
    most_tasks: u64,
) -> Result<Vec<ResourceLimit>, Errno> {
    let limits = proc.text(format!("{pid}/limits"))?;
    let tasks = field(&limits, "Max processes").filter(|limit| (2..most_tasks).contains(limit));
    let address_space = field(&limits, "Max address space").map(|limit| {
        let pages: u64 = column(&proc.text(format!("{pid}/statm"))?, 0).ok_or(Errno::BADMSG)?;
        Ok(ResourceLimit::AddressSpace { limit, used: pages.saturating_mul(procfs::page_size()) })
    });
    let file_size =
        field(&limits, "Max file size").filter(|&limit| limit > 0).map(ResourceLimit::FileSize);
    let all = [tasks.map(ResourceLimit::Tasks), address_space.transpose()?, file_size];
    Ok(all.into_iter().flatten().collect())
}
