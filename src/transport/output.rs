//! The stream to the client, which several threads write to.
//!
//! In a flood of quick calls, half of the time would go to writing each reply and waking the client
//! for it. So a line can be held back, to go out with the next ones. A timer sends it if they are slow.

use std::io::{self, Write};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use super::lock;
use super::streams::write_line;

const HOLDING_TIME: Duration = Duration::from_millis(1);
const MAX_HELD_BYTES: usize = 16 << 10;

pub(super) struct Output {
    stream: Arc<Mutex<Stream>>,
    /// A message starts it. `None` if the system has refused its thread.
    timer: OnceLock<Option<SyncSender<()>>>,
}

struct Stream {
    writer: Box<dyn Write + Send>,
    /// Whole lines, the last without its ending.
    held: Option<String>,
    /// The timer has nobody to tell, so its failure waits for the next write.
    failure: Option<io::Error>,
}

impl Output {
    pub(super) fn new(writer: impl Write + Send + 'static) -> Self {
        let stream = Stream { writer: Box::new(writer), held: None, failure: None };
        Self { stream: Arc::new(Mutex::new(stream)), timer: OnceLock::new() }
    }

    /// Writes what is held, and then `line`.
    pub(super) fn write(&self, line: Option<String>) -> io::Result<()> {
        let mut stream = lock(&self.stream);
        stream.hold(line);
        stream.flush()
    }

    /// For a line that is sure to be followed by a [`write`](Self::write).
    pub(super) fn write_soon(&self, line: Option<String>) -> io::Result<()> {
        let Some(timer) = self.timer.get_or_init(|| self.spawn_timer()) else {
            return self.write(line);
        };
        let mut stream = lock(&self.stream);
        if stream.held.is_none() {
            // A full channel means that the timer is about to start anyway.
            let _ = timer.try_send(());
        }
        stream.hold(line);
        let is_full = stream.held.as_ref().is_some_and(|held| held.len() >= MAX_HELD_BYTES);
        if is_full || stream.failure.is_some() { stream.flush() } else { Ok(()) }
    }

    fn spawn_timer(&self) -> Option<SyncSender<()>> {
        let ((timer, starts), stream) = (sync_channel(1), Arc::downgrade(&self.stream));
        let spawned = thread::Builder::new().name("xtop-mcp-timer".into()).spawn(move || {
            for () in starts {
                thread::sleep(HOLDING_TIME);
                if let Some(stream) = stream.upgrade() {
                    let mut stream = lock(&stream);
                    stream.failure = stream.flush().err();
                }
            }
        });
        spawned.is_ok().then_some(timer)
    }
}

impl Stream {
    fn hold(&mut self, line: Option<String>) {
        self.held = self.held.take().into_iter().chain(line).reduce(|all, line| all + "\n" + &line);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.held.take().map_or(Ok(()), |lines| write_line(&mut *self.writer, lines))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Sender, channel};

    use super::*;

    /// Passes on each write, and fails the ones that say so.
    struct Writes(Sender<String>);

    impl Write for Writes {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.send(str::from_utf8(bytes).unwrap().into()).unwrap();
            if bytes == b"fail\n" { Err(io::Error::other("full")) } else { Ok(bytes.len()) }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_held_line_goes_out_by_itself_and_its_failure_is_not_lost() {
        let (writes, written) = channel();
        let output = Output::new(Writes(writes));
        for line in ["first", "fail"] {
            output.write_soon(Some(line.into())).unwrap();
            assert_eq!(written.recv().unwrap(), format!("{line}\n"));
        }
        assert_eq!(output.write(Some("last".into())).unwrap_err().to_string(), "full");
    }

    #[test]
    fn held_lines_keep_their_order_within_a_bound() {
        let (writes, written) = channel();
        let output = Output::new(Writes(writes));
        (0..9999).for_each(|number| output.write_soon(Some(number.to_string())).unwrap());
        output.write(None).unwrap();
        let writes = Vec::from_iter(written.try_iter());
        assert!(writes.iter().all(|bytes| bytes.len() <= MAX_HELD_BYTES + "\n9999".len()));
        assert_eq!(writes.concat(), String::from_iter((0..9999).map(|it| format!("{it}\n"))));
    }
}
