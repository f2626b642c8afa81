//! Numbers and lists as answers show them.

pub(crate) const MIB: u64 = 1 << 20;

pub(crate) fn tenths(number: impl Into<f64>) -> f64 {
    // An empty sum of floats is -0, which adding 0 makes plain.
    (number.into() * 10.0).round() / 10.0 + 0.0
}

pub(crate) fn hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    tenths(100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn gib(bytes: u64) -> f64 {
    hundredths(bytes as f64 / (1024 * MIB) as f64)
}

/// For a sentence.
pub(crate) fn size(bytes: u64) -> bytesize::ByteSize {
    bytesize::ByteSize(bytes)
}

/// `1 process`, `2 processes`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

/// `a, b and c`, with `conjunction` for the "and".
pub(crate) fn listing(items: impl IntoIterator<Item = impl ToString>, conjunction: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match &items[..] {
        [rest @ .., last] if !rest.is_empty() => {
            format!("{} {conjunction} {last}", rest.join(", "))
        }
        _ => items.concat(),
    }
}

/// The first `most` of `items` and then, if there are more, what `rest` calls their number.
pub(crate) fn first_few(
    items: &[impl ToString],
    most: usize,
    rest: fn(usize) -> String,
) -> impl Iterator<Item = String> {
    let more = (items.len() > most).then(|| rest(items.len() - most));
    items.iter().take(most).map(ToString::to_string).chain(more)
}

/// `45s`, `3m 5s` or `3h 12m`: the two largest units.
pub fn duration(time: std::time::Duration) -> String {
    let whole =
        humantime::format_duration(std::time::Duration::from_secs(time.as_secs())).to_string();
    Vec::from_iter(whole.split(' ').take(2)).join(" ")
}
