//! Publishing messages for the agent.

use super::case_run::CaseRun;
use super::metrics::counts;
use crate::fault_broker::matches;
use crate::good_message::topic_for;
use crate::{Fact, Input, Message};

impl CaseRun<'_> {
    /// Publishes `copies` of one message, and gives the last one's ticket.
    pub fn publish(&mut self, input: &Input, copies: u16) -> u64 {
        let message = self.prepare(input, copies);
        (0..copies).map(|_| self.testbed.broker.publish(&message)).max().unwrap_or(0)
    }

    /// Publishes a message so many times. Each event gets an id of its own.
    pub(super) fn publish_each(&mut self, input: &Input, times: u16) {
        for _ in 0..times {
            self.publish(input, 1);
        }
    }

    /// The message for `input`, of which so many `copies` are recorded as sent.
    pub(super) fn prepare(&mut self, input: &Input, copies: u16) -> Message {
        self.record_transcript();
        self.testbed.supervisor.begin_input();
        self.testbed.process.sent += 1;
        let mut message = self.with_upstream_urls(input.numbered(self.testbed.process.sent));
        message.topic = self.reachable_topic(&input.topic).unwrap_or(message.topic);
        let is_mutated = input.change.is_some();
        for _ in 0..copies {
            self.testbed.process.transcript.sent(&message, is_mutated);
            self.record_quietly(Fact::Sent { message: message.clone(), is_mutated });
        }
        self.testbed.metrics.recorder.count(counts::SENT, copies.into());
        message
    }

    pub(super) fn with_upstream_urls(&self, mut message: Message) -> Message {
        if !self.testbed.setup.upstreams.is_empty()
            && let Ok(text) = str::from_utf8(&message.payload)
        {
            let mut text = text.into();
            self.testbed.supervisor.upstreams().fill(&mut text);
            message.payload = text.as_str().unwrap_or_default().to_owned().into();
        }
        message
    }

    /// `topic`, if it reaches the agent. A made-up topic follows the nearest filter, which may
    /// differ from one process to the next, as with a random client identifier in it.
    pub fn reachable_topic(&self, topic: &str) -> Option<String> {
        let filters = || self.testbed.broker.subscriptions().map(|it| &it.filter);
        if filters().any(|filter| matches(topic, filter)) {
            return Some(topic.to_owned());
        }
        if !self.testbed.setup.samples.is_empty() {
            return None;
        }
        let common_prefix =
            |it: &&String| it.bytes().zip(topic.bytes()).take_while(|(a, b)| a == b).count();
        filters().max_by_key(common_prefix).map(|filter| topic_for(filter, topic))
    }
}
