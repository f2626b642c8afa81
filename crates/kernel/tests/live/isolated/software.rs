//! Real programs in trouble, each explained by one call. `.ci/run` installs them.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::json;

use super::namespaces::{NOBODY, as_nobody, in_namespaces};
use crate::support::server::{assert_contains, finding, row};
use crate::support::stage::{Child, output, wait_for};

/// Runs a command as an ordinary user, in that user's folder.
fn start(command: &str) -> Child {
    let script = format!(
        "mkdir -p /mnt/home; chown {NOBODY} /mnt/home; cd /mnt/home; export HOME=$PWD
         PATH=$PATH:/usr/sbin:$(echo /usr/lib/postgresql/*/bin)
         exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups {command}"
    );
    Child::spawn(Command::new("sh").args(["-c", &script]).stdout(Stdio::null()))
}

fn wait_for_port(port: u16) {
    wait_for("a listener", || !output(&format!("ss -Htln sport = {port}")).is_empty());
}

fn pid_of(pattern: &str) -> u32 {
    let find = || output(&format!("pgrep -f '^{pattern}' || :")).trim().parse().ok();
    wait_for(pattern, || find().is_some());
    find().unwrap()
}

#[test]
#[ignore = "needs root"]
fn nginx_at_its_descriptor_limit() {
    in_namespaces(|| {
        let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|it| format!("{it}_temp_path /mnt/home;"));
        let config = format!(
            "daemon off; pid /mnt/home/pid; error_log /dev/null; worker_rlimit_nofile 64; events {{}}
             http {{ access_log off; {} server {{ listen 8080; }} }}",
            folders.concat()
        );
        std::fs::write("/mnt/nginx.conf", config).unwrap();
        let master = start("nginx -e /dev/null -c /mnt/nginx.conf");
        let worker = pid_of("nginx: worker");
        let _clients = [(); 100].map(|()| TcpStream::connect("127.0.0.1:8080").unwrap());
        wait_for("the limit", || std::fs::exists(format!("/proc/{worker}/fd/63")).unwrap());
        let open = output(&format!("ls /proc/{worker}/fd")).lines().count();

        let info = as_nobody("exec").info(worker);
        assert_eq!([&info["descriptors"]["open"], &info["descriptors"]["limit"]], [open, 64]);
        assert_eq!(info["descriptors"]["most"][0]["what"], "TCP connection on port 8080");
        assert!(info["listening"][0]["queue"]["waiting"].as_u64() > Some(30), "{info}");
        assert_eq!(info["managed_by"]["pid"], master.pid());
        let diagnosis = as_nobody("exec").diagnose();
        assert_eq!(finding(&diagnosis, "descriptors")["blame"][0]["pid"], worker);
    });
}

#[test]
#[ignore = "needs root"]
fn postgresql_under_60_clients() {
    in_namespaces(|| {
        assert!(start("initdb --no-sync -A trust db").0.wait().unwrap().success());
        let _server = start("postgres -D db -k /mnt/home -c fsync=off -c log_min_messages=fatal");
        wait_for("the database", || {
            start("pgbench -q -h 127.0.0.1 -i -I dtp postgres 2> /dev/null")
                .0
                .wait()
                .unwrap()
                .success()
        });
        std::fs::write("/mnt/query", "select 1").unwrap();
        let clients = start("pgbench -n -h 127.0.0.1 -c 60 -T 1000 -f /mnt/query postgres");
        wait_for("the clients", || {
            output("ss -Htn state established dport = 5432").lines().count() == 60
        });

        let rows = as_nobody("exec").call("network_connections", json!({"port": 5432}));
        let (client, server) = (row(&rows, "pid", clients.pid()), row(&rows, "name", "postgres"));
        assert_eq!(json!([client["count"], client["peer_name"]]), json!([60, "postgres"]));
        assert_eq!(
            json!([server["count"], server["peer_pid"]]),
            json!([60, clients.pid()]),
            "{rows}"
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_jvm_with_one_spinning_thread() {
    in_namespaces(|| {
        let source = r#"class App { public static void main(String[] a) { new Thread(() -> { for (;;); }, "report-builder").start(); } }"#;
        std::fs::write("/mnt/App.java", source).unwrap();
        let jvm = start("java -XX:-UsePerfData /mnt/App.java");
        let running = || output(&format!("ps -L -o state=,comm= -p {} | grep ^R || :", jvm.pid()));
        wait_for("a second of spinning", || {
            running() == "R report-builder\n"
                && output(&format!("ps -L -o times=,comm= -p {}", jvm.pid())).contains("1 report")
        });
        let info = as_nobody("exec").info(jvm.pid());
        assert_eq!(info["busiest_threads"][0]["name"], "report-builder", "{info}");
        assert!(info["idle_threads"]["mutex"].as_u64() > Some(5), "{info}");
    });
}

#[test]
#[ignore = "needs root"]
fn npm_run_leaves_node_on_its_port_unless_the_tree_is_ended() {
    in_namespaces(|| {
        let run = |port: u16| {
            let script = format!("node -e 'require(\"net\").createServer().listen({port})'; :");
            std::fs::write("/mnt/package.json", json!({"scripts": {"dev": script}}).to_string())
                .unwrap();
            let npm = start("npm --no-update-notifier --prefix /mnt run dev");
            wait_for_port(port);
            npm
        };
        let mut server = as_nobody("exec");
        let (first, second) = (run(3000), run(3001));
        let answer = server.call("process_kill", json!({"pid": first.pid()}));
        assert_eq!(row(&answer["survivors"], "name", "node")["ports"], json!([3000]));
        let answer = server.call("process_kill", json!({"pid": second.pid(), "tree": true}));
        assert_eq!(json!([answer["killed"], output("ss -Htln sport = 3001")]), json!([true, ""]));
    });
}

#[test]
#[ignore = "needs root"]
fn supervisord_restarts_its_program_until_the_suggested_command_is_run() {
    in_namespaces(|| {
        let config = "[supervisord]\nnodaemon=true\nchildlogdir=/mnt/home\n[unix_http_server]\nfile=/mnt/home/socket\n\
            [rpcinterface:supervisor]\nsupervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n\
            [supervisorctl]\nserverurl=unix:///mnt/home/socket\n[program:job]\ncommand=sleep 1000\nstartsecs=0\nautorestart=true\n";
        std::fs::write("/mnt/s.conf", config).unwrap();
        let _supervisor = start("supervisord -c ../s.conf");
        let restarted = as_nobody("exec")
            .call("process_kill", json!({"pid": pid_of("sleep 1000")}))["restarted"]
            .take();
        assert_eq!(
            json!([restarted["pid"], restarted["by"]]),
            json!([pid_of("sleep 1000"), "supervisord"])
        );
        assert_contains(&output(restarted["stop_command"].as_str().unwrap()), "job: stopped");
    });
}
