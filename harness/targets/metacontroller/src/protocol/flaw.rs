//! What can be wrong with a response.

use crate::object::title_of;
use crashloop_core::text;
use crashloop_manifest::Path;
use crashloop_manifest::json::Json;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Flaw {
    pub harm: Harm,
    /// The same for flaws with one cause. It is part of the signature.
    pub rule: String,
    /// Completes "the response …".
    pub message: String,
    /// Today's metacontroller goes on.
    pub is_advice: bool,
    pub excuse: Excuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Harm {
    /// Metacontroller refuses the response, or loses part of it.
    Refused,
    /// Metacontroller crashes.
    Fatal,
    /// The API server refuses a write that the response calls for.
    Unwritable,
}

/// When a flaw comes from a changed input that the hook only passed on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Excuse {
    Never,
    /// An edit adds a whole object, or touches a key or a value that holds one of these words.
    Touching(Vec<String>),
    /// One of these values can be traced to an edit.
    PassedOn(Vec<BadValue>),
}

/// The part of a response that is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct BadValue {
    pub field: String,
    /// Null if the field is absent.
    pub value: Value,
    /// What the stored object has there, if this is an update.
    pub stored: Value,
    /// Whether taking something out of the input can excuse it.
    pub may_be_from_removal: bool,
}

impl BadValue {
    pub fn new(field: &str, value: &Value) -> Self {
        let field = field.to_owned();
        Self { field, value: value.clone(), stored: Value::Null, may_be_from_removal: true }
    }

    /// A value that only an edit which sets something can excuse.
    pub fn set(field: &str, value: &Value) -> Self {
        Self { may_be_from_removal: false, ..Self::new(field, value) }
    }
}

/// One of the API server's reasons for refusing an object.
#[derive(Clone, Debug)]
pub(crate) struct InvalidField {
    pub field: String,
    pub message: String,
}

impl InvalidField {
    fn bad_value(&self, sent: &Value, stored: &Value) -> BadValue {
        let path = Path::from(self.field.as_str());
        let found = path.get(sent);
        // The server names some fields in a way of its own, but then it quotes the value.
        let quoted = || {
            let (_, rest) = self.message.split_once("value: ")?;
            serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
        };
        BadValue {
            field: self.field.clone(),
            value: found.cloned().or_else(quoted).unwrap_or_default(),
            stored: path.get(stored).cloned().unwrap_or_default(),
            // A null there is the mark of a hook that read an absent field.
            may_be_from_removal: !found.is_some_and(Value::is_null),
        }
    }
}

impl Flaw {
    pub fn new(harm: Harm, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            harm,
            rule: rule.into(),
            message: message.into(),
            is_advice: false,
            excuse: Excuse::Never,
        }
    }

    pub fn refused(rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Harm::Refused, rule, message)
    }

    /// The API server's refusal of `sent`. `stored` is null unless that was an update.
    pub fn unwritable(sent: &Value, stored: &Value, causes: &[InvalidField]) -> Self {
        let field = causes.first().map_or("", |cause| &cause.field);
        let kind = sent["kind"].text();
        // The server quotes values, and those of a Secret must not be shown.
        let cause = if kind == "Secret" {
            format!("{field} is invalid")
        } else {
            let each = causes.iter().map(|it| format!("{}: {}", it.field, it.message));
            Vec::from_iter(each).join("; ")
        };
        let rule = format!("{kind} {}", text::normalise(field));
        let message = format!("asks for {}, which the API server refuses: {cause}", title_of(sent));
        let values = causes.iter().map(|cause| cause.bad_value(sent, stored)).collect();
        Self::new(Harm::Unwritable, rule, message).unless(Excuse::PassedOn(values))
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

    pub fn unless_passed_on(self, value: BadValue) -> Self {
        self.unless(Excuse::PassedOn(vec![value]))
    }
}
