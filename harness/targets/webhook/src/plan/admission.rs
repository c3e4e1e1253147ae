//! The requests that are made of one sample.

use crate::manifests::{Form, Manifests, Sample};
use crate::step::{Admission, NEWER_FIELD, Quirk, Side, Step};
use crate::subresource::{self, brings_the_object};
use crashloop_apiserver::review::Operation::{Connect, Create, Delete, Update};
use crashloop_apiserver::review::{Request, Webhook};
use crashloop_core::Choices;
use crashloop_manifest::{Edit, Mutant, Mutator, Path};
use serde_json::Value;

/// How many changes are tried on a sample that a webhook's `matchConditions` turn away.
const GREETING_TRIES_MAX: usize = 500;
const NEWER_FIELDS_MAX: usize = 4;

fn unchanged(sample: &Sample) -> Mutant {
    Mutant::unchanged(sample.mutator().sample().clone())
}

/// For each webhook, the plainest request that reaches it.
pub(super) fn greetings(manifests: &Manifests) -> Vec<Step> {
    let greeting = |hook: &Webhook| {
        let is_asked = |sample: &&Sample| {
            let covers =
                |(op, sub): &Form| hook.rules.iter().any(|it| it.covers(*op, &sample.kind, sub));
            sample.forms.iter().any(covers)
        };
        let samples = || manifests.samples.iter().filter(is_asked);
        let plain = samples().map(|it| (it, (unchanged(it), it.arrived.clone())));
        let changed = samples().flat_map(|it| {
            it.mutator().sweep().take(GREETING_TRIES_MAX).map(move |each| (it, each))
        });
        plain.chain(changed).find_map(|(sample, (mutant, object))| {
            let reaches = |form: &&Form| manifests.reaches(hook, &preview(sample, **form, &object));
            Some(Step::Admit(Admission::new(*sample.forms.iter().find(reaches)?, mutant)))
        })
    };
    manifests.hooks.iter().filter_map(|hook| greeting(hook)).collect()
}

/// The request as far as it can be told without the webhooks before.
fn preview(sample: &Sample, (operation, subresource): Form, object: &Value) -> Request {
    let mut request = Request::new(operation, &sample.kind);
    let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
    (request.name, request.namespace) = (text("name"), text("namespace"));
    request.subresource = subresource.to_owned();
    (request.object, request.old_object) = match operation {
        _ if !brings_the_object(subresource) => {
            subresource::objects(&sample.kind, subresource, object.clone())
        }
        Create => (object.clone(), Value::Null),
        Delete => (Value::Null, object.clone()),
        Update | Connect => (object.clone(), object.clone()),
    };
    request
}

pub(super) fn plain(sample: &Sample) -> impl Iterator<Item = Step> {
    sample.forms.iter().map(|form| Step::Admit(Admission::new(*form, unchanged(sample))))
}

/// Each plain request with each quirk, and a Pod with no token.
pub(super) fn unusual(manifests: &Manifests, sample: &Sample) -> Vec<Step> {
    let steps = sample.forms.iter().flat_map(|form| {
        quirks(manifests, sample, *form).into_iter().map(|quirk| {
            Step::Admit(Admission {
                quirks: vec![quirk],
                ..Admission::new(*form, unchanged(sample))
            })
        })
    });
    steps.chain(without_token(sample)).collect()
}

/// Nearly every Pod has a volume for its token, so a webhook may forget that one can have none.
fn without_token(sample: &Sample) -> Option<Step> {
    if !sample.kind.is("v1", "Pod") || !sample.forms.contains(&(Create, "")) {
        return None;
    }
    let edit = Edit::Set { path: "spec.automountServiceAccountToken".into(), value: false.into() };
    let mutant = Mutant { edits: vec![edit], ..unchanged(sample) };
    Some(Step::Admit(Admission::new((Create, ""), mutant)))
}

fn quirks(manifests: &Manifests, sample: &Sample, form: Form) -> Vec<Quirk> {
    let mut quirks = vec![Quirk::Http1, Quirk::ServiceAccount];
    quirks.extend((form.0 != Connect).then_some(Quirk::DryRun));
    let has_versions = manifests.hooks.iter().any(|it| it.endpoint.versions.len() > 1);
    quirks.extend(has_versions.then_some(Quirk::OtherVersion));
    match form {
        (Create, "") => quirks.push(Quirk::GeneratedName),
        (Delete, "") => quirks.extend([Quirk::Terminating, Quirk::Collection]),
        _ => quirks.push(Quirk::Terminating),
    }
    if matches!(form, (Create | Update, "")) && sample.unvalidated.is_some() {
        quirks.extend(places_for_newer_fields(sample).into_iter().map(Quirk::NewerField));
    }
    quirks
}

/// Where a later Kubernetes adds fields to a built-in kind, or where a CRD keeps any field.
fn places_for_newer_fields(sample: &Sample) -> Vec<Path> {
    let object = sample.mutator().sample();
    let templates = ["spec", "spec.template.spec", "spec.jobTemplate.spec.template.spec"];
    let specs = templates.into_iter().map(Path::from);
    let places = specs.flat_map(|spec| [spec.key("containers").index(0), spec].into_iter().rev());
    let root = object.get("spec").is_none().then(Path::default);
    let could_arrive = |place: &Path| {
        let mut planted = object.clone();
        let Some(Value::Object(map)) = place.get_mut(&mut planted) else { return false };
        map.insert(NEWER_FIELD.into(), "kept".into());
        sample.kind.is_builtin() || sample.kind.prune(&mut planted).is_ok_and(|it| it.is_empty())
    };
    places.chain(root).filter(could_arrive).take(NEWER_FIELDS_MAX).collect()
}

/// Each single change that leaves it valid, and each that only a mutating webhook can get.
pub(super) fn sweeps<'a>(sample: &'a Sample) -> Vec<Box<dyn Iterator<Item = Step> + 'a>> {
    let valid = sample.valid.iter().flat_map(Mutator::sweep);
    let valid = valid.flat_map(|(mutant, object)| requests(sample, &mutant, &object, true));
    let invalid = sample.unvalidated.iter().flat_map(Mutator::sweep);
    let invalid = invalid.filter(|(_, object)| !sample.kind.validate(object, None).is_empty());
    let invalid = invalid.flat_map(|(mutant, object)| requests(sample, &mutant, &object, false));
    vec![Box::new(valid.map(Step::Admit)), Box::new(invalid.map(Step::Admit))]
}

/// The requests in which the edits of `mutant` can make a difference.
fn requests(sample: &Sample, mutant: &Mutant, object: &Value, is_valid: bool) -> Vec<Admission> {
    let (kind, before) = (&sample.kind, &sample.arrived);
    let is_storable = is_valid || sample.valid.is_none();
    let is_about_status = kind.has_status && object["status"] != before["status"];
    let may_change = || !is_valid || kind.validate(object, Some(before)).is_empty();
    let replicas = |object| kind.scale.as_ref().and_then(|it| it.spec_replicas.get(object));
    let mut requests = Vec::new();
    for &form in &sample.forms {
        let sides: &[Side] = match form {
            (Create, "") => &[Side::New],
            (Update, "") if !is_storable => &[Side::New],
            _ if !is_storable => &[],
            (Update, "status") if is_about_status => &[Side::New, Side::Old],
            (Update, "") if is_about_status => &[Side::Both],
            (Update, "") if may_change() => &[Side::New, Side::Old],
            (Update, "" | "status") => &[Side::Both],
            (Update, "scale") if replicas(object) == replicas(before) => &[],
            (Update | Delete, _) => &[Side::New],
            (Create | Connect, _) => &[],
        };
        let request =
            |side: &Side| Admission { side: *side, ..Admission::new(form, mutant.clone()) };
        requests.extend(sides.iter().map(request));
    }
    requests
}

pub(super) fn random(
    manifests: &Manifests,
    sample: &Sample,
    choices: &mut Choices,
) -> Option<Step> {
    let unvalidated = sample.unvalidated.as_ref().filter(|_| choices.one_in(5));
    let invalid = unvalidated.map(|it| it.random(choices));
    let invalid = invalid.filter(|(_, object)| !sample.kind.validate(object, None).is_empty());
    let is_valid = invalid.is_none() && sample.valid.is_some();
    let (mutant, object) = invalid.unwrap_or_else(|| sample.mutator().random(choices));
    let form = *choices.pick(&sample.forms)?;
    let mut requests = requests(sample, &mutant, &object, is_valid);
    requests.retain(|it| (it.operation, it.subresource.as_str()) == form);
    let mut request =
        choices.pick(&requests).cloned().unwrap_or_else(|| Admission::new(form, mutant));
    if choices.one_in(3) {
        let mut quirks = quirks(manifests, sample, form);
        choices.shuffle(&mut quirks);
        quirks.truncate(1 + choices.below(2));
        request.quirks = quirks;
    }
    Some(Step::Admit(request))
}
