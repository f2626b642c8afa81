//! What can be wrong with a machine. Each kind of finding is one function and one line of `CHECKS`.

mod blame;
mod cgroup;
mod cpu;
mod finding;
mod memory;
mod scene;
mod storage;
mod swarms;

use std::cmp::Reverse;

pub(crate) use blame::Blame;
pub(crate) use finding::Finding;
pub(crate) use scene::Scene;

use crate::machine::Gap;

/// Fails if it could not look at all. What it could only partly see, it notes.
type Check = fn(&Scene) -> Result<Vec<Finding>, Gap>;

/// Among equally severe findings, this is their order: causes come before their effects.
const CHECKS: &[(&str, Check)] = &[
    ("read_only", storage::read_only),
    ("oom_kills", memory::oom_kills),
    ("cgroup_memory", cgroup::memory),
    ("cgroup_pids", cgroup::pids),
    ("memory", memory::shortage),
    ("swap", memory::swapping),
    ("steal", cpu::steal),
    ("cgroup_cpu", cgroup::cpu),
    ("cpu", cpu::saturation),
    ("dead_mount", storage::dead_mounts),
    ("io", storage::saturation),
    ("disk_full", storage::full_space),
    ("inodes_full", storage::full_inodes),
    ("zombies", swarms::zombies),
    ("orphans", swarms::orphans),
];

#[derive(Default)]
pub(crate) struct Findings {
    /// Each with its kind, the worst first.
    pub(crate) found: Vec<(&'static str, Finding)>,
    /// The kinds that could not be looked for.
    pub(crate) not_checked: Vec<&'static str>,
}

pub(crate) fn check_all(scene: &Scene) -> Findings {
    let mut findings = Findings::default();
    for &(kind, check) in CHECKS {
        match check(scene) {
            Ok(found) => findings.found.extend(found.into_iter().map(|finding| (kind, finding))),
            Err(gap) => {
                scene.reading.note_gap(gap);
                findings.not_checked.push(kind);
            }
        }
    }
    findings.found.sort_by_key(|(_, finding)| Reverse(finding.severity));
    findings
}
