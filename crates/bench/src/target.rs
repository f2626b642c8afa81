//! A ratio beside the least that it should be.

/// Two cells of a row: the ratio, and its target if it has one.
pub fn cells(ratio: f64, target: Option<f64>) -> String {
    let verdict =
        target.map(|least| format!("{least}x{}", if ratio >= least { "" } else { ", MISSED" }));
    format!("{ratio:.1}x | {}", verdict.unwrap_or_default())
}
