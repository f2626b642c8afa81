//! One process, in depth. What has nothing to say is left out.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use super::rows::{LimitsRow, ProcessRow};
use crate::analysis::history::Change;
use crate::analysis::inspection::{
    DescriptorSummary, Holdings, ThreadSummary, Waiting, reached_limits,
};
use crate::analysis::managers::{Manager, Managers};
use crate::machine::{
    AcceptQueue, Detail, HeldLock, LimitScope, MemoryKinds, Observed, Process, Protocol,
    Scheduling, SocketState,
};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Pid, Text, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESS_INFO, "Process details")
    .described(
        "Why is this process stuck, slow or large? What it waits on and who holds that, its \
         busiest threads, open files and their limit, memory, ports, and the unit, container or \
         supervisor that manages it. Also its command, user and run_time (seconds).",
    )
    .taking(&[Argument::required("pid", Kind::PID, "Process or thread id")]);

const CMD_BYTES: usize = 8000;
const MAX_LISTENERS: usize = 12;
const MAX_LOCKS: usize = 5;
const GROWTH_SPAN: Duration = Duration::from_secs(300);

#[derive(Deserialize)]
pub(super) struct Args {
    pid: Pid,
}

#[derive(Serialize)]
pub(super) struct Info {
    #[serde(flatten)]
    row: ProcessRow,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<String>,
    #[serde(flatten)]
    depth: Option<Depth>,
}

/// What a zombie and a kernel thread do not have.
#[derive(Serialize)]
struct Depth {
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<Waiting>,
    #[serde(flatten)]
    threads: ThreadSummary,
    #[serde(flatten)]
    scheduling: Option<Scheduling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    descriptors: Option<DescriptorSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<Memory>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    locks: Vec<HeldLock>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    at_limits: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    listening: Vec<Listener>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    connections: BTreeMap<SocketState, usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<ManagedBy>,
}

#[derive(Serialize)]
struct Memory {
    #[serde(flatten)]
    kinds: MemoryKinds,
    #[serde(flatten)]
    change: Option<Change>,
}

#[derive(Serialize)]
struct Listener {
    protocol: Protocol,
    address: IpAddr,
    port: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    queue: Option<AcceptQueue>,
}

#[derive(Serialize)]
struct ManagedBy {
    #[serde(flatten)]
    manager: Option<Manager>,
    /// What manages that in turn, the innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    within: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    limits: Option<LimitsRow>,
}

pub(super) fn run(args: Args, reading: &Reading, state: &State) -> Result<Info, Error> {
    let details =
        [&[Detail::Cpu, Detail::Io, Detail::DescriptorLimit], ProcessRow::DETAILS].concat();
    let process = reading.process(args.pid, &details).or_else(|error| {
        let pid =
            reading.ask(|machine| machine.gauges().process_of_thread(args.pid)).ok_or(error)?;
        reading.note(format!(
            "{} is a thread of process {pid}, which this answer is about.",
            args.pid
        ));
        reading.process(pid, &details)
    })?;
    let has_depth = !process.is_zombie && !process.kernel_thread;
    let depth = has_depth.then(|| Depth::of(&process, reading, state));
    // What could not be read of a process that has exited meanwhile is no gap.
    if has_depth && reading.has_gaps_in(process.pid) {
        reading.release();
        // It gives up its executable some time before it is a zombie.
        if reading.process(process.pid, &[Detail::Exe])?.exe == Observed::known(None) {
            return Err(Error::Exited(process.pid));
        }
    }
    let io = has_depth.then(|| process.io.noted(reading)).flatten();
    let age = process.started.map(|at| reading.uptime().saturating_sub(at));
    let started =
        age.and_then(|age| reading.ask(|machine| machine.gauges().now()).checked_sub(age));
    Ok(Info {
        row: ProcessRow::new(&process, CMD_BYTES, reading).with_io(io),
        started_at: started
            .map(|at| humantime::format_rfc3339_seconds(at.max(std::time::UNIX_EPOCH)).to_string()),
        depth,
    })
}

impl Depth {
    fn of(process: &Process, reading: &Reading, state: &State) -> Self {
        let pid = process.pid;
        let threads = reading.gauge(|it| it.threads(pid)).noted(reading).unwrap_or_default();
        let holdings = Observed::from(Holdings::of(pid, reading)).noted(reading);
        let mut listeners = holdings.as_ref().map(Holdings::listeners).unwrap_or_default();
        reading.keep_first(&mut listeners, MAX_LISTENERS, "listening sockets");
        let listening = listeners.iter().map(|socket| Listener {
            protocol: socket.protocol,
            address: socket.local.ip(),
            port: socket.local.port(),
            queue: socket.backed_up_queue(),
        });
        let mut locks = reading.gauge(|it| it.held_locks(pid)).noted(reading).unwrap_or_default();
        reading.keep_first(&mut locks, MAX_LOCKS, "locks");
        let (now, resident) = (reading.uptime(), process.memory.noted(reading));
        let change = resident.and_then(|bytes| {
            lock(&state.history).trails.change(process.key(), bytes, GROWTH_SPAN, now)
        });
        let cpu = process.cpu.noted(reading).map(|cpu| cpu.own.into());
        Self {
            waiting: Waiting::of(pid, &threads, holdings.as_ref(), reading)
                .map(|it| it.with_further_waits(reading)),
            locks,
            scheduling: reading.gauge(|it| it.scheduling(pid)).noted(reading),
            at_limits: reached_limits(pid, reading),
            descriptors: holdings
                .as_ref()
                .map(|it| it.summary(process.descriptor_limit.noted(reading), reading)),
            memory: reading
                .gauge(|it| it.memory_kinds(pid))
                .noted(reading)
                .map(|kinds| Memory { kinds, change }),
            listening: listening.collect(),
            connections: holdings.as_ref().map(Holdings::connections_by_state).unwrap_or_default(),
            managed_by: ManagedBy::of(pid, reading, state),
            threads: if threads.is_empty() {
                ThreadSummary::default()
            } else {
                ThreadSummary::of(pid, &threads, cpu, reading)
            },
        }
    }
}

impl ManagedBy {
    fn of(pid: Pid, reading: &Reading, state: &State) -> Option<Self> {
        let managers = Managers::of([pid], reading);
        let limits = reading.limits_of(LimitScope::Process(pid)).noted(reading);
        let limits = limits.and_then(|limits| LimitsRow::new(&limits, state.thresholds(), reading));
        let mut all = managers.all(pid).iter();
        let stop_command = managers.outside_the_program(pid).and_then(|it| it.stop.shell_command());
        let (manager, within) = (all.next().cloned(), all.map(Manager::label).collect());
        (manager.is_some() || limits.is_some()).then_some(Self {
            manager,
            within,
            stop_command,
            limits,
        })
    }
}
