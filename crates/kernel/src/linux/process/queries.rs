//! The questions that the table answers.

use std::collections::{HashMap, HashSet};

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Detail, Gap, Hint, Observed, Partial, Scope};

use super::descriptors::Channel;
use super::entry::Entry;
use super::hints::is_for_all;
use super::namespaces::{Member, NamespaceId, Namespaces};
use super::parts::Parts;
use super::table::Table;
use crate::linux::access::Access;
use crate::rates::counters::Counted;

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
        let entries = self.read_in(access, scope, wanted, by_identity)?;
        Ok(entries.map(|entries| entries.into_iter().map(|entry| &entry.counted).collect()))
    }

    /// The first process of each mount namespace other than the server's.
    pub(in crate::linux) fn in_other_mounts(
        &mut self,
        access: &mut Access,
        by_identity: bool,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | Parts::MOUNT_NAMESPACE, by_identity)?;
        Ok(representatives(entries, |namespaces| namespaces.mount))
    }

    /// The processes that have files, each with whether it may have opened or closed a file since the last such call.
    pub(in crate::linux) fn file_users(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<(Member, bool)>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | Parts::MOUNT_NAMESPACE, true)?;
        let user = |entry: &Entry| Some((entry.member()?, !entry.has(Parts::FILES)));
        let users = entries.map(|entries| entries.into_iter().filter_map(user).collect());
        self.entries.iter_mut().for_each(|entry| entry.mark(Parts::FILES));
        Ok(users)
    }

    /// The first process of each network namespace other than the server's.
    pub(in crate::linux) fn in_other_networks(
        &mut self,
        access: &mut Access,
        by_identity: bool,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        let entries = self.read_all(access, Parts::STAT | Parts::NETWORK_NAMESPACE, by_identity)?;
        Ok(representatives(entries, |namespaces| namespaces.network))
    }

    /// The same, for one who will ask for all channels too, which are then read in the same pass.
    pub(in crate::linux) fn in_other_networks_with_channels(
        &mut self,
        access: &mut Access,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        let wanted = Parts::STAT | Parts::NETWORK_NAMESPACE | Parts::CHANNELS;
        Ok(representatives(self.read_all(access, wanted, true)?, |namespaces| namespaces.network))
    }

    /// For each of `wanted` that some process has open, those processes.
    pub(in crate::linux) fn holders(
        &mut self,
        access: &mut Access,
        wanted: &HashSet<Channel>,
    ) -> Result<Partial<HashMap<Channel, Vec<Pid>>>, Gap> {
        self.holders_in(access, Scope::All, wanted)
    }

    pub(in crate::linux) fn holders_in(
        &mut self,
        access: &mut Access,
        scope: Scope,
        wanted: &HashSet<Channel>,
    ) -> Result<Partial<HashMap<Channel, Vec<Pid>>>, Gap> {
        if wanted.is_empty() {
            return Ok(Partial::default());
        }
        let Partial { found, mut gaps } =
            self.read_in(access, scope, Parts::STAT | Parts::CHANNELS, true)?;
        let mut holders = HashMap::<_, Vec<_>>::new();
        for entry in found {
            let channels = entry.channels.as_ref().required().inspect_err(|&gap| gaps.push(gap));
            for channel in channels.into_iter().flatten().filter(|it| wanted.contains(it)) {
                holders.entry(*channel).or_default().push(entry.pid());
            }
        }
        Ok(Partial { found: holders, gaps })
    }

    /// The processes in `scope` that have files, and the hint.
    pub(in crate::linux) fn hinted(
        &mut self,
        access: &mut Access,
        scope: Scope,
        hint: Hint,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        if is_for_all(hint, access) {
            return self.members_in(access, scope);
        }
        let entries = self.read_in(access, scope, Parts::STAT | Parts::of_hint(hint), false)?;
        Ok(entries.map(|all| members(all.into_iter().filter(|entry| entry.hints.has(hint)))))
    }

    /// The processes in `scope` that have files.
    pub(in crate::linux) fn members_in(
        &mut self,
        access: &mut Access,
        scope: Scope,
    ) -> Result<Partial<Vec<Member>>, Gap> {
        Ok(self.read_in(access, scope, Parts::STAT, false)?.map(members))
    }

    /// The processes of this name, as last read.
    pub(in crate::linux) fn named(&self, name: &str) -> Vec<Pid> {
        let named = self.entries.iter().filter(|entry| *entry.counted.process.name == *name);
        named.map(Entry::pid).collect()
    }

    fn read_in(
        &mut self,
        access: &mut Access,
        scope: Scope,
        wanted: Parts,
        by_identity: bool,
    ) -> Result<Partial<Vec<&Entry>>, Gap> {
        match scope {
            Scope::All => self.read_all(access, wanted, by_identity),
            Scope::Only(pids) => Ok(self.read_only(access, pids, wanted)),
        }
    }
}

fn members<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Member> {
    entries.into_iter().filter_map(Entry::member).collect()
}

/// `entries` must be in pid order. One whose namespace is unknown adds its gap.
fn representatives(
    Partial { found: entries, mut gaps }: Partial<Vec<&Entry>>,
    namespace: impl Fn(&Namespaces) -> Observed<NamespaceId>,
) -> Partial<Vec<Member>> {
    let own = entries.binary_search_by_key(&std::process::id(), |entry| entry.pid()).ok();
    let own = own.and_then(|index| namespace(&entries[index].namespaces).required().ok());
    let mut seen = HashSet::new();
    let foreign = entries
        .iter()
        .filter(|it| own.is_none_or(|own| namespace(&it.namespaces) != Observed::known(own)));
    let firsts = foreign.filter_map(|entry| entry.member()).filter(|member| {
        let id = namespace(&member.namespaces).required().inspect_err(|&gap| gaps.push(gap));
        id.is_ok_and(|id| seen.insert(id))
    });
    Partial { found: firsts.collect(), gaps }
}
