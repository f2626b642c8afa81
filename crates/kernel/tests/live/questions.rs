//! Each question that people ask, staged and then answered in one call.

use std::fs::File;
use std::net::{TcpListener, TcpStream, UdpSocket};

use serde_json::json;

use crate::server::{Server, pids, row};
use crate::stage::{Child, SPIN, alone, eventually, folder};

#[test]
fn why_is_it_slow() {
    let _turn = alone();
    let hog = Child::shell(SPIN);
    eventually(|| {
        let mut server = Server::start();
        // One busy core stands in for all of them, however many there are.
        server.call("threshold_set", json!({"cpu": 1, "mem": 100, "disk": 100}));
        let diagnosis = server.call("system_diagnose", json!({}));
        let mut findings = diagnosis["findings"].as_array().unwrap().iter();
        findings.any(|finding| finding["kind"] == "cpu" && finding["blame"][0]["pid"] == hog.pid())
    });
}

#[test]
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
    eventually(|| {
        let first = Server::start().call("processes_top", json!({"sort": "io"}))[0].take();
        first["pid"] == writer.pid() && first["write_bytes_per_sec"].as_u64() > Some(0)
    });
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
    eventually(|| {
        server.call("processes_tree", json!({"pid": parent.pid()}))["tree"][0]["total_processes"]
            == 4
    });
    let answer = server.call("processes_tree", json!({"pid": parent.pid()}));
    assert_eq!(answer["ancestors"][0]["pid"], std::process::id());
    let depths: Vec<_> =
        answer["tree"].as_array().unwrap().iter().map(|row| &row["depth"]).collect();
    assert_eq!(depths, [0, 1, 1, 2]);
}

#[test]
fn what_spiked_earlier() {
    let _turn = alone();
    eventually(|| {
        let mut server = Server::start();
        server.call("config_set", json!({"interval_ms": 100}));
        server.call("system_history", json!({}));
        let (spike, growth) = (Child::shell(SPIN), Child::actor(&["mebibytes:200"]));
        let culprits = [spike.pid(), growth.pid()];
        std::thread::sleep(std::time::Duration::from_millis(700));
        drop((spike, growth));
        let history = server.call("system_history", json!({"seconds": 60}));
        let grower = &history["memory_growth"][0];
        pids(&history["peaks"][0]["blame"]).contains(&culprits[0])
            && grower["pid"] == culprits[1]
            && grower["exited"] == true
    });
}
