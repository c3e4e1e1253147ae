//! The requests that are made of one sample.

use crate::manifests::{Manifests, Sample};
use crate::step::{Admission, NEWER_FIELD, RequestOption, Side, Step};
use crate::subresource::{self, Form, brings_the_object};
use crashloop_apiserver::review::Operation::{Connect, Create, Delete, Update};
use crashloop_apiserver::review::{Request, Webhook};
use crashloop_core::Choices;
use crashloop_manifest::{Edit, Mutant, Mutator, Path, Stage, sweep_in_rounds};
use serde_json::Value;

/// How many changes are tried on a sample that a webhook's `matchConditions` turn away.
const SMOKE_TRIES_MAX: usize = 500;
const NEWER_FIELDS_MAX: usize = 4;

fn unchanged(sample: &Sample) -> Mutant {
    Mutant::unchanged(sample.mutator().sample().clone())
}

/// The plainest request that reaches a webhook.
pub(super) struct SmokeRequest<'a> {
    pub hook: &'a Webhook,
    sample: &'a Sample,
    pub request: Admission,
}

impl SmokeRequest<'_> {
    /// The same request as a dry run, if its webhook gets those.
    pub fn as_dry_run(&self) -> Option<Admission> {
        if !self.hook.allows_dry_run || self.request.operation == Connect {
            return None;
        }
        Some(self.request.with(RequestOption::DryRun))
    }

    /// The same request with a field that its webhook cannot know, if that could remove it.
    pub fn with_newer_field(&self) -> Option<Admission> {
        let Admission { operation, subresource, object, .. } = &self.request;
        if !self.hook.mutating || !matches!(operation, Create | Update) || !subresource.is_empty() {
            return None;
        }
        let object = object.edited();
        let mut places = places_for_newer_fields(self.sample).into_iter();
        let place = places.find(|place| place.get(&object).is_some())?;
        Some(self.request.with(RequestOption::NewerField(place)))
    }
}

/// One for each webhook that any request reaches.
pub(super) fn smoke_requests(manifests: &Manifests) -> Vec<SmokeRequest<'_>> {
    manifests.hooks.iter().filter_map(|hook| smoke_request(manifests, hook)).collect()
}

fn smoke_request<'a>(manifests: &'a Manifests, hook: &'a Webhook) -> Option<SmokeRequest<'a>> {
    let is_covered = |sample: &&Sample| {
        let covers =
            |(op, sub): &Form| hook.rules.iter().any(|it| it.covers(*op, &sample.kind, sub));
        sample.forms.iter().any(covers)
    };
    let samples = || manifests.samples.iter().filter(is_covered);
    let plain = samples().map(|it| (it, (unchanged(it), it.arrived.clone())));
    let changed = samples()
        .flat_map(|it| it.mutator().sweep().take(SMOKE_TRIES_MAX).map(move |each| (it, each)));
    plain.chain(changed).find_map(|(sample, (mutant, object))| {
        let reaches = |form: &&Form| manifests.reaches(hook, &preview(sample, **form, &object));
        let request = Admission::new(*sample.forms.iter().find(reaches)?, mutant);
        Some(SmokeRequest { hook, sample, request })
    })
}

/// The request as far as it can be told without the webhooks before.
fn preview(sample: &Sample, (operation, subresource): Form, object: &Value) -> Request {
    let mut request = Request::new(operation, &sample.kind);
    let text = |key: &str| object["metadata"][key].as_str().unwrap_or_default().to_owned();
    request.name = text("name");
    request.namespace = text("namespace");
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

/// Each plain request with each option, and a Pod with no token.
pub(super) fn unusual(manifests: &Manifests, sample: &Sample) -> Vec<Step> {
    let steps = sample.forms.iter().flat_map(|form| {
        let plain = Admission::new(*form, unchanged(sample));
        let options = options(manifests, sample, *form).into_iter();
        options.map(move |option| Step::Admit(plain.with(option)))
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

fn options(manifests: &Manifests, sample: &Sample, form: Form) -> Vec<RequestOption> {
    let mut options = vec![RequestOption::Http1, RequestOption::ServiceAccount];
    if form.0 != Connect {
        options.push(RequestOption::DryRun);
    }
    if manifests.hooks.iter().any(|it| it.endpoint.versions.len() > 1) {
        options.push(RequestOption::OtherVersion);
    }
    match form {
        (Create, "") => options.push(RequestOption::GeneratedName),
        (Delete, "") => options.extend([RequestOption::Terminating, RequestOption::Collection]),
        _ => options.push(RequestOption::Terminating),
    }
    if matches!(form, (Create | Update, "")) && sample.unvalidated.is_some() {
        options.extend(places_for_newer_fields(sample).into_iter().map(RequestOption::NewerField));
    }
    options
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

/// The requests for one single change of each kind: a field is absent, empty, added, and so on.
pub(super) fn first_changes(sample: &Sample) -> Vec<Step> {
    let mut steps = Vec::new();
    for mutant in sample.valid.iter().flat_map(|mutator| sweep_in_rounds(mutator).0) {
        if let Ok(object) = sample.kind.admit(mutant.value(), Stage::Stored) {
            steps.extend(requests(sample, &mutant, &object, true).into_iter().map(Step::Admit));
        }
    }
    steps.extend(invalid_changes(sample).next());
    steps
}

/// The requests for each single change that leaves the sample valid.
pub(super) fn valid_changes(sample: &Sample) -> impl Iterator<Item = Step> {
    let changes = sample.valid.iter().flat_map(Mutator::sweep);
    changes.flat_map(|(mutant, object)| requests(sample, &mutant, &object, true)).map(Step::Admit)
}

/// The same for each that makes it invalid, so that only a mutating webhook can get it.
pub(super) fn invalid_changes(sample: &Sample) -> impl Iterator<Item = Step> {
    let changes = sample.unvalidated.iter().flat_map(Mutator::sweep);
    let changes = changes.filter(|(_, object)| !sample.kind.validate(object, None).is_empty());
    changes.flat_map(|(mutant, object)| requests(sample, &mutant, &object, false)).map(Step::Admit)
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
    let invalid = match &sample.unvalidated {
        Some(mutator) if choices.one_in(5) => Some(mutator.random(choices)),
        _ => None,
    };
    let invalid = invalid.filter(|(_, object)| !sample.kind.validate(object, None).is_empty());
    let is_valid = invalid.is_none() && sample.valid.is_some();
    let (mutant, object) = invalid.unwrap_or_else(|| sample.mutator().random(choices));
    random_request(manifests, sample, (mutant, object), is_valid, choices).map(Step::Admit)
}

/// `request` for another object, unless its edits would make no difference there.
pub(crate) fn request_like(
    request: &Admission,
    sample: &Sample,
    mutant: Mutant,
    object: &Value,
) -> Option<Admission> {
    let is_unchanged = mutant.edits.is_empty();
    let mut alike = requests(sample, &mutant, object, sample.valid.is_some());
    alike.retain(|it| (it.operation, &it.subresource) == (request.operation, &request.subresource));
    let sides: Vec<Side> = alike.iter().map(|it| it.side).collect();
    let side = match sides.first() {
        _ if is_unchanged || sides.contains(&request.side) => request.side,
        other => *other?,
    };
    Some(Admission { object: mutant.into(), side, ..request.clone() })
}

/// The object of `mutant` in a request of any form.
pub(crate) fn other_request(
    manifests: &Manifests,
    sample: &Sample,
    mutant: &Mutant,
    choices: &mut Choices,
) -> Option<Admission> {
    let object = sample.mutator().rebased(mutant)?;
    random_request(manifests, sample, object, sample.valid.is_some(), choices)
}

fn random_request(
    manifests: &Manifests,
    sample: &Sample,
    (mutant, object): (Mutant, Value),
    is_valid: bool,
    choices: &mut Choices,
) -> Option<Admission> {
    let form = *choices.pick(&sample.forms)?;
    let mut requests = requests(sample, &mutant, &object, is_valid);
    requests.retain(|it| (it.operation, it.subresource.as_str()) == form);
    let mut request =
        choices.pick(&requests).cloned().unwrap_or_else(|| Admission::new(form, mutant));
    if choices.one_in(3) {
        let mut options = options(manifests, sample, form);
        choices.shuffle(&mut options);
        options.truncate(1 + choices.below(2));
        request.options = options;
    }
    Some(request)
}
