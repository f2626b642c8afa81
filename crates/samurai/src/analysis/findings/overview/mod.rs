//! The programs that have been active lately.
//!
//! A complaint is about "the shop" or "the backup". When no finding is, these tell which process
//! that is and what it depends on, so that the second call can be the right one.

mod endpoints;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use self::endpoints::Endpoints;
use super::leads::Lead;
use super::scene::Scene;
use crate::analysis::managers::is_interactive;
use crate::machine::{CpuUse, Process};
use crate::units::{counted, duration, first_few, listing};
use crate::{OrderBy, Pid, Text, lineage};

const MAX_PROGRAMS: usize = 12;
/// A finding takes the room of this many, and a lead that of one.
const PROGRAMS_PER_FINDING: usize = 3;
/// So that one program's many copies hide no other.
const MAX_NAMESAKES: usize = 5;
const MAX_NAMED: usize = 3;
/// Younger ones come last, or the steps of a build would hide every service.
const YOUNG: Duration = Duration::from_secs(10);

/// A process with its workers.
struct Program<'a> {
    head: &'a Process,
    workers: Vec<&'a Process>,
    /// The names of its other children.
    children: BTreeSet<&'a Text>,
}

pub(crate) fn active_programs(scene: &Scene, findings: usize, leads: usize) -> Vec<Lead> {
    let room = MAX_PROGRAMS.saturating_sub(findings * PROGRAMS_PER_FINDING + leads);
    let mut programs = chosen(scene, room);
    let mut places: BTreeMap<Pid, usize> =
        programs.iter().enumerate().map(|(place, program)| (program.head.pid, place)).collect();
    for process in scene.suspects().filter(|process| !process.is_zombie) {
        let Some(&place) = process.ppid.and_then(|parent| places.get(&parent)) else { continue };
        if is_worker_of(process, programs[place].head) {
            programs[place].workers.push(process);
            places.insert(process.pid, place);
        } else {
            programs[place].children.insert(&process.name);
        }
    }
    let mut endpoints = Endpoints::of_programs(&places, scene);
    let describe = |(place, program): (usize, &Program)| {
        program.described(&endpoints.remove(&place).unwrap_or_default(), scene)
    };
    programs.iter().enumerate().map(describe).collect()
}

/// The first `most` of the shortlist, each worker replaced by its master.
fn chosen<'a>(scene: &'a Scene, most: usize) -> Vec<Program<'a>> {
    let master = |pid| {
        let worker = scene.process(pid)?;
        worker.ppid.filter(|&it| scene.process(it).is_some_and(|it| is_worker_of(worker, it)))
    };
    let mut namesakes = HashMap::<_, BTreeSet<Pid>>::new();
    let (mut candidates, now) = (Vec::from_iter(scene.shortlist()), scene.reading.uptime());
    candidates.order_by_key(|process| process.started.is_some_and(|at| now < at + YOUNG));
    let heads = candidates.into_iter().filter_map(|process| {
        let head = scene.process(lineage(process.pid, master).last()?)?;
        let taken = namesakes.entry(&head.name).or_default();
        (taken.len() < MAX_NAMESAKES && taken.insert(head.pid)).then_some(head)
    });
    let alone = |head| Program { head, workers: Vec::new(), children: BTreeSet::new() };
    heads.take(most).map(alone).collect()
}

/// A shell's namesakes are scripts of their own.
fn is_worker_of(child: &Process, parent: &Process) -> bool {
    child.name == parent.name && !is_interactive(&child.name)
}

impl Program<'_> {
    fn described(&self, endpoints: &Endpoints, scene: &Scene) -> Lead {
        let members = || [self.head].into_iter().chain(self.workers.iter().copied());
        let uses = || members().filter_map(|member| member.cpu.noted(scene.reading));
        let cpu: f64 = uses().map(CpuUse::total).sum();
        let is_still = members().all(|member| scene.is_still(member));
        let idle = members().map(|member| scene.idle(member)).min().filter(|_| is_still);
        let age = self.head.started.map(|at| scene.reading.uptime().saturating_sub(at));
        // It tells of bursts that the present misses. Starting up is no burst.
        let cpu_secs: f32 = uses().map(|cpu| cpu.lifetime_secs).sum();
        let mean = age.filter(|_| cpu_secs >= 3.0).map(|age| 100.0 * cpu_secs / age.as_secs_f32());
        let clauses = [
            age.map(|age| format!("up {}", duration(age))),
            idle.map(|idle| format!("idle for {}", duration(idle))),
            (cpu >= 1.0).then(|| format!("{cpu:.0}% of a core")),
            mean.filter(|&mean| mean >= 5.0).map(|mean| format!("{mean:.0}% on average")),
            (!self.workers.is_empty()).then(|| counted(self.workers.len(), "worker")),
            named(self.children.iter().map(|name| name.cut(64))).map(|it| format!("runs {it}")),
        ];
        let clauses = clauses.into_iter().flatten().chain(endpoints.clauses(scene));
        Lead { pid: self.head.pid, what: Vec::from_iter(clauses).join("; ") }
    }
}

fn named(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items = Vec::from_iter(items);
    let first = first_few(&items, MAX_NAMED, |more| format!("{more} more"));
    (!items.is_empty()).then(|| listing(first, "and"))
}
