//! The loop, over streams that arrive in pieces or fail.

use std::io::{self, BufReader, ErrorKind, Read, Write};

use serde_json::{Value, json};
use xtop_extension_api::{ExtensionContext, ExtensionError};
use xtop_extension_mcp::{MAX_LINE_BYTES, McpExtension, run_mcp_server};

use crate::client::{call, initialize, request, stateless};
use crate::host::{Answer, MockHost};

/// Hands out its bytes in pieces of the given sizes, where size 0 is an interrupted read.
pub struct Pieces<'a> {
    pub bytes: &'a [u8],
    pub sizes: std::vec::IntoIter<usize>,
    /// What follows the bytes, if not the end of input.
    pub failure: Option<ErrorKind>,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match (self.sizes.next().unwrap_or(usize::MAX), self.failure) {
            (0, _) => Err(ErrorKind::Interrupted.into()),
            (_, Some(failure)) if self.bytes.is_empty() => Err(failure.into()),
            (size, _) => self.bytes.by_ref().take(size as u64).read(buffer),
        }
    }
}

/// Shows only what was flushed, and fails once it has taken `room` bytes.
pub struct Sink {
    pub flushed: Vec<u8>,
    pending: Vec<u8>,
    room: usize,
    failure: ErrorKind,
}

impl Sink {
    pub fn failing(room: usize, failure: ErrorKind) -> Self {
        Self { flushed: Vec::new(), pending: Vec::new(), room, failure }
    }

    pub fn endless() -> Self {
        Self::failing(usize::MAX, ErrorKind::Other)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min(self.room);
        self.room -= taken;
        self.pending.extend(&bytes[..taken]);
        if taken == 0 { Err(self.failure.into()) } else { Ok(taken) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.flushed.append(&mut self.pending);
        Ok(())
    }
}

pub fn serve(
    extension: &McpExtension,
    input: impl Read,
    output: &mut Sink,
    host: &mut MockHost,
) -> Result<(), ExtensionError> {
    run_mcp_server(extension, BufReader::new(input), output, &mut ExtensionContext::new(host))
}

fn replies(output: &Sink) -> Vec<Value> {
    let text = std::str::from_utf8(&output.flushed).unwrap();
    text.split_terminator('\n').map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn run(extension: &McpExtension, input: &str) -> (Result<(), ExtensionError>, Vec<Value>) {
    let mut output = Sink::endless();
    let result = serve(extension, input.as_bytes(), &mut output, &mut MockHost::default());
    (result, replies(&output))
}

fn ping() -> Value {
    request("ping", json!({}))
}

#[test]
fn a_piped_session_gets_every_reply_whatever_its_line_endings() {
    let (hello, call) = (initialize("2025-06-18"), call("config_get", json!({})));
    let (result, replies) = run(&McpExtension::new(), &format!("\u{feff}{hello}\r\n\r\n \n{call}"));
    assert!(result.is_ok());
    assert_eq!(replies.len(), 2);
    assert_eq!(replies[1]["result"]["isError"], false);
}

#[test]
fn malformed_json_ends_the_default_server_but_not_one_that_keeps_serving() {
    let input = format!("{{oops\n{}\n", ping());
    let (result, replies) = run(&McpExtension::new(), &input);
    assert!(matches!(result, Err(ExtensionError::Recoverable(_))));
    assert_eq!((replies.len(), &replies[0]["error"]["code"]), (1, &json!(-32700)));

    let (result, replies) = run(&McpExtension::new().keep_serving(), &input);
    assert!(result.is_ok());
    assert_eq!((&replies[0]["error"]["code"], &replies[1]["result"]), (&json!(-32700), &json!({})));
}

#[test]
fn a_line_near_or_over_the_limit_gets_one_reply_and_spares_the_next() {
    let ping = ping().to_string();
    for excess in [0, 1, 2, 3, MAX_LINE_BYTES] {
        for ending in ["\n", "\r\n"] {
            let padding = " ".repeat(MAX_LINE_BYTES + excess - ping.len());
            let (_, replies) =
                run(&McpExtension::new(), &format!("{padding}{ping}{ending}{ping}\n"));
            let codes: Vec<_> =
                replies.iter().map(|reply| reply["error"]["code"].as_i64()).collect();
            assert_eq!(codes, [(excess > 0).then_some(-32600), None], "{excess} {ending:?}");
        }
    }
}

#[test]
fn a_long_line_is_refused_before_its_end_arrives() {
    let input = vec![b'x'; MAX_LINE_BYTES + 3];
    let pieces = Pieces {
        bytes: &input,
        sizes: Vec::new().into_iter(),
        failure: Some(ErrorKind::BrokenPipe),
    };
    let mut output = Sink::endless();
    assert!(serve(&McpExtension::new(), pieces, &mut output, &mut MockHost::default()).is_ok());
    assert_eq!(replies(&output)[0]["error"]["code"], -32600);
}

#[test]
fn a_fatal_host_error_is_answered_and_returned_even_if_the_client_has_left() {
    let input = format!("{}\n{}\n", stateless(call("config_get", json!({}))), ping());
    for (mut output, reply_count) in
        [(Sink::endless(), 1), (Sink::failing(0, ErrorKind::BrokenPipe), 0)]
    {
        let mut host = MockHost::answering(Answer::Fatal("on fire".into()));
        let result = serve(&McpExtension::new(), input.as_bytes(), &mut output, &mut host);
        assert!(matches!(result, Err(ExtensionError::Fatal(reason)) if reason == "on fire"));
        let errors: Vec<_> = replies(&output).iter().map(|reply| reply["error"].clone()).collect();
        assert_eq!(errors, vec![json!({"code": -32603, "message": "on fire"}); reply_count]);
    }
}
