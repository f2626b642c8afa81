//! `xtop call` and `xtop tools`, into a pipe.

use std::process::Command;

use serde_json::Value;

use crate::support::server::{Server, assert_contains};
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
        ("call process_info 7 8", "write \"8\" as KEY=VALUE"),
        ("call process_info 7 pid=8", "pid is given twice"),
        ("call threshold_get 7", "takes no arguments"),
        ("call proces_inof", "did you mean process_info?"),
        ("processes_top", "`xtop call TOOL` runs a tool"),
        ("call processes_top --sort memory", "as KEY=VALUE"),
        ("call top", "did you mean processes_top?"),
        ("tools diagnos", "did you mean system_diagnose?"),
        ("call system_history --sample 2h", "from 1s to 1h"),
        // The mistake shows before the hour is over.
        ("call system_history seconds=soon --sample 1h", "seconds must be"),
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
fn the_first_argument_needs_no_key_even_if_it_has_an_equals_sign() {
    let child = Child::actor(&["/data/year=2026"]);
    let (_, json, _) = xtop(&format!("call process_info {} --json", child.pid()));
    assert_contains(&json, "/data/year=2026");
    let (_, json, _) = xtop("call processes_search /data/year=202[6]$ fields=cmd --json");
    assert_contains(&json, &format!("\"pid\":{},", child.pid()));
}

#[test]
fn a_list_is_cut_for_a_model_but_not_for_a_person() {
    let word = format!("uncut-{}", "x ".repeat(100));
    let crowd = Vec::from_iter((0..60).map(|_| Child::actor(&[&word])));
    let (_, json, _) = xtop("call processes_search uncut[-]x fields=cmd count=1000 --json");
    assert_eq!(serde_json::from_str::<Vec<Value>>(&json).unwrap().len(), crowd.len());
    assert!(Server::start().search("uncut[-]x", "cmd").len() < crowd.len());
}

#[test]
fn a_sample_gives_the_history_something_to_show() {
    let (_, json, _) = xtop("call system_history --sample 3 --json");
    let history: Value = serde_json::from_str(&json).unwrap();
    assert!(history["covered_secs"].as_u64().unwrap() > 0, "{history}");
    let (_, report, notes) = xtop("call system_history");
    assert!(report.contains(['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█']), "{report}");
    assert_contains(&notes, "--sample");
}

#[test]
fn a_setting_says_that_it_does_not_last() {
    assert_contains(&xtop("call threshold_set 80 mem=80 disk=80").2, "only for this run");
    assert_eq!(xtop("call threshold_get").2, "");
}

#[test]
fn help_and_json_come_from_the_servers_own_list() {
    let listed = Server::start().ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#);
    let tools: Vec<Value> = serde_json::from_str(&xtop("tools --json").1).unwrap();
    assert_eq!(&tools, listed["result"]["tools"].as_array().unwrap());
    for tool in tools {
        let name = tool["name"].as_str().unwrap();
        let (code, help, _) = xtop(&format!("call {name} --help"));
        assert_eq!((code, &help), (0, &xtop(&format!("tools {name}")).1));
        assert_contains(&help, tool["description"].as_str().unwrap());
    }
    assert_contains(&xtop("call --help").1, "--sample");
}

#[test]
fn read_only_takes_the_value_of_a_bundles_switch() {
    for (switch, has_kill) in
        [("--read-only=true", false), ("--read-only=false --kill-any-user", true)]
    {
        let mut server = Server::start_as(Command::new(&*XTOP).arg("mcp").args(switch.split(' ')));
        let listed = server.ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).to_string();
        assert_eq!(listed.contains("\"process_kill\""), has_kill);
    }
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs every tool")]
fn the_tool_reference_is_what_xtop_tools_prints() {
    let page = std::fs::read_to_string("../../docs/tools.md").unwrap();
    let (_, listing, _) = xtop("tools");
    assert!(
        page.contains(&format!("```text\n{}\n```", listing.trim_end())),
        "docs/tools.md should have:\n{listing}"
    );
}
