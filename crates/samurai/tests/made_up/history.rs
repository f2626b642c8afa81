use std::time::Duration;

use serde_json::json;
use xtop_plugin_samurai::Samurai;
use xtop_plugin_samurai::actions::SYSTEM_HISTORY;
use xtop_plugin_samurai::machine::CpuUse;

use crate::machine::MadeUp;
use crate::stage::{GIB, Run, SHELL, ask, column, cpu, known, samurai};

fn last(seconds: u64) -> String {
    json!({"seconds": seconds}).to_string()
}

fn pass(samurai: &mut Samurai<MadeUp>, seconds: u64, mut each_second: impl FnMut(&mut MadeUp)) {
    for _ in 0..seconds {
        samurai.machine().uptime += Duration::from_secs(1);
        each_second(samurai.machine());
        samurai.sample(std::time::Instant::now());
    }
}

#[test]
fn a_spike_two_minutes_ago_is_blamed_on_a_process_that_has_exited() {
    let mut samurai = samurai();
    pass(&mut samurai, 60, |_| {});
    let now = samurai.machine().uptime + Duration::from_secs(1);
    let spike = samurai.machine().add(50, &["/bin/spike"]);
    (spike.cpu, spike.memory, spike.started) = (cpu(350.0), known(8 * GIB), Some(now));
    pass(&mut samurai, 1, |machine| (machine.cpu.used, machine.memory.used) = (90.0, 12 * GIB));
    // Its last second shows only on the parent that reaped it.
    samurai.machine().processes.remove(&50);
    let reaped = |machine: &mut MadeUp, cpu: f32| {
        machine.process(SHELL).cpu = known(CpuUse { own: 0.0, children: cpu, ..CpuUse::default() });
        (machine.cpu.used, machine.memory.used) = (f64::from(cpu) / 4.0, 4 * GIB);
    };
    pass(&mut samurai, 1, |machine| reaped(machine, 380.0));
    pass(&mut samurai, 120, |machine| reaped(machine, 0.0));

    let history = ask(&mut samurai, SYSTEM_HISTORY, &last(300));
    let blamed =
        json!([{"pid": 50, "name": "spike", "exited": true, "cmd": "/bin/spike", "cpu": 380.0}]);
    assert_eq!(history["peaks"][0], json!({"cpu_pct": 95.0, "secs_ago": 120, "blame": blamed}));
    assert_eq!(history["peaks"][1]["blame"][0]["grew_bytes"], 8 * GIB);
    assert_eq!(history["covered_secs"], 182);
    assert!(samurai.run(SYSTEM_HISTORY, &last(300)).unwrap().contains("reaches back only 182 s"));
    assert!(!samurai.run(SYSTEM_HISTORY, &last(60)).unwrap().contains("spike"));
}

#[test]
fn a_slow_leak_outranks_a_large_steady_process_and_the_past_ends_at_an_hour() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/steady"]).memory = known(8 * GIB);
    samurai.machine().add(51, &["/bin/leak"]);
    pass(&mut samurai, 5000, |machine| {
        let leak = machine.process(51);
        leak.memory = leak.memory.map(|bytes| bytes + 100_000);
    });
    for seconds in [3600, 600] {
        let history = ask(&mut samurai, SYSTEM_HISTORY, &last(seconds));
        let leak = &history["memory_growth"][0];
        let grown = leak["to_bytes"].as_u64().unwrap() - leak["from_bytes"].as_u64().unwrap();
        assert_eq!(column(&history["memory_growth"], "name"), json!(["leak"]));
        assert!(grown.abs_diff(seconds * 100_000) < 25_000_000, "{grown} in {seconds} s");
        assert!(history["covered_secs"].as_u64().unwrap().abs_diff(seconds) <= 2);
        assert!(history.to_string().len() < 4000);
    }
}

#[test]
fn a_stretch_without_samples_is_recorded_and_said_to_be_one() {
    let mut samurai = samurai();
    pass(&mut samurai, 5, |_| {});
    samurai.machine().add(50, &["/bin/hog"]).cpu = cpu(75.0);
    pass(&mut samurai, 1, |machine| {
        machine.uptime += Duration::from_secs(3);
        (machine.cpu.used, machine.cpu.window) = (20.0, Duration::from_secs(4));
    });
    samurai.machine().processes.remove(&50);
    pass(&mut samurai, 5, |machine| {
        (machine.cpu.used, machine.cpu.window) = (5.0, Duration::from_secs(1))
    });
    assert_eq!(ask(&mut samurai, SYSTEM_HISTORY, "")["peaks"][0]["blame"][0]["name"], "hog");
    let answer = samurai.run(SYSTEM_HISTORY, "").unwrap();
    assert!(answer.contains("kept from sampling for 4 s, up to 5 s ago"), "{answer}");
}

#[test]
fn a_peak_that_is_mostly_out_of_view_blames_no_bystander() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/steady"]).cpu = cpu(22.0);
    samurai.machine().cpu.used = 100.0;
    assert_eq!(ask(&mut samurai, SYSTEM_HISTORY, "")["peaks"][0]["blame"], json!([]));
    assert!(samurai.run(SYSTEM_HISTORY, "").unwrap().contains("No process in view explains"));
}

#[test]
fn a_crowd_of_small_new_processes_is_blamed_before_a_bystander() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/bystander"]).cpu = cpu(3.0);
    for pid in 100..125 {
        let short_life = CpuUse { own: 8.0, lifetime_secs: 0.008, ..CpuUse::default() };
        samurai.machine().add(pid, &["/bin/burst"]).cpu = known(short_life);
    }
    samurai.machine().cpu.used = 50.0;
    let history = ask(&mut samurai, SYSTEM_HISTORY, "");
    assert_eq!(column(&history["peaks"][0]["blame"], "name"), json!(["burst", "burst", "burst"]));
}
