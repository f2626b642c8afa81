//! The commands that go through the MCP extension.

mod arguments;
mod call;
mod catalog;
mod client;
mod completions;
mod progress;
mod render;
mod serve;
mod watching;

use std::io::{self, Write};

use clap::{ArgAction, Subcommand};
use clap_complete::Shell;
use xtop_extension_mcp::McpExtension;
use xtop_headless::Kernel;

use call::Call;
use catalog::Catalog;
use client::Outcome;
use render::Page;
use serve::serve;

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP on standard input and output
    Mcp {
        /// Neither list nor run process_kill, threshold_set and config_set
        // It takes a value too, because that is how a bundle's switch arrives.
        #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true)]
        #[arg(default_value = "false", default_missing_value = "true", hide_default_value = true)]
        #[arg(value_name = "true|false", hide_possible_values = true, ignore_case = true)]
        read_only: bool,
        /// As root, let process_kill end other users' processes too
        #[arg(long)]
        kill_any_user: bool,
    },
    /// Run one tool and print its answer
    ///
    /// Each run stands alone: settings and history do not carry over to the next.
    Call(Call),
    /// List the tools and their arguments
    Tools {
        /// Only this one
        tool: Option<String>,
        /// Print JSON, as an MCP client gets it
        #[arg(long)]
        json: bool,
    },
    /// Print the script that completes xtop's commands, tools and arguments in a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: Shell,
    },
}

impl Command {
    /// `grammar` builds the whole command line, which help and completions describe.
    pub fn run(self, grammar: fn() -> clap::Command) -> Outcome {
        let extension = McpExtension::new().with_extended_tools().keep_serving();
        let extension = extension.without(Kernel::UNSUPPORTED_ACTIONS);
        let mut kernel = Kernel::new()?;
        match self {
            Self::Mcp { read_only: true, kill_any_user: true } => {
                Err("--kill-any-user cannot be used with --read-only".into())
            }
            Self::Mcp { read_only: true, .. } => serve(&extension.read_only(), kernel),
            Self::Mcp { kill_any_user, .. } => {
                if kill_any_user {
                    kernel.allow_killing_any_user();
                }
                serve(&extension, kernel)
            }
            Self::Call(call) => call.run(&extension.with_whole_answers(), kernel, grammar),
            Self::Tools { tool, json } => {
                list(&Catalog::of(&extension, &mut kernel)?, tool.as_deref(), json)
            }
            Self::Completions { shell } => {
                let catalog = Catalog::of(&extension, &mut kernel)?;
                Ok(io::stdout().write_all(&completions::script(shell, grammar(), &catalog))?)
            }
        }
    }
}

fn list(catalog: &Catalog, name: Option<&str>, as_json: bool) -> Outcome {
    let mut page = Page::for_stdout();
    match (name.map(|name| catalog.find(name)).transpose()?, as_json) {
        (None, false) => render::tools(&mut page, &catalog.tools),
        (Some(tool), false) => render::usage(&mut page, tool),
        (None, true) => page.line(serde_json::to_string(&catalog.tools)?),
        (Some(tool), true) => page.line(serde_json::to_string(tool)?),
    }
    Ok(page.print()?)
}
