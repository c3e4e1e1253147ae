//! How the agent behaves when nothing is wrong. It is held to no more than this.

use super::Input;
use super::answer::Answer;
use super::form::Form;
use std::collections::BTreeSet;
use std::time::Duration;

#[derive(Debug, Default)]
pub(super) struct Profile {
    /// Whether it subscribes with MQTT 5, and so gets properties.
    pub v5: bool,
    pub filters: Vec<String>,
    /// Whether it ends by itself soon after it starts, as `mosquitto_pub` does.
    pub is_brief: bool,
    /// The topics on which it publishes unasked, as an [`Answer`] has them.
    pub unprompted: BTreeSet<String>,
    /// A bound on the time between such messages.
    pub period: Option<Duration>,
    /// The good messages that reach it.
    pub forms: Vec<Form>,
    /// Those by which it can be seen to be alive; the ones that it answers come first.
    pub probes: Vec<Probe>,
    /// How long it takes over one of them.
    pub latency: Duration,
}

/// A good message, and what the agent does about it every time.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    pub input: Input,
    pub is_acknowledged: bool,
    pub answer: Option<Answer>,
}

impl Profile {
    /// Of a message's modes, those that the agent answers, or all of them if it answers none.
    pub fn forms_to_mutate(&self) -> impl Iterator<Item = &Form> {
        let is_answered = |form: &Form| {
            self.probes.iter().any(|probe| probe.answer.is_some() && probe.input == form.input())
        };
        self.forms.iter().filter(move |form| {
            let mut modes =
                self.forms.iter().filter(|it| it.name == form.name && it.base == form.base);
            is_answered(form) || !modes.any(is_answered)
        })
    }

    /// What was learnt, for the user.
    pub fn notes(&self) -> Vec<String> {
        let list = |names: BTreeSet<&String>| {
            let more = if names.len() > 6 { ", …" } else { "" };
            names.into_iter().take(6).cloned().collect::<Vec<_>>().join(", ") + more
        };
        let answers = self.probes.iter().filter_map(|probe| Some(&probe.answer.as_ref()?.topic));
        let lists = [
            ("subscribes to", list(self.filters.iter().collect())),
            ("answers on", list(answers.collect())),
            ("publishes unasked on", list(self.unprompted.iter().collect())),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let mut notes: Vec<_> =
            lists.map(|(verb, list)| format!("the agent {verb} {list}")).collect();
        if self.is_brief {
            notes.push("the agent ends by itself, so it is started again for each case".to_owned());
        } else if self.probes.is_empty() && self.period.is_none() {
            notes.push(
                "the agent neither answers nor acknowledges, so a hang would not show".to_owned(),
            );
        }
        notes
    }
}
