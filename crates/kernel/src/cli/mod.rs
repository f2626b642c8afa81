//! The commands that go through the MCP extension.

mod client;
mod render;

use std::error::Error;
use std::io::{self, IsTerminal, Write};

use clap::Subcommand;
use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{McpExtension, run_mcp_server};
use xtop_headless::{Kernel, SamplerSwitch};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Subcommand)]
pub enum Command {
    /// Serve MCP on standard input and output
    Mcp {
        /// Neither list nor run process_kill, threshold_set and config_set
        #[arg(long)]
        read_only: bool,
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
            Self::Mcp { read_only: false } => serve(&extension, kernel),
            Self::Mcp { read_only: true } => serve(&extension.read_only(), kernel),
            Self::Tools => {
                Ok(render::tools(io::stdout(), &client::list(&extension, &mut kernel)?)?)
            }
            Self::Call { tool, arguments, json } => {
                let tool = tool.trim().to_lowercase().replace(['-', '.'], "_");
                let answer = client::call(&extension, &mut kernel, &tool, &arguments)?;
                let value: serde_json::Value = serde_json::from_str(&answer.json)?;
                if json {
                    writeln!(io::stdout(), "{}", answer.json)?;
                } else {
                    render::answer(io::stdout(), &value)?;
                }
                answer.notes.iter().try_for_each(|notes| writeln!(io::stderr(), "{notes}"))?;
                if value["killed"] == false {
                    Err("the process is still there".into())
                } else {
                    Ok(())
                }
            }
        }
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

fn serve(extension: &McpExtension, mut kernel: Kernel) -> Outcome {
    if io::stdin().is_terminal() {
        writeln!(
            io::stderr(),
            "xtop mcp is waiting for an MCP client's JSON-RPC messages on standard input. Ctrl-C ends it.\n\
             To look at this machine yourself, try `xtop call system_diagnose` or `xtop tools`."
        )?;
    }
    // Out of threads, the tools still work, with no history between calls.
    let replies = Replies { stdout: io::stdout().lock(), sampler: kernel.sampler().ok() };
    Ok(run_mcp_server(
        extension,
        io::stdin().lock(),
        replies,
        &mut ExtensionContext::new(&mut kernel),
    )?)
}

/// Standard output, which starts the sampler once the first reply is out.
struct Replies<'a> {
    stdout: io::StdoutLock<'a>,
    sampler: Option<SamplerSwitch>,
}

impl Write for Replies<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()?;
        self.sampler.take().into_iter().for_each(SamplerSwitch::turn_on);
        Ok(())
    }
}
