//! What needs root: crowds, mounts and other users. Each test reruns itself as pid 1 of new
//! namespaces, where it can see and touch nothing else.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::server::{Server, XTOP, pids, row};
use crate::stage::{Child, alone, copy, output};

const NOBODY: u32 = 65534;

fn in_namespaces(test: impl FnOnce()) {
    if std::process::id() == 1 {
        output("mount -t tmpfs -o size=256m scratch /mnt && ip link set lo up");
        return test();
    }
    let _turn = alone();
    let mut command = Command::new("unshare");
    command.args(["-pfn", "--kill-child", "--mount-proc"]).arg(std::env::current_exe().unwrap());
    let inner = command
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&inner.stdout) + String::from_utf8_lossy(&inner.stderr);
    assert!(inner.status.success() && report.contains("1 passed"), "{report}");
}

fn as_nobody_with_64_descriptors() -> Server {
    if !Path::new("/mnt/xtop").exists() {
        copy(XTOP.as_ref(), "/mnt/xtop".as_ref());
    }
    let mut command = Command::new("sh");
    Server::start_as(
        command
            .args(["-c", "ulimit -n 64; exec /mnt/xtop mcp"])
            .uid(NOBODY)
            .gid(NOBODY)
            .current_dir("/"),
    )
}

fn sleeper(program: &str) -> Child {
    Child(Command::new(program).arg("1000").stdin(Stdio::null()).spawn().unwrap())
}

fn threads(server: &Server) -> usize {
    std::fs::read_dir(format!("/proc/{}/task", server.child.pid())).unwrap().count()
}

fn notes(result: &Value) -> String {
    result["structuredContent"]["notes"].to_string()
}

#[test]
#[ignore = "needs root"]
fn a_miner_among_5000_is_the_first_alert_until_it_exits_even_for_a_starved_user() {
    in_namespaces(|| {
        let _crowd: Vec<_> = (0..5000).map(|_| sleeper("sleep")).collect();
        copy("/bin/sleep".as_ref(), "/mnt/xmrig".as_ref());
        for start in [Server::start, as_nobody_with_64_descriptors] {
            let miner = sleeper("/mnt/xmrig");
            let mut server = start();
            let first = server.call("process_alerts", json!({}))[0].take();
            assert_eq!(
                [&first["pid"], &first["severity"]],
                [&json!(miner.pid()), &json!("Critical")]
            );
            drop(miner);
            assert_eq!(server.call("alerts_status", json!({}))["critical"], 0);
            assert_eq!(server.call("system_summary", json!({}))["processes"], 5002);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn pid_1_an_ancestor_and_another_user_are_refused() {
    in_namespaces(|| {
        let stranger = Child::spawn(Command::new("cat").uid(NOBODY).current_dir("/"));
        let mut server =
            Server::start_as(Command::new("sh").args(["-c", &format!("{XTOP} mcp; :")]));
        for (pid, reason) in [
            (1, "init process"),
            (server.child.pid(), "ancestor"),
            (stranger.pid(), "another user (nobody)"),
        ] {
            let refusal = server.refusal("process_kill", json!({"pid": pid, "force": true}));
            assert!(refusal.contains(reason), "{refusal}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_reused_pid_is_a_new_process() {
    in_namespaces(|| {
        let (mut server, old) = (Server::start(), sleeper("sleep"));
        let pid = old.pid();
        assert_eq!(server.search("^sleep$", "name"), [pid]);
        drop(old);
        std::fs::write("/proc/sys/kernel/ns_last_pid", (pid - 1).to_string()).unwrap();
        let new = Child::actor(&[]);
        assert_eq!((new.pid(), server.search("^(actor|sleep)$", "name")), (pid, vec![pid]));
        assert_eq!(server.info(pid)["name"], "actor");
    });
}

#[test]
#[ignore = "needs root"]
fn an_ordinary_user_is_told_what_is_hidden() {
    in_namespaces(|| {
        let listener = std::net::TcpListener::bind("127.0.0.1:3000").unwrap();
        let mut server = as_nobody_with_64_descriptors();
        let init = server.info(1);
        assert_eq!(
            [&init["user"], &init["uid"], &init["exe"]],
            [&json!("root"), &json!(0), &json!("?")]
        );
        let socket = server
            .call("network_ports", json!({"port": listener.local_addr().unwrap().port()}))[0]
            .take();
        assert_eq!([&socket["owner"], &socket["user"]], ["hidden", "root"]);
        assert!(notes(&server.result("file_holders", json!({}))).contains("hidden from this user"));

        output("mount -o remount,hidepid=2 /proc");
        for mut server in [server, as_nobody_with_64_descriptors()] {
            let result = server.result("processes_top", json!({}));
            assert!(pids(&result["structuredContent"]["items"]).contains(&server.child.pid()));
            assert!(notes(&result).contains("Partial view"), "{result}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_blocked_cmdline_spares_the_rest_and_takes_one_thread() {
    in_namespaces(|| {
        let (blocked, other) = (Child::actor(&["unreadable"]), Child::actor(&["readable"]));
        output(&format!(
            "mkfifo /mnt/fifo && mount --bind /mnt/fifo /proc/{}/cmdline",
            blocked.pid()
        ));
        let mut server = Server::start();
        for _ in 0..20 {
            let result = server.result("processes_search", json!({"pattern": "actor"}));
            let rows = &result["structuredContent"]["items"];
            assert!(row(rows, "pid", other.pid())["cmd"].as_str().unwrap().ends_with("readable"));
            assert_eq!(row(rows, "pid", blocked.pid())["cmd"], "?");
            assert!(notes(&result).contains("Partial view"));
        }
        assert!(threads(&server) <= 7);
        assert!(server.finish().success());
    });
}

#[test]
#[ignore = "needs root"]
fn a_server_that_may_start_no_thread_still_answers() {
    in_namespaces(|| {
        copy(XTOP.as_ref(), "/mnt/xtop".as_ref());
        let mut command = Command::new("prlimit");
        let mut server = Server::start_as(
            command.args(["--nproc=1", "/mnt/xtop", "mcp"]).uid(NOBODY).current_dir("/"),
        );
        assert_eq!(
            (server.call("system_summary", json!({}))["processes"].take(), threads(&server)),
            (json!(2), 1)
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_mount_whose_daemon_has_died_is_reported() {
    in_namespaces(|| {
        drop(mount_fuse("/mnt/gone".as_ref()));
        assert!(
            notes(&Server::start().result("disks_usage", json!({})))
                .contains("/mnt/gone does not answer")
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_outlives_its_main_thread_is_alive() {
    in_namespaces(|| {
        let script = "import ctypes, threading, time; held = open('/mnt/a', 'w'); print(flush=True); \
            threading.Thread(target=time.sleep, args=[99]).start(); ctypes.CDLL(None).pthread_exit(0)";
        let child = Child::ready(Command::new("python3").args(["-c", script]));
        crate::stage::eventually(|| child.proc_file("stat").contains(") Z "));
        let mut server = Server::start();
        let info = server.info(child.pid());
        assert!(
            info["state"] != "Zombie" && info["mem_bytes"] != 0 && info["exe"] != "?",
            "{info}"
        );
        assert_eq!(
            pids(&server.call("file_holders", json!({"path": "/mnt/a"}))["holders"]),
            [child.pid()]
        );
    });
}

/// Mounts a FUSE filesystem, and returns the daemon's end.
fn mount_fuse(point: &Path) -> File {
    let mut device = File::options().read(true).write(true).open("/dev/fuse").unwrap();
    let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
    std::fs::create_dir(point).unwrap();
    let options = std::ffi::CString::new(options).unwrap();
    rustix::mount::mount("dead", point, "fuse.dead", rustix::mount::MountFlags::empty(), &*options)
        .unwrap();
    let mut request = vec![0; 1 << 20];
    assert!(device.read(&mut request).unwrap() > 16);
    // The reply to INIT: its length, no error, the request's id, and protocol 7.31.
    let head = [
        &80_u32.to_ne_bytes(),
        &[0; 4],
        &request[8..16],
        &7_u32.to_ne_bytes(),
        &31_u32.to_ne_bytes(),
    ]
    .concat();
    device.write_all(&[head, vec![0; 56]].concat()).unwrap();
    device
}

#[test]
#[ignore = "needs root"]
fn a_dead_mount_spares_the_rest_and_does_not_keep_the_server() {
    in_namespaces(|| {
        // A daemon that takes every request and answers none.
        let mut device = mount_fuse("/mnt/dead".as_ref());
        std::thread::spawn(move || while device.read(&mut vec![0; 1 << 20]).is_ok() {});
        let mut server = Server::start();
        for _ in 0..20 {
            let result = server.result("disks_usage", json!({}));
            let rows = &result["structuredContent"]["items"];
            assert!(row(rows, "mount", "/mnt/dead")["used_pct"].is_null());
            assert_eq!(row(rows, "mount", "/mnt")["total_bytes"], 256 << 20);
            assert!(notes(&result).contains("/mnt/dead does not answer"));
        }
        row(&server.call("system_diagnose", json!({}))["findings"], "kind", "dead_mount");
        assert!(threads(&server) <= 7);
        assert!(server.finish().success());
    });
}

#[test]
#[ignore = "needs root"]
fn which_disk_is_full_and_df_agrees() {
    in_namespaces(|| {
        let mut server = Server::start();
        server.call("disks_usage", json!({}));
        output(
            "cd /mnt && mkdir full again1 again2 image && mount -t tmpfs -o size=400k,nr_inodes=50 small full \
             && head -c 388k /dev/zero > full/a && mount --bind full again1 && mount --bind full again2 \
             && mount -t tmpfs -o size=4k image image && echo > image/a && mount -o remount,ro image",
        );
        let disks = server.call("disks_usage", json!({}));
        assert_eq!(
            disks.as_array().unwrap().iter().filter(|disk| disk["device"] == "small").count(),
            1
        );
        let keys = [
            "total_bytes",
            "used_bytes",
            "available_bytes",
            "used_pct",
            "inodes_total",
            "inodes_used",
            "inodes_pct",
        ];
        let df = output(
            "df -B1 --output=size,used,avail,pcent,itotal,iused,ipcent /mnt/full | tail -1 | tr -d %",
        );
        let full = row(&disks, "mount", "/mnt/full");
        assert_eq!(keys.map(|key| full[key].to_string()), *Vec::from_iter(df.split_whitespace()));
        let findings = server.call("system_diagnose", json!({}))["findings"].to_string();
        assert!(
            findings.contains("/mnt/full has used 97%") && !findings.contains("/mnt/image"),
            "{findings}"
        );
    });
}

#[test]
#[ignore = "needs root"]
fn ps_ss_and_lsof_agree() {
    in_namespaces(|| {
        let _tcp = ["127.0.0.1:3000", "[::1]:3001"]
            .map(|address| std::net::TcpListener::bind(address).unwrap());
        let _udp =
            ["0.0.0.0:53", "[::]:54"].map(|address| std::net::UdpSocket::bind(address).unwrap());
        output("echo > /mnt/a");
        let children = [["open:/mnt/a", "threads:3"], ["open:/mnt/a", "mebibytes:9"], ["a b", "c"]]
            .map(|it| Child::actor(&it));
        let mut server = Server::start();
        let words = |text: String| Vec::from_iter(text.split_whitespace().map(String::from));

        for pid in children.iter().map(Child::pid) {
            crate::stage::eventually(|| {
                let it = server.info(pid);
                let text = |key: &str| it[key].as_str().map_or(it[key].to_string(), String::from);
                let kib = it["mem_bytes"].as_u64().unwrap() / 1024;
                let ours = format!(
                    "{kib} {}",
                    ["ppid", "threads", "uid", "user", "name", "cmd"].map(text).join(" ")
                );
                words(ours)
                    == words(output(&format!(
                        "ps -ww -o rss=,ppid=,nlwp=,uid=,user=,comm=,args= -p {pid}"
                    )))
            });
        }

        let sockets = server.call("network_ports", json!({}));
        let ss = output("ss -Htulpn");
        assert_eq!(sockets.as_array().unwrap().len(), ss.lines().count());
        for line in ss.lines().map(|line| words(line.into())) {
            let socket =
                row(&sockets, "port", line[4].rsplit(':').next().unwrap().parse::<u16>().unwrap());
            assert!(
                socket["protocol"] == line[0]
                    && line[6].contains(&format!("pid={},", socket["pid"]))
            );
        }

        let holders = pids(&server.call("file_holders", json!({"path": "/mnt/a"}))["holders"]);
        assert_eq!(
            Vec::from_iter(holders.iter().map(u32::to_string)),
            words(output("lsof -t /mnt/a"))
        );
    });
}
