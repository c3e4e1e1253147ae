//! The files and folders that a container's volume mounts give it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crashloop_manifest::json::Json;
use serde_json::Value;

use crate::expand::expand;
use crate::sources::{CONFIG_MAP, SECRET, Sources, Use};
use crate::workload::Workload;
use crate::{Error, downward};

/// crashloop puts its own token here, whatever the Pod mounts.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// A cluster puts this ConfigMap in each namespace, so no manifest has it.
const ROOT_CA: &str = "kube-root-ca.crt";
/// Volumes whose content comes from the node or from a driver.
const FOREIGN: [&str; 4] = ["hostPath", "csi", "image", "nfs"];

#[derive(Default)]
pub(crate) struct Mounts {
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub folders: Vec<PathBuf>,
    pub cert_dirs: Vec<PathBuf>,
    /// What the program would have in a cluster, and lacks here.
    pub left_out: Vec<String>,
}

/// The content of one volume.
#[derive(Default)]
struct Volume {
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// A Secret that something in the cluster would make or fill, and whether it is optional.
    awaited_secret: Option<(String, bool)>,
    left_out: Vec<String>,
}

impl Mounts {
    pub fn of(
        workload: &Workload,
        sources: &mut Sources,
        variables: &[(String, String)],
    ) -> Result<Self, Error> {
        let mut given = Vec::from_iter(workload.container["volumeMounts"].items());
        // A mount inside another covers what that has there.
        given.sort_by_key(|mount| Path::new(mount["mountPath"].text()).components().count());
        let mut mounts = Self::default();
        for mount in given {
            mounts.add(workload, sources, variables, mount)?;
        }
        Ok(mounts)
    }

    fn add(
        &mut self,
        workload: &Workload,
        sources: &mut Sources,
        variables: &[(String, String)],
        mount: &Value,
    ) -> Result<(), Error> {
        let (name, written) = (mount["name"].text(), mount["mountPath"].text());
        let refused = |cause: &str| workload.refused(&format!("volume {name}"), cause);
        let mut volumes = workload.pod["spec"]["volumes"].items().iter();
        let declared = volumes.find(|it| it["name"] == name);
        let declared = declared.ok_or_else(|| refused("it is mounted, but is not in volumes"))?;
        if let Some(kind) = FOREIGN.into_iter().find(|kind| declared.has(kind)) {
            self.left_out.push(format!("the {kind} volume at {written}"));
            return Ok(());
        }
        let below_root = written.strip_prefix('/').map(|it| it.trim_start_matches('/'));
        let path = below_root.and_then(inner_path).map(|it| Path::new("/").join(it));
        let path = path.ok_or_else(|| {
            refused(&format!("mountPath {written:?} must be an absolute path below /, with no .."))
        })?;
        if path.starts_with(SERVICE_ACCOUNT) {
            return Ok(());
        }
        let volume = Volume::read(workload, sources, declared, &refused)?;
        self.left_out.extend(volume.left_out.iter().map(|it| format!("{it} in {written}")));
        let sub_path = match mount["subPathExpr"].text() {
            "" => mount["subPath"].text().to_owned(),
            expression => expand(expression, variables).map_err(refused)?,
        };
        let part = match sub_path.as_str() {
            "" | "." => PathBuf::new(),
            part => inner_path(part).ok_or_else(|| refused(&must_be_inner("subPath", part)))?,
        };
        self.files.retain(|file, _| !file.starts_with(&path));
        if let Some(content) = volume.files.get(&part) {
            self.files.insert(path, content.clone());
            return Ok(());
        }
        match &volume.awaited_secret {
            Some(_) if part.as_os_str().is_empty() => self.cert_dirs.push(path.clone()),
            Some((secret, false)) => return Err(refused(&sources.lacks_object(SECRET, secret))),
            _ => {}
        }
        for (file, content) in volume.files {
            self.files.extend(file.strip_prefix(&part).map(|inner| (path.join(inner), content)));
        }
        self.folders.push(path);
        Ok(())
    }
}

impl Volume {
    /// An `emptyDir` or a claim has no content.
    fn read(
        workload: &Workload,
        sources: &mut Sources,
        declared: &Value,
        refused: &impl Fn(&str) -> Error,
    ) -> Result<Self, Error> {
        let mut volume = Self::default();
        for source in declared["projected"]["sources"].items().iter().chain([declared]) {
            for (kind, field) in [(CONFIG_MAP, "configMap"), (SECRET, "secret")] {
                if source.has(field) {
                    volume.project(sources, kind, &source[field], refused)?;
                }
            }
            for item in source["downwardAPI"]["items"].items() {
                let value = downward::value(workload, item).map_err(|cause| refused(&cause))?;
                volume.put(item["path"].text(), value.into()).map_err(|cause| refused(&cause))?;
            }
            let issued = ["serviceAccountToken", "clusterTrustBundle", "podCertificate"];
            let issued = issued.into_iter().filter(|field| source.has(field));
            volume.left_out.extend(issued.map(|field| format!("the {field}")));
        }
        Ok(volume)
    }

    fn project(
        &mut self,
        sources: &mut Sources,
        kind: &str,
        source: &Value,
        refused: &impl Fn(&str) -> Error,
    ) -> Result<(), Error> {
        let name = source["secretName"].as_str().unwrap_or(source["name"].text());
        let is_optional = source["optional"] == true;
        let data = match sources.data(kind, name, Use::Files)? {
            // A program that issues its own certificates ships their Secret empty.
            Some(data) if kind != SECRET || data.values().any(|it| !it.is_empty()) => data,
            _ if kind == SECRET => {
                self.awaited_secret = Some((name.to_owned(), is_optional));
                return Ok(());
            }
            _ if name == ROOT_CA => {
                self.left_out.push(format!("the ConfigMap {ROOT_CA}"));
                return Ok(());
            }
            _ if is_optional => return Ok(()),
            _ => return Err(refused(&sources.lacks_object(kind, name))),
        };
        let items = source["items"].items().iter().map(|it| (it["key"].text(), it["path"].text()));
        let mut items: Vec<_> = items.collect();
        if items.is_empty() {
            items.extend(data.keys().map(|key| (key.as_str(), key.as_str())));
        }
        for (key, path) in items {
            match data.get(key) {
                Some(content) => self.put(path, content.clone()).map_err(|it| refused(&it))?,
                None if is_optional => {}
                None => return Err(refused(&sources.lacks_key(kind, name, key))),
            }
        }
        Ok(())
    }

    fn put(&mut self, written: &str, content: Vec<u8>) -> Result<(), String> {
        let path = inner_path(written).ok_or_else(|| must_be_inner("the path", written))?;
        let clashes =
            |it: &&PathBuf| **it != path && (it.starts_with(&path) || path.starts_with(it));
        if let Some(other) = self.files.keys().find(clashes) {
            return Err(format!("{written} and {} cannot both be files", other.display()));
        }
        self.files.insert(path, content);
        Ok(())
    }
}

/// `written` in its shortest form, if it names something inside a folder.
fn inner_path(written: &str) -> Option<PathBuf> {
    let parts = Path::new(written).components().filter(|part| *part != Component::CurDir);
    let is_inner = parts.clone().all(|part| matches!(part, Component::Normal(_)));
    let path: PathBuf = parts.collect();
    (is_inner && !path.as_os_str().is_empty() && !written.contains('\0')).then_some(path)
}

fn must_be_inner(what: &str, written: &str) -> String {
    format!("{what} {written:?} must be a relative path with no ..")
}
