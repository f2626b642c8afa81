//! A reading-ahead server whose every call is held until the test lets it go.
//!
//! Each wait is for a message from the server's own threads, so no test depends on timing.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::Value;
use xtop_extension_api::{ExtensionContext, ExtensionError, ExtensionHost};
use xtop_extension_mcp::{McpExtension, Progress, RunningCall, Server};

use crate::host::MockHost;

/// Only a failing test waits this long.
const NEVER: Duration = Duration::from_secs(20);

pub struct Held {
    input: Option<Sender<Vec<u8>>>,
    wants_input: Receiver<()>,
    output: Receiver<String>,
    started: Receiver<String>,
    release: Sender<()>,
    saw_cancellation: Receiver<bool>,
    server: JoinHandle<Result<(), ExtensionError>>,
}

impl Held {
    pub fn start(extension: &McpExtension, host: MockHost) -> Self {
        let ((input, chunks), (asking, wants_input)) = (channel(), channel());
        let ((lines, output), (starting, started)) = (channel(), channel());
        let ((release, released), (seeing, saw_cancellation)) = (channel(), channel());
        let (session, server) = (extension.session(), Server::new(Output(lines)));
        let mut host = Host { host, call: server.running_call(), starting, released, seeing };
        let reader = move || BufReader::new(Input { asking, chunks, chunk: Cursor::default() });
        let server = thread::spawn(move || {
            server.serve(session, reader, &mut ExtensionContext::new(&mut host))
        });
        wants_input.recv_timeout(NEVER).unwrap();
        Self { input: Some(input), wants_input, output, started, release, saw_cancellation, server }
    }

    /// Returns once the server has dealt with the line, or has stopped reading for good.
    pub fn send(&self, line: impl AsRef<[u8]>) {
        self.send_without_waiting([line.as_ref(), b"\n"].concat());
        self.wait_until_read();
    }

    pub fn send_without_waiting(&self, bytes: Vec<u8>) {
        let _ = self.input.as_ref().unwrap().send(bytes);
    }

    pub fn wait_until_read(&self) {
        assert_ne!(self.wants_input.recv_timeout(NEVER), Err(RecvTimeoutError::Timeout));
    }

    pub fn has_read_everything(&self) -> bool {
        self.wants_input.try_recv().is_ok()
    }

    pub fn line(&self) -> String {
        self.output.recv_timeout(NEVER).expect("a line")
    }

    pub fn reply(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    /// The action that has reached the host.
    pub fn started(&self) -> String {
        self.started.recv_timeout(NEVER).expect("a call")
    }

    /// Lets the running call report progress and return. Says whether it saw a cancellation.
    pub fn release(&self) -> bool {
        self.release.send(()).unwrap();
        self.saw_cancellation.recv_timeout(NEVER).unwrap()
    }

    /// Ends the input, and checks that nothing was written or started but what the test has seen.
    pub fn finish(mut self) -> Result<(), ExtensionError> {
        drop((self.input.take(), self.release));
        let result = self.server.join().unwrap();
        assert_eq!(Vec::from_iter(self.started.try_iter().chain(self.output.try_iter())), [""; 0]);
        result
    }
}

struct Input {
    asking: Sender<()>,
    chunks: Receiver<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            let _ = self.asking.send(());
            self.chunk = Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.chunk.read(buffer)
    }
}

struct Output(Sender<String>);

impl Write for Output {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let text = str::from_utf8(lines).unwrap().strip_suffix('\n').unwrap();
        let sent = text.split('\n').try_for_each(|line| self.0.send(line.into()));
        sent.map(|()| lines.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Host {
    host: MockHost,
    call: RunningCall,
    starting: Sender<String>,
    released: Receiver<()>,
    seeing: Sender<bool>,
}

impl ExtensionHost for Host {
    fn tick(&mut self) {}

    fn execute_plugin(
        &mut self,
        plugin: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        let _ = self.starting.send(action.into());
        let _ = self.released.recv();
        // Progress must rise, so only the first of these may go out.
        for done in [1, 1, 0] {
            self.call.report(Progress { done, total: Some(2), message: "half" });
        }
        let _ = self.seeing.send(self.call.is_cancelled());
        self.host.execute_plugin(plugin, action, params)
    }
}
