//! Get, list, and the start of a watch.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use http::Response;
use serde_json::json;

use super::Request;
use super::options;
use crate::selector::Selector;
use crate::status::{Cause, json_response};
use crate::webhooks::Outcome;
use crate::{ApiServer, Call, Object, Status, Verb, Watch};
use crashloop_manifest::json::Json;

impl ApiServer {
    pub(super) fn serve_get(&self, request: &Request, revision: u64) -> Outcome<Response<Bytes>> {
        self.reached(version(request.call)?.unwrap_or(0))?;
        let stored = self.store.get_at(&request.key(), revision);
        let stored = stored.ok_or_else(|| Status::not_found(&request.call.key()))?;
        Ok(request.reply(200, &request.resource.present(stored, request.attempt)?))
    }

    pub(super) fn serve_list(&self, request: &Request, latest: u64) -> Outcome<Response<Bytes>> {
        let Request { call, resource, .. } = request;
        let selector = Selector::of_call(call, resource)?;
        check_options(call)?;
        let limit = call.number("limit")?.filter(|limit| *limit > 0);
        let (revision, after) = self.list_start(call, latest, limit.is_some())?;

        let mut rest =
            self.store.list_at(resource.stored_name(), &call.namespace, &after, revision);
        let page = rest.by_ref().filter(|object| selector.matches(object));
        let page: Vec<_> =
            page.take(limit.map_or(usize::MAX, |limit| limit as usize)).cloned().collect();
        let mut metadata = json!({"resourceVersion": revision.to_string()});
        let is_one_key =
            selector.is_for_one_name() && resource.kind.namespaced != call.namespace.is_empty();
        if let (Some(last), Some(_), false) = (page.last(), rest.next(), is_one_key) {
            let token = format!("{revision} {}", last.key().position());
            metadata.set("continue", BASE64_URL_SAFE_NO_PAD.encode(token));
            metadata.set("remainingItemCount", selector.is_empty().then(|| 1 + rest.count()));
        }
        let page = resource.present_all(page, request.attempt)?;
        Ok(json_response(200, request.view.list(resource, metadata, &page)))
    }

    /// The revision to list, and the position after which to start.
    fn list_start(
        &self,
        call: &Call,
        latest: u64,
        is_paged: bool,
    ) -> Result<(u64, String), Status> {
        let asked = version(call)?.unwrap_or(0);
        let is_exact = call.query("resourceVersionMatch").map_or(is_paged, |how| how == "Exact");
        let (revision, after) = match call.query("continue") {
            Some(_) if asked > 0 => {
                let why = "specifying resource version is not allowed when using continue";
                return Err(Status::bad_request(why));
            }
            Some(token) => {
                read_token(token).ok_or_else(|| Status::bad_request("invalid continue token"))?
            }
            None if is_exact && asked > 0 => (asked, String::new()),
            None => (latest.max(asked), String::new()),
        };
        self.reached(revision)?;
        if revision < self.store.compacted() {
            return Err(Status::expired("The resourceVersion for the provided list is too old."));
        }
        Ok((revision, after))
    }

    fn reached(&self, revision: u64) -> Result<(), Status> {
        if revision <= self.revision() {
            return Ok(());
        }
        let why = "Too large resource version";
        let message = format!("Timeout: {why}: {revision}, current: {}", self.revision());
        let cause = Cause::new("ResourceVersionTooLarge", "", why);
        Err(Status::new(504, "Timeout", message).caused_by(&[cause]).retry_after(1))
    }

    pub(super) fn start_watch(&self, request: &Request, latest: u64) -> Result<Watch, Status> {
        let Request { call, resource, .. } = request;
        let selector = Selector::of_call(call, resource)?;
        check_options(call)?;
        let asked = version(call)?.filter(|asked| *asked > 0);
        let streams_list = call.query("sendInitialEvents").map(|_| call.flag("sendInitialEvents"));
        if !streams_list.unwrap_or(asked.is_none()) {
            return Watch::new(request, selector, asked.unwrap_or(latest), Vec::new());
        }
        let revision = latest.max(asked.unwrap_or(0));
        self.reached(revision)?;
        let all = self.store.list_at(resource.stored_name(), &call.namespace, "", revision);
        let initial: Vec<Object> = all.filter(|object| selector.matches(object)).cloned().collect();
        Watch::new(request, selector, revision, initial)
    }
}

fn version(call: &Call) -> Result<Option<u64>, Status> {
    let parse = |text: &str| {
        text.parse().map_err(|_| Status::bad_request(format!("invalid resource version: {text:?}")))
    };
    call.query("resourceVersion").map(parse).transpose()
}

fn read_token(token: &str) -> Option<(u64, String)> {
    let token = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok()?;
    let (revision, position) = token.split_once(' ')?;
    Some((revision.parse().ok()?, position.into()))
}

fn check_options(call: &Call) -> Result<(), Status> {
    const MATCH: &str = "resourceVersionMatch";
    let how = call.query(MATCH);
    let version = call.query("resourceVersion");
    let streams_list = call.query("sendInitialEvents").is_some();
    let forbidden = |why| Some(Cause::forbidden(MATCH, why));
    let cause = match (call.verb, how) {
        (Verb::Watch, Some("NotOlderThan")) if streams_list => None,
        (Verb::Watch, _) if streams_list => {
            forbidden("sendInitialEvents requires setting resourceVersionMatch to NotOlderThan")
        }
        (Verb::Watch, Some(_)) => forbidden(
            "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided",
        ),
        _ if streams_list => {
            Some(Cause::forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list"))
        }
        (_, None) => None,
        _ if version.is_none() => {
            forbidden("resourceVersionMatch is forbidden unless resourceVersion is provided")
        }
        _ if call.query("continue").is_some() => {
            forbidden("resourceVersionMatch is forbidden when continue is provided")
        }
        (_, Some("Exact")) if version == Some("0") => {
            forbidden("resourceVersionMatch \"exact\" is forbidden for resourceVersion \"0\"")
        }
        (_, Some("Exact" | "NotOlderThan")) => None,
        (_, Some(how)) => {
            Some(Cause::unsupported(MATCH, &how.into(), &["Exact", "NotOlderThan", ""]))
        }
    };
    options::refuse("ListOptions", cause.as_slice())
}
