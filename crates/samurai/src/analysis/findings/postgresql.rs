//! PostgreSQL's locks are in its own memory, but each session's title says whether it waits for one.

use super::blame::Blame;
use super::finding::Finding;
use super::leads::running;
use super::scene::Scene;
use crate::analysis::inspection::{Party, Story};
use crate::analysis::network::Network;
use crate::machine::{CpuUse, Process};
use crate::patterns::listed;
use crate::units::{counted, duration};

/// How the statements start that want a table to themselves. Even reads queue behind those.
const EXCLUSIVE: &str = "ALTER DROP TRUNCATE LOCK CLUSTER";
/// They are no statements, and hold no locks on tables.
const REPLICATION: &str = "START_REPLICATION BASE_BACKUP";
const MAX_NAMED: usize = 2;

/// The process that serves one client.
struct Session<'a> {
    process: &'a Process,
    /// Such as `idle` or `ALTER TABLE`.
    activity: &'a str,
    is_waiting: bool,
}

impl<'a> Session<'a> {
    /// The title is `postgres: user database client activity`, where the client is `[local]` or
    /// has its port in brackets. A background process has no client.
    fn of(process: &'a Process, scene: &Scene) -> Option<Self> {
        let title = process.cmd().noted(scene.reading)??.trim_end();
        let parts = title.split_once("[local] ").or_else(|| title.split_once(") "));
        let activity = parts.map_or(title, |(_, activity)| activity);
        let awaited = activity.strip_suffix(" waiting");
        Some(Self { process, activity: awaited.unwrap_or(activity), is_waiting: awaited.is_some() })
    }

    fn starts_with_one_of(&self, words: &str) -> bool {
        listed(words, self.activity.split(' ').next().unwrap_or_default())
    }

    /// Its pid and its client.
    fn named(&self, scene: &Scene) -> String {
        let sockets = scene.known_sockets();
        let network = Network::new(sockets);
        let mut own = sockets.iter().filter(|it| it.holders().contains(&self.process.pid));
        let client = own.find_map(|socket| scene.process(network.peer(socket)?));
        let client = client.map(|it| format!(", for {}{},", Party::of(it), running(it, scene)));
        format!("session {}{}", self.process.pid, client.unwrap_or_default())
    }
}

pub(super) fn lock_waits(scene: &Scene) -> Option<Finding> {
    let processes = scene.suspects_named("postgres");
    let mut sessions = Vec::from_iter(processes.iter().filter_map(|it| Session::of(it, scene)));
    let has_waited = |it: &Session| it.is_waiting && scene.is_still(it.process);
    let first = sessions.iter().find(|session| has_waited(session))?.process;
    sessions.retain(|session| session.process.ppid == first.ppid);

    let waiters = sessions.iter().filter(|session| has_waited(session)).count();
    let head = sessions
        .iter()
        .find(|it| waiters > 1 && has_waited(it) && it.starts_with_one_of(EXCLUSIVE));
    let finding = Finding::warning("PostgreSQL sessions wait for a lock")
        .because(format!(
            "{} waited for a lock for over {}",
            counted(waiters, "PostgreSQL session"),
            duration(CpuUse::STILL)
        ))
        .because(head.map(|it| {
            format!(
                "{} waits to run {}, and later queries queue behind it",
                it.named(scene),
                it.activity
            )
        }))
        .then(format!(
            "`SELECT pg_blocking_pids({})` names the session that holds it for certain.",
            head.map_or(first.pid, |session| session.process.pid)
        ));
    Some(with_likely_holder(finding, &sessions, scene))
}

/// One that is at work gets no blame: the holder may as well be a vacuum or a prepared transaction.
fn with_likely_holder(finding: Finding, sessions: &[Session], scene: &Scene) -> Finding {
    let forgotten = sessions
        .iter()
        .filter(|it| it.activity == "idle in transaction" && scene.is_still(it.process))
        .max_by_key(|session| scene.idle(session.process));
    if let Some(session @ &Session { process, .. }) = forgotten {
        let (named, time) = (session.named(scene), duration(scene.idle(process)));
        return finding
            .because(format!(
                "{named} has been idle in a transaction for at least {time}, and probably holds it"
            ))
            .because(Story::of(Party::of(process), scene.reading).text())
            .blaming(Blame::these([process]));
    }
    let is_in_transaction = |it: &&Session| {
        it.activity.starts_with(char::is_uppercase) && !it.starts_with_one_of(REPLICATION)
            || it.activity == "idle in transaction"
    };
    let suspects =
        Vec::from_iter(sessions.iter().filter(|it| !it.is_waiting).filter(is_in_transaction));
    let clauses = suspects.iter().take(MAX_NAMED).map(|session| {
        format!(
            "{} is at `{}` and does not wait, so it may hold it",
            session.named(scene),
            session.activity
        )
    });
    clauses.fold(finding, Finding::because)
}
