//! Which threads of a process have to be looked into.
//!
//! Threads nearly always share their descriptors and their folders, but `unshare(2)` gives one
//! its own. `kcmp(2)` tells for much less than looking would cost.

use std::cmp::Ordering;

use xtop_plugin_samurai::Pid;

use crate::linux::proc::Proc;

/// The threads of one process.
#[derive(Clone, Copy, Debug)]
pub(in crate::linux) struct Tasks {
    /// The id whose folder in `/proc` has the process's details.
    pub(in crate::linux) first: Pid,
    pub(in crate::linux) are_several: bool,
}

/// Numbered as in `linux/kcmp.h`.
#[derive(Clone, Copy)]
pub(in crate::linux) enum Resource {
    Descriptors = 2,
    /// The working directory and the root.
    Folders = 3,
}

impl Tasks {
    pub(in crate::linux) fn only(first: Pid) -> Self {
        Self { first, are_several: false }
    }

    /// The first, and one thread for each further copy of `resource`.
    pub(in crate::linux) fn with_own(self, resource: Resource, proc: &Proc) -> Vec<Pid> {
        let mut distinct = vec![self.first];
        let threads = self.are_several.then(|| proc.threads(self.first).ok()).flatten();
        for thread in threads.into_iter().flatten() {
            if distinct.iter().all(|&other| differ(thread, other, resource)) {
                distinct.push(thread);
            }
        }
        distinct
    }
}

/// False as well if the kernel does not tell.
fn differ(first: Pid, second: Pid, resource: Resource) -> bool {
    kcmp([first, second], resource as u32, [0, 0]).is_some_and(Ordering::is_ne)
}

/// Orders the open files behind two tasks' descriptors. They are equal after a `dup` or a `fork`.
pub(in crate::linux) fn compare_files(tasks: [Pid; 2], descriptors: [u32; 2]) -> Option<Ordering> {
    const KCMP_FILE: u32 = 0;
    kcmp(tasks, KCMP_FILE, descriptors)
}

#[expect(unsafe_code, reason = "no well-kept crate wraps kcmp")]
fn kcmp([first, second]: [Pid; 2], kind: u32, [index, other]: [u32; 2]) -> Option<Ordering> {
    let [first, second, kind, index, other] =
        [first, second, kind, index, other].map(|it| it as libc::c_long);
    // SAFETY: for the kinds in this file `kcmp` takes only integers, and touches none of our memory.
    match unsafe { libc::syscall(libc::SYS_kcmp, first, second, kind, index, other) } {
        0 => Some(Ordering::Equal),
        1 => Some(Ordering::Less),
        2 => Some(Ordering::Greater),
        _ => None,
    }
}
