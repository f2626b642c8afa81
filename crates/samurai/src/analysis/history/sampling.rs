//! Taking a sample. The history says which processes are worth a closer look.

use std::collections::HashMap;
use std::sync::Mutex;

use super::oom_kills::OomCounts;
use super::restarts::{Activity, Job};
use super::sample::Sample;
use super::slot::Description;
use super::timeline::History;
use crate::analysis::groups::total;
use crate::analysis::managers::{Manager, may_supervise};
use crate::analysis::rank::{self, Metric, heaviest};
use crate::machine::{Detail, Gap, Process, ProcessKey};
use crate::reading::Reading;
use crate::units::percent;
use crate::{Text, lock};

const CMD_BYTES: usize = 80;
/// How many of the busiest, of the heaviest writers and of the growing get a description.
const MAX_DESCRIBED: usize = 8;

impl Sample {
    pub(super) fn take(reading: &Reading, history: &Mutex<History>) -> Result<Self, Gap> {
        let cpu = reading.cpu().noted(reading);
        let processes = reading.processes(&[
            Detail::Cpu,
            Detail::Io,
            Detail::MemoryWhenLastRun,
            Detail::Threads,
            Detail::Descriptors,
        ])?;
        for process in &processes {
            process.cpu.noted(reading);
            process.memory_when_last_run.noted(reading);
        }
        Ok(Self {
            at: reading.uptime(),
            own_pid: reading.own_pid(),
            cpu,
            memory_pct: reading.memory().noted(reading).map(|it| percent(it.used, it.total)),
            io: total(processes.iter().map(|process| process.io), reading),
            oom_kills: OomCounts::read(reading),
            descriptions: descriptions(&processes, reading, history)?,
            // A diagnosis reads this source too, and notes its gap.
            spaces: reading.gauge(|it| it.free_space()).ignoring_gap().unwrap_or_default(),
            activity: activity(&processes, reading, history)?,
            processes,
        })
    }
}

fn descriptions(
    processes: &[Process],
    reading: &Reading,
    history: &Mutex<History>,
) -> Result<HashMap<ProcessKey, Description>, Gap> {
    let (mut notable, mut known) = (Vec::new(), HashMap::new());
    for metric in [Metric::Cpu, Metric::Io] {
        let weight = |process: &Process| metric.weight(process).ignoring_gap();
        notable.extend(heaviest(
            processes.iter().filter(|it| weight(it) >= Some(1.0)),
            MAX_DESCRIBED,
            weight,
        ));
    }
    {
        let history = lock(history);
        notable.extend(history.trails.undescribed_movers(processes).take(MAX_DESCRIBED));
        known.extend(
            notable
                .iter()
                .filter_map(|it| Some((it.key(), history.descriptions.get(&it.key())?.clone()))),
        );
    }
    notable.retain(|process| !known.contains_key(&process.key()));
    let read = reading.with_details(notable, &[Detail::Program, Detail::Cgroups])?;
    known.extend(read.iter().map(|process| {
        let unit =
            process.cgroups.as_ref().noted(reading).and_then(|it| Manager::of_group(&it.path));
        (
            process.key(),
            Description { cmd: short_cmd(process, reading), unit: unit.map(|it| it.label()) },
        )
    }));
    Ok(known)
}

fn short_cmd(process: &Process, reading: &Reading) -> Option<Text> {
    let cmd = process.cmd().noted(reading)?;
    cmd.map(|cmd| cmd.cut(CMD_BYTES))
}

fn activity(
    processes: &[Process],
    reading: &Reading,
    history: &Mutex<History>,
) -> Result<Activity, Gap> {
    let started = reading.ask(|machine| machine.gauges().started_units());
    let units = started.iter().filter_map(Manager::of_group);
    let candidates = Vec::from_iter(processes.iter().filter(|it| may_supervise(&it.name)));
    if candidates.is_empty() {
        return Ok(Activity { units: units.collect(), ..Activity::default() });
    }
    let parent =
        |child: &Process| candidates.binary_search_by_key(&child.ppid, |it| Some(it.pid)).ok();
    let (reapers, children) = {
        let restarts = &mut lock(history).restarts;
        let is_new =
            |it: &&Process| parent(it).is_some() && !it.is_zombie && !restarts.knows(it.key());
        let children = Vec::from_iter(processes.iter().filter(is_new));
        (restarts.reapers(&candidates), children)
    };
    let pids = reapers.iter().map(|it| it.pid).chain(children.iter().filter_map(|it| it.ppid));
    let supervisors = reading.processes_among(pids, &[Detail::Program])?;
    let manager =
        |pid, child| Manager::of_supervisor(rank::find(&supervisors, pid)?, child, reading);
    let children = reading.with_details(children, &[Detail::Program])?;
    let jobs = children.iter().filter_map(|child| {
        // Between its fork and its exec, a child is still a copy of its supervisor.
        let job = Job {
            manager: manager(child.ppid?, child.pid)?,
            cmd: Some(short_cmd(child, reading)?),
        };
        (!may_supervise(&child.name)).then_some((child.key(), job))
    });
    // As pid 1, a supervisor also reaps what is not its own.
    let reapers = reapers.iter().filter(|it| it.pid != 1).filter_map(|it| manager(it.pid, it.pid));
    Ok(Activity { units: units.collect(), jobs: jobs.collect(), reapers: reapers.collect() })
}
