//! The status updates that the agent publishes, and how a subscriber tells that one is whole.

use crashloop_mqtt::{CloudEvent, Message};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::sync::LazyLock;

const CONDITIONS: usize = 100;

/// One publisher's event of one round. Everything in the event follows from these two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Update {
    /// Counted from 0.
    pub publisher: u16,
    /// Counted from 0. The scenario has one round a second.
    pub round: u32,
}

/// How a message differs from every event that was submitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Defect {
    /// The part of the message that is wrong.
    pub(crate) part: &'static str,
    pub(crate) words: String,
}

impl Update {
    pub(crate) fn topic(self) -> String {
        format!("sources/hub-{}/clusters/edge/agentevents", self.publisher)
    }

    pub(crate) fn event(self) -> CloudEvent {
        static CONDITIONS_JSON: LazyLock<String> = LazyLock::new(conditions);
        let Self { publisher, round } = self;
        let hour = round / 3600 % 24;
        let minute = round / 60 % 60;
        let second = round % 60;
        let data = format!(r#"{{"update":"{self}","conditions":{}}}"#, *CONDITIONS_JSON);
        CloudEvent::new(&self.to_string(), "edge-agent", "com.example.works.status.update")
            .with("time", format!("2024-01-01T{hour:02}:{minute:02}:{second:02}Z"))
            .with("clustername", "edge")
            .with("originalsource", format!("hub-{publisher}"))
            .with("resourceid", format!("work-{publisher}"))
            .with("resourceversion", (u64::from(round) + 1).to_string())
            .with("sequenceid", format!("{round}{publisher:05}"))
            .with_data("application/json", data)
    }

    /// The update that `message` is, whole and on its own topic.
    pub(crate) fn identify(message: &Message) -> Result<Self, Defect> {
        let defect = |part, words| Err(Defect { part, words });
        let event = match CloudEvent::decode(message) {
            Ok(event) => event,
            Err(cause) => return defect("form", format!("is no valid event: {cause}")),
        };
        let id = event.attribute("id").unwrap_or_default();
        let Some(update) = Self::from_id(id) else {
            return defect("content", format!("has the id {id:?}, which no event has"));
        };
        let whole = update.event();
        let mut names = whole.attributes.keys().chain(event.attributes.keys());
        if let Some(name) = names.find(|name| whole.attribute(name) != event.attribute(name)) {
            let found = event.attribute(name).map_or("missing".to_owned(), |it| format!("{it:?}"));
            defect("content", format!("has the id of {update}, but its {name} is {found}"))
        } else if event.data != whole.data {
            defect("content", format!("has the attributes of {update}, but another payload"))
        } else if message.topic != update.topic() {
            defect("content", format!("is {update}, but on the topic {}", message.topic))
        } else {
            Ok(update)
        }
    }

    fn from_id(id: &str) -> Option<Self> {
        let (publisher, round) = id.strip_prefix("update-")?.split_once('-')?;
        Some(Self { publisher: publisher.parse().ok()?, round: round.parse().ok()? })
    }
}

/// Its CloudEvents id.
impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "update-{}-{}", self.publisher, self.round)
    }
}

/// About 14 KB, as in the report.
fn conditions() -> String {
    let message =
        "the resource was applied to the cluster, and its observed state matches the manifest";
    let condition =
        |n| format!(r#"{{"type":"Applied","status":"True","ordinal":{n},"message":"{message}"}}"#);
    format!("[{}]", (0..CONDITIONS).map(condition).collect::<Vec<_>>().join(","))
}
