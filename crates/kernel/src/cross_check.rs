//! The incremental reader against a fresh one, and against `sysinfo`.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use xtop_plugin_samurai::Machine;
use xtop_plugin_samurai::machine::{Detail, Identity, Process, Scope, State};

use crate::host::Live;
use crate::linux::Linux;
use crate::portable::Portable;

/// A shell that changes its folder, then its program, each when it is sent a line.
fn changeling() -> Child {
    let script = "read a; cd /; read a; exec cat";
    Command::new("sh")
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

fn wait_until_asleep(child: &Child) {
    let read = |file| std::fs::read_to_string(format!("/proc/{}/{file}", child.id())).unwrap();
    while !read("stat").contains(") S ") {
        std::thread::yield_now();
    }
}

fn begin(machine: &mut impl Live) {
    machine.begin(Instant::now() + Duration::from_secs(60), Duration::from_secs(1));
}

/// This process's children. Other processes change as they please.
fn view(machine: &mut impl Live, children: &[u32]) -> Vec<(u32, State, Option<u64>, Identity)> {
    begin(machine);
    machine.read(Scope::All, &[Detail::Program, Detail::Memory]).unwrap();
    let ours = |process: &&Process| {
        children.contains(&process.pid) && process.ppid == Some(std::process::id())
    };
    machine
        .processes()
        .filter(ours)
        .map(|it| (it.pid, it.state, it.memory, Identity::clone(&it.program)))
        .collect()
}

fn end(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn the_incremental_reader_matches_a_fresh_one_under_churn() {
    use std::io::Write;

    let (mut incremental, mut children, mut ever) =
        (Linux::open().unwrap(), Vec::new(), Vec::new());
    for round in 0..60 {
        children.push(changeling());
        ever.extend(children.last().map(Child::id));
        writeln!(children[round * 7 % children.len()].stdin.as_ref().unwrap()).unwrap();
        if round % 3 == 2 {
            end(children.remove(round * 5 % children.len()));
        }
        children.iter().for_each(wait_until_asleep);
        let view_now = view(&mut incremental, &ever);
        assert_eq!(view_now.len(), children.len());
        assert_eq!(view_now, view(&mut Linux::open().unwrap(), &ever));
    }
    children.into_iter().for_each(end);
}

#[test]
fn the_linux_reader_matches_sysinfo() {
    let child = changeling();
    wait_until_asleep(&child);
    let (mut linux, mut portable) = (Linux::open().unwrap(), Portable::open().unwrap());
    let ours = view(&mut linux, &[child.id()]);
    assert_eq!((ours.len(), &ours), (1, &view(&mut portable, &[child.id()])));
    let started =
        [linux.process(child.id()), portable.process(child.id())].map(|it| it.unwrap().started);
    assert!(started[0].abs_diff(started[1]) <= Duration::from_secs(2));

    let (ours, theirs) = (linux.system().unwrap(), portable.system().unwrap());
    assert_eq!(
        (ours.cores, ours.memory_total, ours.swap_total),
        (theirs.cores, theirs.memory_total, theirs.swap_total)
    );
    assert!(ours.memory_used.abs_diff(theirs.memory_used) < ours.memory_total / 10);
    assert_eq!(
        (ours.interfaces.len(), linux.hostname()),
        (theirs.interfaces.len(), portable.hostname())
    );

    let (ours, theirs) = (linux.filesystems(false).unwrap(), portable.filesystems(false).unwrap());
    for (ours, theirs) in ours
        .iter()
        .filter_map(|it| Some((it, theirs.iter().find(|other| other.mount == it.mount)?)))
    {
        assert_eq!(ours.space.map(|space| space.total), theirs.space.map(|space| space.total));
    }
    end(child);
}

#[test]
fn sysinfo_kills_and_says_what_it_cannot_do() {
    let (child, mut portable) = (changeling(), Portable::open().unwrap());
    let handle = portable.hold(child.id()).unwrap();
    let terminate = xtop_plugin_samurai::machine::Signal::Terminate;
    assert_eq!(portable.signal(&handle, terminate, Duration::from_secs(5)), Ok(true));
    assert!(portable.sockets(None).unwrap_err().to_string().contains("Linux-only"));
    end(child);
}
