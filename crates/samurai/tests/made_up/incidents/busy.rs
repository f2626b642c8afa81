//! Programs that keep a core busy.

use super::*;

#[test]
fn one_busy_thread_is_named_after_ten_seconds_and_two_half_busy_ones_are_not() {
    let busy = |seconds, shares: [f64; 2]| {
        watched(seconds, move |machine, _| {
            machine.process(50).cpu = cpu(100.0);
            let thread = |tid| Thread {
                tid,
                name: Text::new(format!("t{tid}")),
                state: State::Run,
                wait: known(None),
            };
            machine.threads.insert(50, vec![thread(50), thread(51)]);
            let uses = (50..).zip(shares).map(|(tid, running)| ThreadUse {
                pid: 50,
                tid,
                running,
                waiting: 0.0,
            });
            machine.thread_uses = uses.collect();
        })
    };
    assert_finds(busy(11, [1.0, 99.0]), "single_thread", "Info", "t51 (tid 51)");
    assert_eq!(
        [findings(busy(5, [1.0, 99.0])), findings(busy(11, [50.0, 50.0]))],
        [json!([]), json!([])]
    );
}

#[test]
fn a_miner_is_a_finding_only_while_it_is_busy() {
    let mining =
        |share| watched(0, |machine, _| machine.add(60, &["/usr/bin/xmrig"]).cpu = cpu(share));
    assert_finds(mining(40.0), "suspicious", "Warning", "xmrig (pid 60) uses 40% of a core");
    assert_eq!(findings(mining(0.0)), json!([]));
}
