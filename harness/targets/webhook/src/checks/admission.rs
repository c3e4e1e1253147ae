//! Rules for what an admission webhook does to an object, and for its side effects.

use crate::fact::{Change, Fact};
use crate::step::NEWER_FIELD;
use crashloop_core::{CheckInfo, Rule, Violation, text};

const SHOWN_CHARS_MAX: usize = 300;

pub(super) static STAYS_VALID: Rule<Fact> = Rule {
    info: CheckInfo { name: "stays-valid", meaning: "a valid object is still valid once patched" },
    is_exercised_by: |fact| matches!(fact, Fact::Mutated { .. }),
    violations: |fact| {
        let Fact::Mutated { review, errors } = fact else { return Vec::new() };
        let Some(error) = errors.first() else { return Vec::new() };
        // Keys in brackets, and indices, differ between objects.
        let field: String = error.field.split(['[', ']']).step_by(2).collect();
        let message = text::abridge(&error.to_string(), SHOWN_CHARS_MAX);
        let summary = format!("{} makes a valid object invalid: {message}", review.path());
        vec![Violation::new(format!("{} {field}", review.path()), summary)]
    },
};

pub(super) static IDEMPOTENT: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "idempotent",
        meaning: "a mutating webhook accepts its own output, and changes nothing in it",
    },
    is_exercised_by: |fact| matches!(fact, Fact::SecondPass { .. }),
    violations: |fact| {
        let Fact::SecondPass { review, change: Some(change) } = fact else { return Vec::new() };
        let path = review.path();
        let violation = match change {
            Change::Edit { cause, difference } => Violation::new(
                format!("{path} {cause}"),
                format!("{path} changes its own output: {difference}"),
            ),
            Change::Denial(message) => Violation::new(
                format!("{path} denial"),
                format!(
                    "{path} denies its own output: {}",
                    text::abridge(message, SHOWN_CHARS_MAX)
                ),
            ),
        };
        vec![violation.advice()]
    },
};

pub(super) static KEEPS_UNKNOWN_FIELDS: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "keeps-unknown-fields",
        meaning: "a patch leaves alone the fields that are newer than the webhook's types",
    },
    is_exercised_by: |fact| matches!(fact, Fact::NewerField { .. }),
    violations: |fact| {
        let Fact::NewerField { review, place, is_kept: false } = fact else { return Vec::new() };
        let path = review.path();
        let field = place.key(NEWER_FIELD);
        let summary = format!("{path} removes a field that it does not know: {field}");
        vec![Violation::new(path, summary).advice()]
    },
};

pub(super) static PURE_DRY_RUN: Rule<Fact> = Rule {
    info: CheckInfo {
        name: "pure-dry-run",
        meaning: "a dry run causes no write to the API server",
    },
    is_exercised_by: |fact| matches!(fact, Fact::DryRun { .. }),
    violations: |fact| {
        let Fact::DryRun { review, write: Some(write) } = fact else { return Vec::new() };
        let path = review.path();
        let summary = format!("{path} writes on a dry run: {write}");
        vec![Violation::new(format!("{path} {write}"), summary).advice()]
    },
};
