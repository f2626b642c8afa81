//! Control groups, v1 and v2. The kernel's `admin-guide/cgroup-v2.rst` describes their files.

mod limits;
mod membership;
#[cfg(test)]
mod tests;

use xtop_plugin_samurai::machine::{Gap, Partial, Source};

pub(super) use membership::Membership;

use super::access::Access;
use super::proc::cause;
use crate::probe::Subject;
use crate::rates::counters::LimitCounters;

/// The limits that the server runs under.
pub(super) fn own_limits(access: &mut Access) -> Result<Partial<LimitCounters>, Gap> {
    let (proc, mounts) = (access.proc.clone(), access.mounts()?);
    // These files take the kernel's one lock on all groups, which a busy machine can hold for long.
    let read = access.prober.read_one(Subject::Machine("cgroup"), move || {
        let text = proc.text("self/cgroup").map_err(cause)?;
        Ok(limits::read(&proc, &mounts, Membership::parse(&text)?))
    });
    let mut limits = read.flatten().map_err(|cause| Source::Limits.gap(cause))?;
    limits.found.allowed_cores = allowed_cores();
    Ok(limits)
}

/// A cpuset shows in the affinity too, so this covers both.
fn allowed_cores() -> Option<Vec<u16>> {
    let allowed = rustix::thread::sched_getaffinity(Some(rustix::process::getpid())).ok()?;
    let cores = (0..rustix::thread::CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core));
    cores.take(allowed.count() as usize).map(|core| core.try_into().ok()).collect()
}
