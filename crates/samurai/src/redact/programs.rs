//! Programs' own short forms, such as `mysql -pX`. `programs.txt` has the facts.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Span;
use super::values;
use super::words::{Word, with_values};
use crate::patterns::program_name;

/// One line of `programs.txt`.
struct Form {
    programs: &'static str,
    place: Place,
    flags: &'static str,
    /// What divides the value into a readable part and the secret, if not all of it is secret.
    divider: Option<char>,
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Place {
    Attached,
    Separate,
    Either,
    /// Like `Either`, for a wrapper whose command may use the same flag for something else.
    FirstOnly,
    /// Any argument that is not a flag.
    Operand,
    /// The last argument.
    Last,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| lines().filter_map(Form::parse).collect());

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Form>>> = LazyLock::new(|| {
    let mut by_program = HashMap::<_, Vec<_>>::new();
    for form in FORMS.iter() {
        form.programs.split(' ').for_each(|name| by_program.entry(name).or_default().push(form));
    }
    by_program
});

fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("programs.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Goes by every program named so far, which covers `sudo`, `env` and `docker exec` too.
pub(super) fn find(command: &[Word], found: &mut Vec<Span>) {
    let mut forms: Vec<&Form> = Vec::new();
    for (index, (word, value)) in with_values(command).enumerate() {
        let is_last = index + 1 == command.len();
        let secret = |(at, form): (_, &&Form)| Some((at, form.secret(word, value, is_last)?));
        if let Some((at, secret)) = forms.iter().enumerate().find_map(secret) {
            found.push(secret.span());
            if forms[at].place == Place::FirstOnly {
                forms.remove(at);
            }
            continue;
        }
        let name = word.text.rsplit(['(', '`', ';', '|', '&', '"', '\'', '=']).next();
        for &form in name.and_then(|it| BY_PROGRAM.get(program_name(it))).into_iter().flatten() {
            forms.retain(|known| !std::ptr::eq(*known, form));
            forms.push(form);
        }
    }
}

impl Form {
    fn parse(line: &'static str) -> Option<Self> {
        let mut columns = line.split('|').map(str::trim);
        let (place, flags) = (columns.next()?.parse().ok()?, columns.next()?);
        let (divider, programs) = (columns.next()?.chars().next(), columns.next()?);
        Some(Self { programs, place, flags, divider })
    }

    fn secret<'a>(
        &self,
        word: Word<'a>,
        next: Option<Word<'a>>,
        is_last: bool,
    ) -> Option<Word<'a>> {
        let is_operand = !word.text.starts_with(['-', '/', '@']);
        let value = match self.place {
            Place::Operand => is_operand.then_some(word)?,
            Place::Last => (is_last && is_operand).then_some(word)?,
            _ => self.flags.split(' ').find_map(|flag| self.value_of(flag, word, next))?,
        };
        let readable = self.divider.map_or(Some(0), |it| Some(value.text.find(it)? + 1))?;
        // With nothing after the divider, the user name is an API key.
        let secret = if readable == value.text.len() { value } else { value.after(readable) };
        (!values::is_never_secret(secret.text)).then_some(secret)
    }

    fn value_of<'a>(&self, flag: &str, word: Word<'a>, next: Option<Word<'a>>) -> Option<Word<'a>> {
        match word.text.strip_prefix(flag) {
            Some(rest) if !rest.is_empty() => {
                let is_attached = !flag.starts_with("--") || rest.starts_with('=');
                (is_attached && self.place != Place::Separate).then(|| word.after(flag.len()))
            }
            exact if exact.is_some() || ends_cluster(word.text, flag) => {
                next.filter(|_| self.place != Place::Attached)
            }
            _ => None,
        }
    }
}

/// Whether `word` is like `-sSu`, for the flag `-u`.
fn ends_cluster(word: &str, flag: &str) -> bool {
    let letter = flag.strip_prefix('-').filter(|letter| letter.len() == 1);
    word.strip_prefix('-').zip(letter).is_some_and(|(cluster, letter)| {
        cluster.len() <= 5
            && cluster.ends_with(letter)
            && cluster.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_the_table_is_understood() {
        assert_eq!(Vec::from_iter(lines().filter(|line| Form::parse(line).is_none())), [""; 0]);
    }
}
