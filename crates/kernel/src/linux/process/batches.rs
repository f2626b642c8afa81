//! Carrying out the reads that the table finds due, in batches on the probe workers.

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::Cause;

use super::entry::{Entry, Presence};
use super::parts::Parts;
use super::request::{Failure, ReadRequest, Sources};
use super::table::Table;
use crate::linux::access::Access;
use crate::probe::Subject;

/// Results take memory until they are applied, but each batch ends with a wait for its slowest
/// worker. So reads are split into at most this many batches.
const MAX_BATCHES: usize = 10;
/// Up to this many reads are not split.
const MIN_BATCH: usize = 192;
/// A larger batch is a pass over sleepers, whose files would crowd out those that are read often.
const MAX_KEEPING_BATCH: usize = 64;

impl Table {
    /// Reads what is missing of `wanted`, and then drops the processes that are gone.
    pub(super) fn read(
        &mut self,
        access: &mut Access,
        indices: impl IntoIterator<Item = usize>,
        wanted: Parts,
    ) {
        self.read_each(access, indices, |_| wanted);
    }

    pub(super) fn read_each(
        &mut self,
        access: &mut Access,
        indices: impl IntoIterator<Item = usize>,
        wanted: impl Fn(&Entry) -> Parts,
    ) {
        let is_due = |&index: &usize| self.request(index, &wanted).is_some();
        let due = Vec::from_iter(indices.into_iter().filter(is_due));
        for indices in due.chunks(MIN_BATCH.max(due.len().div_ceil(MAX_BATCHES))) {
            let requests = indices.iter().filter_map(|&it| Some((it, self.request(it, &wanted)?)));
            self.carry_out(access, &Vec::from_iter(requests));
        }
        if std::mem::take(&mut self.has_gone) {
            self.entries.retain(|entry| entry.presence != Presence::Gone);
        }
    }

    fn request(&self, index: usize, wanted: impl Fn(&Entry) -> Parts) -> Option<ReadRequest> {
        let entry = &self.entries[index];
        entry.request(wanted(entry), self.reading)
    }

    fn carry_out(&mut self, access: &mut Access, batch: &[(usize, ReadRequest)]) {
        let unanswered = self.read_batch(access, batch, Subject::AddressSpace);
        // Most of a process can be read while its memory is locked.
        let (stuck, late): (Vec<_>, Vec<_>) =
            unanswered.into_iter().partition(|(_, cause)| *cause != Cause::TimedOut);
        let again = stuck.into_iter().map(|((index, request), _)| {
            (index, ReadRequest { skip_address_space: true, ..request })
        });
        let still_stuck = self.read_batch(access, &again.collect::<Vec<_>>(), Subject::Process);
        for ((index, request), cause) in late.into_iter().chain(still_stuck) {
            self.entries[index].withhold(request.parts, cause, self.reading);
        }
    }

    /// Returns the requests that got no answer.
    fn read_batch(
        &mut self,
        access: &mut Access,
        requests: &[(usize, ReadRequest)],
        subject: fn(Pid) -> Subject,
    ) -> Vec<((usize, ReadRequest), Cause)> {
        if requests.is_empty() {
            return Vec::new();
        }
        let keeps = requests.len() <= MAX_KEEPING_BATCH;
        let sources = Sources {
            proc: access.proc.clone(),
            keeping_proc: if keeps { access.keeping_proc() } else { access.proc.clone() },
            clocks: access.clocks.clone(),
            texts: self.texts.clone(),
        };
        let inputs = requests.iter().map(|&(_, request)| (subject(request.pid), request));
        let results = access.prober.read(inputs, move |request| request.read(&sources));
        let mut unanswered = Vec::new();
        for (&(index, request), result) in requests.iter().zip(results) {
            let entry = &mut self.entries[index];
            let started = entry.counted.process.started;
            let is_read = matches!(result, Ok(Ok(_)));
            match result {
                Ok(Ok(result)) => entry.update(result, self.reading),
                Ok(Err(Failure::Gone)) => (entry.presence, self.has_gone) = (Presence::Gone, true),
                Ok(Err(Failure::Unreadable(cause))) => {
                    entry.withhold(request.parts, cause, self.reading)
                }
                Err(cause) => unanswered.push(((index, request), cause)),
            }
            // A new process counts too: its parent may have ended before it was ever seen.
            let process = &entry.counted.process;
            self.has_exits |= !is_read || process.is_zombie || process.started != started;
        }
        unanswered
    }
}
