//! Filesystems that fill steadily.

use std::time::Duration;

use super::blame::Trouble;
use super::finding::Finding;
use super::scene::Scene;
use super::writers::{Writing, likely_writer};
use crate::analysis::Severity;
use crate::analysis::history::Trend;
use crate::analysis::managers::quoted;
use crate::analysis::rank::Metric;
use crate::lock;
use crate::machine::{FreeSpace, Gap};
use crate::units::{duration, size};

/// A tmpfs takes memory long before it is full, and so is worth a word earlier.
const NOTABLE_IN_MEMORY: Duration = Duration::from_secs(12 * 3600);
const URGENT: Duration = Duration::from_secs(3600);
/// Builds and installs write fast too, and stop by themselves. Without one growing file to show
/// for it, a filesystem must be this close to full.
const IMMINENT: Duration = Duration::from_secs(600);

pub(super) fn filling(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let spaces = scene.reading.gauge(|it| it.free_space()).required()?;
    let findings = spaces.iter().filter_map(|space| {
        let trend = lock(scene.history).filling(space.device)?;
        let horizon = if is_in_memory(space, scene) { NOTABLE_IN_MEMORY } else { URGENT };
        (trend.time_to_use(space.available) <= horizon)
            .then(|| finding(space, &spaces, trend, scene))
    });
    findings.collect()
}

fn finding(
    space: &FreeSpace,
    all: &[FreeSpace],
    trend: Trend,
    scene: &Scene,
) -> Result<Finding, Gap> {
    let (left, mount) = (trend.time_to_use(space.available), space.mount.brief());
    let warning_within = |time| if left <= time { Severity::Warning } else { Severity::Info };
    let finding = Finding::warning(format!("{mount} will be full in {}", duration(left)))
        .about(space.mount.clone())
        .because(format!(
            "{mount} has filled at {}/s for the last {}, and has {} left",
            size(trend.bytes_per_sec()),
            duration(trend.span),
            size(space.available)
        ))
        .because(is_in_memory(space, scene).then(|| "it is a tmpfs, so that takes memory".into()))
        .then(format!("folder_usage with path {} shows what takes the space.", quoted(&mount)));
    if let Some(writing) = Writing::of_growing(space, all, trend, scene) {
        return Ok(writing.explaining(finding).with_severity(warning_within(URGENT)));
    }
    let amount = trend.bytes_per_sec() as f64 * 5.0;
    let trouble = Trouble { metric: Metric::Io, amount, elsewhere: 0.0 };
    let blame = trouble.blame(scene.suspects(), scene.reading)?;
    Ok(finding
        .with_severity(warning_within(IMMINENT))
        .because("no one open file was seen to grow that much".to_owned())
        .because(blame.is_empty().then(|| likely_writer(trend, scene)).flatten())
        .blaming(blame))
}

fn is_in_memory(space: &FreeSpace, scene: &Scene) -> bool {
    let mut all = scene.reading.filesystems().noted(scene.reading).into_iter().flatten();
    all.any(|it| it.mounted_by.is_none() && it.mount == space.mount && &*it.kind == "tmpfs")
}
