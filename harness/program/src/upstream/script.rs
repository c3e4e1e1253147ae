//! What a container prints: `--upstream pods/exec=FILE` and `--upstream pods/log=FILE`.

use super::error::UpstreamError;
use super::file;
use super::route::Route;
use bytes::Bytes;
use crashloop_manifest::Written;
use http::Uri;
use std::path::Path;

const KEYS: [&str; 3] = ["stdout", "stderr", "exitCode"];

/// The routes of one of a Pod's subresources. The API server answers from them, so no mock is started.
#[derive(Clone, Debug)]
pub struct Script {
    routes: Vec<Route>,
    replies: Vec<ScriptedReply>,
}

/// What one route says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ScriptedReply {
    /// From 300 on, the request itself fails.
    pub status: u16,
    /// What the command or the container prints.
    pub stdout: Bytes,
    /// What it prints as errors.
    pub stderr: Bytes,
    /// How the command ends.
    pub exit_code: u8,
}

impl Script {
    /// The names of `--upstream` that give a script.
    pub const NAMES: [&str; 2] = ["pods/exec", "pods/log"];

    /// Reads the script for `subresource`, which is `exec` or `log`.
    pub fn read(subresource: &str, file: &Path) -> Result<Self, UpstreamError> {
        let (mut routes, mut replies) = (file::read(file)?, Vec::new());
        for route in &mut routes {
            let reply = route.aim_at_pods(subresource).and_then(|()| reply_of(route));
            replies.push(reply.map_err(|cause| file::refusal(route.place.clone(), &cause))?);
        }
        Ok(Self { routes, replies })
    }

    /// The reply to a request for `uri`, if a route matches.
    pub fn reply(&self, uri: &Uri) -> Option<&ScriptedReply> {
        let chosen = Route::choose(&self.routes, "GET", uri)?;
        self.replies.get(self.routes.iter().position(|route| std::ptr::eq(route, chosen))?)
    }
}

fn reply_of(route: &Route) -> Result<ScriptedReply, String> {
    let mut reply = ScriptedReply { status: route.status, ..ScriptedReply::default() };
    let Some(body) = &route.body else { return Ok(reply) };
    if KEYS.iter().all(|key| body.get(key).is_none()) {
        return Ok(ScriptedReply { stdout: printed(body), ..reply });
    }
    for (key, value) in body.entries() {
        match key.as_str() {
            "stdout" => reply.stdout = printed(value),
            "stderr" => reply.stderr = printed(value),
            "exitCode" => {
                let code = value.text().and_then(|code| code.parse().ok());
                reply.exit_code = code.ok_or("exitCode must be from 0 to 255")?;
            }
            _ => return Err(format!("unknown field `{key}`; a body can have {}", KEYS.join(", "))),
        }
    }
    Ok(reply)
}

/// A scalar is printed as it is, and a list or a map as JSON.
fn printed(value: &Written) -> Bytes {
    match value {
        Written::Binary(bytes) => bytes.clone().into(),
        Written::Scalar { .. } => value.text().unwrap_or_default().to_owned().into(),
        _ => value.to_json().into(),
    }
}
