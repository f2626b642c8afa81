//! One incident is one finding: an effect is folded into its cause.

use super::finding::Finding;
use crate::patterns::listed;

/// Each kind, and the kinds that it can cause.
const EFFECTS: &[(&str, &str)] = &[
    ("read_only", "kernel_errors"),
    ("dead_mount", "blocked io"),
    ("oom_kills", "memory_leak cgroup_memory crash_loop"),
    ("memory_leak", "thread_leak cgroup_memory memory swap resource_limit"),
    ("thread_leak", "cgroup_pids resource_limit"),
    ("zombies", "resource_limit"),
    ("cgroup_memory", "memory swap io blocked"),
    ("memory", "swap io"),
    ("swap", "io"),
    ("suspicious", "cgroup_cpu cpu single_thread"),
    ("cgroup_cpu", "cpu single_thread"),
    ("cpu", "single_thread"),
    ("blocked", "accept_queue io"),
    ("close_wait", "descriptor_leak descriptors accept_queue"),
    ("descriptor_leak", "descriptors"),
    ("descriptors", "accept_queue"),
    ("disk_filling", "disk_full io"),
];

/// `findings` must have causes before their effects.
pub(super) fn fold(findings: Vec<(&'static str, Finding)>) -> Vec<(&'static str, Finding)> {
    let mut incidents: Vec<(&str, Finding)> = Vec::new();
    for (kind, finding) in findings {
        let can_cause =
            |cause: &str| EFFECTS.iter().any(|&(it, effects)| it == cause && listed(effects, kind));
        let cause = incidents.iter_mut().find(|(cause_kind, cause)| {
            (can_cause(cause_kind) || cause.also.iter().any(|it| can_cause(it)))
                && cause.explains(&finding)
        });
        match cause {
            Some((_, cause)) => cause.absorb(kind, finding),
            None => incidents.push((kind, finding)),
        }
    }
    incidents
}
