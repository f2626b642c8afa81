//! The `xtop` command.

#[cfg(feature = "mcp-extension")]
mod cli;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Parser, Subcommand};

/// A headless xtop: shows this machine to an AI assistant over MCP, or to you.
#[derive(Parser)]
#[command(name = "xtop", version, after_help = "To start, try `xtop call system_diagnose`.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[cfg(feature = "mcp-extension")]
    #[command(flatten)]
    Extension(cli::Command),
    /// The proxy through which the kernel asks a FUSE filesystem, which may never answer.
    #[cfg(target_os = "linux")]
    #[command(hide = true, name = xtop_headless::PROXY_COMMAND)]
    Proxy(xtop_headless::ProxyRequest),
}

fn main() -> ExitCode {
    xtop_headless::use_one_arena();
    let arguments = Arguments::try_parse().unwrap_or_else(|mistake| with_tip(mistake).exit());
    let result: Result<(), Box<dyn Error>> = match arguments.command {
        #[cfg(feature = "mcp-extension")]
        Command::Extension(command) => command.run(<Arguments as clap::CommandFactory>::command),
        #[cfg(target_os = "linux")]
        Command::Proxy(request) => write!(io::stdout(), "{}", request.report()).map_err(Box::from),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has what it wanted, as in `xtop tools | head`.
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "xtop: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The likeliest mistakes are a tool's name for a command, and `--sort memory` for `sort=memory`.
fn with_tip(mut mistake: clap::Error) -> clap::Error {
    let tip = match mistake.kind() {
        ErrorKind::InvalidSubcommand | ErrorKind::MissingRequiredArgument => {
            "`xtop call TOOL` runs a tool, and `xtop tools` lists them"
        }
        // clap has a tip of its own only where the word could have been a tool's argument.
        ErrorKind::UnknownArgument if mistake.get(ContextKind::Suggested).is_some() => {
            "write a tool's arguments as KEY=VALUE, such as sort=memory or force=true"
        }
        _ => return mistake,
    };
    mistake.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    mistake
}
