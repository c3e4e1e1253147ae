//! Small controllers and scripted cases.

use std::sync::Arc;
use std::time::Duration;

use crashloop_core::{Case, Finding, Verdict};
use crashloop_manifest::{Edit, Mutant};
use crashloop_reconcile::{CallClass, Effect, NthCall, ObjectName, Outage, Step, When};
use crashloop_sim::{Report, Simulation};
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::operator::site::Site;

pub type Outcome = kube::Result<Action>;

/// Whether to run the full counts.
pub fn is_full() -> bool {
    std::env::var_os("CRASHLOOP_FULL").is_some()
}

pub fn of_sites<F>(run: impl Fn(Client) -> F + Send + Sync + 'static) -> Simulation
where
    F: Future<Output = ()> + 'static,
{
    Simulation::new(run).crd::<Site>().sample(Site::sample()).seed(1)
}

/// A controller of sites that retries after `retry`.
pub fn retrying<F>(retry: Duration, reconcile: fn(Arc<Site>, Client) -> F) -> Simulation
where
    F: Future<Output = Outcome> + Send + 'static,
{
    of_sites(move |client| {
        // Only with no paging does kube ask for a list that may be stale.
        let config = watcher::Config { page_size: None, ..Default::default() }.any_semantic();
        Controller::new(Api::<Site>::all(client.clone()), config)
            .shutdown_on_signal()
            .run(
                move |site, client: Arc<Client>| reconcile(site, Client::clone(&client)),
                move |_, _, _| Action::requeue(retry),
                Arc::new(client),
            )
            .for_each(|_| async {})
    })
}

pub fn reconciling<F>(reconcile: fn(Arc<Site>, Client) -> F) -> Simulation
where
    F: Future<Output = Outcome> + Send + 'static,
{
    retrying(Duration::from_secs(5), reconcile)
}

pub fn maps(client: &Client) -> Api<ConfigMap> {
    Api::default_namespaced(client.clone())
}

pub async fn put(client: &Client, map: ConfigMap) -> Outcome {
    let namespace = map.namespace().unwrap_or_else(|| "default".into());
    // Without force, a field that someone else has changed could never be put back.
    let params = PatchParams::apply("test").force();
    let maps = Api::<ConfigMap>::namespaced(client.clone(), &namespace);
    maps.patch(&map.name_any(), &params, &Patch::Apply(&map)).await?;
    Ok(Action::await_change())
}

/// The site's content, with one more entry.
pub fn content_with(site: &Site, key: &str, value: impl ToString) -> ConfigMap {
    let mut content = site.content();
    content.data.get_or_insert_default().insert(key.to_owned(), value.to_string());
    content
}

pub async fn patch(client: &Client, site: &Site, patch: Value) -> Outcome {
    let sites = Api::<Site>::default_namespaced(client.clone());
    sites.patch(&site.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await?;
    Ok(Action::await_change())
}

fn site(name: &str) -> Value {
    let mut site = json!(Site::sample());
    site["metadata"] = json!({"name": name, "namespace": "default"});
    site
}

pub fn apply(name: &str) -> Step {
    Step::apply(Mutant::unchanged(site(name)))
}

pub fn apply_with(name: &str, path: &str, value: impl Into<Value>) -> Step {
    let edits = vec![Edit::Set { path: path.into(), value: value.into() }];
    Step::apply(Mutant { sample: site(name).into(), edits })
}

pub fn delete(name: &str) -> Step {
    Step::delete(ObjectName::of(&site(name)))
}

pub fn first(verb: &str, resource: &str) -> NthCall {
    CallClass { verb: verb.into(), resource: resource.into() }.nth(1)
}

pub fn fault(verb: &str, resource: &str, effect: Effect) -> Step {
    Step::Fault { on: first(verb, resource), effect }
}

pub fn outage(of: Outage, changes: u32) -> Step {
    Step::Outage { of, changes, when: When::AtRest }
}

pub fn run<const N: usize>(simulation: &Simulation, steps: [Step; N]) -> Report {
    simulation.search_among(&[Case::seeded(steps.into(), 1)]).unwrap()
}

/// Asserts that every check held, and that `check` was put to the test.
#[track_caller]
pub fn assert_held(report: &Report, check: &str) {
    assert_eq!(report.verdict, Verdict::Held, "{report}");
    assert!(report.to_string().contains(&format!("{check:<18}  held")), "{report}");
}

#[track_caller]
pub fn assert_violated<'a>(report: &'a Report, check: &str, words: &str) -> &'a Finding {
    let [finding] = &report.findings[..] else { panic!("not one finding: {report}") };
    assert!(finding.check == check && finding.summary.contains(words), "{report}");
    finding
}

#[track_caller]
pub fn assert_inconclusive(report: &Report, words: &str) {
    assert_eq!(report.verdict, Verdict::Inconclusive, "{report}");
    assert!(report.to_string().contains(words), "{report}");
}
