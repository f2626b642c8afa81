//! How one process's memory has moved, in a few points.

use std::time::Duration;

use super::levels::Trend;
use super::slot::{Description, REACH};
use crate::Text;
use crate::machine::ProcessKey;
use crate::units::MIB;

/// A smaller change adds no point to a trail.
pub(super) const STEP_BYTES: u64 = 2 * MIB;
const MAX_POINTS: usize = 32;

#[derive(Debug)]
pub(super) struct Trail {
    pub(super) process: ProcessKey,
    pub(super) name: Text,
    /// Resident bytes before the first point.
    pub(super) initial: u64,
    pub(super) points: Vec<(Duration, u64)>,
    /// Only a process that has moved has one.
    pub(super) description: Option<Box<Description>>,
}

pub(super) struct Growth {
    pub(super) process: ProcessKey,
    pub(super) name: Text,
    pub(super) from: u64,
    pub(super) to: u64,
    pub(super) cmd: Option<Text>,
    /// Only if it is still growing.
    pub(super) trend: Option<Trend>,
}

impl Trail {
    pub(super) fn level(&self, at: Duration) -> u64 {
        self.points.iter().rev().find(|point| point.0 <= at).map_or(self.initial, |point| point.1)
    }

    pub(super) fn extend(&mut self, name: &Text, now: Duration, bytes: u64) {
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

    pub(super) fn growth(&self, since: Duration, until: Duration) -> Growth {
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
        Growth {
            process: self.process,
            name: self.name.cut(64),
            from,
            to,
            cmd: self.description.as_ref().and_then(|it| it.cmd.clone()),
            trend: None,
        }
    }
}

impl Growth {
    pub(super) fn bytes(&self) -> u64 {
        self.to - self.from
    }
}
