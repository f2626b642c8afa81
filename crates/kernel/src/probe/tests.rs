use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use xtop_plugin_samurai::machine::{Caller, Unattended};

use super::*;

/// Reads that block while the test holds `gate`, and a count of how many have.
#[derive(Default)]
struct Blocker {
    gate: RwLock<()>,
    blocked: AtomicUsize,
}

fn begin(prober: &mut Prober, caller: Arc<dyn Caller>) {
    prober.begin(&Budget { deadline: Instant::now() + Duration::from_secs(60), caller });
}

fn read(
    prober: &mut Prober,
    blocker: &Arc<Blocker>,
    count: u32,
    blocks: fn(u32) -> bool,
) -> Vec<Result<u32, Cause>> {
    let blocker = blocker.clone();
    begin(prober, Arc::new(Unattended));
    prober.read((0..count).map(|pid| (Subject::Process(pid), pid)), move |pid| {
        if blocks(pid) {
            blocker.blocked.fetch_add(1, Ordering::SeqCst);
            drop(blocker.gate.read());
        }
        pid
    })
}

#[test]
fn a_stuck_read_spares_the_rest_and_is_not_repeated_until_it_ends() {
    let (mut prober, blocker) = (Prober::default(), Arc::<Blocker>::default());
    let gate = blocker.gate.write();
    for _ in 0..3 {
        let results = read(&mut prober, &blocker, 3, |pid| pid == 1);
        assert_eq!(results, [Ok(0), Err(Cause::NoAnswer), Ok(2)]);
    }
    assert_eq!(blocker.blocked.load(Ordering::SeqCst), 1);
    drop(gate);
    while !prober.in_progress.of_kind(Subject::Process(1)).is_empty() {
        std::thread::yield_now();
    }
    assert_eq!(read(&mut prober, &blocker, 3, |pid| pid == 1), [Ok(0), Ok(1), Ok(2)]);
}

#[test]
fn stuck_workers_are_capped_and_spare_other_kinds_of_subject() {
    let (mut prober, blocker) = (Prober::default(), Arc::<Blocker>::default());
    let _gate = blocker.gate.write();
    read(&mut prober, &blocker, 100, |_| true);
    let again = read(&mut prober, &blocker, 100, |_| true);
    assert_eq!(again[..MAX_STUCK], [Err(Cause::NoAnswer); MAX_STUCK]);
    assert_eq!(again[MAX_STUCK..], [Err(Cause::OutOfResources); 100 - MAX_STUCK]);
    assert_eq!(blocker.blocked.load(Ordering::SeqCst), MAX_STUCK);
    assert_eq!(prober.read_one(Subject::Filesystem(1), || 7), Ok(7));
}

/// Counts how often the prober has asked, which it does once at each check.
#[derive(Default)]
struct Watcher {
    checks: AtomicUsize,
    cancelled: AtomicBool,
}

impl Caller for Watcher {
    fn is_cancelled(&self) -> bool {
        self.checks.fetch_add(1, Ordering::SeqCst);
        self.cancelled.load(Ordering::SeqCst)
    }

    fn report(&self, _: u64, _: Option<u64>, _: &str) {}
}

#[test]
#[cfg(target_os = "linux")]
fn a_slow_read_outlasts_the_patience_for_a_stuck_one() {
    let (mut prober, watcher) = (Prober::default(), Arc::<Watcher>::default());
    begin(&mut prober, watcher.clone());
    let slow =
        move || while watcher.checks.load(Ordering::SeqCst) < PATIENCE_CHECKS as usize + 5 {};
    assert_eq!(prober.read_one(Subject::Descriptors(1), slow), Ok(()));
}

#[test]
fn a_cancelled_call_stops_waiting_and_does_not_call_its_read_stuck() {
    let (mut prober, watcher) = (Prober::default(), Arc::<Watcher>::default());
    let blocker = Arc::<Blocker>::default();
    let (_gate, blocked) = (blocker.gate.write(), blocker.clone());
    begin(&mut prober, watcher.clone());
    let result = prober.read_one(Subject::Filesystem(1), move || {
        watcher.cancelled.store(true, Ordering::SeqCst);
        drop(blocked.gate.read());
    });
    assert_eq!(result, Err(Cause::TimedOut));
}

#[test]
fn a_reading_keeps_one_of_the_workers_that_the_last_one_needed() {
    let (mut prober, blocker) = (Prober::default(), Arc::<Blocker>::default());
    let gate = blocker.gate.write();
    read(&mut prober, &blocker, 4, |_| true);
    drop(gate);
    while prober.pool.idle() < 4 {
        std::thread::yield_now();
    }
    begin(&mut prober, Arc::new(Unattended));
    assert_eq!(prober.pool.idle(), 1);
    assert_eq!(read(&mut prober, &blocker, 300, |_| false), Vec::from_iter((0..300).map(Ok)));
}
