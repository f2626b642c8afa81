//! `--sample`: watching the machine before a call.

use std::time::Duration;

use xtop_extension_api::{ExtensionError, ExtensionHost};
use xtop_headless::{Kernel, SamplerSwitch};

use super::progress::StatusLine;

/// The history holds no more.
const MAX_SAMPLE: Duration = Duration::from_secs(3600);

/// A kernel that watches the machine before it answers. The wait comes after the session's checks,
/// so that a mistake in the arguments shows at once.
pub struct Watching {
    kernel: Kernel,
    sample: Option<(SamplerSwitch, Duration)>,
}

impl Watching {
    pub fn new(mut kernel: Kernel, time: Option<Duration>) -> std::io::Result<Self> {
        let sample = time.map(|time| kernel.sampler().map(|it| (it, time))).transpose()?;
        Ok(Self { kernel, sample })
    }
}

impl ExtensionHost for Watching {
    fn tick(&mut self) {
        if let Some((sampler, time)) = self.sample.take() {
            sampler.turn_on();
            StatusLine::count_down(time, "Watching the machine");
        }
        self.kernel.tick();
    }

    fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        self.kernel.execute_plugin(plugin_id, action, params)
    }
}

/// A bare number is seconds.
pub fn sample_time(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&text));
    time.ok()
        .filter(|time| (Duration::from_secs(1)..=MAX_SAMPLE).contains(time))
        .ok_or("give a time from 1s to 1h, such as 30s or 5m")
}
