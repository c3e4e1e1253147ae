//! What a sandbox shows of a Pod: the service account, the volumes, and the API server's address.

use crate::endpoints::ApiAccess;
use crate::launch::{Launch, LaunchError, SERVICE_ACCOUNT};
use crate::net::Certificates;
use crate::sandbox::{MountPoint, PrivateFiles, Sandbox};
use std::path::{Path, PathBuf};

/// Mounts the files of `launch` in `sandbox`. They are kept in `home`, and each folder there that
/// gets certificates is added to `cert_dirs`.
pub(crate) fn mount(
    sandbox: &Sandbox,
    home: &Path,
    launch: &Launch,
    api: Option<&ApiAccess>,
    certificates: &Certificates,
    cert_dirs: &mut Vec<PathBuf>,
) -> Result<Vec<MountPoint>, LaunchError> {
    let working_folder = launch.folder.as_deref().unwrap_or(".".as_ref()).canonicalize();
    let mut files = PrivateFiles::new(home.to_owned(), working_folder.unwrap_or_default());
    let pod = &launch.pod;
    let failed = |path: &Path| LaunchError::file("mount", path.to_owned());
    for folder in pod.folders.iter().filter(|folder| !folder.is_dir()) {
        files.folder(folder).map_err(failed(folder))?;
    }
    for (path, content) in &pod.files {
        files.write(path, content).map_err(failed(path))?;
    }
    for folder in launch.cert_dir.iter().chain(&pod.cert_dirs) {
        let private = std::path::absolute(folder).and_then(|folder| files.folder(&folder));
        let private = private.map_err(failed(folder))?;
        certificates.write_to(&private).map_err(failed(folder))?;
        if !cert_dirs.contains(&private) {
            cert_dirs.push(private);
        }
    }
    if let Some(api) = api {
        let ca_pem = api.ca_pem.as_deref().unwrap_or_default();
        for (name, text) in
            [("token", &*api.token), ("ca.crt", ca_pem), ("namespace", pod.namespace())]
        {
            let path = Path::new(SERVICE_ACCOUNT).join(name);
            files.write(&path, text.as_bytes()).map_err(failed(&path))?;
        }
    }
    files.mount_in(sandbox).map_err(failed(home))
}

/// The variables by which the kubelet names the API server.
pub(crate) fn variables(api: &ApiAccess) -> Vec<(String, String)> {
    let port = api.url.rsplit(':').next().unwrap_or_default();
    let variables = [
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", port),
        ("KUBERNETES_SERVICE_PORT_HTTPS", port),
    ];
    variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}
