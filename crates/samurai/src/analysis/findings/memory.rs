//! Too little memory.

use std::cmp::Reverse;

use super::blame::Trouble;
use super::finding::{Finding, stalled};
use super::scene::Scene;
use crate::OrderBy;
use crate::analysis::Severity;
use crate::analysis::rank::Metric;
use crate::machine::{Detail, Gap, Memory, MemoryUses};
use crate::units::{MIB, listing, percent, size};

const STALL_PCT: f64 = 10.0;
/// With less in use, the machine as a whole is not short of memory.
const AMPLE_PCT: f64 = 50.0;
const SWAPPING_BYTES_PER_SEC: u64 = 4 * MIB;

pub(super) fn shortage(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let memory = scene.reading.memory().required()?;
    let (used, threshold) = (percent(memory.used, memory.total), scene.thresholds.mem);
    let stall = scene.reading.pressure().memory_stall.noted(scene.reading);
    let finding = match stalled(stall, STALL_PCT, "memory") {
        stall if used >= threshold => {
            let total = size(memory.total);
            let full = Finding::warning("Memory is nearly full")
                .with_severity(Severity::of_fullness(used))
                .because(format!("{used}% of {total} memory is in use (threshold {threshold}%)"));
            with_holders(full.because(stall), scene, memory)?
        }
        Some(stall) if used >= AMPLE_PCT => {
            let short = Finding::warning("Tasks are waiting for memory").symptom().because(stall);
            with_holders(short, scene, memory)?
        }
        // Whoever holds the most has not caused this.
        Some(stall) => Finding::warning("Tasks are waiting for memory").symptom().because(format!(
            "{stall}, though only {used}% is in use, so some cgroup is probably at its own limit"
        )),
        None => return Ok(Vec::new()),
    };
    Ok(vec![finding])
}

/// Swap that is merely occupied slows nothing; swap that moves does.
pub(super) fn swapping(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let rate = scene.reading.pressure().swapping.required()?.total();
    if rate < SWAPPING_BYTES_PER_SEC {
        return Ok(Vec::new());
    }
    let finding = Finding::warning("The machine is swapping")
        .symptom()
        .because(format!("{}/s moves to and from swap", size(rate)));
    let Some(memory) = scene.reading.memory().noted(scene.reading) else {
        return Ok(vec![finding]);
    };
    let (used, total) = (size(memory.swap_used), size(memory.swap_total));
    Ok(vec![with_holders(finding.because(format!("{used} of {total} is in use")), scene, memory)?])
}

/// Says where the memory is, and blames the programs that hold a real share of it.
fn with_holders(mut finding: Finding, scene: &Scene, memory: Memory) -> Result<Finding, Gap> {
    let uses = memory.uses.noted(scene.reading);
    let elsewhere = uses.map_or(0, |uses| memory.used.saturating_sub(uses.anonymous));
    let trouble =
        Trouble { metric: Metric::Memory, amount: memory.used as f64, elsewhere: elsewhere as f64 };
    let blame = trouble.blame(&scene.suspects_with(&[Detail::Memory]), scene.reading)?;

    let places = uses.map(|uses| large_places(uses, memory.used)).unwrap_or_default();
    if let Some((_, place)) = places.first().filter(|_| blame.is_empty()) {
        finding.headline += &format!(", with the largest part in {place}");
    }
    let amounts = places.iter().map(|(bytes, place)| format!("{} is in {place}", size(*bytes)));
    Ok(finding
        .because((!places.is_empty()).then(|| listing(amounts, "and")))
        .because(blame.is_empty().then(|| "no program in view holds a large share".to_owned()))
        .blaming(blame))
}

/// Those with a tenth or more of what is in use, the largest first.
fn large_places(uses: MemoryUses, used: u64) -> Vec<(u64, &'static str)> {
    let mut places = vec![
        (uses.anonymous, "processes' own memory"),
        (uses.shared, "tmpfs and shared memory"),
        (uses.huge_pages, "reserved huge pages"),
        (uses.kernel, "the kernel"),
    ];
    let accounted = places.iter().map(|(bytes, _)| bytes).sum();
    places.push((used.saturating_sub(accounted), "drivers or a hypervisor's balloon"));
    places.retain(|&(bytes, _)| bytes >= used / 10);
    places.order_by_key(|&(bytes, _)| Reverse(bytes));
    places
}
