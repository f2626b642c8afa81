//! Processes as `sysinfo` gives them, with its zeros and blanks turned back into gaps.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use sysinfo::{
    ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, ThreadKind, UpdateKind, Users,
};
use xtop_plugin_samurai::machine::{
    Cause, Cgroups, Detail, Gap, Observed, Owner, Partial, Process, Program, Source, State,
};
use xtop_plugin_samurai::{OrderBy, Pid, RawText, Text};

use crate::rates::counters::{Counted, IoCounters, ProcessCounters, ProcessIo};

pub(super) struct Processes {
    system: System,
    /// Read once. Windows derives it from the wall clock, whose steps would shift every start.
    boot_time: u64,
    /// Only Windows needs these here, because its users have no numbers.
    users: Option<Users>,
    /// Each program as last read, so that an unchanged one keeps its `Arc`.
    programs: HashMap<Pid, Arc<Program>>,
}

/// What `sysinfo` says of one process. It gives zeros and blanks for what it may not read.
#[derive(Default)]
struct Report<'a> {
    pid: Pid,
    name: &'a [u8],
    ppid: Option<Pid>,
    session: Option<Pid>,
    state: State,
    kernel_thread: bool,
    /// In seconds since 1970.
    start_time: u64,
    memory: u64,
    cpu_millis: u64,
    io: IoCounters,
    cmd: &'a [OsString],
    exe: Option<&'a Path>,
    cwd: Option<&'a Path>,
    owner: Option<Owner>,
}

impl Processes {
    pub(super) fn new() -> Result<Self, sysinfo::Error> {
        let (system, boot_time) = (System::new()?, System::boot_time()?);
        Ok(Self { system, boot_time, users: None, programs: HashMap::new() })
    }

    /// All of them, in pid order.
    pub(super) fn read(&mut self, now: Duration) -> Partial<Vec<Counted>> {
        let always = UpdateKind::Always;
        let kind = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cpu()
            .with_memory()
            .with_disk_usage();
        let kind = kind.with_cmd(always).with_exe(always).with_cwd(always).with_user(always);
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind);
        if cfg!(windows) && self.users.is_none() {
            self.users = Users::new_with_refreshed_list().ok();
        }
        let mut all = Partial::<Vec<_>>::default();
        let mut programs = HashMap::new();
        for process in self.system.processes().values() {
            let report = Report::new(process, self.users.as_ref());
            let program = report.program(cfg!(target_os = "macos"));
            let known = self.programs.remove(&report.pid).filter(|known| **known == program);
            let program =
                programs.entry(report.pid).or_insert(known.unwrap_or_else(|| program.into()));
            all.gaps.extend(report.gap());
            all.found.push(report.counted(program.clone(), self.boot_time, now));
        }
        self.programs = programs;
        all.found.order_by_key(|counted| counted.process.pid);
        if cfg!(windows) {
            forget_dead_parents(&mut all.found);
        }
        all
    }
}

impl<'a> Report<'a> {
    fn new(process: &'a sysinfo::Process, users: Option<&Users>) -> Self {
        let number = |uid: &sysinfo::Uid| uid.to_string().parse().ok();
        let owner = process.user_id().map(|id| match number(id) {
            Some(real) => Owner::Uid {
                real,
                effective: process.effective_user_id().and_then(number).unwrap_or(real),
            },
            None => {
                let user = users.and_then(|users| users.get_user_by_id(id));
                Owner::Named(Text::new(
                    user.map_or_else(|| id.to_string(), |user| user.name().into()),
                ))
            }
        });
        let disk = process.disk_usage();
        Self {
            pid: process.pid().as_u32(),
            name: process.name().as_encoded_bytes(),
            ppid: process.parent().map(sysinfo::Pid::as_u32),
            // A session whose leader is outside this pid namespace has the number 0.
            session: process.session_id().map(sysinfo::Pid::as_u32).filter(|&leader| leader != 0),
            state: match process.status() {
                // There, `sysinfo` says this of every process.
                ProcessStatus::Run if cfg!(windows) => State::Unknown,
                ProcessStatus::Run => State::Run,
                ProcessStatus::Sleep => State::Sleep,
                ProcessStatus::Idle => State::Idle,
                ProcessStatus::Stop | ProcessStatus::Suspended => State::Stop,
                ProcessStatus::Tracing => State::Tracing,
                ProcessStatus::Zombie | ProcessStatus::Dead => State::Zombie,
                ProcessStatus::UninterruptibleDiskSleep => State::UninterruptibleDiskSleep,
                _ => State::Unknown,
            },
            kernel_thread: process.thread_kind() == Some(ThreadKind::Kernel),
            start_time: process.start_time(),
            memory: process.memory(),
            // Its `cpu_usage` is wrong at first on Windows, and sticks on macOS once a process idles.
            cpu_millis: process.accumulated_cpu_time(),
            io: IoCounters { read: disk.total_read_bytes, written: disk.total_written_bytes },
            cmd: process.cmd(),
            exe: process.exe().filter(|exe| !exe.as_os_str().is_empty()),
            cwd: process.cwd().filter(|cwd| !cwd.as_os_str().is_empty()),
            owner,
        }
    }

    /// macOS shows little more than the name of another user's process.
    fn gap(&self) -> Option<Gap> {
        (self.start_time == 0).then(|| Source::Status.gap(Cause::Hidden).of(self.pid))
    }

    fn or_hidden<T>(&self, value: Option<T>, source: Source) -> Observed<T> {
        value.ok_or(source.gap(Cause::Hidden).of(self.pid)).into()
    }

    /// A zombie and a kernel thread have no program, so its absence is no gap.
    fn has_no_program(&self) -> bool {
        self.kernel_thread || self.state == State::Zombie
    }

    fn of_program<T>(&self, value: Option<T>, source: Source) -> Observed<Option<T>> {
        self.or_hidden((value.is_some() || self.has_no_program()).then_some(value), source)
    }

    fn program(&self, may_run_into_environment: bool) -> Program {
        let arguments =
            if may_run_into_environment { without_environment(self.cmd) } else { self.cmd };
        let cut_mark = (arguments.len() < self.cmd.len()).then_some("…[cut]".as_bytes());
        let words = arguments.iter().map(|word| word.as_encoded_bytes()).chain(cut_mark);
        let cmd = (!self.cmd.is_empty()).then(|| RawText::command(words));
        let exe = self.exe.map(|exe| RawText::new(exe.as_os_str().as_encoded_bytes()));
        Program {
            name: RawText::new(self.name),
            cmd: self.of_program(cmd, Source::CommandLine),
            exe: self.of_program(exe, Source::Executable),
            owner: self.or_hidden(self.owner.clone(), Source::User),
        }
    }

    fn counted(&self, program: Arc<Program>, boot_time: u64, at: Duration) -> Counted {
        let path =
            |path: Option<&Path>| path.map(|it| Text::new(it.as_os_str().as_encoded_bytes()));
        let is_zombie = self.state == State::Zombie;
        let is_readable = self.memory > 0 || self.has_no_program();
        let mut process = Process::new(self.pid, program.name.masked().clone());
        Detail::ALL.iter().for_each(|&detail| process.withhold(detail, Cause::Unsupported));
        process.started = (self.start_time > 0)
            .then(|| Duration::from_secs(self.start_time.saturating_sub(boot_time)));
        (process.ppid, process.session, process.is_zombie) = (self.ppid, self.session, is_zombie);
        (process.state, process.last_state) = (Observed::known(self.state), self.state);
        process.memory = self.or_hidden(is_readable.then_some(self.memory), Source::Memory);
        (process.memory_when_last_run, process.memory_bound) = (process.memory, process.memory);
        process.exe = self.of_program(path(self.exe), Source::Executable);
        process.cwd = self.of_program(path(self.cwd), Source::WorkingDirectory);
        process.kernel_thread = self.kernel_thread;
        // Without control groups, the whole machine is one.
        process.cgroups =
            Observed::known(Cgroups { path: Text::new("/"), ..Default::default() }.into());
        process.program = Observed::known(program);
        let counters = ProcessCounters {
            at,
            cpu_ns: self.or_hidden(
                is_readable.then(|| self.cpu_millis.saturating_mul(1_000_000)),
                Source::CpuTime,
            ),
            children_cpu_ns: 0,
            io: self.or_hidden(
                is_readable.then_some(ProcessIo { bytes: self.io, cancelled: 0 }),
                Source::Io,
            ),
        };
        Counted { process, counters }
    }
}

/// Windows keeps the pid of a parent that has exited, and may give that pid to another process.
fn forget_dead_parents(processes: &mut [Counted]) {
    let starts: HashMap<_, _> =
        processes.iter().map(|it| (it.process.pid, it.process.started)).collect();
    for Counted { process, .. } in processes {
        let is_no_younger = |ppid: &Pid| starts.get(ppid).is_some_and(|&it| it <= process.started);
        process.ppid = process.ppid.filter(is_no_younger);
    }
}

/// On macOS, `sysinfo` passes over empty arguments and a title's padding without counting them, and
/// so reads on into the environment. Nothing tells that from real `NAME=value` arguments at the
/// end, so all of those go.
fn without_environment(cmd: &[OsString]) -> &[OsString] {
    let is_variable = |word: &OsString| {
        let word = word.as_encoded_bytes();
        word.contains(&b'=') && !word.starts_with(b"-")
    };
    let end = cmd.iter().rposition(|word| !is_variable(word)).map_or(1, |last| last + 1);
    cmd.get(..end).unwrap_or(cmd)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_macos_nothing_from_the_environment_is_shown() {
        for (cmd, shown) in [
            (&["npm run dev", "HOME=/Users/ada", "DB=hunter2"][..], "npm run dev …[cut]"),
            (&["env", "A=1", "app", "--port=80"], "env A=1 app --port=80"),
        ] {
            let cmd: Vec<_> = cmd.iter().map(OsString::from).collect();
            let program = Report { cmd: &cmd, ..Report::default() }.program(true);
            assert_eq!(&**program.cmd.required().unwrap().unwrap().masked(), shown);
        }
    }

    #[test]
    fn on_windows_a_later_process_with_a_dead_parents_pid_has_no_children() {
        let mut processes = [(4, None, 10), (5, Some(4), 20), (6, Some(7), 30), (7, Some(9), 40)]
            .map(|(pid, ppid, start_time)| {
                let report = Report { pid, ppid, start_time, ..Report::default() };
                report.counted(report.program(false).into(), 0, Duration::ZERO)
            });
        forget_dead_parents(&mut processes);
        assert_eq!(processes.map(|it| it.process.ppid), [None, Some(4), None, None]);
    }

    #[test]
    fn another_users_process_on_macos_has_gaps_and_no_zeros() {
        let report = Report { pid: 7, name: b"login", ..Report::default() };
        let Counted { process, counters } =
            report.counted(report.program(true).into(), 1000, Duration::ZERO);
        assert_eq!(report.gap(), Some(Source::Status.gap(Cause::Hidden).of(7)));
        assert_eq!((process.started, process.memory.ignoring_gap()), (None, None));
        assert_eq!(counters.cpu_ns.required().unwrap_err().cause, Cause::Hidden);
    }
}
