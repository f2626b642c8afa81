//! `xtop call`.

use std::io;
use std::time::Duration;

use clap::Args;
use xtop_extension_mcp::{McpExtension, tool_name};
use xtop_headless::Kernel;
use xtop_plugin_samurai::actions;

use super::arguments::Arguments;
use super::catalog::{Catalog, Tool};
use super::client::{self, Outcome};
use super::progress::StatusLine;
use super::render::{self, Page};
use super::watching::{Watching, sample_time};

/// These have more to say once the machine has been watched.
const ABOUT_TRENDS: [&str; 2] = [actions::SYSTEM_DIAGNOSE, actions::SYSTEM_HISTORY];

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
    /// As root, let process_kill end other users' processes too
    #[arg(long)]
    kill_any_user: bool,
    /// Print this help or, after a tool's name, that tool's
    #[arg(short, long)]
    help: bool,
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
        let mut arguments = Arguments::parse(&self.arguments, tool)?;
        if let Some(time) = self.sample {
            arguments.default_to("seconds", time.as_secs(), tool);
        }
        if self.kill_any_user {
            kernel.allow_killing_any_user();
        }
        kernel.answer_to(StatusLine);
        let mut host = Watching::new(kernel, self.sample)?;
        let answer = client::call(extension, &mut host, &tool.name, &arguments);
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

    /// What differs from a server that keeps running.
    fn remark(&self, tool: &Tool) -> Option<&'static str> {
        if tool.is_setter {
            return Some(
                "This lasted only for this run. `xtop mcp` keeps a setting until it exits.",
            );
        }
        (self.sample.is_none() && ABOUT_TRENDS.map(tool_name).contains(&tool.name))
            .then_some("To watch first, add --sample 30s.")
    }
}

fn print_help(mut grammar: clap::Command) -> io::Result<()> {
    grammar.build();
    grammar.find_subcommand_mut("call").map_or(Ok(()), clap::Command::print_long_help)
}
