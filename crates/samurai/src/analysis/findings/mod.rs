//! What can be wrong with a machine. Each kind of finding is one function and one line of `CHECKS`.

mod blame;
mod blocked;
mod cgroup;
mod cpu;
mod descriptors;
mod finding;
mod incidents;
mod kernel_log;
mod leads;
mod memory;
mod resource_limits;
mod scene;
mod sockets;
mod storage;
mod swarms;
mod trends;

use std::cmp::Reverse;

pub(crate) use blame::Blame;
pub(crate) use finding::Finding;
pub(crate) use leads::{Lead, leads};
pub(crate) use scene::Scene;

use crate::machine::Gap;

/// Fails if it could not look at all. What it could only partly see, it notes.
type Check = fn(&Scene) -> Result<Vec<Finding>, Gap>;

/// Each kind, its check and its usual next step. Causes come before their effects.
const CHECKS: &[(&str, Check, &str)] = &[
    ("read_only", storage::read_only, "Read dmesg, then unmount the filesystem and check it."),
    (
        "dead_mount",
        storage::dead_mounts,
        "Bring its server or daemon back, or unmount it with `umount -l`.",
    ),
    ("kernel_errors", kernel_log::errors, "`dmesg -T` has the whole message."),
    (
        "oom_kills",
        kernel_log::oom_kills,
        "Give it more memory, or find why it grows; system_history shows the growth.",
    ),
    ("memory_leak", trends::memory_leaks, "Restart it before then, and look for the leak."),
    ("thread_leak", trends::thread_leaks, ""),
    ("cgroup_memory", cgroup::memory, ""),
    ("cgroup_pids", cgroup::pids, ""),
    ("crash_loop", trends::crash_loops, ""),
    ("blocked", blocked::blocked, ""),
    (
        "close_wait",
        sockets::close_wait,
        "Restart it to free them; it needs a fix that closes each connection.",
    ),
    (
        "descriptor_leak",
        descriptors::leaks,
        "Restart it before then, and look for what it does not close.",
    ),
    ("descriptors", descriptors::near_limit, "Raise fs.file-max with sysctl."),
    ("accept_queue", sockets::accept_queue, ""),
    (
        "ephemeral_ports",
        sockets::ephemeral_ports,
        "Have the client reuse its connections, or widen net.ipv4.ip_local_port_range.",
    ),
    (
        "memory",
        memory::shortage,
        "processes_top with sort=memory and group_by=name shows who holds it.",
    ),
    (
        "swap",
        memory::swapping,
        "processes_top with sort=memory and group_by=name shows who holds memory.",
    ),
    ("steal", cpu::steal, "Ask the provider, or move to a machine with dedicated cores."),
    ("cgroup_cpu", cgroup::cpu, ""),
    ("cpu", cpu::saturation, ""),
    ("single_thread", trends::single_threads, ""),
    ("disk_filling", trends::filling_disks, ""),
    ("io", storage::saturation, ""),
    ("disk_full", storage::full_space, ""),
    ("inodes_full", storage::full_inodes, ""),
    ("zombies", swarms::zombies, "They go when their parent is restarted."),
    ("orphans", swarms::orphans, ""),
    ("resource_limit", resource_limits::reached, "Raise that limit, or make it use less."),
];

pub(crate) struct Findings {
    /// Each with its kind, the worst first.
    pub(crate) found: Vec<(&'static str, Finding)>,
    /// The kinds that could not be looked for.
    pub(crate) not_checked: Vec<&'static str>,
}

pub(crate) fn check_all(scene: &Scene) -> Findings {
    let (mut found, mut not_checked) = (Vec::new(), Vec::new());
    for &(kind, check, usual_step) in CHECKS {
        let findings = check(scene).inspect_err(|&gap| {
            scene.reading.note_gap(gap);
            not_checked.push(kind);
        });
        found.extend(
            findings.into_iter().flatten().map(|it| (kind, with_next_step(it, usual_step))),
        );
    }
    not_checked.extend(scene.undecided.take());
    let mut found = incidents::fold(found);
    found.sort_by_key(|(_, it)| (Reverse(it.severity), it.is_symptom && it.blame.is_empty()));
    Findings { found, not_checked }
}

/// A kind without a usual step leads to its culprit.
fn with_next_step(mut finding: Finding, usual_step: &str) -> Finding {
    finding.next.get_or_insert_with(|| match (usual_step, finding.blame.processes.first()) {
        ("", Some(culprit)) => {
            format!("process_info with pid {} shows what it is doing.", culprit.pid)
        }
        ("", None) => "Look on the host if this is a container, or as root if the notes say that something is hidden.".into(),
        (step, _) => step.into(),
    });
    finding
}
