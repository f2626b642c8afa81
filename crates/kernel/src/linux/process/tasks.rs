//! Which threads of a process have to be looked into.
//!
//! Threads nearly always share their descriptors and their folders, but `unshare(2)` gives one
//! its own. `kcmp(2)` tells for much less than looking would cost.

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
#[expect(unsafe_code, reason = "no well-kept crate wraps kcmp")]
fn differ(first: Pid, second: Pid, resource: Resource) -> bool {
    let [first, second, resource] = [first, second, resource as u32].map(|it| it as libc::c_long);
    // SAFETY: for these resources `kcmp` takes only integers, and touches none of our memory.
    unsafe { libc::syscall(libc::SYS_kcmp, first, second, resource, 0_usize, 0_usize) > 0 }
}
