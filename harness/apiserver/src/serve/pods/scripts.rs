//! What containers print, and which requests nobody has said that for.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use crashloop_core::{Notes, lock, text};

use crate::Status;

const UNSCRIPTED_MAX: usize = 20;
const COMMAND_CHARS_MAX: usize = 120;

/// A request to run a command in a container, or for its log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PodRequest {
    /// `exec` or `log`.
    pub subresource: String,
    /// The Pod's namespace.
    pub namespace: String,
    /// The Pod's name.
    pub pod: String,
    /// The container, even if the client left it to the server.
    pub container: String,
    /// The words of the command. A log has none.
    pub command: Vec<String>,
    /// The query, as it came.
    pub query: String,
}

/// What a command or a container prints. By default it prints nothing, and succeeds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodOutput {
    /// Standard output.
    pub stdout: Bytes,
    /// Standard error.
    pub stderr: Bytes,
    /// How a command ends. A log ignores it.
    pub exit_code: u8,
}

type Script = dyn Fn(&PodRequest) -> Option<Result<PodOutput, Status>> + Send + Sync;

/// The answers to `pods/exec` and `pods/log`. By default there are none. Clones share what they
/// have been asked.
#[derive(Clone, Default)]
pub struct PodScripts {
    script: Option<Arc<Script>>,
    /// Commands, and the containers whose log was read.
    unscripted: Arc<Mutex<[BTreeSet<String>; 2]>>,
}

impl PodScripts {
    /// Answers from `script`, which gives `None` for a request that it does not know.
    pub fn new(script: impl Fn(&PodRequest) -> Option<PodOutput> + Send + Sync + 'static) -> Self {
        Self { script: Some(Arc::new(move |request| script(request).map(Ok))), ..Self::default() }
    }

    /// Names the requests so far that had no script.
    pub fn note(&self, notes: &Notes) {
        let [commands, logs] = lock(&self.unscripted).clone();
        notes.list(
            "commands with no script for pods/exec, so they succeed with no output",
            commands,
        );
        notes.list("containers with no script for pods/log, so their logs are empty", logs);
    }

    pub(super) fn answer(&self, request: &PodRequest) -> Result<PodOutput, Status> {
        if let Some(answer) = self.script.as_ref().and_then(|script| script(request)) {
            return answer;
        }
        let is_log = request.subresource == "log";
        let words = if is_log { request.container.clone() } else { request.command.join(" ") };
        let known = &mut lock(&self.unscripted)[usize::from(is_log)];
        // Masking comes first, since it cannot recognise a value that has been cut or escaped anew.
        let words = text::abridge(&crashloop_core::secrets::mask(&words), COMMAND_CHARS_MAX);
        known.insert(format!("`{}`", text::escape_controls(&words)));
        if known.len() > UNSCRIPTED_MAX {
            known.pop_last();
        }
        Ok(PodOutput::default())
    }
}

impl fmt::Debug for PodScripts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PodScripts").finish_non_exhaustive()
    }
}

#[cfg(feature = "loopback")]
mod files {
    use std::collections::BTreeMap;
    use std::path::PathBuf;
    use std::sync::Arc;

    use crashloop_program::{Script, ScriptedReply, UpstreamError};
    use http::Uri;

    use super::{PodOutput, PodRequest, PodScripts};
    use crate::Status;

    impl PodScripts {
        /// Reads `pods/exec` and `pods/log` among the values of `--upstream`, and leaves only the mocks there.
        pub fn take_from(upstreams: &mut Vec<(String, PathBuf)>) -> Result<Self, UpstreamError> {
            let mut scripts = BTreeMap::new();
            for (name, file) in upstreams.extract_if(.., |it| Script::NAMES.contains(&&*it.0)) {
                let subresource = name.trim_start_matches("pods/");
                if scripts
                    .insert(subresource.to_owned(), Script::read(subresource, &file)?)
                    .is_some()
                {
                    return Err(UpstreamError::Twice(name));
                }
            }
            let script = move |request: &PodRequest| {
                Some(output(scripts.get(&request.subresource)?.reply(&uri(request)?)?.clone()))
            };
            Ok(Self { script: Some(Arc::new(script)), ..Self::default() })
        }
    }

    /// The request as routes see it: it names its container, and has the whole command as one more word.
    fn uri(request: &PodRequest) -> Option<Uri> {
        let PodRequest { subresource, namespace, pod, container, command, query } = request;
        let query = form_urlencoded::Serializer::new(query.clone())
            .append_pair("container", container)
            .append_pair("command", &command.join(" "))
            .finish();
        format!("/api/v1/namespaces/{namespace}/pods/{pod}/{subresource}?{query}").parse().ok()
    }

    fn output(reply: ScriptedReply) -> Result<PodOutput, Status> {
        let ScriptedReply { status, stdout, stderr, exit_code } = reply;
        if status >= 300 {
            return Err(Status::new(
                status,
                "",
                String::from_utf8_lossy(&[stdout, stderr].concat()),
            ));
        }
        Ok(PodOutput { stdout, stderr, exit_code })
    }
}
