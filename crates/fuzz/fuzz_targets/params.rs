//! No `params` string makes samurai's parser panic or accept a value out of range.
#![no_main]

use xtop_plugin_samurai::tools::{Kind, specs};

libfuzzer_sys::fuzz_target!(|params: &str| {
    for spec in specs() {
        for (name, value) in spec.arguments_from(params).unwrap_or_default() {
            let argument = spec.arguments.iter().find(|argument| argument.name == name);
            let range = match argument.expect("a declared argument").kind {
                Kind::Integer { min, max } => f64::from(min)..=f64::from(max),
                Kind::Percent => 1.0..=100.0,
                _ => continue,
            };
            assert!(value.as_f64().is_some_and(|number| range.contains(&number)));
        }
    }
});
