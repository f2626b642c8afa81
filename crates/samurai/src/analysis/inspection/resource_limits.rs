//! The limits of `ulimit` that a process has nearly reached.

use crate::Pid;
use crate::analysis::usage::FULL_PCT;
use crate::machine::{Detail, Observed, Owner, Process, ResourceLimit, Scope};
use crate::reading::Reading;
use crate::units::{percent, size};

/// A sentence for each, without its subject.
pub(crate) fn reached_limits(pid: Pid, reading: &Reading) -> Vec<String> {
    let limits = reading.gauge(|it| it.resource_limits(pid)).noted(reading).unwrap_or_default();
    let is_near = |used, limit| percent(used, limit) >= FULL_PCT;
    let sentences = limits.into_iter().filter_map(|limit| match limit {
        ResourceLimit::Tasks(limit) => {
            let used = tasks_of_its_user(pid, reading)?;
            is_near(used, limit).then(|| format!(
                "may have {limit} processes and threads for its user (ulimit -u, or LimitNPROC=), who has {used}; beyond that, forks fail"
            ))
        }
        ResourceLimit::AddressSpace { limit, used } => is_near(used, limit).then(|| format!(
            "has {} of the {} of address space that it may have (ulimit -v, or LimitAS=); beyond that, allocations fail",
            size(used), size(limit)
        )),
        ResourceLimit::FileSize(limit) => {
            let files = reading.gauge_list(|it| it.written_files(Scope::Only(&[pid]))).noted(reading)?;
            let file = files.into_iter().max_by_key(|file| file.bytes).filter(|it| is_near(it.bytes, limit))?;
            Some(format!(
                "may write files of up to {} (ulimit -f, or LimitFSIZE=), and {} has {}",
                size(limit), file.path.cut(200), size(file.bytes)
            ))
        }
    });
    sentences.collect()
}

/// `None` for root, whom that limit does not bind.
fn tasks_of_its_user(pid: Pid, reading: &Reading) -> Option<u64> {
    let user = |process: &Process| process.owner().noted(reading).and_then(Owner::uid);
    let uid = user(&reading.process(pid, &[Detail::Program]).ok()?).filter(|&uid| uid != 0)?;
    let all =
        Observed::from(reading.processes(&[Detail::Program, Detail::Threads])).noted(reading)?;
    let own = all.iter().filter(|process| user(process) == Some(uid));
    Some(own.map(|process| u64::from(process.threads.noted(reading).unwrap_or(1))).sum())
}
