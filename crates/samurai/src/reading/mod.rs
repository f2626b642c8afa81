//! One action's view of the machine.

mod notes;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use notes::Notes;

use crate::machine::{
    Budget, Caller, Cpu, Detail, Disk, Filesystem, Gap, Interface, Limits, Memory, Observed,
    OpenFiles, Owner, Partial, Pressure, Process, ProcessHandle, Scope, Socket, SocketQuery,
    Window,
};
use crate::{Error, Machine, Pid, Text, lock};

/// What an action has read, what it could not read, and how long it may go on.
///
/// It takes the machine when first asked for something, and keeps it until it is dropped or
/// [released](Self::release). Each source is read at most once in that time. A partial list's gaps
/// are noted here and now; any other gap travels with its value.
pub(crate) struct Reading<'a> {
    machine: &'a Mutex<dyn Machine>,
    held: RefCell<Option<MutexGuard<'a, dyn Machine + 'static>>>,
    budget: Budget,
    window: Window,
    notes: RefCell<Notes>,
    shortfall: Cell<Option<&'static str>>,
    cpu: OnceCell<Observed<Cpu>>,
    memory: OnceCell<Observed<Memory>>,
    pressure: OnceCell<Pressure>,
    limits: OnceCell<Observed<Limits>>,
    filesystems: OnceCell<Observed<Vec<Filesystem>>>,
    disks: OnceCell<Observed<Vec<Disk>>>,
}

/// The sources.
impl Reading<'_> {
    pub(crate) fn uptime(&self) -> Duration {
        self.ask(|machine| machine.uptime())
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
        self.limits.get_or_init(|| self.ask_for_list(|machine| machine.limits()).into()).as_ref()
    }

    pub(crate) fn filesystems(&self) -> Observed<&Vec<Filesystem>> {
        let read = || self.ask_for_list(|machine| machine.gauges().filesystems()).into();
        self.filesystems.get_or_init(read).as_ref()
    }

    pub(crate) fn disks(&self) -> Observed<&Vec<Disk>> {
        self.disks.get_or_init(|| self.ask(|machine| machine.disks()).into()).as_ref()
    }

    pub(crate) fn sockets(&self, query: SocketQuery) -> Result<Vec<Socket>, Gap> {
        self.ask_for_list(|machine| machine.gauges().sockets(query))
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

    pub(crate) fn cpu_waits(&self, pids: &[Pid]) -> Vec<(Pid, f64)> {
        self.note_gaps_of(self.ask(|machine| machine.cpu_waits(pids)))
    }

    /// Every process, in pid order.
    pub(crate) fn processes(&self, details: &[Detail]) -> Result<Vec<Process>, Gap> {
        self.ask_for_list(|machine| machine.processes(Scope::All, details))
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

/// The machine's lock, the caller and the notes.
impl<'a> Reading<'a> {
    pub(crate) fn new(machine: &'a Mutex<dyn Machine>, budget: Budget, window: Window) -> Self {
        Self {
            machine,
            held: RefCell::new(None),
            budget,
            window,
            notes: RefCell::default(),
            shortfall: Cell::new(None),
            cpu: OnceCell::new(),
            memory: OnceCell::new(),
            pressure: OnceCell::new(),
            limits: OnceCell::new(),
            filesystems: OnceCell::new(),
            disks: OnceCell::new(),
        }
    }

    /// Lets the sampler have the machine during a wait. Processes are read anew after it.
    pub(crate) fn release(&self) {
        self.held.take();
    }

    pub(crate) fn caller(&self) -> &dyn Caller {
        &*self.budget.caller
    }

    pub(crate) fn stop_if_cancelled(&self) -> Result<(), Error> {
        if self.caller().is_cancelled() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Adds a sentence to the answer.
    pub(crate) fn note(&self, sentence: impl Into<String>) {
        self.notes.borrow_mut().add_sentence(sentence.into());
    }

    pub(crate) fn note_gap(&self, gap: Gap) {
        self.notes.borrow_mut().add_gap(gap);
    }

    /// Keeps the first `limit` rows, and says so if there were more.
    pub(crate) fn keep_first<T>(&self, rows: &mut Vec<T>, limit: usize, what: &str) {
        self.note_cut(limit, rows.len(), what);
        rows.truncate(limit);
    }

    pub(crate) fn note_cut(&self, shown: usize, all: usize, what: &str) {
        if shown < all {
            self.note(format!("Showing {shown} of {all} {what}."));
        }
    }

    /// Says that the action has an answer, but did not achieve what it was for.
    pub(crate) fn fall_short(&self, reason: &'static str) {
        self.shortfall.set(Some(reason));
    }

    pub(crate) fn shortfall(&self) -> Option<&'static str> {
        self.shortfall.get()
    }

    pub(crate) fn into_notes(self) -> Vec<String> {
        self.notes.into_inner().into_sentences()
    }

    pub(crate) fn ask<T>(&self, question: impl FnOnce(&mut dyn Machine) -> T) -> T {
        let mut held = self.held.borrow_mut();
        let machine = held.get_or_insert_with(|| {
            let mut machine = lock(self.machine);
            machine.begin(&self.budget, self.window);
            machine
        });
        question(&mut **machine)
    }

    fn ask_for_list<T, E>(
        &self,
        question: impl FnOnce(&mut dyn Machine) -> Result<Partial<T>, E>,
    ) -> Result<T, E> {
        self.ask(question).map(|partial| self.note_gaps_of(partial))
    }

    fn note_gaps_of<T>(&self, Partial { found, gaps }: Partial<T>) -> T {
        gaps.into_iter().for_each(|gap| self.note_gap(gap));
        found
    }
}

impl<T> Observed<T> {
    /// The value, or `None` and a note in the answer.
    pub(crate) fn noted(self, reading: &Reading) -> Option<T> {
        self.required().inspect_err(|&gap| reading.note_gap(gap)).ok()
    }

    /// Like [`noted`](Self::noted), for a gap in something that has a name, such as a mount.
    pub(crate) fn noted_for(self, name: &Text, reading: &Reading) -> Option<T> {
        self.required().inspect_err(|&gap| reading.notes.borrow_mut().add_named(gap, name)).ok()
    }
}
