//! `folder_usage`, against `du`.

use serde_json::json;

use crate::support::server::{Server, assert_contains, pids, row};
use crate::support::stage::{Child, folder, output};

pub fn du(path: &str) -> u64 {
    output(&format!("du -sxB1 {path} | cut -f1")).trim().parse().unwrap()
}

#[test]
fn the_total_is_that_of_du_and_the_parts_lie_at_any_depth() {
    let folder = folder();
    let root = folder.path().to_str().unwrap();
    output(&format!(
        "cd {root}; mkdir -p a/b/c/d many; head -c 9M /dev/urandom > a/b/c/d/big; ln a/b/c/d/big a/b/c/d/big2
         truncate -s 1G sparse; ln -s /usr link; touch -d yesterday a/b/c/d/big
         head -c 6M /dev/urandom | split -b 4096 -a 4 - many/; sync -f ."
    ));
    let usage = Server::start().call("folder_usage", json!({"path": format!(" {root}/ ")}));
    assert_eq!(
        json!([usage["total_bytes"], usage["complete"], usage["recently_written"]]),
        json!([du(root), true, []])
    );
    let [file, many] = &usage["largest"].as_array().unwrap()[..] else { panic!("{usage}") };
    assert_contains(&file["path"], "a/b/c/d/big");
    assert_eq!(usage["most_entries"], json!({"path": many["path"], "entries": 1536}));
    assert_eq!(
        json!([many["path"], many["size_bytes"]]),
        json!([format!("{root}/many"), du(&format!("{root}/many"))])
    );
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs open files")]
fn a_file_that_is_being_written_names_its_writer_and_not_its_reader() {
    let folder = folder();
    let log = folder.path().join("log").display().to_string();
    let writer =
        Child::script(&format!("exec 3> {log}; head -c 2M /dev/urandom >&3; echo; read line"));
    let _reader = Child::actor(&[&format!("open:{log}")]);
    let usage = Server::start().call("folder_usage", json!({"path": folder.path()}));
    assert_eq!(pids(&row(&usage["recently_written"], "path", log)["writers"]), [writer.pid()]);
}

#[test]
fn a_missing_path_and_a_file_are_refused() {
    let mut server = Server::start();
    assert_contains(
        &server.refusal("folder_usage", json!({"path": "/no/such"})),
        "/no/such does not exist",
    );
    assert_contains(
        &server.refusal("folder_usage", json!({"path": "/etc/passwd"})),
        "is not a folder",
    );
}

#[test]
fn files_that_differ_only_in_their_numbers_are_summed_up() {
    let folder = folder();
    let root = folder.path().to_str().unwrap();
    output(&format!(
        "cd {root}; head -c 20M /dev/urandom | split -d -a 3 -b 64K - bin.; head -c 64K /dev/urandom > other.1"
    ));
    let usage = Server::start().call("folder_usage", json!({"path": root}));
    let numbered = &row(&usage["largest"], "path", root)["numbered"];
    assert_eq!(json!([numbered["names"], numbered["files"]]), json!(["bin.*", 320]), "{usage}");
}
