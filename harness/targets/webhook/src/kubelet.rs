//! Which of the kubelet's doings could really happen to this program, and can be tried here.

use crate::checks::{DRAINS, RELOADS_CERTIFICATE};
use crate::manifests::Lifecycle;
use crate::run::WebhookRunner;
use crate::step::Step;
use crashloop_core::Search;
use crashloop_program::net::HeldRequest;

/// The steps to try on a calibrated `runner`. A note says why any other is left out.
pub(crate) fn kubelet_steps(runner: &WebhookRunner, search: &Search) -> Vec<Step> {
    let (server, Lifecycle { has_pre_stop, renewal }) =
        (&runner.server, runner.manifests.lifecycle());
    if server.profile.served_smoke_reviews().is_empty() {
        return Vec::new();
    }
    let no_sigterm = if has_pre_stop {
        Some("its Pod has a preStop hook, so requests may have ceased before SIGTERM")
    } else if !HeldRequest::is_supported(server.supervisor.program().environment()) {
        Some("it takes Linux to see that the program has read a request")
    } else {
        None
    };
    let no_rotation = if server.client.trust().has_met_another() {
        Some("the program makes its own certificate")
    } else if renewal.is_none() {
        Some("nothing in the manifests says that the certificate is renewed while the program runs")
    } else if !server.profile.can_rotate {
        Some("without a sandbox, the files in --cert-dir are not renewed")
    } else {
        None
    };
    let mut steps = Vec::new();
    for (step, check, obstacle) in
        [(Step::Sigterm, &DRAINS, no_sigterm), (Step::Rotate, &RELOADS_CERTIFICATE, no_rotation)]
    {
        let check = check.info.name;
        match obstacle {
            _ if search.skip.iter().any(|it| it == check) => {}
            Some(obstacle) => search.notes.note(format!("{check} does not apply: {obstacle}")),
            None => steps.push(step),
        }
    }
    if let (Some(Step::Rotate), Some(renewal)) = (steps.last(), renewal) {
        search.notes.note(format!("the certificate is taken to be renewed, because of {renewal}"));
    }
    steps
}
