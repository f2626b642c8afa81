//! The history as a sparkline for each resource, with its peak and who caused that.

use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::Value;
use xtop_plugin_samurai::{Pid, duration};

use super::page::{BOLD, Page};
use super::{shape, table};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

struct Resource {
    name: &'static str,
    timeline_key: &'static str,
    peak_key: &'static str,
    /// The top of the scale is this or the peak, whichever is more, so that noise looks small.
    full: f64,
    in_words: fn(f64) -> String,
}

const RESOURCES: [Resource; 3] = [
    Resource::in_percent("CPU", "cpu_max", "cpu_pct"),
    Resource::in_percent("Memory", "mem_pct", "mem_pct"),
    Resource {
        name: "I/O",
        timeline_key: "io_bytes_per_sec",
        peak_key: "io_bytes_per_sec",
        full: 10e6,
        in_words: |rate| format!("{}/s", ByteSize(rate as u64)),
    },
];

#[derive(Deserialize)]
struct History {
    covered_secs: u64,
    peaks: Vec<Peak>,
    timeline: Vec<Value>,
}

#[derive(Deserialize)]
struct Peak {
    secs_ago: u64,
    blame: Vec<Culprit>,
    #[serde(flatten)]
    value: Value,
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
    const fn in_percent(
        name: &'static str,
        timeline_key: &'static str,
        peak_key: &'static str,
    ) -> Self {
        Self { name, timeline_key, peak_key, full: 100.0, in_words: |share| format!("{share:.0}%") }
    }

    /// A value that could not be read leaves a space.
    fn sparkline(&self, timeline: &[Value]) -> String {
        let values = timeline.iter().map(|row| row[self.timeline_key].as_f64());
        let top = values.clone().flatten().fold(self.full, f64::max);
        let bar = |value: f64| BARS.get((value / top * 7.0).round() as usize).copied();
        values.map(|value| value.and_then(bar).unwrap_or(' ')).collect()
    }

    fn peak(&self, peaks: &[Peak]) -> String {
        let found = peaks.iter().find_map(|it| Some((it, it.value[self.peak_key].as_f64()?)));
        let Some((peak, value)) = found else { return "unknown".into() };
        let culprits = peak.blame.iter().map(|Culprit { pid, name, exited }| {
            format!(", {name} (pid {pid}{})", if *exited { ", exited" } else { "" })
        });
        let (value, ago) = ((self.in_words)(value), seconds(peak.secs_ago));
        format!("peak {value}, {ago} ago{}", String::from_iter(culprits))
    }
}

fn seconds(secs: u64) -> String {
    duration(Duration::from_secs(secs))
}
