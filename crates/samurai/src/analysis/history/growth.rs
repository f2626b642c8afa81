//! How each process's memory has moved.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;

use super::levels::{LEAK_SPAN, Trend};
use super::slot::{Description, REACH};
use super::trail::{Growth, STEP_BYTES, Trail};
use crate::machine::{Process, ProcessKey};
use crate::{OrderBy, Pid, Text};

const MAX_EXITED: usize = 64;
/// A process is still growing if it has risen steadily for this long.
const GROWING_SPAN: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub(crate) struct Trails {
    /// In pid order.
    live: Vec<Trail>,
    /// Those that grew the most.
    exited: Vec<Trail>,
    first_recorded: Option<Duration>,
}

/// How a living process's resident memory has moved.
#[derive(Serialize)]
pub(crate) struct Change {
    grew_bytes: i64,
    grew_in_secs: u64,
}

impl Trails {
    /// Gives the largest process that had grown and has exited since the last call, with its unit.
    pub(super) fn record(
        &mut self,
        processes: &[Process],
        descriptions: &HashMap<ProcessKey, Description>,
        now: Duration,
    ) -> Option<(Pid, Text, Option<Text>)> {
        // Start times are rounded, so one that was not in the first sample gets a second's doubt.
        let new_since =
            self.first_recorded.map(|first| first.saturating_sub(Duration::from_secs(1)));
        self.first_recorded.get_or_insert(now);
        let exited = self.live.extract_if(.., {
            let mut living = processes.iter().filter(|process| !process.is_zombie).peekable();
            move |trail| {
                while living.next_if(|process| process.pid < trail.process.pid).is_some() {}
                living.peek().is_none_or(|process| process.key() != trail.process)
            }
        });
        let exited = Vec::from_iter(exited.filter(|trail| !trail.points.is_empty()));
        let largest = exited.iter().max_by_key(|trail| trail.level(now)).map(|trail| {
            (
                trail.process.pid,
                trail.name.cut(64),
                trail.description.as_ref().and_then(|it| it.unit.clone()),
            )
        });
        self.exited.extend(exited);
        self.exited.retain(|trail| trail.points.last().is_some_and(|&(at, _)| now < at + REACH));
        if self.exited.len() > MAX_EXITED {
            self.exited
                .order_by_key(|trail| std::cmp::Reverse(trail.growth(Duration::ZERO, now).bytes()));
            self.exited.truncate(MAX_EXITED);
        }

        let mut known = (0..self.live.len()).peekable();
        if self.live.capacity() < processes.len() {
            // Doubling would waste much, and each move leaves a hole in the heap.
            self.live.reserve_exact(processes.len() + processes.len() / 16 - self.live.len());
        }
        for process in processes.iter().filter(|process| !process.is_zombie) {
            let (key, name) = (process.key(), &process.name);
            let index = known.next_if(|&index| self.live[index].process == key);
            // The sample has noted the gap.
            let Some(bytes) = process.memory_when_last_run.ignoring_gap() else { continue };
            if let Some(index) = index {
                self.live[index].extend(name, now, bytes);
            } else {
                let initial =
                    if new_since.is_some() && process.started > new_since { 0 } else { bytes };
                let mut trail = Trail {
                    process: key,
                    name: name.clone(),
                    initial,
                    points: Vec::new(),
                    description: None,
                };
                trail.extend(name, now, bytes);
                self.live.push(trail);
            }
        }
        if !self.live.is_sorted_by_key(|trail| trail.process) {
            self.live.order_by_key(|trail| trail.process);
        }
        for (process, description) in descriptions {
            if let Ok(index) = self.live.binary_search_by_key(process, |trail| trail.process) {
                self.live[index].description.get_or_insert_with(|| description.clone().into());
            }
        }
        largest
    }

    /// Those of `processes` that have moved, or are new and large, and have no description yet.
    pub(super) fn undescribed_movers<'a>(
        &self,
        processes: &'a [Process],
    ) -> impl Iterator<Item = &'a Process> {
        let mut trails = self.live.iter().peekable();
        processes.iter().filter(move |process| {
            while trails.next_if(|trail| trail.process < process.key()).is_some() {}
            let bytes = process.memory_when_last_run.ignoring_gap().unwrap_or_default();
            match trails.peek().filter(|trail| trail.process == process.key()) {
                Some(trail) => {
                    trail.description.is_none() && bytes.abs_diff(trail.initial) >= STEP_BYTES
                }
                None => self.first_recorded.is_some() && bytes >= STEP_BYTES,
            }
        })
    }

    /// The living processes that have grown steadily by at least `bytes`, the fastest first.
    pub(crate) fn leaks(&self, bytes: u64, now: Duration) -> Vec<(ProcessKey, Trend)> {
        let leaks = self.live.iter().filter(|trail| !trail.points.is_empty()).filter_map(|trail| {
            let trend =
                self.trends(trail, LEAK_SPAN, now).filter(|trend| trend.amount >= bytes).last()?;
            // A sawtooth has been this high before.
            let earlier =
                trail.points.iter().filter(|&&(at, _)| at < now.saturating_sub(trend.span));
            let peak = earlier.map(|&(_, bytes)| bytes).max().unwrap_or(trail.initial);
            let has_fallen = trail
                .points
                .windows(2)
                .any(|it| it[1].0 + trend.span > now && it[1].1 + trend.amount / 4 < it[0].1);
            (trail.level(now) >= peak + trend.amount / 2 && !has_fallen)
                .then_some((trail.process, trend))
        });
        let mut leaks = Vec::from_iter(leaks);
        leaks.order_by_key(|(_, trend)| std::cmp::Reverse(trend.bytes_per_sec()));
        leaks
    }

    /// The spans up to now in which a living process has risen steadily, the shortest first.
    fn trends(
        &self,
        trail: &Trail,
        shortest: Duration,
        now: Duration,
    ) -> impl Iterator<Item = Trend> {
        let watched_since = self.first_recorded.max(trail.process.started).unwrap_or(now);
        let watched = if trail.points.len() < 3 {
            Duration::ZERO
        } else {
            now.saturating_sub(watched_since).min(REACH)
        };
        let last_rise = trail.points.last().map_or(REACH, |&(at, _)| now.saturating_sub(at));
        let spans = Trend::spans(shortest, watched)
            .filter(move |&span| last_rise <= (span / 8).max(GROWING_SPAN));
        spans.filter_map(move |span| Trend::of(|at| trail.level(at), span, now))
    }

    pub(super) fn is_alive(&self, process: ProcessKey) -> bool {
        self.live.binary_search_by_key(&process, |trail| trail.process).is_ok()
    }

    /// How a process that holds `bytes` now has grown within `span`.
    /// `None` if it has hardly moved, or has not been watched.
    pub(crate) fn change(
        &self,
        process: ProcessKey,
        bytes: u64,
        span: Duration,
        now: Duration,
    ) -> Option<Change> {
        let trail = &self.live[self.live.binary_search_by_key(&process, |it| it.process).ok()?];
        // What a new process took before it was first seen is its start, and no growth.
        let first_seen = trail.points.first().filter(|_| trail.initial == 0).map(|&(at, _)| at);
        let since = now
            .saturating_sub(span)
            .max(self.first_recorded?)
            .max(first_seen.max(process.started)?);
        let before = trail.level(since);
        (bytes.abs_diff(before) >= STEP_BYTES).then(|| Change {
            grew_bytes: bytes.wrapping_sub(before).cast_signed(),
            grew_in_secs: now.saturating_sub(since).as_secs(),
        })
    }

    /// The rises between two times, largest first.
    pub(super) fn rises(&self, since: Duration, until: Duration) -> Vec<Growth> {
        let moved = self.live.iter().chain(&self.exited).filter(|trail| !trail.points.is_empty());
        let mut rises: Vec<_> = moved
            .map(|trail| {
                let trend = self
                    .is_alive(trail.process)
                    .then(|| self.trends(trail, GROWING_SPAN, until).next());
                Growth { trend: trend.flatten(), ..trail.growth(since, until) }
            })
            .filter(|rise| rise.bytes() > 0)
            .collect();
        rises.order_by_key(|rise| std::cmp::Reverse(rise.bytes()));
        rises
    }
}
