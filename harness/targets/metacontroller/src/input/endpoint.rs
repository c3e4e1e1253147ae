//! One hook of a declaration: where it is called, and how its responses are read.

use crashloop_manifest::json::Json;
use serde_json::Value;
use std::fmt;
use std::time::Duration;

const TIMEOUT_DEFAULT: Duration = Duration::from_secs(10);

/// What a hook is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Sync,
    Finalize,
    Customize,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sync => "sync",
            Self::Finalize => "finalize",
            Self::Customize => "customize",
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub role: Role,
    /// The host and port that the declaration names. They are never contacted.
    pub authority: String,
    pub port: u16,
    pub path: String,
    pub is_v2: bool,
    /// Whether a response with an unknown or repeated field is refused.
    pub is_strict: bool,
    pub timeout: Duration,
}

impl Endpoint {
    /// `None` if `hooks` declares no such hook.
    pub fn parse(hooks: &Value, role: Role) -> Result<Option<Self>, String> {
        let hook = &hooks[role.to_string()];
        if hook.is_null() {
            return Ok(None);
        }
        Self::of(hook, role).map(Some).map_err(|cause| format!("spec.hooks.{role}{cause}"))
    }

    fn of(hook: &Value, role: Role) -> Result<Self, String> {
        let webhook = &hook["webhook"];
        let is_v2 = match hook["version"].text() {
            "v2" => true,
            "v1" | "" => false,
            other => return Err(format!(".version is {other:?}, and must be v1 or v2")),
        };
        let url = url(webhook).ok_or(".webhook needs a url, or a service and a path")?;
        let uri = url.parse::<http::Uri>().ok().filter(|uri| uri.scheme().is_some());
        let uri = uri.ok_or_else(|| format!(".webhook: {url:?} is not a URL"))?;
        let timeout = match &webhook["timeout"] {
            Value::Null => TIMEOUT_DEFAULT,
            words => humantime::parse_duration(words.text())
                .map_err(|_| format!(".webhook.timeout is {words}: write it as 500ms or 30s"))?,
        };
        let port = uri.port_u16().unwrap_or(if url.starts_with("https") { 443 } else { 80 });
        Ok(Self {
            role,
            authority: format!("{}:{port}", uri.host().unwrap_or_default()),
            port,
            path: uri.query().map_or(uri.path().to_owned(), |it| format!("{}?{it}", uri.path())),
            is_v2,
            is_strict: webhook["responseUnMarshallMode"]
                .as_str()
                .map_or(is_v2, |it| it == "strict"),
            timeout: if timeout.is_zero() { TIMEOUT_DEFAULT } else { timeout },
        })
    }
}

fn url(webhook: &Value) -> Option<String> {
    if let Some(url) = webhook["url"].as_str() {
        return Some(url.to_owned());
    }
    let (service, path) = (&webhook["service"], webhook["path"].as_str()?);
    let (name, namespace) = (service["name"].as_str()?, service["namespace"].text());
    Some(format!("http://{name}.{namespace}:{}{path}", service["port"].as_u64().unwrap_or(80)))
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} ({})", self.role, self.path, if self.is_v2 { "v2" } else { "v1" })
    }
}
