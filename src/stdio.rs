//! The only code that touches streams.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use xtop_extension_api::{ExtensionContext, ExtensionError};

use crate::{Connection, MAX_LINE_BYTES, McpExtension};

/// Enough for the longest legal line and its CRLF. Anything longer is refused on this much.
const READ_LIMIT: u64 = (MAX_LINE_BYTES + "\r\n".len()) as u64;

/// Serves one client until its session closes.
///
/// A client that goes away is a normal end.
///
/// # Errors
///
/// `Recoverable` after a line that is not JSON, unless [`McpExtension::keep_serving`] was asked
/// for. `Fatal` if the host said so, or if a stream failed.
pub fn run_mcp_server(
    extension: &McpExtension,
    reader: impl BufRead,
    writer: impl Write,
    ctx: &mut ExtensionContext,
) -> Result<(), ExtensionError> {
    let mut streams = Streams { reader, writer, line: Vec::new(), inside_long_line: false };
    let mut connection = Connection::Uninitialized(extension.session());
    loop {
        if let Connection::Closed(session) = connection {
            return session.into_result();
        }
        connection = match streams.read_line() {
            Ok([]) => connection.close(None),
            Err(error) => connection.close(stream_fault(&error)),
            Ok(line) => {
                let (next, reply) = connection.handle_line(line, ctx);
                match reply.map_or(Ok(()), |reply| streams.write_line(reply)) {
                    Ok(()) => next,
                    Err(error) => next.close(stream_fault(&error)),
                }
            }
        };
    }
}

struct Streams<R, W> {
    reader: R,
    writer: W,
    line: Vec<u8>,
    inside_long_line: bool,
}

impl<R: BufRead, W: Write> Streams<R, W> {
    /// Empty at the end of input.
    fn read_line(&mut self) -> io::Result<&[u8]> {
        // Skipping waits until now so that the refusal does not wait for the line's end.
        if self.inside_long_line {
            self.reader.skip_until(b'\n')?;
        }
        self.line.clear();
        let mut limited = self.reader.by_ref().take(READ_LIMIT);
        limited.read_until(b'\n', &mut self.line)?;
        self.inside_long_line = limited.limit() == 0 && !self.line.ends_with(b"\n");
        Ok(&self.line)
    }

    fn write_line(&mut self, mut reply: String) -> io::Result<()> {
        reply.push('\n');
        self.writer.write_all(reply.as_bytes())?;
        self.writer.flush()
    }
}

fn stream_fault(error: &io::Error) -> Option<ExtensionError> {
    // Node gives its children sockets, which report a vanished peer as a reset.
    let client_left = matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
    (!client_left).then(|| ExtensionError::Fatal(format!("cannot reach the MCP client: {error}")))
}
