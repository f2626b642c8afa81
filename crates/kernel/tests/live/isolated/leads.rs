//! What a diagnosis mentions though it may be meant so, and the limits of `ulimit`.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use super::namespaces::{NOBODY, in_namespaces};
use crate::support::server::{Server, assert_contains, finding, kinds, pids, row};
use crate::support::stage::{Child, output, wait_for};

#[test]
#[ignore = "needs root"]
fn a_held_lock_an_unanswered_request_idle_connections_and_a_stop_are_leads_and_no_findings() {
    in_namespaces(|| {
        let mut server = Server::start();
        let _listeners = [7000, 7001].map(|port| TcpListener::bind(("127.0.0.1", port)).unwrap());
        let _few = [(); 3].map(|()| TcpStream::connect("127.0.0.1:7001").unwrap());
        let python = |name: &str, script: &str| {
            Child::python(&format!(
                "import socket, sqlite3; open('/proc/self/comm', 'w').write('{name}'); {script}; print(); input()"
            ))
        };
        let connect = "socket.create_connection(('127.0.0.1', 7000))";
        let writer =
            python("writer", "db = sqlite3.connect('/mnt/db'); db.execute('begin exclusive')");
        let asker = python("asker", &format!("s = {connect}; s.send(b'GET /')"));
        let pool = python("pool", &format!("kept = [{connect} for _ in range(20)]"));
        let (stopped, _plain) = (Child::actor(&[]), Child::actor(&["descriptors:9"]));
        stopped.signal("STOP");
        std::thread::sleep(Duration::from_secs(8));

        let diagnosis = server.diagnose();
        assert_eq!(
            pids(&diagnosis["leads"]),
            [&stopped, &asker, &pool, &writer].map(Child::pid),
            "{diagnosis}"
        );
        for (child, words) in [
            (&stopped, "is stopped"),
            (&asker, "has had no answer"),
            (&pool, "holds 20 connections to 127.0.0.1:7000"),
            (&writer, "an exclusive lock on /mnt/db"),
        ] {
            assert_contains(&row(&diagnosis["leads"], "pid", child.pid())["what"], words);
        }
        assert!(!kinds(&diagnosis).contains(&"blocked"), "{diagnosis}");
        assert_eq!(server.info(writer.pid())["locks"][0]["path"], "/mnt/db");
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_at_a_resource_limit_is_found_and_one_well_below_is_not() {
    in_namespaces(|| {
        output("install -m 666 /dev/null /mnt/log");
        // No other test has this user, whose tasks count wherever they are.
        let user = NOBODY - 7;
        let limited = |limits: &str| {
            let script = "import threading; log = open('/mnt/log', 'wb', 0); log.write(bytes(1 << 20)); \
                [threading.Thread(target=input, daemon=True).start() for _ in range(9)]; print(); threading.Event().wait()";
            Child::script(&format!(
                "exec prlimit {limits} setpriv --reuid={user} /usr/bin/python3 -uc \"{script}\""
            ))
        };
        let roomy = limited("--nproc=20 --fsize=9000000");
        assert!(!kinds(&Server::start().diagnose()).contains(&"resource_limit"));
        drop(roomy);
        let hardened = Child::actor(&["descriptors:9"]);
        output(&format!("prlimit --pid {} --nproc=0 --fsize=0", hardened.pid()));
        assert_eq!(Server::start().info(hardened.pid())["at_limits"], json!(null));
        for (limit, words) in
            [("--nproc=10", "ulimit -u"), ("--fsize=1048576", "/mnt/log has 1.0 MiB")]
        {
            let (cramped, mut server) = (limited(limit), Server::start());
            let found = finding(&server.diagnose(), "resource_limit").clone();
            assert_eq!(json!(pids(&found["blame"])), json!([cramped.pid()]));
            assert_contains(&found["evidence"], words);
            assert_contains(&server.info(cramped.pid())["at_limits"], words);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_rotated_log_overlapping_runs_and_a_pipe_that_a_leftover_keeps_open_are_leads() {
    in_namespaces(|| {
        let mut server = Server::start();
        let logger =
            Child::script("exec 3> /mnt/app.log; mv /mnt/app.log /mnt/app.log.1; echo; read line");
        let timer =
            Child::script("echo; for run in 1 2 3 4 5 6; do sleep 1000 & sleep 1.2; done; wait");
        let _pool = Child::script("for worker in 1 2 3 4 5 6; do sleep 1000 & done; echo; wait");
        let job = Child::script("echo; sleep 0.1; (sleep 2000 &) | tee /mnt/job; :");
        wait_for("the runs", || {
            timer.children().len() == 6 && output("pgrep -cxf 'sleep 1000'") == "12\n"
        });
        std::thread::sleep(Duration::from_secs(3));
        let leads = server.diagnose()["leads"].take();
        assert_eq!(pids(&leads), [job.children()[0], timer.pid(), logger.pid()], "{leads}");
        for (lead, words) in
            ["`sleep 2000`", "6 processes named sleep", "/mnt/app.log.1"].iter().enumerate()
        {
            assert_contains(&leads[lead]["what"], words);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn lost_input_a_deleted_socket_a_covered_file_and_a_read_only_folder_are_leads() {
    in_namespaces(|| {
        output("cd /mnt; mkdir data content; mount -t tmpfs -o ro content content");
        let healthy = Child::python(
            "import os, socket; kept = [socket.socket(socket.AF_UNIX) for _ in 'ab']\n\
             for s, mode in zip(kept, [0o666, 0o660]): path = f'/mnt/{mode:o}'; s.bind(path); os.chmod(path, mode); s.listen()\n\
             os.chroot('/mnt/data'); print(); input()",
        );
        let slow = Child::python(
            "import socket; s = socket.socket(type=socket.SOCK_DGRAM); s.bind(('', 8125))\n\
             for _ in range(999): s.sendto(bytes(1000), ('127.0.0.1', 8125))\nprint(); input()",
        );
        let unreachable = Child::python(
            "import os, socket; s = socket.socket(socket.AF_UNIX); s.bind('/mnt/s'); s.listen(); os.remove('/mnt/s'); print(); input()",
        );
        let writer =
            Child::script("exec 3> /mnt/data/a; mount -t tmpfs over /mnt/data; echo; read line");
        let editor = Child::script("cd /mnt/content; exec 3< /dev/null; echo; read line");
        let mut server = Server::start();
        let mut diagnosis = server.diagnose();
        let active = row(&diagnosis["active"], "pid", healthy.pid())["what"].to_string();
        assert!(active.contains("/mnt/660 (open only to root and gid 0)"), "{active}");
        assert!(active.contains("/mnt/666") && !active.contains("666 ("), "{active}");
        let leads = diagnosis["leads"].take();
        assert_eq!(
            pids(&leads),
            [&slow, &unreachable, &writer, &editor].map(Child::pid),
            "{leads}"
        );
        assert!(server.call("network_ports", json!({}))[0]["dropped_datagrams"].as_u64() > Some(0));
    });
}

#[test]
#[ignore = "needs root"]
fn closed_connections_that_take_all_ephemeral_ports_are_found_and_half_are_not() {
    in_namespaces(|| {
        output(
            "cd /proc/sys/net/ipv4; echo 40000 40099 > ip_local_port_range; echo 0 > tcp_tw_reuse",
        );
        let listener = TcpListener::bind("127.0.0.1:7000").unwrap();
        let request = |_| {
            drop(TcpStream::connect("127.0.0.1:7000").unwrap());
            listener.accept().unwrap();
        };
        (0..50).for_each(request);
        assert!(!kinds(&Server::start().diagnose()).contains(&"ephemeral_ports"));
        (0..45).for_each(request);
        let evidence = finding(&Server::start().diagnose(), "ephemeral_ports")["evidence"].clone();
        assert_contains(&evidence, "95 of the 100 ephemeral ports");
    });
}

#[test]
#[ignore = "needs root"]
fn what_a_job_leaves_behind_and_a_busy_workers_client_are_leads() {
    in_namespaces(|| {
        let leave = "setsid sh -c 'for run in 1 2 3 4 5 6; do (exec tail -f /dev/null 3< / &); sleep 1.2; done; echo; read line'";
        let _job = Child::script(&format!("exec {leave}"));
        let worker = Child::python(
            "import socket; s = socket.create_server(('', 7000)); print(); c = s.accept()\nwhile True: pass",
        );
        let client = Child::python(
            "import socket; s = socket.create_connection(('127.0.0.1', 7000)); print(); input()",
        );
        let mut server = Server::start();
        std::thread::sleep(Duration::from_secs(1));
        let leads = server.diagnose()["leads"].take();
        let left = &row(&leads, "name", "tail")["what"];
        assert_contains(left, "the oldest of 6");
        assert_contains(left, "for run in");
        assert_contains(
            &row(&leads, "pid", worker.pid())["what"],
            &format!("(pid {})", client.pid()),
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_peer_that_acknowledges_nothing_and_a_port_only_for_ipv6_are_leads() {
    in_namespaces(|| {
        output("ip address add 10.0.0.1/32 dev lo");
        let _peer = TcpListener::bind("10.0.0.1:7000").unwrap();
        let client = Child::python(
            "import socket; s = socket.create_connection(('10.0.0.1', 7000), None, ('127.0.0.1', 0)); print(); input(); s.send(b'x'); input()",
        );
        output("ip address del 10.0.0.1/32 dev lo");
        client.send_line();
        let listening = |addresses: &str| {
            Child::python(&format!(
                "import socket; kept = [socket.create_server(it, family=10 if ':' in it[0] else 2) for it in {addresses}]; print(); input()"
            ))
        };
        let narrow = listening("[('::1', 3000)]");
        let _wide = listening("[('::1', 3001), ('127.0.0.1', 3001)]");
        wait_for("retransmissions", || output("ss -ti").contains("backoff:4"));
        let leads = Server::start().diagnose()["leads"].take();
        assert_eq!(pids(&leads), [client.pid(), narrow.pid()], "{leads}");
        assert_contains(&leads[0]["what"], "reach 10.0.0.1:7000, which acknowledges nothing");
        assert_contains(&leads[1]["what"], "only on [::1]:3000");
    });
}
