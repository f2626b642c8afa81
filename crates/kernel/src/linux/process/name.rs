//! A process's whole name, and its command line.

use xtop_plugin_samurai::RawText;
use xtop_plugin_samurai::machine::DELETED;

use super::texts::Texts;

/// `stat` cuts names here.
const SHORT_NAME_BYTES: usize = 15;

/// Whether [`whole_name`] may need the command line and the executable.
pub(super) fn may_be_cut(short_name: &str) -> bool {
    short_name.len() >= SHORT_NAME_BYTES
}

/// `None` if it is empty.
pub(super) fn command(texts: &Texts, cmdline: &[u8]) -> Option<RawText> {
    arguments(cmdline).next().map(|_| texts.command(cmdline, arguments(cmdline)))
}

/// Completes a name that the kernel has cut, from the executable or else the script being run.
pub(super) fn whole_name(
    texts: &Texts,
    short_name: &str,
    exe: Option<&[u8]>,
    cmdline: &[u8],
    cmd: Option<&RawText>,
) -> RawText {
    // The cut may have split a character.
    let start = short_name.trim_end_matches(char::REPLACEMENT_CHARACTER).as_bytes();
    let exe = exe.map(|exe| exe.strip_suffix(DELETED.as_bytes()).unwrap_or(exe));
    let paths = exe.into_iter().chain(arguments(cmdline).take(3));
    let whole = (paths.filter_map(|path| path.rsplit(|&byte| byte == b'/').next()))
        .find(|name| may_be_cut(short_name) && !start.is_empty() && name.starts_with(start));
    let name = texts.get(whole.unwrap_or(short_name.as_bytes()));
    // A name cut from a rewritten title can end inside a secret, and only the title shows that.
    match cmd.map(RawText::masked) {
        Some(title)
            if cmdline.starts_with(short_name.as_bytes())
                && !title.starts_with(&**texts.get(short_name.as_bytes()).masked()) =>
        {
            name.shown_as(title.brief())
        }
        _ => name,
    }
}

/// A process that rewrites its title pads the rest with NULs.
fn arguments(cmdline: &[u8]) -> impl Iterator<Item = &[u8]> {
    let used = cmdline.iter().rposition(|&byte| byte != 0).map(|last| &cmdline[..=last]);
    used.into_iter().flat_map(|used| used.split(|&byte| byte == 0))
}
