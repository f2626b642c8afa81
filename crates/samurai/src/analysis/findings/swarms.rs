//! Processes that pile up.

use std::collections::HashMap;
use std::hash::Hash;

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::alerts::{is_adopted, is_stray};
use crate::analysis::rank;
use crate::machine::{Detail, Gap, Process};

const SWARM: usize = 20;

pub(super) fn zombies(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let processes = scene.processes()?;
    let zombies = processes.iter().filter(|process| process.is_zombie);
    let finding = largest_swarm(zombies, |zombie| zombie.ppid).map(|(parent, swarm)| {
        let count = swarm.len();
        Finding::warning("Zombies are piling up")
            .because(format!("{count} zombies wait for their parent, which does not reap them"))
            .blaming(Blame::these(parent.and_then(|pid| rank::find(processes, pid))))
    });
    Ok(Vec::from_iter(finding))
}

pub(super) fn orphans(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let processes = scene.processes()?;
    let init = rank::find(processes, 1);
    let strays = scene
        .reading
        .with_details(processes.iter().filter(|it| is_stray(it, init)), &[Detail::Program])?;
    let orphans =
        strays.iter().filter(|it| is_adopted(it, init).noted(scene.reading) == Some(true));
    let finding = largest_swarm(orphans, |orphan| &orphan.name).map(|(name, swarm)| {
        let (count, name) = (swarm.len(), name.brief());
        Finding::warning("Orphans are piling up")
            .because(format!("{count} processes named {name} have outlived their parents"))
            .blaming(Blame::these(swarm))
    });
    Ok(Vec::from_iter(finding))
}

fn largest_swarm<'a, Key: Eq + Hash>(
    processes: impl Iterator<Item = &'a Process>,
    key: impl Fn(&'a Process) -> Key,
) -> Option<(Key, Vec<&'a Process>)> {
    let mut swarms = HashMap::<_, Vec<_>>::new();
    for process in processes {
        swarms.entry(key(process)).or_default().push(process);
    }
    let swarms = swarms.into_iter().filter(|(_, swarm)| swarm.len() >= SWARM);
    swarms.max_by_key(|(_, swarm)| (swarm.len(), swarm.first().map(|first| first.pid)))
}
