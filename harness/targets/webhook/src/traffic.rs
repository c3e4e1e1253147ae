//! Counts of what the program was sent, and the paths that this leaves untested.

use crate::compare::differences;
use crate::manifests::Manifests;
use crate::review::{Payload, Response, Review, ReviewResult};
use crashloop_core::text::count;
use crashloop_core::{Outcome, Search, Shard};
use std::collections::{BTreeMap, BTreeSet};

/// Each job counts its own, and they are added up at the end.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    /// Only the requests that were sent one at a time.
    paths: BTreeMap<String, PathCounts>,
    pub requests: u64,
    pub has_http2: bool,
    /// Cold starts in which a probe that `--ready` did not name passed too early.
    pub early_probes: u32,
}

#[derive(Debug, Default)]
struct PathCounts {
    accepted: u64,
    patched: u64,
    refused: u64,
    failed: u64,
    first_refusal: Option<String>,
    /// Whether a mutating webhook accepted a request with an object, which it could have patched.
    could_patch: bool,
    /// Whether a patch did more than write the zero values that decoding and encoding in Go adds.
    has_changed_an_object: bool,
}

impl Traffic {
    pub fn count(&mut self, review: &Review, result: &ReviewResult) {
        let counts = self.paths.entry(review.path().to_owned()).or_default();
        if let (Payload::Admission(hook, request), Ok(Response::Allowed { patched, .. })) =
            (&review.payload, result)
            && !counts.has_changed_an_object
        {
            counts.could_patch |= hook.mutating && request.object.is_object();
            counts.has_changed_an_object =
                patched.as_ref().is_some_and(|it| !differences(&request.object, it).is_empty());
        }
        match result {
            Ok(refusal @ Response::Refused { .. }) => {
                counts.refused += 1;
                counts.first_refusal.get_or_insert_with(|| refusal.summary());
            }
            Ok(Response::Allowed { patched: Some(_), .. }) => {
                counts.accepted += 1;
                counts.patched += 1;
            }
            Ok(_) => counts.accepted += 1,
            Err(_) => counts.failed += 1,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.requests += other.requests;
        self.has_http2 |= other.has_http2;
        self.early_probes += other.early_probes;
        for (path, more) in other.paths {
            let counts = self.paths.entry(path).or_default();
            counts.accepted += more.accepted;
            counts.patched += more.patched;
            counts.refused += more.refused;
            counts.failed += more.failed;
            counts.could_patch |= more.could_patch;
            counts.has_changed_an_object |= more.has_changed_an_object;
            counts.first_refusal = counts.first_refusal.take().or(more.first_refusal);
        }
    }

    /// Adds a note for each path that is not `left_out`, and a doubt for each that went untested.
    pub fn report(
        &self,
        manifests: &Manifests,
        left_out: &BTreeSet<String>,
        search: &Search,
        outcome: &mut Outcome,
    ) {
        let hooks = manifests.hooks.iter().map(|hook| (&hook.endpoint.path, !hook.mutating));
        let paths = hooks.chain(manifests.converters.iter().map(|it| (&it.endpoint.path, false)));
        let accepts_any = self.paths.values().any(|it| it.accepted > 0);
        for (path, is_validating) in paths.filter(|(path, _)| !left_out.contains(*path)) {
            let Some(counts) = self.paths.get(path) else {
                let message = format!("no request reached {path}");
                // A shard's few cases may miss a path that the other shards reach.
                if search.shard == Shard::WHOLE {
                    outcome.doubt(message);
                } else {
                    search.notes.note(message);
                }
                continue;
            };
            let PathCounts { accepted, patched, refused, failed, first_refusal, .. } = counts;
            let patches =
                if *patched > 0 { format!(" ({patched} with a patch)") } else { String::new() };
            search.notes.note(format!(
                "{path}: {}: {accepted} accepted{patches}, {refused} refused, {failed} failed",
                count(accepted + refused + failed, "sequential request"),
            ));
            if counts.could_patch && !counts.has_changed_an_object {
                let except = if *patched > 0 { ", other than with empty values" } else { "" };
                search.notes.note(format!(
                    "the mutating webhook {path} never patched an object{except}, so its real path \
                     was probably not reached: give a sample that it changes, with the labels and \
                     annotations that it looks for"
                ));
            }
            // One validating webhook among others may be there to forbid something outright.
            if let Some(refusal) = first_refusal
                && *accepted == 0
                && !(is_validating && accepts_any)
            {
                let advice = "give a sample that it accepts, and the objects that it looks up";
                outcome.doubt(format!("{path} refused every case, so {advice}; it {refusal}"));
            }
        }
        if self.requests > 0 && !self.has_http2 {
            search.notes.note("the program does not offer HTTP/2, so every request used HTTP/1.1");
        }
    }
}
