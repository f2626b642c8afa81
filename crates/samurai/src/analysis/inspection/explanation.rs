//! One wait in plain words, with the processes at its other end.

use super::holdings::{Endpoint, Holdings};
use super::lock_chain::LockChain;
use super::party::Party;
use crate::machine::{Cause, Observed, Opened, PipeEnd, Process, Scope, Wait, WaitReason};
use crate::reading::Reading;
use crate::units::{counted, first_few, listing};
use crate::{OrderBy, Pid, Text};

/// A process with more connections is a server, whose waiting for all of them says nothing.
const FEW_CONNECTIONS: usize = 3;

/// A sentence without its subject, and the processes that it names.
type Explanation = (String, Vec<Party>);

pub(super) struct Inquiry<'a, 'm> {
    pub(super) pid: Pid,
    pub(super) wait: &'a Wait,
    pub(super) holdings: Option<&'a Holdings<'a>>,
    pub(super) reading: &'a Reading<'m>,
}

impl Inquiry<'_, '_> {
    pub(super) fn explain(&self) -> Explanation {
        let alone = |sentence: &str| (sentence.to_owned(), Vec::new());
        match self.wait.reason {
            WaitReason::Frozen => {
                alone("is frozen by its cgroup, as by `docker pause` or `systemctl freeze`")
            }
            WaitReason::Stopped => {
                alone("is stopped by a signal, as by Ctrl-Z; SIGCONT resumes it")
            }
            WaitReason::Traced => {
                self.naming("is stopped by a debugger", ", which is", self.wait.pid)
            }
            WaitReason::FileLock => self.file_lock(),
            WaitReason::Mount => alone(&self.mount()),
            WaitReason::Disk => alone(&format!(
                "waits in state D, usually for a disk{}{}",
                self.path(),
                self.function()
            )),
            WaitReason::PipeOpen => {
                alone("waits for another process to open the other end of a named pipe")
            }
            WaitReason::Read => self.transfer("waits for input from", PipeEnd::Write),
            WaitReason::Write => self.transfer("waits for room to write to", PipeEnd::Read),
            WaitReason::Connect => self.transfer("waits for an answer on", PipeEnd::Read),
            WaitReason::Accept => self.transfer("waits for a client on", PipeEnd::Read),
            WaitReason::Child => self.naming("waits for a child to exit", ":", self.children()),
            WaitReason::Signal => self.naming(
                "waits for a signal",
                ", most likely at the exit of its child",
                self.children(),
            ),
            WaitReason::Events => {
                self.with_connections("waits for events on several descriptors, or for a timeout")
            }
            WaitReason::Timer => alone("sleeps until a timer ends"),
            WaitReason::Mutex => alone("waits for a mutex, a condition or another thread"),
            WaitReason::Other => alone(&format!("sleeps{}", self.function())),
        }
    }

    /// `link` leads from the sentence to the parties, if there are any.
    fn naming(
        &self,
        sentence: &str,
        link: &str,
        pids: impl IntoIterator<Item = Pid>,
    ) -> Explanation {
        let parties = Party::all(pids, self.reading);
        match parties.len() {
            0 => (sentence.into(), parties),
            _ => (format!("{sentence}{link} {}", named(&parties)), parties),
        }
    }

    fn file_lock(&self) -> Explanation {
        let waits = self
            .reading
            .gauge_list(|it| it.lock_waits(Scope::All))
            .noted(self.reading)
            .unwrap_or_default();
        let holders =
            waits.iter().find(|wait| wait.waiter == self.pid).map(|wait| wait.holders.clone());
        match holders {
            Some(holders) => (
                LockChain::new(self.pid, &waits).sentence(self.reading),
                Party::all(holders, self.reading),
            ),
            None => (format!("waits for a lock{}", self.path()), Vec::new()),
        }
    }

    fn mount(&self) -> String {
        let filesystems = self.reading.filesystems().noted(self.reading).into_iter().flatten();
        let dead = filesystems
            .filter(|it| it.sizes.required().is_err_and(|gap| gap.cause == Cause::NoAnswer));
        let dead = Vec::from_iter(dead.take(3).map(|filesystem| filesystem.mount.brief()));
        let which = if dead.is_empty() {
            String::new()
        } else {
            format!("; no answer comes from {}", listing(dead, "or"))
        };
        format!("waits for a network or FUSE filesystem{}{which}", self.path())
    }

    /// `other_end` is the one that a pipe's other party has.
    fn transfer(&self, verb: &str, other_end: PipeEnd) -> Explanation {
        let others = |pids: Vec<Pid>| pids.into_iter().filter(|&pid| pid != self.pid);
        let at_other_end = |pipe: &str, pids: Option<Vec<Pid>>| {
            let is_its_own = pids.as_ref().is_some_and(|pids| pids == &[self.pid]);
            let pipe = if is_its_own {
                format!("{pipe} whose other end only it has open")
            } else {
                pipe.into()
            };
            self.naming(
                &format!("{verb} {pipe}"),
                ", whose other end is",
                others(pids.unwrap_or_default()),
            )
        };
        match &self.wait.on {
            Some(Opened::Pipe(inode)) => {
                let holders = self.reading.gauge_list(|it| it.pipe_holders(*inode, other_end));
                at_other_end("a pipe", holders.noted(self.reading))
            }
            Some(Opened::NamedPipe(path)) => {
                at_other_end(&format!("the pipe {}", path.cut(200)), self.holders(path, other_end))
            }
            Some(Opened::Socket(inode)) => match self.holdings.and_then(|it| it.socket(*inode)) {
                Some(socket) => self.naming(
                    &format!("{verb} a {}", socket.in_full()),
                    ", whose peer is",
                    socket.peer,
                ),
                None => (format!("{verb} a socket"), Vec::new()),
            },
            Some(Opened::Terminal(path)) => {
                (format!("{verb} the terminal {}", path.brief()), Vec::new())
            }
            Some(Opened::File(name) | Opened::Device(name) | Opened::Other(name)) => {
                (format!("{verb} {}", name.cut(200)), Vec::new())
            }
            None => self.with_connections(&format!(
                "{verb} a descriptor that the kernel does not name{}",
                self.function()
            )),
        }
    }

    fn holders(&self, path: &Text, end: PipeEnd) -> Option<Vec<Pid>> {
        let holders =
            self.reading.open_files(Some(&format!("/proc/{}/root{path}", self.pid))).ok()?.holders;
        let with_end = holders
            .into_iter()
            .filter(|it| it.uses.iter().any(|it| it.writes == (end == PipeEnd::Write)));
        Some(with_end.map(|holder| holder.pid).collect())
    }

    /// The set that a `poll` watches is in the process's memory. A client has few that it can be.
    fn with_connections(&self, sentence: &str) -> Explanation {
        let mut sockets = Vec::from_iter(self.holdings.into_iter().flat_map(Holdings::sockets));
        let is_server = sockets.iter().any(|socket| !socket.is_connected);
        let has_inet = sockets.iter().any(|socket| socket.inet.is_some());
        // A socket pair, or a connection to the journal, is seldom what a client waits for.
        sockets.retain(|it| {
            it.inet.is_some()
                || !has_inet
                    && it.peer.is_some()
                    && it.phrase.contains(" at ")
                    && !it.phrase.contains("/journal/")
        });
        if is_server || !(1..=FEW_CONNECTIONS).contains(&sockets.len()) {
            return (sentence.into(), Vec::new());
        }
        sockets.order_by_key(|socket| &socket.phrase);
        let connections =
            listing(sockets.iter().map(|socket| format!("a {}", socket.in_full())), "and");
        self.naming(
            &format!("{sentence}; it has {connections}"),
            ", with",
            sockets.iter().filter_map(|it| it.peer),
        )
    }

    fn children(&self) -> Vec<Pid> {
        let all =
            Observed::from(self.reading.processes(&[])).noted(self.reading).unwrap_or_default();
        let is_child = |process: &&Process| process.ppid == Some(self.pid) && !process.is_zombie;
        let children = Vec::from_iter(all.iter().filter(is_child).map(|child| child.pid));
        self.wait.pid.filter(|pid| children.contains(pid)).map_or(children, |pid| vec![pid])
    }

    fn path(&self) -> String {
        match &self.wait.on {
            Some(Opened::File(path) | Opened::Device(path)) => format!(" at {}", path.cut(200)),
            _ => String::new(),
        }
    }

    fn function(&self) -> String {
        self.wait
            .function
            .as_ref()
            .map(|name| format!(", in the kernel's {name}"))
            .unwrap_or_default()
    }
}

impl Endpoint<'_> {
    /// With the client's address, which like connections do not share.
    fn in_full(&self) -> String {
        match self
            .inet
            .and_then(|socket| socket.remote)
            .filter(|_| self.phrase.contains(" on port "))
        {
            Some(client) => format!("{} from {client}", self.phrase),
            None => self.phrase.clone(),
        }
    }
}

fn named(parties: &[Party]) -> String {
    listing(first_few(parties, 3, |more| counted(more, "other")), "and")
}
