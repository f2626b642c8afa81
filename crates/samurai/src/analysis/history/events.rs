//! Kills for lack of memory and restarts, as `system.history` lists them.

use std::time::Duration;

use serde::Serialize;

use super::oom_kills::OomKill;
use super::timeline::History;
use crate::analysis::managers::Manager;
use crate::machine::{KernelEvent, KernelEventKind};
use crate::{OrderBy, Pid, Text};

/// Like events, of which the latest is shown.
#[derive(Serialize)]
pub(super) struct EventRow {
    kind: &'static str,
    secs_ago: u64,
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<Pid>,
    /// The victim, or the command that was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<Text>,
}

impl History {
    /// Oldest first. `log` is the kernel's, if that may be read.
    pub(crate) fn kills(&self, log: Option<&[KernelEvent]>) -> Vec<OomKill> {
        let logged = log.unwrap_or_default().iter().filter_map(|event| {
            let KernelEventKind::OomKill { pid, group, limit, is_of_group } = &event.kind else {
                return None;
            };
            let unit = group.as_ref().and_then(|group| {
                Manager::of_group(group).map(|it| it.label()).or(is_of_group.then(|| group.brief()))
            });
            Some(OomKill {
                at: event.at,
                victim: Some((*pid, event.subject.cut(64))),
                is_certain: true,
                unit,
                limit: *limit,
                is_of_machine: !is_of_group,
            })
        });
        let logged = Vec::from_iter(logged);
        if logged.is_empty() { self.oom_kills.seen.iter().cloned().collect() } else { logged }
    }

    /// The latest first.
    pub(super) fn events(
        &self,
        log: Option<&[KernelEvent]>,
        since: Duration,
        now: Duration,
    ) -> Vec<EventRow> {
        let row = |kind, at, pid, name, managed_by| EventRow {
            kind,
            secs_ago: now.saturating_sub(at).as_secs(),
            count: 1,
            pid,
            name,
            managed_by,
        };
        let kills = self.kills(log).into_iter().filter(|kill| kill.at >= since).map(|kill| {
            let (pid, name) = kill.victim.filter(|_| kill.is_certain).unzip();
            row("oom_kill", kill.at, pid, name, kill.unit.filter(|_| kill.is_certain))
        });
        let restarts = self.restarts.since(since).filter(|start| start.is_restart);
        let restarts = restarts.map(|it| {
            row("restart", it.at, it.pid, it.job.cmd.clone(), Some(it.job.manager.label()))
        });
        let mut all = Vec::from_iter(kills.chain(restarts));
        all.order_by_key(|event| event.secs_ago);
        let mut rows: Vec<EventRow> = Vec::new();
        for event in all {
            match rows.iter_mut().find(|it| {
                (it.kind, &it.name, &it.managed_by) == (event.kind, &event.name, &event.managed_by)
            }) {
                Some(alike) => alike.count += 1,
                None => rows.push(event),
            }
        }
        rows
    }
}
