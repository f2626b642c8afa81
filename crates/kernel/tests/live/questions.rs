//! Each question that people ask, staged and then answered in one call.

use std::fs::File;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::server::{Server, assert_contains, finding, pids, row};
use crate::support::stage::{Child, SPIN, alone, example, folder, output, wait_for};

#[test]
fn why_is_it_slow() {
    let _turn = alone();
    let hog = Child::shell(SPIN);
    let mut server = Server::start();
    // One busy core stands in for all of them, however many there are.
    server.call("threshold_set", json!({"cpu": 1, "mem": 100, "disk": 100}));
    let diagnosis = server.diagnose();
    assert!(pids(&finding(&diagnosis, "cpu")["blame"]).contains(&hog.pid()), "{diagnosis}");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs shares of memory")]
fn what_is_eating_memory_even_when_it_is_forty_small_workers() {
    let (mut server, folder) = (Server::start(), folder());
    let big = Child::named(&folder, "eater-big", &["mebibytes:60"]);
    let workers: Vec<_> =
        (0..40).map(|_| Child::named(&folder, "eater-small", &["mebibytes:3"])).collect();
    let top = server.call("processes_top", json!({"sort": "memory", "filter": "eater-"}));
    assert_eq!(top[0]["pid"], big.pid());

    let group = server
        .call("processes_top", json!({"sort": "memory", "filter": "eater-", "group_by": "name"}))
        [0]
    .take();
    assert_eq!([&group["name"], &group["count"]], [&json!("eater-small"), &json!(40)]);
    let resident: u64 =
        workers.iter().map(|worker| server.info(worker.pid())["mem_bytes"].as_u64().unwrap()).sum();
    assert!(
        ((120 << 20)..resident - (20 << 20)).contains(&group["mem_bytes"].as_u64().unwrap()),
        "{group}"
    );
}

#[test]
fn what_is_writing_to_disk() {
    let (_turn, folder) = (alone(), folder());
    let writer = Child::actor(&[&format!("write:{}/log", folder.path().display())]);
    let idle = Child::actor(&[&format!("open:{}/log", folder.path().display())]);
    let rows =
        Server::start().call("processes_top", json!({"sort": "io", "filter": folder.path()}));
    assert_eq!(pids(&rows), [writer.pid(), idle.pid()]);
    assert!(rows[0]["write_bytes_per_sec"].as_u64() > Some(0), "{rows}");
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs cancelled writes")]
fn a_file_that_is_deleted_before_it_reaches_the_disk_is_no_traffic() {
    let (_turn, folder) = (alone(), folder());
    let script = format!(
        "import os; print()\nwhile True:\n with open('{0}/a', 'wb') as a: a.write(bytes(65536))\n os.remove('{0}/a')",
        folder.path().display()
    );
    let churner = Child::python(&script);
    let rows =
        Server::start().call("processes_top", json!({"sort": "io", "filter": folder.path()}));
    let counter = |key| -> f64 {
        let io = churner.proc_file("io");
        io.lines().find_map(|line| line.strip_prefix(key)).unwrap().parse().unwrap()
    };
    // The filesystem's own journal is all that is really written.
    let (dirtied, rate) =
        (counter("write_bytes: "), rows[0]["write_bytes_per_sec"].as_f64().unwrap());
    assert!(
        counter("cancelled_write_bytes: ") > dirtied / 2.0 && rate < dirtied,
        "{rate} of {dirtied}"
    );
}

#[test]
fn what_holds_this_port() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _connection = (TcpStream::connect(address).unwrap(), listener.accept().unwrap());
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut server = Server::start();

    let sockets = server.call("network_ports", json!({"port": address.port()}));
    let listening = row(&sockets, "state", "Listen");
    assert_eq!(
        [&listening["pid"], &listening["address"]],
        [&json!(std::process::id()), &json!("127.0.0.1")]
    );
    assert_eq!(row(&sockets, "remote", address.to_string())["state"], "Established");
    let all = server.call("network_ports", json!({}));
    assert_eq!(row(&all, "port", udp.local_addr().unwrap().port())["protocol"], "udp");
    assert!(all.as_array().unwrap().iter().all(|socket| socket["state"] == "Listen"));
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs open files")]
fn who_has_this_file_open() {
    let (mut server, folder) = (Server::start(), folder());
    let (file, link) = (folder.path().join("data"), folder.path().join("link"));
    std::fs::write(&file, vec![1; 8 << 20]).unwrap();
    std::fs::hard_link(&file, &link).unwrap();
    File::create(folder.path().join("dat")).unwrap();
    let reader = Child::actor(&[&format!("open:{}", file.display())]);
    let runner = Child::named(&folder, "program", &[]);
    let dweller = Child::ready(
        std::process::Command::new("sh").args(["-c", "echo; read a"]).current_dir(&folder),
    );
    let mut holders = |path: &std::path::Path| {
        server.call("file_holders", json!({"path": path}))["holders"].take()
    };

    assert_eq!(pids(&holders(&link)), [reader.pid()]);
    assert_eq!(pids(&holders(&folder.path().join("dat"))), [0; 0]);
    let maps = reader.proc_file("maps");
    let library = maps.split_whitespace().find(|word| word.contains("/libc")).unwrap();
    row(&holders(library.as_ref()), "how", "mapped");
    let under = holders(folder.path());
    let how = [&reader, &runner, &dweller].map(|child| &row(&under, "pid", child.pid())["how"]);
    assert_eq!(how, ["open", "executable", "cwd"]);

    [&file, &link].map(std::fs::remove_file).into_iter().for_each(Result::unwrap);
    assert_eq!(holders(&file)[0]["deleted"], true);
    let deleted = holders("".as_ref());
    assert_eq!(row(&deleted, "pid", reader.pid())["path"], json!(file));
    assert!(
        server
            .refusal("file_holders", json!({"path": link}))
            .contains("nothing that this user can see")
    );
}

#[test]
fn what_did_this_process_start() {
    let (mut server, parent) = (Server::start(), Child::shell("cat | sh -c 'cat; :'"));
    let has_child = |pid: &u32| !output(&format!("ps -o pid= --ppid {pid} || :")).is_empty();
    wait_for("the pipeline", || parent.children().iter().any(has_child));
    let answer = server.call("processes_tree", json!({"pid": parent.pid()}));
    assert_eq!(answer["ancestors"][0]["pid"], std::process::id());
    let depths: Vec<_> =
        answer["tree"].as_array().unwrap().iter().map(|row| &row["depth"]).collect();
    assert_eq!(depths, [0, 1, 1, 2]);
}

#[test]
fn what_spiked_earlier() {
    let _turn = alone();
    let (spike, mut server) = (Child::shell(SPIN), Server::start());
    // Each of these calls takes a sample.
    server.call("system_history", json!({}));
    let mut actor = std::process::Command::new(example("actor"));
    let growth = Child::ready(actor.arg0("actor").arg("mebibytes:200"));
    server.call("system_history", json!({}));
    let (spike_pid, growth_pid) = (spike.pid(), growth.pid());
    drop((spike, growth));
    let history = server.call("system_history", json!({"seconds": 60}));
    assert_eq!(row(&history["peaks"][0]["blame"], "pid", spike_pid)["exited"], true);
    let grown = row(&history["memory_growth"], "pid", growth_pid);
    assert_eq!(grown["exited"], true);
    assert_contains(&grown["cmd"], "mebibytes:200");
}
