//! The incremental reader against a fresh one, and against the portable one.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use strum::VariantArray;
use xtop_plugin_samurai::Machine;
use xtop_plugin_samurai::machine::{
    Budget, Detail, Hint, Process, Scope, Signal, Socket, SocketOwner, SocketQuery, Unattended,
    Window,
};

use crate::linux::Linux;
use crate::portable::Portable;
use crate::rates::Metered;

const SHARED_DETAILS: &[Detail] =
    &[Detail::State, Detail::Program, Detail::Memory, Detail::Exe, Detail::Cwd];

/// A shell that opens a file and changes its folder, then its program, each when it is sent a line.
fn changeling() -> Child {
    let script = "read a; exec 3< /dev/null; cd /; read a; exec cat";
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
}

fn wait_until_asleep(child: &Child) {
    let read = |file| std::fs::read_to_string(format!("/proc/{}/{file}", child.id())).unwrap();
    while !read("stat").contains(") S ") || read("wchan") == "0" {
        std::thread::yield_now();
    }
}

fn begin(machine: &mut impl Machine) {
    let budget =
        Budget { deadline: Instant::now() + Duration::from_secs(60), caller: Arc::new(Unattended) };
    machine.begin(&budget, Window::AtMost(Duration::from_secs(2)));
}

/// This process's children. Other processes change as they please.
fn view(machine: &mut impl Machine, children: &[u32], details: &[Detail]) -> Vec<Process> {
    begin(machine);
    let mut processes = machine.processes(Scope::All, details).unwrap().found;
    processes.retain(|it| children.contains(&it.pid) && it.ppid == Some(std::process::id()));
    processes
}

fn linux() -> Metered<Linux> {
    Metered::new(Linux::open().unwrap())
}

fn portable() -> Metered<Portable> {
    Metered::new(Portable::open().unwrap())
}

fn end(mut child: Child) {
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn the_incremental_reader_matches_a_fresh_one_under_churn() {
    let details = [
        Detail::Program,
        Detail::Threads,
        Detail::Descriptors,
        Detail::Memory,
        Detail::MemoryBound,
        Detail::Exe,
        Detail::Cgroups,
    ];
    let (mut incremental, mut children, mut ever) = (linux(), Vec::new(), Vec::new());
    // It reads so few processes that it keeps their files open.
    let mut keeping = linux();
    for round in 0..60 {
        children.push(changeling());
        ever.extend(children.last().map(Child::id));
        writeln!(children[round * 7 % children.len()].stdin.as_ref().unwrap()).unwrap();
        if round % 3 == 2 {
            end(children.remove(round * 5 % children.len()));
        }
        children.iter().for_each(wait_until_asleep);
        let view_now = view(&mut incremental, &ever, &details);
        assert_eq!(view_now.len(), children.len());
        assert_eq!(view_now, view(&mut linux(), &ever, &details));
        begin(&mut keeping);
        let pids = Vec::from_iter(children.iter().map(Child::id));
        assert_eq!(view_now, keeping.processes(Scope::Only(&pids), &details).unwrap().found);
    }
    children.into_iter().for_each(end);
}

#[test]
fn the_linux_reader_matches_sysinfo() {
    let child = changeling();
    wait_until_asleep(&child);
    let (mut linux, mut portable) = (linux(), portable());
    let ours = view(&mut linux, &[child.id()], SHARED_DETAILS).remove(0);
    let theirs = view(&mut portable, &[child.id()], SHARED_DETAILS).remove(0);
    assert!(ours.started.unwrap().abs_diff(theirs.started.unwrap()) <= Duration::from_secs(2));
    assert_eq!(
        Process {
            started: theirs.started,
            group: None,
            last_core: None,
            children_faults: 0,
            ..ours
        },
        theirs
    );

    assert_eq!(linux.cpu().unwrap().cores, portable.cpu().unwrap().cores);
    assert_eq!(linux.interfaces().unwrap().len(), portable.interfaces().unwrap().len());
    let (linux, portable) = (linux.gauges(), portable.gauges());
    assert_eq!(
        (linux.hostname(), linux.user_name(0)),
        (portable.hostname(), portable.user_name(0))
    );
    let (ours, theirs) = (linux.memory().unwrap().found, portable.memory().unwrap().found);
    assert_eq!((ours.total, ours.swap_total), (theirs.total, theirs.swap_total));
    assert!(ours.used.abs_diff(theirs.used) < ours.total / 10);

    let size_of_root = |filesystems: Vec<xtop_plugin_samurai::machine::Filesystem>| {
        filesystems
            .iter()
            .find(|it| &*it.mount == "/")
            .map(|root| root.sizes.map(|it| it.space.total))
    };
    assert_eq!(
        size_of_root(linux.filesystems().unwrap().found),
        size_of_root(portable.filesystems().unwrap().found)
    );
    end(child);
}

#[test]
fn sysinfo_gives_the_rate_of_now_on_a_first_call_and_none_once_a_process_sleeps() {
    let script = "trap 'read line' USR1; echo; while :; do :; done";
    let mut command = Command::new("sh");
    let mut child =
        command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    let (mut portable, pid) = (portable(), child.id());
    let cpu = |machine: &mut Metered<Portable>| {
        view(machine, &[pid], &[Detail::Cpu])[0].cpu.required().unwrap().own
    };
    let busy = cpu(&mut portable);
    assert!(busy > 0.0, "{busy}");

    let child_pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(child_pid, rustix::process::Signal::USR1).unwrap();
    wait_until_asleep(&child);
    begin(&mut portable);
    portable.keep_sample();
    std::thread::sleep(<Portable as crate::rates::counters::Platform>::MIN_WINDOW);
    assert_eq!(cpu(&mut portable), 0.0);
    end(child);
}

#[test]
fn sysinfo_kills() {
    let child = changeling();
    let mut handle = portable().gauges().hold(child.id()).unwrap();
    assert_eq!(handle.signal(Signal::Terminate), Ok(()));
    assert_eq!(handle.has_exited_within(Duration::from_secs(60)), Ok(true));
    end(child);
}

#[test]
fn netstat2_finds_the_same_sockets() {
    fn own_on(port: u16, mut machine: impl Machine) -> BTreeSet<String> {
        begin(&mut machine);
        let all = machine.gauges().sockets(SocketQuery::Port(port), Scope::All).unwrap().found;
        let is_own = |it: &Socket| {
            matches!(&it.owner, SocketOwner::Processes(pids) if pids.contains(&std::process::id()))
                && [Some(it.local), it.remote].iter().flatten().any(|end| end.port() == port)
        };
        let own = all.into_iter().filter(is_own);
        own.map(|it| format!("{:?}", (it.protocol, it.local, it.remote, it.state))).collect()
    }

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _ends = (TcpStream::connect(address).unwrap(), listener.accept().unwrap());
    let found = own_on(address.port(), portable());
    assert_eq!((found.len(), &found), (3, &own_on(address.port(), linux())));
}

#[test]
fn remembered_files_match_a_fresh_readers_as_they_are_closed_renamed_and_deleted() {
    let root = tempfile::tempdir().unwrap();
    let path =
        |folder: usize, file: usize| root.path().join(format!("{}/{}", folder % 2, file % 3));
    (0..2).for_each(|folder| std::fs::create_dir(root.path().join(folder.to_string())).unwrap());
    let holders = |machine: &mut Metered<Linux>, path: &Path| {
        begin(machine);
        let found = machine.gauges().open_files(path.to_str()).map(|it| it.found.holders);
        format!("{:?}", found.ok())
    };
    let (mut incremental, mut children) = (linux(), Vec::new());
    for round in 0..40 {
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec 3>> "$0"; read a; exec 3>&-; read a; exec cat"#]);
        command.arg(path(round, round / 2)).stdin(Stdio::piped()).stdout(Stdio::null());
        children.push(command.spawn().unwrap());
        writeln!(children[round * round % 7 % children.len()].stdin.as_ref().unwrap()).unwrap();
        children.iter().for_each(wait_until_asleep);
        let _ = match round % 5 {
            0 => std::fs::remove_file(path(round / 5, round)),
            _ => std::fs::rename(path(round / 3, round), path(round / 3 + 1, round / 4)),
        };
        for asked in [path(round, 0).parent().unwrap(), &path(round / 2, round)] {
            assert_eq!(holders(&mut incremental, asked), holders(&mut linux(), asked), "{round}");
        }
    }
    assert!(holders(&mut incremental, root.path()).contains("deleted: true"));
    children.into_iter().for_each(end);
}

#[test]
fn remembered_sockets_match_a_fresh_readers_as_they_are_opened_and_closed() {
    let script = "import socket; kept = []\nwhile True: print(); kept.append(socket.create_server(('127.0.0.1', 0))) if input() else kept.pop()";
    let mut command = Command::new("python3");
    let mut child =
        command.args(["-uc", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut incremental, owner) = (linux(), SocketOwner::Processes(vec![child.id()]));
    let held = |machine: &mut Metered<Linux>| {
        begin(machine);
        let sockets =
            machine.gauges().sockets(SocketQuery::Listeners, Scope::All).unwrap().found.into_iter();
        BTreeSet::from_iter(sockets.filter(|it| it.owner == owner).map(|it| it.inode))
    };
    for round in 0..30 {
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        let remembered = held(&mut incremental);
        assert_eq!((remembered.len(), &remembered), (round - round / 3 * 2, &held(&mut linux())));
        writeln!(child.stdin.as_ref().unwrap(), "{}", if round % 3 == 2 { "" } else { "open" })
            .unwrap();
    }
    end(child);
}

#[test]
fn remembered_hints_and_descriptor_numbers_match_a_fresh_readers() {
    let script =
        "import ctypes, os, resource; pipe = os.pipe()[0]\nwhile True: print(); exec(input())";
    let mut command = Command::new("python3");
    command
        .args(["-uc", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let (mut child, file) = (command.spawn().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let (mut incremental, pid) = (linux(), child.id());
    let look = |machine: &mut Metered<Linux>| {
        view(machine, &[], &[]);
        let gauges = machine.gauges();
        let hints = Hint::VARIANTS
            .iter()
            .copied()
            .filter(|&hint| gauges.hinted(hint, Scope::Only(&[pid])).unwrap().found == [pid]);
        let hints = Vec::from_iter(hints);
        (
            hints,
            gauges
                .open_files(file.path().to_str())
                .unwrap()
                .found
                .holders
                .iter()
                .any(|it| it.pid == pid),
        )
    };
    let open_in_place_of_the_pipe =
        format!("kept = open({:?}); os.dup2(kept.fileno(), pipe); kept.close()", file.path());
    let steps = [
        (Hint::HasFiles, &*open_in_place_of_the_pipe),
        (Hint::HasWatches, "ctypes.CDLL(None).inotify_init()"),
        (Hint::HasLimits, "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"),
        (Hint::HeldUp, "print(); ends = os.pipe(); os.write(ends[1], bytes(1 << 20))"),
    ];
    let wait_for_its_line = |child: &mut Child| {
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        wait_until_asleep(child);
    };
    wait_for_its_line(&mut child);
    assert!(!look(&mut incremental).1);
    for (hint, step) in steps {
        writeln!(child.stdin.as_ref().unwrap(), "{step}").unwrap();
        wait_for_its_line(&mut child);
        let remembered = look(&mut incremental);
        assert_eq!(remembered, look(&mut linux()));
        assert!(remembered.0.contains(&hint) && remembered.1, "{step}: {remembered:?}");
    }
    end(child);
}

#[test]
fn a_working_directory_is_found_after_a_question_that_needed_none() {
    let (folder, file) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let child = Command::new("cat").current_dir(&folder).stdin(Stdio::piped()).spawn().unwrap();
    wait_until_asleep(&child);
    let mut machine = linux();
    for (path, expected) in [(file.path(), std::process::id()), (folder.path(), child.id())] {
        begin(&mut machine);
        let holders = machine.gauges().open_files(path.to_str()).unwrap().found.holders;
        assert!(holders.iter().any(|holder| holder.pid == expected), "{path:?}");
    }
    end(child);
}
