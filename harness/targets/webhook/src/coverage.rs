//! What the jobs of one run have tried, and what that leaves untested.

use crate::call::{Answer, Reply};
use crate::manifests::Manifests;
use crashloop_core::text::count;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Debug, Default)]
pub(crate) struct Coverage(Mutex<Covered>);

#[derive(Debug, Default)]
pub(crate) struct Covered {
    paths: BTreeMap<String, Answers>,
    /// Paths that another program serves, or that were a guess.
    pub left_out: BTreeSet<String>,
    pub notes: BTreeSet<String>,
    pub doubts: BTreeSet<String>,
    pub requests: u64,
    /// Starts of any sort, restarts included.
    pub boots: u32,
    /// Cold starts in which a probe that nobody named passed too early.
    pub early_probes: u32,
    pub has_http2: bool,
    pub time_outs: u32,
    /// Whether the subject can no longer be started.
    pub is_down: bool,
}

#[derive(Debug, Default)]
struct Answers {
    accepted: u64,
    patched: u64,
    refused: u64,
    failed: u64,
    first_refusal: Option<String>,
}

impl Coverage {
    pub fn lock(&self) -> MutexGuard<'_, Covered> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Covered {
    pub fn count(&mut self, path: &str, reply: &Reply) {
        let answers = self.paths.entry(path.to_owned()).or_default();
        match reply {
            Ok(refusal @ Answer::Refused { .. }) => {
                answers.refused += 1;
                answers.first_refusal.get_or_insert_with(|| refusal.words());
            }
            Ok(answer) => {
                answers.accepted += 1;
                answers.patched +=
                    u64::from(matches!(answer, Answer::Allowed { patched: Some(_), .. }));
            }
            Err(_) => answers.failed += 1,
        }
    }

    /// Adds a note for each path, and a doubt for each that was not put to the test.
    /// A shard's few cases may miss a path that the others reach, so there that is only a note.
    pub fn sum_up(&mut self, manifests: &Manifests, is_whole: bool) {
        let hooks = manifests.hooks.iter().map(|hook| (&hook.endpoint.path, !hook.mutating));
        let paths = hooks.chain(manifests.converters.iter().map(|it| (&it.endpoint.path, false)));
        let accepts_any = self.paths.values().any(|it| it.accepted > 0);
        for (path, only_judges) in paths.filter(|(path, _)| !self.left_out.contains(*path)) {
            let Some(answers) = self.paths.get(path) else {
                let said = if is_whole { &mut self.doubts } else { &mut self.notes };
                said.insert(format!("no request reached {path}"));
                continue;
            };
            let Answers { accepted, patched, refused, failed, first_refusal } = answers;
            let patches =
                if *patched > 0 { format!(" ({patched} with a patch)") } else { String::new() };
            self.notes.insert(format!(
                "{path}: {} made alone: {accepted} accepted{patches}, {refused} refused, {failed} failed",
                count(accepted + refused + failed, "call"),
            ));
            // One validating webhook among others may be there to forbid something outright.
            if let Some(refusal) = first_refusal
                && *accepted == 0
                && !(only_judges && accepts_any)
            {
                let advice = "give a sample that it accepts, and the objects that it looks up";
                self.doubts.insert(format!("{path} refused every case, so {advice}; it {refusal}"));
            }
        }
        if self.requests > 0 && !self.has_http2 {
            self.notes
                .insert("the subject does not offer HTTP/2: all went over HTTP/1.1".to_owned());
        }
    }
}
