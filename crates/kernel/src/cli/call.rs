//! `xtop call`.

use std::io;
use std::time::Duration;

use clap::Args;
use xtop_extension_api::{ExtensionError, ExtensionHost};
use xtop_extension_mcp::McpExtension;
use xtop_headless::{Kernel, SamplerSwitch};

use super::catalog::{Catalog, Tool};
use super::client::{self, Outcome};
use super::progress::StatusLine;
use super::render::{self, Page};

/// The history holds no more.
const MAX_SAMPLE: Duration = Duration::from_secs(3600);
/// The argument by which a tool is told how far to look back.
const SPAN_KEY: &str = "seconds";

#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Call {
    /// A name from `xtop tools`
    #[arg(required_unless_present = "help")]
    tool: Option<String>,
    /// The tool's arguments, such as count=5. Its first argument needs no key
    #[arg(value_name = "KEY=VALUE")]
    arguments: Vec<String>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Watch the machine for this long first, such as 30s or 5m, for history and trends
    #[arg(long, value_name = "TIME", value_parser = sample_time)]
    sample: Option<Duration>,
    /// Print this help or, after a tool's name, that tool's
    #[arg(short, long)]
    help: bool,
}

/// A kernel that watches the machine before it answers. The wait comes after the session's checks,
/// so that a mistake in the arguments shows at once.
struct Watching {
    kernel: Kernel,
    sample: Option<(SamplerSwitch, Duration)>,
}

impl Call {
    pub fn run(
        self,
        extension: &McpExtension,
        mut kernel: Kernel,
        grammar: fn() -> clap::Command,
    ) -> Outcome {
        let Some(name) = &self.tool else { return Ok(print_help(grammar())?) };
        let catalog = Catalog::of(extension, &mut kernel)?;
        let (tool, mut page) = (catalog.find(name)?, Page::for_stdout());
        if self.help {
            render::usage(&mut page, tool);
            return Ok(page.print()?);
        }
        let arguments = self.pairs(tool)?;
        let sample = self.sample.map(|time| kernel.sampler().map(|it| (it, time))).transpose()?;
        kernel.answer_to(StatusLine);
        let answer =
            client::call(extension, &mut Watching { kernel, sample }, &tool.name, &arguments);
        StatusLine::clear();
        let answer = answer?;

        match self.json {
            true => page.line(&answer.json),
            false => render::answer(&mut page, &tool.name, &serde_json::from_str(&answer.json)?)?,
        }
        let notes = answer.notes.iter().flat_map(|notes| notes.lines()).chain(self.remark(tool));
        let printed = page.print().and(render::print_notes(notes));
        // A closed pipe is a normal end, so it must not hide that the call has failed.
        match answer.shortfall {
            Some(reason) => Err(reason.into()),
            None => Ok(printed?),
        }
    }

    fn pairs(&self, tool: &Tool) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        for word in &self.arguments {
            let (key, value) = match (key_and_value(word), tool.arguments.first()) {
                (Some(pair), _) => pair,
                (None, Some(first)) if pairs.iter().all(|(key, _)| *key != first.key) => {
                    (&*first.key, &**word)
                }
                (None, Some(_)) => {
                    let keys = Vec::from_iter(tool.arguments.iter().map(|it| &*it.key)).join(", ");
                    return Err(format!("write {word:?} as KEY=VALUE; the keys are {keys}"));
                }
                (None, None) => return Err(format!("{} takes no arguments", tool.name)),
            };
            // The server would take it as absent, and `expect_name=$UNSET` must not drop that guard.
            if value.trim().is_empty() {
                return Err(format!("{key}: the value is empty"));
            }
            pairs.push((key.to_owned(), value.to_owned()));
        }
        let lacks_span = tool.arguments.iter().any(|it| it.key == SPAN_KEY)
            && !pairs.iter().any(|(key, _)| key.trim().eq_ignore_ascii_case(SPAN_KEY));
        let span = self.sample.filter(|_| lacks_span);
        pairs.extend(span.map(|time| (SPAN_KEY.into(), time.as_secs().to_string())));
        Ok(pairs)
    }

    /// What differs from a server that keeps running.
    fn remark(&self, tool: &Tool) -> Option<&'static str> {
        if tool.is_setter {
            return Some(
                "This lasted only for this run. `xtop mcp` keeps a setting until it exits.",
            );
        }
        (self.sample.is_none() && render::shows_trends(&tool.name))
            .then_some("To watch first, add --sample 30s.")
    }
}

impl ExtensionHost for Watching {
    fn tick(&mut self) {
        if let Some((sampler, time)) = self.sample.take() {
            sampler.turn_on();
            StatusLine::count_down(time, "Watching the machine");
        }
        self.kernel.tick();
    }

    fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        self.kernel.execute_plugin(plugin_id, action, params)
    }
}

/// `None` for a bare value, which may have `=` in it too, as the path `/data/year=2026` does.
fn key_and_value(word: &str) -> Option<(&str, &str)> {
    let is_in_a_key = |it: char| it.is_ascii_alphabetic() || matches!(it, '_' | '-');
    word.split_once('=').filter(|(key, _)| {
        key.trim().starts_with(char::is_alphabetic) && key.trim().chars().all(is_in_a_key)
    })
}

/// A bare number is seconds.
fn sample_time(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(&text));
    time.ok()
        .filter(|time| (Duration::from_secs(1)..=MAX_SAMPLE).contains(time))
        .ok_or("give a time from 1s to 1h, such as 30s or 5m")
}

fn print_help(mut grammar: clap::Command) -> io::Result<()> {
    grammar.build();
    grammar.find_subcommand_mut("call").map_or(Ok(()), clap::Command::print_long_help)
}
