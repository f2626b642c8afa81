//! Programs that a supervisor or systemd starts again and again.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::slot::REACH;
use crate::analysis::managers::Manager;
use crate::machine::{Process, ProcessKey};
use crate::{Pid, Text};

const MAX_STARTS: usize = 512;
const LOOP_WINDOW: Duration = Duration::from_secs(60);
const LOOP_STARTS: usize = 3;

#[derive(Default)]
pub(super) struct Restarts {
    /// Oldest first.
    starts: VecDeque<Start>,
    running: HashMap<ProcessKey, Job>,
    /// The jobs that have ended in the last minute, and when.
    ended: Vec<(Job, Duration)>,
    /// For each supervisor, a counter that rises whenever it reaps a child.
    reaped: HashMap<ProcessKey, u64>,
}

/// What a manager keeps running.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) manager: Manager,
    /// `None` for a unit, and for a child that ended before any sample saw it.
    pub(crate) cmd: Option<Text>,
}

#[derive(Clone)]
pub(crate) struct Start {
    pub(crate) job: Job,
    pub(crate) at: Duration,
    pub(crate) pid: Option<Pid>,
    /// Whether the same job had ended before.
    pub(crate) is_restart: bool,
}

/// What one sample has seen of managers.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) units: Vec<Manager>,
    /// The supervisors' children that are not yet known.
    pub(super) jobs: Vec<(ProcessKey, Job)>,
    /// The supervisors that have reaped a child.
    pub(super) reapers: Vec<Manager>,
}

impl Job {
    fn is(&self, other: &Self) -> bool {
        (self.manager.pid, &self.manager.name, &self.cmd)
            == (other.manager.pid, &other.manager.name, &other.cmd)
    }
}

impl Restarts {
    pub(super) fn knows(&self, process: ProcessKey) -> bool {
        self.running.contains_key(&process)
    }

    /// Those of `supervisors` that have reaped a child since the last call.
    pub(super) fn reapers<'a>(&mut self, supervisors: &[&'a Process]) -> Vec<&'a Process> {
        let now = supervisors.iter().map(|it| (it.key(), it.children_faults)).collect();
        let before = std::mem::replace(&mut self.reaped, now);
        supervisors
            .iter()
            .copied()
            .filter(|it| before.get(&it.key()).is_some_and(|&faults| faults != it.children_faults))
            .collect()
    }

    pub(super) fn record(
        &mut self,
        activity: &Activity,
        is_alive: impl Fn(ProcessKey) -> bool,
        now: Duration,
    ) {
        self.ended.retain(|(_, at)| now < *at + LOOP_WINDOW);
        self.ended
            .extend(self.running.extract_if(|key, _| !is_alive(*key)).map(|(_, job)| (job, now)));
        for (key, job) in &activity.jobs {
            let earlier = self
                .ended
                .iter()
                .position(|(ended, _)| ended.is(job))
                .map(|at| self.ended.remove(at));
            let start = Start {
                job: job.clone(),
                at: key.started.unwrap_or(now),
                pid: Some(key.pid),
                is_restart: earlier.is_some(),
            };
            self.starts.push_back(start);
            self.running.insert(*key, job.clone());
        }
        // A child that was seen explains the reaping by itself.
        let has_known_child = |it: &&Manager| {
            let mut seen = self
                .ended
                .iter()
                .map(|(job, _)| job)
                .chain(activity.jobs.iter().map(|(_, job)| job));
            seen.any(|job| job.manager.pid == it.pid)
        };
        let unseen = Vec::from_iter(activity.reapers.iter().filter(|it| !has_known_child(it)));
        for manager in activity.units.iter().chain(unseen) {
            let job = Job { manager: manager.clone(), cmd: None };
            let is_restart = self.starts.iter().any(|start| start.job.is(&job));
            self.starts.push_back(Start { job, at: now, pid: None, is_restart });
        }
        self.starts.retain(|start| now < start.at + REACH);
        self.starts.drain(..self.starts.len().saturating_sub(MAX_STARTS));
    }

    pub(super) fn since(&self, since: Duration) -> impl Iterator<Item = &Start> {
        self.starts.iter().filter(move |start| start.at >= since)
    }

    /// The latest start of each job that is in a loop, and its count of starts in the last minute.
    pub(super) fn loops(&self, now: Duration) -> Vec<(Start, usize)> {
        let mut recent = Vec::from_iter(self.since(now.saturating_sub(LOOP_WINDOW)));
        let mut loops = Vec::new();
        while let Some(&latest) = recent.last() {
            let mut own = Vec::from_iter(recent.extract_if(.., |start| start.job.is(&latest.job)));
            // Several workers of one command start together, and that is one start.
            own.dedup_by(|later, earlier| {
                later.pid.is_some() && later.at < earlier.at + Duration::from_millis(300)
            });
            let count = 1 + own.iter().skip(1).filter(|start| start.is_restart).count();
            loops.extend((count >= LOOP_STARTS).then(|| (latest.clone(), count)));
        }
        loops
    }
}
