//! The driver that finishes each line before it reads the next.

use std::io::{self, BufRead};

use xtop_extension_api::{ExtensionContext, ExtensionError};

use super::streams::{Lines, stream_fault};
use crate::session::{Connection, Session, Uninitialized};

pub(crate) fn serve_in_turn(
    session: Session<Uninitialized>,
    reader: impl BufRead,
    mut write_line: impl FnMut(String) -> io::Result<()>,
    ctx: &mut ExtensionContext,
) -> Result<(), ExtensionError> {
    let mut lines = Lines::new(reader);
    let mut connection = Connection::Uninitialized(session);
    loop {
        if let Connection::Closed(session) = connection {
            return session.into_result();
        }
        connection = match lines.read() {
            Ok([]) => connection.close(None),
            Err(error) => connection.close(stream_fault(&error)),
            Ok(line) => {
                let (next, reply) = connection.handle_line(line, ctx);
                match reply.map_or(Ok(()), &mut write_line) {
                    Ok(()) => next,
                    Err(error) => next.close(stream_fault(&error)),
                }
            }
        };
    }
}
