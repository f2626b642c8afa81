//! The threads of single processes. Nothing here is remembered.

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{Gap, Partial, Scheduling, Source, Thread};
use xtop_plugin_samurai::{Pid, Text};

use super::stat::Stat;
use super::wait::Waiter;
use crate::linux::access::Access;
use crate::linux::cgroup;
use crate::linux::fields::{column, field};
use crate::linux::proc::{Proc, cause, is_absent};
use crate::probe::Subject;
use crate::rates::counters::ThreadCounters;

pub(in crate::linux) fn threads(access: &mut Access, pid: Pid) -> Result<Vec<Thread>, Gap> {
    let mounts = access.mounts().ok();
    access.of_process(pid, Source::Threads, move |proc| {
        let is_frozen = mounts.as_ref().is_some_and(|mounts| cgroup::is_frozen(proc, mounts, pid));
        let thread = |stat: Stat| Thread {
            tid: stat.task_id,
            wait: Waiter { proc, pid, tid: stat.task_id }.wait(stat.state, is_frozen),
            name: Text::new(stat.short_name),
            state: stat.state,
        };
        let threads = Vec::from_iter(Stat::of_threads(proc, pid).map(thread));
        if threads.is_empty() { Err(Errno::SRCH) } else { Ok(threads) }
    })
}

pub(in crate::linux) fn process_of_thread(access: &mut Access, tid: Pid) -> Option<Pid> {
    let status =
        access.of_process(tid, Source::Status, move |proc| proc.text(format!("{tid}/status")));
    field(&status.ok()?, "Tgid:").filter(|&pid| pid != tid)
}

pub(in crate::linux) fn thread_counters(
    access: &mut Access,
    pids: &[Pid],
) -> Partial<Vec<ThreadCounters>> {
    let (proc, clocks) = (access.proc.clone(), access.clocks.clone());
    let inputs = pids.iter().map(|&pid| (Subject::Process(pid), pid));
    let results = access.prober.read(inputs, move |pid| counters(&proc, pid, || clocks.uptime()));
    let mut all = Partial::<Vec<_>>::default();
    for (&pid, result) in pids.iter().zip(results) {
        match result.and_then(|read| read.map_err(cause)) {
            Ok(counters) => all.found.extend(counters),
            Err(cause) => all.gaps.push(Source::CpuWait.gap(cause).of(pid)),
        }
    }
    all
}

/// Empty if the process has exited.
fn counters(
    proc: &Proc,
    pid: Pid,
    now: impl Fn() -> std::time::Duration,
) -> Result<Vec<ThreadCounters>, Errno> {
    let ids = match proc.threads(pid) {
        Err(error) if is_absent(error) => return Ok(Vec::new()),
        ids => ids?,
    };
    let of_thread = |tid| {
        let times = proc.text(format!("{pid}/task/{tid}/schedstat")).ok()?;
        let (running_ns, waiting_ns) = (column(&times, 0)?, column(&times, 1)?);
        Some(ThreadCounters { pid, tid, at: now(), running_ns, waiting_ns })
    };
    let counters = Vec::from_iter(ids.into_iter().filter_map(of_thread));
    // A kernel without scheduler statistics has the file for no thread.
    if counters.is_empty() { Err(Errno::NOSYS) } else { Ok(counters) }
}

pub(in crate::linux) fn scheduling(pid: Pid) -> Result<Scheduling, Gap> {
    let gap = |error| Source::Scheduling.gap(cause(error)).of(pid);
    let raw =
        pid.try_into().ok().and_then(rustix::process::Pid::from_raw).ok_or(gap(Errno::SRCH))?;
    let nice = rustix::process::getpriority_process(Some(raw)).map_err(gap)?;
    let [its, ours] = [raw, rustix::process::getpid()].map(cgroup::allowed_cores);
    Ok(Scheduling {
        nice: (nice != 0).then_some(nice),
        allowed_cores: its.filter(|its| Some(its) != ours.as_ref()),
    })
}
