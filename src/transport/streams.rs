//! Lines in and out of byte streams.

use std::io::{self, BufRead, ErrorKind, Write};
use std::time::Duration;

use xtop_extension_api::ExtensionError;

use crate::protocol::jsonrpc::MAX_LINE_BYTES;

/// Enough for the longest legal line and its CRLF. Anything longer is refused on this much.
const READ_LIMIT: usize = MAX_LINE_BYTES + "\r\n".len();

/// How long to pause when a non-blocking stream is not ready, at first and at most.
const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Lines<R> {
    reader: R,
    line: Vec<u8>,
    inside_long_line: bool,
    has_next: bool,
}

impl<R: BufRead> Lines<R> {
    pub(super) fn new(reader: R) -> Self {
        Self { reader, line: Vec::new(), inside_long_line: false, has_next: false }
    }

    /// The next line with its ending. It is empty at the end of input.
    pub(super) fn read(&mut self) -> io::Result<&[u8]> {
        self.line.clear();
        while !patiently(|| self.read_piece())? {}
        Ok(&self.line)
    }

    /// Whether another whole line has arrived already, so that reading it will not wait.
    pub(super) fn has_next(&self) -> bool {
        self.has_next
    }

    /// Says whether the line is complete.
    fn read_piece(&mut self) -> io::Result<bool> {
        let buffer = self.reader.fill_buf()?;
        let at_end_of_input = buffer.is_empty();
        let mut rest = &buffer[..buffer.len().min(READ_LIMIT - self.line.len())];
        // The tail of a long line is skipped only now, so that its refusal did not wait for it.
        let (length, is_complete) = if self.inside_long_line {
            let length = rest.skip_until(b'\n')?;
            self.inside_long_line = !buffer[..length].ends_with(b"\n");
            (length, false)
        } else {
            let length = rest.read_until(b'\n', &mut self.line)?;
            let is_whole = self.line.ends_with(b"\n");
            self.inside_long_line = !is_whole && self.line.len() == READ_LIMIT;
            self.has_next = is_whole && rest.contains(&b'\n');
            (length, is_whole || self.inside_long_line)
        };
        self.reader.consume(length);
        Ok(is_complete || at_end_of_input)
    }
}

pub(crate) fn write_line(writer: &mut (impl Write + ?Sized), mut line: String) -> io::Result<()> {
    line.push('\n');
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        match patiently(|| writer.write(rest))? {
            0 => return Err(ErrorKind::WriteZero.into()),
            written => rest = &rest[written..],
        }
    }
    patiently(|| writer.flush())
}

/// A client may hand us non-blocking streams, and `Read` and `Write` offer no way to wait on one.
fn patiently<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                std::thread::sleep(pause);
                pause = LONGEST_PAUSE.min(2 * pause);
            }
            result => return result,
        }
    }
}

/// `None` if the client has merely left.
pub(super) fn stream_fault(error: &io::Error) -> Option<ExtensionError> {
    // Node gives its children sockets, which report a vanished peer as a reset.
    let client_left = matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
    (!client_left).then(|| ExtensionError::Fatal(format!("cannot reach the MCP client: {error}")))
}
