//! How the agent behaves when nothing is wrong. No more than this is expected of it.

use crate::Input;
use crate::good_message::GoodMessage;
use crate::response::Response;
use std::collections::BTreeSet;
use std::time::Duration;

/// How many messages are counted at once. A client keeps at least as many responses in flight.
pub(crate) const COUNTED_MESSAGES: u16 = 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    /// Whether it subscribes with MQTT 5, and so gets properties.
    pub v5: bool,
    pub filters: Vec<String>,
    /// Whether it ends by itself soon after it starts, as `mosquitto_pub` does.
    pub is_brief: bool,
    /// The topics on which it publishes unprompted, as a [`Response`] has them.
    pub unprompted: BTreeSet<String>,
    /// A bound on the time between such messages.
    pub period: Option<Duration>,
    /// How long a fresh process was watched before it was sent anything.
    pub startup: Duration,
    /// The good messages that reach it.
    pub messages: Vec<GoodMessage>,
    /// Those that show it to be alive. The ones that get a response come first.
    pub probes: Vec<Probe>,
    /// How long it takes to respond to one of them, or else to acknowledge it.
    pub latency: Duration,
    /// Whether it stays connected while it is idle.
    pub is_connected: bool,
    /// The longest keep-alive of its connections, if any has one.
    pub keep_alive: Option<Duration>,
    /// Whether all of its connections speak MQTT 5.
    pub is_all_v5: bool,
    pub largest_packet: usize,
    /// A probe that its session keeps for it, and of which it answers each one in a burst.
    pub counted: Option<Probe>,
}

/// A good message, and what the agent does about it every time.
#[derive(Clone, Debug)]
pub(crate) struct Probe {
    pub input: Input,
    pub is_acknowledged: bool,
    pub response: Option<Response>,
}

impl Profile {
    /// Of a message's modes, those that get a response, or all of them if none does.
    pub fn messages_to_mutate(&self) -> impl Iterator<Item = &GoodMessage> {
        let gets_response = |good: &GoodMessage| {
            self.probes.iter().any(|probe| probe.response.is_some() && probe.input == good.input())
        };
        self.messages.iter().filter(move |good| {
            let mut modes =
                self.messages.iter().filter(|it| it.name == good.name && it.base == good.base);
            gets_response(good) || !modes.any(gets_response)
        })
    }

    /// What was learnt, for the user.
    pub fn notes(&self) -> Vec<String> {
        let list = |names: BTreeSet<&String>| {
            let more = if names.len() > 6 { ", …" } else { "" };
            names.into_iter().take(6).cloned().collect::<Vec<_>>().join(", ") + more
        };
        let responses =
            self.probes.iter().filter_map(|probe| Some(&probe.response.as_ref()?.topic));
        let lists = [
            ("subscribes to", list(self.filters.iter().collect())),
            ("responds on", list(responses.collect())),
            ("publishes unprompted on", list(self.unprompted.iter().collect())),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let mut notes: Vec<_> =
            lists.map(|(verb, list)| format!("the agent {verb} {list}")).collect();
        if self.is_brief {
            notes.push("the agent ends by itself, so it is started again for each case".to_owned());
        } else if self.probes.is_empty() && self.period.is_none() {
            notes.push(
                "the agent neither responds nor acknowledges, so a hang would not show".to_owned(),
            );
        }
        if self.is_connected && self.keep_alive.is_none() {
            let note = "the agent has no keep-alive, so it would never notice a silent connection";
            notes.push(note.to_owned());
        }
        notes
    }
}
