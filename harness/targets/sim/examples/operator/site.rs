//! The custom resource, and the objects that are made for one.

use k8s_openapi::api::core::v1::{ConfigMap, Event, Secret};
use kube::api::ObjectMeta;
use kube::{CustomResource, Resource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where the routes of all sites are. An owner reference cannot reach there, hence the finalizer.
pub const GATEWAY: &str = "gateway";

/// A static web site.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Site", namespaced, status = "SiteStatus")]
pub struct SiteSpec {
    pub title: String,
    pub replicas: u8,
    pub domain: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SiteStatus {
    pub url: String,
    pub observed_generation: Option<i64>,
    pub reconciles: Option<u32>,
}

impl Site {
    pub fn sample() -> Self {
        let domain = Some("shop.example.com".to_owned());
        Self::new("shop", SiteSpec { title: "Shop".to_owned(), replicas: 2, domain })
    }

    pub fn content(&self) -> ConfigMap {
        let data =
            [("title", self.spec.title.clone()), ("replicas", self.spec.replicas.to_string())];
        let data = data.map(|(key, value)| (key.to_owned(), value)).into();
        ConfigMap { metadata: self.child("content"), data: Some(data), ..Default::default() }
    }

    /// Different each time.
    pub fn token(&self) -> Secret {
        let data = [("token".to_owned(), format!("{:032x}", fastrand::u128(..)))].into();
        Secret { metadata: self.child("token"), string_data: Some(data), ..Default::default() }
    }

    pub fn route(&self, url: &str) -> ConfigMap {
        let metadata = ObjectMeta { name: Some(self.route_name()), ..Default::default() };
        let data = [("url".to_owned(), url.to_owned())].into();
        ConfigMap { metadata, data: Some(data), ..Default::default() }
    }

    pub fn route_name(&self) -> String {
        format!("{}.{}", self.namespace().unwrap_or_default(), self.name_any())
    }

    /// It is named after the uid, since the site's name may leave no room for a suffix.
    pub fn warning(&self, message: &str) -> Event {
        Event {
            metadata: ObjectMeta { name: self.uid(), ..Default::default() },
            involved_object: self.object_ref(&()),
            type_: Some("Warning".to_owned()),
            reason: Some("InvalidChild".to_owned()),
            message: Some(message.to_owned()),
            ..Default::default()
        }
    }

    fn child(&self, suffix: &str) -> ObjectMeta {
        ObjectMeta {
            name: Some(format!("{}-{suffix}", self.name_any())),
            owner_references: self.controller_owner_ref(&()).map(|owner| vec![owner]),
            ..Default::default()
        }
    }
}
