//! Times `xtop` beside the baseline, in namespaces of its own. `docs/performance.md` has the method.

mod crowd;
mod ratios;
mod scale;
mod server;
mod soak;
mod target;

use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

const MANIFEST_DIR: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    close_inherited_descriptors();
    let number = |text: &str| text.parse().expect("a number");
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => isolated(&[&["ratios", "500"], &["ratios", "5000"]]),
        ["against", other] => isolated(&[&["against", "500", other], &["against", "5000", other]]),
        ["scale"] => isolated(&[&["scale", "500"], &["scale", "5000"], &["scale", "20000"]]),
        ["peak"] => isolated(&[&["peak"]]),
        ["soak", minutes] => isolated(&[&["soak", minutes]]),
        ["inside", "ratios", processes] => ratios::run(number(processes), None),
        ["inside", "against", processes, other] => ratios::run(number(processes), Some(other)),
        ["inside", "scale", processes] => scale::run(number(processes)),
        ["inside", "peak"] => soak::after_a_peak(),
        ["inside", "soak", minutes] => soak::run(number(minutes)),
        ["play", role] => crowd::play(role),
        _ => {
            eprintln!("usage: xtop-bench [against OTHER_XTOP | scale | peak | soak MINUTES]");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// In a pid namespace the process count is exact, and the crowd ends when the run does.
fn isolated(runs: &[&[&str]]) {
    for manifest in ["Cargo.toml", "../../Cargo.toml"] {
        succeed(
            Command::new(env!("CARGO"))
                .args(["build", "--release", "--manifest-path", manifest])
                .current_dir(MANIFEST_DIR),
        );
    }
    for run in runs {
        let namespaces = ["--map-root-user", "-pfn", "--kill-child", "--mount-proc"];
        succeed(Command::new("unshare").args(namespaces).arg(own_exe()).arg("inside").args(*run));
    }
}

/// Each process of the crowd would have them too, and the figures would depend on the caller's shell.
fn close_inherited_descriptors() {
    let entries = std::fs::read_dir("/proc/self/fd").expect("/proc").flatten();
    let numbers = Vec::from_iter(entries.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    for number in numbers.into_iter().filter(|&number: &i32| number > 2) {
        // The listing's own is closed already.
        let _ = nix::unistd::close(number);
    }
}

fn quiet(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null())
}

fn succeed(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}

fn own_exe() -> PathBuf {
    std::env::current_exe().expect("the benchmark's own path")
}

fn xtop() -> Command {
    Command::new(format!("{MANIFEST_DIR}/../../target/release/xtop"))
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// In milliseconds.
fn median(times: impl IntoIterator<Item = Duration>) -> f64 {
    let mut times: Vec<_> = times.into_iter().collect();
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}
