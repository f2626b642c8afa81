//! Reading one process. Any of it may block, so it runs on a probe worker.

use std::time::Duration;

use procfs::FromRead;
use procfs::process::{Stat, StatFlags};
use rustix::fs::AtFlags;
use rustix::io::Errno;
use xtop_plugin_samurai::machine::{DELETED, Identity, State};
use xtop_plugin_samurai::{Pid, Text};

use super::proc::{Proc, column, field, uptime, words_after};

/// `stat` cuts names here.
const SHORT_NAME_BYTES: usize = 15;
/// Where counting descriptors means listing them, it is done only for tables of this size.
const LARGE_DESCRIPTOR_TABLE: u32 = 1000;

bitflags::bitflags! {
    /// The parts of a process, as they are read.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(super) struct Parts: u8 {
        const STAT = 1;
        const PROGRAM = 1 << 1;
        const IO = 1 << 2;
        const EXE = 1 << 3;
        const MEMORY = 1 << 4;
        const PROPORTIONAL_MEMORY = 1 << 5;
        const CGROUP = 1 << 6;
        const CWD = 1 << 7;

        const PATHS = Self::EXE.bits() | Self::CWD.bits();
        /// These change only when the process runs.
        const SELF_MADE = Self::STAT.bits() | Self::PROGRAM.bits() | Self::IO.bits();
    }
}

/// A process's CPU time in nanoseconds. One system call, with no file and no privilege.
#[derive(Clone, Copy)]
pub(super) struct CpuClock(nix::time::ClockId);

impl CpuClock {
    /// `None` for a thread's id, as for no id at all.
    pub(super) fn of(pid: Pid) -> Option<Self> {
        nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid.try_into().ok()?))
            .ok()
            .map(Self)
    }

    /// `None` once the process is gone.
    pub(super) fn read(self) -> Option<u64> {
        Duration::from(self.0.now().ok()?).as_nanos().try_into().ok()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Order {
    pub(super) pid: Pid,
    /// The pid, or a thread's id if the main thread has exited.
    pub(super) folder: Pid,
    pub(super) clock: CpuClock,
    pub(super) parts: Parts,
    /// The clock at which the program was read, if the process may not have run since.
    pub(super) program_as_of: Option<u64>,
    /// Whether to keep away from the process's memory, because an earlier read got stuck there.
    pub(super) careful: bool,
}

pub(super) enum Failure {
    /// It has exited, or is hidden from us.
    Gone,
    /// We ran out of something.
    Unreadable,
}

/// What was read. A part that was ordered and is `None` is unknown.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) parts: Parts,
    /// Whether the program turned out not to need reading.
    pub(super) program_stands: bool,
    pub(super) folder: Pid,
    pub(super) at: Duration,
    pub(super) cpu_ns: u64,
    pub(super) memory: Option<u64>,
    pub(super) proportional_memory: Option<u64>,
    pub(super) io: Option<[u64; 2]>,
    pub(super) descriptors: Option<u32>,
    pub(super) cgroups: Option<String>,
    pub(super) basics: Option<Box<Basics>>,
    pub(super) identity: Option<Box<Identity>>,
}

pub(super) struct Basics {
    pub(super) state: State,
    pub(super) kernel_thread: bool,
    pub(super) ppid: Option<Pid>,
    pub(super) group: Option<Pid>,
    pub(super) session: Option<Pid>,
    pub(super) threads: Option<u32>,
    pub(super) started: Duration,
    pub(super) children_cpu_ns: u64,
}

impl Order {
    pub(super) fn survey(self, proc: &Proc) -> Result<Survey, Failure> {
        let mut survey = Survey { parts: self.parts, folder: self.folder, ..Survey::default() };
        let mut short_name = None;

        if self.parts.intersects(Parts::SELF_MADE) {
            // The clock comes first: whatever the process does after this shows as its having run.
            (survey.cpu_ns, survey.at) = (self.clock.read().ok_or(Failure::Gone)?, uptime());
        }
        if self.parts.contains(Parts::IO) {
            let io = proc.text(format!("{}/io", self.pid)).unwrap_or_default();
            survey.io = field(&io, "read_bytes:").zip(field(&io, "write_bytes:")).map(Into::into);
        }
        if self.parts.intersects(Parts::STAT | Parts::PROGRAM) {
            let mut stat = read_stat(proc, self.pid)?;
            let other_thread = (stat.state == 'Z' && stat.num_threads > 1)
                .then(|| proc.other_thread(self.pid))
                .flatten();
            survey.folder = other_thread.unwrap_or(self.pid);
            if let Some(thread) = other_thread.and_then(|id| read_stat(proc, id).ok()) {
                (stat.state, stat.rss) = (thread.state, thread.rss);
            }
            let basics = Basics::new(&stat);
            if stat.comm.len() >= SHORT_NAME_BYTES && !basics.kernel_thread {
                survey.parts |= Parts::PROGRAM;
            }
            if self.program_as_of.is_some()
                && basics.state != State::Run
                && self.clock.read() == self.program_as_of
            {
                survey.parts -= Parts::PROGRAM;
                survey.program_stands = true;
            }
            survey.parts |= Parts::STAT;
            survey.memory = Some(stat.rss.saturating_mul(procfs::page_size()));
            (survey.basics, short_name) = (Some(Box::new(basics)), Some(stat.comm));
        }
        if survey.parts.contains(Parts::PROGRAM) {
            survey.parts |= Parts::PATHS;
        }
        if survey.parts.intersects(Parts::STAT | Parts::PATHS) {
            survey.identity =
                Some(Box::new(self.identity(proc, &short_name.unwrap_or_default(), &mut survey)));
        }
        let text = |file: &str| proc.text(format!("{}/{file}", survey.folder)).ok();
        if self.parts.contains(Parts::MEMORY) {
            let pages = text("statm").and_then(|statm| column::<u64>(&statm, 1));
            survey.memory = pages.map(|pages| pages.saturating_mul(procfs::page_size()));
        }
        if self.parts.contains(Parts::PROPORTIONAL_MEMORY) && !self.careful {
            let kib = text("smaps_rollup").and_then(|rollup| field::<u64>(&rollup, "Pss:"));
            survey.proportional_memory = kib.map(|kib| kib.saturating_mul(1024));
        }
        if self.parts.contains(Parts::CGROUP) {
            survey.cgroups = text("cgroup");
        }
        Ok(survey)
    }

    /// Has only the fields that `survey.parts` cover, and no user name.
    fn identity(self, proc: &Proc, short_name: &str, survey: &mut Survey) -> Identity {
        let path = |file: &str| format!("{}/{file}", survey.folder);
        let in_kernel = survey.basics.as_ref().is_some_and(|basics| basics.kernel_thread);
        let link = |part, file| {
            (survey.parts.contains(part) && !in_kernel).then(|| proc.link(path(file)).ok())?
        };
        let (exe, cwd) = (link(Parts::EXE, "exe"), link(Parts::CWD, "cwd"));
        let mut identity = Identity {
            exe: exe.as_ref().map(Text::new),
            cwd: cwd.map(Text::new),
            ..Identity::default()
        };

        let mut cmdline = Vec::new();
        if survey.parts.contains(Parts::PROGRAM) {
            let status = proc.text(path("status")).unwrap_or_default();
            let mut uids = words_after(&status, "Uid:").map(|uid| uid.parse().ok());
            (identity.uid, identity.effective_uid) = (uids.next().flatten(), uids.next().flatten());
            survey.descriptors = descriptors(proc, path("fd"), field(&status, "FDSize:"));
            if !self.careful && !in_kernel {
                cmdline = proc.record(path("cmdline"), Text::INPUT_BYTES).unwrap_or_default();
            }
        }
        // A process that rewrites its title pads the rest with NULs.
        let used = cmdline.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let arguments = cmdline[..used].split(|&byte| byte == 0);
        identity.cmd = (used > 0).then(|| Text::command(arguments.clone()));
        let exe = exe.as_deref().map(|exe| exe.strip_suffix(DELETED.as_bytes()).unwrap_or(exe));
        identity.name = whole_name(short_name, exe.into_iter().chain(arguments.take(3)));
        // A name cut from a rewritten title can end inside a secret, and only the title shows that.
        if let Some(cmd) = &identity.cmd
            && cmdline.starts_with(short_name.as_bytes())
            && !cmd.starts_with(&*Text::new(short_name))
        {
            identity.name = cmd.brief();
        }
        identity
    }
}

fn read_stat(proc: &Proc, id: Pid) -> Result<Stat, Failure> {
    let stat = proc.record(format!("{id}/stat"), usize::MAX).map_err(|error| match error {
        Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM => Failure::Gone,
        _ => Failure::Unreadable,
    })?;
    Stat::from_read(&stat[..]).map_err(|_| Failure::Gone)
}

/// Completes a name that the kernel has cut, from the executable or else the script being run.
fn whole_name<'a>(short_name: &str, paths: impl Iterator<Item = &'a [u8]>) -> Text {
    // The cut may have split a character.
    let start = short_name.trim_end_matches(char::REPLACEMENT_CHARACTER).as_bytes();
    let mut names = paths.filter_map(|path| path.rsplit(|&byte| byte == b'/').next());
    let whole = names.find(|name| {
        short_name.len() >= SHORT_NAME_BYTES && !start.is_empty() && name.starts_with(start)
    });
    Text::new(whole.unwrap_or(short_name.as_bytes()))
}

fn descriptors(proc: &Proc, folder: String, table_size: Option<u32>) -> Option<u32> {
    table_size.filter(|&size| size >= LARGE_DESCRIPTOR_TABLE)?;
    // Since Linux 6.2, the folder's size is the count.
    let mut count =
        rustix::fs::statat(proc, &folder, AtFlags::empty()).ok()?.st_size.try_into().ok()?;
    if count == 0 {
        proc.each_numbered(folder, |_, _, _| count += 1).ok()?;
    }
    Some(count)
}

impl Basics {
    fn new(stat: &Stat) -> Self {
        let pid = |pid: i32| Pid::try_from(pid).ok().filter(|&pid| pid > 0);
        let tick_ns = 1_000_000_000 / procfs::ticks_per_second().max(1);
        Self {
            state: match stat.state {
                'R' => State::Run,
                'S' => State::Sleep,
                'I' | 'P' => State::Idle,
                'T' => State::Stop,
                't' => State::Tracing,
                'Z' | 'X' => State::Zombie,
                'D' => State::UninterruptibleDiskSleep,
                _ => State::Unknown,
            },
            kernel_thread: StatFlags::from_bits_retain(stat.flags).contains(StatFlags::PF_KTHREAD),
            ppid: pid(stat.ppid),
            group: pid(stat.pgrp),
            session: pid(stat.session),
            threads: stat.num_threads.try_into().ok(),
            started: Duration::from_nanos(stat.starttime.saturating_mul(tick_ns)),
            children_cpu_ns: stat
                .cutime
                .saturating_add(stat.cstime)
                .unsigned_abs()
                .saturating_mul(tick_ns),
        }
    }
}
