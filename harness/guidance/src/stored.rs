//! The corpus that is kept between runs.

use crate::inputs::Inputs;
use crate::knowledge::Knowledge;
use crate::vary;
use crashloop_core::{Figure, Step, corpus_file, text};

/// Of the entries that are skipped for one reason, so many are named.
const NAMED_MAX: usize = 3;

/// The entries that still fit the manifests. The others stay where they are, and get a note.
pub(crate) fn load<I: Inputs>(knowledge: &Knowledge, inputs: &I) -> Vec<Vec<I::Step>> {
    let (mut entries, mut damaged, mut stale) = (Vec::new(), Vec::new(), Vec::new());
    for path in &knowledge.stored {
        match corpus_file::load(path).map(|steps| vary::rebased(inputs, &steps)) {
            Ok(Some(input)) => entries.push(input),
            Ok(None) => stale.push(text::escape_path(path)),
            Err(cause) => damaged.push(cause.to_string()),
        }
    }
    if knowledge.folder.is_some() {
        knowledge.notes.measured(Figure::new("corpus entries loaded", entries.len() as f64, ""));
    }
    note_skipped(knowledge, "that cannot be read", &damaged);
    note_skipped(knowledge, "that today's manifests no longer allow", &stale);
    entries
}

fn note_skipped(knowledge: &Knowledge, reason: &str, files: &[String]) {
    if files.is_empty() {
        return;
    }
    let named = files[..files.len().min(NAMED_MAX)].join("; ");
    let more = if files.len() > NAMED_MAX { "; and more" } else { "" };
    let count = text::count(files.len() as u64, "file");
    knowledge.notes.note(format!("skipped {count} of the corpus {reason}: {named}{more}"));
}

/// A corpus that cannot be written to must not cost the run its findings, so that is only a note.
pub(crate) fn save<S: Step>(knowledge: &Knowledge, input: &[S]) {
    let Some(folder) = &knowledge.folder else { return };
    match corpus_file::save(folder, input) {
        Ok(is_new) => knowledge.notes.count("corpus entries added", is_new.into()),
        Err(cause) => {
            tracing::info!("{cause}");
            let folder = text::escape_path(folder);
            knowledge
                .notes
                .note(format!("not every new entry could be saved in {folder}; -v says why"));
        }
    }
}
