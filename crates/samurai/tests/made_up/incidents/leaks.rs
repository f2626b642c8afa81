//! Memory, threads and descriptors that keep growing.

use std::ops::Range;

use super::*;

fn with_memory(mebibytes: fn(u64) -> u64) -> Samurai<MadeUp> {
    watched(30, |machine, second| holding(machine.process(50), mebibytes(second) * MIB))
}

#[test]
fn steady_growth_is_a_leak_and_a_warning_only_if_it_soon_meets_a_limit() {
    let leak = assert_finds(
        with_memory(|second| 100 + 10 * second),
        "memory_leak",
        "Warning",
        "10.0 MiB/s",
    );
    assert_eq!(leak["blame"][0]["pid"], 50);
    assert_finds(with_memory(|second| 100 + 3 * second), "memory_leak", "Info", "in 1h 8m");
    let mut confined = with_memory(|second| 100 + 3 * second);
    confined.machine().limits.memory = vec![memory_limit("/app", 490 * MIB, 190 * MIB)];
    assert_finds(confined, "memory_leak", "Warning", "limit of 490.0 MiB in 1m 40s");
}

#[test]
fn one_allocation_a_sawtooth_a_warm_up_an_exit_and_a_mapped_file_are_no_leaks() {
    let shapes: [fn(u64) -> u64; 4] = [
        |second| if second < 15 { 10 } else { 900 },
        |second| 100 + 20 * (second % 8),
        |second| 100 + 20 * second.min(22),
        |second| 1000 - 900 / (second + 1),
    ];
    shapes.into_iter().for_each(|shape| assert_eq!(findings(with_memory(shape)), json!([])));
    let (mut exited, mut mapped) = (with_memory(|it| 10 * it), with_memory(|it| 10 * it));
    exited.machine().processes.remove(&50);
    mapped.machine().process(50).proportional_memory = known(MIB);
    assert_eq!([findings(exited), findings(mapped)], [json!([]), json!([])]);
}

#[test]
fn a_process_that_is_still_growing_comes_before_larger_jobs_that_have_exited() {
    let mut samurai = watched(30, |machine, second| {
        holding(machine.process(50), (10 + 3 * second) * MIB);
        let (job, now) = (100 + second as u32, machine.uptime);
        machine.processes.remove(&(job - 1));
        if second < 10 {
            let process = machine.add(job, &["/bin/job", "big"]);
            process.started = Some(now);
            holding(process, GIB);
        }
    });
    let growth = ask(&mut samurai, SYSTEM_HISTORY, "")["memory_growth"].take();
    assert_eq!(
        json!([growth[0]["pid"], growth[0]["growing_bytes_per_sec"], growth[1]["cmd"]]),
        json!([50, 3 * MIB, "/bin/job big"])
    );
}

#[test]
fn threads_that_keep_coming_are_a_leak_and_a_pool_that_has_filled_is_not() {
    let with_threads = |count: fn(u32) -> u32| {
        watched(30, |machine, second| machine.process(50).threads = known(count(second as u32)))
    };
    assert_finds(
        with_threads(|second| 40 + 4 * second),
        "thread_leak",
        "Warning",
        "gained 80 threads",
    );
    assert_eq!(findings(with_threads(|second| 40 + 20 * second.min(10))), json!([]));
}

#[test]
fn descriptors_that_keep_coming_are_a_leak_and_a_burst_is_not() {
    let with_descriptors = |count: fn(u32) -> u32| {
        watched(30, |machine, second| machine.process(50).descriptors = known(count(second as u32)))
    };
    let leak = with_descriptors(|second| 20 + 5 * second);
    assert_finds(leak, "descriptor_leak", "Warning", "has 170 of its 1024, enough for 2m 50s");
    assert_eq!(findings(with_descriptors(|second| 20 + 300 * u32::from(second > 20))), json!([]));
}

#[test]
fn a_monitor_that_keeps_one_file_of_each_living_process_has_no_leak() {
    let file = |pid| Opened::File(Text::new(format!("/proc/{pid}/stat")));
    let keeping = |files: Vec<(Opened, usize)>| {
        let mut samurai = watched(30, |machine, second| {
            machine.process(50).descriptors = known(20 + 5 * second as u32);
        });
        (100..250).for_each(|pid| _ = samurai.machine().add(pid, &[&format!("/bin/job{pid}")]));
        samurai.machine().descriptors.insert(50, files);
        column(&findings(samurai), "kind")
    };
    let once_each = |pids: Range<u32>| Vec::from_iter(pids.map(|pid| (file(pid), 1)));
    assert_eq!(keeping(once_each(100..250)), json!([]));
    let (of_the_dead, of_one) = (once_each(300..450), vec![(file(100), 150)]);
    assert_eq!(keeping(of_the_dead), json!(["descriptor_leak"]));
    assert_eq!(keeping(of_one), json!(["descriptor_leak"]));
}

#[test]
fn slow_growth_is_only_a_lead() {
    let diagnosis = ask(&mut with_memory(|second| 100 + second / 2), SYSTEM_DIAGNOSE, "");
    assert_eq!(
        json!([diagnosis["findings"], column(&diagnosis["leads"], "pid")]),
        json!([[], [50]])
    );
}
