//! Whether one call is allowed.

use http::{Request, Uri};
use serde_json::Value;

use super::escalation::Escalation;
use super::{GROUP, Grants, Permission, Policy, User};
use crate::resource::CREATED_BY_UPDATE;
use crate::rest::body;
use crate::{Answer, Api, Call, Key, Status, Verb};

/// Why a call is forbidden.
#[derive(Clone, Debug, PartialEq)]
pub struct Denial {
    /// The permission that would let the call past this denial.
    pub wanted: Permission,
    /// For a role or a binding: what it grants and the user lacks. Holding these would do too.
    pub not_held: Vec<Permission>,
    /// The server's response.
    pub status: Status,
}

/// The permissions that `call` draws on, and each reason to forbid it. The server gives the first.
///
/// `grants` are those of `user` under `policy`. `api` is only read, and asked for dry runs.
pub async fn authorize(
    call: &Call,
    user: &User,
    grants: &Grants,
    policy: &Policy,
    api: &dyn Api,
) -> (Vec<Permission>, Vec<Denial>) {
    let forbid = |wanted: &Permission| {
        let denial = || Denial {
            status: forbidden(user, wanted),
            wanted: wanted.clone(),
            not_held: Vec::new(),
        };
        (!grants.allow(wanted)).then(denial)
    };
    if let Some(wanted) = impersonation(call) {
        let denials = Vec::from_iter(forbid(&wanted));
        return (vec![wanted], denials);
    }
    let asked = Permission::of(call);
    let (mut used, mut denials) = (vec![asked.clone()], Vec::from_iter(forbid(&asked)));
    if let Some((old, new)) = written_role(call, api).await {
        let Escalation { licence, granted } = Escalation::of(&asked, old.as_ref(), &new, policy);
        let not_held = Vec::from_iter(granted.iter().filter(|it| !grants.allow(it)).cloned());
        if grants.allow(&licence) {
            used.push(licence);
        } else {
            used.extend(granted);
            if !not_held.is_empty() {
                let name = new["metadata"]["name"].as_str().unwrap_or_default().to_owned();
                let status = escalating(user, &Key { name, ..call.key() }, &not_held);
                denials.push(Denial { wanted: licence, not_held, status });
            }
        }
    }
    let create = Permission { verb: "create".to_owned(), ..asked };
    if may_create(call) && (grants.allow(&create) || would_create(call, api).await) {
        denials.extend(forbid(&create));
        used.push(create);
    }
    (used, denials)
}

/// The role or binding that `call` writes, before and after. `None` also if the server would refuse
/// the write for another reason.
async fn written_role(call: &Call, api: &dyn Api) -> Option<(Option<Value>, Value)> {
    match call.verb {
        _ if call.group != GROUP => None,
        Verb::Create => Some((None, body::parse(call).ok()?)),
        Verb::Update | Verb::Patch => {
            Some((object(api, read(call)).await, object(api, dry_run(call)).await?))
        }
        _ => None,
    }
}

/// What it takes to act as the user that `call` names. What that user may do is not judged.
fn impersonation(call: &Call) -> Option<Permission> {
    let user = call.request().headers().get("impersonate-user")?.to_str().ok()?;
    let account = user.strip_prefix("system:serviceaccount:").and_then(|it| it.split_once(':'));
    let (namespace, name) = account.unwrap_or(("", user));
    Some(Permission {
        verb: "impersonate".to_owned(),
        resource: if account.is_some() { "serviceaccounts" } else { "users" }.to_owned(),
        name: name.to_owned(),
        namespace: namespace.to_owned(),
        ..Permission::default()
    })
}

/// Whether it is an apply or an update that creates its object if that is absent.
fn may_create(call: &Call) -> bool {
    let is_built_in = !call.group.contains('.') || call.group.ends_with(".k8s.io");
    call.subresource.is_empty()
        && match call.verb {
            Verb::Patch => call.media_type().starts_with("application/apply-patch"),
            Verb::Update => {
                is_built_in && CREATED_BY_UPDATE.split(' ').any(|it| it == call.resource)
            }
            _ => false,
        }
}

fn read(call: &Call) -> Call {
    Call::new("GET", call.path(), &Value::Null)
}

fn dry_run(call: &Call) -> Call {
    let mut request: Request<_> = call.request().clone();
    let query = request.uri().query().unwrap_or_default();
    let uri = format!("{}?dryRun=All&{query}", call.path());
    *request.uri_mut() = Uri::try_from(uri).expect("a valid URI with one more parameter");
    request.headers_mut().remove(http::header::ACCEPT);
    Call::parse(request)
}

/// The server validates the new object before it asks whether the user may create it.
async fn would_create(call: &Call, api: &dyn Api) -> bool {
    let code = async |call| match api.send(call).await {
        Answer::Done(reply) => reply.status().as_u16(),
        _ => 0,
    };
    code(read(call)).await == 404 && !matches!(code(dry_run(call)).await, 400 | 422)
}

async fn object(api: &dyn Api, call: Call) -> Option<Value> {
    match api.send(call).await {
        Answer::Done(reply) if reply.status().is_success() => body::json(reply.body()).ok(),
        _ => None,
    }
}

fn forbidden(user: &User, wanted: &Permission) -> Status {
    let Permission { verb, group, resource, name, namespace, path } = wanted;
    let cannot = format!("User {:?} cannot {verb}", user.name);
    if !path.is_empty() {
        let message = format!("forbidden: {cannot} path {path:?}");
        return Status::new(403, "Forbidden", message).about(&Key::new("", "", ""));
    }
    let scope = match namespace.as_str() {
        "" => "at the cluster scope".to_owned(),
        _ => format!("in the namespace {namespace:?}"),
    };
    let why = format!("{cannot} resource {resource:?} in API group {group:?} {scope}");
    let target = wanted.target();
    let key = Key::new(target.split('/').next().unwrap_or_default(), namespace, name);
    let mut status = Status::forbidden(&key, &why);
    if name.is_empty() {
        status.message = format!("{} is forbidden: {why}", key.resource);
    }
    status
}

fn escalating(user: &User, key: &Key, not_held: &[Permission]) -> Status {
    let rules = Vec::from_iter(not_held.iter().map(|it| it.to_rule().to_string())).join("\n");
    let groups = Vec::from_iter(user.groups.iter().map(|it| format!("{it:?}"))).join(" ");
    let why = format!(
        "user {:?} (groups=[{groups}]) is attempting to grant RBAC permissions not currently \
         held:\n{rules}",
        user.name
    );
    Status::forbidden(key, &why)
}
