//! `xtop call` and `xtop tools`.

use std::process::Command;

use crate::support::stage::{Child, XTOP};

/// The exit code, standard output and standard error.
fn xtop(arguments: &str) -> (i32, String, String) {
    let output = Command::new(&*XTOP).args(arguments.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn a_list_is_a_table_or_json() {
    let child = Child::actor(&["for-a-table"]);
    let (code, table, _) = xtop("call Processes-Search pattern=for-a-table fields=cmd");
    let rows: Vec<Vec<_>> =
        table.lines().map(|line| line.split_whitespace().take(2).collect()).collect();
    assert_eq!(
        (code, rows),
        (0, vec![vec!["PID", "NAME"], vec![&child.pid().to_string(), "actor"]])
    );

    let (_, json, notes) = xtop("call threshold_get verbose=1 --json");
    assert_eq!(json, "{\"cpu\":90.0,\"mem\":90.0,\"disk\":90.0}\n");
    assert!(notes.contains("verbose"));
}

#[test]
fn every_answer_prints_without_json_syntax() {
    for tool in
        ["system_summary", "system_diagnose", "disks_usage", "processes_tree", "system_history"]
    {
        let (code, text, _) = xtop(&format!("call {tool}"));
        assert!(code == 0 && text.lines().count() > 1 && !text.contains("{\"pid\""), "{text}");
    }
}

#[test]
fn an_error_goes_to_stderr_with_a_failing_code() {
    for (arguments, cause) in [
        ("call nap", "no tool \"nap\""),
        ("call process_info", "pid is required"),
        ("call process_info pid=1 pid=2", "pid is given twice"),
        ("call processes_top filter=", "the value is empty"),
        ("call process_info 7", "KEY=VALUE"),
        ("call process_info pid=2147483647", "no process has pid"),
    ] {
        let (code, stdout, stderr) = xtop(arguments);
        assert!(code != 0 && stdout.is_empty() && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_kill_that_the_process_survives_is_a_failure() {
    let child = Child::ready(Command::new("sh").args(["-c", "trap '' TERM; echo; read line"]));
    let (code, stdout, _) = xtop(&format!("call process_kill pid={}", child.pid()));
    assert!(code == 1 && stdout.contains("ignores SIGTERM"), "{stdout}");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut into_closed_pipe = Command::new(&*XTOP);
    into_closed_pipe.args(["call", "process_kill", &format!("pid={}", child.pid())]).stdout(writer);
    assert_eq!(into_closed_pipe.output().unwrap().status.code(), Some(1));
}

#[test]
fn the_tool_reference_is_what_xtop_tools_prints() {
    let page = std::fs::read_to_string("../../docs/tools.md").unwrap();
    let (_, listing, _) = xtop("tools");
    assert!(
        page.contains(&format!("```text\n{}\n```", listing.trim_end())),
        "docs/tools.md should have:\n{listing}"
    );
}
