//! The rules that read a command line.

use super::programs::TOOL_FOLDERS;
use super::sign::Rule::{KnownThreatPattern, SuspiciousExePath, SuspiciousPipeOrDownload};
use super::sign::{Rule, Sign};
use crate::analysis::Severity::{self, Critical, Warning};
use crate::patterns::{Pattern, has_any};
use crate::{RawText, Text};

struct CommandRule {
    rule: Rule,
    severity: Severity,
    finding: &'static str,
    /// Whether it means anything only when a shell or an interpreter is the one who has it.
    needs_interpreter: bool,
    pattern: Pattern,
}

/// The tail of a pipeline that executes its input. `python -m json.tool` and `sh script` do not.
macro_rules! into_interpreter {
    () => {
        r#" \| \s* (?: sudo \s+ (?: -\w+ \s+ )* )? (?: [\w/]*/ )?
            (?: (?:ba|da|z|k|a)?sh | python[\d.]* | perl | ruby | php | node )
            (?: \s* (?: $ | [;&|)>"'\\\n] ) | \s+ (?: -[sixe]* (?: \s | $ ) | \d> | \x23 ) ) "#
    };
}

/// For each rule, the first that matches counts.
static RULES: [CommandRule; 9] = [
    CommandRule {
        rule: KnownThreatPattern,
        severity: Critical,
        finding: "has a miner's option or pool address",
        needs_interpreter: false,
        pattern: Pattern::new(
            |cmd| {
                has_any(
                    cmd,
                    &[
                        "stratum",
                        "donate",
                        "randomx",
                        "rx/",
                        "cryptonight",
                        "pool",
                        "xmr",
                        "mine",
                        "hash",
                        "cpu-",
                        "--rig-id",
                    ],
                )
            },
            r"  \b stratum\d? \+ (?: tcp | ssl | tls ) ://
              | \s -- (?: donate-level | nicehash | randomx-[\w-]+ | cpu-max-threads-hint | max-cpu-usage | rig-id ) \b
              | \s (?: -a | --algo ) [=\s] (?: rx/\w+ | randomx | cryptonight | ethash ) \b
              | \b (?: minexmr | supportxmr | xmrpool | moneroocean | nanopool | c3pool | hashvault
                     | 2miners | herominers | f2pool | ethermine | nicehash | unmineable ) \.[a-z]+ :\d+",
        ),
    },
    CommandRule {
        rule: KnownThreatPattern,
        severity: Critical,
        finding: "has a wallet address to mine for",
        needs_interpreter: false,
        pattern: Pattern::new(
            has_wallet_length,
            r"  \s (?: -u | --?user | --?wallet | -wal | -ewal | --address ) [=\s] (?: \w+ : )?
                (?: [48] [1-9A-HJ-NP-Za-km-z]{94} | bc1 [a-z\d]{39} )
              | \s (?: -u | --?user | -wal | -ewal ) [=\s] (?: \w+ : )? 0x [[:xdigit:]]{40} \b",
        ),
    },
    CommandRule {
        rule: KnownThreatPattern,
        severity: Critical,
        finding: "connects a shell to the network",
        needs_interpreter: false,
        pattern: Pattern::new(
            |cmd| has_any(cmd, &["/dev/tcp", "/dev/udp", "nc ", "cat ", "ocket", "fsockopen"]),
            r#"  sh \s+ -i \b [^|;]* /dev/(?:tcp|udp)/
               | \b (?: nc | ncat | netcat ) \s (?: [^|;&]* \s )? (?: -[a-z]*[ec] | --exec ) \s+ (?: /[\w/]*/ )? (?:ba|da|z)?sh \b
               | sh \s+ -i \b [^|]* \| \s* (?: nc | ncat | netcat ) \s
               | \b socat \s .* (?i: exec ) : ["']? (?: /[\w/]*/ )? (?:ba|da|z)?sh \b
               | (?: (?i: socket ) | fsockopen ) .* (?: dup2 .* (?: pty\.spawn | /bin/(?:ba)?sh ) | exec .* sh \s+ -i \b )"#,
        ),
    },
    CommandRule {
        rule: KnownThreatPattern,
        severity: Warning,
        finding: "has what miners have: a coin, a Monero address or a pool's port",
        needs_interpreter: false,
        pattern: Pattern::new(
            |cmd| {
                has_any(cmd, &["-coin", "3333", "4444", "5555", "7777"]) || has_wallet_length(cmd)
            },
            r"  \s --?coin [=\s] \w
              | [\s=:] [48] [\dAB] [1-9A-HJ-NP-Za-km-z]{93} (?: [1-9A-HJ-NP-Za-km-z]{11} )? \b
              | \s -o \s+ [\w.-]+ : 1? (?: 3333 | 4444 | 5555 | 7777 ) \s (?: .* \s )? -[uk] \b",
        ),
    },
    CommandRule {
        rule: SuspiciousPipeOrDownload,
        severity: Critical,
        finding: "runs decoded text",
        needs_interpreter: true,
        pattern: Pattern::new(
            |cmd| has_any(cmd, &["64", "xxd"]),
            concat!(
                r"\b (?: base64 \s+ (?: -d | -D | --decode ) | xxd \s+ -r ) \b [^;&]*?",
                into_interpreter!(),
                r#"| \b (?: eval | sh \s+ -c ) \s+ ["']? \$\( [^)]* base64 \s+ (?: -d | --decode )
                   | \b (?: exec | eval ) \s* \( [^;]* (?: b64decode | base64_decode | decode_base64 )"#
            ),
        ),
    },
    CommandRule {
        rule: SuspiciousPipeOrDownload,
        severity: Critical,
        finding: "runs a download from a bare IP address",
        needs_interpreter: true,
        pattern: Pattern::new(
            |cmd| has_any(cmd, &["curl", "wget"]),
            concat!(
                r"\b (?: curl | wget ) \s [^|;]*? [\s/] \d+\.\d+\.\d+\.\d+ \b [^;]*?",
                into_interpreter!()
            ),
        ),
    },
    CommandRule {
        rule: SuspiciousPipeOrDownload,
        severity: Warning,
        finding: "runs downloaded text",
        needs_interpreter: true,
        pattern: Pattern::new(
            |cmd| has_any(cmd, &["curl", "wget", "urlopen", "requests.get", "ownloadString"]),
            concat!(
                r"\b (?: curl | wget ) \s [^;]*?",
                into_interpreter!(),
                r#"| (?: \b eval | sh \s+ -c ) \s+ ["']? (?: \$\( | ` ) \s* (?: curl | wget ) \s
                   | (?: \b (?:ba|z)?sh | \b source | \s \. ) \s+ <\( \s* (?: curl | wget ) \s
                   | \b (?: exec | eval ) \s* \( [^;]* (?: urlopen | requests\.get ) \(
                   | (?i: \b iex \b .* DownloadString )"#
            ),
        ),
    },
    CommandRule {
        rule: SuspiciousPipeOrDownload,
        severity: Warning,
        finding: "downloads a program to a scratch folder and runs it",
        needs_interpreter: true,
        pattern: Pattern::new(
            |cmd| cmd.contains("chmod") && has_any(cmd, &["/tmp", "/dev/shm"]),
            r"\b (?: curl | wget | tftp ) \s .* \b chmod \s+ (?: \w*\+x | 7\d\d ) \s [^;&]* [;&]+ \s* (?: nohup \s+ )? (?: \./ | /tmp/ | /var/tmp/ | /dev/shm/ )",
        ),
    },
    CommandRule {
        rule: SuspiciousExePath,
        severity: Warning,
        finding: "runs a script that is hidden or disguised in a scratch folder",
        needs_interpreter: true,
        pattern: Pattern::new(
            // Test libraries make their folders as `.tmpXXXXXX`.
            |cmd| {
                has_any(cmd, &["/tmp/", "/dev/shm/"])
                    && !has_any(cmd, &TOOL_FOLDERS)
                    && !cmd.contains("/.tmp")
            },
            r"^ \S+ \s (?: /var )? (?: /tmp | /dev/shm ) / (?: \S* / )?
                (?: \. [^\s/] | [^\s/]+ \. (?: txt | jpe?g | png | gif | ico | css ) (?: \s | $ ) )",
        ),
    },
];

/// The shortest address is Ethereum's.
fn has_wallet_length(cmd: &str) -> bool {
    let starts = ["4", "8", "0x", "bc1"];
    cmd.split(|it: char| !it.is_ascii_alphanumeric())
        .any(|word| word.len() >= 42 && starts.iter().any(|start| word.starts_with(start)))
}

pub(super) fn add_signs(cmd: &RawText, is_interpreter: bool, signs: &mut Vec<Sign>) {
    for rule in RULES.iter().filter(|rule| is_interpreter || !rule.needs_interpreter) {
        if signs.iter().all(|sign| sign.rule != rule.rule)
            && let Some(start) = rule.pattern.find(cmd.for_rules())
        {
            let excerpt = excerpt(cmd, rule, start);
            signs.push(
                rule.rule
                    .finds(rule.severity, format!("{}: {}", rule.finding, excerpt.trim_start())),
            );
        }
    }
}

/// The masked text from where the match starts or, if masking has broken it, from just before.
fn excerpt(cmd: &RawText, rule: &CommandRule, raw_start: usize) -> Text {
    let masked = cmd.masked();
    let unchanged = masked.bytes().zip(cmd.for_rules().bytes()).take_while(|(a, b)| a == b).count();
    masked.excerpt(rule.pattern.find(masked).unwrap_or(raw_start.min(unchanged)), 160)
}
