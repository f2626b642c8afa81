//! What can be wrong with a machine. Each check is one function and one line of `CHECKS`.

mod blame;
mod blocked;
mod cgroup;
mod cpu;
mod descriptors;
mod filling;
mod finding;
mod incidents;
mod intruders;
mod kernel_log;
mod leads;
mod memory;
mod overview;
mod postgresql;
mod resource_limits;
mod scene;
mod sockets;
mod storage;
mod swarms;
mod tables;
mod trends;
mod writers;

use std::cmp::Reverse;

pub(crate) use blame::Blame;
pub(crate) use finding::Finding;
pub(crate) use leads::{Lead, leads};
pub(crate) use overview::active_programs;
pub(crate) use scene::Scene;

use crate::OrderBy;
use crate::machine::Gap;

/// Fails if it could not look at all. What it could only partly see, it notes.
type Look = fn(&Scene) -> Result<Vec<Finding>, Gap>;

struct Check {
    kind: &'static str,
    look: Look,
    /// For a finding that has no step of its own.
    usual_step: Option<&'static str>,
}

/// Causes come before their effects.
const CHECKS: &[Check] = &[
    Check::new("read_only", storage::read_only)
        .then("Read dmesg, then unmount the filesystem and check it."),
    Check::new("dead_mount", storage::dead_mounts)
        .then("Bring its server or daemon back, or unmount it with `umount -l`."),
    Check::new("kernel_errors", kernel_log::errors).then("`dmesg -T` has the whole message."),
    Check::new("oom_kills", kernel_log::oom_kills)
        .then("Give it more memory, or find why it grows; system_history shows the growth."),
    Check::new("memory_leak", trends::memory_leaks)
        .then("Restart it before then, and look for the leak."),
    Check::new("thread_leak", trends::thread_leaks),
    Check::new("cgroup_memory", cgroup::memory),
    Check::new("cgroup_pids", cgroup::pids),
    Check::new("crash_loop", trends::crash_loops),
    Check::new("blocked", blocked::blocked),
    Check::new("close_wait", sockets::close_wait)
        .then("Restart it to free them; it needs a fix that closes each connection."),
    Check::new("descriptor_leak", descriptors::leaks)
        .then("Restart it before then, and look for what it does not close."),
    Check::new("descriptors", descriptors::near_limit),
    // A full table keeps the processes from being read, so it has a check of its own.
    Check::new("descriptors", descriptors::of_machine).then("Raise fs.file-max with sysctl."),
    Check::new("inotify", tables::inotify),
    Check::new("kernel_tables", tables::of_machine),
    Check::new("accept_queue", sockets::accept_queue),
    Check::new("ephemeral_ports", sockets::ephemeral_ports)
        .then("Have the client reuse its connections, or widen net.ipv4.ip_local_port_range."),
    Check::new("memory", memory::shortage)
        .then("processes_top with sort=memory and group_by=name shows who holds it."),
    Check::new("swap", memory::swapping)
        .then("processes_top with sort=memory and group_by=name shows who holds memory."),
    Check::new("steal", cpu::steal)
        .then("Ask the provider, or move to a machine with dedicated cores."),
    Check::new("suspicious", intruders::suspicious)
        .then("This is a heuristic, not proof; process_alerts has all the signs."),
    Check::new("cgroup_cpu", cgroup::cpu),
    Check::new("cpu", cpu::saturation),
    Check::new("single_thread", trends::single_threads),
    Check::new("disk_filling", filling::filling),
    Check::new("io", storage::saturation),
    Check::new("disk_full", storage::full_space),
    Check::new("inodes_full", storage::full_inodes),
    Check::new("zombies", swarms::zombies).then("They go when their parent is restarted."),
    Check::new("orphans", swarms::orphans),
    Check::new("resource_limit", resource_limits::reached)
        .then("Raise that limit, or make it use less."),
];

pub(crate) struct Findings {
    /// Each with its kind, the worst first.
    pub(crate) found: Vec<(&'static str, Finding)>,
    /// The kinds that could not be looked for.
    pub(crate) not_checked: Vec<&'static str>,
}

impl Check {
    const fn new(kind: &'static str, look: Look) -> Self {
        Self { kind, look, usual_step: None }
    }

    const fn then(self, usual_step: &'static str) -> Self {
        Self { usual_step: Some(usual_step), ..self }
    }
}

pub(crate) fn check_all(scene: &Scene) -> Findings {
    let (mut found, mut not_checked) = (Vec::new(), Vec::new());
    for &Check { kind, look, usual_step } in CHECKS {
        let findings = look(scene).inspect_err(|&gap| {
            scene.reading.note_gap(gap);
            not_checked.push(kind);
        });
        found.extend(
            findings.into_iter().flatten().map(|it| (kind, with_next_step(it, usual_step))),
        );
    }
    not_checked.dedup();
    not_checked.extend(scene.undecided.take());
    let mut found = incidents::fold(found);
    found.order_by_key(|(_, it)| (Reverse(it.severity), it.is_symptom && it.blame.is_empty()));
    Findings { found, not_checked }
}

/// A kind without a usual step leads to its culprit.
fn with_next_step(mut finding: Finding, usual_step: Option<&str>) -> Finding {
    finding.next.get_or_insert_with(|| match (usual_step, finding.blame.processes.first()) {
        (None, Some(culprit)) => {
            format!("process_info with pid {} shows what it is doing.", culprit.pid)
        }
        (None, None) => "Look on the host if this is a container, or as root if the notes say that something is hidden.".into(),
        (Some(step), _) => step.into(),
    });
    finding
}
