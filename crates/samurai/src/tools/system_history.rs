//! The recent past.

use std::time::Duration;

use serde::Deserialize;

use super::frame::{Argument, Kind, Spec};
use crate::analysis::history::{self, Report};
use crate::machine::Window;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::SYSTEM_HISTORY, "Recent history")
    .described(
        "What spiked earlier? A timeline of CPU, memory and I/O since this server started, with \
         the peaks, who caused them (even if exited), memory growth, OOM kills and restarts.",
    )
    .taking(&[Argument::optional("seconds", Kind::Integer { min: 1, max: 3600 }, "How far back")
        .or_default("300")])
    .with_window(Window::SinceLastSample);

#[derive(Deserialize)]
pub(super) struct Args {
    seconds: u64,
}

pub(super) fn run(args: Args, reading: &Reading, state: &State) -> Result<Report, Error> {
    history::record(reading, &state.history)?;
    let log = reading.gauge(|it| it.kernel_log()).noted(reading);
    let report = lock(&state.history).report(Duration::from_secs(args.seconds), log.as_deref());
    report.notes.iter().for_each(|note| reading.note(note));
    Ok(report)
}
