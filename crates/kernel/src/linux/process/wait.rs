//! What a thread is blocked on, from `wchan` and `syscall`. Its memory is never read.
//!
//! `wchan` names the kernel function in which it sleeps, and `syscall` has the call's arguments.
//! Either may be missing: Yama keeps `syscall` from all but a process's ancestors.

use rustix::io::Errno;
use syscalls::Sysno;
use xtop_plugin_samurai::machine::WaitReason::{self, *};
use xtop_plugin_samurai::machine::{Cause, Observed, Opened, PipeEnd, Source, State, Wait};
use xtop_plugin_samurai::{Pid, Text};

use super::descriptors::{Descriptor, each_descriptor};
use super::tasks::Tasks;
use crate::linux::fields::{column, field};
use crate::linux::proc::{Proc, cause};

/// Each reason with its system calls, and with parts of the names of its kernel functions.
const SIGNS: [(WaitReason, &str, &str); 12] = [
    (FileLock, "flock fcntl fcntl64", "locks_lock_inode fcntl_setlk flock_lock do_lock_file"),
    (Mount, "", "request_wait_answer fuse_ rpc_wait nfs_ nfs4_ wait_for_response ceph_ p9_"),
    (PipeOpen, "", "wait_for_partner fifo_open"),
    (Connect, "connect", "inet_wait_for_connect inet_stream_connect unix_wait_for_peer"),
    (Accept, "accept accept4", "inet_csk_accept unix_accept"),
    (
        Write,
        "write writev pwrite64 pwritev sendto sendmsg sendmmsg sendfile fsync fdatasync",
        "pipe_write sk_stream_wait_memory sock_alloc_send",
    ),
    (
        Read,
        "read readv pread64 preadv recvfrom recvmsg recvmmsg splice getdents64",
        "pipe_read n_tty_read sk_wait_data unix_stream_ skb_wait_for_more",
    ),
    (Child, "wait4 waitid waitpid vfork", "do_wait kernel_clone"),
    (
        Events,
        "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 io_uring_enter",
        "ep_poll epoll_wait do_select do_sys_poll poll_schedule io_cqring",
    ),
    (Timer, "nanosleep clock_nanosleep", "nanosleep"),
    (Signal, "pause rt_sigsuspend rt_sigtimedwait", "sigsuspend sigtimedwait sys_pause"),
    (Mutex, "futex futex_waitv futex_wait semop semtimedop", "futex semtimedop"),
];

#[derive(Clone, Copy)]
pub(in crate::linux) struct Waiter<'a> {
    pub(in crate::linux) proc: &'a Proc,
    pub(in crate::linux) pid: Pid,
    pub(in crate::linux) tid: Pid,
}

struct Call {
    reason: Option<WaitReason>,
    /// A descriptor or a pid, for the calls that have one.
    first_argument: Option<u32>,
}

impl Waiter<'_> {
    pub(super) fn wait(self, state: State, is_frozen: bool) -> Observed<Option<Wait>> {
        let wait = match state {
            _ if is_frozen => Wait::because(Frozen),
            State::Run | State::Zombie => return Observed::known(None),
            State::Stop => Wait::because(Stopped),
            State::Tracing => Wait { pid: self.tracer(), ..Wait::because(Traced) },
            _ => return self.asleep(state).map_err(|it| Source::Waits.gap(it).of(self.pid)).into(),
        };
        Observed::known(Some(wait))
    }

    /// `None` if `wchan` does not tell, because it is hidden or the thread is running.
    pub(in crate::linux) fn waits_for_a_lock(self) -> Option<bool> {
        self.reason().map(|reason| reason == FileLock)
    }

    /// Goes by `wchan` alone, which is cheap.
    pub(super) fn reason(self) -> Option<WaitReason> {
        Some(by_function(&self.function()?).unwrap_or(Other))
    }

    /// How often it has been on a core.
    pub(in crate::linux) fn runs(self) -> u64 {
        self.read("schedstat").ok().and_then(|times| column(&times, 2)).unwrap_or_default()
    }

    /// The descriptor that its system call was given.
    pub(in crate::linux) fn descriptor(self) -> Option<u32> {
        self.call().ok()??.first_argument
    }

    /// `None` if it has just woken.
    fn asleep(self, state: State) -> Result<Option<Wait>, Cause> {
        let (function, call) = (self.function(), self.call());
        let is_deaf = state == State::UninterruptibleDiskSleep;
        let call = match call {
            Ok(None) => return Ok(None),
            Err(error) if function.is_none() && !is_deaf => return Err(cause(error)),
            call => call.ok().flatten(),
        };
        let (called, argument) = call.map_or((None, None), |it| (it.reason, it.first_argument));
        // The function has the last word, because a 32-bit program numbers its calls otherwise.
        let reason = match function.as_deref().and_then(by_function) {
            Some(reason @ (Mount | FileLock | Child)) => reason,
            _ if is_deaf => Disk,
            // It is where Unix and UDP sockets wait for anything.
            Some(Read) if called == Some(Accept) => Accept,
            reason => reason.or(called).unwrap_or(Other),
        };
        let has_descriptor = matches!(called, Some(FileLock | Connect | Accept | Write | Read));
        let on = match argument.filter(|_| has_descriptor) {
            Some(number) => self.opened(number),
            None => function.as_deref().and_then(|function| self.only_pipe(function)),
        };
        let pid = argument.filter(|&pid| called == Some(Child) && pid > 2);
        Ok(Some(Wait { reason, on, pid, function: function.map(Text::new) }))
    }

    fn function(self) -> Option<String> {
        self.read("wchan").ok().filter(|function| !matches!(function.trim(), "" | "0"))
    }

    /// `None` if the thread is running.
    fn call(self) -> Result<Option<Call>, Errno> {
        let text = self.read("syscall")?;
        let mut words = text.split(' ');
        let Some(number) = words.next().and_then(|it| it.parse::<isize>().ok()) else {
            return Ok(None);
        };
        let name = usize::try_from(number).ok().and_then(Sysno::new).map(|call| call.name());
        let sign = SIGNS.iter().find(|(_, calls, _)| calls.split(' ').any(|it| Some(it) == name));
        let argument =
            words.next().and_then(|it| i32::from_str_radix(it.strip_prefix("0x")?, 16).ok());
        Ok(Some(Call {
            reason: sign.map(|it| it.0),
            first_argument: argument.map(i32::unsigned_abs),
        }))
    }

    fn opened(self, wanted: u32) -> Option<Opened> {
        Descriptor::visit(self.proc, self.tid, wanted, |descriptor| descriptor.opened_exactly())
            .ok()
    }

    /// Without the call's arguments, a pipe is known only if no other is open that way.
    fn only_pipe(self, function: &str) -> Option<Opened> {
        let ends = [("pipe_read", PipeEnd::Read), ("pipe_write", PipeEnd::Write)];
        let (_, end) = ends.into_iter().find(|(name, _)| function.contains(name))?;
        let mut pipes = std::collections::BTreeSet::new();
        let listed = each_descriptor(self.proc, Tasks::only(self.tid), |descriptor| {
            let opened = descriptor.opened_exactly();
            if matches!(opened, Opened::Pipe(_) | Opened::NamedPipe(_)) && descriptor.has(end)? {
                pipes.insert(opened);
            }
            Ok(())
        });
        listed.ok().and(pipes.pop_first()).filter(|_| pipes.is_empty())
    }

    fn tracer(self) -> Option<Pid> {
        field(&self.read("status").ok()?, "TracerPid:").filter(|&pid| pid != 0)
    }

    fn read(self, file: &str) -> Result<String, Errno> {
        self.proc.text(format!("{}/task/{}/{file}", self.pid, self.tid))
    }
}

fn by_function(function: &str) -> Option<WaitReason> {
    let sign = SIGNS.iter().find(|(.., parts)| parts.split(' ').any(|it| function.contains(it)));
    sign.map(|(reason, ..)| *reason)
}
