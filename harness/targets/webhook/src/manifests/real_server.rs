//! With `--cluster real`, kube-apiserver has the last word on whether a sample is valid.

use super::samples::as_written_by_a_client;
use super::{Manifests, ManifestsError};
use crate::{api, subresource};
use crashloop_apiserver::ControlPlane;
use crashloop_manifest::excusing_errors_of;

impl Manifests {
    pub(super) fn validate_on_real_server(&mut self) -> Result<(), ManifestsError> {
        let server = ControlPlane::start()?;
        api::load_definitions(&server, &self.bundle);
        for document in &self.bundle.samples {
            let kind = self.kind_of(&document.value);
            let is_tested = self.converter_of(&kind).is_some()
                || self.hooks.iter().any(|hook| {
                    subresource::forms(&kind).any(|form| self.asks_for(hook, &kind, form))
                });
            if !is_tested {
                continue;
            }
            let refused = |cause| ManifestsError::Sample { place: document.place(), cause };
            let sample = as_written_by_a_client(&kind, document.value.clone()).map_err(refused)?;
            match server.validate(&kind, &sample) {
                Ok(()) => self.lenient_kinds.push(excusing_errors_of(&kind, &sample)),
                Err(_) if self.hooks.iter().any(|hook| hook.may_complete(&kind)) => {}
                Err(cause) => return Err(refused(cause)),
            }
        }
        Ok(())
    }
}
