//! Messages that the agent should be able to handle: the user's samples, or else made-up ones.

use crate::Input;
use crate::cloudevent::WrittenEvent;
use crate::fault_broker::matches;
use crate::{CloudEvent, Message, Mode, Sample};
use bytes::Bytes;
use std::sync::Arc;

const MADE_UP_PAYLOAD: &str = r#"{"name":"crashloop","value":1}"#;
const MADE_UP_MAX: usize = 24;

/// One good message, in one mode.
#[derive(Clone, Debug)]
pub(crate) struct GoodMessage {
    pub name: String,
    /// With an event, only the topic and any properties besides the event's.
    pub base: Message,
    pub event: Option<(CloudEvent, Mode)>,
    /// The sample from which the event comes.
    written: Option<Arc<WrittenEvent>>,
}

impl GoodMessage {
    /// Each mode of a sample that an agent on this version of MQTT can get.
    pub fn of_sample(number: usize, sample: &Sample, v5: bool) -> Vec<Self> {
        let name = format!("sample {number}");
        let event = sample.event.as_ref().map(|written| written.event.clone());
        let forms = Self::in_modes(&name, sample.message.clone(), event, sample.mode, v5);
        forms.into_iter().map(|form| Self { written: sample.event.clone(), ..form }).collect()
    }

    /// With no samples: what the agent has published, or else a small object, on each filter.
    pub fn made_up(filters: &[String], published: &[Message], v5: bool) -> Vec<Self> {
        let on = |filter: &String, model: Option<&Message>| {
            let Some(model) = model else {
                let base = Message::new(topic_for(filter, ""), MADE_UP_PAYLOAD);
                return Self::in_modes("a made-up message", base, None, None, v5);
            };
            let (topic, event) = (topic_for(filter, &model.topic), CloudEvent::decode(model).ok());
            let base = match event {
                Some(_) => Message::new(topic, Bytes::new()),
                None => Message { topic, ..model.clone() },
            };
            let mode = if v5 { Mode::of(model) } else { None };
            Self::in_modes("a copy of its own message", base, event, mode, v5)
        };
        let models = published.iter().map(Some).chain(published.is_empty().then_some(None));
        let forms = models.flat_map(|model| filters.iter().flat_map(move |it| on(it, model)));
        forms.take(MADE_UP_MAX).collect()
    }

    fn in_modes(
        name: &str,
        base: Message,
        event: Option<CloudEvent>,
        mode: Option<Mode>,
        v5: bool,
    ) -> Vec<Self> {
        let Some(event) = event else {
            return vec![Self { name: name.to_owned(), base, event: None, written: None }];
        };
        let modes = match mode {
            Some(mode) => vec![mode],
            None if v5 => Mode::ALL.to_vec(),
            None => vec![Mode::Structured],
        };
        let form = |mode| Self {
            name: name.to_owned(),
            base: base.clone(),
            event: Some((event.clone(), mode)),
            written: None,
        };
        modes.into_iter().map(form).collect()
    }

    pub fn message(&self) -> Message {
        let Some((event, mode)) = &self.event else { return self.base.clone() };
        let mut encoded = match (&self.written, mode) {
            (Some(written), Mode::Structured) => written.encode(event, &self.base.topic),
            _ => event.encode(&self.base.topic, *mode),
        };
        encoded.user_properties.extend(self.base.user_properties.iter().cloned());
        let Message { response_topic, correlation_data, .. } = self.base.clone();
        Message { response_topic, correlation_data, ..encoded }
    }

    pub fn input(&self) -> Input {
        self.input_of(self.message())
    }

    pub fn input_of(&self, message: Message) -> Input {
        let Some((event, mode)) = &self.event else { return Input::new(&self.name, message, None) };
        let mode = match mode {
            Mode::Binary => "binary",
            Mode::BinaryPrefixed => "binary, with ce-",
            Mode::Structured => "structured",
        };
        let id = event.attribute("id").filter(|id| !id.is_empty());
        Input::new(&format!("{} ({mode})", self.name), message, id)
    }
}

/// A topic that matches `filter`, with the levels of `model` where it has wildcards.
pub(crate) fn topic_for(filter: &str, model: &str) -> String {
    if !model.is_empty() && matches(model, filter) {
        return model.to_owned();
    }
    let mut models = model.split('/').map(|level| level.trim_start_matches('$'));
    let levels = filter.split('/').map(|level| match (level, models.next()) {
        ("+", Some(model)) if !model.is_empty() => model,
        ("+" | "#", _) => "crashloop",
        (level, _) => level,
    });
    levels.collect::<Vec<_>>().join("/")
}
