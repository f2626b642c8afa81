//! Setting up a made-up machine, and asking it questions.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Failure, Pid, RawText, Samurai, Text};

use crate::machine::MadeUp;
pub use crate::machine::{SERVER, USER};

pub const GIB: u64 = 1 << 30;
pub const SHELL: Pid = 10;
pub const CLIENT: Pid = 11;

/// A healthy machine, where a shell runs a client that runs the server.
pub fn samurai() -> Samurai<MadeUp> {
    let uses = known(MemoryUses { anonymous: 4 * GIB, ..MemoryUses::default() });
    let calm = known(0.0);
    let mut machine = MadeUp {
        uptime: Duration::from_secs(10_000),
        cpu: Cpu { cores: 4, used: 5.0, stolen: 0.0, window: Duration::from_secs(1) },
        memory: Memory { total: 16 * GIB, used: 4 * GIB, swap_total: 0, swap_used: 0, uses },
        pressure: Pressure {
            cpu_stall: calm,
            memory_stall: calm,
            io_stall: calm,
            swapping: known(IoRate::default()),
            oom_kills: known(0),
        },
        limits: Limits::default(),
        processes: Default::default(),
        thread_uses: Vec::new(),
        threads: Default::default(),
        descriptors: Default::default(),
        lock_waits: Vec::new(),
        written: Vec::new(),
        kernel_log: Vec::new(),
        started_units: Vec::new(),
        file_table: Capacity { total: 1000, free: 900, available: 900 },
        kernel_tables: Vec::new(),
        watchers: Watchers::default(),
        bytes_written: Default::default(),
        folder: FolderUsage { is_complete: true, ..FolderUsage::default() },
        filesystems: Vec::new(),
        disks: Vec::new(),
        sockets: Vec::new(),
        files: Vec::new(),
        hidden: Vec::new(),
        withheld: None,
        survives_signals: false,
        signals: Arc::default(),
        readings: 0,
        samples: 0,
    };
    let init = machine.add(1, &["/usr/lib/systemd/systemd"]);
    (init.ppid, init.session) = (None, Some(1));
    machine.add(SHELL, &["/usr/bin/bash"]).ppid = Some(1);
    machine.add(CLIENT, &["/usr/bin/claude"]);
    machine.add(SERVER, &["/usr/bin/xtop", "mcp"]).ppid = Some(CLIENT);
    Samurai::new(machine)
}

impl MadeUp {
    /// An old, idle child of the shell.
    pub fn add(&mut self, pid: Pid, command: &[&str]) -> &mut Process {
        let program = Program {
            name: RawText::new(command[0].rsplit('/').next().unwrap()),
            cmd: known(Some(RawText::command(command))),
            exe: known(Some(RawText::new(command[0]))),
            owner: known(Owner::Uid { real: USER, effective: USER }),
        };
        let process = Process {
            started: Some(Duration::ZERO),
            ppid: Some(SHELL),
            group: Some(pid),
            session: Some(SHELL),
            state: known(State::Sleep),
            threads: known(1),
            descriptors: known(3),
            descriptor_limit: known(1024),
            cpu: cpu(0.0),
            io: known(IoRate::default()),
            memory: known(1 << 20),
            proportional_memory: known(1 << 20),
            exe: known(Some(Text::new(command[0]))),
            cwd: known(Some(Text::new("/"))),
            cgroups: cgroup("/"),
            program: known(Arc::new(program.clone())),
            ..Process::new(pid, program.name.masked().clone())
        };
        self.processes.entry(pid).insert_entry(process).into_mut()
    }

    pub fn process(&mut self, pid: Pid) -> &mut Process {
        self.processes.get_mut(&pid).unwrap()
    }
}

pub fn known<T>(value: T) -> Observed<T> {
    Observed::known(value)
}

pub fn cpu(own: f32) -> Observed<CpuUse> {
    known(CpuUse { own, children: 0.0, lifetime_secs: 100.0, idle_secs: 0.0 })
}

pub fn writing(write_bytes_per_sec: u64) -> IoRate {
    IoRate { read_bytes_per_sec: 0, write_bytes_per_sec }
}

pub fn cgroup(path: &str) -> Observed<Arc<Cgroups>> {
    let path = Text::new(path);
    known(Arc::new(Cgroups { memory: path.clone(), cpu: path.clone(), pids: path.clone(), path }))
}

/// Gives a process memory that it shares with no other.
pub fn holding(process: &mut Process, bytes: u64) {
    (process.memory, process.proportional_memory) = (known(bytes), known(bytes));
}

pub fn edit(process: &mut Process, change: impl FnOnce(&mut Program)) {
    let mut program = Program::clone(process.program.as_ref().required().unwrap());
    change(&mut program);
    process.name = program.name.masked().clone();
    process.program = known(Arc::new(program));
}

pub fn disk(mount: &str, total: u64, free: u64, available: u64) -> Filesystem {
    Filesystem {
        mount: Text::new(mount),
        device: Text::new("/dev/sda"),
        kind: Text::new("ext4"),
        writability: Writability::Writable,
        sizes: known(Sizes { space: Capacity { total, free, available }, inodes: None }),
        disk: Some(8),
        mounted_by: None,
    }
}

pub fn device(busy: f64, bytes_per_sec: u64) -> Disk {
    Disk { number: 8, name: Text::new("sda"), io: writing(bytes_per_sec), busy }
}

pub fn memory_limit(group: &str, limit: u64, used: u64) -> MemoryLimit {
    let kind = MemoryLimitKind::Max;
    MemoryLimit { group: Text::new(group), kind, limit, used: known(used), oom_kills: known(0) }
}

pub fn quota(group: &str, cores: f64, used: f64, throttled: f64) -> CpuLimit {
    let confinement = Confinement::Quota(Text::new(group));
    CpuLimit { confinement, cores, used_cores: known(used), throttled: known(throttled) }
}

pub fn socket(local: u16, remote: Option<u16>, pids: &[Pid]) -> Socket {
    let address = |port| ([127, 0, 0, 1], port).into();
    Socket {
        protocol: Protocol::Tcp,
        local: address(local),
        remote: remote.map(address),
        state: remote.map_or(SocketState::Listen, |_| SocketState::Established),
        owner: SocketOwner::Processes(pids.into()),
        namespace: None,
        inode: u64::from(local) << 16 | u64::from(remote.unwrap_or(0)),
        queue: remote.is_none().then_some(AcceptQueue { waiting: 0, limit: Some(511) }),
        unread: 0,
        dropped: 0,
        transferred: remote.map(|_| Transferred::default()),
        unit: None,
    }
}

pub fn waiting_for_a_core(pid: Pid, waiting: f64) -> ThreadUse {
    ThreadUse { pid, tid: pid, running: 0.0, waiting }
}

pub fn open_file(path: &str) -> FileUse {
    let (holding, path) = (Holding::Open, Text::new(path));
    FileUse { holding, path, deleted: false, bytes: None, writes: false, lock: None }
}

/// Nothing happens on a made-up machine while time passes.
struct Hurried;

impl Caller for Hurried {
    fn is_cancelled(&self) -> bool {
        false
    }

    fn report(&self, _: u64, _: Option<u64>, _: &str) {}

    fn pause(&self, _: Duration) {}
}

pub trait Run {
    /// The answer with its notes.
    fn run(&self, action: &str, params: &str) -> Result<String, Failure>;
}

impl Run for Samurai<MadeUp> {
    fn run(&self, action: &str, params: &str) -> Result<String, Failure> {
        self.execute(action, params, Instant::now(), Arc::new(Hurried))
    }
}

pub fn ask(samurai: &mut Samurai<MadeUp>, action: &str, params: &str) -> Value {
    let answer = samurai.run(action, params).unwrap();
    serde_json::from_str(answer.lines().next().unwrap()).unwrap()
}

/// One key of every row.
pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}
