//! What can be wrong with a reply.

use crate::object::Object;
use crashloop_core::text;
use crashloop_manifest::{Path, Refusal};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Flaw {
    pub harm: Harm,
    /// The same for flaws with one cause.
    pub rule: String,
    /// Completes "the reply …".
    pub words: String,
    /// Today's metacontroller goes on.
    pub is_advice: bool,
    pub excuse: Excuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Harm {
    /// Metacontroller refuses the reply, or loses part of it.
    Refused,
    /// Metacontroller crashes.
    Fatal,
    /// The API server refuses a write that the reply calls for.
    Unwritable,
}

/// When a flaw is the fault of a varied input that the hook only passed on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Excuse {
    Never,
    /// An edit adds a structure, or touches a key or a value that holds one of these words.
    Touching(Vec<String>),
    /// An edit changes a list, or a name.
    Repeating,
    /// An edit sets a value.
    Setting,
    AnyEdit,
}

impl Flaw {
    pub fn new(harm: Harm, rule: impl Into<String>, words: impl Into<String>) -> Self {
        let (rule, words) = (rule.into(), words.into());
        Self { harm, rule, words, is_advice: false, excuse: Excuse::Never }
    }

    pub fn refused(rule: impl Into<String>, words: impl Into<String>) -> Self {
        Self::new(Harm::Refused, rule, words)
    }

    /// The API server's refusal of `sent`.
    pub fn unwritable(sent: &Value, refusal: &Refusal) -> Self {
        let field = refusal.0.first().map_or("", |error| &error.field);
        // A null there is the mark of a hook that read an absent field.
        let is_null = Path::from(field).get(sent).is_some_and(Value::is_null);
        let cause = match sent.kind() {
            "Secret" => format!("{field} is invalid"),
            _ => refusal.to_string(),
        };
        let rule = format!("{} {}", sent.kind(), text::normalise(field));
        let words = format!("asks for {}, which the API server refuses: {cause}", sent.title());
        let excuse = if is_null { Excuse::Setting } else { Excuse::AnyEdit };
        Self::new(Harm::Unwritable, rule, words).unless(excuse)
    }

    pub fn advice(self) -> Self {
        Self { is_advice: true, ..self }
    }

    pub fn unless(self, excuse: Excuse) -> Self {
        Self { excuse, ..self }
    }

    pub fn unless_touching(self, word: &str) -> Self {
        self.unless(Excuse::Touching(vec![word.to_owned()]))
    }
}
