//! `process_info` on processes that wait, spin and hoard.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::server::{Server, assert_contains, row};
use crate::support::stage::{Child, alone, folder, output, wait_for};

const LOCKS: &[&str] = &["lock", "setlk"];

#[track_caller]
fn assert_waits(child: &Child, on: &str, party: Option<u32>) -> Value {
    let waiting = Server::start().info(child.pid())["waiting"].take();
    assert_eq!(json!([waiting["on"], waiting["pid"]]), json!([on, party]), "{waiting}");
    waiting
}

#[test]
fn a_lock_wait_names_the_holder_for_each_kind_of_lock() {
    let ofd =
        "fcntl.fcntl(f, fcntl.F_OFD_SETLKW, struct.pack('hhqqi4x', fcntl.F_WRLCK, 0, 0, 0, 0))";
    for (kind, take) in [
        ("flock", "fcntl.flock(f, fcntl.LOCK_EX)"),
        ("posix", "fcntl.lockf(f, fcntl.LOCK_EX)"),
        ("ofd", ofd),
    ] {
        let folder = folder();
        let path = folder.path().join("lock");
        let open = format!("import fcntl, struct; f = open({path:?}, 'a')");
        let holder = Child::python(&format!("{open}; {take}; print(); input()"));
        let waiter = Child::python(&format!("{open}; print(); {take}"));
        waiter.wait_until_in(LOCKS);
        assert_contains(
            &assert_waits(&waiter, "file_lock", Some(holder.pid()))["what"],
            path.to_str().unwrap(),
        );
        let rows = Server::start().holders(&path);
        let held = row(&rows, "pid", holder.pid());
        assert_eq!(held["lock"], json!({"state": "holding", "kind": kind, "exclusive": true}));
        assert_eq!(
            json!([held["writing"], row(&rows, "pid", waiter.pid())["lock"]["state"]]),
            json!([true, "waiting"])
        );
    }
}

#[test]
fn a_lock_that_a_script_took_through_flock_is_held_by_the_script() {
    let folder = folder();
    let path = folder.path().join("lock").display().to_string();
    let holder = Child::script(&format!("exec 9> {path}; flock 9; echo; read line"));
    let waiter = Child::shell(&format!("exec flock {path} true"));
    waiter.wait_until_in(LOCKS);
    assert_waits(&waiter, "file_lock", Some(holder.pid()));
}

#[test]
fn a_full_pipe_and_an_empty_one_name_their_other_ends() {
    let mut writer = Child::spawn(Command::new("yes").stdout(Stdio::piped()));
    let reader = Child(
        Command::new("sleep").arg("1000").stdin(writer.0.stdout.take().unwrap()).spawn().unwrap(),
    );
    writer.wait_until_in(&["pipe_write"]);
    assert_waits(&writer, "pipe", Some(reader.pid()));
    reader.wait_until_in(&["nanosleep"]);
    assert_waits(&reader, "timer", None);

    let cat = Child::spawn(&mut Command::new("cat"));
    cat.wait_until_in(&["pipe_read"]);
    assert_contains(
        &Server::start().info(cat.pid())["waiting"]["what"],
        &format!("(pid {})", std::process::id()),
    );
}

#[test]
fn a_socket_names_its_peer_even_before_that_has_accepted() {
    let folder = folder();
    let (port, unix) = (folder.path().join("port"), folder.path().join("socket"));
    let server = Child::python(&format!(
        "import socket; t = socket.create_server(('127.0.0.1', 0)); open({port:?}, 'w').write(str(t.getsockname()[1]))\n\
         u = socket.socket(socket.AF_UNIX); u.bind({unix:?}); u.listen(); print(); c = u.accept(); input()"
    ));
    let port = std::fs::read_to_string(port).unwrap();
    let client =
        |connect: &str| Child::python(&format!("import socket; {connect}; print(); s.recv(1)"));
    let blocking = client(&format!("s = socket.create_connection(('127.0.0.1', {port}))"));
    blocking.wait_until_in(&["wait_woken", "sk_wait"]);
    assert_contains(&assert_waits(&blocking, "socket", Some(server.pid()))["what"], &port);
    let polling = client(&format!("s = socket.create_connection(('127.0.0.1', {port}), 1000)"));
    polling.wait_until_in(&["poll"]);
    assert_waits(&polling, "events", Some(server.pid()));
    let local = client(&format!("s = socket.socket(socket.AF_UNIX); s.connect({unix:?})"));
    local.wait_until_in(&["unix_stream"]);
    server.wait_until_in(&["pipe_read"]);
    assert_waits(&local, "socket", Some(server.pid()));

    let listener = Server::start().info(server.pid())["listening"][0].take();
    assert_eq!(
        json!([listener["port"].to_string(), listener["queue"]["waiting"]]),
        json!([port, 2])
    );
}

#[test]
fn a_child_a_terminal_a_mutex_and_a_stop_are_named() {
    let parent = Child::shell("exec 3<&0; cat <&3; :");
    parent.wait_until_in(&["do_wait"]);
    assert_waits(&parent, "child", Some(parent.children()[0]));
    let typist = Child::python("import os; _, tty = os.openpty(); print(); os.read(tty, 1)");
    typist.wait_until_in(&["wait_woken", "tty"]);
    assert_waits(&typist, "terminal", None);
    let stuck =
        Child::python("import threading; l = threading.Lock(); l.acquire(); print(); l.acquire()");
    stuck.wait_until_in(&["futex"]);
    assert_waits(&stuck, "mutex", None);
    stuck.signal("STOP");
    stuck.wait_for_state('T');
    assert_waits(&stuck, "stopped", None);
}

#[test]
fn a_traced_process_names_its_debugger() {
    let debugger = Child::python(
        "import ctypes, os\nif not os.fork():\n ctypes.CDLL(None).ptrace(0, 0, 0, 0); os.execlp('true', 'true')\n\
         os.wait(); print(); input()",
    );
    let waiting = Server::start().info(debugger.children()[0])["waiting"].take();
    assert_eq!(json!([waiting["on"], waiting["pid"]]), json!(["traced", debugger.pid()]));
}

#[test]
fn a_nice_value_shows_only_if_it_is_set() {
    let (nice, mut server) =
        (Child::script("exec nice -n 19 sh -c 'echo; read line'"), Server::start());
    let own: i64 = output("nice").trim().parse().unwrap();
    assert_eq!(server.info(nice.pid())["nice"], (own + 19).min(19));
    assert_eq!(server.info(std::process::id())["nice"].is_null(), own == 0);
}

#[test]
fn the_spinning_thread_comes_first_and_its_id_leads_to_its_process() {
    let (_turn, mut server) = (alone(), Server::start());
    let child = Child::actor(&["threads:4", "spinner:1"]);
    let states = || output(&format!("ps -L -o state=,tid= -p {}", child.pid()));
    wait_for("the others to sleep", || states().matches('S').count() == 4);
    let spinner: u32 =
        states().split_once('R').unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let info = server.info(spinner);
    assert_eq!(
        json!([info["pid"], info["busiest_threads"][0]["tid"], info["waiting"]]),
        json!([child.pid(), spinner, null])
    );
    assert_eq!(info["idle_threads"], json!({"mutex": 3, "pipe": 1}));
}

#[test]
fn descriptors_memory_and_the_start_agree_with_the_classic_tools() {
    let actor = crate::support::stage::example("actor");
    let child = Child::script(&format!(
        "ulimit -n 300; exec {} descriptors:200 mebibytes:30",
        actor.display()
    ));
    child.wait_for_state('S');
    let info = Server::start().info(child.pid());
    let number = |script: &str| {
        output(&script.replace("PID", &child.pid().to_string())).trim().parse::<u64>().unwrap()
    };
    let descriptors = &info["descriptors"];
    assert_eq!(
        json!([descriptors["open"], descriptors["limit"]]),
        json!([number("ls /proc/PID/fd | wc -l"), 300])
    );
    assert_eq!(descriptors["most"][0]["what"], "/dev/null");
    assert_eq!(
        info["memory"]["anonymous_bytes"],
        1024 * number("awk '/RssAnon/ {print $2}' /proc/PID/status")
    );
    let ours = number(&format!("date +%s -d {}", info["started_at"]));
    assert!(ours.abs_diff(number("date +%s -d \"$(ps -o lstart= -p PID)\"")) <= 2, "{info}");
}

#[test]
fn a_tree_tells_namesakes_apart_and_a_search_takes_a_count() {
    let parent =
        Child::script("exec 3<&0; cat - alpha <&3 2>&- & cat - beta <&3 2>&- & echo; wait");
    let names = || output(&format!("ps -o comm= --ppid {} || :", parent.pid()));
    wait_for("both to start", || names() == "cat\ncat\n");
    let mut server = Server::start();
    let tree = server.call("processes_tree", json!({"pid": parent.pid()}))["tree"].take();
    assert_eq!([&tree[1]["cmd"], &tree[2]["cmd"]], ["cat - alpha", "cat - beta"]);
    let search = json!({"pattern": "^cat - (alpha|beta)$", "fields": "cmd", "count": 1});
    let (rows, notes) = server.call_with_notes("processes_search", search);
    assert_eq!(rows.as_array().unwrap().len(), 1);
    assert_contains(&notes, "2 processes match");
}
