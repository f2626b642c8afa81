//! Machine-wide rates from two readings. No I/O.

use std::collections::BTreeMap;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{
    Cause, Confinement, Cpu, CpuLimit, Disk, Gap, Interface, IoRate, Limits, Observed, Partial,
    Pressure, Source,
};

use super::counters::{
    CpuCounters, DiskCounters, IoCounters, LimitCounters, PressureCounters, QuotaCounters, Ticks,
};
use super::meters::Timed;
use super::window::Elapsed;

/// One source at both ends of a window.
pub(super) struct Rise<'a, T> {
    before: &'a T,
    after: &'a T,
    elapsed: Elapsed,
}

impl<'a, T> Rise<'a, T> {
    pub(super) fn new(before: &'a Timed<T>, after: &'a Timed<T>) -> Self {
        let elapsed = Elapsed::between(before.at, after.at);
        Self { before: &before.counters, after: &after.counters, elapsed }
    }

    pub(super) fn of_results(
        before: &'a Timed<Result<T, Gap>>,
        after: &'a Timed<Result<T, Gap>>,
    ) -> Result<Self, Gap> {
        let Rise { before, after, elapsed } = Rise::new(before, after);
        let read = |counters: &'a Result<T, Gap>| counters.as_ref().map_err(|gap| *gap);
        Ok(Self { after: read(after)?, before: read(before)?, elapsed })
    }
}

/// A rate needs both of its counters.
pub(super) fn both<T, R>(
    before: Observed<T>,
    after: Observed<T>,
    rate: impl FnOnce(T, T) -> R,
) -> Observed<R> {
    after.and_then(|after| before.map(|before| rate(before, after)))
}

impl IoCounters {
    pub(super) fn rate_since(self, before: Self, elapsed: Elapsed) -> IoRate {
        IoRate {
            read_bytes_per_sec: elapsed.per_second(before.read, self.read) as u64,
            write_bytes_per_sec: elapsed.per_second(before.written, self.written) as u64,
        }
    }
}

impl Ticks {
    /// The shares that were busy and stolen. Counters that stand still are not real ones.
    fn shares_since(self, before: Self) -> Result<(f64, f64), Gap> {
        let total = self.total.saturating_sub(before.total);
        let share =
            |before: u64, after: u64| after.saturating_sub(before).min(total) as f64 / total as f64;
        match total {
            0 => Err(Source::Cpu.gap(Cause::Unreadable)),
            _ => Ok((share(before.busy, self.busy), share(before.stolen, self.stolen))),
        }
    }
}

impl Rise<'_, CpuCounters> {
    pub(super) fn cpu(&self) -> Result<Cpu, Gap> {
        let (used, stolen) = self.after.all.shares_since(self.before.all)?;
        let cores = self.after.cores.len();
        Ok(Cpu { cores, used: 100.0 * used, stolen: 100.0 * stolen, window: self.elapsed.0 })
    }

    /// The limit that `allowed` is, unless it leaves out no core.
    fn confined_to(&self, allowed: &[u16]) -> Option<CpuLimit> {
        let busy = |core: &u16| match (self.before.cores.get(core), self.after.cores.get(core)) {
            (Some(before), Some(after)) => after.shares_since(*before).map(|(busy, _)| busy),
            _ => Err(Source::Cpu.gap(Cause::Unreadable)),
        };
        (allowed.len() < self.after.cores.len()).then(|| CpuLimit {
            confinement: Confinement::Cores(allowed.into()),
            cores: allowed.len() as f64,
            used_cores: allowed.iter().map(busy).sum::<Result<f64, Gap>>().into(),
            throttled: Observed::known(0.0),
        })
    }
}

impl Rise<'_, PressureCounters> {
    pub(super) fn pressure(&self) -> Pressure {
        let Self { before, after, elapsed } = *self;
        let stall = |before, after| both(before, after, |a, b| elapsed.percent(a, b).min(100.0));
        Pressure {
            cpu_stall: stall(before.cpu_stall_ns, after.cpu_stall_ns),
            memory_stall: stall(before.memory_stall_ns, after.memory_stall_ns),
            io_stall: stall(before.io_stall_ns, after.io_stall_ns),
            swapping: both(before.swapped, after.swapped, |a, b| b.rate_since(a, elapsed)),
            oom_kills: after.oom_kills,
        }
    }
}

impl Rise<'_, Partial<LimitCounters>> {
    pub(super) fn limits(&self, cpu: Result<Rise<CpuCounters>, Gap>) -> Partial<Limits> {
        let Partial { found: now, mut gaps } = self.after.clone();
        let mut cpu_limits: Vec<_> = now.quotas.iter().map(|quota| self.quota(quota)).collect();
        match (now.allowed_cores, cpu) {
            (Some(allowed), Ok(cpu)) => cpu_limits.extend(cpu.confined_to(&allowed)),
            (Some(_), Err(gap)) => gaps.push(gap),
            (None, _) => {}
        }
        let mut pids = now.pids;
        for limit in &mut pids {
            let mut before = self.before.found.pids.iter().filter(|it| it.group == limit.group);
            limit.is_refusing = before.any(|before| before.refusals < limit.refusals);
        }
        Partial { found: Limits { memory: now.memory, cpu: cpu_limits, pids }, gaps }
    }

    fn quota(&self, now: &QuotaCounters) -> CpuLimit {
        let before = self.before.found.quotas.iter().find(|quota| quota.group == now.group);
        // A quota that is newer than the window has no rates yet.
        let before = Observed::from(before.ok_or(Source::Limits.gap(Cause::TimedOut)));
        CpuLimit {
            confinement: Confinement::Quota(now.group.clone()),
            cores: now.cores,
            used_cores: both(before.and_then(|it| it.used_ns), now.used_ns, |before, after| {
                self.elapsed.percent(before, after) / 100.0
            }),
            throttled: both(before.and_then(|it| it.periods), now.periods, |before, after| {
                let throttled = after.throttled.saturating_sub(before.throttled);
                100.0 * throttled as f64
                    / after.all.saturating_sub(before.all).max(throttled).max(1) as f64
            }),
        }
    }
}

impl Rise<'_, BTreeMap<Text, IoCounters>> {
    pub(super) fn interfaces(&self) -> Vec<Interface> {
        let interfaces = self.after.iter().map(|(name, now)| {
            let rate = self.before.get(name).map(|before| now.rate_since(*before, self.elapsed));
            Interface {
                name: name.clone(),
                rx_bytes_per_sec: rate.map(|rate| rate.read_bytes_per_sec),
                tx_bytes_per_sec: rate.map(|rate| rate.write_bytes_per_sec),
            }
        });
        interfaces.collect()
    }
}

impl Rise<'_, BTreeMap<u64, DiskCounters>> {
    pub(super) fn disks(&self) -> Vec<Disk> {
        let disks = self.after.iter().filter_map(|(&number, now)| {
            let before = self.before.get(&number)?;
            Some(Disk {
                number,
                name: now.name.clone(),
                io: now.bytes.rate_since(before.bytes, self.elapsed),
                busy: self.elapsed.percent(before.busy_ns, now.busy_ns).min(100.0),
            })
        });
        disks.collect()
    }
}

impl LimitCounters {
    /// For groups that no baseline covers.
    pub(super) fn without_rates(self) -> Limits {
        let unknown = Observed::missing(Source::Limits.gap(Cause::TimedOut));
        let quotas = self.quotas.into_iter().map(|quota| CpuLimit {
            confinement: Confinement::Quota(quota.group),
            cores: quota.cores,
            used_cores: unknown,
            throttled: unknown,
        });
        Limits { memory: self.memory, cpu: quotas.collect(), pids: self.pids }
    }
}
