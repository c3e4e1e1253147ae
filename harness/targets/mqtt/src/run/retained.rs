//! The step in which the broker holds a message as retained, and the agent reconnects.

use super::case_run::{CaseRun, Flow};
use crate::{CloudEvent, Fact, Input, Reaction, Reactions};
use crashloop_core::text;
use serde_json::Value;
use std::time::Duration;

const LIVE_MESSAGES: usize = 3;
const REACTION_TIME_MIN: Duration = Duration::from_millis(200);
const DEPTH_MAX: usize = 4;

impl CaseRun<'_> {
    pub(super) fn retain(&mut self, input: &Input) -> Flow {
        self.history.tag("retained message");
        self.injected.keeps_sessions = true;
        let mut reactions = Reactions::default();
        let mut topic = String::new();
        for number in 1..=LIVE_MESSAGES {
            let message = self.prepare(input, 1);
            reactions.live.push(self.reaction_to(|run| {
                if number < LIVE_MESSAGES {
                    run.testbed.broker.publish(&message);
                } else {
                    run.testbed.broker.publish_retained(&message);
                }
                Ok(())
            })?);
            topic = message.topic;
        }
        let reconnect = |run: &mut Self| {
            run.drop_connections(None)?;
            run.recover()
        };
        reactions.retained.push(self.reaction_to(reconnect)?);
        // Further reconnects can show something only if the message has an effect that we can see.
        let has_effect = reactions
            .live
            .array_windows()
            .all(|[earlier, later]| earlier.values != later.values || !later.writes.is_empty());
        if has_effect {
            reactions.retained.push(self.reaction_to(reconnect)?);
        }
        self.testbed.broker.forget_retained(&topic);
        if has_effect {
            self.note("broker", "no longer holds the retained message");
            reactions.bare = self.reaction_to(reconnect)?;
        }
        self.injected.keeps_sessions = false;
        self.record_quietly(Fact::Reactions(reactions.into()));
        Ok(())
    }

    fn reaction_to(&mut self, act: impl FnOnce(&mut Self) -> Flow) -> Flow<Reaction> {
        self.take_writes();
        self.heard = Some(Vec::new());
        act(self)?;
        self.listen(REACTION_TIME_MIN.max(4 * self.profile.latency))?;
        let mut reaction = Reaction { writes: self.take_writes(), ..Reaction::default() };
        for (_, message) in self.heard.take().into_iter().flatten() {
            let body = CloudEvent::decode(&message).map_or(message.payload, |event| event.data);
            let value = serde_json::from_slice(&body)
                .unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&body)));
            add_values(&text::normalise(&message.topic), "", value, 0, &mut reaction);
        }
        Ok(reaction)
    }
}

fn add_values(topic: &str, path: &str, value: Value, depth: usize, to: &mut Reaction) {
    match value {
        Value::Object(members) if depth < DEPTH_MAX => {
            for (key, member) in members {
                add_values(topic, &format!("{path}.{key}"), member, depth + 1, to);
            }
        }
        value => {
            let field = path.strip_prefix('.').unwrap_or_default();
            to.values.insert((topic.to_owned(), field.to_owned()), value);
        }
    }
}
