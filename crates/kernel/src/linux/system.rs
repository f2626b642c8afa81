//! Machine-wide counters, and their rates.

use std::time::Duration;

use xtop_plugin_samurai::machine::{
    Cgroup, CpuLimit, Interface, IoRate, MemoryLimit, Strain, System,
};
use xtop_plugin_samurai::{Error, Text};

use super::Access;
use super::cgroup::{CpuCounters, Limited, Membership};
use super::disks::Activity;
use super::marks::Marks;
use super::proc::{column, field, unreadable, uptime, words_after};
use crate::window::Window;

/// `diskstats` counts in these, whatever the device's own.
const SECTOR_BYTES: u64 = 512;

/// In three groups, so that an action reads only its own.
#[derive(Default)]
pub(super) struct Meters {
    usage: Meter<Usage>,
    strain: Meter<Stalls>,
    disks: Meter<Disks>,
}

trait Counters: Clone + Default {
    fn read(access: &mut Access) -> Self;
}

#[derive(Default)]
struct Meter<T> {
    marks: Marks<T>,
    current: Option<(Duration, T)>,
}

impl<T: Counters> Meter<T> {
    /// The window, with the counters at its start and now.
    fn window(&mut self, access: &mut Access) -> (Window, &T, &T) {
        let (at, now) = self.current.get_or_insert_with(|| (uptime(), T::read(access)));
        let (window, before) = self.marks.start(*at).unwrap_or((Window::of(Duration::ZERO), now));
        (window, before, now)
    }

    fn mark(&mut self, access: &mut Access) {
        let (at, now) = self.current.take().unwrap_or_else(|| (uptime(), T::read(access)));
        self.marks.mark(at, now);
    }
}

#[derive(Clone, Default)]
struct Usage {
    cores: usize,
    busy_ticks: u64,
    all_ticks: u64,
    /// By name: bytes in and out.
    interfaces: std::collections::BTreeMap<String, [u64; 2]>,
    memory_limit: Option<(MemoryLimit, Limited)>,
    cpu_limit: Option<(CpuCounters, Limited)>,
}

impl Counters for Usage {
    fn read(access: &mut Access) -> Self {
        let stat = access.proc.text("stat").unwrap_or_default();
        // The columns after the eighth, for guests, are already part of the first two.
        let ticks: Vec<u64> =
            words_after(&stat, "cpu").take(8).filter_map(|it| it.parse().ok()).collect();
        let (all_ticks, idle_and_iowait) =
            (ticks.iter().sum::<u64>(), ticks.iter().skip(3).take(2).sum::<u64>());
        let devices = access.proc.rows("net/dev");
        let interface = |line: &str| {
            let (name, counters) = line.split_once(':')?;
            Some((name.trim().to_owned(), [column(counters, 0)?, column(counters, 8)?]))
        };
        let cgroups = access.proc.text("self/cgroup").unwrap_or_default();
        let membership =
            Membership { proc: &access.proc, mounts: access.mounts.current(), cgroups: &cgroups };
        Self {
            cores: stat.lines().skip(1).take_while(|line| line.starts_with("cpu")).count(),
            busy_ticks: all_ticks - idle_and_iowait,
            all_ticks,
            interfaces: String::from_utf8_lossy(&devices).lines().filter_map(interface).collect(),
            memory_limit: membership.memory_limit(),
            cpu_limit: membership.cpu_limit(),
        }
    }
}

#[derive(Clone, Default)]
struct Stalls {
    /// For CPU, memory and I/O.
    micros: [Option<u64>; 3],
    swapped_pages: Option<(u64, u64)>,
    oom_kills: Option<u64>,
}

impl Counters for Stalls {
    fn read(access: &mut Access) -> Self {
        let stalled = |file| {
            words_after(&access.proc.text(file).ok()?, "some")
                .find_map(|it| it.strip_prefix("total=")?.parse().ok())
        };
        let vmstat = String::from_utf8(access.proc.rows("vmstat")).unwrap_or_default();
        Self {
            micros: ["pressure/cpu", "pressure/memory", "pressure/io"].map(stalled),
            swapped_pages: field(&vmstat, "pswpin").zip(field(&vmstat, "pswpout")),
            oom_kills: field(&vmstat, "oom_kill"),
        }
    }
}

/// By device number.
#[derive(Clone, Default)]
struct Disks(std::collections::BTreeMap<u64, procfs::DiskStat>);

impl Counters for Disks {
    fn read(_: &mut Access) -> Self {
        let number = |disk: &procfs::DiskStat| {
            rustix::fs::makedev(disk.major.unsigned_abs(), disk.minor.unsigned_abs())
        };
        Self(procfs::diskstats().into_iter().flatten().map(|disk| (number(&disk), disk)).collect())
    }
}

impl Meters {
    pub(super) fn expire(&mut self) {
        (self.usage.current, self.strain.current, self.disks.current) = (None, None, None);
    }

    pub(super) fn mark(&mut self, access: &mut Access) {
        self.usage.mark(access);
        self.strain.mark(access);
        self.disks.mark(access);
    }

    /// Also returns the control groups whose limits apply.
    pub(super) fn system(&mut self, access: &mut Access) -> Result<(System, Vec<Limited>), Error> {
        let (window, before, now) = self.usage.window(access);
        let meminfo =
            access.proc.text("meminfo").map_err(|error| unreadable("/proc/meminfo", error))?;
        let bytes = |key| {
            field::<u64>(&meminfo, key)
                .map(|kib| kib * 1024)
                .ok_or_else(|| unreadable("/proc/meminfo", key))
        };
        let (memory_total, swap_total) = (bytes("MemTotal:")?, bytes("SwapTotal:")?);
        let loadavg = access.proc.text("loadavg").unwrap_or_default();

        let interfaces = now.interfaces.iter().map(|(name, counters)| {
            let rate = |index: usize| {
                Some(window.per_second(before.interfaces.get(name)?[index], counters[index]) as u64)
            };
            Interface {
                name: Text::new(name),
                rx_bytes_per_sec: rate(0),
                tx_bytes_per_sec: rate(1),
            }
        });
        let memory = now.memory_limit.as_ref().map(|(limit, _)| *limit);
        let cpu = now.cpu_limit.as_ref().map(|(now, group)| {
            let before = before
                .cpu_limit
                .as_ref()
                .filter(|(_, earlier)| earlier == group)
                .map(|(counters, _)| counters);
            CpuLimit {
                cores: now.limit_cores,
                used_cores: before.and_then(|before| {
                    Some(window.per_second(before.used_ns?, now.used_ns?) / 1e9)
                }),
                throttled: before.map(|it| {
                    share([it.throttled_periods, now.throttled_periods], [it.periods, now.periods])
                }),
            }
        });
        let system = System {
            cores: now.cores,
            cpu: share([before.busy_ticks, now.busy_ticks], [before.all_ticks, now.all_ticks]),
            load: (|| Some([column(&loadavg, 0)?, column(&loadavg, 1)?, column(&loadavg, 2)?]))(),
            memory_total,
            memory_used: memory_total.saturating_sub(bytes("MemAvailable:")?),
            swap_total,
            swap_used: swap_total.saturating_sub(bytes("SwapFree:")?),
            interfaces: interfaces.collect(),
            cgroup: (memory.is_some() || cpu.is_some()).then_some(Cgroup { memory, cpu }),
        };
        let limited =
            now.memory_limit.iter().map(|it| &it.1).chain(now.cpu_limit.iter().map(|it| &it.1));
        Ok((system, limited.cloned().collect()))
    }

    pub(super) fn strain(&mut self, access: &mut Access) -> Strain {
        let (window, before, now) = self.strain.window(access);
        let [cpu_stall, memory_stall, io_stall] = [0, 1, 2].map(|index| {
            Some((window.per_second(before.micros[index]?, now.micros[index]?) / 1e4).min(100.0))
        });
        let bytes = |before, now| window.per_second(before, now) as u64 * procfs::page_size();
        let swapping = before.swapped_pages.zip(now.swapped_pages).map(|(before, now)| IoRate {
            read_bytes_per_sec: bytes(before.0, now.0),
            write_bytes_per_sec: bytes(before.1, now.1),
        });
        Strain { cpu_stall, memory_stall, io_stall, swapping, oom_kills: now.oom_kills }
    }

    pub(super) fn disk_activity(&mut self, access: &mut Access) -> Vec<Activity> {
        let (window, before, now) = self.disks.window(access);
        let bytes = |before, now| window.per_second(before, now) as u64 * SECTOR_BYTES;
        let activity = now.0.iter().filter_map(|(&device, now)| {
            let before = before.0.get(&device)?;
            let io = IoRate {
                read_bytes_per_sec: bytes(before.sectors_read, now.sectors_read),
                write_bytes_per_sec: bytes(before.sectors_written, now.sectors_written),
            };
            let busy = (window.per_second(before.time_in_progress, now.time_in_progress) / 10.0)
                .min(100.0);
            Some(Activity { device, name: now.name.clone(), io, busy })
        });
        activity.collect()
    }
}

/// The rise of one counter as a percentage of another's. Each is given as before and after.
fn share(part: [u64; 2], whole: [u64; 2]) -> f64 {
    let [part, whole] = [part, whole].map(|[before, after]| after.saturating_sub(before));
    100.0 * part as f64 / whole.max(part).max(1) as f64
}
