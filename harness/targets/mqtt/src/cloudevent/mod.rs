//! CloudEvents 1.0 over MQTT, in binary and in structured JSON mode. Batches are not modelled.

mod binary;
mod codec;
mod error;
mod event;
mod media;
mod structured;
mod syntax;
mod written;

pub use error::EventError;
pub(crate) use event::{CONTENT_TYPE, REQUIRED, STRUCTURED_JSON};
pub use event::{CloudEvent, Mode};
pub(crate) use syntax::{is_attribute_name, is_rfc_3339};
pub(crate) use written::WrittenEvent;
