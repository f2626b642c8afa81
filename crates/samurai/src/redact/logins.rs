//! Secrets that no name announces, in a command that plainly logs in to something.

use super::Span;
use super::values::{self, Likeness};
use super::words::{Word, with_values};
use crate::patterns::{listed, program_name};

const USER_FLAGS: [&str; 11] = [
    "-u",
    "-U",
    "-l",
    "/u",
    "/U",
    "-user",
    "--user",
    "-username",
    "--username",
    "--login",
    "--email",
];
const PASSWORD_FLAGS: [&str; 4] = ["-p", "-P", "/p", "/P"];
/// After a verb, these hold a token, a secret or a key.
const TOKEN_FLAGS: [&str; 4] = ["-t", "-s", "-k", "-w"];
/// Their value may be a user and a password in one word.
const PAIR_FLAGS: [&str; 7] = ["-u", "-U", "-a", "-user", "--user", "--username", "--proxy-user"];
/// A credential comes after these, by itself or after a user's name.
const VERBS: &str = "login logon signin auth authenticate authorize unseal unlock register \
    add_user add-user authenticate_user change_password change-password set-password setpassword";
/// These take a credential only through a flag.
const FLAG_VERBS: &str = "publish upload join token";
/// What follows a verb in place of a credential.
const SUBCOMMANDS: &str = "login logout list ls status show get set add create delete remove revoke \
    refresh token switch test check info help enable disable whoami import export";
/// `-u a:b` names a user and a group for these groups.
const GROUPS: &str = "root users staff wheel nobody nogroup www-data docker";
/// Their `-p` takes a name.
const NO_PASSWORD: &str = "mkdir cargo cp install virtualenv uv conda mamba micromamba nix-shell";

pub(super) fn find(command: &[Word], found: &mut Vec<Span>) {
    let has_user = has_user(command);
    let program = command.first().map_or("", |first| program_name(first.text));
    let mut has_verb = false;
    for (index, (word, value)) in with_values(command).enumerate() {
        let logs_in = has_user || has_verb;
        found.extend(value.and_then(|value| {
            let likeness = Likeness::of(value.text);
            let is_secret = match word.text {
                flag if PASSWORD_FLAGS.contains(&flag) => {
                    logs_in || likeness >= Likeness::Slight && !listed(NO_PASSWORD, program)
                }
                flag if TOKEN_FLAGS.contains(&flag) && has_verb => true,
                flag if flag.len() <= 4 && word.is_flag() => {
                    likeness >= Likeness::Fair || likeness == Likeness::Slight && flag == "-w"
                }
                _ => likeness == Likeness::Strong,
            };
            (is_secret && !values::is_ordinary(value.text)).then(|| value.span())
        }));
        found.extend(attached_password(word, logs_in));
        found.extend(password_of_pair(word, value));
        let verb = word.text.trim_start_matches(['-', '+']);
        // A flag such as `--auth` has a value of its own, and `login` is a program too.
        if index > 0 && listed(VERBS, verb) && (verb == word.text || verb == "login") {
            found.extend(credentials_after(word, &command[index + 1..]));
            has_verb = true;
        }
        has_verb |= index > 0 && listed(FLAG_VERBS, word.text);
    }
}

/// The user that `sudo` is given is not the one that its command logs in as.
fn has_user(command: &[Word]) -> bool {
    let is_sudo = command.first().is_some_and(|it| listed("sudo doas", program_name(it.text)));
    with_values(command).skip(if is_sudo { 3 } else { 0 }).any(|(word, value)| {
        let (flag, attached) = word.text.split_once('=').unwrap_or((word.text, ""));
        USER_FLAGS.contains(&flag) && (value.is_some() || !attached.is_empty())
    })
}

/// `-pX`, where `X` is no rest of a long flag such as `-port`.
fn attached_password(word: Word, logs_in: bool) -> Option<Span> {
    let flag = ["--password", "-p"].into_iter().find(|flag| word.text.starts_with(flag))?;
    let value = word.after(flag.len());
    let is_secret = match Likeness::of(value.text) {
        Likeness::Unlike => false,
        Likeness::Slight | Likeness::Fair => logs_in,
        Likeness::Strong => true,
    };
    is_secret.then(|| value.span())
}

/// The second half of `-u a:X`, `-U a%X` and `user=a%X`.
fn password_of_pair(word: Word, next: Option<Word>) -> Option<Span> {
    let pair = match word.text.split_once('=') {
        Some((flag, _)) if PAIR_FLAGS.contains(&flag) => word.after(flag.len() + 1),
        None if PAIR_FLAGS.contains(&word.text) => next?,
        // Without a flag, only the password's looks tell it from `image:tag`.
        _ => {
            let password = word.after(word.text.find([':', '%'])? + 1);
            let is_windows_user = word.text.contains(['%', '\\']);
            let floor = if is_windows_user { Likeness::Slight } else { Likeness::Fair };
            let is_escape = password.text.starts_with(|first: char| first.is_ascii_digit());
            let is_secret = !word.text.starts_with('-') && Likeness::of(password.text) >= floor;
            return (is_secret && !is_escape).then(|| password.span());
        }
    };
    let (user, password) = pair.text.split_once([':', '%'])?;
    let is_other = user.starts_with('+')
        || password == user
        || listed(GROUPS, password)
        || password.starts_with("//");
    (!is_other && !values::is_ordinary(password)).then(|| pair.after(user.len() + 1).span())
}

/// The one or two operands that follow a verb, without a user's name.
fn credentials_after(verb: Word, rest: &[Word]) -> Vec<Span> {
    let operands = &rest[..rest.iter().take(2).take_while(|word| !word.is_flag()).count()];
    let is_subcommand = |word: &str| {
        listed(SUBCOMMANDS, word) || word.contains(['-', '_']) && values::is_plain_name(word)
    };
    let credentials = match operands {
        [first, ..] if is_subcommand(first.text) => &[],
        // `--login ada` names only a user.
        [_] if verb.is_flag() => &[],
        [user, _] if values::is_plain_name(user.text) => &operands[1..],
        all => all,
    };
    // An assignment has rules of its own.
    let is_secret = |word: &&Word| !word.text.contains('=') && !values::is_ordinary(word.text);
    credentials.iter().filter(is_secret).map(|word| word.span()).collect()
}
