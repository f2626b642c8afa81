//! Programs' own short forms, such as `mysql -pX` and `curl -u user:X`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Span;
use crate::patterns::program_name;

struct ShortForm {
    programs: &'static str,
    flags: &'static str,
    place: Place,
    /// What divides the value into a readable part and the secret. Empty if all of it is secret.
    after: &'static [char],
}

#[derive(PartialEq)]
enum Place {
    Attached,
    Separate,
    Either,
    /// Like `Either`, for a wrapper whose command may use the same flag for something else.
    FirstOnly,
    /// Any argument that is not a flag.
    Operand,
}

use Place::{Attached, Either, FirstOnly, Operand, Separate};

const fn form(programs: &'static str, flags: &'static str, place: Place) -> ShortForm {
    ShortForm { programs, flags, place, after: &[] }
}

const MYSQL: &str = "mysql mysqldump mysqladmin mysqlimport mysqlshow mysqlcheck mysqlpump \
    mysqlbinlog mysqlslap mysqlsh mariadb mariadb-dump mariadb-admin mycli";
const MONGO: &str = "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat";

static FORMS: &[ShortForm] = &[
    form(MYSQL, "-p", Attached),
    form("7z 7za 7zr 7zz rar unrar", "-p -hp", Attached),
    form("xfreerdp wlfreerdp", "/p:", Attached),
    form("sshpass", "-p", FirstOnly),
    form(MONGO, "-p", Either),
    form("cqlsh cypher-shell rdesktop useradd usermod", "-p", Either),
    form("login", "-p -t", Either),
    form("consul", "-encrypt", Either),
    form("redis-cli valkey-cli redis-benchmark", "-a auth AUTH", Separate),
    form("ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami", "-w", Either),
    form("ldappasswd", "-w -s -a", Either),
    form("sqlcmd bcp tsql ipmitool mosquitto_pub mosquitto_sub zip unzip", "-P", Either),
    form("snmpwalk snmpget snmpset snmpbulkwalk", "-c -A -X", Either),
    form("openssl", "-k -K", Separate),
    form("curl", "-b", Either),
    ShortForm { after: &[':'], ..form("curl", "-u -U -E --user --proxy-user --cert", Either) },
    ShortForm { after: &[':'], ..form("http https xh ab etcdctl", "-a -A --user", Either) },
    ShortForm { after: &['%'], ..form("smbclient rpcclient smbget net", "-U --user", Either) },
    ShortForm { after: &[','], ..form("lftp", "-u", Either) },
    ShortForm { after: &['/'], ..form("sqlplus sqlldr rman expdp impdp", "", Operand) },
];

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&ShortForm>>> = LazyLock::new(|| {
    let mut by_program = HashMap::<_, Vec<_>>::new();
    for form in FORMS {
        form.programs
            .split(' ')
            .for_each(|program| by_program.entry(program).or_default().push(form));
    }
    by_program
});

/// The forms of every program named so far, which covers `sudo`, `env` and `docker exec` too.
#[derive(Default)]
pub(super) struct ShortForms(Vec<&'static ShortForm>);

impl ShortForms {
    /// Takes the words of a command in turn.
    pub(super) fn secret(&mut self, line: &str, span: &Span, next: Option<&Span>) -> Option<Span> {
        let word = &line[span.clone()];
        if is_operator(word) {
            self.0.clear();
        }
        let mut known = self.0.iter().enumerate();
        if let Some((index, secret)) =
            known.find_map(|(at, form)| Some((at, form.secret(line, span, next)?)))
        {
            if self.0[index].place == FirstOnly {
                self.0.remove(index);
            }
            return Some(secret);
        }
        let program = program_name(word.rsplit(['(', '`', ';', '|', '&', '"', '\'', '=']).next()?);
        for &form in BY_PROGRAM.get(program).into_iter().flatten() {
            self.0.retain(|known| !std::ptr::eq(*known, form));
            self.0.push(form);
        }
        None
    }
}

impl ShortForm {
    fn secret(&self, line: &str, span: &Span, next: Option<&Span>) -> Option<Span> {
        let word = &line[span.clone()];
        let value = if self.place == Operand {
            (!word.starts_with(['-', '/', '@'])).then(|| span.clone())?
        } else {
            self.flags.split(' ').find_map(|flag| match word.strip_prefix(flag) {
                Some(rest) if !rest.is_empty() => {
                    let attached = !flag.starts_with("--") || rest.starts_with('=');
                    (attached && self.place != Separate).then(|| span.start + flag.len()..span.end)
                }
                exact if exact.is_some() || ends_cluster(word, flag) => {
                    next.filter(|_| self.place != Attached).cloned()
                }
                _ => None,
            })?
        };
        let readable = match self.after {
            [] => 0,
            dividers => line[value.clone()].find(dividers)? + 1,
        };
        // With nothing after the divider, the user name is an API key.
        let whole = readable == value.len();
        Some(if whole { value } else { value.start + readable..value.end })
    }
}

/// Whether `word` is like `-sSu`, for the flag `-u`.
fn ends_cluster(word: &str, flag: &str) -> bool {
    let letters = word.strip_prefix('-').zip(flag.strip_prefix('-').filter(|flag| flag.len() == 1));
    letters.is_some_and(|(cluster, letter)| {
        cluster.len() <= 5
            && cluster.ends_with(letter)
            && cluster.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}

pub(super) fn is_operator(word: &str) -> bool {
    matches!(word, "|" | "&&" | "||" | ";")
}
