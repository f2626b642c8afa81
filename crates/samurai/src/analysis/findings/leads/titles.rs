//! Leads in the titles that PostgreSQL gives its processes.

use super::{Oddity, Sign};
use crate::analysis::findings::scene::Scene;

/// A part of a title, whether it means anything only once it has lasted, and what it means.
const TITLES: [(&str, bool, &str); 2] = [
    ("archiver failed", false, "cannot archive the write-ahead log, which piles up meanwhile"),
    (" waiting for ", true, "cannot commit until a synchronous standby answers"),
];

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let signs = scene.suspects_named("postgres").into_iter().filter_map(|process| {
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
