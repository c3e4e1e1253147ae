//! An embedded MQTT broker, a client for it, and CloudEvents over MQTT.

mod broker;
mod client;
mod cloudevent;
mod message;

pub use broker::Broker;
pub use client::{Client, ClientError};
pub use cloudevent::{CloudEvent, EventError, Mode};
pub use message::Message;
