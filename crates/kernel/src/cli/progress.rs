//! A line on standard error that says how a slow call is getting on. Only a terminal gets it.

use std::fmt::Display;
use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use terminal_size::{Width, terminal_size_of};
use xtop_plugin_samurai::duration;
use xtop_plugin_samurai::machine::Caller;

pub struct StatusLine;

impl StatusLine {
    pub fn count_down(time: Duration, message: &str) {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            let rounded = left + Duration::from_millis(500);
            Self::show(format_args!("{message}: {} left", duration(rounded)));
            thread::sleep(left.min(Duration::from_secs(1)));
        }
        Self::clear();
    }

    pub fn clear() {
        Self::show("");
    }

    /// Spaces wipe the last text, because not every terminal has the code that erases a line.
    fn show(text: impl Display) {
        if let Some((Width(columns), _)) = terminal_size_of(io::stderr()) {
            let width = usize::from(columns.saturating_sub(1));
            let _ = write!(io::stderr(), "{:width$.width$}\r", text.to_string());
        }
    }
}

impl Caller for StatusLine {
    fn is_cancelled(&self) -> bool {
        false
    }

    fn report(&self, done: u64, total: Option<u64>, message: &str) {
        match total {
            Some(total) => Self::show(format_args!("{message}: {}%", 100 * done / total.max(1))),
            None => Self::show(format_args!("{message}: {done}")),
        }
    }
}
