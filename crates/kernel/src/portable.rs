//! The reader for macOS and Windows, over `sysinfo`. On Linux, tests check the fast one against it.

use std::time::{Duration, Instant};

use sysinfo::{
    Disks, MINIMUM_CPU_UPDATE_INTERVAL, Networks, ProcessRefreshKind, ProcessStatus,
    ProcessesToUpdate, UpdateKind, Users,
};
use xtop_plugin_samurai::machine::{
    Capacity, Detail, Filesystem, Identity, Interface, IoRate, OpenFiles, Process, Scope, Signal,
    Socket, State, Strain, System,
};
use xtop_plugin_samurai::{Error, Machine, Pid, Text};

use crate::host::Live;
use crate::probe::{Prober, Subject};
use crate::window::Window;

pub(crate) struct Portable {
    system: sysinfo::System,
    networks: Networks,
    users: Users,
    prober: Prober,
    /// In pid order.
    processes: Vec<Process>,
    refreshed_at: Option<Instant>,
    window: Window,
    interval: Duration,
    /// Whether this action has its reading.
    current: bool,
    notes: Vec<String>,
}

fn failed(error: sysinfo::Error) -> Error {
    Error::Failed(format!("cannot read this machine: {error}"))
}

fn linux_only<T>(what: &str) -> Result<T, Error> {
    Err(Error::Failed(format!("{what} is Linux-only")))
}

impl Portable {
    /// `sysinfo` gives rates since its last refresh, so that must be neither too new nor too old.
    fn update(&mut self) {
        if std::mem::replace(&mut self.current, true) {
            return;
        }
        if self
            .refreshed_at
            .is_none_or(|at| at.elapsed() > 2 * self.interval.max(MINIMUM_CPU_UPDATE_INTERVAL))
        {
            self.refresh();
        }
        let elapsed = self.refreshed_at.map(|at| at.elapsed()).unwrap_or_default();
        std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL.saturating_sub(elapsed));
        self.refresh();
    }

    fn refresh(&mut self) {
        let always = UpdateKind::Always;
        let kind = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cpu()
            .with_memory()
            .with_disk_usage();
        let kind = kind.with_cmd(always).with_exe(always).with_cwd(always).with_user(always);
        self.system.refresh_cpu_usage();
        self.system.refresh_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, kind);
        self.networks.refresh(true);
        let previous = self.refreshed_at.replace(Instant::now());
        self.window = Window::of(previous.map(|at| at.elapsed()).unwrap_or_default());
        let boot_time = sysinfo::System::boot_time().unwrap_or_default();
        self.processes =
            self.system.processes().values().map(|it| self.convert(it, boot_time)).collect();
        self.processes.sort_by_key(|process| process.pid);
    }

    fn convert(&self, source: &sysinfo::Process, boot_time: u64) -> Process {
        let disk = source.disk_usage();
        let mut process = Process {
            pid: source.pid().as_u32(),
            ppid: source.parent().map(sysinfo::Pid::as_u32),
            session: source.session_id().map(sysinfo::Pid::as_u32),
            state: match source.status() {
                ProcessStatus::Run => State::Run,
                ProcessStatus::Sleep => State::Sleep,
                ProcessStatus::Idle => State::Idle,
                ProcessStatus::Stop | ProcessStatus::Suspended => State::Stop,
                ProcessStatus::Tracing => State::Tracing,
                ProcessStatus::Zombie | ProcessStatus::Dead => State::Zombie,
                ProcessStatus::UninterruptibleDiskSleep => State::UninterruptibleDiskSleep,
                _ => State::Unknown,
            },
            started: Duration::from_secs(source.start_time().saturating_sub(boot_time)),
            ..Process::default()
        };
        // `sysinfo` gives zeros for a process that it may not read.
        if source.memory() > 0 {
            (process.cpu, process.memory) = (Some(source.cpu_usage()), Some(source.memory()));
            process.io = Some(self.rate(disk.read_bytes, disk.written_bytes));
        }
        let path = |path: &std::path::Path| Text::new(path.as_os_str().as_encoded_bytes());
        // A Windows user has no number.
        let number = |uid: &sysinfo::Uid| uid.to_string().parse().ok();
        let user_name = |uid| {
            self.users
                .get_user_by_id(uid)
                .map_or_else(|| uid.to_string(), |user| user.name().into())
        };
        process.program.set(Identity {
            name: Text::new(source.name().as_encoded_bytes()),
            cmd: Some(Text::command(source.cmd().iter().map(|word| word.as_encoded_bytes())))
                .filter(|cmd| !cmd.is_empty()),
            exe: source.exe().map(path),
            cwd: source.cwd().map(path),
            user: source.user_id().map(|uid| Text::new(user_name(uid))),
            uid: source.user_id().and_then(number),
            effective_uid: source.effective_user_id().and_then(number),
        });
        process
    }

    fn rate(&self, read: u64, written: u64) -> IoRate {
        let [read_bytes_per_sec, write_bytes_per_sec] =
            [read, written].map(|bytes| self.window.per_second(0, bytes) as u64);
        IoRate { read_bytes_per_sec, write_bytes_per_sec }
    }

    /// The process, if it still runs and is the one that started at `start_time`.
    fn running(&mut self, pid: Pid, start_time: Option<u64>) -> Option<&sysinfo::Process> {
        let pid = sysinfo::Pid::from_u32(pid);
        self.system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            true,
            ProcessRefreshKind::nothing(),
        );
        let same = |it: &&sysinfo::Process| {
            start_time
                .is_none_or(|time| time == it.start_time() && it.status() != ProcessStatus::Zombie)
        };
        self.system.process(pid).filter(same)
    }
}

impl Live for Portable {
    fn open() -> Result<Self, Error> {
        Ok(Self {
            system: sysinfo::System::new().map_err(failed)?,
            networks: Networks::new().map_err(failed)?,
            users: Users::new_with_refreshed_list().map_err(failed)?,
            prober: Prober::new(),
            processes: Vec::new(),
            refreshed_at: None,
            window: Window::of(Duration::ZERO),
            interval: Duration::ZERO,
            current: false,
            notes: Vec::new(),
        })
    }

    fn begin(&mut self, deadline: Instant, interval: Duration) {
        (self.prober.deadline, self.interval, self.current) = (deadline, interval, false);
        self.notes.clear();
    }

    fn has_window(&self) -> bool {
        self.refreshed_at.is_some_and(|at| at.elapsed() >= MINIMUM_CPU_UPDATE_INTERVAL)
    }

    fn mark(&mut self) -> Result<(), Error> {
        if self.refreshed_at.is_none() {
            self.refresh();
        }
        Ok(())
    }
}

impl Machine for Portable {
    /// The pid and its start time.
    type Handle = (Pid, u64);

    fn uptime(&self) -> Duration {
        Duration::from_secs(sysinfo::System::uptime().unwrap_or_default())
    }

    fn hostname(&self) -> Option<Text> {
        sysinfo::System::host_name().ok().map(Text::new)
    }

    fn own_pid(&self) -> Pid {
        std::process::id()
    }

    fn system(&mut self) -> Result<System, Error> {
        self.update();
        let interfaces = self.networks.iter().map(|(name, data)| {
            let rate = self.rate(data.received(), data.transmitted());
            Interface {
                name: Text::new(name.as_encoded_bytes()),
                rx_bytes_per_sec: Some(rate.read_bytes_per_sec),
                tx_bytes_per_sec: Some(rate.write_bytes_per_sec),
            }
        });
        Ok(System {
            cores: self.system.cpus().len(),
            cpu: self.system.global_cpu_usage().into(),
            load: sysinfo::System::load_average()
                .ok()
                .map(|load| [load.one, load.five, load.fifteen]),
            memory_total: self.system.total_memory(),
            memory_used: self.system.used_memory(),
            swap_total: self.system.total_swap(),
            swap_used: self.system.used_swap(),
            interfaces: interfaces.collect(),
            cgroup: None,
        })
    }

    fn strain(&mut self) -> Strain {
        self.notes.push("Pressure stalls, swap traffic and OOM kills are Linux-only.".into());
        Strain::default()
    }

    fn read(&mut self, _: Scope, details: &[Detail]) -> Result<(), Error> {
        if details.contains(&Detail::Cgroup) {
            return linux_only("grouping by cgroup");
        }
        self.update();
        Ok(())
    }

    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter()
    }

    fn process(&self, pid: Pid) -> Option<&Process> {
        self.processes.get(self.processes.binary_search_by_key(&pid, |process| process.pid).ok()?)
    }

    fn filesystems(&mut self, with_io: bool) -> Result<Vec<Filesystem>, Error> {
        let Some(disks) =
            self.prober.read_one(Subject::Filesystem(0), Disks::new_with_refreshed_list)
        else {
            self.notes.push("A mount does not answer, so no filesystem could be read.".into());
            return Ok(Vec::new());
        };
        self.notes
            .extend(with_io.then(|| "Inodes and the I/O rates of disks are Linux-only.".into()));
        let disks = disks.map_err(failed)?;
        let filesystems =
            disks.iter().filter(|disk| disk.total_space() > 0).map(|disk| Filesystem {
                mount: Text::new(disk.mount_point().as_os_str().as_encoded_bytes()),
                device: Text::new(disk.name().as_encoded_bytes()),
                kind: Text::new(disk.file_system().as_encoded_bytes()),
                read_only: disk.is_read_only(),
                space: Some(Capacity {
                    total: disk.total_space(),
                    free: disk.available_space(),
                    available: disk.available_space(),
                }),
                ..Filesystem::default()
            });
        Ok(filesystems.collect())
    }

    fn sockets(&mut self, _: Option<u16>) -> Result<Vec<Socket>, Error> {
        linux_only("listing ports")
    }

    fn open_files(&mut self, _: Option<&str>) -> Result<OpenFiles, Error> {
        linux_only("finding a file's holders")
    }

    fn hold(&mut self, pid: Pid) -> Result<Self::Handle, Error> {
        self.running(pid, None)
            .map(|process| (pid, process.start_time()))
            .ok_or_else(|| Error::no_process(pid))
    }

    fn signal(
        &mut self,
        &(pid, start_time): &Self::Handle,
        signal: Signal,
        patience: Duration,
    ) -> Result<bool, Error> {
        let signal =
            if signal == Signal::Kill { sysinfo::Signal::Kill } else { sysinfo::Signal::Term };
        match self.running(pid, Some(start_time)).map(|process| process.kill_with(signal)) {
            Some(None) => {
                return Err(Error::Failed(
                    "this system has no SIGTERM; only force can end a process".into(),
                ));
            }
            Some(Some(false)) => return Err(Error::Failed("the system refused the signal".into())),
            Some(Some(true)) | None => {}
        }
        let deadline = Instant::now() + patience;
        while self.running(pid, Some(start_time)).is_some() {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::sleep(patience / 100);
        }
        Ok(true)
    }

    fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }
}
