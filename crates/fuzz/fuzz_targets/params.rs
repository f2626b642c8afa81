//! No `params` string makes samurai's parser panic or accept a value out of range.
#![no_main]

use xtop_plugin_samurai::actions::*;
use xtop_plugin_samurai::request::{Kill, Request};

const TAKING_PARAMS: [&str; 10] = [
    PROCESSES_TOP,
    PROCESSES_SEARCH,
    PROCESS_INFO,
    PROCESS_KILL,
    THRESHOLD_SET,
    CONFIG_SET,
    NETWORK_PORTS,
    FILE_HOLDERS,
    PROCESSES_TREE,
    SYSTEM_HISTORY,
];

libfuzzer_sys::fuzz_target!(|params: &str| {
    for action in TAKING_PARAMS {
        match Request::parse(action, params) {
            Ok(Request::ProcessKill(Kill { pid, force, .. })) => {
                assert!(i32::try_from(pid).is_ok_and(|pid| pid > 0));
                assert!(!force || params.contains(",force=true"));
            }
            Ok(Request::ProcessesTop(top)) => assert!((1..=1000).contains(&top.count)),
            Ok(Request::ThresholdSet(set)) => {
                assert!([set.cpu, set.mem, set.disk].iter().all(|pct| (1.0..=100.0).contains(pct)));
            }
            _ => {}
        }
    }
});
