//! The questions that the table answers.

use std::collections::{HashMap, HashSet};

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Detail, Gap, Partial, Scope};

use super::descriptors::Channel;
use super::entry::Entry;
use super::namespaces::Member;
use super::parts::Parts;
use crate::linux::access::Access;
use crate::rates::counters::Counted;

use super::table::Table;

impl Table {
    pub(in crate::linux) fn processes(
        &mut self,
        access: &mut Access,
        scope: Scope,
        details: &[Detail],
    ) -> Result<Partial<Vec<&Counted>>, Gap> {
        let wanted = details.iter().fold(Parts::STAT, |parts, &detail| parts | Parts::of(detail));
        let by_identity = details.contains(&Detail::Name)
            || wanted.intersects(Parts::PROGRAM | Parts::EXE | Parts::CWD);
        let entries = match scope {
            Scope::All => self.read_all(access, wanted, by_identity)?,
            Scope::Only(pids) => self.read_only(access, pids, wanted),
        };
        Ok(entries.map(|entries| entries.into_iter().map(|entry| &entry.counted).collect()))
    }

    /// The processes that have files, with their mount namespaces.
    pub(in crate::linux) fn mount_members(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        self.members(access, Parts::MOUNT_NAMESPACE)
    }

    /// The same, with their network namespaces.
    pub(in crate::linux) fn network_members(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        self.members(access, Parts::NETWORK_NAMESPACE)
    }

    /// For each of `wanted` that some process has open, those processes.
    pub(in crate::linux) fn holders(
        &mut self,
        access: &mut Access,
        wanted: &HashSet<Channel>,
    ) -> Result<Partial<HashMap<Channel, Vec<Pid>>>, Gap> {
        if wanted.is_empty() {
            return Ok(Partial::default());
        }
        let Partial { found, mut gaps } =
            self.read_all(access, Parts::STAT | Parts::CHANNELS, true)?;
        let mut holders = HashMap::<_, Vec<_>>::new();
        for entry in found {
            let channels = entry.channels.as_ref().required().inspect_err(|&gap| gaps.push(gap));
            for channel in channels.into_iter().flatten().filter(|it| wanted.contains(it)) {
                holders.entry(*channel).or_default().push(entry.pid());
            }
        }
        Ok(Partial { found: holders, gaps })
    }

    /// The processes that wait for a lock on a file, and those of which that is hidden.
    pub(in crate::linux) fn possible_lock_waiters(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | Parts::WAITS, false)?;
        Ok(entries.map(|all| {
            all.into_iter()
                .filter(|it| it.waits.may_wait_for_a_lock)
                .filter_map(Entry::member)
                .collect()
        }))
    }

    pub(in crate::linux) fn held_up(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<Pid>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | Parts::WAITS, false)?;
        Ok(entries
            .map(|all| all.into_iter().filter(|it| it.waits.is_held_up).map(Entry::pid).collect()))
    }

    /// The processes in `scope` that have files.
    pub(in crate::linux) fn members_in(
        &mut self,
        access: &mut Access,
        scope: Scope,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        let entries = match scope {
            Scope::All => self.read_all(access, Parts::STAT, false)?,
            Scope::Only(pids) => self.read_only(access, pids, Parts::STAT),
        };
        Ok(entries.map(|entries| entries.into_iter().filter_map(Entry::member).collect()))
    }

    /// The processes of this name, as last read.
    pub(in crate::linux) fn named(&self, name: &str) -> Vec<Pid> {
        let named = self.entries.iter().filter(|entry| *entry.counted.process.name == *name);
        named.map(Entry::pid).collect()
    }

    fn members(&mut self, access: &mut Access, part: Parts) -> Result<Partial<Vec<Member>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | part, false)?;
        Ok(entries.map(|entries| entries.into_iter().filter_map(Entry::member).collect()))
    }
}
