//! What is left of a process that has been ended, and whether it comes back.

use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;

use crate::analysis::forest::Forest;
use crate::analysis::inspection::Party;
use crate::analysis::managers::{Manager, Managers, Restart, Stop};
use crate::analysis::rank;
use crate::machine::{Detail, Observed, Process, ProcessKey, SocketQuery};
use crate::patterns::{SHELLS, listed};
use crate::reading::Reading;
use crate::{Error, OrderBy, Pid, Text, distinct};

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// Enough for children to follow their parent, and for a shell's loop to come round.
const BRIEF_LOOKS: u32 = 6;
/// supervisord and runit take a second or two.
const PATIENT_LOOKS: u32 = 50;
const MAX_SURVIVORS: usize = 10;
const MAX_PORTS: usize = 20;

/// How things stood before the signal.
pub(crate) struct Aftermath {
    target: Process,
    managers: Managers,
    existing: HashSet<ProcessKey>,
    descendants: HashSet<ProcessKey>,
    /// Its parent and, if that is a shell, the parent's. Its successor would be their child.
    launchers: Vec<Pid>,
}

#[derive(Serialize)]
pub(crate) struct Survivor {
    #[serde(flatten)]
    party: Party,
    /// Those that it listens on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) ports: Vec<u16>,
}

#[derive(Serialize)]
pub(crate) struct Restarted {
    pub(crate) pid: Pid,
    pub(crate) by: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_command: Option<String>,
    #[serde(skip)]
    pub(crate) stop: Stop,
}

impl Aftermath {
    /// `target` must have its program.
    pub(crate) fn prepare(target: &Process, reading: &Reading) -> Result<Self, Error> {
        let processes = reading.processes(&[])?;
        let forest = Forest::new(&processes);
        let family = forest.descendants(Vec::from_iter(forest.node(target.pid)));
        let parent = target.ppid.and_then(|ppid| rank::find(&processes, ppid));
        let above_shell =
            parent.filter(|parent| listed(SHELLS, &parent.name)).and_then(|shell| shell.ppid);
        Ok(Self {
            target: target.clone(),
            managers: Managers::of([target.pid], reading),
            existing: processes.iter().map(Process::key).collect(),
            descendants: family
                .into_iter()
                .skip(1)
                .map(|node| forest.process(node).key())
                .collect(),
            launchers: target.ppid.into_iter().chain(above_shell).collect(),
        })
    }

    /// The manager that would notice the end of the process, and may start another.
    pub(crate) fn restarter(&self) -> Option<&Manager> {
        self.managers
            .all(self.target.pid)
            .iter()
            .find(|it| it.is_direct && it.restart != Restart::Never)
    }

    pub(crate) fn how_to_stop(&self) -> Option<&Stop> {
        self.managers.outside_the_program(self.target.pid).map(|manager| &manager.stop)
    }

    /// Watches briefly for a successor.
    pub(crate) fn watch(&self, reading: &Reading) -> Result<Option<Restarted>, Error> {
        let is_expected = self.restarter().is_some_and(|it| it.restart != Restart::OnSchedule);
        for _ in 0..if is_expected { PATIENT_LOOKS } else { BRIEF_LOOKS } {
            reading.release();
            reading.stop_if_cancelled()?;
            reading.caller().pause(LOOK_INTERVAL);
            let mut new = reading.processes(&[])?;
            new.retain(|it| {
                it.name == self.target.name && !it.is_zombie && !self.existing.contains(&it.key())
            });
            let mut new = reading.with_details(&new, &[Detail::Program])?.into_iter();
            if let Some(restarted) = new.find_map(|process| self.as_successor(&process, reading)) {
                return Ok(Some(restarted));
            }
        }
        Ok(None)
    }

    fn as_successor(&self, process: &Process, reading: &Reading) -> Option<Restarted> {
        let cmd = |it: &Process| it.cmd().noted(reading)?.cloned();
        (cmd(process)? == cmd(&self.target)?).then_some(())?;
        let managers = Managers::of([process.pid], reading);
        let (by, stop) = match managers.all(process.pid).iter().find(|it| it.is_direct) {
            Some(manager) if self.restarter().is_some_and(|it| it.label() == manager.label()) => {
                (manager.label(), managers.outside_the_program(process.pid)?.stop.clone())
            }
            _ => {
                let parent = reading.process(process.ppid?, &[]).ok()?;
                // A parent that is new itself is only a shell that the launcher has started for it.
                let is_new = !self.existing.contains(&parent.key());
                let launcher = if is_new { parent.ppid? } else { parent.pid };
                self.launchers.contains(&launcher).then_some(())?;
                let launcher = Party::all([launcher], reading).pop()?;
                let stop = match launcher.pid {
                    1 => Stop::Advice("change the set-up of the init system that starts it"),
                    pid => Stop::Command(format!("kill {pid} {}", process.pid)),
                };
                (Text::new(launcher.to_string()), stop)
            }
        };
        Some(Restarted { pid: process.pid, by, stop_command: stop.shell_command(), stop })
    }

    /// Those of its descendants, and of `others`, that still run. Port holders come first.
    pub(crate) fn survivors<'a>(
        &self,
        others: impl Iterator<Item = &'a Process>,
        reading: &Reading,
    ) -> Result<(usize, Vec<Survivor>), Error> {
        let others: HashSet<_> = others.map(Process::key).collect();
        let processes = reading.processes(&[])?;
        let forest = Forest::new(&processes);
        let family = forest
            .families(|it| self.descendants.contains(&it.key()) || others.contains(&it.key()));
        let living = family.into_iter().map(|node| forest.process(node));
        let living =
            Vec::from_iter(living.filter(|it| !it.is_zombie && it.key() != self.target.key()));
        let listeners = match living[..] {
            [] => Vec::new(),
            _ => Observed::from(reading.sockets(SocketQuery::Listeners))
                .noted(reading)
                .unwrap_or_default(),
        };
        let mut survivors = Vec::from_iter(living.iter().map(|process| {
            let held = listeners.iter().filter(|socket| socket.holders().contains(&process.pid));
            let mut ports = distinct(held.map(|it| it.local.port()));
            reading.keep_first(&mut ports, MAX_PORTS, "ports of a survivor");
            Survivor { party: Party::of(process), ports }
        }));
        survivors.order_by_key(|survivor| (survivor.ports.is_empty(), survivor.party.pid));
        reading.keep_first(&mut survivors, MAX_SURVIVORS, "survivors");
        Ok((living.len(), survivors))
    }
}
