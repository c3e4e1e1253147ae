//! What the hook answers: its healthy reply mutated, then replies that are no reply at all.

use crate::hook::{Hook, healthy_reply};
use crashloop_core::{Case, Choices};
use crashloop_manifest::{Malformed, Mutant, Mutator, malformed};
use crashloop_peers::Inputs;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fmt;

const MALFORMED_MAX: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    /// Someone edits the parent just before each of the next status updates.
    Conflicts(u8),
    Reply(Mutant),
    Malformed(Malformed),
    Verbatim {
        code: u16,
        body: Vec<u8>,
    },
}

impl Step {
    /// How the hook answers from this step on, if the step says.
    pub fn hook(&self) -> Option<Hook> {
        match self {
            Self::Conflicts(_) => None,
            Self::Reply(mutant) => Some(Hook(200, mutant.value().to_string().into())),
            Self::Malformed(malformed) => Some(Hook(200, malformed.bytes())),
            Self::Verbatim { code, body } => Some(Hook(*code, body.clone())),
        }
    }

    pub fn verbatim(code: u16, body: &str) -> Self {
        Self::Verbatim { code, body: body.into() }
    }

    fn has_a_null_child(&self) -> bool {
        let reply = self.hook().and_then(|Hook(_, body)| serde_json::from_slice(&body).ok());
        reply.is_some_and(|it: Value| {
            it["children"].as_array().is_some_and(|it| it.contains(&Value::Null))
        })
    }
}

impl crashloop_core::Step for Step {
    fn simpler(&self) -> Vec<Self> {
        match self {
            Self::Reply(mutant) => mutant.simpler().into_iter().map(Self::Reply).collect(),
            Self::Malformed(it) => it.simpler().into_iter().map(Self::Malformed).collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflicts(count) => write!(f, "the next {count} status updates meet a conflict"),
            Self::Reply(mutant) => write!(f, "the hook's reply {mutant}"),
            Self::Malformed(malformed) => write!(f, "the hook's reply, malformed: {malformed}"),
            Self::Verbatim { code, body } => {
                write!(f, "the hook answers {code} with {}", String::from_utf8_lossy(body))
            }
        }
    }
}

/// Whether a search may send `children: [null]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NullChildren {
    Sent,
    Withheld,
}

pub(crate) fn search(nulls: NullChildren) -> impl Fn(u64, &mut Choices) -> Option<Case<Step>> {
    let inputs = Inputs::new(Mutator::json(healthy_reply()));
    let known = [
        Step::verbatim(200, r#"{"status":{},"children":[null]}"#),
        Step::verbatim(200, r#"{"error":"the database is down"}"#),
        Step::verbatim(500, r#"{"status":{"phase":"Broken"}}"#),
    ];
    let broken = malformed(&healthy_reply()).into_iter().take(MALFORMED_MAX).map(Step::Malformed);
    let others: Vec<Step> = known.into_iter().chain(broken).collect();
    move |index, choices| {
        let reply = match inputs.nth(index, choices) {
            Ok(mutant) => Step::Reply(mutant),
            Err(past) => others.get(past)?.clone(),
        };
        let is_withheld = nulls == NullChildren::Withheld && reply.has_a_null_child();
        let reply =
            if is_withheld { Step::Reply(Mutant::unchanged(healthy_reply())) } else { reply };
        let conflicts = choices.one_in(2).then(|| Step::Conflicts(1 + choices.below(3) as u8));
        Some(Case::new(conflicts.into_iter().chain([reply]).collect()))
    }
}
