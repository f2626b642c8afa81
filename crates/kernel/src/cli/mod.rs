//! The commands that go through the MCP extension.

mod client;
mod render;
mod serve;

use std::io::{self, Write};

use clap::Subcommand;
use xtop_extension_mcp::McpExtension;
use xtop_headless::Kernel;

use client::{Answer, Outcome};
use serve::serve;

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP on standard input and output
    Mcp {
        /// Neither list nor run process_kill, threshold_set and config_set
        #[arg(long)]
        read_only: bool,
        /// As root, let process_kill end other users' processes too
        #[arg(long, conflicts_with = "read_only")]
        kill_any_user: bool,
    },
    /// Run one tool and print its result
    ///
    /// Each run stands alone: settings and history do not carry over to the next.
    Call {
        /// A name from `xtop tools`
        tool: String,
        /// The tool's arguments, such as count=5
        #[arg(value_name = "KEY=VALUE", value_parser = key_and_value)]
        arguments: Vec<(String, String)>,
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
    },
    /// List the tools and their arguments
    Tools,
}

impl Command {
    pub fn run(self) -> Outcome {
        let extension = McpExtension::new().with_extended_tools().keep_serving();
        let mut kernel = Kernel::new()?;
        match self {
            Self::Mcp { read_only: true, .. } => serve(&extension.read_only(), kernel),
            Self::Mcp { kill_any_user, .. } => {
                if kill_any_user {
                    kernel.allow_killing_any_user();
                }
                serve(&extension, kernel)
            }
            Self::Tools => {
                Ok(render::tools(io::stdout(), &client::list(&extension, &mut kernel)?)?)
            }
            Self::Call { tool, arguments, json } => {
                let tool = tool.trim().to_lowercase().replace(['-', '.'], "_");
                print(client::call(&extension, &mut kernel, &tool, &arguments)?, json)
            }
        }
    }
}

fn print(answer: Answer, as_json: bool) -> Outcome {
    let printed = match as_json {
        true => writeln!(io::stdout(), "{}", answer.json),
        false => render::answer(io::stdout(), &serde_json::from_str(&answer.json)?),
    };
    let noted = answer.notes.iter().try_for_each(|notes| writeln!(io::stderr(), "{notes}"));
    // A closed pipe is a normal end, so it must not hide that the call has failed.
    match answer.shortfall {
        Some(reason) => Err(reason.into()),
        None => Ok(printed.and(noted)?),
    }
}

fn key_and_value(argument: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        argument.split_once('=').ok_or("write it as KEY=VALUE; `xtop tools` lists the keys")?;
    // The server would take it as absent, and `expect_name=$UNSET` must not drop that guard.
    if value.trim().is_empty() {
        return Err("the value is empty");
    }
    Ok((key.into(), value.into()))
}
