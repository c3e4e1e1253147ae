//! Which of a repository's files describe its subject, or are samples for it.

use crashloop_manifest::{Bundle, Document, declared_invariants, read_path};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub struct Found {
    /// Files, and folders that hold nothing but such files.
    pub paths: Vec<String>,
    /// The commands that have something to test with them.
    pub commands: Vec<&'static str>,
}

pub fn find(files: &[PathBuf]) -> Found {
    let is_yaml = |file: &&PathBuf| file.extension().is_some_and(|it| it == "yaml" || it == "yml");
    let mut candidates: Vec<&PathBuf> = files.iter().filter(is_yaml).collect();
    // Charts and install bundles repeat what is under config/, so that comes first.
    candidates.sort_by_key(|file| (!file.starts_with("config"), file.components().count()));
    // A file that does not load by itself is a template, or is not for Kubernetes.
    let load = |file: &&PathBuf| Bundle::sort(read_path(file).ok()?).ok();
    let loaded: Vec<(&PathBuf, Option<Bundle>)> =
        candidates.iter().map(|it| (*it, load(it))).collect();

    let (mut seen, mut chosen) = (BTreeSet::new(), BTreeSet::new());
    let (mut kinds, mut commands) = (BTreeSet::new(), BTreeSet::new());
    let bundles = || loaded.iter().filter_map(|(file, bundle)| Some((*file, bundle.as_ref()?)));
    for (file, bundle) in bundles() {
        let groups = [
            (&bundle.crds, "controller"),
            (&bundle.webhooks, "webhook"),
            (&bundle.metacontrollers, "hook"),
        ];
        let described =
            groups.iter().flat_map(|(documents, it)| documents.iter().map(move |doc| (doc, *it)));
        let is_new = described.clone().all(|(document, _)| !seen.contains(&identity(document)));
        if !is_new || is_under(file, "patches") {
            continue;
        }
        for (document, command) in described {
            seen.insert(identity(document));
            commands.insert(command);
            chosen.insert(file);
            kinds.extend(bundle.kinds().iter().map(|kind| (kind.api_version(), kind.kind.clone())));
        }
    }
    for (file, bundle) in bundles() {
        let is_sample = |document: &&Document| {
            let (api_version, kind, _) = identity(document);
            kinds.contains(&(api_version, kind)) || is_under(file, "samples")
        };
        let is_plain = bundle.crds.is_empty() && bundle.webhooks.is_empty();
        let new = bundle.samples.iter().filter(is_sample).filter(|it| seen.insert(identity(it)));
        if (new.count() > 0 || !declared_invariants(bundle).is_empty()) && is_plain {
            chosen.insert(file);
        }
    }
    if commands.contains("hook") {
        commands.remove("controller");
    }

    let is_harmless =
        |file: &PathBuf| chosen.contains(file) || file.ends_with("kustomization.yaml");
    let widest = |file: &&PathBuf| {
        let is_read = |it: &&PathBuf| is_yaml(it) || it.extension().is_some_and(|it| it == "json");
        let folder = file.parent().filter(|folder| {
            let mut inside = files.iter().filter(is_read).filter(|it| it.starts_with(folder));
            !folder.as_os_str().is_empty() && inside.all(is_harmless)
        });
        folder.unwrap_or(file).to_string_lossy().into_owned()
    };
    let paths: BTreeSet<String> = chosen.iter().map(widest).collect();
    let is_outermost =
        |path: &&String| !paths.iter().any(|it| it != *path && Path::new(path).starts_with(it));
    Found {
        paths: paths.iter().filter(is_outermost).cloned().collect(),
        commands: commands.into_iter().collect(),
    }
}

fn identity(document: &Document) -> (String, String, String) {
    let text = |part: Option<&str>| part.unwrap_or_default().to_owned();
    (text(document.api_version()), text(document.kind()), text(document.name()))
}

fn is_under(file: &Path, folder: &str) -> bool {
    file.components().any(|part| part.as_os_str() == folder)
}
