//! Programs that are started again and again.

use super::*;

fn respawning(parent: &'static str, workers: u32, every: u64) -> Samurai<MadeUp> {
    watched(20, move |machine, second| {
        machine.add(40, &[parent]);
        if second % every == 0 {
            machine.processes.retain(|_, process| process.ppid != Some(40));
            for worker in 0..workers {
                let now = machine.uptime;
                let job =
                    machine.add(100 + 10 * second as u32 + worker, &["/bin/web", "--port=80"]);
                (job.ppid, job.started) = (Some(40), Some(now));
            }
        }
    })
}

#[test]
fn a_supervisor_that_keeps_restarting_a_command_is_a_crash_loop_and_a_shell_is_not() {
    let found = assert_finds(
        respawning("supervisord", 1, 5),
        "crash_loop",
        "Warning",
        "`/bin/web --port=80`",
    );
    assert_eq!(found["blame"][0]["managed_by"], "supervisord");
    let events = ask(&mut respawning("supervisord", 1, 5), SYSTEM_HISTORY, "")["events"].take();
    assert_eq!(json!([events[0]["kind"], events[0]["count"]]), json!(["restart", 4]));
    for quiet in [
        respawning("bash", 1, 2),
        respawning("make", 1, 2),
        respawning("nginx", 1, 2),
        respawning("supervisord", 4, 15),
    ] {
        assert_eq!(findings(quiet), json!([]));
    }
}

#[test]
fn a_program_that_ends_between_samples_shows_by_its_unit_or_by_its_reaping() {
    let unit = watched(5, |machine, _| machine.started_units = vec![Text::new("/web.service")]);
    assert_finds(unit, "crash_loop", "Warning", "web.service keeps exiting");
    let reaping =
        watched(5, |machine, second| machine.add(40, &["runsv"]).children_faults = second);
    assert_finds(reaping, "crash_loop", "Warning", "under runit");
}
