//! Admission and conversion reviews, as the API server builds and judges them.
//!
//! A [`Webhook`] says whether a [`Request`] reaches it, and what its reply amounts to. A
//! [`ConversionRequest`] does the same for conversion. Nothing here has a clock or does I/O.

mod condition;
mod configuration;
mod conversion;
mod endpoint;
mod patch;
mod protocol_error;
mod reply;
mod request;
mod rule;
mod selector;

pub use condition::Matched;
pub use configuration::{ConfigError, Webhook};
pub use conversion::{Conversion, ConversionRequest, Converted};
pub use endpoint::{Endpoint, ReviewVersion, http_request};
pub use patch::apply_json_patch;
pub use protocol_error::ProtocolError;
pub use reply::Decision;
pub use request::{Operation, Request};
pub use rule::Rule;
pub use selector::LabelSelector;

use serde::{Deserialize, Deserializer};

/// Reads `null` as Go does: the zero value.
fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
