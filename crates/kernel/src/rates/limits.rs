//! The limits of groups that no baseline covers.

use std::time::Duration;

use xtop_plugin_samurai::machine::{Cause, Gap, LimitScope, Limits, Partial, Source};

use super::counters::{LimitCounters, Platform};
use super::meters::Timed;
use super::system::Rise;

/// Three of a quota's usual periods.
const WATCH: Duration = Duration::from_millis(300);

/// Only groups that have ever been throttled, or been refused a fork, are worth watching.
pub(super) fn of_all_groups(platform: &mut impl Platform) -> Result<Partial<Limits>, Gap> {
    let before =
        Timed { counters: platform.limit_counters(LimitScope::All)?, at: platform.uptime() };
    let LimitCounters { quotas, pids, .. } = &before.counters.found;
    // The second reading has the same gaps, and notes them.
    let was_throttled =
        quotas.iter().any(|it| it.periods.ignoring_gap().is_some_and(|it| it.throttled > 0));
    let after = if was_throttled || pids.iter().any(|limit| limit.refusals > 0) {
        platform.sleep(WATCH);
        Timed { counters: platform.limit_counters(LimitScope::All)?, at: platform.uptime() }
    } else {
        before.clone()
    };
    Ok(Rise::new(&before, &after).limits(Err(Source::Cpu.gap(Cause::NotRequested))))
}
