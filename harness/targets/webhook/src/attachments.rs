//! The inputs that a finding shows: YAML for `kubectl`, and the request as the webhook got it.

use crate::review::Review;
use crate::step::{Admission, Object, Side, Step};
use crashloop_core::Exhibit;
use crashloop_manifest::{mask_secrets, to_yaml};
use serde_json::Value;

const OBJECTS_MAX: usize = 4;

pub(crate) fn of_steps(steps: &[Step]) -> Vec<Exhibit> {
    let exhibits = steps.iter().flat_map(|step| match step {
        Step::Admit(admission) => vec![of_admission(admission)],
        Step::Convert(conversion) => {
            let of = |object: &Object| yaml("The object to convert", object.edited(), object);
            conversion.objects.iter().map(of).collect()
        }
        _ => Vec::new(),
    });
    exhibits.take(OBJECTS_MAX).collect()
}

fn of_admission(admission: &Admission) -> Exhibit {
    let title = if admission.side == Side::Old { "The stored object" } else { "The object" };
    let mut object = admission.object.edited();
    admission.unname(&mut object);
    admission.plant(&mut object);
    yaml(title, object, &admission.object)
}

fn yaml(title: &str, shown: Value, object: &Object) -> Exhibit {
    let [text, sample] = [shown, object.unedited()].map(|mut value| {
        mask_secrets(&mut value);
        to_yaml(&value)
    });
    Exhibit { title: title.to_owned(), text, sample: Some(sample) }
}

pub(crate) fn of_review(review: &Review) -> Exhibit {
    let mut body: Value = serde_json::from_str(&review.body).unwrap_or_default();
    mask_secrets(&mut body);
    let title = format!("The request to {}", review.path());
    Exhibit { title, text: format!("{body:#}\n"), sample: None }
}
