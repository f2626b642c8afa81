//! Processes that a test starts, and that end with it.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::TempDir;

use crate::server::XTOP;

pub const SPIN: &str = "while :; do :; done";

pub struct Child(pub std::process::Child);

impl Child {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).spawn().unwrap())
    }

    /// Waits for the process to print a line.
    pub fn ready(command: &mut Command) -> Self {
        let mut child = Self::spawn(command.stdout(Stdio::piped()));
        assert!(BufReader::new(child.0.stdout.as_mut().unwrap()).skip_until(b'\n').unwrap() > 0);
        child
    }

    pub fn shell(script: &str) -> Self {
        Self::ready(Command::new("sh").args(["-c", &format!("echo; {script}")]))
    }

    pub fn actor(arguments: &[&str]) -> Self {
        Self::ready(Command::new(actor()).args(arguments))
    }

    /// The actor, under another name.
    pub fn named(folder: &TempDir, name: impl AsRef<OsStr>, arguments: &[&str]) -> Self {
        let path = folder.path().join(name.as_ref());
        if !path.exists() {
            copy(&actor(), &path);
        }
        Self::ready(Command::new(path).args(arguments))
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn send_line(&self) {
        self.0.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    }

    pub fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.pid())).unwrap()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn actor() -> PathBuf {
    let actor = Path::new(XTOP).with_file_name("examples/actor");
    assert!(
        actor.exists(),
        "the tests need `cargo build --example actor`, which `cargo test` does"
    );
    actor
}

/// In another process: a fork while this one wrote the file would leave it too busy to run.
pub fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").args([from, to]).status().unwrap().success());
}

/// On a real disk, which `/tmp` may not be.
pub fn folder() -> TempDir {
    tempfile::tempdir_in(Path::new(env!("CARGO_TARGET_TMPDIR")).canonicalize().unwrap()).unwrap()
}

pub fn output(script: &str) -> String {
    let output = Command::new("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Tests that load the machine, or look for its heaviest process, take turns.
pub fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For what depends on the scheduler or on the rest of the machine.
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let mut tries =
        (0..200).inspect(|&tries| std::thread::sleep(Duration::from_millis(tries.min(50))));
    assert!(tries.any(|_| holds()));
}
