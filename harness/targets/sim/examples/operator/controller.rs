//! An ordinary kube-rs controller. It knows nothing of crashloop.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Event as KubeEvent, Secret};
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Config};
use kube::runtime::finalizer::{self, Event, finalizer};
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::bug::Bug;
use super::site::{GATEWAY, Site, SiteStatus};

const FINALIZER: &str = "example.com/route";
const RESYNC: Duration = Duration::from_mins(10);
const RETRY: Duration = Duration::from_secs(5);

type Error = finalizer::Error<kube::Error>;

struct Operator {
    client: Client,
    bug: Option<Bug>,
}

pub async fn run(client: Client, bug: Option<Bug>) {
    let workers = if bug == Some(Bug::RetriesInPlace) { 1 } else { 16 };
    Controller::new(Api::<Site>::all(client.clone()), watcher::Config::default())
        .owns(Api::<ConfigMap>::all(client.clone()), watcher::Config::default())
        .with_config(Config::default().concurrency(workers))
        .run(reconcile, on_error, Arc::new(Operator { client, bug }))
        .for_each(|_| async {})
        .await;
}

async fn reconcile(site: Arc<Site>, operator: Arc<Operator>) -> Result<Action, Error> {
    if operator.has(Bug::FinalizerLast) && site.metadata.deletion_timestamp.is_none() {
        operator.publish(&site).await.map_err(Error::ApplyFailed)?;
    }
    let handle = async |event| match event {
        Event::Apply(site) => {
            let result = operator.apply(&site).await;
            if let Err(kube::Error::Api(status)) = &result
                && status.code == 422
            {
                operator.warn(&site, &status.message).await?;
            }
            result
        }
        Event::Cleanup(site) => operator.clean_up(&site).await,
    };
    loop {
        let result = finalizer(&operator.api(&site), FINALIZER, site.clone(), &handle).await;
        if !(operator.has(Bug::RetriesInPlace) && matches!(result, Err(Error::ApplyFailed(_)))) {
            return result;
        }
        tokio::time::sleep(RETRY).await;
    }
}

fn on_error(_: Arc<Site>, _: &Error, operator: Arc<Operator>) -> Action {
    if operator.has(Bug::NeverRetries) { Action::await_change() } else { Action::requeue(RETRY) }
}

impl Operator {
    async fn apply(&self, site: &Site) -> kube::Result<Action> {
        let (maps, secrets) = (self.api::<ConfigMap>(site), self.api::<Secret>(site));
        let (content, token) = (site.content(), site.token());
        let is_token_assumed =
            self.has(Bug::AssumesToken) && maps.get_opt(&content.name_any()).await?.is_some();
        maps.patch(&content.name_any(), &ours(), &Patch::Apply(&content)).await?;
        if self.has(Bug::RotatesToken) {
            secrets.patch(&token.name_any(), &ours(), &Patch::Apply(&token)).await?;
        } else if !is_token_assumed && secrets.get_opt(&token.name_any()).await?.is_none() {
            secrets.create(&Default::default(), &token).await?;
        }
        let url = self.publish(site).await?;

        let before = site.status.as_ref().and_then(|status| status.reconciles).unwrap_or(0);
        let reconciles = self.has(Bug::CountsReconciles).then_some(before + 1);
        let status = SiteStatus { url, observed_generation: site.metadata.generation, reconciles };
        if site.status.as_ref() != Some(&status) {
            let patch = Patch::Merge(json!({ "status": status }));
            self.api::<Site>(site)
                .patch_status(&site.name_any(), &Default::default(), &patch)
                .await?;
        }
        Ok(Action::requeue(RESYNC))
    }

    async fn publish(&self, site: &Site) -> kube::Result<String> {
        let domain = site.spec.domain.as_deref();
        let domain = match self.bug {
            Some(Bug::UnwrapsDomain) => domain.unwrap(),
            _ => domain.unwrap_or("sites.example.com"),
        };
        let url = format!("https://{domain}");
        self.routes().patch(&site.route_name(), &ours(), &Patch::Apply(site.route(&url))).await?;
        Ok(url)
    }

    async fn clean_up(&self, site: &Site) -> kube::Result<Action> {
        match self.routes().delete(&site.route_name(), &Default::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 && !self.has(Bug::CleansUpOnce) => {
            }
            result => drop(result?),
        }
        Ok(Action::await_change())
    }

    /// No retry mends an invalid child, such as one whose name is too long, so the user has to know.
    async fn warn(&self, site: &Site, message: &str) -> kube::Result<()> {
        let event = site.warning(message);
        self.api::<KubeEvent>(site)
            .patch(&event.name_any(), &ours(), &Patch::Apply(&event))
            .await?;
        Ok(())
    }

    fn has(&self, bug: Bug) -> bool {
        self.bug == Some(bug)
    }

    fn routes(&self) -> Api<ConfigMap> {
        Api::namespaced(self.client.clone(), GATEWAY)
    }

    fn api<K>(&self, site: &Site) -> Api<K>
    where
        K: kube::Resource<DynamicType = (), Scope = kube::core::NamespaceResourceScope>,
    {
        Api::namespaced(self.client.clone(), &site.namespace().unwrap_or_default())
    }
}

fn ours() -> PatchParams {
    PatchParams::apply("site-operator").force()
}
