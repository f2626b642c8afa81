//! Control groups and disks that last as long as a test.

use std::path::Path;

use crate::support::server::Server;
use crate::support::stage::{Child, output, wait_for};

fn assert_throwaway() {
    assert!(Path::new("/etc/xtop-throwaway").exists(), "run these through .ci/real-machine");
}

/// A control group. Its processes end with it.
pub struct Group(String);

impl Group {
    /// `settings` are its files and their values.
    pub fn new(path: &str, settings: &[(&str, &str)]) -> Self {
        assert_throwaway();
        let group = Self(format!("/sys/fs/cgroup/{path}"));
        let parent = Path::new(&group.0).parent().unwrap();
        std::fs::write(parent.join("cgroup.subtree_control"), "+memory +cpu +cpuset +pids")
            .unwrap();
        std::fs::create_dir(&group.0).unwrap();
        settings.iter().for_each(|(file, value)| group.set(file, value));
        group
    }

    pub fn set(&self, file: &str, value: &str) {
        std::fs::write(format!("{}/{file}", self.0), value).unwrap();
    }

    pub fn get(&self, file: &str) -> String {
        std::fs::read_to_string(format!("{}/{file}", self.0)).unwrap()
    }

    /// The script must print a line once it is set up.
    pub fn run(&self, script: &str) -> Child {
        Child::script(&format!("{}; {script}", self.enter()))
    }

    pub fn server(&self) -> Server {
        Server::start_after(&format!("{}; exec", self.enter()))
    }

    fn enter(&self) -> String {
        format!("echo $$ > {}/cgroup.procs", self.0)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.set("cgroup.kill", "1");
        wait_for("an empty group", || std::fs::remove_dir(&self.0).is_ok());
    }
}

/// Runs a script now, and another when the test ends.
pub struct Undo(String);

pub fn set_up(script: &str, undo: &str) -> Undo {
    assert_throwaway();
    output(script);
    Undo(undo.into())
}

impl Drop for Undo {
    fn drop(&mut self) {
        output(&self.0);
    }
}
