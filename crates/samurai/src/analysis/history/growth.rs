//! How each process's memory has moved.

use std::time::Duration;

use serde::Serialize;

use super::slot::REACH;
use crate::Text;
use crate::machine::{Process, ProcessKey};
use crate::units::MIB;

/// A smaller change adds no point to a trail.
const STEP_BYTES: u64 = 2 * MIB;
const MAX_POINTS: usize = 32;
const MAX_EXITED: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Trails {
    /// In pid order.
    live: Vec<Trail>,
    /// Those that grew the most.
    exited: Vec<Trail>,
    first_recorded: Option<Duration>,
}

#[derive(Debug)]
struct Trail {
    process: ProcessKey,
    name: Text,
    /// Resident bytes before the first point.
    initial: u64,
    points: Vec<(Duration, u64)>,
}

/// How a living process's resident memory has moved.
#[derive(Serialize)]
pub(crate) struct Change {
    grew_bytes: i64,
    grew_in_secs: u64,
}

pub(super) struct Growth {
    pub(super) process: ProcessKey,
    pub(super) name: Text,
    pub(super) from: u64,
    pub(super) to: u64,
}

impl Trails {
    pub(super) fn record(&mut self, processes: &[Process], now: Duration) {
        // Start times are rounded, so one that was not in the first sample gets a second's doubt.
        let new_since =
            self.first_recorded.map(|first| first.saturating_sub(Duration::from_secs(1)));
        self.first_recorded.get_or_insert(now);
        let exited = self.live.extract_if(.., {
            let mut living = processes.iter().filter(|process| !process.is_zombie).peekable();
            move |trail| {
                while living.next_if(|process| process.pid < trail.process.0).is_some() {}
                living.peek().is_none_or(|process| process.key() != trail.process)
            }
        });
        self.exited.extend(exited.filter(|trail| !trail.points.is_empty()));
        self.exited.retain(|trail| trail.points.last().is_some_and(|&(at, _)| now < at + REACH));
        if self.exited.len() > MAX_EXITED {
            self.exited.sort_by_cached_key(|trail| {
                std::cmp::Reverse(trail.growth(Duration::ZERO, now).bytes())
            });
            self.exited.truncate(MAX_EXITED);
        }

        let mut known = self.live.iter_mut().peekable();
        let mut new = Vec::new();
        for process in processes.iter().filter(|process| !process.is_zombie) {
            let (key, name) = (process.key(), &process.name);
            let trail = known.next_if(|trail| trail.process == key);
            // The sample has noted the gap.
            let Some(bytes) = process.memory_when_last_run.ignoring_gap() else { continue };
            if let Some(trail) = trail {
                trail.extend(name, now, bytes);
            } else {
                let initial =
                    if new_since.is_some() && process.started > new_since { 0 } else { bytes };
                let mut trail =
                    Trail { process: key, name: name.clone(), initial, points: Vec::new() };
                trail.extend(name, now, bytes);
                new.push(trail);
            }
        }
        let out_of_order =
            new.first().zip(self.live.last()).is_some_and(|(new, old)| new.process < old.process);
        self.live.append(&mut new);
        if out_of_order {
            self.live.sort_unstable_by_key(|trail| trail.process);
        }
    }

    pub(super) fn is_alive(&self, process: ProcessKey) -> bool {
        self.live.binary_search_by_key(&process, |trail| trail.process).is_ok()
    }

    /// `None` if it has hardly moved, or has not been watched.
    pub(super) fn change(
        &self,
        process: ProcessKey,
        bytes: u64,
        span: Duration,
        now: Duration,
    ) -> Option<Change> {
        let trail = &self.live[self.live.binary_search_by_key(&process, |it| it.process).ok()?];
        let since = now.saturating_sub(span).max(self.first_recorded?).max(process.1?);
        let before = trail
            .points
            .iter()
            .rev()
            .find(|&&(at, _)| at <= since)
            .map_or(trail.initial, |it| it.1);
        (bytes.abs_diff(before) >= STEP_BYTES).then(|| Change {
            grew_bytes: bytes.wrapping_sub(before).cast_signed(),
            grew_in_secs: now.saturating_sub(since).as_secs(),
        })
    }

    /// The largest rises between two times, largest first.
    pub(super) fn largest(&self, since: Duration, until: Duration, count: usize) -> Vec<Growth> {
        let moved = self.live.iter().chain(&self.exited).filter(|trail| !trail.points.is_empty());
        let mut rises: Vec<_> =
            moved.map(|trail| trail.growth(since, until)).filter(|rise| rise.bytes() > 0).collect();
        rises.sort_by_key(|rise| std::cmp::Reverse(rise.bytes()));
        rises.truncate(count);
        rises
    }
}

impl Trail {
    fn extend(&mut self, name: &Text, now: Duration, bytes: u64) {
        if bytes.abs_diff(self.points.last().map_or(self.initial, |&(_, last)| last)) < STEP_BYTES {
            return;
        }
        self.name = name.clone();
        if self.points.len() == MAX_POINTS {
            // The point that differs least from the one before it says the least.
            let step = |&index: &usize| self.points[index].1.abs_diff(self.points[index - 1].1);
            let expired = self.points[0].0 + REACH < now;
            let dropped =
                if expired { 0 } else { (1..MAX_POINTS).min_by_key(step).unwrap_or_default() };
            let (_, bytes) = self.points.remove(dropped);
            if expired {
                self.initial = bytes;
            }
        }
        self.points.push((now, bytes));
    }

    fn growth(&self, since: Duration, until: Duration) -> Growth {
        let (before, within) =
            self.points.split_at(self.points.partition_point(|&(at, _)| at < since));
        let mut lowest = before.last().map_or(self.initial, |&(_, bytes)| bytes);
        let (mut from, mut to) = (lowest, lowest);
        for &(_, bytes) in within.iter().take_while(|&&(at, _)| at <= until) {
            lowest = lowest.min(bytes);
            if bytes - lowest > to - from {
                (from, to) = (lowest, bytes);
            }
        }
        Growth { process: self.process, name: self.name.cut(64), from, to }
    }
}

impl Growth {
    pub(super) fn bytes(&self) -> u64 {
        self.to - self.from
    }
}
