//! Leads in the titles that PostgreSQL gives its processes.

use super::{Oddity, Sign};
use crate::analysis::findings::scene::Scene;
use crate::machine::{Detail, Observed};

/// A part of a title, whether it means anything only once it has lasted, and what it means.
const TITLES: [(&str, bool, &str); 2] = [
    ("archiver failed", false, "cannot archive the write-ahead log, which piles up meanwhile"),
    (" waiting for ", true, "cannot commit until a synchronous standby answers"),
];

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let servers = scene.suspects().filter(|process| &*process.name == "postgres");
    let servers = Observed::from(scene.reading.with_details(servers, &[Detail::Program]));
    let signs = servers.noted(scene.reading).into_iter().flatten().filter_map(|process| {
        let title = process.cmd().noted(scene.reading)??;
        let mut known =
            TITLES.iter().filter(|(_, must_last, _)| !must_last || scene.is_still(&process));
        // An idle standby waits for the next segment.
        let (.., what) =
            known.find(|(part, ..)| title.contains(part) && !title.contains("waiting for 000"))?;
        Some(Sign {
            oddity: Oddity::HeldUp,
            pid: process.pid,
            what: (*what).into(),
            leads_to: None,
        })
    });
    signs.collect()
}
