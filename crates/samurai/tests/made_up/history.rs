use std::time::Duration;

use serde_json::json;
use xtop_plugin_samurai::Samurai;
use xtop_plugin_samurai::actions::SYSTEM_HISTORY;

use crate::machine::{GIB, MadeUp, SHELL, ask, column, samurai};

fn pass(samurai: &mut Samurai<MadeUp>, seconds: u64, mut each_second: impl FnMut(&mut MadeUp)) {
    for _ in 0..seconds {
        samurai.machine().uptime += Duration::from_secs(1);
        each_second(samurai.machine());
        samurai.record().unwrap();
    }
}

#[test]
fn a_spike_two_minutes_ago_is_blamed_on_a_process_that_has_exited() {
    let mut samurai = samurai();
    pass(&mut samurai, 60, |_| {});
    let now = samurai.machine().uptime + Duration::from_secs(1);
    let spike = samurai.machine().add(50, &["/bin/spike"]);
    (spike.cpu, spike.memory, spike.started) = (Some(350.0), Some(8 * GIB), now);
    pass(&mut samurai, 1, |machine| {
        (machine.system.cpu, machine.system.memory_used) = (90.0, 12 * GIB)
    });
    // Its last second shows only on the parent that reaped it.
    samurai.machine().processes.remove(&50);
    let reaped = |machine: &mut MadeUp, cpu: f32| {
        machine.processes.get_mut(&SHELL).unwrap().children_cpu = cpu;
        (machine.system.cpu, machine.system.memory_used) = (f64::from(cpu) / 4.0, 4 * GIB);
    };
    pass(&mut samurai, 1, |machine| reaped(machine, 380.0));
    pass(&mut samurai, 120, |machine| reaped(machine, 0.0));

    let history = ask(&mut samurai, SYSTEM_HISTORY, "300");
    let blamed = json!([{"pid": 50, "name": "spike", "exited": true, "cpu": 380.0}]);
    assert_eq!(history["peaks"][0], json!({"cpu_pct": 95.0, "secs_ago": 120, "blame": blamed}));
    assert_eq!(history["peaks"][1]["blame"][0]["grew_bytes"], 8 * GIB);
    assert_eq!(history["covered_secs"], 181);
    assert!(samurai.execute(SYSTEM_HISTORY, "300").unwrap().contains("reaches back only 181 s"));
    assert!(!samurai.execute(SYSTEM_HISTORY, "60").unwrap().contains("spike"));
}

#[test]
fn a_slow_leak_outranks_a_large_steady_process_and_the_past_ends_at_an_hour() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/bin/steady"]).memory = Some(8 * GIB);
    samurai.machine().add(51, &["/bin/leak"]);
    pass(&mut samurai, 5000, |machine| {
        *machine.processes.get_mut(&51).unwrap().memory.as_mut().unwrap() += 100_000
    });
    for seconds in [3600, 600] {
        let history = ask(&mut samurai, SYSTEM_HISTORY, &seconds.to_string());
        let leak = &history["memory_growth"][0];
        let grown = leak["to_bytes"].as_u64().unwrap() - leak["from_bytes"].as_u64().unwrap();
        assert_eq!(column(&history["memory_growth"], "name"), json!(["leak"]));
        assert!(grown.abs_diff(seconds * 100_000) < 25_000_000, "{grown} in {seconds} s");
        assert!(history["covered_secs"].as_u64().unwrap().abs_diff(seconds) <= 2);
        assert!(history.to_string().len() < 4000);
    }
}
