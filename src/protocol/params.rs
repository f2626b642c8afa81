//! A request's `params`, read once for whichever handler gets them.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{Code, RpcError};
use super::json;

/// A request's `params`. The default is their absence, which counts as `{}`.
#[derive(Clone, Copy, Debug)]
pub struct Params<'a>(Option<Fields<'a>>);

/// Every member that some method reads. `null` counts as absent.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(crate) struct Fields<'a> {
    #[serde(rename = "_meta")]
    pub(crate) meta: Option<&'a RawValue>,
    pub(crate) protocol_version: Option<&'a RawValue>,
    pub(crate) capabilities: Option<&'a RawValue>,
    pub(crate) client_info: Option<&'a RawValue>,
    pub(crate) cursor: Option<&'a RawValue>,
    pub(crate) name: Option<&'a RawValue>,
    pub(crate) arguments: Option<&'a RawValue>,
    pub(crate) notifications: Option<&'a RawValue>,
    pub(crate) request_id: Option<&'a RawValue>,
}

impl<'a> Params<'a> {
    /// Params of the wrong type are refused later, by the handler, because other refusals come first.
    pub fn new(params: &'a RawValue) -> Self {
        Self(json::read_object(params))
    }

    pub(crate) fn fields(self) -> Result<Fields<'a>, RpcError> {
        self.0.ok_or_else(|| {
            Code::InvalidParams.because("params must be an object that names no member twice")
        })
    }
}

impl Default for Params<'_> {
    fn default() -> Self {
        Self(Some(Fields::default()))
    }
}
