//! Reading one process. Any of it may block, so it runs on a probe worker.

use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use xtop_plugin_samurai::machine::{Cause, Hint, Observed, Owner, Process, Program, Source, State};
use xtop_plugin_samurai::{RawText, Text};

use super::descriptors::{Channel, each_descriptor};
use super::details::limits_of;
use super::hints::{HINTED_TASKS, Hints};
use super::name;
use super::namespaces::{Namespaces, mount_namespace, network_namespace};
use super::parts::Parts;
use super::request::{Failure, ReadRequest, ReadResult, Sources, ThreadScan};
use super::stat::Stat;
use super::texts::Texts;
use super::wait::Waiter;
use crate::linux::clocks::Clocks;
use crate::linux::fields::{column, field, words_after};
use crate::linux::proc::{Proc, cause, is_absent};
use crate::rates::counters::{IoCounters, ProcessIo};

struct Reader<'a> {
    proc: &'a Proc,
    /// For the process's own small files and links, which may stay open.
    keeping: &'a Proc,
    texts: &'a Texts,
    request: ReadRequest,
    hints: Hints,
    has_passing_gap: bool,
    /// Whether a file was missing, which most often means that the process has just exited.
    has_missing_file: bool,
}

impl ReadRequest {
    pub(super) fn read(mut self, sources: &Sources) -> Result<ReadResult, Failure> {
        let Sources { proc, keeping_proc, clocks, texts } = sources;
        let (keeping, clocks) = (if self.is_active { keeping_proc } else { proc }, &**clocks);
        // The clock comes first: whatever the process does after this shows as its having run.
        let is_dated = self.parts.intersects(Parts::CHANGES_ONLY_WHEN_RUNNING | Parts::STATE);
        let (clock, at) = (is_dated.then(|| clocks.cpu_time(self.pid)).flatten(), clocks.uptime());
        let needs_stat = self.parts.intersects(Parts::STAT | Parts::STATE | Parts::PROGRAM);
        let stat = needs_stat.then(|| self.stat(keeping, clocks)).transpose()?;
        if let Some(stat) = &stat {
            self.tasks = stat.tasks();
            self.is_bodiless = stat.kernel_thread || stat.state == State::Zombie;
            // `STATE` alone is asked of a process that has not run, and so has kept its name.
            if self.parts.contains(Parts::STAT) && name::may_be_cut(&stat.short_name) {
                self.parts |= Parts::PROGRAM;
            }
            self.parts.set(Parts::STAT, self.parts.intersects(Parts::STAT | Parts::PROGRAM));
        }

        let (hints, has_passing_gap, has_missing_file) = Default::default();
        let mut reader = Reader {
            proc,
            keeping,
            texts,
            request: self,
            hints,
            has_passing_gap,
            has_missing_file,
        };
        let result = reader.read(stat, clock, at);
        let has_exited = reader.has_missing_file && self.stat(proc, clocks)?.state == State::Zombie;
        if has_exited && !self.is_bodiless {
            // It has exited in mid-read, so what it lacks now is no gap.
            return Self { parts: self.parts | Parts::STAT, ..self }.read(sources);
        }
        Ok(result)
    }

    fn stat(self, proc: &Proc, clocks: &dyn Clocks) -> Result<Stat, Failure> {
        Stat::of_process(proc, self.pid).map_err(|error| match error {
            // `hidepid` says that it is not there, but its clock still runs.
            _ if is_absent(error) && clocks.is_process(self.pid) == Some(true) => {
                Failure::Unreadable(Cause::Hidden)
            }
            _ if is_absent(error) => Failure::Gone,
            _ => Failure::Unreadable(cause(error)),
        })
    }
}

impl Reader<'_> {
    fn read(&mut self, stat: Option<Stat>, clock: Option<u64>, at: Duration) -> ReadResult {
        let ReadRequest { pid, mut parts, .. } = self.request;
        let mut process = Process::new(pid, Text::default());
        if let Some(stat) = &stat {
            process.threads = Observed::known(stat.threads);
            if parts.contains(Parts::PROGRAM) {
                let program = self.program(stat);
                process.name = program.name.masked().clone();
                process.exe = masked(&program.exe);
                process.program = Observed::known(Arc::new(program));
                parts |= Parts::EXE;
            } else if parts.contains(Parts::STAT) {
                process.name = self.texts.get(stat.short_name.as_bytes()).masked().clone();
            }
            if parts.contains(Parts::STATE) || !stat.may_hide_a_running_thread() {
                process.state = Observed::known(self.state(stat, clock));
                parts |= Parts::STATE;
            }
        }
        let exe = (parts & (Parts::EXE | Parts::PROGRAM) == Parts::EXE)
            .then(|| self.link("exe", Source::Executable));
        exe.iter().for_each(|exe| process.exe = masked(exe));
        if parts.contains(Parts::CWD) {
            process.cwd = masked(&self.link("cwd", Source::WorkingDirectory));
        }
        if parts.intersects(Parts::MEMORY | Parts::MEMORY_WHEN_LAST_RUN | Parts::MEMORY_BOUND) {
            process.memory = self.parse_kept("statm", Source::Memory, |statm| {
                column::<u64>(statm, 1)?.checked_mul(procfs::page_size())
            });
            (process.memory_when_last_run, process.memory_bound) = (process.memory, process.memory);
            parts |= Parts::MEMORY | Parts::MEMORY_WHEN_LAST_RUN;
        }
        if parts.contains(Parts::PROPORTIONAL_MEMORY) {
            process.proportional_memory = self.proportional_memory();
        }
        if parts.contains(Parts::DESCRIPTORS) {
            process.descriptors = self.descriptors();
        }
        if parts.contains(Parts::DESCRIPTOR_LIMIT) {
            process.descriptor_limit =
                self.parse_kept("limits", Source::DescriptorLimit, |limits| {
                    Some(words_after(limits, "Max open files").next()?.parse().unwrap_or(u32::MAX))
                });
        }
        let mut groups = None;
        if parts.contains(Parts::CGROUP) {
            let texts = self.texts;
            let read = self.parse_kept("cgroup", Source::Cgroup, |text| texts.groups(text));
            process.cgroups = read.as_ref().map(|groups| groups.masked.clone());
            groups = read.ignoring_gap();
        }
        let io = parts.contains(Parts::IO).then(|| self.io());
        let namespaces = self.namespaces();
        let channels = parts.contains(Parts::CHANNELS).then(|| self.channels());
        if parts.contains(Parts::WAITS) {
            self.hint_at_waits();
        }
        if parts.contains(Parts::LIMITS) {
            let has_none = limits_of(self.proc, pid, HINTED_TASKS).is_ok_and(|all| all.is_empty());
            self.hints.add_if(Hint::HasLimits, !has_none);
        }
        let (has_passing_gap, thread_scan) = (self.has_passing_gap, self.request.thread_scan);
        ReadResult {
            parts,
            has_passing_gap,
            clock,
            at,
            stat,
            thread_scan,
            process,
            exe,
            io,
            namespaces,
            channels,
            hints: self.hints,
            groups,
        }
    }

    fn program(&mut self, stat: &Stat) -> Program {
        let exe = self.link_bytes("exe", Source::Executable);
        let cmdline = match self.request {
            ReadRequest { is_bodiless: true, .. } => Observed::known(Vec::new()),
            ReadRequest { skip_address_space: true, .. } => {
                self.gap(Source::CommandLine, Cause::NoAnswer)
            }
            _ => {
                let cmdline = self.keeping.record(self.path("cmdline"), Text::INPUT_BYTES);
                self.observe(cmdline, Source::CommandLine)
            }
        };
        let cmd = cmdline.as_ref().map(|cmdline| name::command(self.texts, cmdline));
        // Without these the name stays as the kernel has it, and the program keeps their gaps.
        let name = name::whole_name(
            self.texts,
            &stat.short_name,
            exe.as_ref().ignoring_gap().and_then(Option::as_deref),
            cmdline.as_ref().ignoring_gap().map_or(&[], Vec::as_slice),
            cmd.as_ref().ignoring_gap().and_then(Option::as_ref),
        );
        let owner = self.parse_kept("status", Source::User, |status| {
            let mut uids = words_after(status, "Uid:").map(|uid| uid.parse().ok());
            Some(Owner::Uid { real: uids.next()??, effective: uids.next()?? })
        });
        Program { name, cmd, exe: exe.map(|exe| exe.map(|exe| self.texts.get(&exe))), owner }
    }

    fn state(&mut self, stat: &Stat, clock: Option<u64>) -> State {
        if !stat.may_hide_a_running_thread() {
            return stat.state;
        }
        if let Some(scan) = self.request.thread_scan.filter(|scan| Some(scan.clock) == clock) {
            return scan.state;
        }
        if self.request.pid == std::process::id() {
            return State::Run;
        }
        let mut state = State::Sleep;
        for thread in Stat::of_threads(self.proc, self.request.pid) {
            match thread.state {
                State::Run => return State::Run,
                State::UninterruptibleDiskSleep => state = thread.state,
                _ => {}
            }
        }
        self.request.thread_scan = clock.map(|clock| ThreadScan { clock, state });
        state
    }

    fn proportional_memory(&mut self) -> Observed<u64> {
        match self.request {
            ReadRequest { is_bodiless: true, .. } => Observed::known(0),
            ReadRequest { skip_address_space: true, .. } => {
                self.gap(Source::SharedMemory, Cause::NoAnswer)
            }
            // An open `smaps_rollup` would stay with its address space across an `exec`.
            _ => {
                let rollup = self.proc.text(self.path("smaps_rollup"));
                self.parsed(rollup, Source::SharedMemory, |rollup| {
                    field::<u64>(rollup, "Pss:")?.checked_mul(1024)
                })
            }
        }
    }

    fn descriptors(&mut self) -> Observed<u32> {
        if self.request.is_bodiless {
            return Observed::known(0);
        }
        // Since Linux 6.2, the folder's size is the count.
        let count = self.keeping.size(self.path("fd")).and_then(|size| match size {
            0 => self.proc.numbers(self.path("fd")).map(|numbers| numbers.len() as u32),
            count => Ok(count as u32),
        });
        self.observe(count, Source::Descriptors)
    }

    fn channels(&mut self) -> Observed<Box<[Channel]>> {
        let mut channels = Vec::new();
        let listed = (!self.request.is_bodiless).then(|| {
            each_descriptor(self.proc, self.request.tasks, |descriptor| {
                channels.extend(descriptor.channel());
                self.hints.add_if(Hint::HasFiles, descriptor.is_stored_file());
                self.hints.add_if(Hint::HasWatches, descriptor.is_inotify());
                Ok(())
            })
        });
        if let Some(Err(_)) = listed {
            self.hints.update(Parts::CHANNELS, |_| true);
        }
        channels.sort_unstable();
        channels.dedup();
        self.observe(listed.unwrap_or(Ok(())).map(|()| channels.into()), Source::Descriptors)
    }

    /// Another user's `wchan` is blank, like that of a thread that runs.
    fn hint_at_waits(&mut self) {
        let ReadRequest { pid, is_bodiless, tasks, .. } = self.request;
        if is_bodiless || pid == std::process::id() {
            return;
        }
        let ids =
            if tasks.are_several { self.proc.threads(pid).unwrap_or_default() } else { vec![pid] };
        let reasons = Vec::from_iter(
            ids.iter().filter_map(|&tid| Waiter { proc: self.proc, pid, tid }.reason()),
        );
        let is_hidden =
            reasons.is_empty() && self.proc.link(self.path("cwd")) == Err(Errno::ACCESS);
        // On a busy core, a thread's is blank for some milliseconds after it has gone to sleep too.
        self.has_passing_gap |= reasons.len() < ids.len() && !is_hidden;
        self.hints.add_if(Hint::WaitsForLock, is_hidden);
        self.hints.add_if(Hint::WaitsUnusually, reasons.is_empty());
        reasons.into_iter().for_each(|reason| self.hints.add_wait(reason));
    }

    /// A thread's own file would have only that thread's share.
    fn io(&mut self) -> Observed<ProcessIo> {
        self.parsed(self.keeping.text(format!("{}/io", self.request.pid)), Source::Io, |io| {
            Some(ProcessIo {
                bytes: IoCounters {
                    read: field(io, "read_bytes:")?,
                    written: field(io, "write_bytes:")?,
                },
                cancelled: field(io, "cancelled_write_bytes:")?,
            })
        })
    }

    fn namespaces(&mut self) -> Namespaces {
        let ReadRequest { parts, tasks, is_bodiless, .. } = self.request;
        let mut namespaces = Namespaces::default();
        if parts.contains(Parts::MOUNT_NAMESPACE) && !is_bodiless {
            namespaces.mount =
                self.observe(mount_namespace(self.keeping, tasks.first), Source::Namespaces);
        }
        if parts.contains(Parts::NETWORK_NAMESPACE) && !is_bodiless {
            namespaces.network =
                self.observe(network_namespace(self.proc, tasks.first), Source::Sockets);
        }
        namespaces
    }

    fn link(&mut self, name: &str, source: Source) -> Observed<Option<RawText>> {
        self.link_bytes(name, source).map(|link| link.map(|link| self.texts.get(&link)))
    }

    fn link_bytes(&mut self, name: &str, source: Source) -> Observed<Option<Vec<u8>>> {
        match (!self.request.is_bodiless).then(|| self.keeping.link(self.path(name))) {
            // A process gives these up as it exits, some time before it is a zombie.
            None | Some(Err(Errno::NOENT)) => Observed::known(None),
            Some(link) => self.observe(link.map(Some), source),
        }
    }

    /// Only for a file that suits [being kept open](crate::linux::kept_files).
    fn parse_kept<T>(
        &mut self,
        name: &str,
        source: Source,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Observed<T> {
        self.parsed(self.keeping.text(self.path(name)), source, parse)
    }

    fn parsed<T>(
        &mut self,
        text: Result<String, Errno>,
        source: Source,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Observed<T> {
        self.observe(text.and_then(|text| parse(&text).ok_or(Errno::BADMSG)), source)
    }

    fn observe<T>(&mut self, read: Result<T, Errno>, source: Source) -> Observed<T> {
        read.map_or_else(
            |error| {
                self.has_missing_file |= is_absent(error);
                self.gap(source, cause(error))
            },
            Observed::known,
        )
    }

    fn gap<T>(&mut self, source: Source, cause: Cause) -> Observed<T> {
        self.has_passing_gap |= matches!(cause, Cause::NoAnswer | Cause::OutOfResources);
        Observed::missing(source.gap(cause).of(self.request.pid))
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.request.tasks.first)
    }
}

fn masked(path: &Observed<Option<RawText>>) -> Observed<Option<Text>> {
    path.as_ref().map(|path| path.as_ref().map(|path| path.masked().clone()))
}
