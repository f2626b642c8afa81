//! A diagnosis as a short report: the verdict, then each finding with its culprit and next step.

use serde::Deserialize;
use serde_json::Value;
use xtop_plugin_samurai::{Pid, Severity};

use super::page::{BOLD, FAINT, HEALTHY, PLAIN, Page, style_of, styled};
use super::values::{Object, percent, seconds, text};
use super::{shape, table};

#[derive(Deserialize)]
struct Diagnosis {
    verdict: String,
    cpu_pct: Option<f64>,
    mem_pct: Option<f64>,
    watched_secs: u64,
    findings: Vec<Finding>,
    #[serde(default)]
    leads: Vec<Lead>,
    #[serde(default)]
    active: Vec<Lead>,
    #[serde(default)]
    not_checked: Vec<String>,
    busiest: Option<Value>,
}

#[derive(Deserialize)]
struct Finding {
    severity: Severity,
    kind: String,
    #[serde(default)]
    also: Vec<String>,
    evidence: String,
    next: Option<String>,
    blame: Vec<Object>,
    blame_group: Option<Value>,
}

#[derive(Deserialize)]
struct Lead {
    pid: Pid,
    name: String,
    cmd: String,
    what: String,
}

pub(super) fn report(page: &mut Page, answer: &Value) -> serde_json::Result<()> {
    let diagnosis = Diagnosis::deserialize(answer)?;
    diagnosis.write_verdict(page);
    diagnosis.findings.iter().for_each(|finding| finding.write(page));
    let lists =
        [("Unusual, but may be meant so", diagnosis.leads), ("Active lately", diagnosis.active)];
    for (title, leads) in lists.into_iter().filter(|(_, leads)| !leads.is_empty()) {
        let lead = |Lead { pid, name, cmd, what }| {
            [format!("{name} (pid {pid})"), format!("`{cmd}`: {what}")]
        };
        page.section(title, |page| table::pairs(page, leads.into_iter().map(lead)));
    }
    if let Some(busiest) = &diagnosis.busiest {
        page.section("Busiest", |page| shape::any(page, busiest));
    }
    Ok(())
}

impl Diagnosis {
    fn write_verdict(&self, page: &mut Page) {
        let style = match self.findings.iter().map(|finding| finding.severity).max() {
            Some(worst) if worst > Severity::Info => style_of(worst),
            _ if self.not_checked.is_empty() => HEALTHY,
            _ => BOLD,
        };
        page.paragraph(style, &self.verdict);
        let level = |share: Option<f64>| share.map_or("unknown".into(), percent);
        let mut facts = format!("CPU {}, memory {}", level(self.cpu_pct), level(self.mem_pct));
        if self.watched_secs > 0 {
            facts += &format!(", watched for {}", seconds(self.watched_secs));
        }
        if !self.not_checked.is_empty() {
            facts += &format!("; not checked: {}", self.not_checked.join(", "));
        }
        page.paragraph(FAINT, &facts);
    }
}

impl Finding {
    fn write(&self, page: &mut Page) {
        let kinds = Vec::from_iter([&self.kind].into_iter().chain(&self.also).map(|it| &**it));
        let severity = styled(style_of(self.severity), format_args!("{:?}", self.severity));
        page.gap();
        page.paragraph(PLAIN, &format!("{severity}: {}", kinds.join(", ").replace('_', " ")));
        page.indented(|page| {
            page.paragraph(PLAIN, &self.evidence);
            if let Some(group) = &self.blame_group {
                page.paragraph(PLAIN, &format!("Together: {}", text("", group)));
            }
            if !self.blame.is_empty() {
                table::rows(page, &Vec::from_iter(&self.blame));
            }
            if let Some(next) = &self.next {
                page.paragraph(PLAIN, &format!("{} {next}", styled(BOLD, "Next:")));
            }
        });
    }
}
