//! The programs that have been active lately.
//!
//! A complaint is about "the shop" or "the backup". When no finding is, these tell which process
//! that is and what it depends on, so that the second call can be the right one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::leads::Lead;
use super::scene::Scene;
use crate::analysis::managers::is_interactive;
use crate::analysis::network::{Network, Side, plain};
use crate::machine::{CpuUse, Process, Reach, Socket, SocketState, Transferred, UnixListener};
use crate::units::{MIB, counted, duration, first_few, listing, size};
use crate::{Pid, Text, lineage};

const MAX_PROGRAMS: usize = 12;
/// A finding takes the room of this many.
const PROGRAMS_PER_FINDING: usize = 3;
/// So that one program's many copies hide no other.
const MAX_NAMESAKES: usize = 5;
const MAX_NAMED: usize = 3;

/// A process with its workers.
struct Program<'a> {
    head: &'a Process,
    workers: Vec<&'a Process>,
    /// The names of its other children.
    children: BTreeSet<&'a Text>,
    sockets: Vec<&'a Socket>,
    unix_listeners: Vec<&'a UnixListener>,
    /// The kernel remembers a closed connection for a minute.
    former_clients: usize,
}

pub(crate) fn active_programs(scene: &Scene, findings: usize) -> Vec<Lead> {
    let mut programs = chosen(scene, MAX_PROGRAMS.saturating_sub(findings * PROGRAMS_PER_FINDING));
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
    let sockets = scene.known_sockets();
    for socket in sockets {
        let place = socket.main_holder().and_then(|pid| places.get(&pid));
        place.into_iter().for_each(|&place| programs[place].sockets.push(socket));
    }
    for listener in scene.unix_listeners() {
        let place = places.get(&listener.pid);
        place.into_iter().for_each(|&place| programs[place].unix_listeners.push(listener));
    }
    let network = Network::new(sockets.iter().filter(|socket| socket.remote.is_none()));
    for closed in sockets.iter().filter(|socket| socket.state == SocketState::TimeWait) {
        let place = network.server(closed).and_then(|pid| places.get(&pid));
        place.into_iter().for_each(|&place| programs[place].former_clients += 1);
    }
    programs.iter().map(|program| program.described(&network, scene)).collect()
}

/// The first `most` of the shortlist, each worker replaced by its master.
fn chosen<'a>(scene: &'a Scene, most: usize) -> Vec<Program<'a>> {
    let master = |pid| {
        let worker = scene.process(pid)?;
        worker.ppid.filter(|&it| scene.process(it).is_some_and(|it| is_worker_of(worker, it)))
    };
    let mut namesakes = HashMap::<_, BTreeSet<Pid>>::new();
    let heads = scene.shortlist().iter().filter_map(|process| {
        let head = scene.process(lineage(process.pid, master).last()?)?;
        let taken = namesakes.entry(&head.name).or_default();
        (taken.len() < MAX_NAMESAKES && taken.insert(head.pid)).then_some(head)
    });
    let programs = heads.take(most).map(|head| {
        let (workers, children, sockets, unix_listeners, former_clients) = Default::default();
        Program { head, workers, children, sockets, unix_listeners, former_clients }
    });
    programs.collect()
}

/// A shell's namesakes are scripts of their own.
fn is_worker_of(child: &Process, parent: &Process) -> bool {
    child.name == parent.name && !is_interactive(&child.name)
}

impl Program<'_> {
    fn described(&self, network: &Network, scene: &Scene) -> Lead {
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
        let clauses = clauses.into_iter().chain(self.on_the_network(network, scene)).flatten();
        Lead { pid: self.head.pid, what: Vec::from_iter(clauses).join("; ") }
    }

    fn on_the_network(&self, network: &Network, scene: &Scene) -> [Option<String>; 6] {
        let on_side = |side| self.sockets.iter().filter(move |it| network.side(it) == side);
        let listeners = BTreeSet::from_iter(on_side(None).map(|socket| plain(socket.local)));
        let paths = self.unix_listeners.iter().map(|listener| with_reach(listener, scene));
        let listeners = listeners.iter().map(ToString::to_string).chain(paths);
        let clients = on_side(Some(Side::Server)).count();
        let mut servers = BTreeMap::<_, usize>::new();
        for server in on_side(Some(Side::Client)).filter_map(|socket| socket.remote) {
            *servers.entry(plain(server)).or_default() += 1;
        }
        let servers = servers
            .into_iter()
            .map(|(server, count)| format!("{} to {server}", counted(count, "connection")));
        let moved = |way: fn(Transferred) -> u64| {
            let bytes = self.sockets.iter().filter_map(|socket| socket.transferred.map(way)).sum();
            (bytes >= MIB).then(|| size(bytes))
        };
        let former = self.former_clients;
        [
            named(listeners).map(|addresses| format!("listens on {addresses}")),
            (clients > 0).then(|| counted(clients, "client")),
            (former > 0).then(|| format!("{} gone in the last minute", counted(former, "client"))),
            named(servers),
            moved(|it| it.sent).map(|bytes| format!("its open connections have sent {bytes}")),
            moved(|it| it.received)
                .map(|bytes| format!("its open connections have received {bytes}")),
        ]
    }
}

fn with_reach(UnixListener { path, reach, .. }: &UnixListener, scene: &Scene) -> String {
    let path = path.brief();
    match *reach {
        Reach::Anyone => path.to_string(),
        Reach::Nobody => format!("{path} (gone)"),
        Reach::Only { uid, gid } => {
            let group = gid.map(|gid| format!(" and gid {gid}")).unwrap_or_default();
            format!("{path} (open only to {}{group})", scene.reading.user_name(uid).brief())
        }
    }
}

fn named(items: impl IntoIterator<Item = impl ToString>) -> Option<String> {
    let items = Vec::from_iter(items);
    let first = first_few(&items, MAX_NAMED, |more| format!("{more} more"));
    (!items.is_empty()).then(|| listing(first, "and"))
}
