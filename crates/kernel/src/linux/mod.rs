//! The Linux reader. It reads what an action needs and no more; `process::table` has the main trick.

mod access;
mod cgroup;
mod clocks;
mod fields;
mod fs;
mod inode;
mod kept_files;
mod kernel_log;
mod mounts;
mod net;
mod proc;
mod process;
mod system;
mod units;
mod users;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use xtop_plugin_samurai::machine::{
    Budget, Capacity, Detail, Filesystem, FolderWalk, FreeSpace, Gap, Gauges, HeldLock, Hint,
    KernelEvent, KernelTable, LimitScope, LockWait, Memory, MemoryKinds, OpenFiles, Opened,
    Partial, PipeEnd, ProcessHandle, Refusal, ResourceLimit, Scheduling, Scope, Socket,
    SocketQuery, Thread, UnixListener, UnixSocket, Watchers, WrittenFile,
};
use xtop_plugin_samurai::{Pid, Text};

pub use fs::{PROXY_COMMAND, ProxyRequest};

use self::access::Access;
use self::clocks::SystemClocks;
use self::fs::FileIndex;
use self::kernel_log::KernelLog;
use self::proc::Proc;
use self::process::Table;
use self::units::UnitStarts;
use self::users::Users;
use crate::rates::counters::{
    Counted, CpuCounters, DiskCounters, IoCounters, LimitCounters, Platform, PressureCounters,
    ThreadCounters,
};

pub(crate) struct Linux {
    access: Access,
    table: Table,
    files: FileIndex,
    users: Users,
    kernel_log: KernelLog,
    /// Only a server that samples watches them.
    unit_starts: LazyCell<UnitStarts>,
}

impl Linux {
    pub(crate) fn open() -> Result<Self, String> {
        let proc =
            Proc::open("/proc".as_ref()).map_err(|error| format!("cannot read /proc: {error}"))?;
        // Clocks and signals go by our own namespace's pids, so another's /proc would mislead.
        if proc.link("self") != Ok(std::process::id().to_string().into()) {
            return Err("cannot read /proc: it is not mounted for this pid namespace".into());
        }
        let access = Access::new(proc, Arc::new(SystemClocks::default()));
        Ok(Self {
            access,
            table: Table::default(),
            files: FileIndex::default(),
            users: Users::default(),
            kernel_log: KernelLog::default(),
            unit_starts: LazyCell::new(UnitStarts::new),
        })
    }
}

impl Platform for Linux {
    fn uptime(&self) -> Duration {
        self.access.clocks.uptime()
    }

    fn working_time(&self) -> Duration {
        clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
    }

    fn gauges(&mut self) -> &mut dyn Gauges {
        self
    }

    fn begin(&mut self, budget: &Budget) {
        self.access.prober.begin(budget);
        self.users.expire(self.uptime());
        self.files.expire(self.uptime());
        self.expire();
    }

    fn expire(&mut self) {
        self.access.expire();
        self.table.expire(&self.access);
    }

    fn processes(
        &mut self,
        scope: Scope,
        details: &[Detail],
    ) -> Result<Partial<Vec<&Counted>>, Gap> {
        self.table.processes(&mut self.access, scope, details)
    }

    fn thread_counters(&mut self, pids: &[Pid]) -> Partial<Vec<ThreadCounters>> {
        process::thread_counters(&mut self.access, pids)
    }

    fn cpu_counters(&mut self) -> Result<CpuCounters, Gap> {
        system::cpu(&mut self.access)
    }

    fn pressure_counters(&mut self) -> PressureCounters {
        system::pressure(&mut self.access)
    }

    fn limit_counters(&mut self, scope: LimitScope) -> Result<Partial<LimitCounters>, Gap> {
        cgroup::limits(&mut self.access, scope)
    }

    fn interface_counters(&mut self) -> Result<BTreeMap<Text, IoCounters>, Gap> {
        system::interfaces(&mut self.access)
    }

    fn disk_counters(&mut self) -> Result<BTreeMap<u64, DiskCounters>, Gap> {
        system::disks(&mut self.access)
    }
}

impl Gauges for Linux {
    fn own_pid(&self) -> Pid {
        std::process::id()
    }

    fn hostname(&mut self) -> Result<Text, Gap> {
        Ok(Text::new(rustix::system::uname().nodename().to_bytes()))
    }

    fn user_name(&mut self, uid: u32) -> Result<Text, Gap> {
        self.users.name(&mut self.access, uid)
    }

    fn load(&mut self) -> Result<[f64; 3], Gap> {
        system::load(&mut self.access)
    }

    fn memory(&mut self) -> Result<Partial<Memory>, Gap> {
        system::memory(&mut self.access)
    }

    fn filesystems(&mut self) -> Result<Partial<Vec<Filesystem>>, Gap> {
        fs::filesystems(&mut self.access, &mut self.table)
    }

    fn sockets(&mut self, query: SocketQuery, scope: Scope) -> Result<Partial<Vec<Socket>>, Gap> {
        net::sockets(&mut self.access, &mut self.table, query, scope)
    }

    fn open_files(&mut self, path: Option<&str>) -> Result<Partial<OpenFiles>, Refusal> {
        fs::open_files(&mut self.access, &mut self.table, &mut self.files, path)
    }

    fn hold(&mut self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal> {
        process::hold(&mut self.access, pid)
    }

    fn walk(&mut self, path: &str) -> Result<Box<dyn FolderWalk>, Refusal> {
        fs::walk(&mut self.access, &mut self.table, path)
    }

    fn free_space(&mut self) -> Result<Vec<FreeSpace>, Gap> {
        fs::free_space(&mut self.access)
    }

    fn file_table(&mut self) -> Result<Capacity, Gap> {
        system::file_table(&mut self.access)
    }

    fn kernel_tables(&mut self) -> Result<Vec<(KernelTable, Capacity)>, Gap> {
        system::kernel_tables(&mut self.access)
    }

    fn watchers(&mut self, scope: Scope) -> Result<Partial<Watchers>, Gap> {
        fs::watchers(&mut self.access, &mut self.table, scope)
    }

    fn bytes_written(&mut self, pid: Pid) -> Result<u64, Gap> {
        process::bytes_written(&mut self.access, pid)
    }

    fn kernel_log(&mut self) -> Result<Vec<KernelEvent>, Gap> {
        self.kernel_log.events(self.access.clocks.uptime())
    }

    fn started_units(&mut self) -> Vec<Text> {
        self.unit_starts.take()
    }

    fn process_of_thread(&mut self, tid: Pid) -> Option<Pid> {
        process::process_of_thread(&mut self.access, tid)
    }

    fn threads(&mut self, pid: Pid) -> Result<Vec<Thread>, Gap> {
        process::threads(&mut self.access, pid)
    }

    fn memory_kinds(&mut self, pid: Pid) -> Result<MemoryKinds, Gap> {
        process::memory_kinds(&mut self.access, pid)
    }

    fn descriptors(&mut self, pid: Pid) -> Result<Vec<(Opened, usize)>, Gap> {
        process::descriptors(&mut self.access, pid)
    }

    fn pipe_holders(&mut self, inode: u64, end: PipeEnd) -> Result<Partial<Vec<Pid>>, Gap> {
        net::pipe_holders(&mut self.access, &mut self.table, inode, end)
    }

    fn unix_sockets(&mut self, pid: Pid, inodes: &[u64]) -> Result<Partial<Vec<UnixSocket>>, Gap> {
        net::unix_peers(&mut self.access, &mut self.table, pid, inodes)
    }

    fn lock_waits(&mut self, scope: Scope) -> Result<Partial<Vec<LockWait>>, Gap> {
        fs::lock_waits(&mut self.access, &mut self.table, scope)
    }

    fn held_locks(&mut self, pid: Pid) -> Result<Vec<HeldLock>, Gap> {
        fs::held_locks(&mut self.access, &mut self.table, pid)
    }

    fn resource_limits(&mut self, pid: Pid) -> Result<Vec<ResourceLimit>, Gap> {
        process::resource_limits(&mut self.access, pid)
    }

    fn scheduling(&mut self, pid: Pid) -> Result<Scheduling, Gap> {
        process::scheduling(pid)
    }

    fn ephemeral_ports(&mut self) -> Result<Capacity, Gap> {
        system::ephemeral_ports(&mut self.access)
    }

    fn unix_listeners(&mut self, scope: Scope) -> Result<Partial<Vec<UnixListener>>, Gap> {
        net::unix_listeners(&mut self.access, &mut self.table, scope)
    }

    fn hinted(&mut self, hint: Hint, scope: Scope) -> Result<Partial<Vec<Pid>>, Gap> {
        let members = self.table.hinted(&mut self.access, scope, hint)?;
        Ok(members.map(|members| members.iter().map(|member| member.pid).collect()))
    }

    fn written_files(&mut self, scope: Scope) -> Result<Partial<Vec<WrittenFile>>, Gap> {
        fs::written_files(&mut self.access, &mut self.table, scope)
    }
}
