//! `xtop mcp`.

use std::io::{self, IsTerminal, Write};

use xtop_extension_api::ExtensionContext;
use xtop_extension_mcp::{MAX_LIST_BYTES, McpExtension, Progress, RunningCall, Server};
use xtop_headless::{Kernel, SamplerSwitch};
use xtop_plugin_samurai::machine::Caller;

use super::client::Outcome;

pub fn serve(extension: &McpExtension, mut kernel: Kernel) -> Outcome {
    if io::stdin().is_terminal() {
        writeln!(
            io::stderr(),
            "xtop mcp is waiting for an MCP client's JSON-RPC messages on standard input. Ctrl-C ends it.\n\
             To look at this machine yourself, try `xtop call system_diagnose` or `xtop tools`."
        )?;
    }
    // Out of threads, the tools still work, with no history between calls.
    let server = Server::new(Replies { stdout: io::stdout(), sampler: kernel.sampler().ok() });
    kernel.answer_to(McpClient(server.running_call()));
    let mut ctx = ExtensionContext::new(&mut kernel);
    Ok(server.serve(extension.session(), || io::stdin().lock(), &mut ctx)?)
}

struct McpClient(RunningCall);

impl Caller for McpClient {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    fn report(&self, done: u64, total: Option<u64>, message: &str) {
        self.0.report(Progress { done, total, message });
    }

    fn max_list_bytes(&self) -> usize {
        MAX_LIST_BYTES
    }
}

/// Standard output, which starts the sampler once the first reply is out.
struct Replies {
    stdout: io::Stdout,
    sampler: Option<SamplerSwitch>,
}

impl Write for Replies {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stdout.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()?;
        self.sampler.take().into_iter().for_each(SamplerSwitch::turn_on);
        Ok(())
    }
}
