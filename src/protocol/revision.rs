//! Everything that differs between MCP revisions, in one table.

/// One revision's rules.
#[derive(Debug)]
pub(crate) struct Revision {
    pub(crate) version: &'static str,
    /// Whether a line may hold an array of messages.
    pub(crate) batches: bool,
    /// Whether an unreadable id is answered as `null`. Later schemas reject that, so it is left out.
    pub(crate) null_id: bool,
    /// Whether tools carry `annotations`.
    pub(crate) annotations: bool,
    /// Whether progress comes with a `message`.
    pub(crate) progress_messages: bool,
    /// Whether tools have a `title` of their own, outside `annotations`.
    pub(crate) titles: bool,
    /// Whether results carry `structuredContent`.
    pub(crate) structured_content: bool,
    /// Whether a bad argument is an `isError` result, which the model sees, instead of -32602.
    pub(crate) argument_errors_in_result: bool,
    /// Whether each request stands alone, so that results name their type, server and lifetime.
    pub(crate) stateless: bool,
}

const Y: bool = true;
const N: bool = false;

#[rustfmt::skip]
static REVISIONS: [Revision; 5] = [
    Revision { version: "2024-11-05", batches: N, null_id: Y, annotations: N, progress_messages: N, titles: N, structured_content: N, argument_errors_in_result: N, stateless: N },
    Revision { version: "2025-03-26", batches: Y, null_id: Y, annotations: Y, progress_messages: Y, titles: N, structured_content: N, argument_errors_in_result: N, stateless: N },
    Revision { version: "2025-06-18", batches: N, null_id: Y, annotations: Y, progress_messages: Y, titles: Y, structured_content: Y, argument_errors_in_result: N, stateless: N },
    Revision { version: "2025-11-25", batches: N, null_id: N, annotations: Y, progress_messages: Y, titles: Y, structured_content: Y, argument_errors_in_result: Y, stateless: N },
    Revision { version: "2026-07-28", batches: N, null_id: N, annotations: Y, progress_messages: Y, titles: Y, structured_content: Y, argument_errors_in_result: Y, stateless: Y },
];

impl Revision {
    pub(crate) const OLDEST: &Self = &REVISIONS[0];
    pub(crate) const NEWEST_HANDSHAKE: &Self = &REVISIONS[3];
    pub(crate) const PER_REQUEST: &Self = &REVISIONS[4];

    pub(crate) fn for_handshake(version: &str) -> Option<&'static Self> {
        REVISIONS.iter().find(|revision| revision.version == version && !revision.stateless)
    }
}
