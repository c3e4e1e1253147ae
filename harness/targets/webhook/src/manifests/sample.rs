//! One sample, and the requests and mutations that it is good for.

use crate::subresource::Form;
use crashloop_manifest::{Kind, Mutator};
use serde_json::Value;

#[derive(Debug)]
pub(crate) struct Sample {
    pub kind: Kind,
    /// What some webhook asks for. It is empty for a sample that is only converted.
    pub forms: Vec<Form>,
    /// The unchanged sample, with what the API server adds before any webhook.
    pub arrived: Value,
    /// Makes valid objects. A sample that is valid only once a webhook has defaulted it has none.
    pub valid: Option<Mutator>,
    /// Makes objects that have not been validated, if a mutating webhook can get them.
    pub unvalidated: Option<Mutator>,
}

impl Sample {
    pub fn mutator(&self) -> &Mutator {
        self.valid.as_ref().or(self.unvalidated.as_ref()).expect("a sample has one or the other")
    }
}
