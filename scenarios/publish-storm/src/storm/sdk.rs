//! The CloudEvents client: how `Send` turns an event into a packet, in three versions.

use crashloop_mqtt::{CloudEvent, Message};
use crashloop_race::go::{Element, Pointer, Slice, Str, StrCopy};
use crashloop_race::{Mutex, note};
use std::sync::Arc;

const CONTENT_TYPE: &str = "datacontenttype";

/// A version of the SDK, and how the program has configured it.
#[derive(Clone, Copy, Debug)]
pub struct Sdk {
    compose: fn(&Publish, &str, &CloudEvent) -> Packet,
    preset: fn() -> Option<Arc<Properties>>,
}

impl Sdk {
    /// The template is every call's scratch space.
    pub const BUGGY: Self = Self { compose: in_the_template, preset: || None };
    /// A new message for each call.
    pub const UPSTREAM_FIX: Self = Self { compose: in_a_shallow_copy, preset: || None };
    /// The same, where the program has set properties on the template.
    pub const UPSTREAM_FIX_PRESET: Self =
        Self { compose: in_a_shallow_copy, preset: with_reply_topic };
    /// A deep copy for each call, of a template that has properties.
    pub const FIXED: Self = Self { compose: in_a_deep_copy, preset: with_reply_topic };
}

fn in_the_template(template: &Publish, topic: &str, event: &CloudEvent) -> Packet {
    template.fill(topic, event, |properties, content_type| {
        properties.user.append(("Content-Type".into(), content_type));
    })
}

fn in_a_shallow_copy(template: &Publish, topic: &str, event: &CloudEvent) -> Packet {
    Publish::new(template.properties.load()).fill(topic, event, Properties::set_content_type)
}

fn in_a_deep_copy(template: &Publish, topic: &str, event: &CloudEvent) -> Packet {
    let properties = template.properties.load().map(|shared| {
        let content_type = Str::new(shared.content_type.load());
        let user = Slice::new(shared.user.copy());
        Arc::new(Properties { response_topic: shared.response_topic, content_type, user })
    });
    Publish::new(properties).fill(topic, event, Properties::set_content_type)
}

fn with_reply_topic() -> Option<Arc<Properties>> {
    Some(Arc::new(Properties { response_topic: Some("agents/replies"), ..Properties::default() }))
}

/// One connection, which all publishers share.
pub(crate) struct Client<W> {
    sdk: Sdk,
    template: Publish,
    socket: Mutex<W>,
}

impl<W: FnMut(Message)> Client<W> {
    /// `socket` writes a packet, and waits for its PUBACK.
    pub fn new(sdk: Sdk, socket: W) -> Self {
        Self { sdk, template: Publish::new((sdk.preset)()), socket: Mutex::new(socket) }
    }

    pub fn send(&self, topic: &str, event: &CloudEvent) {
        let message = (self.sdk.compose)(&self.template, topic, event).serialise();
        (self.socket.lock())(message);
    }
}

/// The MQTT library's message, laid out as Go lays it out.
#[derive(Debug)]
struct Publish {
    topic: Str,
    properties: Pointer<Properties>,
    payload: Str,
}

#[derive(Debug, Default)]
struct Properties {
    response_topic: Option<&'static str>,
    content_type: Str,
    user: Slice<(Str, Str)>,
}

impl Properties {
    fn set_content_type(&self, content_type: StrCopy) {
        self.content_type.store(content_type);
    }
}

impl Publish {
    fn new(properties: Option<Arc<Properties>>) -> Self {
        let (topic, payload) = Default::default();
        Self { topic, properties: Pointer::new(properties), payload }
    }

    /// Writes the event into this message, and copies the message into a packet.
    fn fill(&self, topic: &str, event: &CloudEvent, set_type: fn(&Properties, StrCopy)) -> Packet {
        self.topic.store(topic.to_owned().into());
        if self.properties.load().is_none() {
            self.properties.store(Arc::default());
        }
        self.properties.follow().user.reset();
        note(|| "has written the topic and reset the user properties; appends its attributes");
        for (name, value) in &event.attributes {
            let properties = self.properties.follow();
            let value = value.clone().into();
            match name.as_str() {
                CONTENT_TYPE => set_type(&properties, value),
                _ => properties.user.append((format!("ce-{name}").into(), value)),
            }
        }
        self.payload.store(event.data.clone().into());
        note(|| "has written the payload; copies the message into a packet");
        let properties = self.properties.follow();
        Packet {
            topic: self.topic.load(),
            response_topic: properties.response_topic,
            content_type: properties.content_type.load(),
            user: properties.user.copy(),
            payload: self.payload.load(),
        }
    }
}

/// A private copy of a message. Its strings are only followed when it is serialised.
struct Packet {
    topic: StrCopy,
    response_topic: Option<&'static str>,
    content_type: StrCopy,
    user: Vec<(StrCopy, StrCopy)>,
    payload: StrCopy,
}

impl Packet {
    fn serialise(self) -> Message {
        let mut message = Message::new(self.topic.text(), self.payload.bytes());
        message.response_topic = self.response_topic.map(str::to_owned);
        message.content_type = Some(self.content_type.text()).filter(|it| !it.is_empty());
        for (key, value) in &self.user {
            message.user_properties.push((key.text(), value.text()));
        }
        message
    }
}
