//! `--deployment`

use super::subject::{SubjectOptions, can_be_read_again};
use crate::exit::Failure;
use crashloop_deployment::Deployed;
use crashloop_manifest::Bundle;
use crashloop_program::Pod;

impl SubjectOptions {
    /// What the subject gets from its Deployment in `bundle`, if one is named.
    pub fn pod_in(&self, bundle: &mut Bundle) -> Result<Pod, Failure> {
        Ok(self.deployed(bundle)?.map(|deployed| deployed.pod).unwrap_or_default())
    }

    /// As [`pod_in`](Self::pod_in), for a subject with a cluster, in which it can look its Pod up.
    pub fn install_pod(&self, bundle: &mut Bundle) -> Result<Pod, Failure> {
        let Some(deployed) = self.deployed(bundle)? else { return Ok(Pod::default()) };
        bundle.install.extend(deployed.objects);
        Ok(deployed.pod)
    }

    fn deployed(&self, bundle: &mut Bundle) -> Result<Option<Deployed>, Failure> {
        let Some(name) = &self.deployment else { return Ok(None) };
        let deployed = Deployed::take(bundle, name)?;
        if !self.files.iter().all(|file| can_be_read_again(file)) {
            let note = "a replay needs the manifests that came from a pipe: add them with -f";
            bundle.notes.push(note.to_owned());
        }
        Ok(Some(deployed))
    }
}
