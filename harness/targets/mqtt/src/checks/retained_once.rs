//! `retained-once`
//!
//! A response alone does not show that a command was carried out again, since an agent may report
//! its state at any time. It takes an effect that each new message has, that each retained copy has
//! too, and that a reconnect alone does not have.

use crate::{Fact, Reaction, Reactions};
use crashloop_core::{CheckInfo, Rule, Violation, text};
use serde_json::Value;

/// A field whose name ends like this counts or dates messages, not what was done about them.
const BOOKKEEPING: [&str; 22] = [
    "id",
    "seq",
    "sequence",
    "serial",
    "number",
    "num",
    "no",
    "nonce",
    "index",
    "offset",
    "version",
    "revision",
    "rev",
    "time",
    "timestamp",
    "ts",
    "at",
    "received",
    "seen",
    "messages",
    "requests",
    "sent",
];

pub(crate) static RETAINED_ONCE: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "retained-once",
        meaning: "a retained command is not carried out again at each reconnect",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Reactions(it) if it.retained.len() > 1),
    violations: |fact| {
        let Fact::Reactions(reactions) = fact else { return Vec::new() };
        let effect = repeated_write(reactions).or_else(|| repeated_change(reactions));
        effect.map(violation).into_iter().collect()
    },
};

fn violation(effect: String) -> Violation {
    let summary = format!("the agent acts on a retained message again at each reconnect: {effect}");
    Violation::new("acts again", summary)
        .with_detail("ignore a command whose retain flag is set, or remember what was carried out")
        .advice()
        .tentative()
}

fn repeated_write(Reactions { live, retained, bare }: &Reactions) -> Option<String> {
    let is_repeated = |write: &&String| {
        retained.len() > 1
            && retained.iter().all(|it| it.writes.contains(*write))
            && !bare.writes.contains(*write)
    };
    live.last()?.writes.iter().find(is_repeated).map(|write| format!("it sends {write}"))
}

fn repeated_change(Reactions { live, retained, bare }: &Reactions) -> Option<String> {
    let all: Vec<&Reaction> = live.iter().chain(retained).collect();
    live.last().filter(|_| retained.len() > 1)?.values.keys().find_map(|place| {
        let values: Vec<&Value> =
            all.iter().map(|it| it.values.get(place)).collect::<Option<_>>()?;
        let is_left_alone = bare.values.get(place).is_none_or(|it| Some(&it) == values.last());
        let (topic, field) = place;
        if !is_left_alone || !(toggles(&values) || counts(&values) && !is_bookkeeping(field)) {
            return None;
        }
        let shown = values[live.len() - 1..].iter().map(|it| text::abridge(&it.to_string(), 40));
        let what = if field.is_empty() { "payload".to_owned() } else { format!("field {field}") };
        Some(format!("on {topic}, the {what} goes {}", shown.collect::<Vec<_>>().join(", ")))
    })
}

fn toggles(values: &[&Value]) -> bool {
    values.array_windows().all(|[first, second, third]| first != second && first == third)
}

fn counts(values: &[&Value]) -> bool {
    let steps = values.array_windows().map(|[from, to]| Some(to.as_f64()? - from.as_f64()?));
    let steps: Vec<f64> = steps.collect::<Option<_>>().unwrap_or_default();
    steps.first().is_some_and(|first| *first != 0.0 && steps.iter().all(|it| it == first))
}

fn is_bookkeeping(field: &str) -> bool {
    // The last word of `reply.messageId` or of `sent_at`.
    let start = field.rfind(|c: char| c.is_uppercase() || !c.is_alphanumeric()).unwrap_or(0);
    let last = field[start..].trim_start_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    field.ends_with("ID") || BOOKKEEPING.contains(&&*last)
}
