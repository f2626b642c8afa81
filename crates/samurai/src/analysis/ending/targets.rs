//! The processes that a kill is for: each held, and each past every guard by itself.

use std::collections::HashSet;
use std::time::Duration;

use super::guards::Guards;
use crate::analysis::forest::Forest;
use crate::analysis::inspection::Party;
use crate::machine::{Process, ProcessHandle, ProcessKey, Signal, State};
use crate::reading::Reading;
use crate::{Error, Pid};

/// The wait is cut into slices, between which it reports progress and can be cancelled.
const WAIT_SLICE: Duration = Duration::from_millis(50);
const WAIT_SLICES: u64 = 40;

pub(crate) struct Targets {
    /// The one that was asked for comes first.
    held: Vec<Held>,
    /// Every process that has been taken or passed over, so that none is tried twice.
    met: HashSet<ProcessKey>,
    guards: Guards,
    with_descendants: bool,
    /// Descendants that a guard has spared after the signals had begun.
    spared: Vec<Process>,
}

struct Held {
    process: Process,
    handle: Box<dyn ProcessHandle>,
    has_exited: bool,
}

impl Targets {
    /// Sends no signal.
    pub(crate) fn hold(
        pid: Pid,
        with_descendants: bool,
        guards: Guards,
        reading: &Reading,
    ) -> Result<Self, Error> {
        let root = Held::new(pid, &guards, reading)?;
        let met = [root.process.key()].into();
        let mut targets =
            Self { held: vec![root], met, guards, with_descendants, spared: Vec::new() };
        targets.add_descendants(reading)?;
        Ok(targets)
    }

    /// As it was before any signal, with its program and state.
    pub(crate) fn root(&self) -> &Process {
        &self.held[0].process
    }

    pub(crate) fn count(&self) -> usize {
        self.held.len()
    }

    /// Those that have not exited.
    pub(crate) fn remaining(&self) -> impl Iterator<Item = &Process> {
        self.held.iter().filter(|it| !it.has_exited).map(|it| &it.process).chain(&self.spared)
    }

    pub(crate) fn signal(&mut self, signal: Signal, reading: &Reading) -> Result<(), Error> {
        if !self.with_descendants {
            reading.release();
            reading.stop_if_cancelled()?;
            return Ok(self.held[0].handle.signal(signal)?);
        }
        let outcome = self.freeze(reading).and_then(|()| reading.stop_if_cancelled());
        let sent = outcome
            .and_then(|()| self.held.iter_mut().try_for_each(|it| Ok(it.handle.signal(signal)?)));
        // After a refusal, one that was stopped before stays so.
        let was_stopped = |it: &Held| it.process.state.ignoring_gap() == Some(State::Stop);
        for held in self.held.iter_mut().rev().filter(|it| sent.is_ok() || !was_stopped(it)) {
            let _ = held.handle.signal(Signal::Continue);
        }
        reading.release();
        sent
    }

    /// A child whose parent has ended can no longer be told from any other process. So the tree
    /// is stopped first, until nothing new shows. Windows cannot stop a process, and does without.
    fn freeze(&mut self, reading: &Reading) -> Result<(), Error> {
        let mut stopped = 0;
        while stopped < self.held.len() {
            reading.stop_if_cancelled()?;
            self.held[stopped..].iter_mut().for_each(|it| drop(it.handle.signal(Signal::Stop)));
            stopped = self.held.len();
            reading.release();
            self.add_descendants(reading)?;
        }
        Ok(())
    }

    /// Waits for all to exit. A descendant that starts meanwhile gets `signal` too.
    pub(crate) fn wait(&mut self, signal: Signal, reading: &Reading) -> Result<(), Error> {
        for slice in 1..=WAIT_SLICES {
            let mut timeout = WAIT_SLICE;
            for held in self.held.iter_mut().filter(|it| !it.has_exited) {
                held.has_exited = held.handle.has_exited_within(timeout)?;
                timeout = if held.has_exited { timeout } else { Duration::ZERO };
            }
            for latecomer in self.unmet_descendants(reading)? {
                match Held::descendant(&latecomer, &self.guards, reading) {
                    Ok(Some(mut held)) => {
                        held.handle.signal(signal)?;
                        self.held.push(held);
                    }
                    Ok(None) => {}
                    Err(_) => self.spared.push(latecomer),
                }
            }
            reading.release();
            if self.held.iter().all(|it| it.has_exited) {
                break;
            }
            reading.stop_if_cancelled()?;
            reading.caller().report(slice, Some(WAIT_SLICES), "Waiting for the process to exit");
        }
        Ok(())
    }

    fn add_descendants(&mut self, reading: &Reading) -> Result<(), Error> {
        for process in self.unmet_descendants(reading)? {
            let root = Party::of(self.root());
            let held = Held::descendant(&process, &self.guards, reading);
            self.held.extend(held.map_err(|error| {
                Error::Failed(format!("nothing below {root} was ended: {error}"))
            })?);
        }
        Ok(())
    }

    /// An orphan still counts if a target leads its process group or its session.
    fn unmet_descendants(&mut self, reading: &Reading) -> Result<Vec<Process>, Error> {
        if !self.with_descendants {
            return Ok(Vec::new());
        }
        let processes = reading.processes(&[])?;
        let leaders: HashSet<_> = self.held.iter().map(|it| Some(it.process.pid)).collect();
        let belongs = |it: &Process| {
            self.met.contains(&it.key())
                || leaders.contains(&it.group)
                || leaders.contains(&it.session)
        };
        let forest = Forest::new(&processes);
        let family = forest.families(belongs).into_iter().map(|node| forest.process(node));
        Ok(family.filter(|it| !it.is_zombie && self.met.insert(it.key())).cloned().collect())
    }
}

impl Held {
    fn new(pid: Pid, guards: &Guards, reading: &Reading) -> Result<Self, Error> {
        // Held first: if the pid changes hands after this, the signal finds the old, dead process.
        let handle = reading.hold(pid)?;
        reading.release();
        let process = reading.process(pid, Guards::DETAILS)?;
        match guards.objection(&process, reading) {
            Some(reason) => Err(Guards::refusal(&process, &reason)),
            None => Ok(Self { has_exited: process.is_zombie, process, handle }),
        }
    }

    /// `None` if it has exited since it was listed.
    fn descendant(
        listed: &Process,
        guards: &Guards,
        reading: &Reading,
    ) -> Result<Option<Self>, Error> {
        let held = Self::new(listed.pid, guards, reading);
        let is_gone = || {
            matches!(
                reading.process(listed.pid, &[]),
                Err(Error::NoProcess(_)) | Ok(Process { is_zombie: true, .. })
            )
        };
        match held {
            Ok(held) => Ok(Some(held).filter(|held| held.process.key() == listed.key())),
            Err(_) if is_gone() => Ok(None),
            Err(error) => Err(error),
        }
    }
}
