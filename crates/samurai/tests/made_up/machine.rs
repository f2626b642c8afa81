//! A machine that is whatever a test says.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use xtop_plugin_samurai::machine::*;
use xtop_plugin_samurai::{Error, Machine, Pid, Samurai, Text};

pub const GIB: u64 = 1 << 30;
pub const SHELL: Pid = 10;
pub const CLIENT: Pid = 11;
pub const SERVER: Pid = 12;
pub const USER: u32 = 1000;

#[derive(Default)]
pub struct MadeUp {
    pub uptime: Duration,
    pub system: System,
    pub strain: Strain,
    pub processes: BTreeMap<Pid, Process>,
    pub filesystems: Vec<Filesystem>,
    pub sockets: Vec<Socket>,
    pub files: Vec<FileUse>,
    pub signals: Vec<(Pid, Signal)>,
    /// Processes that exist but cannot be read.
    pub hidden: Vec<Pid>,
    pub survives_signals: bool,
    pub readings: usize,
}

/// A healthy machine, where a shell runs a client that runs the server.
pub fn samurai() -> Samurai<MadeUp> {
    let system = System {
        cores: 4,
        cpu: 5.0,
        memory_total: 16 * GIB,
        memory_used: 4 * GIB,
        ..System::default()
    };
    let mut machine = MadeUp { uptime: Duration::from_secs(10_000), system, ..MadeUp::default() };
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
        let mut process = Process {
            pid,
            ppid: Some(SHELL),
            group: Some(pid),
            session: Some(SHELL),
            state: State::Sleep,
            threads: Some(1),
            cpu: Some(0.0),
            memory: Some(1 << 20),
            ..Process::default()
        };
        process.program.set(Identity {
            name: Text::new(command[0].rsplit('/').next().unwrap()),
            cmd: Some(Text::command(command)),
            exe: Some(Text::new(command[0])),
            cwd: Some(Text::new("/")),
            user: Some(Text::new("ada")),
            uid: Some(USER),
            effective_uid: Some(USER),
        });
        self.processes.entry(pid).insert_entry(process).into_mut()
    }
}

pub fn edit(process: &mut Process, change: impl FnOnce(&mut Identity)) {
    let mut identity = Identity::clone(&process.program);
    change(&mut identity);
    process.program.set(identity);
}

pub fn disk(mount: &str, total: u64, free: u64, available: u64) -> Filesystem {
    Filesystem {
        mount: Text::new(mount),
        space: Some(Capacity { total, free, available }),
        ..Filesystem::default()
    }
}

pub fn ask(samurai: &mut Samurai<MadeUp>, action: &str, params: &str) -> Value {
    let answer = samurai.execute(action, params).unwrap();
    serde_json::from_str(answer.lines().next().unwrap()).unwrap()
}

/// One key of every row.
pub fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

impl Machine for MadeUp {
    type Handle = Pid;

    fn uptime(&self) -> Duration {
        self.uptime
    }

    fn hostname(&self) -> Option<Text> {
        Some(Text::new("made-up"))
    }

    fn own_pid(&self) -> Pid {
        SERVER
    }

    fn system(&mut self) -> Result<System, Error> {
        self.readings += 1;
        Ok(self.system.clone())
    }

    fn strain(&mut self) -> Strain {
        self.strain
    }

    fn read(&mut self, _: Scope, _: &[Detail]) -> Result<(), Error> {
        self.readings += 1;
        Ok(())
    }

    fn processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.values()
    }

    fn process(&self, pid: Pid) -> Option<&Process> {
        self.processes.get(&pid).filter(|_| !self.hidden.contains(&pid))
    }

    fn filesystems(&mut self, _: bool) -> Result<Vec<Filesystem>, Error> {
        Ok(self.filesystems.clone())
    }

    fn sockets(&mut self, _: Option<u16>) -> Result<Vec<Socket>, Error> {
        Ok(self.sockets.clone())
    }

    fn open_files(&mut self, path: Option<&str>) -> Result<OpenFiles, Error> {
        Ok(OpenFiles { path: path.map(Text::new), uses: self.files.clone() })
    }

    fn hold(&mut self, pid: Pid) -> Result<Pid, Error> {
        self.processes.get(&pid).map(|process| process.pid).ok_or_else(|| Error::no_process(pid))
    }

    fn signal(&mut self, &pid: &Pid, signal: Signal, _: Duration) -> Result<bool, Error> {
        self.signals.push((pid, signal));
        Ok(!self.survives_signals)
    }

    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }
}
