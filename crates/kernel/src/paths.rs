//! Paths as people write them.

use std::path::{Path, PathBuf};

/// Expands `~`, and starts a relative path at the server's folder. It touches no filesystem.
pub(crate) fn absolute(given: &str) -> std::io::Result<PathBuf> {
    let path = Path::new(given.trim_start());
    let in_home =
        path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    std::path::absolute(in_home.as_deref().unwrap_or(path))
}
