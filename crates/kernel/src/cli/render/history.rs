//! The history as a sparkline for each resource, with its peak and who caused that.

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::Value;
use xtop_plugin_samurai::Pid;

use super::page::{BOLD, Page};
use super::values::{percent, seconds};
use super::{shape, table};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

struct Resource {
    name: &'static str,
    value: fn(&Levels) -> Option<f64>,
    /// The top of the scale is this or the peak, whichever is more, so that noise looks small.
    full: f64,
    in_words: fn(f64) -> String,
}

const RESOURCES: [Resource; 3] = [
    Resource { name: "CPU", value: |it| it.cpu_pct, full: 100.0, in_words: percent },
    Resource { name: "Memory", value: |it| it.mem_pct, full: 100.0, in_words: percent },
    Resource {
        name: "I/O",
        value: |it| it.io_bytes_per_sec,
        full: 10e6,
        in_words: |rate| format!("{}/s", ByteSize(rate as u64)),
    },
];

#[derive(Deserialize)]
struct History {
    covered_secs: u64,
    peaks: Vec<Peak>,
    timeline: Vec<Levels>,
}

/// A row of the timeline has all three, and a peak has one.
#[derive(Deserialize)]
struct Levels {
    #[serde(alias = "cpu_max")]
    cpu_pct: Option<f64>,
    mem_pct: Option<f64>,
    io_bytes_per_sec: Option<f64>,
}

#[derive(Deserialize)]
struct Peak {
    secs_ago: u64,
    blame: Vec<Culprit>,
    #[serde(flatten)]
    level: Levels,
}

#[derive(Deserialize)]
struct Culprit {
    pid: Pid,
    name: String,
    exited: bool,
}

pub(super) fn report(page: &mut Page, answer: &Value) -> serde_json::Result<()> {
    let history = History::deserialize(answer)?;
    page.paragraph(BOLD, &format!("The last {}", seconds(history.covered_secs)));
    let lines = RESOURCES.iter().map(|resource| {
        let sparkline = resource.sparkline(&history.timeline);
        [format!("{:6}  {sparkline}", resource.name), resource.peak(&history.peaks)]
    });
    page.indented(|page| table::pairs(page, lines));
    for (heading, key) in [("Memory growth", "memory_growth"), ("Events", "events")] {
        if answer[key][0].is_object() {
            page.section(heading, |page| shape::any(page, &answer[key]));
        }
    }
    page.section("Timeline", |page| shape::any(page, &answer["timeline"]));
    Ok(())
}

impl Resource {
    /// A value that could not be read leaves a space.
    fn sparkline(&self, timeline: &[Levels]) -> String {
        let values = timeline.iter().map(self.value);
        let top = values.clone().flatten().fold(self.full, f64::max);
        let bar = |value: f64| BARS.get((value / top * 7.0).round() as usize).copied();
        values.map(|value| value.and_then(bar).unwrap_or(' ')).collect()
    }

    fn peak(&self, peaks: &[Peak]) -> String {
        let found = peaks.iter().find_map(|it| Some((it, (self.value)(&it.level)?)));
        let Some((peak, value)) = found else { return "unknown".into() };
        let culprits = peak.blame.iter().map(|Culprit { pid, name, exited }| {
            format!(", {name} (pid {pid}{})", if *exited { ", exited" } else { "" })
        });
        let (value, ago) = ((self.in_words)(value), seconds(peak.secs_ago));
        format!("peak {value}, {ago} ago{}", String::from_iter(culprits))
    }
}
