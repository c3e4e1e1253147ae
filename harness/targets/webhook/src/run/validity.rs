//! Which validation errors of a patched object are the patch's fault.

use super::chain::decoded;
use crashloop_apiserver::review::Request;
use crashloop_manifest::json::Json;
use crashloop_manifest::{Document, FieldError, Path};
use serde_json::Value;

/// The validation errors of `object`, without those in a part that the server would drop.
pub(super) fn errors_of(request: &Request, object: &Value) -> Vec<FieldError> {
    let Request { kind, subresource, .. } = request;
    if request.object["kind"] != kind.kind {
        return Vec::new();
    }
    let mut errors = kind.validate(object, None);
    if kind.has_status {
        errors.retain(|error| error.field.starts_with("status") == (subresource == "status"));
    }
    errors
}

/// Those of `errors` that the patch has caused. `patched` is the object as the webhook left it, and
/// `samples` are the user's.
pub(super) fn caused_by_patch(
    mut errors: Vec<FieldError>,
    request: &Request,
    patched: &Value,
    samples: &[Document],
) -> Vec<FieldError> {
    let input = decoded(request, &request.object);
    if !errors_of(request, &input).is_empty() {
        return Vec::new();
    }
    let is_alike = |it: &&Value| ["apiVersion", "kind"].iter().all(|key| it[key] == input[key]);
    let samples: Vec<&Value> = samples.iter().map(|it| &it.value).filter(is_alike).collect();
    errors.retain(|error| !was_incomplete(error, &input, patched, &samples));
    errors
}

/// Whether `input` lacked the field too, and passed only because it lacked the field's parent.
///
/// A Pod template with no `spec` passes its CRD's schema, though no Pod could be made of it. Go writes
/// the absent struct as an empty one, and only then does the server miss `containers`.
fn was_incomplete(error: &FieldError, input: &Value, patched: &Value, samples: &[&Value]) -> bool {
    let field = Path::from(error.field.as_str());
    let ancestors: Vec<Path> = (0..field.segments().len())
        .map(|length| field.segments()[..length].iter().cloned().collect())
        .collect();
    let Some([holder, absent]) = ancestors.array_windows().find(|[_, it]| it.get(input).is_none())
    else {
        return false;
    };
    // A new item of a list, or a part with values in it, is the webhook's own work. That does not
    // go for a `spec`, whose defaults cannot make up for all that its author left out.
    let is_unfilled = holder.get(input).is_some_and(Value::is_object)
        && ancestors.last().and_then(|parent| parent.get(patched)).is_some_and(is_blank);
    let is_spec = *absent == Path::from("spec");
    // A sample that leaves the same part out shows that it is meant to be optional.
    let is_optional =
        samples.iter().any(|sample| holder.get(sample).is_some() && absent.get(sample).is_none());
    field.get(patched).is_none_or(is_blank) && (is_unfilled || is_spec) && !is_optional
}

/// Whether it holds only zero values, as a Go struct that was never set.
fn is_blank(value: &Value) -> bool {
    value.is_zero() || value.is_object() && value.entries().all(|(_, it)| is_blank(it))
}
