//! What a run knows apart from its corpus: the program's strings, and what has been reached.

use crate::inputs::Inputs;
use crate::reached::Feature;
use crate::refusals::Refusals;
use crate::vary::main_document;
use crashloop_core::{Coverage, Notes, Origin, Search, Trouble, corpus_file, lock, secrets};
use crashloop_manifest::{Dictionary, Term};
use crashloop_program::Launch;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) struct Knowledge {
    pub refusals: Refusals,
    pub notes: Notes,
    pub coverage: Coverage,
    /// The folder of the stored corpus, if there is one.
    pub folder: Option<PathBuf>,
    /// Its files at the start, in order.
    pub stored: Vec<PathBuf>,
    launch: Launch,
    dictionary: OnceLock<Arc<Dictionary>>,
    /// Each has been credited to an input, or to none.
    claimed: Mutex<HashSet<Feature>>,
}

impl Knowledge {
    /// Opens the corpus of `search`, if it has one. Each command has a folder of its own there.
    pub fn new(search: &Search, origin: &Origin, launch: &Launch) -> Result<Self, Trouble> {
        let folder = search.corpus.as_ref().map(|corpus| corpus.join(&origin.kind));
        let mut stored = Vec::new();
        if let Some(folder) = &folder {
            corpus_file::prepare(folder).map_err(|cause| Trouble::new("open the corpus", cause))?;
            let files =
                folder.read_dir().map_err(|cause| Trouble::new("open the corpus", cause))?;
            stored.extend(files.flatten().map(|file| file.path()));
            stored.retain(|path| path.extension().is_some_and(|it| it == "json"));
            stored.sort();
        }
        Ok(Self {
            refusals: Refusals::new(search.is_guided && search.cases_max.is_none()),
            notes: search.notes.clone(),
            coverage: search.coverage.clone(),
            folder,
            stored,
            launch: launch.clone(),
            dictionary: OnceLock::new(),
            claimed: Mutex::default(),
        })
    }

    /// The strings in the program's files.
    pub fn dictionary(&self, inputs: &impl Inputs) -> Arc<Dictionary> {
        let read = || {
            let Launch { command, folder, .. } = &self.launch;
            let mut dictionary =
                crashloop_dictionary::of_program(command, folder.as_deref(), &domains(inputs));
            let is_public =
                |(Term::Key(text) | Term::Word(text)): &Term| secrets::mask(text) == *text;
            dictionary.groups.iter_mut().for_each(|group| group.retain(is_public));
            let terms: BTreeSet<&Term> = dictionary.groups.iter().flatten().collect();
            if !terms.is_empty() {
                self.notes.count("strings taken from the program", terms.len() as u64);
            }
            Arc::new(dictionary)
        };
        Arc::clone(self.dictionary.get_or_init(read))
    }

    /// Those of `features` that nothing has claimed.
    pub fn unclaimed(&self, features: &[Feature]) -> BTreeSet<Feature> {
        let claimed = lock(&self.claimed);
        features.iter().filter(|it| !claimed.contains(it)).copied().collect()
    }

    /// The same, and from now on they are claimed.
    pub fn claim(&self, features: &[Feature]) -> BTreeSet<Feature> {
        let mut claimed = lock(&self.claimed);
        features.iter().filter(|it| claimed.insert(**it)).copied().collect()
    }
}

/// The API groups of the samples, and the prefixes of their labels and annotations.
pub(crate) fn domains(inputs: &impl Inputs) -> Vec<String> {
    let mut domains = BTreeSet::from_iter(inputs.domains());
    for (_, document) in inputs.samples().iter().filter_map(|it| main_document(inputs, it)) {
        let sample = &document.mutant.sample;
        let maps = ["labels", "annotations"].map(|map| sample["metadata"][map].as_object());
        let keys = maps.into_iter().flatten().flat_map(|map| map.keys().map(String::as_str));
        let prefixes =
            keys.chain(sample["apiVersion"].as_str()).filter_map(|it| it.split_once('/'));
        domains.extend(prefixes.map(|(domain, _)| domain.to_owned()));
    }
    domains.into_iter().filter(|domain| domain.contains('.')).collect()
}
