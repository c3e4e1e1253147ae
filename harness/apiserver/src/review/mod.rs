//! Admission and conversion reviews, as the API server builds and judges them.
//!
//! A [`Webhook`] says whether a [`Request`] reaches it, and what its response means. A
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

pub use condition::Matched;
pub use configuration::{ConfigError, Webhook};
pub use conversion::{Conversion, ConversionRequest, Converted};
pub use crashloop_manifest::LabelSelector;
pub use endpoint::{Endpoint, ReviewVersion, http_request};
pub use patch::apply_json_patch;
pub use protocol_error::ProtocolError;
pub use reply::Decision;
pub use request::{Operation, Request};
pub use rule::Rule;

use crashloop_manifest::json::or_default;
