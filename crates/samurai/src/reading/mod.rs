//! One action's view of the machine.

mod notes;
mod sources;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use notes::Notes;

use crate::machine::{
    Budget, Caller, Cpu, Disk, Filesystem, Gap, Limits, Memory, Observed, Partial, Pressure,
    Socket, Window,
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
    sockets: OnceCell<Observed<Vec<Socket>>>,
}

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
            sockets: OnceCell::new(),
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

    pub(crate) fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.budget.deadline
    }

    pub(crate) fn has_gaps_in(&self, pid: Pid) -> bool {
        self.notes.borrow().has_gaps_in(pid)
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

    pub(crate) fn ask_for_list<T, E>(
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

    /// Like [`noted`](Self::noted), where the reading is out of reach. The caller notes `gaps` later.
    pub(crate) fn noted_in(self, gaps: &mut Vec<Gap>) -> Option<T> {
        self.required().inspect_err(|&gap| gaps.push(gap)).ok()
    }

    /// Like [`noted`](Self::noted), for a gap in something that has a name, such as a mount.
    pub(crate) fn noted_for(self, name: &Text, reading: &Reading) -> Option<T> {
        self.required().inspect_err(|&gap| reading.notes.borrow_mut().add_named(gap, name)).ok()
    }
}
