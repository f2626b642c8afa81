//! The reader for macOS and Windows, over `sysinfo` and `netstat2`.
//!
//! On Linux, tests check the fast reader against it, and the feature `portable` selects it.

mod process;
mod signal;
mod sockets;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use sysinfo::{Disks, MINIMUM_CPU_UPDATE_INTERVAL, Networks, System, Users};
use xtop_plugin_samurai::machine::{
    Budget, Capacity, Cause, Detail, Filesystem, FolderWalk, Gap, Gauges, LimitScope, Memory,
    Observed, OpenFiles, Partial, ProcessHandle, Refusal, Scope, Sizes, Socket, SocketQuery,
    Source, Writability,
};
use xtop_plugin_samurai::{Pid, Text, actions, lock};

use self::process::Processes;
use crate::paths::absolute;
use crate::probe::{Prober, Subject};
use crate::rates::counters::{
    Counted, CpuCounters, DiskCounters, IoCounters, LimitCounters, Platform, PressureCounters,
    ThreadCounters, Ticks,
};
use crate::walk::Walk;

pub(crate) struct Portable {
    prober: Prober,
    /// `sysinfo` gives the uptime only in seconds, so it is read once and counted on from there.
    uptime_at_open: Duration,
    opened_at: Instant,
    system: System,
    networks: Networks,
    /// The workers read processes through a `System` of their own, which may stay with a stuck one.
    reader: Arc<Mutex<Processes>>,
    /// This reading's processes, in pid order.
    processes: Option<Result<Partial<Vec<Counted>>, Gap>>,
    ticks: Ticks,
    ticked_at: Option<Instant>,
    users: Option<Users>,
}

const fn unsupported(source: Source) -> Gap {
    source.gap(Cause::Unsupported)
}

impl Portable {
    pub(crate) fn open() -> Result<Self, String> {
        let failed = |error: sysinfo::Error| format!("cannot read this machine: {error}");
        Ok(Self {
            prober: Prober::default(),
            uptime_at_open: Duration::from_secs(System::uptime().map_err(failed)?),
            opened_at: Instant::now(),
            system: System::new().map_err(failed)?,
            networks: Networks::new().map_err(failed)?,
            reader: Arc::new(Mutex::new(Processes::new().map_err(failed)?)),
            processes: None,
            ticks: Ticks::default(),
            ticked_at: None,
            users: None,
        })
    }
}

impl Platform for Portable {
    const MIN_WINDOW: Duration =
        MINIMUM_CPU_UPDATE_INTERVAL.saturating_add(Duration::from_millis(10));
    const UNSUPPORTED_ACTIONS: &[&str] = &[actions::FILE_HOLDERS];

    fn uptime(&self) -> Duration {
        self.uptime_at_open + self.opened_at.elapsed()
    }

    fn gauges(&mut self) -> &mut dyn Gauges {
        self
    }

    fn begin(&mut self, budget: &Budget) {
        self.prober.begin(budget);
        self.expire();
    }

    fn expire(&mut self) {
        (self.processes, self.users) = (None, None);
    }

    fn processes(&mut self, scope: Scope, _: &[Detail]) -> Result<Partial<Vec<&Counted>>, Gap> {
        let (reader, now) = (self.reader.clone(), self.uptime());
        let all = self.processes.get_or_insert_with(|| {
            let read = self
                .prober
                .read_one(Subject::Machine("processes"), move || lock(&reader).read(now));
            read.map_err(|cause| Source::ProcessList.gap(cause))
        });
        let all = all.as_ref().map_err(|gap| *gap)?;
        let wanted: Option<std::collections::HashSet<_>> = match scope {
            Scope::All => None,
            Scope::Only(pids) => Some(pids.iter().copied().collect()),
        };
        let is_wanted = |pid: Option<Pid>| {
            wanted.as_ref().is_none_or(|it| pid.is_some_and(|pid| it.contains(&pid)))
        };
        Ok(Partial {
            found: all.found.iter().filter(|it| is_wanted(Some(it.process.pid))).collect(),
            gaps: all.gaps.iter().copied().filter(|gap| is_wanted(gap.pid())).collect(),
        })
    }

    fn thread_counters(&mut self, _: &[Pid]) -> Partial<Vec<ThreadCounters>> {
        Partial { found: Vec::new(), gaps: vec![unsupported(Source::CpuWait)] }
    }

    /// `sysinfo` keeps the system's counters to itself, so this adds its percentages up again.
    fn cpu_counters(&mut self) -> Result<CpuCounters, Gap> {
        if self.ticked_at.is_none_or(|at| at.elapsed() > MINIMUM_CPU_UPDATE_INTERVAL) {
            self.system.refresh_cpu_usage();
            let micros = self
                .ticked_at
                .replace(Instant::now())
                .map_or(0, |at| at.elapsed().as_micros() as u64);
            self.ticks.total += micros;
            self.ticks.busy +=
                (micros as f64 * f64::from(self.system.global_cpu_usage()) / 100.0) as u64;
        }
        let cores = (0..).take(self.system.cpus().len()).map(|core| (core, Ticks::default()));
        Ok(CpuCounters { all: self.ticks, cores: cores.collect() })
    }

    fn pressure_counters(&mut self) -> PressureCounters {
        let stall = Observed::missing(unsupported(Source::Stalls));
        PressureCounters {
            cpu_stall_ns: stall,
            memory_stall_ns: stall,
            io_stall_ns: stall,
            swapped: Observed::missing(unsupported(Source::Paging)),
            oom_kills: Observed::missing(unsupported(Source::Paging)),
        }
    }

    /// These systems have no control groups, and so no such limits.
    fn limit_counters(&mut self, _: LimitScope) -> Result<Partial<LimitCounters>, Gap> {
        Ok(Partial::default())
    }

    fn interface_counters(&mut self) -> Result<BTreeMap<Text, IoCounters>, Gap> {
        self.networks.refresh(true);
        let interfaces = self.networks.iter().map(|(name, data)| {
            let bytes =
                IoCounters { read: data.total_received(), written: data.total_transmitted() };
            (Text::new(name.as_encoded_bytes()), bytes)
        });
        Ok(interfaces.collect())
    }

    fn disk_counters(&mut self) -> Result<BTreeMap<u64, DiskCounters>, Gap> {
        Err(unsupported(Source::Disks))
    }
}

impl Gauges for Portable {
    fn own_pid(&self) -> Pid {
        std::process::id()
    }

    fn hostname(&mut self) -> Result<Text, Gap> {
        System::host_name().map(Text::new).map_err(|_| Source::Hostname.gap(Cause::Unreadable))
    }

    fn user_name(&mut self, uid: u32) -> Result<Text, Gap> {
        if self.users.is_none() {
            let read =
                self.prober.read_one(Subject::Machine("users"), Users::new_with_refreshed_list);
            let users = read.and_then(|users| users.map_err(|_| Cause::Unreadable));
            self.users = Some(users.map_err(|cause| Source::UserNames.gap(cause))?);
        }
        let number = uid.to_string();
        let user = self.users.iter().flatten().find(|user| user.id().to_string() == number);
        Ok(Text::new(user.map_or(&*number, |user| user.name())))
    }

    fn load(&mut self) -> Result<[f64; 3], Gap> {
        let load = System::load_average().map_err(|_| unsupported(Source::Load))?;
        Ok([load.one, load.five, load.fifteen])
    }

    fn memory(&mut self) -> Result<Partial<Memory>, Gap> {
        self.system.refresh_memory();
        let memory = Memory {
            total: self.system.total_memory(),
            used: self.system.used_memory(),
            swap_total: self.system.total_swap(),
            swap_used: self.system.used_swap(),
            uses: Observed::missing(unsupported(Source::MemoryUses)),
        };
        (memory.total > 0)
            .then(|| Partial::whole(memory))
            .ok_or(Source::MachineMemory.gap(Cause::Unreadable))
    }

    fn filesystems(&mut self) -> Result<Partial<Vec<Filesystem>>, Gap> {
        let read = self.prober.read_one(Subject::Machine("disks"), Disks::new_with_refreshed_list);
        let disks = read.and_then(|disks| disks.map_err(|_| Cause::Unreadable));
        let disks = disks.map_err(|cause| Source::Mounts.gap(cause))?;
        let filesystems = disks.iter().filter(|disk| disk.total_space() > 0).map(|disk| {
            let (total, free) = (disk.total_space(), disk.available_space());
            Filesystem {
                mount: Text::new(disk.mount_point().as_os_str().as_encoded_bytes()),
                device: Text::new(disk.name().as_encoded_bytes()),
                kind: Text::new(disk.file_system().as_encoded_bytes()),
                writability: if disk.is_read_only() {
                    Writability::ReadOnly
                } else {
                    Writability::Writable
                },
                sizes: Observed::known(Sizes {
                    space: Capacity { total, free, available: free },
                    inodes: None,
                }),
                disk: None,
                mounted_by: None,
            }
        });
        Ok(Partial { found: filesystems.collect(), gaps: vec![unsupported(Source::Inodes)] })
    }

    fn sockets(&mut self, query: SocketQuery, scope: Scope) -> Result<Partial<Vec<Socket>>, Gap> {
        if query == SocketQuery::BackedUp {
            return Err(unsupported(Source::AcceptQueues));
        }
        let read = self.prober.read_one(Subject::Machine("sockets"), sockets::read);
        let mut sockets = read.flatten().map_err(|cause| Source::Sockets.gap(cause))?;
        sockets.found.retain(|socket| query.includes(socket));
        let processes = self.processes(scope, &[])?;
        sockets.gaps.extend(processes.found.iter().filter_map(|it| sockets::gap_in(&it.process)));
        Ok(sockets)
    }

    fn open_files(&mut self, _: Option<&str>) -> Result<Partial<OpenFiles>, Refusal> {
        Err(unsupported(Source::Descriptors).into())
    }

    fn hold(&mut self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal> {
        signal::hold(pid)
    }

    fn walk(&mut self, path: &str) -> Result<Box<dyn FolderWalk>, Refusal> {
        // A space at the end is a slip, unless the folder's name really has it.
        let given = path.to_owned();
        let exists = move || absolute(&given).is_ok_and(|path| path.exists());
        let is_exact = path == path.trim_end()
            || self.prober.read_one(Subject::Machine("folder"), exists) == Ok(true);
        let root = absolute(if is_exact { path } else { path.trim_end() })
            .map_err(|error| Refusal::Because(format!("path is not a usable path: {error}")))?;
        Ok(Box::new(Walk::start(root, Default::default())?))
    }
}
