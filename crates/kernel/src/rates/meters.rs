//! The machine-wide counters of one reading, each read when it is first needed.

use std::collections::BTreeMap;
use std::time::Duration;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Gap, LimitScope, Partial};

use super::counters::{
    CpuCounters, DiskCounters, IoCounters, LimitCounters, Platform, PressureCounters,
};

/// Counters, and the uptime at which they were read.
#[derive(Clone)]
pub(super) struct Timed<T> {
    pub(super) at: Duration,
    pub(super) counters: T,
}

#[derive(Clone, Default)]
pub(super) struct Meters {
    cpu: Option<Timed<Result<CpuCounters, Gap>>>,
    pressure: Option<Timed<PressureCounters>>,
    limits: Option<Timed<Result<Partial<LimitCounters>, Gap>>>,
    interfaces: Option<Timed<Result<BTreeMap<Text, IoCounters>, Gap>>>,
    disks: Option<Timed<Result<BTreeMap<u64, DiskCounters>, Gap>>>,
}

/// All of them.
pub(super) struct AllMeters {
    pub(super) cpu: Timed<Result<CpuCounters, Gap>>,
    pub(super) pressure: Timed<PressureCounters>,
    pub(super) limits: Timed<Result<Partial<LimitCounters>, Gap>>,
    pub(super) interfaces: Timed<Result<BTreeMap<Text, IoCounters>, Gap>>,
    pub(super) disks: Timed<Result<BTreeMap<u64, DiskCounters>, Gap>>,
}

impl Meters {
    pub(super) fn cpu(&mut self, platform: &mut impl Platform) -> &Timed<Result<CpuCounters, Gap>> {
        once(&mut self.cpu, platform, Platform::cpu_counters)
    }

    pub(super) fn pressure(&mut self, platform: &mut impl Platform) -> &Timed<PressureCounters> {
        once(&mut self.pressure, platform, Platform::pressure_counters)
    }

    pub(super) fn limits(
        &mut self,
        platform: &mut impl Platform,
    ) -> &Timed<Result<Partial<LimitCounters>, Gap>> {
        once(&mut self.limits, platform, |it| it.limit_counters(LimitScope::Server))
    }

    pub(super) fn interfaces(
        &mut self,
        platform: &mut impl Platform,
    ) -> &Timed<Result<BTreeMap<Text, IoCounters>, Gap>> {
        once(&mut self.interfaces, platform, Platform::interface_counters)
    }

    pub(super) fn disks(
        &mut self,
        platform: &mut impl Platform,
    ) -> &Timed<Result<BTreeMap<u64, DiskCounters>, Gap>> {
        once(&mut self.disks, platform, Platform::disk_counters)
    }

    pub(super) fn all(&mut self, platform: &mut impl Platform) -> AllMeters {
        AllMeters {
            cpu: self.cpu(platform).clone(),
            pressure: self.pressure(platform).clone(),
            limits: self.limits(platform).clone(),
            interfaces: self.interfaces(platform).clone(),
            disks: self.disks(platform).clone(),
        }
    }
}

fn once<'a, P: Platform, T>(
    meter: &'a mut Option<Timed<T>>,
    platform: &mut P,
    read: fn(&mut P) -> T,
) -> &'a Timed<T> {
    meter.get_or_insert_with(|| Timed { counters: read(platform), at: platform.uptime() })
}
