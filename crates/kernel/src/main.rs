//! The `xtop` command.

#[cfg(feature = "mcp-extension")]
mod cli;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A headless xtop: shows this machine to an AI assistant over MCP, or to you.
#[derive(Parser)]
#[command(name = "xtop", version)]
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
    let result: Result<(), Box<dyn Error>> = match Arguments::parse().command {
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
