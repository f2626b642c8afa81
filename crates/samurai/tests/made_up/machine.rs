//! A machine that is whatever a test says. It gives only the details that were asked for.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Machine, Pid, Text};

pub const SERVER: Pid = 12;
pub const USER: u32 = 1000;

pub struct MadeUp {
    pub uptime: Duration,
    pub cpu: Cpu,
    pub memory: Memory,
    pub pressure: Pressure,
    pub limits: Limits,
    pub processes: BTreeMap<Pid, Process>,
    pub thread_uses: Vec<ThreadUse>,
    /// A process that is not here has one thread, which sleeps on a timer.
    pub threads: BTreeMap<Pid, Vec<Thread>>,
    pub descriptors: BTreeMap<Pid, Vec<(Opened, usize)>>,
    pub lock_waits: Vec<LockWait>,
    pub written: Vec<WrittenFile>,
    pub folder: FolderUsage,
    pub kernel_log: Vec<KernelEvent>,
    pub started_units: Vec<Text>,
    pub file_table: Capacity,
    pub kernel_tables: Vec<(KernelTable, Capacity)>,
    pub watchers: Watchers,
    pub bytes_written: BTreeMap<Pid, u64>,
    pub filesystems: Vec<Filesystem>,
    pub disks: Vec<Disk>,
    pub sockets: Vec<Socket>,
    pub files: Vec<FileHolder>,
    /// Processes that exist but cannot be read.
    pub hidden: Vec<Pid>,
    /// A source that gives this gap in place of its data.
    pub withheld: Option<Gap>,
    pub survives_signals: bool,
    pub signals: Arc<Mutex<Vec<(Pid, Signal)>>>,
    pub readings: u32,
    pub samples: u32,
}

impl MadeUp {
    pub fn signals(&self) -> Vec<(Pid, Signal)> {
        self.signals.lock().unwrap().clone()
    }

    fn give<T>(&self, source: Source, value: T) -> Result<T, Gap> {
        self.withheld.filter(|gap| gap.source == source).map_or(Ok(value), Err)
    }

    fn give_part<T: Clone>(&self, source: Source, value: &Observed<T>) -> Observed<T> {
        value.clone().and_then(|value| self.give(source, value).into())
    }

    fn seen(&self, process: &Process, details: &[Detail]) -> Process {
        let mut process = Process { memory_when_last_run: process.memory, ..process.clone() };
        // The bounds are loose, and rank the processes otherwise than their sizes do.
        process.memory_bound =
            process.memory.map(|bytes| bytes + (u64::from(process.pid % 7) << 24));
        if let Some(gap) = self.withheld {
            let withheld = Detail::ALL.iter().filter(|detail| detail.source() == gap.source);
            withheld.for_each(|&detail| process.withhold(detail, gap.cause));
            let pid = process.pid;
            let part = |source| self.give(source, ()).map_err(|gap| gap.of(pid));
            process.program = process.program.map(|program| {
                let mut program = Program::clone(&program);
                program.cmd = Observed::from(part(Source::CommandLine)).and_then(|()| program.cmd);
                program.exe = Observed::from(part(Source::Executable)).and_then(|()| program.exe);
                program.owner = Observed::from(part(Source::User)).and_then(|()| program.owner);
                Arc::new(program)
            });
        }
        process.with_only(details)
    }
}

impl Machine for MadeUp {
    fn begin(&mut self, _: &Budget, _: Window) {}

    fn uptime(&self) -> Duration {
        self.uptime
    }

    fn gauges(&mut self) -> &mut dyn Gauges {
        self
    }

    fn processes(
        &mut self,
        scope: Scope,
        details: &[Detail],
    ) -> Result<Partial<Vec<Process>>, Gap> {
        self.readings += 1;
        for (pid, signal) in self.signals() {
            if !self.survives_signals && matches!(signal, Signal::Terminate | Signal::Kill) {
                self.processes.remove(&pid);
            }
        }
        let mut pids = match scope {
            Scope::All => {
                self.give(Source::ProcessList, self.processes.keys().copied().collect())?
            }
            Scope::Only(pids) => pids.to_vec(),
        };
        pids.sort_unstable();
        pids.dedup();
        let (hidden, visible): (Vec<_>, Vec<_>) = pids
            .iter()
            .filter_map(|pid| self.processes.get(pid))
            .partition(|it| self.hidden.contains(&it.pid));
        Ok(Partial {
            found: visible.into_iter().map(|process| self.seen(process, details)).collect(),
            gaps: hidden.iter().map(|it| Source::Status.gap(Cause::Hidepid).of(it.pid)).collect(),
        })
    }

    fn thread_use(&mut self, _: &[Pid]) -> Partial<Vec<ThreadUse>> {
        let uses = self.give(Source::CpuWait, self.thread_uses.clone());
        Partial { gaps: Vec::from_iter(uses.clone().err()), found: uses.unwrap_or_default() }
    }

    fn traffic(&mut self, query: SocketQuery) -> Result<Partial<Vec<SocketTraffic>>, Gap> {
        // Its counters are read as if the window were a second since they were zero.
        let rate = |it: &Socket| it.transferred.map(|it| Traffic { tx: it.sent, rx: it.received });
        Ok(self
            .sockets(query, Scope::All)?
            .map(|all| all.iter().map(|it| (it.clone(), rate(it))).collect()))
    }

    fn cpu(&mut self) -> Result<Cpu, Gap> {
        self.readings += 1;
        self.give(Source::Cpu, self.cpu)
    }

    fn pressure(&mut self) -> Pressure {
        let Pressure { cpu_stall, memory_stall, io_stall, swapping, oom_kills } = &self.pressure;
        Pressure {
            cpu_stall: self.give_part(Source::Stalls, cpu_stall),
            memory_stall: self.give_part(Source::Stalls, memory_stall),
            io_stall: self.give_part(Source::Stalls, io_stall),
            swapping: self.give_part(Source::Paging, swapping),
            oom_kills: self.give_part(Source::Paging, oom_kills),
        }
    }

    fn limits(&mut self, _: LimitScope) -> Result<Partial<Limits>, Gap> {
        self.give(Source::Limits, Partial::whole(self.limits.clone()))
    }

    fn interfaces(&mut self) -> Result<Vec<Interface>, Gap> {
        let idle = Some(0);
        let interface =
            Interface { name: Text::new("lo"), rx_bytes_per_sec: idle, tx_bytes_per_sec: idle };
        self.give(Source::Interfaces, vec![interface])
    }

    fn disks(&mut self) -> Result<Vec<Disk>, Gap> {
        self.give(Source::Disks, self.disks.clone())
    }

    fn has_sample(&mut self) -> bool {
        true
    }

    fn keep_sample(&mut self) {
        self.samples += 1;
    }
}

impl Gauges for MadeUp {
    fn own_pid(&self) -> Pid {
        SERVER
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000) + self.uptime
    }

    fn hostname(&mut self) -> Result<Text, Gap> {
        self.give(Source::Hostname, Text::new("made-up"))
    }

    fn user_name(&mut self, uid: u32) -> Result<Text, Gap> {
        self.give(
            Source::UserNames,
            Text::new(if uid == USER { "ada".into() } else { format!("user{uid}") }),
        )
    }

    fn load(&mut self) -> Result<[f64; 3], Gap> {
        self.give(Source::Load, [1.0; 3])
    }

    fn memory(&mut self) -> Result<Partial<Memory>, Gap> {
        let uses = self.give_part(Source::MemoryUses, &self.memory.uses);
        self.give(Source::MachineMemory, Partial::whole(Memory { uses, ..self.memory }))
    }

    fn filesystems(&mut self) -> Result<Partial<Vec<Filesystem>>, Gap> {
        let sized = |it: &Filesystem| Filesystem {
            sizes: self.give_part(Source::Size, &it.sizes),
            ..it.clone()
        };
        self.give(Source::Mounts, Partial::whole(self.filesystems.iter().map(sized).collect()))
    }

    fn sockets(&mut self, query: SocketQuery, _: Scope) -> Result<Partial<Vec<Socket>>, Gap> {
        let sockets = self.sockets.iter().filter(|socket| query.includes(socket));
        self.give(Source::Sockets, Partial::whole(sockets.cloned().collect()))
    }

    fn open_files(&mut self, path: Option<&str>) -> Result<Partial<OpenFiles>, Refusal> {
        let holders = self.give(Source::Descriptors, self.files.clone());
        let (gaps, holders) = (Vec::from_iter(holders.clone().err()), holders.unwrap_or_default());
        let found = OpenFiles { path: path.map(Text::new), holders, ..OpenFiles::default() };
        Ok(self.give(Source::Path, Partial { found, gaps })?)
    }

    fn hold(&mut self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal> {
        self.processes.get(&pid).ok_or(Refusal::NoProcess(pid))?;
        Ok(Box::new(Held { pid, survives: self.survives_signals, signals: self.signals.clone() }))
    }

    fn walk(&mut self, _: &str) -> Result<Box<dyn FolderWalk>, Refusal> {
        Ok(Box::new(Walked(self.give(Source::Path, self.folder.clone())?)))
    }

    fn free_space(&mut self) -> Result<Vec<FreeSpace>, Gap> {
        let spaces = self.filesystems.iter().filter_map(|it| {
            let available = it.sizes.ignoring_gap()?.space.available;
            Some(FreeSpace { mount: it.mount.clone(), device: it.disk?, available })
        });
        self.give(Source::Size, spaces.collect())
    }

    fn file_table(&mut self) -> Result<Capacity, Gap> {
        self.give(Source::DescriptorLimit, self.file_table)
    }

    fn kernel_tables(&mut self) -> Result<Vec<(KernelTable, Capacity)>, Gap> {
        self.give(Source::KernelTables, self.kernel_tables.clone())
    }

    fn watchers(&mut self, _: Scope) -> Result<Partial<Watchers>, Gap> {
        self.give(Source::KernelTables, Partial::whole(self.watchers.clone()))
    }

    fn bytes_written(&mut self, pid: Pid) -> Result<u64, Gap> {
        self.give(Source::Io, self.bytes_written.get(&pid).copied().unwrap_or_default())
    }

    fn kernel_log(&mut self) -> Result<Vec<KernelEvent>, Gap> {
        self.give(Source::KernelLog, self.kernel_log.clone())
    }

    fn started_units(&mut self) -> Vec<Text> {
        std::mem::take(&mut self.started_units)
    }

    fn threads(&mut self, pid: Pid) -> Result<Vec<Thread>, Gap> {
        let wait = Observed::known(Some(Wait::because(WaitReason::Timer)));
        let main = vec![Thread { tid: pid, name: Text::new("main"), state: State::Sleep, wait }];
        let mut threads = self.threads.get(&pid).cloned().unwrap_or(main);
        threads.iter_mut().for_each(|it| it.wait = self.give_part(Source::Waits, &it.wait));
        self.give(Source::Threads, threads)
    }

    fn memory_kinds(&mut self, pid: Pid) -> Result<MemoryKinds, Gap> {
        let own = self.processes.get(&pid).and_then(|it| it.proportional_memory.ignoring_gap());
        self.give(
            Source::MemoryUses,
            MemoryKinds { anonymous_bytes: own.unwrap_or(0), ..MemoryKinds::default() },
        )
    }

    fn descriptors(&mut self, pid: Pid) -> Result<Vec<(Opened, usize)>, Gap> {
        self.give(Source::Descriptors, self.descriptors.get(&pid).cloned().unwrap_or_default())
    }

    fn lock_waits(&mut self, _: Scope) -> Result<Partial<Vec<LockWait>>, Gap> {
        self.give(Source::Locks, Partial::whole(self.lock_waits.clone()))
    }

    fn held_locks(&mut self, _: Pid) -> Result<Vec<HeldLock>, Gap> {
        self.give(Source::Locks, Vec::new())
    }

    fn resource_limits(&mut self, _: Pid) -> Result<Vec<ResourceLimit>, Gap> {
        self.give(Source::ResourceLimits, Vec::new())
    }

    fn scheduling(&mut self, _: Pid) -> Result<Scheduling, Gap> {
        self.give(Source::Scheduling, Scheduling::default())
    }

    fn ephemeral_ports(&mut self) -> Result<Capacity, Gap> {
        self.give(Source::Sockets, Capacity { total: 28_000, free: 27_000, available: 27_000 })
    }

    fn unix_listeners(&mut self, _: Scope) -> Result<Partial<Vec<UnixListener>>, Gap> {
        self.give(Source::Sockets, Partial::default())
    }

    fn hinted(&mut self, hint: Hint, _: Scope) -> Result<Partial<Vec<Pid>>, Gap> {
        let pids = self.processes.keys().copied().filter(|_| hint != Hint::HeldUp);
        self.give(Source::Waits, Partial::whole(pids.collect()))
    }

    fn written_files(&mut self, _: Scope) -> Result<Partial<Vec<WrittenFile>>, Gap> {
        self.give(Source::Descriptors, Partial::whole(self.written.clone()))
    }
}

struct Walked(FolderUsage);

impl FolderWalk for Walked {
    fn has_ended_within(&mut self, _: Duration) -> bool {
        self.0.is_complete
    }

    fn entries(&self) -> u64 {
        self.0.entries
    }

    fn finish(self: Box<Self>) -> Result<FolderUsage, Refusal> {
        Ok(self.0)
    }
}

struct Held {
    pid: Pid,
    survives: bool,
    signals: Arc<Mutex<Vec<(Pid, Signal)>>>,
}

impl ProcessHandle for Held {
    fn signal(&mut self, signal: Signal) -> Result<(), Refusal> {
        self.signals.lock().unwrap().push((self.pid, signal));
        Ok(())
    }

    fn has_exited_within(&mut self, _: Duration) -> Result<bool, Refusal> {
        Ok(!self.survives)
    }
}
