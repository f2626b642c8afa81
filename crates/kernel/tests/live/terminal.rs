//! `xtop call` in a terminal, and its completions.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::server::assert_contains;
use crate::support::stage::{Child, XTOP};

/// What `xtop` shows in a terminal of that width. `setting` is a variable that is set to 1.
fn shown(columns: u16, setting: &str, arguments: &str) -> String {
    let mut xtop = Command::new(&*XTOP);
    xtop.args(arguments.split(' ')).env_clear().env(setting, "1");
    in_terminal(columns, xtop, "")
}

fn in_terminal(columns: u16, mut command: Command, keys: &str) -> String {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut screen = File::from(openpt(flags).unwrap());
    unlockpt(&screen).unwrap();
    let size = Winsize { ws_row: 24, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    tcsetwinsize(&screen, size).unwrap();
    let device = || ioctl_tiocgptpeer(&screen, flags).unwrap();
    command.env("TERM", "xterm").stdin(device()).stdout(device()).stderr(device());
    let mut child = command.spawn().unwrap();
    // The terminal ends once nobody has it open, and then with an error.
    drop(command);
    screen.write_all(keys.as_bytes()).unwrap();
    let mut output = Vec::new();
    screen.read_to_end(&mut output).unwrap_err();
    assert!(child.wait().unwrap().success());
    String::from_utf8(output).unwrap()
}

#[test]
fn every_line_fits() {
    let child = Child::actor(&["too-wide", &"long ".repeat(60)]);
    let info = format!("call process_info {}", child.pid());
    let calls = [
        "call processes_search too[-]wide fields=cmd",
        "call processes_top sort=io",
        "call processes_tree",
        "call disks_usage",
        "call system_diagnose",
        "call system_history",
        "tools",
        &info,
    ];
    for (columns, call) in [40, 80, 200].into_iter().flat_map(|it| calls.map(|call| (it, call))) {
        let text = shown(columns, "NO_COLOR", call);
        let widest = text.split(['\r', '\n']).map(|line| line.chars().count()).max().unwrap();
        let is_a_letter_wide = |line: &str| line.trim().chars().count() == 1;
        assert!(text.lines().filter(|line| is_a_letter_wide(line)).count() < 9, "{text}");
        assert!((20..=columns.into()).contains(&widest), "{call} in {columns} columns:\n{text}");
    }
}

#[test]
fn a_narrow_table_says_what_it_leaves_out() {
    let _child = Child::actor(&["narrowed", &"long ".repeat(60)]);
    let call = "call processes_search narro[w]ed fields=cmd";
    let narrow = shown(60, "NO_COLOR", call);
    assert!(narrow.contains("No room for threads") && narrow.contains('…'), "{narrow}");
    assert_contains(&shown(200, "NO_COLOR", call), "THREADS");
}

#[test]
fn colour_marks_severity_unless_it_is_turned_off() {
    let _miner = Child::actor(&["--url", "stratum+tcp://pool.example:3333"]);
    assert_contains(&shown(80, "OTHER", "call process_alerts"), "\x1b[31mCritical");
    let plain = shown(80, "NO_COLOR", "call process_alerts");
    assert!(plain.contains("Critical") && !plain.contains('\x1b'), "{plain}");
}

#[test]
fn a_wait_shows_its_progress() {
    assert_contains(
        &shown(80, "NO_COLOR", "call threshold_get --sample 1s"),
        "Watching the machine",
    );
}

#[test]
fn bash_completes_commands_tools_keys_and_choices() {
    // In a session of its own, so that it leaves the terminal of whoever runs the tests alone.
    let mut bash = Command::new("setsid");
    bash.args(["--wait", "--ctty", "bash", "--norc"])
        .envs([("HISTFILE", ""), ("INPUTRC", "/dev/null")]);
    let keys = format!(
        "source <({} completions bash); xtop() {{ echo \"ran $*\"; }}\n\
         xtop ca\tprocesses_to\tcou\t5 sort=m\t--j\t\n\
         xtop call folder_u\tpa\t/pro\t\nexit\n",
        *XTOP
    );
    let text = in_terminal(200, bash, &keys);
    assert_contains(&text, "ran call processes_top count=5 sort=memory --json");
    assert_contains(&text, "ran call folder_usage path=/proc/");
}
