//! `none-lost`

use crate::{Answers, Fact, Interruption};
use crashloop_core::{CheckInfo, Rule, Violation};

const QUEUED: &str = "queued for its session";

pub(crate) static NONE_LOST: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "none-lost",
        meaning: "it answers each message that it acknowledged, also across a reset or a kill",
    },
    is_exercised_by: |fact| matches!(fact, Fact::Answers(it) if it.in_all.acknowledged > 0),
    violations: |fact| match fact {
        Fact::Answers(answers) if answers.in_all.unanswered() > 0 => vec![violation(answers)],
        _ => Vec::new(),
    },
};

fn violation(Answers { interruption, before, in_all }: &Answers) -> Violation {
    // If nothing was owed at the interruption, the loss is among the messages that came after it.
    let (signature, when, cure) = match interruption {
        Interruption::Kill if before.unanswered() > 0 => (
            "acknowledged before a kill",
            "across a kill",
            "acknowledge a message only once its response is sent or stored",
        ),
        Interruption::Reset { .. } if before.unanswered() > 0 => (
            "acknowledged before a reset",
            "across a reset",
            "keep each response until the broker has acknowledged it, and send it again",
        ),
        Interruption::Reset { .. } => (
            QUEUED,
            "across a reset",
            "have the handlers ready before connecting, and keep a response that could not be sent",
        ),
        _ => (
            QUEUED,
            "on resuming its session",
            "queued messages come right after CONNACK: have the handlers ready before connecting",
        ),
    };
    let summary = format!(
        "{when}, the agent acknowledged {} messages and answered {}",
        in_all.acknowledged, in_all.answered
    );
    Violation::new(signature, summary)
        .with_detail(format!("with no fault, it answered each of them\n{cure}"))
        .tentative()
}
