//! Processes that a test starts, and that end with it.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tempfile::TempDir;

const BUILT_XTOP: &str = env!("CARGO_BIN_EXE_xtop");
/// `XTOP_UNDER_TEST` names another binary to test, such as a release build.
pub static XTOP: LazyLock<String> =
    LazyLock::new(|| std::env::var("XTOP_UNDER_TEST").unwrap_or(BUILT_XTOP.into()));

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

    /// The script must print a line once it is set up.
    pub fn python(script: &str) -> Self {
        Self::ready(Command::new("python3").args(["-u", "-c", script]))
    }

    /// Like [`shell`](Self::shell), but the script prints its own line once it is set up.
    pub fn script(script: &str) -> Self {
        Self::ready(Command::new("sh").args(["-c", script]))
    }

    pub fn actor(arguments: &[&str]) -> Self {
        Self::ready(Command::new(example("actor")).args(arguments))
    }

    /// The actor, under another name.
    pub fn named(folder: &TempDir, name: impl AsRef<OsStr>, arguments: &[&str]) -> Self {
        let path = folder.path().join(name.as_ref());
        if !path.exists() {
            copy(&example("actor"), &path);
        }
        Self::ready(Command::new(path).args(arguments))
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }

    pub fn send_line(&self) {
        self.0.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
    }

    pub fn signal(&self, name: &str) {
        output(&format!("kill -{name} {}", self.pid()));
    }

    /// Waits for the state that `ps` shows as `letter`.
    pub fn wait_for_state(&self, letter: char) {
        wait_for("a state", || self.proc_file("stat").contains(&format!(") {letter} ")));
    }

    /// Waits until its main thread sleeps in a kernel function with one of these words in its name.
    pub fn wait_until_in(&self, functions: &[&str]) {
        wait_for(functions[0], || functions.iter().any(|it| self.proc_file("wchan").contains(it)));
    }

    pub fn children(&self) -> Vec<u32> {
        let listed = Command::new("pgrep").args(["-P", &self.pid().to_string()]).output().unwrap();
        str::from_utf8(&listed.stdout).unwrap().lines().map(|pid| pid.parse().unwrap()).collect()
    }

    /// The CPU time of its main thread.
    pub fn cpu_time(&self) -> Duration {
        Duration::from_nanos(
            self.proc_file("schedstat").split(' ').next().unwrap().parse().unwrap(),
        )
    }

    pub fn peak_kib(&self) -> u64 {
        let status = self.proc_file("status");
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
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

pub fn example(name: &str) -> PathBuf {
    let built = Path::new(BUILT_XTOP).with_file_name("examples");
    let example = std::env::var_os("XTOP_EXAMPLES").map_or(built, PathBuf::from).join(name);
    assert!(example.exists(), "the tests need `cargo build --examples`, which `cargo test` does");
    example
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

/// Waits for a set-up. It must not ask the server, whose answer is checked once, afterwards.
#[track_caller]
pub fn wait_for(what: &str, mut is_there: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_there() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}
