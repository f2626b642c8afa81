//! The last hour, in bounded memory. Times are the machine's uptime.

mod events;
mod growth;
mod levels;
mod oom_kills;
mod report;
mod restarts;
mod sample;
mod sampling;
mod slot;
mod timeline;
mod trail;
mod trends;

use std::sync::Mutex;

pub(crate) use growth::Change;
pub(crate) use levels::Trend;
pub(crate) use oom_kills::{OomCounts, OomKill};
pub(crate) use report::Report;
pub(crate) use restarts::Start;
use sample::Sample;
pub(crate) use timeline::History;

use crate::reading::Reading;
use crate::{Error, lock};

/// Adds the time since the last sample.
pub(crate) fn record(reading: &Reading, history: &Mutex<History>) -> Result<(), Error> {
    let sample = Sample::take(reading, history)?;
    // A reading that was broken off lacks processes, which would look as if they had exited.
    reading.stop_if_cancelled()?;
    reading.ask(|machine| machine.keep_sample());
    lock(history).add(&sample);
    Ok(())
}
