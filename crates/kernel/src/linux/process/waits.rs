//! How long processes have waited for a core.

use rustix::io::Errno;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Partial, Source};

use crate::linux::access::Access;
use crate::linux::proc::{Proc, cause, column, is_absent};
use crate::probe::Subject;

/// In nanoseconds, summed over each process's threads.
pub(in crate::linux) fn cpu_waits(access: &mut Access, pids: &[Pid]) -> Partial<Vec<(Pid, u64)>> {
    let proc = access.proc.clone();
    let inputs = pids.iter().map(|&pid| (Subject::Process(pid), pid));
    let results = access.prober.read(inputs, move |pid| run_delay(&proc, pid));
    let mut waits = Partial::<Vec<_>>::default();
    for (&pid, result) in pids.iter().zip(results) {
        match result.and_then(|read| read.map_err(cause)) {
            Ok(delay) => waits.found.extend(delay.map(|delay| (pid, delay))),
            Err(cause) => waits.gaps.push(Source::CpuWait.gap(cause).of(pid)),
        }
    }
    waits
}

/// `None` if the process has exited.
fn run_delay(proc: &Proc, pid: Pid) -> Result<Option<u64>, Errno> {
    let threads = match proc.threads(pid) {
        Err(error) if is_absent(error) => return Ok(None),
        threads => threads?,
    };
    let of_thread = |id| column::<u64>(&proc.text(format!("{pid}/task/{id}/schedstat")).ok()?, 1);
    // A kernel without scheduler statistics has the file for no thread.
    threads
        .into_iter()
        .filter_map(of_thread)
        .reduce(u64::saturating_add)
        .map(Some)
        .ok_or(Errno::NOSYS)
}
