//! The incremental table, over a `/proc` and clocks that the tests control.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use xtop_plugin_samurai::machine::{
    Budget, Cause, Detail, Gap, Hint, Process, Scope, Source, State, Unattended,
};
use xtop_plugin_samurai::{Pid, lock};

use super::Table;
use crate::linux::access::Access;
use crate::linux::clocks::Clocks;
use crate::linux::proc::Proc;

#[derive(Default)]
struct Time {
    uptime: Duration,
    cpu: BTreeMap<Pid, u64>,
    are_clocks_untrusted: bool,
}

impl Clocks for Mutex<Time> {
    fn uptime(&self) -> Duration {
        lock(self).uptime
    }

    fn cpu_time(&self, pid: Pid) -> Option<u64> {
        let time = lock(self);
        time.cpu.get(&pid).copied().filter(|_| !time.are_clocks_untrusted)
    }

    fn is_process(&self, pid: Pid) -> Option<bool> {
        let time = lock(self);
        (!time.are_clocks_untrusted).then(|| time.cpu.contains_key(&pid))
    }

    /// Each look finds a new tick, so there is never a lag to wait out.
    fn latest_tick(&self) -> Duration {
        let mut time = lock(self);
        time.uptime += Duration::from_nanos(1);
        time.uptime
    }

    fn pause(&self) {}
}

/// What a process's files say.
#[derive(Clone, Copy)]
struct Files {
    name: &'static str,
    state: char,
    ppid: Pid,
    started: u64,
    pages: u64,
}

const SLEEPER: Files = Files { name: "sleep", state: 'S', ppid: 1, started: 5, pages: 1 };

struct Fake {
    root: tempfile::TempDir,
    time: Arc<Mutex<Time>>,
    forks: u32,
    access: Access,
    table: Table,
}

impl Fake {
    /// Pid 1, and sleepers with the pids 400 to 409.
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let time = Arc::new(Mutex::new(Time::default()));
        let access = Access::new(Proc::open(root.path()).unwrap(), time.clone());
        let mut fake = Self { root, time, forks: 0, access, table: Table::default() };
        fake.write("self/mountinfo", "1 1 0:1 / /proc rw - proc proc rw\n");
        fake.write("sys/kernel/pid_max", "32768\n");
        fake.fork(1, Files { name: "init", ppid: 0, started: 0, ..SLEEPER });
        (400..410).for_each(|pid| fake.fork(pid, SLEEPER));
        assert_eq!(fake.read(&[Detail::Program]).0.len(), 11);
        fake
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn fork(&mut self, pid: Pid, files: Files) {
        self.forks += 1;
        self.write("stat", &format!("ctxt 1\nprocesses {}\n", self.forks));
        self.write("sys/kernel/ns_last_pid", &pid.to_string());
        self.run(pid, files);
    }

    /// The process runs, and leaves these files.
    fn run(&self, pid: Pid, files: Files) {
        *lock(&self.time).cpu.entry(pid).or_default() += 1;
        self.change(pid, files);
    }

    /// The files change while the process's clock stands still.
    fn change(&self, pid: Pid, Files { name, state, ppid, started, pages }: Files) {
        let rest = " 0".repeat(30);
        let stat = format!(
            "{pid} ({name}) {state} {ppid} 1 1 0 0 0 0 0 0 0 0 0 0 0 20 0 1 0 {started}{rest}"
        );
        self.write(&format!("{pid}/stat"), &stat);
        self.write(&format!("{pid}/statm"), &format!("9 {pages}"));
        self.write(&format!("{pid}/status"), &format!("Tgid:\t{pid}\nUid:\t7\t7\n"));
        self.write(&format!("{pid}/cmdline"), &format!("{name}\0"));
    }

    fn reap(&self, pid: Pid) {
        lock(&self.time).cpu.remove(&pid);
        std::fs::remove_dir_all(self.path(&pid.to_string())).unwrap();
    }

    fn pass(&self, time: Duration) {
        lock(&self.time).uptime += time;
    }

    /// A new reading, a moment later.
    fn read_in(&mut self, scope: Scope, details: &[Detail]) -> (Vec<Process>, Vec<Gap>) {
        self.pass(Duration::from_millis(200));
        let deadline = Instant::now() + Duration::from_secs(60);
        self.access.prober.begin(&Budget { deadline, caller: Arc::new(Unattended) });
        self.access.expire();
        self.table.expire(&self.access);
        let read = self.table.processes(&mut self.access, scope, details).unwrap();
        (read.found.iter().map(|it| it.process.with_only(details)).collect(), read.gaps)
    }

    fn read(&mut self, details: &[Detail]) -> (Vec<Process>, Vec<Gap>) {
        self.read_in(Scope::All, details)
    }

    fn process(&mut self, pid: Pid, details: &[Detail]) -> Option<Process> {
        self.read(details).0.into_iter().find(|process| process.pid == pid)
    }

    fn name(&mut self, pid: Pid) -> String {
        self.process(pid, &[]).map(|process| process.name.to_string()).unwrap_or_default()
    }
}

#[test]
fn a_process_is_read_again_only_once_it_has_run() {
    let mut fake = Fake::new();
    fake.change(405, Files { name: "vim", ..SLEEPER });
    assert_eq!(fake.name(405), "sleep");
    fake.run(405, Files { name: "vim", ..SLEEPER });
    assert_eq!(fake.name(405), "vim");
}

#[test]
fn a_running_process_and_a_single_one_are_always_read() {
    let mut fake = Fake::new();
    fake.run(405, Files { state: 'R', ..SLEEPER });
    fake.name(405);
    fake.change(405, Files { name: "vim", ..SLEEPER });
    assert_eq!(fake.name(405), "vim");
    fake.change(406, Files { name: "vim", ..SLEEPER });
    assert_eq!(&*fake.read_in(Scope::Only(&[406]), &[]).0[0].name, "vim");
}

#[test]
fn what_changes_during_sleep_is_read_whenever_it_is_asked_for() {
    let mut fake = Fake::new();
    let details = [Detail::State, Detail::Memory];
    fake.read(&details);
    fake.change(405, Files { state: 'D', pages: 2, ..SLEEPER });
    let frozen = fake.process(405, &details).unwrap();
    assert_eq!(frozen.state.required(), Ok(State::UninterruptibleDiskSleep));
    assert_eq!(frozen.memory.required(), Ok(2 * procfs::page_size()));
}

#[test]
fn a_wait_that_did_not_show_yet_is_read_again() {
    let mut fake = Fake::new();
    for (wchan, held_up) in [("0", 0), ("pipe_write", 1)] {
        fake.write("405/task/405/wchan", wchan);
        fake.read(&[]);
        let hinted = fake.table.hinted(&mut fake.access, Scope::Only(&[405]), Hint::HeldUp);
        assert_eq!(hinted.unwrap().found.len(), held_up);
    }
}

#[test]
fn an_unchanged_program_keeps_its_identity() {
    let mut fake = Fake::new();
    let program = |fake: &mut Fake| {
        fake.process(405, &[Detail::Program]).unwrap().program.required().unwrap()
    };
    let first = program(&mut fake);
    fake.run(405, SLEEPER);
    assert!(Arc::ptr_eq(&first, &program(&mut fake)));
    fake.run(405, Files { name: "vim", ..SLEEPER });
    assert_eq!(&**program(&mut fake).name.masked(), "vim");
}

#[test]
fn starts_exits_and_a_reused_pid_show_in_the_next_reading() {
    let mut fake = Fake::new();
    fake.fork(410, Files { name: "new", ..SLEEPER });
    fake.reap(400);
    fake.reap(401);
    fake.run(401, Files { name: "other", started: 99, ..SLEEPER });
    fake.run(401, Files { name: "other", started: 99, ..SLEEPER });
    assert_eq!([410, 400, 401].map(|pid| fake.name(pid)), ["new", "", "other"]);
}

#[test]
fn pids_that_may_have_come_full_circle_are_listed() {
    let mut fake = Fake::new();
    fake.write("sys/kernel/pid_max", "420\n");
    fake.forks += 108;
    fake.fork(350, SLEEPER);
    fake.fork(410, SLEEPER);
    assert_eq!(fake.name(350), "sleep");
}

#[test]
fn a_process_that_is_restored_at_a_chosen_pid_is_found_by_the_next_listing() {
    let mut fake = Fake::new();
    fake.run(50, SLEEPER);
    assert_eq!(fake.name(50), "");
    fake.pass(Duration::from_secs(5));
    assert_eq!(fake.name(50), "sleep");
}

#[test]
fn a_sleeper_gets_its_new_parent() {
    let mut fake = Fake::new();
    fake.fork(410, Files { ppid: 409, ..SLEEPER });
    assert_eq!(fake.process(410, &[]).unwrap().ppid, Some(409));
    fake.reap(409);
    fake.change(410, SLEEPER);
    assert_eq!(fake.process(410, &[]).unwrap().ppid, Some(1));
}

#[test]
fn without_exact_clocks_everything_is_read_every_time() {
    let mut fake = Fake::new();
    lock(&fake.time).are_clocks_untrusted = true;
    for name in ["vim", "emacs"] {
        fake.change(405, Files { name, ..SLEEPER });
        assert_eq!(fake.name(405), name);
    }
    fake.fork(410, SLEEPER);
    fake.reap(400);
    assert_eq!([410, 400].map(|pid| fake.name(pid)), ["sleep", ""]);
}

#[test]
fn what_a_clock_has_missed_is_caught_by_the_rotation() {
    let mut fake = Fake::new();
    fake.change(405, Files { name: "vim", ..SLEEPER });
    for _ in 0..13 {
        fake.pass(Duration::from_secs(11));
        fake.read(&[]);
    }
    let program = fake.process(405, &[Detail::Program]).unwrap().program.required().unwrap();
    assert_eq!((&*fake.name(405), &**program.name.masked()), ("vim", "vim"));
}

#[test]
fn a_process_whose_folder_is_hidden_is_a_gap_and_not_an_exit() {
    let mut fake = Fake::new();
    std::fs::remove_dir_all(fake.path("405")).unwrap();
    let (found, gaps) = fake.read_in(Scope::Only(&[405]), &[]);
    assert_eq!((found, gaps), (vec![], vec![Source::Status.gap(Cause::Hidden).of(405)]));
}

#[test]
fn a_read_that_hangs_makes_its_own_parts_unknown_and_keeps_the_rest() {
    let mut fake = Fake::new();
    fake.write("405/cgroup", "0::/app\n");
    let details = [Detail::Program, Detail::Cgroups];
    assert_eq!(&*fake.process(405, &details).unwrap().cgroups.required().unwrap().path, "/app");

    std::fs::remove_file(fake.path("405/cgroup")).unwrap();
    let (fifo, mode) = (rustix::fs::FileType::Fifo, rustix::fs::Mode::RWXU);
    rustix::fs::mknodat(rustix::fs::CWD, fake.path("405/cgroup"), fifo, mode, 0).unwrap();
    let process = fake.process(405, &details).unwrap();
    assert_eq!(process.cgroups.required(), Err(Source::Cgroup.gap(Cause::NoAnswer).of(405)));
    assert_eq!(&**process.program.required().unwrap().name.masked(), "sleep");
}
