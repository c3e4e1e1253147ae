//! Conversions, there and back.

use super::chain::{Chain, NOT_SENT};
use super::stored::{stored, written};
use crate::compare::{Difference, differences};
use crate::fact::Fact;
use crate::review::{Payload, Response, Review};
use crate::step::{Conversion, RequestOption};
use crashloop_apiserver::review::ConversionRequest;
use crashloop_manifest::{Edit, Kind, Path};
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::Arc;

impl Chain<'_> {
    pub fn convert(&mut self, step: &Conversion) {
        let sent_before = self.sender.log().requests();
        self.run_conversion(step);
        if self.sender.log().requests() == sent_before {
            self.sender.log().tag(NOT_SENT);
        }
    }

    /// Sends the first request of `step`, and none to convert back.
    pub fn convert_one_way(&mut self, step: &Conversion) {
        let Some(objects) = self.stored_objects(step) else { return };
        let Some(first) = objects.first() else { return };
        let to = self.manifests.bundle.kind(&step.to, &self.kind_of(first).kind);
        self.leg(&step.options, objects, &to);
    }

    /// The objects of `step` as they would be read from storage, unless one is invalid.
    fn stored_objects(&mut self, step: &Conversion) -> Option<Vec<Value>> {
        let mut objects = Vec::new();
        for (serial, object) in step.objects.iter().enumerate() {
            let kind = self.kind_of(&object.mutant.sample);
            let [mut value, _] = self.objects(&kind, object)?;
            // The objects of a batch need different names. Any that was valid stays valid.
            if let (1.., Some(Value::String(name))) = (serial, value.pointer_mut("/metadata/name"))
            {
                *name = format!("n{serial}-{}a", name.chars().take(40).collect::<String>());
            }
            objects.push(stored(&kind, written(&kind, "", None, value)?, serial)?);
        }
        Some(objects)
    }

    fn run_conversion(&mut self, step: &Conversion) -> Option<()> {
        let mut objects = self.stored_objects(step)?;
        let from = self.kind_of(objects.first()?);
        let to = self.manifests.bundle.kind(&step.to, &from.kind);
        self.sender
            .log()
            .tag(format!("convert {} from {} to {}", from.plural, from.version, to.version));
        self.sender.log().changed(step.objects.iter().flat_map(|object| object.mutant.fields()));
        if let Some(path) = step.pruned_field() {
            let removal = Edit::Remove { path: path.clone() };
            objects.iter_mut().for_each(|object| removal.apply(object));
            self.sender.log().tag("pruned by server-side apply");
            // Such an object is never stored, so it has nothing to lose.
            let (_, there) = self.leg(&step.options, objects, &to)?;
            return self.leg(&step.options, there?, &from).map(drop);
        }
        if step.edits.is_empty() {
            return self.round_trip(step, objects, &to);
        }
        let (_, there) = self.leg(&step.options, objects, &to)?;
        let edited = there?.into_iter().map(|old| {
            let mut new = old.clone();
            step.edits.iter().for_each(|edit| edit.apply(&mut new));
            to.prune(&mut new).ok()?;
            to.default(&mut new);
            to.validate(&new, Some(&old)).is_empty().then_some(new)
        });
        let edited = edited.collect::<Option<_>>()?;
        self.sender.log().tag("edited between the legs");
        self.round_trip(step, edited, &from)
    }

    fn round_trip(&mut self, step: &Conversion, objects: Vec<Value>, via: &Kind) -> Option<()> {
        let (review, there) = self.leg(&step.options, objects.clone(), via)?;
        let mut by_version = BTreeMap::<String, Vec<(Value, Value)>>::new();
        for pair in objects.into_iter().zip(there.into_iter().flatten()) {
            by_version.entry(pair.0["apiVersion"].to_string()).or_default().push(pair);
        }
        let fact = |route, losses| Fact::RoundTrip { review: Arc::clone(&review), route, losses };
        // A refusal loses nothing, so the check holds even if no object comes back.
        self.sender.log().fact(fact(String::new(), Vec::new()));
        for pairs in by_version.into_values() {
            let kind = self.kind_of(&pairs[0].0);
            let there = pairs.iter().map(|(_, there)| there.clone()).collect();
            let (_, back) = self.leg(&step.options, there, &kind)?;
            let route = format!("{} {} to {} and back", kind.kind, kind.version, via.version);
            for ((original, there), back) in pairs.into_iter().zip(back.into_iter().flatten()) {
                let mut losses = losses(step, &original, &back);
                losses.retain(|it| ![&kind, via].iter().any(|kind| it.is_defaulted(kind.schema())));
                if !losses.is_empty() {
                    self.keep_storable_losses(&mut losses, (&kind, original), (via, there));
                }
                let losses = losses.into_iter().map(|it| (it.cause(kind.schema()), it));
                self.sender.log().fact(fact(route.clone(), losses.collect()));
            }
        }
        Some(())
    }

    /// What the admission webhooks deny or rewrite is never stored, and so cannot be lost.
    fn keep_storable_losses(
        &mut self,
        losses: &mut Vec<Difference>,
        (kind, original): (&Kind, Value),
        (via, there): (&Kind, Value),
    ) {
        let is_judged_there = via.validate(&there, None).is_empty();
        let status = Path::from("status");
        match self.created(kind, original) {
            Some(created) if !is_judged_there || self.created(via, there).is_some() => losses
                .retain(|it| {
                    it.path.starts_with(&status) || it.path.get(&created) == Some(&it.before)
                }),
            _ => losses.clear(),
        }
    }

    /// The review, and the objects as the server reads them unless they were refused.
    pub(super) fn leg(
        &mut self,
        options: &[RequestOption],
        objects: Vec<Value>,
        to: &Kind,
    ) -> Option<(Arc<Review>, Option<Vec<Value>>)> {
        let endpoint = self.manifests.converter_of(to)?.endpoint.clone();
        if self.is_absent(&endpoint.path) {
            return None;
        }
        let request = ConversionRequest { uid: String::new(), objects, desired: to.api_version() };
        let review = Arc::new(Review::new(Payload::Conversion(endpoint, request), options));
        let Response::Converted(mut objects) = self.sender.send(&review)? else {
            return Some((review, None));
        };
        for object in &mut objects {
            to.prune(object).ok()?;
            to.default(object);
        }
        Some((review, Some(objects)))
    }

    fn kind_of(&self, object: &Value) -> Kind {
        self.manifests.kind_of(object)
    }
}

/// What was added is no loss. Nor is a change to the annotations in which a conversion has stashed
/// what the other version cannot hold.
fn losses(step: &Conversion, original: &Value, back: &Value) -> Vec<Difference> {
    let stash = Path::from("metadata.annotations");
    let mut found = differences(original, back);
    found.retain(|it| {
        !it.before.is_null() && (step.edits.is_empty() || !it.path.starts_with(&stash))
    });
    found
}
