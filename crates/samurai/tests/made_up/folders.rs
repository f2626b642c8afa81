//! A walk that never ends by itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use xtop_plugin_samurai::actions::FOLDER_USAGE;
use xtop_plugin_samurai::machine::{Caller, FolderUsage, Unattended};
use xtop_plugin_samurai::{Error, Failure};

use crate::stage::samurai;

fn endless_walk(arrived: Instant, caller: Arc<dyn Caller>) -> Result<String, Failure> {
    let mut samurai = samurai();
    samurai.machine().folder = FolderUsage { bytes: 99, entries: 7, ..FolderUsage::default() };
    samurai.execute(FOLDER_USAGE, r#"{"path":"/a"}"#, arrived, caller)
}

#[test]
fn after_twenty_seconds_the_answer_is_a_lower_bound_that_says_so() {
    let answer =
        endless_walk(Instant::now() - Duration::from_secs(20), Arc::new(Unattended)).unwrap();
    assert!(answer.contains(r#""total_bytes":99,"entries":7,"complete":false"#), "{answer}");
    assert!(answer.contains("lower bounds"), "{answer}");
}

/// Cancels once it has heard of any progress.
#[derive(Default)]
struct Listener(AtomicU64);

impl Caller for Listener {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::SeqCst) > 0
    }

    fn report(&self, done: u64, _: Option<u64>, _: &str) {
        self.0.store(done, Ordering::SeqCst);
    }
}

#[test]
fn it_reports_progress_and_stops_when_cancelled() {
    let listener = Arc::new(Listener::default());
    let failure = endless_walk(Instant::now(), listener.clone()).unwrap_err();
    assert_eq!((failure.error, listener.0.load(Ordering::SeqCst)), (Error::Cancelled, 7));
}
