//! Puts the parts together, and tells the user what was taken and what was not.

use crashloop_core::text::{count, escape_controls};
use crashloop_manifest::json::Json;
use crashloop_manifest::{Bundle, Document, count_as_installation};
use crashloop_program::Pod;

use crate::sources::Sources;
use crate::variables::Variables;
use crate::volumes::Mounts;
use crate::workload::{Workload, title};
use crate::{Error, objects};

/// A program as its Deployment runs it.
#[derive(Clone, Debug)]
pub struct Deployed {
    /// What the program gets.
    pub pod: Pod,
    /// What a cluster would hold besides the manifests: the Pod, after its ReplicaSet if it has one.
    pub objects: Vec<Document>,
}

impl Deployed {
    /// Reads the workload `name`. In `bundle`, it and all that it uses then count as installation,
    /// and the notes say what was taken.
    pub fn take(bundle: &mut Bundle, name: &str) -> Result<Self, Error> {
        let workload = Workload::find(bundle, name)?;
        let namespace = workload.namespace();
        let mut sources = Sources::new(bundle, namespace);
        let variables = Variables::of(&workload, &mut sources)?;
        let mounts = Mounts::of(&workload, &mut sources, &variables.known)?;
        let account = workload.pod["spec"]["serviceAccountName"].text();
        sources.find("ServiceAccount", account);
        sources.find("Namespace", namespace);
        let pod = Pod {
            namespace: Some(namespace.to_owned()),
            is_from_deployment: true,
            service_account: Some(account.to_owned()),
            env: variables.for_program(&workload.pod),
            args: Some(variables.arguments(&workload)?),
            files: mounts.files.into_iter().collect(),
            folders: mounts.folders,
            cert_dirs: mounts.cert_dirs,
        };
        let notes = notes(&workload, &pod, &[variables.left_out, mounts.left_out].concat());
        let made = objects::replica_set(&workload.document.value).into_iter();
        let made = made.chain([workload.pod.clone()]);
        let objects = made.map(|value| Document { value, ..workload.document.clone() }).collect();
        let used: Vec<_> = sources.used.into_iter().chain([workload.document]).map(title).collect();
        count_as_installation(bundle, |document| used.contains(&title(document)));
        bundle.notes.extend(notes.iter().map(|note| escape_controls(note)));
        Ok(Self { pod, objects })
    }
}

fn notes(workload: &Workload, pod: &Pod, left_out: &[String]) -> Vec<String> {
    let mut notes = workload.notes.clone();
    notes.push(format!(
        "running as the container {} of {}: {}, {} for {{args}}, {}",
        workload.container["name"].text(),
        title(workload.document),
        count(pod.env.len() as u64, "variable"),
        count(pod.args.iter().flatten().count() as u64, "argument"),
        count(pod.files.len() as u64, "mounted file"),
    ));
    if !pod.cert_dirs.is_empty() {
        let paths = Vec::from_iter(pod.cert_dirs.iter().map(|it| it.display().to_string()));
        notes.push(format!(
            "the manifests have no data for the Secret at {}, so crashloop's certificates go there",
            paths.join(", ")
        ));
    }
    if !left_out.is_empty() {
        notes.push(format!("not taken from that container: {}", left_out.join(", ")));
    }
    notes
}
