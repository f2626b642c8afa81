//! The tightest limits on a control group, as one row.

use serde::Serialize;

use crate::analysis::Thresholds;
use crate::machine::Limits;
use crate::reading::Reading;
use crate::units::{hundredths, tenths};

#[derive(Serialize)]
pub(in crate::tools) struct LimitsRow {
    mem_limit_bytes: Option<u64>,
    mem_used_bytes: Option<u64>,
    pub(in crate::tools) mem_pct: Option<f64>,
    oom_kills: Option<u64>,
    cpu_limit_cores: Option<f64>,
    cpu_used_cores: Option<f64>,
    pub(in crate::tools) cpu_pct: Option<f64>,
    cpu_throttled_pct: Option<f64>,
    pids_limit: Option<u64>,
    pids_used: Option<u64>,
}

impl LimitsRow {
    pub(in crate::tools) fn new(
        limits: &Limits,
        thresholds: Thresholds,
        reading: &Reading,
    ) -> Option<Self> {
        let memory = limits.tightest_memory(thresholds, reading);
        let cpu = limits.tightest_cpu(thresholds, reading);
        let pids = limits.tightest_pids(reading);
        let (memory, cpu, pids) = (memory.as_ref(), cpu.as_ref(), pids.as_ref());
        (memory.is_some() || cpu.is_some() || pids.is_some()).then(|| Self {
            mem_limit_bytes: memory.map(|it| it.limit.limit),
            mem_used_bytes: memory.and_then(|it| it.limit.used.noted(reading)),
            mem_pct: memory.and_then(|it| it.percent),
            oom_kills: memory.and_then(|it| it.limit.oom_kills.noted(reading)),
            cpu_limit_cores: cpu.map(|it| hundredths(it.limit.cores)),
            cpu_used_cores: cpu.and_then(|it| it.limit.used_cores.noted(reading)).map(hundredths),
            cpu_pct: cpu.and_then(|it| it.percent),
            cpu_throttled_pct: cpu.and_then(|it| it.limit.throttled.noted(reading)).map(tenths),
            pids_limit: pids.map(|it| it.limit.limit),
            pids_used: pids.and_then(|it| it.limit.used.noted(reading)),
        })
    }
}
