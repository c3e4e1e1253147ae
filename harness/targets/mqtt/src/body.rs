//! A message as edits to the body of a good one. A finding keeps only bytes, so they are worked out.

use crate::good_message::GoodMessage;
use crate::{CloudEvent, Input};
use bytes::Bytes;
use crashloop_manifest::{Comparison, Difference, Edit, Mutant, Written, diff};
use serde_json::Value;

impl GoodMessage {
    /// Its payload, or the data of its event.
    pub fn body(&self) -> &Bytes {
        self.event.as_ref().map_or(&self.base.payload, |(event, _)| &event.data)
    }

    pub fn is_origin_of(&self, input: &Input) -> bool {
        self.base.topic == input.topic && self.input().name == input.name
    }

    /// `None` unless `input` differs only in its body, which is still JSON or still text.
    pub fn edited_into(&self, input: &Input) -> Option<Mutant> {
        if !self.is_origin_of(input) {
            return None;
        }
        let (message, mut changed) = (input.message(), self.clone());
        match &mut changed.event {
            Some((event, _)) => event.data = CloudEvent::decode(&message).ok()?.data,
            None => changed.base.payload = message.payload.clone(),
        }
        if changed.message() != message {
            return None;
        }
        let (old, new) = (str::from_utf8(self.body()).ok()?, str::from_utf8(changed.body()).ok()?);
        let (sample, edited): (Value, Value) = match Written::from_json(old) {
            Some(old) => (old.to_value(), Written::from_json(new)?.to_value()),
            None => (old.into(), new.into()),
        };
        let to_edit = |Difference { path, after, .. }| match after {
            Some(value) => Edit::Set { path, value: value.clone() },
            None => Edit::Remove { path },
        };
        let edits = diff(&sample, &edited, Comparison::Edits).into_iter().map(to_edit).collect();
        Some(Mutant { sample: sample.into(), edits })
    }
}
