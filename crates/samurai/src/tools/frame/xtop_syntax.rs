//! xtop's comma syntax for the `params` of its twelve actions. It has no escapes.

use crate::actions;

/// Each argument's name and text, which is empty if it is absent.
/// `None` if `params` cannot be in this syntax.
pub(super) fn split<'a>(action: &str, params: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let with_option = |first, marker, option| {
        let (before, after) = params.split_once(marker).unwrap_or((params, ""));
        vec![(first, before), (option, after)]
    };
    Some(match action {
        actions::PROCESSES_TOP => with_option("count", ",filter=", "filter"),
        actions::PROCESSES_SEARCH => with_option("pattern", ",fields=", "fields"),
        actions::PROCESS_INFO | actions::PROCESS_KILL => vec![("pid", params)],
        actions::THRESHOLD_SET => {
            ["cpu", "mem", "disk"].into_iter().zip(params.splitn(3, ',')).collect()
        }
        actions::CONFIG_SET => Vec::from_iter(params.split_once('=')),
        _ => params.is_empty().then(Vec::new)?,
    })
}
