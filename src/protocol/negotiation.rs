//! The two ways in which a client and the server agree on a revision.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{Code, RpcError};
use super::json::{self, Shape};
use super::params::Params;
use super::revision::Revision;

/// Proof of a negotiation. Only this module can make one, and `Ready` cannot exist without it.
#[derive(Debug)]
pub(crate) struct Agreement(&'static Revision);

/// What a 2026-07-28 request says about itself.
#[derive(Default, Deserialize)]
pub(crate) struct RequestMeta<'a> {
    #[serde(borrow, rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<&'a RawValue>,
    #[serde(borrow, rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<&'a RawValue>,
}

impl Agreement {
    /// An unknown version gets a counter-offer, not an error (`basic/lifecycle`).
    pub(crate) fn by_handshake(params: Params) -> Result<Self, RpcError> {
        let params = params.fields()?;
        for (name, member) in
            [("capabilities", params.capabilities), ("clientInfo", params.client_info)]
        {
            if member.is_some_and(|member| json::shape(member) != Shape::Object) {
                return Err(Code::InvalidParams.because(format!("{name} must be an object")));
            }
        }
        // xtop's manual shows `"params":{}`, from the time when there was one revision.
        let Some(version) = params.protocol_version else { return Ok(Self(Revision::OLDEST)) };
        let version: String = json::read(version)
            .ok_or_else(|| Code::InvalidParams.because("protocolVersion must be a string"))?;
        Ok(Self(Revision::for_handshake(&version).unwrap_or(Revision::NEWEST_HANDSHAKE)))
    }

    /// Here there is no counter-offer (`basic/versioning`).
    pub(crate) fn per_request(meta: RequestMeta) -> Result<Self, RpcError> {
        let missing = |key: &str| {
            Code::InvalidParams.because(format!("params._meta needs io.modelcontextprotocol/{key}"))
        };
        let version: String = meta
            .version
            .and_then(json::read)
            .ok_or_else(|| missing("protocolVersion, a string"))?;
        // First, because another version may not need the same keys.
        if version != Revision::PER_REQUEST.version {
            return Err(RpcError::unsupported_version(&version, Revision::PER_REQUEST.version));
        }
        if meta.capabilities.map(json::shape) != Some(Shape::Object) {
            return Err(missing("clientCapabilities, an object"));
        }
        Ok(Self(Revision::PER_REQUEST))
    }

    pub(crate) fn revision(&self) -> &'static Revision {
        self.0
    }
}

impl<'a> RequestMeta<'a> {
    /// `None` unless a required key is there: older clients use `_meta` too, for `progressToken`.
    pub(crate) fn of(params: Params<'a>) -> Option<Self> {
        let meta = params.fields().ok()?.meta;
        json::read_object(meta?).filter(|meta: &Self| meta.version.or(meta.capabilities).is_some())
    }
}
