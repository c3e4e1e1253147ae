//! The odd topics that a wildcard lets through. Anyone who may publish can choose them.

use crate::Input;
use crate::fault_broker::matches;
use crate::good_message::{GoodMessage, topic_for};

/// Clients may refuse a packet over about 10 KB.
const LONG_LEVEL_BYTES: usize = 4000;
const FURTHER_LEVELS: usize = 30;

/// For each filter with a wildcard: a good message on each odd topic, after its kind.
pub(super) fn on_odd_topics(good: &[&GoodMessage], filters: &[String]) -> Vec<(String, Input)> {
    let mut inputs: Vec<(String, Input)> = Vec::new();
    for filter in filters.iter().filter(|it| it.contains(['+', '#'])) {
        let own = good.iter().find(|it| matches(&it.base.topic, filter));
        let Some(good) = own.or(good.first()) else { break };
        for (kind, topic) in odd_topics(&topic_for(filter, &good.base.topic)) {
            let is_new = inputs.iter().all(|(_, it)| it.topic != topic) && topic != good.base.topic;
            if is_new && !topic.is_empty() && matches(&topic, filter) {
                let mut input = good.input();
                input.topic = topic;
                input.change = Some(format!("a topic with {kind}"));
                inputs.push((kind.to_owned(), input));
            }
        }
    }
    inputs
}

fn odd_topics(usual: &str) -> Vec<(&'static str, String)> {
    let levels: Vec<&str> = usual.split('/').collect();
    let long = "x".repeat(LONG_LEVEL_BYTES);
    let words = [
        ("an empty level", ""),
        ("a non-ASCII level", "é温度🌡"),
        ("a very long level", &*long),
        ("punctuation in a level", "a b.c-%s{0}\"'\\"),
        ("a level of digits", "0"),
    ];
    let mut topics = Vec::new();
    for at in (0..levels.len()).rev() {
        for (kind, word) in words {
            let mut odd = levels.clone();
            odd[at] = word;
            topics.push((kind, odd.join("/")));
        }
        topics.push(("fewer levels", levels[..at].join("/")));
    }
    topics.push(("more levels", format!("{usual}/more")));
    topics.push(("more levels", format!("{usual}{}", "/more".repeat(FURTHER_LEVELS))));
    topics.push(("an empty level", format!("{usual}/")));
    topics.push(("an empty level", format!("/{usual}")));
    topics
}
