//! Certificates in a folder as the kubelet keeps a Secret's volume, and updates it.
//!
//! Each name is a link into `..data`, which is a link to a folder that holds one version. An update
//! writes another folder, turns `..data` to it in one step, and removes the old one.

use crate::LaunchError;
use crate::net::Certificates;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, io};

const DATA: &str = "..data";
/// A program may tell a renewal by the time of its files, in whole seconds.
const RENEWALS_APART: Duration = Duration::from_secs(2);

/// The folders in which a program finds its certificates, all of them ours.
#[derive(Debug)]
pub(crate) struct SecretVolumes {
    folders: Vec<PathBuf>,
    writes: u32,
    modified: SystemTime,
}

impl SecretVolumes {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, writes: 0, modified: SystemTime::UNIX_EPOCH }
    }

    /// `now` is on the program's clock.
    pub fn write(
        &mut self,
        certificates: &Certificates,
        now: SystemTime,
    ) -> Result<(), LaunchError> {
        self.modified = now.max(self.modified + RENEWALS_APART);
        for folder in &self.folders {
            write(folder, certificates, self.writes, self.modified)
                .map_err(LaunchError::file("write to", folder))?;
        }
        self.writes += 1;
        Ok(())
    }
}

fn write(
    folder: &Path,
    certificates: &Certificates,
    version: u32,
    modified: SystemTime,
) -> io::Result<()> {
    let link = |name: &Path, target: &Path| {
        let draft = folder.join("..data_tmp");
        symlink(target, &draft)?;
        fs::rename(draft, folder.join(name))
    };
    let (old, new) = (fs::read_link(folder.join(DATA)), format!("..version_{version}"));
    certificates.write_to(&folder.join(&new))?;
    for file in fs::read_dir(folder.join(&new))? {
        fs::File::open(file?.path())?.set_modified(modified)?;
    }
    link(DATA.as_ref(), new.as_ref())?;
    for file in fs::read_dir(folder.join(new))? {
        let name = file?.file_name();
        let target = Path::new(DATA).join(&name);
        if fs::read_link(folder.join(&name)).ok().as_ref() != Some(&target) {
            link(name.as_ref(), &target)?;
        }
    }
    // A link that was there before our first write leads to files of the user's.
    match old {
        Ok(old) if version > 0 => fs::remove_dir_all(folder.join(old)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_changes_what_the_names_lead_to_and_their_times_and_leaves_one_version() {
        let (folder, first) = (tempfile::tempdir().unwrap(), Certificates::generate(&[]).unwrap());
        let (folder, second) = (folder.path(), first.renewed().unwrap());
        first.write_to(folder).unwrap();
        let (mut volumes, now) = (SecretVolumes::new(vec![folder.to_owned()]), SystemTime::now());
        volumes.write(&first, now).unwrap();
        volumes.write(&second, now).unwrap();
        let modified = fs::metadata(folder.join("tls.crt")).unwrap().modified().unwrap();
        assert!(modified > now + Duration::from_secs(1));
        assert_eq!(fs::read_link(folder.join("tls.key")).unwrap(), Path::new("..data/tls.key"));
        assert_eq!(fs::read_to_string(folder.join("tls.crt")).unwrap(), second.cert_pem());
        assert_eq!(fs::read_to_string(folder.join("ca.crt")).unwrap(), first.ca_pem());
        assert_eq!(fs::read_dir(folder).unwrap().count(), 5);
    }
}
