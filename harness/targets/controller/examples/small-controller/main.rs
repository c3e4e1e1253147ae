//! A controller that copies each ConfigMap labelled `copy` into a Secret of the same name.
//!
//! Its argument is a flaw, or a trait that is none:
//!
//! | Argument | What it does |
//! |---|---|
//! | `none` | It is correct. |
//! | `panics` | It panics in each reconcile. |
//! | `needs-data` | It panics on a ConfigMap with no data. |
//! | `never-retries` | It drops each error. |
//! | `retries-late SECONDS` | It reports a failed write in a ConfigMap, and retries that much later. |
//! | `mislabels` | Its copy of a ConfigMap with no data is invalid, and it only retries. |
//! | `mislabels-and-warns` | The same, with a Warning Event. |
//! | `mislabels-and-reports` | The same, with the error in an annotation. |
//! | `reads-only` | It writes nothing. |
//! | `reads-data` | It writes nothing, and panics on a ConfigMap with no data. |
//! | `throttled` | It sends ten requests a second, and reads a lot. |
//! | `starts-late SECONDS` | It does nothing for that long. |
//! | `probes` | It lists the Nodes as it starts, and goes on if that fails. |
//! | `needs-nodes` | It lists the Nodes as it starts, and panics if that fails. |
//! | `asks-first` | It is as `needs-nodes`, if an access review says that it may list them. |

mod mislabel;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::authorization::v1::SelfSubjectAccessReview;
use k8s_openapi::api::core::v1::{ConfigMap, Node, Secret};
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams};
use kube::runtime::controller::{Action, Config, Controller};
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

const RETRY_PAUSE: Duration = Duration::from_millis(20);
const THROTTLE_GAP: Duration = Duration::from_millis(100);
const THROTTLED_READS: usize = 10;

struct Context {
    client: Client,
    mode: String,
    pause: Duration,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let mode = arguments.next().ok_or("give a flaw, or none")?;
    let pause = Duration::from_secs(arguments.next().map_or(Ok(0), |it| it.parse())?);
    if mode == "starts-late" {
        tokio::time::sleep(pause).await;
    }
    let client = Client::try_default().await?;
    if mode == "probes"
        || mode == "needs-nodes"
        || mode == "asks-first" && may_list(&client).await?
    {
        let nodes = Api::<Node>::all(client.clone()).list(&Default::default()).await;
        assert!(nodes.is_ok() || mode == "probes", "cannot list the Nodes");
    }
    let labelled = watcher::Config::default().labels("copy");
    let context = Arc::new(Context { client: client.clone(), mode, pause });
    Controller::new(Api::<ConfigMap>::all(client.clone()), labelled)
        .owns(Api::<Secret>::all(client), watcher::Config::default())
        .with_config(Config::default().concurrency(1))
        .run(reconcile, on_error, context)
        .for_each(|_| async {})
        .await;
    Ok(())
}

async fn may_list(client: &Client) -> Result<bool, Box<dyn std::error::Error>> {
    let spec = json!({"resourceAttributes": {"verb": "list", "resource": "nodes"}});
    let review: SelfSubjectAccessReview =
        serde_json::from_value(json!({"metadata": {}, "spec": spec}))?;
    let answer = Api::all(client.clone()).create(&Default::default(), &review).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

async fn reconcile(map: Arc<ConfigMap>, context: Arc<Context>) -> Result<Action, kube::Error> {
    let (mode, namespace) = (context.mode.as_str(), map.namespace().unwrap_or_default());
    let data = match mode {
        "panics" => panic!("the cache is not ready"),
        "needs-data" | "reads-data" => map.data.clone().expect("a ConfigMap has data"),
        _ => map.data.clone().unwrap_or_default(),
    };
    println!("reconciling {namespace}/{}", map.name_any());
    if mode.starts_with("reads-") {
        return Ok(Action::await_change());
    }
    let secrets: Api<Secret> = Api::namespaced(context.client.clone(), &namespace);
    if mode == "throttled" {
        for number in 0..THROTTLED_READS {
            tokio::time::sleep(THROTTLE_GAP).await;
            secrets.get_opt(&format!("override-{number}")).await?;
        }
    }
    let params = PatchParams::apply("small-controller").force();
    let mut copy = copy_of(&map, data);
    if mode.starts_with("mislabels") {
        mislabel::label_if_empty(&mut copy);
    }
    let written = secrets.patch(&map.name_any(), &params, &Patch::Apply(copy)).await;
    if let Err(error) = &written {
        mislabel::tell(&context.client, mode, &map, error).await?;
    }
    if mode == "retries-late" {
        report(&context, &map, written.is_ok()).await?;
    }
    written.map(|_| Action::await_change())
}

fn copy_of(map: &ConfigMap, data: BTreeMap<String, String>) -> Secret {
    let owner_references = map.controller_owner_ref(&()).map(|owner| vec![owner]);
    let data = data.into_iter().map(|(key, text)| (key, k8s_openapi::ByteString(text.into())));
    Secret {
        metadata: ObjectMeta {
            name: map.metadata.name.clone(),
            owner_references,
            ..ObjectMeta::default()
        },
        data: Some(data.collect()),
        ..Secret::default()
    }
}

/// A ConfigMap has no status, so a second one exists for as long as the copy is failing.
async fn report(context: &Context, map: &ConfigMap, is_copied: bool) -> Result<(), kube::Error> {
    let maps: Api<ConfigMap> =
        Api::namespaced(context.client.clone(), &map.namespace().unwrap_or_default());
    let name = format!("{}-status", map.name_any());
    if !is_copied {
        let status = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"copied": "false"}});
        let params = PatchParams::apply("small-controller").force();
        maps.patch(&name, &params, &Patch::Apply(&status)).await?;
    } else if maps.get_opt(&name).await?.is_some() {
        maps.delete(&name, &DeleteParams::default()).await?;
    }
    Ok(())
}

fn on_error(map: Arc<ConfigMap>, _: &kube::Error, context: Arc<Context>) -> Action {
    match context.mode.as_str() {
        "never-retries" => Action::await_change(),
        "retries-late" => Action::requeue(context.pause),
        mode if mode.starts_with("mislabels") => Action::requeue(mislabel::back_off(&map)),
        _ => Action::requeue(RETRY_PAUSE),
    }
}
