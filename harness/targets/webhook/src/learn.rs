//! Learning from a running program which webhooks it registers.

use crate::manifests::Manifests;
use crate::run::WebhookRunner;
use crashloop_apiserver::client_configs;
use crashloop_core::Trouble;
use crashloop_manifest::json::Json;
use crashloop_program::CleanRun;
use serde_json::Value;
use std::time::Duration;

/// A program writes its configurations one by one. It has finished once none has changed for so long.
const QUIET: Duration = Duration::from_secs(1);
const CHANGES_MAX: usize = 10;
const LOOK_PERIOD: Duration = Duration::from_millis(250);
const API_HOST: &str = "kubernetes.default.svc";
const NO_WEBHOOK: &str = "no webhook to test: give a MutatingWebhookConfiguration, a \
    ValidatingWebhookConfiguration or a CRD with several versions, with -f or -k";

/// Starts a program for which the user has named no webhook, and waits until it registers one.
pub(crate) fn await_registration(runner: &mut WebhookRunner) -> Result<CleanRun, Trouble> {
    runner.notes.progress("the manifests name no webhook: waiting for the program to register one");
    runner.server.start()?;
    let (supervisor, registry) = (&mut runner.server.supervisor, &runner.server.registry);
    let patience = runner.server.profile.start_time_max;
    let is_sandboxed = supervisor.program().environment().is_sandboxed();
    let (clock, began) = (runner.server.clock.clone(), runner.server.clock.now());
    let has_one = |_: &mut _| registry.written().iter().any(asks_for_requests).then_some(());
    let (cause, has_hung) = loop {
        match supervisor.program_mut().poll(LOOK_PERIOD, has_one) {
            Ok(Some(())) => return Ok(CleanRun { is_healthy: true, ..CleanRun::default() }),
            Err(_)
                if supervisor.starts() == 1 && supervisor.failures().has_issued_certificate() =>
            {
                supervisor.start()?;
            }
            Err(ended) => break (format!(" before {ended}"), false),
            // Outside a sandbox it finds no service account, and takes the kubeconfig instead.
            Ok(None)
                if is_sandboxed
                    && supervisor.unreached().keys().any(|it| it.starts_with(API_HOST)) =>
            {
                break (format!(", since a sandbox has no {API_HOST}: try --sandbox off"), false);
            }
            Ok(None) if clock.since(began) >= patience || supervisor.program().is_cut_off() => {
                break (String::new(), true);
            }
            Ok(None) => {}
        }
    };
    let reason = format!("{NO_WEBHOOK}. The program registered none{cause}");
    supervisor.give_up(supervisor.with_output(reason));
    Ok(CleanRun { has_hung, ..CleanRun::default() })
}

fn asks_for_requests(object: &Value) -> bool {
    object["webhooks"].items().iter().any(|hook| !hook["rules"].is_zero())
        || object["spec"]["conversion"]["strategy"] == "Webhook"
}

/// The manifests of a calibrated `runner` with what its program has registered, if that adds to them.
pub(crate) fn learn(
    runner: &mut WebhookRunner,
    is_real: bool,
) -> Result<Option<Manifests>, Trouble> {
    let (supervisor, registry) = (&mut runner.server.supervisor, &runner.server.registry);
    for _ in 0..CHANGES_MAX {
        let before = registry.written();
        let has_changed = |_: &mut _| (registry.written() != before).then_some(());
        if before.is_empty() || supervisor.program_mut().poll(QUIET, has_changed) != Ok(Some(())) {
            break;
        }
    }
    let failed = |cause: String| Trouble::new("start the search", cause);
    let learnt = runner.manifests.with_registered(runner.cluster.registered(), is_real);
    let learnt = learnt.map_err(|cause| failed(cause.to_string()))?;
    let is_interrupted = supervisor.program().is_cut_off();
    if learnt.as_ref().unwrap_or(runner.manifests).is_empty() && !is_interrupted {
        return Err(failed(supervisor.down_reason().unwrap_or(NO_WEBHOOK).to_owned()));
    }
    Ok(learnt.filter(|_| !is_interrupted))
}

/// What the program of `runner` has registered, with `*` for each part of a path that is not as in
/// its manifests, such as a random token. Findings must not differ by that. `None` if all are the same.
pub(crate) fn with_varying_paths_masked(runner: &WebhookRunner) -> Option<Vec<Value>> {
    let mut masks = Vec::new();
    for hook in &runner.manifests.hooks {
        let before = &hook.endpoint.path;
        if let Some(now) = runner.server.registry.path_of(hook).filter(|now| now != before) {
            let mut before = before.split('/');
            let parts = now.split('/').map(|it| if before.next() == Some(it) { it } else { "*" });
            masks.push((parts.collect::<Vec<_>>().join("/"), now));
        }
    }
    let mut registered = (!masks.is_empty()).then(|| runner.cluster.registered())?;
    for client in registered.iter_mut().flat_map(client_configs) {
        let place = if client.has("url") { "/url" } else { "/service/path" };
        let Some(Value::String(text)) = client.pointer_mut(place) else { continue };
        let mask =
            |(mask, path): &(String, String)| Some(format!("{}{mask}", text.strip_suffix(path)?));
        if let Some(masked) = masks.iter().find_map(mask) {
            *text = masked;
        }
    }
    Some(registered)
}
