//! An application message, apart from how it is delivered.

use bytes::Bytes;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Publish, PublishProperties};

/// The largest packet that is taken in.
pub(crate) const PACKET_BYTES_MAX: usize = 16 << 20;

/// What a PUBLISH packet carries. MQTT 3.1.1 has only the topic and the payload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Message {
    /// Where it is published.
    pub topic: String,
    /// Its body.
    pub payload: Bytes,
    /// MQTT's own Content Type property.
    pub content_type: Option<String>,
    /// In order. A key may repeat, or be empty.
    pub user_properties: Vec<(String, String)>,
    /// Where the sender of a request wants the response.
    pub response_topic: Option<String>,
    /// Ties a response to its request.
    pub correlation_data: Option<Bytes>,
}

impl Message {
    /// A message with no properties.
    pub fn new(topic: impl Into<String>, payload: impl Into<Bytes>) -> Self {
        Self { topic: topic.into(), payload: payload.into(), ..Self::default() }
    }

    /// The value of the first user property with this key.
    pub fn user_property(&self, key: &str) -> Option<&str> {
        self.user_properties.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub(crate) fn to_publish(&self, qos: QoS, pkid: u16) -> Publish {
        Publish {
            dup: false,
            qos,
            retain: false,
            topic: Bytes::copy_from_slice(self.topic.as_bytes()),
            pkid,
            payload: self.payload.clone(),
            properties: Some(PublishProperties {
                content_type: self.content_type.clone(),
                user_properties: self.user_properties.clone(),
                response_topic: self.response_topic.clone(),
                correlation_data: self.correlation_data.clone(),
                ..PublishProperties::default()
            }),
        }
    }

    pub(crate) fn from_publish(publish: Publish) -> Self {
        let properties = publish.properties.unwrap_or_default();
        Self {
            topic: String::from_utf8_lossy(&publish.topic).into_owned(),
            payload: publish.payload,
            content_type: properties.content_type,
            user_properties: properties.user_properties,
            response_topic: properties.response_topic,
            correlation_data: properties.correlation_data,
        }
    }
}
