//! The rates of connections. The sampler does not read sockets, so calls keep their own baselines.

use std::collections::HashMap;
use std::time::Duration;

use xtop_plugin_samurai::machine::{
    Gap, Partial, Scope, Socket, SocketQuery, SocketTraffic, Traffic, Transferred,
};

use super::counters::Platform;
use super::window::Elapsed;

/// An older baseline would not describe the present.
const MAX_WINDOW: Duration = Duration::from_secs(2);
/// A connection that has been silent for this long has no traffic, whatever its counters were.
const SILENT: Duration = Duration::from_millis(500);

/// The last two that are a window apart, so that one is old enough even just after a call.
#[derive(Default)]
pub(super) struct SocketBaselines(Vec<Baseline>);

struct Baseline {
    at: Duration,
    query: SocketQuery,
    /// By inode.
    counters: HashMap<u64, Transferred>,
}

impl SocketBaselines {
    pub(super) fn traffic<P: Platform>(
        &mut self,
        platform: &mut P,
        query: SocketQuery,
    ) -> Result<Partial<Vec<SocketTraffic>>, Gap> {
        let (mut at, mut sockets) =
            (platform.uptime(), platform.gauges().sockets(query, Scope::All)?);
        self.0.retain(|it| it.query == query && at <= it.at + MAX_WINDOW);
        let is_active = |socket: &Socket| socket.transferred.is_some_and(|it| it.idle < SILENT);
        if !sockets.found.iter().any(is_active) {
            return Ok(sockets.map(|all| rated(all, None, at)));
        }
        self.keep(at, query, &sockets.found, P::MIN_WINDOW);
        let ready_at = self.0.first().map_or(at, |oldest| oldest.at + P::MIN_WINDOW);
        if at < ready_at {
            platform.sleep(ready_at.saturating_sub(platform.uptime()));
            platform.expire();
            (at, sockets) = (platform.uptime(), platform.gauges().sockets(query, Scope::All)?);
        }
        Ok(sockets.map(|all| rated(all, self.0.first(), at)))
    }

    fn keep(&mut self, at: Duration, query: SocketQuery, sockets: &[Socket], window: Duration) {
        if self.0.last().is_none_or(|last| last.at + window <= at) {
            let counters = sockets.iter().filter_map(|it| Some((it.inode, it.transferred?)));
            self.0.drain(..self.0.len().saturating_sub(1));
            self.0.push(Baseline { at, query, counters: counters.collect() });
        }
    }
}

fn rated(sockets: Vec<Socket>, start: Option<&Baseline>, at: Duration) -> Vec<SocketTraffic> {
    let traffic = |socket: &Socket| {
        let now = socket.transferred?;
        // A socket that no process has any more cannot be told from the others of its kind.
        let Some(start) = start.filter(|_| now.idle < SILENT && socket.inode != 0) else {
            return Some(Traffic::default());
        };
        // A connection that is younger than the window has had all its traffic within it.
        let before = start.counters.get(&socket.inode).copied().unwrap_or_default();
        let rate = |before, after| Elapsed::between(start.at, at).per_second(before, after) as u64;
        Some(Traffic { tx: rate(before.sent, now.sent), rx: rate(before.received, now.received) })
    };
    let with_traffic = |socket| {
        let traffic = traffic(&socket);
        (socket, traffic)
    };
    sockets.into_iter().map(with_traffic).collect()
}
