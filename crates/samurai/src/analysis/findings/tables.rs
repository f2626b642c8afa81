//! Tables of the kernel that are full. Programs then fail with errors that point elsewhere.

use std::collections::BTreeMap;

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::inspection::Party;
use crate::analysis::rank::heaviest;
use crate::analysis::usage::FULL_PCT;
use crate::machine::{Detail, Gap, KernelTable, Owner, Process, Scope, Watchers, Watching};
use crate::units::percent;

/// What a table holds, the `sysctl` that sets its size, and what happens beyond that.
struct Table {
    entries: &'static str,
    setting: &'static str,
    failure: &'static str,
}

const WATCHES: Table = Table {
    entries: "inotify watches",
    setting: "fs.inotify.max_user_watches",
    failure: "programs miss changes to files, or say that no space is left",
};
const INSTANCES: Table = Table {
    entries: "inotify instances",
    setting: "fs.inotify.max_user_instances",
    failure: "programs miss changes to files, or say that too many are open",
};

impl Table {
    fn of(kind: KernelTable) -> Self {
        match kind {
            KernelTable::TrackedConnections => Self {
                entries: "tracked connections",
                setting: "net.netfilter.nf_conntrack_max",
                failure: "the packets of new connections are dropped",
            },
            KernelTable::Terminals => Self {
                entries: "pseudo-terminals",
                setting: "kernel.pty.max",
                failure: "no terminal or SSH session opens",
            },
        }
    }

    fn finding(&self, holder: &str, used: u64, limit: u64) -> Option<Finding> {
        let Self { entries, setting, failure } = self;
        let fullness = Some(percent(used, limit)).filter(|&fullness| fullness >= FULL_PCT)?;
        let finding = Finding::warning(format!("The {entries} are running out"))
            .with_severity(Severity::of_fullness(fullness))
            .because(format!("{holder} has {used} of {limit} {entries}; beyond that, {failure}"));
        Some(finding.then(format!("Raise {setting} with sysctl, or have fewer used.")))
    }
}

pub(super) fn of_machine(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let tables = scene.reading.gauge(|it| it.kernel_tables()).required()?.into_iter();
    let findings = tables.filter_map(|(kind, capacity)| {
        Table::of(kind).finding("the machine", capacity.used(), capacity.total)
    });
    Ok(findings.collect())
}

pub(super) fn inotify(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let (reading, scope) = (scene.reading, Scope::Only(scene.with_holdings()));
    let Watchers { limits, processes } = reading.gauge_list(|it| it.watchers(scope)).required()?;
    let uses = BTreeMap::from_iter(processes);
    let watchers = uses.keys().filter_map(|&pid| scene.process(pid));
    let watchers = reading.with_details(watchers, &[Detail::Program])?;
    let mut by_user = BTreeMap::<_, Vec<_>>::new();
    for watcher in &watchers {
        if let Some(&Owner::Uid { effective, .. }) = watcher.owner().noted(reading) {
            by_user.entry(effective).or_default().push(watcher);
        }
    }
    let of_user = |uid, watchers: &[&Process], table: Table, count: fn(&Watching) -> u64| {
        let held = |process: &Process| uses.get(&process.pid).map_or(0, count);
        let used = watchers.iter().map(|watcher| held(watcher)).sum();
        let finding = table.finding(&format!("uid {uid}"), used, count(&limits))?;
        let large = watchers.iter().copied().filter(|watcher| held(watcher) >= used / 10);
        let large = heaviest(large, watchers.len(), |watcher| Some(held(watcher) as f64));
        let most = large.first().map(|it| format!("{} has {} of them", Party::of(it), held(it)));
        Some(finding.because(most).blaming(Blame::these(large)))
    };
    let findings = by_user.iter().flat_map(|(uid, watchers)| {
        let watches = of_user(uid, watchers, WATCHES, |it| it.watches);
        watches.into_iter().chain(of_user(uid, watchers, INSTANCES, |it| it.instances))
    });
    Ok(findings.collect())
}
