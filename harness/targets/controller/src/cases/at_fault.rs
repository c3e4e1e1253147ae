//! The part of a batch that a violation names. Finding it by halving takes many long runs.

use std::collections::BTreeSet;

use crashloop_core::Case;

use crate::step::Step;

/// A case with fewer copies of the samples is quick to shrink as it is.
const COPIES_MIN: usize = 4;

/// `case` without the copies of samples that `text` does not name. `None` if it names none or all.
pub(crate) fn part_named_in(case: &Case<Step>, text: &str) -> Option<Case<Step>> {
    let copies: Vec<_> = case.steps.iter().map(copy_of).collect();
    let (mut all, mut named) = (BTreeSet::new(), BTreeSet::new());
    for (name, number) in copies.iter().flatten() {
        all.insert(*number);
        if is_named_in(text, name) {
            named.insert(*number);
        }
    }
    if all.len() < COPIES_MIN || named.is_empty() || named == all {
        return None;
    }
    // Copies with the same number refer to each other, and so stay together.
    let mut steps = Vec::new();
    for (step, copy) in case.steps.iter().zip(&copies) {
        if copy.as_ref().is_none_or(|(_, number)| named.contains(number)) {
            steps.push(step.clone());
        }
    }
    Some(Case::new(steps))
}

/// The name and the number of the copy that `step` applies or deletes.
fn copy_of(step: &Step) -> Option<(String, u32)> {
    let Step::Cluster(step) = step else { return None };
    let name = step.target()?.name;
    let number = name.rsplit_once('-')?.1.parse().ok()?;
    Some((name, number))
}

/// A child's name often begins with its parent's, so only a further digit makes it another name.
fn is_named_in(text: &str, name: &str) -> bool {
    text.split(name).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use crashloop_manifest::Mutant;
    use serde_json::json;

    use super::*;

    fn part(text: &str) -> Option<Vec<String>> {
        let names = ["web", "web-2", "web-3", "web-20", "web-21", "route-2", "route-3"];
        let object = |name| json!({"apiVersion": "v1", "kind": "A", "metadata": {"name": name}});
        let apply = |name| crashloop_reconcile::Step::apply(Mutant::unchanged(object(name)));
        let part = part_named_in(&Step::case(names.map(apply)), text)?;
        Some(part.steps.iter().map(Step::to_string).collect())
    }

    #[test]
    fn the_samples_stay_with_the_named_copy_and_its_referrers() {
        let expected = ["apply A web", "apply A web-2", "apply A route-2"];
        assert_eq!(part("Service web-2-admin is refused").unwrap(), expected);
        assert_eq!(part("a loop on web-21").unwrap(), ["apply A web", "apply A web-21"]);
        assert_eq!(part("a panic on web"), None);
    }
}
