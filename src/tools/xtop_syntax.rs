//! xtop's comma syntax for the `params` of its twelve actions.

use super::argument::{Given, Kind, Need};
use super::table::XTOP_TOOLS;

/// `None` if the action, or one of the arguments, is none of xtop's.
pub(super) fn params(action: &str, given: &[Given]) -> Option<String> {
    let arguments = XTOP_TOOLS.iter().find(|tool| tool.action == action)?.arguments;
    let is_xtops = |given: &Given| arguments.iter().any(|it| it.name == given.argument.name);
    let parts = arguments.iter().filter_map(|argument| {
        let value = given.iter().find(|given| given.argument.name == argument.name);
        let value = match (value, argument.need) {
            (Some(given), _) if matches!(argument.kind, Kind::Regex) => escaped(&given.value),
            (Some(given), _) => given.value.clone(),
            (None, Need::Default(value)) => value.into(),
            (None, _) => return None,
        };
        // An argument that is always sent goes without its name.
        let is_positional = matches!(argument.need, Need::Required | Need::Default(_));
        Some(if is_positional { value } else { [argument.name, &value].join("=") })
    });
    given.iter().all(is_xtops).then(|| Vec::from_iter(parts).join(","))
}

/// Samurai splits at these markers and has no escapes, but the regex syntax does.
fn escaped(regex: &str) -> String {
    regex.replace(",fields=", r",fields\x3D").replace(",filter=", r",filter\x3D")
}
