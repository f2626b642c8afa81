//! Which of a process's threads work, and what the others wait for.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::waiting::topic;
use crate::machine::{State, Thread};
use crate::reading::Reading;
use crate::units::tenths;
use crate::{OrderBy, Pid, Text};

const MAX_BUSIEST: usize = 8;
/// A thread with less of a core is idle.
const BUSY_PCT: f64 = 0.5;

#[derive(Default, Serialize)]
pub(crate) struct ThreadSummary {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) busiest_threads: Vec<BusyThread>,
    /// By what they wait on.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    idle_threads: BTreeMap<&'static str, usize>,
}

#[derive(Serialize)]
pub(crate) struct BusyThread {
    pub(crate) tid: Pid,
    pub(crate) name: Text,
    pub(crate) cpu: f64,
    state: State,
}

impl ThreadSummary {
    /// `cpu` is the whole process's. Only a busy process with several threads is worth watching.
    pub(crate) fn of(pid: Pid, threads: &[Thread], cpu: Option<f64>, reading: &Reading) -> Self {
        let is_running = threads.iter().any(|thread| thread.state == State::Run);
        let uses: HashMap<_, _> = match (threads, cpu) {
            ([only], Some(cpu)) => [(only.tid, cpu)].into(),
            (_, Some(..BUSY_PCT)) if !is_running => HashMap::new(),
            _ => reading.thread_use(&[pid]).into_iter().map(|it| (it.tid, it.running)).collect(),
        };
        let mut summary = Self::default();
        for Thread { tid, name, state, wait } in threads {
            let cpu = uses.get(tid).copied().unwrap_or_default();
            if cpu >= BUSY_PCT || *state == State::Run {
                summary.busiest_threads.push(BusyThread {
                    tid: *tid,
                    name: name.clone(),
                    cpu: tenths(cpu),
                    state: *state,
                });
            } else if threads.len() > 1 {
                let wait = wait.as_ref().noted(reading).and_then(Option::as_ref);
                *summary.idle_threads.entry(wait.map_or("unknown", topic)).or_default() += 1;
            }
        }
        summary.busiest_threads.order_by(|a, b| b.cpu.total_cmp(&a.cpu));
        reading.keep_first(&mut summary.busiest_threads, MAX_BUSIEST, "busy threads");
        summary
    }
}
