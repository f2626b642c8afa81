//! What a first `system_diagnose` must find, each beside what looks like it and is harmless.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use super::namespaces::in_namespaces;
use crate::support::server::{Server, assert_contains, finding, kinds, pids};
use crate::support::stage::{Child, example, output, wait_for};

#[track_caller]
fn assert_quiet(diagnosis: &Value, kind: &str) {
    assert!(!kinds(diagnosis).contains(&kind), "{diagnosis}");
}

#[test]
#[ignore = "needs root"]
fn a_process_near_its_descriptor_limit_is_found_and_one_far_below_is_not() {
    in_namespaces(|| {
        let hoarder = |limit| {
            Child::script(&format!(
                "ulimit -n {limit}; exec {} descriptors:950",
                example("actor").display()
            ))
        };
        let _roomy = hoarder(4000);
        assert_quiet(&Server::start().diagnose(), "descriptors");
        let (cramped, diagnosis) = (hoarder(1000), Server::start().diagnose());
        assert_eq!(pids(&finding(&diagnosis, "descriptors")["blame"]), [cramped.pid()]);
        assert_contains(&finding(&diagnosis, "descriptors")["evidence"], "/dev/null");
    });
}

#[test]
#[ignore = "needs root"]
fn connections_that_are_never_closed_are_found_and_closed_ones_are_not() {
    in_namespaces(|| {
        let server = |port: u16, keep: &str| {
            let child = Child::python(&format!(
                "import socket; s = socket.create_server(('', {port}), backlog=500); kept = []; print()\n\
                 while True: c = s.accept()[0]; kept.append({keep})"
            ));
            (0..150).for_each(|_| drop(TcpStream::connect(("127.0.0.1", port)).unwrap()));
            wait_for("accepts", || {
                output(&format!("ss -Htln sport = {port}")).starts_with("LISTEN 0 ")
            });
            child
        };
        let _tidy = server(7000, "c.close() or open('/dev/null')");
        assert_quiet(&Server::start().diagnose(), "close_wait");
        let (leaky, diagnosis) = (server(7001, "c"), Server::start().diagnose());
        assert_eq!(pids(&finding(&diagnosis, "close_wait")["blame"]), [leaky.pid()]);
        assert_contains(
            &finding(&diagnosis, "close_wait")["evidence"],
            "150 of them on its port 7001",
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_full_accept_queue_is_found_with_what_its_server_does_and_one_with_room_is_not() {
    in_namespaces(|| {
        let _roomy = TcpListener::bind("127.0.0.1:7000").unwrap();
        let _waiting = [(); 20].map(|()| TcpStream::connect("127.0.0.1:7000").unwrap());
        assert_quiet(&Server::start().diagnose(), "accept_queue");
        let stopped = Child::python(
            "import socket; s = socket.create_server(('', 7001), backlog=4); print(); input()",
        );
        stopped.signal("STOP");
        let _clients = [(); 5].map(|()| TcpStream::connect("127.0.0.1:7001").unwrap());
        let diagnosis = Server::start().diagnose();
        assert_eq!(pids(&finding(&diagnosis, "accept_queue")["blame"]), [stopped.pid()]);
        assert_contains(&finding(&diagnosis, "accept_queue")["evidence"], "is stopped");
    });
}

#[test]
#[ignore = "needs root"]
fn a_deadlock_between_scripts_is_critical_at_once() {
    in_namespaces(|| {
        let locker = |first, second| {
            Child::python(&format!(
                "import fcntl; a, b = open('/mnt/{first}', 'w'), open('/mnt/{second}', 'w')\n\
                 fcntl.flock(a, fcntl.LOCK_EX); print(); input(); fcntl.flock(b, fcntl.LOCK_EX)"
            ))
        };
        let pair = [locker("a", "b"), locker("b", "a")];
        pair.iter().for_each(Child::send_line);
        pair.iter().for_each(|child| child.wait_until_in(&["lock"]));
        let diagnosis = Server::start().diagnose();
        let mut blamed = pids(&finding(&diagnosis, "blocked")["blame"]);
        blamed.sort_unstable();
        assert_eq!(
            json!([finding(&diagnosis, "blocked")["severity"], blamed]),
            json!(["Critical", pair.each_ref().map(Child::pid)])
        );
        assert_eq!(kinds(&diagnosis).iter().filter(|it| **it == "blocked").count(), 1);
    });
}

#[test]
#[ignore = "needs root"]
fn watching_finds_a_long_lock_wait_a_pipe_deadlock_a_leak_and_the_writer_of_a_filling_disk() {
    in_namespaces(|| {
        let mut server = Server::start();
        let holder = Child::script("exec 9> /mnt/lock; flock 9; echo; read line");
        let _waiter = Child::shell("exec flock /mnt/lock true");
        let repeating = |set_up: &str, step: &str| {
            Child::python(&format!(
                "import time; {set_up}; print()\nwhile True: {step}; time.sleep(0.2)"
            ))
        };
        let leaker = repeating("kept = []", "kept.append(b'x' * 2**20)");
        let writer = repeating("log = open('/mnt/log', 'wb', 0)", "log.write(bytes(2**19))");
        let _paged = Child::shell("yes | sleep 1000");
        let parent = Child::python(
            "import subprocess as s; c = s.Popen('yes', stdout=s.PIPE); print(); c.wait()",
        );
        std::thread::sleep(Duration::from_secs(24));
        let diagnosis = server.diagnose();
        let blocked =
            diagnosis["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == "blocked");
        assert_eq!(
            Vec::from_iter(blocked.map(|it| &it["blame"][0]["pid"])),
            [parent.pid(), holder.pid()],
            "{diagnosis}"
        );
        for (kind, culprit) in [("memory_leak", &leaker), ("disk_filling", &writer)] {
            assert_eq!(finding(&diagnosis, kind)["blame"][0]["pid"], culprit.pid(), "{diagnosis}");
        }
        assert_contains(&finding(&diagnosis, "disk_filling")["evidence"], "/mnt/log");
    });
}

#[test]
#[ignore = "needs root"]
fn a_file_that_two_programs_keep_growing_is_blamed_on_neither() {
    in_namespaces(|| {
        let mut server = Server::start();
        let _writers = ["first", "second"].map(|name| {
            Child::python(&format!(
                "import time; open('/proc/self/comm', 'w').write('{name}'); log = open('/mnt/log', 'ab', 0); print()\n\
                 while True: log.write(bytes(2**16)); time.sleep(0.05)"
            ))
        });
        std::thread::sleep(Duration::from_secs(14));
        let found = finding(&server.diagnose(), "disk_filling").clone();
        assert!(pids(&found["blame"]).is_empty(), "{found}");
        ["first (pid", "second (pid", "/mnt/log"]
            .iter()
            .for_each(|it| assert_contains(&found["evidence"], it));
    });
}
