//! Rates over a platform whose counters and time the tests control.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::*;

use super::counters::*;
use super::*;

const SECOND: Duration = Duration::from_secs(1);
const NS: u64 = 1_000_000_000;
const RECENT: Window = Window::AtMost(Duration::from_secs(2));
const RATES: &[Detail] = &[Detail::Cpu, Detail::Io];
const ABSENT: Gap = Source::Status.gap(Cause::Unsupported);

/// Two cores. Time passes only when a test or the meter says so.
#[derive(Default)]
struct Fake {
    uptime: Duration,
    slept: Duration,
    processes: BTreeMap<Pid, Counted>,
    has_still_ticks: bool,
}

impl Fake {
    fn start(&mut self, pid: Pid, ppid: Pid) {
        let process = Process {
            ppid: Some(ppid),
            started: Some(self.uptime),
            ..Process::new(pid, Text::default())
        };
        let (cpu_ns, io) = (Observed::known(0), Observed::known(ProcessIo::default()));
        let counters = ProcessCounters { at: self.uptime, cpu_ns, children_cpu_ns: 0, io };
        self.processes.insert(pid, Counted { process, counters });
    }

    fn work(&mut self, pid: Pid, cpu_ns: u64, written: u64, cancelled: u64) {
        let counters = &mut self.processes.get_mut(&pid).unwrap().counters;
        counters.cpu_ns = counters.cpu_ns.map(|before| before + cpu_ns);
        counters.io = counters.io.map(|mut io| {
            (io.bytes.written, io.cancelled) =
                (io.bytes.written + written, io.cancelled + cancelled);
            io
        });
    }

    /// Adds what a child did to `heir`, as the kernel does on reaping it.
    fn credit(&mut self, heir: Pid, child: &Counted) {
        let ProcessCounters { cpu_ns, children_cpu_ns, io, .. } = child.counters;
        self.work(heir, 0, io.required().unwrap().bytes.written, 0);
        self.processes.get_mut(&heir).unwrap().counters.children_cpu_ns +=
            cpu_ns.required().unwrap() + children_cpu_ns;
    }

    fn reap(&mut self, heir: Pid, pid: Pid) {
        let child = self.processes.remove(&pid).unwrap();
        self.credit(heir, &child);
    }
}

/// Pid 1, its child 10, and that one's descendants 20 and 30, all an hour old.
fn metered() -> Metered<Fake> {
    let mut fake = Fake::default();
    [(1, 0), (10, 1), (20, 10), (30, 20)].into_iter().for_each(|(pid, ppid)| fake.start(pid, ppid));
    fake.uptime = 3600 * SECOND;
    Metered::new(fake)
}

impl Metered<Fake> {
    fn after(&mut self, time: Duration, window: Window) -> &mut Self {
        self.platform.uptime += time;
        self.begin(&Budget { deadline: Instant::now(), caller: Arc::new(Unattended) }, window);
        self
    }

    fn sample_after(&mut self, time: Duration) {
        self.after(time, Window::SinceLastSample).keep_sample();
    }

    /// Its own CPU, its children's, and its writes.
    fn rates(&mut self, scope: Scope, pid: Pid) -> (f32, f32, u64) {
        let found = Machine::processes(self, scope, RATES).unwrap().found;
        let process = found.iter().find(|process| process.pid == pid).unwrap();
        let CpuUse { own, children, .. } = process.cpu.required().unwrap();
        (own.round(), children.round(), process.io.required().unwrap().write_bytes_per_sec)
    }
}

#[test]
fn a_window_starts_at_the_latest_sample_that_is_old_enough() {
    let mut metered = metered();
    metered.sample_after(SECOND);
    metered.platform.work(20, NS, 0, 0);
    metered.sample_after(SECOND);
    assert_eq!(metered.after(Duration::ZERO, RECENT).rates(Scope::All, 20).0, 100.0);
    metered.platform.work(20, NS / 10, 0, 0);
    assert_eq!(metered.after(SECOND / 2, RECENT).rates(Scope::All, 20).0, 20.0);
    assert_eq!(metered.platform.slept, Duration::ZERO);
}

#[test]
fn a_first_call_and_one_after_a_pause_wait_once_for_a_window_of_their_own() {
    let mut metered = metered();
    metered.platform.work(20, 3000 * NS, 0, 0);
    assert_eq!(metered.after(SECOND, RECENT).rates(Scope::All, 20).0, 0.0);
    assert_eq!((metered.cpu().unwrap().window, metered.platform.slept), (SECOND / 10, SECOND / 10));

    metered.sample_after(SECOND);
    metered.platform.work(20, 3 * NS, 0, 0);
    assert_eq!(metered.after(3 * SECOND, RECENT).rates(Scope::All, 20).0, 0.0);
    // That call has not taken the pause away from the history.
    assert_eq!(
        metered.after(SECOND * 9 / 10, Window::SinceLastSample).rates(Scope::All, 20).0,
        75.0
    );
}

#[test]
fn a_young_process_is_measured_over_its_life_and_an_old_unseen_one_is_a_gap() {
    let mut metered = metered();
    let unseen = metered.platform.processes.remove(&30).unwrap();
    metered.sample_after(SECOND);
    metered.platform.processes.insert(30, unseen);
    metered.platform.uptime += SECOND / 2;
    metered.platform.start(40, 10);
    metered.platform.work(40, NS / 2, 0, 0);
    assert_eq!(metered.after(SECOND / 2, RECENT).rates(Scope::All, 40).0, 100.0);
    let unseen = Machine::processes(&mut metered, Scope::Only(&[30]), RATES).unwrap().found;
    assert_eq!(unseen[0].cpu.required().unwrap_err().cause, Cause::TimedOut);
}

#[test]
fn a_counter_that_steps_back_and_a_file_that_is_deleted_again_are_no_activity() {
    let mut metered = metered();
    metered.platform.work(20, NS, 500, 0);
    metered.sample_after(SECOND);
    metered.platform.processes.get_mut(&20).unwrap().counters.cpu_ns = Observed::known(3);
    metered.platform.work(20, 0, 94_000, 93_000);
    assert_eq!(metered.after(SECOND, RECENT).rates(Scope::All, 20), (0.0, 0.0, 1000));
}

#[test]
fn only_the_last_of_a_childs_work_shows_on_whoever_reaps_it() {
    // A killed group's orphan goes to pid 1, and its parent to the shell.
    for (heir_of_30, of_shell, of_init) in [(20, 50.0, 0.0), (1, 20.0, 30.0)] {
        let mut metered = metered();
        [20, 30].into_iter().for_each(|pid| metered.platform.work(pid, NS, 1 << 30, 0));
        metered.sample_after(SECOND);
        metered.platform.work(20, NS / 5, 20, 0);
        metered.platform.work(30, NS * 3 / 10, 30, 0);
        metered.platform.reap(heir_of_30, 30);
        metered.platform.reap(10, 20);
        metered.after(SECOND, RECENT);
        assert_eq!(metered.rates(Scope::Only(&[10]), 10), (0.0, of_shell, of_shell as u64));
        assert_eq!(metered.rates(Scope::All, 1), (0.0, of_init, of_init as u64));
    }
}

#[test]
fn a_chosen_process_has_the_rates_that_it_has_in_the_whole_list() {
    let mut metered = metered();
    metered.platform.work(30, NS, 1 << 30, 0);
    metered.sample_after(SECOND);
    metered.platform.work(30, NS / 2, 50, 0);
    metered.platform.reap(20, 30);
    let mut shown = Vec::new();
    let chosen = metered.after(SECOND, RECENT).chosen_processes(RATES, &mut |all| {
        shown.extend(all.iter().map(|process| process.pid));
        vec![20]
    });
    let whole = Machine::processes(&mut metered, Scope::All, RATES).unwrap().found;
    assert_eq!((shown, &chosen.unwrap().found[..]), (vec![1, 10, 20], &whole[2..]));
    assert_eq!(whole[2].cpu.required().unwrap().children.round(), 50.0);
}

#[test]
fn a_reading_without_io_knows_who_has_reaped_a_child_that_had_written() {
    let mut metered = metered();
    metered.platform.work(30, NS, 1 << 30, 0);
    metered.sample_after(SECOND);
    let as_last_read = metered.platform.processes[&20].counters.io;
    metered.platform.reap(20, 30);
    metered.platform.processes.get_mut(&20).unwrap().counters.io = as_last_read;
    let found = Machine::processes(metered.after(SECOND, RECENT), Scope::All, &[Detail::Cpu]);
    assert_eq!(found.unwrap().found[2].cpu.required().unwrap().children, 0.0);
}

#[test]
fn a_window_that_began_without_io_serves_only_those_who_ask_for_none() {
    let mut metered = metered();
    metered.after(SECOND, RECENT).cpu().unwrap();
    metered.after(SECOND, RECENT).cpu().unwrap();
    assert_eq!(metered.platform.slept, SECOND / 10);
    metered.platform.work(20, 0, 1 << 30, 0);
    assert_eq!((metered.rates(Scope::All, 20).2, metered.platform.slept), (0, SECOND / 5));
}

#[test]
fn a_child_that_is_reaped_in_mid_scan_makes_no_spike_in_the_next_window() {
    let mut metered = metered();
    metered.platform.work(30, NS, 1 << 30, 0);
    metered.sample_after(SECOND);
    let child = metered.platform.processes.remove(&30).unwrap();
    metered.sample_after(SECOND);
    metered.platform.credit(20, &child);
    assert_eq!(metered.after(SECOND, RECENT).rates(Scope::All, 20), (0.0, 0.0, 0));
}

#[test]
fn no_rate_exceeds_what_the_cores_can_do() {
    let mut metered = metered();
    metered.sample_after(SECOND);
    metered.platform.processes.get_mut(&1).unwrap().counters.children_cpu_ns = 24 * NS;
    let found = Machine::processes(metered.after(SECOND, RECENT), Scope::All, RATES).unwrap().found;
    assert_eq!(found[0].cpu.required(), Ok(CpuUse { idle_secs: 1.0, ..CpuUse::default() }));
}

#[test]
fn stolen_time_is_not_use_and_counters_that_stand_still_are_a_gap() {
    let mut metered = metered();
    let cpu = metered.after(SECOND, RECENT).cpu().unwrap();
    assert_eq!((cpu.cores, cpu.used, cpu.stolen), (2, 25.0, 50.0));
    metered.platform.has_still_ticks = true;
    assert_eq!(
        metered.after(9 * SECOND, RECENT).cpu().unwrap_err(),
        Source::Cpu.gap(Cause::Unreadable)
    );
}

impl Platform for Fake {
    fn begin(&mut self, _: &Budget) {}

    fn expire(&mut self) {}

    fn sleep(&mut self, duration: Duration) {
        (self.uptime, self.slept) = (self.uptime + duration, self.slept + duration);
    }

    fn processes(&mut self, scope: Scope, _: &[Detail]) -> Result<Partial<Vec<&Counted>>, Gap> {
        self.processes.values_mut().for_each(|counted| counted.counters.at = self.uptime);
        let is_wanted =
            |it: &&Counted| !matches!(scope, Scope::Only(pids) if !pids.contains(&it.process.pid));
        Ok(Partial::whole(self.processes.values().filter(is_wanted).collect()))
    }

    fn thread_counters(&mut self, _: &[Pid]) -> Partial<Vec<ThreadCounters>> {
        Partial::default()
    }

    fn cpu_counters(&mut self) -> Result<CpuCounters, Gap> {
        let total = if self.has_still_ticks { 0 } else { self.uptime.as_millis() as u64 };
        let all = Ticks { busy: total / 4, stolen: total / 2, total };
        Ok(CpuCounters { all, cores: [(0, all), (1, all)].into() })
    }

    fn pressure_counters(&mut self) -> PressureCounters {
        let none = Observed::missing(ABSENT);
        let swapped = Observed::missing(ABSENT);
        PressureCounters {
            cpu_stall_ns: none,
            memory_stall_ns: none,
            io_stall_ns: none,
            swapped,
            oom_kills: none,
        }
    }

    fn limit_counters(&mut self, _: LimitScope) -> Result<Partial<LimitCounters>, Gap> {
        Err(ABSENT)
    }

    fn interface_counters(&mut self) -> Result<BTreeMap<Text, IoCounters>, Gap> {
        Err(ABSENT)
    }

    fn disk_counters(&mut self) -> Result<BTreeMap<u64, DiskCounters>, Gap> {
        Err(ABSENT)
    }

    fn uptime(&self) -> Duration {
        self.uptime
    }

    fn gauges(&mut self) -> &mut dyn Gauges {
        unreachable!("rates need no gauges")
    }
}
