//! The machine-wide files of `/proc`. `proc(5)` has their formats.

use std::collections::BTreeMap;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{
    Capacity, Cause, Gap, KernelTable, Memory, MemoryUses, Observed, Partial, Source,
};

use super::access::Access;
use super::fields::{column, field, sockstat_count, words_after};
use crate::rates::counters::{CpuCounters, DiskCounters, IoCounters, PressureCounters, Ticks};

/// `diskstats` counts in these, whatever the device's own.
const SECTOR_BYTES: u64 = 512;
/// Each with the files that have its count and its limit.
const TABLES: [(KernelTable, &str, &str); 2] = [
    (
        KernelTable::TrackedConnections,
        "sys/net/netfilter/nf_conntrack_count",
        "sys/net/netfilter/nf_conntrack_max",
    ),
    (KernelTable::Terminals, "sys/kernel/pty/nr", "sys/kernel/pty/max"),
];

/// A file that is there but does not parse is masked or faked.
fn parsed<T>(
    file: Result<impl AsRef<str>, Cause>,
    source: Source,
    parse: impl FnOnce(&str) -> Option<T>,
) -> Result<T, Gap> {
    let value = file.and_then(|text| parse(text.as_ref()).ok_or(Cause::Unreadable));
    value.map_err(|cause| source.gap(cause))
}

pub(super) fn cpu(access: &mut Access) -> Result<CpuCounters, Gap> {
    fn ticks(columns: &str) -> Option<Ticks> {
        // The columns after these, for guests, are already part of the first two.
        let mut columns = columns.split_ascii_whitespace().map(|it| it.parse::<u64>().ok());
        let [user, nice, system, idle, iowait, irq, softirq, stolen] =
            std::array::from_fn(|_| columns.next().flatten());
        let busy = user? + nice? + system? + irq? + softirq?;
        Some(Ticks { busy, stolen: stolen?, total: busy + idle? + iowait? + stolen? })
    }

    parsed(access.stat(), Source::Cpu, |stat| {
        let mut lines = stat.lines().map_while(|line| line.strip_prefix("cpu")?.split_once(' '));
        let all = ticks(lines.next()?.1)?;
        let cores = lines.map(|(number, columns)| Some((number.parse().ok()?, ticks(columns)?)));
        let cores = cores.collect::<Option<BTreeMap<_, _>>>().filter(|cores| !cores.is_empty())?;
        Some(CpuCounters { all, cores })
    })
}

pub(super) fn load(access: &mut Access) -> Result<[f64; 3], Gap> {
    parsed(access.machine_file("loadavg"), Source::Load, |loadavg| {
        Some([column(loadavg, 0)?, column(loadavg, 1)?, column(loadavg, 2)?])
    })
}

pub(super) fn file_table(access: &mut Access) -> Result<Capacity, Gap> {
    parsed(access.machine_file("sys/fs/file-nr"), Source::DescriptorLimit, |counts| {
        Some(Capacity::with_used(column(counts, 0)?, column(counts, 2)?))
    })
}

pub(super) fn kernel_tables(access: &mut Access) -> Result<Vec<(KernelTable, Capacity)>, Gap> {
    let mut tables = Vec::new();
    for (table, count, limit) in TABLES {
        let used = match access.machine_file(count) {
            // The file is missing wherever its module is not loaded.
            Err(Cause::Unreadable) => 0,
            file => parsed(file, Source::KernelTables, |text| column(text, 0))?,
        };
        // A limit of 0 is none.
        let total = if used == 0 { 0 } else { table_figure(access, limit)? };
        tables.extend((total > 0).then_some((table, Capacity::with_used(used, total))));
    }
    Ok(tables)
}

pub(super) fn table_figure(access: &mut Access, file: &'static str) -> Result<u64, Gap> {
    parsed(access.machine_file(file), Source::KernelTables, |text| column(text, 0))
}

pub(super) fn ephemeral_ports(access: &mut Access) -> Result<Capacity, Gap> {
    let range = access.machine_file("sys/net/ipv4/ip_local_port_range");
    let total = parsed(range, Source::Sockets, |range| {
        column::<u64>(range, 1)?.checked_sub(column(range, 0)?).map(|width| width + 1)
    })?;
    parsed(access.machine_file("net/sockstat"), Source::Sockets, |counts| {
        let count = |name| sockstat_count(counts, "TCP:", name);
        Some(Capacity::with_used(count("alloc")? + count("tw")?, total))
    })
}

/// ZFS keeps its cache outside the page cache, so `meminfo` counts all of it as in use.
#[derive(Clone, Copy, Default)]
struct ZfsCache {
    size: u64,
    /// It gives memory back on demand, down to this.
    floor: u64,
}

pub(super) fn memory(access: &mut Access) -> Result<Partial<Memory>, Gap> {
    let arc = match access.machine_file("spl/kstat/zfs/arcstats") {
        // The file is missing wherever ZFS is not loaded.
        Err(Cause::Unreadable) => Ok(ZfsCache::default()),
        file => parsed(file, Source::ZfsCache, zfs_cache),
    };
    let meminfo = access.machine_file("meminfo");
    let found =
        parsed(meminfo, Source::MachineMemory, |it| meminfo_less(it, arc.unwrap_or_default()))?;
    Ok(Partial { found, gaps: Vec::from_iter(arc.err()) })
}

fn zfs_cache(arcstats: &str) -> Option<ZfsCache> {
    let value = |key| words_after(arcstats, key).nth(1)?.parse().ok();
    Some(ZfsCache { size: value("size")?, floor: value("c_min")? })
}

fn meminfo_less(meminfo: &str, arc: ZfsCache) -> Option<Memory> {
    let bytes = |key| field::<u64>(meminfo, key).map(|kib| kib.saturating_mul(1024));
    let (total, swap_total) = (bytes("MemTotal:").filter(|&it| it > 0)?, bytes("SwapTotal:")?);
    let available = bytes("MemAvailable:")? + arc.size.saturating_sub(arc.floor);
    let uses = || {
        // Older kernels lack some of these, and then have no such memory.
        let tables =
            ["SUnreclaim:", "KernelStack:", "PageTables:", "SecPageTables:", "Percpu:", "Zswap:"];
        Some(MemoryUses {
            anonymous: bytes("AnonPages:")?,
            shared: bytes("Shmem:")?,
            huge_pages: bytes("Hugetlb:").unwrap_or_default(),
            kernel: tables.into_iter().filter_map(bytes).sum::<u64>() + arc.size.min(arc.floor),
        })
    };
    Some(Memory {
        total,
        used: total.saturating_sub(available),
        swap_total,
        swap_used: swap_total.saturating_sub(bytes("SwapFree:")?),
        uses: uses().ok_or(Source::MemoryUses.gap(Cause::Unreadable)).into(),
    })
}

pub(super) fn pressure(access: &mut Access) -> PressureCounters {
    let mut stall_ns = |file| {
        // A kernel without CONFIG_PSI has no such files.
        let text = access.machine_file(file).map_err(|cause| match cause {
            Cause::Unreadable => Cause::Unsupported,
            other => other,
        });
        Observed::from(parsed(text, Source::Stalls, |text| {
            let total = words_after(text, "some").find_map(|word| word.strip_prefix("total="))?;
            total.parse::<u64>().ok()?.checked_mul(1000)
        }))
    };
    let [cpu_stall_ns, memory_stall_ns, io_stall_ns] =
        ["pressure/cpu", "pressure/memory", "pressure/io"].map(&mut stall_ns);
    let vmstat = access.machine_file("vmstat");
    let vmstat = || vmstat.as_ref().map_err(|cause| *cause);
    let swapped = parsed(vmstat(), Source::Paging, |vmstat| {
        let bytes = |key| field::<u64>(vmstat, key)?.checked_mul(procfs::page_size());
        Some(IoCounters { read: bytes("pswpin")?, written: bytes("pswpout")? })
    });
    let oom_kills = parsed(vmstat(), Source::Paging, |vmstat| field(vmstat, "oom_kill"));
    PressureCounters {
        cpu_stall_ns,
        memory_stall_ns,
        io_stall_ns,
        swapped: swapped.into(),
        oom_kills: oom_kills.into(),
    }
}

pub(super) fn interfaces(access: &mut Access) -> Result<BTreeMap<Text, IoCounters>, Gap> {
    let interface = |line: &str| {
        let (name, counters) = line.split_once(':')?;
        let bytes = IoCounters { read: column(counters, 0)?, written: column(counters, 8)? };
        Some((Text::new(name.trim()), bytes))
    };
    // Even a network namespace of its own has the heading and a loopback interface.
    parsed(access.machine_file("net/dev"), Source::Interfaces, |devices| {
        devices
            .lines()
            .skip(2)
            .map(interface)
            .collect::<Option<BTreeMap<_, _>>>()
            .filter(|it| !it.is_empty())
    })
}

pub(super) fn disks(access: &mut Access) -> Result<BTreeMap<u64, DiskCounters>, Gap> {
    let disk = |line: &str| {
        let stat = procfs::DiskStat::from_line(line).ok()?;
        let counters = DiskCounters {
            bytes: IoCounters {
                read: stat.sectors_read.saturating_mul(SECTOR_BYTES),
                written: stat.sectors_written.saturating_mul(SECTOR_BYTES),
            },
            busy_ns: stat.time_in_progress.saturating_mul(1_000_000),
            name: Text::new(stat.name),
        };
        Some((rustix::fs::makedev(stat.major.unsigned_abs(), stat.minor.unsigned_abs()), counters))
    };
    parsed(access.machine_file("diskstats"), Source::Disks, |stats| {
        stats.lines().map(disk).collect::<Option<BTreeMap<_, _>>>().filter(|it| !it.is_empty())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_zfs_cache_above_its_floor_is_available() {
        let meminfo =
            "MemTotal: 16384 kB\nMemAvailable: 1024 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n";
        let arcstats = "name type data\nc_min   4   1048576\nsize    4   13631488\n";
        let used = |arc| meminfo_less(meminfo, arc).unwrap().used >> 20;
        assert_eq!((used(ZfsCache::default()), used(zfs_cache(arcstats).unwrap())), (15, 3));
    }
}
