//! The rates of threads. No baseline has them, so they are watched for a moment.

use std::collections::HashMap;

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Partial, ThreadUse};

use super::counters::Platform;
use super::window::Elapsed;

pub(super) fn watch<P: Platform>(platform: &mut P, pids: &[Pid]) -> Partial<Vec<ThreadUse>> {
    let (mut gaps, began) = (Vec::new(), platform.uptime());
    let before = platform.thread_counters(pids).merge_into(&mut gaps);
    if before.is_empty() {
        return Partial { found: Vec::new(), gaps };
    }
    let before: HashMap<_, _> = before.into_iter().map(|thread| (thread.tid, thread)).collect();
    platform.sleep(P::MIN_WINDOW);
    let after = platform.thread_counters(pids).merge_into(&mut gaps);
    let uses = after.into_iter().map(|after| {
        // A thread that is younger than the window has done all its work within it.
        let before = before.get(&after.tid);
        let elapsed = Elapsed::between(before.map_or(began, |it| it.at), after.at);
        let percent =
            |before: Option<u64>, after| elapsed.percent(before.unwrap_or(0), after).min(100.0);
        ThreadUse {
            pid: after.pid,
            tid: after.tid,
            running: percent(before.map(|it| it.running_ns), after.running_ns),
            waiting: percent(before.map(|it| it.waiting_ns), after.waiting_ns),
        }
    });
    Partial { found: uses.collect(), gaps }
}
