//! The limits on the server's own control group.

use serde_json::json;

use crate::stage::{Group, set_up};
use crate::support::server::{Server, assert_contains, finding, kinds, pids};
use crate::support::stage::{Child, SPIN, example, output, wait_for};

fn actor(arguments: &str) -> String {
    format!("exec {} {arguments}", example("actor").display())
}

#[test]
fn a_parent_that_a_sibling_has_filled_counts_before_our_own_empty_group() {
    let _parent = Group::new("pod", &[("memory.max", "300M")]);
    let (ours, sibling) =
        (Group::new("pod/ours", &[("memory.max", "250M")]), Group::new("pod/other", &[]));
    let filler = sibling.run(&actor("mebibytes:280"));
    let diagnosis = ours.server().diagnose();
    assert_eq!(pids(&finding(&diagnosis, "cgroup_memory")["blame"]), [filler.pid()]);
}

#[test]
fn reclaimable_slab_is_not_use() {
    let group = Group::new("slab", &[]);
    // Each lookup of a missing file leaves a negative entry in the kernel's cache.
    let _looker = group.run(
        "exec python3 -uc \"import os; any(os.path.exists(f'/var/{n:0200}') for n in range(150000)); print(); input()\"",
    );
    let mut servers = [group.server(), Server::start()];
    let charged: u64 = group.get("memory.current").trim().parse().unwrap();
    assert!(charged > 40 << 20, "{charged}");
    // The limit comes last, because reaching one makes the kernel drop much of that cache at once.
    group.set("memory.max", &(charged + (3 << 20)).to_string());
    for diagnosis in servers.iter_mut().map(Server::diagnose) {
        assert!(!kinds(&diagnosis).contains(&"cgroup_memory"), "{diagnosis}");
    }
}

#[test]
fn memory_high_is_a_limit() {
    let group = Group::new("high", &[("memory.high", "100M")]);
    let filler = group.run(&actor("mebibytes:92"));
    assert_eq!(
        pids(&finding(&group.server().diagnose(), "cgroup_memory")["blame"]),
        [filler.pid()]
    );
}

#[test]
fn pids_max_is_a_limit() {
    let group = Group::new("tasks", &[("pids.max", "50")]);
    let spawner = group.run(&actor("threads:44"));
    assert_eq!(pids(&finding(&group.server().diagnose(), "cgroup_pids")["blame"]), [spawner.pid()]);
}

#[test]
fn a_cpuset_and_an_affinity_of_one_core_are_limits() {
    let group = Group::new("pinned", &[("cpuset.cpus", "1")]);
    let hog = group.run(&format!("echo; {SPIN}"));
    // Each server is started in its turn, because its start would weigh on that core too.
    let starts: [&dyn Fn() -> Server; 2] =
        [&|| group.server(), &|| Server::start_after("exec taskset -c 1")];
    for mut server in starts.into_iter().map(|start| start()) {
        assert_eq!(server.call("system_summary", json!({}))["cgroup"]["cpu_limit_cores"], 1.0);
        assert_eq!(pids(&finding(&server.diagnose(), "cgroup_cpu")["blame"]), [hog.pid()]);
    }
}

#[test]
fn a_process_that_a_cgroup_freezes_or_thaws_has_its_present_state() {
    // The v1 freezer changes the state without letting the process run.
    let _mount = set_up(
        "mkdir /mnt/f && mount -t cgroup -o freezer f /mnt/f && mkdir /mnt/f/a",
        "umount /mnt/f",
    );
    let (mut server, child) = (Server::start(), Child::actor(&[]));
    // A frozen process cannot be killed.
    let _thaw = set_up(
        &format!("echo {} > /mnt/f/a/cgroup.procs", child.pid()),
        "echo THAWED > /mnt/f/a/freezer.state",
    );
    for (freezer, letter, state) in
        [("THAWED", 'S', "Sleep"), ("FROZEN", 'D', "Uninterruptible"), ("THAWED", 'S', "Sleep")]
    {
        output(&format!("echo {freezer} > /mnt/f/a/freezer.state"));
        child.wait_for_state(letter);
        let (rows, by_state) = (
            server.call("processes_search", json!({"pattern": "^actor$"})),
            server.search(state, "state"),
        );
        assert_contains(&rows[0]["state"], state);
        assert!(by_state.contains(&child.pid()), "{by_state:?}");
        assert!(server.search(&format!("^{letter}$"), "state").contains(&child.pid()));
        assert_eq!(server.info(child.pid())["waiting"]["on"] == "frozen", freezer == "FROZEN");
    }
}

#[test]
fn a_starved_server_keeps_what_is_still_valid() {
    let (crowd, group) = (Group::new("crowd", &[]), Group::new("starved", &[]));
    let _sleepers = crowd.run("for n in $(seq 1000); do sleep 9999 & done; echo; wait");
    let (known, mut server) = (Child::actor(&["needle"]), group.server());
    // Emulation is slow, so reading everything once may take several calls.
    wait_for("a whole first reading", || {
        server.call_with_notes("process_alerts", json!({})).1.is_empty()
    });
    let _spinners = group.run(&format!("for n in $(seq 32); do sh -c '{SPIN}' & done; echo; wait"));
    // The long period holds the server up for longer than a read may take.
    group.set("cpu.max", "200000 1000000");
    for _ in 0..3 {
        // This one has to look into every process, and so runs out of time.
        server.result("processes_search", json!({"pattern": "nowhere", "fields": "exe,cwd"}));
        assert_eq!(server.search("actor needle$", "cmd"), [known.pid()]);
    }
    group.set("cpu.max", "max");
}

#[test]
fn one_of_many_sleepers_that_is_moved_to_another_group_shows_there() {
    let (crowd, other) = (Group::new("many", &[]), Group::new("other", &[]));
    let shell = crowd.run("for n in $(seq 100); do sleep 9999 & done; echo; wait");
    wait_for("the sleepers", || output("ps -o state= -C sleep | grep -c S") == "100\n");
    let mut server = Server::start();
    let counts = |server: &mut Server| {
        let rows = server.call("processes_top", json!({"group_by": "cgroup", "filter": "^sleep$"}));
        let count = |name: &str| {
            rows.as_array()
                .unwrap()
                .iter()
                .find(|it| it["cgroup"] == name)
                .map(|it| it["count"].clone())
        };
        json!([count("/many"), count("/other")])
    };
    assert_eq!(counts(&mut server), json!([100, null]));
    other.set("cgroup.procs", &shell.children()[50].to_string());
    assert_eq!(counts(&mut server), json!([99, 1]));
    // A new server goes by a sample of the processes.
    assert_eq!(counts(&mut Server::start()), json!([99, 1]));
}
