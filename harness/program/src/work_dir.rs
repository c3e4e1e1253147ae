//! The subject's private folder: its `TMPDIR`, certificates, kubeconfig and template.

use crate::cert_dir::CertDir;
use crate::net::Certificates;
use crate::placeholders::Placeholders;
use crate::temporary::TemporaryFolder;
use crate::{ApiAccess, LaunchError};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use std::fs;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

/// Where controller-runtime looks, under `TMPDIR`.
const SERVING_CERTS: &str = "k8s-webhook-server/serving-certs";

#[derive(Debug)]
pub(crate) struct WorkDir {
    cert_dir: Option<CertDir>,
    folder: TemporaryFolder,
}

impl WorkDir {
    pub fn new() -> Result<Self, LaunchError> {
        let failed = LaunchError::file("make a folder in", std::env::temp_dir());
        Ok(Self { cert_dir: None, folder: TemporaryFolder::new().map_err(failed)? })
    }

    /// While a process holds these, the folders are not cleaned up after our death.
    pub fn cleaner_pipes(&self) -> Vec<RawFd> {
        let mut pipes = vec![self.folder.cleaner.pipe()];
        pipes.extend(self.cert_dir.as_ref().map(|cert_dir| cert_dir.cleaner.pipe()));
        pipes
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Its own folder of certificates, unless the program reads them from one of the user's.
    pub fn private_cert_dir(&self) -> Option<PathBuf> {
        self.cert_dir.is_none().then(|| self.path().join(SERVING_CERTS))
    }

    /// Returns the folder that `{cert_dir}` names.
    pub fn write_certificates(
        &mut self,
        certificates: &Certificates,
        fixed: Option<&Path>,
        is_sandboxed: bool,
    ) -> Result<PathBuf, LaunchError> {
        let private = self.path().join(SERVING_CERTS);
        certificates.write_to(&private).map_err(LaunchError::file("write to", &private))?;
        let Some(fixed) = fixed else { return Ok(private) };
        let fixed = std::path::absolute(fixed).map_err(LaunchError::file("find", fixed))?;
        // A sandbox mounts them there instead.
        if !is_sandboxed {
            self.cert_dir = Some(CertDir::take(&fixed, certificates)?);
        }
        Ok(fixed)
    }

    pub fn write_kubeconfig(
        &self,
        api: Option<&ApiAccess>,
        namespace: &str,
    ) -> Result<PathBuf, LaunchError> {
        let mut config = json!({
            "apiVersion": "v1", "kind": "Config", "clusters": [], "users": [], "contexts": [],
        });
        if let Some(api) = api {
            let mut cluster = json!({ "server": api.url });
            if let Some(pem) = &api.ca_pem {
                cluster["certificate-authority-data"] = BASE64_STANDARD.encode(pem).into();
            }
            let name = "crashloop";
            let context = json!({ "cluster": name, "user": name, "namespace": namespace });
            config["clusters"] = json!([{ "name": name, "cluster": cluster }]);
            config["users"] = json!([{ "name": name, "user": { "token": api.token } }]);
            config["contexts"] = json!([{ "name": name, "context": context }]);
            config["current-context"] = name.into();
        }
        self.write(Path::new("kubeconfig"), &format!("{config:#}\n"))
    }

    /// The copy keeps the file's name, since many programs tell the format from it.
    pub fn write_template(
        &self,
        template: &Path,
        placeholders: &mut Placeholders,
    ) -> Result<(), LaunchError> {
        let bytes = fs::read(template).map_err(LaunchError::file("read", template))?;
        let name = template.display().to_string();
        let text = crashloop_manifest::decode_text(&name, &bytes)?;
        let copy = Path::new("template").join(template.file_name().unwrap_or_default());
        placeholders.set("template", self.path().join(&copy).display());
        let mut filled = String::new();
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            filled += &placeholders.fill(line, &format!("{name}:{number}"))?;
        }
        self.write(&copy, &filled).map(drop)
    }

    fn write(&self, name: &Path, text: &str) -> Result<PathBuf, LaunchError> {
        let path = self.path().join(name);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all);
        written.and_then(|()| fs::write(&path, text)).map_err(LaunchError::file("write", &path))?;
        Ok(path)
    }
}
