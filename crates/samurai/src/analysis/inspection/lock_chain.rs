//! Who waits for whose lock, to the end of the chain.

use super::party::Party;
use crate::machine::LockWait;
use crate::reading::Reading;
use crate::{Pid, lineage};

const MAX_LINKS: usize = 8;

pub(crate) struct LockChain<'a> {
    /// From the waiter on. Each waits for the next.
    pub(crate) pids: Vec<Pid>,
    /// Whether the last waits for one of them again.
    pub(crate) is_ring: bool,
    waits: &'a [LockWait],
}

impl<'a> LockChain<'a> {
    pub(crate) fn new(waiter: Pid, waits: &'a [LockWait]) -> Self {
        let mut chain = Self { pids: Vec::new(), is_ring: false, waits };
        chain.pids = lineage(waiter, |pid| chain.holder_for(pid)).take(MAX_LINKS).collect();
        // One thread may well wait for another of the same process, which will let go.
        let closes = |last: &Pid| {
            chain.holder_for(*last).is_some_and(|it| it != *last && chain.pids.contains(&it))
        };
        chain.is_ring = chain.pids.last().is_some_and(closes);
        chain
    }

    /// The process that all the others wait for. Every chain into a ring gives the same one.
    pub(crate) fn end(&self) -> Pid {
        let last = self.pids.last().copied().unwrap_or_default();
        lineage(last, |pid| self.holder_for(pid).filter(|_| self.is_ring)).max().unwrap_or(last)
    }

    /// It has the waiter as its subject.
    pub(crate) fn sentence(&self, reading: &Reading) -> String {
        let links = self.pids.iter().filter_map(|&pid| self.wait_of(pid)).map(|wait| {
            let file = wait.path.as_ref().map_or("a file".into(), |path| path.cut(200).to_string());
            match Party::all(self.holder_for(wait.waiter), reading).pop() {
                Some(holder) => format!("waits for a lock on {file}, held by {holder}"),
                None => format!("waits for a lock on {file}, whose holder is not in view"),
            }
        });
        Vec::from_iter(links).join(", which ") + if self.is_ring { ": a deadlock" } else { "" }
    }

    fn wait_of(&self, pid: Pid) -> Option<&'a LockWait> {
        self.waits.iter().find(|wait| wait.waiter == pid)
    }

    /// Of several holders, one that waits too leads further.
    fn holder_for(&self, waiter: Pid) -> Option<Pid> {
        let holders = &self.wait_of(waiter)?.holders;
        holders.iter().find(|&&it| self.wait_of(it).is_some()).or(holders.first()).copied()
    }
}
