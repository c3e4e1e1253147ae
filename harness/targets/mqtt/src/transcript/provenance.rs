//! What we have sent to the agent, so that it is not blamed for faults that were in its input.

use super::digest::digest;
use super::echoes::Echoes;
use crate::{CloudEvent, Message};
use serde_json::Value;
use std::collections::{BTreeSet, VecDeque};

const MESSAGES_MAX: usize = 4096;
const IDS_MAX: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Provenance {
    /// A digest of each recent message's payload, and one of its user properties.
    messages: VecDeque<(u64, u64)>,
    /// The ids of recent events, each of which has arrived once so far.
    single_ids: VecDeque<String>,
    /// Ids that may have arrived more than once, or with more than one content.
    repeated_ids: BTreeSet<String>,
    pub echoes: Echoes,
}

impl Provenance {
    pub fn sent(&mut self, message: &Message, is_mutated: bool) {
        self.echoes.sent(message, is_mutated);
        push(&mut self.messages, (digest(&message.payload), digest(&message.user_properties)));
        let mut data = message.payload.clone();
        if let Ok(mut event) = CloudEvent::decode(message) {
            let id = event.attributes.remove("id").unwrap_or_default();
            if self.single_ids.back() == Some(&id) {
                self.repeat(id);
            } else {
                push(&mut self.single_ids, id);
            }
            for (name, value) in event.attributes {
                self.repeat_ids_in(&name, &value.into());
            }
            data = event.data;
        }
        self.repeat_ids_in("", &serde_json::from_slice(&data).unwrap_or_default());
        if let Some(correlation) = &message.correlation_data {
            self.repeat(String::from_utf8_lossy(correlation).into_owned());
        }
    }

    /// After a reset, the broker may deliver the latest messages again.
    pub fn reset(&mut self) {
        for id in std::mem::take(&mut self.single_ids) {
            self.repeat(id);
        }
    }

    /// Whether the agent only passed on a message of ours.
    pub fn holds(&self, message: &Message) -> bool {
        let (payload, properties) = (digest(&message.payload), digest(&message.user_properties));
        let is_bare = message.user_properties.is_empty();
        self.messages.iter().any(|sent| sent.0 == payload && (is_bare || sent.1 == properties))
    }

    /// Whether the agent made this id from one that it got more than once.
    pub fn explains(&self, id: &str) -> bool {
        self.repeated_ids.iter().any(|ours| {
            id.match_indices(ours).any(|(at, _)| {
                !id[..at].ends_with(char::is_alphanumeric)
                    && !id[at + ours.len()..].starts_with(char::is_alphanumeric)
            })
        })
    }

    fn repeat_ids_in(&mut self, key: &str, value: &Value) {
        match value {
            Value::Object(members) => {
                members.iter().for_each(|(key, it)| self.repeat_ids_in(key, it))
            }
            _ if !key.to_ascii_lowercase().ends_with("id") => {}
            Value::String(id) => self.repeat(id.clone()),
            id => self.repeat(id.to_string()),
        }
    }

    fn repeat(&mut self, id: String) {
        if self.repeated_ids.len() == IDS_MAX {
            self.repeated_ids.pop_first();
        }
        if !id.is_empty() {
            self.repeated_ids.insert(id);
        }
    }
}

fn push<T>(recent: &mut VecDeque<T>, item: T) {
    if recent.len() == MESSAGES_MAX {
        recent.pop_front();
    }
    recent.push_back(item);
}
