//! What a reading can be asked for.

use std::time::Duration;

use super::Reading;

use crate::machine::{
    Cpu, Detail, Disk, Filesystem, Gap, Gauges, Interface, LimitScope, Limits, Memory, Observed,
    OpenFiles, Owner, Partial, Pressure, Process, ProcessHandle, Scope, Socket, SocketQuery,
    ThreadUse,
};
use crate::{Error, Pid, Text};

impl Reading<'_> {
    pub(crate) fn uptime(&self) -> Duration {
        self.ask(|machine| machine.uptime())
    }

    pub(crate) fn working_time(&self) -> Duration {
        self.ask(|machine| machine.working_time())
    }

    pub(crate) fn own_pid(&self) -> Pid {
        self.ask(|machine| machine.gauges().own_pid())
    }

    pub(crate) fn hostname(&self) -> Observed<Text> {
        self.ask(|machine| machine.gauges().hostname()).into()
    }

    pub(crate) fn load(&self) -> Observed<[f64; 3]> {
        self.ask(|machine| machine.gauges().load()).into()
    }

    pub(crate) fn interfaces(&self) -> Observed<Vec<Interface>> {
        self.ask(|machine| machine.interfaces()).into()
    }

    pub(crate) fn cpu(&self) -> Observed<Cpu> {
        *self.cpu.get_or_init(|| self.ask(|machine| machine.cpu()).into())
    }

    pub(crate) fn pressure(&self) -> Pressure {
        *self.pressure.get_or_init(|| self.ask(|machine| machine.pressure()))
    }

    pub(crate) fn memory(&self) -> Observed<Memory> {
        *self.memory.get_or_init(|| self.ask_for_list(|machine| machine.gauges().memory()).into())
    }

    pub(crate) fn limits(&self) -> Observed<&Limits> {
        self.limits.get_or_init(|| self.limits_of(LimitScope::Server)).as_ref()
    }

    pub(crate) fn limits_of(&self, scope: LimitScope) -> Observed<Limits> {
        self.ask_for_list(|machine| machine.limits(scope)).into()
    }

    pub(crate) fn all_sockets(&self) -> Observed<&Vec<Socket>> {
        self.sockets.get_or_init(|| self.sockets(SocketQuery::All).into()).as_ref()
    }

    pub(crate) fn filesystems(&self) -> Observed<&Vec<Filesystem>> {
        let read = || self.ask_for_list(|machine| machine.gauges().filesystems()).into();
        self.filesystems.get_or_init(read).as_ref()
    }

    pub(crate) fn disks(&self) -> Observed<&Vec<Disk>> {
        self.disks.get_or_init(|| self.ask(|machine| machine.disks()).into()).as_ref()
    }

    pub(crate) fn sockets(&self, query: SocketQuery) -> Result<Vec<Socket>, Gap> {
        self.ask_for_list(|machine| machine.gauges().sockets(query, Scope::All))
    }

    pub(crate) fn open_files(&self, path: Option<&str>) -> Result<OpenFiles, Error> {
        Ok(self.ask_for_list(|machine| machine.gauges().open_files(path))?)
    }

    pub(crate) fn hold(&self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Error> {
        Ok(self.ask(|machine| machine.gauges().hold(pid))?)
    }

    /// The number stands in for a name that cannot be looked up.
    pub(crate) fn user_name(&self, uid: u32) -> Text {
        let name = Observed::from(self.ask(|machine| machine.gauges().user_name(uid)));
        name.noted(self).unwrap_or_else(|| Text::new(uid.to_string()))
    }

    pub(crate) fn owner_name(&self, owner: &Owner) -> Text {
        match owner {
            Owner::Uid { real, .. } => self.user_name(*real),
            Owner::Named(name) => name.clone(),
        }
    }

    pub(crate) fn thread_use(&self, pids: &[Pid]) -> Vec<ThreadUse> {
        self.note_gaps_of(self.ask(|machine| machine.thread_use(pids)))
    }

    /// Any source that is not kept for the rest of the reading.
    pub(crate) fn gauge<T>(
        &self,
        read: impl FnOnce(&mut dyn Gauges) -> Result<T, Gap>,
    ) -> Observed<T> {
        self.ask(|machine| read(machine.gauges())).into()
    }

    /// The same, for a list that may be partial.
    pub(crate) fn gauge_list<T>(
        &self,
        read: impl FnOnce(&mut dyn Gauges) -> Result<Partial<T>, Gap>,
    ) -> Observed<T> {
        self.ask_for_list(|machine| read(machine.gauges())).into()
    }

    /// Every process, in pid order.
    pub(crate) fn processes(&self, details: &[Detail]) -> Result<Vec<Process>, Gap> {
        self.ask_for_list(|machine| machine.processes(Scope::All, details))
    }

    /// See [`Machine::chosen_processes`](crate::Machine::chosen_processes). `choose` runs while the
    /// machine is borrowed. It must be `Send`, so that it cannot hold this reading and ask for more.
    pub(crate) fn chosen_processes(
        &self,
        details: &[Detail],
        mut choose: impl FnMut(&[&Process]) -> Vec<Pid> + Send,
    ) -> Result<Vec<Process>, Gap> {
        self.ask_for_list(|machine| machine.chosen_processes(details, &mut choose))
    }

    /// Those of `pids` that exist and can be read, in pid order.
    pub(crate) fn processes_among(
        &self,
        pids: impl IntoIterator<Item = Pid>,
        details: &[Detail],
    ) -> Result<Vec<Process>, Gap> {
        let pids = Vec::from_iter(pids);
        self.ask_for_list(|machine| machine.processes(Scope::Only(&pids), details))
    }

    /// The error tells a process that does not exist from one that cannot be read.
    pub(crate) fn process(&self, pid: Pid, details: &[Detail]) -> Result<Process, Error> {
        let mut read = self.ask(|machine| machine.processes(Scope::Only(&[pid]), details))?;
        match (read.found.pop(), read.gaps.first()) {
            (None, Some(&gap)) => Err(gap.into()),
            (process, _) => self.note_gaps_of(read.map(|_| process)).ok_or(Error::NoProcess(pid)),
        }
    }

    /// The same processes in the same order, with more details. Any that have exited drop out.
    pub(crate) fn with_details<'p>(
        &self,
        processes: impl IntoIterator<Item = &'p Process>,
        details: &[Detail],
    ) -> Result<Vec<Process>, Gap> {
        let processes = Vec::from_iter(processes);
        let again = self.processes_among(processes.iter().map(|it| it.pid), details)?;
        let merged = processes.into_iter().filter_map(|process| {
            let later = &again[again.binary_search_by_key(&process.key(), Process::key).ok()?];
            let mut process = Process { name: later.name.clone(), ..process.clone() };
            process.copy_details(later, details);
            Some(process)
        });
        Ok(merged.collect())
    }
}
